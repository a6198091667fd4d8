"""A film's steps, as the products that a Gaussian log-likelihood is a weighted sum of."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import chdtr

from anodiff.fit.states.focus import stays_in_focus
from anodiff.io.cleaning.rounding import pixel_of
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array, check_exposure, check_positive

MEMORY = 5  # steps that a prediction looks back on
_LONGEST_GAP = 10  # frames; beyond it a track is read as two
_LEAST_WITHIN = 0.3  # wrong links fill the search radius evenly, as endlessly fast motion would
_CHUNK = 200  # steps that are worked on together, so that they stay in the processor's cache


@dataclass(frozen=True)
class Steps:
    """Every usable step, in runs that are each read as one chain of states."""

    ends: Array  # the point at which each step ends
    products: Array  # a row per step, laid out as `Model.matrices` lays out their weights
    memory: int  # the most steps that a prediction looks back on
    depth: Array  # how many steps of one frame lead up to each step, at most `memory`
    spans: Array  # the frames that a step may span, 1 first
    span: Array  # each step's, as an index into `spans`
    first: Array  # True where a run starts
    levels: Array  # the mean square of a few steps around each
    fewest: int  # the steps of the shortest track
    unit: float  # the length in which all is measured: a typical step of the slowest motion
    pixel: float  # to which the positions were rounded, or 0. It adds pixel**2 / 6 to the noise
    focus: float  # the focal depth, or 0
    radii: Array  # the tracker's search radius for each span, or infinity
    dim: int

    def __len__(self) -> int:
        return len(self.ends)

    def within(self, variance: Array, span: int | Array = 0) -> Array:
        """Return the chance that a Gaussian step is shorter than the search radius."""
        return chdtr(self.dim, self.radii[span] ** 2 / variance).clip(_LEAST_WITHIN)

    def followed(self, axial: Array, measured: Array, more: int) -> Array:
        """Return the chance that steps of these variances make the shortest track, and `more`."""
        n_steps = self.fewest + more
        chance = self.within(measured) ** n_steps
        return chance * stays_in_focus(axial / self.focus**2, n_steps) if self.focus else chance

    def chunks(self) -> list[slice]:
        """Return blocks of whole runs."""
        starts = np.flatnonzero(self.first)
        size = min(_CHUNK, len(self) // 100 + 1)
        edges = starts[np.unique(starts // size, return_index=True)[1]]
        return [slice(*pair) for pair in pairwise([*edges, len(self)])]


def steps_of(
    tracks: Tracks,
    longest: int,
    memory: int,
    focal_depth: float | None = None,
    unit: float | None = None,
) -> Steps:
    """Collect the steps, in runs of at most `longest`."""
    spans = tracks.links / tracks.stride()
    ends = np.flatnonzero(np.isin(spans, np.arange(1, _LONGEST_GAP + 1))) + 1
    positions, pixel = tracks.positions, pixel_of(tracks)
    if pixel:  # steps of exactly zero would pass for a state, so spread each point over its pixel
        positions = positions + pixel * np.random.default_rng(0).uniform(-0.5, 0.5, positions.shape)
    moves, spans = positions[ends] - positions[ends - 1], spans[ends - 1]
    n_axes, moves = np.isfinite(moves).sum(axis=1), np.nan_to_num(moves)
    if len(ends) < 2 or not moves.any():
        raise ValueError(
            f"no states can be found: the tracks have {len(ends)} usable steps, of which "
            f"{moves.any(axis=1).sum()} move. A step may span at most {_LONGEST_GAP} frames."
        )
    first = _since(np.diff(ends, prepend=-1) > 1) % longest == 0
    squares = np.vecdot(moves, moves) / n_axes / spans
    levels = np.convolve(np.pad(squares, 2, mode="edge"), np.ones(5) / 5, "valid")
    unit = unit or float(np.sqrt(max(np.quantile(levels, 0.1), 1e-5 * levels.mean())))
    moves /= unit
    kinds = np.union1d(1, spans).astype(int)
    lags = np.transpose(np.triu_indices(memory + 1))
    products = np.zeros((len(ends), len(lags) + 2 * len(kinds) + 1))
    products[:, 0] = n_axes
    for column, (i, j) in enumerate(lags, 1):
        products[:, column] = np.vecdot(np.roll(moves, i, axis=0), np.roll(moves, j, axis=0))
    for index, kind in enumerate(kinds[1:]):  # a step over a gap stands alone
        rows, column = spans == kind, len(lags) + 1 + 2 * index
        products[rows, column : column + 2] = products[rows, :2]
        products[rows, : len(lags) + 1] = 0
    fewest = max(1, tracks.n_points[tracks.n_points > 0].min() - 1)
    if focal_depth:  # a track's length is evidence too: mark each step survived, and each last one
        number = ends - tracks.first_points()[ends]
        products[:, -2], products[:, -1] = number > fewest, tracks.intervals[ends] < 0
    depth = np.minimum(_since(first | (spans > 1) | np.roll(spans > 1, 1)), memory)
    span = np.searchsorted(kinds, spans)
    # Some trackers look further over a gap, and the longest such step then shows how far.
    radii = np.full(len(kinds), (tracks.search_radius or np.inf) / unit)
    np.maximum.at(radii, span, np.linalg.norm(moves, axis=1))
    lengths = unit, pixel / unit, (focal_depth or 0) / unit, radii, n_axes.max()
    return Steps(
        ends, products, memory, depth, kinds, span, first, levels / unit**2, fewest, *lengths
    )


def _since(marks: Array) -> Array:
    """Count the places since the last mark."""
    places = np.arange(len(marks))
    return places - np.maximum.accumulate(places * marks)


def some_steps(tracks: Tracks, n_steps: int) -> Tracks:
    """Keep so many steps, from the first tracks: in the canonical order these are a random sample.

    A very long track gives its later points only when every track has given its earlier ones.
    """
    if np.sum(tracks.intervals > 0) <= n_steps:
        return tracks
    order = np.argsort(
        (np.arange(len(tracks.track_index)) - tracks.first_points()) // 500, kind="stable"
    )
    return tracks.select_points(np.sort(order[np.cumsum(tracks.intervals[order] > 0) <= n_steps]))


def known_camera(
    tracks: Tracks, steps: Steps, noise: float | None, exposure: float | None
) -> dict[str, float]:
    """Return what is known of the camera, as the model's parameters."""
    check_positive("noise", noise, or_zero=True)
    check_exposure(exposure)
    known = {} if noise is None else {"noise": (noise / steps.unit) ** 2 + steps.pixel**2 / 6}
    known |= {} if steps.focus else {"depth": 0, "survival": 0.9}  # neither is then used
    return known | ({} if exposure is None else {"exposure": exposure / tracks.stride()})
