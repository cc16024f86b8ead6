"""Reading BVH."""

from __future__ import annotations

from pathlib import Path

import bpy

from ...animation.actions import curves_of
from ..paths import legible, temporary_folder
from ..scratch import run_file_operator
from ..timing import round_rate, unflip_quaternions
from . import bvh_text
from .contents import Contents, FileAction, armatures_in

BVH_ROTATION_ORDER = "bvh_rotation_order"  # kept on the armature, so that BVH goes out as it came in


def read_bvh(path: Path, scratch: bpy.types.Scene) -> Contents:
    bvh = bvh_text.read(path)
    with temporary_folder() as folder:
        plain = folder / "motion.bvh"
        bvh_text.write_plain(bvh, plain)
        # Euler keys would swing about between frames near gimbal lock.
        run_file_operator(
            "import_anim.bvh", f'"{path.name}" could not be read as BVH', filepath=str(plain), rotate_mode="QUATERNION"
        )
    (rig,) = armatures_in(scratch)
    rig.name = rig.data.name = legible(path.stem)
    rig.data[BVH_ROTATION_ORDER] = bvh.joints[0].rotation_order
    action = rig.animation_data.action
    unflip_quaternions(action)
    _restore_names(rig, action, [joint.name for joint in bvh.joints])
    fps = round_rate(1 / bvh.frame_time)
    return Contents([FileAction(rig, legible(path.stem), action)], fps, fps)


def _restore_names(rig: bpy.types.Object, action: bpy.types.Action, names: list[str]) -> None:
    # Renaming a bone searches every curve of its action, so the action is taken off and renamed in one pass.
    rig.animation_data.action = None
    given = {}
    for index, name in enumerate(names):
        bone = rig.data.bones[bvh_text.placeholder(index)]
        bone.name = name
        given[bvh_text.placeholder(index)] = bone.name
    for curve in curves_of(action):
        before, joint, after = curve.data_path.split('"')
        curve.data_path = f'{before}"{bpy.utils.escape_identifier(given[joint])}"{after}'
        curve.group.name = given[joint]
