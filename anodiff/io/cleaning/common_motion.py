"""Hypothesis tests that decide whether tracks have a common motion, and what causes it.

`have_common_motion` tests the null hypothesis that the tracks move independently, with no
preferred direction. It rejects this hypothesis if either of two tests does:

- An F test of whether the mean of the tracks' velocities is zero. It detects a steady drift, even
  with few tracks.
- A spatial sign test (Wang, Peng and Li 2015), which also detects a drift that changes direction.
  Time is divided into blocks. The displacements of track i in all the blocks form one long vector,
  which is scaled to the unit vector u_i. The statistic is

      T = sum over i != j of u_i . u_j.

  If the sign of each u_i is flipped at random, T has mean 0 and variance 2 sum((u_i . u_j)^2).

`have_different_speeds` tests, by an analysis of variance, whether the tracks differ in their speed
along the common direction. A drifting stage carries all the particles at the same speed. The
module `at_rest` has a second test of that, for particles that stay still.

`kind_for_all_movies` combines the decisions on the movies of an experiment into one.

The tests take arrays with one row for each step, in order of track and time. `track` numbers the
tracks 0, 1, 2, ... without omissions.

References
----------
Wang, Peng and Li (2015). A high-dimensional nonparametric multivariate test for mean vector.
Journal of the American Statistical Association 110, 1658–1669.

Satterthwaite (1946). An approximate distribution of estimates of variance components.
Biometrics Bulletin 2, 110–114.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.special import bdtrc, fdtri

from anodiff.utils.validation import Array

# A common motion is a "drift" of the stage, or a "flow" that belongs to the particles.
MotionKind: TypeAlias = Literal["drift", "flow"]

# With fewer tracks, or fewer steps in total, a drift cannot be told from the tracks' own motion.
MIN_TRACKS = 4
_MIN_STEPS = 2 * MIN_TRACKS

# Each candidate width of the blocks is this many times smaller than the last. A smaller ratio
# would match the drift's time scale more closely, but there would be more widths to try.
_WIDTH_RATIO = 4

# The significance level of the F test: one movie in 1,000 without a drift is found to have one.
_VELOCITY_TEST_LEVEL = 1e-3

# The sign test is repeated for this many of the widest blocks: about 1, 4, 16 and 64 to a movie.
_N_SIGN_TESTS = 4

# The critical value of the sign test, in standard deviations. T has the long tail of a chi-square
# distribution, so this value is exceeded by chance in about one movie in 1,000.
_SIGN_TEST_THRESHOLD = 7

# A few tracks cannot reach that critical value even if they are identical. The test therefore
# also rejects if the mean of u_i . u_j exceeds this value.
_NEAR_PERFECT_AGREEMENT = 0.95

# That rule needs the number of tracks, times the number of blocks after the first, to exceed this
# value. With less data, near-perfect agreement would too often arise by chance.
_MIN_DATA_FOR_AGREEMENT = 3 * MIN_TRACKS

# A dense matrix is faster than a sparse one up to about this many (track, block) cells per step.
_MAX_DENSE_CELLS_PER_STEP = 4

# The confidence level of the test for different speeds. It is less strict than the tests above,
# because mistaking motor proteins for a stage does more harm than the opposite mistake.
_SPEED_TEST_CONFIDENCE = 0.99

# However many tracks there are, the F ratio must exceed this value, which means that differences
# in speed explain most of the scatter along the common direction.
_MIN_F_RATIO = 2

# That test ignores this fraction of the largest values, which may come from hot pixels or from a
# few motors among passive beads.
_TRIMMED_FRACTION = 0.05

# The probability of taking one movie's drift for a flow. Each of two tests errs about once in 100.
_FALSE_FLOW_PROBABILITY = 0.02

# The significance level of the test for a flow in an experiment. It is lenient, because mistaking
# motor proteins for a stage does more harm than the opposite mistake.
_EXPERIMENT_TEST_LEVEL = 0.1


def sum_by_group(group: Array, vectors: Array, n_groups: int = 0) -> Array:
    """Add up the rows of `vectors`, shape (n, dim), that have the same number in `group`.

    The result has one row for each group number from 0 upwards, and at least `n_groups` rows.
    """
    sums = [np.bincount(group, axis, minlength=n_groups) for axis in vectors.T]
    return np.array(sums).T


def unit_vectors(vectors: Array) -> Array:
    """Scale each row to length 1. A row of zeros stays zero."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / lengths.clip(1e-300)


