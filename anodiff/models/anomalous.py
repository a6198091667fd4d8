"""Simulators for the five models of anomalous diffusion in the AnDi challenge.

In each model the ensemble mean squared displacement grows as t^alpha, for a different reason:

- Annealed transient time motion (ATTM; Massignan et al. 2014) is Brownian motion whose diffusion
  coefficient is redrawn from time to time. Smaller values last longer.
- A continuous-time random walk (CTRW; Montroll and Weiss 1965) waits between its jumps.
- Fractional Brownian motion (FBM; Mandelbrot and Van Ness 1968) has correlated Gaussian steps.
- A Lévy walk (LW; Zaburdaev et al. 2015) makes straight flights at a constant speed.
- Scaled Brownian motion (SBM; Lim and Muniandy 2002) has a diffusion coefficient that changes as a
  power of time.

ATTM, the CTRW and the Lévy walk are *renewal processes*. Their time is divided into independent
periods, whose durations T have the power-law tail P(T > t) = t^-b for t >= 1. The *tail exponent*
b is alpha for ATTM and the CTRW, and 3 - alpha for the Lévy walk.

The details follow the challenge (Muñoz-Gil et al. 2021), and time is in frames. To add a model,
write a function like `_fbm_steps`, list it in `_STEP_SIMULATORS`, and give its exponents in
`theory.ALPHA_RANGES`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from anodiff.models.gaussian import fgn
from anodiff.models.theory import ALPHA_RANGES, allows
from anodiff.utils.blocks import row_blocks
from anodiff.utils.validation import (
    Array,
    Seed,
    as_generator,
    check_choice,
    check_count,
    one_per_track,
)

# Tracks are simulated in blocks of about this many steps, which fit in the processor's cache.
# Changing it changes the tracks that a seed gives.
_STEPS_PER_BLOCK = 2**17

# A renewal process first draws this many periods for each track. The number doubles in each later
# round, so that few rounds are needed and few draws are wasted. It too fixes what a seed gives.
_INITIAL_PERIODS = 16

# The challenge draws sigma, the exponent of ATTM's distribution of diffusion coefficients, from
# this range.
_MIN_ATTM_SIGMA = 0.03
_MAX_ATTM_SIGMA = 3.3


def simulate(
    model: str,
    alpha: ArrayLike,
    n_steps: int,
    *,
    n_tracks: int | None = None,
    dim: int = 1,
    rng: Seed = None,
) -> Array:
    """Simulate tracks of one model of anomalous diffusion, without noise or blur.

    The models are defined as in the AnDi challenge (Muñoz-Gil et al. 2021).

    Parameters
    ----------
    model : {"attm", "ctrw", "fbm", "lw", "sbm"}
        Annealed transient time motion (0 < alpha <= 1), continuous-time random walk
        (0 < alpha <= 1), fractional Brownian motion (0 < alpha < 2), Lévy walk
        (1 < alpha <= 2) or scaled Brownian motion (0 < alpha <= 2).
    alpha : float or array
        The anomalous exponent. Give one number, or one per track.
    n_steps : int
        Number of steps in each track.
    n_tracks : int, optional
        Number of tracks. The default is the number of exponents.
    dim : {1, 2, 3}
        Number of coordinates.
    rng : int or numpy.random.Generator, optional
        Seed or source of randomness.

    Returns
    -------
    ndarray, shape (n_tracks, n_steps + 1, dim)
        The positions. Every track starts at the origin.

    Examples
    --------
    >>> anodiff.simulate("ctrw", 0.7, 100, n_tracks=5, dim=2, rng=0).shape
    (5, 101, 2)
    """
    check_choice("model", model, _STEP_SIMULATORS)
    alphas = one_per_track("alpha", alpha, n_tracks)
    _check_exponents(model, alphas)
    check_count("n_steps", n_steps)
    check_count("dim", dim)
    if dim > 3:
        raise ValueError(f"dim must be 1, 2 or 3, but it is {dim}.")

    generator = as_generator(rng)
    simulate_steps = _STEP_SIMULATORS[model]
    tracks = np.zeros((len(alphas), n_steps + 1, dim))
    for block in row_blocks(len(alphas), n_steps, _STEPS_PER_BLOCK):
        steps = simulate_steps(alphas[block], n_steps, dim, generator)
        # This is np.cumsum, without the overhead that matters for one short track.
        np.add.accumulate(steps, axis=1, out=tracks[block, 1:])
    return tracks


def _check_exponents(model: str, alphas: Array) -> None:
    is_allowed = allows(model, alphas)
    if is_allowed.all():
        return

    low, high, includes_high = ALPHA_RANGES[model]
    upper_sign = "<=" if includes_high else "<"
    raise ValueError(
        f"The model {model!r} needs {low} < alpha {upper_sign} {high}, but alpha is "
        f"{alphas[~is_allowed][0]}."
    )


def _attm_steps(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    """Simulate annealed transient time motion.

    Each period draws a diffusion coefficient D from the density sigma D^(sigma - 1) on (0, 1], and
    keeps it for the time D^-gamma. If sigma < gamma < sigma + 1, then alpha = sigma / gamma. Each
    track draws its own sigma, and gamma follows from its alpha.
    """
    # The condition gamma < sigma + 1 means sigma < alpha / (1 - alpha). Taking the maximum in the
    # denominator applies the challenge's limit too, and avoids dividing by zero at alpha = 1.
    max_sigma = alpha / np.maximum(1 - alpha, alpha / _MAX_ATTM_SIGMA)
    # For alpha below about 0.03, that leaves none of the challenge's range, so its minimum is cut.
    min_sigma = np.where(max_sigma > _MIN_ATTM_SIGMA, _MIN_ATTM_SIGMA, max_sigma / 2)
    sigma = rng.uniform(min_sigma, max_sigma)

    # If U is uniform, D = U^(1 / sigma) has the right density, and its duration is U^(-1 / alpha).
    # So the U that sets a period's duration also sets its step size, sqrt(2 D).
    periods = _draw_periods(alpha, n_steps, rng, whole_frames=True)
    step_sizes = np.sqrt(2) * periods.uniform ** (0.5 / sigma[periods.track])

    steps = _gaussian_jumps(len(alpha) * n_steps, dim, rng)
    steps *= np.repeat(step_sizes, periods.n_frames)[:, None]
    return steps.reshape(-1, n_steps, dim)


def _ctrw_steps(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    """Simulate a continuous-time random walk, which makes a Gaussian jump after each wait."""
    waits = _draw_periods(alpha, n_steps + 1, rng, whole_frames=False)

    # Every wait but a track's first begins with a jump. A wait lasts at least one frame, so no
    # frame has two jumps.
    begins_with_jump = waits.first_frame > 0
    jump_tracks = waits.track[begins_with_jump]
    jump_frames = waits.first_frame[begins_with_jump]

    steps = np.zeros((len(alpha), n_steps, dim))
    steps[jump_tracks, jump_frames - 1] = _gaussian_jumps(len(jump_frames), dim, rng)
    return steps


def _fbm_steps(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    """Simulate fractional Brownian motion, with independent coordinates and H = alpha / 2."""
    hurst = np.repeat(alpha / 2, dim)
    steps = fgn(hurst, n_steps, rng=rng)
    return steps.reshape(-1, dim, n_steps).swapaxes(1, 2)


def _levy_walk_steps(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    """Simulate a Lévy walk, which flies at unit speed in a new direction in each period."""
    # Every tail exponent up to 1 gives alpha = 2, so such a track draws its own from (0, 1].
    ballistic_tail_exponent = 1 - rng.random(len(alpha))
    tail_exponent = np.where(alpha == 2, ballistic_tail_exponent, 3 - alpha)

    flights = _draw_periods(tail_exponent, n_steps + 1, rng, whole_frames=True)
    directions = random_directions(len(flights.track), dim, rng)
    velocities = np.repeat(directions, flights.n_frames, axis=0)

    # There is a velocity for each point. The track starts from its first point, so the velocity
    # that led there is dropped.
    return velocities.reshape(-1, n_steps + 1, dim)[:, 1:]


def _sbm_steps(alpha: Array, n_steps: int, dim: int, rng: Generator) -> Array:
    """Simulate scaled Brownian motion, whose step from time t has variance (t + 1)^alpha - t^alpha.

    The track starts at t = 1.
    """
    steps = rng.standard_normal((len(alpha), dim, n_steps))

    # Powers are slow, so they are computed once for each distinct exponent.
    unique_alphas, unique_index = np.unique(alpha, return_inverse=True)
    times = np.arange(1.0, n_steps + 2)
    step_sizes = np.sqrt(np.diff(times ** unique_alphas[:, None]))

    steps *= step_sizes[unique_index, None]
    return steps.swapaxes(1, 2)


# Each function takes (alpha, n_steps, dim, rng), with one exponent per track, and returns steps of
# shape (n_tracks, n_steps, dim).
_STEP_SIMULATORS: dict[str, Callable[[Array, int, int, Generator], Array]] = {
    "attm": _attm_steps,
    "ctrw": _ctrw_steps,
    "fbm": _fbm_steps,
    "lw": _levy_walk_steps,
    "sbm": _sbm_steps,
}


class _Periods(NamedTuple):
    """The periods of a renewal process in many tracks. Each field has one entry per period."""

    track: Array
    first_frame: Array
    n_frames: Array  # A track's last period is cut short, so these add up to the track's length.
    uniform: Array  # The uniform random number from which the duration was computed.


def _draw_periods(
    tail_exponent: Array, n_frames: int, rng: Generator, *, whole_frames: bool
) -> _Periods:
    """Fill each track's time with periods of power-law duration.

    Parameters
    ----------
    tail_exponent : ndarray, shape (n_tracks,)
        The b of each track. A duration is U^(-1 / b), where U is uniform on (0, 1].
    n_frames : int
        The time to fill.
    rng : numpy.random.Generator
    whole_frames : bool
        Whether each duration is rounded down to a whole number of frames. Otherwise time runs
        continuously, and only the starts of the periods are rounded down.

    Returns
    -------
    _Periods
        The periods, sorted by track and then by time.
    """
    unfinished_tracks = np.arange(len(tail_exponent))
    elapsed = np.zeros(len(tail_exponent))
    n_draws = _INITIAL_PERIODS
    rounds = []

    # Any duration beyond the end of the track has the same effect, and a cap prevents overflow.
    max_log_duration = np.log(2.0 * n_frames)

    while len(unfinished_tracks):
        uniform = 1 - rng.random((len(unfinished_tracks), n_draws))
        log_durations = np.log(uniform) / -tail_exponent[unfinished_tracks, None]
        durations = np.exp(np.minimum(log_durations, max_log_duration))
        if whole_frames:
            durations = np.floor(durations)

        boundaries = np.column_stack([elapsed, durations]).cumsum(axis=1)
        boundary_frames = np.minimum(boundaries, n_frames).astype(np.intp)
        first_frames = boundary_frames[:, :-1]
        starts_in_time = first_frames < n_frames
        new_periods = _Periods(
            track=np.repeat(unfinished_tracks, starts_in_time.sum(axis=1)),
            first_frame=first_frames[starts_in_time],
            n_frames=np.diff(boundary_frames)[starts_in_time],
            uniform=uniform[starts_in_time],
        )
        rounds.append(new_periods)

        needs_more = boundaries[:, -1] < n_frames
        unfinished_tracks = unfinished_tracks[needs_more]
        elapsed = boundaries[needs_more, -1]
        n_draws *= 2

    return _merge_by_track(rounds)


def _merge_by_track(rounds: list[_Periods]) -> _Periods:
    """Join the periods of successive rounds. A stable sort keeps each track's periods in order."""
    fields = [np.concatenate(parts) for parts in zip(*rounds, strict=True)]
    order = np.argsort(_Periods(*fields).track, kind="stable")
    return _Periods(*[field[order] for field in fields])


def random_directions(n: int, dim: int, rng: Generator) -> Array:
    """Draw `n` unit vectors with uniformly distributed directions, shape (n, dim)."""
    vectors = rng.standard_normal((n, dim))
    squared_lengths = np.einsum("ij,ij->i", vectors, vectors)
    vectors /= np.sqrt(squared_lengths)[:, None]
    return vectors


def _gaussian_jumps(n_jumps: int, dim: int, rng: Generator) -> Array:
    """Draw the jumps of a CTRW or the unscaled steps of ATTM, shape (n_jumps, dim)."""
    if dim == 3:
        # In three dimensions the challenge uses one Gaussian length in a uniform direction.
        lengths = rng.standard_normal((n_jumps, 1))
        return lengths * random_directions(n_jumps, dim, rng)
    return rng.standard_normal((n_jumps, dim))
