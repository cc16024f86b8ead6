"""The set-up's pins, ranges, contacts and ground, read into the solver's `Direction`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...core.direction import ContactEdit, Direction, FrameRange, Pin, Terrain
from ...core.errors import UserError
from ...core.maths.arrays import Array
from ...core.maths.filters import smoothstep
from ...core.memo import Memo
from ...core.rig.armature import no_bone
from ...core.settings import GaitChoice
from ...core.solver.channels.controls import pinned_point
from ..animation.actions import bones_keyed
from ..animation.armatures import nearest_joint, world_matrix
from ..animation.object_paths import world_positions
from ..animation.sampling import moves_by_itself
from .ground import read_ground
from .inputs import Target, Timing

_HOLD_SECONDS = 0.08  # a pin has its full weight this long before and after, since the solve smooths over time


def exists(item: bpy.types.Object | None) -> bool:
    """An object that was deleted lingers for as long as a set-up points at it."""
    return item is not None and bool(item.users_collection or item.use_fake_user)


def ground_of(target: bpy.types.Object) -> bpy.types.Object | None:
    return target.m2m.ground if exists(target.m2m.ground) else None


def pins_of(target: bpy.types.Object) -> list[Any]:
    """A row that is half filled in is being worked on."""
    return [row for row in target.m2m.pins if row.bone and exists(row.object)]


def objects_of(target: bpy.types.Object) -> list[bpy.types.Object]:
    return [row.object for row in pins_of(target)] + [item for item in [ground_of(target)] if item]


def faults(target: bpy.types.Object) -> Iterator[str]:
    """What is wrong with the rows. Cheap enough to ask while drawing."""
    setup, pins = target.m2m, pins_of(target)
    for kind, rows in (("pin", pins), ("range", setup.ranges), ("contact", setup.contacts)):
        for row in rows:
            if row.frame_end < row.frame_start:
                yield f"A {kind} ends on frame {row.frame_end}, before it starts on frame {row.frame_start}."
            if kind != "range" and row.bone and row.bone not in target.data.bones:
                yield no_bone(target.name, row.bone)
    for row in pins:
        if row.object == target:
            yield f'"{row.bone}" is pinned to the target itself. Choose another object.'
    for bone in sorted(bones_keyed(setup.corrections)) if setup.corrections else ():
        if bone not in target.data.bones:
            yield f'{no_bone(target.name, bone)} The corrections "{setup.corrections.name}" have keys for it.'
    for row in setup.ranges:
        if row.example and all(example.action != row.example for example in setup.examples):
            yield f'A range uses "{row.example.name}", which is not one of the examples.'


def directed_frames(target: bpy.types.Object) -> tuple[int, ...]:
    """The first and last frame of each stretch that the animator has taken over, one after the other."""
    setup = target.m2m
    spans = [(row.frame_start - row.ease, row.frame_end + row.ease) for row in pins_of(target)]
    spans += [(row.frame_start, row.frame_end) for row in (*setup.ranges, *setup.contacts)]
    spans += [setup.corrections.frame_range] if setup.corrections else []
    return tuple(round(frame) for span in spans for frame in span)


class DirectionReader:
    """A part that has not changed is the same object as before, which is how the solver knows."""

    def __init__(self) -> None:
        self._memo = Memo()
        self.pin_frames: list[slice] = []  # those that each pin of the last direction names, without its easing
        self._edits: dict[int, int] = {}  # how often each object was edited, by its session_uid

    def forget(self, uid: int) -> None:
        """The object's keys, constraints or mesh were edited."""
        self._edits[uid] = self._edits.get(uid, 0) + 1

    def _state(self, item: bpy.types.Object) -> tuple[Any, ...]:
        place = None if moves_by_itself(item) else world_matrix(item).tobytes()
        return item.session_uid, self._edits.get(item.session_uid), place

    def read(self, target: bpy.types.Object, scene: bpy.types.Scene, solved: Target, timing: Timing) -> Direction:
        if fault := next(faults(target), None):
            raise UserError(fault)
        setup, rig, first = target.m2m, solved.library.rig, timing.first
        pins, self.pin_frames = [], []
        names: set[Any] = {"ground"}
        for row in pins_of(target):
            joint, frames = nearest_joint(rig, row.bone), (row.frame_start, row.frame_end, row.ease)
            bone, offset = rig.bone_index(row.bone), (0.0, 0.0, 0.0)
            point = (
                None if row.look_at else pinned_point(rig, solved.library.anatomy.stance, solved.keying.wiring, bone)
            )
            point, control = point or (joint, offset), bone if point else -1
            name = (self._state(row.object), point, control, frames, row.look_at)
            names.add(name)
            read = partial(_pin, row, point, control, scene, timing, solved.upright)
            if (pin := self._memo.keep(name, (timing, solved.library), read)).weights.any():
                pins.append(pin)
                self.pin_frames.append(slice(max(row.frame_start - first, 0), max(row.frame_end - first + 1, 0)))
        self._memo.retain(names)
        examples = [row.action for row in setup.examples if row.action]
        ranges = [
            FrameRange(
                row.frame_start - first,
                row.frame_end - first,
                row.follow if row.use_follow else None,
                examples.index(row.example) if row.example else -1,
                None if row.gait == "CLIP" else GaitChoice(row.gait),
            )
            for row in setup.ranges
        ]
        contacts = [
            ContactEdit(_limb_joint(solved, row.bone), row.frame_start - first, row.frame_end - first, row.is_down)
            for row in setup.contacts
            if row.bone
        ]
        terrain = self.terrain(target, scene, solved)
        return Direction(tuple(pins), tuple(ranges), tuple(contacts), terrain, setup.patch_size * timing.fps / 30)

    def terrain(self, target: bpy.types.Object, scene: bpy.types.Scene, solved: Target) -> Terrain | None:
        if (ground := ground_of(target)) is None:
            return None
        size = solved.library.anatomy.leg_length
        read = partial(read_ground, ground, scene, size, solved.upright)
        return self._memo.keep("ground", (self._state(ground), size, solved.upright.tobytes()), read)


def _limb_joint(solved: Target, bone: str) -> int:
    anatomy, joint = solved.library.anatomy, nearest_joint(solved.library.rig, bone)
    if not any(joint in anatomy.skeleton.subtree(limb.joints[0]) for limb in anatomy.limbs):
        raise UserError(f'A contact is on "{bone}", which is on no leg or arm.')
    return joint


def pin_weights(row: Any, frames: Array, fps: float) -> Array:
    held = min(round(_HOLD_SECONDS * fps), row.ease // 2)
    outside = np.maximum(row.frame_start - frames, frames - row.frame_end)
    return smoothstep(1 - (outside - held) / (row.ease - held + 1)).astype(np.float32)


def _pin(
    row: Any, point: tuple[int, tuple[float, ...]], control: int, scene: bpy.types.Scene, timing: Timing, upright: Array
) -> Pin:
    frames = timing.first + np.arange(timing.count)
    weights = pin_weights(row, frames, timing.fps)
    points = np.zeros((timing.count, 3), np.float32)
    if weights.any():
        points[weights > 0] = world_positions(row.object, scene, frames[weights > 0]) @ upright.T
    if not np.isfinite(points).all():
        raise UserError(f'The place of "{row.object.name}" is not a number.')
    return Pin(point[0], points, weights, row.look_at, point[1], control)
