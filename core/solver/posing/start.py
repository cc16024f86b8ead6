"""The start pose, which is also the prior's mean: the match, tilted, with its paired bones rotated to the source's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array, has_any
from ...maths.filters import clamp, lerp, ramp, smoothstep
from ...memo import once
from ...motion.sparse_keys import Interpolator
from ..casting import carriage
from ..casting.cues import Cues, FollowWeights
from ..correspondence.mapping import Mapping
from ..terms.tips import Tips
from ..weights import FREE_TIP, LIKE_TIP
from .body import Matched, PosableBody
from .pose import GROUND, Pose

_SWAY = np.radians(25)  # an unpaired spine or tail absorbs rotations of the hips up to about this
_SAG = 0.4  # of the way to the middle of a slack joint's range
_UNLOCKED = np.radians(60)  # the most that the first guess bends a knee
_SURE_BEND = 0.03  # the sine of a bend that shows which way a knee goes
_OPPOSED = np.radians(110)  # from this angle to a half turn, a partial rotation snaps to none or all, or it would flip
_OPPOSED_EARLY = np.radians(45)  # the same onset where it snaps to the farther of the two


def _part_way(gaps: Array, shares: Array, trust: Array | float = 1.0) -> Array:
    """Rotations by `shares` of the rotation vectors `gaps`.

    Near a half turn the axis can flip, so the share goes to 0 or 1. With low `trust` it goes to 0, unless it is 1.
    """
    angles = rot.length(gaps)
    if not has_any(angles > _OPPOSED_EARLY):
        return rot.from_vector(gaps * shares[..., None])
    ends = np.maximum(np.round(np.minimum(shares, trust)), np.floor(shares))
    onset = lerp(_OPPOSED, _OPPOSED_EARLY, ramp(np.abs(ends - shares), (0.5, 0.8)))
    opposed = smoothstep((angles - onset) / (np.pi - onset))
    return rot.from_vector(gaps * lerp(shares, ends, opposed)[..., None])


@once
def _unpaired_leg_joints(body: PosableBody, mapping: Mapping) -> Array:
    linked = {link.target for link in mapping.links}
    joints = [joint for leg in body.anatomy.legs if not linked & set(leg.joints) for joint in leg.joints]
    return np.unique(body.tree.indices[joints])


@once
def _turnable(body: PosableBody) -> dict[int, int]:
    """The tree's index of each joint that a channel can rotate."""
    return {joint: index for index, joint in enumerate(body.tree.joints) if joint not in body.fixed}


def standing(body: PosableBody, mapping: Mapping, matched: Matched, cues: Cues) -> Pose:
    """The match. Where it walks but the source stands, the unpaired legs take the stance."""
    pose, shares = matched.pose, (1 - cues.support.stepping) * matched.steps
    if not (len(indices := _unpaired_leg_joints(body, mapping)) and has_any(shares > 1e-4)):
        return pose
    return pose.with_local(indices, rot.mix(pose.local[:, indices], body.stance.local[:, indices], shares[:, None]))


def carried(body: PosableBody, pose: Pose, matched: Matched, cues: Cues, follow: FollowWeights) -> Pose:
    """Add the bend along the path, the sway of a gait that no example shows, and follow-through."""
    unshown_gait = (1 - matched.steps) * cues.support.stepping * (1 - cues.gait_weight)
    bends = (
        cues.trunk.bends * (follow.bounds * matched.upright)[:, None, None]
        + cues.trunk.sways * unshown_gait[:, None, None]
    )
    turns, turnable = np.zeros((len(body.tree.joints), len(pose), 3), np.float32), _turnable(body)
    midline = zip((joint for joint, *_ in carriage.midline(body.anatomy)), bends.swapaxes(0, 1), strict=True)
    for joint, vectors in (*midline, *cues.turns.items()):
        if joint in turnable:
            turns[turnable[joint]] += vectors
    if not len(indices := turns.reshape(len(turns), -1).any(axis=1).nonzero()[0]):
        return pose
    return pose.turned(indices, rot.unrotate(pose.of_joints(indices)[0], turns[indices].swapaxes(0, 1)))


