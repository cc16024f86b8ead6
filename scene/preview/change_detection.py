"""Whether a rig would now be sampled differently.

Blender reports that an object was updated, but not why: a click, a slider and the preview's own pose all look like
an edit. So what sampling depends on is noted, and compared.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ..animation import actions
from ..animation.armatures import gather
from ..animation.channels import COLUMNS, object_row, read_rows
from ..animation.key_data import key_points
from ..animation.mechanism import rest_of, settings_of
from ..animation.sampling import playing_action
from ..people.shape_keys import face_actions
from .stash import is_held, is_moved

_LOCKS = (("lock_location", 3), ("lock_rotation", 3), ("lock_scale", 3))
_DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")


class _Note:
    """One object, as far as it decides a pose."""

    def __init__(self, item: bpy.types.Object, is_placed_freely: bool) -> None:
        self.uses: set[bpy.types.ID] = set()
        self.values: dict[tuple[str, str], Any] = {}  # what keys and drivers can change, by owner's path and name
        self.bones: list[str] = []
        self.rows: Array | None = None
        self.fixed: list[Any] = [self._use(item.parent), item.parent_type, item.parent_bone, item.rotation_mode]
        if not is_moved(item):
            self.values["", "deltas"] = [tuple(getattr(item, name)) for name in _DELTAS]
        self._use(item.data)
        self._note_owner(item, "")
        if not (is_placed_freely or is_held(item)):
            row = object_row(item)
            self.values |= {("", name): row[columns].tobytes() for name, columns in COLUMNS.items()}
        if item.type == "ARMATURE" and item.pose is not None:
            self._note_bones(item)
        if data := item.animation_data:
            self.fixed += [
                (curve.data_path, curve.mute, self._settings(curve.driver), key_points(curve).tobytes())
                for curve in data.drivers
            ]
            self.fixed += [self._settings(track) for track in data.nla_tracks]
        self.playing: list[Any] = [self._use(playing_action(item))]
        self.fixed += map(self._use, face_actions(item))
        if data and not is_held(item):
            self.playing += [actions.slot_name(item), data.use_nla, data.use_tweak_mode]
            self.playing += [data.action_influence, data.action_blend_type, data.action_extrapolation]

    def _use(self, block: Any) -> int | None:
        if not isinstance(block, bpy.types.ID):
            return None
        self.uses.add(block)
        return int(block.session_uid)

    def _settings(self, struct: Any) -> dict[str, Any]:
        return settings_of(struct, self._use)

    def _note_owner(self, owner: Any, path: str) -> None:
        for name, value in owner.items():
            if isinstance(value, (int, float)):
                self.values[path, f'["{bpy.utils.escape_identifier(name)}"]'] = value
        for constraint in owner.constraints:
            at = f'{path}{"." * bool(path)}constraints["{bpy.utils.escape_identifier(constraint.name)}"]'
            self.fixed.append(at)
            self.values |= {(at, name): value for name, value in self._settings(constraint).items()}

    def _note_bones(self, rig: bpy.types.Object) -> None:
        bones = rig.pose.bones
        self.bones, self.rows = bones.keys(), None if is_held(rig) else read_rows(rig)
        self.fixed += [rest_of(rig), [bone.rotation_mode for bone in bones]]
        self.fixed += [gather(bones, name, width, bool).tobytes() for name, width in _LOCKS]
        for bone in bones:
            if bone.constraints or bone.keys():
                self._note_owner(bone, actions.bone_path(bone.name, "")[:-1])

    def changed_paths(self, before: _Note) -> Iterator[str]:
        for (owner, name), value in self.values.items():
            if before.values.get((owner, name), value) != value:
                yield f"{owner}.{name}" if owner and not name.startswith("[") else owner + name
        if self.rows is not None and before.rows is not None:
            differs = self.rows.view(np.int32) != before.rows.view(np.int32)
            for channel, columns in COLUMNS.items():
                for bone in np.flatnonzero(differs[:, columns].any(axis=1)):
                    yield actions.bone_path(self.bones[bone], channel)


class Watch:
    """A rig, the actions sampled on it, and every object that moves it. It keeps no Blender data."""

    def __init__(self, is_placed_freely: bool = True) -> None:
        self._is_placed_freely = is_placed_freely  # then where the rig itself stands does not count
        self._notes: dict[int, _Note] = {}
        self.compared: set[int] = set()  # data-blocks whose update calls for a comparison
        self.opaque: set[int] = set()  # those whose update is taken as an edit: comparing keys costs as much as a read

    def has_changed(self, rig: bpy.types.Object | None, sampled: Iterable[Any], as_it_plays: bool) -> bool:
        """Since the last call. What is animated does not count."""
        before, self._notes = self._notes, {}
        self.compared, self.opaque = set(), set()
        changed, waiting = False, [rig] if rig is not None else []
        while waiting:
            item = waiting.pop()
            if item.session_uid in self._notes:
                continue
            note = self._notes[item.session_uid] = _Note(item, self._is_placed_freely and item == rig)
            uses, note.uses = note.uses | set(filter(None, sampled if item == rig else ())), set()
            for block in (item, *uses):
                is_compared = isinstance(block, (bpy.types.Object, bpy.types.Armature, bpy.types.Scene))
                (self.compared if is_compared else self.opaque).add(block.session_uid)
            waiting += [block for block in uses if isinstance(block, bpy.types.Object)]
            earlier = before.get(item.session_uid)
            changed = changed or earlier is None or note.fixed != earlier.fixed
            if not changed and earlier is not None:
                replayed = any(now != then for now, then in zip(note.playing, earlier.playing, strict=False))
                paths = set(note.changed_paths(earlier))
                changed = (replayed and (as_it_plays or item != rig)) or bool(paths and paths - _animated(item, uses))
        return changed


def _animated(item: bpy.types.Object, uses: set[bpy.types.ID]) -> set[str]:
    curves = list(item.animation_data.drivers) if item.animation_data else []
    for block in uses:
        if isinstance(block, bpy.types.Action):
            curves += actions.curves_of(block, item)
    return {curve.data_path for curve in curves}
