"""Twist bones beside a limb's own, which take their share of a hand's or a foot's roll."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from .pose import JointTree, Pose

_ON_BONE = 0.1  # of a forearm's length: a twist bone starts this near its line


def find_twist_bones(anatomy: Anatomy, linked: Collection[int]) -> dict[int, int]:
    """Each unpaired joint that lies along a forearm or a shin, with the paired hand or foot at its end."""
    skeleton, found = anatomy.skeleton, {}
    for main in (limb.part.main for limb in anatomy.limbs if limb.part.kind != "wing"):
        if len(main) == 3 and main[2] in linked and skeleton.parents[main[2]] == main[1]:
            bone = skeleton.heads[main[2]] - skeleton.heads[main[1]]
            for joint in set(skeleton.subtree(main[1])[1:]) - set(skeleton.subtree(main[2])) - set(linked):
                way = (skeleton.heads[joint] - skeleton.heads[main[1]]) / max(float(bone @ bone), 1e-12)
                if rot.length(rot.cross(way, bone)) < _ON_BONE and 0.1 < way @ bone < 0.9:
                    found[joint] = main[2]
    return found


@dataclass(frozen=True, eq=False)
class TwistBones:
    indices: Array
    ends: Array  # the hand or foot of each
    axes: Array  # (bones, 3)
    shares: Array  # of the roll, less what the twist bone above it has already

    @staticmethod
    def of(anatomy: Anatomy, tree: JointTree, found: dict[int, int]) -> TwistBones:
        heads, parents = anatomy.skeleton.heads, anatomy.skeleton.parents
        joints, ends = list(found), list(found.values())
        bones = heads[ends] - heads[parents[ends]]
        shares = rot.dot(heads[joints] - heads[parents[joints]], bones) / rot.dot(bones, bones)
        return TwistBones(tree.indices[joints], tree.indices[ends], rot.unit(bones), shares)

    def roll(self, pose: Pose, matched: Pose) -> None:
        """Add what the ends have rolled since the match, in which the examples have posed these bones already."""
        if len(self.indices):
            since = rot.compose(pose.local[:, self.ends], rot.inverse(matched.local[:, self.ends]))
            quaternions = rot.to_quaternion(since)
            rolls = 2 * np.arctan2(rot.dot(quaternions[..., 1:], self.axes), quaternions[..., 0])
            rolled = rot.from_vector((rolls * self.shares)[..., None] * self.axes)
            pose.local[:, self.indices] = rot.compose(rolled, pose.local[:, self.indices])
            pose.update(self.indices)
