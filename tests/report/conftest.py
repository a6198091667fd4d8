from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import anodiff


def _fbm_table(alpha=1.0, n_tracks=30, n_points=12, seed=0, size=1.0, **columns):
    tracks = anodiff.simulate("fbm", alpha, n_points - 1, n_tracks=n_tracks, dim=2, rng=seed)
    starts = np.random.default_rng(seed).uniform(10, 500, (n_tracks, 1, 2))
    positions = size * (tracks + starts)
    index = pd.MultiIndex.from_product([range(n_tracks), range(n_points)], names=["track", "frame"])
    points = pd.DataFrame(positions.reshape(-1, 2), index, ["x", "y"])
    return points.reset_index().assign(**columns)


def _saved(path, table=None, **options):
    if table is None:
        table = _fbm_table(**options)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False)
    return str(path)


@pytest.fixture(scope="session")
def fbm_table():
    """A function that makes a table of FBM tracks, with steps of `size` along each axis."""
    return _fbm_table


@pytest.fixture
def saved():
    """A function that writes a table, or else new FBM tracks, and returns the path."""
    return _saved


@pytest.fixture(autouse=True)
def _work_in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
