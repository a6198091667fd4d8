"""Fit the motion that the caller names, and check the fit."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from anodiff.fit.goodness import CHECKED, FEWEST_STEPS, best_check
from anodiff.fit.network import Reading, averaged_interval, read_tracks_with_network
from anodiff.fit.non_gaussian import NEAREST, exponent, imitations, non_gaussian_parameters
from anodiff.fit.parameters import parameter_table
from anodiff.fit.pooled.gaussian import GaussianFit, fit_gaussian
from anodiff.fit.pooled.mixture import Camera
from anodiff.fit.pooled.scan import Scan, scan
from anodiff.fit.pooled.shares import mixed_exponents
from anodiff.fit.pooled.tracks import MIN_POINTS, PooledTracks
from anodiff.fit.predictive import simulate_from_fit, template_tracks
from anodiff.fit.result import MotionFit
from anodiff.fit.states.find import states_of
from anodiff.fit.states.result import States
from anodiff.fit.states.simulate import simulate_like
from anodiff.fit.states.usable import alike_axes
from anodiff.fit.summaries import ENOUGH_POINTS, Summaries, summarise
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.io.cleaning.rounding import thinned_if_coarse
from anodiff.models.motions import IMMOBILE, MOTIONS, NAMES
from anodiff.tracks import TrackInput, Tracks
from anodiff.tracks.findings import Finding, left_out
from anodiff.utils.validation import check_choice, check_exposure, check_positive

_FEWEST_STEPS_TO_FIT = 4
_OF_ALL_STATES = ["diffusivity", "noise"]
_LAG_OF_A_CAMERA = 2  # frames
_UNEVEN_AXES = 2  # the ratio of diffusivities from which axes count as different


def fit_motion(
    tracks: TrackInput,
    motion: str,
    *,
    dt: float | None = None,
    noise: float | None = None,
    exposure: float | None = None,
    focal_depth: float | None = None,
    n_states: int | None = None,
    clean: Cleaning = True,
) -> MotionFit:
    """Fit one motion to all the tracks, and test it against tracks that are simulated from it.

    Parameters
    ----------
    tracks, dt, noise, exposure, clean
        As in `fit_fbm`. Tracks of 3 points or more are used, each with a diffusivity of its own.
        Columns ``x_error``, ``y_error`` and ``z_error`` tell which points are the noisier.
    motion : str
        "immobile", "brownian", "states", "confined", "hindered", "directed", "persistent", "fbm",
        "attm", "ctrw", "lw" or "sbm". Hindered diffusion slows from ``diffusivity`` to
        ``long_diffusivity``; if fences slow it, they are ``compartment_size`` apart, and are
        crossed once in ``hop_time``.
    focal_depth, n_states
        As in `find_states`, for "states".

    Returns
    -------
    MotionFit

    Examples
    --------
    >>> tracks = anodiff.simulate("fbm", 0.6, 100, n_tracks=50, dim=2, rng=0)
    >>> fit = anodiff.fit_motion(tracks, "fbm")
    >>> fit.fits, round(float(fit.parameters.loc["alpha", "value"]), 1)
    (True, 0.6)
    """
    check_choice("motion", motion, NAMES)
    if n_states is not None and motion != "states":
        raise ValueError(f"n_states is for the motion 'states', not for {motion!r}")
    return Fitter(prepare(tracks, dt, clean), noise, exposure, focal_depth, n_states).fit(motion)


class Fitter:
    """Prepared tracks and what is known of their camera. Each fit is made once."""

    def __init__(
        self,
        tracks: Tracks,
        noise: float | None = None,
        exposure: float | None = None,
        focal_depth: float | None = None,
        n_states: int | None = None,
    ) -> None:
        check_positive("noise", noise, or_zero=True)
        check_positive("focal_depth", focal_depth)
        check_exposure(exposure)
        self.tracks, self.noise, self.exposure = tracks, noise, exposure
        self.focal_depth, self.n_states = focal_depth, n_states
        self.codes = tracks.exclusion_codes(MIN_POINTS)
        usable = tracks.keep_tracks(self.codes == "")
        self.used, self.pixel, rounding, enough = thinned_if_coarse(usable)
        self.n_steps = self.used.sample(ENOUGH_POINTS).n_informative_steps * enough
        self.enough = self.n_steps >= _FEWEST_STEPS_TO_FIT
        unused = left_out(self.codes, fewest_points=MIN_POINTS)
        self.findings = (*unused, *rounding, *[Finding("too_few_steps")] * (not self.enough))
        rounded = None if noise is None else float(np.hypot(noise, self.pixel / 12**0.5))
        self.camera = Camera(rounded, exposure)
        self._gaussian: dict[str, GaussianFit] = {}
        self._fits: dict[str, MotionFit] = {}

    @cached_property
    def reduced(self) -> PooledTracks:
        return PooledTracks(_not_quite_straight(self.used))

    @cached_property
    def reading(self) -> Reading:
        moving = self.tracks.keep_tracks(self.tracks.exclusion_codes(2) == "").sample(ENOUGH_POINTS)
        # A z that is unlike x and y may be all noise, and two axes are enough to choose by.
        if moving.positions.shape[1] == 3 and alike_axes(moving).tolist() == [True, True, False]:
            moving = replace(moving, positions=moving.positions[:, :2], errors=None)
        return read_tracks_with_network(moving, self.noise, self.exposure)

    @cached_property
    def summaries(self) -> Summaries:
        whole = (self.codes == "").all() and not self.pixel and self.used.positions.shape[1] < 3
        if whole and "reading" in vars(self):
            return self.reading.summaries  # they are of the very same tracks
        return summarise(self.used.sample(ENOUGH_POINTS), CHECKED)

    @cached_property
    def scans(self) -> dict[str, Scan]:
        return scan(self.reduced.sample, MOTIONS.values(), self.exposure)

    def gaussian(self, motion: str) -> GaussianFit:
        if motion not in self._gaussian:
            self._gaussian[motion] = fit_gaussian(self.reduced, motion, self.camera)
        return self._gaussian[motion]

    def fit(self, motion: str) -> MotionFit:
        """Estimate the motion's parameters, and check the fit."""
        if motion not in self._fits:
            found = self.estimate(motion)
            if self.n_steps >= FEWEST_STEPS:
                found = replace(found, check=best_check(self.summaries, self._imitations(found)))
            self._fits[motion] = found
        return self._fits[motion]

    def estimate(self, motion: str, like: States | None = None) -> MotionFit:
        """Fit without a check. States are sought `like` those of an earlier fit, if it is given."""
        calibration, used = self.tracks.calibration, self.tracks.n_points[self.codes == ""]
        findings, states = (*self.tracks.findings, *self.findings), None
        if motion == "states" and self.enough:
            known = self.n_states, self.noise, self.exposure, self.focal_depth
            states = states_of(self.tracks, *known, like)
            table, findings = states.parameters, states.findings
            table = table.loc[[*table.index.drop([*_OF_ALL_STATES, "exposure"]), *_OF_ALL_STATES]]
            exposure = states.parameters.loc["exposure", "value"]
            used = self.tracks.n_points[self.tracks.exclusion_codes(2) == ""]
        elif self.enough:
            nearest = self.gaussian(NEAREST.get(motion, motion))
            table, exposure = nearest.parameters, nearest.exposure
            findings += self.warnings(nearest.motion.name)
            if motion == "fbm":
                table, ends = table.copy(), table.loc["alpha", ["low", "high"]].to_numpy(float)
                table.loc["alpha", ["low", "high"]] = averaged_interval(self.reading, *ends)
                findings += (Finding("not_plain_fbm"),) * (self.reading.p_not_plain > 0.5)
            if motion in NEAREST:
                alphas = exponent(motion, *self.reading.alphas[motion])
                table = non_gaussian_parameters(motion, alphas, nearest)
        else:
            table, exposure = parameter_table({}, calibration), np.nan
        counts, told = (len(used), int(used.sum())), (self.noise, self.exposure) != (None, None)
        return MotionFit(motion, table, exposure, states, *counts, findings, calibration, told)

    def _imitations(self, found: MotionFit) -> Iterable[Tracks]:
        rng = np.random.default_rng(0)
        if found.states:
            return simulate_like(found.states, template_tracks(self.used)[0], rng)
        nearest = self.gaussian(NEAREST.get(found.motion, found.motion))
        if found.motion not in NEAREST:
            return [simulate_from_fit(nearest, self.pixel, rng)]
        alpha = found.parameters["value"]["alpha"]
        return imitations(found.motion, alpha, nearest, self.pixel, rng)

    def warnings(self, motion: str) -> tuple[Finding, ...]:
        """Return what else to know about the fit of a Gaussian motion."""
        found, n_data, warnings = self.gaussian(motion), self.reduced.n_data, []
        factors = found.axis_factors[n_data.any(axis=1)]
        ratio = factors.max() / factors.min()
        if ratio > _UNEVEN_AXES and not alike_axes(self.used.sample(ENOUGH_POINTS)).all():
            warnings.append(Finding("uneven_axes", {"ratio": ratio}))
        if not found.converged:
            warnings.append(Finding("not_converged", {"what": motion}))
        if motion == "fbm" and not self.pixel:
            scans = scan(self.reduced.sample, [IMMOBILE], self.exposure)
            scans[motion] = found.scan._replace(best_shape=found.shape)
            warnings += [Finding("mixed_exponents")] * mixed_exponents(scans)
        brief = _LAG_OF_A_CAMERA * self.tracks.calibration.interval
        if found.parameters["value"].get("persistence_time", np.inf) < brief:
            warnings.append(Finding("camera_lag"))
        return tuple(warnings)


def _not_quite_straight(tracks: Tracks) -> Tracks:
    """Give ruled lines a tiny walk, without which they have no likelihood."""
    positions, track_index = tracks.positions[:10_000], tracks.track_index[:10_000]
    steps = np.diff(positions, axis=0)
    turns = np.diff(steps, axis=0)[track_index[2:] == track_index[:-2]]
    if not turns.size:
        return tracks
    step, turn = (np.nanquantile(abs(v), 0.9) for v in (steps[np.diff(track_index) == 0], turns))
    if turn >= step / 200:
        return tracks
    walk = np.random.default_rng(0).normal(0, step / 200, tracks.positions.shape).cumsum(axis=0)
    return replace(tracks, positions=tracks.positions + walk)
