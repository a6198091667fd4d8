"""Find the states of a film, and where each track changes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from anodiff.fit.states.errors import draws
from anodiff.fit.states.read import Fitted, read
from anodiff.fit.states.result import States
from anodiff.fit.states.search import optimise, regridded, search
from anodiff.fit.states.steps import MEMORY, known_camera, some_steps, steps_of
from anodiff.fit.states.summary import Summary
from anodiff.fit.states.usable import usable
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.tracks import TrackInput, Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import check_count, check_positive

_MOST_STATES = 4
# The states are chosen on so many steps, their number with a shorter memory. All are then fitted.
_ENOUGH, _ROUGH_MEMORY = 20_000, 3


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

    The model is a hidden Markov chain of states. Each is Brownian motion, FBM, a trap or a run, and
    may differ between particles. Noise, blur, gaps and a tracker's search radius are allowed for.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`. Keep the short ones: every step counts.
    n_states : int, optional
        By default it is chosen by the Bayesian information criterion, from one to four.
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
    >>> anodiff.find_states(film, n_states=2).states[["name", "diffusivity", "share"]].round(1)
        name  diffusivity  share
    0  bound          0.0    0.6
    1   free          0.5    0.4
    """
    return states_of(prepare(tracks, dt, clean), n_states, noise, exposure, focal_depth)


def states_of(
    tracks: Tracks,
    n_states: int | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    focal_depth: float | None = None,
    like: States | None = None,
) -> States:
    """Do the work of `find_states`, on prepared tracks.

    With `like`, there is no search: its states, laws and names are fitted to these tracks.
    """
    check_positive("focal_depth", focal_depth)
    tracks, axes, enough = usable(tracks)
    # A part of a film may be too small to show the search radius of the whole.
    radii = [tracks.search_radius, like.fitted.tracks.search_radius if like else None]
    search_radius = max((radius for radius in radii if radius), default=None)
    used = replace(tracks, positions=tracks.positions[:, axes], search_radius=search_radius)
    # Short runs need few nodes, so a large film is fitted in shorter runs than a small one.
    longest = int(np.clip(2e5 / max(len(used.track_index), 1), 64, 1000))
    steps = steps_of(used, longest, MEMORY, focal_depth, like.fitted.unit if like else None)
    known, some = known_camera(used, steps, noise, exposure), some_steps(used, _ENOUGH)
    sample = steps if some is used else steps_of(some, longest, MEMORY, focal_depth, steps.unit)
    if like:
        model = like.fitted.model
        for name in ("noise", "exposure", "depth", "survival"):
            model = model.put(name, known.get(name, model.get(name)), name not in known)
        findings: list[Finding] = []
    else:
        most = _MOST_STATES if enough else 1
        counts = (1, most) if n_states is None else (check_count("n_states", n_states),) * 2
        rough = steps_of(some, longest // 2, _ROUGH_MEMORY, focal_depth, steps.unit)
        fit, findings = search(counts[0], counts[1], rough, sample, known)
        model = fit.model
    if like or len(sample) < len(steps):
        fit = optimise(regridded(model, steps), steps)
    drawn = draws(fit.model, steps, sample, tracks.track_index[steps.ends])
    findings += [Finding("not_converged", {"what": "the states"})] * (not fit.converged)
    with np.errstate(divide="ignore", invalid="ignore"):  # a rate of zero is an endless visit
        summary = Summary(fit.model, drawn, steps, tracks, like.states if like else None)
        rates, low, high = map(pd.DataFrame, summary.chain.table())
        tables = summary.states(), rates, low, high, summary.parameters()
        notes = (*tracks.findings, *findings, *summary.findings())
    if noise is not None:  # whatever a state scatters beyond it is in that state's own row
        tables[-1].loc["noise", ["value", "low", "high"]] = noise
    fitted = Fitted(fit.model, tracks, axes, steps.unit, focal_depth)
    return States(*tables, *read(fitted, tables[0]), tracks.calibration, notes, fitted)
