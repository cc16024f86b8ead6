"""Setting a rig's own animation aside for a preview, and giving it back.

All of it is stored on the object, so that undo, a duplicate or an autosave carries what is needed to give it back.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.skeleton import Array
from ..properties.keeping import keep
from . import actions
from .channels import (
    COLUMNS,
    REST_ROW,
    object_row,
    read_property,
    read_rows,
    rotation_channel,
    row_matrices,
    write_property,
    write_rows,
)

_DELTAS = [
    (name, index)
    for name, width in (("delta_location", 3), ("delta_rotation_euler", 3), ("delta_rotation_quaternion", 4))
    for index in range(width)
]


@dataclass(frozen=True, eq=False)
class _Own:
    """`held_state`, as JSON."""

    bones: list[str]
    lengths: list[float]  # at rest: they tell a renamed bone from a new one
    rows: list[list[float]]
    frame: float
    slot: str
    use_nla: bool
    tweaking: bool
    properties: list[tuple[str, int, float]] = field(default_factory=list)  # those that the preview writes
    placement: list[float] | None = None  # the object's channels, if the preview moves it
    modes: list[str] = field(default_factory=list)  # of rotation: each bone's, then the object's
    constraints: list[list[str]] = field(default_factory=list)  # their names, in the same order


@dataclass(frozen=True, eq=False)
class Values:
    """All that a preview may write on a rig."""

    rows: Array  # (bones + 1, 17): the object's is last
    properties: Array

    def after(self, before: Values, after: Values) -> Values:
        """With the changes from `before` to `after`."""
        if not self.rows.shape == before.rows.shape == after.rows.shape:
            return after
        rows = np.where(after.rows != before.rows, after.rows, self.rows)
        return Values(rows, np.where(after.properties != before.properties, after.properties, self.properties))


@lru_cache(maxsize=4)
def _parsed(text: str) -> _Own:
    return _Own(**json.loads(text))


def _own(rig: bpy.types.Object) -> _Own:
    return _parsed(rig.m2m.held_state)


def _store(rig: bpy.types.Object, own: _Own) -> None:
    rig.m2m.held_state = json.dumps(vars(own), separators=(",", ":"))


def _lengths(rig: bpy.types.Object) -> list[float]:
    bones = rig.data.bones  # a fresh duplicate's pose bones do not point to theirs yet
    return [bones[bone.name].length if bone.name in bones else 0.0 for bone in rig.pose.bones]


def _modes(rig: bpy.types.Object) -> list[str]:
    return [item.rotation_mode for item in (*rig.pose.bones, rig)]


def _constraints(rig: bpy.types.Object) -> list[list[str]]:
    return [item.constraints.keys() for item in (*rig.pose.bones, rig)]


def read_values(rig: bpy.types.Object) -> Values:
    properties = [read_property(rig, path, index) or 0 for path, index, _ in _own(rig).properties]
    return Values(np.vstack([read_rows(rig), object_row(rig)]), np.array(properties, float))


def is_held(rig: bpy.types.Object) -> bool:
    return bool(rig.m2m.held_state)


def is_moved(rig: bpy.types.Object) -> bool:
    """Whether a preview moves the object itself."""
    return is_held(rig) and _own(rig).placement is not None


def is_overruled(rig: bpy.types.Object) -> bool:
    """Whether a held rig has since been given an action: by hand, by a new key, or by NLA tweak mode."""
    data = rig.animation_data
    return data is not None and data.action is not None and is_held(rig)


def hold(rig: bpy.types.Object, scene: bpy.types.Scene) -> None:
    data = rig.animation_data
    if not is_held(rig):
        tweaking = data is not None and data.use_tweak_mode
        if tweaking:
            data.use_tweak_mode = False  # Blender lets no action go in tweak mode
        pose = rig.pose.bones.keys(), _lengths(rig), read_rows(rig).tolist(), scene.frame_current_final
        playback = actions.slot_name(rig), data is None or data.use_nla, tweaking
        _store(rig, _Own(*pose, *playback, modes=_modes(rig), constraints=_constraints(rig)))
        if data is not None and data.action is not None:
            rig.m2m.held_action, data.action = data.action, None
    if data is not None and data.use_nla:
        data.use_nla = False


def cover(rig: bpy.types.Object, addresses: Sequence[Sequence[Any]], moves_object: bool) -> None:
    """Also keep these properties (data path, index) and the object's transform. Their own values must be in place."""
    own = _own(rig)
    covered = dict.fromkeys([(path, index) for path, index, *_ in addresses] + _DELTAS * moves_object)
    values = [(path, index, read_property(rig, path, index)) for path, index in covered]
    properties = [item for item in values if item[2] is not None]
    placement = object_row(rig).tolist() if moves_object else None
    if (properties, placement) != (list(map(tuple, own.properties)), own.placement):
        _store(rig, replace(own, properties=properties, placement=placement))


