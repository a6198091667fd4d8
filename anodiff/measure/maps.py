"""The diffusion coefficient by place, on patches that adapt to the density of steps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.measure.common import result_table, with_interval, with_steps
from anodiff.tracks import TrackInput
from anodiff.utils.validation import Array, check_count

_FEWEST_STEPS = 200  # they give D to about a fifth
_BLOCK = 10  # steps of a track, whose errors are taken together as those of neighbours correlate
_FALSE_ZONES = 0.05  # the chance of any in a uniform film


def diffusivity_map(
    tracks: TrackInput,
    *,
    dt: float | None = None,
    min_steps: int | None = None,
    clean: Cleaning = True,
) -> pd.DataFrame:
    """Measure the diffusion coefficient in patches of the image, and say where it stands out.

    The image is halved at the median step, again and again, as in a k-d tree. A step belongs where
    its midpoint lies. D is the covariance-based estimator (Vestergaard, Blainey and Flyvbjerg,
    2014), which noise and blur do not bias. For anomalous motion it is an apparent D, over the
    first two frames. Intervals allow for particles that differ.

    Parameters
    ----------
    tracks, dt, clean
        As in `fit_fbm`. Motion along z counts, but patches are parted in x and y alone.
    min_steps : int, optional
        The fewest steps in a patch. By default 200, or the square root of their number if more.

    Returns
    -------
    DataFrame
        A row per patch: the mean place ``x``, ``y`` of its steps; its edges ``x_min``, ``x_max``,
        ``y_min``, ``y_max``; ``n_steps``; ``n_tracks``; ``diffusivity``, with ``_low`` and
        ``_high``; and ``zone``, which is "slower" or "faster" if it clearly differs from the
        median patch, and else empty. Several movies each have their patches, under ``movie``.
        Where little moves, D may come out below zero; it is left so, for means to be unbiased.

    Examples
    --------
    >>> tracks = np.random.default_rng(0).normal(0, 1, (400, 10, 2)).cumsum(axis=1)
    >>> table = anodiff.diffusivity_map(tracks + 100 * np.arange(400)[:, None, None])
    >>> len(table), round(float(table.diffusivity.mean()), 1), set(table.zone)
    (16, 0.5, {''})
    """
    found = prepare(tracks, dt, clean)
    used = with_steps(found)
    starts = np.flatnonzero(used.links > 0)
    if min_steps is None:
        min_steps = max(_FEWEST_STEPS, int(len(starts) ** 0.5))
    check_count("min_steps", min_steps, 2 * _BLOCK)
    before, after = (used.positions.take(starts + shift, axis=0) for shift in (0, 1))
    places = np.nan_to_num((before + after).T[:2] / 2).copy()
    track_index = used.track_index[starts]
    movie = np.zeros(len(starts), int) if used.movies is None else used.movies[track_index]
    boxes, members = [], []
    for steps in pd.Series(movie).groupby(movie).indices.values():
        own = places.take(steps, axis=1)
        for box, inside in _halved(np.c_[own.min(axis=1), own.max(axis=1)], steps, own, min_steps):
            boxes.append(box)
            members.append(inside)
    sizes, order = np.array([len(inside) for inside in members]), np.concatenate(members)
    patch = np.empty(len(starts), int)
    patch[order] = np.arange(len(sizes)).repeat(sizes)

    times = used.links[starts] * found.calibration.interval
    value, influence = _covariance_based(after - before, times, np.diff(starts) == 1, patch)
    variance, n_tracks = _variances(value, influence[order], patch[order], track_index[order])
    error = stdtrit(sizes / _BLOCK, 0.975) * np.sqrt(variance)  # a degree of freedom a block
    columns = {} if used.movies is None else {"movie": movie[order[sizes.cumsum() - 1]]}
    for axis, place, edges in zip(found.axes, places, np.transpose(boxes, (1, 2, 0)), strict=False):
        columns[axis] = np.bincount(patch, place) / sizes
        columns[f"{axis}_min"], columns[f"{axis}_max"] = edges
    columns |= {"n_steps": sizes, "n_tracks": n_tracks}
    columns |= with_interval("diffusivity", value, value - error, value + error)
    return result_table(found, columns | {"zone": _zones(value, variance)})


def _halved(box: Array, steps: Array, places: Array, fewest: int) -> Iterator[tuple[Array, Array]]:
    """Yield each patch's edges and steps. A box is cut across its longest side."""
    axis, half = np.diff(box).argmax(), len(steps) // 2
    cut = np.partition(places[axis], half)[half]
    below = places[axis] < cut
    if not fewest <= np.count_nonzero(below) <= len(steps) - fewest:
        yield box, steps
        return
    for side, chosen in ((1, np.flatnonzero(below)), (0, np.flatnonzero(~below))):
        part = box.copy()
        part[axis, side] = cut
        yield from _halved(part, steps[chosen], places.take(chosen, axis=1), fewest)


