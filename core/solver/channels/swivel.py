"""An IK limb with no pole, whose elbow or knee is pointed by twisting the control at its shoulder or hip."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.skeleton import Skeleton

_STRAIGHT = 0.06  # a limb with less bend than this has no plane, and its forearm's twist stands in


@dataclass(frozen=True, eq=False)
class Swivel:
    bone: int
    joint: int  # the limb's first
    middle: int  # its elbow or knee
    end: int  # the joint that the IK target pins
    space: int  # what the limb's plane follows when the control is at rest
    sign: float  # of the limb's turn, for a turn of the control about its own length

    def angles(self, skeleton: Skeleton, spaces: Array, turns: Array, uppers: Array, spans: Array) -> Array:
        """How far the limb is turned about its own line, beyond swinging there from its rest pose.

        `turns` are its middle's. `uppers` go from its first joint to that, and `spans` to its end.
        """
        line = rot.unit(skeleton.heads[self.end] - skeleton.heads[self.joint])
        normal = rot.unit(rot.cross(line, skeleton.heads[self.middle] - skeleton.heads[self.joint]))
        lines = rot.unit(rot.unrotate(spaces, spans))
        swung = rot.between(np.broadcast_to(line, lines.shape), lines) @ normal
        bends, hinges = rot.cross(rot.unit(spans), rot.unit(uppers)), turns @ normal
        # IK cannot bend a joint backward, and would swing the whole limb round instead.
        actual = rot.unrotate(spaces, bends + (_STRAIGHT + np.maximum(-rot.dot(bends, hinges), 0))[:, None] * hinges)
        return np.arctan2(rot.dot(rot.cross(swung, actual), lines), rot.dot(swung, actual))
