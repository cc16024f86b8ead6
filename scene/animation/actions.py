"""Actions on every supported Blender: slots and channel bags came in 4.4, and `action.fcurves` went in 5.0."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...core.maths.arrays import Array

HAS_SLOTS = bpy.app.version >= (4, 4)
_SOURCE_MARK = "m2m_source"
CONSTANT, LINEAR = 0, 1  # keyframe interpolations, as foreach_get and foreach_set number them
_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]\.?(.*)', re.DOTALL)


@dataclass(frozen=True, eq=False)
class Curve:
    data_path: str
    index: int
    group: str
    frames: Array
    values: Array
    stepped: bool = False


def scene_fps(scene: bpy.types.Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def bone_path(bone: str, channel: str) -> str:
    return f'pose.bones["{bpy.utils.escape_identifier(bone)}"].{channel}'


@lru_cache(maxsize=16_384)
def split_path(data_path: str) -> tuple[str | None, str]:
    """The bone that a data path is on, if any, and the rest of the path."""
    if match := _BONE_PATH.fullmatch(data_path):
        return (bpy.utils.unescape_identifier(match[1]) if "\\" in match[1] else match[1]), match[2]
    return None, data_path


def _bags(action: bpy.types.Action) -> list[Any]:
    return [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]


def _bag_for(action: bpy.types.Action, rig: bpy.types.Object) -> Any:
    """The channel bag that the rig plays or, in another object's action, the one that fits it best."""
    bags = _bags(action)
    if len(bags) < 2:
        return bags[0] if bags else None
    playing = rig.animation_data.action_slot if rig.animation_data and rig.animation_data.action == action else None
    bones = rig.pose.bones if rig.pose else ()

    def fit(bag: Any) -> tuple[bool, bool, int]:
        keyed = sum((split_path(curve.data_path)[0] or "") in bones for curve in bag.fcurves)
        return bag.slot == playing, keyed > 0 and bag.slot.name_display == rig.name, keyed

    return max(bags, key=fit)


def curves_of(action: bpy.types.Action, rig: bpy.types.Object | None = None) -> list[bpy.types.FCurve]:
    """The action's F-curves: those for `rig`, or all of them."""
    if not HAS_SLOTS:
        return list(action.fcurves)
    bags = _bags(action) if rig is None else [_bag_for(action, rig)]
    return [curve for bag in bags if bag is not None for curve in bag.fcurves]


def groups_of(action: bpy.types.Action, rig: bpy.types.Object) -> list[bpy.types.ActionGroup]:
    owner = _bag_for(action, rig) if HAS_SLOTS else action
    return list(owner.groups) if owner else []


def bones_keyed(action: bpy.types.Action) -> set[str]:
    paths = {curve.data_path for curve in curves_of(action)}
    return {bone for bone, _ in map(split_path, paths) if bone is not None}


def mark_as_clip(action: bpy.types.Action, source: bpy.types.Object, name: str) -> None:
    """Between two rigs with one skeleton, nothing else tells whose an action is."""
    action[_SOURCE_MARK] = {"rig": source.name, "clip": name, "action": action.name}


def came_with(action: bpy.types.Action, source: bpy.types.Object | None) -> bool:
    return source is not None and action.get(_SOURCE_MARK, {}).get("rig") == source.name


def clip_name(action: bpy.types.Action) -> str:
    """As in its file, where the import had to number it, unless it was renamed since."""
    mark = action.get(_SOURCE_MARK, {})
    return str(mark["clip"] if mark.get("action") == action.name else action.name).split("|")[-1]


def slot_name(rig: bpy.types.Object) -> str:
    slot = rig.animation_data.action_slot if HAS_SLOTS and rig.animation_data else None
    return str(slot.identifier) if slot else ""


def assign(rig: bpy.types.Object, action: bpy.types.Action | None, slot: str = "") -> None:
    """Make the rig play the action. Blender alone leaves the slot empty, and then nothing moves."""
    bag = _bag_for(action, rig) if HAS_SLOTS and action else None
    data = rig.animation_data or rig.animation_data_create()
    data.action = action
    if HAS_SLOTS and action and (chosen := action.slots.get(slot) or (bag and bag.slot)):
        data.action_slot = chosen


def fill_steps(action: bpy.types.Action, rig: bpy.types.Object, curves: Iterable[Curve]) -> Iterator[None]:
    """Write curves into an empty action, in bulk, pausing after each."""
    owner = action
    if HAS_SLOTS:
        strip = action.layers.new("Layer").strips.new(type="KEYFRAME")
        owner = strip.channelbags.new(action.slots.new("OBJECT", rig.name))
    groups: dict[str, Any] = {}
    for curve in curves:
        made = owner.fcurves.new(curve.data_path, index=curve.index)
        if curve.group not in groups:
            groups[curve.group] = owner.groups.new(curve.group)
        made.group = groups[curve.group]
        made.auto_smoothing = "NONE"  # straight keys do not use their handles, and smoothing those is slow
        keys, points = made.keyframe_points, np.empty((len(curve.frames), 2), np.float32)
        points[:, 0], points[:, 1] = curve.frames, curve.values
        keys.add(len(points))
        keys.foreach_set("co", points.ravel())
        keys.foreach_set("interpolation", array("i", [CONSTANT if curve.stepped else LINEAR]) * len(points))
        made.update()
        yield


def new_action(name: str, rig: bpy.types.Object, curves: Iterable[Curve]) -> bpy.types.Action:
    action = bpy.data.actions.new(name)
    for _ in fill_steps(action, rig, curves):
        pass
    return action


def key_points(curve: bpy.types.FCurve) -> Array:
    """(keys, 2): frame and value."""
    points = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get("co", points)
    return points.reshape(-1, 2)
