import pandas as pd
from distributed import Client
from joblib import parallel_config

import anodiff


def work():
    tracks = anodiff.benchmark_tracks(60, dim=2, n_points=(20, 40), rng=0).tracks
    analysis = anodiff.analyze(tracks)
    study = anodiff.monte_carlo({"M3": anodiff.hurst_network}, 50, rng=0)
    rates = [[0, 0.1], [0.1, 0]]
    films = [anodiff.simulate_states([0.01, 1], rates, 20, n_tracks=25, rng=k) for k in range(2)]
    compared = anodiff.analyze(dict(zip("ab", films, strict=True)))
    # So many tracks that a sample names their motion, and the rest are judged in several jobs.
    many = anodiff.simulate("fbm", 0.7, 5, n_tracks=4400, dim=2, rng=0)
    each = anodiff.identify(many).tracks, anodiff.fit_fbm(many)
    return analysis.tracks, analysis.scales, study, compared.comparisons, *each


def test_a_dask_cluster_gives_the_same_numbers():
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with Client(host="127.0.0.1", scheduler_port=0, **options) as client, parallel_config("dask"):
        remote = work()
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 0
    for there, here in zip(remote, work(), strict=True):
        pd.testing.assert_frame_equal(there, here)
