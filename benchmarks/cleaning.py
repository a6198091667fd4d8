"""Measure what cleaning detects, and what it changes by mistake.

Run it with ``python -m benchmarks.cleaning``. The tests of cleaning use its simulators too.
Unless stated otherwise, lengths are in units of a typical step, and tracks are arrays of shape
(n_tracks, n_points, dim).
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

import anodiff
from anodiff.io.cleaning.clean import prepare
from anodiff.models.anomalous import random_directions
from anodiff.utils.validation import Array

# A simulator takes the number of tracks, the number of points in each, and a random generator.
Simulator = Callable[[int, int, Generator], Array]

# For each layout of the tests of wrong links: the number of movies, of tracks in a movie, and of
# points in a track. The "short" tracks are then truncated to between 4 and 40 points.
LAYOUTS = {"long": (4, 150, 100), "short": (4, 2000, 40), "single": (100, 1, 200)}

# The fraction of links that are made wrong, and the range of their lengths.
WRONG_LINK_RATE = 0.015
WRONG_LINK_LENGTHS = (6, 20)

# The tests of drift use this many movies of each size, given as (n_tracks, n_points).
N_DRIFT_MOVIES = 20
DRIFT_SIZES = ((12, 200), (40, 50), (500, 8))

# The speeds of the stage and of the motors, in steps per frame.
DRIFT_SPEED = 2
MOTOR_SPEED = 3


def noisy_model(name: str, alpha: float, noise: float = 0.3, dim: int = 2) -> Simulator:
    """Return a simulator of one of the models of `anodiff.simulate`, with localisation error."""

    def simulate(n_tracks: int, n_points: int, rng: Generator) -> Array:
        tracks = anodiff.simulate(name, alpha, n_points - 1, n_tracks=n_tracks, dim=dim, rng=rng)
        return anodiff.observe(tracks, noise=noise, rng=rng)

    return simulate


brownian = noisy_model("fbm", 1)


def unequal_brownian(decades: float) -> Simulator:
    """Return a simulator of Brownian tracks whose step sizes span this many powers of ten."""

    def simulate(n_tracks: int, n_points: int, rng: Generator) -> Array:
        tracks = brownian(n_tracks, n_points, rng)
        log_scales = decades * rng.uniform(-0.5, 0.5, (n_tracks, 1, 1))
        return tracks * 10**log_scales

    return simulate


def switching(free_fraction: float, free_dwell_time: float) -> Simulator:
    """Return a simulator of molecules that switch between a bound and a free state.

    The dwell time is in frames, and lengths are in units of a free step.
    """
    bound_diffusivity = 0.01  # µm²/s
    free_diffusivity = 0.5  # µm²/s
    frame_interval = 0.02  # s
    localisation_error = 0.025  # µm

    bound_step = np.sqrt(bound_diffusivity / free_diffusivity)
    noise = localisation_error / np.sqrt(2 * free_diffusivity * frame_interval)
    binding_probability = 1 / free_dwell_time
    release_probability = free_fraction / (1 - free_fraction) / free_dwell_time

    def simulate(n_tracks: int, n_points: int, rng: Generator) -> Array:
        is_free = np.empty((n_tracks, n_points), bool)
        is_free[:, 0] = rng.random(n_tracks) < free_fraction
        for frame in range(1, n_points):
            was_free = is_free[:, frame - 1]
            switch_probability = np.where(was_free, binding_probability, release_probability)
            switches = rng.random(n_tracks) < switch_probability
            is_free[:, frame] = was_free ^ switches

        step_sizes = np.where(is_free, 1, bound_step)
        steps = step_sizes[..., None] * rng.normal(size=(n_tracks, n_points, 2))
        return anodiff.observe(steps.cumsum(axis=1), noise=noise, rng=rng)

    return simulate


def directed(n_tracks: int, n_points: int, rng: Generator) -> Array:
    """Simulate Brownian tracks, each with a speed of 1 in its own random direction."""
    velocities = random_directions(n_tracks, 2, rng)
    lines = velocities[:, None] * np.arange(n_points)[:, None]
    return brownian(n_tracks, n_points, rng) + lines


def brownian_with_one_erratic_track(n_tracks: int, n_points: int, rng: Generator) -> Array:
    tracks = brownian(n_tracks, n_points, rng)
    erratic = noisy_model("attm", 0.7)(1, n_points, rng)
    tracks[0] = 1000 * erratic[0]
    return tracks


def brownian_in_whole_pixels(n_tracks: int, n_points: int, rng: Generator) -> Array:
    return np.round(0.4 * brownian(n_tracks, n_points, rng))


MOTIONS: dict[str, Simulator] = {
    "Brownian": brownian,
    "Brownian, in a line": noisy_model("fbm", 1, dim=1),
    "Brownian, D spans 10-fold": unequal_brownian(0.5),
    "Brownian, unrelated scales": unequal_brownian(6),
    "Brownian, one erratic track": brownian_with_one_erratic_track,
    "Brownian, whole pixels": brownian_in_whole_pixels,
    "FBM, 0.4": noisy_model("fbm", 0.4),
    "FBM, 1.6": noisy_model("fbm", 1.6),
    "directed": directed,
    "switching, 50 % free": switching(0.5, 10),
    "switching, 5 % free": switching(0.05, 2),
    "CTRW, 0.2": noisy_model("ctrw", 0.2, noise=0.05),
    "CTRW, 0.6": noisy_model("ctrw", 0.6, noise=0.1),
    "CTRW, no noise": noisy_model("ctrw", 0.5, noise=0),
    "ATTM, 0.3": noisy_model("attm", 0.3, noise=0.02),
    "ATTM, 0.7": noisy_model("attm", 0.7, noise=0.1),
    "ATTM, no noise": noisy_model("attm", 0.6, noise=0),
    "SBM, 0.3": noisy_model("sbm", 0.3, noise=0.02),
    "Lévy walk": noisy_model("lw", 1.5, noise=0.1),
}


def motors(n_tracks: int, n_points: int, spread: float, rng: Generator, dim: int = 2) -> Array:
    """Simulate Brownian tracks that move along x, with speeds of standard deviation `spread`."""
    steps = rng.normal(size=(n_tracks, n_points, dim))
    steps[..., 0] += rng.normal(MOTOR_SPEED, spread, (n_tracks, 1))
    return steps.cumsum(axis=1)


def simulate_movies(simulate: Simulator, layout: str, rng: Generator) -> Iterator[Array]:
    """Yield the tracks of each movie in one of the `LAYOUTS`."""
    n_movies, n_tracks, n_points = LAYOUTS[layout]
    for _ in range(n_movies):
        tracks = simulate(n_tracks, n_points, rng)
        if layout == "short":
            lengths = 3 + rng.geometric(1 / 6, (n_tracks, 1))
            tracks[np.arange(n_points) >= lengths] = np.nan
        yield tracks


def add_wrong_links(tracks: Array, rng: Generator) -> tuple[Array, Array]:
    """Return the tracks with wrong links, and a mask of the points that those links reach.

    Half of the wrong links displace one point, and the others displace the rest of the track.
    """
    n_tracks, n_points, dim = tracks.shape
    has_link = ~np.isnan(tracks[..., 0]) & (np.arange(n_points) > 0)
    is_wrong = has_link & (rng.random((n_tracks, n_points)) < WRONG_LINK_RATE)

    directions = random_directions(is_wrong.size, dim, rng).reshape(tracks.shape)
    lengths = is_wrong * rng.uniform(*WRONG_LINK_LENGTHS, (n_tracks, n_points))
    offsets = directions * lengths[..., None]

    is_lasting = rng.random((n_tracks, n_points, 1)) < 0.5
    lasting_offsets = np.cumsum(offsets * is_lasting, axis=1)
    brief_offsets = offsets * ~is_lasting
    return tracks + lasting_offsets + brief_offsets, is_wrong


def add_pixel_locking(tracks: Array, pixel: float, factor: float) -> Array:
    """Multiply each position's offset from the centre of its pixel by `factor`."""
    centres = pixel * np.round(tracks / pixel)
    return centres + factor * (tracks - centres)