@contextmanager
def travel_in_deltas(rig: bpy.types.Object) -> Iterator[None]:
    """A location and rotation that are set inside end up in the delta transform.

    The object's own channels then stay the user's, whether typed or dragged.
    """
    mode, before = rig.rotation_mode, object_row(rig)
    yield
    after, channel, location = object_row(rig), rotation_channel(mode), COLUMNS["location"]
    for data_path, index, value in _own(rig).properties:
        if (data_path, index) in _DELTAS:
            getattr(rig, data_path)[index] = value
    rig.delta_location = np.array(rig.delta_location) + after[location] - before[location]
    rig.location = before[location]
    if mode == "AXIS_ANGLE":  # which has no delta that Python can set
        return
    rows = np.array([before, after])
    rows[:, COLUMNS["scale"]] = 1
    start, end = row_matrices(rows, mode)[:, :3, :3]
    turn = Matrix((end @ start.T).tolist())
    if mode == "QUATERNION":
        rig.delta_rotation_quaternion = rig.delta_rotation_quaternion.normalized() @ turn.to_quaternion()
    else:
        rig.delta_rotation_euler = (rig.delta_rotation_euler.to_matrix() @ turn).to_euler(mode)
    setattr(rig, channel, before[COLUMNS[channel]])


def _plays(item: bpy.types.Object, action: bpy.types.Action) -> bool:
    data = item.animation_data
    return data is not None and action in (data.action, *(s.action for t in data.nla_tracks for s in t.strips))


def _renamed_path(data_path: str, bones: dict[str, str]) -> str:
    bone = actions.split_path(data_path)[0]
    if bone not in bones:
        return data_path
    return data_path.replace(actions.bone_path(bone, "")[:-1], actions.bone_path(bones[bone], "")[:-1], 1)


def _rename_in_action(rig: bpy.types.Object, bones: dict[str, str]) -> None:
    """Blender renames bones in the actions that their rigs play, but cannot know of one that is held."""
    action = rig.m2m.held_action
    if action is None or action.library:
        return
    sharing = [item for item in bpy.data.objects if item.data == rig.data]
    for item in sharing:
        if item != rig and item.m2m.held_action == action:
            _follow_bones(item, in_action=False)  # a swap that is made twice is undone
    if not any(_plays(item, action) for item in sharing):
        for curve in actions.curves_of(action, rig):
            curve.data_path = _renamed_path(curve.data_path, bones)
        groups = [(group, bones[group.name]) for group in actions.groups_of(action, rig) if group.name in bones]
        for index, (group, _) in enumerate(groups):
            group.name = f".{index}"  # or a name that is still taken would be numbered
        for group, name in groups:
            group.name = name


