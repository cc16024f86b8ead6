"""A robot's actions as CSV and NPZ files, and such files as actions."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.maths import rotation as rot
from ....core.maths.arrays import Array
from ....core.rig.armature import Rig, check_size
from ....core.robot.rigged import RiggedRobot
from ....core.robot.trajectory import (
    CSV_RATE,
    ROOT_COLUMNS,
    Trajectory,
    column_names,
    read_motion,
    travelling,
    write_motion,
)
from ....core.steps import Steps
from ...animation.actions import Curve, bone_path, new_action, scene_fps
from ...animation.armatures import read_rig
from ...animation.channels import Keys, from_matrices, rotation_channel
from ...animation.sampling import frame_range, standing_matrix, take_steps
from ...robot.stored import rigged_robot
from ..paths import atomic, check_readable, legible

MOTION_SUFFIXES = (".csv", ".npz")
MAX_RATE = 2000.0
_FIRST_FRAME = 1


@dataclass(frozen=True)
class Written:
    path: Path
    rows: int
    fps: float
    joints: list[str]
    error: float  # the farthest that a bone is from where the file puts its link, in leg lengths
    worst: str  # that bone

    @property
    def matches(self) -> bool:
        return self.error < 0.002

    @property
    def columns(self) -> str:
        return ", ".join([*ROOT_COLUMNS, *self.joints])

    @property
    def message(self) -> str:
        wrote = f'Wrote {self.rows} rows at {self.fps:g} a second to "{legible(self.path.name)}"'
        if self.matches:
            return f"{wrote}."
        return f'{wrote}, but "{self.worst}" moves as its joint cannot, and is off by {self.error:.1%} of a leg.'


def standing_robot(
    rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene
) -> tuple[Rig, RiggedRobot]:
    arrays = read_rig(rig, standing_matrix(rig, action, scene))
    return arrays, rigged_robot(rig, arrays)


def write_steps(
    rig: bpy.types.Object,
    action: bpy.types.Action,
    path: Path,
    scene: bpy.types.Scene,
    rate: float = CSV_RATE,
    in_place: bool = False,
    action_fps: float = 0.0,
) -> Steps[Written]:
    """`rate` rows a second. A cycle on the spot is given its travel, unless `in_place`."""
    if not 0 < rate <= MAX_RATE:
        raise UserError(f"The rate must be above 0, and at most {MAX_RATE:g} rows a second.")
    (arrays, rigged), fps = standing_robot(rig, action, scene), action_fps or scene_fps(scene)
    first, last = map(round, frame_range(rig, action, scene))
    check_size(action.name, round((last - first) * max(rate / fps, 1)) + 1, len(arrays.bones))
    frames, robot = np.arange(first, max(last, first + 1) + 1.0), rigged.robot
    take = yield from take_steps(rig, arrays, action, scene, frames, fps, from_placement=not Keys(rig, action).object)
    motion = rigged.trajectory(take.bones)
    rotations, points = motion.posed(robot)
    turned = np.abs(rotations - take.bones.rotations[:, rigged.bones]).max(axis=(0, 2, 3))
    errors = np.maximum(
        rot.length(points - take.bones.positions[:, rigged.bones]).max(axis=0) / robot.leg_length, turned / 2
    )
    motion = (_on_the_spot(motion) if in_place else travelling(robot, motion)).resampled(rate)
    with atomic(path) as draft:
        write_motion(draft, robot, motion)
    worst = arrays.bones.names[rigged.bones[np.argmax(errors > errors.max() / 4)]]
    return Written(path, len(motion), rate, column_names(robot), float(errors.max()), worst)


def _on_the_spot(motion: Trajectory) -> Trajectory:
    travel = np.linspace(0, 1, len(motion))[:, None] * (motion.points[-1] - motion.points[0]) * (1, 1, 0)
    return Trajectory(motion.turns, motion.points - travel, motion.values, motion.fps)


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
