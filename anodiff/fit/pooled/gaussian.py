"""Fit a Gaussian motion to all the tracks together, by maximum likelihood.

A motion's mean squared displacement (MSD) is a factor times a function of time and of a few *shape*
parameters. Fractional Brownian motion has one, for its exponent. All the tracks share the shape,
the localisation noise and the exposure. The factor differs between tracks, and is modelled by a
mixture with a component for outlying tracks (`mixture.py`). The variances of the motion and of the
noise may also differ between the axes.

The fit measures lengths in `pooled.length_unit`, the size of a typical step, and times in
`pooled.time_step`, the usual number of frames between points. `GaussianFit` converts them back.
The factor that is fitted multiplies `normalised_msd`, which equals 2 at a lag of two time steps.

The optimiser never reads the positions. It interpolates in a *table* of each track's likelihood at
a few shapes (`table.py`), which is accurate only near those shapes. So the fit has four stages:

1. A coarse *scan* over the whole range of shapes finds a starting point (`scan.py`).
2. The mixture is fitted on a wide table around that shape, and then on a narrow table around the
   result. If the optimum lies at the narrow table's edge, the table is moved and the fit repeated.
3. A final fit has a tighter tolerance. If the exposure is unknown, this fit interpolates between
   the likelihoods at an exposure of a whole frame and at an exposure of zero.
4. For a large data set, stages 1 to 3 use a sample. Newton's method then fits all the tracks.

In stage 2, the component for outliers takes the tracks that are far better explained by some other
shape of the scan. The final fit keeps that component only if it took few tracks. Otherwise the
component is dropped, and the motion has to explain every track. For a large data set it is always
dropped, because the scan supplies its likelihood only for the tracks of the sample.

`fit_gaussian` runs all four stages for one motion. `fit_candidates` runs stage 2 for several
motions at once, which is enough to compare them.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from anodiff.fit.likelihood.hypotheses import equivalent_noise
from anodiff.fit.parameters import parameter_table
from anodiff.fit.pooled.mixture import Camera, Evaluation, Mixture
from anodiff.fit.pooled.optimise import better_of, initial_guess, maximise, maximise_by_newton
from anodiff.fit.pooled.region import ConfidenceRegion, confidence_region
from anodiff.fit.pooled.scan import Scan, broad_log_likelihood, scan
from anodiff.fit.pooled.table import ShapeGrid, msd_normaliser, normalised_msd, tabulate
from anodiff.fit.pooled.tracks import MIN_POINTS, PooledTracks
from anodiff.models.camera import blurred_msd
from anodiff.models.motions import MOTIONS, Motion
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

# The half-widths of the tables, in steps of the scan. The wide one reaches the scan's next shapes.
# The narrow one interpolates the total log-likelihood with an error far below 1.
_WIDE = 1.0
_NARROW = 0.4
# The limit on a motion's narrow tables. Each can move the shape by `_NARROW` steps of the scan.
_MAX_NARROW_TABLES = 6
# A table is moved only if the log-likelihood rises by this much per unit of shape, at its edge.
_MIN_SLOPE_AT_EDGE = 0.5
# A shape parameter this close to an end of its whole range is at that end, apart from rounding.
_LIMIT_TOLERANCE = 1e-6
# A candidate this far below the best one in log-likelihood gets a second start.
_MIN_DEFICIT_FOR_RESTART = 1

# The final fit stops at a gain in log-likelihood that is a tenth of the usual one.
_FINAL_TOLERANCE = 3e-4
# The table of a large data set takes most of the time and memory, so it has fewer nodes: this many
# for each shape parameter, and this many levels of noise.
_LARGE_SET_SHAPE_NODES = 4
_LARGE_SET_LEVELS = 14

# The final fit keeps the component for outliers if they are at most this fraction of the tracks,
_MAX_OUTLIER_FRACTION = 0.02
# or if they amount to a single track, and are at most a fifth of the tracks. Their number is a sum
# of probabilities, so it counts as a single track for as long as it rounds to 1.
_SINGLE_OUTLIER = 1.5
_MAX_FRACTION_FOR_SINGLE_OUTLIER = 0.2

# No shutter opens and closes instantly, and the fitted noise absorbs the difference. The noise's
# interval is widened by this fraction to allow for that.
_SHUTTER_MARGIN = 0.02

# This decorator limits BLAS to one thread. BLAS rounds differently on several threads, and the
# optimiser would then stop somewhere else.
single_threaded = threadpool_limits.wrap(1)


@dataclass
class GaussianFit:
    """The maximum-likelihood fit of one motion.

    Attributes
    ----------
    model : Mixture
    optimum : Evaluation
        The model at its best parameters.
    scan : Scan
        The coarse search from which the fit started.
    sample_model : Mixture or None
        For a large data set, the same model on a sample of the tracks.
    """

    model: Mixture
    optimum: Evaluation
    scan: Scan
    sample_model: Mixture | None = None

    @property
    def motion(self) -> Motion:
        return self.model.table.motion

    @property
    def pooled(self) -> PooledTracks:
        """The tracks that were fitted."""
        return self.model.table.pooled

    @property
    def camera(self) -> Camera:
        """What the caller stated about the camera. See `exposure` for the fitted value."""
        return self.model.camera

    @property
    def log_likelihood(self) -> float:
        """The maximised log-likelihood, with the weak priors, less a constant set by the tracks."""
        return self.optimum.objective

    @property
    def converged(self) -> bool:
        """Whether the optimiser stopped before its limit on iterations."""
        return self.optimum.converged

    @property
    def shape(self) -> Array:
        """The fitted shape parameters, one for each entry of `motion.shapes`."""
        return self.optimum.parameters.shape

    @property
    def axis_factors(self) -> Array:
        """The motion's variance along each axis, divided by its mean over the axes."""
        return self.optimum.parameters.motion_factors()

    @property
    def noise_variance(self) -> float:
        """The variance of the localisation error, in the squared unit of the positions.

        It is the geometric mean over the axes. Multiply it by `optimum.parameters.noise_factors()`
        for each axis's own variance.
        """
        # The region's first point is the fit, with a negligible noise variance rounded to zero.
        return float(self.region.noise_variance[0] * self.pooled.length_unit**2)

    @property
    def dim(self) -> float:
        """The mean number of axes of a track. It is fractional if some tracks lack an axis."""
        axes_per_track = (self.pooled.n_data > 0).sum(axis=0)
        return float(axes_per_track.mean())

    @cached_property
    @single_threaded
    def region(self) -> ConfidenceRegion:
        """The fit and points on the boundary of its 95 % region, in the units of `pooled`."""
        # For a large data set, the model of the sample is much faster to evaluate.
        return confidence_region(self.optimum, self.sample_model or self.model)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """The motion's own parameters and the noise, with their intervals and units."""
        region = self.region
        length_unit = self.pooled.length_unit
        calibration = self.pooled.tracks.calibration
        step_duration = self.pooled.time_step * calibration.interval

        # The fitted factor multiplies the motion's MSD divided by `msd_normaliser`, so undo that
        # division. Each entry of `values` is an array over the points of the region.
        factor = region.msd_factor * length_unit**2 / msd_normaliser(self.motion, region.shape)
        values = self.motion.parameters(factor, step_duration, self.dim, *region.shape)
        values["noise"] = length_unit * np.sqrt(region.noise_variance)

        intervals = {name: _value_and_interval(points) for name, points in values.items()}
        if self.camera.noise is None:
            noise, low, high = intervals["noise"]
            intervals["noise"] = (noise, low * (1 - _SHUTTER_MARGIN), high * (1 + _SHUTTER_MARGIN))
        return parameter_table(intervals, calibration)

    @cached_property
    def exposure(self) -> float:
        """The exposure as a fraction of a frame: the caller's, or else the one that fits best."""
        if self.camera.exposure is not None:
            return self.camera.exposure

        # The fitted `exposure_reduction` is linear in the motion's power at the highest frequency,
        # from 0 at full exposure to 1 at none. Find the exposure that has the fitted power.
        # `equivalent_noise` is proportional to that power.
        exposures = np.linspace(1, 0, 11)
        msds = [partial(self.blurred_msd, exposure=exposure) for exposure in exposures]
        powers = np.array([equivalent_noise(msd) for msd in msds])
        reduction = self.optimum.parameters.exposure_reduction[0]
        fitted_power = powers[0] + reduction * (powers[-1] - powers[0])
        return float(np.interp(fitted_power, powers, exposures))

    def blurred_msd(self, lags: Array, exposure: float) -> Array:
        """Return `normalised_msd` at the fitted shape, with motion blur, at lags in frames."""

        def true_msd(frames: Array) -> Array:
            return normalised_msd(self.motion, frames / self.pooled.time_step, self.shape)

        return blurred_msd(true_msd, lags, exposure)

    def msd_at(self, lag: float) -> tuple[float, float, float]:
        """Return the MSD at a lag in frames, without noise or blur, and its interval's ends."""
        region = self.region
        time = np.array([lag / self.pooled.time_step])
        factor = self.dim * self.pooled.length_unit**2 * region.msd_factor
        return _value_and_interval(factor * normalised_msd(self.motion, time, region.shape))


