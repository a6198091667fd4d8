"""Collect the steps of the tracks, and the features on which their likelihood depends.

The model predicts a step x[t] from the `memory` steps before it. The log of that Gaussian density
is a quadratic form in the steps, so it is linear in the dot products x[t - i] . x[t - j]:

    log density of step t = features[t] @ weights.

The features depend only on the data, and are computed once here. The weights depend only on the
parameters, and are computed in `matrices`. The columns of both are:

    0               the number of axes that the step has
    next columns    x[t - i] . x[t - j] for 0 <= i <= j <= memory, in `np.triu_indices` order
    two per gap     the number of axes and x[t] . x[t], for a step over that many frames
    last but one    1 if the track has outlasted the shortest track
    last            1 if this is the track's last step

A step over a gap uses only its own two columns, so it is independent of its neighbours. The last
two columns are zero unless a focal depth is given.

Terms
-----
span
    The number of frames from a step's start to its end. It is 1 unless there is a gap.
sequence
    Successive steps of one track, which are treated as one Markov chain. A track is split into
    several sequences at long gaps, and if it is very long.
block
    A few whole sequences, which are processed together.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import chdtr

from anodiff.fit.states.focus import stays_in_focus
from anodiff.io.cleaning.rounding import pixel_of
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

SURVIVAL_COLUMN = -2
LAST_STEP_COLUMN = -1

# The number of earlier steps from which a step is predicted. A longer memory describes correlated
# motion better, but the number of features grows as its square.
MEMORY = 5
# A track is split at a gap of more frames than this. Each span that is kept adds two features.
MAX_SPAN = 10
# Wrong links fill the search radius evenly, as infinitely fast motion would. This floor on the
# probability of a step within the radius stops the fit from explaining them so.
MIN_PROBABILITY_WITHIN_RADIUS = 0.3
# A block of this many steps stays in the processor's cache.
MAX_BLOCK_STEPS = 200
# The scatter between blocks estimates the Hessian, so small data sets get smaller blocks.
TARGET_N_BLOCKS = 100
# The squared steps are averaged over this many neighbours, to show the states' rough sizes.
SMOOTHING_WINDOW = 5
# This quantile of those averages is taken as the typical squared step of the slowest motion.
SLOW_QUANTILE = 0.1
# If the slowest steps are exactly zero, this fraction of the mean square replaces that quantile.
MIN_RELATIVE_UNIT_AREA = 1e-5
# A sample takes at most this many points from a track before it turns to the other tracks.
SAMPLE_POINTS_PER_TRACK = 500


@dataclass(frozen=True)
class Steps:
    """All usable steps of a set of tracks. Lengths are in `length_unit`, and times in frames.

    Attributes
    ----------
    end_points : ndarray of shape (n_steps,)
        The index, in the tracks, of the point at which each step ends.
    features : ndarray of shape (n_steps, n_features)
        See the module's docstring.
    starts_sequence : ndarray of shape (n_steps,)
        True for the first step of each sequence.
    memory : int
        The most earlier steps from which a step is predicted.
    max_age : ndarray of shape (n_steps,)
        How many earlier steps each step may be predicted from. It is less than `memory` near the
        start of a sequence and after a gap.
    spans : ndarray of shape (n_spans,)
        The spans that occur, in increasing order. The first is always 1.
    span_index : ndarray of shape (n_steps,)
        Each step's span, as an index into `spans`.
    local_mean_squares : ndarray of shape (n_steps,)
        The mean squared step per axis and per frame, in a short window around each step.
    min_track_steps : int
        The number of steps in the shortest track. Shorter tracks were presumably filtered out.
    length_unit : float
        A typical step of the slowest motion, in the unit of the positions.
    pixel_size : float
        The grid to which the positions were rounded, or 0.
    focal_depth : float
        The thickness of the slab in which particles are seen, or 0 if it is not given.
    search_radii : ndarray of shape (n_spans,)
        The longest step that the tracker would link, or infinity.
    dim : int
        The number of axes.
    """

    end_points: Array
    features: Array
    starts_sequence: Array
    memory: int
    max_age: Array
    spans: Array
    span_index: Array
    local_mean_squares: Array
    min_track_steps: int
    length_unit: float
    pixel_size: float
    focal_depth: float
    search_radii: Array
    dim: int

    def __len__(self) -> int:
        return len(self.end_points)

    @property
    def rounding_variance(self) -> float:
        """The noise variance due to pixels: 1/12 from rounding, and 1/12 from the dithering."""
        return self.pixel_size**2 / 6

    def probability_within_radius(self, variance: Array, span_index: int | Array = 0) -> Array:
        """Return the probability that a Gaussian step is shorter than the search radius."""
        chi_squared = self.search_radii[span_index] ** 2 / variance
        return chdtr(self.dim, chi_squared).clip(MIN_PROBABILITY_WITHIN_RADIUS)

    def probability_tracked(
        self, axial_variance: Array, measured_variance: Array, n_steps: int
    ) -> Array:
        """Return the probability that a particle is tracked for `n_steps` steps in a row.

        It must stay in focus, which depends on the variance of its steps along the optical axis.
        It must also stay within the search radius, which depends on its steps with their noise.
        """
        linked = self.probability_within_radius(measured_variance) ** n_steps
        if not self.focal_depth:
            return linked
        return linked * stays_in_focus(axial_variance / self.focal_depth**2, n_steps)

    def blocks(self) -> list[slice]:
        """Divide the steps into blocks of whole sequences."""
        sequence_starts = np.flatnonzero(self.starts_sequence)
        block_size = min(MAX_BLOCK_STEPS, len(self) // TARGET_N_BLOCKS + 1)
        _, first_sequences = np.unique(sequence_starts // block_size, return_index=True)
        edges = [*sequence_starts[first_sequences], len(self)]
        return [slice(start, stop) for start, stop in pairwise(edges)]


def collect_steps(
    tracks: Tracks,
    max_sequence_steps: int,
    memory: int = MEMORY,
    focal_depth: float | None = None,
    length_unit: float | None = None,
) -> Steps:
    """Collect the steps of the tracks, in sequences of at most `max_sequence_steps`.

    `focal_depth` and `length_unit` are in the unit of the positions. By default the length unit is
    chosen from the data. Pass it to measure other tracks in the unit of an existing model.
    """
    span_after_point = tracks.links / tracks.stride()
    is_usable = np.isin(span_after_point, np.arange(1, MAX_SPAN + 1))
    end_points = np.flatnonzero(is_usable) + 1
    step_spans = span_after_point[end_points - 1]

    pixel_size = pixel_of(tracks)
    positions = _dithered(tracks.positions, pixel_size)
    displacements = positions[end_points] - positions[end_points - 1]
    n_axes = np.isfinite(displacements).sum(axis=1)
    displacements = np.nan_to_num(displacements)
    if len(end_points) < 2 or not displacements.any():
        n_moving = displacements.any(axis=1).sum()
        raise ValueError(
            f"No states can be found: the tracks have {len(end_points)} usable steps, of which "
            f"{n_moving} move. Pass tracks that move, with at least two steps that each span at "
            f"most {MAX_SPAN} frames."
        )

    squares = np.vecdot(displacements, displacements) / n_axes / step_spans
    local_mean_squares = _moving_average(squares)
    length_unit = length_unit or _slow_step_size(local_mean_squares)
    displacements /= length_unit

    follows_break = np.diff(end_points, prepend=-1) > 1
    starts_sequence = _distance_from_last(follows_break) % max_sequence_steps == 0
    crosses_gap = step_spans > 1
    has_no_history = starts_sequence | crosses_gap | np.roll(crosses_gap, 1)
    max_age = np.minimum(_distance_from_last(has_no_history), memory)

    spans = np.union1d(1, step_spans).astype(int)
    span_index = np.searchsorted(spans, step_spans)
    features = _features(displacements, n_axes, span_index, len(spans), memory)

    min_track_steps = max(1, tracks.n_points[tracks.n_points > 0].min() - 1)
    if focal_depth:
        # In a thin focus slow particles give longer tracks, so a track's length is evidence too.
        step_number = end_points - tracks.first_points()[end_points]
        features[:, SURVIVAL_COLUMN] = step_number > min_track_steps
        features[:, LAST_STEP_COLUMN] = tracks.intervals[end_points] < 0

    # Some trackers search further across a gap. The longest such step then shows how far.
    search_radii = np.full(len(spans), (tracks.search_radius or np.inf) / length_unit)
    np.maximum.at(search_radii, span_index, np.linalg.norm(displacements, axis=1))

    return Steps(
        end_points=end_points,
        features=features,
        starts_sequence=starts_sequence,
        memory=memory,
        max_age=max_age,
        spans=spans,
        span_index=span_index,
        local_mean_squares=local_mean_squares / length_unit**2,
        min_track_steps=min_track_steps,
        length_unit=length_unit,
        pixel_size=pixel_size / length_unit,
        focal_depth=(focal_depth or 0) / length_unit,
        search_radii=search_radii,
        dim=n_axes.max(),
    )


def _dithered(positions: Array, pixel_size: float) -> Array:
    """Spread each rounded position over its pixel, or steps of zero would pass for a state."""
    if not pixel_size:
        return positions
    rng = np.random.default_rng(0)  # A fixed seed gives the same fit every time.
    return positions + pixel_size * rng.uniform(-0.5, 0.5, positions.shape)


def _moving_average(values: Array) -> Array:
    padded = np.pad(values, SMOOTHING_WINDOW // 2, mode="edge")
    return np.convolve(padded, np.ones(SMOOTHING_WINDOW) / SMOOTHING_WINDOW, "valid")


def _slow_step_size(local_mean_squares: Array) -> float:
    """Return a typical step of the slowest motion."""
    slow_square = np.quantile(local_mean_squares, SLOW_QUANTILE)
    floor = MIN_RELATIVE_UNIT_AREA * local_mean_squares.mean()
    return float(np.sqrt(max(slow_square, floor)))


def _distance_from_last(marks: Array) -> Array:
    """Return each element's distance from the last True at or before it, or from the start."""
    indices = np.arange(len(marks))
    last_marked = np.maximum.accumulate(np.where(marks, indices, 0))
    return indices - last_marked


