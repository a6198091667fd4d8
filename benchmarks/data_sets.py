"""Films of known motion, for testing `identify`. They share no code with its own models."""

from typing import Any

import numpy as np
from scipy.signal import lfilter

import anodiff

SUBSTEPS = 8
ORDINARY = ("immobile", "brownian", "spread", "bound", "switching", "well", "corral", "directed")
ORDINARY += ("persistent", "persistent, diffusing", "swimming", "tumbling")
SETTLING = ("binding", "binding, spread", "three states", "release")
ANOMALOUS = ("fbm", "attm", "ctrw", "lw", "sbm")
MOTION = {"spread": "brownian", "bound": "states", "switching": "states", "well": "confined"}
MOTION |= {"corral": "confined", "persistent, diffusing": "persistent"}
MOTION |= {"swimming": "persistent", "tumbling": "persistent"}


def simulate_paths(kind: str, n_tracks: int, n_frames: int, dim: int, rng: Any) -> tuple[Any, dict]:
    """Return positions at every substep, for steps of about 1, and the true parameters."""
    shape, h = (n_tracks, n_frames * SUBSTEPS + 1, dim), 1 / SUBSTEPS
    kicks, time = rng.normal(0, np.sqrt(h), shape), rng.uniform(4, 20)

    def relaxing(variance: float) -> Any:
        memory, pushes = np.exp(-h / time), rng.normal(0, np.sqrt(variance), shape)
        pushes[:, 1:] *= np.sqrt(1 - memory**2)
        return lfilter([1], [1, -memory], pushes, axis=1)

    if kind == "immobile":
        return 0 * kicks, {}
    if kind == "brownian":
        return kicks.cumsum(axis=1), {"diffusivity": 0.5}
    if kind == "spread":
        sizes = rng.lognormal(-0.125, 0.5, (n_tracks, 1, 1))
        return np.sqrt(sizes) * kicks.cumsum(axis=1), {"diffusivity": 0.5}
    if kind == "bound":
        return (rng.random((n_tracks, 1, 1)) > 0.3) * kicks.cumsum(axis=1), {"diffusivity": 0.35}
    if kind == "switching":
        flips = rng.random(shape[:2]) < h / time
        flips[:, 0] = rng.random(n_tracks) < 0.5
        sizes = np.where(flips.cumsum(axis=1) % 2, 0.15, 1)[..., None]
        return (sizes * kicks).cumsum(axis=1), {"diffusivity": (1 + 0.15**2) / 4}
    if kind in ("well", "corral"):
        truth = {"diffusivity": 0.5, "relaxation_time": time}
        if kind == "well":
            return relaxing(time / 2), truth | {"radius": np.sqrt(dim * time / 2)}
        side = np.pi * np.sqrt(time / 2)
        free = kicks.cumsum(axis=1) + rng.uniform(0, side, (n_tracks, 1, dim))
        return np.abs(free % (2 * side) - side), truth | {"radius": side * np.sqrt(dim / 12)}
    if kind == "directed":
        speed, heading = np.exp(rng.uniform(np.log(0.3), 0.4)), rng.normal(size=(n_tracks, 1, dim))
        velocity = speed * heading / np.linalg.norm(heading, axis=2, keepdims=True)
        return (kicks + h * velocity).cumsum(axis=1), {"speed": speed, "diffusivity": 0.5}
    if kind.startswith("persistent"):
        diffusing = kind != "persistent"
        variance = 0.5 if diffusing else 1
        truth = {"persistence_time": time, "diffusivity": variance * time + diffusing / 4}
        return (h * relaxing(variance) + diffusing * kicks / 2**0.5).cumsum(axis=1), truth
    if kind in ("swimming", "tumbling"):  # at one speed, turning little by little or all at once
        heading, run = rng.normal(size=(n_tracks, dim)), np.empty(shape)
        for step in range(shape[1]):
            heading /= np.linalg.norm(heading, axis=1, keepdims=True)
            run[:, step] = heading * np.sqrt(dim) * h
            if kind == "swimming" and dim > 1:
                heading += kicks[:, step] * np.sqrt(2 / (dim - 1) / time)
            else:
                heading = np.where(rng.random((n_tracks, 1)) < h / time, kicks[:, step], heading)
        return run.cumsum(axis=1), {"persistence_time": time, "diffusivity": time}
    low, high = rng.uniform(0.4, 0.7), rng.uniform(1.3, 1.7)
    alpha = high if kind == "lw" or (kind in ("fbm", "sbm") and rng.random() < 0.5) else low
    fine = anodiff.simulate(kind, alpha, shape[1] - 1, n_tracks=n_tracks, dim=dim, rng=rng)
    return fine / np.diff(fine[:, ::SUBSTEPS], axis=1).std(), {"alpha": alpha}


def simulate_settling_states(kind: str, long: bool, rng: Any, dim: int = 2) -> Any:
    """Film Brownian states whose tracks all begin in one of them, as if they came into focus."""
    n_tracks, n_frames = (150, 100) if long else (2000, 40)
    sizes = [1, *[rng.uniform(0.25, 0.5)] * (kind == "three states"), rng.uniform(0, 0.2)]
    n = len(sizes)
    flow = np.exp(rng.uniform(np.log(0.01), np.log(0.3), (n, n))) / (n - 1) * (1 - np.eye(n))
    change = (flow / SUBSTEPS + np.diag(1 - flow.sum(axis=1) / SUBSTEPS)).cumsum(axis=1)[:, :-1]
    state = np.full((n_tracks, n_frames * SUBSTEPS + 1), n - 1 if kind == "release" else 0)
    for t in range(n_frames * SUBSTEPS):
        state[:, t + 1] = (rng.random((n_tracks, 1)) > change[state[:, t]]).sum(axis=1)
    own = rng.lognormal(0, 0.25 * (kind == "binding, spread"), (n_tracks, 1))
    kicks = rng.normal(size=(*state.shape, dim)) * (own * np.take(sizes, state))[..., None]
    return _filmed(kicks.cumsum(axis=1) / SUBSTEPS**0.5, long, 0.2, 1, rng)


def simulate_data_set(
    kind: str,
    long: bool,
    rng: Any,
    dim: int = 2,
    noise: Any = 0.3,
    share: float = 1.0,
    exposure: float = 1,
) -> tuple[Any, dict]:
    """Film 150 tracks of 100 points, or 2,000 of 4 to 40 with a mean of 9."""
    n_tracks, n_frames = (int(150 * share), 100) if long else (int(2000 * share), 40)
    fine, truth = simulate_paths(kind, n_tracks, n_frames, dim, rng)
    return _filmed(fine, long, noise, exposure, rng), truth | {"noise": np.mean(noise)}


def _filmed(fine: Any, long: bool, noise: Any, exposure: float, rng: Any) -> Any:
    n_tracks, n_frames, dim = len(fine), fine.shape[1] // SUBSTEPS, fine.shape[2]
    seen = anodiff.observe(fine, exposure=exposure, substeps=SUBSTEPS)
    seen += noise * rng.standard_normal(seen.shape)
    seen = seen[:, :n_frames]
    if not long:
        seen[np.arange(n_frames) >= 3 + rng.geometric(1 / 6, (n_tracks, 1))] = np.nan
    return seen + rng.uniform(100, 900, (n_tracks, 1, dim))
