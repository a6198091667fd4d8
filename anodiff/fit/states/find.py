"""Find the states of motion in a set of tracks, and the times at which each track switches."""

from dataclasses import replace

import numpy as np
import pandas as pd

from anodiff.fit.states.decode import FittedModel, decode
from anodiff.fit.states.estimate import Estimate, fit_model, with_enough_nodes
from anodiff.fit.states.model import PARAMETERS, Model
from anodiff.fit.states.result import States
from anodiff.fit.states.selection import select_model
from anodiff.fit.states.steps import MEMORY, Steps, collect_steps, sample_tracks
from anodiff.fit.states.summary import summarise
from anodiff.fit.states.tables import parameter_table, state_table, switching_findings
from anodiff.fit.states.uncertainty import draw_parameters
from anodiff.fit.states.usable import usable_data
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.tracks import TrackInput, Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import check_count, check_exposure, check_positive

# No more states than this are tried unless the user asks. The rates grow in number as its square.
MAX_STATES = 4
# The model's structure is chosen on a sample of this many steps, so that the time for that does not
# grow with the data. Its parameters are then fitted to all the steps.
SELECTION_STEPS = 20_000
# The number of states is chosen with this shorter memory, which halves the number of features.
QUICK_MEMORY = 3

# Long tracks are split into sequences, because a shorter sequence needs fewer quadrature nodes. A
# split loses a little information, which a large data set can afford. So the length of a sequence
# is this budget over the number of points, within the two limits below.
SEQUENCE_BUDGET = 200_000
MIN_SEQUENCE_STEPS = 64
MAX_SEQUENCE_STEPS = 1000

# These parameters of the model matter only if a focal depth is given.
FOCUS_PARAMETERS = ("log_depth_factor", "survival_probability")


def find_states(
    tracks: TrackInput,
    *,
    n_states: int | None = None,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    focal_depth: float | None = None,
    clean: Cleaning = True,
) -> States:
    """Find the states of motion that a set of tracks share, and when each track is in each.

    One hidden Markov model is fitted to all the tracks together. Each state is Brownian motion,
    fractional Brownian motion, a trap or a directed run, and its particles may differ in their
    diffusivity and exponent. The fit allows for localisation noise, motion blur, gaps, and the
    tracker's search radius.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        The tracks, as in `fit_fbm`. Keep the short ones, because they hold most of the steps of
        fast particles.
    n_states : int, optional
        The number of states. By default it is chosen from one to four, by the Bayesian information
        criterion.
    dt, noise, exposure, clean
        As in `fit_fbm`. If the noise or the exposure is not given, one value is fitted for all the
        tracks.
    focal_depth : float, optional
        The thickness of the slab in which particles are seen, in the unit of the positions. If it
        is given, occupancies and rates are corrected for the fast particles that leave the focus.

    Returns
    -------
    States
        The states, the rates between them, and the state of every point.

    Examples
    --------
    >>> camera = {"dt": 0.02, "noise": 0.025, "n_tracks": 300}
    >>> tracks = anodiff.simulate_states([0.01, 0.5], [[0, 4], [6, 0]], 20, **camera, rng=0)
    >>> anodiff.find_states(tracks, n_states=2).states[["name", "diffusivity", "share"]].round(1)
        name  diffusivity  share
    0  bound          0.0    0.6
    1   free          0.5    0.4
    """
    return states_of(prepare(tracks, dt, clean), n_states, noise, exposure, focal_depth)


def states_of(
    tracks: Tracks,
    n_states: int | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    focal_depth: float | None = None,
    like: States | None = None,
) -> States:
    """Do the work of `find_states`, on tracks that are already prepared.

    If `like` is given, no model is selected. The states keep the laws and names that they have in
    that earlier result, and only their parameters are fitted to these tracks.
    """
    check_positive("focal_depth", focal_depth)
    check_positive("noise", noise, or_zero=True)
    check_exposure(exposure)

    tracks, axes, has_enough_steps = usable_data(tracks)
    fitted_tracks = replace(
        tracks, positions=tracks.positions[:, axes], search_radius=_search_radius(tracks, like)
    )

    sequence_steps = _sequence_steps(tracks)
    length_unit = like.fitted.length_unit if like else None
    steps = collect_steps(fitted_tracks, sequence_steps, MEMORY, focal_depth, length_unit)
    fixed_values = _fixed_values(steps, tracks.stride(), noise, exposure)

    sample = sample_tracks(fitted_tracks, SELECTION_STEPS)
    sample_steps = steps
    if sample is not fitted_tracks:
        sample_steps = collect_steps(sample, sequence_steps, MEMORY, focal_depth, steps.length_unit)

    findings: list[Finding] = []
    if like:
        estimate = _refit(_with_camera(like.fitted.model, fixed_values), steps)
    else:
        min_states, max_states = _range_of_states(n_states, has_enough_steps)
        quick_steps = collect_steps(
            sample, sequence_steps // 2, QUICK_MEMORY, focal_depth, steps.length_unit
        )
        estimate, findings = select_model(
            min_states, max_states, quick_steps, sample_steps, fixed_values
        )
        if len(sample_steps) < len(steps):
            estimate = _refit(estimate.model, steps)
    if not estimate.converged:
        findings.append(Finding("not_converged", {"what": "the states"}))

    fitted = FittedModel(estimate.model, tracks, axes, steps.length_unit, focal_depth)
    return _build_result(fitted, steps, sample_steps, findings, noise, like)


