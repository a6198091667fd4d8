"""Time ``anodiff analyze`` from file to report: ``python -m benchmarks.command [N_ROWS ...]``.

The first table is for one file of each size. The second is for many small files.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

import anodiff

SEED = 2027
DEFAULT_SIZES = (1000, 1_000_000)  # rows
N_SMALL_FILES = (50, 200)
SMALL_FILE_ROWS = 300
MEMORY_SAMPLING_INTERVAL = 0.1  # seconds


class TrackShape(NamedTuple):
    """The range of the tracks' lengths, and the fraction of their points that are missing."""

    shortest: int
    longest: int
    missing: float = 0.0


SHAPES = [TrackShape(3, 20), TrackShape(10, 200, missing=0.02), TrackShape(1000, 1000)]


def write_movie(path: Path, n_rows: int, shape: TrackShape, seed: int = SEED) -> None:
    """Write about `n_rows` points of noisy FBM, in tracks that differ in size and in start."""
    rng = np.random.default_rng(seed)
    n_tracks = max(1, 2 * n_rows // (shape.shortest + shape.longest))
    true = anodiff.simulate("fbm", 0.8, shape.longest - 1, n_tracks=n_tracks, dim=2, rng=rng)
    sizes = rng.uniform(0.5, 2, (n_tracks, 1, 1))
    observed = anodiff.observe(true * sizes, noise=0.3, missing=shape.missing, rng=rng)

    lengths = rng.integers(shape.shortest, shape.longest, (n_tracks, 1), endpoint=True)
    is_kept = (np.arange(shape.longest) < lengths) & np.isfinite(observed[..., 0])
    track, age = np.nonzero(is_kept)
    first_frames = rng.integers(0, 5000, n_tracks)

    table = pd.DataFrame({"track": track, "frame": age + first_frames[track]})
    table[["x", "y"]] = observed[track, age].round(4)
    table.to_csv(path, index=False)


def measure_command(*paths: Path) -> str:
    """Run the command. Return its seconds, CPU seconds and peak memory in MB, as table cells."""
    program = Path(sys.executable).with_name("anodiff")
    command = [program, "analyze", *paths, "--out", paths[0].parent / "out"]
    start = time.perf_counter()
    cpu_at_start = cpu_seconds_of_children()

    peak_bytes = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, memory_with_children(process))
            time.sleep(MEMORY_SAMPLING_INTERVAL)
    if process.returncode:
        sys.exit("The command failed.")

    seconds = time.perf_counter() - start
    cpu_seconds = cpu_seconds_of_children() - cpu_at_start
    return f"{seconds:.0f} | {cpu_seconds:.0f} | {peak_bytes / 1e6:.0f}"


def cpu_seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def memory_with_children(process: psutil.Process) -> int:
    """Return the resident bytes of a process and its children, or 0 if one has just ended."""
    try:
        processes = [process, *process.children(recursive=True)]
        return sum(each.memory_info().rss for each in processes)
    except psutil.NoSuchProcess:
        return 0


def time_one_file(n_rows: int, shape: TrackShape) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "movie.csv")
        write_movie(path, n_rows, shape)
        start = time.perf_counter()
        anodiff.read_tracks(path)
        reading_seconds = time.perf_counter() - start
        cost = measure_command(path)
    movie = f"{n_rows:,} | {shape.shortest} to {shape.longest} | {shape.missing:.0%}"
    print(f"| {movie} | {reading_seconds:.2f} | {cost} |", flush=True)


def time_many_files(n_files: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        conditions = [Path(folder, "control"), Path(folder, "treated")]
        paths = [conditions[number % 2] / f"{number}.csv" for number in range(n_files)]
        for seed, path in enumerate(paths):
            path.parent.mkdir(exist_ok=True)
            write_movie(path, SMALL_FILE_ROWS, TrackShape(20, 20), seed)
        print(f"| {n_files} | two folders | {measure_command(*conditions)} |", flush=True)
        print(f"| {n_files} | a condition each | {measure_command(*paths)} |", flush=True)


def main(sizes: list[int]) -> None:
    print("| rows | points a track | missing | reading, s | the command, s | CPU s | peak MB |")
    print("|--:|---|---|--:|--:|--:|--:|")
    for n_rows in sizes:
        for shape in SHAPES:
            time_one_file(n_rows, shape)

    print(f"\n| files of {SMALL_FILE_ROWS} rows | given as | the command, s | CPU s | peak MB |")
    print("|--:|---|--:|--:|--:|")
    for n_files in N_SMALL_FILES:
        time_many_files(n_files)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:] or DEFAULT_SIZES])
