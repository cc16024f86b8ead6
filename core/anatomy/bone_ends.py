"""Where each bone ends. Importers invent tails, so they are derived from the next joint or the skin."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.hierarchy import offsets
from ..rig.skeleton import Skeleton
from .anatomy import Part, PartKind
from .stance import SkeletonPose

_LAST_BONE = 0.5  # of the bone before it: the length of a last bone that has no skin
_LONE_BONE = (0.2, 1.0)  # in body sizes: a limb that is one bone is this long


def main_children(skeleton: Skeleton, sides: Array, solid: Array, parts: Sequence[Part] = ()) -> Array:
    """The next joint of each joint's part or, failing that, the child on its side that leads farthest."""
    spans, reach, main = offsets(skeleton).tolist(), [0.0] * len(skeleton), np.full(len(skeleton), -1)
    side_of, is_solid = sides.tolist(), solid.tolist()
    for joint in reversed(range(len(skeleton))):
        if children := [c for c in skeleton.children[joint] if side_of[c] == side_of[joint] and is_solid[c]]:
            main[joint] = farthest = max(children, key=lambda child: reach[child] + spans[child])
            reach[joint] = reach[farthest] + spans[farthest]
    trunk = [joint for part in parts if part.kind in (PartKind.SPINE, PartKind.HEAD) for joint in part.joints]
    for chain in (*(part.joints for part in parts), trunk):
        for joint, child in pairwise(chain):
            if skeleton.parents[child] == joint:
                main[joint] = child
    return main


def with_tails(
    pose: SkeletonPose, main_child: Array, joint_skins: list[Array] | None, ignored: Array, sides: Array
) -> Skeleton:
    """Each bone ends at its main child. A last bone ends where its skin does, or continues the bone before it."""
    rest, heads, drawn = pose.rest, pose.heads, pose.drawn_tails()
    tails = heads + _LAST_BONE * (heads - heads[rest.parents]) * (rest.parents >= 0)[:, None]
    for joint in np.flatnonzero(main_child < 0).tolist():
        if joint_skins and len(joint_skins[joint]):
            tails[joint] = joint_skins[joint].min(axis=0) + joint_skins[joint].max(axis=0) - heads[joint]
        elif children := [child for child in rest.children[joint] if not ignored[child]]:
            tails[joint] = heads[max(children, key=lambda child: rot.length(heads[child] - heads[joint]))]
        elif not joint_skins and sides[joint] and _ends_short_limb(rest, sides, joint):
            tails[joint] = drawn[joint]
    return Skeleton(rest.names, rest.parents, heads, np.where((main_child >= 0)[:, None], heads[main_child], tails))


def _ends_short_limb(rest: Skeleton, sides: Array, joint: int) -> bool:
    """Whether the joint ends a limb of one or two bones with a plausible tail, the only sign of that limb's tip."""
    line = [above for above in rest.lineage(joint) if sides[above]]
    drawn = rot.length(rest.tails[joint] - rest.heads[joint])
    if len(line) == 1:
        return bool(_LONE_BONE[0] < drawn / rest.size < _LONE_BONE[1])
    return len(line) == 2 and bool(0.5 < drawn / max(rest.length_of(line), 1e-12) < 2)
