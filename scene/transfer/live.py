"""A transfer from a source that is posed or streamed, as its frames come."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import bpy
import numpy as np

from ...core.direction import Direction, Pin
from ...core.errors import UserError
from ...core.maths.arrays import Array
from ...core.memo import Memo
from ...core.rig.armature import Channels, similarity, split_world
from ...core.rig.skeleton import Motion
from ...core.settings import RootCarrier
from ...core.solver.live import Stream
from ...core.steps import Steps
from ..animation import actions
from ..animation.anatomy import corrections_of, read_body
from ..animation.armatures import gather_matrices, nearest_joint, pose_order, read_rig
from ..animation.channels import Property, write_property
from ..live.intake import Intake, SourcePose
from ..live.take import Take
from ..people.face import link_face
from ..people.performance import face_now
from . import inputs
from .direction import DirectionReader, faults, pin_weights, pins_of
from .inputs import Inputs, missing
from .pose_writer import Layout, Mover

_AT_ONCE = 0.25  # seconds of a backlog are solved together


class _Frame(NamedTuple):
    layout: Layout  # without the face, which may gain expressions during a take
    channels: Channels
    rows: Array  # the same as Blender's numbers
    face: Mapping[str, float]


class LiveTransfer:
    def __init__(self) -> None:
        self._inputs, self._memo, self._direction = Inputs(), Memo(), DirectionReader()
        self._started_for: object = None
        self.take: Take | None = None
        self._is_recording = False
        self._expressions: tuple[str, ...] = ()
        self._hearings = self._frames_since_heard = 0  # how often `_expressions` has changed, and how long ago
        self.properties: tuple[Property, ...] = ()
        self.moves_object = False

    def forget(self, source: bool = False, target: bool = False) -> None:
        self._inputs.forget(target=target)
        if source:
            self._memo = Memo()

    def forget_object(self, uid: int) -> None:
        """The ground was edited."""
        self._direction.forget(uid)

    def start_steps(self, target: bpy.types.Object, scene: bpy.types.Scene, fps: float | None = None) -> Steps[None]:
        """Bring it in line with the set-up. The stream carries on unless the bodies have changed.

        Frames will come at `fps`, or else at the scene's rate.
        """
        if problem := missing(target) or next(faults(target), ""):
            raise UserError(problem)
        source, settings, keep = target.m2m.source, inputs.read_settings(target), self._memo.keep
        self._target = read = yield from self._inputs.target_steps(target, scene)
        self._rig = rig = keep("rig", (source.session_uid, source.data.bones.keys()), partial(read_rig, source))
        read_as = rig, settings.source_facing, corrections_of(source)
        self._anatomy = keep("anatomy", read_as, partial(read_body, source, rig, (), settings.source_facing))
        self._source_uid, self._order = source.session_uid, pose_order(source)
        self.fps, self._settings = fps or actions.scene_fps(scene), settings
        self._pairs = inputs.read_pairs(rig, read.library.rig, read.keying, inputs.pairs_of(target))
        self._terrain = self._direction.terrain(target, scene, read)
        self._linked = self._expressions = self._expressions or tuple(face_now(source))
        self._face = link_face(self._linked, target, settings.mirror)
        self.properties, self.moves_object = (
            read.properties + self._face.properties,
            settings.root_carrier == RootCarrier.OBJECT,
        )
        place = partial(Mover.of, target, read.standing, read.library.anatomy.home)
        self._mover = keep("mover", (read.library, read.keying), place) if self.moves_object else None
        choices = settings.neutral, settings.mirror, settings.keep_facing, settings.root_carrier
        if (started_for := (self._anatomy, read.library, read.keying, self.fps, choices)) != self._started_for:
            self._started_for, self._stream = started_for, Stream(self._anatomy, read.library, read.keying, self.fps)
            self.restart()

    def hear(self, expressions: Collection[str]) -> bool:
        """Whether any are new, so that `start_steps` must link them. The wait for that grows each time, to a second."""
        self._frames_since_heard += 1
        if self._frames_since_heard < min(self._hearings**2, self.fps) or set(expressions) <= set(self._expressions):
            return False
        self._hearings += 1
        self._expressions, self._frames_since_heard = tuple(expressions), 0
        return True

    def restart(self) -> None:
        """With the next frame the target sets out from its home again, and learns the usual pose anew."""
        self._intake = Intake(self._rig, self._anatomy)
        self._stream.restart()
        self._unshown: deque[SourcePose] = deque()
        self._solved: deque[_Frame] = deque()  # the first of those
        self._shown: _Frame | None = None

    def feed(self, target: bpy.types.Object, source: bpy.types.Object) -> None:
        """Solve and show one more frame of the evaluated source."""
        self.push(target, [self.read(source)])
        self.show(target)

    def read(self, source: bpy.types.Object) -> SourcePose:
        """The evaluated source, as it is now."""
        world = np.array(source.matrix_world)
        world = similarity(world) if np.isfinite(world).all() else world
        poses = world.astype(np.float32) @ gather_matrices(source.pose.bones, "matrix")[self._order]
        with np.errstate(invalid="ignore"):
            positions, turns, _ = split_world(self._rig, poses[None])
        return SourcePose(Motion(positions, turns, self.fps), face_now(source))

    def push(self, target: bpy.types.Object, poses: Sequence[SourcePose]) -> None:
        """More frames. A backlog costs little more than one frame, so a slow machine does not fall further behind."""
        pins = self._pins(target)
        for number, pose in enumerate(poses, 1):
            if self._intake.was_only_opening(pose):
                self._catch_up(target)
                self.restart()
            pose, is_first = self._intake.admit(pose), not self._unshown
            self._unshown += [pose] * (1 + is_first * self._stream.delay)
            self._stream.add(self._intake.joints(pose, target.m2m_live.smoothing, self._settings.mirror), pins)
            if is_first or number == len(poses) or len(self._unshown) > _AT_ONCE * self.fps:
                self._catch_up(target)

    def _pins(self, target: bpy.types.Object) -> tuple[Pin, ...]:
        """On the scene's frame, and where their objects are now."""
        scene, rig, pins = bpy.context.scene, self._target.library.rig, []
        for row in pins_of(target):
            place = (self._target.upright @ np.array(row.object.matrix_world.translation)).astype(np.float32)
            weights = pin_weights(row, np.array([scene.frame_current]), actions.scene_fps(scene))
            weights *= np.isfinite(place).all()
            pins.append(Pin(nearest_joint(rig, row.bone), np.nan_to_num(place)[None], weights, row.look_at))
        return tuple(pins)

    def _catch_up(self, target: bpy.types.Object) -> None:
        """Move on to the frame that is the stream's delay behind the newest."""
        if self._stream.is_due:
            self._solve(target)
        while len(self._unshown) > self._stream.delay:
            pose, self._shown = self._unshown.popleft(), self._solved.popleft()
            if self._is_recording:
                layout, channels, *_ = self._shown
                self.take = self.take or Take(layout, self._source_uid, self._rig, self.fps)
                if self.take.has_room_for(layout, self._rig, self.fps):
                    self.take.add(channels, pose.bones, pose.face)

    def _solve(self, target: bpy.types.Object) -> None:
        settings, presence = self._settings, self._unshown[-1].presence
        settings = settings if presence == 1 else replace(settings, follow=settings.follow * presence)
        solver, solved = self._stream.solve(self._pairs, settings, Direction(terrain=self._terrain))
        made_of = solver, self._target.properties, self._mover
        layout = self._memo.keep("layout", made_of, partial(Layout, target, *made_of))
        channels = layout.with_object(solved.channels, solved.root, solved.heights)
        poses = list(self._unshown)[-len(channels) :]
        for number, (rows, pose) in enumerate(zip(layout.rows(channels), poses, strict=True)):
            self._solved.append(_Frame(layout, channels.cut(slice(number, number + 1)), rows, pose.face))

    def show(self, target: bpy.types.Object) -> None:
        if self._shown is None:
            return
        layout, channels, rows, face = self._shown
        layout.write(target, rows, channels.properties[0])
        if self._face.properties:
            (values,) = self._face.values(np.array([[face.get(name, 0) for name in self._linked]], np.float32))
            for shape, value in zip(self._face.properties, values.tolist(), strict=True):
                write_property(target, shape.data_path, shape.index, value)

    def record(self, on: bool) -> None:
        """Starting drops the take before."""
        self.take = None if on and not self._is_recording else self.take
        self._is_recording = on

    @property
    def recorded_frames(self) -> int:
        return len(self.take or ())

    def write_take(self, target: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Action:
        """The target's action."""
        if self.take is None or len(self.take) < 2:
            raise UserError("Nothing has been recorded yet.")
        return self.take.write(target, scene)
