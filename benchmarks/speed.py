"""Time the main functions, and the functions of other packages (peers) that do a similar job.

Usage: ``python -m benchmarks.speed PEERS_PYTHON``

PEERS_PYTHON is the interpreter of an environment made from benchmarks/requirements.txt. To time
bayesmsd too, set the variable BAYESMSD to the interpreter of an environment that has it.
`benchmarks.command` times the reading of files and the command line.
"""

import io
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from threadpoolctl import threadpool_limits

import anodiff
from benchmarks.timing import cpu_seconds

SEED = 2027

# A peer works on one track at a time, so its time for this many tracks can be scaled up.
PEER_TRACKS = 100

# The functions of `benchmarks.peers`, and how the table names them.
PEER_LABELS = {
    "imsd": "trackpy's MSD",
    "imsd_fit": "trackpy's MSD fit",
    "emsd_fit": "trackpy's ensemble MSD fit",
    "np_fit": "bayesmsd's `NPFit`",
    "whittle": "whittlehurst",
    "andi_fbm": "andi-datasets",
    "pmusic": "spectrum's `pmusic`",
}


class Input(NamedTuple):
    """A table of tracks or an array of series, and a label that gives its tracks × points."""

    label: str
    data: Any


class Case(NamedTuple):
    """One row of the table."""

    name: str
    input: Input
    peer: str | None = None  # a key of PEER_LABELS
    function: Callable[[Any], Any] | None = None  # by default, anodiff.<name>


def as_table(tracks: Any) -> pd.DataFrame:
    """Put two-dimensional tracks into a table, leaving out the points that are NaN."""
    lengths = [len(track) for track in tracks]
    table = pd.DataFrame({"track": np.arange(len(tracks)).repeat(lengths)})
    table["frame"] = table.groupby("track").cumcount()
    table[["x", "y"]] = np.vstack(tracks)
    return table.dropna(ignore_index=True)


def simulate_table(
    rng: Generator,
    alpha: float,
    n_tracks: int,
    n_points: tuple[int, int],
    noise: float = 0.3,
    missing: float = 0,
) -> pd.DataFrame:
    """Simulate FBM with increments of 1 in a field of side 1,000.

    `n_points` gives the shortest and the longest length of a track.
    """
    shortest, longest = n_points
    paths = anodiff.simulate("fbm", alpha, longest - 1, n_tracks=n_tracks, dim=2, rng=rng)
    paths += rng.uniform(0, 1000, (n_tracks, 1, 2))
    tracks = anodiff.observe(paths, noise=noise, missing=missing, rng=rng)
    lengths = rng.integers(shortest, longest, n_tracks, endpoint=True)
    return as_table([track[:length] for track, length in zip(tracks, lengths, strict=True)])


def simulate_inputs(rng: Generator) -> dict[str, Input]:
    """Simulate all the data that the cases use."""
    single = simulate_table(rng, 0.7, 1, (50, 50))
    typical = simulate_table(rng, 0.7, 100, (100, 100))
    million_rows = simulate_table(rng, 1, 87_000, (3, 20))
    noiseless = simulate_table(rng, 1, 87_000, (3, 20), noise=0)
    with_gaps = simulate_table(rng, 0.7, 300, (10, 800), missing=0.03)
    very_long = simulate_table(rng, 0.7, 1, (100_000, 100_000))
    andi = as_table(anodiff.benchmark_tracks(2000, dim=2, rng=rng).tracks)

    hursts = rng.uniform(0.1, 0.9, 3000)
    series = anodiff.fgn(hursts, 700, rng=rng)
    rates = [[0, 0.05], [0.05, 0]]
    switching = anodiff.simulate_states([0.05, 1], rates, 99, n_tracks=100, noise=0.2, rng=rng)
    return {
        "single": Input("1 × 50", single),
        "typical": Input("100 × 100", typical),
        "million rows": Input("87,000 × 3 to 20", million_rows),
        "noiseless": Input("87,000 × 3 to 20, no noise", noiseless),
        "with gaps": Input("300 × 10 to 800, 3 % missing", with_gaps),
        "very long": Input("1 × 100,000", very_long),
        "AnDi": Input("2,000 × 10 to 999, AnDi's recipe", andi),
        "series": Input("3,000 × 700", series),
        "switching": Input("100 × 100, two states", switching.drop(columns="state")),
    }


