"""The start pose, which is also the prior's mean: the match, tilted, with its paired bones rotated to the source's."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, ramp, smoothstep
from ...motion.sparse_keys import Interpolator
from ..casting import carriage
from ..casting.cues import Cues, FollowWeights
from ..correspondence.mapping import Mapping
from ..terms.tips import Tips
from ..weights import FREE_TIP, LIKE_TIP
from .body import Matched, PosableBody
from .pose import Pose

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
    ends = np.maximum(np.round(np.minimum(shares, trust)), np.floor(shares))
    onset = lerp(_OPPOSED, _OPPOSED_EARLY, ramp(np.abs(ends - shares), (0.5, 0.8)))
    opposed = smoothstep((rot.length(gaps) - onset) / (np.pi - onset))
    return rot.from_vector(gaps * lerp(shares, ends, opposed)[..., None])


def standing(body: PosableBody, mapping: Mapping, matched: Matched, cues: Cues) -> Pose:
    """The match. Where it walks but the source stands, the unpaired legs take the stance."""
    pose, shares = matched.pose, (1 - cues.support.stepping) * matched.steps
    linked = {link.target for link in mapping.links}
    joints = [joint for leg in body.anatomy.legs if not linked & set(leg.joints) for joint in leg.joints]
    if not (len(indices := np.unique(body.tree.indices[joints])) and (shares > 1e-4).any()):
        return pose
    return pose.with_local(indices, rot.mix(pose.local[:, indices], body.stance.local[:, indices], shares[:, None]))


def carried(body: PosableBody, pose: Pose, matched: Matched, cues: Cues, follow: FollowWeights) -> Pose:
    """Add the bend along the path, the sway of a gait that no example shows, and follow-through."""
    unshown_gait = (1 - matched.steps) * cues.support.stepping * (1 - cues.gait_weight)
    bends = (
        cues.trunk.bends * (follow.bounds * matched.upright)[:, None, None]
        + cues.trunk.sways * unshown_gait[:, None, None]
    )
    turns = {joint: bends[:, n] for n, (joint, *_) in enumerate(carriage.midline(body.anatomy))}
    turns = carriage.added(turns, cues.turns)
    if not (joints := [j for j, turn in turns.items() if j in body.tree.joints and j not in body.fixed and turn.any()]):
        return pose
    indices, vectors = body.tree.indices[joints], np.stack([turns[j] for j in joints], axis=1, dtype=np.float32)
    return pose.turned(indices, rot.unrotate(pose.rotations[:, indices], vectors))


def tilted(body: PosableBody, pose: Pose, cues: Cues, weights: Array) -> Pose:
    """Rotate the hips by the trunk's tilt, scaled by `weights` (frames,)."""
    shares, hips = cues.trunk.tilt_weights * weights, pose.local[:, body.hips]
    if not shares.any():
        return pose
    # Remove the match's tilt, so that the two do not add up.
    gaps = rot.to_vector(rot.compose(rot.inverse(hips), body.stance.local[:, body.hips]))
    turned = rot.compose(_part_way(rot.to_vector(cues.trunk.tilts), weights), hips, _part_way(gaps, shares))
    return pose.with_local(np.array([body.hips]), turned[:, None])


