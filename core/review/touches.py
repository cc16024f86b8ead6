"""Hands that miss what the source's touch, or that lose the line of what they hold."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.likeness import body_likeness
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..people.touches import HANDS, Surfaces, Touch, read_touches
from .findings import Check, Finding, lasting
from .performance import Origin, Performance

MISSED = Check("lost_grip", review=0.035, fail=0.27)  # metres on an adult, beyond the source's gap
SUNK = Check("hand_through_body", review=0.045)
ASKEW = Check("lost_grip", review=6.0)  # degrees

_FIRM = 0.9
_STEADY_SECONDS = 0.2
_SIDES = {1: "left ", -1: "right ", 0: ""}


def lost_touches(played: Performance, origin: Origin) -> Iterator[Finding]:
    model = origin.source
    source, target = Surfaces(model.anatomy), Surfaces(played.anatomy)
    paired = [(model.anatomy.limbs[of], played.anatomy.limbs[to]) for of, to, _ in origin.limb_pairs(played.anatomy)]
    sides = {side for side, arm in target.arms.items() if (source.arms.get(side), arm) in paired}
    if not sides:
        return
    is_alike = body_likeness(model.anatomy, played.anatomy) > _FIRM
    found = read_touches(source, model.motion, model.clip.support.down, on_body=is_alike)
    for side in sorted(sides):
        touches = [touch for touch in found.touches if touch.side == side and touch.patch in target.patches]
        yield from _missed(played, origin, source, target, [touch for touch in touches if touch.patch != HANDS])
        if len(sides) == 2:
            yield from _missed(played, origin, source, target, [touch for touch in touches if touch.patch == HANDS])
    if len(sides) == 2 and (holding := (found.holding > _FIRM) & (found.wide < 0.5) & origin.followed).any():
        yield from _askew(played, model, source, target, holding)


def _missed(
    played: Performance, origin: Origin, source: Surfaces, target: Surfaces, touches: list[Touch]
) -> Iterator[Finding]:
    """`touches` are one hand's. It may lie on the seam between their parts, so the nearest counts."""
    is_firm = sum((touch.firm for touch in touches), np.zeros(len(played))) > _FIRM
    if not len(frames := np.flatnonzero(is_firm & origin.followed)):
        return
    wanted, got = (
        np.array([surfaces.gaps(touch.side, touch.patch, each.motion.cut(frames))[0] for touch in touches]).min(axis=0)
        for surfaces, each in ((source, origin.source), (target, played))
    )
    misses, depths = np.zeros((2, len(played), 1))
    misses[frames, 0] = got - np.maximum(wanted - source.slack, 0) - target.slack
    depths[frames, 0] = (np.minimum(wanted, 0) * (not source.slack) - got) * (not target.slack)
    bones = played.character.names([target.arms[touches[0].side].end])
    for check, amounts, fault in (
        (MISSED, misses, "stays {:.0%} of an arm's length away"),
        (SUNK, depths, "is {:.0%} of an arm's length inside"),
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
    is_apart = rot.length(lines[0]) > source.arms[1].length / 3  # hands that are together have no line
    cosines = rot.dot(rot.unit(model.as_faced(lines[0])), rot.unit(played.as_faced(lines[1])))
    angles = np.degrees(np.arccos(cosines.clip(-1, 1))) * holding[:, None] * is_apart
    for frames, angle, _ in ASKEW.stretches(lasting(angles, _STEADY_SECONDS * played.fps), played.fps):
        message = (
            f"The source holds something in both hands, and the line between the target's is {angle:.0f}° off. "
            "Raise Follow Source, or pin the hands."
        )
        yield ASKEW.finding(angle, message, played.character.names(arm.end for arm in target.arms.values()), frames)
