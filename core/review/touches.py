"""Hands that miss what the source's touch, lose the line of what they hold, or let go of the floor."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.anatomy import Limb, PartKind
from ..anatomy.likeness import body_likeness, trunk_direction
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..motion.contacts import sole_heights
from ..people.surfaces import TRUNK
from ..people.touches import HANDS, LINE_FROM, Surfaces, Touch
from . import limits
from .findings import Finding
from .intervals import held_for
from .performance import Origin, Performance

_SIDES = {1: "left ", -1: "right ", 0: ""}


def _are_people(played: Performance, origin: Origin) -> bool:
    return bool(
        min(body_likeness(origin.source.anatomy, played.anatomy), trunk_direction(played.anatomy)[2]) > limits.CERTAIN
    )


def in_touch(played: Performance, origin: Origin, limb: Limb) -> Array:
    """(frames,) bool: where this arm of the source touches something, so the target's need not point as it does."""
    marks = np.zeros(len(played), np.float32)
    if limb.part.kind == PartKind.ARM and _are_people(played, origin):
        for touch in origin.source.touches.touches:
            marks += touch.eased * (touch.side == limb.part.side or touch.patch == HANDS)
    return marks > limits.TOUCH_BEGUN


def lost_touches(played: Performance, origin: Origin) -> Iterator[Finding]:
    model = origin.source
    source, target = model.posed.surfaces, played.posed.surfaces
    paired = [(model.anatomy.limbs[of], played.anatomy.limbs[to]) for of, to, _ in origin.limb_pairs(played.anatomy)]
    sides = {side for side, arm in target.arms.items() if (source.arms.get(side), arm) in paired}
    if not sides:
        return
    found, is_alike = model.touches, _are_people(played, origin)
    for side in sorted(sides) if is_alike else ():
        on_body = [touch for touch in found.touches if touch.patch != HANDS and touch.patch in target.patches]
        yield from _missed(played, origin, [touch for touch in on_body if touch.side == side])
    if len(sides) == 2:
        yield from _missed(played, origin, [touch for touch in found.touches if touch.patch == HANDS])
        if (holding := (found.holding > limits.CERTAIN) & origin.followed & is_alike).any():
            yield from _askew(played, model, source, target, holding)


def _missed(played: Performance, origin: Origin, touches: list[Touch]) -> Iterator[Finding]:
    """`touches` are one hand's. It may lie where two of the touched parts meet, so the nearest part counts."""
    is_firm = sum((touch.firm for touch in touches), np.zeros(len(played))) > limits.CERTAIN
    if not touches or not len(frames := played.posed.samples(touches[0].patch, is_firm & origin.followed)):
        return
    posed = origin.source.posed, played.posed
    source, target = (each.surfaces for each in posed)
    wanted, got = (np.min([each.gaps(touch.side, touch.patch, frames) for touch in touches], axis=0) for each in posed)
    misses, depths = np.zeros((2, len(played), 1))
    misses[frames, 0] = got - np.maximum(posed[0].believed(wanted, frames), 0) - target.guesswork
    # The outlines of hands that clasp overlap by any amount, and so may outlines that were guessed without a mesh.
    if touches[0].patch != HANDS and not (source.guesswork or target.guesswork):
        depths[frames, 0] = np.minimum(wanted, 0) - got - target.hands[touches[0].side].sinks
    if touches[0].patch[1] and touches[0].patch != HANDS and misses.max() > limits.MISSED_TOUCH.review:
        # Where a stout belly covers a thigh, the hand lies on that.
        covers = [posed[1].gaps(touches[0].side, name, frames) for name in target.patches if name[0] in TRUNK]
        misses[frames, 0] = np.min([misses[frames, 0], *covers], axis=0)
    bones = played.character.names(
        target.arms[side].end for side in ((1, -1) if touches[0].patch == HANDS else (touches[0].side,))
    )
    for check, amounts, fault in (
        (limits.MISSED_TOUCH, misses, "stays {:.0%} of an arm's length away"),
        (limits.DEEP_TOUCH, depths, "is {:.0%} of an arm's length inside"),
    ):
        for at, amount, _ in check.stretches(amounts, played.fps):
            part, side = max(touches, key=lambda touch: touch.firm[at.worst]).patch
            share = amount * target.metre / target.arms[touches[0].side].length
            message = (
                f"The source's {_SIDES[touches[0].side]}hand touches its {_SIDES[side]}{part}, and the target's "
                f"{fault.format(share)}. Raise Follow Source, or pin the hand."
            )
            yield check.finding(amount, message, bones, at)


def _askew(
    played: Performance, model: Performance, source: Surfaces, target: Surfaces, holding: Array
) -> Iterator[Finding]:
    lines = [
        np.diff(each.motion.positions[:, [surfaces.arms[side].end for side in (-1, 1)]], axis=1)
        for each, surfaces in ((model, source), (played, target))
    ]
    is_apart = rot.length(lines[0]) > source.arms[1].length * LINE_FROM[1]  # hands that are together have no line
    cosines = rot.dot(rot.unit(model.as_faced(lines[0])), rot.unit(played.as_faced(lines[1])))
    angles = np.degrees(np.arccos(cosines.clip(-1, 1))) * holding[:, None] * is_apart
    for frames, angle, _ in limits.GRIP_ANGLE.stretches(held_for(angles, limits.HELD_SECONDS * played.fps), played.fps):
        message = (
            f"The source holds something in both hands, and the line between the target's is {angle:.0f}° off. "
            "Raise Follow Source, or pin the hands."
        )
        yield limits.GRIP_ANGLE.finding(
            angle, message, played.character.names(arm.end for arm in target.arms.values()), frames
        )


def hands_off_floor(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, target = origin.source, played.anatomy
    arms = {
        limb: model
        for model, limb, _ in origin.limb_pairs(target)
        if source.anatomy.limbs[model].part.kind == PartKind.ARM
    }
    if not arms:
        return
    limbs = [target.limbs[number] for number in arms]
    points = np.stack([limb.tip.at(played.motion) for limb in limbs], axis=1)
    points[..., 2] = sole_heights(target, played.motion)[:, list(arms)]
    leans = source.contacts.holds[:, list(arms.values())] & (source.statures[:, 1:2] > limits.PROPPED)
    heights = played.heights(points) / [limb.length for limb in limbs] * leans * origin.followed[:, None]
    heights = held_for(heights, limits.HELD_SECONDS * played.fps)
    for frames, height, items in limits.HAND_OFF_FLOOR.stretches(heights, played.fps):
        bones = played.character.names(limbs[item].end for item in items)
        message = (
            f'The source has a hand on the floor, and "{bones[0]}" is {height:.0%} of its limb\'s length above it. '
            "Add a contact, or pin it."
        )
        yield limits.HAND_OFF_FLOOR.finding(height, message, bones, frames)
