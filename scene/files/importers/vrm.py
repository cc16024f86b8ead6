"""Reading VRM avatars (0.x and 1.0) and VRM animations. Both are GLB files with a table of the humanoid's bones."""

from __future__ import annotations

import math
from collections import Counter
from pathlib import Path

import bpy
from mathutils import Matrix

from ....core.errors import UserError
from ...animation.humanoid import store_humanoid
from ..glb import Document, read_glb, write_glb
from ..paths import legible, temporary_folder
from ..scratch import remove_data
from . import vrm_expressions
from .contents import Contents, armatures_in
from .gltf import read_gltf

_LONGEST_NAME = 63  # bytes, of a bone
# VRM 1.0 renamed the thumb's first two bones.
_RENAMED = {
    f"{side}Thumb{old}": f"{side}Thumb{new}"
    for side in ("left", "right")
    for old, new in (("Proximal", "Metacarpal"), ("Intermediate", "Proximal"))
}


def read_vrm(path: Path, scratch: bpy.types.Scene) -> Contents:
    try:
        document, binary = read_glb(path)
    except (ValueError, RecursionError) as error:
        raise UserError(f'"{path.name}" is cut off, damaged or not VRM.') from error
    try:
        humanoid = _as_plain_gltf(document)
        is_old = document.get("extensions", {}).keys() & {"VRM", "VRMC_vrm"} == {"VRM"}  # it faces -Z, and 1.0 +Z
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f'"{path.name}" has a damaged humanoid table.') from error
    try:
        binds, expressions = vrm_expressions.mark_meshes(document), vrm_expressions.mark_nodes(document)
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise UserError(f'"{path.name}" has a damaged mesh or table of expressions.') from error
    with temporary_folder() as folder:
        write_glb(folder / "plain.glb", document, binary)
        contents = read_gltf(path, scratch, folder / "plain.glb")
    for rig in armatures_in(scratch):
        if humanoid and all(bone in rig.data.bones for bone in humanoid.values()):
            store_humanoid(rig, humanoid)
            rig.name = legible(path.stem)
    vrm_expressions.store_tables(binds, [item.data for item in scratch.objects if item.type == "MESH"])
    for clip in contents.file_actions[:1]:
        vrm_expressions.key_expressions(expressions, scratch, clip.rig, clip.action)
    _remove_empties(scratch)
    if is_old:
        for item in [item for item in scratch.objects if item.parent is None]:
            item.matrix_basis = Matrix.Rotation(math.pi, 4, "Z") @ item.matrix_basis
    return contents


def _remove_empties(scratch: bpy.types.Scene) -> None:
    """Those that hold nothing, such as the one on which VRM 0.x keeps its spring settings."""
    held = [item for item in scratch.objects if item.type != "EMPTY"]
    for item in held:
        held += [item.parent] * (item.parent is not None and item.parent not in held)
    remove_data([item for item in scratch.objects if item not in held])


def _humanoid_nodes(document: Document) -> dict[str, int]:
    """Each humanoid bone, by its name in VRM 1.0, with its node."""
    extensions = document.get("extensions", {})
    for name in ("VRMC_vrm", "VRMC_vrm_animation"):
        if name in extensions:
            table = extensions[name].get("humanoid", {}).get("humanBones", {})
            return {bone: entry["node"] for bone, entry in table.items() if entry}
    table = extensions.get("VRM", {}).get("humanoid", {}).get("humanBones", [])
    return {_RENAMED.get(entry["bone"], entry["bone"]): entry.get("node", -1) for entry in table}


def _skeleton_nodes(nodes: list[Document], humanoid: set[int]) -> list[int]:
    """The humanoid's, and all below them but meshes: the ends of toes, fingers and hair, which no skin lists."""
    found, pending = set(humanoid), sorted(humanoid)
    for node in pending:
        below = [
            index for index in nodes[node].get("children", []) if index not in found and "mesh" not in nodes[index]
        ]
        found.update(below)
        pending += below
    return sorted(found)


def _as_plain_gltf(document: Document) -> dict[str, str]:
    """Make the document one that Blender imports as an armature, and return the name of each humanoid bone in it."""
    table = {bone: node for bone, node in _humanoid_nodes(document).items() if node >= 0}  # -1 is a bone it lacks
    nodes = document.get("nodes", [])
    uses = Counter(node.get("name") for node in nodes)
    for bone, index in table.items():
        name = nodes[index].get("name")
        if not name or uses[name] > 1 or len(name.encode(errors="replace")) > _LONGEST_NAME:
            nodes[index]["name"] = f"{bone}_{index}" if bone in uses else bone
    if table:  # an animation has no skin, and only a skin's nodes become bones
        document.setdefault("skins", []).append({"joints": _skeleton_nodes(nodes, set(table.values()))})
    if required := [name for name in document.pop("extensionsRequired", []) if not name.startswith("VRM")]:
        document["extensionsRequired"] = required
    return {bone: nodes[index]["name"] for bone, index in table.items()}
