"""Measure `find_states` on simulated molecules and motors, and beside other packages.

    python -m benchmarks.states coverage [N_MOVIES] | runs [N_MOVIES] | whole | spread | scaling
    python -m benchmarks.states extrack [PEERS_PYTHON [N_TRACKS]]
    python -m benchmarks.states nuclei [N_MOVIES [PEERS_PYTHON]] | wall [N_MOVIES]
    python -m benchmarks.states cells FOLDER [PEERS_PYTHON]

PEERS_PYTHON is the interpreter of an environment made from benchmarks/requirements.txt. Times are
CPU seconds, after Numba's compilation. docs/states.md reports the results.
"""

import json
import resource
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import anodiff
from benchmarks.molecules import FOCAL_DEPTH, FOUR_DECADES_SPREAD, four_decades, motors, nucleus

BINDING_TRUTH = {
    "slow D": 0.01,
    "fast D": 0.5,
    "bound fraction": 0.6,
    "rate 0 to 1": 4,
    "rate 1 to 0": 6,
}
MOLECULE_PEERS = ("Spot-On", "Spot-On, all jumps", "saspt")
# The value of `n_states` in each way of running `find_states`.
MODES = {"states chosen": None, "two states given": 2}


def binding(seed: int, exposure: float, n_tracks: int = 3000) -> pd.DataFrame:
    """Simulate `BINDING_TRUTH`, in tracks of 4 to 30 points and of 10 on average."""
    rng = np.random.default_rng(seed)
    camera = {"dt": 0.02, "noise": 0.025, "exposure": exposure, "n_tracks": n_tracks}
    movie = anodiff.simulate_states([0.01, 0.5], [[0, 4], [6, 0]], 29, **camera, rng=rng)
    n_points = 3 + rng.geometric(1 / 7.1, n_tracks)
    return movie[movie.frame < n_points[movie.track]]


def timed_fit(movie: pd.DataFrame, **options: object) -> tuple[anodiff.States, float]:
    start = time.process_time()
    found = anodiff.find_states(movie, **options)
    return found, time.process_time() - start


def binding_estimates(found: anodiff.States, suffix: str = "") -> list[float]:
    """Return the estimates of `BINDING_TRUTH`, or their limits if `suffix` is _low or _high."""
    slow, fast = found.states[f"diffusivity{suffix}"]
    bound_fraction = found.states[f"share{suffix}"][0]
    rates = getattr(found, f"rates{suffix}")
    return [slow, fast, bound_fraction, rates.loc[0, 1], rates.loc[1, 0]]


def run_peers(python: str | None, movie: pd.DataFrame, *peers: str) -> dict:
    """Run other packages in their own environment, and return their results by name."""
    if not python:
        return {}
    command = [python, "-W", "ignore", "-m", "benchmarks.state_peers", str(movie.attrs["dt"])]
    table = movie.to_csv(index=False)
    output = subprocess.check_output([*command, *peers], input=table, text=True)
    return json.loads(output.splitlines()[-1])


def extrack(python: str | None = None, n_tracks: str = "3000") -> pd.DataFrame:
    """Compare the estimates of two switching states with ExTrack's."""
    rows = {}
    for exposure in (0, 1):
        movie = binding(100, exposure, int(n_tracks))
        for mode, n_states in MODES.items():
            found, seconds = timed_fit(movie, n_states=n_states)
            accuracy = np.mean(found.points.state.to_numpy() == movie.state)
            rows[exposure, mode] = [*binding_estimates(found), accuracy, seconds]
        for name, peer in run_peers(python, movie, "ExTrack").items():
            rows[exposure, name] = [*peer["estimates"], peer["accuracy"], peer["seconds"]]
    return pd.DataFrame(rows, [*BINDING_TRUTH, "points right", "seconds"]).T


def bound_and_free(movie: pd.DataFrame, python: str | None) -> pd.DataFrame:
    """Return every method's bound fraction and free D for one nucleus."""
    rows = {}
    for mode, n_states in MODES.items():
        found, seconds = timed_fit(movie, n_states=n_states, focal_depth=FOCAL_DEPTH)
        bound = found.parameters.loc["bound_fraction"]
        rows[mode] = {
            "bound": bound.value,
            "low": bound.low,
            "high": bound.high,
            "free D": found.parameters.value.free_diffusivity,
            "states": len(found.states),
            "seconds": seconds,
        }
    rows |= run_peers(python, movie, *MOLECULE_PEERS)
    return pd.DataFrame(rows).T


def nuclei(n_movies: str = "16", python: str | None = None) -> pd.DataFrame:
    """Return the mean absolute error of the bound fraction, and relative error of the free D."""
    tables = []
    for seed in range(int(n_movies)):
        movie, truth = nucleus(seed)
        found = bound_and_free(movie, python)
        bound_error = found.bound - truth["bound"]
        diffusivity_error = found["free D"] / truth["free D"] - 1
        covered = (found.low <= truth["bound"]) & (truth["bound"] <= found.high)
        columns = {
            "bound, bias": bound_error,
            "D, bias": diffusivity_error,
            "bound": bound_error.abs(),
            "D": diffusivity_error.abs(),
            "covered": covered.astype(float).where(found.low.notna()),  # Peers give no interval.
            "states": found.states,
            "seconds": found.seconds,
        }
        tables.append(pd.DataFrame(columns))

    by_method = pd.concat(tables).groupby(level=0, sort=False)
    return by_method.mean().assign(worst_D=by_method.D.max())


