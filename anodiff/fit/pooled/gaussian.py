"""Fit a Gaussian motion to all the tracks together, by maximum likelihood."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from anodiff.fit.likelihood.hypotheses import equivalent_noise
from anodiff.fit.parameters import parameter_table
from anodiff.fit.pooled.mixture import Camera, Evaluation, Mixture
from anodiff.fit.pooled.region import ConfidenceRegion, confidence_region
from anodiff.fit.pooled.scan import Scan, broad_likelihood, scan
from anodiff.fit.pooled.table import ShapeGrid, msd_normaliser, scaled_msd, tabulate
from anodiff.fit.pooled.tracks import MIN_POINTS, PooledTracks
from anodiff.models.camera import blurred_msd
from anodiff.models.motions import MOTIONS, Motion
from anodiff.tracks import Tracks
from anodiff.utils.validation import Array

_SHUTTER_MARGIN = 0.02  # no shutter is quite square, and the noise takes up the difference
_CLOSE = 0.4  # of the scan's step: the half width of a table that errs by far less than 1 in all
_MOST_MOVES = 6  # of such a table, after a best shape at its edge

# BLAS rounds differently on more threads, and the optimiser would then stop somewhere else.
single_threaded = threadpool_limits.wrap(1)


@dataclass
class GaussianFit:
    """One motion, at its best for some tracks."""

    model: Mixture
    fit: Evaluation
    scan: Scan
    sample: Mixture | None = None  # the same model on fewer tracks, if there are many

    @property
    def motion(self) -> Motion:
        return self.model.table.motion

    @property
    def pooled(self) -> PooledTracks:
        """The tracks that were fitted."""
        return self.model.table.reduced

    @property
    def camera(self) -> Camera:
        """What the caller stated about the camera. See `exposure` for the fitted value."""
        return self.model.camera

    @property
    def log_likelihood(self) -> float:
        """The maximised log-likelihood, with the weak priors, less a constant set by the tracks."""
        return self.fit.value

    @property
    def converged(self) -> bool:
        """Whether the optimiser stopped before its limit on iterations."""
        return self.fit.converged

    @property
    def shape(self) -> Array:
        """The fitted shape parameters, one for each entry of `motion.shapes`."""
        return self.fit.parameters.shape

    @property
    def axis_factors(self) -> Array:
        """The motion's variance along each axis, divided by its mean over the axes."""
        return self.fit.parameters.motion_factors()

    @property
    def noise_variance(self) -> float:
        """The variance of the localisation error, in the squared unit of the positions."""
        return float(self.region.noise_variance[0] * self.pooled.length_unit**2)

    @cached_property
    @single_threaded
    def region(self) -> ConfidenceRegion:
        return confidence_region(self.fit, self.sample or self.model)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """The motion's own parameters and the noise, with their intervals and units."""
        reduced, (shape, white, factor) = self.pooled, self.region
        calibration = reduced.tracks.calibration
        factor = factor * reduced.length_unit**2 / msd_normaliser(self.motion, shape)
        values = self.motion.parameters(
            factor, reduced.time_step * calibration.interval, self.dim, *shape
        )
        values["noise"] = reduced.length_unit * np.sqrt(white)
        intervals = {name: np.array(_interval(value)) for name, value in values.items()}
        if self.model.camera.noise is None:
            intervals["noise"] *= [1, 1 - _SHUTTER_MARGIN, 1 + _SHUTTER_MARGIN]
        return parameter_table(intervals, calibration)

    @property
    def dim(self) -> float:
        """The mean number of axes of a track."""
        return float((self.pooled.n_data > 0).sum(axis=0).mean())

    @property
    def few_are_odd(self) -> bool:
        """If many tracks count as odd, they are part of the motion, and must not be left out."""
        n_tracks = len(self.pooled.rows)
        return self.fit.shares.sum() >= min(0.98 * n_tracks, max(n_tracks - 1.5, 0.8 * n_tracks))

    @cached_property
    def exposure(self) -> float:
        """The share of a frame with the shutter open: the caller's, or the one that fits best."""
        if (known := self.model.camera.exposure) is not None:
            return known
        shares = np.linspace(1, 0, 11)
        whites = np.array([equivalent_noise(partial(self.blurred, exposure=e)) for e in shares])
        white = whites[0] + self.fit.parameters.sharpness[0] * (whites[-1] - whites[0])
        return float(np.interp(white, whites, shares))

    def blurred(self, lags: Array, exposure: float) -> Array:
        """Return `scaled_msd` through a shutter, at lags in frames."""
        shape, tick = self.fit.parameters.shape, self.pooled.time_step
        return blurred_msd(lambda time: scaled_msd(self.motion, time / tick, shape), lags, exposure)

    def msd_at(self, lag: float) -> tuple[float, float, float]:
        """Return the MSD of the motion alone at a lag in frames, and its interval."""
        shape, _, factor = self.region
        msd = scaled_msd(self.motion, np.array([lag / self.pooled.time_step]), shape)
        return _interval(self.dim * self.pooled.length_unit**2 * factor * msd)


