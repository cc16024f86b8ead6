"""Twist bones, beside a limb's bones or within them, which spread a roll along the limb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import ramp
from ...people.twists import Twist, find_twists, roll_of
from ..correspondence.links import Link
from .pose import JointTree, Pose

_FLIPS = np.radians((150, 180))  # the share fades out over these angles, since a roll flips at a half turn


def find_twist_bones(anatomy: Anatomy, links: Sequence[Link], is_plain: bool) -> set[int]:
    """The twist bones that the source does not drive. Inside a control rig's limb, the rig drives them."""
    sources = {link.target: link.source for link in links}
    return {
        twist.joint
        for twist in find_twists(anatomy)
        if twist.roller in sources
        and sources.get(twist.joint) in (None, sources.get(twist.bone))
        and (is_plain or not twist.is_within)
    }


@dataclass(frozen=True, eq=False)
class TwistBones:
    tree: JointTree
    twists: tuple[Twist, ...]

    def rolled(self, pose: Pose, matched: Pose) -> Pose:
        """Give each twist bone its share of the roll added since `matched`, where the examples had already posed it.

        All other joints keep their world rotations.
        """
        if not self.twists:
            return pose
        indices, rotations = self.tree.indices, pose.rotations.copy()
        for twist in self.twists:
            roller, parent = indices[twist.roller], indices[twist.base]
            now, before = (
                rot.compose(rot.inverse(p.rotations[:, parent]), p.rotations[:, roller]) for p in (pose, matched)
            )
            rolls = rot.wrap_angle(roll_of(now, twist.axis) - roll_of(before, twist.axis))
            angles: Array = rolls * twist.share * (1 - ramp(np.abs(rolls), _FLIPS))
            rolled = indices[twist.rolled]
            rotations[:, rolled] = rot.compose(pose.rotations[:, rolled], rot.from_vector(angles[:, None] * twist.axis))
        changed = np.flatnonzero(np.isin(self.tree.parents, turned := indices[[twist.rolled for twist in self.twists]]))
        changed = np.union1d(changed, turned)
        above = rotations[:, self.tree.parents[changed]]
        return pose.with_local(changed, rot.compose(rot.inverse(above), rotations[:, changed]))
