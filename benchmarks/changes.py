"""Score `find_states` on the second AnDi benchmark, with the challenge's own scoring function.

    python -m benchmarks.changes FOLDER PEERS_PYTHON [EXPERIMENT ...]

FOLDER holds experiment_1.npz to experiment_9.npz, laid out as docs/states.md describes.
PEERS_PYTHON is the interpreter of an environment made from benchmarks/requirements.txt. This module
runs in both environments, so anodiff and andi_datasets are imported only where they are used.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

# The challenge's number for each kind of motion.
KINDS = {"immobile": 0, "confined": 1, "free": 2, "directed": 3}
# The challenge's name for each column of the segments.
CHALLENGE_COLUMNS = {
    "stop": "changepoints",
    "alpha": "alphas",
    "diffusivity": "Ds",
    "kind": "states",
}
# The scores, in the order in which the challenge's function returns them.
SCORES = ["RMSE", "Jaccard", "MAE of alpha", "MSLE of K", "kind right"]


def challenge_layout(segments: pd.DataFrame) -> dict[str, list]:
    """Lay the segments out as the challenge does, with a row per track and a list in each cell."""
    rows = segments.groupby("track")[list(CHALLENGE_COLUMNS)].agg(list)
    rows = rows.rename(columns=CHALLENGE_COLUMNS).reset_index(names="traj_idx")
    return rows.to_dict("list")


def read_experiment(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return an experiment's tracks, and its true segments."""
    with np.load(path) as data:
        tracks = pd.DataFrame({name: data[name] for name in ("track", "frame", "field")})
        tracks[["x", "y"]] = data["xy"]
        true_segments = {
            "track": data["segment_track"],
            "stop": data["segment_stop"],
            "alpha": data["segment_alpha"],
            "diffusivity": data["segment_k"],
            "kind": data["segment_class"],
        }
    return tracks, pd.DataFrame(true_segments)


def fit_experiment(path: Path) -> tuple[dict, list]:
    """Return a description of the fit, and the found and true segments, ready for scoring."""
    import anodiff

    tracks, true_segments = read_experiment(path)
    start = time.process_time()
    found = anodiff.find_states(tracks, exposure=0)
    seconds = time.process_time() - start

    # The challenge counts change points from each track's first frame.
    segments = found.segments.assign(kind=found.segments.kind.map(KINDS))
    first_frames = tracks.groupby("track").frame.min()
    segments["stop"] -= segments.track.map(first_frames)

    description = {"tracks": len(first_frames), "states": len(found.states), "seconds": seconds}
    return description, [challenge_layout(segments), challenge_layout(true_segments)]


def score() -> None:
    """Read pairs of found and true segments, and print their scores. This needs andi_datasets."""
    from andi_datasets.utils_challenge import error_SingleTraj_dataset

    scores = []
    for found, truth in json.load(sys.stdin):
        tables = pd.DataFrame(found), pd.DataFrame(truth)
        scores.append(error_SingleTraj_dataset(*tables, prints=False, disable_tqdm=True))
    print(json.dumps(scores))


def main(folder: str, peers_python: str, *experiments: str) -> None:
    experiments = experiments or tuple("123456789")
    descriptions = []
    pairs = []
    for experiment in experiments:
        description, pair = fit_experiment(Path(folder, f"experiment_{experiment}.npz"))
        descriptions.append(description)
        pairs.append(pair)

    command = [peers_python, "-W", "ignore", "-c", "from benchmarks.changes import score; score()"]
    output = subprocess.check_output(command, input=json.dumps(pairs), text=True)
    scores = pd.DataFrame(json.loads(output.splitlines()[-1]), experiments, SCORES)

    table = pd.DataFrame(descriptions, experiments).join(scores)
    table.loc["weighted", SCORES] = np.average(scores, axis=0, weights=table.tracks)
    table.loc["plain mean", SCORES] = scores.mean()
    print(table.round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main(*sys.argv[1:])
