"""Legs that pass through each other, and hands that pass through the body."""

from __future__ import annotations

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from ..anatomy.anatomy import onward
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.skeleton import Motion
from .character import DIRECTIONS, Character
from .clip import Clip
from .findings import Check, Finding, Frames

THROUGH_LEG = Check("legs_crossing", review=0.7)  # the share of two legs' thickness that overlaps
SWAPPED = Check("legs_crossing", review=0.6, fail=0.9)  # the share of the clip
THROUGH_BODY = Check("hand_through_body", review=0.4, fail=0.8)  # the share of the way from the skin to the core

_LEG_THICKNESS = 0.08  # leg lengths, at a shin
_LOOKS_A_SECOND = 120  # a swinging leg crosses the other between two frames
_TRUNK_RADIUS = 0.07  # body sizes, where there is no mesh to measure
_THICKNESSES = (0.035, 0.12)  # body sizes, from skin to core: a hand is lost in a huge head long before its core
_FEWEST_VERTICES = 12


def _segment_gaps(start: Array, span: Array, other_start: Array, other_span: Array) -> Array:
    """The least distance between segments."""
    apart = start - other_start
    own, other, both = rot.dot(span, span) + 1e-12, rot.dot(other_span, other_span) + 1e-12, rot.dot(span, other_span)
    along, other_along = rot.dot(span, apart), rot.dot(other_span, apart)
    share = np.clip((both * other_along - along * other) / np.maximum(own * other - both**2, 1e-12), 0, 1)
    other_share = np.clip((both * share + other_along) / other, 0, 1)
    share = np.clip((both * other_share - along) / own, 0, 1)
    return rot.length(apart + share[..., None] * span - other_share[..., None] * other_span)


def _leg_pairs(character: Character) -> list[tuple[list[int], list[int]]]:
    """Each left leg with the right leg opposite, without the bones at which they join."""
    skeleton, anatomy = character.skeleton, character.anatomy
    lefts, rights = ([leg.joints for leg in anatomy.legs if anatomy.sides[leg.joints[0]] == side] for side in (1, -1))
    pairs = []
    for left in lefts if rights else ():
        right = min(rights, key=lambda leg: abs((skeleton.heads[leg[-1]] - skeleton.heads[left[-1]]) @ anatomy.forward))
        if len(left) == len(right):
            apart = (
                rot.length(skeleton.heads[list(left)] - skeleton.heads[list(right)]) > _LEG_THICKNESS * character.leg
            )
            if apart.sum() >= 2:
                pairs.append((np.array(left)[apart].tolist(), np.array(right)[apart].tolist()))
    return pairs