def _value_and_interval(values: Array) -> tuple[float, float, float]:
    """Return a quantity's fitted value, and the ends of its 95 % profile-likelihood interval.

    `values` holds the quantity at each point of the confidence region. The first point is the fit,
    and the extremes over the region are the ends of the interval.
    """
    return float(values[0]), float(values.min()), float(values.max())


@single_threaded
def fit_gaussian(tracks: Tracks | PooledTracks, motion: str, camera: Camera) -> GaussianFit:
    """Fit the motion with this name in `MOTIONS` to tracks that have been cleaned."""
    if isinstance(tracks, Tracks):
        is_usable = tracks.exclusion_codes(MIN_POINTS) == ""  # no reason to exclude the track
        tracks = PooledTracks(tracks.keep_tracks(is_usable))
    if not tracks.n_data.any():
        raise ValueError(
            f"A fit needs a track of at least {MIN_POINTS} points that moves, but there is none."
        )

    sample = tracks.sample  # This is `tracks` itself, unless the data set is large.
    scans = scan(sample, [MOTIONS[motion]], camera.exposure)
    preliminary = fit_candidates(sample, scans, camera)[motion]

    # The scan gives the likelihood of an outlier only for the tracks of the sample. So the fit of
    # a large data set cannot have a component for outliers.
    if sample is tracks:
        return _final_fit(preliminary, allow_outliers=_has_few_outliers(preliminary))
    return _extend_to_all_tracks(_final_fit(preliminary, allow_outliers=False), tracks)


