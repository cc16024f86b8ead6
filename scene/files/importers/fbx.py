"""Reading FBX."""

from __future__ import annotations

from pathlib import Path, PureWindowsPath

import bpy

from ....core.errors import UserError
from ...animation.actions import curves_of, scene_fps
from ...animation.key_data import key_points
from ..paths import temporary_folder
from ..scratch import NewData, check_enabled, editing, run_file_operator
from ..timing import round_rate
from . import fbx_takes
from .contents import Contents, FileAction, armatures_in, named_after_file
from .faces import gather_faces
from .fbx_rewriting import rewrite_binary, rewrite_text

_READS_TEXT = bpy.app.version >= (4, 5)
_HEAD_BYTES = 4096


def read_fbx(path: Path, scratch: bpy.types.Scene) -> Contents:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    is_text = b"; FBX" in head[:16] or b"FBXHeaderExtension:" in head.split(b"\0")[0]
    new, taken, failure = NewData(), set(bpy.data.actions.keys()), f'"{path.name}" is cut off, damaged or not FBX'
    if is_text and not _READS_TEXT:
        raise UserError(f'"{path.name}" is an ASCII FBX file, which needs Blender 4.5 or later.')
    importer, rewrite = ("wm.fbx_import", rewrite_text) if is_text else ("import_scene.fbx", rewrite_binary)
    check_enabled(importer)
    with temporary_folder() as folder:
        copy = folder / "copy.fbx"
        pictures = rewrite(path, copy)
        run_file_operator(importer, failure, filepath=str(path if pictures is None else copy))
    _find_pictures(new.blocks(bpy.types.Image), pictures or [], copy, path)
    for material in new.blocks(bpy.types.Material):
        _make_visible(material)

    def takes_of(block: bpy.types.ID) -> dict[bpy.types.Action, str]:
        imported = new.blocks(bpy.types.Action)
        if is_text:
            return fbx_takes.names_by_slot(block, imported, taken)
        return fbx_takes.names_of(path, block, imported, taken)

    file_actions = []
    for rig in armatures_in(scratch):
        takes = takes_of(rig)
        file_actions += [FileAction(rig, name, action) for action, name in takes.items()]
        _free_sliding_bones(rig, list(takes))
    gather_faces(file_actions, takes_of)
    # Both importers give the scene the file's rate. The one for binary files times the keys for the nearest whole one.
    keyed_at = scene_fps(scratch) if is_text else scratch.render.fps
    return Contents(named_after_file(file_actions, path), round_rate(scene_fps(scratch)), keyed_at)


def _find_pictures(images: list[bpy.types.Image], pictures: list[str], copy: Path, path: Path) -> None:
    """The importer has looked for them beside the copy."""
    places = {PureWindowsPath(name).name: name.replace("\\", "/").lstrip("/") for name in pictures}
    for image in images:
        looked_for = Path(image.filepath_raw)
        is_found = not looked_for.is_relative_to(copy.parent) and looked_for.is_file()
        if looked_for.name in places and not is_found:
            place = path.parent / places[looked_for.name]
            image.filepath_raw = str(place)
            if place.is_file() and not image.packed_file:
                _load_anew(image)


def _load_anew(image: bpy.types.Image) -> None:
    """Blender 5.0 cannot reload the placeholder that its importer made for a picture that it missed."""
    found, name = bpy.data.images.load(image.filepath_raw), image.name
    found.alpha_mode = image.alpha_mode
    found.colorspace_settings.is_data = image.colorspace_settings.is_data  # Blender 5.3's placeholder names no space
    image.user_remap(found)
    bpy.data.images.remove(image)
    found.name = name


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
