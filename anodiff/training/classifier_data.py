"""The training tracks of the whole-track classifier.

Most follow the recipe of the AnDi benchmark. The rest are as a microscope gives them, with motion
blur, gaps or rounded positions, or follow none of the five models. A track's label is the index of
its entry in the network's output; see `anodiff.choose.classifier.outputs`.
"""

import numpy as np
from numpy.random import Generator
from scipy.stats import ortho_group

from anodiff.choose.classifier.features import (
    EXPOSURE_CLASSES,
    OTHER_KINDS,
    PADDED_LENGTHS,
    network_inputs,
    pad_tracks,
)
from anodiff.choose.classifier.outputs import (
    BLURRED_FRACTION,
    N_CELLS,
    OTHER_FRACTION,
    TRAINING_PRIOR,
)
from anodiff.models import benchmark
from anodiff.models.camera import observe
from anodiff.models.impostors import impostor_tracks
from anodiff.models.theory import ALPHA_GRID, MODELS
from anodiff.utils.validation import Array

MIN_STEPS = 9  # the shortest tracks of the benchmark have 10 points
UNBLURRED_FRACTION = 0.12  # of the tracks have a microscope's errors, but no motion blur
SUBSTEPS = 8  # simulated time steps in one frame
BLURRED_EXPOSURES = (2, 3, 4, 6, 8, 8)  # in substeps; a full exposure is the commonest
DIMENSION_PROBABILITIES = (0.36, 0.32, 0.32)

_Group = tuple[Array, Array]  # tracks of shape (n_tracks, n_points, dim), and their labels


def training_batch(bucket: int, n_tracks: int, rng: Generator) -> tuple[dict[str, Array], Array]:
    """Draw the inputs and the labels of tracks that are padded to ``PADDED_LENGTHS[bucket]``."""
    max_steps = int(PADDED_LENGTHS[bucket])
    min_steps = PADDED_LENGTHS[bucket - 1] + 1 if bucket else MIN_STEPS

    inputs = []
    labels = []
    counts = rng.multinomial(n_tracks, DIMENSION_PROBABILITIES)
    for dim, count in enumerate(counts, start=1):
        tracks, own_labels = _draw_tracks(count, min_steps, max_steps, dim, rng)
        stacks = []
        for track in tracks:
            frames = np.flatnonzero(~np.isnan(track[:, 0]))
            stacks.append((frames, track[None, frames]))
        inputs.append(network_inputs(*pad_tracks(stacks, max_steps)))
        labels.append(own_labels)

    order = rng.permutation(n_tracks)
    joined = {name: np.concatenate([part[name] for part in inputs])[order] for name in inputs[0]}
    return joined, np.concatenate(labels)[order].astype(np.int32)


def _draw_tracks(
    n_tracks: int, min_steps: int, max_steps: int, dim: int, rng: Generator
) -> tuple[list[Array], Array]:
    """Draw tracks of every kind, with random lengths, and return them with their labels."""
    fractions = [OTHER_FRACTION, BLURRED_FRACTION, UNBLURRED_FRACTION]
    counts = rng.multinomial(n_tracks, [*fractions, 1 - sum(fractions)])
    n_other, n_blurred, n_unblurred, n_benchmark = counts

    # A quarter of the unblurred tracks have waits and flights that are shorter than a frame.
    n_fine = n_unblurred // 4
    groups = [
        *_recorded_tracks(n_blurred, BLURRED_EXPOSURES, SUBSTEPS, max_steps, dim, rng),
        *_recorded_tracks(n_fine, (0,), SUBSTEPS, max_steps, dim, rng),
        *_recorded_tracks(n_unblurred - n_fine, (0,), 1, max_steps, dim, rng),
        _benchmark_tracks(n_benchmark, max_steps, dim, rng),
    ]
    kinds = rng.integers(len(OTHER_KINDS), size=n_other)
    lengths = iter(rng.integers(min_steps, max_steps, n_tracks, endpoint=True))

    tracks = [_other_motion(OTHER_KINDS[kind], next(lengths), dim, rng) for kind in kinds]
    labels = [N_CELLS + kinds]
    for group_tracks, group_labels in groups:
        tracks += [track[: next(lengths) + 1] for track in group_tracks]
        labels.append(group_labels)

    # The benchmark's tracks come last, and already have their noise.
    for index in range(n_tracks - n_benchmark):
        tracks[index] = _add_errors(tracks[index], rng)
    return tracks, np.concatenate(labels)