@single_threaded
def fit_candidates(
    pooled: PooledTracks, scans: dict[str, Scan], camera: Camera
) -> dict[str, GaussianFit]:
    """Fit each motion that was scanned, closely enough to compare their likelihoods."""
    # An outlier is modelled as equally likely to have any of the scanned motions' shapes.
    outlier_log_likelihoods = broad_log_likelihood(scans)
    # Tabulating one exposure instead of two halves the cost. A shorter exposure looks almost
    # exactly like more noise, and the parameter `exposure_reduction` still fits that effect.
    exposures = (1.0 if camera.exposure is None else camera.exposure,)

    fits = {}
    grids = [_grid_around(MOTIONS[name], found.best_shape, _WIDE) for name, found in scans.items()]
    for table in tabulate(pooled, grids, exposures):
        name = table.motion.name
        model = Mixture(table, camera, outlier_log_likelihoods)
        start = initial_guess(model, scans[name].best_shape)
        fits[name] = GaussianFit(model, maximise(model, start), scans[name])

    # A motion with no shape parameter, such as Brownian motion, needs no narrower table.
    unfinished = [name for name, fit in fits.items() if fit.motion.shapes]
    for _ in range(_MAX_NARROW_TABLES):
        if not unfinished:
            break
        grids = [_grid_around(MOTIONS[name], fits[name].shape, _NARROW) for name in unfinished]
        for table in tabulate(pooled, grids, exposures):
            name = table.motion.name
            model = Mixture(table, camera, outlier_log_likelihoods)
            optimum = maximise(model, fits[name].optimum.parameters)
            fits[name] = GaussianFit(model, optimum, scans[name])
        unfinished = [name for name in unfinished if _is_at_edge_of_table(fits[name])]

    best = max(fits.values(), key=lambda fit: fit.log_likelihood)
    return {name: _restart_from(best, fit) for name, fit in fits.items()}


