"""Legs that pass through each other, and limbs that pass through the body."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..anatomy.anatomy import Anchor, PartKind
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.convex import nearest_on_segments
from ..rig.skeleton import Motion
from . import limits
from .character import AROUND, Character
from .findings import Finding, Frames, Severity
from .intervals import held_for
from .performance import Performance

_FEWEST_PROBES = 4  # fewer enclose no volume


def _leg_pairs(character: Character) -> list[tuple[list[int], list[int]]]:
    """Each left leg with the right leg opposite, without the bones at which they join."""
    anatomy, pairs = character.anatomy, []
    for leg in anatomy.legs:
        joints = np.array(leg.joints)
        twins, heads = anatomy.twins[joints], anatomy.skeleton.heads
        apart = rot.length(heads[joints] - heads[twins]) > limits.LEG_THICKNESS * anatomy.leg_length
        if leg.part.side > 0 and apart.sum() >= 2:
            pairs.append((joints[apart].tolist(), twins[apart].tolist()))
    return pairs


def legs_crossing(played: Performance) -> Iterator[Finding]:
    character, motion = played.character, played.motion
    samples = max(1, round(limits.CROSSING_RATE / played.fps))
    for left, right in _leg_pairs(character):
        points = motion.positions[:, left + right] / character.anatomy.leg_length
        steps = np.diff(points, axis=0, append=points[-1:])
        gaps = np.full(len(played), np.inf)
        for share in np.arange(samples) / samples:
            lefts, rights = np.split(points + share * steps, 2, axis=1)
            spans, other_spans = np.diff(lefts, axis=1)[:, :, None], np.diff(rights, axis=1)[:, None]
            nearest = nearest_on_segments(lefts[:, :-1, None], spans, rights[:, None, :-1], other_spans)
            found = rot.length(np.subtract(*nearest))
            gaps = np.minimum(gaps, found.min(axis=(1, 2)))
        bones = character.names([left[len(left) // 2], right[len(left) // 2]])
        for frames, overlap, _ in limits.THROUGH_LEG.stretches(1 - gaps[:, None] / limits.LEG_THICKNESS, played.fps):
            message = "One leg passes through the other. Lower Follow Source, or pin a foot."
            finding = limits.THROUGH_LEG.finding(overlap, message, bones, frames)
            yield replace(finding, severity=Severity.NOTE) if played.falling[frames.worst] else finding

        lefts, rights = np.split(points, 2, axis=1)
        sideways = rot.dot(lefts[:, -1] - rights[:, -1], rot.unit(lefts[:, 0] - rights[:, 0]))
        swapped = np.flatnonzero(sideways < -limits.LEG_THICKNESS / 2 * np.where(played.on_its_feet, 1, np.inf))
        if len(swapped):
            share = len(swapped) / len(played)
            frames = Frames(int(swapped[0]), int(swapped[-1]), int(sideways.argmin()))
            message = f"Each foot is on the other's side for {share:.0%} of the clip. Check the pairs' sides."
            yield limits.LEGS_SWAPPED.finding(share, message, character.names([left[-1], right[-1]]), frames)


@dataclass(frozen=True, eq=False)
class _Flesh:
    """A convex hull for each bone of the trunk and the head, and the points of the limbs that must stay outside."""

    holders: list[int]  # the joints of the trunk and the head
    extents: list[Array]  # how far each one's skin reaches in each of `AROUND`
    ends: list[int]  # the hands and feet
    middles: list[list[Anchor]]  # for each of `ends`, the middle of its skin and of the forearm or shin above it


def _flesh(character: Character) -> _Flesh:
    anatomy, probes, heads = character.anatomy, character.outlines, character.skeleton.heads
    core = {
        anatomy.hips,
        *(joint for part in anatomy.all(PartKind.SPINE) + anatomy.all(PartKind.HEAD) for joint in part.joints),
    }
    holders = [joint for joint in sorted(core) if len(probes[joint]) >= _FEWEST_PROBES]
    limbs = [limb for limb in anatomy.limbs if limb.end != limb.joints[0]]
    middles = []
    for limb in limbs:
        lower = {limb.end: anatomy.skeleton.subtree(limb.end)}
        lower.setdefault(above := limb.joints[max(limb.joints.index(limb.end) - 1, 1)], [above])
        skins = {j: np.concatenate([probes[part] + heads[part] - heads[j] for part in lower[j]]) for j in lower}
        centres = [Anchor(j, (skin.min(axis=0) + skin.max(axis=0)) / 2) for j, skin in skins.items() if len(skin)]
        middles.append(centres or [limb.tip])
    extents = [(probes[joint] @ AROUND.T).max(axis=0) for joint in holders]
    return _Flesh(holders, extents, [limb.end for limb in limbs], middles)


def _depths(character: Character, motion: Motion) -> Array:
    """(frames, limbs, holders): how far the middle of each lower limb is under the skin, in body sizes."""
    flesh = character.cached(_flesh)
    points = np.stack([np.mean([anchor.at(motion) for anchor in pair], axis=0) for pair in flesh.middles], axis=1)
    depths = np.zeros((*points.shape[:2], len(flesh.holders)), np.float32)
    for number, (joint, extents) in enumerate(zip(flesh.holders, flesh.extents, strict=True)):
        offsets = points - motion.positions[:, joint, None]
        frames, limbs = np.nonzero(rot.length(offsets) < extents.max())  # the rest are outside its bounding sphere
        local = rot.unrotate(motion.rotations[frames, joint], offsets[frames, limbs])
        depths[frames, limbs, number] = np.maximum((extents - local @ AROUND.T).min(axis=-1), 0)
    return depths / character.size


def limbs_through_body(played: Performance) -> Iterator[Finding]:
    character, flesh = played.character, played.character.cached(_flesh)
    if not (flesh.holders and flesh.ends):
        return
    # A stout body's legs start inside it.
    depths = _depths(character, played.motion) - _depths(character, character.anatomy.standing)
    counted = held_for(depths.max(axis=-1), limits.BRIEF_SECONDS * played.fps)
    for frames, depth, limbs in limits.THROUGH_BODY.stretches(counted, played.fps):
        ends = character.names(flesh.ends[limb] for limb in limbs)
        part = character.skeleton.names[flesh.holders[int(depths[frames.worst, limbs[0]].argmax())]]
        message = f'"{ends[0]}" goes inside the body at "{part}". Pin it outside, or give its limb a Rotation Offset.'
        yield limits.THROUGH_BODY.finding(depth, message, [*ends, part], frames)
