"""A clip's ends: whether it is a cycle, and whether it opens on a T-pose."""

from __future__ import annotations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.hierarchy import find_hips
from ..rig.skeleton import Motion, Skeleton
from ..settings import LoopMode
from .root_track import yaw_of

_AXIS_LENGTH = 0.02  # in body sizes
_ROUGHLY = 0.25  # of the farthest that a clip gets from its first pose: the largest gap in a rough cycle
_BACKWARD_SECONDS = 0.008  # the most that rotations are extrapolated back over an opening T-pose
_SAME_POSE = 0.35  # of one frame's motion: ends that are nearer are the same pose
_CONTINUES = 0.75  # of one frame's motion: the largest error of the first pose as the frame after the last


def whole_poses(skeleton: Skeleton, motion: Motion) -> Array:
    """(frames, points, 3): the joints relative to the hips, in body sizes, with the first frame's heading.

    Each joint's axes are included as points, since a twist moves no joint.
    """
    hips = find_hips(skeleton)
    members = skeleton.subtree(hips)
    points = motion.positions[:, members] - motion.positions[:, hips, None] * np.array([1, 1, 0], np.float32)
    size = max(float(np.ptp(points[0], axis=0).max()), skeleton.size / 2)
    axes = motion.rotations[:, members].swapaxes(2, 3).reshape(len(motion), -1, 3)
    yaw = np.angle(yaw_of(motion.rotations[:, hips] @ motion.rotations[0, hips].T))
    return np.concatenate([points / size, _AXIS_LENGTH * axes], axis=1) @ rot.about_z(yaw)


def cycle_period(skeleton: Skeleton, motion: Motion, loop: LoopMode = LoopMode.AUTO) -> int:
    """The number of frames in one cycle, or 0. A cycle may end on its first pose or one frame before it."""
    count = len(motion)
    if loop == LoopMode.OFF or count < 4:
        return 0
    first, second, penultimate, last = whole_poses(skeleton, motion.cut(np.array([0, 1, -2, -1])))
    gap, leaving, arriving = (
        float(np.linalg.norm(step)) for step in (first - last, second - first, last - penultimate)
    )
    step = max(leaving, arriving)
    if gap <= _SAME_POSE * step + 1e-5:
        return count - 1
    carries_on = np.linalg.norm((first - last) - (second - first + last - penultimate) / 2) < _CONTINUES * step
    if carries_on:
        return count
    if loop == LoopMode.ROUGH:
        poses = whole_poses(skeleton, motion.cut(slice(None, None, max(1, count // 30))))
        loop = (
            LoopMode.ON if gap < _ROUGHLY * np.sqrt(np.square(poses - first).sum(axis=(1, 2)).max()) else LoopMode.OFF
        )
    return count - 1 if loop == LoopMode.ON else 0


def opening_length(skeleton: Skeleton, motion: Motion) -> int:
    """How many frames a take spends on an opening T-pose that then jumps to the real motion, or 0."""
    longest = max(1, round(motion.fps / 20))
    moves = np.diff(motion.positions[: longest + 8], axis=0) / skeleton.size
    steps, jolts = (rot.length(rows).mean(axis=1) for rows in (moves, np.diff(moves, axis=0)))
    for jump in range(min(longest, len(steps) - 3), 0, -1):
        after = steps[jump : jump + 6].max()
        # At a low frame rate a run moves nearly as far per frame, but without the jump's acceleration.
        is_jolt = steps[jump - 1] > 1.5 * after and jolts[jump - 1] > 5 * jolts[jump : jump + 6].max()
        if steps[:jump].sum() > 0.04 and after > 0 and (steps[jump - 1] > 5 * after or is_jolt):
            return jump
    return 0


def without_opening_pose(skeleton: Skeleton, motion: Motion) -> Motion:
    """The same number of frames, with an opening T-pose replaced by extrapolating the motion backward."""
    if not (jump := opening_length(skeleton, motion)):
        return motion
    opened = motion.cut(np.maximum(np.arange(len(motion)), jump))
    back = np.arange(jump, 0, -1, dtype=np.float32)[:, None, None]
    opened.positions[:jump] -= back * (motion.positions[jump + 1] - motion.positions[jump])
    share = min(1.0, _BACKWARD_SECONDS * motion.fps)  # any further and a knee could bend backward
    for frame in range(jump):
        ahead = np.full(len(skeleton), share * (frame - jump))
        opened.rotations[frame] = rot.mix(motion.rotations[jump], motion.rotations[jump + 1], ahead)
    return opened
