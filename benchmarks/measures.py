"""The accuracy and cost of the model-free measures: ``python -m benchmarks.measures [PART ...]``.

The parts are msd, moduli, maps, residence and speed. Each yields a row for every trial, and the
means by case are printed. The simulators here share no code with the measures.

To time bayesmsd too, set BAYESMSD to the Python of an environment that has it. To analyse real
beads, set BEADS to a table of tracks in µm from the movie `bulk_water` of trackpy's examples.
"""

import os
import subprocess
import sys
import time
import timeit
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.constants import Boltzmann
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from scipy.special import gamma
from scipy.stats import sem

import anodiff
from anodiff.io.cleaning.clean import prepare

# The MSD of each motion along one axis, with time in frames.
MSDS = {
    "Brownian": lambda t: t,
    "FBM, 0.45": lambda t: t**0.45,
    "FBM, 1.43": lambda t: t**1.43,
    "trap": lambda t: -6 * np.expm1(-t / 6),
    "hindered": lambda t: 0.15 * t - 3 * np.expm1(-t / 3.3),
    "persistent": lambda t: 8 * (t + 5 * np.expm1(-t / 5)),
}
N_POINTS = 100  # in a track of one of those motions
SUBSTEPS = 6  # simulated positions in each frame, whose mean simulates motion blur

# The MSD along one axis, in µm², of a bead of radius 0.5 µm at 293 K, for a compliance of 1 / Pa.
MSD_PER_COMPLIANCE = Boltzmann * 293 / (3 * np.pi * 0.5e-6) * 1e12

# The mean times, in seconds, for which a molecule stays bound and its dye lasts. Either ends a
# track, so their rates add.
RESIDENCE_TIME = 20
BLEACHING_TIME = 40
TRACK_LIFETIME = 1 / (1 / RESIDENCE_TIME + 1 / BLEACHING_TIME)


