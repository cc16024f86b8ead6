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
from .key_data import BEZIER, CONSTANT, LINEAR, KeyData, checksum, handles_of, shape_of
from .remembering import forget, summaries_of

HAS_SLOTS = bpy.app.version >= (4, 4)
_SOURCE_MARK = "m2m_source"
_CORRECTIONS_MARK = "m2m_corrections"
_MADE, _CHOSEN = 1, 2  # as that mark: made to hold corrections, or an action of the user's that is used so
_ALIGNED = 3  # a type of handle
_KEYS_AT_ONCE = 64_000  # are updated together: each update wakes Blender's threads, which spin until the next
_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]\.?(.*)', re.DOTALL)


@dataclass(frozen=True, eq=False)
class Curve:
    data_path: str
    index: int
    group: str
    frames: Array
    values: Array
    stepped: bool = False
    slopes: Array | None = None  # for Bézier keys, per frame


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


def paths_keyed(action: bpy.types.Action) -> frozenset[str]:
    return summaries_of(action).keep("paths", (), lambda: _shared(frozenset(c.data_path for c in curves_of(action))))


@lru_cache(maxsize=64)
def _shared(paths: frozenset[str]) -> frozenset[str]:
    """An equal set that was seen before, since the actions of one rig mostly key the same paths."""
    return paths


def paths_keyed_by_any(some: Iterable[bpy.types.Action]) -> frozenset[str]:
    return frozenset().union(*set(map(paths_keyed, some)))


def bones_keyed(action: bpy.types.Action) -> frozenset[str]:
    return _bones_in(paths_keyed(action))


@lru_cache(maxsize=64)
def _bones_in(paths: frozenset[str]) -> frozenset[str]:
    return frozenset(bone for bone, _ in map(split_path, paths) if bone is not None)


def mark_as_corrections(action: bpy.types.Action) -> None:
    action[_CORRECTIONS_MARK] = _MADE


def mark_as_chosen_corrections(action: bpy.types.Action | None) -> None:
    if action is not None and not (action.library or is_corrections(action)):
        action[_CORRECTIONS_MARK] = _CHOSEN


def is_chosen_corrections(action: bpy.types.Action) -> bool:
    return not action.library and action.get(_CORRECTIONS_MARK) == _CHOSEN


def unmark_corrections(action: bpy.types.Action) -> None:
    del action[_CORRECTIONS_MARK]


def is_corrections(action: bpy.types.Action) -> bool:
    """Its keys are offsets, so it is no motion of its own."""
    return _CORRECTIONS_MARK in action


def mark_as_clip(action: bpy.types.Action, source: bpy.types.Object, name: str) -> None:
    """Between two rigs with one skeleton, nothing else tells whose an action is."""
    action[_SOURCE_MARK] = {"rig": source.name, "clip": name, "action": action.name}


def note_as_imported(action: bpy.types.Action, scene: bpy.types.Scene) -> None:
    action[_SOURCE_MARK].update({"keys": motion_digest(action), "fps": scene_fps(scene)})


def rate_of(action: bpy.types.Action | None, scene: bpy.types.Scene) -> float:
    """A clip from a file is keyed at the rate that the scene had when it was added."""
    return float((action.get(_SOURCE_MARK, {}) if action else {}).get("fps") or scene_fps(scene))


def keys_as_imported(action: bpy.types.Action) -> str:
    """Its `motion_digest` of then."""
    return str(action.get(_SOURCE_MARK, {}).get("keys", ""))


def imported_with(action: bpy.types.Action) -> str | None:
    """The name of the source that it came with."""
    return action.get(_SOURCE_MARK, {}).get("rig")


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


def _curve_owner(action: bpy.types.Action, rig: bpy.types.Object) -> Any:
    """What holds the action's curves and groups for the rig, in order to edit them. It is made if need be."""
    forget(action)
    if not HAS_SLOTS:
        return action
    if (bag := _bag_for(action, rig)) is not None:
        return bag
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbags.new(action.slots[0] if action.slots else action.slots.new("OBJECT", rig.name))


def _new_curve(owner: Any, data_path: str, index: int, group: str) -> bpy.types.FCurve:
    made = owner.fcurves.new(data_path, index=index)
    made.group = owner.groups.get(group) or owner.groups.new(group)
    return made


def ensure_curve(action: bpy.types.Action, rig: bpy.types.Object, data_path: str, index: int) -> bpy.types.FCurve:
    owner, group = _curve_owner(action, rig), split_path(data_path)[0] or "Properties"
    return owner.fcurves.find(data_path, index=index) or _new_curve(owner, data_path, index, group)


def remove_curves(action: bpy.types.Action, rig: bpy.types.Object, curves: Iterable[bpy.types.FCurve]) -> None:
    owner = _curve_owner(action, rig)
    for curve in curves:
        owner.fcurves.remove(curve)


