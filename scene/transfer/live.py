"""A transfer from a source that is posed or streamed, and the recording of a take."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.anatomy.anatomy import analyse
from ...core.errors import UserError
from ...core.memo import Memo
from ...core.motion.clip import Character
from ...core.rig.armature import MAX_FRAMES, similarity, split_world
from ...core.rig.skeleton import Motion
from ...core.solver.goals.mapping import map_pairs
from ...core.solver.live import Stream
from ...core.solver.posing.poser import Poser
from ...core.steps import Steps, finish
from ..animation import actions
from ..animation.armatures import gather_matrices, pose_order, read_rig
from ..animation.bake_record import BakeRecord
from ..animation.channels import Property
from . import inputs
from .inputs import Inputs, missing
from .pose_writer import Layout, Mover, Recording, action_steps


class LiveTransfer:
    def __init__(self) -> None:
        self._inputs, self._memo = Inputs(), Memo()
        self._stream: Stream | None = None
        self._started_for: object = None
        self._take: Recording | None = None
        self._is_recording = False
        self.properties: tuple[Property, ...] = ()
        self.moves_object = False

    def forget(self, source: bool = False, target: bool = False) -> None:
        self._inputs.forget(target=target)
        if source:
            self._memo = Memo()

    def start_steps(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[None]:
        """Bring it in line with the set-up. The stream carries on unless the bodies or the pairs have changed."""
        if problem := missing(target):
            raise UserError(problem)
        source, settings, keep = target.m2m.source, inputs.read_settings(target), self._memo.keep
        own = yield from self._inputs.target_steps(target, scene)
        self._rig = rig = keep("rig", (source.session_uid, source.data.bones.keys()), lambda: read_rig(source))
        self._order, self._fps = pose_order(source), actions.scene_fps(scene)
        pairs = inputs.read_pairs(rig, own.library.rig, own.keying, inputs.pairs_of(target))

        def build() -> tuple[Poser, Layout]:
            character = Character(rig.skeleton, analyse(rig.skeleton, (), settings.source_facing))
            mapping = map_pairs(character, own.library.character, pairs, not own.library.is_rest_pose)
            poser = Poser(own.library, mapping, own.keying, settings.root_carrier)
            mover = Mover.of(target, own.standing, mapping.target.home) if self.moves_object else None
            return poser, Layout(target, poser.performer, own.properties, mover)

        self.properties, self.moves_object = own.properties, settings.root_carrier == "OBJECT"
        joints = [(pair.source, pair.target) for pair in pairs]
        built_from = (rig, own.library, own.keying, joints, settings.source_facing, settings.root_carrier)
        self._poser, self._layout = keep("poser", built_from, build)
        self._pairs, self._settings = pairs, settings
        started_for = (self._poser, self._fps, settings.neutral, settings.patch_size)
        if started_for != self._started_for:
            self._started_for, self._stream = started_for, None
        elif self._stream is not None:
            self._stream.pairs, self._stream.settings = pairs, settings

    def feed(self, target: bpy.types.Object, source: bpy.types.Object) -> None:
        """One more frame of the evaluated source."""
        world = np.array(source.matrix_world)
        poses = gather_matrices(source.pose.bones, "matrix")[self._order]
        if not (np.isfinite(world).all() and np.isfinite(poses).all()):
            raise UserError(f'"{source.name}" is in a pose that is not a number.')
        positions, turns, _ = split_world(self._rig, (similarity(world).astype(np.float32) @ poses)[None])
        frame = Motion(positions[:, self._rig.joint_bones], turns[:, self._rig.joint_bones], self._fps)
        self._stream = self._stream or Stream(self._poser, self._pairs, self._settings, frame)
        solved = self._stream.push(frame)
        channels = self._layout.with_object(solved.channels, solved.root)
        self._layout.write(target, self._layout.rows(channels)[0], channels.properties[0])
        if self._is_recording:
            self._take = self._take or Recording(self._layout)
            # If other channels are keyed from here on, the take keeps what it has.
            if self._take.layout.has_channels_of(self._layout) and self._take.frames < MAX_FRAMES:
                self._take.add(channels)

    def record(self, on: bool) -> None:
        """Starting drops the take before."""
        self._take = None if on and not self._is_recording else self._take
        self._is_recording = on

    @property
    def recorded_frames(self) -> int:
        return self._take.frames if self._take else 0

    def write_take(self, target: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Action:
        """A new action that starts at the scene's first frame."""
        if self._take is None or self._take.frames < 2:
            raise UserError("Nothing has been recorded yet.")
        curves = self._take.take_curves(scene.frame_start + np.arange(self._take.frames))
        action = finish(action_steps(target, f"{target.name}_Take", curves))
        BakeRecord(live=True, standing=self._take.layout.standing).store(action)
        return action
