"""Corrections: the animator's keys, as an additive layer over the result.

Locations add, scales multiply, and a rotation follows the result's, about the bone's own axes. A curve of any other
property replaces the result's.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import bpy
import numpy as np

from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...properties.keeping import keep
from ..animation import actions
from ..animation.actions import Curve
from ..animation.channels import (
    COLUMNS,
    REST_ROW,
    Keys,
    from_matrices,
    object_row,
    read_property,
    rotation_channel,
    to_matrices,
)
from ..clips.sharing import separate_corrections

Channel = tuple[str, str]  # a bone, and "location", "scale" or one of its rotations


class Corrections:
    """It holds F-curves, so it must not outlive the call that it was made for."""

    def __init__(self, target: bpy.types.Object) -> None:
        self._keys, self._bones = Keys(target, target.m2m.corrections), target.pose.bones
        self.channels: dict[Channel, list[bpy.types.FCurve]] = {}
        for curve in self._keys.bones.values():
            bone, channel = actions.split_path(curve.data_path)
            if bone is not None and channel in channels_of(self._bones[bone]):
                self.channels.setdefault((bone, channel), []).append(curve)
        self.others = {at: curve for at, curve in self._keys.others.items() if read_property(target, *at) is not None}

    def over(self, channel: Channel, base: Array, frames: Array) -> Array:
        """`base` (frames, components) with the correction on top."""
        bone, name = channel
        offsets = np.tile(REST_ROW[COLUMNS[name]], (len(frames), 1))
        for curve in self.channels[channel]:
            offsets[:, curve.array_index] = self.values(curve, frames)
        if name == "location":
            return base + offsets
        if name == "scale":
            return base * offsets
        mode = self._bones[bone].rotation_mode
        return from_matrices(to_matrices(base, mode) @ to_matrices(offsets, mode), mode)

    def values(self, curve: bpy.types.FCurve, frames: Array) -> Array:
        return self._keys.values(curve, frames)


def channels_of(bone: bpy.types.PoseBone) -> tuple[str, str, str]:
    return "location", rotation_channel(bone.rotation_mode), "scale"


def corrected(target: bpy.types.Object, curves: Iterable[Curve], frames: Array) -> Iterator[Curve]:
    """A bake's curves with the target's corrections. The target's own pose must be in place."""
    layer = Corrections(target)
    bases = {
        (bone, name): np.tile(object_row(target.pose.bones[bone])[COLUMNS[name]], (len(frames), 1))
        for bone, name in layer.channels
    }
    for curve in curves:
        bone, name = actions.split_path(curve.data_path)
        if (base := bases.get((bone or "", name))) is not None:
            base[:, curve.index] = np.interp(frames, curve.frames, curve.values)
        elif (curve.data_path, curve.index) not in layer.others:
            yield curve
    for (bone, name), base in bases.items():
        for index, values in enumerate(layer.over((bone, name), base, frames).T):
            yield Curve(actions.bone_path(bone, name), index, bone, frames, values)
    for (path, index), source in layer.others.items():
        is_switch = not isinstance(read_property(target, path, index), float)
        group = actions.split_path(path)[0] or "Properties"
        yield Curve(path, index, group, frames, layer.values(source, frames), is_switch)


def key_pose(target: bpy.types.Object, channel: Channel, frame: float, base: Array, wanted: Array) -> None:
    """Key the correction that takes a channel from `base` to `wanted`."""
    bone, name = channel
    if name == "location":
        offsets = wanted - base
    elif name == "scale":
        offsets = wanted / np.where(base == 0, 1, base)
    else:
        mode = target.pose.bones[bone].rotation_mode
        start, end = to_matrices(np.stack([base, wanted]), mode)
        # From no rotation, so that the key takes the short way round.
        offsets = from_matrices(np.stack([rot.IDENTITY, start.T @ end]), mode)[1]
    for index, value in enumerate(offsets.tolist()):
        set_key(target, actions.bone_path(bone, name), index, frame, value)


def key_zero(target: bpy.types.Object, bones: Iterable[str], frame: float) -> None:
    """Key "no correction" on these bones."""
    for bone in bones:
        for name in channels_of(target.pose.bones[bone]):
            for index, value in enumerate(REST_ROW[COLUMNS[name]].tolist()):
                set_key(target, actions.bone_path(bone, name), index, frame, value)


def editable_corrections(target: bpy.types.Object) -> bpy.types.Action:
    """The open clip's corrections, which no other clip or rig uses. They are made if need be."""
    setup = target.m2m
    if setup.corrections is None or setup.corrections.library:
        action = setup.corrections.copy() if setup.corrections else bpy.data.actions.new(f"{target.name}_Corrections")
        keep(action)
        actions.mark_as_corrections(action)
        setup.corrections = action
    separate_corrections(target)
    return setup.corrections


def set_key(target: bpy.types.Object, data_path: str, index: int, frame: float, value: float) -> None:
    action = editable_corrections(target)
    actions.ensure_curve(action, target, data_path, index).keyframe_points.insert(frame, value)
    action.update_tag()
