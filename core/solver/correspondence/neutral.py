"""The source's neutral pose, which maps to the target's usual pose."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import smoothstep
from .mapping import LimbPoses, Mapping

_MEDIAN_ROUNDS = 8
_AT_REST = 0.5  # of the clip's 90th-percentile speed: a slower end is at rest
_HANGING = 0.3  # the weight of hanging limbs, against the hips' height, in scoring a pose as a stance
_NEAR, _FAR = 0.25, 0.4  # of the way to the furthest pose: the median's distance from the resting end
_ENDS_FAVOUR = 0.15  # in leg lengths: a resting end may be this much lower than the median and still be used


def usual_poses(mapping: Mapping, poses: LimbPoses, grounded: bool, walking: float) -> LimbPoses:
    """One frame: the mean pose of a walk or a flight, or the pose that a gesture starts from. `walking` blends them."""
    if not grounded:  # wings beat about their mean, as legs do
        return poses.mean(np.ones(len(poses)))
    weights = _starting(mapping, poses, _median(poses))
    return poses.mean(weights + walking * (1 / len(weights) - weights))


def _median(poses: LimbPoses) -> Array:
    """(frames,): weights whose mean pose is the geometric median, by Weiszfeld's algorithm."""
    spans, weights = poses.spans.reshape(len(poses), -1), np.full(len(poses), 1 / len(poses), np.float32)
    for _ in range(_MEDIAN_ROUNDS):
        apart = rot.length(spans - weights @ spans)
        weights = 1 / np.maximum(apart, 0.1 * apart.mean() + 1e-9)
        weights /= weights.sum()
    return weights


def _starting(mapping: Mapping, poses: LimbPoses, median: Array) -> Array:
    """(frames,): weights that pick the end at which the clip stands at rest, or else the `median` weights."""
    count = len(median)
    if count < 3:
        return median
    points = np.hstack([poses.spans.reshape(count, -1), poses.trunk[:, 0]])
    speeds = rot.length(np.diff(points, axis=0))
    sided = [bool(mapping.source.sides[chain.source.joints[-1]]) for chain in mapping.chains]
    stature = poses.trunk[:, 0, 2] - _HANGING * poses.spans[:, sided, 2].sum(axis=1) / max(sum(sided), 1)
    ends = [end for end in (0, -1) if speeds[end] <= _AT_REST * np.percentile(speeds, 90)]
    end = max(ends, key=lambda end: stature[end], default=None)
    if end is None or stature[end] + _ENDS_FAVOUR * mapping.source.leg_length < median @ stature:
        return median
    # A median that is near that end, relative to the gesture's size, is kept: it centres the motion better.
    apart = rot.length(median @ points - points[end]) / max(rot.length(points - points[end]).max(), 1e-12)
    share = np.float32(smoothstep((apart - _NEAR) / (_FAR - _NEAR)))
    return median + share * ((np.arange(count) == end % count) - median)
