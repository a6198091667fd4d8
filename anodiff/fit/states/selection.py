"""Choose the structure of the model: the number of states, their spreads, and their laws.

This is forward selection by the Bayesian information criterion (Schwarz, 1978),

    BIC = number of parameters * log(number of steps) - 2 * log-likelihood.

`select_model` proceeds in four stages.

1. Fit one state, then two, and so on. Each model starts with fractional Brownian motion (FBM) in
   every state, and gains a *spread* (a variation between particles) if that lowers the BIC. Stop
   when a further state does not clearly lower the BIC, or is not credible as a state.
2. Drop the spreads that may be zero, and refit with a longer memory.
3. Make each state Brownian, unless a likelihood-ratio test clearly rejects that.
4. Try a trap in place of each subdiffusive state, and a run in place of each superdiffusive one.

The rules are listed in docs/states.md, and the parameters are defined in `model`.
"""

from dataclasses import replace

import numpy as np

from anodiff.fit.states.estimate import (
    CLEAR_STANDARD_ERRORS,
    Estimate,
    fit_model,
    with_enough_nodes,
)
from anodiff.fit.states.laws import DIRECTED_ALPHA, LAWS, alpha_from_shape
from anodiff.fit.states.model import SPREADS, Model
from anodiff.fit.states.steps import Steps
from anodiff.tracks.findings import Finding

# Kass and Raftery (1995) call a difference in BIC above this very strong evidence.
STRONG_BIC_DIFFERENCE = 10

# A state that lasts fewer frames than this is just a heavy tail in the distribution of steps.
MIN_DWELL_FRAMES = 2
# Among three states or more, a spare state readily mimics wrong links, so this longer minimum
# applies. It also applies to the time for which a run keeps its velocity.
STRICT_MIN_DWELL_FRAMES = 4

# Two states must differ by this much in log variance or in shape. That is a factor of 1.5 in the
# variance, or 0.2 in an exponent near 1.
MIN_STATE_DIFFERENCE = 0.4
# States that never switch must be this many times the sum of their spreads apart. Closer ones
# overlap so much that they are better described as one state with a spread.
MIN_SEPARATION_IN_SPREADS = 1.5
# This is added to variances before their logs are compared, so that all immobile states are alike.
NEGLIGIBLE_VARIANCE = 0.02

# An exponent this close to 1 is never evidence of anomalous motion, because the approximate
# treatment of a switch under blur can move it so far.
ALPHA_MARGIN = 0.04
# Runs are tried during stage 1 for states with an exponent above this. A run that turns fits FBM
# poorly, and would otherwise leave something for a further state to explain.
EARLY_RUN_ALPHA = 1.5
# An open shutter blurs a switch into a step. So the probability of a mid-step switch is at least
# this times the exposure. If left free it comes out too low, and so does the fast diffusivity.
MID_STEP_PROBABILITY_PER_EXPOSURE = 0.9

# Starting values, which only need to be of the right order.
START_QUANTILES = (0.1, 0.9)  # Of the local mean squared step, for the slowest and fastest states.
START_MIN_MEAN_SQUARE = 0.5  # For the slowest state, in case its steps are exactly zero.
START_MOTION_FRACTION = 0.7  # Of a mean squared step. The rest is left for the noise.
START_NOISE_VARIANCE = 0.2
START_SWITCHING_RATE = 0.05  # Per frame, divided between the states.
START_SPREAD = 0.3  # A spread cannot start at zero, where its gradient vanishes.
START_TRAP_SHAPE = 0.2  # This is a relaxation time of about one frame.
START_SQRT_TURNING_RATE = 0.2  # This is one turn in 25 frames.

# Spreads are fitted only to this tolerance in log posterior, which is ample for comparing BICs.
SPREAD_TOLERANCE = 0.1
# A spread is fitted in rounds of a few iterations, with new quadrature nodes for each round.
MAX_SPREAD_ROUNDS = 8
ITERATIONS_PER_SPREAD_ROUND = 6
# A further round is needed if the spread has widened to need this many times its present nodes.
MAX_NODE_SHORTFALL = 1.5


