"""One target's transfer, solved a block at a time as frames are asked for. It holds arrays, never Blender's data."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.memo import Memo
from ...core.rig.armature import Channels
from ...core.settings import RootCarrier
from ...core.solver.hard_limits.stage import RobotStage
from ...core.solver.joins import Join, joins_of
from ...core.solver.plan import Planner
from ...core.solver.solve import Solved, solve
from ...core.steps import Steps, finish, within
from ..animation.channels import Property
from ..animation.remembering import remembering
from .bands import BandNotes
from .direction import DirectionReader
from .inputs import Inputs, Timing, missing, pairs_of, read_pairs, read_settings
from .pace import Pace
from .pose_writer import Layout, Mover
from .reaching import Reach

__all__ = ["Transfer", "missing"]

_BLOCK = 96  # frames
_BLOCKS_AHEAD = 2
_BANDS_REACH = 3000  # frames on either side of the playhead that are solved for the bands alone
_KEPT_BONE_FRAMES = 1_500_000  # about 200 MB of solved poses, beyond which the oldest go


@dataclass(frozen=True, eq=False)
class _Block:
    channels: Channels
    rows: Array


def _span(delivery: bpy.types.PropertyGroup, timing: Timing) -> tuple[int, int]:
    if not delivery.use_range:
        return 0, timing.count - 1
    return max(0, delivery.frame_start - timing.first), min(timing.count - 1, delivery.frame_end - timing.first)


class Transfer:
    def __init__(self, inputs: Inputs | None = None) -> None:
        self._planner = Planner()
        self._inputs, self._memo = inputs or Inputs(), Memo()
        self._direction = DirectionReader()
        self.notes = BandNotes(0, 0, (), ())
        self._blocks: dict[int, _Block] = {}
        self._started: dict[int, Steps[_Block]] = {}
        self._solved_for: object = None
        self._was_changed = False
        self._glimpse: tuple[int, _Block] | None = None
        self.first = self.count = self.period = 0
        self.properties: tuple[Property, ...] = ()
        self.moves_object = self.loops = False
        self.span = (0, 0)  # the first and last frame to bake, counted from the result's first
        self.joins: list[Join] = []

    def forget(self, source: bool = False, target: bool = False) -> None:
        """Keys, constraints or a rest pose were edited."""
        self._inputs.forget(source, target)

    def forget_object(self, uid: int) -> None:
        """A pin's object or the ground was edited."""
        self._direction.forget(uid)

    def update_steps(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[None]:
        """Bring it in line with the set-up. The target's own pose must be in place."""
        with remembering():
            yield from self._update_steps(target, scene)

    def _update_steps(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[None]:
        setup = target.m2m
        if problem := missing(target):
            raise UserError(problem)
        source_rig, motion, self.timing = yield from within(self._inputs.source_steps(target, scene), 0.0, 0.45)
        motion, timing = self._inputs.cut_loop(target, motion, self.timing)
        target_inputs = yield from within(self._inputs.target_steps(target, scene), 0.45, 0.9)
        start_pose = yield from within(self._inputs.pose_steps(target, target_inputs, "start_pose", scene), 0.9, 0.9)
        end_pose = yield from within(self._inputs.pose_steps(target, target_inputs, "end_pose", scene), 0.9, 0.9)
        joints = read_pairs(source_rig, target_inputs.library.rig, target_inputs.keying, pairs_of(target))
        settings, (repeats, loop) = read_settings(target), self._inputs.repeats(target, motion)
        settings = replace(settings, neutral_frame=settings.neutral_frame - timing.first, loop=loop)
        settings = replace(settings, keep_facing=settings.keep_facing or start_pose is not None)
        direction = self._direction.read(target, scene, target_inputs, timing)
        self.span = _span(setup.delivery, timing)
        poses = (start_pose, end_pose, self.span) if start_pose or end_pose else None
        self._face = face = self._inputs.face(target, timing, scene)
        solved_for = motion, target_inputs.library, target_inputs.keying, joints, settings, direction, poses, face
        if solved_for != self._solved_for:
            self._was_changed, self._glimpse = self._solved_for is not None, None
            self._solved_for, self._blocks, self._started = None, {}, {}
            preparing = self._planner.prepare(
                motion, target_inputs.library, target_inputs.keying, joints, settings, direction
            )
            self.plan = yield from within(preparing, 0.9, 1.0)
            self._solved_for, anatomy = solved_for, target_inputs.library.anatomy
            self.joins = joins_of(self.plan, *poses) if poses and self.span[0] < self.span[1] else []
            posed = [
                frame for frame, pose in zip(self.span, (start_pose, end_pose), strict=True) if pose and self.joins
            ]
            self._robot = RobotStage(self.plan, posed) if target_inputs.keying.robot else None
            examples = [row.action.name for row in setup.examples if row.action]
            feet = [anatomy.skeleton.names[leg.end] for leg in anatomy.legs]
            self.notes = BandNotes(timing.first, timing.count, examples, feet)
            self.notes.add_touches(self.plan)
            self.reach = Reach(self.plan, direction.pins, self._direction.pin_frames, timing.first)
            self.pace = Pace(self.plan)
        self.loops = bool(repeats and self.plan.clip.period and self.span == (0, timing.count - 1))
        self.loops &= setup.start_pose == setup.end_pose
        self.first, self.count, self.period = timing.first, timing.count, self.plan.clip.period
        self.properties, self.moves_object = (
            target_inputs.properties + face.properties,
            settings.root_carrier == RootCarrier.OBJECT,
        )
        channels, home = self.plan.channels, target_inputs.library.anatomy.home
        self.layout = self._memo.keep(
            "layout",
            (channels, self.properties),
            lambda: Layout(
                target,
                channels,
                self.properties,
                Mover.of(target, target_inputs.standing, home) if self.moves_object else None,
            ),
        )

    def solve_steps(self, start: int, stop: int) -> Steps[Channels]:
        """The channels of the result's frames `start` to `stop`, counted from 0."""
        solve_body = self._body_steps
        solved = yield from self._robot.solve(solve_body, start, stop) if self._robot else solve_body(start, stop)
        self.notes.add(start, solved.examples, solved.down)
        self.reach.add(start, solved)
        self.pace.add(start, solved)
        channels = self._face.added_to(solved.channels, slice(start, stop))
        return self.layout.with_object(channels, solved.root, solved.heights)

    def _body_steps(self, start: int, stop: int) -> Steps[Solved]:
        solved = yield from solve(self.plan, start, stop)
        for join in self.joins:
            solved = yield from join.over(solved, start)
        return solved

    def show(self, target: bpy.types.Object, frame: float) -> None:
        """Before and after the clip its ends are held, as they are in a bake."""
        whole, share = divmod(min(max(frame - self.first, 0), self.count - 1), 1)
        block, at = self._holding(int(whole))
        if share < 1e-3:
            self.layout.write(target, block.rows[at], block.channels.properties[at])
            return
        start = block.channels.cut(slice(at, at + 1))
        end = self._block(int(whole + 1) // _BLOCK).channels.cut(np.array([int(whole + 1) % _BLOCK]))
        steps = np.array([share * (not item.is_switch) for item in self.properties])
        between = Channels(
            start.locations + share * (end.locations - start.locations),
            rot.mix(start.rotations, end.rotations, np.array(share)),
            start.scales + share * (end.scales - start.scales),
            start.properties + steps * (end.properties - start.properties),
        )
        self.layout.write(target, self.layout.rows(between)[0], between.properties[0])

    def _holding(self, frame: int) -> tuple[_Block, int]:
        """A block, and the frame's place in it. After a change one frame is solved alone, as a slider may move on."""
        if self._was_changed and frame // _BLOCK not in self._blocks:
            self._glimpse = frame, finish(self._block_steps(frame, frame + 1))
        self._was_changed = False
        if self._glimpse and self._glimpse[0] == frame:
            return self._glimpse[1], 0
        return self._block(frame // _BLOCK), frame % _BLOCK

    def work_ahead(self, frame: float, direction: int, seconds: float) -> bool:
        """Solve the frames that come next, for about this long. Returns whether any are left."""
        blocks = -(-self.count // _BLOCK)
        now = int(min(max(frame - self.first, 0), self.count - 1)) // _BLOCK
        stop = time.perf_counter() + seconds
        return any(self._work_on((now + direction * ahead) % blocks, stop) for ahead in range(_BLOCKS_AHEAD + 1))

    def work_on_bands(self, frame: float, seconds: float) -> bool:
        """Solve the nearest frames that have no bands yet, for about this long. Returns whether there were any."""
        unsolved = self.notes.unsolved
        distances = np.abs(self.first + unsolved - frame)
        if distances.min(initial=_BANDS_REACH) < _BANDS_REACH:
            self._work_on(int(unsolved[distances.argmin()]) // _BLOCK, time.perf_counter() + seconds)
            return True
        return False

    def _work_on(self, number: int, stop: float) -> bool:
        """Returns whether the time ran out."""
        while number not in self._blocks:
            try:
                next(self._steps_of(number))
            except StopIteration as done:
                self._store(number, done.value)
            if time.perf_counter() > stop:
                return True
        return False

    def _steps_of(self, number: int) -> Steps[_Block]:
        if number not in self._started:
            self._started = {number: self._block_steps(number * _BLOCK, min((number + 1) * _BLOCK, self.count))}
        return self._started[number]

    def _block_steps(self, start: int, stop: int) -> Steps[_Block]:
        channels = yield from self.solve_steps(start, stop)
        yield None
        return _Block(channels, self.layout.rows(channels))

    def _block(self, number: int) -> _Block:
        if number not in self._blocks:
            steps, self._started = self._steps_of(number), {}
            self._store(number, finish(steps))
        return self._blocks[number]

    def _store(self, number: int, block: _Block) -> None:
        self._started.pop(number, None)
        if len(self._blocks) > max(8, _KEPT_BONE_FRAMES // (_BLOCK * len(self.layout.modes) + 1)):
            del self._blocks[next(iter(self._blocks))]
        self._blocks[number] = block