def changed_points(tracks: Array) -> Array:
    """Mark the points that cleaning drops, or cuts from the previous point."""
    cleaned = prepare(tracks, clean=["absent", "jumps"])
    kept_points = (cleaned.names[cleaned.track_index], cleaned.frames)

    is_changed = ~np.isnan(tracks[..., 0])
    is_changed[kept_points] = False if cleaned.cuts is None else cleaned.cuts
    return is_changed


def cleaning_findings(tracks: Any, **options: Any) -> dict[str, Any]:
    """Clean the tracks, and return the values of each finding by its code."""
    return {finding.code: finding.values for finding in prepare(tracks, **options).findings}


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def score_wrong_links(simulate: Simulator, layout: str, rng: Generator) -> tuple[float, float, int]:
    """Clean movies with and without wrong links.

    Returns the fraction of correct tracks that were changed, the fraction of wrong links that were
    found, and the number of movies with a false drift, flow or pixel locking.
    """
    n_tracks = n_changed = n_wrong = n_found = n_false_findings = 0
    for tracks in simulate_movies(simulate, layout, rng):
        n_tracks += len(tracks)
        n_changed += changed_points(tracks).any(axis=1).sum()
        if cleaning_findings(tracks).keys() & {"drift", "flow", "pixel_locking"}:
            n_false_findings += 1

        mislinked, is_wrong = add_wrong_links(tracks, rng)
        n_wrong += is_wrong.sum()
        n_found += changed_points(mislinked)[is_wrong].sum()
    return n_changed / n_tracks, n_found / n_wrong, n_false_findings


