"""An action of a robot's armature, as the robot would have to play it."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.robot.robot import Robot
from ...core.robot.trajectory import Trajectory
from ...core.steps import Steps
from ..animation.armatures import read_rig
from ..animation.channels import Keys
from ..animation.sampling import standing_matrix, take_steps
from .stored import rigged_robot

STRAY = 0.002  # in leg lengths: a bone that is farther from its link does what no joint can


@dataclass(frozen=True, eq=False)
class ExampleStride:
    robot: Robot  # where the armature stands
    motion: Trajectory
    bones: list[str]  # by link
    strays: Array  # (frames, links): how far each bone is from where the joints' values put its link, in leg lengths

    @property
    def first_astray(self) -> str:
        """The bone that takes the others with it."""
        worst = self.strays.max(axis=0)
        return self.bones[int(np.argmax(worst > worst.max() / 4))]


def played_steps(
    rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene, frames: Array, fps: float
) -> Steps[ExampleStride]:
    """With no action, whatever the rig plays."""
    arrays = read_rig(rig, standing_matrix(rig, action, scene))
    rigged, stays = rigged_robot(rig, arrays), action is not None and not Keys(rig, action).object
    take = yield from take_steps(rig, arrays, action, scene, frames, fps, from_placement=stays)
    robot, motion = rigged.robot, rigged.trajectory(take.bones)
    rotations, points = motion.posed(robot)
    turned = np.abs(rotations - take.bones.rotations[:, rigged.bones]).max(axis=(2, 3))
    moved = rot.length(points - take.bones.positions[:, rigged.bones]) / robot.leg_length
    return ExampleStride(
        robot, motion, [arrays.bones.names[bone] for bone in rigged.bones], np.maximum(moved, turned / 2)
    )
