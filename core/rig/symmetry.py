"""Each bone's twin on the other side."""

from __future__ import annotations

import re

import numpy as np

from ..maths.arrays import Array
from ..maths.rotation import length
from .sides import mirror_name, side_of
from .skeleton import Skeleton

_SAME_PLACE = 0.03  # in body sizes: hand-placed bones are seldom mirrored exactly
_SERIAL = re.compile(r"_\d+$")  # some exporters number every bone: b_LeftLeg01_015, b_RightLeg01_019


def twin_of(bones: Skeleton, name: str, left: Array, middle: Array) -> str | None:
    """By name where the name has a side, or else by reflection in the plane through `middle` across `left`."""
    if mirrored := mirror_name(name):
        if mirrored in bones.names:
            return mirrored
        alike = [other for other in bones.names if _SERIAL.sub("", other) == _SERIAL.sub("", mirrored)]
        if len(alike) == 1:
            return alike[0]
    bone = bones.names.index(name)
    ends = np.stack([bones.heads, bones.tails], axis=1)
    reflected = ends[bone] - 2 * np.outer((ends[bone] - middle) @ left, left)
    gaps = length(ends - reflected).mean(axis=1) / bones.size
    # Of bones that lie on each other, the twin is as deep in the hierarchy.
    near = np.flatnonzero(gaps < _SAME_PLACE).tolist()
    depth = len(bones.lineage(bone))
    twin = min(near, key=lambda other: (abs(len(bones.lineage(other)) - depth), gaps[other]), default=bone)
    same_side = side_of(name) and side_of(name) == side_of(bones.names[twin])
    return None if twin == bone or same_side else bones.names[twin]
