"""Solved channels as Blender's numbers: written onto the pose for a preview, or gathered into curves for a bake."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.motion.root_track import Track, flat, raised
from ...core.rig.armature import Channels, similarity
from ...core.solver.channels.from_pose import LOCATION, ROTATION, SCALE, ChannelSolver
from ...core.steps import Steps
from ..animation.actions import Curve, bone_path, fill_steps, split_path
from ..animation.armatures import gather, parent_matrix, pose_order
from ..animation.channels import (
    COLUMNS,
    REST_ROW,
    Property,
    from_matrices,
    object_row,
    rotation_channel,
    rotation_modes,
    to_matrices,
    write_property,
)

_CURVES_A_STEP = 16
_STILL = 2e-7  # relative: a channel that changes less gets its first and last key only


def rotation_rows(turns: Array, modes: Sequence[str]) -> Array:
    """(frames, bones, 3, 3) as the rotation columns of those bones' rows."""
    rows = np.tile(REST_ROW, (*turns.shape[:2], 1))
    for mode in set(modes):
        chosen, columns = np.flatnonzero([bone_mode == mode for bone_mode in modes]), COLUMNS[rotation_channel(mode)]
        if mode == "AXIS_ANGLE":
            vectors = rot.to_vector(turns[:, chosen]) + np.array([0, 1e-12, 0], np.float32)
            rows[:, chosen, columns] = np.concatenate([rot.length(vectors)[..., None], rot.unit(vectors)], axis=-1)
        elif mode == "QUATERNION":
            rows[:, chosen, columns] = rot.to_quaternion(turns[:, chosen])
        else:
            rows[:, chosen, columns] = rot.to_euler(turns[:, chosen], mode)
    return rows[..., COLUMNS["rotation_quaternion"].start :]


@dataclass(frozen=True, eq=False)
class Mover:
    """Carries the travel on the armature object."""

    mode: str
    home: complex
    to_parent: Array  # (3, 3): world directions as the object's location channels have them
    origin: complex  # in the world
    location: Array  # (3,)
    frame: Array  # (3, 3): the world orientation that the object's rotation channels start from
    turn: Array  # (3, 3)

    @staticmethod
    def of(target: bpy.types.Object, standing: Array, home: complex) -> Mover:
        row, mode = object_row(target), target.rotation_mode
        turn = to_matrices(row[None, COLUMNS[rotation_channel(mode)]], mode)[0]
        to_parent, now = (
            np.linalg.inv(parent_matrix(target))[:3, :3],
            parent_matrix(target) @ np.array(target.matrix_basis),
        )
        frame = rot.unit(similarity(now)[:3, :3]) * np.sign(row[COLUMNS["scale"]]) @ turn.T
        turn = frame.T @ (rot.unit(similarity(standing)[:3, :3]) * np.sign(row[COLUMNS["scale"]]))
        location = row[COLUMNS["location"]] + to_parent @ (standing - now)[:3, 3]
        return Mover(mode, home, to_parent, complex(flat(standing[:3, 3])), location, frame, turn)

    def channels(self, root: Track, heights: Array | float) -> tuple[Array, Array]:
        moves = root.to_world(np.full(len(root.path), self.origin - self.home)) - self.origin
        turns = self.frame.T @ rot.about_z(root.heading) @ self.frame @ self.turn
        return self.location + raised(moves, heights) @ self.to_parent.T, turns.astype(np.float32)