def select_model(
    min_states: int,
    max_states: int,
    quick_steps: Steps,
    steps: Steps,
    fixed_values: dict[str, float],
) -> tuple[Estimate, list[Finding]]:
    """Choose and fit a model with between `min_states` and `max_states` states.

    Parameters
    ----------
    min_states, max_states : int
        The range of the number of states, inclusive.
    quick_steps : Steps
        The data with a shorter memory and shorter sequences, for choosing the number of states.
    steps : Steps
        The same data in full, for everything else.
    fixed_values : dict
        The parameters that are known, by their names in the model.

    Returns
    -------
    estimate : Estimate
        The chosen model, fitted to `steps`, with its slowest state first.
    findings : list of Finding
        Any warning about the number of states.
    """
    estimate, findings = _choose_n_states(min_states, max_states, quick_steps, fixed_values)
    estimate = _refit_without_unneeded_spreads(estimate, steps)
    estimate = _prefer_brownian(estimate, steps)

    # Once states have their own noise, two of them may turn out to have the same motion.
    n_states = estimate.model.n_states
    has_extra_noise = estimate.model.get("extra_noise_variance").any()
    if n_states > min_states and has_extra_noise and not _are_distinct(estimate, separation=0):
        return select_model(min_states, n_states - 1, quick_steps, steps, fixed_values)

    return _try_traps_and_runs(estimate, steps), findings


# Stage 1: the number of states, and their spreads.


def _choose_n_states(
    min_states: int, max_states: int, steps: Steps, fixed_values: dict[str, float]
) -> tuple[Estimate, list[Finding]]:
    """Add states while the BIC clearly falls and every state is credible."""
    best = _fit_n_states(min_states, steps, fixed_values, target=-np.inf)
    for n_states in range(min_states + 1, max_states + 1):
        candidate = _fit_n_states(n_states, steps, fixed_values, target=best.log_posterior)
        improvement = best.bic(steps) - candidate.bic(steps)
        if improvement < -STRONG_BIC_DIFFERENCE or not _are_distinct(candidate):
            return best, []

        model = candidate.model
        min_frames = MIN_DWELL_FRAMES if n_states == 2 else STRICT_MIN_DWELL_FRAMES
        leaving_rates = model.rates(model.values).sum(axis=1)
        if not _lasts(leaving_rates.max(), min_frames):
            if improvement > STRONG_BIC_DIFFERENCE:
                return best, [Finding("brief_state", {"more": n_states, "frames": min_frames})]
            return best, []

        if improvement < STRONG_BIC_DIFFERENCE:
            return best, [Finding("states_open", {"fewer": n_states - 1, "more": n_states})]
        best = candidate
    return best, []


def _fit_n_states(
    n_states: int, steps: Steps, fixed_values: dict[str, float], target: float
) -> Estimate:
    """Fit this number of states, and add each kind of spread that lowers the BIC.

    `target` is the log posterior of the model with one state fewer, or minus infinity.
    """
    model = _starting_model(n_states, steps, fixed_values)

    # The rates are held at first, or a state that starts at the wrong size would be emptied. Both
    # of these fits are loose, because they mainly provide a start for the fits with spreads.
    sqrt_rates = model.get("sqrt_rate")
    model = model.with_value("sqrt_rate", sqrt_rates, free=False)
    model = fit_model(model, steps, tolerance=5, max_iterations=4).model
    model = model.with_value("sqrt_rate", sqrt_rates, free=True)
    best = fit_model(model, steps, tolerance=0.5, max_iterations=16)

    for spread in SPREADS:
        with_spread = _fit_spread(best.model, spread, steps, target)
        candidates = [best, with_spread]
        if spread == "shape_sd" and with_spread.bic(steps) < best.bic(steps):
            # The gain may be due to the other parameters, which have had more iterations.
            model = with_spread.model.with_value(spread, 0, free=False)
            model = with_enough_nodes(model, steps)
            candidates.append(fit_model(model, steps, tolerance=SPREAD_TOLERANCE))
        best = min(candidates, key=lambda candidate: candidate.bic(steps))

        if np.isfinite(target) and not _are_distinct(best):
            return best  # It will be rejected, and further spreads would only add to the overlap.

    return _try_traps_and_runs(best, steps, min_alpha=EARLY_RUN_ALPHA)


