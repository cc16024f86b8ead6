"""The few points that bound each joint's skin, and where a limb touches the floor."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.skeleton import Skeleton
from .anatomy import UP, Anchor, Limb, Part, PartKind

DIRECTIONS = rot.unit(np.array([d for d in product((-1, 0, 1), repeat=3) if any(d)], np.float32))
_AXES = np.concatenate([rot.IDENTITY, -rot.IDENTITY])
_ANKLE_HEIGHT = 0.3  # of the hip's: the foot starts at the first joint below this
_SOLE = 0.06  # in leg lengths: skin this near the foot's lowest point is its sole
# Half the thickness of a part that has no mesh, in leg lengths.
_RADII = {
    PartKind.SPINE: 0.1,
    PartKind.HEAD: 0.07,
    PartKind.LEG: 0.04,
    PartKind.ARM: 0.03,
    PartKind.WING: 0.01,
    PartKind.TAIL: 0.02,
}


def outermost(points: Array) -> Array:
    """Those of the points that reach farthest in some direction."""
    return points[sorted(set((DIRECTIONS @ points.T).argmax(axis=1).tolist()))] if len(points) else points


def foot_of(skeleton: Skeleton, leg: Part, floor: float) -> int:
    """The joint at which the foot starts."""
    heights = skeleton.heads[list(leg.joints), 2] - floor
    start = leg.joints.index(leg.main[-1])
    return next(
        (leg.joints[n] for n in range(start, len(heights)) if heights[n] < _ANKLE_HEIGHT * heights[0]), leg.joints[-1]
    )


def bone_probes(skeleton: Skeleton, parts: Sequence[Part], floor: float, leg_length: float) -> list[Array]:
    """For a rig with no mesh: each part's bones with some thickness, and soles on the floor under the feet."""
    probes = [np.zeros((0, 3), np.float32)] * len(skeleton)
    for part in parts:
        foot = part.joints.index(foot_of(skeleton, part, floor)) if part.kind == PartKind.LEG else len(part.joints)
        for index, joint in enumerate(part.joints):
            ends = np.stack([skeleton.heads[joint], skeleton.tails[joint]])
            if index < foot:
                points = (ends[:, None] + _RADII[part.kind] * leg_length * _AXES).reshape(-1, 3)
                points[:, 2] = np.maximum(
                    points[:, 2], floor + _RADII[part.kind] * leg_length * (part.kind == PartKind.LEG)
                )
            else:
                # A sprawling leg's last joint is as high as its hip, and has no heel under it.
                hip_height = min(skeleton.heads[part.joints[0], 2] - floor, leg_length)
                is_low = ends[:, 2:] < floor + _ANKLE_HEIGHT * np.array([[hip_height], [leg_length]])
                points = np.concatenate([ends[:1], np.where(is_low, ends * (1 - UP) + floor * UP, ends)])
            probes[joint] = outermost(points - skeleton.heads[joint]).astype(np.float32)
    return probes


def limb_of(skeleton: Skeleton, part: Part, floor: float, forward: Array, joint_skins: list[Array] | None) -> Limb:
    """`joint_skins` is each joint's vertices, in the stance."""
    joints = part.joints[part.joints.index(part.main[0]) :]
    if part.kind != PartKind.LEG:
        end = part.main[-1] if part.kind == PartKind.ARM else joints[-1]
        joints = joints[: joints.index(end) + 1]
        offset = (skeleton.tails[end] - skeleton.heads[end]) * (len(joints) < 3)
        length = max(skeleton.length_of(joints) + float(rot.length(offset)), 1e-6 * skeleton.size)
        return Limb(part, joints, end, Anchor(end, offset), length, length)
    end = foot_of(skeleton, part, floor)
    shank, toe = joints[: joints.index(end) + 1], joints[min(joints.index(end) + 1, len(joints) - 1)]
    point = (skeleton.heads if toe != end else skeleton.tails)[joints[-1]].copy()
    if joint_skins and len(foot := np.concatenate([joint_skins[joint] for joint in skeleton.subtree(end)])):
        sole = foot[foot[:, 2] <= foot[:, 2].min() + _SOLE * skeleton.length_of(joints)]
        # Toward the front, over which a foot rolls.
        point = (sole.min(axis=0) + sole.max(axis=0)) / 2 + forward * np.ptp(sole @ forward) / 4
        point[2] = sole[:, 2].min()
    else:
        point[2] = floor if point[2] < floor + _ANKLE_HEIGHT * skeleton.length_of(joints) else point[2]
    drop, shank_length = skeleton.heads[end] - point, skeleton.length_of(shank)
    length = max(shank_length + float(rot.length(drop)), 1e-6 * skeleton.size)
    reach = shank_length + float(drop[2]) if len(shank) > 2 else length
    return Limb(
        part, joints, end, Anchor(toe, (point - skeleton.heads[toe]).astype(np.float32)), length, max(reach, length / 2)
    )
