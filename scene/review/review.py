"""Reviewing an action of the target, against the source that it was baked from if that is still there."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths.arrays import Array
from ...core.pairing.formats import NamedPair
from ...core.review import review
from ...core.review.character import Character
from ...core.review.charts import pictures
from ...core.review.findings import Finding, Frames, Severity, in_brief, verdict_of, worst_first
from ...core.review.joints import hurried_frames
from ...core.review.performance import Origin, Performance
from ...core.review.report import Entry
from ...core.rig.armature import Rig, Take, check_size
from ...core.rig.skeleton import Motion
from ...core.settings import LoopMode, Pair, Settings
from ...core.solver.matching.library import build_library
from ...core.steps import Steps, finish, within
from .. import preview
from ..animation.actions import bones_keyed, scene_fps
from ..animation.armatures import nearest_joint
from ..animation.bake_record import is_bake, record_of
from ..animation.channels import Keys
from ..animation.remembering import remembering
from ..animation.sampling import frame_range, take_steps
from ..animation.skin import read_skin
from ..people.findings import face_findings
from ..robot.findings import with_robot_steps
from ..setup.pairs import pairs_of
from ..transfer.cautions import cautions
from ..transfer.examples import Examples
from ..transfer.ground import read_ground
from ..transfer.inputs import Inputs
from ..transfer.reaching import misses_of
from . import verdicts

# The settings that a review heeds.
_ASKED_FOR = (
    "follow", "loop", "keys_only", "mirror", "root_motion", "keep_facing", "stride_scale", "source_facing", "neutral",
    "smooth_jitter", "plant_feet",
    "gait", "exaggeration", "follow_through",
)  # fmt: skip
_SOURCE_GONE = Finding("no_source", Severity.NOTE, "Its source is no longer in this file, so it was judged by itself.")
_GROUND_GONE = Finding(
    "no_source", Severity.NOTE, "Its ground is no longer in this file, so it was judged on a level floor."
)


@dataclass(frozen=True, eq=False)
class Subject:
    """The target as a review sees it."""

    rig: Rig
    character: Character


@dataclass(frozen=True)
class Source:
    """What an action should follow."""

    rig: bpy.types.Object
    action: bpy.types.Action | None
    frames: Array  # the source's frame for each frame of the result
    pairs: list[NamedPair]
    settings: Settings
    lost: Sequence[str] = ()  # a sentence for each pair that did not carry over to this skeleton


@dataclass(frozen=True, eq=False)
class Review:
    findings: tuple[Finding, ...]  # worst first, with the action's own frame numbers
    result: Performance
    source: Performance | None
    first: int

    @property
    def verdict(self) -> str:
        return verdict_of(self.findings)

    @property
    def summary(self) -> str:
        """Such as "REVIEW: foot sliding, pop"."""
        return ": ".join(filter(None, [self.verdict, in_brief(self.findings)]))

    def fill(self, entry: Entry, with_pictures: bool) -> Entry:
        """The clip's entry in a report."""
        drawn = pictures(self.result, self.source, self.findings, self.first) if with_pictures else ""
        frames = self.first, self.first + len(self.result) - 1
        return replace(entry, findings=self.findings, frames=frames, fps=round(self.result.fps, 3), pictures=drawn)


def review_action(target: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene) -> Review:
    """Judge the action, and store the outcome in `action.m2m_review`."""
    return finish(review_steps(target, action, scene))


