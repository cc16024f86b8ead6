"""Corrections in a preview: showing them over the result, and turning the animator's keys into them.

Blender keys a bone's whole pose, and a correction is only its offset from the result, so each new key is converted.
In a window the corrections are also the target's active action, which is what the animation editors show. Blender then
plays the bare offsets, and the pose is put back after each evaluation.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ..animation import actions
from ..animation.channels import COLUMNS, REST_ROW, read_property, read_rows, write_property, write_rows
from ..animation.key_data import key_points
from ..transfer import corrections
from ..transfer.corrections import Channel, Corrections
from . import stash
from .record import read_record

_SAME = 1e-6
_MOST_REMEMBERED = 10_000  # keyed channels: a whole control rig, on more steps than undo keeps


@dataclass(frozen=True, eq=False)
class _Key:
    """A key that still holds the whole pose."""

    channel: Channel
    frame: float
    values: Array  # NaN for a component that was not keyed
    matches: Array | None = None  # for a key in the corrections themselves: the components that equal the pose


class Layer:
    def __init__(self) -> None:
        self._new: list[_Key] = []
        # Blender pushes its undo step before a key is converted, so undo and redo bring these back.
        self._converted: deque[_Key] = deque(maxlen=_MOST_REMEMBERED)
        self._removed: set[int] = set()  # the actions that Blender made for keys, by session_uid
        self._was_undone = False
        self._written: set[Channel] = set()
        self._result: Array | None = None  # (bones, 17): the frame last shown, without corrections
        self._pose: Array | None = None  # the same, as it was before Blender evaluated

    def undone(self) -> None:
        self._result = self._pose = None
        self._new, self._was_undone = [], True

    def show(self, target: bpy.types.Object, frame: float, show_result: Callable[[float], None]) -> None:
        if not (target.m2m.corrections or self._new or self._written):
            show_result(frame)
            return
        new, self._new = self._new, []
        for at in {key.frame for key in new}:
            rows = self._plain(target, {key.channel for key in new}, at, show_result)
            for key in (key for key in new if key.frame == at):
                base = rows[_cell(target, key.channel)]
                if key.matches is None or _is_whole_pose(key, base):
                    corrections.key_pose(
                        target, key.channel, at, base, np.where(np.isnan(key.values), base, key.values)
                    )
        layer, frames = Corrections(target), np.array([frame])
        self._result = self._plain(target, set(layer.channels), frame, show_result)
        rows, self._written = self._result.copy(), set(layer.channels)
        for channel in layer.channels:
            rows[_cell(target, channel)] = layer.over(channel, rows[_cell(target, channel)][None], frames)[0]
        write_rows(target, rows)
        for (path, index), curve in layer.others.items():
            write_property(target, path, index, float(layer.values(curve, frames)[0]))
        self.note_pose(target)

    def _plain(
        self, target: bpy.types.Object, channels: set[Channel], frame: float, show_result: Callable[[float], None]
    ) -> Array:
        """The result alone. A channel that it does not write has the target's own pose."""
        rows, held = read_rows(target), read_record(target).rows
        for channel in channels | self._written:
            if 0 <= (cell := _cell(target, channel))[0] < len(held):
                rows[cell] = held[cell[0]][cell[1]]
        write_rows(target, rows)
        show_result(frame)
        return read_rows(target)

    def find_keys(self, target: bpy.types.Object, frame: float) -> Array | None:
        """Take in what was keyed since the last evaluation. Returns (bones, 17) bool, or None if nothing was."""
        action = target.animation_data.action if target.animation_data else None
        was_undone, self._was_undone = self._was_undone, False
        if action is None or not stash.is_held(target):
            return None
        if actions.is_corrections(action):
            _part_with_object_keys(target, action)
            found = self._keys_brought_back(target) if was_undone else self._keys_in_corrections(target, frame)
            self._converted += [] if was_undone else found
        elif action.session_uid in self._removed or _is_made_by_keying(target, action):
            self._removed.add(action.session_uid)
            found = _take_keys(target, action)
        else:
            return None
        self._new += found
        keyed = np.zeros((len(target.pose.bones), len(REST_ROW)), bool)
        for key in found:
            keyed[_cell(target, key.channel)] = True
        return keyed if found or target.animation_data.action is None else None

    def _keys_in_corrections(self, target: bpy.types.Object, frame: float) -> list[_Key]:
        """Those on this frame that equal the pose."""
        found, rows = [], read_rows(target)
        for channel, curves in Corrections(target).channels.items():
            pose = rows[_cell(target, channel)]
            key = _Key(channel, frame, pose, _matches(curves, frame, pose))
            is_known = self._result is not None and self._result.shape == rows.shape
            if _is_whole_pose(key, self._result[_cell(target, channel)]) if is_known else key.matches.any():  # type: ignore[index, union-attr]
                found.append(key)
        return found

    def _keys_brought_back(self, target: bpy.types.Object) -> list[_Key]:
        layer = Corrections(target).channels
        return [
            key
            for key in self._converted
            if np.array_equal(_matches(layer.get(key.channel, []), key.frame, key.values), key.matches)  # type: ignore[arg-type]
        ]

    def note_pose(self, target: bpy.types.Object) -> None:
        """Before an evaluation."""
        self._pose = read_rows(target) if stash.has_corrections_attached(target) else None

    def restore_pose(self, target: bpy.types.Object) -> None:
        """After an evaluation."""
        pose, self._pose = self._pose, None
        if pose is None or not stash.has_corrections_attached(target) or len(pose) != len(target.pose.bones):
            return
        rows = read_rows(target)
        restored = rows.copy()
        for curve in actions.curves_of(target.animation_data.action, target):
            bone, name = actions.split_path(curve.data_path)
            if name in COLUMNS and (cell := _cell(target, (bone or "", name)))[0] >= 0:
                restored[cell] = pose[cell]
        if not np.array_equal(restored, rows):
            write_rows(target, restored)