def _follow_constraints(rig: bpy.types.Object) -> None:
    own, constraints = _own(rig), _constraints(rig)
    if constraints == own.constraints:
        return
    owners, paths = [*(actions.bone_path(bone, "") for bone in own.bones), ""], {}
    for owner, earlier, names in zip(owners, own.constraints, constraints, strict=False):
        for before, now in zip(earlier, names, strict=True) if len(earlier) == len(names) else ():
            if before not in names and now not in earlier:
                old, new = (f'{owner}constraints["{bpy.utils.escape_identifier(name)}"]' for name in (before, now))
                paths[old] = new

    def moved(data_path: str) -> str:
        return next((new + data_path[len(old) :] for old, new in paths.items() if data_path.startswith(old)), data_path)

    action = rig.m2m.held_action
    for curve in actions.curves_of(action, rig) if paths and action and not action.library else ():
        curve.data_path = moved(curve.data_path)
    properties = [(moved(path), index, value) for path, index, value in own.properties]
    _store(rig, replace(own, constraints=constraints, properties=properties))


def _follow_bones(rig: bpy.types.Object, in_action: bool = True) -> bool:
    """Follow renamed, new and deleted bones. Returns whether each row is still the same bone's."""
    own, names, lengths = _own(rig), rig.pose.bones.keys(), _lengths(rig)
    if (names, lengths) == (own.bones, own.lengths):
        return True
    # Renaming keeps the bones' order, even where they swap names.
    is_in_order = bool(lengths == own.lengths or names == own.bones)
    gone, new = set(own.bones) - set(names), set(names) - set(own.bones)
    renamed = {
        before: now
        for before, now, length, length_now in zip(own.bones, names, own.lengths, lengths, strict=False)
        if before != now and (is_in_order or (before in gone and now in new and length == length_now))
    }
    indices = {renamed.get(name, name): index for index, name in enumerate(own.bones)}
    rows = [own.rows[indices[name]] if name in indices else REST_ROW.tolist() for name in names]
    modes = own.modes and [
        *(own.modes[indices[bone.name]] if bone.name in indices else bone.rotation_mode for bone in rig.pose.bones),
        own.modes[-1],
    ]
    properties = [(_renamed_path(path, renamed), index, value) for path, index, value in own.properties]
    own = replace(own, bones=names, lengths=lengths, rows=rows, properties=properties, modes=modes)
    _store(rig, own if is_in_order else replace(own, constraints=_constraints(rig)))
    if renamed and in_action:
        _rename_in_action(rig, renamed)
    return is_in_order


def _write_row(item: Any, row: Any) -> None:
    for name, columns in COLUMNS.items():
        setattr(item, name, row[columns])


def _converted(item: Any, row: Array, earlier_mode: str) -> Array:
    """The row of a bone or object, as Blender would have left it on changing to the present rotation mode."""
    mode, present = item.rotation_mode, object_row(item)
    item.rotation_mode = earlier_mode
    _write_row(item, row)
    item.rotation_mode = mode
    converted = object_row(item)
    _write_row(item, present)
    return converted


def _edits(rig: bpy.types.Object, shown: Values, now: Values) -> tuple[Array, Array]:
    """Which rows' channels and which properties the user has changed, as masks."""
    own, data = _own(rig), rig.animation_data
    rows, properties = now.rows != shown.rows, now.properties != shown.properties
    rows[-1] &= own.placement is not None
    if data is not None and (data.action is not None or data.use_nla):  # keys have posed it
        return rows & False, properties & False
    if data is not None and (rows.any() or properties.any()):
        driven = {(curve.data_path, curve.array_index) for curve in data.drivers}
        properties &= np.array([(path, index) not in driven for path, index, _ in own.properties], bool)
        for data_path, index in driven:
            bone, channel = actions.split_path(data_path)
            if channel in COLUMNS and (bone is None or bone in own.bones):
                rows[-1 if bone is None else own.bones.index(bone), COLUMNS[channel]][index : index + 1] = False
    return rows, properties


def is_posed(rig: bpy.types.Object, shown: Values) -> bool:
    """Whether the user has changed a bone since the preview left it as `shown`."""
    return _follow_bones(rig) and bool(_edits(rig, shown, read_values(rig))[0][:-1].any())


