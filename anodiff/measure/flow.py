"""Subtract a steady flow whose velocity varies from place to place, as it does in a channel.

A flow of speed v adds (v t)^2 to the square of a step and to the product of successive steps, and
would be mistaken for diffusion. Cleaning subtracts at most one velocity for the whole image.

A flow shows as agreement between *different* tracks about the direction of motion in the same
patch, which the persistence of single particles does not cause. If a spatial sign test finds such
agreement, the steps s_k in each patch are fitted by linear least squares as

    s_k = (v + G (r_k - r)) * t_k + residual,

where r_k is a step's midpoint, t_k is its duration, and r is the mean midpoint in the patch. The
velocity gradient G takes up the shear within the patch. The residuals replace the steps.
"""

import numpy as np

from anodiff.io.cleaning.common_motion import directions_agree, sum_by_group
from anodiff.measure.patches import Patches, Steps, divide_into_patches
from anodiff.utils.validation import Array


def has_local_flow(steps: Steps, patches: Patches) -> bool:
    """Test whether different tracks move in the same direction when they are in the same patch."""
    if not _tracks_agree(steps, patches):
        return False

    # A cloud that spreads by diffusion passes that test too, since more steps cross each patch
    # outwards than inwards. But only in a flow does a particle's position predict its later steps.
    relocated = _at_earlier_positions(steps)
    return _tracks_agree(relocated, divide_into_patches(relocated, patches.n_steps.min()))


def _tracks_agree(steps: Steps, patches: Patches) -> bool:
    return directions_agree(steps.track, patches.of_step, np.nan_to_num(steps.displacement))


def _at_earlier_positions(steps: Steps) -> Steps:
    """Return steps whose `midpoint` is replaced by a position that their track had before them.

    That is the start of the previous step, because a step's own start shares its localisation
    error. Its own start has to serve if the tracks have fewer than three points on average.
    """
    n_map_axes = len(steps.midpoint)
    starts = steps.midpoint - np.nan_to_num(steps.displacement.T[:n_map_axes]) / 2
    previous = np.flatnonzero(steps.has_next)
    if 2 * len(previous) < len(steps.track):
        return steps._replace(midpoint=starts)

    current = previous + 1
    return Steps(
        displacement=steps.displacement[current],
        duration=steps.duration[current],
        midpoint=starts[:, previous],
        track=steps.track[current],
        movie=steps.movie[current],
        has_next=np.diff(current) == 1,
    )


def subtract_local_flow(steps: Steps, patches: Patches) -> Steps:
    """Return the steps, less the linear velocity field that fits them best in each patch."""
    patch = patches.of_step
    regressors = _regressors(steps, patches)
    displacement = np.nan_to_num(steps.displacement)

    # The normal equations of all the patches are solved together. The pseudo-inverse allows for a
    # patch whose midpoints lie on a line.
    gram = _sum_outer_products(regressors, regressors, patch)
    moments = _sum_outer_products(regressors, displacement, patch)
    coefficients = np.linalg.pinv(gram, hermitian=True) @ moments

    flow = np.einsum("nr,nrd->nd", regressors, coefficients[patch])
    return steps._replace(displacement=steps.displacement - flow)


def n_flow_parameters(steps: Steps) -> int:
    """Return the number of parameters fitted to each axis of the steps in each patch."""
    return 1 + len(steps.midpoint)


def _regressors(steps: Steps, patches: Patches) -> Array:
    """Return t_k, and t_k times each coordinate in the patch, as (n_steps, n_flow_parameters)."""
    patch = patches.of_step
    midpoints = steps.midpoint.T
    centres = sum_by_group(patch, midpoints) / patches.n_steps[:, None]

    # Measuring positions in patch widths makes the fit independent of the unit of length.
    widths = np.ptp(patches.edges, axis=2)
    widths[widths == 0] = 1
    coordinates = (midpoints - centres[patch]) / widths[patch]
    return np.column_stack([np.ones(len(patch)), coordinates]) * steps.duration[:, None]


def _sum_outer_products(left: Array, right: Array, patch: Array) -> Array:
    """Return left.T @ right over the rows of each patch, as (n_patches, n_left, n_right)."""
    rows = [sum_by_group(patch, column[:, None] * right) for column in left.T]
    return np.stack(rows, axis=1)