def _features(
    displacements: Array, n_axes: Array, span_index: Array, n_spans: int, memory: int
) -> Array:
    """Fill in all columns of the features but the last two."""
    lag_pairs = np.transpose(np.triu_indices(memory + 1))
    first_gap_column = 1 + len(lag_pairs)
    n_features = first_gap_column + 2 * (n_spans - 1) + 2
    features = np.zeros((len(displacements), n_features))

    # Products that reach into another sequence do no harm: `max_age` keeps their weights at zero.
    features[:, 0] = n_axes
    for column, (first_lag, second_lag) in enumerate(lag_pairs, start=1):
        first = np.roll(displacements, first_lag, axis=0)
        second = np.roll(displacements, second_lag, axis=0)
        features[:, column] = np.vecdot(first, second)

    # For a step over a gap, the number of axes and the square move to that span's own columns.
    for index in range(1, n_spans):
        rows = span_index == index
        column = first_gap_column + 2 * (index - 1)
        features[rows, column : column + 2] = features[rows, :2]
        features[rows, :first_gap_column] = 0
    return features


def sample_tracks(tracks: Tracks, n_steps: int) -> Tracks:
    """Keep about `n_steps` steps. If there are no more than that, return the same object.

    The first tracks are kept, because the canonical order of tracks is effectively random. A very
    long track gives its later points only after every track has given its earlier ones.
    """
    starts_step = tracks.intervals > 0
    if starts_step.sum() <= n_steps:
        return tracks

    place_in_track = np.arange(len(tracks.track_index)) - tracks.first_points()
    priority_order = np.argsort(place_in_track // SAMPLE_POINTS_PER_TRACK, kind="stable")
    steps_so_far = np.cumsum(starts_step[priority_order])
    kept_points = priority_order[steps_so_far <= n_steps]
    return tracks.select_points(np.sort(kept_points))
