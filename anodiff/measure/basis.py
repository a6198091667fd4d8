"""The basis functions of which the corrected MSD is a weighted sum.

Each basis function is the mean squared displacement (MSD) of a simple motion. Independent motions
add their MSDs, so any sum with non-negative weights is also the MSD of some motion. There are
three families, in this order:

    power laws          t^a                               for a = 0, 0.1, ..., 2
    traps               1 - exp(-t / tau)                 (Uhlenbeck and Ornstein 1930)
    persistent walks    t / tau - 1 + exp(-t / tau)       (Fürth's formula)

The time constants tau form a geometric series. All times are in frames.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gamma

from anodiff.utils.validation import Array

# The exponents run from a constant to ballistic motion. A sum of two neighbours approximates the
# exponents between them.
_EXPONENTS = np.arange(21) / 10

# The indices of three power laws in the basis.
CONSTANT = 0  # t^0, which is a trap that relaxes too fast for the camera to resolve
SQUARE_ROOT = 5  # t^0.5
DIFFUSION = 10  # t^1

# The shortest time constant, in time steps. A faster trap looks like the constant.
_SHORTEST_TIME_CONSTANT = 0.5

# The time constants stop at this multiple of the longest lag. Over the measured lags, a slower
# trap looks like diffusion, and a more persistent walk looks like ballistic motion.
_LONGEST_TIME_CONSTANT = 4

# The ratio of successive time constants. A smaller ratio gives a finer basis, but a slower fit.
_TIME_CONSTANT_RATIO = 1.35


@dataclass(frozen=True)
class Basis:
    """The power laws, followed by a trap and then a persistent walk for each time constant.

    Each method that evaluates the basis returns an array with one row for each basis function.
    """

    time_constants: Array  # shape (n_time_constants, 1), in frames

    @classmethod
    def for_lags(cls, time_step: int, longest_lag: float) -> "Basis":
        """Return a basis for the lags from `time_step` to `longest_lag`, both in frames."""
        shortest = _SHORTEST_TIME_CONSTANT * time_step
        longest = _LONGEST_TIME_CONSTANT * longest_lag
        n_time_constants = np.log(longest / shortest) / np.log(_TIME_CONSTANT_RATIO)
        powers = np.arange(n_time_constants)[:, None]
        return cls(shortest * _TIME_CONSTANT_RATIO**powers)

    def __len__(self) -> int:
        return len(_EXPONENTS) + 2 * len(self.time_constants)

    def adjacent_pairs(self) -> list[list[int]]:
        """Return the indices of every two neighbours in a family, leaving out the constant.

        A weighted sum of such a pair stands for one function whose exponent or time constant lies
        between theirs.
        """
        first_trap = len(_EXPONENTS)
        first_walk = first_trap + len(self.time_constants)
        families = [(CONSTANT + 1, first_trap), (first_trap, first_walk), (first_walk, len(self))]

        pairs = []
        for start, stop in families:
            for index in range(start, stop - 1):
                pairs.append([index, index + 1])
        return pairs

    def msd(self, times: Array) -> Array:
        """Return each basis function at each time, with shape (n_functions, n_times)."""
        power_laws = times ** _EXPONENTS[:, None]
        scaled_times = times / self.time_constants
        traps = -np.expm1(-scaled_times)
        walks = scaled_times - traps
        return np.vstack([power_laws, traps, walks])

    def slope(self, times: Array) -> Array:
        """Return the derivative of `msd` with respect to the logarithm of time."""
        exponents = _EXPONENTS[:, None]
        power_laws = exponents * times**exponents
        scaled_times = times / self.time_constants
        traps = scaled_times * np.exp(-scaled_times)
        walks = scaled_times - traps
        return np.vstack([power_laws, traps, walks])

    def transform(self, omega: Array) -> Array:
        """Return s times the Laplace transform of `msd` at s = i omega, in radians per frame."""
        s = 1j * omega
        exponents = _EXPONENTS[:, None]
        power_laws = gamma(1 + exponents) / s**exponents
        traps = 1 / (1 + s * self.time_constants)
        walks = traps / (s * self.time_constants)
        return np.vstack([power_laws, traps, walks])