def _starting_model(n_states: int, steps: Steps, fixed_values: dict[str, float]) -> Model:
    """Space Brownian states evenly, on a log scale, over the sizes that the steps have."""
    if n_states == 1:
        mean_squares = steps.local_mean_squares.mean()
    else:
        extremes = np.quantile(steps.local_mean_squares, START_QUANTILES)
        slowest, fastest = extremes.clip(START_MIN_MEAN_SQUARE)
        mean_squares = np.geomspace(slowest, fastest, n_states)

    model = Model.default(n_states)
    model = model.with_value("asinh_variance", np.arcsinh(START_MOTION_FRACTION * mean_squares))
    model = model.with_value("noise_variance", START_NOISE_VARIANCE)
    model = model.with_value("sqrt_rate", np.sqrt(START_SWITCHING_RATE / n_states))
    for name, value in fixed_values.items():
        model = model.with_value(name, value, free=False)
    return model


def _fit_spread(model: Model, spread: str, steps: Steps, target: float) -> Estimate:
    """Free one of `SPREADS` in every state and refit, adding quadrature nodes as it widens."""
    model = with_enough_nodes(model.with_value(spread, START_SPREAD), steps)
    for _ in range(MAX_SPREAD_ROUNDS):
        estimate = fit_model(
            model,
            steps,
            tolerance=SPREAD_TOLERANCE,
            target=target,
            max_iterations=ITERATIONS_PER_SPREAD_ROUND,
        )
        model = with_enough_nodes(estimate.model, steps)
        used_orders = estimate.model.quadrature_orders
        had_enough_nodes = (model.quadrature_orders <= MAX_NODE_SHORTFALL * used_orders).all()
        if estimate.converged and had_enough_nodes:
            break
    return estimate


def _are_distinct(estimate: Estimate, separation: float = MIN_SEPARATION_IN_SPREADS) -> bool:
    """Tell whether every two states differ, in their variance or in their shape.

    The difference must exceed `MIN_STATE_DIFFERENCE`. If the two states are not seen to switch, it
    must also exceed `separation` times the sum of their spreads.
    """
    model = estimate.model
    first, second = np.triu_indices(model.n_states, 1)

    clear_rates = model.rates(CLEAR_STANDARD_ERRORS * estimate.standard_errors)
    is_seen = model.rates(model.values) > clear_rates
    pair_switches = (is_seen | is_seen.T)[first, second]

    # Row 0 of these arrays is for the log variance, and row 1 is for the shape.
    log_variances = np.log(np.sinh(model.get("asinh_variance")) + NEGLIGIBLE_VARIANCE)
    centres = np.array([log_variances, model.get("shape")])
    spreads = np.array([model.get(name) for name in SPREADS])

    differences = abs(centres[:, first] - centres[:, second])
    overlap = np.where(pair_switches, 0, separation * (spreads[:, first] + spreads[:, second]))
    differs = differences > np.maximum(overlap, MIN_STATE_DIFFERENCE)
    return bool(differs.any(axis=0).all())


def _lasts(rate: float, n_frames: int) -> bool:
    """Tell whether a visit that ends at this rate per frame lasts over `n_frames`, on average."""
    probability_of_ending = -np.expm1(-rate)
    return bool(probability_of_ending < 1 / n_frames)


# Stages 2 to 4: the details of each state.


def _refit_without_unneeded_spreads(estimate: Estimate, steps: Steps) -> Estimate:
    """Fix at zero the spreads that may be zero, put the slowest state first, and refit."""
    model = estimate.model
    for spread in SPREADS:
        is_needed = model.get(spread, estimate.is_needed)
        model = model.with_value(spread, np.where(is_needed, model.get(spread), 0), free=is_needed)

    min_probability = MID_STEP_PROBABILITY_PER_EXPOSURE * model.get("exposure")
    if model.get("mid_step_probability") < min_probability:
        model = model.with_value("mid_step_probability", min_probability, free=False)

    model = with_enough_nodes(model, steps).sorted_by_step_size()
    return fit_model(model, steps)