def block_widths(elapsed: Array) -> list[int]:
    """Return the candidate widths of a block in frames, from the whole movie down to one frame.

    `elapsed` is the number of frames from the first step of the movie to each step.
    """
    duration = elapsed.max()
    n_divisions = int(np.log2(duration + 1) / np.log2(_WIDTH_RATIO)) + 1
    return [int(duration // _WIDTH_RATIO**power) + 1 for power in range(n_divisions + 1)]


def have_common_motion(track: Array, frame: Array, steps: Array) -> bool:
    """Test whether the tracks have a common motion, steady or not.

    Parameters
    ----------
    track, frame : integer arrays of shape (n_steps,)
        The track of each step, and the frame in which the step begins.
    steps : array of shape (n_steps, dim)
        The displacements, each over the same length of time.
    """
    if len(steps) < _MIN_STEPS:
        return False
    n_tracks = track[-1] + 1
    if n_tracks < MIN_TRACKS:
        return False

    if _mean_velocity_is_nonzero(track, steps):
        return True

    elapsed = frame - frame.min()
    widths = block_widths(elapsed)[:_N_SIGN_TESTS]
    return any(directions_agree(track, elapsed // width, steps) for width in widths)


def have_different_speeds(track: Array, common: Array, residuals: Array) -> bool:
    """Test whether some tracks stay ahead of the common motion while others fall behind it.

    That happens for motors on a filament, or in a flow past stuck particles, but not when the
    stage drifts. A track's *lead* is the sum of its residuals along the common direction. Random
    motion also produces leads, so their sum of squares is compared with two others, which random
    motion produces equally but a constant difference in speed does not:

    - the change of the lead from the first half of a track to the second half;
    - the sum of the residuals perpendicular to the common direction.

    Parameters
    ----------
    track : integer array of shape (n_steps,)
        The track of each step.
    common, residuals : arrays of shape (n_steps, dim)
        The part of each step that the common motion explains, and the remainder.
    """
    n_steps = np.bincount(track)
    has_two_halves = n_steps > 1
    n_kept = int((1 - _TRIMMED_FRACTION) * np.count_nonzero(has_two_halves))
    if n_kept < MIN_TRACKS - 1:
        return False

    # `half` is -1 in the first half of each track, +1 in the second, and 0 for a middle step.
    middle = n_steps.cumsum() - (n_steps + 1) / 2
    half = np.sign(np.arange(len(track)) - middle[track])
    total = sum_by_group(track, residuals)
    change = sum_by_group(track, residuals * half[:, None])

    direction = unit_vectors(sum_by_group(track, common))
    squared_lead = np.vecdot(total, direction) ** 2
    squared_change = np.vecdot(change, direction) ** 2
    n_perpendicular_axes = max(residuals.shape[1] - 1, 1)
    squared_perpendicular = (np.vecdot(total, total) - squared_lead) / n_perpendicular_axes

    # Dividing by the number of steps puts Brownian tracks of all lengths on one scale.
    squares = np.array([squared_lead, squared_change, squared_perpendicular]) / n_steps
    trimmed = np.sort(squares[:, has_two_halves], axis=1)[:, :n_kept]
    lead_sum, change_sum, perpendicular_sum = trimmed.sum(axis=1)

    variances = np.bincount(track, np.vecdot(residuals, residuals)) / n_steps
    dof = _effective_degrees_of_freedom(np.sort(variances)[:n_kept])
    critical_ratio = max(fdtri(dof, dof, _SPEED_TEST_CONFIDENCE), _MIN_F_RATIO)
    return bool(lead_sum > max(change_sum, perpendicular_sum) * critical_ratio)


def kind_for_all_movies(kinds: Sequence[MotionKind]) -> MotionKind:
    """Make one decision for an experiment, given that for each movie with a common motion.

    A movie is called a drift whenever it lacks evidence of a flow, so a majority vote would be
    wrong. Instead a binomial test asks whether there are more flows than errors would explain. One
    flow is enough among up to 5 movies, and two are enough among up to 26.
    """
    n_flows = kinds.count("flow")
    probability_of_so_many = bdtrc(n_flows - 1, len(kinds), _FALSE_FLOW_PROBABILITY)
    return "flow" if probability_of_so_many < _EXPERIMENT_TEST_LEVEL else "drift"


def _effective_degrees_of_freedom(variances: Array) -> float:
    """Return Satterthwaite's degrees of freedom for a sum of squares with unequal variances.

    They are few if a few tracks are far faster than the rest. One is subtracted for the mean.
    """
    sum_of_squares = variances @ variances
    if sum_of_squares == 0:
        return 1
    return max(variances.sum() ** 2 / sum_of_squares - 1, 1)


def _mean_velocity_is_nonzero(track: Array, steps: Array) -> bool:
    """Test, by an F test, whether the mean of the tracks' velocities differs from zero."""
    # The least-squares slope of position against time is a weighted mean of the n steps, with
    # weights k (n + 1 - k). Localisation error disturbs it less than it does the unweighted mean.
    n_steps = np.bincount(track)
    steps_remaining = n_steps.cumsum()[track] - np.arange(len(track))
    weights = steps_remaining * (n_steps[track] + 1.0 - steps_remaining)
    weighted_sums = sum_by_group(track, steps * weights[:, None])
    velocities = weighted_sums / np.bincount(track, weights)[:, None]

    # Using the largest variance in any direction for every axis makes the test conservative.
    covariance = np.atleast_2d(np.cov(velocities.T))
    largest_variance = np.linalg.eigvalsh(covariance)[-1]

    n_tracks, dim = velocities.shape
    mean_square = n_tracks * np.sum(velocities.mean(axis=0) ** 2) / dim
    critical_ratio = fdtri(dim, dim * (n_tracks - 1), 1 - _VELOCITY_TEST_LEVEL)
    return bool(mean_square > largest_variance * critical_ratio)


def directions_agree(track: Array, block: Array, steps: Array) -> bool:
    """Apply the spatial sign test to the tracks' displacements in the given blocks of time."""
    displacements = _displacement_matrix(track, block, steps)
    squared_lengths = (displacements**2).sum(axis=1)
    n_moving = np.count_nonzero(squared_lengths)
    if n_moving < MIN_TRACKS:
        return False

    # With every row scaled to length 1, a few fast tracks cannot outweigh the rest.
    lengths = np.sqrt(np.where(squared_lengths > 0, squared_lengths, 1))
    directions = displacements * (1 / lengths)[:, None]

    # Both sums run over all pairs of tracks. Subtracting n_moving removes the terms with i = j.
    statistic = np.sum(directions.sum(axis=0) ** 2) - n_moving
    scatter_matrix = directions.T @ directions
    variance = 2 * ((scatter_matrix**2).sum() - n_moving)
    if statistic > _SIGN_TEST_THRESHOLD * np.sqrt(max(variance, 1)):
        return True

    # In one dimension, straight tracks would too often agree perfectly by chance.
    dim = steps.shape[1]
    if dim == 1 or n_moving * block.max() <= _MIN_DATA_FOR_AGREEMENT:
        return False
    return bool(statistic > _NEAR_PERFECT_AGREEMENT * n_moving * (n_moving - 1))


def _displacement_matrix(track: Array, block: Array, steps: Array) -> Array | csr_array:
    """Return each track's displacement in each block, with shape (n_tracks, n_blocks * dim).

    The matrix is sparse if most tracks are absent from most blocks.
    """
    dim = steps.shape[1]
    n_tracks = track[-1] + 1
    n_blocks = block.max() + 1
    n_cells = n_tracks * n_blocks

    if n_cells < _MAX_DENSE_CELLS_PER_STEP * len(steps):
        cell = track * n_blocks + block
        return sum_by_group(cell, steps, n_cells).reshape(n_tracks, n_blocks * dim)

    # The constructor adds up the entries that have the same row and column.
    rows = track.repeat(dim)
    columns = block[:, None] * dim + np.arange(dim)
    return csr_array((steps.ravel(), (rows, columns.ravel())))
