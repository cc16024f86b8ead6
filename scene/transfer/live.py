"""A transfer from a source that is posed or streamed, one frame at a time."""

from __future__ import annotations

import math
from collections import abc, deque
from dataclasses import dataclass, field, replace

import bpy
import numpy as np

from ...core.anatomy.anatomy import Anatomy
from ...core.errors import UserError
from ...core.live.jumps import JumpGate
from ...core.live.smoothing import Smoother
from ...core.memo import Memo
from ...core.motion.mirror import mirrored
from ...core.rig.armature import Channels, Rig, similarity, split_world
from ...core.rig.skeleton import Motion
from ...core.solver.channels.from_pose import ChannelSolver
from ...core.solver.correspondence.mapping import Mapping, map_pairs
from ...core.solver.live import DELAY, Stream
from ...core.solver.posing.body import PosableBody, build_body, moved_joints
from ...core.solver.solve import Solved
from ...core.steps import Steps
from ..animation import actions
from ..animation.anatomy import corrections_of, read_body
from ..animation.armatures import gather_matrices, pose_order, read_rig
from ..animation.channels import Property
from ..live.take import Take, TakeActions
from ..people.face import link_face
from ..people.performance import face_now
from . import inputs
from .inputs import Inputs, missing
from .pose_writer import Layout, Mover


@dataclass(frozen=True, eq=False)
class SourcePose:
    bones: Motion  # one frame of every bone, in the world
    face: abc.Mapping[str, float] = field(default_factory=dict)
    presence: float = 1.0  # 0 leaves the target to its idle


class _Intake:
    """What a source's frames go through before they are solved."""

    def __init__(self, rig: Rig, anatomy: Anatomy) -> None:
        self._rig, self._anatomy, self._gate = rig, anatomy, JumpGate()
        self._frames = 0
        self._start: Motion | None = None
        self._smoother: Smoother | None = None
        self.poses: deque[SourcePose] = deque(maxlen=DELAY + 1)  # from the one that is shown to the newest

    def admit(self, pose: SourcePose) -> None:
        """The last good frame stands in for a glitch."""
        bones, anatomy, self._frames = pose.bones, self._anatomy, self._frames + 1
        hips, shift = anatomy.upright @ bones.positions[0, self._rig.joint_bones[anatomy.hips]], None
        if np.isfinite(bones.positions.sum() + bones.rotations.sum()):
            shift = self._gate.admit(hips, self._frames / bones.fps, anatomy.leg_length)
        if shift is not None:
            moved = bones.positions + (shift @ anatomy.upright).astype(np.float32)
            self.poses.append(replace(pose, bones=replace(bones, positions=moved)))
        elif self.poses:
            self.poses.append(self.poses[-1])
        else:
            raise UserError(f'"{self._rig.name}" is in a pose that is not a number.')

    def joints(self, smoothing: float, mirror: bool) -> Motion:
        """Of the newest frame, measured from the stance."""
        bones, joints, anatomy = self.poses[-1].bones, self._rig.joint_bones, self._anatomy
        frame = anatomy.measure(Motion(bones.positions[:, joints], bones.rotations[:, joints], bones.fps))
        start = self._start = self._start or frame
        self._smoother = (self._smoother or Smoother(frame, anatomy.leg_length)) if smoothing else None
        if self._smoother:
            frame = self._smoother.smooth(frame, smoothing)
        if not mirror:
            return frame
        both = np.vstack([start.positions, frame.positions]), np.vstack([start.rotations, frame.rotations])
        return mirrored(anatomy, Motion(*both, frame.fps)).cut(slice(1, None))


