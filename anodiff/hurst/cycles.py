"""Take a cycle, such as the seasons, out of a series. It would pass for a long memory."""

from functools import lru_cache

import numpy as np
from scipy import fft

from anodiff.models.theory import fgn_acvf
from anodiff.utils.quantiles import cell_centres
from anodiff.utils.validation import Array

_SHORTEST = 32
_FEWEST_TURNS = 2  # anything slower cannot be told from a long memory
_MOST_WAVES = 8  # a cycle that is not a sine is a few of them
# The chances that a series with no cycle has one taken out, and has a peak that is looked into.
# Once there is a cycle, every such peak counts as an overtone.
_CHANCE, _SUSPICION = 1e-7, 1e-3
_SHARP, _NEIGHBOURS = 10, 4  # a cycle has so many times the mean power of its neighbours
_ALL_OF_IT = 1e-8  # so small a share of the variance is the fit's own error


def without_cycles(rows: Array) -> Array:
    """Subtract each sine that towers over the rest of its row's spectrum."""
    if rows.shape[1] < _SHORTEST:
        return rows
    result, (deviances, peaks) = rows, _whittle(_powers(rows), rows.shape[1])
    for index in np.flatnonzero(peaks):
        row, turns = rows[index], peaks[index]
        rest = row - _best_wave(row, turns)
        before, after = _powers(np.array([row, rest]))
        (deviance,), (peak,) = _whittle(after[None], len(row))
        near = after[max(turns - 1 - _NEIGHBOURS, 0) : turns + _NEIGHBOURS]
        if deviances[index] - deviance < np.log(len(after) / _CHANCE):
            continue
        if before[turns - 1] < _SHARP * near.mean():  # a broad hump, as in a series of positions
            continue
        for _ in range(_MOST_WAVES - 1):
            if peak:
                rest = rest - _best_wave(rest, peak)
                peak = _whittle(_powers(rest[None]), len(row))[1][0]
        result = rows.copy() if result is rows else result
        result[index] = rest if rest.var() > _ALL_OF_IT * row.var() else 0
    return result


def _powers(rows: Array) -> Array:
    """Return the periodogram of the waves that turn once, twice, and so on."""
    waves = fft.rfft(rows - rows[:, :1])[:, 1:]
    return waves.real**2 + waves.imag**2


def _whittle(powers: Array, n: int) -> tuple[Array, Array]:
    """Fit the spectrum of fractional Gaussian noise to each row, by Whittle's method.

    Returns minus the log-likelihood, and how often a suspicious wave turns, or 0 if none does.
    """
    inverses = _inverse_spectra(n)
    levels = powers @ inverses.T / powers.shape[1]
    level = levels.min(axis=1) + 1e-300
    # Each power is exponential about the spectrum.
    ratios = (powers * inverses[levels.argmin(axis=1)])[:, _FEWEST_TURNS - 1 :]
    suspicious = ratios.max(axis=1) > level * np.log(powers.shape[1] / _SUSPICION)
    return powers.shape[1] * np.log(level), (ratios.argmax(axis=1) + _FEWEST_TURNS) * suspicious


@lru_cache(maxsize=4)
def _inverse_spectra(n: int) -> Array:
    """Return 1 / the mean periodogram for a range of H, each scaled to a geometric mean of 1."""
    tapered = fgn_acvf(np.r_[0.002, cell_centres(0, 1, 16), 0.998], n) * (1 - np.arange(n) / n)
    logs = np.log(2 * fft.rfft(tapered).real[:, 1:] - 1)
    return np.exp(logs.mean(axis=1, keepdims=True) - logs)


def _best_wave(row: Array, turns: int) -> Array:
    """Fit a sine that turns about so often, by least squares."""
    from scipy.optimize import minimize_scalar

    angles = 2 * np.pi * np.arange(len(row)) / len(row)

    def wave(offset: float) -> Array:
        phases = (turns + offset) * angles
        terms = np.column_stack([np.cos(phases), np.sin(phases), np.ones(len(row))])
        return terms[:, :2] @ np.linalg.lstsq(terms, row)[0][:2]

    best = minimize_scalar(
        lambda offset: np.var(row - wave(offset)), bounds=(-0.7, 0.7), options={"xatol": 1e-9}
    )
    return wave(best.x)
