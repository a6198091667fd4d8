"""The hypotheses under which a likelihood is computed: several motions, each at several noises.

A motion is given by its MSD along one axis, with motion blur but without localisation noise. A
*hypothesis* is one motion with one variance of the noise. In an array over hypotheses, the noise
varies fastest, so hypothesis number ``motion * n_levels + level`` has that motion's noise `level`.

The covariance of the sine modes under a hypothesis is that of `spectrum.py`, with σ² w added to its
diagonal. Here σ² is the noise variance, and w is the spectrum of noise of variance 1.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from anodiff.fit.likelihood.elimination import CovarianceTables
from anodiff.fit.likelihood.sine import mode_variances
from anodiff.fit.likelihood.spectrum import MAX_PIECE_STEPS, Bands, signal_spectrum
from anodiff.models.camera import step_acvf
from anodiff.utils.validation import Array

# An innermost loop of about this length fills the processor's vector units, and stays in its cache.
_BEST_LOOP_LENGTH = 64
# `signal_spectrum` reads this many lags of the autocovariance, however short the piece.
_MIN_LAGS = 4
# The last mode of this many steps is close enough to the highest frequency to stand for it.
_STEPS_FOR_HIGHEST_FREQUENCY = 16


class Hypotheses:
    """A set of hypotheses, with a cache of what tracks of each length need to know about them.

    Parameters
    ----------
    msd : callable
        Takes whole-numbered lags, and returns the MSD with shape (n_motions, n_lags).
    noise_variances : ndarray, shape (n_motions, n_levels)
        In the unit of the MSD.
    longest : int
        The most steps that a track has. The MSD is tabulated up to this lag.

    Attributes
    ----------
    tables : callable
        ``tables(bands, drift)`` returns the `CovarianceTables` for a piece with these bands.
    """

    def __init__(
        self, msd: Callable[[Array], Array], noise_variances: Array, longest: int = MAX_PIECE_STEPS
    ) -> None:
        self.noise_variances = noise_variances
        self._compute_msd = msd

        max_lag = np.clip(longest, _MIN_LAGS, MAX_PIECE_STEPS)
        self._tabulated_msd = msd(np.arange(max_lag + 1))

        # The cache holds no reference to `self`, so it is freed as soon as `self` is.
        acvf = step_acvf(self._tabulated_msd)
        compute_tables = partial(_covariance_tables, acvf, noise_variances)
        self.tables = lru_cache(maxsize=1024)(compute_tables)

    def msd(self, lags: Array) -> Array:
        """Return the MSD without the noise, with shape (n_motions, n_lags)."""
        if lags.max() < self._tabulated_msd.shape[1]:
            return self._tabulated_msd[:, lags]
        distinct_lags, lag_index = np.unique(lags, return_inverse=True)
        return self._compute_msd(distinct_lags)[:, lag_index]


def _covariance_tables(
    acvf: Array, noise_variances: Array, bands: Bands, drift: bool
) -> CovarianceTables:
    """Compute the parts of a piece's likelihood that do not depend on its steps."""
    spectrum = signal_spectrum(bands, acvf)

    # The first boundary term is a constant velocity. A drift gives it a flat prior.
    prior_precisions = 1 / spectrum.term_variances
    proper_variances = spectrum.term_variances
    if drift:
        prior_precisions[0] = 0
        proper_variances = spectrum.term_variances[1:]

    # `diagonal` has shape (n_bands, n_motions, n_levels). It is large, so its memory is reused.
    diagonal = np.multiply.outer(bands.noise_spectrum, noise_variances)
    diagonal += spectrum.diagonal[..., None]
    log_diagonal = np.log(diagonal, out=diagonal)
    band_widths = np.diff(bands.edges)
    log_det = np.tensordot(band_widths, log_diagonal, axes=1)
    log_det += np.log(abs(proper_variances.prod(axis=0)))[:, None]

    # Noise adds 2σ² to the end-to-end variance. This factor is that 2, as the bands approximate it.
    noise_factor = 4 * bands.profile_power[0] @ bands.noise_spectrum
    end_to_end_variance = spectrum.end_to_end_variance[:, None] + noise_variances * noise_factor

    n_motions, n_levels = noise_variances.shape
    n_copies = _copies_per_motion(n_motions, n_levels)
    return CovarianceTables(
        diagonal=spectrum.diagonal.repeat(n_copies, axis=1),
        decays=spectrum.decays.repeat(n_copies, axis=1),
        prior_precisions=prior_precisions.repeat(n_copies, axis=1),
        noise_variances=noise_variances.reshape(n_copies * n_motions, -1).T.copy(),
        log_det=log_det.ravel(),
        end_to_end_variance=end_to_end_variance.ravel(),
        log_slow_variances=np.log(spectrum.slow_variances.T),
    )


def _copies_per_motion(n_motions: int, n_levels: int) -> int:
    """Return how many copies to make of each motion, which then share its noise levels out.

    The innermost compiled loops run over the motions, and are inefficient if those are few.
    The copies leave the order of the hypotheses unchanged.
    """
    max_copies = 1 + _BEST_LOOP_LENGTH // n_motions
    return max(n_copies for n_copies in range(1, max_copies + 1) if n_levels % n_copies == 0)


def equivalent_noise(msd: Callable[[Array], Array]) -> Array:
    """Return the noise variance that has the same power as each motion at the highest frequency.

    This is the natural unit for a noise variance: much less noise is invisible beside the motion,
    and much more hides its fastest modes. `msd` is as in `Hypotheses`.
    """
    n_steps = _STEPS_FOR_HIGHEST_FREQUENCY
    acvf = step_acvf(msd(np.arange(n_steps + 1)))
    motion_power = mode_variances(acvf, np.array([n_steps]))[..., 0]
    # At the highest frequency, noise of variance 1 has a power of 4.
    return motion_power / 4