def review_steps(
    target: bpy.types.Object,
    action: bpy.types.Action,
    scene: bpy.types.Scene,
    subject: Subject | None = None,
    source: Source | None = None,
) -> Steps[Review]:
    with preview.paused(), remembering():
        frames = frames_of(target, action, scene)
        if not bones_keyed(action).intersection(target.data.bones.keys()):
            raise UserError(f'The action "{action.name}" does not move the bones of "{target.name}".')
        subject = subject or (yield from within(subject_steps(target, scene), 0, 0.4))
        result = yield from within(_result(target, subject, action, scene, frames), 0.4, 0.6)
        source, first = source or baked_from(target, action, scene), int(frames[0])
        origin = (yield from within(_origin(source, target, subject.rig, scene), 0.6, 0.8)) if source else None
    made_with = action.m2m_review.made_with
    if source and origin:
        turn = round(result.anatomy.yaw - origin.given.anatomy.yaw, 2)
        then = json.loads(made_with).get("turn") if made_with else turn
        origin, made_with = _as_directed(origin, action, first, then == turn), _describe(source, then)
    findings = [finding.moved(first) for finding in review(result, origin, _is_loop(action))]
    findings = yield from within(with_robot_steps(findings, target, action, scene, frames, result), 0.8, 1)
    if source and origin:
        played = (source.rig, source.action, source.frames), (target, action, frames)
        faces = face_findings(*played, scene, source.settings.mirror, origin.undirected)
        findings += [finding.moved(first) for finding in faces]
    if source:
        whole = Frames(first, int(frames[-1]), first)
        findings[:0] = [Finding("pair_not_carried", Severity.REVIEW, sentence, (), whole) for sentence in source.lost]
    undriven = json.loads(record_of(action).undriven or "[]")
    findings += cautions(result.anatomy, origin.given.anatomy if origin else None, undriven)
    findings = worst_first([*findings, *(miss.finding for miss in misses_of(action))])
    gone = [_SOURCE_GONE] * (source is None and _had_source(action))
    gone += [_GROUND_GONE] * bool(record_of(action).ground and not result.terrain)
    if gone:
        # Until its keys change, what was found with them at hand is the better review.
        findings = verdicts.findings_of(action) if verdicts.is_current(action) else [*findings, *gone]
    verdicts.store(action, findings, made_with)
    return Review(tuple(findings), result, origin.source if origin else None, first)


def _result(
    target: bpy.types.Object, subject: Subject, action: bpy.types.Action, scene: bpy.types.Scene, frames: Array
) -> Steps[Performance]:
    rig, anatomy = subject.rig, subject.character.anatomy
    ground = bpy.data.objects.get(record_of(action).ground or "")
    terrain = read_ground(ground, scene, anatomy.leg_length, anatomy.upright) if ground else None
    take = yield from within(_take(target, rig, action, scene, frames), 0, 0.9)
    result = Performance(subject.character, anatomy.measure(take.joints(rig)), terrain, bones=(rig, take))
    limbs = [joint for limb in subject.character.limbs for joint in limb[1:]]
    is_one_tree = (rig.bones.parents[rig.joint_bones[limbs]] == rig.joint_bones[rig.skeleton.parents[limbs]]).all()
    if is_one_tree or not len(hurried := hurried_frames(result)):
        return result
    # The first frame is sampled too, since a moving object is placed by it.
    take = yield from within(_take(target, rig, action, scene, np.r_[frames[0], frames[hurried] + 0.5]), 0.9, 1)
    return replace(result, halfway=(hurried, anatomy.measure(take.joints(rig).cut(slice(1, None)))))


def _as_directed(origin: Origin, action: bpy.types.Action, first: int, stands_as_baked: bool) -> Origin:
    """Only a bake whose rigs have not been turned since must face, in the world, as its source does."""
    spans = np.reshape(record_of(action).directed or (), (-1, 2)).astype(int) - first
    keep_facing = origin.settings.keep_facing or not (is_bake(action) and stands_as_baked)
    settings = replace(origin.settings, keep_facing=keep_facing)
    return replace(origin, settings=settings, directed=tuple(map(tuple, spans.tolist())))


def frames_of(rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene) -> Array:
    """The whole frames that an action spans."""
    first, last = map(round, frame_range(rig, action, scene))
    check_size((action or rig).name, last - first + 1, len(rig.data.bones))
    return np.arange(first, last + 1, dtype=np.float64)


