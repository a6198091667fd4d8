"""Decide what kind of experiment each condition is, and which quantities suit it.

Every quantity that is compared lowers the power of the others, so each kind has only a few:

- "residence", with the option `residence`: the residence time.
- "beads", with the option `bead_radius`: the storage and loss moduli, or a liquid's viscosity.
- "cells", if the motion is persistent or takes long steps in slow frames: the speed, straightness,
  persistence time and directional bias.
- "motors", if the motion is directed or has a running state: the speed, the run length and the
  fraction of the time spent paused.
- "molecules", if one of several states is bound, or the user asks for states: the bound fraction,
  the free D and the rates of binding and unbinding.
- "particles", for anything else: the exponent, the effective D and the parameters of any trap.

The plan depends on the pooled fits, and never on the outcome of a comparison.
"""

from dataclasses import dataclass, replace

import numpy as np

from anodiff.fit.non_stationary import PROXY_MOTIONS
from anodiff.report.condition import Condition
from anodiff.report.movies import step_lengths
from anodiff.report.options import Options
from anodiff.report.timescale import TimeScale
from anodiff.tracks.units import factor

# The tracks belong to crawling cells if the frames are at least this far apart and the median step
# is at least this long. Loci are imaged as slowly, but their steps are a few times shorter.
MIN_CELL_INTERVAL = 10.0  # seconds
MIN_CELL_STEP = 0.5  # micrometres

# The kinds whose quantities need no fitted motion, and so can use any track of two points.
MODEL_FREE_KINDS = ("residence", "beads", "cells")

# The motions whose MSD levels off or slows down, and their parameters.
_TRAP_PARAMETERS = {
    "confined": ("radius", "relaxation_time", "diffusivity"),
    "hindered": ("radius", "relaxation_time", "diffusivity", "long_diffusivity"),
}
# Quantities that are kept in the tables beside another one, which they repeat in a different form.
_REPEATS = {"effective_diffusivity": "mobility", "paused_fraction": "running_fraction"}


@dataclass(frozen=True)
class Plan:
    """What to measure in each movie of one condition.

    Attributes
    ----------
    kind : str
        The kind of experiment.
    shown : tuple of str
        The quantities that the report gives, in order.
    repeats : tuple of str
        Quantities that only repeat one of those, and so do not count as further comparisons.
    alpha_model, msd_model, parameter_model : str
        The motions that are fitted for the exponent, for the effective diffusion coefficient and
        for any other parameters. Each is "" if it is not needed.
    is_liquid : bool
        Whether beads showed the material to be a liquid.
    """

    kind: str
    shown: tuple[str, ...]
    repeats: tuple[str, ...] = ()
    alpha_model: str = ""
    msd_model: str = ""
    parameter_model: str = ""
    is_liquid: bool = False


def plan_motions(conditions: list[Condition], scale: TimeScale, options: Options) -> list[Plan]:
    """Return a plan for each condition, when the quantities are to follow from the motion."""
    kinds = [_kind(condition, options) for condition in conditions]
    # Cells that a treatment has stopped are still to be compared by their speed.
    if "cells" in kinds:
        kinds = ["cells"] * len(kinds)

    shared_model = _shared_msd_model(conditions, scale, options)
    plans = []
    for condition, kind in zip(conditions, kinds, strict=True):
        if kind == "cells":
            plans.append(_plan_cells(condition))
        elif kind == "motors":
            plans.append(_plan_motors(condition))
        elif kind == "molecules":
            plans.append(_plan_molecules(condition))
        else:
            alpha_model = _alpha_model(condition, conditions, options)
            plans.append(_plan_particles(condition, alpha_model, shared_model, options))

    # Any motion has an effective diffusion coefficient, so unlike motions can be compared by it.
    if options.lag is not None or len(set(kinds)) > 1 or any(plan.msd_model for plan in plans):
        plans = [_with_effective_diffusivity(plan) for plan in plans]
    return [_with_repeats(plan) for plan in plans]


def plan_beads(are_liquid: list[bool]) -> list[Plan]:
    """Return a plan for each condition. A liquid's viscosity is its loss modulus over omega."""
    if all(are_liquid):
        plan = Plan("beads", ("viscosity", "storage"), repeats=("loss",), is_liquid=True)
        return [plan] * len(are_liquid)
    solid = Plan("beads", ("storage", "loss"))
    liquid = replace(solid, repeats=("viscosity",), is_liquid=True)
    return [liquid if is_liquid else solid for is_liquid in are_liquid]


def plan_residence(are_determined: list[bool]) -> list[Plan]:
    """Return a plan for each condition, given whether each has more than a bound on its time."""
    shown: tuple[str, ...] = ("residence_time",)
    # Bounds cannot be compared, but the uncorrected times can, if the bleaching was the same.
    if not all(are_determined):
        shown += ("apparent_residence_time",)
    return [Plan("residence", shown)] * len(are_determined)


def _is_decided(condition: Condition, options: Options) -> bool:
    """Tell whether the fitted motion was named or identified, and is not just the most probable."""
    return options.motion is not None or condition.identification.motion == condition.fit.motion


