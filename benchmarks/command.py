"""Time ``anodiff analyze`` from file to figure: ``python -m benchmarks.command [N_ROWS ...]``."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import anodiff

SHAPES = [(3, 20, 0.0), (10, 200, 0.02), (1000, 1000, 0.0)]  # shortest, longest, share missing


def write_film(path: Path, n_rows: int, shortest: int, longest: int, missing: float) -> None:
    rng = np.random.default_rng(2027)
    n_tracks = max(1, 2 * n_rows // (shortest + longest))
    clean = anodiff.simulate("fbm", 0.8, longest - 1, n_tracks=n_tracks, dim=2, rng=rng)
    seen = anodiff.observe(
        clean * rng.uniform(0.5, 2, (n_tracks, 1, 1)), noise=0.3, missing=missing, rng=rng
    )
    lengths = rng.integers(shortest, longest, (n_tracks, 1), endpoint=True)
    track, age = np.nonzero((np.arange(longest) < lengths) & np.isfinite(seen[..., 0]))
    table = pd.DataFrame({"track": track, "frame": age + rng.integers(0, 5000, n_tracks)[track]})
    table[["x", "y"]] = seen[track, age].round(4)
    table.to_csv(path, index=False)


def run(path: Path) -> tuple[float, float]:
    """Return the seconds, and the peak of the memory of all processes together in MB."""
    command = [
        Path(sys.executable).with_name("anodiff"),
        "analyze",
        path,
        "--out",
        path.parent / "out",
    ]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.1)
    if process.returncode:
        sys.exit("the command failed")
    return time.perf_counter() - start, peak / 1e6


if __name__ == "__main__":
    print("| rows | points a track | missing | reading, s | the command, s | peak MB |")
    print("|--:|---|---|--:|--:|--:|")
    for n_rows in map(int, sys.argv[1:] or [1000, 10**6]):
        for shortest, longest, missing in SHAPES:
            with tempfile.TemporaryDirectory() as folder:
                write_film(path := Path(folder, "film.csv"), n_rows, shortest, longest, missing)
                start = time.perf_counter()
                anodiff.read_tracks(path)
                reading = time.perf_counter() - start
                total, memory = run(path)
            film = f"{n_rows:,} | {shortest} to {longest} | {missing:.0%}"
            print(f"| {film} | {reading:.2f} | {total:.0f} | {memory:.0f} |", flush=True)
