"""Skin that goes through the floor, or stays above it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .contacts import LOW
from .findings import Check, Finding, lasting
from .performance import Origin, Performance

SINKING = Check("ground_penetration", review=0.02, fail=0.12, keyed=0.085)  # body sizes
FLOATING = Check("floating", review=0.016, fail=0.15)  # body sizes

_GUESSED = 0.035  # body sizes: without a mesh, the skin is known only this well
_TOUCHING = 0.03  # of the pelvis's standing height: a source whose skin is this near its floor rests on it
_BRIEFEST_SECONDS = 0.1  # a toe that dips for less is not seen
_HOP_SECONDS = 0.15  # two bodies need not leave the ground on the same frame
_WINGBEAT = 4  # times the feet's depth: with a limb so much deeper, the body is not standing on that floor


def _doubt(played: Performance) -> float:
    return _GUESSED * (played.anatomy.skin is None)


def sinking(played: Performance) -> Iterator[Finding]:
    character, anatomy = played.character, played.anatomy
    depths = -played.clearances / character.size - _doubt(played)
    # A deep plunge counts however brief it is.
    counted = np.maximum(lasting(depths, _BRIEFEST_SECONDS * played.fps), depths / 2)
    feet = [joint for leg in anatomy.legs for joint in anatomy.skeleton.subtree(leg.joints[0])]
    carried = depths[:, np.isin(anatomy.solid, [anatomy.hips, *feet])].max(axis=1)
    for frames, depth, items in SINKING.stretches(counted, played.fps):
        bones = character.names(anatomy.solid[item] for item in items)
        deepest = depths[frames.span].max() + _doubt(played)
        message = (
            f'"{bones[0]}" goes {deepest:.0%} of the body\'s size through the floor. '
            "Check Floor Height, or lift it with a pin."
        )
        # A flier keyed on the spot dips its wings through the floor, and a fallen body is keyed into it.
        harmless = ((carried < max(SINKING.keyed, depth / _WINGBEAT)) | ~played.on_its_feet)[frames.span].all()
        yield SINKING.finding(depth, message, bones, frames, may_be_meant=harmless)


def floating(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, character = origin.source, played.character
    if not (source.contacts.grounded and played.anatomy.legs):
        return
    rests = source.clearances.min(axis=1) < _TOUCHING * source.anatomy.heights[0]
    # A source on stairs takes the result up them.
    rests &= source.contacts.ground < LOW / 2
    heights = played.clearances.min(axis=1) / character.size - _doubt(played)
    judged, held = rests & origin.undirected, np.zeros((len(played), 1))
    if judged.any():
        held[judged, 0] = lasting(heights[judged], _HOP_SECONDS * played.fps)
    for frames, height, _ in FLOATING.stretches(held, played.fps):
        lowest = played.anatomy.solid[int(played.clearances[frames.worst].argmin())]
        message = (
            f"It hangs {height + _doubt(played):.0%} of its size above the floor while the source is on it. "
            "Check Floor Height, or add a contact."
        )
        yield FLOATING.finding(height, message, character.names([lowest]), frames)