def coverage(table, name, truth):
    """Return the fraction of rows whose confidence interval for `name` contains the true value."""
    return np.mean((table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"]))


@cache
def _cholesky_of_substeps(motion):
    msd = MSDS[motion](np.arange(N_POINTS * SUBSTEPS + 1) / SUBSTEPS)
    autocovariance = np.r_[msd[1], np.diff(msd, 2) / 2]
    return np.linalg.cholesky(toeplitz(autocovariance))


def gaussian_movie(rng, motion, n_tracks=100, noise=0.5, blur=False, scales=1.0):
    """Return two-dimensional tracks of a motion in `MSDS`, each multiplied by one of `scales`."""
    white_noise = rng.normal(size=(n_tracks * 2, N_POINTS * SUBSTEPS))
    substeps = white_noise @ _cholesky_of_substeps(motion).T
    fine = substeps.cumsum(axis=1).reshape(n_tracks, 2, N_POINTS, SUBSTEPS)
    recorded = fine.mean(axis=-1) if blur else fine[..., 0]
    tracks = np.reshape(scales, (-1, 1, 1)) * recorded.transpose(0, 2, 1)
    return tracks + rng.normal(0, noise, tracks.shape)


def heterogeneous_movie(rng, motion, blur=False):
    """Return tracks with gaps, of which the slow ones last longer, and their mean MSD level."""
    levels = rng.lognormal(0, 0.7, 400)
    movie = gaussian_movie(rng, motion, 400, blur=blur, scales=np.sqrt(levels))
    movie[rng.random(movie.shape[:2]) < 0.1] = np.nan
    lengths = np.clip(3 + rng.exponential(20 / levels), 3, N_POINTS).astype(int)
    tracks = [track[:length] for track, length in zip(movie, lengths, strict=True)]
    return tracks, np.average(levels, weights=lengths - 1)


def bound_and_free_movie(rng):
    """Return short Brownian tracks and long immobile ones, and their mean MSD level."""
    free_lengths = 2 + rng.exponential(3, 1000).astype(int)
    bound_lengths = 2 + rng.exponential(30, 300).astype(int)
    paths = [rng.normal(size=(length, 2)).cumsum(axis=0) for length in free_lengths]
    paths += [np.zeros((length, 2)) for length in bound_lengths]

    n_free_steps = np.sum(free_lengths - 1)
    n_bound_steps = np.sum(bound_lengths - 1)
    level = n_free_steps / (n_free_steps + n_bound_steps)
    return [rng.normal(path, 0.2) for path in paths], level


def msd_scores(table, motion, level=1.0):
    """Compare a table from `corrected_msd` with the true MSD and its local exponent."""
    lags = table.lag.to_numpy(float)
    axis_msd = MSDS[motion]
    true_msd = 2 * level * axis_msd(lags)
    true_alpha = np.log(axis_msd(1.001 * lags) / axis_msd(lags)) / np.log(1.001)
    return {
        "MSD covered": coverage(table, "msd", true_msd),
        "alpha covered": coverage(table, "alpha", true_alpha.round(6)),
        "MSD error": np.mean(np.abs(table.msd / true_msd - 1)),
        "alpha error": np.mean(np.abs(table.alpha - true_alpha)),
        "alpha band": np.median(table.alpha_high - table.alpha_low),
    }


def msd(rng, n_movies=20):
    for motion in MSDS:
        for blur in np.arange(n_movies) % 2:
            many = gaussian_movie(rng, motion, 100, blur=blur)
            few = gaussian_movie(rng, motion, 5, blur=blur)

            # Each case has its tracks, their mean level, and what is known about the camera.
            cases = {
                "100 tracks": (many, 1, {}),
                "100 tracks, camera given": (many, 1, {"noise": 0.5, "exposure": int(blur)}),
                "5 tracks": (few, 1, {}),
                "heterogeneous": (*heterogeneous_movie(rng, motion, blur), {}),
            }
            if motion == "Brownian":
                cases["bound and free"] = (*bound_and_free_movie(rng), {})

            for case, (tracks, level, camera) in cases.items():
                table = anodiff.corrected_msd(tracks, **camera)
                yield {"case": f"{case}: {motion}", **msd_scores(table, motion, level)}


def beads(rng, material, noise=0.01):
    """Return 30 tracks of 1,000 points at 100 Hz, and the complex modulus as a function of omega.

    The beads have a radius of 0.5 µm, and the positions are in µm.
    """
    if material == "gel":
        # The compliance is 5 t^0.55 per pascal, so the beads perform fractional Brownian motion.
        steps = anodiff.fgn(0.275, 1000, n_tracks=60, rng=rng)
        fbm = steps.cumsum(axis=1).reshape(30, 2, 1000).transpose(0, 2, 1)
        tracks = fbm * np.sqrt(MSD_PER_COMPLIANCE * 5 * 0.01**0.55)
        return rng.normal(tracks, noise), lambda omega: (1j * omega) ** 0.55 / (5 * gamma(1.55))

    # A spring of 0.5 Pa is in series with a dashpot of 0.075 Pa s. In a solvent, the bead takes
    # 0.02 s to stretch the spring, and otherwise it does so at once.
    shape = (30, 1000, 2)
    retardation_time = 0.02 if material == "Maxwell fluid in a solvent" else 1e-9
    correlation = np.exp(-0.01 / retardation_time)
    innovation_variance = MSD_PER_COMPLIANCE / 0.5 / 2 * (1 - correlation**2)
    innovations = rng.normal(0, np.sqrt(innovation_variance), shape)
    spring = lfilter([1], [1, -correlation], innovations, axis=1)
    dashpot = rng.normal(0, np.sqrt(MSD_PER_COMPLIANCE * 0.01 / 0.075), shape).cumsum(axis=1)

    def modulus(omega):
        return 1 / (2 / (1 + 1j * omega * retardation_time) + 1 / (0.075j * omega))

    return rng.normal(dashpot + spring, noise), modulus


def moduli(rng, n_movies=20):
    for material in ("gel", "Maxwell fluid", "Maxwell fluid in a solvent") * n_movies:
        tracks, modulus = beads(rng, material)
        table = anodiff.moduli(tracks, 0.5, dt=0.01, noise=0.01)
        truth = modulus(table.omega.to_numpy())

        log_omega = np.log10(table.omega)
        in_middle_decade = np.abs(log_omega - log_omega.iloc[[0, -1]].mean()) <= 0.5
        errors = np.abs([table.storage / truth.real - 1, table.loss / truth.imag - 1])
        worst_error = errors[:, in_middle_decade].max()
        yield {
            "case": material,
            "worst error in the middle decade": worst_error,
            "within 15 %": worst_error < 0.15,
            "storage covered": coverage(table, "storage", truth.real),
            "loss covered": coverage(table, "loss", truth.imag),
        }

    path = os.environ.get("BEADS")
    if path:
        yield from _real_beads(pd.read_csv(path))


def _real_beads(recorded):
    # The chapter "Where anomalies come from" starts from these MSDs.
    tracks = anodiff.remove_drift(recorded)
    groups = [group for _, group in tracks.groupby(tracks.track % 20)]
    for lag in (24, 48, 72):
        group_msds = [anodiff.pooled_msd(group, [lag])[0] for group in groups]
        yield {
            "case": f"real beads at {lag / 24:g} s, in µm²",
            "MSD": anodiff.pooled_msd(tracks, [lag])[0],
            "standard error": sem(group_msds),
        }

    table = anodiff.moduli(recorded, 0.5, dt=1 / 24)
    nearest_to_one = np.abs(table.omega - 1).argmin()
    for _, row in table.iloc[[0, nearest_to_one, -1]].iterrows():
        viscosities = 1000 * row.filter(like="viscosity")
        yield {"case": f"real beads at {row.omega:.2g} rad/s, in mPa s", **viscosities}


def zoned_movie(rng, slowdown=4.0, spread=0.0, n_tracks=1500, n_points=20):
    """Return blurred, noisy tracks with D = 0.5 in a field 100 wide, but slower in a central disc.

    `spread` is the standard deviation of log D between the particles.
    """
    positions = rng.uniform(-50, 50, (n_tracks, 2))
    levels = rng.lognormal(-(spread**2) / 2, spread, (n_tracks, 1))
    substep_sizes = np.sqrt(levels / SUBSTEPS)

    fine = []
    for _ in range(n_points * SUBSTEPS):
        is_inside = np.linalg.norm(positions, axis=1, keepdims=True) < 25
        positions = rng.normal(positions, substep_sizes / np.where(is_inside, slowdown**0.5, 1))
        fine.append(positions)

    blurred = np.reshape(fine, (n_points, SUBSTEPS, n_tracks, 2)).mean(axis=1)
    return rng.normal(blurred.transpose(1, 0, 2), 0.4)


def channel_movie(rng, top_speed=3.0, n_tracks=1500, n_points=15):
    """Return noisy tracks with D = 0.5, in a parabolic flow along a channel 100 wide."""
    positions = rng.uniform(-50, 50, (n_tracks, 2))
    points = []
    for _ in range(n_points):
        speeds = top_speed * (1 - (positions[:, 1] / 50) ** 2)
        positions = rng.normal(positions + np.outer(speeds, [1, 0]), 1)
        points.append(positions)
    return rng.normal(np.stack(points, axis=1), 0.4)


def maps(rng, n_movies=100):
    for _ in range(n_movies):
        table = anodiff.diffusivity_map(zoned_movie(rng))
        radius = np.hypot(table.x, table.y)
        inner = table[radius < 18]
        outer = table[radius > 32]
        ratio = outer.diffusivity.mean() / inner.diffusivity.mean()
        yield {
            "case": "zone",
            "ratio": ratio,
            "within a fifth": abs(ratio / 4 - 1) < 0.2,
            "inner patches found": np.mean(inner.zone == "slower"),
        }

        for spread, n_tracks, n_points in ((0, 1500, 20), (0.7, 1500, 20), (0.7, 150, 200)):
            table = anodiff.diffusivity_map(zoned_movie(rng, 1, spread, n_tracks, n_points))
            yield {"case": f"uniform, spread {spread}, {n_points} points", **_map_scores(table)}

    for _ in range(n_movies):
        table = anodiff.diffusivity_map(channel_movie(rng))
        yield {"case": "uniform, in a parabolic flow", **_map_scores(table)}

        pairs = zoned_movie(rng, 1, n_tracks=10_000, n_points=2)
        table = anodiff.diffusivity_map(pairs, noise=0.4, exposure=1)
        yield {"case": "uniform, 2 points, camera given", **_map_scores(table)}


def _map_scores(table):
    """Score the map of a movie in which D is 0.5 everywhere."""
    return {
        "ratio": table.diffusivity.mean() / 0.5,
        "covered": coverage(table, "diffusivity", 0.5),
        "any zone": (table.zone != "").any(),
        "flow found": any(finding.code == "local_flow" for finding in table.attrs["findings"]),
    }


def bound_movie(rng, lifetime, brief=0.0, n_tracks=400, n_frames=600, min_points=3):
    """Return tracks at 2 Hz with a mean `lifetime` in seconds, or 1 s for the fraction `brief`."""
    n_molecules = 20 * n_tracks  # Many will have too few points.
    mean_lifetimes = np.where(rng.random(n_molecules) < brief, 1, lifetime)
    arrivals = rng.uniform(0, n_frames, n_molecules)
    departures = arrivals + rng.exponential(2 * mean_lifetimes)

    first_frames = np.ceil(arrivals).astype(int)
    lengths = np.ceil(departures).clip(max=n_frames).astype(int) - first_frames
    kept = np.flatnonzero(lengths >= min_points)[:n_tracks]
    frames = np.concatenate([first_frames[i] + np.arange(lengths[i]) for i in kept])
    x = rng.normal(0, 0.03, len(frames))
    return pd.DataFrame({"track": kept.repeat(lengths[kept]), "frame": frames, "x": x})


def movie_with_a_stray_track(rng, lifetime):
    """Return tracks of 10 points or more, and a single track of two points."""
    stray = pd.DataFrame({"track": -1, "frame": [100, 101], "x": [0.01, 0.02]})
    return pd.concat([bound_movie(rng, lifetime, min_points=10), stray])


def cropped_movie(rng, lifetime):
    """Return 150 frames from the middle of a movie that was filtered to 10 points or more."""
    movie = bound_movie(rng, lifetime, n_tracks=1400, min_points=10)
    return movie[movie.frame.between(200, 349)]


def movie_with_gaps(rng, lifetime, filter_by="points"):
    """Return tracks that miss 30 % of their frames, filtered by their "points" or "duration"."""
    movie = bound_movie(rng, lifetime, n_tracks=700, n_frames=300)
    movie = movie[rng.random(len(movie)) > 0.3]
    frames = movie.groupby("track").frame
    if filter_by == "points":
        return movie[frames.transform("size") >= 10]
    return movie[frames.transform("max") - frames.transform("min") >= 9]


def movies_with_different_filters(rng, lifetime, labelled=True):
    """Return two movies, filtered to 3 and to 15 points, with or without a column to part them."""
    first = bound_movie(rng, lifetime, n_tracks=200, min_points=3)
    second = bound_movie(rng, lifetime, n_tracks=200, min_points=15)
    second["track"] += first.track.max() + 1
    both = pd.concat([first.assign(movie=0), second.assign(movie=1)])
    return both if labelled else both.drop(columns="movie")


# The simulator of each case. It takes the random generator and the tracks' mean lifetime.
RESIDENCE_CASES = {
    "3 points or more": bound_movie,
    "a movie of 50 s": partial(bound_movie, n_frames=100),
    "10 points or more": partial(bound_movie, min_points=10),
    "20% brief": partial(bound_movie, brief=0.2),
    "70% brief": partial(bound_movie, brief=0.7),
    "one stray track": movie_with_a_stray_track,
    "cropped": cropped_movie,
    "gaps, filtered by points": movie_with_gaps,
    "gaps, filtered by duration": partial(movie_with_gaps, filter_by="duration"),
    "two filters": movies_with_different_filters,
    "two filters, unlabelled": partial(movies_with_different_filters, labelled=False),
}


def residence(rng, n_trials=100):
    for case, simulate in [*RESIDENCE_CASES.items()] * n_trials:
        tracks = simulate(rng, TRACK_LIFETIME)
        control = simulate(rng, BLEACHING_TIME)
        row = anodiff.residence_time(tracks, control, dt=0.5).parameters.loc["residence_time"]
        yield {
            "case": case,
            "covered": row.low <= RESIDENCE_TIME <= row.high,
            "within 15 %": abs(row.value / RESIDENCE_TIME - 1) < 0.15,
            "only a bound": np.isnan(row.value),
            "value": row.value,
            "low": row.low,
            "high": row.high if np.isfinite(row.high) else np.nan,
        }


_TIME_SPLINE_FIT = """import bayesmsd, numpy as np, time
tracks = list(np.random.default_rng(0).normal(size=(100, 100, 2)).cumsum(axis=1))
start = time.process_time()
bayesmsd.lib.SplineFit(tracks, ss_order=1, n=4).run(show_progress=False)
print(time.process_time() - start)"""


def speed(rng):
    for n_tracks, n_points in ((1, 50), (100, 100), (10_000, 100), (200_000, 5), (1, 1_000_000)):
        walks = rng.normal(size=(n_tracks, n_points, 2)).cumsum(axis=1)
        origins = rng.uniform(0, 1000, (n_tracks, 1, 2))
        tracks = prepare(walks + origins)

        row = {"case": f"{n_tracks} tracks of {n_points} points"}
        for measure in (anodiff.corrected_msd, anodiff.path_measures, anodiff.diffusivity_map):
            call = partial(measure, tracks)
            seconds = timeit.repeat(call, timer=time.process_time, number=1, repeat=3)
            row[measure.__name__] = min(seconds)
        yield row

    python = os.environ.get("BAYESMSD")
    if python:
        seconds = float(subprocess.check_output([python, "-c", _TIME_SPLINE_FIT]))
        yield {"case": "100 tracks of 100 points", "SplineFit": seconds}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (msd, moduli, maps, residence, speed)}
    for name in sys.argv[1:] or parts:
        trials = pd.DataFrame(parts[name](np.random.default_rng(2027))).set_index("case")
        means = trials.astype(float).groupby("case").mean()
        print(means.round(3).to_string(), flush=True)
