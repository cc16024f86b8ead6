"""How far a rotation at a joint can move the bones below it."""

from __future__ import annotations

import numpy as np

from ..maths.arrays import Array
from .skeleton import Motion, Skeleton


def levers(skeleton: Skeleton) -> Array:
    """(joints,): how far a tip can be from each joint, which is how far a turn of one radian there can move it."""
    reach = np.linalg.norm(skeleton.tails - skeleton.heads, axis=1)
    for joint in range(len(skeleton) - 1, 0, -1):
        parent = skeleton.parents[joint]
        if parent >= 0:
            link = np.linalg.norm(skeleton.heads[joint] - skeleton.heads[parent])
            reach[parent] = max(reach[parent], link + reach[joint])
    return reach


def tip_errors(skeleton: Skeleton, exact: Motion, reduced: Motion) -> Array:
    """(frames, joints): how far either end of each bone has moved, in body sizes."""
    heads = np.linalg.norm(exact.positions - reduced.positions, axis=-1)
    tails = np.linalg.norm(exact.tails(skeleton) - reduced.tails(skeleton), axis=-1)
    errors: Array = np.maximum(heads, tails) / skeleton.size
    return errors
