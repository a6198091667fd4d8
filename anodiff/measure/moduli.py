"""Passive microrheology: a material's shear moduli from the thermal motion of beads in it.

The generalised Stokes–Einstein relation (Mason and Weitz 1995) gives the complex shear modulus

    G*(omega) = k_B T / (3 pi a C(omega)),        C(omega) = s * Laplace[MSD](s) at s = i omega,

where a is the beads' radius and the mean squared displacement (MSD) is that along one axis. C is
proportional to the material's compliance. The real part of G* is the storage modulus G', and its
imaginary part is the loss modulus G''.

The MSD is fitted as a weighted sum of basis functions whose Laplace transforms are known exactly.
C is the same weighted sum of those transforms, so no numerical transform is needed.

The elastic rattling of a bead in a stiff material adds a constant to the MSD, and so does
localisation error. Where that error may account for most of the MSD, the moduli are only bounded.

References
----------
Mason and Weitz (1995). Optical measurements of frequency-dependent linear viscoelastic moduli of
complex fluids. Physical Review Letters.
"""

import numpy as np
import pandas as pd
from scipy.constants import Boltzmann, micro, zero_Celsius

from anodiff.io.cleaning.clean import Cleaning, cleaning_steps, prepare
from anodiff.measure.bead_drift import subtract_drift_of_few_beads
from anodiff.measure.common import add_row_findings, interval_columns, result_table
from anodiff.measure.msd_fit import fit_msd
from anodiff.measure.profile import MAX_RELATIVE_VALUE, Profile
from anodiff.tracks import TrackInput
from anodiff.tracks.units import Calibration, factor
from anodiff.utils.validation import Array, check_positive

# The plausible compliances at one frequency fill a region of the complex plane, whose edge is found
# in this many directions. More directions would trace it better, but each costs several fits.
_N_DIRECTIONS = 8

# A storage modulus below this fraction of |G*| is a rounding error, and is set to 0.
_ROUNDING_TOLERANCE = 1e-9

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

    Give `noise`, measured on beads that are stuck to the slide, whenever you can. Without it,
    small elastic motions cannot be told from localisation error.

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_fbm`. The time between frames must be known. Positions are taken to be in µm,
        unless their file names another unit. Passive beads have no velocity of their own, so the
        drift correction also subtracts the mean velocity of a movie of only two or three beads.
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
        that end in ``_low`` and ``_high``.

        A modulus is NaN where the motion cannot be told from localisation error, but its limits
        still apply. If no motion at all can be detected, ``storage_low`` is a lower bound on the
        magnitude of the modulus, which for a solid is G'. The column ``note`` explains such rows,
        and any in which the storage modulus is negative.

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

    if {"drift", "auto_drift"} & set(cleaning_steps(clean)):
        prepared = subtract_drift_of_few_beads(prepared)

    fit = fit_msd(prepared, noise, exposure)
    lags = fit.lags[::-1]  # The longest lag comes first, so that the frequencies increase.
    omega = 1 / (lags * prepared.calibration.interval * seconds_per_unit)
    profile = Profile(fit)
    compliances = _plausible_compliances(profile, 1 / lags)

    # Beads that may not move at all have a compliance of zero.
    prefactor = Boltzmann * temperature / (3 * np.pi * radius * micro * metres_per_unit**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        modulus = prefactor / compliances

    if profile.allows_no_motion():
        columns = _bounds_for_immobile_beads(modulus)
        is_undetermined = np.ones(len(omega), bool)
    else:
        # A fitted noise may really be elastic motion. Where it is the larger part of the observed
        # compliance, the modulus is uncertain by more than a factor of two.
        is_undetermined = (noise is None) & (fit.noise_offset > np.abs(compliances[0]))
        columns = _estimates_with_limits(modulus, is_undetermined)
    for suffix in ("", "_low", "_high"):
        columns[f"viscosity{suffix}"] = columns[f"loss{suffix}"] / omega

    table = result_table(prepared, {"omega": omega, **columns})
    reason = "moduli_need_noise" if noise is None else "moduli_below_noise"
    add_row_findings(table, {reason: is_undetermined, "negative_storage": columns["storage"] < 0})
    return table


def _estimates_with_limits(modulus: Array, is_undetermined: Array) -> dict[str, Array]:
    """Return the columns of G' and G'', with no estimate at the undetermined frequencies.

    `modulus` is complex, with shape (n_fits, n_frequencies). Its first row is the estimate, and
    the others are the plausible fits.
    """
    is_rounding_error = np.abs(modulus.real) < _ROUNDING_TOLERANCE * np.abs(modulus)
    storage = np.where(is_rounding_error, 0, modulus.real)

    columns: dict[str, Array] = {}
    for name, values in {"storage": storage, "loss": modulus.imag}.items():
        estimate = np.where(is_undetermined, np.nan, values[0])
        low = np.nanmin(values, axis=0)
        high = np.nanmax(values, axis=0)
        columns |= interval_columns(name, estimate, low, high)
    return columns


def _bounds_for_immobile_beads(modulus: Array) -> dict[str, Array]:
    """Return the columns of G' and G'' for beads whose motion cannot be told from zero.

    The data then set only a lower bound on |G*|. A material in which beads stay put is taken to be
    a solid, so that bound is given for G'.
    """
    least_magnitude = np.nanmin(np.abs(modulus), axis=0)
    unknown = np.full_like(least_magnitude, np.nan)
    zero = np.zeros_like(least_magnitude)
    unbounded = np.full_like(least_magnitude, np.inf)
    return {
        **interval_columns("storage", unknown, least_magnitude, unbounded),
        **interval_columns("loss", unknown, zero, unbounded),
    }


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


def _plausible_compliances(profile: Profile, omega: Array) -> Array:
    """Return C at the frequencies `omega`, in radians per frame, for many plausible fits.

    The result is complex, with shape (n_fits, n_frequencies), and its first row is the estimate.
    The modulus is not linear in the weights, so its limits cannot be profiled directly. C is
    linear, so the other rows trace the edge of its confidence region at each frequency.
    """
    fit = profile.fit
    compliance_terms = fit.per_column(fit.basis.transform(omega))
    directions = np.exp(2j * np.pi / _N_DIRECTIONS * np.arange(_N_DIRECTIONS))

    for terms in compliance_terms:
        scale = abs(terms @ fit.weights) + fit.noise_offset
        relative_terms = terms / scale
        for direction in directions:
            projection = (direction * relative_terms).real
            profile.limit(projection, towards=MAX_RELATIVE_VALUE)
    return np.array(profile.plausible_weights) @ compliance_terms.T
