"""`Tracks`, the class in which the package holds a set of particle tracks.

Tracks have different lengths, so they are stored end to end, in flat arrays with one entry for
each point. This lets NumPy process a million tracks without a Python loop. Here are two tracks,
of which the first misses frame 2::

    point           0   1   2   3   4
    track_index     0   0   0   1   1
    frames          0   1   3   5   6
    intervals       1   2  -1   1  -1       n_points = [3, 2] and starts = [0, 3]

The package uses these terms throughout:

point
    One measured position of one particle. A frame in which it was not seen has no point.
step
    The displacement from one point of a track to the next.
interval
    The number of frames from one point of a track to the next.
stride
    The greatest common divisor of a track's intervals. It is usually 1, and is 3 for a particle
    that was imaged in every third frame.
gap
    An interval that is longer than the stride.
cut
    A place where cleaning found that the tracker probably linked two different particles.
    The track keeps its name, but the step across the cut is not to be used.
finding, code
    A warning about the data, and its short name. See `anodiff.tracks.findings`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from anodiff.tracks.batches import POINTS_PER_JOB, TRACKS_PER_JOB, Batch, make_batches
from anodiff.tracks.findings import CODE_SEPARATOR, Finding, add_note, in_words
from anodiff.tracks.units import Calibration
from anodiff.utils.validation import Array

# The columns of a table that hold the positions, and those that hold their localisation errors.
AXES = ("x", "y", "z")
ERRORS = tuple(f"{axis}_error" for axis in AXES)

# The fields of `Tracks` that have an entry for each track, and those that have one for each point.
# A new field of either kind must be listed here, so that it follows when tracks are selected.
# `track_index` and `cuts` are not listed, because a selection must recompute them.
_TRACK_FIELDS = ("names", "codes", "movies", "places")
_POINT_FIELDS = ("frames", "positions", "errors", "rows")


class CommonMotion(NamedTuple):
    """The mean speed of a motion that all the tracks share, with its 95 % confidence interval.

    All three values are in length units per time unit.
    """

    speed: float
    low: float
    high: float


@dataclass(frozen=True)
class Tracks:
    """A set of tracks, stored as flat arrays of points that are sorted by track and then by frame.

    The object is immutable: methods return a new one, and `dataclasses.replace` changes a field.
    A track may have no points. It then keeps its name, and still gets a row in a result.

    Attributes
    ----------
    names : array or pandas.Index, shape (n_tracks,)
        The name of each track.
    track_index : ndarray of int, shape (n_points,)
        The track that each point belongs to, as an index into `names`.
    frames : ndarray of int, shape (n_points,)
        The frame of each point.
    positions : ndarray, shape (n_points, dim)
        The position of each point. A track that lacks an axis has NaN there at every point.
    attrs : dict
        The ``attrs`` of the user's table, which results pass on.
    calibration : Calibration
        The time between frames, and the units.
    errors : ndarray of shape (n_points, dim), or None
        The localisation error of each position, if the table gives it. NaN means unknown.
    cuts : ndarray of bool, shape (n_points,), or None
        True at each point that follows a cut.
    findings : tuple of Finding
        What reading and cleaning found about the data set as a whole.
    codes : ndarray of str, shape (n_tracks,), or None
        The codes of what cleaning did to each track, joined by "; ".
    movies : ndarray of int, shape (n_tracks,), or None
        The movie of each track, if there are several movies.
    axes : tuple of str
        The names of the columns of `positions`. Names beyond the first `dim` are unused.
    source : DataFrame or None
        The user's table, if the tracks came from one.
    rows : ndarray of int, shape (n_points,), or None
        The row of `source` that each point came from.
    places : ndarray of int, shape (n_tracks,), or None
        The index that each track had in the user's input, if the tracks have been reordered.
    prepared : bool
        Whether the tracks have been through cleaning, which must not be repeated.
    search_radius : float or None
        The longest step that the tracker would link, if the data show such a limit.
    drift : CommonMotion or None
        A common motion that was subtracted.
    flow : CommonMotion or None
        A common motion that belongs to the particles, and was kept.
    """

    names: Any
    track_index: Array
    frames: Array
    positions: Array
    attrs: dict[Any, Any] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=Calibration)
    errors: Array | None = None
    cuts: Array | None = None
    findings: tuple[Finding, ...] = ()
    codes: Array | None = None
    movies: Array | None = None
    axes: tuple[str, ...] = AXES
    source: pd.DataFrame | None = None
    rows: Array | None = None
    places: Array | None = None
    prepared: bool = False
    search_radius: float | None = None
    drift: CommonMotion | None = None
    flow: CommonMotion | None = None

    def __post_init__(self) -> None:
        # Unless the array is C-contiguous, `take` copies all of it in order to select a few rows.
        object.__setattr__(self, "positions", np.ascontiguousarray(self.positions))

    def __len__(self) -> int:
        """Return the number of tracks."""
        return len(self.names)

    # Quantities with one value for each track.

    @cached_property
    def n_points(self) -> Array:
        """The number of points in each track."""
        return np.bincount(self.track_index, minlength=len(self))

    @cached_property
    def starts(self) -> Array:
        """The index of each track's first point."""
        return self.n_points.cumsum() - self.n_points

    @cached_property
    def strides(self) -> Array:
        """The stride of each track, in frames. It is 1 for a track with no steps."""
        if not (self.intervals > 1).any():
            return np.ones(len(self), int)
        return self._strides_of(np.maximum(self.intervals, 0))

    def _strides_of(self, intervals: Array) -> Array:
        """Return the greatest common divisor of each track's nonzero `intervals`, or 1."""
        return np.maximum(self.reduce_by_track(np.gcd, intervals), 1)

    def moves(self) -> Array:
        """Return whether each track has at least two different positions."""
        is_nonzero = np.abs(self.steps) > 0
        # NumPy reduces slowly along a short last axis, so the axes are moved to the front.
        step_moves = np.logical_or.reduce(is_nonzero.T.copy())
        return self.reduce_by_track(np.logical_or, step_moves)

    def reduce_by_track(self, combine: np.ufunc, values: Array) -> Array:
        """Combine the values of each track's points, like a group-by in pandas.

        Parameters
        ----------
        combine : numpy.ufunc
            For example, ``np.add`` gives each track's sum, and ``np.maximum`` its largest value.
        values : ndarray, shape (n_points, ...)

        Returns
        -------
        ndarray, shape (n_tracks, ...)
            A track with no points gets 0.
        """
        has_points = self.n_points > 0
        if has_points.all():
            return combine.reduceat(values, self.starts)
        result = np.zeros((len(self), *values.shape[1:]), values.dtype)
        result[has_points] = combine.reduceat(values, self.starts[has_points])
        return result

    # Quantities with one value for each point.

    def first_points(self) -> Array:
        """Return, for each point, the index of the first point of its track."""
        return self.starts.repeat(self.n_points)

    def ages(self) -> Array:
        """Return, for each point, the number of frames since the first point of its track."""
        return self.frames - self.frames[self.first_points()]

    @cached_property
    def intervals(self) -> Array:
        """The number of frames from each point to the next. It is -1 at a track's last point."""
        return self._forward_differences(self.frames, at_last_point=-1)

    @cached_property
    def steps(self) -> Array:
        """The displacement from each point to the next. It is 0 at a track's last point."""
        return self._forward_differences(self.positions, at_last_point=0)

    @property
    def links(self) -> Array:
        """The same as `intervals`, but also -1 at each point that precedes a cut."""
        if self.cuts is None:
            return self.intervals
        precedes_cut = np.roll(self.cuts, -1)
        return np.where(precedes_cut, -1, self.intervals)

    def _forward_differences(self, values: Array, at_last_point: int) -> Array:
        """Subtract each point's value from the value of the next point in the same track."""
        differences = np.empty_like(values)
        np.subtract(values[1:], values[:-1], out=differences[:-1])
        if len(values):
            # Each start follows the last point of a track. For the first start, the index is -1,
            # which is the last point of the last track.
            differences[self.starts - 1] = at_last_point
        return differences

    # Summaries of the whole data set.

    @property
    def usual_length(self) -> int:
        """The mean number of points in a track, with each track weighted by its own length."""
        return int(np.average(self.n_points, weights=self.n_points))

    @property
    def n_informative_steps(self) -> int:
        """The number of steps in uncut segments of two steps or more.

        A single step has no neighbour to be correlated with, so it cannot show the kind of motion.
        """
        segments, _ = self.split_at_cuts()
        n_steps = segments.n_points - 1
        return int(n_steps[n_steps >= 2].sum())

    def stride(self) -> int:
        """Return the stride that the most steps have. Some tracks may have a different one."""
        if (self.strides == 1).all():
            return 1
        distinct_strides, stride_index = np.unique(self.strides, return_inverse=True)
        steps_per_track = np.maximum(self.n_points - 1, 0)
        steps_per_stride = np.bincount(stride_index, weights=steps_per_track)
        return int(distinct_strides[steps_per_stride.argmax()])

    # Selecting points and tracks.

    def select_points(self, points: Array) -> "Tracks":
        """Keep the points that a boolean mask or an array of indices selects.

        Every track keeps its name and its index, even if it loses all its points.
        """
        if points.dtype == bool:
            points = np.flatnonzero(points)
        fields = self._take_fields(("track_index", *_POINT_FIELDS), points)
        if self.cuts is not None:
            # If the point after a cut is dropped, the cut passes to the next point that is kept.
            n_cuts_so_far = self.cuts.cumsum()[points]
            fields["cuts"] = np.diff(n_cuts_so_far, prepend=0) > 0
        return replace(self, **fields)

    def subsample_frames(self, n_frames: int) -> "Tracks":
        """Keep one frame in every `n_frames`, counted from the first frame of each track."""
        return self.select_points(self.ages() % n_frames == 0)

    def keep_tracks(self, tracks: Array) -> "Tracks":
        """Keep the points of the tracks that a boolean mask selects.

        The other tracks stay, with no points, so that the indices of the tracks do not change.
        To remove tracks altogether, use `take`.
        """
        if tracks.all():
            return self
        return self.select_points(tracks[self.track_index])

    def take(self, rows: Array) -> "Tracks":
        """Return only the tracks with the indices `rows`, in that order, and numbered from 0."""
        n_points = self.n_points[rows]
        new_starts = n_points.cumsum() - n_points
        offsets = self.starts[rows] - new_starts
        points = np.arange(n_points.sum()) + offsets.repeat(n_points)

        track_index = np.arange(len(rows)).repeat(n_points)
        point_fields = self._take_fields((*_POINT_FIELDS, "cuts"), points)
        track_fields = self._take_fields(_TRACK_FIELDS, rows)
        return replace(self, track_index=track_index, **point_fields, **track_fields)

    def sample(self, n_points: float) -> "Tracks":
        """Return the fewest leading tracks that total `n_points` points, or else every track.

        If the tracks are in the order of `in_canonical_order`, this is a random sample of them.
        """
        n_tracks = np.searchsorted(self.starts, n_points)
        if n_tracks == len(self):
            return self
        return self.take(np.arange(n_tracks))

    def _take_fields(self, names: tuple[str, ...], index: Array) -> dict[str, Any]:
        """Return the entries at `index` of each named field that is not None."""
        fields = {}
        for name in names:
            values = getattr(self, name)
            if values is not None:
                fields[name] = values.take(index, axis=0)
        return fields

    def batches(
        self, chosen: Array, max_points: int = POINTS_PER_JOB, max_tracks: int = TRACKS_PER_JOB
    ) -> Iterator[Batch]:
        """Stack the tracks that the boolean mask `chosen` selects into rectangular arrays.

        Tracks with the same axes and the same pattern of frames go together. A batch holds at most
        `max_tracks` tracks and `max_points` points, except that a track is never divided.
        """
        return make_batches(self, chosen, max_points, max_tracks)

    # Two ways to keep the steps across cuts out of an analysis.

    def split_at_cuts(self) -> tuple["Tracks", Array]:
        """Make each segment between cuts a track of its own, and drop tracks with no points.

        Returns
        -------
        segments : Tracks
            Each segment has the name of the track that it came from.
        parents : ndarray of int, shape (n_segments,)
            The index of that track.
        """
        starts_segment = np.diff(self.track_index, prepend=-1) != 0
        if self.cuts is not None:
            starts_segment |= self.cuts

        parents = self.track_index[starts_segment]
        segment_index = starts_segment.cumsum() - 1
        track_fields = self._take_fields(_TRACK_FIELDS, parents)
        return replace(self, track_index=segment_index, cuts=None, **track_fields), parents

    def with_cuts_as_gaps(self, gap: int) -> "Tracks":
        """Replace each cut by a gap of `gap` strides, across which the track does not move.

        This suits methods that give one result for each track and do not use a step across a long
        gap. They then ignore the steps across cuts, without having to know about cuts.
        """
        if self.cuts is None:
            return self
        first_points = self.first_points()
        is_first = first_points == np.arange(len(first_points))
        follows_cut = self.cuts & ~is_first

        # Rebuild the frames from the interval that leads up to each point.
        intervals = np.roll(self.intervals, 1).clip(0)
        intervals[follows_cut] = 0  # The interval across a cut must not affect the stride.
        strides = self._strides_of(intervals)
        intervals[follows_cut] = gap * strides[self.track_index[follows_cut]]
        frames = intervals.cumsum()
        frames += self.frames[first_points] - frames[first_points]

        # Shift each segment that follows a cut, so that it starts where the previous one ends.
        boundaries = np.flatnonzero(self.links < 0) + 1
        segment_starts = boundaries[:-1]
        segment_stops = boundaries[1:]
        is_shifted = follows_cut[segment_starts]
        positions = self.positions.copy()
        for start, stop in zip(segment_starts[is_shifted], segment_stops[is_shifted], strict=True):
            positions[start:stop] += positions[start - 1] - positions[start]

        return replace(self, frames=frames, positions=positions, cuts=None)

    # Findings.

    def with_finding(self, finding: Finding, points: Array, code: str) -> "Tracks":
        """Record `finding` for the data set, and `code` for each track that it affects.

        `points` is a boolean mask of the affected points.
        """
        codes = np.full(len(self), "", object) if self.codes is None else self.codes.copy()
        is_affected = self.reduce_by_track(np.logical_or, points)
        add_note(codes, is_affected, code)
        return replace(self, findings=(*self.findings, finding), codes=codes)

    def problems(self, fewest_points: int) -> Array:
        """Return, for each track, a code for why it cannot be analysed, or "" if it can.

        A track needs at least `fewest_points` points, and must not repeat a frame.
        """
        codes = np.full(len(self), "", dtype=object)
        codes[self.n_points < fewest_points] = "too_short"
        codes[self.track_index[self.intervals == 0]] = "repeated_frame"
        return codes

    def exclusion_codes(self, fewest_points: int) -> Array:
        """Return the codes of `problems`, but also exclude tracks that never move."""
        codes = self.problems(fewest_points)
        codes[(codes == "") & ~self.moves()] = "never_moves"
        return codes

    # Tables for the user.

    def table(self, **columns: Any) -> pd.DataFrame:
        """Build a result with one row for each track, in the order of the user's input.

        The table has the columns ``track`` and ``n_points``, followed by `columns`. Its ``attrs``
        hold the time between frames and the findings about the whole data set.
        """
        all_columns = {"track": self.names.copy(), "n_points": self.n_points, **columns}
        result = pd.DataFrame(all_columns, index=pd.RangeIndex(len(self)), copy=False)
        result = self.in_original_order(result)
        result.attrs = {
            **self.attrs,
            "dt": self.calibration.interval,
            "time_unit": self.calibration.time,
            "findings": self.findings,
        }
        return result

    def note_columns(self, codes: Array, fewest_points: int) -> dict[str, Any]:
        """Return the last columns of a result: ``note``, ``findings``, ``dt`` and ``time_unit``.

        `codes` holds what the analysis found about each track, and is appended to what cleaning
        found. `fewest_points` is the limit that the note on a short track quotes.
        """
        if self.codes is not None:
            has_both = (self.codes != "") & (codes != "")
            codes = self.codes + np.where(has_both, CODE_SEPARATOR, "") + codes
        return {
            "note": pd.array(in_words(codes, fewest_points=fewest_points), str),
            "findings": pd.array(codes, str),
            "dt": float(self.calibration.interval),
            "time_unit": self.calibration.time,
        }

    def in_original_order(self, table: pd.DataFrame) -> pd.DataFrame:
        """Sort a table with one row for each track into the order of the user's input."""
        if self.places is None:
            return table
        return table.take(np.argsort(self.places)).reset_index(drop=True)

    def other_columns(self) -> pd.DataFrame:
        """Summarise the remaining columns of the user's table, with one row for each track.

        A value that is constant along a track is kept. Where it varies, a numeric column gets the
        track's mean, and any other column gets NaN.
        """
        if self.source is None or self.rows is None:
            return pd.DataFrame(index=range(len(self)))
        used = [track_column(self.source), "frame", *AXES, *ERRORS]
        others = self.source.drop(columns=used, errors="ignore").iloc[self.rows]

        summaries = {
            name: _summarise_by_track(column, self.track_index) for name, column in others.items()
        }
        table = pd.DataFrame(summaries).reindex(range(len(self)))
        return self.in_original_order(table)

    def to_table(self) -> pd.DataFrame:
        """Return the tracks as a table with one row for each point.

        If they came from a table, the result is a copy of it with the current positions written
        in. Its other columns, and the rows of any points that were dropped, are unchanged.
        """
        coordinates = dict(zip(self.axes, self.positions.T, strict=False))
        if self.source is None or self.rows is None:
            names = self.names[self.track_index]
            return pd.DataFrame({"track": names, "frame": self.frames, **coordinates})

        table = self.source.copy()
        for axis, current in coordinates.items():
            values = table[axis].to_numpy(float, copy=True, na_value=np.nan)
            is_known = ~np.isnan(current)
            values[self.rows[is_known]] = current[is_known]
            table[axis] = values
        return table


def track_column(table: pd.DataFrame) -> str:
    """Return the heading of the column that names the tracks. trackpy calls it ``particle``."""
    return "track" if "track" in table else "particle"


def as_hashable(column: pd.Series) -> pd.Series:
    """Convert a column of arbitrary objects to text, because pandas cannot group by lists."""
    return column.astype(str) if column.dtype == object else column


def _summarise_by_track(column: pd.Series, track_index: Array) -> pd.Series:
    """Reduce a column to one value for each track, as `Tracks.other_columns` describes."""
    is_constant = as_hashable(column).groupby(track_index).nunique() <= 1
    if pd.api.types.is_numeric_dtype(column) and not is_constant.all():
        return column.astype(float).groupby(track_index).mean()
    return column.groupby(track_index).first().where(is_constant)
