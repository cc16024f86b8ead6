"""What decides a rig's pose besides its channels, as plain values that can be kept and compared."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import bpy
import numpy as np

from . import actions
from .armatures import gather
from .key_data import key_points

_COSMETIC = {"rna_type", "active", "select", "show_expanded", "is_valid", "is_override_data", "lock"}
_EVALUATED = ("influence", "strip_time")  # of an NLA strip: Blender writes them on every frame
_BONE_FLAGS = ("use_deform", "use_connect", "use_inherit_rotation", "use_local_location")
_IK_SETTINGS = [(name, bool) for name in ("lock_ik_", "use_ik_limit_")] + [
    (name, np.float32) for name in ("ik_min_", "ik_max_", "ik_stiffness_")
]
_BENDY_PREFIXES = ("bbone_", "use_endroll", "use_scale_easing")

_fields: dict[type, tuple[list[str], list[tuple[str, str]]]] = {}


def _fields_of(struct: Any) -> tuple[list[str], list[tuple[str, str]]]:
    """A type's plain settings, and its others with their kinds."""
    if type(struct) not in _fields:
        fields = [f for f in struct.bl_rna.properties if f.identifier not in _COSMETIC]
        fields = [f for f in fields if not f.is_readonly or f.type == "COLLECTION"]
        others = [f for f in fields if f.type in ("POINTER", "COLLECTION") or getattr(f, "is_array", False)]
        plain = [f.identifier for f in fields if f not in others]
        _fields[type(struct)] = plain, [(f.identifier, f.type) for f in others]
    return _fields[type(struct)]


def rest_of(rig: bpy.types.Object) -> tuple[Any, ...]:
    bones = rig.data.bones
    arrays = [gather(bones, "matrix_local", 16), gather(bones, "tail_local", 3)]
    arrays += [gather(bones, flag, kind=bool) for flag in _BONE_FLAGS]
    links = [(bone.name, bone.parent and bone.parent.name, bone.inherit_scale) for bone in bones]
    return links, b"".join(array.tobytes() for array in arrays)


def settings_of(struct: Any, use: Callable[[Any], Any]) -> dict[str, Any]:
    """`use` gives the value that stands for what a pointer points at."""
    if isinstance(struct, bpy.types.FCurve):
        return {"keys": key_points(struct).tobytes()}
    plain, others = _fields_of(struct)
    found = {name: getattr(struct, name) for name in plain}
    for name, kind in others:
        value = getattr(struct, name)
        if kind == "COLLECTION":
            found[name] = [settings_of(part, use) for part in value]
        else:
            found[name] = use(value) if kind == "POINTER" else np.array(value).tobytes()
    if isinstance(struct, bpy.types.NlaStrip):
        return {name: value for name, value in found.items() if name not in _EVALUATED}
    return found


def mechanism_of(rig: bpy.types.Object, given: Collection[str]) -> list[Any] | None:
    """All that stands between a rig's channels and its pose, less the properties at the paths `given`.

    None if anything outside the rig has a part in it, since that can change in ways that are not seen here.
    """
    outside = []

    def use(block: Any) -> Any:
        if isinstance(block, bpy.types.Action):
            return actions.keys_digest(block)
        if isinstance(block, bpy.types.ID) and block not in (rig, rig.data):
            outside.append(block)
        return getattr(block, "name", None)

    drivers = [curve for block in (rig, rig.data) if block.animation_data for curve in block.animation_data.drivers]
    # Blender writes a driver's result back, so that value follows the playhead.
    ignored = {*given, *(curve.data_path for curve in drivers if curve.is_valid and not curve.mute)}
    found: list[Any] = [rest_of(rig), rig.pose.ik_solver, rig.pose.ik_param and settings_of(rig.pose.ik_param, use)]
    for curve in drivers:
        shape = [
            actions.key_shapes(curve),
            curve.extrapolation,
            [settings_of(modifier, use) for modifier in curve.modifiers],
        ]
        found.append((curve.data_path, curve.array_index, curve.mute, settings_of(curve.driver, use), shape))
        for variable in curve.driver.variables:
            outside += [variable] * (variable.type == "CONTEXT_PROP")
            for read in variable.targets:
                if variable.type == "SINGLE_PROP" and read.data_path not in ignored:
                    found.append(_value_at(read.id, read.data_path))
    for owner in (rig, *rig.pose.bones):
        for constraint in owner.constraints:
            path, settings = constraint.path_from_id(), settings_of(constraint, use)
            kept = {name: value for name, value in settings.items() if f"{path}.{name}" not in ignored}
            found.append((path, constraint.type, kept))
    bones = rig.pose.bones
    found += [[bone.rotation_mode for bone in bones], gather(bones, "ik_stretch").tobytes()]
    found += [gather(bones, name + axis, kind=kind).tobytes() for name, kind in _IK_SETTINGS for axis in "xyz"]
    bendy = [bone for bone in bones if bone.bone.bbone_segments > 1]
    found += _bendy_settings(bendy, ignored) + _bendy_settings([bone.bone for bone in bendy], ignored)
    return None if outside else found


def _bendy_settings(bones: list[Any], ignored: Collection[str]) -> list[tuple[str, Any]]:
    """A constraint can follow a bendy bone's curve."""
    names = [name for name in bones[0].bl_rna.properties.keys() if name.startswith(_BENDY_PREFIXES)] if bones else []  # noqa: SIM118
    paths = ((bone, name, f"{path}.{name}") for bone in bones for path in [bone.path_from_id()] for name in names)
    return [(path, _plain(getattr(bone, name))) for bone, name, path in paths if path not in ignored]


def _plain(value: Any) -> Any:
    """A copy that holds none of Blender's data."""
    if value is None or isinstance(value, (int, float, str)):
        return value
    is_array = hasattr(value, "__len__") and not isinstance(value, bpy.types.bpy_struct)
    return [_plain(part) for part in value] if is_array else repr(value)


def _value_at(block: bpy.types.ID | None, path: str) -> Any:
    try:
        return block and _plain(block.path_resolve(path))
    except ValueError:  # the driver is broken, and reads nothing
        return None


def constraints_of(rig: bpy.types.Object, keyed: Callable[[], Collection[str]]) -> list[Any]:
    """The bones' constraints and locks, without names of data-blocks or values that follow the playhead.

    `keyed` gives the paths that any action animates.
    """
    bones = rig.pose.bones
    found: list[Any] = [gather(bones, f"lock_{name}", 3, bool).tobytes() for name in ("location", "rotation")]
    if constraints := [(bone.name, constraint) for bone in bones for constraint in bone.constraints]:
        animated = {
            *keyed(),
            *(curve.data_path for curve in (rig.animation_data.drivers if rig.animation_data else ())),
        }
        for bone, constraint in constraints:
            path, settings = constraint.path_from_id(), settings_of(constraint, bool)
            kept = {
                name: value for name, value in settings.items() if name != "name" and f"{path}.{name}" not in animated
            }
            found.append((bone, constraint.type, kept))
    return found
