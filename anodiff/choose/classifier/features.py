"""Turn steps into the network's inputs, which do not depend on the unit, sign or order of the axes.

The network has three inputs:

- ``channels``: 20 time series, for its convolutional layers;
- ``evidence``: the likelihoods of FBM and SBM at each exponent, from `evidence.py`;
- ``summary``: 74 numbers that describe the whole track.

The numerical factors in this module only bring each input to a size of about 1. They are part of
the trained network, and cannot be changed without retraining it.
"""

import numpy as np

from anodiff.choose.classifier.evidence import MAX_STEPS, gaussian_evidence
from anodiff.utils.validation import Array

# Tracks are padded to one of these lengths, so that many can be processed as one batch.
PADDED_LENGTHS = np.array([16, 32, 48, 64, 96, 128, 192, 256, 320, 400, 512, 640, 800, MAX_STEPS])
CHANNELS_PER_AXIS = 5
N_COMMON_CHANNELS = 5
N_CHANNELS = N_COMMON_CHANNELS + 3 * CHANNELS_PER_AXIS
N_SUMMARY = 74  # 5 for the track's size, 21 for each of three axes, and 6 for its length

# The network's output distinguishes exposures up to each of these bounds.
EXPOSURE_CLASSES = np.array([0, 0.6, 1])
# It also recognises these motions, which are none of the five models.
OTHER_KINDS = ("confined", "drifting", "jump")


def network_inputs(steps: Array, n_steps: Array, is_filled: Array) -> dict[str, Array]:
    """Build the inputs for a batch of tracks with one dimension and one padded length.

    Parameters
    ----------
    steps : ndarray, shape (n_tracks, dim, length)
        The steps, padded with zeros.
    n_steps : ndarray, shape (n_tracks,)
        The number of steps before the padding.
    is_filled : ndarray, shape (n_tracks, length)
        True for the steps that bridge a missing frame.
    """
    n_tracks, dim, _ = steps.shape
    standardised = _standardise(steps, n_steps)
    channels = _channels(standardised, n_steps, is_filled)
    evidence, by_axis = gaussian_evidence(standardised, n_steps)

    summary = np.zeros((n_tracks, N_SUMMARY), np.float32)
    summary[:, dim - 1] = 1
    summary[:, 3] = np.log(n_steps) - 5
    summary[:, 4] = 3 * is_filled.sum(axis=1) / n_steps
    summary[:, 5 : 5 + by_axis[0].size] = by_axis.reshape(n_tracks, -1)
    length_thresholds = np.arange(2.5, 6.5, 0.7)
    summary[:, -len(length_thresholds) :] = np.log(n_steps)[:, None] > length_thresholds
    return {
        "channels": np.ascontiguousarray(channels.swapaxes(1, 2)),
        "evidence": evidence.astype(np.float32),
        "summary": summary,
    }


def pad_tracks(stacks: list[tuple[Array, Array]], length: int) -> tuple[Array, Array, Array]:
    """Make the arguments of `network_inputs`. Gaps are bridged by straight lines.

    Each stack holds the frames that some tracks share, and their positions with the shape
    (n_tracks, n_points, dim). All the stacks must have the same dimension.
    """
    stack_sizes = [len(positions) for _, positions in stacks]
    n_steps = np.repeat([frames[-1] for frames, _ in stacks], stack_sizes)
    dim = stacks[0][1].shape[2]
    steps = np.zeros((len(n_steps), dim, length))
    is_filled = np.zeros((len(n_steps), length), bool)

    stop = 0
    for frames, positions in stacks:
        rows = slice(stop, stop + len(positions))
        stop += len(positions)
        own_steps = np.diff(positions.swapaxes(1, 2))
        has_gaps = len(frames) <= frames[-1]
        if has_gaps:
            intervals = np.diff(frames)
            own_steps = (own_steps / intervals).repeat(intervals, axis=2)
            is_filled[rows, : frames[-1]] = (intervals > 1).repeat(intervals)
        steps[rows, :, : frames[-1]] = own_steps
    return steps, n_steps, is_filled


def _standardise(steps: Array, n_steps: Array) -> Array:
    """Scale each axis to a mean square of 1, fix its sign, and put the least noisy axis first."""
    sizes = np.sqrt(np.einsum("bdt,bdt->bd", steps, steps) / n_steps[:, None])
    # Irrational weights break the ties that tracks in whole pixels would otherwise have.
    weights = np.sqrt(np.pi + np.arange(steps.shape[-1]))
    signs = np.where(steps @ weights < 0, -1, 1)
    scaled = steps * (signs / np.where(sizes > 0, sizes, 1))[..., None]

    lag_one_products = np.einsum("bdt,bdt->bd", scaled[..., 1:], scaled[..., :-1])
    smoothness = lag_one_products + 1e-4 * (scaled @ weights)
    order = np.argsort(-smoothness, axis=1)
    return scaled[np.arange(len(scaled))[:, None], order].astype(np.float32)


def _channels(steps: Array, n_steps: Array, is_filled: Array) -> Array:
    """Return the time series for the convolutional layers, as (n_tracks, N_CHANNELS, length)."""
    n_tracks, dim, length = steps.shape
    is_present = (np.arange(length) < n_steps[:, None])[:, None]
    squared_steps = steps**2
    squared_turns = np.diff(steps, axis=-1, prepend=steps[..., :1]) ** 2

    channels = np.zeros((n_tracks, N_CHANNELS, length), np.float32)
    channels[:, 0] = 1  # becomes the mask of the padding
    channels[:, 1] = is_filled
    channels[:, 2] = np.log(np.arange(1, length + 1)) / 2 - 2  # the age, which reveals ageing
    channels[:, 3] = _log_size(squared_steps.mean(axis=1))
    channels[:, 4] = _log_size(squared_turns.mean(axis=1))

    by_axis = channels[:, N_COMMON_CHANNELS : N_COMMON_CHANNELS + CHANNELS_PER_AXIS * dim]
    by_axis[:, 0::CHANNELS_PER_AXIS] = np.arcsinh(steps)
    by_axis[:, 1::CHANNELS_PER_AXIS] = _log_size(squared_steps)
    by_axis[:, 2::CHANNELS_PER_AXIS] = _log_size(squared_turns)
    by_axis[:, 3::CHANNELS_PER_AXIS] = _log_size(_edge_filter(steps) ** 2 / 36)
    by_axis[:, 4::CHANNELS_PER_AXIS] = _standardised_positions(steps, n_steps, is_present)
    channels *= is_present
    return channels


def _edge_filter(steps: Array) -> Array:
    """Return the sum of the next four positions minus the last four. It shows jumps in noise."""
    filtered = np.pad(steps, [(0, 0), (0, 0), (3, 3)])
    for shift in (1, 1, 2, 2):  # these sums give the steps the weights 1, 2, 3, 4, 3, 2, 1
        filtered = filtered[..., shift:] + filtered[..., :-shift]
    return filtered


def _standardised_positions(steps: Array, n_steps: Array, is_present: Array) -> Array:
    """Return the positions along each axis, with a mean of 0 and a variance of 1."""
    n = n_steps.astype(np.float32)[:, None, None]
    positions = steps.cumsum(axis=-1)
    centred = positions - (positions * is_present).sum(axis=-1, keepdims=True) / n
    centred *= is_present
    variance = (centred**2).sum(axis=-1, keepdims=True) / n
    return centred / np.sqrt(variance + 1e-9)


def _log_size(squares: Array) -> Array:
    return 0.4 * np.log(squares + 1e-5) + 0.5