def _kind(condition: Condition, options: Options) -> str:
    fit = condition.fit
    if options.motion is None and not options.pairs and _has_scale_of_cells(condition):
        return "cells"

    if fit.states is not None:
        if "speed" in fit.parameters.index:
            return "motors"
        is_mixture = len(fit.states.states) > 1
        has_bound_state = "bound_fraction" in fit.parameters.index
        return "molecules" if is_mixture and (has_bound_state or options.motion) else "particles"

    if not _is_decided(condition, options):
        return "particles"
    if fit.motion == "directed":
        return "motors"
    may_be_camera = any(finding.code == "camera_lag" for finding in fit.findings)
    if fit.motion == "persistent" and (options.motion or not may_be_camera):
        return "cells"
    return "particles"


def _has_scale_of_cells(condition: Condition) -> bool:
    units = condition.tracks.calibration
    seconds_per_unit = factor(units.time, "s")
    micrometres_per_unit = factor(units.space, "µm")
    if seconds_per_unit is None or micrometres_per_unit is None:
        return False
    if units.interval * condition.tracks.stride() * seconds_per_unit < MIN_CELL_INTERVAL:
        return False
    steps = step_lengths(condition.pooled_movies[0].recorded)
    return len(steps) > 0 and bool(np.median(steps) * micrometres_per_unit >= MIN_CELL_STEP)


def _plan_cells(condition: Condition) -> Plan:
    # Steps that are not positively correlated have no persistence time to measure.
    lowest_alpha = condition.identification.exponent_fit.parameters["low"].get("alpha", np.nan)
    if condition.fit.motion == "persistent" or lowest_alpha > 1:
        shown = ("path_speed", "straightness", "persistence_time", "directional_bias")
        return Plan("cells", shown, parameter_model="persistent")
    return Plan("cells", ("path_speed", "straightness", "directional_bias"))


def _plan_motors(condition: Condition) -> Plan:
    if condition.fit.motion == "directed":
        return Plan("motors", ("speed", "run_length"), parameter_model="directed")
    return Plan("motors", ("speed", "run_length", "paused_fraction"), parameter_model="states")


def _plan_molecules(condition: Condition) -> Plan:
    values = condition.fit.parameters["value"].rename({"bound_fraction": "bound_share"})
    # A rate that all the movies together can only bound cannot be measured in one of them.
    determined = values.dropna().index
    candidates = ("bound_share", "free_diffusivity", "unbinding_rate", "binding_rate")
    shown = tuple(name for name in candidates if name in determined)
    plan = Plan("molecules", shown, parameter_model="states")
    return plan if "bound_share" in shown else _with_effective_diffusivity(plan)


def _plan_particles(
    condition: Condition, alpha_model: str, shared_model: str | None, options: Options
) -> Plan:
    if shared_model == "brownian":
        return Plan(
            "particles",
            shown=("diffusivity",),
            repeats=("effective_diffusivity",),
            msd_model="brownian",
            parameter_model="brownian",
        )

    motion = condition.fit.motion
    plan = Plan("particles", ("effective_diffusivity",), msd_model=shared_model or "fbm")
    if shared_model is None and motion != "immobile":
        plan = replace(plan, shown=("alpha", *plan.shown), alpha_model=alpha_model)
    if motion in _TRAP_PARAMETERS and _is_decided(condition, options):
        plan = replace(plan, shown=plan.shown + _TRAP_PARAMETERS[motion], parameter_model=motion)
    return plan


def _shared_msd_model(
    conditions: list[Condition], scale: TimeScale, options: Options
) -> str | None:
    """Return the motion that gives the MSD of all conditions in place of FBM, if there is one.

    A power law would misjudge an MSD that bends. But the conditions must share one model, or the
    models' different biases could pass for an effect.
    """
    motions = {condition.fit.motion for condition in conditions}
    if len(motions) > 1 or not all(_is_decided(condition, options) for condition in conditions):
        return None
    motion = motions.pop()
    # D holds at every time scale, so Brownian tracks need not be thinned and cut to be compared.
    if motion == "brownian" and (options.motion or scale.fits_use_pieces):
        return motion
    return motion if motion in _TRAP_PARAMETERS else None


def _alpha_model(condition: Condition, conditions: list[Condition], options: Options) -> str:
    """Return the motion whose exponent is reported. FBM cannot measure a non-stationary one."""
    motion = condition.fit.motion
    alike = [other for other in conditions if other.fit.motion == motion]
    is_established = options.motion or any(other.identification.anomalous for other in alike)
    return motion if motion in PROXY_MOTIONS and is_established else "fbm"


def _with_effective_diffusivity(plan: Plan) -> Plan:
    if plan.msd_model:
        return plan
    return replace(plan, shown=(*plan.shown, "effective_diffusivity"), msd_model="fbm")


def _with_repeats(plan: Plan) -> Plan:
    repeated = [_REPEATS[name] for name in (*plan.shown, *plan.repeats) if name in _REPEATS]
    return replace(plan, repeats=(*plan.repeats, *repeated))