def aimed(
    body: PosableBody, mapping: Mapping, given: Pose, cues: Cues, follow: FollowWeights, interpolate: Interpolator
) -> Pose:
    """Rotate each linked bone toward its source's rotation, from the hips outward. A belly on the floor only yaws."""
    links, linked = np.full(len(body.tree.joints), -1), [link.target for link in mapping.links]
    turns = follow.links.any(axis=0) & np.array([joint not in body.fixed for joint in linked], bool)
    links[body.tree.indices[linked]] = np.where(turns, np.arange(len(linked)), -1)
    if links.max() < 0:
        return given
    pose, is_belly = given.cut(slice(None)), np.zeros(len(links), bool)
    is_belly[body.skinned[body.belly]] = True
    stays = body.carries[:-1][is_belly].any(axis=0)
    for level in body.tree.levels:
        if len(indices := level[stays[level]]):
            local = rot.compose(rot.inverse(pose.rotations[:, body.tree.parents[indices]]), given.rotations[:, indices])
            pose.local[:, indices] = rot.from_6d(rot.to_6d(local))  # or rounding errors double at each joint
        pose.update_level(level)
        if len(indices := level[links[level] >= 0]):
            rotations = pose.rotations[:, indices]
            gaps = interpolate(
                rot.to_vector(rot.compose(rot.inverse(rotations), cues.limbs.rotations[:, links[indices]]))
            )
            if (on_floor := is_belly[indices]).any():  # about the vertical only
                ups = rotations[:, on_floor, 2]
                gaps[:, on_floor] = ups * rot.dot(gaps[:, on_floor], ups)[..., None]
            steps = _part_way(gaps, follow.links[:, links[indices]], follow.trust[:, links[indices]])
            pose.local[:, indices] = rot.compose(pose.local[:, indices], steps)
            pose.rotations[:, indices] = rot.compose(rotations, steps)
    if not len(loose := _loose_on_hips(body, linked)):
        return pose
    # An unpaired spine and tail absorb the sway of the hips, as real ones do, but follow a large rotation.
    gaps = rot.to_vector(rot.compose(rot.inverse(pose.rotations[:, loose]), given.rotations[:, loose]))
    return pose.turned(loose, gaps * np.exp(-np.square(rot.length(gaps) / np.float32(_SWAY)))[..., None])


def _loose_on_hips(body: PosableBody, linked: list[int]) -> Array:
    """The hips' unpaired midline children that are free to rotate, if the hips are linked."""
    anatomy, skeleton = body.anatomy, body.anatomy.skeleton
    if anatomy.hips not in linked or not body.library.has_examples:
        return np.zeros(0, int)
    joints = [j for j in skeleton.children[anatomy.hips] if not anatomy.sides[j] and j in body.tree.joints]
    indices = body.tree.indices[[joint for joint in joints if not set(skeleton.subtree(joint)) & set(linked)]]
    return indices[(body.ranges.is_from_examples[indices] > 0) & body.ranges.compliance[indices].any(axis=1)]


def sagging(body: PosableBody, pose: Pose, slack: Array) -> Pose:
    """Move each slack joint toward the middle of its range, so that a straight leg bends."""
    if not slack.any():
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
    is_ball = ranges.compliance[tips.bases[arms]].all(axis=1) & (ranges.is_from_examples[tips.bases[arms]] > 0)
    if not len(arms := arms[is_ball & tips.weights[:, arms].any(axis=0)]):
        return pose
    bases = tips.bases[arms]
    gaps = rot.unrotate(pose.rotations[:, bases], rot.to_vector(rot.between(*_spans(pose, tips, arms))))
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
        np.arccos(np.clip((reach**2 - a * a - b * b) / np.maximum(2 * a * b, 1e-12), -1, 1))
        for reach in (rot.length(upper + lower), np.maximum(rot.length(upper + lower) - shortening, 0))
    )
    way = rot.dot(rot.rotate(pose.rotations[:, knees], body.ranges.axes[knees, :, 0]), rot.cross(upper, lower))
    way = np.clip(way / np.maximum(a * b * _SURE_BEND, 1e-12), -1, 1) * (body.ranges.compliance[knees, 0] > 0)
    guess[:, knees + 1, 0] = way * np.maximum(np.minimum(needed, _UNLOCKED) - now, 0)
    return guess


def _spans(pose: Pose, tips: Tips, limbs: Array) -> tuple[Array, Array]:
    """The vectors from each limb's base to its tip, and to its tip's goal."""
    bases = pose.points[:, tips.bases[limbs]]
    wanted = lerp(tips.spans[:, limbs], tips.places[:, limbs] - bases, tips.near[:, limbs, None])
    return tips.anchors.cut(limbs).at(pose) - bases, wanted
