from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import anodiff


def _table(alpha=1.0, n_tracks=30, n_points=12, seed=0, size=1.0, **columns):
    tracks = anodiff.simulate("fbm", alpha, n_points - 1, n_tracks=n_tracks, dim=2, rng=seed)
    places = np.random.default_rng(seed).uniform(10, 500, (n_tracks, 1, 2))
    index = pd.MultiIndex.from_product([range(n_tracks), range(n_points)], names=["track", "frame"])
    points = pd.DataFrame(size * (tracks + places).reshape(-1, 2), index, ["x", "y"])
    return points.reset_index().assign(**columns)


def _saved(path, table=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (_table(**options) if table is None else table).to_csv(path, index=False)
    return str(path)


@pytest.fixture(scope="session")
def film():
    """Make a table of FBM tracks, whose steps have the size `size` along each axis."""
    return _table


@pytest.fixture
def saved():
    """Write a table, or a new film, and return its path."""
    return _saved


@pytest.fixture(autouse=True)
def _work_aside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
