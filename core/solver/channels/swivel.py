"""An IK limb with no pole, whose elbow or knee is aimed by twisting the control at its shoulder or hip."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.skeleton import Skeleton

_STRAIGHT = 0.06  # the sine of a bend too slight to define a plane. The forearm's twist is used instead


@dataclass(frozen=True, eq=False)
class Swivel:
    bone: int
    joint: int  # the limb's first
    middle: int  # its elbow or knee
    end: int  # the joint at the IK target
    space: int  # what the limb's plane follows when the control is at rest
    sign: float  # of the limb's rotation, for a positive twist of the control

    def angles(self, skeleton: Skeleton, spaces: Array, turns: Array, uppers: Array, spans: Array) -> Array:
        """(frames,): the swivel angle, about the line from the limb's first joint to its end.

        It is 0 for the shortest swing from the rest pose. `turns` are the middle joint's rotations. `uppers` run from
        the first joint to the middle one, and `spans` to the end.
        """
        line = rot.unit(skeleton.heads[self.end] - skeleton.heads[self.joint])
        normal = rot.unit(rot.cross(line, skeleton.heads[self.middle] - skeleton.heads[self.joint]))
        lines = rot.unit(rot.unrotate(spaces, spans))
        swung = rot.between(np.broadcast_to(line, lines.shape), lines) @ normal
        bends, hinges = rot.cross(rot.unit(spans), rot.unit(uppers)), turns @ normal
        # IK cannot bend a joint backward, and would swivel the whole limb by a half turn instead.
        actual = rot.unrotate(spaces, bends + (_STRAIGHT + np.maximum(-rot.dot(bends, hinges), 0))[:, None] * hinges)
        return np.arctan2(rot.dot(rot.cross(swung, actual), lines), rot.dot(swung, actual))
