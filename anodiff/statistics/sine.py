"""The sine transform, which makes the steps of a noisy track nearly independent."""

import numpy as np
from scipy import fft

from anodiff.checks import Array


def mode_variances(acvf: Array) -> Array:
    """Return the exact variance of each sine coefficient of a series with this autocovariance."""
    n = acvf.shape[-1]
    angle = _angles(n)
    one_sided = 2 * acvf
    one_sided[..., 0] /= 2
    tapered = fft.rfft(one_sided * np.arange(n, 0, -1), 2 * n + 2)[..., 1:-1].real
    plain = fft.rfft(one_sided, 2 * n + 2)[..., 1:-1]
    return (tapered + plain.real - plain.imag / np.tan(angle)) / (n + 1)


def noise_variances(n: int) -> Array:
    """Return the same for localisation noise of variance 1."""
    return 4 * np.sin(_angles(n) / 2) ** 2


def _angles(n: int) -> Array:
    return np.pi * np.arange(1, n + 1) / (n + 1)
