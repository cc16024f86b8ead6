"""A set-up read into the solver's inputs. Each part is read again only when what it depends on has changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import bpy
import numpy as np

from ...core.anatomy.anatomy import Anatomy
from ...core.errors import UserError
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.memo import Memo
from ...core.motion import cycles, looping
from ...core.motion.clip import split
from ...core.motion.loops import closed
from ...core.pairing.formats import NamedPair
from ...core.people.extras import read_extras
from ...core.rig.armature import Rig, Take, no_bone
from ...core.rig.skeleton import Motion
from ...core.settings import LoopMode, Pair, RootCarrier, Settings
from ...core.solver.channels.from_pose import Keying
from ...core.solver.matching.library import Library
from ...core.solver.plan import SourceMotion
from ...core.steps import Steps, within
from ..animation import actions, sampling
from ..animation.anatomy import corrections_of, read_body
from ..animation.armatures import nearest_joint, place_key, read_rig, world_matrix
from ..animation.bake_record import record_of
from ..animation.channels import COLUMNS, Keys, Property
from ..animation.key_data import key_points
from ..animation.remembering import readings_of
from ..people.face import FaceKeys, face_keys
from ..people.performance import expression_values
from ..robot.stored import is_robot
from . import control_rigs
from .examples import ExampleReader, Examples, example_steps

_SHORTEST_LOOP = 4  # frames
_FRAME_DECIMALS = 6  # a review works out its bake's frames anew, with other rounding
_CHOICES_KEPT = 4  # of examples, during a job


@dataclass(frozen=True)
class Timing:
    first: int  # the scene frame of the result's first frame
    count: int
    source_first: float
    source_last: float
    step: float  # source frames to one of the result's
    fps: float  # the scene's

    @property
    def frames(self) -> Array:
        """The source's frame for each of the result's."""
        return np.minimum(self.source_first + self.step * np.arange(self.count), self.source_last)

    @property
    def source_fps(self) -> float:
        return self.step * self.fps


@dataclass(frozen=True, eq=False)
class Target:
    library: Library
    keying: Keying
    properties: tuple[Property, ...]
    standing: Array  # (4, 4)
    upright: Array  # (3, 3): from the world to the space that it is solved in


@dataclass(frozen=True, eq=False)
class SampledSource:
    rig: Rig
    take: Take
    anatomy: Anatomy
    motion: Motion  # of its joints, measured from the stance, and without an opening T-pose


def missing(target: bpy.types.Object) -> str:
    """The first thing that the set-up lacks, or "". Cheap enough to ask while drawing."""
    setup, source = target.m2m, target.m2m.source
    if target.type != "ARMATURE":
        return f'"{target.name}" is not an armature.'
    if source is None:
        return "Choose a source armature."
    if source.type != "ARMATURE":
        return f'The source "{source.name}" is not an armature.'
    if source == target:
        return f'"{target.name}" is both the source and the target. Choose another source.'
    pairs = _complete(pairs_of(target))
    if not pairs:
        return "Pair at least one source bone with a target bone."
    named = [(source, pair.source) for pair in pairs] + [(target, pair.target) for pair in pairs]
    for rig, bone in named + [(target, row.bone) for row in (*setup.feet, *setup.excluded) if row.bone]:
        if bone not in rig.data.bones:
            return no_bone(rig.name, bone)
    return ""


def pairs_of(target: bpy.types.Object) -> list[NamedPair]:
    return [
        NamedPair(row.source_bone, row.target_bone, row.weight, tuple(row.rotation_offset), row.exaggeration)
        for row in target.m2m.pairs
    ]


def _complete(pairs: Sequence[NamedPair]) -> list[NamedPair]:
    """A row that is half filled in is being worked on."""
    return [pair for pair in pairs if pair.source and pair.target]


def read_pairs(source: Rig, target: Rig, keying: Keying, pairs: Sequence[NamedPair]) -> list[Pair]:
    found = []
    for source_bone, target_bone, weight, offset, exaggeration in map(astuple, _complete(pairs)):
        joint = nearest_joint(target, target_bone)
        axes = target.axes[target.bone_index(target_bone)]
        turn = (
            rot.to_vector(axes @ rot.from_euler(np.array(offset, np.float32), "XYZ") @ axes.T)
            if any(offset)
            else np.zeros(3)
        )
        if not keying.excluded[target.joint_bones[joint]]:
            found.append(Pair(nearest_joint(source, source_bone), joint, weight, tuple(turn.tolist()), exaggeration))
    if not found:
        raise UserError(f'Every paired bone of "{target.name}" is excluded.')
    return found


def read_settings(target: bpy.types.Object) -> Settings:
    return Settings(**{field.name: getattr(target.m2m, field.name) for field in fields(Settings)})


def _uid(block: bpy.types.ID | None) -> int:
    return block.session_uid if block else 0


def _moves_object(rig: bpy.types.Object, action: bpy.types.Action) -> bool:
    return any(curve.data_path in COLUMNS for curve in actions.curves_of(action, rig))


class Inputs:
    def __init__(self, choices: int = 1) -> None:
        self._source, self._target = Memo(), Memo()
        self._choices, self._examples = choices, ExampleReader(choices)

    @staticmethod
    def of(target: bpy.types.Object) -> Inputs:
        """During a job, the same for all its bakes and reviews."""
        return readings_of(target).keep("inputs", (), partial(Inputs, _CHOICES_KEPT))

    def forget(self, source: bool = False, target: bool = False) -> None:
        if source:
            self._source = Memo()
        if target:
            self._target, self._examples = Memo(), ExampleReader(self._choices)

    @staticmethod
    def _standing(memo: Memo, rig: bpy.types.Object, action: Any, scene: bpy.types.Scene) -> tuple[Rig, Array]:
        identity = (_uid(rig), _uid(rig.data), tuple(rig.data.bones.keys()))
        movers = [mover for mover in (action, sampling.playing_action(rig)) if mover]
        is_keyed = memo.keep(
            "keyed object", (identity, *map(_uid, movers)), lambda: any(_moves_object(rig, mover) for mover in movers)
        )
        world = sampling.standing_matrix(rig, action, scene) if is_keyed else world_matrix(rig)
        return memo.keep("rig", (identity, place_key(world)), lambda: (read_rig(rig, world), world))

    def source_rig(self, source: bpy.types.Object, scene: bpy.types.Scene) -> Rig:
        return self._standing(self._source, source, sampling.playing_action(source), scene)[0]

    def source_steps(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[tuple[Rig, SourceMotion, Timing]]:
        memo, setup, source, action = self._source, target.m2m, target.m2m.source, target.m2m.source_action
        played = action or sampling.playing_action(source)
        arrays, _ = self._standing(memo, source, played, scene)
        scene_fps = actions.scene_fps(scene)
        fps = (setup.source_fps or actions.rate_of(setup.source_action, scene)) * setup.speed

        def timing() -> Steps[Timing]:
            first, last = sampling.frame_range(source, action, scene)
            if action and not ((keys := Keys.of(source, action)).bones or keys.object):
                raise UserError(f'The action "{action.name}" animates no bone of "{source.name}".')
            steps = (last - first) * scene_fps / fps
            count = sampling.frame_count((played or source).name, first, last, steps, len(arrays.bones))
            step, fitted = fps / scene_fps, (last - first) / (count - 1)
            if abs(fitted - step) * count > 1e-3 and count > 3:
                # The result stays in step with its source, unless that is a cycle, which must fit whole frames.
                ends = np.array([first, first + step, last - step, last])
                poses = (yield from sampling.take_steps(source, arrays, action, scene, ends, scene_fps)).joints(arrays)
                is_cycle = cycles.cycle_period(arrays.skeleton, poses, setup.loop)
                step = fitted if is_cycle else step
            return Timing(round(first), count, first, last, step, scene_fps)

        clip = (_uid(source), _uid(action), _uid(played))
        times = yield from memo.keep_steps(
            "timing", (clip, setup.loop, fps, scene_fps, scene.frame_start, scene.frame_end), timing
        )
        sampled = yield from self.sample_steps(source, action, times.frames, setup.source_facing, scene)

        def describe() -> SourceMotion:
            keyed = _keyed_frames(source, played, times) if setup.keys_only else None
            extras = read_extras(arrays, sampled.anatomy, sampled.take)
            return SourceMotion(sampled.anatomy, sampled.motion, keyed, extras)

        return arrays, memo.keep("source", (sampled, times, setup.keys_only), describe), times

    def sample_steps(
        self,
        source: bpy.types.Object,
        action: bpy.types.Action | None,
        frames: Array,
        facing: str,
        scene: bpy.types.Scene,
    ) -> Steps[SampledSource]:
        """The source playing `action`, or whatever it plays, on these of its frames."""
        memo, played, fps = self._source, action or sampling.playing_action(source), actions.scene_fps(scene)
        arrays, _ = self._standing(memo, source, played, scene)

        def sample() -> Steps[tuple[Take, Motion]]:
            take = yield from sampling.take_steps(source, arrays, action, scene, frames, fps)
            return take, cycles.without_opening_pose(arrays.skeleton, take.joints(arrays))

        def read() -> SampledSource:
            anatomy = read_body(source, arrays, [motion], facing, memo=memo)
            return SampledSource(arrays, take, anatomy, anatomy.measure(motion))

        is_mixed = action is None and bool(sampling.played_layers(source))
        clip = arrays, _uid(played), is_mixed, fps, frames.round(_FRAME_DECIMALS).tobytes()
        take, motion = yield from memo.keep_steps("motion", clip, sample)
        return memo.keep("body", (motion, facing, corrections_of(source)), read)

    def repeats(self, target: bpy.types.Object, clip: SourceMotion) -> tuple[bool, LoopMode]:
        """Whether a game should repeat the clip, and the Loop setting that closes it if so."""
        setup = target.m2m
        if setup.loop != LoopMode.AUTO:
            return setup.loop == LoopMode.ON, setup.loop
        played, skeleton = setup.source_action or sampling.playing_action(setup.source), clip.anatomy.skeleton
        name = actions.clip_name(played) if played else ""

        def judge() -> tuple[bool, LoopMode]:
            is_loop = looping.repeats(name, skeleton, replace(clip.motion, fps=clip.motion.fps / setup.speed))
            if not is_loop or cycles.cycle_period(skeleton, clip.motion):
                return is_loop, LoopMode.AUTO
            # A robot's trainer tracks the clip once, so it is not bent to close unless that is asked for.
            return (False, LoopMode.AUTO) if is_robot(target) else (True, LoopMode.ON)

        return self._source.keep("repeats", (clip, name), judge)

    def pose_steps(
        self, target: bpy.types.Object, solved: Target, field: str, scene: bpy.types.Scene
    ) -> Steps[Library | None]:
        """The action of the set-up's `start_pose` or `end_pose`, read as an example is."""
        if (action := getattr(target.m2m, field)) is None:
            return None

        def read() -> Steps[Library]:
            arrays, _ = self._standing(self._target, target, sampling.playing_action(target), scene)
            if not Keys.of(target, action).bones:
                raise UserError(f'The {field.replace("_", " ")} "{action.name}" animates no bone of "{target.name}".')
            row = SimpleNamespace(action=action, use_range=False, fps=0.0)
            take = yield from example_steps(target, arrays, row, solved.properties, scene)
            take = replace(take, bones=take.bones.turned(solved.upright)) if solved.upright[2, 2] < 0.5 else take
            library = solved.library
            clip = split(library.anatomy, library.anatomy.measure(take.joints(library.rig)))
            return replace(library, takes=(take,), clips=(clip,))

        return (
            yield from self._target.keep_steps(field, (solved.library, _uid(action), record_of(action).digest), read)
        )

    def face(self, target: bpy.types.Object, timing: Timing, scene: bpy.types.Scene) -> FaceKeys:
        source, action = target.m2m.source, target.m2m.source_action
        clip = _uid(source), _uid(action), _uid(sampling.playing_action(source)), timing
        expressions = self._source.keep("face", clip, partial(expression_values, source, action, scene, timing.frames))
        return face_keys(expressions, target, timing.count)

    def cut_loop(self, target: bpy.types.Object, clip: SourceMotion, timing: Timing) -> tuple[SourceMotion, Timing]:
        """With Loop on, the bake's frame range is the cycle: it is cut out and closed before it is solved."""
        delivery = target.m2m.delivery
        start = max(delivery.frame_start - timing.first, 0)
        stop = min(delivery.frame_end - timing.first + 1, timing.count)
        if not (
            delivery.use_range and target.m2m.loop == LoopMode.ON and _SHORTEST_LOOP <= stop - start < timing.count
        ):
            return clip, timing

        def cut() -> SourceMotion:
            motion = closed(clip.anatomy.skeleton, clip.motion.cut(slice(start, stop)))
            keyed = None if clip.keyed is None else clip.keyed[start:stop]
            return replace(clip, motion=motion, keyed=keyed, extras=clip.extras and clip.extras.cut(slice(start, stop)))

        source_first, source_last = timing.frames[[start, stop - 1]].tolist()
        part = Timing(timing.first + start, stop - start, source_first, source_last, timing.step, timing.fps)
        return self._source.keep("loop", (clip, start, stop), cut), part

    def examples_steps(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[Examples]:
        arrays, _ = self._standing(self._target, target, sampling.playing_action(target), scene)
        return self._examples.steps(target, arrays, scene, self._target)

    def target_steps(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[Target]:
        memo, setup = self._target, target.m2m
        arrays, standing = self._standing(memo, target, sampling.playing_action(target), scene)
        examples = yield from within(self._examples.steps(target, arrays, scene, memo), 0, 0.6)
        body, keyed, properties = examples.upright, examples.keyed, examples.properties
        if body is not examples.in_scene and setup.root_carrier == RootCarrier.OBJECT:
            raise UserError(
                f'"{target.name}" does not stand with Z up, so turn it upright or key the travel on a bone.'
            )
        yield 0.65
        probing = memo.keep_steps(
            "keying",
            (body,),
            lambda: control_rigs.keying_steps(
                target, body.rig, body.anatomy, scene, body.takes, keyed, properties, memo
            ),
        )
        whole = yield from within(probing, 0.65, 1.0)
        left_out = {row.bone for row in setup.excluded}
        keying = memo.keep(
            "excluded",
            (whole, left_out),
            lambda: replace(whole, excluded=np.array([n in left_out for n in arrays.bones.names])),
        )
        return Target(examples.library, keying, properties, standing, examples.in_scene.anatomy.upright)


def _keyed_frames(source: bpy.types.Object, action: bpy.types.Action | None, timing: Timing) -> Array | None:
    """(frames,) bool: where the source's bones turn on a key. Its travel may be keyed more densely."""
    curves = [curve for (_, column), curve in Keys.of(source, action).bones.items() if column >= 6]
    times = [points[:, 0] for points in map(key_points, curves) if len(points) > 2 and np.ptp(points[:, 1]) > 0]
    if not times:
        return None
    return np.isin(np.arange(timing.count), np.round((np.concatenate(times) - timing.source_first) / timing.step))
