"""A URDF or MJCF file as an ordinary armature, which rests in the robot's stance."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ....core.errors import UserError
from ....core.maths import rotation as rot
from ....core.maths.arrays import Array
from ....core.robot.building import Built, build_robot
from ....core.robot.description import GREY, Description, Shape
from ....core.robot.reading import read_description
from ....core.robot.rigged import RiggedRobot, bone_frames
from ....core.robot.robot import Robot
from ....core.robot.trajectory import CSV_RATE
from ...caveats import Caveat
from ...robot.stored import LINK, ROBOT, SPEED
from ..importers.contents import Contents
from ..plain_rig import BoneShape, new_armature
from ..scratch import NewData, remove_data
from .meshes import MeshFiles

_SHORTEST_BONE = 0.08  # of a leg's length
_LONGEST_STRIDE = 1.35
_NAME_BYTES = 56  # Blender allows 63, and a number may have to follow


def read_robot(path: Path, scratch: bpy.types.Scene) -> Contents:
    found, files, new = read_description(path), MeshFiles(), NewData()
    looks = _looks(found, files, path)
    if found.ignored:
        more = f" and {len(found.ignored) - 1} more" * (len(found.ignored) > 1)
        _warn(f'"{path.name}" limits the tendon "{found.ignored[0]}"{more}. That is not supported, and is not kept.')
    if not any(body.solids for body in found.bodies):
        _warn(f'"{path.name}" has no collision shapes, so its visual ones stand in.')
        found = replace(
            found, bodies=tuple(replace(body, solids=look) for body, look in zip(found.bodies, looks, strict=True))
        )
    built = build_robot(found, files.vertices)
    rig, names = robot_armature(found.name, built.robot)
    rig.m2m.follow_through = 0  # a robot's head and tail are driven, and do not swing
    rig.m2m.stride_scale = _stride_scale(built.robot)
    _add_meshes(rig, names, found, built, looks, files)
    remove_data([mesh for mesh in new.blocks(bpy.types.Mesh) if not mesh.users])
    return Contents([], CSV_RATE, CSV_RATE)


def _stride_scale(robot: Robot) -> float:
    """Steps are scaled by how tall a body stands. A robot that stands crouched has the legs for longer ones."""
    if len(robot.feet) <= 2:
        return 1.0
    tops = [np.flatnonzero(robot.linkage.carries[foot] & robot.ends_joint)[-2:][0] for foot in robot.feet]
    standing = rot.length(robot.tails[robot.feet] - robot.linkage.pivots[tops]).mean()
    return round(float(np.clip(robot.leg_length / standing, 1, _LONGEST_STRIDE)), 2)


def _warn(sentence: str) -> None:
    warnings.warn(sentence, Caveat, stacklevel=1)


def _looks(found: Description, files: MeshFiles, path: Path) -> list[tuple[Shape, ...]]:
    """The shapes that show each body: its visual ones or, if any of those cannot be read, its collision shapes."""
    problems: dict[Path | None, str] = {}
    for shape in (
        shape for body in found.bodies for shape in body.visuals if shape.file and shape.file not in problems
    ):
        try:
            files.pieces(shape)
        except UserError as error:
            problems[shape.file] = str(error)
    if problems:
        count = f"{len(problems)} visual mesh{'es' * (len(problems) > 1)}"
        _warn(f'{count} of "{path.name}" cannot be read, so collision shapes stand in. {next(iter(problems.values()))}')
    readable = [tuple(shape for shape in body.visuals if shape.file not in problems) for body in found.bodies]
    has_visuals = any(readable) and not problems
    return [
        shapes
        if shapes and len(shapes) == len(body.visuals) or (has_visuals and not body.solids)
        else (*shapes, *body.solids)
        for body, shapes in zip(found.bodies, readable, strict=True)
    ]


def robot_armature(name: str, robot: Robot) -> tuple[bpy.types.Object, list[str]]:
    """In the current scratch scene, with no meshes. Also returns the links' bones."""
    linkage, frames, names = robot.linkage, bone_frames(robot), _bone_names(robot.linkage.names)
    lengths = np.maximum(
        rot.dot(robot.tails - linkage.pivots, frames[..., 1]) * robot.ends_joint, _SHORTEST_BONE * robot.leg_length
    )
    shapes = [
        BoneShape(bone, names[parent] if parent >= 0 else None, head, head + frame[:, 1] * length, frame[:, 2])
        for bone, parent, head, frame, length in zip(
            names, linkage.parents, linkage.pivots, frames, lengths, strict=True
        )
    ]
    rig = new_armature(name, shapes)
    rig.data[ROBOT], rig.data.display_type, rig.m2m_body.up = robot.to_json(), "STICK", "POS_Z"
    axes = RiggedRobot(robot, np.arange(len(names)), frames).channel_axes
    for link, bone in enumerate(rig.pose.bones[name] for name in names):
        bone.bone[LINK], bone.bone.use_deform, bone.lock_scale = link, bool(robot.ends_joint[link]), (True,) * 3
        if link:
            _limit(bone, robot, link, axes[link])
    return rig, names


