"""Pose channels out of F-curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.rig.armature import Channels
from . import actions
from .armatures import gather, pose_order
from .fcurves import evaluate, evaluate_all
from .key_data import KeyData, key_points
from .remembering import readings_of

# Where each transform channel sits in a bone's row of numbers.
COLUMNS = {
    "location": slice(0, 3),
    "scale": slice(3, 6),
    "rotation_quaternion": slice(6, 10),
    "rotation_euler": slice(10, 13),
    "rotation_axis_angle": slice(13, 17),
}
REST_ROW = np.array([0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0], np.float32)
_LARGEST = 1e12  # a key beyond this is damage, not animation
_CHUNK = 200_000  # bone-frames converted at a time, to bound the temporaries


@dataclass(frozen=True)
class Property:
    """A keyed value that is not a transform: a custom property, a constraint's influence."""

    data_path: str
    index: int
    is_switch: bool
    default: float


def rotation_channel(mode: str) -> str:
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(mode, "rotation_euler")


def read_rows(rig: bpy.types.Object) -> Array:
    """(bones, 17): the current value of every transform channel, in the pose bones' order."""
    return np.hstack([gather(rig.pose.bones, name, at.stop - at.start) for name, at in COLUMNS.items()])


def write_rows(rig: bpy.types.Object, rows: Array) -> None:
    for name, at in COLUMNS.items():
        rig.pose.bones.foreach_set(name, np.ascontiguousarray(rows[:, at], np.float32).ravel())
    rig.update_tag(refresh={"OBJECT"})  # which poses it anew without copying its armature too


def object_row(item: bpy.types.Object) -> Array:
    return np.array([value for name in COLUMNS for value in getattr(item, name)], np.float32)


def rotation_modes(rig: bpy.types.Object) -> list[str]:
    """In the armature's order."""
    modes = [bone.rotation_mode for bone in rig.pose.bones]
    return [modes[place] for place in pose_order(rig)]


def playing_curves(action: bpy.types.Action, rig: bpy.types.Object) -> list[bpy.types.FCurve]:
    curves = [curve for curve in actions.curves_of(action, rig) if not (curve.mute or curve.is_empty)]
    if any(group.mute for group in actions.groups_of(action, rig)):
        return [curve for curve in curves if curve.group is None or not curve.group.mute]
    return curves