class LiveTransfer:
    def __init__(self) -> None:
        self._inputs, self._memo = Inputs(), Memo()
        self._stream: Stream | None = None
        self._started_for: object = None
        self._take: Take | None = None
        self._is_recording = False
        self._latest: Solved | None = None
        self._expressions: tuple[str, ...] = ()
        self._frames_since_heard = math.inf  # since `_expressions` changed
        self.properties: tuple[Property, ...] = ()
        self.moves_object = False

    def forget(self, source: bool = False, target: bool = False) -> None:
        self._inputs.forget(target=target)
        if source:
            self._memo = Memo()

    def start_steps(self, target: bpy.types.Object, scene: bpy.types.Scene, fps: float | None = None) -> Steps[None]:
        """Bring it in line with the set-up. The stream carries on unless the bodies or the pairs have changed.

        Frames will come at `fps`, or else at the scene's rate.
        """
        if problem := missing(target):
            raise UserError(problem)
        source, settings, keep = target.m2m.source, inputs.read_settings(target), self._memo.keep
        read = yield from self._inputs.target_steps(target, scene)
        self._rig = rig = keep("rig", (source.session_uid, source.data.bones.keys()), lambda: read_rig(source))
        self._source_uid, self._order, self.fps = (
            source.session_uid,
            pose_order(source),
            fps or actions.scene_fps(scene),
        )
        pairs = inputs.read_pairs(rig, read.library.rig, read.keying, inputs.pairs_of(target))

        def build() -> tuple[PosableBody, Mapping, ChannelSolver]:
            library = read.library
            mapping = map_pairs(
                read_body(source, rig, (), settings.source_facing), library.anatomy, pairs, library.has_examples
            )
            body = build_body(mapping, library, read.keying, ())
            channels = ChannelSolver(library, body.tree, read.keying, settings.root_carrier, moved_joints(mapping, ()))
            return body, mapping, channels

        def lay_out() -> Layout:
            mover = Mover.of(target, read.standing, read.library.anatomy.home) if self.moves_object else None
            return Layout(target, self._bodies[2], self.properties, mover)

        self._linked = self._expressions = self._expressions or tuple(face_now(source))
        self._face = link_face(self._linked, target, settings.mirror)
        self.properties, self.moves_object = read.properties + self._face.properties, settings.root_carrier == "OBJECT"
        joints = [(pair.source, pair.target) for pair in pairs]
        built_from = (
            rig,
            read.library,
            read.keying,
            joints,
            settings.source_facing,
            settings.root_carrier,
            corrections_of(source),
        )
        self._bodies = keep("bodies", built_from, build)
        self._layout = keep("layout", (self._bodies, self.properties), lay_out)
        self._pairs, self._settings = pairs, settings
        started_for = (self._bodies, self.fps, settings.neutral, settings.patch_size, settings.mirror)
        if started_for != self._started_for:
            self._started_for = started_for
            self.restart()
        elif self._stream is not None:
            self._stream.pairs, self._stream.settings = pairs, settings

    def hear(self, expressions: abc.Collection[str]) -> bool:
        """Whether any are new, so that `start_steps` must link them. That is done at most once a second."""
        self._frames_since_heard += 1
        if self._is_recording or self._frames_since_heard < self.fps or set(expressions) <= set(self._expressions):
            return False
        self._expressions, self._frames_since_heard = tuple(expressions), 0
        return True

    def restart(self) -> None:
        """With the next frame the target sets out from its home again, and learns the usual pose anew."""
        self._stream, self._latest, self._intake = None, None, _Intake(self._rig, self._bodies[1].source)

    def feed(self, target: bpy.types.Object, source: bpy.types.Object) -> None:
        """Solve and show one more frame of the evaluated source."""
        self.push(target, self.read(source))
        self.show(target)

    def read(self, source: bpy.types.Object) -> SourcePose:
        """The evaluated source, as it is now."""
        world = np.array(source.matrix_world)
        world = similarity(world) if np.isfinite(world).all() else world
        poses = world.astype(np.float32) @ gather_matrices(source.pose.bones, "matrix")[self._order]
        with np.errstate(invalid="ignore"):
            positions, turns, _ = split_world(self._rig, poses[None])
        return SourcePose(Motion(positions, turns, self.fps), face_now(source))

    def push(self, target: bpy.types.Object, pose: SourcePose, is_solved: bool = True) -> None:
        """One more frame. If there is no time to solve it, the target's latest pose stands in for it in the take."""
        self._intake.admit(pose)
        if is_solved or self._latest is None:
            frame = self._intake.joints(target.m2m_live.smoothing, self._settings.mirror)
            self._stream = self._stream or Stream(*self._bodies, self._pairs, self._settings, frame)
            self._latest = self._stream.push(frame)
        if self._is_recording:
            if self._take is None:
                self._take = Take(self._layout, self._source_uid, self._rig, self.fps)
            if self._take.has_room_for(self._layout, self._rig, self.fps):
                shown = self._intake.poses[0]
                self._take.add(self._channels(self._latest), shown.bones, shown.face)

    def show(self, target: bpy.types.Object) -> None:
        if self._latest is not None:
            channels = self._channels(self._latest)
            self._layout.write(target, self._layout.rows(channels)[0], channels.properties[0])

    def _channels(self, solved: Solved) -> Channels:
        """With the face that goes with them, and the object's travel."""
        channels, face = solved.channels, self._intake.poses[0].face
        if self._face.properties:
            shapes = self._face.values(np.array([[face.get(name, 0.0) for name in self._linked]], np.float32))
            channels = replace(channels, properties=np.hstack([channels.properties, shapes]))
        return self._layout.with_object(channels, solved.root)

    def record(self, on: bool) -> None:
        """Starting drops the take before."""
        self._take = None if on and not self._is_recording else self._take
        self._is_recording = on

    @property
    def recorded_frames(self) -> int:
        return len(self._take or ())

    def write_actions(self, target: bpy.types.Object, scene: bpy.types.Scene) -> TakeActions:
        if self._take is None or len(self._take) < 2:
            raise UserError("Nothing has been recorded yet.")
        return self._take.write(target, scene)

    def write_take(self, target: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Action:
        """The target's action."""
        return self.write_actions(target, scene).shown
