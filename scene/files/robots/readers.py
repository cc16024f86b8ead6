"""Which of a robot's files a path is, for importing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import bpy

from ....core.errors import UserError
from ....core.robot.reading import ROBOT_SUFFIXES
from ....core.robot.trajectory import is_robot_motion, read_motion
from ...animation.skin import meshes_of
from ...robot.stored import is_robot, stored_robot
from ..importers.contents import Contents, FileAction
from ..paths import legible
from .importing import read_robot, robot_armature
from .motion import read_action


def robot_reader(path: Path, scene: bpy.types.Scene) -> Callable[[Path, bpy.types.Scene], Contents] | None:
    if path.suffix.lower() in ROBOT_SUFFIXES:
        return read_robot
    if not is_robot_motion(path):
        return None
    return partial(_read_on_copy, _robot_of(path, scene))


def _robot_of(path: Path, scene: bpy.types.Scene) -> bpy.types.Object:
    """The first that the joint angles fit: the source, then any other robot in the scene, and the target last."""
    target, problems = scene.m2m.target, []
    others = [rig for rig in scene.objects if rig != target]
    for robot in filter(is_robot, dict.fromkeys([target and target.m2m.source, *others, target])):
        try:
            read_motion(path, stored_robot(robot))
        except UserError as error:
            problems.append(error)
        else:
            return robot
    lacking = f'"{path.name}" holds joint angles, so import its robot first, or name it with --source-robot.'
    raise problems[0] if problems else UserError(lacking)


def _read_on_copy(robot: bpy.types.Object, path: Path, scratch: bpy.types.Scene) -> Contents:
    rig, names = robot_armature(legible(path.stem), stored_robot(robot))
    for mesh in (mesh for mesh in meshes_of(robot) if mesh.parent == robot and mesh.parent_bone in names):
        copy = mesh.copy()
        copy.parent, copy.parent_type, copy.parent_bone = rig, "BONE", mesh.parent_bone
        copy.matrix_parent_inverse = mesh.matrix_parent_inverse
        scratch.collection.objects.link(copy)
    action, fps = read_action(rig, path)
    return Contents([FileAction(rig, legible(path.stem), action)], fps, fps)
