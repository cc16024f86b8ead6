"""A take in progress: the target as it was shown, and the performance that drove it."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.live.vmc import MOST_EXPRESSIONS
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.rig.armature import MAX_FRAMES, Channels, Rig, similarity
from ...core.rig.skeleton import Motion
from ...core.steps import finish
from ..animation import actions
from ..animation.armatures import world_matrix
from ..animation.bake_record import BakeRecord
from ..files.plain_rig import affine, key_poses
from ..files.timing import FIRST_FRAME, retime
from ..transfer.pose_writer import Layout, Recording, action_steps


@dataclass(frozen=True)
class TakeActions:
    shown: bpy.types.Action  # the target's
    performed: bpy.types.Action | None  # the source's, unless that is gone


class Take:
    """It holds arrays, never Blender's data."""

    def __init__(self, layout: Layout, source_uid: int, rig: Rig, fps: float) -> None:
        self._shown, self._source_uid, self._rig, self._fps = Recording(layout), source_uid, rig, fps
        self._bones: list[Array] = []  # each frame's (bones, 7): positions and quaternions in the world
        self._faces: list[Array] = []  # each frame's weights, of the expressions that were known by then
        self._expressions: dict[str, None] = {}

    def __len__(self) -> int:
        return self._shown.frames

    def has_room_for(self, layout: Layout, rig: Rig, fps: float) -> bool:
        is_same_source = (rig.bones.names, fps) == (self._rig.bones.names, self._fps)
        return is_same_source and self._shown.layout.has_channels_of(layout) and len(self) < MAX_FRAMES

    def add(self, channels: Channels, bones: Motion, face: Mapping[str, float]) -> None:
        self._shown.add(channels)
        self._bones.append(np.hstack([bones.positions[0], rot.to_quaternion(bones.rotations[0])], dtype=np.float32))
        for name, weight in face.items():
            if weight and len(self._expressions) < MOST_EXPRESSIONS:
                self._expressions[name] = None
        self._faces.append(np.array([face.get(name, 0) for name in self._expressions], np.float32))

    def write(self, target: bpy.types.Object, scene: bpy.types.Scene) -> TakeActions:
        """New actions of the take so far, which can go on. The target's starts at the scene's first frame."""
        stretch, layout = actions.scene_fps(scene) / self._fps, self._shown.layout
        curves = deepcopy(self._shown, {id(layout): layout}).take_curves(
            scene.frame_start + stretch * np.arange(len(self))
        )
        shown, digest = finish(action_steps(target, f"{target.name}_Take", curves))
        BakeRecord(live=True, standing=layout.standing, digest=digest).store(shown)
        source = next((item for item in bpy.data.objects if item.session_uid == self._source_uid), None)
        if source is None or tuple(source.data.bones.keys()) != self._rig.bones.names:
            return TakeActions(shown, None)
        performed = self._key_performance(source)
        retime(performed, stretch)
        return TakeActions(shown, performed)

    def _key_performance(self, source: bpy.types.Object) -> bpy.types.Action:
        rig, to_armature = self._rig, np.linalg.inv(similarity(world_matrix(source)))
        poses = {
            name: (to_armature @ affine(rot.from_quaternion(rows[:, 3:]) @ axes * rig.scale, rows[:, :3])).astype("f")
            for name, axes, rows in zip(rig.bones.names, rig.axes, np.stack(self._bones, axis=1), strict=True)
        }
        action = key_poses("Take", source, poses, scaled=False)
        weights = np.zeros((len(self), len(self._expressions)), np.float32)
        for row, face in zip(weights, self._faces, strict=True):
            row[: len(face)] = face
        curves, frames = [], FIRST_FRAME + np.arange(len(self))
        for name, column in zip(self._expressions, weights.T, strict=True):
            if name in source.bl_rna.properties or name.startswith("_"):
                continue  # Blender and add-ons keep their own data under such names
            if name not in source:
                source[name] = 0.0
            curves.append(actions.Curve(f'["{bpy.utils.escape_identifier(name)}"]', 0, "Face", frames, column))
        list(actions.fill_steps(action, source, curves))
        actions.mark_as_clip(action, source, action.name)
        action.use_fake_user = True
        return action
