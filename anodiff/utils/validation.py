"""Argument checks, so that every function words the same mistake in the same way."""

import operator
import os
from collections.abc import Collection
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Seed = int | np.random.SeedSequence | np.random.Generator | None


def check_count(name: str, value: int, minimum: int = 1) -> int:
    """Return `value` if it is a whole number of at least `minimum`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, got {value!r}") from None
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {number}")
    return number


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Accept one of a few words, or of True, False and None."""
    if not isinstance(value, str | int | np.bool_ | None) or value not in choices:
        raise ValueError(f"{name} must be one of {tuple(choices)}, got {value!r}")


def is_number(value: Any) -> bool:
    """Tell whether `value` is one real number."""
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "iuf"
    return isinstance(value, float | Real)  # float comes first, being far quicker to test


def check_positive(name: str, value: float | None, *, or_zero: bool = False) -> None:
    """Accept None, which means unknown, or one finite positive number."""
    if value is None:
        return
    if not is_number(value) or not 0 <= value < np.inf or (value == 0 and not or_zero):
        kind = "one number, zero or more" if or_zero else "one positive number"
        raise ValueError(f"{name} must be {kind}, got {value!r}")


def check_exposure(exposure: Any, *, or_unknown: bool = True) -> None:
    """Accept None, which means unknown, or a share of the frame."""
    if exposure is None and or_unknown:
        return
    if not is_number(exposure) or not 0 <= exposure <= 1:
        raise ValueError(
            "exposure is the share of a frame for which the shutter is open, from 0 to 1; "
            f"got {exposure!r}. Divide the exposure time by the time between frames."
        )


def as_generator(rng: Seed) -> np.random.Generator:
    """Return the caller's source of randomness, or an unpredictable one."""
    try:
        return _unseeded(os.getpid()) if rng is None else np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(
            f"rng must be a whole number from 0 up or a numpy.random.Generator, got {rng!r}"
        ) from None


@lru_cache(maxsize=1)
def _unseeded(process: int) -> np.random.Generator:
    """Seeding takes longer than a short track, so each process does it once."""
    return np.random.default_rng()


def one_per_track(name: str, exponent: ArrayLike, n_tracks: int | None) -> Array:
    """Spread one exponent over `n_tracks`, or check that there is one for each."""
    values = as_numbers(name, exponent)
    if values.ndim > 1:
        raise ValueError(f"{name} must be one number or one per track, got shape {values.shape}")
    if n_tracks is None:
        return values.reshape(-1)
    check_count("n_tracks", n_tracks, 0)
    if values.ndim and len(values) != n_tracks:
        raise ValueError(f"{name} has {len(values)} values, but n_tracks is {n_tracks}")
    return values if values.ndim else values.repeat(n_tracks)


def as_numbers(name: str, values: Any) -> Array:
    """Return an array of real numbers, with NaN for any that is masked or missing."""
    if type(values) is np.ndarray and values.dtype == float:
        return values
    if isinstance(values, float):
        return np.array(values)
    try:
        if values is None or np.asarray(values).dtype.kind in "cmM":
            raise TypeError("got None, complex numbers, dates or times")
        if hasattr(values, "to_numpy"):
            return values.to_numpy(float, na_value=np.nan)
        if np.ma.isMA(values):
            return np.ma.filled(values.astype(float), np.nan)
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must be real numbers, in rows of equal length ({error})") from None


def as_series(name: str, values: ArrayLike, shortest: int) -> Array:
    """Return real numbers with time on the last axis, at least `shortest` long."""
    series = as_numbers(name, values)
    if series.ndim == 0:
        raise ValueError(f"{name} must be an array with time on its last axis, got one number")
    if series.shape[-1] < shortest:
        transposed = series.ndim > 1 and series.shape[-2] >= shortest
        hint = f" If time is the axis before, pass {name}.swapaxes(-1, -2)." if transposed else ""
        raise ValueError(
            f"{name} is too short: it needs at least {shortest} values along the last axis "
            f"(time), got shape {series.shape}.{hint}"
        )
    return series
