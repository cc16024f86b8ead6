"""The pose that the solve starts from and keeps near: the match, tilted and with its paired bones turned."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import smoothstep
from ...motion.sparse_keys import Spread
from ..goals import carriage
from ..goals.cues import Cues, FollowWeights
from ..goals.mapping import Mapping
from ..terms.tips import Tips
from ..weights import FREE_TIP
from .body import Matched, PosableBody
from .pose import Pose

_SWAY = np.radians(25)
_OPPOSED = np.radians(110)  # from here to a half turn, a mix gives way to its stronger side, or it would flip


def _part_way(gaps: Array, shares: Array) -> Array:
    """Rotations by a share of these rotation vectors."""
    opposed = smoothstep((rot.length(gaps) - _OPPOSED) / (np.pi - _OPPOSED))
    return rot.from_vector(gaps * (shares + (np.round(shares) - shares) * opposed)[..., None])


def stand_still(body: PosableBody, mapping: Mapping, matched: Matched, cues: Cues) -> Pose:
    """A copy of the matched pose. Where the source stands but the match walks, the unpaired legs take the stance."""
    pose, shares = matched.pose.cut(slice(None)), (1 - cues.support.stepping) * matched.steps
    linked = {link.target for link in mapping.links}
    joints = [joint for leg in body.anatomy.legs if not linked & set(leg.joints) for joint in leg.joints]
    if len(indices := np.unique(body.tree.indices[joints])) and (shares > 1e-4).any():
        pose.local[:, indices] = rot.mix(pose.local[:, indices], body.stance.local[:, indices], shares[:, None])
        pose.update(indices)
    return pose


def tilt(body: PosableBody, pose: Pose, cues: Cues, follow: FollowWeights) -> None:
    """Turn the whole body."""
    shares, hips = cues.trunk.tilted * follow.posture, pose.local[:, body.hips].copy()
    if not shares.any():
        return
    # The match may be tilted itself, and the two must not add up.
    level = rot.compose(
        hips, _part_way(rot.to_vector(rot.compose(rot.inverse(hips), body.stance.local[:, body.hips])), shares)
    )
    pose.local[:, body.hips] = rot.compose(_part_way(rot.to_vector(cues.trunk.tilts), follow.posture), level)
    pose.update()


def carry(body: PosableBody, pose: Pose, matched: Matched, cues: Cues, follow: FollowWeights) -> None:
    """Bend the spine, neck and tail into a turn, and sway them where no example does."""
    joints = [joint for joint, *_ in carriage.midline(body.anatomy)]
    made = (1 - matched.steps) * cues.support.stepping
    bends = cues.trunk.bends * follow.posture[:, None, None] + cues.trunk.sways * made[:, None, None]
    bends *= np.array([joint not in body.fixed for joint in joints], np.float32)[:, None]
    if bends.any():
        indices = body.tree.indices[joints]
        pose.local[:, indices] = rot.compose(pose.local[:, indices], rot.from_vector(bends))
        pose.update(indices)


def aim(body: PosableBody, mapping: Mapping, pose: Pose, cues: Cues, follow: FollowWeights, spread: Spread) -> None:
    """Turn each linked bone toward its source's rotation, from the hips outward."""
    links, linked = np.full(len(body.tree.joints), -1), [link.target for link in mapping.links]
    turns = follow.links.any(axis=0) & np.array([joint not in body.fixed for joint in linked], bool)
    links[body.tree.indices[linked]] = np.where(turns, np.arange(len(linked)), -1)
    if links.max() < 0:
        return
    loose = _loose_on_hips(body, linked)
    before = pose.rotations[:, loose]
    lay = None if body.anatomy.limbs else pose.rotations.copy()
    for level in body.tree.levels:
        if lay is not None:  # a snake may hang from its head, and no part of it swings with the one before
            local = rot.compose(rot.inverse(pose.rotations[:, body.tree.parents[level]]), lay[:, level])
            pose.local[:, level] = rot.from_6d(rot.to_6d(local))  # or rounding errors double at each joint
        pose.update_level(level)
        if len(indices := level[links[level] >= 0]):
            rotations = pose.rotations[:, indices]
            gaps = spread(rot.to_vector(rot.compose(rot.inverse(rotations), cues.limbs.rotations[:, links[indices]])))
            steps = _part_way(gaps, follow.links[:, links[indices]])
            pose.local[:, indices] = rot.compose(pose.local[:, indices], steps)
            pose.rotations[:, indices] = rot.compose(rotations, steps)
    if len(loose):
        # An unpaired spine and tail soak up the sway of the hips, as real ones do. They still go with a big turn.
        gaps = rot.to_vector(rot.compose(rot.inverse(pose.rotations[:, loose]), before))
        shares = np.exp(-np.square(rot.length(gaps) / np.float32(_SWAY)))
        pose.local[:, loose] = rot.compose(pose.local[:, loose], rot.from_vector(gaps * shares[..., None]))
        pose.update(loose)


def swing(body: PosableBody, pose: Pose, tips: Tips) -> None:
    """Turn each free limb at its base toward where its tip is wanted, since the solve is slow over wide angles."""
    limbs = np.arange(len(body.anatomy.legs), len(body.anatomy.limbs))
    limbs = limbs[tips.weights[:, limbs].any(axis=0) & body.ranges.is_habit[tips.bases[limbs]].astype(bool)]
    if not len(limbs := limbs[body.ranges.give[tips.bases[limbs]].all(axis=1)]):
        return
    bases = tips.bases[limbs]
    spans = tips.anchors.cut(limbs).at(pose) - pose.points[:, bases]
    gaps = rot.unrotate(pose.rotations[:, bases], rot.to_vector(rot.between(spans, tips.spans[:, limbs])))
    shares = np.minimum(tips.weights[:, limbs] * FREE_TIP, 1) * (1 - tips.near[:, limbs])
    shares *= 1 - smoothstep((rot.length(gaps) - _OPPOSED) / (np.pi - _OPPOSED))
    pose.local[:, bases] = rot.compose(pose.local[:, bases], rot.from_vector(gaps * shares[..., None]))
    pose.update(bases)


def _loose_on_hips(body: PosableBody, linked: list[int]) -> Array:
    anatomy, skeleton = body.anatomy, body.anatomy.skeleton
    if anatomy.hips not in linked or not (body.library.has_examples and anatomy.limbs):
        return np.zeros(0, int)
    joints = [
        joint for joint in skeleton.children[anatomy.hips] if not anatomy.sides[joint] and joint in body.tree.joints
    ]
    indices = body.tree.indices[[joint for joint in joints if not set(skeleton.subtree(joint)) & set(linked)]]
    return indices[(body.ranges.is_habit[indices] > 0) & body.ranges.give[indices].any(axis=1)]


def add_offsets(body: PosableBody, pose: Pose, offsets: dict[int, Array]) -> None:
    for joint, rotation in offsets.items():
        if joint in body.tree.joints:
            pose.local[:, body.tree.indices[joint]] = pose.local[:, body.tree.indices[joint]] @ rotation
    if offsets:
        pose.update()
