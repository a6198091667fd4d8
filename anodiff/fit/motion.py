"""`fit_motion`: fit the model of motion that the user names, and test how well it fits.

This module has no estimator of its own. It selects the usable tracks, and then hands them to the
estimator that suits the motion:

- Immobile particles, Brownian motion, fractional Brownian motion (FBM), and confined, hindered,
  directed and persistent motion go to the pooled Gaussian likelihood of `anodiff.fit.pooled`.
- "states" goes to the hidden Markov model of `anodiff.fit.states`.
- Annealed transient time motion (ATTM), the continuous-time random walk (CTRW), scaled Brownian
  motion (SBM) and the Lévy walk go to `anodiff.fit.non_stationary`. Each has a *proxy*: a motion of
  the first group whose steps are correlated in the same way, and whose fit supplies the noise.

The *network* is the neural network of `anodiff.fit.network`, which reads summary statistics of the
tracks. It gives the exponent of ATTM, CTRW and the Lévy walk, and can widen the interval of FBM's.

If there are enough steps, `anodiff.fit.goodness` then tests the fit against tracks that are
simulated from it.

A motion with an estimator of its own needs an entry in `anodiff.models.motions.NAMES`, a branch in
`Fitter._estimate`, and a branch in `Fitter._simulations`. Without those branches, it is taken to be
a Gaussian motion.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from anodiff.fit.goodness import MIN_STEPS_TO_TEST, TESTED_STATISTICS, best_check
from anodiff.fit.heterogeneity import exponents_differ
from anodiff.fit.network import Prediction, model_averaged_interval, predict
from anodiff.fit.non_stationary import (
    PROXY_MOTIONS,
    exponent_interval,
    non_stationary_parameters,
    simulate_non_stationary,
)
from anodiff.fit.parameters import parameter_table
from anodiff.fit.pooled.gaussian import GaussianFit, fit_gaussian
from anodiff.fit.pooled.mixture import Camera
from anodiff.fit.pooled.tracks import MIN_POINTS, PooledTracks
from anodiff.fit.predictive import simulate_from_fit, template_tracks
from anodiff.fit.result import MotionFit
from anodiff.fit.sbm import fit_sbm_exponent
from anodiff.fit.states.find import states_of
from anodiff.fit.states.result import States
from anodiff.fit.states.simulate import simulate_like
from anodiff.fit.states.usable import alike_axes
from anodiff.fit.summaries import ENOUGH_POINTS, Summaries, summarise
from anodiff.io.cleaning.clean import Cleaning, prepare
from anodiff.io.cleaning.rounding import thinned_if_coarse
from anodiff.models.motions import NAMES, motion_in_words
from anodiff.tracks import TrackInput, Tracks
from anodiff.tracks.findings import Finding, left_out
from anodiff.utils.validation import check_choice, check_exposure, check_positive

MIN_STEPS_TO_FIT = 4  # one more than the three parameters of FBM with localisation error
MAX_CAMERA_LAG = 2  # frames; a slow camera can fake a persistence time up to this long
UNEVEN_AXES_RATIO = 2  # from this ratio of two axes' diffusivities, their mean is misleading
# Tracks whose steps change by less than this fraction of their size count as exactly straight.
MIN_RELATIVE_TURN = 1 / 200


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
    """Fit one model of motion to all the tracks, and test it against tracks simulated from it.

    The tracks share the parameters that shape the MSD, such as the exponent. Each track may have a
    diffusion coefficient of its own, and the result gives their mean.

    Parameters
    ----------
    tracks : array, list of arrays or DataFrame
        As in `fit_fbm`. Tracks of 3 points or more are used. If a table has the columns
        ``x_error``, ``y_error`` or ``z_error``, they tell the fit which points are noisier.
    motion : str
        An ordinary motion: "immobile", "brownian", "states", "confined", "hindered", "directed" or
        "persistent". Or an anomalous one: "fbm", "attm", "ctrw", "lw" (the Lévy walk) or "sbm".
        Hindered diffusion slows from ``diffusivity`` to ``long_diffusivity``. If the cause is a
        mesh of barriers, these are ``compartment_size`` apart, and a particle crosses one after a
        mean time of ``hop_time``.
    dt, noise, exposure, clean
        As in `fit_fbm`.
    focal_depth, n_states
        As in `find_states`. They can be given only for the motion "states".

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
    for name, value in {"n_states": n_states, "focal_depth": focal_depth}.items():
        if value is not None and motion != "states":
            raise ValueError(
                f"{name} is used only for the motion 'states', and would have no effect on a fit "
                f"of {motion_in_words(motion)}. Leave it out, or fit 'states'."
            )
    prepared = prepare(tracks, dt, clean)
    fitter = Fitter(prepared, noise, exposure, focal_depth=focal_depth, n_states=n_states)
    return fitter.fit(motion)


