"""Results do not depend on where joblib runs the jobs."""

import pandas as pd
from distributed import Client
from joblib import parallel_config

import anodiff


def run_parallel_analyses():
    """Return a table from each kind of analysis that divides its work into jobs."""
    tracks = anodiff.benchmark_tracks(60, dim=2, n_points=(20, 40), rng=0).tracks
    analysis = anodiff.analyze(tracks)
    study = anodiff.monte_carlo({"M3": anodiff.hurst_network}, 50, rng=0)

    rates = [[0, 0.1], [0.1, 0]]
    conditions = {
        name: anodiff.simulate_states([0.01, 1], rates, 20, n_tracks=25, rng=seed)
        for seed, name in enumerate(["a", "b"])
    }
    comparison = anodiff.analyze(conditions)

    # These tracks are too many for one job.
    many_tracks = anodiff.simulate("fbm", 0.7, 5, n_tracks=4400, dim=2, rng=0)
    identified = anodiff.identify(many_tracks).tracks
    fitted = anodiff.fit_fbm(many_tracks)

    return analysis.tracks, analysis.scales, study, comparison.comparisons, identified, fitted


def test_a_dask_cluster_gives_the_same_numbers():
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with Client(host="127.0.0.1", scheduler_port=0, **options) as client, parallel_config("dask"):
        remote_tables = run_parallel_analyses()
        jobs_by_worker = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(jobs_by_worker.values()) > 0

    for remote, local in zip(remote_tables, run_parallel_analyses(), strict=True):
        pd.testing.assert_frame_equal(remote, local)
