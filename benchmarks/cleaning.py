"""What cleaning finds, and what it does by mistake: ``python -m benchmarks.cleaning``."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.models.anomalous import random_directions
from anodiff.utils.validation import Array

N_FILMS = 4
Motion = Callable[[int, int, Generator], Array]


def model(name: str, alpha: float, noise: float = 0.3, dim: int = 2) -> Motion:
    def film(n_tracks: int, n_points: int, rng: Generator) -> Array:
        tracks = anodiff.simulate(name, alpha, n_points - 1, n_tracks=n_tracks, dim=dim, rng=rng)
        return anodiff.observe(tracks, noise=noise, rng=rng)

    return film


def scaled(decades: float) -> Motion:
    """Brownian tracks whose step sizes span so many decades."""
    return lambda n_tracks, n_points, rng: (
        model("fbm", 1)(n_tracks, n_points, rng)
        * 10 ** (decades * rng.uniform(-0.5, 0.5, (n_tracks, 1, 1)))
    )


def switching(free_share: float, free_frames: float) -> Motion:
    """D of 0.01 and 0.5 µm²/s at 20 ms, with 25 nm of noise, in units of a free step."""

    def film(n_tracks: int, n_points: int, rng: Generator) -> Array:
        free = [rng.random(n_tracks) < free_share]
        for _ in range(n_points - 1):
            leaving = np.where(free[-1], 1, free_share / (1 - free_share)) / free_frames
            free.append(free[-1] ^ (rng.random(n_tracks) < leaving))
        sizes = np.where(np.transpose(free), 1, np.sqrt(0.01 / 0.5))[..., None]
        tracks = np.cumsum(sizes * rng.normal(size=(n_tracks, n_points, 2)), axis=1)
        return anodiff.observe(tracks, noise=0.025 / np.sqrt(2 * 0.5 * 0.02), rng=rng)

    return film


def directed(n_tracks: int, n_points: int, rng: Generator) -> Array:
    lines = random_directions(n_tracks, 2, rng)[:, None] * np.arange(n_points)[:, None]
    return model("fbm", 1)(n_tracks, n_points, rng) + lines


def with_wild_track(n_tracks: int, n_points: int, rng: Generator) -> Array:
    tracks = model("fbm", 1)(n_tracks, n_points, rng)
    tracks[0] = 1000 * model("attm", 0.7)(1, n_points, rng)[0]
    return tracks


MOTIONS: dict[str, Motion] = {
    "Brownian": model("fbm", 1),
    "Brownian, in a line": model("fbm", 1, dim=1),
    "Brownian, D spans 10-fold": scaled(0.5),
    "Brownian, unrelated scales": scaled(6),
    "Brownian, one wild track": with_wild_track,
    "Brownian, whole pixels": lambda *size: np.round(0.4 * model("fbm", 1)(*size)),
    "FBM, 0.4": model("fbm", 0.4),
    "FBM, 1.6": model("fbm", 1.6),
    "directed": directed,
    "switching, 50 % free": switching(0.5, 10),
    "switching, 5 % free": switching(0.05, 2),
    "CTRW, 0.2": model("ctrw", 0.2, noise=0.05),
    "CTRW, 0.6": model("ctrw", 0.6, noise=0.1),
    "CTRW, no noise": model("ctrw", 0.5, noise=0),
    "ATTM, 0.3": model("attm", 0.3, noise=0.02),
    "ATTM, 0.7": model("attm", 0.7, noise=0.1),
    "ATTM, no noise": model("attm", 0.6, noise=0),
    "SBM, 0.3": model("sbm", 0.3, noise=0.02),
    "Lévy walk": model("lw", 1.5, noise=0.1),
}


def films(motion: Motion, shape: str, rng: Generator) -> Iterator[Array]:
    """Yield films of 150 tracks of 100 points, of 2,000 of 4 to 40, or of one of 200."""
    for _ in range(100 if shape == "one" else N_FILMS):
        tracks = motion(*{"long": (150, 100), "short": (2000, 40), "one": (1, 200)}[shape], rng)
        if shape == "short":
            tracks[np.arange(40) >= 3 + rng.geometric(1 / 6, (2000, 1))] = np.nan
        yield tracks


def mislink(tracks: Array, rng: Generator) -> tuple[Array, Array]:
    """Make 1.5 % of the links wrong by 6 to 20 steps; half of them last for one point."""
    shape = tracks.shape[:2]
    wrong = (rng.random(shape) < 0.015) & (np.arange(shape[1]) > 0) & ~np.isnan(tracks[..., 0])
    ways = random_directions(wrong.size, tracks.shape[2], rng).reshape(tracks.shape)
    offsets = ways * (wrong * rng.uniform(6, 20, shape))[..., None]
    lasting = rng.random((*shape, 1)) < 0.5
    return tracks + np.cumsum(offsets * lasting, axis=1) + offsets * ~lasting, wrong


def changed(tracks: Array) -> Array:
    """Mark the points that cleaning drops, or cuts from the one before."""
    found = prepare(tracks, clean=["absent", "jumps"])
    marks = ~np.isnan(tracks[..., 0])
    marks[found.names[found.track_index], found.frames] = (
        False if found.cuts is None else found.cuts
    )
    return marks


def codes(tracks: Array) -> set[str]:
    return {finding.code for finding in prepare(tracks).findings}


def motors(n_tracks: int, n_points: int, spread: float, rng: Generator, dim: int = 2) -> Array:
    """Brownian steps of 1, and along x a speed of 3 that scatters by `spread` between tracks."""
    steps = rng.normal(size=(n_tracks, n_points, dim))
    steps[..., 0] += rng.normal(3, spread, (n_tracks, 1))
    return steps.cumsum(axis=1)


def locked(tracks: Array, pixel: float, kept: float) -> Array:
    """Shrink each offset from a pixel's centre to the share `kept` of itself."""
    centres = pixel * np.round(tracks / pixel)
    return centres + kept * (tracks - centres)


