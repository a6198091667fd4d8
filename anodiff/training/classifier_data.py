"""The classifier's training tracks: mostly the benchmark's, the rest as microscopes give them."""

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
from anodiff.choose.classifier.outputs import BLURRED_SHARE, N_CELLS, OTHER_SHARE, TRAINING_PRIOR
from anodiff.models import benchmark
from anodiff.models.camera import observe
from anodiff.models.impostors import impostor_tracks
from anodiff.models.theory import ALPHA_GRID, MODELS
from anodiff.utils.validation import Array

SHORTEST = 9
_PLAIN_SHARE = 0.12
_SUBSTEPS = 8
_BLURRED_OPENINGS = (2, 3, 4, 6, 8, 8)  # substeps for which the shutter is open


def training_batch(bucket: int, n_tracks: int, rng: Generator) -> tuple[dict[str, Array], Array]:
    """Draw the inputs and labels of tracks that pad to ``PADDED_LENGTHS[bucket]``."""
    length = int(PADDED_LENGTHS[bucket])
    shortest = PADDED_LENGTHS[bucket - 1] + 1 if bucket else SHORTEST
    inputs, labels = [], []
    for dim, n_dim in enumerate(rng.multinomial(n_tracks, [0.36, 0.32, 0.32]), start=1):
        shares = [OTHER_SHARE, BLURRED_SHARE, _PLAIN_SHARE]
        n_other, n_blurred, n_plain, n_usual = rng.multinomial(n_dim, [*shares, 1 - sum(shares)])
        parts = [
            *_filmed(n_blurred, _BLURRED_OPENINGS, _SUBSTEPS, length, dim, rng),
            *_filmed(n_plain // 4, (0,), _SUBSTEPS, length, dim, rng),
            *_filmed(n_plain - n_plain // 4, (0,), 1, length, dim, rng),
            _benchmark(n_usual, length, dim, rng),
        ]
        kinds = rng.integers(len(OTHER_KINDS), size=n_other)
        n_steps = iter(rng.integers(shortest, length, n_dim, endpoint=True))
        tracks = [_other(OTHER_KINDS[kind], next(n_steps), dim, rng) for kind in kinds]
        tracks += [track[: next(n_steps) + 1] for part, _ in parts for track in part]
        tracks[: n_dim - n_usual] = [_spoil(track, rng) for track in tracks[: n_dim - n_usual]]
        seen = [np.flatnonzero(~np.isnan(track[:, 0])) for track in tracks]
        stacks = [(frames, t[None, frames]) for frames, t in zip(seen, tracks, strict=True)]
        inputs.append(network_inputs(*pad_tracks(stacks, length)))
        labels += [N_CELLS + kinds, *(label for _, label in parts)]
    order = rng.permutation(n_tracks)
    joined = {name: np.concatenate([part[name] for part in inputs])[order] for name in inputs[0]}
    return joined, np.concatenate(labels)[order].astype(np.int32)


def _label(exposure: float, model: Array, alpha: Array) -> Array:
    index = np.searchsorted(EXPOSURE_CLASSES, exposure), model, np.searchsorted(ALPHA_GRID, alpha)
    return np.ravel_multi_index(index, (len(EXPOSURE_CLASSES), len(MODELS), len(ALPHA_GRID)))


def _benchmark(n: int, length: int, dim: int, rng: Generator) -> tuple[Array, Array]:
    model, alpha = benchmark.draw_labels(n, TRAINING_PRIOR, rng)
    full = benchmark.simulate_mixed(model, alpha, max(length, benchmark.FULL_LENGTH - 1), dim, rng)
    clean = benchmark.standardise(full)[:, : length + 1]
    noise = rng.choice(benchmark.NOISE_LEVELS, (n, dim))
    return benchmark.corrupt(clean, noise, rng), _label(0, model, alpha)


def _filmed(
    n: int, openings: tuple[int, ...], substeps: int, length: int, dim: int, rng: Generator
) -> list[tuple[Array, Array]]:
    parts = []
    counts = rng.multinomial(n, np.full(len(openings), 1 / len(openings)))
    for n_open, n_tracks in zip(openings, counts, strict=True):
        model, alpha = benchmark.draw_labels(n_tracks, TRAINING_PRIOR, rng)
        fine = benchmark.simulate_mixed(model, alpha, length * substeps + n_open, dim, rng)
        exposure = n_open / substeps
        seen = observe(fine, exposure=exposure, substeps=substeps)
        parts.append((seen, _label(exposure, model, alpha)))
    return parts


def _other(kind: str, n_steps: int, dim: int, rng: Generator) -> Array:
    alpha = 1.0 if kind == "confined" or rng.random() < 0.6 else rng.uniform(0.4, 1.15)
    track = impostor_tracks(kind, n_steps, dim=dim, alpha=alpha, rng=rng)[0]
    # Exposure acts on Brownian motion as a moving average of two frames, with these weights.
    weight = rng.choice([0, 0, 0.1, 2 - np.sqrt(3)])
    return track + weight * np.r_[track[:1], track[:-1]]


def _spoil(track: Array, rng: Generator) -> Array:
    """Add one noise for all axes, and now and then whole pixels, a slanted shape or gaps."""
    n_points, dim = track.shape
    step = np.sqrt(np.mean(np.diff(track, axis=0) ** 2))
    noisy, pixels, slanted, gappy = rng.random(4) < (0.65, 0.06, 0.06, 0.2)
    if noisy:
        step = step or 1.0
        track = track + step * 1.5 * rng.random() ** 1.5 * rng.standard_normal(track.shape)
    if pixels and step:
        track = np.round(track / (step * rng.uniform(0.2, 2)) + rng.random(dim))
    elif slanted and dim > 1:
        track = (track * rng.uniform(0.2, 1, dim)) @ ortho_group.rvs(dim, random_state=rng)
    if gappy:
        starts = np.flatnonzero(rng.random(n_points) < 0.25 * rng.random() ** 1.5)
        lost = np.r_[starts, starts[rng.random(len(starts)) < 0.15] + 1]
        track = track.copy()
        track[lost[(lost > 0) & (lost < n_points - 1)]] = np.nan
    return track
