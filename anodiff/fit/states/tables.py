"""Build the tables of `States`, in the tracks' own units and with 95 % confidence limits.

The inputs are *draws*, which sample the uncertainty of the fit along their first axis (see
`uncertainty`). `interval` reduces draws to three rows: the estimate, and its two limits. The
columns and rows are documented in `States`.
"""

import numpy as np
import pandas as pd

from anodiff.fit.states.laws import alpha_from_shape
from anodiff.fit.states.model import MIN_NOISE_VARIANCE, Model
from anodiff.fit.states.steps import Steps
from anodiff.fit.states.summary import Summary
from anodiff.fit.states.uncertainty import Draws, interval
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

# At these lags, in frames, any trap's MSD has its initial slope and has reached its plateau.
VERY_SHORT_LAG = 1e-6
VERY_LONG_LAG = 1e6
# A smaller standard deviation of ln D, which is 10 % in D, is not worth a note.
NOTABLE_SPREAD = 0.1


def state_table(model: Model, draws: Draws, summary: Summary, steps: Steps) -> pd.DataFrame:
    """Return `States.states`, with one row for each state."""
    kinetics = summary.kinetics
    is_trap = (model.laws == "trap") & ~summary.is_flat
    is_directed = summary.kinds == "directed"
    unit_area = steps.length_unit**2

    # The diffusivity K is defined by MSD = 2 K t^alpha along one axis. For a flat MSD and for a
    # trap, it is an ordinary diffusion coefficient.
    is_linear = summary.is_flat | is_trap | ~model.is_free("shape")
    alpha = np.select([is_linear, model.laws == "run"], [1, 2], summary.alpha)

    # A trap is described by its diffusion at short times, and by the variance of its positions.
    true_msd = model.msd(draws.values, [VERY_SHORT_LAG, VERY_LONG_LAG], blurred=False)
    initial_slope = summary.weights.mean(true_msd[..., 0]) / VERY_SHORT_LAG
    plateau = summary.weights.mean(true_msd[..., 1])
    variance = np.where(is_trap, initial_slope, summary.variance) * unit_area
    diffusivity = interval(variance / 2 / kinetics.time_step**alpha)
    diffusivity[1] = diffusivity[1].clip(0)  # A flat MSD's slope may be negative in some draws.

    # A cage that relaxes within a frame shows only as noise beyond that of the quietest state.
    excess_noise = summary.noise_variance - summary.noise_variance.min(axis=1, keepdims=True)
    position_variance = np.where(is_trap, plateau / 2, excess_noise)
    radius = interval(np.sqrt(steps.dim * unit_area * position_variance))

    each_state = np.eye(model.n_states, dtype=bool)
    dwell_time = np.transpose([kinetics.dwell_time(mask) for mask in each_state])
    run_length = np.transpose([kinetics.run_length(summary.speed, mask) for mask in each_state])

    columns = {
        "kind": summary.kinds,
        **_with_limits("diffusivity", diffusivity),
        **_with_limits("alpha", _reported_alpha(model, draws, alpha, summary.is_flat)),
        **_with_limits("share", interval(summary.fractions)),
        **_with_limits("dwell_time", dwell_time),
        "spread": summary.log_variance_sd[0],
        "alpha_spread": np.where(model.laws == "fbm", summary.alpha_sd[0], 0),
        "noise": np.sqrt(_localisation_variance(summary, steps)[0]),
        "name": summary.names,
        **_with_limits("radius", np.where(summary.kinds == "confined", radius, np.nan)),
        **_with_limits("speed", np.where(is_directed, interval(summary.speed), np.nan)),
        **_with_limits("run_length", np.where(is_directed, run_length, np.nan)),
    }
    return pd.DataFrame(columns)


def _with_limits(name: str, rows: Array) -> dict[str, Array]:
    value, low, high = rows
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _reported_alpha(model: Model, draws: Draws, alpha: Array, is_flat: Array) -> Array:
    """Return each state's exponent and its limits, with shape (3, n_states)."""
    value, low, high = interval(alpha)

    # An exponent that was fixed at 1 gets the limits that it would have if it were free, widened
    # if necessary to include 1.
    is_brownian = ~model.is_free("shape")
    free_low, free_high = alpha_from_shape(draws.shape_limits)
    low = np.where(is_brownian, np.minimum(free_low, 1), low)
    high = np.where(is_brownian, np.maximum(free_high, 1), high)

    return np.where(is_flat, 0, [value, low, high])


def _localisation_variance(summary: Summary, steps: Steps) -> Array:
    """Return draws of each state's noise variance, without what the analysis itself has added."""
    variance = summary.noise_variance - MIN_NOISE_VARIANCE - steps.rounding_variance
    return variance.clip(0) * steps.length_unit**2


def parameter_table(
    model: Model, draws: Draws, summary: Summary, steps: Steps, tracks: Tracks
) -> pd.DataFrame:
    """Return `States.parameters`, with one row for each quantity that applies."""
    fractions = summary.fractions
    kinetics = summary.kinetics
    is_bound = summary.names == "bound"
    is_free = summary.names == "free"
    is_directed = summary.kinds == "directed"

    # This is the ordinary diffusion coefficient that gives the same MSD over one step.
    diffusivities = summary.variance * steps.length_unit**2 / 2 / kinetics.time_step
    noise = np.sqrt(np.vecdot(fractions, _localisation_variance(summary, steps)))
    exposure = model.get("exposure", draws.values)[:, 0] * tracks.stride()

    rows = {}

    def add_row(name: str, value_and_limits: Array, unit: str = "") -> None:
        rows[name] = [*value_and_limits, tracks.calibration.unit(unit)]

    add_row("diffusivity", interval(np.vecdot(fractions, diffusivities)), "{space}^2/{time}")
    add_row("noise", interval(noise), "{space}")
    add_row("exposure", interval(exposure), "of a frame")

    if is_bound.any():
        add_row("bound_fraction", interval(fractions @ is_bound))
    free_state = is_free.argmax()  # At most one state is named free.
    if is_free.any():
        add_row("free_diffusivity", interval(diffusivities[:, free_state]), "{space}^2/{time}")
    if is_bound.any() and not is_bound.all():
        add_row("unbinding_rate", kinetics.leaving_rate(is_bound), "1/{time}")
        add_row("binding_rate", kinetics.leaving_rate(~is_bound), "1/{time}")
    if is_directed.any():
        speed = kinetics.time_average(summary.speed, is_directed)
        add_row("speed", interval(speed), "{space}/{time}")
        add_row("run_length", kinetics.run_length(summary.speed, is_directed), "{space}")
        add_row("running_fraction", interval(fractions @ is_directed))
    if is_free.any() and model.is_free("log_variance_sd")[free_state]:
        add_row("spread", interval(summary.log_variance_sd[:, free_state]))

    return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high", "unit"])


def switching_findings(summary: Summary) -> list[Finding]:
    """Say which rates are only bounded, or that the particles differ but never switch."""
    _, lowest_rates, _ = summary.kinetics.switching_rates()
    if lowest_rates.any():
        return summary.kinetics.findings()

    has_several_states = summary.kinetics.n_states > 1
    if has_several_states or summary.log_variance_sd[0, 0] > NOTABLE_SPREAD:
        return [Finding("spread_only")]
    return []
