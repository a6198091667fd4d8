"""Passive microrheology: a material's shear moduli from the thermal motion of beads in it."""

import numpy as np
import pandas as pd
from scipy.constants import Boltzmann

from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.measure.common import result_table, with_interval
from anodiff.measure.inversion import invert
from anodiff.tracks import TrackInput
from anodiff.tracks.units import factor
from anodiff.utils.validation import check_positive


def moduli(
    tracks: TrackInput,
    radius: float,
    temperature: float = 293,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Measure the storage and loss moduli, by the generalised Stokes–Einstein relation.

    The sums of `corrected_msd` are transformed exactly, term by term. The relation holds for beads
    that heat alone moves, in a material that is uniform on their scale (Mason and Weitz, 1995).

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_fbm`. The time between frames must be known. Positions are taken to be in µm,
        unless their file names another unit.
    radius : float
        Of the beads, in µm.
    temperature : float
        In kelvin.

    Returns
    -------
    DataFrame
        A row per ``omega``, in rad/s, which is one over each time of `corrected_msd`: ``storage``
        and ``loss`` in Pa, and ``viscosity``, the loss over omega, in Pa s. Each has ``_low`` and
        ``_high`` ends. A storage below zero means motion that persists, which heat does not cause.

    Examples
    --------
    >>> steps = np.random.default_rng(0).normal(0, np.sqrt(2 * 0.43 * 0.01), (50, 500, 2))
    >>> table = anodiff.moduli(steps.cumsum(axis=1), radius=0.5, dt=0.01, noise=0)
    >>> round(float(table.viscosity.iloc[-1]), 4)
    0.001
    """
    for name, value in (("radius", radius), ("temperature", temperature)):
        check_positive(name, 0 if value is None else value)
    found = prepare(tracks, dt, clean)
    scale = found.calibration
    seconds, metres = factor(scale.time, "s"), factor(scale.space_unit or "µm", "m")
    if seconds is None:
        raise ValueError("moduli need the time between frames: pass dt, in seconds")
    if metres is None:
        raise ValueError(
            f"moduli need real lengths, but the positions are in {scale.space}: "
            "multiply them by the pixel's size, and set attrs['space_unit'] to 'µm'"
        )
    fit = invert(found, noise, exposure)
    lags = fit.lags[::-1]
    compliances = fit.columns(fit.terms.transform(1 / lags))

    # A modulus is one over a compliance. Its extremes are sought in eight directions around that.
    for compliance in compliances:
        relative = compliance / (abs(compliance @ fit.weights) + fit.offset)
        for turn in np.exp(0.25j * np.pi * np.arange(8)):
            fit.furthest((turn * relative).real, None, 30)
    stokes = Boltzmann * temperature / (3 * np.pi * radius * 1e-6 * metres**2)
    with np.errstate(divide="ignore", invalid="ignore"):  # beads that may not move at all
        modulus = stokes / (np.array(fit.plausible) @ compliances.T)
    omega = 1 / (lags * scale.interval * seconds)
    parts = {"storage": modulus.real, "loss": modulus.imag, "viscosity": modulus.imag / omega}
    columns = {"omega": omega}
    for name, values in parts.items():
        columns |= with_interval(name, values[0], np.nanmin(values, 0), np.nanmax(values, 0))
    return result_table(found, columns)