class Keys:
    """An action's curves for one rig, sorted by what they animate."""

    def __init__(self, rig: bpy.types.Object, action: bpy.types.Action | None) -> None:
        self._action, self.name = action, action.name if action else rig.name
        self.bones: dict[tuple[int, int], bpy.types.FCurve] = {}  # by bone and column
        self.object: dict[int, bpy.types.FCurve] = {}
        self.others: dict[tuple[str, int], bpy.types.FCurve] = {}
        places = {name: place for place, name in enumerate(rig.data.bones.keys())}
        for curve in playing_curves(action, rig) if action else ():
            bone, channel = actions.split_path(curve.data_path)
            if (columns := COLUMNS.get(channel)) is None:
                self.others[curve.data_path, curve.array_index] = curve
            elif (column := columns.start + curve.array_index) < columns.stop:
                if bone is None:
                    self.object[column] = curve
                elif bone in places:
                    self.bones[places[bone], column] = curve

    @staticmethod
    def of(rig: bpy.types.Object, action: bpy.types.Action | None) -> Keys:
        """Sorted once in a job."""
        if action is None:
            return Keys(rig, None)
        return readings_of(action).keep("curves", (rig.session_uid, action.name), lambda: Keys(rig, action))

    @cached_property
    def cells(self) -> Array:
        """(curves, 2): the keys of `bones`."""
        return np.fromiter(chain.from_iterable(self.bones), int).reshape(-1, 2)

    def values(self, curve: bpy.types.FCurve, frames: Array) -> Array:
        values = evaluate(curve, frames)
        if not np.abs(values).max() < _LARGEST:
            frame = frames[np.argmin(np.abs(values) < _LARGEST)]
            owner = actions.split_path(curve.data_path)[0] or curve.data_path
            raise UserError(
                f'"{self.name}" has a key on "{owner}" that is not a usable number, near frame {frame:.0f}.'
            )
        return values

    def channels(self, rows: Array, modes: Sequence[str], frames: Array, properties: Sequence[Property]) -> Channels:
        """`rows` (bones, 17) holds the values of the channels that have no curve."""
        count, bones = len(frames), len(rows)
        rotations = np.empty((count, bones, 3, 3), np.float32, order="F")
        locations, scales = np.empty_like(rotations[..., 0]), np.empty_like(rotations[..., 0])
        chunk, keys = max(1, _CHUNK // count), KeyData.of(self._action) if self._action else KeyData()
        cells, curves = self.cells, list(self.bones.values())
        for start in range(0, bones, chunk):
            part = slice(start, start + chunk)
            within = np.flatnonzero((start <= cells[:, 0]) & (cells[:, 0] < part.stop))
            keyed = evaluate_all([curves[cell] for cell in within.tolist()], frames, keys)
            for cell in within[~(np.abs(keyed).max(axis=1) < _LARGEST)].tolist():
                self.values(curves[cell], frames)  # raises, and names the bone and the frame
            values = np.repeat(rows[part, :, None], count, axis=2)
            values[cells[within, 0] - start, cells[within, 1]] = keyed
            values = values.transpose(2, 0, 1)
            locations[:, part], scales[:, part] = values[..., COLUMNS["location"]], values[..., COLUMNS["scale"]]
            for mode in set(modes[part]):
                chosen = np.flatnonzero([other == mode for other in modes[part]])
                rotations[:, start + chosen] = to_matrices(
                    values[..., COLUMNS[rotation_channel(mode)]][:, chosen], mode
                )
        others = np.empty((count, len(properties)), np.float32)
        for place, item in enumerate(properties):
            curve = self.others.get((item.data_path, item.index))
            others[:, place] = self.values(curve, frames) if curve else item.default
        return Channels(locations, rotations, scales, others)

    def object_matrices(self, item: bpy.types.Object, frames: Array) -> Array:
        """(frames, 4, 4): the object's `matrix_basis`, for an object with no delta transform."""
        values = np.tile(object_row(item), (len(frames), 1))
        for column, curve in self.object.items():
            values[:, column] = self.values(curve, frames)
        return row_matrices(values, item.rotation_mode)


def row_matrices(rows: Array, mode: str) -> Array:
    """(rows, 4, 4): each as `matrix_basis`."""
    turns = to_matrices(rows[:, None, COLUMNS[rotation_channel(mode)]], mode)
    return Channels(rows[:, None, COLUMNS["location"]], turns, rows[:, None, COLUMNS["scale"]], rows[:, :0]).matrices()[
        :, 0
    ]


def to_matrices(values: Array, mode: str) -> Array:
    if mode == "QUATERNION":
        return rot.from_quaternion(values)
    if mode == "AXIS_ANGLE":
        return rot.from_vector(rot.unit(values[..., 1:]) * values[..., :1])
    return rot.from_euler(values, mode)


def from_matrices(matrices: Array, mode: str) -> Array:
    """(frames, 3, 3) as the channels of a rotation mode, with no flip from frame to frame."""
    if mode not in ("QUATERNION", "AXIS_ANGLE"):
        return rot.unroll_euler(rot.to_euler(matrices, mode), mode)
    quaternions = rot.unroll_quaternions(rot.to_quaternion(matrices))
    if mode == "QUATERNION":
        return quaternions
    sines = rot.length(quaternions[:, 1:])
    # A frame with no turn has no axis of its own, and borrows its neighbour's.
    known = np.flatnonzero(sines > 1e-6)
    if not len(known):
        return np.tile(REST_ROW[COLUMNS["rotation_axis_angle"]], (len(sines), 1))
    lenders = known[np.maximum(np.searchsorted(known, np.arange(len(sines)), "right") - 1, 0)]
    axes = rot.unroll_quaternions(rot.unit(quaternions[lenders, 1:]))
    angles = 2 * np.unwrap(np.arctan2(rot.dot(axes, quaternions[:, 1:]), quaternions[:, 0]))
    return np.column_stack([angles, axes])


def read_property(rig: bpy.types.Object, data_path: str, index: int) -> Any:
    """The value at a curve's path, or None if the rig has no such number."""
    try:
        value = rig.path_resolve(data_path)
        value = value[index] if hasattr(value, "__len__") and not isinstance(value, str) else value
    except (ValueError, IndexError, KeyError):
        return None
    return value if isinstance(value, (bool, int, float)) else None


def write_property(rig: bpy.types.Object, data_path: str, index: int, value: float) -> None:
    current = read_property(rig, data_path, index)
    if current is None or current == value:
        return
    typed = value if isinstance(current, float) else type(current)(round(value))
    if hasattr(holder := rig.path_resolve(data_path), "__len__"):
        holder[index] = typed
    elif data_path.endswith('"]'):
        owner, _, key = data_path[:-2].rpartition('["')
        (rig.path_resolve(owner) if owner else rig)[bpy.utils.unescape_identifier(key)] = typed
    else:
        owner, _, name = data_path.rpartition(".")
        setattr(rig.path_resolve(owner) if owner else rig, name, typed)


def keyed_properties(rig: bpy.types.Object, examples: Sequence[Keys]) -> tuple[Property, ...]:
    """The rig's properties that the examples key. One keyed only to whole numbers is a switch, never averaged."""
    found = []
    for data_path, index in sorted({address for keys in examples for address in keys.others}):
        value = read_property(rig, data_path, index)
        if value is None or not data_path.startswith(("pose.bones[", '["')) or ".shape_keys." in data_path:
            continue
        curves = [keys.others[data_path, index] for keys in examples if (data_path, index) in keys.others]
        keyed = np.concatenate([key_points(curve)[:, 1] for curve in curves])
        is_switch = not isinstance(value, float) or bool(np.all(keyed == np.round(keyed)) and all(map(_holds, curves)))
        # The value on the rig now is whatever played last, so an example that lacks the curve takes a keyed one.
        found.append(Property(data_path, index, is_switch, float(keyed[0]) if len(keyed) else float(value)))
    return tuple(found)


def _holds(curve: bpy.types.FCurve) -> bool:
    """Whether the curve only ever jumps between its values."""
    points = curve.keyframe_points
    return all(
        key.co.y == after.co.y or key.interpolation == "CONSTANT" or after.co.x - key.co.x <= 1
        for key, after in zip(points, points[1:], strict=False)
    )