def _restart_from(best: GaussianFit, fit: GaussianFit) -> GaussianFit:
    """Try to improve `fit` by starting from the components of the best candidate.

    A mixture has local maxima. Without this, a motion could lose by several units of
    log-likelihood only because its components had settled in a poorer one.
    """
    start = best.optimum.parameters._replace(shape=fit.shape)
    has_same_components = len(start.weights) == len(fit.optimum.parameters.weights)
    is_behind = fit.log_likelihood < best.log_likelihood - _MIN_DEFICIT_FOR_RESTART
    if not (has_same_components and is_behind):
        return fit
    return replace(fit, optimum=better_of(fit.optimum, maximise(fit.model, start)))


def _has_few_outliers(fit: GaussianFit) -> bool:
    """Tell whether the outliers are few enough for the final fit to keep their component.

    If they are many, they are taken to be part of the motion, which then has to explain them.
    """
    n_tracks = fit.model.n_tracks
    n_outliers = n_tracks - fit.optimum.responsibilities.sum()
    if n_outliers <= _MAX_OUTLIER_FRACTION * n_tracks:
        return True
    return n_outliers <= min(_SINGLE_OUTLIER, _MAX_FRACTION_FOR_SINGLE_OUTLIER * n_tracks)


def _final_fit(preliminary: GaussianFit, *, allow_outliers: bool) -> GaussianFit:
    """Fit the same tracks again, with the whole effect of the exposure and a tight tolerance.

    If `allow_outliers` is true, the mixture keeps its component for outliers, which takes them out
    of the estimate of the motion. Otherwise the motion has to explain every track.
    """
    camera = preliminary.camera
    exposures = (1.0, 0.0) if camera.exposure is None else (camera.exposure,)
    grid = _grid_around(preliminary.motion, preliminary.shape, _NARROW)
    (table,) = tabulate(preliminary.pooled, [grid], exposures)

    if allow_outliers:
        model = Mixture(table, camera, preliminary.model.outlier_log_likelihoods)
    else:
        model = Mixture(table, camera)
    optimum = maximise(model, preliminary.optimum.parameters, _FINAL_TOLERANCE)
    return GaussianFit(model, optimum, preliminary.scan)


def _extend_to_all_tracks(sample_fit: GaussianFit, pooled: PooledTracks) -> GaussianFit:
    """Continue from the fit of a sample to the fit of all the tracks."""
    grid = _grid_around(sample_fit.motion, sample_fit.shape, _NARROW, _LARGE_SET_SHAPE_NODES)
    (table,) = tabulate(pooled, [grid], sample_fit.model.table.exposures, _LARGE_SET_LEVELS)

    model = Mixture(table, sample_fit.camera)
    optimum = maximise_by_newton(model, sample_fit.model, sample_fit.optimum)
    return GaussianFit(model, optimum, sample_fit.scan, sample_model=sample_fit.model)


def _grid_around(
    motion: Motion, centre: Array, width: float, max_nodes: int | None = None
) -> ShapeGrid:
    """Return a grid that reaches `width` steps of the scan to each side of the shape `centre`."""
    nodes = []
    for parameter, value in zip(motion.shapes, centre, strict=True):
        whole_range = parameter.high - parameter.low
        if parameter.n_scanned > 1:
            half_width = whole_range * (width / (parameter.n_scanned - 1))
        else:  # The scan has not narrowed this parameter down.
            half_width = whole_range / 2
        middle = np.clip(value, parameter.low + half_width, parameter.high - half_width)

        # Chebyshev nodes keep the error of a polynomial small up to the edges.
        n_nodes = parameter.n_nodes if max_nodes is None else min(parameter.n_nodes, max_nodes)
        nodes.append(middle - half_width * np.cos(np.linspace(0, np.pi, n_nodes)))
    return ShapeGrid(motion, tuple(nodes))


def _is_at_edge_of_table(fit: GaussianFit) -> bool:
    """Tell whether the likelihood still rises at an edge of the table that could be moved."""
    slopes = fit.model.unpack(fit.optimum.gradient).shape
    for index, parameter in enumerate(fit.motion.shapes):
        value = fit.shape[index]
        edges = fit.model.table.nodes[index][[0, -1]]
        is_at_edge = np.isclose(value, edges).any()
        has_room = parameter.low + _LIMIT_TOLERANCE < value < parameter.high - _LIMIT_TOLERANCE
        if is_at_edge and has_room and abs(slopes[index]) > _MIN_SLOPE_AT_EDGE:
            return True
    return False
