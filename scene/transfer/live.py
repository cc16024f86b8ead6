"""A transfer from a source that is posed or streamed, and the recording of a take."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.memo import Memo
from ...core.rig.armature import MAX_FRAMES, similarity, split_world
from ...core.rig.skeleton import Motion
from ...core.solver.channels.from_pose import ChannelSolver
from ...core.solver.correspondence.mapping import Mapping, map_pairs
from ...core.solver.live import Stream
from ...core.solver.posing.body import PosableBody, build_body, moved_joints
from ...core.steps import Steps, finish
from ..animation import actions
from ..animation.anatomy import corrections_of, read_body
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

        def build() -> tuple[tuple[PosableBody, Mapping, ChannelSolver], Layout]:
            library = own.library
            mapping = map_pairs(
                read_body(source, rig, (), settings.source_facing), library.anatomy, pairs, library.has_examples
            )
            body = build_body(mapping, library, own.keying, ())
            channels = ChannelSolver(library, body.tree, own.keying, settings.root_carrier, moved_joints(mapping, ()))
            mover = Mover.of(target, own.standing, mapping.target.home) if self.moves_object else None
            return (body, mapping, channels), Layout(target, channels, own.properties, mover)

        self.properties, self.moves_object = own.properties, settings.root_carrier == "OBJECT"
        joints = [(pair.source, pair.target) for pair in pairs]
        built_from = (
            rig,
            own.library,
            own.keying,
            joints,
            settings.source_facing,
            settings.root_carrier,
            corrections_of(source),
        )
        self._bodies, self._layout = keep("bodies", built_from, build)
        self._pairs, self._settings = pairs, settings
        started_for = (self._bodies, self._fps, settings.neutral, settings.patch_size)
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
        frame = self._bodies[1].source.measure(frame)
        self._stream = self._stream or Stream(*self._bodies, self._pairs, self._settings, frame)
        solved = self._stream.push(frame)
        channels = self._layout.with_object(solved.channels, solved.root)
        self._layout.write(target, self._layout.rows(channels)[0], channels.properties[0])
        self._latest = channels
        self.repeat()

    def repeat(self) -> None:
        """One more frame of the latest pose in the take."""
        if self._is_recording:
            self._take = self._take or Recording(self._layout)
            # If other channels are keyed from here on, the take keeps what it has.
            if self._take.layout.has_channels_of(self._layout) and self._take.frames < MAX_FRAMES:
                self._take.add(self._latest)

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
        action, _ = finish(action_steps(target, f"{target.name}_Take", curves))
        BakeRecord(live=True, standing=self._take.layout.standing).store(action)
        return action
