"""Hands that let go: of each other, or of the floor."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..motion.contacts import sole_heights
from .findings import Check, Finding, lasting
from .performance import Origin, Performance

APART = Check("lost_grip", review=0.12, fail=0.5)  # arm lengths, beyond the source's gap
OFF_THE_FLOOR = Check("lost_grip", review=0.15)  # limb lengths

_TOGETHER = 0.3  # in arm lengths: wrists this near clap, or hold one thing
_LEANING_SECONDS = 0.25  # a hand that is down for less only brushes the floor


def lost_grips(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, target = origin.source.anatomy, played.anatomy
    arms = [(model, own) for model, own, _ in origin.limb_pairs(target) if source.limbs[model].part.kind == "arm"]
    if arms:
        yield from _off_the_floor(played, origin, arms)
    # A person's clap is nothing that a dog's front legs can do.
    hands = [(model, own) for model, own in arms if target.limbs[own].part.kind == "arm"][:2]
    if len(hands) == 2 and hands[0][0] != hands[1][0]:
        yield from _apart(played, origin, *zip(*hands, strict=True))


def _gap(played: Performance, arms: tuple[int, ...]) -> Array:
    """(frames,): between two wrists, in arm lengths."""
    first, second = (played.anatomy.limbs[arm] for arm in arms)
    return 2 * rot.length(first.tip.at(played.motion) - second.tip.at(played.motion)) / (first.length + second.length)


def _apart(played: Performance, origin: Origin, models: tuple[int, ...], arms: tuple[int, ...]) -> Iterator[Finding]:
    wanted, got = _gap(origin.source, models), _gap(played, arms)
    bones = played.character.names(played.anatomy.limbs[arm].end for arm in arms)
    excess = (got - wanted) * (wanted < _TOGETHER) * origin.followed
    for frames, gap, _ in APART.stretches(excess[:, None], played.fps):
        message = (
            f"The source's hands are together, and the target's are {gap:.0%} of an arm's length further apart. "
            "Raise Follow Source, or pin the hands."
        )
        yield APART.finding(gap, message, bones, frames)


def _off_the_floor(played: Performance, origin: Origin, arms: list[tuple[int, int]]) -> Iterator[Finding]:
    models, own = map(list, zip(*arms, strict=True))
    limbs = [played.anatomy.limbs[number] for number in own]
    points = np.stack([limb.tip.at(played.motion) for limb in limbs], axis=1)
    points[..., 2] = sole_heights(played.anatomy, played.motion)[:, own]
    # A hand that only lies beside a fallen body holds nothing up.
    leans = origin.source.clip.support.down[:, models] & (origin.source.statures[:, 1:2] > 0.25)
    heights = played.heights(points) / [limb.length for limb in limbs] * leans * origin.followed[:, None]
    for frames, height, items in OFF_THE_FLOOR.stretches(lasting(heights, _LEANING_SECONDS * played.fps), played.fps):
        bones = played.character.names(limbs[item].end for item in items)
        message = (
            f'The source has a hand on the floor, and "{bones[0]}" is {height:.0%} of its limb\'s length above it. '
            "Add a contact, or pin it."
        )
        yield OFF_THE_FLOOR.finding(height, message, bones, frames)
