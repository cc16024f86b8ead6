"""Storing the animator's corrections to how a rig's body is read."""

from __future__ import annotations

import json
from collections.abc import Sequence

import bpy
import numpy as np

from ...core.anatomy import stance
from ...core.anatomy.anatomy import Anatomy, Overrides
from ...core.errors import UserError
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.rig.armature import Rig, no_bone
from .. import preview
from ..animation.anatomy import glimpses, read_body
from ..animation.armatures import read_rig
from ..animation.channels import Keys
from ..animation.sampling import frame_range, sample_motion, standing_matrix
from .pairs import remove_items


def refresh(rig: bpy.types.Object) -> None:
    """Show a correction in the rig's own preview, and in that of each target that it is the source of."""
    for target in bpy.data.objects:
        if target.type == "ARMATURE" and rig in (target, target.m2m.source):
            preview.refresh(target)


def set_part(rig: bpy.types.Object, bones: Sequence[str], part: str) -> None:
    """`AUTO` takes these bones' corrections away."""
    rows = rig.m2m_body.parts
    if unknown := [bone for bone in bones if bone not in rig.data.bones and part != "AUTO"]:
        raise UserError(no_bone(rig.name, unknown[0]))
    if part == "AUTO":
        remove_items(rows, [number for number, row in enumerate(rows) if row.bone in bones])
    for bone in bones if part != "AUTO" else ():
        row = next((row for row in rows if row.bone == bone), None) or rows.add()
        row.bone, row.part = bone, part
    refresh(rig)


def correct(rig: bpy.types.Object, body: Anatomy, corrections: Overrides) -> None:
    """Store the corrections that settle a doubt about this reading of the rig."""
    if corrections.up != "AUTO":
        rig.m2m_body.up = corrections.up
    if corrections.front is not None:
        placement = standing_matrix(rig, None, bpy.context.scene)[:3, :3]
        rig.m2m_body.front = rot.unit(np.linalg.solve(placement, corrections.front)).round(4).tolist()
    for joint, part in corrections.parts.items():
        set_part(rig, [body.skeleton.names[joint]], part)


def clear_stance(rig: bpy.types.Object) -> None:
    rig.m2m_body.stance_origin = rig.m2m_body.stance = ""


def stance_from_pose(rig: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> None:
    """The pose that Blender shows now."""
    bones = rig.evaluated_get(depsgraph).pose.bones
    _store(rig, {name: np.array(bones[name].matrix) for name in read_rig(rig).skeleton.names}, "A pose")


def stance_from_frame(
    rig: bpy.types.Object, action: bpy.types.Action | None, frame: int, scene: bpy.types.Scene
) -> None:
    """With no `action`, of whatever the rig plays."""
    first, last = _range_checked(rig, action, scene)
    if not np.floor(first) <= frame <= np.ceil(last):
        raise UserError(f'Frame {frame} is not in "{(action or rig).name}", which runs from {first:.0f} to {last:.0f}.')
    motion, origin = sample_motion(rig, action, scene, np.array([frame])), f"Frame {frame}"
    poses = _in_armature(read_rig(rig), motion.positions[0], motion.rotations[0])
    _store(rig, poses, f'{origin} of "{action.name}"' if action else origin)


def stance_from_action(rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene) -> None:
    """The average of the frames in which it stands tallest."""
    first, _ = _range_checked(rig, action, scene)
    motions = glimpses(rig, [action], scene) or [sample_motion(rig, action, scene, np.array([first]))]
    arrays = read_rig(rig)
    body = read_body(rig, arrays, motions, with_stance=False)
    frames = stance.tallest_frames(motions[0].turned(body.upright), body.rest, body.hips)
    pose, turn = stance.mean_pose(body.rest, body.hips, frames), body.upright
    poses = _in_armature(arrays, pose.heads @ turn, turn.T @ pose.rotations @ turn)
    _store(rig, poses, f'"{action.name}"' if action else "Its animation")


def _range_checked(
    rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene
) -> tuple[float, float]:
    if action and not Keys(rig, action).bones:
        raise UserError(f'The action "{action.name}" animates no bone of "{rig.name}".')
    return frame_range(rig, action, scene)


def _in_armature(arrays: Rig, heads: Array, rotations: Array) -> dict[str, Array]:
    """Each joint's pose matrix, from where it is in the world and its rotation from the rest pose."""
    world = np.tile(np.eye(4), (len(heads), 1, 1))
    world[:, :3, :3], world[:, :3, 3] = rotations @ arrays.axes[arrays.joint_bones] * arrays.scale, heads
    return dict(zip(arrays.skeleton.names, np.linalg.inv(arrays.placement) @ world, strict=True))


def _store(rig: bpy.types.Object, poses: dict[str, Array], origin: str) -> None:
    if broken := [name for name, matrix in poses.items() if not np.isfinite(matrix).all()]:
        raise UserError(f'The pose of "{broken[0]}" in "{rig.name}" is not a number.')
    rows = {name: matrix.astype(float).round(7).ravel().tolist() for name, matrix in poses.items()}
    rig.m2m_body.stance_origin, rig.m2m_body.stance = origin, json.dumps(rows, separators=(",", ":"))
