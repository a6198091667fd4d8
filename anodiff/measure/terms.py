"""Simple MSDs, any sum of which with weights of zero or more is the MSD of some motion."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gamma

from anodiff.utils.validation import Array

_POWERS = np.arange(21) / 10  # from a trap too quick to see, through diffusion, to a straight line
INSTANT, SQUARE_ROOT, DIFFUSION = 0, 5, 10  # the places of three of them
_QUICKEST, _SPACING = 0.5, 1.35  # of the time constants: the first in ticks, and their ratio


@dataclass(frozen=True)
class Terms:
    """Power laws, then traps (Ornstein–Uhlenbeck), then persistent walks (Fürth's formula)."""

    constants: Array  # the relaxation and persistence times in frames, as a column

    @classmethod
    def between(cls, tick: int, longest: float) -> "Terms":
        n_constants = np.log(4 * longest / (_QUICKEST * tick)) / np.log(_SPACING)
        return cls(_QUICKEST * tick * _SPACING ** np.arange(n_constants)[:, None])

    def __len__(self) -> int:
        return len(_POWERS) + 2 * len(self.constants)

    def neighbours(self) -> list[list[int]]:
        """Return the adjacent terms of each family. Their sums stand for the terms in between."""
        families = np.split(np.arange(1, len(self)), [len(_POWERS) - 1, -len(self.constants)])
        return [[term, term + 1] for family in families for term in family[:-1]]

    def msd(self, times: Array) -> Array:
        """Return each term at each time, shape (n_terms, n_times)."""
        traps = -np.expm1(-times / self.constants)
        return np.vstack([times ** _POWERS[:, None], traps, times / self.constants - traps])

    def slope(self, times: Array) -> Array:
        """Return the derivative of `msd` by the logarithm of the time."""
        scaled, powers = times / self.constants, _POWERS[:, None]
        traps = scaled * np.exp(-scaled)
        return np.vstack([powers * times**powers, traps, scaled - traps])

    def transform(self, omega: Array) -> Array:
        """Return s times the Laplace transform of `msd`, at s = i omega."""
        s, powers = 1j * omega, _POWERS[:, None]
        traps = 1 / (1 + s * self.constants)
        return np.vstack([gamma(1 + powers) / s**powers, traps, traps / (s * self.constants)])
