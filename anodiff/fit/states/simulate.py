"""Simulate a fitted model of states in the frames of real tracks, to check the fit.

This is a parametric bootstrap. The simulated tracks have the lengths and gaps of the real ones, so
any statistic can be compared between the two. There are three stages.

1. Draw the hidden mixture component of every frame (see `model` and `matrices`).
2. Draw the blurred motion within each *visit*, which is an unbroken stay in one component.
3. Apply the camera and the tracker: noise, gaps, the search radius, and rounding to pixels.

`anodiff.simulate_states` has a different job. It simulates given parameters in continuous time,
without the approximations of the fitted model, and so serves as an independent test of the fit.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from anodiff.fit.states.forward import PROBABILITY_FLOOR, forward_backward
from anodiff.fit.states.matrices import build_matrices, component_origins
from anodiff.fit.states.model import MIN_NOISE_VARIANCE, Model
from anodiff.fit.states.result import States
from anodiff.fit.states.steps import LAST_STEP_COLUMN, SURVIVAL_COLUMN, Steps
from anodiff.models.anomalous import random_directions
from anodiff.models.camera import step_acvf
from anodiff.models.gaussian import gaussian_steps
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# How a run's direction relates to that of the earlier runs in its track. It may be independent of
# them, the same as theirs, or along the same line in either sense, as on a filament.
RUN_DIRECTIONS = ("independent", "same", "same line")


class HiddenPath(NamedTuple):
    """The hidden variables of every frame that the steps span, including the frames in gaps."""

    components: Array
    starts_visit: Array


def simulate_like(found: States, tracks: Tracks, rng: np.random.Generator) -> Iterator[Tracks]:
    """Yield copies of `tracks` whose positions are drawn from the fitted states.

    The fit does not say how the directions of successive runs are related. So if there are runs,
    one copy is yielded for each of `RUN_DIRECTIONS`. Otherwise there is a single copy.
    """
    has_runs = found.states.speed.notna().any()
    cases = RUN_DIRECTIONS if has_runs else RUN_DIRECTIONS[:1]
    for run_directions in cases:
        simulated, _ = simulate_with_states(found, tracks, rng, run_directions)
        yield simulated


def simulate_with_states(
    found: States, tracks: Tracks, rng: np.random.Generator, run_directions: str = "independent"
) -> tuple[Tracks, Array]:
    """Return one simulated copy of `tracks`, and the state in which each point's next step starts.

    The state is -1 for a point at which no step starts.
    """
    model = found.fitted.model
    axes = found.fitted.axes
    steps = found.fitted.collect_steps(tracks)
    n_points = len(tracks.track_index)

    path = _draw_hidden_path(model, steps, rng)
    directions = _draw_directions(path, steps, axes.sum(), run_directions, rng)
    time_step = tracks.calibration.interval * tracks.stride()
    state_speeds = np.nan_to_num(found.states.speed) * time_step / steps.length_unit
    frame_moves = _draw_gaussian_moves(model, path, axes.sum(), rng)
    frame_moves += _component_speeds(model, state_speeds)[path.components, None] * directions

    # A step over a gap is the sum of the moves in its frames.
    step_spans = steps.spans[steps.span_index]
    first_frames = step_spans.cumsum() - step_spans
    step_components = path.components[first_frames]
    displacements = np.add.reduceat(frame_moves, first_frames)
    displacements += _draw_noise_steps(model, steps, step_components, (n_points, axes.sum()), rng)
    _replace_unlinkable_steps(displacements, steps, step_components, rng)

    states = np.full(n_points, -1)
    states[steps.end_points - 1] = model.starts_in.argmax(axis=1)[step_components]
    positions = _positions(displacements, steps, tracks, axes)
    return replace(tracks, positions=positions), states


def _draw_hidden_path(model: Model, steps: Steps, rng: np.random.Generator) -> HiddenPath:
    """Draw the component of every frame, given the length of each sequence.

    In a thin focus, a track's length depends on its states. So its first component is drawn from
    the real track's posterior, and the chain is conditioned on ending when the real track does
    (Doob's h-transform).
    """
    matrices = build_matrices(model, model.values[None], steps)
    first_probabilities = []
    for result in forward_backward(model, steps, matrices):
        first_steps = steps.starts_sequence[result.block]
        first_probabilities.append(result.posterior[first_steps].sum(axis=1))

    step_spans = steps.spans[steps.span_index]
    lengths = np.add.reduceat(step_spans, np.flatnonzero(steps.starts_sequence))
    first_frames = lengths.cumsum() - lengths

    enter = matrices.enter[0, 0][component_origins(model)]  # (from component, to component)
    stay = matrices.stay[0, 0]
    survives = np.exp(matrices.weights[0, SURVIVAL_COLUMN, 0])
    ends = np.exp(matrices.weights[0, LAST_STEP_COLUMN, 0])
    ending = _ending_probabilities(enter, stay, survives, ends, lengths.max())

    components = np.empty(lengths.sum(), int)
    starts_visit = np.ones(lengths.sum(), bool)
    components[first_frames] = _draw_categories(np.vstack(first_probabilities), rng)
    for elapsed in range(1, lengths.max()):
        is_ongoing = lengths > elapsed
        frames = first_frames[is_ongoing] + elapsed
        previous = components[frames - 1]
        ends_on_time = ending[lengths[is_ongoing] - elapsed - 1]

        # The choices are to enter each of the components, and lastly to stay in the present one.
        enter_weights = enter[previous] * ends_on_time
        stay_weights = stay[previous] * ends_on_time[np.arange(len(frames)), previous]
        choices = _draw_categories(np.column_stack([enter_weights, stay_weights]), rng)
        enters = choices < len(stay)
        starts_visit[frames] = enters
        components[frames] = np.where(enters, choices, previous)
    return HiddenPath(components, starts_visit)


def _ending_probabilities(
    enter: Array, stay: Array, survives: Array, ends: Array, max_frames: int
) -> Array:
    """Return the probability that a track ends after n more frames, by (n, component).

    Only ratios within a row matter, so each row is rescaled to avoid underflow.
    """
    rows = [survives * ends]
    for _ in range(max_frames):
        row = survives * (enter @ rows[-1] + stay * rows[-1])
        rows.append(row / row.max() + PROBABILITY_FLOOR)
    return np.array(rows)


def _draw_categories(weights: Array, rng: np.random.Generator) -> Array:
    """Draw one column index for each row, with probabilities in proportion to the weights."""
    cumulative = weights.cumsum(axis=1)
    thresholds = rng.random((len(cumulative), 1)) * cumulative[:, -1:]
    return (cumulative < thresholds).sum(axis=1)


def _draw_directions(
    path: HiddenPath, steps: Steps, dim: int, run_directions: str, rng: np.random.Generator
) -> Array:
    """Draw the unit vector along which a run would move in each frame, by (frame, axis)."""
    visit_index = path.starts_visit.cumsum() - 1
    n_visits = visit_index[-1] + 1
    unit_vectors = random_directions(n_visits, dim, rng)

    if run_directions == "independent":
        directions = unit_vectors[visit_index]
    else:
        sequence_index = steps.starts_sequence.cumsum() - 1
        directions = unit_vectors[sequence_index.repeat(steps.spans[steps.span_index])]

    # Signs are drawn in every case, so that all cases use the random numbers in the same way.
    possible_signs = [1, -1] if run_directions == "same line" else [1, 1]
    signs = rng.choice(possible_signs, n_visits)
    return directions * signs[visit_index, None]


def _component_speeds(model: Model, state_speeds: Array) -> Array:
    """Return the speed of every component. Only runs have one, which all their particles share."""
    is_run = model.laws[model.component_states] == "run"
    speeds = np.zeros(len(model.starts_in))
    speeds[: model.n_state_components] = np.where(is_run, state_speeds[model.component_states], 0)
    return speeds


def _draw_gaussian_moves(
    model: Model, path: HiddenPath, dim: int, rng: np.random.Generator
) -> Array:
    """Draw the blurred move in each frame, by (frame, axis), without the velocity of runs.

    The moves are correlated within a visit, and independent between visits.
    """
    visit_starts = np.flatnonzero(path.starts_visit)
    visit_lengths = np.diff(visit_starts, append=len(path.components))
    # For speed, the visits are padded to a power of two, and equal sizes are drawn together.
    padded_lengths = 2 ** np.ceil(np.log2(visit_lengths + 1)).astype(int)

    lags = np.arange(padded_lengths.max() + 2)
    msd = model.to_all_components.T @ model.msd(model.values[None], lags)[0]
    is_run = model.laws[model.component_states] == "run"
    velocity_variances = model.variances(model.values) * expit(model.shapes(model.values))
    msd[: model.n_state_components] -= np.outer(np.where(is_run, velocity_variances, 0), lags**2)

    moves = np.empty((len(path.components), dim))
    for padded_length in np.unique(padded_lengths):
        in_batch = padded_lengths == padded_length
        starts = visit_starts[in_batch]
        by_component = step_acvf(msd[:, : padded_length + 2])
        autocovariances = by_component[path.components[starts]].repeat(dim, axis=0)
        drawn = gaussian_steps(autocovariances, len(autocovariances), rng)
        drawn = drawn.reshape(len(starts), dim, -1).swapaxes(1, 2)  # (visit, frame, axis)

        offsets = np.arange(padded_length + 1)
        is_in_visit = offsets < visit_lengths[in_batch, None]
        frames = starts[:, None] + offsets
        moves[frames[is_in_visit]] = drawn[is_in_visit]
    return moves


def _draw_noise_steps(
    model: Model,
    steps: Steps,
    step_components: Array,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Array:
    """Draw what the localisation error adds to each step. `shape` is (n_points, dim)."""
    fitted_variances = model.noise_variances(model.values) @ model.to_all_components
    variances = fitted_variances - MIN_NOISE_VARIANCE - steps.rounding_variance
    step_noise = np.sqrt(variances.clip(0))[step_components]

    # A point has the noise of the step that ends at it, or else of the step that starts at it.
    point_noise = np.zeros(shape[0])
    point_noise[steps.end_points - 1] = step_noise
    point_noise[steps.end_points] = step_noise

    errors = point_noise[:, None] * rng.standard_normal(shape)
    return errors[steps.end_points] - errors[steps.end_points - 1]


def _replace_unlinkable_steps(
    displacements: Array, steps: Steps, step_components: Array, rng: np.random.Generator
) -> None:
    """Replace, in place, each step beyond the search radius by another of the same component."""
    is_too_long = np.linalg.norm(displacements, axis=1) > steps.search_radii[steps.span_index]
    for component in np.unique(step_components[is_too_long]):
        in_component = step_components == component
        replacements = displacements[in_component & ~is_too_long]
        if len(replacements):
            to_replace = in_component & is_too_long
            displacements[to_replace] = rng.choice(replacements, to_replace.sum())


def _positions(displacements: Array, steps: Steps, tracks: Tracks, axes: Array) -> Array:
    """Add up the steps from each track's real first point. Unused axes keep their real values."""
    increments = np.zeros((len(tracks.track_index), axes.sum()))
    increments[steps.end_points] = displacements
    path = increments.cumsum(axis=0)
    if steps.pixel_size:
        path = steps.pixel_size * np.round(path / steps.pixel_size)

    first_points = tracks.first_points()
    from_start = steps.length_unit * (path - path[first_points])
    positions = tracks.positions.copy()
    positions[:, axes] = positions[first_points][:, axes] + from_start
    return positions
