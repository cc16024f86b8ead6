"""Writing FBX. Blender's exporter writes the character at rest, and the takes are added to its file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import bpy

from ..plain_rig import Y_UP_TO_Z_UP, affine
from ..scratch import run_file_operator
from .checking import ReadBack, check_bones
from .export_rig import ARMATURE_NAME, Character, ExportRig, default_rig, staged
from .faces import Faces
from .fbx_file import FbxFile
from .node_keys import key_nodes


def write(path: Path, character: Character) -> None:
    preset, export_rig = character.preset, _export_rig(character)
    with staged(character, export_rig), _pictures_named(path.parent):
        run_file_operator(
            "export_scene.fbx",
            "Blender's FBX exporter failed",
            filepath=str(path),
            object_types={"ARMATURE", "MESH"},
            apply_scale_options=preset.fbx_scale_option,
            axis_up="Y" if preset.fbx_y_up else "Z",
            axis_forward="-Z" if preset.fbx_y_up else "Y",
            add_leaf_bones=False,
            use_mesh_modifiers=False,
            mesh_smooth_type="FACE",
            bake_anim=False,
            path_mode="COPY",
            embed_textures=True,
        )
    file = FbxFile(path, export_rig.is_root)
    check_bones(file.tree, character)
    if preset.fbx_folds_lone_node and character.omitted_skin:
        file.add_empty(character.omitted_skin)  # so that the armature is no more alone than in the character's file
    for clip in character.clips:
        keys = key_nodes(file.tree, clip.moves, character.skeleton, character.tolerance)
        file.add_take(clip.name, keys, character.faces[clip.name], len(clip), character.fps)
        if clip.ground_speed is not None:
            file.add_number(
                character.skeleton.lineage(character.skeleton.hips)[0], f"ground_speed {clip.name}", clip.ground_speed
            )
    file.save(path)


def read(path: Path, character: Character) -> ReadBack:
    file = FbxFile(path, _export_rig(character).is_root)
    return file.tree, file.takes(character.fps)


def read_faces(path: Path) -> Faces:
    return FbxFile(path, node_is_root=False).faces()


def _export_rig(character: Character) -> ExportRig:
    preset, root = character.preset, character.skeleton.made_root
    export_rig = replace(default_rig(character), units_per_metre=preset.fbx_units_per_metre)
    if preset.fbx_node_is_bone:
        # Blender's importer turns the mannequin's `root` bone into the object. It goes out as it came in.
        if root and root == character.target.name.casefold() and not character.skeleton.rests[root][:3, 3].any():
            return replace(export_rig, name=root, is_root=True)
        return replace(export_rig, name=ARMATURE_NAME)
    if preset.for_engine and preset.fbx_y_up:  # this cancels the quarter turn that the exporter puts on the top node
        return replace(export_rig, placement=affine(Y_UP_TO_Z_UP))
    return export_rig


@contextmanager
def _pictures_named(folder: Path) -> Iterator[None]:
    """A picture that came packed in a GLB has no file name, and without one no engine can unpack it from an FBX."""
    with ExitStack() as cleanup:
        for image in bpy.data.images:
            if image.packed_file and not image.filepath_raw and any(image.size):  # reading the size finds the format
                cleanup.callback(setattr, image, "filepath_raw", "")
                image.filepath_raw = str(folder / f"{bpy.path.clean_name(image.name)}.{image.file_format.lower()}")
        yield