def wall(n_movies: str = "16") -> pd.DataFrame:
    """Show how much of the free D's error is due to the wall of the nucleus."""
    rows = {}
    for seed, has_wall in product(range(int(n_movies)), (True, False)):
        movie, truth = nucleus(seed, wall=has_wall)
        parameters = anodiff.find_states(movie, focal_depth=FOCAL_DEPTH).parameters
        bound = parameters.loc["bound_fraction"]
        diffusivity_error = parameters.value.free_diffusivity / truth["free D"] - 1
        rows[has_wall, seed] = {
            "D, bias": diffusivity_error,
            "D": abs(diffusivity_error),
            "bound": abs(bound.value - truth["bound"]),
            "covered": float(bound.low <= truth["bound"] <= bound.high),
        }

    by_wall = pd.DataFrame(rows).T.groupby(level=0)
    return by_wall.agg(["mean", "max"]).rename_axis("wall")


def cells(folder: str, python: str | None = None) -> pd.DataFrame:
    """Fit the CTCF cells that come with Spot-On."""
    tables = {}
    for path in sorted(Path(folder).glob("*.mat")):
        movie = anodiff.read_tracks(path)[["track", "frame", "x", "y"]]
        movie.attrs = {"dt": 0.007477, "time_unit": "s"}
        tables[path.stem] = bound_and_free(movie, python)
    return pd.concat(tables)


def accuracy_table(estimates: list, truth: dict[str, float]) -> pd.DataFrame:
    """Summarise estimates of shape (movie, 3, quantity), whose rows are value, low and high."""
    values, low, high = np.array(estimates, float).transpose(1, 0, 2)
    true_values = np.array(list(truth.values()))
    relative_errors = abs(values / true_values - 1)
    rows = {
        "mean / truth": values.mean(axis=0) / true_values,
        "mean error / truth": relative_errors.mean(axis=0),
        "worst error / truth": relative_errors.max(axis=0),
        "coverage": np.mean((low <= true_values) & (true_values <= high), axis=0),
    }
    return pd.DataFrame(rows, list(truth)).T


def runs(n_movies: str = "20") -> pd.DataFrame:
    """Measure the errors and the coverage for motors, with and without reversals."""
    tables = {}
    for reversals in (0, 0.5):
        estimates = []
        for seed in range(int(n_movies)):
            movie, truth = motors(seed, reversals=reversals)
            parameters = anodiff.find_states(movie).parameters.reindex(list(truth))
            estimates.append(parameters[["value", "low", "high"]].T)
        tables[reversals] = accuracy_table(estimates, truth)
    return pd.concat(tables)


def coverage(n_movies: str = "30") -> pd.DataFrame:
    """Measure the errors and the coverage for two switching states, with and without blur."""
    tables = {}
    for exposure in (0, 1):
        estimates = []
        for seed in range(int(n_movies)):
            found = anodiff.find_states(binding(200 + seed, exposure), n_states=2)
            estimates.append([binding_estimates(found, end) for end in ("", "_low", "_high")])
        tables[exposure] = accuracy_table(estimates, BINDING_TRUTH)
    return pd.concat(tables)


def spread() -> pd.DataFrame:
    """Fit tracks whose D varies over four decades, but never changes."""
    found, seconds = timed_fit(four_decades(0))
    table = found.states[["diffusivity", "spread"]]
    return table.assign(truth=FOUR_DECADES_SPREAD, seconds=seconds)


def whole() -> pd.DataFrame:
    """Count the tracks that are split into segments although they never change."""
    rows = {}
    for alpha, spread in [(0.4, 0), (1, 0), (1.7, 0), (1, 0.5), (1, 1.2), (0.6, 1)]:
        for n_steps, n_tracks in [(9, 1500), (150, 100)]:
            motion = {"alpha": alpha, "spread": spread, "noise": 0.4, "exposure": 0.5}
            movie = anodiff.simulate_states(1, [[0]], n_steps, n_tracks=n_tracks, **motion, rng=300)
            found, seconds = timed_fit(movie)
            segments_per_track = found.segments.groupby("track").size()
            rows[alpha, spread, n_steps] = {
                "states": len(found.states),
                "fitted alpha": found.states.alpha[0],
                "split": np.mean(segments_per_track > 1),
                "seconds": seconds,
            }
    return pd.DataFrame(rows).T.rename_axis(["alpha", "spread", "steps"])


def scaling() -> pd.DataFrame:
    """Measure the time and the memory, from ten thousand points to a million."""
    rows = {}
    for n_batches in (1, 10, 100):
        # Simulating in batches keeps the simulator's own memory out of the peak.
        batches = []
        for index in range(n_batches):
            batch = binding(400 + index, exposure=1, n_tracks=1000)
            batches.append(batch.assign(track=batch.track + 1000 * index))
        movie = pd.concat(batches)

        found, seconds = timed_fit(movie, n_states=2)
        peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3  # Linux uses kB.
        rows[len(movie)] = [seconds, peak_megabytes, *binding_estimates(found)]
    return pd.DataFrame(rows, ["seconds", "peak MB", *BINDING_TRUTH]).T


def main(name: str, *arguments: str) -> None:
    benchmarks = (extrack, nuclei, wall, cells, runs, spread, coverage, whole, scaling)
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    # A first small fit keeps Numba's compilation out of the times.
    anodiff.find_states(binding(0, exposure=0, n_tracks=100), n_states=2)
    print(by_name[name](*arguments).round(4).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
