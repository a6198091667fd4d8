"""One decision between drift and flow holds for all the movies of an experiment."""

import numpy as np
import pytest

from anodiff.io.cleaning.clean import prepare
from anodiff.io.cleaning.common_motion import kind_for_all_movies
from anodiff.report.movies import load_movies
from anodiff.report.options import Options
from anodiff.report.sources import list_sources
from anodiff.tracks import as_table
from tests.io.cleaning.helpers import brownian, runs_and_pauses, steady_drift


def carried_along(rng):
    """Return a movie that, on its own, cannot be told from one with a drifting stage."""
    return as_table(brownian(rng) + steady_drift([0.08, 0]))


def load(conditions):
    movies, _ = load_movies(list_sources(conditions), Options().checked())
    return movies


def codes(movie):
    return [finding.code for finding in movie.tracks.findings]


def mean_x_step(tracks):
    return tracks.steps[tracks.links == 1, 0].mean()


@pytest.mark.parametrize(
    ("n_flows", "n_movies", "expected"),
    [(0, 1, "drift"), (1, 5, "flow"), (1, 6, "drift"), (2, 26, "flow"), (2, 27, "drift")],
)
def test_a_flow_must_appear_in_more_movies_than_errors_explain(n_flows, n_movies, expected):
    kinds = ["flow"] * n_flows + ["drift"] * (n_movies - n_flows)
    assert kind_for_all_movies(kinds) == expected


def test_the_movies_of_one_table_share_the_decision(rng):
    without_pauses = carried_along(rng)
    assert prepare(without_pauses).drift is not None

    together = prepare([as_table(runs_and_pauses(rng)), without_pauses])
    assert together.drift is None
    assert together.flow is not None


def test_pauses_in_one_condition_keep_the_common_motion_of_another(rng):
    conditions = {
        "pausing": [as_table(runs_and_pauses(rng))],
        "running": [carried_along(rng)],
        "diffusing": [as_table(brownian(rng))],
    }
    movies = {movie.condition: movie for movie in load(conditions)}
    assert codes(movies["pausing"]) == ["flow"]
    assert codes(movies["diffusing"]) == []

    running = movies["running"]
    assert codes(running) == ["flow", "drift_decided_together"]
    assert running.tracks.drift is None
    assert running.tracks.flow.speed == pytest.approx(0.08, rel=0.1)
    assert np.array_equal(running.tracks.positions, running.recorded.positions)


def test_one_flow_among_many_drifts_is_subtracted_too(rng):
    drifting = [carried_along(rng) for _ in range(7)]
    movies = load({"a": drifting, "b": [as_table(runs_and_pauses(rng))]})
    assert all(movie.tracks.drift and not movie.tracks.flow for movie in movies)

    (overruled,) = [movie for movie in movies if movie.condition == "b"]
    assert codes(overruled) == ["drift", "drift_decided_together"]
    assert abs(mean_x_step(overruled.tracks)) < 0.002
    assert mean_x_step(overruled.recorded) == pytest.approx(0.04, rel=0.2)


def test_an_overruled_copy_is_still_reported_as_a_copy(rng):
    table = carried_along(rng)
    movies = load({"a": [as_table(runs_and_pauses(rng)), table], "b": [table]})
    assert sum("same_film" in codes(movie) for movie in movies) == 1
