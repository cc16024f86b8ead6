"""Reading FBX."""

from __future__ import annotations

from pathlib import Path

import bpy

from ....core.errors import UserError
from ...animation.actions import curves_of, key_points, scene_fps
from ..scratch import NewData, editing, run_file_operator
from ..timing import round_rate
from . import fbx_takes
from .contents import Contents, FileAction, armatures_in, named_after_file


def read_fbx(path: Path, scratch: bpy.types.Scene) -> Contents:
    with path.open("rb") as file:
        if file.read(5) == b"; FBX":
            raise UserError(f'"{path.name}" is an ASCII FBX file, and Blender reads only binary ones.')
    new, taken = NewData(), set(bpy.data.actions.keys())
    run_file_operator("import_scene.fbx", f'"{path.name}" is cut off, damaged or not FBX', filepath=str(path))
    for material in new.blocks(bpy.types.Material):
        _make_visible(material)
    file_actions = []
    for rig in armatures_in(scratch):
        own = fbx_takes.names_of(path, rig, new.blocks(bpy.types.Action), taken)
        file_actions += [FileAction(rig, name, action) for action, name in own.items()]
        _free_sliding_bones(rig, list(own))
    # The importer gives the scene the file's rate, but times the keys for the nearest whole one.
    return Contents(named_after_file(file_actions, path), round_rate(scene_fps(scratch)), scratch.render.fps)


def _make_visible(material: bpy.types.Material) -> None:
    """Older exporters wrote opacity in a way that the importer reads as none, and an engine would draw nothing."""
    for node in material.node_tree.nodes if material.node_tree else ():
        if node.type == "BSDF_PRINCIPLED" and node.inputs["Alpha"].default_value == 0:
            node.inputs["Alpha"].default_value = 1


def _free_sliding_bones(rig: bpy.types.Object, actions: list[bpy.types.Action]) -> None:
    """The importer connects a bone that rests on its parent's tail, and Blender then ignores its location keys."""
    connected = {f"{bone.path_from_id()}.location": bone for bone in rig.pose.bones if bone.bone.use_connect}
    sliding = {
        bone.name
        for action in actions
        for curve in curves_of(action)
        if (bone := connected.get(curve.data_path)) and abs(key_points(curve)[:, 1]).max() > 1e-3 * bone.bone.length
    }
    if sliding:
        with editing(rig) as bones:
            for name in sliding:
                bones[name].use_connect = False
