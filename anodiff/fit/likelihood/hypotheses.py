"""Hypotheses about a track: any motions, each given by its MSD, under several levels of noise."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from anodiff.fit.likelihood.elimination import Tables
from anodiff.fit.likelihood.sine import mode_variances
from anodiff.fit.likelihood.spectrum import MAX_PIECE_STEPS, Bands, signal_spectrum
from anodiff.models.camera import step_acvf
from anodiff.utils.validation import Array

_BEST_LOOP = 64  # hypotheses: enough to fill the vector units, and few enough for the cache


class Hypotheses:
    """`msd` gives the blurred MSD (motion, lag); `white` the noise variances (motion, level)."""

    def __init__(
        self, msd: Callable[[Array], Array], white: Array, longest: int = MAX_PIECE_STEPS
    ) -> None:
        self._msd, self.white = msd, white
        self._near = msd(np.arange(np.clip(longest, 4, MAX_PIECE_STEPS) + 1))
        self.tables = lru_cache(maxsize=1024)(partial(_tables, step_acvf(self._near), white))

    def msd(self, lags: Array) -> Array:
        """Return the MSD (motion, lag) without the noise."""
        if lags.max() < self._near.shape[1]:
            return self._near[:, lags]
        distinct, which = np.unique(lags, return_inverse=True)
        return self._msd(distinct)[:, which]


def _tables(acvf: Array, white: Array, band: Bands, drift: bool) -> Tables:
    spectrum = signal_spectrum(band, acvf)
    variances = np.multiply.outer(band.noise_spectrum, white) + spectrum.own[..., None]
    log_det = np.tensordot(np.diff(band.edges), np.log(variances, out=variances), 1)
    log_det += np.log(abs(spectrum.amplitudes[int(drift) :].prod(axis=0)))[:, None]
    priors = 1 / spectrum.amplitudes
    priors[0] *= not drift  # the first shape is the velocity, which a drift sets free
    # The noise adds twice its variance from end to end, but for the bands.
    end_to_end = spectrum.end_to_end[:, None] + white * (4 * band.sizes[0] @ band.noise_spectrum)
    # The compiled loops run over the motions. If these are few, each is repeated for some levels.
    fold = max(k for k in range(1, 2 + _BEST_LOOP // len(white)) if white.shape[1] % k == 0)
    own, decays, priors = (a.repeat(fold, 1) for a in (spectrum.own, spectrum.decays, priors))
    by_level = white.reshape(fold * len(white), -1).T.copy()
    log_slow_variances = np.log(spectrum.slow.T)
    return Tables(
        own, decays, priors, by_level, log_det.ravel(), end_to_end.ravel(), log_slow_variances
    )


def equivalent_noise(msd: Callable[[Array], Array]) -> Array:
    """Return the variance of noise that has each motion's own power at the highest frequency."""
    return mode_variances(step_acvf(msd(np.arange(17))), np.array([16]))[..., 0] / 4