def tilted(body: PosableBody, pose: Pose, cues: Cues, weights: Array) -> Pose:
    """Rotate the hips by the trunk's tilt, scaled by `weights` (frames,)."""
    shares, hips = cues.trunk.tilt_weights * weights, pose.local[:, body.hips]
    if not has_any(shares):
        return pose
    # Remove the match's tilt, so that the two do not add up.
    gaps = rot.to_vector(rot.compose(rot.inverse(hips), body.stance.local[:, body.hips]))
    turned = rot.compose(_part_way(rot.to_vector(cues.trunk.tilts), weights), hips, _part_way(gaps, shares))
    return pose.with_local(np.array([body.hips]), turned[:, None])


@dataclass(frozen=True, eq=False)
class _Level:
    """The joints at one depth of the tree that `aimed` must visit."""

    indices: Array
    parents: Array
    stays: Array  # which of `indices` carry a belly, and keep their rotation in the world
    linked: Array  # which of `indices` have a link
    links: Array  # (linked,): that link
    on_floor: Array  # (linked,) bool: whether it is a belly


@once
def _levels_to_aim(body: PosableBody, mapping: Mapping, followed: tuple[bool, ...]) -> list[_Level]:
    """`followed` says of each link whether it has any weight."""
    links, turnable = np.full(len(body.tree.joints), -1), _turnable(body)
    for number, link in enumerate(mapping.links):
        if followed[number] and link.target in turnable:
            links[turnable[link.target]] = number
    if links.max() < 0:
        return []
    is_belly = np.isin(np.arange(len(links)), body.skinned[body.belly])
    stays = body.carries[:-1][is_belly].any(axis=0)
    is_needed = stays | body.carries[:-1][links >= 0].any(axis=0)
    levels = []
    for level in (level[is_needed[level]] for level in body.tree.levels if is_needed[level].any()):
        linked = np.flatnonzero(links[level] >= 0)
        aimed_here = links[level[linked]], is_belly[level[linked]]
        levels.append(_Level(level, body.tree.parents[level], np.flatnonzero(stays[level]), linked, *aimed_here))
    return levels


def aimed(
    body: PosableBody, mapping: Mapping, given: Pose, cues: Cues, follow: FollowWeights, interpolate: Interpolator
) -> Pose:
    """Rotate each linked bone toward its source's rotation, from the hips outward. A belly on the floor only yaws."""
    if not (levels := _levels_to_aim(body, mapping, tuple(follow.links.any(axis=0).tolist()))):
        return given
    pose, world = given.to_change(), np.empty_like(given.local)
    world[:, GROUND] = rot.IDENTITY
    for level in levels:
        above, local = world[:, level.parents], pose.local[:, level.indices]
        if len(level.stays):
            kept = rot.compose(rot.inverse(above[:, level.stays]), given.rotations[:, level.indices[level.stays]])
            local[:, level.stays] = rot.from_6d(rot.to_6d(kept))  # or rounding errors double at each joint
        if len(level.linked):
            linked = slice(None) if len(level.linked) == len(level.indices) else level.linked
            rotations = rot.compose(above[:, linked], local[:, linked])
            gaps = rot.compose(rotations.swapaxes(2, 3), cues.limbs.rotations[:, level.links])
            gaps = interpolate(rot.to_vector(gaps))
            if has_any(level.on_floor):  # about the vertical only
                ups = rotations[:, level.on_floor, 2]
                gaps[:, level.on_floor] = ups * rot.dot(gaps[:, level.on_floor], ups)[..., None]
            steps = _part_way(gaps, follow.links.take(level.links, 1), follow.trust.take(level.links, 1))
            local[:, linked] = rot.compose(local[:, linked], steps)
        pose.local[:, level.indices], world[:, level.indices] = local, rot.compose(above, local)
    if not len(loose := _loose_on_hips(body, mapping)):
        return pose
    # An unpaired spine and tail absorb the sway of the hips, as real ones do, but follow a large rotation.
    gaps = rot.to_vector(rot.compose(rot.inverse(pose.rotations[:, loose]), given.rotations[:, loose]))
    return pose.turned(loose, gaps * np.exp(-np.square(rot.length(gaps) / np.float32(_SWAY)))[..., None])


@once
def _loose_on_hips(body: PosableBody, mapping: Mapping) -> Array:
    """The hips' unpaired midline children that are free to rotate, if the hips are linked."""
    anatomy, skeleton, linked = body.anatomy, body.anatomy.skeleton, [link.target for link in mapping.links]
    if anatomy.hips not in linked or not body.library.has_examples:
        return np.zeros(0, int)
    joints = [j for j in skeleton.children[anatomy.hips] if not anatomy.sides[j] and j in body.tree.joints]
    indices = body.tree.indices[[joint for joint in joints if not set(skeleton.subtree(joint)) & set(linked)]]
    return indices[(body.ranges.is_from_examples[indices] > 0) & body.ranges.compliance[indices].any(axis=1)]


