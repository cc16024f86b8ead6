"""Setting a rig's own animation aside for a preview, and giving it back.

All of it is stored on the object, so that undo, a duplicate or an autosave carries what is needed to give it back.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...properties.keeping import keep
from ..animation import actions
from ..animation.channels import (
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
from ..clips.sharing import separate_corrections
from ..people import shape_keys
from .edits import follow_edits
from .record import Record, bone_lengths, constraint_names, mode_names, read_record, write_record, write_row

_DELTAS = [
    (name, index)
    for name, width in (("delta_location", 3), ("delta_rotation_euler", 3), ("delta_rotation_quaternion", 4))
    for index in range(width)
]


def is_held(rig: bpy.types.Object) -> bool:
    return bool(rig.m2m.held_state)


def is_moved(rig: bpy.types.Object) -> bool:
    """Whether a preview moves the object itself."""
    return is_held(rig) and read_record(rig).placement is not None


def is_overruled(rig: bpy.types.Object) -> bool:
    """Whether a held rig has since been given an action: by hand, by a new key, or by NLA tweak mode."""
    data = rig.animation_data
    return data is not None and data.action is not None and is_held(rig) and not has_corrections_attached(rig)


def has_corrections_attached(rig: bpy.types.Object) -> bool:
    data = rig.animation_data
    return data is not None and data.action is not None and actions.is_corrections(data.action) and is_held(rig)


def attach_corrections(rig: bpy.types.Object) -> None:
    """Make a held rig's corrections its active action, so that the animation editors show their keys."""
    wanted = rig.m2m.corrections if rig.m2m.corrections and actions.is_corrections(rig.m2m.corrections) else None
    if is_held(rig) and not is_overruled(rig) and wanted != (rig.animation_data and rig.animation_data.action):
        if wanted:
            separate_corrections(rig)  # the editors change them in place
        actions.assign(rig, wanted and rig.m2m.corrections)


def detach_corrections(rig: bpy.types.Object) -> None:
    if has_corrections_attached(rig):
        rig.animation_data.action = None


def hold(rig: bpy.types.Object, scene: bpy.types.Scene) -> None:
    data = rig.animation_data
    if not is_held(rig):
        tweaking = data is not None and data.use_tweak_mode
        if tweaking:
            data.use_tweak_mode = False  # Blender lets no action go in tweak mode
        pose = rig.pose.bones.keys(), bone_lengths(rig), read_rows(rig).tolist(), scene.frame_current_final
        playback = actions.slot_name(rig), data is None or data.use_nla, tweaking
        write_record(rig, Record(*pose, *playback, modes=mode_names(rig), constraints=constraint_names(rig)))
        if data is not None and data.action is not None:
            rig.m2m.held_action, data.action = data.action, None
    if data is not None and data.use_nla:
        data.use_nla = False


def cover(rig: bpy.types.Object, addresses: Sequence[Sequence[Any]], moves_object: bool) -> None:
    """Also keep these properties (data path, index) and the object's transform. Their own values must be in place."""
    record = read_record(rig)
    covered = dict.fromkeys([(path, index) for path, index, *_ in addresses] + _DELTAS * moves_object)
    shape_keys.set_aside(rig, (path for path, _ in covered))
    values = [(path, index, read_property(rig, path, index)) for path, index in covered]
    properties = [item for item in values if item[2] is not None]
    placement = object_row(rig).tolist() if moves_object else None
    if (properties, placement) != (list(map(tuple, record.properties)), record.placement):
        write_record(rig, replace(record, properties=properties, placement=placement))


@contextmanager
def travel_in_deltas(rig: bpy.types.Object) -> Iterator[None]:
    """A location and rotation that are set inside end up in the delta transform.

    The object's own channels then stay the user's, whether typed or dragged.
    """
    mode, before = rig.rotation_mode, object_row(rig)
    yield
    after, channel, location = object_row(rig), rotation_channel(mode), COLUMNS["location"]
    for data_path, index, value in read_record(rig).properties:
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
    _write(rig, read_record(rig))


def _write(rig: bpy.types.Object, record: Record) -> None:
    write_rows(rig, np.array(record.rows, np.float32).reshape(-1, len(REST_ROW)))
    for data_path, index, value in record.properties:
        write_property(rig, data_path, index, value)
    if record.placement is not None:
        write_row(rig, record.placement)


def release(rig: bpy.types.Object, layer: bpy.types.ViewLayer | None = None) -> None:
    """Give everything back. With a view layer to evaluate, that includes changes that were not keyed yet."""
    if not is_held(rig):
        return
    detach_corrections(rig)
    put_back(rig)
    shape_keys.give_back(rig)
    record, action, data = read_record(rig), rig.m2m.held_action, rig.animation_data
    tweaking = data is not None and data.use_tweak_mode
    if data is not None:
        data.use_nla = record.use_nla
    if tweaking:
        data.use_tweak_mode = False
    replaced = is_overruled(rig) or (data is None and action is not None)  # or its animation was cleared
    if action is not None and not replaced:
        actions.assign(rig, action, record.slot)
        if not record.slot and actions.slot_name(rig):
            rig.animation_data.action_slot = None
    if data is not None and (tweaking or (record.tweaking and not replaced)):
        data.use_tweak_mode = True
    rig.m2m.held_action, rig.m2m.held_state = None, ""
    if replaced:
        keep(action)
    if layer is not None and not replaced and layer.id_data.frame_current_final == record.frame:
        layer.update()
        _write(rig, record)


@contextmanager
def released(rig: bpy.types.Object | None, scene: bpy.types.Scene) -> Iterator[None]:
    """The rig as its own for a moment, if a preview holds it."""
    if rig is None or not is_held(rig) or is_overruled(rig):
        yield
        return
    record = read_record(rig)
    release(rig)
    try:
        yield
    finally:
        hold(rig, scene)
        cover(rig, record.properties, record.placement is not None)