def _covariance_based(
    steps: Array, times: Array, joined: Array, patch: Array
) -> tuple[Array, Array]:
    """Return each patch's D, and what each step adds to its error.

    Noise and blur add to a step's square just what they take from its products with the step
    before and the step after, however long each lasts.
    """
    dims, steps = np.isfinite(steps) @ np.ones(steps.shape[1]), np.nan_to_num(steps)
    squares = np.einsum("nd,nd->n", steps, steps) / dims
    products = np.einsum("nd,nd->n", steps[1:], steps[:-1]) * joined / dims[1:]

    def mean(values: Array, counts: Array) -> tuple[Array, Array]:
        total = np.bincount(patch, counts).clip(1)
        average = np.bincount(patch, values) / total
        return average, (values - counts * average[patch]) / total[patch]

    square, of_square = mean(squares, ones := np.ones(len(steps)))
    product, of_product = mean(*(np.r_[0, v] + np.r_[v, 0] for v in (products, joined)))
    time, of_time = mean(2 * times, ones)
    value = (square + 2 * product) / time
    return value, (of_square + 2 * of_product - value[patch] * of_time) / time[patch]


def _variances(
    value: Array, influence: Array, patch: Array, track_index: Array
) -> tuple[Array, Array]:
    """Return each patch's variance and number of tracks. Steps are in order of patch and track."""
    new_patch = np.diff(patch, prepend=-1) != 0
    new_track = new_patch | (np.diff(track_index, prepend=-1) != 0)

    def scatter(new: Array) -> list[Array]:
        first = np.flatnonzero(new)
        sums, where = np.add.reduceat(influence, first), patch[first]
        shares = np.diff(first, append=len(patch)) / np.bincount(patch)[where]
        return [np.bincount(where, v) for v in (sums**2, shares**2, shares**3)]

    by_block, lost, _ = scatter(new_track | (np.arange(len(patch)) % _BLOCK == 0))
    sampling = np.divide(by_block, 1 - lost, out=np.full(len(value), np.inf), where=lost < 1)
    # A patch may hold few tracks, so the spread between particles is estimated from all patches.
    by_track, squares, cubes = scatter(new_track)
    excess = np.sum(by_track - np.where(lost < 1, sampling, 0) * (1 - squares))
    exposure = np.sum(value**2 * (squares - 2 * cubes + squares**2))
    spread = max(excess, 0) / exposure if exposure > 0 else 0
    return sampling + spread * squares * value**2, np.bincount(patch[new_track])


def _zones(value: Array, variance: Array) -> Array:
    """Compare each patch with the median one, by Bonferroni's rule."""
    usual = np.median(value)
    # A patch that is slow by chance has a small error too; so it has at least the usual one.
    error = np.sqrt(np.maximum(variance, np.median(variance)) * (1 + np.pi / 2 / len(value)))
    limit = -ndtri(_FALSE_ZONES / 2 / len(value)) * error
    return np.select([value < usual - limit, value > usual + limit], ["slower", "faster"], "")
