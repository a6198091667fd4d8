"""Read a material's moduli at one frequency from the table of `moduli`."""

import numpy as np
import pandas as pd

from anodiff.measure.moduli import moduli
from anodiff.report.options import Options, option_name
from anodiff.report.quantities import Estimate
from anodiff.report.timescale import INTERVAL_TOLERANCE, TimeScale
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# A material counts as a liquid if its storage modulus is below this fraction of its loss modulus.
# For a power law, that is an exponent within 0.06 of 1.
MAX_LIQUID_STORAGE = 0.1
# A storage modulus below this fraction of the loss modulus is a rounding error of the transform.
NEGLIGIBLE_STORAGE = 1e-6

_MODULI_FINDINGS = (
    "few_beads_drift",
    "moduli_need_noise",
    "moduli_below_noise",
    "negative_storage",
)


def check_time_is_known(scale: TimeScale) -> None:
    """Refuse movies whose frames have no known duration, before any time is spent on them."""
    if scale.omega is None:
        raise ValueError(
            f"{option_name('bead_radius')} needs the time between frames in every movie. "
            f"Give {option_name('dt')} too."
        )


def moduli_curve(tracks: Tracks, exposure: float | None, options: Options) -> pd.DataFrame:
    """Return the table of `moduli`, or an empty table if the tracks have no steps."""
    if tracks.n_informative_steps == 0:
        return pd.DataFrame()
    assert options.bead_radius is not None and options.temperature is not None
    return moduli(
        tracks,
        options.bead_radius,
        options.temperature,
        noise=options.noise,
        exposure=exposure,
        # The tracks are clean already, so this only decides whether a few beads lose their drift.
        # The vector between two beads has none to lose.
        clean=False if options.pairs else options.clean,
    )


def moduli_findings(curve: pd.DataFrame) -> list[Finding]:
    """Return what `moduli` found, without the findings of reading and cleaning."""
    findings = curve.attrs.get("findings", ())
    return [finding for finding in findings if finding.code in _MODULI_FINDINGS]


def moduli_at(curve: pd.DataFrame, scale: TimeScale, n_points: int) -> dict[str, Estimate]:
    """Interpolate the moduli at the scale's frequency. The result is empty outside the curve."""
    omega = scale.omega
    if curve.empty or omega is None:
        return {}
    omegas = curve["omega"].to_numpy()
    margin = 1 + INTERVAL_TOLERANCE
    if not omegas.min() / margin <= omega <= omegas.max() * margin:
        return {}

    estimates = {}
    for name in ("storage", "loss"):
        columns = curve[[name, f"{name}_low", f"{name}_high"]].to_numpy().T
        value, low, high = (_interpolate(omega, omegas, column) for column in columns)
        estimates[name] = Estimate(value, low, high, "Pa", n_points, at=f"{omega:.4g} rad/s")

    if abs(estimates["storage"].value) < NEGLIGIBLE_STORAGE * estimates["loss"].value:
        estimates["storage"] = estimates["storage"]._replace(value=0.0)
    estimates["viscosity"] = estimates["loss"].times(1 / omega, "Pa s")
    return estimates


def is_liquid(estimates: dict[str, Estimate]) -> bool:
    """Tell whether the storage modulus is negligible, and is surely below the loss modulus.

    A negative storage modulus is an artefact of the camera or of a flow, and shows no elasticity.
    """
    if not estimates:
        return False
    storage, loss = estimates["storage"], estimates["loss"]
    return bool(storage.value < MAX_LIQUID_STORAGE * loss.value and storage.high < loss.low)


def _interpolate(omega: float, omegas: Array, values: Array) -> float:
    """Join the two nearest values by a power law, or by a line if one of them is not positive."""
    order = np.argsort(omegas)
    above = np.clip(np.searchsorted(omegas[order], omega), 0, len(order) - 1)
    nearest = order[max(above - 1, 0) : above + 1]
    log_omegas = np.log(omegas[nearest])
    if np.all(values[nearest] > 0):
        return float(np.exp(np.interp(np.log(omega), log_omegas, np.log(values[nearest]))))
    return float(np.interp(np.log(omega), log_omegas, values[nearest]))
