"""The class that holds tracks: flat arrays of points, with what is known about them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from anodiff.tracks.findings import Finding, add_note, in_words
from anodiff.tracks.units import Calibration
from anodiff.utils.validation import Array

AXES = ("x", "y", "z")
ERRORS = tuple(f"{axis}_error" for axis in AXES)
_TRACKS_PER_JOB, _POINTS_PER_JOB = 2048, 2**17
_BY_TRACK = "names", "codes", "movies", "places"


class Batch(NamedTuple):
    """Tracks seen in the same frames, counted from each one's first."""

    rows: Array
    frames: Array  # in strides
    positions: Array  # (n_tracks, n_points, dim)
    stride: int  # a track seen in every k-th frame is a whole track with a longer frame


class CommonMotion(NamedTuple):
    """The mean speed of a motion that all the tracks share, in length units per time unit."""

    speed: float
    low: float  # the ends of its 95 % confidence interval
    high: float


def comparable(column: pd.Series) -> pd.Series:
    """Lists and the like cannot be compared, so they count as their text."""
    return column.astype(str) if column.dtype == object else column


def in_jobs(batches: Iterable[Batch]) -> list[list[Batch]]:
    """Gather batches into jobs that are worth sending to a worker, and of bounded memory."""
    jobs: list[list[Batch]] = []
    load = 1.0
    for batch in batches:
        if load >= 1:
            jobs.append([])
            load = 0
        jobs[-1].append(batch)
        load += len(batch.rows) * max(1 / _TRACKS_PER_JOB, len(batch.frames) / _POINTS_PER_JOB)
    return jobs


