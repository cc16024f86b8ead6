"""Reading VRM avatars (0.x and 1.0) and VRM animations. Both are GLB files with a table of the humanoid's bones."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import bpy

from ....core.errors import UserError
from ...animation.humanoid import store_humanoid
from ..glb import Document, read_glb, write_glb
from ..paths import legible, temporary_folder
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
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f'"{path.name}" has a damaged humanoid table.') from error
    with temporary_folder() as folder:
        write_glb(folder / "plain.glb", document, binary)
        contents = read_gltf(path, scratch, folder / "plain.glb")
    for rig in armatures_in(scratch):
        if humanoid and all(bone in rig.data.bones for bone in humanoid.values()):
            store_humanoid(rig, humanoid)
            rig.name = legible(path.stem)
    return contents


def _humanoid_nodes(document: Document) -> dict[str, int]:
    """Each humanoid bone, by its name in VRM 1.0, with its node."""
    extensions = document.get("extensions", {})
    for name in ("VRMC_vrm", "VRMC_vrm_animation"):
        if name in extensions:
            table = extensions[name].get("humanoid", {}).get("humanBones", {})
            return {bone: entry["node"] for bone, entry in table.items() if entry}
    table = extensions.get("VRM", {}).get("humanoid", {}).get("humanBones", [])
    return {_RENAMED.get(entry["bone"], entry["bone"]): entry.get("node", -1) for entry in table}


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
        document.setdefault("skins", []).append({"joints": sorted(set(table.values()))})
    if required := [name for name in document.pop("extensionsRequired", []) if not name.startswith("VRM")]:
        document["extensionsRequired"] = required
    return {bone: nodes[index]["name"] for bone, index in table.items()}
