"""A CSV or NPZ file of joint angles as an action of its robot."""

from __future__ import annotations

from pathlib import Path

import bpy
import numpy as np

from ....core.maths import rotation as rot
from ....core.maths.arrays import Array
from ....core.robot.trajectory import (
    read_motion,
)
from ...animation.actions import Curve, bone_path, new_action
from ...animation.armatures import read_rig
from ...animation.channels import from_matrices, rotation_channel
from ...robot.stored import rigged_robot
from ..paths import check_readable, legible

_FIRST_FRAME = 1


def read_action(rig: bpy.types.Object, path: Path, fps: float | None = None) -> tuple[bpy.types.Action, float]:
    """A new action of the robot, keyed for `fps` or else a row to a frame. Also returns the file's rate."""
    check_readable(path)
    rigged = rigged_robot(rig, read_rig(rig, np.eye(4)))
    motion, linkage = read_motion(path, rigged.robot), rigged.robot.linkage
    frames = _FIRST_FRAME + np.arange(len(motion)) * (fps or motion.fps) / motion.fps
    bones, steps, frame = (
        [rig.pose.bones[rig.data.bones[int(bone)].name] for bone in rigged.bones],
        rigged.steps(motion.values),
        rigged.frames[0],
    )

    def turned(bone: bpy.types.PoseBone, turns: Array) -> tuple[bpy.types.PoseBone, str, Array]:
        return bone, rotation_channel(bone.rotation_mode), from_matrices(turns, bone.rotation_mode)

    channels = [
        (bones[0], "location", (motion.points - linkage.pivots[0]) @ frame),
        turned(bones[0], frame.T @ motion.turns @ frame),
    ]
    for link in np.flatnonzero(linkage.moves):
        slid = bones[link], "location", steps[:, link] * rigged.robot.scale
        channels.append(slid if linkage.slides[link] else turned(bones[link], rot.from_vector(steps[:, link])))
    curves = (
        Curve(bone_path(bone.name, channel), index, bone.name, frames, column)
        for bone, channel, values in channels
        for index, column in enumerate(values.T)
    )
    action = new_action(legible(path.stem), rig, curves)
    action.use_fake_user = True
    return action, motion.fps