def _prefer_brownian(estimate: Estimate, steps: Steps) -> Estimate:
    """Fix each state's exponent at 1 unless that is clearly wrong. The closest is tried first."""
    distances = abs(alpha_from_shape(estimate.model.get("shape")) - 1)
    fbm_states = np.flatnonzero(estimate.model.laws == "fbm").tolist()

    for state in sorted(fbm_states, key=lambda state: distances[state]):
        model = estimate.model.with_value("shape", 0, free=False, state=state)
        brownian = fit_model(model, steps, target=estimate.log_posterior)
        is_rejected = _is_clearly_worse(brownian, estimate, distances[state])

        if is_rejected and model.n_states > 1:
            # A state that is noisier than the rest looks subdiffusive, and makes the rest look
            # superdiffusive. So the suspected states get their own noise, and the test is repeated.
            is_this_state = np.arange(model.n_states) == state
            is_subdiffusive = estimate.model.get("shape")[state] < 0
            is_suspect = is_this_state if is_subdiffusive else ~is_this_state
            name = "extra_noise_variance"
            free = is_suspect | model.is_free(name)
            model = brownian.model.with_value(name, model.get(name), free=free)
            brownian = fit_model(model, steps, target=estimate.log_posterior)
            is_rejected = _is_clearly_worse(brownian, estimate, distances[state])

        if not is_rejected:
            estimate = brownian
    return estimate


def _is_clearly_worse(brownian: Estimate, anomalous: Estimate, distance: float) -> bool:
    """Tell whether an exponent at this `distance` from 1 is clearly beyond `ALPHA_MARGIN`.

    The likelihood ratio gives the distance in standard errors, z. The standard error is therefore
    distance / z, and the test is whether (distance - margin) / standard error is large.
    """
    loss = max(anomalous.log_posterior - brownian.log_posterior, 0)
    z = np.sqrt(2 * loss)
    return bool(z * (distance - ALPHA_MARGIN) > CLEAR_STANDARD_ERRORS * distance)


def _try_traps_and_runs(estimate: Estimate, steps: Steps, min_alpha: float = 0) -> Estimate:
    """Try a trap for each subdiffusive state, and a run for each superdiffusive state.

    Only FBM states with an exponent above `min_alpha` are considered.
    """
    alphas = alpha_from_shape(estimate.model.get("shape"))
    is_anomalous = (estimate.model.laws == "fbm") & (alphas != 1)

    for state in np.flatnonzero(is_anomalous & (alphas > min_alpha)).tolist():
        law = "run" if alphas[state] > 1 else "trap"
        model = with_enough_nodes(_with_law(estimate.model, state, law), steps)
        candidate = fit_model(model, steps, target=estimate.log_posterior)

        # As alpha nears 2, FBM and a run become the same. A tie then goes to the simpler run.
        is_directed = alphas[state] > DIRECTED_ALPHA
        threshold = -STRONG_BIC_DIFFERENCE if is_directed else STRONG_BIC_DIFFERENCE
        improvement = estimate.bic(steps) - candidate.bic(steps)
        if improvement > threshold and _law_is_evident(candidate.model, state, steps):
            estimate = candidate
    return estimate


def _with_law(model: Model, state: int, law: str) -> Model:
    """Make one state a "trap" or a "run", with starting values for that law."""
    laws = model.laws.copy()
    laws[state] = law
    changed = replace(model, laws=laws).with_value("shape_sd", 0, free=False, state=state)
    if law == "run":
        return changed.with_value("sqrt_turning_rate", START_SQRT_TURNING_RATE, state=state)
    changed = changed.with_value("shape", START_TRAP_SHAPE, state=state)

    # Blur hides most of a step of very subdiffusive FBM, but little of a trap's. So the variance is
    # rescaled to keep the measured step the same, or the trap would start far from its optimum.
    variance = np.sinh(model.get("asinh_variance")[state])
    variance *= _blurred_step(model, state) / _blurred_step(changed, state)
    return changed.with_value("asinh_variance", np.arcsinh(variance), state=state)


def _blurred_step(model: Model, state: int) -> float:
    """Return the variance of a state's step with blur, as a fraction of its variance without."""
    msd = LAWS[model.laws[state]]
    exposure = model.get("exposure").item()
    return msd(np.ones(1), model.get("shape")[[state]], exposure).item()


def _law_is_evident(model: Model, state: int, steps: Steps) -> bool:
    """Tell whether a fitted run or trap has a time scale that the tracks can show."""
    if model.laws[state] == "run":
        # A run that turns within a few frames is mere persistence.
        turning_rate = model.get("sqrt_turning_rate")[state] ** 2
        return _lasts(turning_rate, STRICT_MIN_DWELL_FRAMES)

    # A plateau that the tracks are too short to reach may be due to the wall of the cell.
    relaxation_time = np.exp(model.get("shape")[state])
    mean_sequence_steps = 1 / steps.starts_sequence.mean()
    return bool(relaxation_time < mean_sequence_steps)
