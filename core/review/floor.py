"""Skin that goes through the floor, or stays above it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..maths.arrays import Array
from ..maths.filters import widen
from . import limits
from .findings import Finding
from .intervals import held_for
from .performance import Origin, Performance


def _tolerance(played: Performance) -> float:
    return limits.GUESSED_SKIN * (played.anatomy.skin is None)


def sinking(played: Performance) -> Iterator[Finding]:
    character, anatomy = played.character, played.anatomy
    depths = -played.clearances / character.size - _tolerance(played)
    # A deep plunge counts however brief it is.
    counted = np.maximum(held_for(depths, limits.BRIEF_SECONDS * played.fps), depths / limits.PLUNGE)
    feet = [joint for leg in anatomy.legs for joint in anatomy.skeleton.subtree(leg.joints[0])]
    legs_depth = depths[:, np.isin(anatomy.solid, [anatomy.hips, *feet])].max(axis=1)
    for frames, depth, items in limits.SINKING.stretches(counted, played.fps):
        bones = character.names(anatomy.solid[item] for item in items)
        deepest = depths[frames.span].max() + _tolerance(played)
        message = (
            f'"{bones[0]}" goes {deepest:.0%} of the body\'s size through the floor. '
            "Check Floor Height, or lift it with a pin."
        )
        # Animators let the wings of a flier on the spot dip through the floor, and key a fallen body into it.
        is_shallow = legs_depth < max(limits.SINKING.keyed, depth / limits.WINGBEAT)
        harmless = (is_shallow | ~played.on_its_feet)[frames.span].all()
        yield limits.SINKING.finding(depth, message, bones, frames, may_be_meant=harmless)


def floating(played: Performance, origin: Origin, other_gait: Array) -> Iterator[Finding]:
    """A gap under the whole body while the source is on its floor. In an `other_gait` it need land once a stride."""
    source, character = origin.source, played.character
    if not (source.contacts.grounded and played.anatomy.legs):
        return
    rests = source.clearances.min(axis=1) < limits.DOWN * source.anatomy.leg_length
    rests |= source.feet_down.any(axis=1)  # a capture's floor is never quite level
    # A source on stairs takes the result up them.
    rests &= source.contacts.ground < limits.LOW / 2
    heights = played.clearances.min(axis=1) / character.size - _tolerance(played)
    stride_lows = -widen(-heights, round(limits.STRIDE_SECONDS * played.fps / 2))
    heights = np.where(other_gait, stride_lows, heights)
    judged, held = rests & origin.undirected, np.zeros((len(played), 1))
    # Two bodies need not leave the floor on the same frames. Padding keeps a hop at an end from counting as held.
    if judged.any():
        padded = np.pad(heights[judged], 1, constant_values=heights[judged].min())
        held[judged, 0] = held_for(padded, limits.HELD_SECONDS * played.fps)[1:-1]
    for frames, height, _ in limits.FLOATING.stretches(held, played.fps):
        lowest = played.anatomy.solid[int(played.clearances[frames.worst].argmin())]
        message = (
            f"It hangs {height + _tolerance(played):.0%} of its size above the floor while the source is on it. "
            "Check Floor Height, or add a contact."
        )
        yield limits.FLOATING.finding(height, message, character.names([lowest]), frames)
