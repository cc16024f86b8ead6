"""A take in progress: the target as it was shown, and the performance that drove it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import chain

import bpy
import numpy as np

from ...core.live.vmc import MOST_EXPRESSIONS
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.rig.armature import MAX_FRAMES, Channels, Rig
from ...core.rig.skeleton import Motion
from ...core.steps import finish
from ..animation import actions
from ..animation.bake_record import BakeRecord
from ..people.face import face_keys
from ..transfer.pose_writer import Layout, Recording, action_steps


class Take:
    """It holds arrays, never Blender's data."""

    def __init__(self, layout: Layout, source_uid: int, rig: Rig, fps: float) -> None:
        self._shown, self.source_uid, self.rig, self.fps = Recording(layout), source_uid, rig, fps
        self._bones: list[Array] = []
        self._faces: list[Array] = []  # each frame's weights, of the expressions that were known by then
        self._expressions: dict[str, None] = {}

    def __len__(self) -> int:
        return self._shown.frames

    def has_room_for(self, layout: Layout, rig: Rig, fps: float) -> bool:
        is_same_source = (rig.bones.names, fps) == (self.rig.bones.names, self.fps)
        return is_same_source and self._shown.layout.has_channels_of(layout) and len(self) < MAX_FRAMES

    def add(self, channels: Channels, bones: Motion, face: Mapping[str, float]) -> None:
        self._shown.add(channels)
        self._bones.append(np.hstack([bones.positions[0], rot.to_quaternion(bones.rotations[0])], dtype=np.float32))
        for name, weight in face.items():
            if weight and len(self._expressions) < MOST_EXPRESSIONS:
                self._expressions[name] = None
        self._faces.append(np.array([face.get(name, 0) for name in self._expressions], np.float32))

    def bones(self) -> Array:
        """(bones, frames, 7): the source's positions and quaternions in the world."""
        return np.stack(self._bones, axis=1)

    def expressions(self) -> dict[str, Array]:
        """The weight on each frame, of those that were ever shown."""
        weights = np.zeros((len(self), len(self._expressions)), np.float32)
        for row, face in zip(weights, self._faces, strict=True):
            row[: len(face)] = face
        return dict(zip(self._expressions, weights.T, strict=True))

    def write(self, target: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Action:
        """A new action of the target, from the scene's first frame. The take can go on."""
        frames, layout = np.arange(len(self)) * actions.scene_fps(scene) / self.fps, self._shown.layout
        curves = deepcopy(self._shown, {id(layout): layout}).take_curves(scene.frame_start + frames)
        curves = chain(curves, self._face_curves(target, scene.frame_start + frames))
        shown, digest = finish(action_steps(target, f"{target.name}_Take", curves))
        BakeRecord(live=True, standing=layout.standing, digest=digest).store(shown)
        return shown

    def _face_curves(self, target: bpy.types.Object, frames: Array) -> Iterator[actions.Curve]:
        face = face_keys(self.expressions(), target, len(self))
        for shape, values in zip(face.properties, face.values.T, strict=True):
            yield actions.Curve(shape.data_path, shape.index, "Properties", frames, values)