class _Estimate(NamedTuple):
    """The parts of a `MotionFit` that depend on the estimator."""

    parameters: pd.DataFrame
    exposure: float  # as a fraction of the frame interval, whether given or fitted
    findings: tuple[Finding, ...]  # the warnings for the user, including those of the cleaning
    states: States | None = None  # only for the motion "states"


class Fitter:
    """One cleaned data set and what is known of its camera. It makes each fit once, and keeps it.

    Parameters
    ----------
    tracks : Tracks
    noise, exposure, focal_depth, n_states
        As in `fit_motion`.

    Attributes
    ----------
    tracks : Tracks
        All the tracks.
    exclusion_codes : ndarray, shape (n_tracks,)
        Why each track cannot be used, or "" if it can.
    usable_tracks : Tracks
        The tracks that the pooled likelihood gets.
    pixel_size : float
        The spacing of the grid to which the positions were rounded, or 0 if they were not.
    n_steps : int
        The steps that have a neighbouring step, and so can show the kind of motion. They are
        counted in a sample of at most `ENOUGH_POINTS` points.
    has_enough_steps : bool
        Whether a motion can be fitted. If not, every fit has an empty table of parameters.
    camera : Camera
        The noise and the exposure for the pooled likelihood. Its noise includes the error of
        rounding to the grid, whereas the attribute `noise` is the value that the caller gave.
    findings : tuple of Finding
        Those of the cleaning, and what was left out here.
    """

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
        self.tracks = tracks
        self.noise = noise
        self.exposure = exposure
        self.focal_depth = focal_depth
        self.n_states = n_states

        self.exclusion_codes = tracks.exclusion_codes(MIN_POINTS)
        long_enough = tracks.keep_tracks(self.exclusion_codes == "")
        # If rounding hides most steps, only every few frames are kept, to make the steps longer.
        # `steps_are_resolved` is false if the tracks are too short for that.
        thinned = thinned_if_coarse(long_enough)
        self.usable_tracks, self.pixel_size, rounding_findings, steps_are_resolved = thinned
        self.n_steps = 0
        if steps_are_resolved:
            self.n_steps = self.usable_tracks.sample(ENOUGH_POINTS).n_informative_steps
        self.has_enough_steps = self.n_steps >= MIN_STEPS_TO_FIT

        unused = left_out(self.exclusion_codes, fewest_points=MIN_POINTS)
        self.findings = (*tracks.findings, *unused, *rounding_findings)
        if not self.has_enough_steps:
            self.findings += (Finding("too_few_steps"),)

        # Rounding to a grid adds a uniform error, whose variance is the spacing squared over 12.
        if noise is not None:
            noise = float(np.hypot(noise, self.pixel_size / np.sqrt(12)))
        self.camera = Camera(noise, exposure)

        self._gaussian_fits: dict[str, GaussianFit] = {}
        self._untested_fits: dict[str, MotionFit] = {}
        self._tested_fits: dict[str, MotionFit] = {}

    @property
    def can_test(self) -> bool:
        """Whether there are enough steps for the goodness-of-fit test."""
        return self.n_steps >= MIN_STEPS_TO_TEST

    @cached_property
    def pooled(self) -> PooledTracks:
        """The usable tracks, in the form that the pooled likelihood reads."""
        return PooledTracks(_jitter_straight_lines(self.usable_tracks))

    @cached_property
    def prediction(self) -> Prediction:
        """The network's output for a sample of the tracks, including those of two points."""
        # The argument of `exclusion_codes` is the fewest points that a track must have.
        moving = self.tracks.keep_tracks(self.tracks.exclusion_codes(2) == "")
        sample = moving.sample(ENOUGH_POINTS)
        # A z that is unlike x and y may be all noise, and two axes are enough to choose by.
        is_3d = sample.positions.shape[1] == 3
        if is_3d and alike_axes(sample).tolist() == [True, True, False]:
            sample = replace(sample, positions=sample.positions[:, :2], errors=None)
        return predict(sample, self.noise, self.exposure)

    @cached_property
    def summaries(self) -> Summaries:
        """The summary statistics of the usable tracks, for the goodness-of-fit test."""
        # `prediction` holds these statistics too, if it saw the same sample. It did if no track was
        # left out or thinned, and there was no z axis for it to drop.
        all_used = (self.exclusion_codes == "").all() and not self.pixel_size
        same_sample = all_used and self.usable_tracks.positions.shape[1] < 3
        # A cached property is in `vars` only once it has been computed. This avoids computing it.
        has_prediction = "prediction" in vars(self)
        if same_sample and has_prediction:
            return self.prediction.summaries
        return summarise(self.usable_tracks.sample(ENOUGH_POINTS), TESTED_STATISTICS)

    def gaussian_fit(self, motion: str) -> GaussianFit:
        """Return the pooled maximum-likelihood fit of a stationary Gaussian motion."""
        if motion not in self._gaussian_fits:
            self._gaussian_fits[motion] = fit_gaussian(self.pooled, motion, self.camera)
        return self._gaussian_fits[motion]

    def fit(self, motion: str) -> MotionFit:
        """Estimate the parameters of a motion, and test the goodness of the fit."""
        if motion not in self._tested_fits:
            fit = self.estimate(motion)
            if self.can_test:
                check = best_check(self.summaries, self._simulations(fit))
                fit = replace(fit, check=check)
            self._tested_fits[motion] = fit
        return self._tested_fits[motion]

    def estimate(self, motion: str, like: States | None = None) -> MotionFit:
        """Estimate the parameters of a motion, without the goodness-of-fit test.

        For "states", `like` may be an earlier result, whose states are then fitted to these tracks.
        """
        if like is not None:
            return self._estimate(motion, like)
        if motion not in self._untested_fits:
            self._untested_fits[motion] = self._estimate(motion, None)
        return self._untested_fits[motion]

    def _estimate(self, motion: str, like: States | None) -> MotionFit:
        """Run the estimator that suits the motion, and add what every `MotionFit` holds."""
        is_used = self.exclusion_codes == ""
        if not self.has_enough_steps:
            no_parameters = parameter_table({}, self.tracks.calibration)
            estimate = _Estimate(no_parameters, np.nan, self.findings)
        elif motion == "states":
            estimate = self._estimate_states(like)
            is_used = self.tracks.exclusion_codes(2) == ""  # a single step counts here
        elif motion == "fbm":
            estimate = self._estimate_fbm()
        elif motion in PROXY_MOTIONS:
            estimate = self._estimate_non_stationary(motion)
        else:
            estimate = self._estimate_gaussian(motion)

        return MotionFit(
            motion=motion,
            parameters=estimate.parameters,
            exposure=estimate.exposure,
            states=estimate.states,
            n_tracks=int(is_used.sum()),
            n_points=int(self.tracks.n_points[is_used].sum()),
            findings=estimate.findings,
            calibration=self.tracks.calibration,
            camera_known=self.noise is not None or self.exposure is not None,
        )

    def _estimate_gaussian(self, motion: str) -> _Estimate:
        """Fit a motion by the pooled likelihood, and add the warnings that the fit calls for."""
        fit = self.gaussian_fit(motion)
        findings = list(self.findings)

        # A large fitted ratio between the axes is reported only if the steps themselves confirm it.
        has_data = self.pooled.n_data.any(axis=1)  # one entry for each spatial axis
        axis_factors = fit.axis_factors[has_data]
        ratio = axis_factors.max() / axis_factors.min()
        if ratio > UNEVEN_AXES_RATIO:
            sample = self.usable_tracks.sample(ENOUGH_POINTS)
            if not alike_axes(sample).all():
                findings.append(Finding("uneven_axes", {"ratio": ratio}))

        if not fit.converged:
            findings.append(Finding("not_converged", {"what": motion_in_words(motion)}))
        if motion == "fbm" and self.exponents_differ:
            findings.append(Finding("mixed_exponents"))
        persistence_time = fit.parameters["value"].get("persistence_time", np.inf)
        if persistence_time < MAX_CAMERA_LAG * self.tracks.calibration.interval:
            findings.append(Finding("camera_lag"))
        return _Estimate(fit.parameters, fit.exposure, tuple(findings))

    @cached_property
    def exponents_differ(self) -> bool:
        """Whether the tracks differ in FBM's exponent. Rounded positions would mislead the test."""
        return not self.pixel_size and exponents_differ(self.gaussian_fit("fbm"))

    def _estimate_fbm(self) -> _Estimate:
        """Fit FBM, and widen the exponent's interval for the motions that only resemble FBM."""
        estimate = self._estimate_gaussian("fbm")
        parameters = estimate.parameters.copy()
        low, high = parameters.loc["alpha", ["low", "high"]]
        widened = model_averaged_interval(self.prediction, low, high)
        parameters.loc["alpha", ["low", "high"]] = widened

        # Warn if the network thinks it more likely than not that a fit of FBM is biased here.
        findings = estimate.findings
        if self.prediction.p_fbm_is_biased > 0.5:
            findings += (Finding("not_plain_fbm"),)
        return estimate._replace(parameters=parameters, findings=findings)

    def _estimate_non_stationary(self, motion: str) -> _Estimate:
        """Estimate ATTM, CTRW, SBM or a Lévy walk. The exposure and findings are its proxy's."""
        if motion == "sbm":
            sample = self.pooled.tracks.sample(ENOUGH_POINTS)
            alpha, standard_error = fit_sbm_exponent(sample, self.exposure)
        else:
            alpha, standard_error = self.prediction.alphas[motion]
        alphas = exponent_interval(motion, alpha, standard_error)

        proxy_motion = PROXY_MOTIONS[motion]
        parameters = non_stationary_parameters(motion, alphas, self.gaussian_fit(proxy_motion))
        return self._estimate_gaussian(proxy_motion)._replace(parameters=parameters)

    def _estimate_states(self, like: States | None) -> _Estimate:
        """Fit the hidden Markov model. It selects its own tracks, and so gets all of them."""
        states = states_of(
            self.tracks,
            n_states=self.n_states,
            noise=self.noise,
            exposure=self.exposure,
            focal_depth=self.focal_depth,
            like=like,
        )
        # As for every other motion, the table ends with the mean diffusivity and the noise.
        last_rows = ["diffusivity", "noise"]
        first_rows = states.parameters.index.drop([*last_rows, "exposure"])
        parameters = states.parameters.loc[[*first_rows, *last_rows]]
        exposure = states.parameters.loc["exposure", "value"]
        return _Estimate(parameters, exposure, states.findings, states)

    def _simulations(self, fit: MotionFit) -> Iterable[Tracks]:
        """Return the sets of simulated tracks against which a fit is tested.

        There are several if the model has settings that the fit does not estimate. The fit passes
        if any one set matches the real tracks.
        """
        rng = np.random.default_rng(0)  # the same tracks must always get the same verdict
        if fit.states is not None:
            template, _ = template_tracks(self.usable_tracks)
            return simulate_like(fit.states, template, rng)
        if fit.motion in PROXY_MOTIONS:
            proxy = self.gaussian_fit(PROXY_MOTIONS[fit.motion])
            alpha = fit.parameters.loc["alpha", "value"]
            return simulate_non_stationary(fit.motion, alpha, proxy, self.pixel_size, rng)
        return [simulate_from_fit(self.gaussian_fit(fit.motion), self.pixel_size, rng)]


def _jitter_straight_lines(tracks: Tracks) -> Tracks:
    """Add a tiny random walk to exactly straight tracks, whose covariance would be singular."""
    n_inspected = 10_000  # points; real tracks show that they are not straight much sooner
    positions = tracks.positions[:n_inspected]
    track_index = tracks.track_index[:n_inspected]

    # A turn is the change from one step to the next. The masks drop differences that span tracks.
    steps = np.diff(positions, axis=0)
    turns = np.diff(steps, axis=0)[track_index[2:] == track_index[:-2]]
    if not turns.size:
        return tracks
    steps = steps[track_index[1:] == track_index[:-1]]
    smallest_turn = MIN_RELATIVE_TURN * np.nanquantile(np.abs(steps), 0.9)
    if np.nanquantile(np.abs(turns), 0.9) >= smallest_turn:
        return tracks

    rng = np.random.default_rng(0)
    walk = rng.normal(0, smallest_turn, tracks.positions.shape).cumsum(axis=0)
    return replace(tracks, positions=tracks.positions + walk)
