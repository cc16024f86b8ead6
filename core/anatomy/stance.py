"""A pose in which the rig stands: its rest pose, the best frames of its clips, or one built from its parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import smoothstep
from ..maths.order import median, percentile
from ..rig.hierarchy import offsets
from ..rig.skeleton import Motion, Skeleton
from .anatomy import UP, Part, PartKind

_FRAMES = 400  # of all the clips are enough to find a stance
_IN_LINE = 0.9  # a rest pose is folded if this share of its bone length lies along one axis
_LOPSIDED = 0.12  # of a leg's length: a rest pose that is more asymmetric is a frame of an action
_TALLEST = 70  # percent: the frames above this are the ones in which it stands
_BENT = 0.2  # the sine of a bend that shows a hinge's axis
_FLAT = 25  # percent: an ankle is this low when its foot is flat
_TOES_DOWN = 0.45  # the slope from ankle to toe of a foot that is never seen flat


@dataclass(frozen=True, eq=False)
class SkeletonPose:
    """A skeleton in one pose."""

    rest: Skeleton
    heads: Array  # (joints, 3)
    rotations: Array  # (joints, 3, 3), from the rest pose

    @staticmethod
    def at_rest(rest: Skeleton) -> SkeletonPose:
        return SkeletonPose(rest, rest.heads.copy(), np.tile(rot.IDENTITY, (len(rest), 1, 1)))

    def copy(self) -> SkeletonPose:
        return SkeletonPose(self.rest, self.heads.copy(), self.rotations.copy())

    def drawn_tails(self) -> Array:
        """(joints, 3): where the rig itself has its bones end."""
        return self.heads + rot.rotate(self.rotations, self.rest.tails - self.rest.heads)

    def turn(self, joint: int, rotation: Array) -> None:
        """Rotate the joint about its head, with all below it."""
        below = self.rest.subtree(joint)
        self.heads[below] = self.heads[joint] + (self.heads[below] - self.heads[joint]) @ rotation.T
        self.rotations[below] = rotation @ self.rotations[below]

    def aim(self, joint: int, child: int, direction: Array, share: float = 1.0) -> None:
        swing = rot.between(self.heads[child] - self.heads[joint], direction)
        self.turn(joint, rot.from_vector(rot.to_vector(swing) * share))


def is_folded(rest: Skeleton, hips: int) -> bool:
    """Whether the bones all lie along one axis though the skeleton has limbs, as in many studios' BVH files."""
    members = rest.subtree(hips)
    links = [joint for joint in members[1:] if len(rest.children[rest.parents[joint]]) == 1]
    forks = [j for j in members if sum(len(rest.subtree(child)) > 1 for child in rest.children[j]) > 2]
    if not (forks and links):
        return False
    lengths, ways = offsets(rest)[links], rot.unit(rest.heads[links] - rest.heads[rest.parents[links]])
    return bool((lengths @ (np.abs(ways) > 0.999)).max() > _IN_LINE * lengths.sum())


def is_lopsided(skeleton: Skeleton, parts: Sequence[Part], left: Array) -> bool:
    """Whether the limbs on the two sides are posed differently."""
    sides = [[part for part in parts if part.side == side] for side in (1, -1)]
    leg = max((skeleton.length_of(part.joints) for part in parts if part.kind == PartKind.LEG), default=np.inf)
    for first, second in zip(*sides, strict=False):
        if len(sides[0]) == len(sides[1]) and len(first.joints) == len(second.joints) and first.kind == second.kind:
            spans = [skeleton.heads[list(part.joints)] - skeleton.heads[part.joints[0]] for part in (first, second)]
            if rot.length(spans[0] - 2 * np.outer(spans[0] @ left, left) - spans[1]).max() > _LOPSIDED * leg:
                return True
    return False


def some_frames(motions: Sequence[Motion]) -> Motion:
    stride = 1 + sum(map(len, motions)) // _FRAMES
    parts = [motion.cut(slice(None, None, stride)) for motion in motions]
    positions, rotations = zip(*((part.positions, part.rotations) for part in parts), strict=True)
    return Motion(np.concatenate(positions), np.concatenate(rotations), 1.0)


def _unturned(frames: Motion, hips: int) -> Array:
    """(frames, 3, 3): takes out each frame's heading, so that all face as the first does."""
    turned = frames.rotations[:, hips] @ frames.rotations[0, hips].T
    return rot.about_z(-np.arctan2(turned[:, 1, 0] - turned[:, 0, 1], turned[:, 0, 0] + turned[:, 1, 1]))


def tallest_frames(frames: Motion, skeleton: Skeleton, hips: int) -> Motion:
    """Those in which the body is held highest over its lowest point."""
    heights = frames.positions[:, skeleton.subtree(hips), 2]
    lowest = heights.min(axis=1)
    stature = frames.positions[:, hips, 2] + median(heights.T) - 2 * lowest
    stature -= lowest - percentile(lowest, 10)  # legs dangle in a jump
    return frames.cut(stature >= percentile(stature, _TALLEST))


def mean_pose(rest: Skeleton, hips: int, frames: Motion) -> SkeletonPose:
    """The mean of the frames' local rotations and offsets, keeping each bone's length."""
    unturned, parents = _unturned(frames, hips), rest.parents
    above = frames.rotations[:, parents].swapaxes(-1, -2)
    local, steps = (
        rot.average(above @ frames.rotations),
        rot.rotate(above, frames.positions - frames.positions[:, parents]),
    )
    steps = rot.unit(steps.mean(axis=0)) * rot.length(steps).mean(axis=0)[:, None]
    pose = SkeletonPose.at_rest(rest)
    pose.rotations[hips] = rot.average(unturned @ frames.rotations[:, hips])
    pose.heads[hips, 2] = frames.positions[:, hips, 2].mean()
    for joint in rest.subtree(hips)[1:]:
        pose.heads[joint] = pose.heads[parents[joint]] + pose.rotations[parents[joint]] @ steps[joint]
        pose.rotations[joint] = pose.rotations[parents[joint]] @ local[joint]
    return pose