def _search_radius(tracks: Tracks, like: States | None) -> float | None:
    """Return the tracker's search radius. One movie may be too small to show that of the whole."""
    radii = [tracks.search_radius]
    if like:
        radii.append(like.fitted.tracks.search_radius)
    return max((radius for radius in radii if radius), default=None)


def _sequence_steps(tracks: Tracks) -> int:
    """Return the most steps of a track that the fit treats as one sequence."""
    n_points = max(len(tracks.track_index), 1)
    return int(np.clip(SEQUENCE_BUDGET / n_points, MIN_SEQUENCE_STEPS, MAX_SEQUENCE_STEPS))


def _range_of_states(n_states: int | None, has_enough_steps: bool) -> tuple[int, int]:
    """Return the fewest and the most states to try."""
    if n_states is not None:
        n_states = check_count("n_states", n_states)
        return n_states, n_states
    if has_enough_steps:
        return 1, MAX_STATES
    return 1, 1


def _fixed_values(
    steps: Steps, stride: int, noise: float | None, exposure: float | None
) -> dict[str, float]:
    """Return the model's parameters that are known or unused, in the model's own units."""
    fixed_values = {}
    if noise is not None:
        fixed_values["noise_variance"] = (noise / steps.length_unit) ** 2 + steps.rounding_variance
    if exposure is not None:
        # If only every n-th frame has a point, a step of the model takes n frames.
        fixed_values["exposure"] = exposure / stride
    if not steps.focal_depth:
        for name in FOCUS_PARAMETERS:
            fixed_values[name] = PARAMETERS[name].prior_mean
    return fixed_values


def _with_camera(model: Model, fixed_values: dict[str, float]) -> Model:
    """Adapt an earlier model: fix what is known of the new camera, and free the rest."""
    for name in ("noise_variance", "exposure", *FOCUS_PARAMETERS):
        if name in fixed_values:
            model = model.with_value(name, fixed_values[name], free=False)
        else:
            model = model.with_value(name, model.get(name), free=True)
    return model


def _refit(model: Model, steps: Steps) -> Estimate:
    return fit_model(with_enough_nodes(model, steps), steps)


def _build_result(
    fitted: FittedModel,
    steps: Steps,
    sample_steps: Steps,
    findings: list[Finding],
    given_noise: float | None,
    like: States | None,
) -> States:
    """Compute the confidence intervals, build the tables, and decode the tracks."""
    model = fitted.model
    tracks = fitted.tracks
    draws = draw_parameters(model, steps, sample_steps, tracks.track_index[steps.end_points])

    # A rate of zero gives an infinite dwell time, which is no cause for a warning.
    with np.errstate(divide="ignore", invalid="ignore"):
        summary = summarise(model, draws, steps, tracks, like.states if like else None)
        states = state_table(model, draws, summary, steps)
        parameters = parameter_table(model, draws, summary, steps, tracks)
        rates, rates_low, rates_high = summary.kinetics.switching_rates()
        all_findings = (*tracks.findings, *findings, *switching_findings(summary))

    if given_noise is not None:
        # Any scatter that a state has beyond the given noise appears in that state's own row.
        parameters.loc["noise", ["value", "low", "high"]] = given_noise

    points, segments = decode(fitted, states)
    return States(
        states=states,
        rates=pd.DataFrame(rates),
        rates_low=pd.DataFrame(rates_low),
        rates_high=pd.DataFrame(rates_high),
        parameters=parameters,
        points=points,
        segments=segments,
        calibration=tracks.calibration,
        findings=all_findings,
        fitted=fitted,
    )