def stage_row(name: str, rng: Generator, n_films: int = 20) -> str:
    """Count the drifts that are removed, and the intervals that hold a steady one's speed."""
    cells = [name]
    for n_tracks, n_points in ((12, 200), (40, 50), (500, 8)):
        removed = np.zeros(3, int)
        for _ in range(n_films):
            tracks = MOTIONS[name](n_tracks, n_points, rng)
            steady = np.arange(n_points)[:, None] * np.eye(tracks.shape[2])[0] * 2
            found = {f.code: f.values for f in prepare(tracks + steady).findings}.get("drift")
            wandering = steady + 2 * rng.normal(size=steady.shape).cumsum(axis=0)
            held = bool(found and found["low"] < 2 < found["high"])
            removed += bool(found), "drift" in codes(tracks + wandering), held
        cells.append(", ".join(map(str, removed)))
    return f"| {' | '.join(cells)} |"


def row(name: str, rng: Generator) -> str:
    cells, n_drifts = [name], 0
    for shape in ("long", "short", "one"):
        counts = np.zeros(4)
        for tracks in films(MOTIONS[name], shape, rng):
            linked, wrong = mislink(tracks, rng)
            counts += (
                changed(tracks).any(axis=1).sum(),
                len(tracks),
                changed(linked)[wrong].sum(),
                wrong.sum(),
            )
            n_drifts += bool(codes(tracks) & {"drift", "flow", "pixel_locking"})
        cells += [f"{counts[0] / counts[1]:.2%}", f"{counts[2] / counts[3]:.0%}"]
    return f"| {' | '.join(cells)} | {n_drifts} |"


if __name__ == "__main__":
    generator = np.random.default_rng(2027)
    print("Tracks changed by mistake, and wrong links found, in three kinds of film\n")
    print("| motion | long | found | short | found | alone | found | false drifts or locking |")
    print("|---" + "|--:" * 7 + "|")
    for motion_name in MOTIONS:
        print(row(motion_name, generator), flush=True)
    print("\nOf 20 films: steady drifts removed, wandering ones removed, intervals that hold\n")
    print("| motion | 12 tracks of 200 | 40 of 50 | 500 of 8 |\n|---|--:|--:|--:|")
    for motion_name in MOTIONS:
        print(stage_row(motion_name, generator), flush=True)
    print("\nOf 20 films of motors, those left in, as speeds scatter by 0, 0.2, 0.5 and 1 step\n")
    for size in ((12, 200), (40, 50), (500, 8)):
        kept = [
            sum("flow" in codes(motors(*size, spread, generator)) for _ in range(20))
            for spread in (0, 0.2, 0.5, 1)
        ]
        print(f"{size[0]} tracks of {size[1]} points: {kept}")
    for size in ((100_000, 10), (1000, 1000)):
        film = mislink(model("fbm", 1)(*size, generator), generator)[0]
        table = prepare(film + 0.3 * np.arange(size[1])[:, None], clean=False).to_table()
        start = time.process_time()
        prepare(table)
        print(f"{size[0]:,} tracks of {size[1]:,} points: {time.process_time() - start:.2f} s")