def sagging(body: PosableBody, pose: Pose, slack: Array) -> Pose:
    """Move each slack joint toward the middle of its range, so that a straight leg bends."""
    if not has_any(slack):
        return pose
    ranges = body.ranges
    middles = rot.rotate(ranges.axes, (ranges.low + ranges.high) / 2 * (ranges.compliance > 0) * (1, 0, 0))
    return pose.turned(np.arange(len(middles)), (_SAG * slack[:, None, None] * middles).astype(np.float32))


def with_offsets(body: PosableBody, pose: Pose, offsets: dict[int, Array]) -> Pose:
    joints = [joint for joint in offsets if joint in body.tree.joints]
    indices, turns = body.tree.indices[joints], np.array([offsets[joint] for joint in joints]).reshape(-1, 3, 3)
    return pose.with_local(indices, pose.local[:, indices] @ turns)


def arms_swung(body: PosableBody, pose: Pose, tips: Tips) -> Pose:
    """Swing each arm toward its tip's goal, since the solve converges slowly over wide angles."""
    arms, ranges = np.arange(len(body.anatomy.legs), len(body.anatomy.limbs)), body.ranges
    if not has_any(tips.weights[:, arms]):
        return pose
    is_ball = ranges.compliance[tips.bases[arms]].all(axis=1) & (ranges.is_from_examples[tips.bases[arms]] > 0)
    if not len(arms := arms[is_ball & tips.weights[:, arms].any(axis=0)]):
        return pose
    bases = tips.bases[arms]
    gaps = rot.unrotate(pose.rotations[:, bases], rot.vector_between(*_spans(pose, tips, arms)))
    shares = np.minimum(tips.weights[:, arms] * LIKE_TIP, 1) * (1 - ramp(rot.length(gaps), (_OPPOSED, np.pi)))
    return pose.turned(bases, gaps * shares[..., None])


def unlock_knees(body: PosableBody, pose: Pose, tips: Tips) -> Array:
    """A first guess at the unknowns that bends each straight leg that must shorten, by the law of cosines.

    A straight leg is a singularity: its length has no gradient, so the solve could not start the bend.
    """
    guess = np.zeros((len(pose), len(body.tree.joints) + 1, 3), np.float32)
    legs = np.array([n for n, leg in enumerate(body.anatomy.legs) if len(leg.part.main) == 3], int)
    hips, knees, ankles = body.tree.indices[[body.anatomy.legs[n].part.main for n in legs]].reshape(-1, 3).T
    upper, lower = pose.points[:, knees] - pose.points[:, hips], pose.points[:, ankles] - pose.points[:, knees]
    spans, wanted = _spans(pose, tips, legs)
    shortening = (rot.length(spans) - rot.length(wanted)) * np.minimum(tips.weights[:, legs] * FREE_TIP, 1)
    a, b = rot.length(upper), rot.length(lower)
    now, needed = (
        np.arccos(clamp((reach**2 - a * a - b * b) / np.maximum(2 * a * b, 1e-12), -1, 1))
        for reach in (rot.length(upper + lower), np.maximum(rot.length(upper + lower) - shortening, 0))
    )
    way = rot.dot(rot.rotate(pose.rotations[:, knees], body.ranges.axes[knees, :, 0]), rot.cross(upper, lower))
    way = clamp(way / np.maximum(a * b * _SURE_BEND, 1e-12), -1, 1) * (body.ranges.compliance[knees, 0] > 0)
    guess[:, knees + 1, 0] = way * np.maximum(np.minimum(needed, _UNLOCKED) - now, 0)
    return guess


def _spans(pose: Pose, tips: Tips, limbs: Array) -> tuple[Array, Array]:
    """The vectors from each limb's base to its tip, and to its tip's goal."""
    bases = pose.points[:, tips.bases[limbs]]
    wanted = lerp(tips.spans[:, limbs], tips.places[:, limbs] - bases, tips.near[:, limbs, None])
    return tips.anchors.cut(limbs).at(pose) - bases, wanted
