"""Run ExTrack, saspt or Spot-On on a table of tracks, in those packages' own environment.

    python -m benchmarks.state_peers DT NAME [NAME ...] < tracks.csv

The last line of the output holds the results as JSON. `benchmarks.states` runs this command.
"""

import json
import sys
import time
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

# This equals the value in `benchmarks.molecules`, which cannot be imported without anodiff.
FOCAL_DEPTH = 0.7
# saspt gives a distribution of D. The part below this, in µm²/s, is counted as bound.
SASPT_BOUND_THRESHOLD = 0.1


def extrack(movie: pd.DataFrame, dt: float) -> dict:
    """Fit two switching states, and count the points whose state is predicted rightly."""
    from extrack import tracking

    # ExTrack takes one array for each length of track.
    by_length = movie.groupby(movie.groupby("track").x.transform("size"))
    tracks = {}
    for length, points in by_length:
        tracks[str(length)] = points[["x", "y"]].to_numpy().reshape(-1, length, 2)
    options = {"dt": dt, "nb_states": 2, "cell_dims": [1e6]}  # Nothing leaves the focus.

    start = time.process_time()
    initial = tracking.generate_params(nb_states=2, LocErr_type=1, nb_dims=2, D_max=3)
    fitted = tracking.param_fitting(tracks, params=initial, verbose=0, **options).params
    probabilities = tracking.predict_Bs(tracks, params=fitted, **options)
    seconds = time.process_time() - start

    n_right = 0
    for length, points in by_length:
        predicted = probabilities[str(length)].argmax(axis=2).ravel()
        n_right += np.sum(predicted == points.state)

    estimates = [fitted[name].value for name in ("D0", "D1", "F0")]
    estimates += [fitted[name].value / dt for name in ("p01", "p10")]
    return {"estimates": estimates, "accuracy": n_right / len(movie), "seconds": seconds}


def saspt(movie: pd.DataFrame, dt: float) -> dict:
    """Fit a distribution of D on the default grid, and split it into bound and free."""
    from saspt import RBME, StateArray

    # saspt takes every step to span one frame, so the tracks are cut at their gaps.
    starts_track = (movie.track.diff() != 0) | (movie.frame.diff() != 1)
    detections = movie.assign(track=starts_track.cumsum()).rename(columns={"track": "trajectory"})
    camera = {"pixel_size_um": 1.0, "frame_interval": dt, "focal_depth": FOCAL_DEPTH}

    start = time.process_time()
    state_array = StateArray.from_detections(detections, RBME, **camera)
    fractions = state_array.posterior_occs.sum(axis=1)
    diffusivities = state_array.likelihood.diff_coefs
    is_free = diffusivities >= SASPT_BOUND_THRESHOLD
    return {
        "bound": fractions[~is_free].sum(),
        "free D": np.average(diffusivities[is_free], weights=fractions[is_free]),
        "seconds": time.process_time() - start,
    }


def spot_on(movie: pd.DataFrame, dt: float, jumps_per_track: int = 4) -> dict:
    """Fit two states and the noise to the jumps' distribution at six lags, from one start."""
    # The package imports its own modules as Python 2 did, so its folder must be on the path.
    sys.path[:0] = find_spec("fastspt").submodule_search_locations or []
    import fastspt

    tracks = []
    for _, points in movie.groupby("track"):
        if len(points) > 1:
            tracks.append((points[["x", "y"]].to_numpy(), None, points.frame.to_numpy()[None]))
    np.random.seed(0)  # noqa: NPY002 (Spot-On draws its start from the global generator.)

    start = time.process_time()
    cdf_bins, cdf, pdf_bins, pdf, _ = fastspt.compute_jump_length_distribution(
        tracks, CDF=True, TimePoints=7, JumpsToConsider=jumps_per_track, MaxJump=3.0, GapsAllowed=1
    )
    bounds = {"LB": [0.15, 0.0001, 0, 0.01], "UB": [25, 0.08, 1, 0.075], "LocError": None}
    focus = {"dT": dt, "dZ": FOCAL_DEPTH, "a": 0.15716, "b": 0.20811}
    solver = {"iterations": 1, "ModelFit": 2, "fitSigma": True, "solverparams": {}}
    fit = fastspt.fit_jump_length_distribution(
        pdf, cdf, pdf_bins, cdf_bins, **bounds, **focus, **solver, verbose=False
    )
    return {
        "bound": fit.params["F_bound"].value,
        "free D": fit.params["D_free"].value,
        "seconds": time.process_time() - start,
    }


PEERS = {
    "ExTrack": extrack,
    "saspt": saspt,
    "Spot-On": spot_on,
    "Spot-On, all jumps": partial(spot_on, jumps_per_track=1000),
}


def main(dt: str, *names: str) -> None:
    movie = pd.read_csv(sys.stdin)
    results = {name: PEERS[name](movie, float(dt)) for name in names}
    print("\n" + json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