def read_p_anomalous(tracks: pd.DataFrame) -> float:
    return anodiff.identify(tracks).p_anomalous


def describe_identification(tracks: pd.DataFrame) -> str:
    return str(anodiff.identify(tracks))


def simulate_like(series: np.ndarray) -> np.ndarray:
    """Simulate one path of FBM for each of these series, with as many increments."""
    n_tracks, n_steps = series.shape
    return anodiff.simulate("fbm", 0.7, n_steps, n_tracks=n_tracks)


def cases(inputs: dict[str, Input]) -> Iterator[Case]:
    # The result of `identify` is read, so that the time includes whatever reading it computes.
    for size in ("single", "typical", "million rows"):
        yield Case("identify(…).p_anomalous", inputs[size], function=read_p_anomalous)
    for size in ("single", "typical"):
        yield Case("str(identify(…))", inputs[size], function=describe_identification)

    fit_as_fbm = partial(anodiff.fit_motion, motion="fbm")
    yield Case('fit_motion(…, "fbm")', inputs["typical"], peer="np_fit", function=fit_as_fbm)
    for size in ("million rows", "noiseless"):
        yield Case("pool_fbm", inputs[size], peer="emsd_fit")
    yield Case("find_states", inputs["switching"])
    yield Case("analyze", inputs["typical"])

    for size in ("single", "typical", "with gaps", "very long", "million rows"):
        yield Case("fit_fbm", inputs[size], peer="imsd_fit")
    for size in ("AnDi", "million rows"):
        yield Case("classify", inputs[size], peer="imsd_fit")

    yield Case("time_averaged_msd", inputs["typical"], peer="imsd")
    for name in ("corrected_msd", "path_measures", "diffusivity_map", "residence_time"):
        yield Case(name, inputs["million rows"])
    bead_moduli = partial(anodiff.moduli, radius=0.5, dt=0.01)
    yield Case("moduli", inputs["typical"], function=bead_moduli)

    for name in ("hurst_posterior", "hurst_network"):
        yield Case(name, inputs["series"], peer="whittle")
    yield Case("music_pseudospectrum", inputs["series"], peer="pmusic")
    yield Case('simulate("fbm", …)', inputs["series"], peer="andi_fbm", function=simulate_like)


def our_seconds(case: Case) -> float:
    """Return anodiff's CPU time, on one thread."""
    function = case.function or getattr(anodiff, case.name)
    with threadpool_limits(1):
        return cpu_seconds(partial(function, case.input.data))


def peer_seconds(python: str, peer: str, data: Any) -> float:
    """Estimate a peer's CPU time for all the data from its time for the first tracks."""
    if isinstance(data, pd.DataFrame):
        n_tracks = data["track"].nunique()
        sample = data[data["track"] < PEER_TRACKS]
    else:
        n_tracks = len(data)
        sample = data[:PEER_TRACKS]

    buffer = io.BytesIO()
    np.save(buffer, np.asarray(sample, float))
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [python, "-m", "benchmarks.peers", peer],
        input=buffer.getvalue(),
        env=os.environ | one_thread,
    )
    # Some peers print messages of their own before the time.
    sample_seconds = float(output.splitlines()[-1])
    return sample_seconds * max(n_tracks / PEER_TRACKS, 1)


def table_row(case: Case, peers_python: str) -> str:
    """Time one case, and return its row of the Markdown table."""
    seconds = our_seconds(case)
    decimals = 1 if seconds < 0.01 else 0
    row = f"| `{case.name}` | {case.input.label} | {1000 * seconds:,.{decimals}f} |"

    python = os.environ.get("BAYESMSD") if case.peer == "np_fit" else peers_python
    if not case.peer or not python:
        return f"{row} | |"
    speed_ratio = peer_seconds(python, case.peer, case.input.data) / seconds
    return f"{row} {speed_ratio:,.1f} | {PEER_LABELS[case.peer]} |"


def main(peers_python: str) -> None:
    print("| call | tracks × points | CPU ms | times as fast | as |")
    print("|---|---|--:|--:|---|")
    inputs = simulate_inputs(np.random.default_rng(SEED))
    for case in cases(inputs):
        print(table_row(case, peers_python), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