def subject_steps(target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[Subject]:
    examples = yield from Inputs.of(target).examples_steps(target, scene)
    read_from = examples.library, target.m2m.floor_offset
    return examples.memo.keep("subject", read_from, lambda: _subject(target, examples))


def _subject(target: bpy.types.Object, examples: Examples) -> Subject:
    """A rig that lies on its side is judged as it lies."""
    rig, anatomy, library = examples.in_scene.rig, examples.in_scene.anatomy, examples.library
    motions: tuple[Motion, ...] = ()
    floor = anatomy.floor if anatomy.knows_floor else None
    if library.has_examples:
        if library.anatomy is not anatomy:
            library = build_library(rig, anatomy, examples.in_scene.takes, examples.loops)
        motions, floor = tuple(clip.motion for clip in library.clips), library.floor
    # A mesh with no weights at all is no skin to the anatomy.
    skin = anatomy.skin or read_skin(target, rig.skeleton.names, rig.placement)
    return Subject(rig, Character(anatomy, motions, floor, skin.unweighted if skin else None, target.m2m.floor_offset))


def _take(
    item: bpy.types.Object, rig: Rig, action: bpy.types.Action | None, scene: bpy.types.Scene, frames: Array
) -> Steps[Take]:
    # An action that leaves the object alone must not start from wherever another one has carried it.
    in_place = action is not None and not Keys.of(item, action).object
    return (yield from take_steps(item, rig, action, scene, frames, scene_fps(scene), from_placement=in_place))


def _origin(source: Source, target: bpy.types.Object, arrays: Rig, scene: bpy.types.Scene) -> Steps[Origin]:
    facing = source.settings.source_facing
    sampled = yield from Inputs.of(target).sample_steps(source.rig, source.action, source.frames, facing, scene)
    rig = sampled.rig
    keyed = set(arrays.bones.names) - {row.bone for row in target.m2m.excluded}
    pairs = tuple(
        Pair(
            nearest_joint(rig, pair.source),
            nearest_joint(arrays, pair.target),
            pair.weight,
            pair.offset,
            pair.exaggeration,
        )
        for pair in source.pairs
        if pair.source in rig.bones.names and pair.target in keyed
    )
    return Origin(
        Performance(Character(sampled.anatomy), sampled.motion, bones=(rig, sampled.take)), pairs, source.settings
    )


def asked_for(target: bpy.types.Object) -> Settings:
    return Settings(**{name: getattr(target.m2m, name) for name in _ASKED_FOR})


def _describe(source: Source, turn: float | None) -> str:
    """The set-up may change after a bake, and the bake is judged by what was asked of it then."""
    settings = {name: getattr(source.settings, name) for name in _ASKED_FOR}
    return json.dumps({"pairs": [astuple(pair) for pair in source.pairs], "settings": settings, "turn": turn})


def _source_frames(target: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene) -> tuple[Array, bool]:
    """The source frames that a bake shows, and whether they are all of the source."""
    record = record_of(action)
    first, last, step = record.source_first, record.source_last, record.fps / scene_fps(scene)
    frames = first + (frames_of(target, action, scene) - record.first) * step
    frames = frames[(frames > first - step) & (frames < last + step)].clip(first, last)
    return frames, bool(len(frames) and frames[0] < first + step / 2 and frames[-1] > last - step)


def _had_source(action: bpy.types.Action) -> bool:
    """A live take is a bake too, but its source was never keyed."""
    return record_of(action).source is not None


def _is_loop(action: bpy.types.Action) -> bool:
    return bool(record_of(action).loop or (action.use_frame_range and action.use_cyclic))


def source_for(
    target: bpy.types.Object,
    bake: bpy.types.Action,
    scene: bpy.types.Scene,
    rig: bpy.types.Object,
    played: bpy.types.Action | None,
) -> Source:
    """`rig` playing `played` as the source of a bake, with the pairs and settings of now."""
    frames, whole = _source_frames(target, bake, scene)
    settings, record = asked_for(target), record_of(bake)
    settings = replace(settings, mirror=record.mirror, keep_facing=settings.keep_facing or bool(record.start_pose))
    return Source(rig, played, frames, pairs_of(target), settings if whole else replace(settings, loop=LoopMode.OFF))


def forget_source(bake: bpy.types.Action) -> None:
    """For a source that is about to be deleted, whose names anything may take."""
    replace(record_of(bake), source="").store(bake)


def baked_from(target: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene) -> Source | None:
    """None if the action is no bake, or if its source is gone."""
    if not _had_source(action):
        return None
    record = record_of(action)
    rig, played = bpy.data.objects.get(record.source), bpy.data.actions.get(record.action)
    if rig is None or rig.type != "ARMATURE" or rig == target or (record.action and (not played or played == action)):
        return None
    try:
        span = frame_range(rig, played, scene)
    except UserError:
        return None
    source = source_for(target, action, scene, rig, played)
    if not len(source.frames) or not np.allclose(span, (record.source_first, record.source_last), atol=1):
        return None  # another motion has taken the name
    if not action.m2m_review.made_with:
        return source
    made_with = json.loads(action.m2m_review.made_with)
    pairs, settings = [NamedPair(*pair) for pair in made_with["pairs"]], Settings(**made_with["settings"])
    return replace(source, pairs=pairs, settings=settings)