def follow_edits(rig: bpy.types.Object, shown: Values | None = None) -> tuple[bool, bool]:
    """Make the user's edits to what is held as well. Whatever differs from `shown` is an edit.

    Returns whether the pose changed, and whether the object's channels did.
    """
    shown = shown if _follow_bones(rig) else None
    _follow_constraints(rig)
    own, modes = _own(rig), _modes(rig)
    earlier = np.array([*own.rows, own.placement or REST_ROW], np.float32)
    rows, properties = earlier.copy(), own.properties
    shown = shown and replace(shown, rows=shown.rows.copy())
    for index, (before, mode) in enumerate(zip(own.modes, modes, strict=False)):
        for table in [rows, *([shown.rows] if shown else [])] if before != mode else ():
            table[index] = _converted([*rig.pose.bones, rig][index], table[index], before)
    if shown is not None:
        now = read_values(rig)
        in_rows, in_properties = _edits(rig, shown, now)
        rows[in_rows] = now.rows[in_rows]
        properties = [
            (path, index, value if is_edited else held)
            for (path, index, held), value, is_edited in zip(
                properties, now.properties.tolist(), in_properties, strict=True
            )
        ]
    changed = (rows != earlier).any(axis=1)
    is_reposed = bool(changed[:-1].any()) or list(map(tuple, properties)) != list(map(tuple, own.properties))
    if is_reposed or changed[-1] or modes != own.modes:
        placement = own.placement and rows[-1].tolist()
        _store(rig, replace(own, rows=rows[:-1].tolist(), placement=placement, properties=properties, modes=modes))
    return is_reposed, bool(changed[-1])


def copy_action(duplicate: bpy.types.Object, originals: Sequence[bpy.types.Object]) -> None:
    """Give a duplicate the copy of its action that Blender makes when the action is not held."""
    action, preferences = duplicate.m2m.held_action, bpy.context.preferences.edit
    originals = [rig for rig in originals if action is not None and rig.m2m.held_action == action]
    is_linked = any(rig.data == duplicate.data for rig in originals)
    if originals and not is_linked and preferences.use_duplicate_action and not action.library:
        duplicate.m2m.held_action = action.copy()
        for example in duplicate.m2m.examples:
            if example.action == action:
                example.action = duplicate.m2m.held_action


def put_back(rig: bpy.types.Object) -> None:
    """The rig's own pose, properties and transform. Its action stays held."""
    follow_edits(rig)
    _write(rig, _own(rig))


def _write(rig: bpy.types.Object, own: _Own) -> None:
    write_rows(rig, np.array(own.rows, np.float32).reshape(-1, len(REST_ROW)))
    for data_path, index, value in own.properties:
        write_property(rig, data_path, index, value)
    if own.placement is not None:
        _write_row(rig, own.placement)


def release(rig: bpy.types.Object, layer: bpy.types.ViewLayer | None = None) -> None:
    """Give everything back. With a view layer to evaluate, that includes changes that were not keyed yet."""
    if not is_held(rig):
        return
    put_back(rig)
    own, action, data = _own(rig), rig.m2m.held_action, rig.animation_data
    tweaking = data is not None and data.use_tweak_mode
    if data is not None:
        data.use_nla = own.use_nla
    if tweaking:
        data.use_tweak_mode = False
    replaced = is_overruled(rig) or (data is None and action is not None)  # or its animation was cleared
    if action is not None and not replaced:
        actions.assign(rig, action, own.slot)
        if not own.slot and actions.slot_name(rig):
            rig.animation_data.action_slot = None
    if data is not None and (tweaking or (own.tweaking and not replaced)):
        data.use_tweak_mode = True
    rig.m2m.held_action, rig.m2m.held_state = None, ""
    if replaced:
        keep(action)
    if layer is not None and not replaced and layer.id_data.frame_current_final == own.frame:
        layer.update()
        _write(rig, own)


@contextmanager
def released(rig: bpy.types.Object | None, scene: bpy.types.Scene) -> Iterator[None]:
    """The rig as its own for a moment, if a preview holds it."""
    if rig is None or not is_held(rig) or is_overruled(rig):
        yield
        return
    own = _own(rig)
    release(rig)
    try:
        yield
    finally:
        hold(rig, scene)
        cover(rig, own.properties, own.placement is not None)