def personhood(heads: Array, parts: Sequence[Part], rest: Skeleton) -> float:
    """From 0 to 1: how far it stands as a person does, with an upright trunk on two legs that can straighten."""
    legs = [part for part in parts if part.kind == PartKind.LEG]
    if len(legs) != 2 or min(len(leg.main) for leg in legs) < 3:
        return 0.0
    trunk = [joint for part in parts if part.kind in (PartKind.SPINE, PartKind.HEAD) for joint in part.joints]
    along = heads[trunk[-1]] - heads[trunk[0]]
    slope = rot.unit(along)[2] if along.any() else 1.0
    # A hock is high above the toes, and an ankle is not.
    leg = max(legs, key=lambda leg: rot.length(heads[leg.main[2]] - heads[leg.main[0]]))
    straight = rot.length(heads[leg.main[2]] - heads[leg.main[0]]) / max(rest.length_of(leg.main), 1e-12)
    return float(smoothstep((slope - 0.7) / 0.15) * smoothstep((straight - 0.8) / 0.08))


def close_legs(pose: SkeletonPose, parts: Sequence[Part], left: Array, share: float) -> None:
    """Bring a person's feet under their hips, and leave them as flat as they were."""
    for hip, _, ankle in (part.main for part in parts if part.kind == PartKind.LEG):
        span, foot = pose.heads[ankle] - pose.heads[hip], pose.rotations[ankle].copy()
        if abs(span @ left) > 0.02 * rot.length(span):
            pose.aim(hip, ankle, span - left * (span @ left), share)
            pose.turn(ankle, foot @ pose.rotations[ankle].T)


def level_feet(pose: SkeletonPose, parts: Sequence[Part], left: Array, frames: Motion, keeps_pitch: bool) -> None:
    """Rotate each foot to the orientation that it has in the `frames` where it is lowest."""
    for leg in (part for part in parts if part.kind == PartKind.LEG):
        hip, ankle = leg.main[0], leg.main[-1]
        heights = frames.positions[:, ankle, 2]
        hanging = rot.unit(frames.positions[:, hip] - frames.positions[:, ankle])[:, 2] > 0.8
        if not (flat := hanging & (heights <= percentile(heights, _FLAT))).any():
            if not keeps_pitch and leg.joints[-1] != ankle:
                pose.aim(ankle, leg.joints[-1], rot.cross(left, UP) - _TOES_DOWN * UP)
            continue
        up = pose.rotations[ankle] @ median(frames.rotations[flat, ankle, 2])
        if keeps_pitch:
            up = left * (up @ left) + UP * np.hypot(up @ UP, up @ rot.cross(left, UP))
        pose.turn(ankle, rot.between(up, UP))


def stand_up(pose: SkeletonPose, hips: int, parts: Sequence[Part], left: Array, frames: Motion | None) -> None:
    """Put a person into a T-pose, whatever they were doing."""
    legs = sorted((part for part in parts if part.kind == PartKind.LEG), key=lambda leg: -leg.side)
    trunk = [joint for part in parts if part.kind in (PartKind.SPINE, PartKind.HEAD) for joint in part.joints]
    sockets, forward = pose.heads[[leg.main[0] for leg in legs]], rot.cross(left, UP)
    if rot.length(sockets[0] - sockets[1]) < 1e-3 * pose.rest.size:
        return  # these are the bones of a pelvis, with too little leg below them to tell
    head = pose.rotations[trunk[-1]].copy()
    if len(trunk) > 2:
        along = pose.heads[trunk[-1]] - sockets.mean(axis=0)
        pose.turn(hips, frame_of(UP, left) @ frame_of(along, sockets[0] - sockets[1]).T)
        if rot.unit(along)[2] > 0.8:  # people who lean keep looking ahead
            pose.turn(trunk[-1], head @ pose.rotations[trunk[-1]].T)
    for part in (part for part in parts if part.kind in (PartKind.LEG, PartKind.ARM) and len(part.main) == 3):
        base, middle, end = part.main
        direction = -UP if part.kind == PartKind.LEG else left * part.side
        hinge = rot.cross(direction, -forward if part.kind == PartKind.LEG else forward)
        if frames is not None and rot.length(axis := hinge_axis(frames, part.main)) > _BENT / 2:
            bone = pose.heads[middle] - pose.heads[base]
            pose.turn(base, frame_of(direction, hinge) @ frame_of(bone, pose.rotations[base] @ axis).T)
        pose.aim(base, middle, direction)
        pose.aim(middle, end, direction)


def hinge_axis(frames: Motion, joints: Sequence[int]) -> Array:
    """The mean bend axis at the middle of three joints, in the first one's frame. Its length is the bend's sine."""
    if len(joints) < 3:
        return np.zeros(3, np.float32)
    upper, lower = rot.unit(np.diff(frames.positions[:, list(joints)], axis=1)).swapaxes(0, 1)
    return rot.unrotate(frames.rotations[:, joints[0]], rot.cross(upper, lower)).mean(axis=0)


def frame_of(first: Array, second: Array) -> Array:
    """An orthonormal frame, as columns: along the first vector, then as near the second as possible."""
    return rot.from_6d(np.concatenate([first, second], axis=-1)).swapaxes(-1, -2)