@dataclass(frozen=True)
class Tracks:
    """Every point that was seen, in order of track and frame."""

    names: Any
    track_index: Array  # each point's track, as an index into `names`
    frames: Array
    positions: Array  # NaN in an axis that the point's track lacks
    attrs: dict[Any, Any] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=Calibration)
    errors: Array | None = None  # each position's localisation error, if the table gives it
    cuts: Array | None = None  # True at a point whose link to the one before is not believed
    findings: tuple[Finding, ...] = ()  # what reading and cleaning found
    codes: Array | None = None  # by track: the codes of what cleaning did to it
    movies: Array | None = None  # by track: the number of its movie, if there are several
    axes: tuple[str, ...] = AXES  # the names of the columns of `positions`
    source: pd.DataFrame | None = None  # the user's table
    rows: Array | None = None  # each point's row in it
    places: Array | None = None  # by track: its place as the user gave it, if that has changed
    prepared: bool = False
    search_radius: float | None = None  # the longest step that the tracker linked, if that shows
    drift: CommonMotion | None = None  # a common motion that was subtracted
    flow: CommonMotion | None = None  # a common motion that belongs to the particles, and was kept

    def __post_init__(self) -> None:
        # In any other order, NumPy would copy all the positions each time that a few are taken.
        object.__setattr__(self, "positions", np.ascontiguousarray(self.positions))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def n_points(self) -> Array:
        return np.bincount(self.track_index, minlength=len(self))

    @cached_property
    def starts(self) -> Array:
        """The index of each track's first point."""
        return self.n_points.cumsum() - self.n_points

    @property
    def usual_length(self) -> int:
        """The mean number of points in the track that a point belongs to."""
        return int(np.average(self.n_points, weights=self.n_points))

    @property
    def n_informative_steps(self) -> int:
        """The steps in stretches of two or more: a lone step says nothing about a motion's kind."""
        sizes = self.split_at_cuts()[0].n_points
        return int(np.sum(sizes[sizes > 2] - 1))

    def select_points(self, points: Array) -> "Tracks":
        """Keep some of the points, and every track's name."""
        points = np.flatnonzero(points) if points.dtype == bool else points
        chosen = self._taken(("track_index", "frames", "positions", "errors", "rows"), points)
        if self.cuts is not None:
            chosen["cuts"] = np.diff(self.cuts.cumsum()[points], prepend=0) > 0
        return replace(self, **chosen)

    def split_at_cuts(self) -> tuple["Tracks", Array]:
        """Make each stretch between cuts a track. Also return the track that each came from."""
        starts = np.diff(self.track_index, prepend=-1) != 0
        if self.cuts is not None:
            starts |= self.cuts
        parent = self.track_index[starts]
        inherited = self._taken(_BY_TRACK, parent)
        return replace(self, track_index=starts.cumsum() - 1, cuts=None, **inherited), parent

    def with_cuts_as_gaps(self, gap: int) -> "Tracks":
        """Put, in the place of each cut, a gap of so many strides in which the track stays put."""
        if self.cuts is None:
            return self
        first = self.first_points()
        cuts = self.cuts & (first != np.arange(len(first)))
        intervals = np.roll(self.intervals, 1).clip(0) * ~cuts
        intervals += (
            cuts * gap * np.maximum(self.reduce_by_track(np.gcd, intervals), 1)[self.track_index]
        )
        frames, positions = intervals.cumsum(), self.positions.copy()
        ends = np.flatnonzero(self.links < 0) + 1
        for start, stop in zip(ends[:-1][cuts[ends[:-1]]], ends[1:][cuts[ends[:-1]]], strict=True):
            positions[start:stop] += positions[start - 1] - positions[start]
        frames += self.frames[first] - frames[first]
        return replace(self, frames=frames, positions=positions, cuts=None)

    def _taken(self, fields: tuple[str, ...], index: Array) -> dict[str, Any]:
        given = {name: v for name in fields if (v := getattr(self, name)) is not None}
        return {name: values.take(index, axis=0) for name, values in given.items()}

    def with_finding(self, finding: Finding, points: Array, code: str) -> "Tracks":
        """Add a finding about the film, and a code to the tracks that own the marked points."""
        codes = np.full(len(self), "", object) if self.codes is None else self.codes.copy()
        add_note(codes, self.reduce_by_track(np.logical_or, points), code)
        return replace(self, findings=(*self.findings, finding), codes=codes)

    def keep_tracks(self, tracks: Array) -> "Tracks":
        """Keep the points of the tracks that are marked True."""
        return self if tracks.all() else self.select_points(tracks[self.track_index])

    def take(self, rows: Array) -> "Tracks":
        """Return these tracks alone, in this order."""
        sizes = self.n_points[rows]
        points = (self.starts[rows] + sizes - sizes.cumsum()).repeat(sizes) + np.arange(sizes.sum())
        fields = self._taken(("frames", "positions", "errors", "cuts", "rows"), points)
        fields |= self._taken(_BY_TRACK, rows)
        return replace(self, track_index=np.arange(len(rows)).repeat(sizes), **fields)

    def sample(self, n_points: float) -> "Tracks":
        """Keep the first tracks, up to so many points. In the canonical order they are random."""
        n_tracks = np.searchsorted(self.starts, n_points)
        return self if n_tracks == len(self) else self.take(np.arange(n_tracks))

    def in_original_order(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put a table with a row per track back into the user's order."""
        if self.places is None:
            return table
        return table.take(np.argsort(self.places)).reset_index(drop=True)

    def subsample_frames(self, n_frames: int) -> "Tracks":
        """Keep one frame in so many, counted from each track's first."""
        return self.select_points(self.ages() % n_frames == 0)

    def first_points(self) -> Array:
        """Return, for each point, the index of its track's first."""
        return self.starts.repeat(self.n_points)

    def ages(self) -> Array:
        """Return the frames since the first point of each point's track."""
        return self.frames - self.frames[self.first_points()]

    @cached_property
    def intervals(self) -> Array:
        """The frames from each point to the next, and -1 where a track ends."""
        return self._onward(self.frames, -1)

    @cached_property
    def steps(self) -> Array:
        """The step from each point to the next, and 0 where a track ends."""
        return self._onward(self.positions, 0)

    def _onward(self, values: Array, at_the_end: int) -> Array:
        changes = np.empty_like(values)
        np.subtract(values[1:], values[:-1], out=changes[:-1])
        changes[self.starts - 1 if len(values) else []] = at_the_end  # the first is the last point
        return changes

    @property
    def links(self) -> Array:
        """The `intervals`, with -1 also where a track is cut."""
        if self.cuts is None:
            return self.intervals
        return np.where(np.roll(self.cuts, -1), -1, self.intervals)

    def reduce_by_track(self, combine: np.ufunc, values: Array) -> Array:
        """Reduce the values of each track's points. A track with no points gets 0."""
        if np.count_nonzero(seen := self.n_points > 0) == len(seen):
            return combine.reduceat(values, self.starts)
        result = np.zeros((len(self), *values.shape[1:]), values.dtype)
        result[seen] = combine.reduceat(values, self.starts[seen])
        return result

    @cached_property
    def strides(self) -> Array:
        """For each track, the largest number of frames that divides its every interval."""
        if not np.count_nonzero(self.intervals > 1):
            return np.ones(len(self), int)
        return np.maximum(self.reduce_by_track(np.gcd, np.maximum(self.intervals, 0)), 1)

    def stride(self) -> int:
        """Return the stride that most steps have. An odd track's intervals need not fit it."""
        if (self.strides == 1).all():
            return 1
        strides, which = np.unique(self.strides, return_inverse=True)
        n_steps = np.bincount(which, np.maximum(self.n_points - 1, 0))
        return int(strides[n_steps.argmax()])

    def problems(self, fewest_points: int) -> Array:
        """Return the code of why each track cannot be analysed; it is empty where it can."""
        codes = np.full(len(self), "", dtype=object)
        codes[self.n_points < fewest_points] = "too_short"
        codes[self.track_index[self.intervals == 0]] = "repeated_frame"
        return codes

    def exclusion_codes(self, fewest_points: int) -> Array:
        """Return `problems`, with a code too for each track that has no motion to fit."""
        codes = self.problems(fewest_points)
        codes[(codes == "") & ~self.moves()] = "never_moves"
        return codes

    def moves(self) -> Array:
        """Tell which tracks have two different positions."""
        return self.reduce_by_track(
            np.logical_or, np.logical_or.reduce((abs(self.steps) > 0).T.copy())
        )

    def batches(
        self, chosen: Array, most_points: int = _POINTS_PER_JOB, most_tracks: int = _TRACKS_PER_JOB
    ) -> Iterator[Batch]:
        """Group the chosen tracks: those with the same axes and the same gaps go together."""
        rows = np.flatnonzero(chosen & (self.n_points > 0))
        if not len(rows):
            return
        sizes, starts, intervals = self.n_points[rows], self.starts[rows], self.intervals
        spacing = intervals[starts]
        changes = (intervals[1:] != intervals[:-1]) & (intervals[1:] >= 0) & (intervals[:-1] >= 0)
        uneven = self.reduce_by_track(np.logical_or, np.append(False, changes))[rows]
        # A short track's frames are the bits of one number. A long one with gaps goes alone.
        if (pattern := uneven).any():
            bits = self.reduce_by_track(np.add, (1 << np.minimum(self.ages(), 52)).astype(float))[
                rows
            ]
            pattern = np.where(bits < 2**52, bits, -1 - rows) * uneven
        has_axis = ~np.isnan(self.positions[starts])
        keys = np.vstack([has_axis.T, pattern, spacing, sizes])
        order = np.lexsort(keys)
        for members in np.split(order, np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1):
            first = members[0]
            size = sizes[first]
            frames = self.frames[starts[first] : starts[first] + size] - self.frames[starts[first]]
            frames //= (stride := int(self.strides[rows[first]]))
            block = min(max(1, most_points // size), most_tracks)
            for start in range(0, len(members), block):
                part = members[start : start + block]
                positions = self.positions.take(starts[part, None] + np.arange(size), axis=0)
                if not has_axis[first].all():
                    positions = positions[..., has_axis[first]]
                yield Batch(rows[part], frames, positions, stride)

    def table(self, **columns: Any) -> pd.DataFrame:
        """Return a result with a row per track, whose ``attrs`` hold the film's findings."""
        first = {"track": self.names.copy(), "n_points": self.n_points}
        result = pd.DataFrame(first | columns, index=pd.RangeIndex(len(self)), copy=False)
        result = self.in_original_order(result)
        scale = {"dt": self.calibration.interval, "time_unit": self.calibration.time}
        result.attrs = self.attrs | scale | {"findings": self.findings}
        return result

    def note_columns(self, codes: Array, fewest_points: int) -> dict[str, Any]:
        """Return the columns that end a result: what was cleaned and found, and the time's unit."""
        if self.codes is not None:
            codes = self.codes + np.where((self.codes != "") & (codes != ""), "; ", "") + codes
        return {
            "note": pd.array(in_words(codes, fewest_points=fewest_points), str),
            "findings": pd.array(codes, str),
            "dt": float(self.calibration.interval),
            "time_unit": self.calibration.time,
        }

    def other_columns(self) -> pd.DataFrame:
        """Return the user's other columns, with a row per track.

        A track has its value where that is constant, and else the mean, or NaN if it is text.
        """
        if self.source is None or self.rows is None:
            return pd.DataFrame(index=range(len(self)))
        label = "track" if "track" in self.source else "particle"
        others = self.source.drop(columns=[label, "frame", *AXES, *ERRORS], errors="ignore")
        columns = {}
        for name, column in others.iloc[self.rows].items():
            constant = comparable(column).groupby(self.track_index).nunique() <= 1
            value = column.groupby(self.track_index).first()
            if pd.api.types.is_numeric_dtype(column) and not constant.all():
                value = column.astype(float).groupby(self.track_index).mean()
            else:
                value = value.where(constant)
            columns[name] = value
        return self.in_original_order(pd.DataFrame(columns).reindex(range(len(self))))

    def to_table(self) -> pd.DataFrame:
        """Return the user's table with these positions in it. All else in it stays as it was."""
        if self.source is None or self.rows is None:
            axes = dict(zip(self.axes, self.positions.T, strict=False))
            return pd.DataFrame(
                {"track": self.names[self.track_index], "frame": self.frames, **axes}
            )
        table = self.source.copy()
        for name, axis in zip(self.axes, self.positions.T, strict=False):
            values, known = table[name].to_numpy(float, True, np.nan), ~np.isnan(axis)
            values[self.rows[known]] = axis[known]
            table[name] = values
        return table
