"""Profile-likelihood confidence intervals for quantities that derive from the fitted MSD.

The fit is a linear model whose weights w may not be negative. A set of weights is *plausible* if

    chi_squared(w) <= least chi_squared + 1.96^2,

which is the 95 % limit for one degree of freedom (Wilks 1938). The confidence interval of a
quantity is its range over the plausible weights. To find one limit, the quantity is held at a
trial value while all the weights are fitted again, and the trial value is adjusted until
chi-squared reaches the threshold.

A quantity must be linear in the weights, as the MSD at one lag is, or a ratio of two linear
functions, as the local exponent is. Holding it fixed is then a linear constraint.

References
----------
Wilks (1938). The large-sample distribution of the likelihood ratio for testing composite
hypotheses. Annals of Mathematical Statistics.
"""

from functools import cache

import numpy as np
from scipy.optimize import brentq

from anodiff.measure.msd_fit import TINY, MsdFit, solve_non_negative
from anodiff.utils.quantiles import Z_95
from anodiff.utils.validation import Array

# The constraint is imposed as one more row of the least-squares problem, with this weight. It must
# far outweigh the whitened data, but not so far that they are lost in rounding.
_CONSTRAINT_WEIGHT = 1e5

# The search for a limit ends within this many standard errors of it, or when the trial value
# changes by less than the second tolerance.
_TOLERANCE_IN_ERRORS = 0.03
_TOLERANCE_IN_VALUE = 1e-6

# The search for the upper limit of an MSD or a compliance ends at this multiple of the observed
# value, which includes the noise. A limit that reaches it says only that the data set none.
MAX_RELATIVE_VALUE = 30


class Profile:
    """The search for confidence limits in one fit.

    Attributes
    ----------
    plausible_weights : list of arrays of shape (n_columns,)
        The estimate, followed by the weights at every limit found so far. Each search starts from
        the nearest of them.
    """

    def __init__(self, fit: MsdFit) -> None:
        self.fit = fit
        self.plausible_weights = [fit.weights]
        _, self.least_chi_squared = solve_non_negative(fit.design, fit.data)

        # If even the best fit is poor, the errors are scaled up by the reduced chi-squared, which
        # is the square of Birge's ratio.
        degrees_of_freedom = max(len(fit.data) - len(fit.cohorts), 1)
        inflation = max(self.least_chi_squared / degrees_of_freedom, 1)
        usual_threshold = self.least_chi_squared + inflation * Z_95**2

        # The estimate is a simple candidate, which may fit less well than the best weights. The
        # threshold is raised if necessary, so that every interval contains it with a margin.
        estimate_chi_squared = np.sum((fit.design @ fit.weights - fit.data) ** 2)
        self.threshold = max(usual_threshold, estimate_chi_squared + inflation)

    def allows_no_motion(self) -> bool:
        """Tell whether localisation error alone is a plausible explanation of the data."""
        noise_column = self.fit.design[:, -1:]
        _, chi_squared = solve_non_negative(noise_column, self.fit.data)
        return chi_squared <= self.threshold

    def limit(self, numerator: Array, denominator: Array | None = None, *, towards: float) -> float:
        """Return one confidence limit of a quantity, which should be scaled to be of order 1.

        Parameters
        ----------
        numerator, denominator : arrays of shape (n_columns,)
            The quantity is ``numerator @ weights``, divided by ``denominator @ weights`` if a
            denominator is given.
        towards : float
            The extreme value at which the search ends. It is below the estimate for a lower limit,
            and above it for an upper limit. It is returned if it is itself plausible.
        """
        design = np.vstack([self.fit.design, numerator])
        data = np.append(self.fit.data, 0)

        @cache
        def fit_with_quantity_at(value: float) -> tuple[Array, float]:
            if denominator is None:
                design[-1] = _CONSTRAINT_WEIGHT * numerator
                data[-1] = _CONSTRAINT_WEIGHT * value
            else:
                design[-1] = _CONSTRAINT_WEIGHT * (numerator - value * denominator)
            return solve_non_negative(design, data)

        def errors_beyond_limit(value: float) -> float:
            _, chi_squared = fit_with_quantity_at(value)
            return self._errors_beyond_threshold(chi_squared)

        limit = towards
        if errors_beyond_limit(towards) > 0:
            limit = self._nearest_plausible_value(numerator, denominator, towards)
            if errors_beyond_limit(limit) < 0:
                limit = brentq(errors_beyond_limit, limit, towards, xtol=_TOLERANCE_IN_VALUE)

        weights, _ = fit_with_quantity_at(limit)
        self.plausible_weights.append(weights)
        return limit

    def _errors_beyond_threshold(self, chi_squared: float) -> float:
        """Say by how many standard errors a fit is beyond the threshold; negative means within.

        Unlike chi-squared, this is nearly linear in the quantity, so its root is found quickly.
        It is rounded to zero near the root, which makes the root finder stop.
        """
        increase = max(chi_squared - self.least_chi_squared, 0)
        allowed_increase = self.threshold - self.least_chi_squared
        distance = Z_95 * ((increase / allowed_increase) ** 0.5 - 1)
        return distance if abs(distance) > _TOLERANCE_IN_ERRORS else 0

    def _nearest_plausible_value(
        self, numerator: Array, denominator: Array | None, target: float
    ) -> float:
        """Return the value nearest to `target` that the quantity has at any known weights."""
        weights = np.array(self.plausible_weights)
        values = weights @ numerator
        if denominator is not None:
            values = values / (weights @ denominator).clip(TINY)
        return values[np.abs(values - target).argmin()]
