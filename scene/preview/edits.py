"""Telling the user's edits from what the preview wrote, and making them to the stash too."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ..animation import actions
from ..animation.channels import COLUMNS, REST_ROW, object_row, read_property, read_rows
from .record import mode_names, read_record, write_record, write_row
from .renames import follow_bones, follow_constraints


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


def read_values(rig: bpy.types.Object) -> Values:
    properties = [read_property(rig, path, index) or 0 for path, index, _ in read_record(rig).properties]
    return Values(np.vstack([read_rows(rig), object_row(rig)]), np.array(properties, float))


def _converted(item: Any, row: Array, earlier_mode: str) -> Array:
    """The row of a bone or object, as Blender would have left it on changing to the present rotation mode."""
    mode, present = item.rotation_mode, object_row(item)
    item.rotation_mode = earlier_mode
    write_row(item, row)
    item.rotation_mode = mode
    converted = object_row(item)
    write_row(item, present)
    return converted


def _edits(rig: bpy.types.Object, shown: Values, now: Values) -> tuple[Array, Array]:
    """Which rows' channels and which properties the user has changed, as masks."""
    record, data = read_record(rig), rig.animation_data
    rows, properties = now.rows != shown.rows, now.properties != shown.properties
    rows[-1] &= record.placement is not None
    if data is not None and (
        (data.action and not actions.is_corrections(data.action)) or data.use_nla
    ):  # keys posed it
        return rows & False, properties & False
    if data is not None and (rows.any() or properties.any()):
        driven = {(curve.data_path, curve.array_index) for curve in data.drivers}
        properties &= np.array([(path, index) not in driven for path, index, _ in record.properties], bool)
        for data_path, index in driven:
            bone, channel = actions.split_path(data_path)
            if channel in COLUMNS and (bone is None or bone in record.bones):
                rows[-1 if bone is None else record.bones.index(bone), COLUMNS[channel]][index : index + 1] = False
    return rows, properties


def is_posed(rig: bpy.types.Object, shown: Values) -> bool:
    """Whether the user has changed a bone since the preview left it as `shown`."""
    return follow_bones(rig) and bool(_edits(rig, shown, read_values(rig))[0][:-1].any())


def follow_edits(rig: bpy.types.Object, shown: Values | None = None) -> tuple[bool, bool]:
    """Make the user's edits to what is held as well. Whatever differs from `shown` is an edit.

    Returns whether the pose changed, and whether the object's channels did.
    """
    shown = shown if follow_bones(rig) else None
    follow_constraints(rig)
    record, modes = read_record(rig), mode_names(rig)
    earlier = np.array([*record.rows, record.placement or REST_ROW], np.float32)
    rows, properties = earlier.copy(), record.properties
    shown = shown and replace(shown, rows=shown.rows.copy())
    for index, (before, mode) in enumerate(zip(record.modes, modes, strict=False)):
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
    is_reposed = bool(changed[:-1].any()) or list(map(tuple, properties)) != list(map(tuple, record.properties))
    if is_reposed or changed[-1] or modes != record.modes:
        placement = record.placement and rows[-1].tolist()
        write_record(
            rig, replace(record, rows=rows[:-1].tolist(), placement=placement, properties=properties, modes=modes)
        )
    return is_reposed, bool(changed[-1])
