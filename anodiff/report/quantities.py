"""The quantities that are measured in each movie: their names, and the scale of each."""

from typing import NamedTuple

import numpy as np

from anodiff.fit.parameters import parameter_name

# These are compared by their difference. All others are positive, and are compared by their ratio.
DIFFERENCES = {
    "alpha",
    "bound_share",
    "paused_fraction",
    "running_fraction",
    "directional_bias",
    "drift_speed",
}
# The fitted value of one of these is often positive when the true value is zero, as it is for the
# storage modulus of a liquid. They have a ratio only if every movie's interval excludes zero.
MODULI = {"storage", "loss", "viscosity"}

# The interval of a mean is cut off at the values that the quantity can have. Any quantity that is
# not listed here can have any positive value.
LIMITS = {
    "alpha": (0, 2),
    "bound_share": (0, 1),
    "paused_fraction": (0, 1),
    "running_fraction": (0, 1),
    "straightness": (0, 1),
    "directional_bias": (-1, 1),
    "storage": (-np.inf, np.inf),  # it is negative for motion that persists
}

# The measures of the paths as they were recorded, which fill the table ``path_means``.
PATH_QUANTITIES = (
    "path_speed",
    "straightness",
    "turning_angle",
    "radius_of_gyration",
    "drift_speed",
)

# A quantity that is not listed here has the name that a fitted parameter has.
_WORDS = {
    "effective_diffusivity": "effective D",
    "mobility": "MSD",
    "bound_share": "bound fraction",
    "paused_fraction": "fraction of the time spent paused",
    "path_speed": "speed along the path",
    "drift_speed": "speed of the common motion",
    "storage": "storage modulus",
    "loss": "loss modulus",
}


class Estimate(NamedTuple):
    """One quantity in one movie.

    Attributes
    ----------
    value, low, high : float
        The estimate and its 95 % confidence interval. The value is NaN if only bounds are known.
    unit : str
    points_used : int
    at : str
        The lag or the frequency at which the quantity holds, such as "0.5 s", if it has one.
    shared_error : float
        The standard error of the value's logarithm that comes from a calibration which all movies
        share. The spread between replicates cannot show it.
    """

    value: float
    low: float
    high: float
    unit: str
    points_used: int
    at: str = ""
    shared_error: float = 0.0

    def times(self, factor: float, unit: str) -> "Estimate":
        """Return the estimate of this quantity multiplied by a positive number."""
        return self._replace(
            value=self.value * factor, low=self.low * factor, high=self.high * factor, unit=unit
        )


def in_words(quantity: str) -> str:
    """Return a quantity's name as it stands within a sentence."""
    return _WORDS.get(quantity) or parameter_name(quantity)