def _cell(target: bpy.types.Object, channel: Channel) -> tuple[int, slice]:
    return target.pose.bones.find(channel[0]), COLUMNS[channel[1]]


def _matches(curves: list[bpy.types.FCurve], frame: float, values: Array) -> Array:
    """For each component, whether it has a key of that value on the frame."""
    matches = np.zeros(len(values), bool)
    for curve in curves:
        gaps = key_points(curve) - (frame, values[curve.array_index])
        matches[curve.array_index] = (np.abs(gaps) < _SAME).all(axis=1).any()
    return matches


def _is_whole_pose(key: _Key, base: Array) -> bool:
    """An offset equals the pose only where the result is at rest."""
    return bool((key.matches & (np.abs(base - REST_ROW[COLUMNS[key.channel[1]]]) > 10 * _SAME)).any())


def _is_made_by_keying(target: bpy.types.Object, action: bpy.types.Action) -> bool:
    """As against one that was assigned: nothing else uses it, and each curve has a key of the present pose."""

    def holds_pose(curve: bpy.types.FCurve) -> bool:
        value = read_property(target, curve.data_path, curve.array_index)
        if curve.data_path.endswith(".rotation_mode"):
            return True
        is_on_bone = actions.split_path(curve.data_path)[0] is not None
        return is_on_bone and value is not None and bool((np.abs(key_points(curve)[:, 1] - value) < _SAME).any())

    curves = actions.curves_of(action)
    return action.users == 1 and not action.library and bool(curves) and all(map(holds_pose, curves))


def _take_keys(target: bpy.types.Object, action: bpy.types.Action) -> list[_Key]:
    """Empty the action that Blender made for the keys, and remove it."""
    found: dict[tuple[Channel, float], Array] = {}
    others = []
    for curve in actions.curves_of(action):
        bone, name = actions.split_path(curve.data_path)
        for frame, value in key_points(curve).tolist():
            if name in corrections.channels_of(target.pose.bones[bone]):
                unkeyed = np.full_like(REST_ROW[COLUMNS[name]], np.nan)
                found.setdefault(((bone or "", name), frame), unkeyed)[curve.array_index] = value
            elif name not in COLUMNS and name != "rotation_mode":
                others.append((curve.data_path, curve.array_index, frame, value))
    target.animation_data.action = None
    bpy.data.actions.remove(action)
    for other in others:
        corrections.set_key(target, *other)
    return [_Key(channel, frame, values) for (channel, frame), values in found.items()]


def _part_with_object_keys(target: bpy.types.Object, action: bpy.types.Action) -> None:
    """Corrections are for bones. A key of the object gets an action of its own, as it does with none attached."""
    moves = [curve for curve in actions.curves_of(action, target) if curve.data_path in COLUMNS]
    if moves:
        copies = [
            actions.Curve(curve.data_path, curve.array_index, "Object Transforms", *key_points(curve).T)
            for curve in moves
        ]
        actions.remove_curves(action, target, moves)
        actions.assign(target, actions.new_action(f"{target.name}Action", target, copies))