class Layout:
    """Which of the target's channels are written. The object, if it moves, is one more bone at the end."""

    def __init__(
        self, target: bpy.types.Object, solver: ChannelSolver, properties: Sequence[Property], mover: Mover | None
    ) -> None:
        modes = rotation_modes(target)
        self.name, self.properties, self.mover = target.name, tuple(properties), mover
        self.names = [solver.library.rig.bones.names[bone] for bone in solver.bones]
        self.modes = [modes[bone] for bone in solver.bones] + ([mover.mode] if mover else [])
        self.written = np.vstack([solver.written, *([[True, True, False]] if mover else [])])
        self._writes = []
        places, count = pose_order(target)[solver.bones], len(self.names)
        for channel, columns in COLUMNS.items():
            kind = {"location": LOCATION, "scale": SCALE}.get(channel, ROTATION)
            in_mode = [kind != ROTATION or rotation_channel(mode) == channel for mode in self.modes[:count]]
            if len(chosen := np.flatnonzero(self.written[:count, kind] & np.array(in_mode, bool))):
                self._writes.append((channel, columns, chosen, places[chosen]))

    @property
    def standing(self) -> tuple[float, ...] | None:
        """What an action must remember of an object that it moves: that object's own channels."""
        if self.mover is None:
            return None
        turn = rotation_rows(self.mover.turn[None, None].astype(np.float32), [self.mover.mode])[0, 0]
        return (*self.mover.location.tolist(), 1.0, 1.0, 1.0, *turn.tolist())

    def has_channels_of(self, other: Layout) -> bool:
        same = (self.names, self.modes, self.properties) == (other.names, other.modes, other.properties)
        return same and np.array_equal(self.written, other.written)

    def with_object(self, channels: Channels, root: Track, heights: Array | float = 0.0) -> Channels:
        """`heights` are those of the ground under the root."""
        if not all(np.isfinite(part.sum()) for part in vars(channels).values()):
            raise UserError(f'The result on "{self.name}" is not a number. Look for bones of no length or no scale.')
        if self.mover is None:
            return channels
        locations, turns = self.mover.channels(root, heights)
        return Channels(
            np.concatenate([channels.locations, locations[:, None]], axis=1, dtype=np.float32),
            np.concatenate([channels.rotations, turns[:, None]], axis=1),
            np.concatenate([channels.scales, np.ones((len(turns), 1, 3), np.float32)], axis=1),
            channels.properties,
        )

    def rows(self, channels: Channels) -> Array:
        """(frames, bones, 17)"""
        return np.concatenate(
            [channels.locations, channels.scales, rotation_rows(channels.rotations, self.modes)], axis=2
        )

    def write(self, target: bpy.types.Object, rows: Array, properties: Array) -> None:
        bones = target.pose.bones
        for channel, columns, chosen, places in self._writes:
            values = gather(bones, channel, columns.stop - columns.start)
            values[places] = rows[chosen, columns]
            bones.foreach_set(channel, values.ravel())
        for item, value in zip(self.properties, properties.tolist(), strict=True):
            write_property(target, item.data_path, item.index, value)
        if self.mover is not None:
            for channel in ("location", rotation_channel(self.mover.mode)):
                setattr(target, channel, rows[-1, COLUMNS[channel]])
        target.update_tag(refresh={"OBJECT"})


class Recording:
    """Solved frames, kept compactly until they become curves."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._parts: list[tuple[Array, ...]] = []
        self.frames = 0

    def add(self, channels: Channels) -> None:
        written, self.frames = self.layout.written, self.frames + len(channels)
        locations, scales = channels.locations[:, written[:, LOCATION]], channels.scales[:, written[:, SCALE]]
        self._parts.append(
            (locations, rot.to_quaternion(channels.rotations[:, written[:, ROTATION]]), scales, channels.properties)
        )

    def take_curves(self, frames: Array) -> Iterator[Curve]:
        """Empties the recording as it goes, so that a long one and its keys are never in memory together."""
        layout = self.layout
        locations, quaternions, scales, properties = map(np.concatenate, zip(*self._parts, strict=True))
        tables = [_by_bone(table) for table in (locations, rot.unroll_quaternions(quaternions), scales)]
        del locations, quaternions, scales, self._parts[:]
        ends = slice(None, None, max(1, len(frames) - 1))
        for bone, kind in np.argwhere(layout.written).tolist():
            name, mode = layout.names[bone] if bone < len(layout.names) else None, layout.modes[bone]
            channel = {LOCATION: "location", ROTATION: rotation_channel(mode), SCALE: "scale"}[kind]
            values, moves = tables[kind].popleft()
            if kind == ROTATION and mode != "QUATERNION":
                values = from_matrices(rot.from_quaternion(values), mode)
            path, keys = channel if name is None else bone_path(name, channel), slice(None) if moves else ends
            for index, column in enumerate(values[keys].T):
                yield Curve(path, index, name or "Object Transforms", frames[keys], column)
        for item, (values, moves) in zip(layout.properties, _by_bone(properties[..., None]), strict=True):
            keys, group = slice(None) if moves else ends, split_path(item.data_path)[0] or "Properties"
            yield Curve(item.data_path, item.index, group, frames[keys], values[keys, 0], item.is_switch)


def _by_bone(table: Array) -> deque[tuple[Array, bool]]:
    """(frames, bones, columns) as each bone's own array, and whether it moves."""
    moves = np.ptp(table, axis=0).max(axis=1) > _STILL * np.abs(table[0]).max(axis=1)
    return deque(zip(map(np.copy, table.swapaxes(0, 1)), moves.tolist(), strict=True))


def action_steps(target: bpy.types.Object, name: str, curves: Iterable[Curve]) -> Steps[tuple[bpy.types.Action, str]]:
    """A new action that is kept in the file, and its keys' digest. If the work is stopped, it is gone again."""
    action, digest = bpy.data.actions.new(name), 0
    try:
        for number, checksum in enumerate(fill_steps(action, target, curves)):
            digest += checksum
            if number % _CURVES_A_STEP == 0:
                yield None
    except BaseException:
        bpy.data.actions.remove(action)
        raise
    action.use_fake_user = True
    return action, str(digest)
