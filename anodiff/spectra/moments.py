"""Centring and kurtosis along the last axis, with exact results for a constant series."""

import numpy as np

from anodiff.utils.validation import Array


def centred(series: Array) -> Array:
    """Subtract the mean along the last axis. A constant series becomes exactly zero."""
    # The mean of a constant series has rounding error, which later scaling would amplify.
    # Subtracting the first value beforehand avoids it. An infinite value gives NaN silently.
    with np.errstate(invalid="ignore"):
        shifted = series - series[..., :1]
        return shifted - shifted.mean(axis=-1, keepdims=True)


def kurtosis(values: Array) -> Array:
    """Return the fourth central moment over the squared variance, along the last axis.

    This is Pearson's kurtosis, which is 3 for a Gaussian. It is NaN for a constant series. It
    equals ``scipy.stats.kurtosis(values, axis=-1, fisher=False)``, and is several times faster.
    """
    n_values = values.shape[-1]
    squares = centred(values) ** 2
    sum_of_squares = squares.sum(axis=-1)
    sum_of_fourth_powers = np.vecdot(squares, squares)
    denominator = np.where(sum_of_squares > 0, sum_of_squares**2, np.nan)
    return n_values * sum_of_fourth_powers / denominator
