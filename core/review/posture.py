"""Posture that is lost: a crouch that stands, a flip that stays upright, an arm that points elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..anatomy.likeness import part_likeness, trunk_direction
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import widen
from ..settings import NeutralPose
from . import limits
from .findings import Finding
from .intervals import Windows, held_for
from .performance import Origin, Performance
from .touches import in_touch


def lost_posture(played: Performance, origin: Origin, compared: Array) -> Iterator[Finding]:
    source = origin.source
    # With another Neutral Pose, the animator has asked for departures from it and not for the posture itself.
    if (
        origin.settings.neutral in (NeutralPose.AUTO, NeutralPose.DIRECTIONS)
        and source.anatomy.legs
        and played.anatomy.legs
    ):
        if source.contacts.grounded:
            yield from _heights(played, source, compared)
        yield from _tumbles(played, source, compared)
        yield from _directions(played, origin, compared)


@dataclass(frozen=True, eq=False)
class _Height:
    """The stature of the hips or the head. Arrays are (frames,)."""

    part: str
    bones: list[str]
    wanted: Array  # the source's
    got: Array  # the result's
    on_floor: Array  # bool: the result's skin there lies on the floor, so it can get no lower


def _heights(played: Performance, source: Performance, compared: Array) -> Iterator[Finding]:
    anatomy, walks = played.anatomy, source.contacts.steps
    wanted = source.anatomy.without_bounce(source.statures[:, ::2], walks[:, None]).T
    haunches = [anatomy.hips, anatomy.pelvis.joint, *(leg.joints[0] for leg in anatomy.hind)]
    clearances = [played.clearance_of(joints) for joints in (haunches, anatomy.skeleton.subtree(anatomy.head.joint))]
    got, on_floor = played.statures[:, ::2].T, np.array(clearances) < limits.LYING * anatomy.heights[0]
    hips = _Height("hips", played.character.names([anatomy.pelvis.joint]), wanted[0], got[0], on_floor[0])
    head = _Height("head", played.character.names([anatomy.head.joint]), wanted[1], got[1], on_floor[1])
    if found := _stays_up(hips, compared, played.fps):
        yield from found
        return
    yield from _rise_and_fall(hips, compared, np.full(len(played), limits.BOUNCE), played.fps)
    # The head is judged only where it does not just go with the hips, as it does in a crouch or a jump.
    hips_up = source.statures[:, 0] > limits.CROUCHED
    if found := _stays_up(head, compared & hips_up, played.fps):
        yield from found
        return
    jumps = widen(source.contacts.jumps, round(limits.RUN_UP_SECONDS * played.fps))
    least = np.select([(head.wanted < limits.CROUCHED) & hips_up, walks], [limits.NOD, limits.BOUNCE], limits.BOW)
    yield from _rise_and_fall(head, compared & ~jumps, least, played.fps, should_rest=~walks)


def _stays_up(height: _Height, asked: Array, fps: float) -> list[Finding]:
    above = (height.got - height.wanted) * (asked & (height.wanted < limits.CROUCHED) & ~height.on_floor)
    found = []
    for frames, excess, _ in limits.STAYS_UP.stretches(held_for(above[:, None], limits.HELD_SECONDS * fps), fps):
        wanted, got = max(height.wanted[frames.worst], 0), height.got[frames.worst]
        message = (
            f"The source gets its {height.part} down to {wanted:.0%} of standing height, and the target stays at "
            f"{got:.0%}. Add an example that gets so low, or raise Follow Source."
        )
        found.append(limits.STAYS_UP.finding(excess, message, height.bones, frames))
    return [finding for finding in found if finding.excess > 1]


def _rise_and_fall(
    height: _Height, asked: Array, least: Array, fps: float, should_rest: Array | None = None
) -> Iterator[Finding]:
    """A window counts if the source's stature varies by `least` or, where it `should_rest`, if the result's does."""
    windows = Windows(len(asked), limits.SCENE_SECONDS * fps)
    fit = windows.agreement(height.wanted[:, None], height.got[:, None], asked)
    sizes = fit.size
    if height.on_floor.any():  # a stout body gets less low, so any size from the source's to what it can do is right
        possible = np.maximum(height.wanted, height.got[height.on_floor].min())
        sizes = np.clip(1, sizes, windows.agreement(possible[:, None], height.got[:, None], asked).size)
    spread = fit.spread if should_rest is None else fit.spread * np.maximum(fit.size * windows.all(should_rest), 1)
    counts = spread > np.array([least[window].max() for window in windows])
    unlike = windows.peaks((1 - fit.correlation) * counts) * asked
    doublings = windows.extremes(np.log2(sizes) * counts) * asked
    wrong, gaps = np.maximum(-doublings, limits.OVERDONE * doublings), np.abs(height.got - height.wanted)
    subject, advice = f"The rise and fall of the {height.part}", "Raise Follow Source, or add an example like this."
    for frames, amount, _ in limits.RISE_SIZE.stretches(wrong[:, None], fps):
        message = f"{subject} is {2 ** doublings[frames.worst]:.0%} of the source's. {advice}"
        yield limits.RISE_SIZE.finding(amount, message, height.bones, frames.at_peak(gaps))
    for frames, amount, _ in limits.UNLIKE_RISE.stretches((unlike * (wrong <= limits.RISE_SIZE.review))[:, None], fps):
        message = f"{subject} is not the source's. {advice}"
        yield limits.UNLIKE_RISE.finding(amount, message, height.bones, frames.at_peak(gaps))


def _tumbles(played: Performance, source: Performance, compared: Array) -> Iterator[Finding]:
    wanted, got = source.tilts, widen(played.tilts, round(limits.FALL_SECONDS * played.fps))
    missing = (wanted - got) * (wanted > limits.INVERTED) * compared
    for frames, angle, _ in limits.STAYS_UPRIGHT.stretches(missing[:, None], played.fps):
        message = (
            f"The source turns over, and the target tilts only {got[frames.worst]:.0f}°. "
            "Pair the hips, or raise Follow Source."
        )
        yield limits.STAYS_UPRIGHT.finding(
            angle, message, played.character.names([played.anatomy.pelvis.joint]), frames
        )


def _degrees(first: Array, second: Array) -> Array:
    return np.degrees(np.arccos(rot.dot(rot.unit(first), rot.unit(second)).clip(-1, 1)))


def _directions(played: Performance, origin: Origin, compared: Array) -> Iterator[Finding]:
    """Between bodies of one build, the trunk and each limb point as the source's do."""
    source, target = origin.source.anatomy, played.anatomy
    if not origin.is_alike(target):
        return
    are_people = trunk_direction(target)[2] > np.cos(np.radians(limits.UPRIGHT_TRUNK))
    turned = {pair.target for pair in origin.pairs if any(pair.offset)}
    spans, joints, strictness = [], [], []
    has_arms = bool(target.fore and source.fore)
    if are_people and has_arms and turned.isdisjoint(target.skeleton.lineage(target.chest.joint)):
        spans.append([clip.trunk[:, 1] - clip.trunk[:, 0] for clip in (origin.source, played)])
        joints.append(target.chest.joint)
        strictness.append(np.ones(len(played)))
    for model, number, pair in origin.limb_pairs(target):
        limbs = source.limbs[model], target.limbs[number]
        is_alike = are_people or part_likeness(source, pair.source, target, pair.target) > limits.ALIKE
        is_mate = limbs[0].part.kind == limbs[1].part.kind and limbs[0].part.side == limbs[1].part.side
        if is_alike and is_mate and not turned.intersection(target.skeleton.lineage(limbs[1].end)):
            ends = zip((origin.source.motion.positions, played.motion.positions), limbs, strict=True)
            spans.append([points[:, limb.end] - points[:, limb.joints[0]] for points, limb in ends])
            joints.append(limbs[1].joints[0])
            strictness.append(np.where(in_touch(played, origin, limbs[0]), limits.IN_TOUCH, 1))
    if not spans:
        return
    wanted, got = (np.stack(vectors, axis=1) for vectors in zip(*spans, strict=True))
    # A wrong heading is another finding, so the smaller angle counts: in the world, or as each body faces.
    angles = np.minimum(_degrees(wanted, got), _degrees(origin.source.as_faced(wanted), played.as_faced(got)))
    # Near the floor, limbs of other lengths must point elsewhere to reach it.
    asked = compared & (origin.source.statures[:, :2].min(axis=1) > limits.SEATED)
    angles *= asked[:, None] * np.transpose(strictness)
    twins = [joints.index(twin) if twin in joints else number for number, twin in enumerate(target.twins[joints])]
    angles = np.maximum(angles / limits.ONE_LIMB, (angles + angles[:, twins]) / 2)
    windows = Windows(len(played), limits.SCENE_SECONDS * played.fps)
    usual = windows.peaks(windows.means(angles))
    for frames, angle, items in limits.POINTS_ELSEWHERE.stretches(usual * asked[:, None], played.fps):
        bones = played.character.names(joints[item] for item in items)
        message = (
            f'"{bones[0]}" points {angle:.0f}° away from where the source\'s does. '
            "Check its pair and both rigs' stances, or give the pair a Rotation Offset."
        )
        yield limits.POINTS_ELSEWHERE.finding(angle, message, bones, frames.at_peak(angles[:, items[0]]))