def legs_crossing(clip: Clip) -> Iterator[Finding]:
    character, motion = clip.character, clip.motion
    looks = max(1, round(_LOOKS_A_SECOND / clip.fps))
    for left, right in _leg_pairs(character):
        points = motion.positions[:, left + right] / character.leg
        steps = np.diff(points, axis=0, append=points[-1:])
        gaps = np.full(len(clip), np.inf)
        for share in np.arange(looks) / looks:
            lefts, rights = np.split(points + share * steps, 2, axis=1)
            spans, other_spans = np.diff(lefts, axis=1)[:, :, None], np.diff(rights, axis=1)[:, None]
            found = _segment_gaps(lefts[:, :-1, None], spans, rights[:, None, :-1], other_spans)
            gaps = np.minimum(gaps, found.min(axis=(1, 2)))
        bones = character.names([left[len(left) // 2], right[len(left) // 2]])
        for frames, overlap, _ in THROUGH_LEG.stretches(1 - gaps[:, None] / _LEG_THICKNESS, clip.fps):
            fallen = not clip.on_its_feet[frames.worst]
            yield THROUGH_LEG.finding(overlap, "One leg passes through the other.", bones, frames, fallen)

        lefts, rights = np.split(points, 2, axis=1)
        sideways = rot.dot(lefts[:, -1] - rights[:, -1], rot.unit(lefts[:, 0] - rights[:, 0]))
        swapped = np.flatnonzero(sideways < -_LEG_THICKNESS / 2 * np.where(clip.on_its_feet, 1, np.inf))
        if len(swapped):
            share = len(swapped) / len(clip)
            frames = Frames(int(swapped[0]), int(swapped[-1]), int(sideways.argmin()))
            message = f"Each foot is on the other's side for {share:.0%} of the clip. Check the pairs' sides."
            yield SWAPPED.finding(share, message, character.names([left[-1], right[-1]]), frames)


def _hulls(character: Character) -> list[tuple[int, Array]]:
    """For each bone of the trunk and head, how far its flesh reaches from its joint in each of `DIRECTIONS`."""
    skeleton, anatomy, skin = character.skeleton, character.anatomy, character.skin
    chests = {joint for arm in character.arms for joint in skeleton.lineage(arm[0]) if not anatomy.sides[joint]}
    trunk = sorted(chests & set(character.members.tolist()))
    if trunk:
        trunk += onward(anatomy.main_child, trunk[-1])[1:]
    hulls = []
    for place, joint in enumerate(trunk):
        # With its neighbour, or a short bone's slice would be all surface.
        around = (
            trunk[place : place + 2] if joint in chests and trunk[min(place + 1, len(trunk) - 1)] in chests else [joint]
        )
        if skin is None or not len(skin.points):
            ends = np.concatenate([skeleton.heads[around], skeleton.tails[around]]) - skeleton.heads[joint]
            hulls.append((joint, (ends @ DIRECTIONS.T).max(axis=0) + _TRUNK_RADIUS * skeleton.size))
        elif len(flesh := skin.points[np.isin(skin.owners, around)]) >= _FEWEST_VERTICES:
            hulls.append((joint, np.percentile((flesh - skeleton.heads[joint]) @ DIRECTIONS.T, 97, axis=0)))
    return hulls


def _depths(character: Character, hulls: list[tuple[int, Array]], motion: Motion) -> Array:
    """(frames, hands, hulls): 0 on the skin and 1 at the core."""
    hands = motion.positions[:, [arm[-1] for arm in character.arms]]
    depths = []
    for joint, reach in hulls:
        inside = (hands - motion.positions[:, joint, None]) @ motion.rotations[:, joint]
        thickness = np.clip((reach + reach[::-1]).min() / 2, *np.multiply(_THICKNESSES, character.skeleton.size))
        depths.append((reach - inside @ DIRECTIONS.T).min(axis=-1) / thickness)
    return np.stack(depths, axis=-1)


_TRUNKS: WeakKeyDictionary[Character, tuple[list[tuple[int, Array]], Array]] = WeakKeyDictionary()


def _trunk(character: Character) -> tuple[list[tuple[int, Array]], Array]:
    """The hulls, and how deep into each the character's hands habitually go. Kept, for a batch."""
    if character not in _TRUNKS:
        hulls, usual = _hulls(character), np.zeros(1)
        if hulls and character.known:
            usual = np.maximum(np.percentile(_depths(character, hulls, character.known).max(axis=1), 90, axis=0), 0)
        _TRUNKS[character] = hulls, usual
    return _TRUNKS[character]


def hand_through_body(clip: Clip) -> Iterator[Finding]:
    character = clip.character
    hulls, usual = _trunk(character)
    if not hulls:
        return
    depths = _depths(character, hulls, clip.motion) - usual
    for frames, depth, arms in THROUGH_BODY.stretches(depths.max(axis=-1), clip.fps):
        hands = character.names([character.arms[arm][-1] for arm in arms])
        part = character.skeleton.names[hulls[int(depths[frames.worst, arms[0]].argmax())][0]]
        yield THROUGH_BODY.finding(depth, f'"{hands[0]}" goes inside the body at "{part}".', [*hands, part], frames)
