"""Hands that let go of the floor."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..motion.contacts import sole_heights
from .findings import Check, Finding, lasting
from .performance import Origin, Performance

OFF_THE_FLOOR = Check("lost_grip", review=0.15)  # limb lengths

_LEANING_SECONDS = 0.25  # a hand that is down for less only brushes the floor


def lost_grips(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, target = origin.source.anatomy, played.anatomy
    arms = [(model, own) for model, own, _ in origin.limb_pairs(target) if source.limbs[model].part.kind == "arm"]
    if arms:
        yield from _off_the_floor(played, origin, arms)


def _off_the_floor(played: Performance, origin: Origin, arms: list[tuple[int, int]]) -> Iterator[Finding]:
    models, own = map(list, zip(*arms, strict=True))
    limbs = [played.anatomy.limbs[number] for number in own]
    points = np.stack([limb.tip.at(played.motion) for limb in limbs], axis=1)
    points[..., 2] = sole_heights(played.anatomy, played.motion)[:, own]
    # A hand that only lies beside a fallen body holds nothing up.
    leans = origin.source.contacts.holds[:, models] & (origin.source.statures[:, 1:2] > 0.25)
    heights = played.heights(points) / [limb.length for limb in limbs] * leans * origin.followed[:, None]
    for frames, height, items in OFF_THE_FLOOR.stretches(lasting(heights, _LEANING_SECONDS * played.fps), played.fps):
        bones = played.character.names(limbs[item].end for item in items)
        message = (
            f'The source has a hand on the floor, and "{bones[0]}" is {height:.0%} of its limb\'s length above it. '
            "Add a contact, or pin it."
        )
        yield OFF_THE_FLOOR.finding(height, message, bones, frames)
