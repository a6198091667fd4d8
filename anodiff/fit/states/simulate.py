"""Simulate the fitted states, in the frames of real tracks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit

from anodiff.fit.states.forward import passes
from anodiff.fit.states.model import LEAST_NOISE, Model
from anodiff.fit.states.result import States
from anodiff.fit.states.steps import Steps
from anodiff.models.anomalous import random_directions
from anodiff.models.camera import step_acvf
from anodiff.models.gaussian import gaussian_steps
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array


def simulate_like(found: States, tracks: Tracks, rng: np.random.Generator) -> Iterator[Tracks]:
    """Yield these tracks with positions drawn from the states, for a check of the fit.

    The fit does not say what a run keeps of the last one's direction, so each case is drawn.
    """
    for keeps in ("nothing", "heading", "line")[: 3 if found.states.speed.notna().any() else 1]:
        yield with_states(found, tracks, rng, keeps)[0]


def with_states(
    found: States, tracks: Tracks, rng: np.random.Generator, keeps: str = "nothing"
) -> tuple[Tracks, Array]:
    """Also return the state in which each point's next step starts, or -1."""
    model, axes, steps = found.fitted.model, found.fitted.axes, found.fitted.steps(tracks)
    spans, before = steps.spans[steps.span], steps.ends - 1
    starts, (nodes, fresh) = spans.cumsum() - spans, _chain(model, steps, rng)
    tick = tracks.calibration.interval * tracks.stride()
    speeds = np.nan_to_num(found.states.speed) * tick / steps.unit
    visit = fresh.cumsum() - 1
    ways = random_directions(visit[-1] + 1, axes.sum(), rng)
    own = ways[visit if keeps == "nothing" else steps.first.cumsum().repeat(spans) - 1]
    own *= rng.choice([1, -1 if keeps == "line" else 1], len(ways))[visit, None]
    moves = np.add.reduceat(_visits(model, nodes, fresh, speeds, own, rng), starts)
    variances = model.noises(model.values) @ model.blend - LEAST_NOISE - steps.pixel**2 / 6
    noise = rng.standard_normal((len(tracks.track_index), axes.sum()))
    sizes = np.zeros((len(noise), 1))
    sizes[before, 0] = sizes[steps.ends, 0] = np.sqrt(variances.clip(0))[nodes[starts]]
    moves += np.diff(sizes * noise, axis=0)[before]
    # A step beyond the search radius is never seen: it gives way to another from the same node.
    far = np.linalg.norm(moves, axis=1) > steps.radii[steps.span]
    for node in np.unique(nodes[starts][far]):
        if (others := moves[(own := nodes[starts] == node) & ~far]).size:
            moves[own & far] = rng.choice(others, np.sum(own & far))
    path, states = np.zeros_like(noise), np.full(len(noise), -1)
    path[steps.ends], states[before] = moves, model.members[0].argmax(axis=1)[nodes[starts]]
    path = path.cumsum(axis=0)
    if steps.pixel:
        path = steps.pixel * np.round(path / steps.pixel)
    first, positions = tracks.first_points(), tracks.positions.copy()
    positions[:, axes] = positions[first][:, axes] + steps.unit * (path - path[first])
    return replace(tracks, positions=positions), states


def _chain(model: Model, steps: Steps, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw each frame's node, and mark where visits start.

    A track's length depends on its state. So its first node is drawn from the real track's
    posterior, and the chain is conditioned on staying in focus (Doob's h-transform).
    """
    matrices = model.matrices(model.values[None], steps)
    found = passes(model, matrices, steps)
    chances = np.vstack([each.posterior[steps.first[each.chunk]].sum(axis=1) for each in found])
    lengths = np.add.reduceat(steps.spans[steps.span], np.flatnonzero(steps.first))
    starts, keep = lengths.cumsum() - lengths, matrices.keep[0, 0]
    moves = np.column_stack([matrices.enter[0, 0][model.hubs], keep])  # the last is to stay
    lasts, ends = np.exp(matrices.weights[0, -2:, 0])
    future = [lasts * ends]  # the chance that a track ends after so many more frames
    for _ in range(lengths.max()):
        ahead = lasts * (moves[:, :-1] @ future[-1] + keep * future[-1])
        future.append(ahead / ahead.max() + 1e-100)
    nodes, fresh = np.empty(lengths.sum(), int), np.ones(lengths.sum(), bool)
    nodes[starts], futures = _draw(chances, rng), np.array(future)
    for age in range(1, lengths.max()):
        at, ahead = starts[lengths > age] + age, futures[lengths[lengths > age] - age - 1]
        last = nodes[at - 1]
        drawn = _draw(moves[last] * np.c_[ahead, ahead[np.arange(len(at)), last]], rng)
        fresh[at] = drawn < len(keep)
        nodes[at] = np.where(fresh[at], drawn, last)
    return nodes, fresh


def _draw(weights: Array, rng: np.random.Generator) -> Array:
    total = weights.cumsum(axis=1)
    return (total < rng.random((len(total), 1)) * total[:, -1:]).sum(axis=1)


def _visits(
    model: Model, nodes: Array, fresh: Array, speeds: Array, ways: Array, rng: np.random.Generator
) -> Array:
    """Draw blurred steps, which forget their past at each visit's start. Runs have one speed."""
    starts, moves, dim = np.flatnonzero(fresh), np.empty(ways.shape), ways.shape[1]
    lengths = np.diff(starts, append=len(nodes))
    powers = np.ceil(np.log2(lengths + 1)).astype(int)  # visits of like length are drawn together
    lags, runs = np.arange(2 ** powers.max() + 2), model.laws[model.owners] == "run"
    variance, shape = model.motions(model.values)
    msd = model.blend.T @ model.msd(model.values[None], lags)[0]
    msd[: len(runs)] -= np.outer(runs * variance * expit(shape), lags**2)
    for power in np.unique(powers):
        rows, ages = powers == power, np.arange(2**power + 1)
        acvf = step_acvf(msd[:, : 2**power + 2])[nodes[starts[rows]]].repeat(dim, axis=0)
        drawn = gaussian_steps(acvf, len(acvf), rng).reshape(rows.sum(), dim, -1)
        used = ages < lengths[rows, None]
        moves[(starts[rows, None] + ages)[used]] = drawn.swapaxes(1, 2)[used]
    speeds = np.pad(runs * speeds[model.owners], (0, len(msd) - len(runs)))
    return moves + speeds[nodes, None] * ways
