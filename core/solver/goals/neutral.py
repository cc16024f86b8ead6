"""The source's neutral pose: the one that stands for the target's usual pose."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import smoothstep
from ...motion.clip import Clip
from .mapping import Mapping, Reading

_MEDIAN_ROUNDS = 8
_AT_REST = 0.5  # of a clip's quick moments
_HANGING = 0.3  # how much a limb that hangs counts toward a stance, against the height of the hips
_NEAR, _FAR = 0.25, 0.4  # of the way to the furthest pose
_ENDS_FAVOUR = 0.15  # in leg lengths


def mean_reading(reading: Reading, weights: Array | None = None) -> Reading:
    count = len(reading.hips)
    weights = np.full(count, 1 / count, np.float32) if weights is None else weights
    turns, *points = (np.tensordot(weights, rows, 1)[None] for rows in vars(reading).values())
    return Reading(rot.average(turns)[None], *points)


def usual_reading(mapping: Mapping, clip: Clip, reading: Reading) -> Reading:
    """The mean pose of a walk, and the stance of a gesture."""
    weights = _median(reading)
    if clip.grounded:
        weights = _stance(mapping, reading, weights)
    walking = np.float32(smoothstep(2 * clip.stepping.mean()))
    return mean_reading(reading, weights + walking * (1 / len(weights) - weights))


def _median(reading: Reading) -> Array:
    """(frames,): the weights whose mean is the median pose."""
    spans, count = reading.spans.reshape(len(reading.hips), -1), len(reading.hips)
    weights = np.full(count, 1 / count, np.float32)
    for _ in range(_MEDIAN_ROUNDS):
        apart = rot.length(spans - weights @ spans)
        weights = 1 / np.maximum(apart, 0.1 * apart.mean() + 1e-9)
        weights /= weights.sum()
    return weights


def _stance(mapping: Mapping, reading: Reading, median: Array) -> Array:
    """A gesture sets out from its stance or comes to rest in it, though it may spend most of its time elsewhere."""
    count = len(median)
    if count < 3:
        return median
    poses = np.hstack([reading.spans.reshape(count, -1), reading.hips])
    speeds = rot.length(np.diff(poses, axis=0))
    sided = [bool(mapping.source.anatomy.sides[limb.source.joints[-1]]) for limb in mapping.limbs]
    stature = reading.hips[:, 2] - _HANGING * reading.spans[:, sided, 2].sum(axis=1) / max(sum(sided), 1)
    ends = [end for end in (0, -1) if speeds[end] <= _AT_REST * np.percentile(speeds, 90)]
    end = max(ends, key=lambda end: stature[end], default=None)
    if end is None or stature[end] + _ENDS_FAVOUR * mapping.source.unit < median @ stature:
        return median
    # A median that is near the stance, as far as the gesture goes, does as well and leaves it more room.
    apart = rot.length(median @ poses - poses[end]) / max(rot.length(poses - poses[end]).max(), 1e-12)
    share = np.float32(smoothstep((apart - _NEAR) / (_FAR - _NEAR)))
    return median + share * ((np.arange(count) == end % count) - median)
