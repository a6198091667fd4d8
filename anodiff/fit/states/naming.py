"""Give each fitted state a kind and a name.

The *kind* describes the state's own motion, in the four classes of the second AnDi challenge
(Muñoz-Gil et al., 2025): "immobile", "confined", "free" or "directed".

The *name* describes its role beside the other states, as single-molecule studies do: "bound",
"trapped", "slow", "free" or "running". A molecule that is bound to chromatin still diffuses
slowly, so its kind may be "free" while its name is "bound".

Both are decided from the measured mean squared displacement (MSD), which includes the noise, at
one frame (`short_msd`) and at `LONG_LAG` frames (`long_msd`).
"""

import numpy as np

from anodiff.fit.states.uncertainty import interval
from anodiff.utils.validation import Array

# At this many frames, slow motion has outgrown the noise, and many tracks still last that long.
LONG_LAG = 10

# An MSD is flat if its relative growth from one frame to `LONG_LAG` may be nearly zero, and is
# probably small. Noiseless Brownian motion would have a growth of 9. The three limits apply to ...
FLAT_MAX_LOWER_LIMIT = 0.15  # ... the growth's lower confidence limit,
FLAT_MAX_ESTIMATE = 0.5  # ... its estimate,
FLAT_MAX_UPPER_LIMIT = 3  # ... and its upper limit, so that ignorance does not pass for flatness.

# Below this exponent, successive steps have a correlation of -0.43 to -0.5: they undo each other.
REVERSING_ALPHA = 0.2

# A flat MSD this many times the lowest MSD means steps three times as long as the noise allows.
CAGE_TO_NOISE_RATIO = 9
# A state is bound if its long MSD, without noise, is below this fraction of the faster states'.
BOUND_MSD_FRACTION = 1 / 20


def has_flat_msd(short_msd: Array, long_msd: Array, alpha: Array) -> Array:
    """Tell which states have a flat MSD. All arguments are draws, of shape (draw, state)."""
    growth, low, high = interval(long_msd / short_msd - 1)
    may_be_flat = low < FLAT_MAX_LOWER_LIMIT
    is_small = (growth < FLAT_MAX_ESTIMATE) & (high < FLAT_MAX_UPPER_LIMIT)
    is_flat = may_be_flat & is_small

    # Long steps that undo each other come from rattling, or from misplaced points. Such a state may
    # be too brief to show its plateau, but it must not pass for the fastest diffusing state.
    reverses = alpha[0] < REVERSING_ALPHA
    lowest_moving_msd = short_msd[0, ~is_flat & ~reverses].min(initial=np.inf)
    return is_flat | (reverses & (short_msd[0] > lowest_moving_msd))


def state_kinds(short_msd: Array, is_flat: Array, is_trap: Array, is_run: Array) -> Array:
    """Return each state's kind. All arguments have the shape (n_states,)."""
    # A flat MSD is either noise, or rattling in a cage. It cannot be noise if it is far above the
    # lowest MSD, or above the MSD of a state that moves.
    lowest_moving_msd = short_msd[~is_flat].min(initial=np.inf)
    exceeds_noise = short_msd > min(CAGE_TO_NOISE_RATIO * short_msd.min(), lowest_moving_msd)
    is_confined = np.where(is_flat, exceeds_noise, is_trap)

    # The first condition that holds decides.
    return np.select([is_confined, is_flat, is_run], ["confined", "immobile", "directed"], "free")


def state_names(kinds: Array, long_msd: Array, noise_variance: Array, fractions: Array) -> Array:
    """Return each state's name. All arguments have the shape (n_states,).

    `fractions` are the fractions of the time that is spent in each state.
    """
    motion = long_msd - 2 * noise_variance.min()

    # Row i holds the fractions of the states that are faster than state i. The comparison with
    # their weighted mean is multiplied out, because the fastest state's row sums to zero.
    faster = np.where(motion > motion[:, None], fractions, 0)
    is_far_slower = motion * faster.sum(axis=1) < BOUND_MSD_FRACTION * faster @ motion
    # Whatever is slower than a bound state is bound too.
    fastest_bound_motion = motion[is_far_slower].max(initial=-np.inf)
    is_bound = (kinds == "immobile") | (motion <= fastest_bound_motion)

    is_slow = motion < motion[kinds == "free"].max(initial=0)

    # The first condition that holds decides.
    conditions = [kinds == "directed", is_bound, kinds == "confined", is_slow]
    return np.select(conditions, ["running", "bound", "trapped", "slow"], "free")
