"""Reading glTF and GLB."""

from __future__ import annotations

import math
import statistics
from pathlib import Path
from urllib.parse import quote, unquote

import bpy

from ....core.errors import UserError
from ...animation.actions import scene_fps
from ..glb import read_glb, write_glb
from ..paths import temporary_folder
from ..scratch import NewData, editing, remove_data, run_file_operator
from ..timing import rate_of_keys
from .contents import Contents, FileAction, armatures_in, named_after_file
from .faces import gather_faces

_GLTF_OPTIONS = {"import_scene_extras": False} if bpy.app.version >= (4, 5) else {}
_COMPRESSIONS = {
    "KHR_draco_mesh_compression": "Draco mesh compression",
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    "KHR_texture_basisu": "Basis Universal texture compression",
}


def read_gltf(path: Path, scratch: bpy.types.Scene, rewritten: Path | None = None) -> Contents:
    """A `rewritten` copy is read in the file's place."""
    new = NewData()
    try:
        _import(path, rewritten or path)
    except UserError as error:
        # Which decoders there are depends on how Blender was built, so only trying tells.
        needed, optional = _compressions(path) if error.__cause__ else ([], [])
        if needed:
            names = " and ".join(f"{_COMPRESSIONS[extension]} ({extension})" for extension in needed)
            raise UserError(
                f'"{path.name}" needs {names}, which this Blender could not decode, '
                "so export it again without compression."
            ) from error
        if not optional:
            raise
        remove_data(new.blocks())
        _import_uncompressed(path, rewritten or path)
    file_actions = []
    for rig in armatures_in(scratch):
        _restore_lengths(rig)
        file_actions += [FileAction(rig, name, action) for action, name in _animations_of(rig).items()]
    gather_faces(file_actions, _animations_of)
    for block in new.blocks():
        if animation := getattr(block, "animation_data", None):
            for track in list(animation.nla_tracks):
                animation.nla_tracks.remove(track)
    keyed_at = scene_fps(scratch)
    return Contents(
        named_after_file(file_actions, path), rate_of_keys([entry.action for entry in file_actions], keyed_at), keyed_at
    )


def _animations_of(block: bpy.types.ID) -> dict[bpy.types.Action, str]:
    """The importer stashes each animation on a track that has its true name."""
    tracks = list(block.animation_data.nla_tracks) if block.animation_data else []
    return {track.strips[0].action: track.name for track in reversed(tracks) if track.strips}


def _import(path: Path, read: Path) -> None:
    failure = f'"{path.name}" is cut off, damaged or not glTF'
    run_file_operator("import_scene.gltf", failure, filepath=str(read), disable_bone_shape=True, **_GLTF_OPTIONS)


def _compressions(path: Path) -> tuple[list[str], list[str]]:
    """Those that the file needs, and those for which it also holds the plain data."""
    try:
        document = read_glb(path)[0]
        needed, used = (
            [extension for extension in _COMPRESSIONS if extension in document.get(key, [])]
            for key in ("extensionsRequired", "extensionsUsed")
        )
    except (ValueError, TypeError, RecursionError):
        return [], []
    return needed, [extension for extension in used if extension not in needed]


def _import_uncompressed(path: Path, read: Path) -> None:
    """Blender tries a decoder that it lacks, even where the file offers the plain data too."""
    document, binary = read_glb(read)
    pending: list[object] = [document]
    for item in pending:
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            for extension in _COMPRESSIONS:
                item.pop(extension, None)
            if isinstance(uri := item.get("uri"), str) and not uri.startswith("data:"):
                item["uri"] = quote(str(path.parent / unquote(uri)), errors="surrogatepass")
            pending += item.values()
    with temporary_folder() as folder:
        write_glb(folder / "plain.glb", document, binary)
        _import(path, folder / "plain.glb")


def _restore_lengths(rig: bpy.types.Object) -> None:
    """The importer makes a bone reach its nearest child, then divides by the object's scale.

    At Mixamo's 0.01 that gives bones 100 times too long, and props that float far from their hands.
    """
    reaches = [
        min(_gap(bone, child) for child in bone.children) / bone.length for bone in rig.data.bones if bone.children
    ]
    factor = statistics.median([reach for reach in reaches if reach > 1e-6] or [1.0])
    if math.isclose(factor, max(rig.scale), rel_tol=1e-3) and not math.isclose(factor, 1, rel_tol=1e-3):
        with editing(rig) as bones:
            for bone in bones:
                bone.length *= factor


def _gap(bone: bpy.types.Bone, other: bpy.types.Bone) -> float:
    return float((other.head_local - bone.head_local).length)
