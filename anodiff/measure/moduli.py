"""Passive microrheology: a material's shear moduli from the thermal motion of beads in it.

The generalised Stokes–Einstein relation (Mason and Weitz 1995) gives the complex shear modulus

    G*(omega) = k_B T / (3 pi a C(omega)),        C(omega) = s * Laplace[MSD](s) at s = i omega,

where a is the beads' radius and the mean squared displacement (MSD) is that along one axis. C is
proportional to the material's compliance. The real part of G* is the storage modulus G', and its
imaginary part is the loss modulus G''.

The MSD is fitted as a weighted sum of basis functions whose Laplace transforms are known exactly.
C is the same weighted sum of those transforms, so no numerical transform is needed.

References
----------
Mason and Weitz (1995). Optical measurements of frequency-dependent linear viscoelastic moduli of
complex fluids. Physical Review Letters.
"""

import numpy as np
import pandas as pd
from scipy.constants import Boltzmann, micro, zero_Celsius

from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.measure.common import interval_columns, result_table
from anodiff.measure.msd_fit import MsdFit, fit_msd
from anodiff.measure.profile import MAX_RELATIVE_VALUE, Profile
from anodiff.tracks import TrackInput
from anodiff.tracks.units import Calibration, factor
from anodiff.utils.validation import Array, check_positive

# The plausible compliances at one frequency fill a region of the complex plane, whose edge is found
# in this many directions. More directions would trace it better, but each costs several fits.
_N_DIRECTIONS = 8

# In kelvin. It lies above any sample's temperature in degrees Celsius, and far below the
# temperature of any material in which beads can be seen to move.
_MIN_TEMPERATURE = 150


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

    The MSD is fitted as in `corrected_msd`, and the fitted curve is transformed exactly. The
    relation holds for beads that are moved by thermal forces alone, in a material that is uniform
    on the scale of a bead (Mason and Weitz, 1995).

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_fbm`. The time between frames must be known. Positions are taken to be in µm,
        unless their file names another unit.
    radius : float
        The radius of the beads, in µm.
    temperature : float
        The temperature, in kelvin. A value below 150 is refused as a mistake for degrees Celsius.

    Returns
    -------
    DataFrame
        One row for each angular frequency ``omega``, in rad/s. The frequencies are the reciprocals
        of the times of `corrected_msd`. The columns ``storage`` (G') and ``loss`` (G'') are in Pa,
        and ``viscosity`` (G'' / omega) is in Pa s. Each has 95 % confidence limits, in columns
        that end in ``_low`` and ``_high``. A negative storage modulus means that the motion is
        persistent, which thermal forces cannot cause.

    Examples
    --------
    >>> steps = np.random.default_rng(0).normal(0, np.sqrt(2 * 0.43 * 0.01), (50, 500, 2))
    >>> table = anodiff.moduli(steps.cumsum(axis=1), radius=0.5, dt=0.01, noise=0)
    >>> round(float(table.viscosity.iloc[-1]), 4)
    0.001
    """
    # `check_positive` accepts None as "unknown", but these two must be known.
    check_positive("radius", 0 if radius is None else radius)
    check_positive("temperature", 0 if temperature is None else temperature)
    if temperature < _MIN_TEMPERATURE:
        raise ValueError(
            f"The temperature must be in kelvin, but it is {temperature:g}. "
            f"If that is in degrees Celsius, pass {temperature + zero_Celsius:g}."
        )

    prepared = prepare(tracks, dt, clean)
    seconds_per_unit, metres_per_unit = _si_factors(prepared.calibration)

    fit = fit_msd(prepared, noise, exposure)
    lags = fit.lags[::-1]  # The longest lag comes first, so that the frequencies increase.
    omega = 1 / (lags * prepared.calibration.interval * seconds_per_unit)
    compliances = _plausible_compliances(fit, 1 / lags)

    # Beads that may not move at all have a compliance of zero.
    prefactor = Boltzmann * temperature / (3 * np.pi * radius * micro * metres_per_unit**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        modulus = prefactor / compliances

    quantities = {"storage": modulus.real, "loss": modulus.imag, "viscosity": modulus.imag / omega}
    columns = {"omega": omega}
    for name, values in quantities.items():
        low = np.nanmin(values, axis=0)
        high = np.nanmax(values, axis=0)
        columns |= interval_columns(name, values[0], low, high)
    return result_table(prepared, columns)


def _si_factors(calibration: Calibration) -> tuple[float, float]:
    """Return the tracks' time unit in seconds, and their length unit in metres."""
    seconds_per_unit = factor(calibration.time, "s")
    if seconds_per_unit is None:
        raise ValueError("The moduli depend on the time between frames, so pass dt, in seconds.")

    metres_per_unit = factor(calibration.space_unit or "µm", "m")
    if metres_per_unit is None:
        raise ValueError(
            f"The moduli need real lengths, but the positions are in {calibration.space}. "
            "Multiply them by the size of a pixel in µm, and set attrs['space_unit'] to 'µm'."
        )
    return seconds_per_unit, metres_per_unit


def _plausible_compliances(fit: MsdFit, omega: Array) -> Array:
    """Return C at the frequencies `omega`, in radians per frame, for many plausible fits.

    The result is complex, with shape (n_fits, n_frequencies), and its first row is the estimate.
    The modulus is not linear in the weights, so its limits cannot be profiled directly. C is
    linear, so the other rows trace the edge of its confidence region at each frequency.
    """
    compliance_terms = fit.per_column(fit.basis.transform(omega))
    directions = np.exp(2j * np.pi / _N_DIRECTIONS * np.arange(_N_DIRECTIONS))

    profile = Profile(fit)
    for terms in compliance_terms:
        scale = abs(terms @ fit.weights) + fit.noise_offset
        relative_terms = terms / scale
        for direction in directions:
            projection = (direction * relative_terms).real
            profile.limit(projection, towards=MAX_RELATIVE_VALUE)
    return np.array(profile.plausible_weights) @ compliance_terms.T