def _interval(values: Array) -> tuple[float, float, float]:
    return float(values[0]), float(values.min()), float(values.max())


@single_threaded
def fit_gaussian(tracks: Tracks | PooledTracks, motion: str, camera: Camera) -> GaussianFit:
    """Fit one motion to prepared tracks."""
    if isinstance(tracks, Tracks):
        tracks = PooledTracks(tracks.keep_tracks(tracks.exclusion_codes(MIN_POINTS) == ""))
    if not tracks.n_data.any():
        raise ValueError(f"no track has {MIN_POINTS} points that differ")
    scans = scan(tracks.sample, [MOTIONS[motion]], camera.exposure)
    return _refine(fit_candidates(tracks.sample, scans, camera)[motion], tracks)


@single_threaded
def fit_candidates(
    reduced: PooledTracks, scans: dict[str, Scan], camera: Camera
) -> dict[str, GaussianFit]:
    """Fit each motion of the scan: near its best shape there, and then more closely."""
    odd, exposures = broad_likelihood(scans), (1.0 if camera.exposure is None else camera.exposure,)
    requests = [_around(MOTIONS[name], found.best_shape, 1) for name, found in scans.items()]
    fits: dict[str, GaussianFit] = {}
    for table in tabulate(reduced, requests, exposures):
        name, model = table.motion.name, Mixture(table, camera, odd)
        start = model.first_guess(scans[name].best_shape)
        fits[name] = GaussianFit(model, model.maximise(start), scans[name])
    moving = [found for found in fits.values() if found.motion.shapes]
    for _ in range(_MOST_MOVES):
        if not moving:
            break
        requests = [_around(f.motion, f.fit.parameters.shape, _CLOSE) for f in moving]
        for found, table in zip(moving, tabulate(reduced, requests, exposures), strict=True):
            model = Mixture(table, camera, odd)
            closer = model.maximise(found.fit.parameters)
            fits[found.motion.name] = GaussianFit(model, closer, found.scan)
        moving = [fits[f.motion.name] for f in moving if _at_edge(fits[f.motion.name])]
    # A motion must not win because the atoms of its rivals were stuck in a poorer place.
    leader = max(fits.values(), key=lambda found: found.fit.value).fit
    for found in fits.values():
        alike = len(found.fit.parameters.atoms) == len(leader.parameters.atoms)
        if alike and found.fit.value < leader.value - 1:
            again = found.model.maximise(
                leader.parameters._replace(shape=found.fit.parameters.shape)
            )
            found.fit = max(found.fit, again, key=lambda fit: fit.value)
    return fits


def _refine(rough: GaussianFit, reduced: PooledTracks) -> GaussianFit:
    """Fit all of the film, with the exposure in full."""
    camera, start, sample = rough.model.camera, rough.fit.parameters, rough.pooled
    exposures = (1.0, 0.0) if camera.exposure is None else (camera.exposure,)
    odd = rough.model.odd if sample is reduced and rough.few_are_odd else None
    (table,) = tabulate(sample, [_around(rough.motion, start.shape, _CLOSE)], exposures)
    model = Mixture(table, camera, odd)
    best = model.maximise(start, tolerance=3e-4)
    if sample is reduced:
        return GaussianFit(model, best, rough.scan)
    request = _around(rough.motion, best.parameters.shape, _CLOSE, most_nodes=4)
    whole = Mixture(tabulate(reduced, [request], exposures, 14)[0], model.camera)
    return GaussianFit(whole, whole.newton(model, best), rough.scan, Mixture(table, model.camera))


def _around(motion: Motion, centre: Array, width: float, most_nodes: int = 5) -> ShapeGrid:
    """Set Chebyshev's nodes within `width` of the scan's steps to each side of a shape."""
    nodes = []
    for (low, high, n_scanned, n_nodes), value in zip(motion.shapes, centre, strict=True):
        half = (high - low) * (width / (n_scanned - 1) if n_scanned > 1 else 0.5)
        middle = np.clip(value, low + half, high - half)
        nodes.append(middle - half * np.cos(np.linspace(0, np.pi, min(n_nodes, most_nodes))))
    return ShapeGrid(motion, tuple(nodes))


def _at_edge(found: GaussianFit) -> bool:
    """Tell whether the likelihood still climbs at an edge of the table that could be moved."""
    shape, slopes = found.fit.parameters.shape, found.fit.gradient
    for i, (nodes, limits) in enumerate(
        zip(found.model.table.nodes, found.motion.shapes, strict=True)
    ):
        inside = limits.low + 1e-6 < shape[i] < limits.high - 1e-6
        if inside and np.isclose(shape[i], nodes[[0, -1]]).any() and abs(slopes[i]) > 0.5:
            return True
    return False
