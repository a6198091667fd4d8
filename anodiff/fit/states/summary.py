"""From a fitted model to the film's numbers and the states' names."""

import numpy as np
import pandas as pd

from anodiff.fit.states.errors import Draws, interval
from anodiff.fit.states.kinetics import Kinetics, squared_speeds
from anodiff.fit.states.laws import exponent
from anodiff.fit.states.model import LEAST_NOISE, Model
from anodiff.fit.states.search import DIRECTED
from anodiff.fit.states.steps import Steps
from anodiff.tracks import Tracks
from anodiff.tracks.findings import Finding
from anodiff.utils.validation import Array

_BOUND = 1 / 20  # of the faster states' MSD over ten frames, without the noise
_ENDS = ("", "_low", "_high")


class Summary:
    """Draws of each state's numbers, by (draw, state), in frames and in the steps' unit."""

    def __init__(
        self, model: Model, drawn: Draws, steps: Steps, tracks: Tracks, like: pd.DataFrame | None
    ) -> None:
        self.model, self.drawn, self.steps, self.scale = model, drawn, steps, tracks.calibration
        values, self.stride = drawn.values, tracks.stride()
        self.tick, self.area = self.scale.interval * self.stride, steps.unit**2
        (variances, shapes), noises = model.motions(values), model.noises(values)
        near, far = _measured(model, drawn).transpose(2, 0, 1)
        self.still = still = _flat(near, far) if like is None else (like.alpha == 0).to_numpy()

        # Each node is divided by the share of its steps that fall in the tracks kept.
        motion = model.msd(values[:1], [1])[..., 0] * variances / variances[0]
        k, motion = steps.fewest, motion * ~still[model.owners]
        first, then = (steps.followed(motion, motion + 2 * noises, more) for more in (0, 1))
        time = drawn.shares[:, model.owners] * drawn.occupancy / (k * first - (k - 1) * then)
        self.time = time / time.sum(axis=1, keepdims=True)
        self.shares = self.time @ (model.nodes[1].T > 0)

        rates, growth = model.rates(values), (far - near) / 9
        variance = _with_leak(self.mean(variances), rates[0], model.get("exposure", values))
        # In a flat MSD, what does not grow with time counts as noise, and only what does as motion.
        self.variance = np.where(still, growth, variance)
        self.noise = np.where(still, (near - growth) / 2, self.mean(noises))
        self.alpha, self.alpha_spread = (f(exponent(shapes)) for f in (self.mean, self.deviation))
        self.spread = self.deviation(np.log(variances))
        self.kind, self.name = self._named(near[0], far[0])
        if like is not None:
            self.kind, self.name = like.kind.to_numpy(), like["name"].to_numpy()

        renewals = model.get("root_renewal", values)[..., None] ** 2 * np.eye(model.n_states)
        duration = tracks.usual_length * self.tick
        self.chain = Kinetics((rates + renewals) / self.tick, self.shares, self.tick, duration)
        self.runs, self.speed = self.kind == "directed", np.full_like(variance, np.nan)
        if self.runs.any():
            fitted = variance * steps.dim * np.where(model.laws == "run", self.alpha / 2, 1)
            squares = squared_speeds(model, steps, tracks, fitted)
            self.speed = np.sqrt(squares * self.area) / self.tick

    def mean(self, by_node: Array) -> Array:
        return (by_node * self.time) @ (self.model.nodes[1].T > 0) / self.shares

    def deviation(self, by_node: Array) -> Array:
        centred = by_node - self.mean(by_node)[:, self.model.owners]
        return np.sqrt(self.mean(centred**2)).round(9)

    def _named(self, near: Array, far: Array) -> tuple[Array, Array]:
        """Return each state's kind and name, from its MSD at 1 and 10 frames beside the others'."""
        still, laws = self.still, self.model.laws
        # A flat MSD far above the noise, or above that of a moving state, is a cage's.
        caged = near > min(9 * near.min(), near[~still].min(initial=np.inf))
        runs = (laws == "run") | (self.alpha[0] > DIRECTED)
        kinds = [np.where(still, caged, laws == "trap"), still, runs]
        kind = np.select(kinds, ["confined", "immobile", "directed"], "free")
        reach = far - 2 * self.noise[0].min()
        faster = (reach > reach[:, None]) * self.shares[0]
        held = reach * faster.sum(axis=1) < _BOUND * faster @ reach
        bound = (kind == "immobile") | (reach <= reach[held].max(initial=-np.inf))
        slow = reach < reach[kind == "free"].max(initial=0)
        cases = [kind == "directed", bound, kind == "confined", slow]
        return kind, np.select(cases, ["running", "bound", "trapped", "slow"], "free")

    def _camera_noise(self) -> Array:
        return (self.noise - LEAST_NOISE - self.steps.pixel**2 / 6).clip(0) * self.area

    def states(self) -> pd.DataFrame:
        model, still, each = self.model, self.still, np.eye(self.model.n_states, dtype=bool)
        trap, pinned = (model.laws == "trap") & ~still, ~model.get("shape", model.free)
        alpha = np.select([still | trap | pinned, model.laws == "run"], [1, 2], self.alpha)
        alphas, around = interval(alpha) * ~still, exponent(self.drawn.shape_limits)
        alphas[1:] = np.where(pinned & ~still, around.clip([[0], [1]], [[1], [2]]), alphas[1:])
        # A trap's D is that of short times; its radius is the r.m.s. distance from its centre.
        true = model.msd(self.drawn.values, [1e-6, 1e6], blurred=False).transpose(2, 0, 1)
        variance = np.where(trap, 1e6 * self.mean(true[0]), self.variance) * self.area
        cage = np.where(trap, self.mean(true[1]) / 2, abs(self.noise - self.noise.min(1)[:, None]))
        radius = interval(np.sqrt(self.steps.dim * self.area * cage))
        lengths = np.transpose([self.chain.run_length(self.speed, state) for state in each])
        columns = {
            "kind": self.kind,
            "diffusivity": interval(variance / 2 / self.tick**alpha),
            "alpha": alphas,
            "share": interval(self.shares),
            "dwell_time": 1 / np.transpose([self.chain.leaving(s) for s in each])[[0, 2, 1]],
            "spread": self.spread[0],
            "alpha_spread": self.alpha_spread[0] * (model.laws == "fbm"),
            "noise": np.sqrt(self._camera_noise()[0]),
            "name": self.name,
            "radius": np.where(self.kind == "confined", radius, np.nan),
            "speed": np.where(self.runs, interval(self.speed), np.nan),
            "run_length": np.where(self.runs, lengths, np.nan),
        }
        rows = ((k, zip(_ENDS, np.atleast_2d(v), strict=False)) for k, v in columns.items())
        table = pd.DataFrame({name + end: row for name, three in rows for end, row in three})
        return table.assign(diffusivity_low=table["diffusivity_low"].clip(lower=0))

    def parameters(self) -> pd.DataFrame:
        shares, chain, runs = self.shares, self.chain, self.runs
        plain, unit = self.variance * self.area / 2 / self.tick, "{space}^2/{time}"
        bound, free = self.name == "bound", self.name == "free"
        exposure = self.model.get("exposure", self.drawn.values)[:, 0] * self.stride
        rows = {
            "diffusivity": (interval(np.vecdot(shares, plain)), unit),
            "noise": (interval(np.sqrt(np.vecdot(shares, self._camera_noise()))), "{space}"),
            "exposure": (interval(exposure), "of a frame"),
        }
        if bound.any():
            rows["bound_fraction"] = interval(shares @ bound), ""
        if free.any():
            rows["free_diffusivity"] = interval(plain[:, free.argmax()]), unit
        if bound.any() and not bound.all():
            rows["unbinding_rate"] = chain.leaving(bound), "1/{time}"
            rows["binding_rate"] = chain.leaving(~bound), "1/{time}"
        if runs.any():
            rows["speed"] = interval(chain.mean(self.speed, runs)), "{space}/{time}"
            rows["run_length"] = chain.run_length(self.speed, runs), "{space}"
            rows["running_fraction"] = interval(shares @ runs), ""
        if self.model.get("size_spread", self.model.free)[free].any():
            rows["spread"] = interval(self.spread[:, free.argmax()]), ""
        table = [(*three, self.scale.unit(unit)) for three, unit in rows.values()]
        return pd.DataFrame(table, list(rows), ["value", "low", "high", "unit"])

    def findings(self) -> list[Finding]:
        if self.chain.table()[1].any():
            return self.chain.findings()
        return [Finding("spread_only")] * bool(self.model.n_states > 1 or self.spread[0, 0] > 0.1)


