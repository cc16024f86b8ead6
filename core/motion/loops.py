"""Finding the best cycle in a long take, and closing it."""

from __future__ import annotations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.hierarchy import find_hips
from ..rig.skeleton import Motion, Skeleton
from ..steps import Steps
from .cycles import whole_poses
from .root_track import DRIFT, yaw_of

_SHORTEST, _LONGEST = 0.3, 5.0  # seconds: from a small animal's gallop to a breathing idle
_LOOK_AHEAD = 0.1  # seconds: weighs a difference in velocity against one in pose
_COLUMNS = 24  # of a pose's principal components
_UNNOTICED = 0.01  # of the cycle's variance: among gaps this small, the shortest cycle wins
_STILL = 1e-4  # squared body sizes: keeps a held pose from being the best cycle
_JOIN_SECONDS = 0.15  # over which the two ends' velocities are made to agree


def find_cycle(skeleton: Skeleton, motion: Motion) -> Steps[tuple[int, int] | None]:
    """The best cycle's first and last frame, or None.

    It minimises (gap in pose and velocity between them)² / (variance of the poses between them), favouring short
    cycles.
    """
    lengths = range(max(4, round(_SHORTEST * motion.fps)), min(round(_LONGEST * motion.fps), len(motion) - 1) + 1)
    if not lengths:
        return None
    poses = whole_poses(skeleton, motion).reshape(len(motion), -1).astype(np.float64)
    poses -= poses.mean(axis=0)
    poses = poses @ np.linalg.eigh(poses.T @ poses)[1][:, -_COLUMNS:]
    hips = find_hips(skeleton)
    speeds = rot.length(np.gradient(motion.positions[:, hips, :2], axis=0)) / skeleton.size
    reach = _LOOK_AHEAD * motion.fps
    states = np.column_stack([poses, reach * np.gradient(poses, axis=0), reach * np.sqrt(len(skeleton)) * speeds])
    sums, squares = (np.cumsum(np.insert(rows, 0, 0, axis=0), axis=0) for rows in (poses, rot.dot(poses, poses)))
    best, found = np.inf, None
    for number, length in enumerate(lengths):
        gaps = np.square(states[length:] - states[:-length]).sum(axis=1)
        means, mean_squares = ((rows[length:-1] - rows[: -length - 1]) / length for rows in (sums, squares))
        variances = mean_squares - rot.dot(means, means)
        costs = ((gaps + _STILL) / np.maximum(variances, 1e-12) + _UNNOTICED) * np.sqrt(length)
        if costs[start := int(costs.argmin())] < best:
            best, found = costs[start], (start, start + length)
        yield number / len(lengths)
    return found


def closed(skeleton: Skeleton, motion: Motion) -> Motion:
    """The motion made seamless: its last frame has the first one's pose and velocity, one lap further on."""
    hips, count = find_hips(skeleton), len(motion)
    yaw = float(np.angle(yaw_of(motion.rotations[-1, hips] @ motion.rotations[0, hips].T)))
    yaw *= abs(yaw) > DRIFT
    shares = np.linspace(0, 1, count)
    turns = rot.about_z(yaw * shares)[:, None]
    # In a frame that travels and turns evenly, a cycle is periodic.
    start, end = motion.positions[[0, -1], hips] * (1, 1, 0)
    path = (start + shares[:, None] * (end - start))[:, None]
    origins = motion.positions[:, hips, None] * (1, 1, 0)
    about_hips = _periodic(rot.rotate(rot.inverse(turns), motion.positions - origins), motion.fps)
    origins = origins if yaw else path + _periodic(origins - path, motion.fps)
    rotations = _periodic(rot.compose(rot.inverse(turns), motion.rotations), motion.fps)
    return Motion(
        (origins + rot.rotate(turns, about_hips)).astype(np.float32),
        rot.compose(turns, rot.from_6d(rot.to_6d(rotations))).astype(np.float32),
        motion.fps,
    )


def _periodic(values: Array, fps: float) -> Array:
    """Make the ends match in value, by a linear ramp, and in slope, by a correction near the ends."""
    frames = np.arange(len(values), dtype=np.float64).reshape(-1, *(1,) * (values.ndim - 1))
    last = len(values) - 1
    values = values + frames / last * (values[0] - values[-1])
    # The second difference at the seam, less the mean of those beside it.
    bends = [
        values[after] - 2 * values[at] + values[before] for before, at, after in ((-2, 0, 1), (0, 1, 2), (-3, -2, -1))
    ]
    kink = bends[0] - (bends[1] + bends[2]) / 2
    width = min(max(_JOIN_SECONDS * fps, 3), last / 2)
    away = np.minimum(frames, last - frames)
    return values - kink / 2 * away * np.square(np.maximum(1 - (away - 1) / width, 0)) * (away < width + 1)