def score_drift(
    simulate: Simulator, n_tracks: int, n_points: int, rng: Generator
) -> tuple[int, int, int]:
    """Clean movies with a steady drift, and with a wandering one.

    Returns the numbers of steady and of wandering drifts that were removed, and the number of
    confidence intervals that contain the speed of the steady drift.
    """
    n_steady = n_wandering = n_covered = 0
    for _ in range(N_DRIFT_MOVIES):
        tracks = simulate(n_tracks, n_points, rng)
        steady = np.zeros(tracks.shape[1:])
        steady[:, 0] = DRIFT_SPEED * np.arange(n_points)
        wandering = steady + DRIFT_SPEED * rng.normal(size=steady.shape).cumsum(axis=0)

        drift = cleaning_findings(tracks + steady).get("drift")
        if drift is not None:
            n_steady += 1
            if drift["low"] < DRIFT_SPEED < drift["high"]:
                n_covered += 1
        if "drift" in cleaning_findings(tracks + wandering):
            n_wandering += 1
    return n_steady, n_wandering, n_covered


def report_wrong_links(rng: Generator) -> None:
    print("Tracks changed by mistake, and wrong links found, in movies of long tracks,")
    print("of short tracks and of a single track\n")
    print("| motion | long | found | short | found | single | found | false drifts or locking |")
    print("|---" + "|--:" * 7 + "|")
    for name, simulate in MOTIONS.items():
        cells = []
        total_false_findings = 0
        for layout in LAYOUTS:
            changed, found, n_false_findings = score_wrong_links(simulate, layout, rng)
            cells += [f"{changed:.2%}", f"{found:.0%}"]
            total_false_findings += n_false_findings
        print_row(name, *cells, total_false_findings)


def report_drift(rng: Generator) -> None:
    print(f"\nOut of {N_DRIFT_MOVIES} movies: steady drifts removed, wandering drifts removed,")
    print("and confidence intervals that contain the true speed\n")
    headings = [f"{n_tracks} tracks of {n_points} points" for n_tracks, n_points in DRIFT_SIZES]
    print_row("motion", *headings)
    print("|---" + "|--:" * len(headings) + "|")
    for name, simulate in MOTIONS.items():
        cells = []
        for n_tracks, n_points in DRIFT_SIZES:
            counts = score_drift(simulate, n_tracks, n_points, rng)
            cells.append(", ".join(map(str, counts)))
        print_row(name, *cells)


def report_flow(rng: Generator) -> None:
    spreads = (0, 0.2, 0.5, 1)
    print(f"\nOut of {N_DRIFT_MOVIES} movies of motors: the number whose common motion was kept,")
    print(f"for speeds with standard deviations of {spreads} steps per frame\n")
    for n_tracks, n_points in DRIFT_SIZES:
        counts = []
        for spread in spreads:
            movies = [motors(n_tracks, n_points, spread, rng) for _ in range(N_DRIFT_MOVIES)]
            counts.append(sum("flow" in cleaning_findings(tracks) for tracks in movies))
        print(f"{n_tracks} tracks of {n_points} points: {counts}")


def report_time(rng: Generator) -> None:
    print("\nCPU time to clean a table with wrong links and a drift\n")
    for n_tracks, n_points in ((100_000, 10), (1000, 1000)):
        mislinked, _ = add_wrong_links(brownian(n_tracks, n_points, rng), rng)
        drifting = mislinked + 0.3 * np.arange(n_points)[:, None]
        table = prepare(drifting, clean=False).to_table()

        start = time.process_time()
        prepare(table)
        seconds = time.process_time() - start
        print(f"{n_tracks:,} tracks of {n_points:,} points: {seconds:.2f} s")


def main() -> None:
    rng = np.random.default_rng(2027)
    report_wrong_links(rng)
    report_drift(rng)
    report_flow(rng)
    report_time(rng)


if __name__ == "__main__":
    main()
