"""The accuracy and cost of the measures: ``python -m benchmarks.measures [PART ...]``.

The parts are msd, moduli, maps, residence and speed. The simulators here share no code with the
measures. To time bayesmsd too, set BAYESMSD to the Python of an environment that has it. For real
beads, set BEADS to a table of tracks in µm from the film `bulk_water` of trackpy's examples.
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

# Each MSD along an axis, with time in frames.
MSDS = {
    "Brownian": lambda t: t,
    "FBM, 0.45": lambda t: t**0.45,
    "FBM, 1.43": lambda t: t**1.43,
    "trap": lambda t: -6 * np.expm1(-t / 6),
    "hindered": lambda t: 0.15 * t - 3 * np.expm1(-t / 3.3),
    "persistent": lambda t: 8 * (t + 5 * np.expm1(-t / 5)),
}
SUBSTEPS = 6


@cache
def _root(motion):
    msd = MSDS[motion](np.arange(100 * SUBSTEPS + 1) / SUBSTEPS)
    return np.linalg.cholesky(toeplitz(np.r_[msd[1], np.diff(msd, 2) / 2]))


def gaussian_film(rng, motion, n_tracks=100, noise=0.5, blur=False, sizes=1.0):
    """Return tracks of 100 points in two dimensions."""
    steps = rng.normal(size=(n_tracks * 2, 100 * SUBSTEPS)) @ _root(motion).T
    fine = steps.cumsum(axis=1).reshape(n_tracks, 2, 100, SUBSTEPS)
    seen = (fine.mean(axis=-1) if blur else fine[..., 0]).transpose(0, 2, 1)
    return np.reshape(sizes, (-1, 1, 1)) * seen + rng.normal(0, noise, seen.shape)


def untidy_film(rng, motion, blur=False):
    """Return tracks with gaps, of which the slow ones last longer; and their mean level."""
    levels = rng.lognormal(0, 0.7, 400)
    film = gaussian_film(rng, motion, 400, blur=blur, sizes=np.sqrt(levels))
    film[rng.random(film.shape[:2]) < 0.1] = np.nan
    lengths = np.clip(3 + rng.exponential(20 / levels), 3, 100).astype(int)
    tracks = [track[:length] for track, length in zip(film, lengths, strict=True)]
    return tracks, np.average(levels, weights=lengths - 1)


def bound_and_free_film(rng):
    """Return short Brownian tracks and long ones that stay put; and their mean level."""
    free, bound = (2 + rng.exponential(life, n).astype(int) for life, n in ((3, 1000), (30, 300)))
    paths = [rng.normal(size=(n, 2)).cumsum(axis=0) for n in free]
    paths += [np.zeros((n, 2)) for n in bound]
    level = np.sum(free - 1) / (np.sum(free - 1) + np.sum(bound - 1))
    return [rng.normal(path, 0.2) for path in paths], level


def covers(table, name, truth):
    return np.mean((table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"]))


def msd_scores(table, motion, level=1.0):
    lags, msd = table.lag.to_numpy(float), MSDS[motion]
    truth, alpha = 2 * level * msd(lags), np.log(msd(1.001 * lags) / msd(lags)) / np.log(1.001)
    return {
        "MSD covered": covers(table, "msd", truth),
        "alpha covered": covers(table, "alpha", alpha.round(6)),
        "MSD error": np.mean(np.abs(table.msd / truth - 1)),
        "alpha error": np.mean(np.abs(table.alpha - alpha)),
        "alpha band": np.median(table.alpha_high - table.alpha_low),
    }


def msd(rng, n_films=20):
    for motion in MSDS:
        for blur in np.arange(n_films) % 2:
            film, few = (gaussian_film(rng, motion, n, blur=blur) for n in (100, 5))
            cases = {
                "100 tracks": (film, 1, {}),
                "100 tracks, camera given": (film, 1, {"noise": 0.5, "exposure": int(blur)}),
                "5 tracks": (few, 1, {}),
                "untidy": (*untidy_film(rng, motion, blur), {}),
            }
            if motion == "Brownian":
                cases["bound and free"] = (*bound_and_free_film(rng), {})
            for case, (tracks, level, camera) in cases.items():
                table = anodiff.corrected_msd(tracks, **camera)
                yield {"case": f"{case}: {motion}"} | msd_scores(table, motion, level)


def beads(rng, material, noise=0.01):
    """Return 30 tracks of 1,000 points at 100 Hz, of beads of radius 0.5 µm; and the modulus."""
    per_pascal = Boltzmann * 293 / (3 * np.pi * 0.5e-6) * 1e12  # MSD over compliance, in µm² Pa
    shape = (30, 1000, 2)
    if material == "gel":  # its compliance is 5 t^0.55 per pascal
        fbm = anodiff.fgn(0.275, 1000, n_tracks=60, rng=rng).cumsum(axis=1).reshape(30, 2, 1000)
        tracks = fbm.transpose(0, 2, 1) * np.sqrt(per_pascal * 5 * 0.01**0.55)
        return rng.normal(tracks, noise), lambda w: (1j * w) ** 0.55 / (5 * gamma(1.55))
    # A spring of 0.5 Pa that relaxes in 0.15 s; in a solvent, the bead takes 0.02 s to load it.
    lag = 0.02 if material == "Maxwell fluid in a solvent" else 1e-9
    kept = np.exp(-0.01 / lag)
    kicks = rng.normal(0, np.sqrt(per_pascal / 0.5 / 2 * (1 - kept**2)), shape)
    flow = rng.normal(0, np.sqrt(per_pascal * 0.01 / 0.075), shape).cumsum(axis=1)
    tracks = rng.normal(flow + lfilter([1], [1, -kept], kicks, axis=1), noise)
    return tracks, lambda w: 1 / (2 / (1 + 1j * w * lag) + 1 / (0.075j * w))


def moduli(rng, n_films=20):
    for material in ("gel", "Maxwell fluid", "Maxwell fluid in a solvent") * n_films:
        tracks, modulus = beads(rng, material)
        table = anodiff.moduli(tracks, 0.5, dt=0.01, noise=0.01)
        truth = modulus(table.omega.to_numpy())
        middle = np.abs(np.log10(table.omega) - np.log10(table.omega.iloc[[0, -1]]).mean()) <= 0.5
        errors = np.abs([table.storage / truth.real - 1, table.loss / truth.imag - 1])
        worst = errors[:, middle].max()
        yield {
            "case": material,
            "worst error in the middle decade": worst,
            "within 15 %": worst < 0.15,
            "storage covered": covers(table, "storage", truth.real),
            "loss covered": covers(table, "loss", truth.imag),
        }
    if path := os.environ.get("BEADS"):
        tracks = anodiff.remove_drift(pd.read_csv(path))
        groups = [group for _, group in tracks.groupby(tracks.track % 20)]
        for lag in (24, 48, 72):  # the numbers that the chapter on origins starts from
            error = sem([anodiff.pooled_msd(group, [lag])[0] for group in groups])
            row = {"MSD": anodiff.pooled_msd(tracks, [lag])[0], "standard error": error}
            yield {"case": f"real beads at {lag / 24:g} s, in µm²", **row}
        table = anodiff.moduli(pd.read_csv(path), 0.5, dt=1 / 24)
        for _, row in table.iloc[[0, np.abs(table.omega - 1).argmin(), -1]].iterrows():
            case = f"real beads at {row.omega:.2g} rad/s, in mPa s"
            yield {"case": case, **1000 * row.filter(like="viscosity")}


def zoned_film(rng, slower=4.0, spread=0.0, n_tracks=1500, n_points=20):
    """Return blurred, noisy tracks with D = 0.5 in a field of 100, but slower in a central disc."""
    here, fine = rng.uniform(-50, 50, (n_tracks, 2)), []
    sizes = np.sqrt(rng.lognormal(-(spread**2) / 2, spread, (n_tracks, 1)) / SUBSTEPS)
    for _ in range(n_points * SUBSTEPS):
        inside = np.linalg.norm(here, axis=1, keepdims=True) < 25
        fine.append(here := rng.normal(here, sizes / np.where(inside, slower**0.5, 1)))
    seen = np.reshape(fine, (n_points, SUBSTEPS, n_tracks, 2)).mean(axis=1).transpose(1, 0, 2)
    return rng.normal(seen, 0.4)


def maps(rng, n_films=100):
    for _ in range(n_films):
        table = anodiff.diffusivity_map(zoned_film(rng))
        radius = np.hypot(table.x, table.y)
        inner, outer = table[radius < 18], table[radius > 32]
        ratio = outer.diffusivity.mean() / inner.diffusivity.mean()
        found = {"inner patches found": np.mean(inner.zone == "slower")}
        yield {"case": "zone", "ratio": ratio, "within a fifth": abs(ratio / 4 - 1) < 0.2} | found
        for spread, n_tracks, n_points in ((0, 1500, 20), (0.7, 1500, 20), (0.7, 150, 200)):
            table = anodiff.diffusivity_map(zoned_film(rng, 1, spread, n_tracks, n_points))
            yield {
                "case": f"uniform, spread {spread}, {n_points} points",
                "covered": covers(table, "diffusivity", 0.5),
                "any zone": (table.zone != "").any(),
            }


def bound_film(rng, life, brief=0.0, n_tracks=400, n_frames=600, fewest=3):
    """Return tracks at 2 Hz whose mean life is `life` seconds, or 1 s for a fraction `brief`."""
    means = np.where(rng.random(20 * n_tracks) < brief, 1, life)
    starts = rng.uniform(0, n_frames, len(means))
    first = np.ceil(starts).astype(int)
    sizes = np.ceil(starts + rng.exponential(2 * means)).clip(max=n_frames).astype(int) - first
    kept = np.flatnonzero(sizes >= fewest)[:n_tracks]
    frames = np.concatenate([first[i] + np.arange(sizes[i]) for i in kept])
    x = rng.normal(0, 0.03, len(frames))
    return pd.DataFrame({"track": kept.repeat(sizes[kept]), "frame": frames, "x": x})


def residence(rng, n_films=400):
    cases = {"plain": {}, "a movie of 50 s": {"n_frames": 100}, "10 points or more": {"fewest": 10}}
    cases |= {f"{share:.0%} brief": {"brief": share} for share in (0.2, 0.7)}
    for case, options in [*cases.items()] * n_films:
        tracks, control = (bound_film(rng, life, **options) for life in (1 / (1 / 20 + 1 / 40), 40))
        row = anodiff.residence_time(tracks, control, dt=0.5).parameters.loc["residence_time"]
        scores = {"covered": row.low <= 20 <= row.high, "only a bound": np.isnan(row.value)}
        yield {"case": case, **scores, **row[["value", "low", "high"]].replace(np.inf, np.nan)}


_SPLINE = """import bayesmsd, numpy as np, time
tracks = list(np.random.default_rng(0).normal(size=(100, 100, 2)).cumsum(axis=1))
start = time.process_time()
bayesmsd.lib.SplineFit(tracks, ss_order=1, n=4).run(show_progress=False)
print(time.process_time() - start)"""


def speed(rng):
    for shape in ((1, 50), (100, 100), (10_000, 100), (200_000, 5), (1, 1_000_000)):
        walks = rng.normal(size=(*shape, 2)).cumsum(axis=1) + rng.uniform(0, 1000, (shape[0], 1, 2))
        tracks, row = prepare(walks), {"case": f"{shape[0]} tracks of {shape[1]} points"}
        for measure in (anodiff.corrected_msd, anodiff.path_measures, anodiff.diffusivity_map):
            row[measure.__name__] = min(
                timeit.repeat(partial(measure, tracks), timer=time.process_time, number=1, repeat=3)
            )
        yield row
    if python := os.environ.get("BAYESMSD"):
        seconds = float(subprocess.check_output([python, "-c", _SPLINE]))
        yield {"case": "100 tracks of 100 points", "SplineFit": seconds}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (msd, moduli, maps, residence, speed)}
    for name in sys.argv[1:] or parts:
        rows = pd.DataFrame(parts[name](np.random.default_rng(2027))).set_index("case")
        print(rows.astype(float).groupby("case").mean().round(3).to_string(), flush=True)
