"""A character's shape keys, as channels of its armature.

A custom property of the armature points to each mesh, and a curve's path leads through it. So one action holds the
body and the face, and they stay together in the NLA and in every Blender that has no action slots.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from itertools import count

import bpy

from ...core.people.expressions import Mix, Shapes
from ...properties.keeping import keep
from ..animation import actions
from ..animation.skin import meshes_of

_POINTER = "Face: "
_LONGEST_POINTER = 58  # bytes: a property's 63, less a number
_TABLE, _HELD, _HELD_SLOT = "m2m_expressions", "m2m_held_action", "m2m_held_slot"
_QUOTED = r'\["((?:[^"\\]|\\.)*)"\]'
_VALUE_PATH = re.compile(rf"(?:{_QUOTED}\.shape_keys\.)?key_blocks{_QUOTED}\.value", re.DOTALL)


def faces_of(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """The rig's objects that have shape keys, one for each mesh."""
    if not bpy.data.shape_keys:
        return []
    items = [item for item in (*meshes_of(rig), *rig.children_recursive) if item.type == "MESH"]
    return list({item.data: item for item in items if item.data.shape_keys}.values())


def shapes_of(mesh: bpy.types.Mesh) -> Shapes:
    keys = mesh.shape_keys
    return Shapes(keys.key_blocks.keys()[1:], json.loads(keys.get(_TABLE, "{}")))


def store_expressions(mesh: bpy.types.Mesh, expressions: Mapping[str, Mix]) -> None:
    mesh.shape_keys[_TABLE] = json.dumps(expressions)


def pointers_of(rig: bpy.types.Object) -> dict[str, bpy.types.Mesh]:
    found = {name: rig[name] for name in rig.keys() if name.startswith(_POINTER)}  # noqa: SIM118
    return {name: mesh for name, mesh in found.items() if isinstance(mesh, bpy.types.Mesh) and mesh.shape_keys}


def value_path(rig: bpy.types.Object, mesh: bpy.types.Mesh, shape: str) -> str:
    """From the rig to the shape key's value. The pointer is added if the rig lacks it."""
    pointer = next((name for name, known in pointers_of(rig).items() if known == mesh), None)
    if pointer is None:
        stem = (_POINTER + mesh.name).encode()[:_LONGEST_POINTER].decode(errors="ignore")
        names = (f"{stem} {number}" if number > 1 else stem for number in count(1))
        pointer = next(name for name in names if name not in rig)
        rig[pointer] = mesh
    pointer, shape = map(bpy.utils.escape_identifier, (pointer, shape))
    return f'["{pointer}"].shape_keys.key_blocks["{shape}"].value'


def split_value_path(data_path: str) -> tuple[str, str] | None:
    """The pointer and the shape key's name. A path that starts at the shape keys themselves has no pointer."""
    if match := _VALUE_PATH.fullmatch(data_path):
        return bpy.utils.unescape_identifier(match[1] or ""), bpy.utils.unescape_identifier(match[2])
    return None


def by_shape(curves: Iterable[bpy.types.FCurve], pointer: str = "") -> dict[str, bpy.types.FCurve]:
    found = ((split_value_path(curve.data_path), curve) for curve in curves if not curve.mute)
    return {path[1]: curve for path, curve in found if path and path[0] == pointer}


def curves_for(keys: bpy.types.Key, action: bpy.types.Action | None) -> dict[str, bpy.types.FCurve]:
    """Those that the action has for these shape keys themselves, as Blender keys them."""
    if action is None or not actions.HAS_SLOTS:
        return by_shape(actions.curves_of(action)) if action else {}
    data = keys.animation_data
    slot = data.action_slot if data and data.action == action else action.slots.get(f"KE{keys.name}")
    slots = [slot] if slot else [slot for slot in action.slots if slot.target_id_type == "KEY"]
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return by_shape(curve for bag in bags if [bag.slot] == slots for curve in bag.fcurves)


def key_action(keys: bpy.types.Key) -> bpy.types.Action | None:
    """The action that the shape keys play by themselves, even while a preview has set it aside."""
    return keys.get(_HELD) or (keys.animation_data and keys.animation_data.action) or None


def face_actions(rig: bpy.types.Object) -> list[bpy.types.Action | None]:
    return [key_action(item.data.shape_keys) for item in faces_of(rig)] if rig.type == "ARMATURE" else []


def _rivals(rig: bpy.types.Object, paths: Iterable[str]) -> list[bpy.types.Key]:
    """The shape keys whose action animates a value at one of these paths."""
    wanted = set(filter(None, map(split_value_path, paths)))
    pointed = {pointer: mesh.shape_keys for pointer, mesh in pointers_of(rig).items()}
    return [
        keys
        for pointer, keys in pointed.items()
        if any((pointer, shape) in wanted for shape in curves_for(keys, key_action(keys)))
    ]


def set_aside(rig: bpy.types.Object, paths: Iterable[str]) -> None:
    """For a preview that writes these paths. It is stored on the shape keys, so that undo carries it."""
    give_back(rig)
    for keys in _rivals(rig, paths):
        data = keys.animation_data
        if not data.use_tweak_mode:
            keys[_HELD], keys[_HELD_SLOT], data.action = data.action, actions.slot_name(keys), None


def give_back(rig: bpy.types.Object) -> None:
    for keys in [mesh.shape_keys for mesh in pointers_of(rig).values() if _HELD in mesh.shape_keys]:
        data, action, slot = keys.animation_data_create(), keys[_HELD], keys[_HELD_SLOT]
        if data.action is None and action is not None:
            data.action = action
            if slot:
                data.action_slot = action.slots.get(slot)
        else:
            keep(action)
        del keys[_HELD], keys[_HELD_SLOT]


def make_way(rig: bpy.types.Object, action: bpy.types.Action) -> None:
    """Stop the shape keys' action where it would fight this one. It stays in the file."""
    if pointers_of(rig):
        for keys in _rivals(rig, (curve.data_path for curve in actions.curves_of(action, rig))):
            keep(keys.animation_data.action)
            keys.animation_data.use_tweak_mode, keys.animation_data.action = False, None
