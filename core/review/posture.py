"""Posture that does not arrive: a crouch that stands, a flip that stays upright, an arm that points elsewhere."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.likeness import body_likeness, part_likeness, trunk_direction
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import widen
from .findings import Check, Finding, lasting, windows
from .following import SCENE_SECONDS, agreement
from .performance import Origin, Performance
from .touches import in_touch

STAYS_UP = Check("lost_posture", review=0.35, fail=0.6)  # of the standing height, over the source's share of its own
OWN_RISE = Check("lost_posture", review=0.2)  # 1 less the correlation of the heights
WRONG_RISE = Check("lost_posture", review=1.0)  # halvings of the source's rise and fall
STAYS_UPRIGHT = Check("lost_posture", review=45, fail=110)  # degrees
POINTS_ELSEWHERE = Check("lost_posture", review=20, fail=60)  # degrees

_LOW = 0.65  # of the standing height: lower is a crouch, a crawl or a sit
_LYING = 0.1  # of the standing height: the daylight under a trunk that rests on the floor
_ONE_LIMB = 1.5  # one limb may be this much further off than a pair of them
_SEATED = 0.35  # of the standing height of the pelvis or the chest
_HELD_SECONDS = 0.25
_RISES = 0.08  # of the standing height: a smaller spread is a gait's bounce
_BOWS = 0.05  # the same for the head of a body that takes no steps
_NODS = 0.003  # the same for a head that is held low by a body that stands, as in grazing: its nod is the action
_OVERDONE = 1.5  # a move that is too large shows this much sooner than one that is too small
_INVERTED = 135  # degrees: a body that tilts further goes over
_TUMBLE_SECONDS = 0.3
_ALIKE = 0.5
_IN_TOUCH = 0.4  # an arm points elsewhere to reach the skin of another build, so its angle counts for this much
_UPRIGHT_TRUNK = 0.8  # the sine of its pitch
_TRUNK_POINTS = {0: "hips", 2: "head"}


def lost_posture(played: Performance, origin: Origin) -> Iterator[Finding]:
    source = origin.source
    # With another Neutral Pose, the animator has asked for departures from it and not for the posture itself.
    if origin.settings.neutral in ("AUTO", "DIRECTIONS") and source.anatomy.legs and played.anatomy.legs:
        if source.contacts.grounded:
            yield from _heights(played, origin)
        yield from _tumbles(played, origin)
        yield from _directions(played, origin)


def _grounded(played: Performance, is_head: bool) -> Array:
    """(frames,) bool: the head, or else the trunk or the haunches, are on the floor. A stout body gets no lower."""
    anatomy = played.anatomy
    trunk = [anatomy.hips, *(joint for part in anatomy.all("spine") for joint in part.joints)]
    trunk += [leg.joints[0] for leg in anatomy.hind]
    joints = anatomy.skeleton.subtree(anatomy.head.joint) if is_head else trunk
    return (
        played.clearances[:, np.isin(anatomy.solid, joints)].min(axis=1, initial=np.inf) < _LYING * anatomy.heights[0]
    )


def _heights(played: Performance, origin: Origin) -> Iterator[Finding]:
    anatomy, fps, contacts = played.anatomy, played.fps, origin.source.contacts
    walks, jumps = contacts.steps, widen(contacts.jumps, round(fps))
    for column, part in _TRUNK_POINTS.items():
        wanted, got = origin.source.statures[:, column], played.statures[:, column]
        wanted = origin.source.anatomy.without_bounce(wanted, walks)
        bones = played.character.names([(anatomy.pelvis, anatomy.chest, anatomy.head)[column].joint])
        # The head counts by itself only where the hips stay up.
        is_low = (wanted < _LOW) & ((origin.source.statures[:, 0] > _LOW) if column else True)
        above = (got - wanted) * is_low * origin.followed * ~_grounded(played, bool(column))
        stays_up = list(STAYS_UP.stretches(lasting(above[:, None], _HELD_SECONDS * fps), fps))
        for frames, excess, _ in stays_up:
            message = (
                f"The source gets its {part} down to {max(wanted[frames.worst], 0):.0%} of standing height, and the "
                f"target stays at {got[frames.worst]:.0%}. Add an example that gets so low, or raise Follow Source."
            )
            yield STAYS_UP.finding(excess, message, bones, frames)
        if any(excess > STAYS_UP.review for _, excess, _ in stays_up):
            return
        least = np.where(is_low, _NODS, np.where(walks, _RISES, _BOWS)) if column else np.full(len(played), _RISES)
        # In a jump the head goes where the hips take it.
        asked = origin.followed & ~(jumps & bool(column))
        unlike, sizes = np.zeros((2, len(played), 1))
        for window in windows(0, len(played) - 1, SCENE_SECONDS * fps):
            frames_asked = window.start + np.flatnonzero(asked[window])
            correlation, spread, size = agreement(wanted[frames_asked], got[frames_asked])
            if spread * (max(size, 1) if column and not walks[window].any() else 1) > least[window].max():
                unlike[frames_asked] = np.maximum(unlike[frames_asked], 1 - correlation)
                sizes[frames_asked] = max(sizes[frames_asked[0], 0], np.log2(size), key=abs)
        wrong = np.maximum(-sizes, _OVERDONE * sizes)
        advice = "Raise Follow Source, or add an example like this."
        for frames, doublings, _ in WRONG_RISE.stretches(wrong, fps):
            message = f"The rise and fall of the {part} is {2 ** sizes[frames.worst, 0]:.0%} of the source's. {advice}"
            yield WRONG_RISE.finding(doublings, message, bones, frames.at_peak(np.abs(got - wanted)))
        for frames, amount, _ in OWN_RISE.stretches(unlike * (wrong <= WRONG_RISE.review), fps):
            message = f"The rise and fall of the {part} is not the source's. {advice}"
            yield OWN_RISE.finding(amount, message, bones, frames.at_peak(np.abs(got - wanted)))


def _tumbles(played: Performance, origin: Origin) -> Iterator[Finding]:
    wanted, got = origin.source.tilts, widen(played.tilts, round(_TUMBLE_SECONDS * played.fps))
    missing = (wanted - got) * (wanted > _INVERTED) * origin.followed
    for frames, angle, _ in STAYS_UPRIGHT.stretches(missing[:, None], played.fps):
        message = (
            f"The source turns over, and the target tilts only {got[frames.worst]:.0f}°. "
            "Pair the hips, or raise Follow Source."
        )
        yield STAYS_UPRIGHT.finding(angle, message, played.character.names([played.anatomy.pelvis.joint]), frames)


def _degrees(first: Array, second: Array) -> Array:
    return np.degrees(np.arccos(rot.dot(rot.unit(first), rot.unit(second)).clip(-1, 1)))


def _directions(played: Performance, origin: Origin) -> Iterator[Finding]:
    """Between bodies of one build, the trunk and each limb point as the source's do."""
    source, target = origin.source.anatomy, played.anatomy
    if body_likeness(source, target) < _ALIKE:
        return
    are_people = trunk_direction(target)[2] > _UPRIGHT_TRUNK
    turned = {pair.target for pair in origin.pairs if any(pair.offset)}
    spans, joints, strictness = [], [], []
    if (
        are_people
        and target.fore
        and source.fore
        and not turned.intersection(target.skeleton.lineage(target.chest.joint))
    ):
        spans.append([own.trunk[:, 1] - own.trunk[:, 0] for own in (origin.source, played)])
        joints.append(target.chest.joint)
        strictness.append(np.ones(len(played)))
    for model, number, pair in origin.limb_pairs(target):
        limbs = source.limbs[model], target.limbs[number]
        is_alike = are_people or part_likeness(source, pair.source, target, pair.target) > _ALIKE
        is_mate = limbs[0].part.kind == limbs[1].part.kind and limbs[0].part.side == limbs[1].part.side
        if is_alike and is_mate and not turned.intersection(target.skeleton.lineage(limbs[1].end)):
            ends = zip((origin.source.motion.positions, played.motion.positions), limbs, strict=True)
            spans.append([points[:, limb.end] - points[:, limb.joints[0]] for points, limb in ends])
            joints.append(limbs[1].joints[0])
            strictness.append(np.where(in_touch(played, origin, limbs[0]), _IN_TOUCH, 1))
    if not spans:
        return
    wanted, got = (np.stack(own, axis=1) for own in zip(*spans, strict=True))
    # A wrong heading is another finding, so the better of two frames counts.
    angles = np.minimum(_degrees(wanted, got), _degrees(origin.source.as_faced(wanted), played.as_faced(got)))
    # Near the floor, limbs of other lengths must point elsewhere to reach it.
    asked = origin.followed & (origin.source.statures[:, :2].min(axis=1) > _SEATED)
    angles *= asked[:, None] * np.transpose(strictness)
    twins = [joints.index(twin) if twin in joints else own for own, twin in enumerate(target.twins[joints])]
    angles = np.maximum(angles / _ONE_LIMB, (angles + angles[:, twins]) / 2)
    usual = np.zeros_like(angles)
    for window in windows(0, len(played) - 1, SCENE_SECONDS * played.fps):
        usual[window] = np.maximum(usual[window], angles[window].mean(axis=0))
    for frames, angle, items in POINTS_ELSEWHERE.stretches(usual * asked[:, None], played.fps):
        bones = played.character.names(joints[item] for item in items)
        message = (
            f'"{bones[0]}" points {angle:.0f}° away from where the source\'s does. '
            "Check its pair and both rigs' stances, or give the pair a Rotation Offset."
        )
        yield POINTS_ELSEWHERE.finding(angle, message, bones, frames.at_peak(angles[:, items[0]]))