def copy_curves(made: bpy.types.Action, action: bpy.types.Action, rig: bpy.types.Object) -> None:
    """A bake's curves, in place of those that another action has for the rig."""
    remove_curves(action, rig, curves_of(action, rig))
    owner, keys = _curve_owner(action, rig), KeyData.of(made)
    for curve in curves_of(made):
        copy, (points, kinds) = (
            _new_curve(owner, curve.data_path, curve.array_index, curve.group.name),
            keys.read(curve),
        )
        copy.auto_smoothing = curve.auto_smoothing
        copy.keyframe_points.add(len(points))
        for name, values in {"co": points.ravel(), "interpolation": kinds, **handles_of(curve, kinds)}.items():
            copy.keyframe_points.foreach_set(name, values)
        copy.update()
        KeyData.of(action).keep(copy, points, kinds)


def stretch_keys(action: bpy.types.Action, about: float, stretch: float) -> None:
    """In time. The frame `about` stays where it is."""
    forget(action)
    for curve in curves_of(action):
        for part in ("co", "handle_left", "handle_right"):
            points = np.empty(2 * len(curve.keyframe_points), np.float32)
            curve.keyframe_points.foreach_get(part, points)
            points[::2] = about + (points[::2] - about) * stretch
            curve.keyframe_points.foreach_set(part, points)
    action.update_tag()


def key_shapes(curve: bpy.types.FCurve) -> bytes:
    return shape_of(curve, *KeyData().read(curve))


def keys_digest(action: bpy.types.Action) -> str:
    """Changes when a key, a handle or a curve does."""

    def digest() -> str:
        keys = KeyData.of(action)
        return str(sum(checksum(curve, *keys.read(curve)) for curve in curves_of(action)))

    return summaries_of(action).keep("digest", (), digest)


def motion_digest(action: bpy.types.Action) -> str:
    """Changes when its keys or its frame range do."""
    return f"{keys_digest(action)} {action.use_frame_range and tuple(action.frame_range)}"


def fill_steps(action: bpy.types.Action, rig: bpy.types.Object, curves: Iterable[Curve]) -> Iterator[int]:
    """Write curves into an empty action, in bulk. After each it yields that curve's share of `keys_digest`."""
    owner, written = _curve_owner(action, rig), KeyData.of(action)
    for batch in _batches(curves):
        filled = [_filled(owner, curve) for curve in batch]
        for made, _, _ in filled:
            made.update()
        for made, points, kinds in filled:
            yield checksum(made, *written.keep(made, points, kinds))  # reading them back is slower than writing them


def _batches(curves: Iterable[Curve]) -> Iterator[list[Curve]]:
    batch, keys = [], 0
    for curve in curves:
        batch.append(curve)
        if (keys := keys + len(curve.frames)) >= _KEYS_AT_ONCE:
            yield batch
            batch, keys = [], 0
    yield batch


def _filled(owner: Any, curve: Curve) -> tuple[bpy.types.FCurve, Array, bytearray]:
    """A new F-curve that is still to be updated, with its keys' points and interpolations."""
    made = _new_curve(owner, curve.data_path, curve.index, curve.group)
    made.auto_smoothing = "NONE"  # these keys have no automatic handles, and smoothing those is slow
    keys, points = made.keyframe_points, np.empty((len(curve.frames), 2), np.float32)
    points[:, 0], points[:, 1] = curve.frames, curve.values
    kinds = bytearray([CONSTANT if curve.stepped else LINEAR if curve.slopes is None else BEZIER]) * len(points)
    keys.add(len(points))
    keys.foreach_set("co", points.ravel())
    keys.foreach_set("interpolation", kinds)
    if curve.slopes is not None:
        _set_handles(keys, points, curve.slopes)
    return made, points, kinds


def _set_handles(keys: Any, points: Array, slopes: Array) -> None:
    """A third of the way to the next key, so that time runs evenly along each span."""
    thirds = np.pad(np.diff(points[:, 0]) / 3, 1, "edge") if len(points) > 1 else np.ones(2)
    along = np.column_stack([np.ones(len(points)), slopes])
    for side, lengths in (("left", -thirds[:-1]), ("right", thirds[1:])):
        keys.foreach_set(f"handle_{side}_type", array("i", [_ALIGNED]) * len(points))
        keys.foreach_set(f"handle_{side}", (points + lengths[:, None] * along).astype(np.float32).ravel())


def new_action(name: str, rig: bpy.types.Object, curves: Iterable[Curve]) -> bpy.types.Action:
    action = bpy.data.actions.new(name)
    for _ in fill_steps(action, rig, curves):
        pass
    return action
