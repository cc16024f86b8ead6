"""An avatar's table of expressions, and an animation's weights for them."""

from __future__ import annotations

from collections import defaultdict

import bpy

from ...animation import actions
from ...people.shape_keys import store_expressions
from ..glb import Document
from ..paths import legible
from .faces import move_curve

Binds = dict[int, dict[str, dict[int, float]]]  # by mesh and expression, the weight of each morph target
_NODE = "m2m expression "
_MESH_MARK = "m2m_mesh"
_LONGEST_NAME = 63  # bytes, of a custom property


def _entries(document: Document, extension: str) -> Document:
    groups = document.get("extensions", {}).get(extension, {}).get("expressions", {})
    return {**groups.get("custom", {}), **groups.get("preset", {})}


def mark_meshes(document: Document) -> Binds:
    """The avatar's table. Its meshes are marked, so that they can be told apart once they are imported."""
    binds: Binds = defaultdict(lambda: defaultdict(dict))
    for name, entry in _entries(document, "VRMC_vrm").items():
        for bind in entry.get("morphTargetBinds", []):
            binds[document["nodes"][bind["node"]]["mesh"]][name][int(bind["index"])] = float(bind["weight"])
    for group in document.get("extensions", {}).get("VRM", {}).get("blendShapeMaster", {}).get("blendShapeGroups", []):
        name = group.get("name", "") if group.get("presetName", "unknown") == "unknown" else group["presetName"]
        for bind in group.get("binds", []):
            binds[bind["mesh"]][str(name)][int(bind["index"])] = float(bind["weight"]) / 100
    for number, mesh in enumerate(document.get("meshes", [])):
        extras = mesh["extras"] = mesh.get("extras") or {}
        extras[_MESH_MARK] = number
        # VRM 0.x keeps the morph targets' names on the primitives, where Blender does not look.
        if names := (mesh["primitives"][0].get("extras") or {}).get("targetNames"):
            extras.setdefault("targetNames", names)
    return binds


def store_tables(binds: Binds, meshes: list[bpy.types.Mesh]) -> None:
    for mesh in meshes:
        if (table := binds.get(mesh.pop(_MESH_MARK, None))) and mesh.shape_keys:
            shapes = dict(enumerate(mesh.shape_keys.key_blocks.keys()[1:]))
            named = {
                name: {shapes[at]: weight for at, weight in mix.items() if at in shapes} for name, mix in table.items()
            }
            store_expressions(mesh, named)


def mark_nodes(document: Document) -> dict[str, str]:
    """The expression that each node stands for in an animation, by the name that the node is given."""
    marked = {}
    for number, (name, entry) in enumerate(_entries(document, "VRMC_vrm_animation").items()):
        document["nodes"][entry["node"]]["name"] = f"{_NODE}{number}"
        marked[f"{_NODE}{number}"] = legible(name).encode()[:_LONGEST_NAME].decode(errors="ignore")
    return marked


def key_expressions(
    marked: dict[str, str], scratch: bpy.types.Scene, rig: bpy.types.Object, action: bpy.types.Action
) -> None:
    """A node's X is its expression's weight. That becomes a keyed custom property of the rig."""
    for node, name in marked.items():
        item = scratch.objects.get(node)
        if item is None or not (item.animation_data and (played := item.animation_data.action)):
            continue
        for curve in actions.curves_of(played, item):
            if (curve.data_path, curve.array_index) == ("location", 0) and name not in rig:
                rig[name] = 0.0
                move_curve(curve, action, rig, f'["{bpy.utils.escape_identifier(name)}"]')
        if played != action:
            bpy.data.actions.remove(played)