def _bone_names(names: Sequence[str]) -> list[str]:
    taken: list[str] = []
    for name in names:
        short = name.encode()[:_NAME_BYTES].decode(errors="ignore") or "link"
        taken.append(f"{short}.{len(taken):03}" if short in taken else short)
    return taken


def _limit(bone: bpy.types.PoseBone, robot: Robot, link: int, axis: Array) -> None:
    """Lock all but the joint's own channel, and give that its range."""
    linkage, letter, slides = robot.linkage, "xyz"[np.abs(axis).argmax()], bool(robot.linkage.slides[link])
    # An Euler order's middle angle stops at a right angle, so the joint's comes first.
    bone.rotation_mode = "YXZ" if letter == "y" else "XYZ"
    bone.lock_rotation, bone.lock_location = ((axis == 0) | slides).tolist(), ((axis == 0) | (not slides)).tolist()
    bone.lock_ik_x, bone.lock_ik_y, bone.lock_ik_z = bone.lock_rotation
    if not linkage.moves[link]:
        return
    bone[SPEED] = float(robot.speed_limits[link])
    units = "Metres" if slides else "Radians"
    bone.id_properties_ui(SPEED).update(min=1e-3, description=f"{units} a second that this joint may move at most")
    bounds = np.sort((np.array([linkage.low[link], linkage.high[link]]) - linkage.rest[link]) * axis.sum()).tolist()
    if bounds[1] - bounds[0] < (np.inf if slides else 2 * np.pi):
        limit = bone.constraints.new("LIMIT_LOCATION" if slides else "LIMIT_ROTATION")
        limit.name, limit.owner_space, limit.use_transform_limit = "Joint Range", "LOCAL", True
        for end, bound in zip(("min", "max"), bounds, strict=True):
            setattr(limit, f"use_{end}_{letter}" if slides else f"use_limit_{letter}", True)
            setattr(limit, f"{end}_{letter}", bound)


def _add_meshes(
    rig: bpy.types.Object,
    names: list[str],
    found: Description,
    built: Built,
    looks: list[tuple[Shape, ...]],
    files: MeshFiles,
) -> None:
    """Collision shapes that do not stand in are hidden, and follow by a constraint, so that no export takes them."""
    materials: dict[tuple[float, ...], bpy.types.Material] = {}
    for body, look, link, move in zip(found.bodies, looks, built.links, built.moves, strict=True):
        bone = rig.data.bones[names[link]]
        for shape in dict.fromkeys((*look, *body.solids)):
            for mesh, place in files.pieces(shape):
                item = bpy.data.objects.new(body.name if shape in look else f"{body.name} collision", mesh)
                bpy.context.scene.collection.objects.link(item)
                item.matrix_basis = Matrix((move @ shape.place @ place).tolist())
                if shape not in look:
                    follow = item.constraints.new("CHILD_OF")
                    follow.target, follow.subtarget, follow.inverse_matrix = (
                        rig,
                        bone.name,
                        bone.matrix_local.inverted(),
                    )
                    item.display_type, item.hide_viewport, item.hide_render = "WIRE", True, True
                    continue
                item.parent, item.parent_type, item.parent_bone = rig, "BONE", bone.name
                item.matrix_parent_inverse = (bone.matrix_local @ Matrix.Translation((0, bone.length, 0))).inverted()
                if not mesh.materials:
                    colour = shape.colour if shape.colour and shape in body.visuals else GREY
                    mesh.materials.append(
                        materials.get(colour) or materials.setdefault(colour, _material(rig.name, colour))
                    )


def _material(name: str, colour: tuple[float, ...]) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    material.diffuse_color = colour
    for node in material.node_tree.nodes if material.node_tree else ():
        if node.type == "BSDF_PRINCIPLED":
            node.inputs["Base Color"].default_value = colour
    return material
