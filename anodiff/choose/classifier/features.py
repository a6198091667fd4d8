"""Turn steps into the network's inputs, free of unit, sign and order of the axes."""

import numpy as np

from anodiff.choose.classifier.evidence import MAX_STEPS, gaussian_evidence
from anodiff.utils.validation import Array

PADDED_LENGTHS = np.array([16, 32, 48, 64, 96, 128, 192, 256, 320, 400, 512, 640, 800, MAX_STEPS])
N_CHANNELS = 20
N_SUMMARY = 74
# What the network's output is laid out by: exposures up to each bound, and motion of other kinds.
EXPOSURE_CLASSES = np.array([0, 0.6, 1])
OTHER_KINDS = ("confined", "drifting", "jump")
_PER_AXIS = 5


def network_inputs(steps: Array, n_steps: Array, filled: Array) -> dict[str, Array]:
    """Build the inputs for a batch of one dimension and one padded length.

    `steps` has shape (n_tracks, dim, length), and is zero past each track's `n_steps`.
    `filled` marks the steps that bridge a missing frame.
    """
    n_tracks, dim, length = steps.shape
    present = np.arange(length) < n_steps[:, None]
    unit_steps = _canonical(steps, n_steps)
    channels = np.zeros((n_tracks, N_CHANNELS, length), np.float32)
    channels[:, 0] = 1
    channels[:, 1] = filled
    channels[:, 2] = np.log(np.arange(1, length + 1)) / 2 - 2
    sizes = _axis_channels(unit_steps, n_steps, present, channels[:, 5 : 5 + _PER_AXIS * dim])
    channels[:, 3:5] = _log_size(sizes)
    channels *= present[:, None]

    evidence, by_axis = gaussian_evidence(unit_steps, n_steps)
    summary = np.zeros((n_tracks, N_SUMMARY), np.float32)
    summary[:, dim - 1] = 1
    summary[:, 3] = np.log(n_steps) - 5
    summary[:, 4] = 3 * filled.sum(axis=1) / n_steps
    summary[:, 5 : 5 + by_axis[0].size] = by_axis.reshape(n_tracks, -1)
    summary[:, -6:] = np.log(n_steps)[:, None] > np.arange(2.5, 6.5, 0.7)
    return {
        "channels": np.ascontiguousarray(channels.swapaxes(1, 2)),
        "evidence": evidence.astype(np.float32),
        "summary": summary,
    }


def pad_tracks(stacks: list[tuple[Array, Array]], length: int) -> tuple[Array, Array, Array]:
    """Make the arguments of `network_inputs` from frames and positions (track, point, axis).

    The tracks must have one dimension. Gaps are bridged by straight lines.
    """
    n_steps = np.repeat([frames[-1] for frames, _ in stacks], [len(each) for _, each in stacks])
    steps = np.zeros((len(n_steps), stacks[0][1].shape[2], length))
    filled, stop = np.zeros((len(n_steps), length), bool), 0
    for frames, positions in stacks:
        rows, moves = slice(stop, stop := stop + len(positions)), np.diff(positions.swapaxes(1, 2))
        if len(frames) <= frames[-1]:
            intervals = np.diff(frames)
            moves = (moves / intervals).repeat(intervals, axis=2)
            filled[rows, : frames[-1]] = (intervals > 1).repeat(intervals)
        steps[rows, :, : frames[-1]] = moves
    return steps, n_steps, filled


def _canonical(steps: Array, n_steps: Array) -> Array:
    """Give each axis unit size and a standard sign, and put the least noisy axis first."""
    size = np.sqrt(np.einsum("bdt,bdt->bd", steps, steps) / n_steps[:, None])
    # Irrational weights break the ties that whole-pixel tracks would have.
    weights = np.sqrt(np.pi + np.arange(steps.shape[-1]))
    sign = np.where(steps @ weights < 0, -1, 1)
    unit = steps * (sign / np.where(size > 0, size, 1))[..., None]
    smoothness = np.einsum("bdt,bdt->bd", unit[..., 1:], unit[..., :-1]) + 1e-4 * (unit @ weights)
    order = np.argsort(-smoothness, axis=1)
    return unit[np.arange(len(unit))[:, None], order].astype(np.float32)


def _axis_channels(steps: Array, n_steps: Array, present: Array, out: Array) -> Array:
    """Fill in five views of each axis; return the mean squared step and turn over the axes."""
    n = n_steps.astype(np.float32)[:, None, None]
    position = steps.cumsum(axis=-1)
    centred = position - (position * present[:, None]).sum(axis=-1, keepdims=True) / n
    centred *= present[:, None]
    turn = np.diff(steps, axis=-1, prepend=steps[..., :1])
    # The mean of the next four positions less that of the last four: a jump seen through noise.
    edge = np.pad(steps, [(0, 0), (0, 0), (3, 3)])
    for shift in (1, 1, 2, 2):
        edge = edge[..., shift:] + edge[..., :-shift]
    out[:, 0::_PER_AXIS] = np.arcsinh(steps)
    out[:, 1::_PER_AXIS] = _log_size(steps**2)
    out[:, 2::_PER_AXIS] = _log_size(turn**2)
    out[:, 3::_PER_AXIS] = _log_size(edge**2 / 36)
    out[:, 4::_PER_AXIS] = centred / np.sqrt((centred**2).sum(axis=-1, keepdims=True) / n + 1e-9)
    return np.stack([(steps**2).mean(axis=1), (turn**2).mean(axis=1)], axis=1)


def _log_size(squares: Array) -> Array:
    return 0.4 * np.log(squares + 1e-5) + 0.5