def _labels(exposure: float, model: Array, alpha: Array) -> Array:
    index = (np.searchsorted(EXPOSURE_CLASSES, exposure), model, np.searchsorted(ALPHA_GRID, alpha))
    return np.ravel_multi_index(index, (len(EXPOSURE_CLASSES), len(MODELS), len(ALPHA_GRID)))


def _benchmark_tracks(n_tracks: int, n_steps: int, dim: int, rng: Generator) -> _Group:
    model, alpha = benchmark.draw_labels(n_tracks, TRAINING_PRIOR, rng)
    n_simulated = max(n_steps, benchmark.FULL_LENGTH - 1)
    paths = benchmark.simulate_mixed(model, alpha, n_simulated, dim, rng)
    paths = benchmark.standardise(paths)[:, : n_steps + 1]
    noise = rng.choice(benchmark.NOISE_LEVELS, (n_tracks, dim))
    return benchmark.corrupt(paths, noise, rng), _labels(0, model, alpha)


def _recorded_tracks(
    n_tracks: int, exposures: tuple[int, ...], substeps: int, n_steps: int, dim: int, rng: Generator
) -> list[_Group]:
    """Return a group of tracks without noise for each exposure, which is given in substeps."""
    groups = []
    counts = rng.multinomial(n_tracks, np.full(len(exposures), 1 / len(exposures)))
    for n_open, count in zip(exposures, counts, strict=True):
        model, alpha = benchmark.draw_labels(count, TRAINING_PRIOR, rng)
        paths = benchmark.simulate_mixed(model, alpha, n_steps * substeps + n_open, dim, rng)
        exposure = n_open / substeps
        tracks = observe(paths, exposure=exposure, substeps=substeps)
        groups.append((tracks, _labels(exposure, model, alpha)))
    return groups


def _other_motion(kind: str, n_steps: int, dim: int, rng: Generator) -> Array:
    """Return one track that follows none of the five models."""
    is_brownian = kind == "confined" or rng.random() < 0.6
    alpha = 1.0 if is_brownian else rng.uniform(0.4, 1.15)
    track = impostor_tracks(kind, n_steps, dim=dim, alpha=alpha, rng=rng)[0]

    # Blur acts on Brownian motion like a moving average of two frames. The last of these weights
    # is that of a full exposure.
    weight = rng.choice([0, 0, 0.1, 2 - np.sqrt(3)])
    previous_positions = np.concatenate([track[:1], track[:-1]])
    return track + weight * previous_positions


def _add_errors(track: Array, rng: Generator) -> Array:
    """Usually add localisation error; sometimes round the track, elongate it, or leave gaps."""
    n_points, dim = track.shape
    step = np.sqrt(np.mean(np.diff(track, axis=0) ** 2))
    is_noisy, is_rounded, is_elongated, has_gaps = rng.random(4) < (0.65, 0.06, 0.06, 0.2)

    if is_noisy:
        step = step or 1.0
        noise = step * 1.5 * rng.random() ** 1.5  # small errors are the commonest
        track = track + noise * rng.standard_normal(track.shape)
    if is_rounded and step:
        pixel_size = step * rng.uniform(0.2, 2)
        track = np.round(track / pixel_size + rng.random(dim))
    elif is_elongated and dim > 1:
        stretched = track * rng.uniform(0.2, 1, dim)
        track = stretched @ ortho_group.rvs(dim, random_state=rng)
    if has_gaps:
        draws = rng.random(n_points)
        gap_starts = np.flatnonzero(draws < 0.25 * rng.random() ** 1.5)
        second_frames = gap_starts[rng.random(len(gap_starts)) < 0.15] + 1
        missed = np.concatenate([gap_starts, second_frames])
        track = track.copy()
        track[missed[(missed > 0) & (missed < n_points - 1)]] = np.nan
    return track