def _measured(model: Model, drawn: Draws) -> Array:
    """Draw each state's measured MSD at 1 and 10 frames.

    It is well known even where noise and shape trade against each other along a curved ridge,
    which the draws leave. So it is taken to be linear in them (the delta method).
    """
    best, nudges = drawn.values[0], 1e-6 * model.inwards(drawn.values[0])
    nudged = np.vstack([best, best + np.eye(len(best))[model.free] * nudges[:, None]])
    msd = model.msd(nudged, [1, 10]) + 2 * model.noises(nudged)[..., None]
    msd = ((model.nodes[1] > 0) * drawn.occupancy) @ msd
    return msd[0] + np.tensordot((drawn.values - best)[:, model.free] / nudges, msd[1:] - msd[0], 1)


def _flat(near: Array, far: Array) -> Array:
    """Tell which states' MSD, drawn at 1 and 10 frames, may hardly grow, and grows little."""
    growth, least, most = interval(far / near - 1)
    return (least < 0.15) & (growth < 0.5) & (most < 3)


def _with_leak(variance: Array, rates: Array, exposure: Array) -> Array:
    """Widen the draws: blur leaks motion into the steps beside a switch, unseen by the model."""
    leak = (rates * (variance[0] / 100 + variance[0, :, None] / 10)).sum(axis=1) / variance[0]
    slip = np.random.default_rng(1).standard_normal(variance.shape) * leak * exposure[0]
    slip[0] = 0
    return variance * np.exp(slip.clip(-1, 1))
