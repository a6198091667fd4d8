"""Find the states of a film, and where each track changes."""

from dataclasses import replace

import numpy as np

from anodiff.checks import count, positive
from anodiff.cleaning.clean import Cleaning, prepare
from anodiff.findings import Finding
from anodiff.states.read import read
from anodiff.states.result import States
from anodiff.states.search import search
from anodiff.states.steps import known_camera, some_steps, steps_of
from anodiff.states.summary import summarise
from anodiff.states.usable import usable
from anodiff.tracks import TrackInput, Tracks

_MOST_STATES = 4
_MEMORY = 5  # steps that a prediction looks back on
_ENOUGH = 60_000  # steps on which to choose the model; all are used to fit it


def find_states(
    tracks: TrackInput,
    *,
    n_states: int | None = None,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    focal_depth: float | None = None,
    clean: Cleaning = True,
) -> States:
    """Learn the states of motion from a whole film, and read each track in their light.

    The model is a hidden Markov chain of states. Each is fractional Brownian motion, whose
    diffusivity and exponent may differ between particles, seen through noise, blur and gaps.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`. Keep the short ones: every step counts.
    n_states : int, optional
        By default the tracks decide, from one to four.
    dt, noise, exposure, clean
        As in `fit_fbm`. An unknown noise or exposure is fitted, as one value for the film.
    focal_depth : float, optional
        The thickness of the slab in which particles are seen, in the positions' unit. Shares and
        rates are then corrected for the fast particles that leave it.

    Returns
    -------
    States

    Examples
    --------
    >>> camera = {"dt": 0.02, "noise": 0.025, "n_tracks": 300}
    >>> film = anodiff.simulate_states([0.01, 0.5], [[0, 4], [6, 0]], 20, **camera, rng=0)
    >>> anodiff.find_states(film, n_states=2).states[["kind", "diffusivity", "share"]].round(1)
       kind  diffusivity  share
    0  free          0.0    0.6
    1  free          0.5    0.4
    """
    return states_of(prepare(tracks, dt, clean), n_states, noise, exposure, focal_depth)


def states_of(
    tracks: Tracks,
    n_states: int | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    focal_depth: float | None = None,
) -> States:
    """Do the work of `find_states`, on prepared tracks."""
    positive("focal_depth", focal_depth)
    given, axes, enough = usable(tracks)
    tracks = replace(given, positions=given.positions[:, axes])
    most = _MOST_STATES if enough else 1
    counts = (1, most) if n_states is None else (count("n_states", n_states),) * 2
    # Short runs need few nodes, so a large film is fitted in shorter runs than a small one.
    longest = int(np.clip(2e5 / max(len(tracks.owner), 1), 64, 1000))
    steps = sample = steps_of(tracks, longest, _MEMORY, focal_depth)
    if len(steps) > _ENOUGH:
        sample = steps_of(some_steps(tracks, _ENOUGH), longest, _MEMORY, focal_depth, steps.unit)
    loose, fit = search(
        counts[0], counts[1], sample, steps, known_camera(tracks, steps, noise, exposure)
    )
    states, rates, low, high, parameters = summarise(fit.model, loose.model, steps, sample, tracks)
    whole = steps_of(tracks, 2000, _MEMORY, focal_depth, steps.unit)
    points, segments = read(fit.model, whole, tracks, states)
    points[list(given.axes[: len(axes)])] = given.positions
    findings = [Finding("not_converged", {"what": "the states"})] * (not fit.converged)
    if switches := bool((low > 0).any(axis=None)):
        for i, j in np.argwhere(rates.isna()).tolist():
            code = "rate_too_fast" if np.isinf(high.loc[i, j]) else "rate_bound"
            findings.append(Finding(code, {"start": i, "end": j}))
    elif len(states) > 1 or states.spread.max() > 0.1:
        findings.append(Finding("spread_only"))
    moving = states[states.alpha > 0]
    anomalous = bool(((moving.alpha_low > 1) | (moving.alpha_high < 1)).any())
    tables = states, rates, low, high, parameters, points, segments
    return States(*tables, anomalous, switches, tracks.calibration, (*tracks.findings, *findings))
