"""A body in one pose, with one axis taken as up, before its parts are identified."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.roles import Role, chain_kinds, roles_of
from ..rig.skeleton import Motion, Skeleton
from ..rig.skin import Skin, boxes_of
from ..settings import Axis
from . import facing
from .anatomy import UP, Overrides, PartKind, PartMark
from .bone_ends import main_children, with_tails
from .joints import distances_along
from .secondary import find_twists, solid_joints, without_twists
from .stance import SkeletonPose, is_folded, some_frames

_SPAN = 0.7  # what a body's width counts for in its size


@dataclass(frozen=True, eq=False)
class RigSample:
    """What was read from a rig."""

    rest: Skeleton
    hips: int
    motions: Sequence[Motion]
    skin: Skin | None
    origin: Array  # (3,): where its object stands
    overrides: Overrides
    upright: Array  # (3, 3): how all this has been turned from the rig's world

    def with_up(self, up: Array) -> RigSample:
        """Turned so that this axis is Z."""
        if up[2] > 0.5:
            return self
        turn = facing.turn_upright(up)
        skin = self.skin and replace(self.skin, points=self.skin.points @ turn.T)
        motions = [motion.turned(turn) for motion in self.motions]
        return RigSample(self.rest.turned(turn), self.hips, motions, skin, turn @ self.origin, self.overrides, turn)

    @cached_property
    def frames(self) -> Motion | None:
        return some_frames(self.motions) if self.motions else None

    @cached_property
    def rest_skins(self) -> list[Array]:
        """Each joint's vertices at rest. Empty for a rig with no mesh."""
        groups = self.skin.by_owner(len(self.rest)) if self.skin else []
        return [points.astype(np.float32, copy=False) for points in groups]

    def joint_skins(self, pose: SkeletonPose) -> list[Array] | None:
        """Each joint's vertices in the pose."""
        if self.skin is None:
            return None
        if np.array_equal(pose.heads, self.rest.heads) and (pose.rotations == rot.IDENTITY).all():
            return self.rest_skins
        groups = zip(self.rest_skins, self.rest.heads, pose.rotations, pose.heads, strict=True)
        return [((points - rest) @ rotation.T + head).astype(np.float32) for points, rest, rotation, head in groups]


@dataclass(frozen=True, eq=False)
class Figure:
    """Its front is not yet decided, so `left` and `sides` may still be reversed."""

    sample: RigSample
    pose: SkeletonPose
    skeleton: Skeleton  # in the pose, with its tails worked out
    left: Array
    sides: Array
    roles: list[Role | None]
    solid: Array  # (joints,) bool: off for end markers and helpers, which carry no skin, and for twist bones
    twists: Array  # (joints,) bool
    joint_skins: list[Array] | None
    has_named_sides: bool  # and `left` is the side that the names call so

    @property
    def hips(self) -> int:
        return self.sample.hips

    @property
    def overrides(self) -> Overrides:
        return self.sample.overrides

    @cached_property
    def forward(self) -> Array:
        return rot.cross(self.left, UP)

    def reversed(self) -> Figure:
        """Facing the other way."""
        return replace(self, left=-self.left, sides=-self.sides, has_named_sides=False)

    @cached_property
    def axes(self) -> Array:
        """(3, 3): left, forward and up, as columns."""
        return np.stack([self.left, self.forward, UP], axis=1)

    def located(self, points: Array) -> Array:
        """World points as (distance left of the hips, distance ahead of them, world height)."""
        return (points - self.skeleton.heads[self.hips] * (1, 1, 0)) @ self.axes

    @cached_property
    def ends(self) -> Array:
        """(joints, 2, 3): each bone's head and tail, in `located` coordinates."""
        return self.located(np.stack([self.skeleton.heads, self.skeleton.tails], axis=1))

    @cached_property
    def from_midline(self) -> Array:
        return np.abs(self.ends[:, 0, 0])

    @cached_property
    def distances_along(self) -> Callable[[tuple[int, ...]], Array]:
        return cache(partial(distances_along, self.skeleton))

    @cached_property
    def members(self) -> list[int]:
        """The solid joints of the body, less all that the animator has marked as secondary."""
        marked = {joint for joint, kind in self.overrides.parts.items() if kind == PartMark.SECONDARY}
        ignored = {joint for top in marked - {self.hips} for joint in self.skeleton.subtree(top)}
        return [j for j in self.skeleton.subtree(self.hips) if j == self.hips or (self.solid[j] and j not in ignored)]

    @cached_property
    def midline(self) -> list[int]:
        return [joint for joint in self.members if not self.sides[joint]]

    @cached_property
    def boxes(self) -> Array:
        """(joints, 2, 3): the bounding box of each joint's skin, or of its bone, in `located` coordinates."""
        if not self.joint_skins:
            return np.sort(self.ends, axis=1)
        heads = self.skeleton.heads[:, None]
        skins = [points if len(points) else head for points, head in zip(self.joint_skins, heads, strict=True)]
        return boxes_of(self.located(np.concatenate(skins)), list(map(len, skins)))

    def box_of(self, joints: Sequence[int]) -> Array:
        """(2, 3)"""
        boxes = self.boxes[joints]
        return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])

    @cached_property
    def box(self) -> Array:
        """The body's bounding box. Joints with no skin are left out, since they may lie anywhere."""
        return self.box_of(
            [j for j in self.members if not self.joint_skins or len(self.joint_skins[j])] or self.members
        )

    @cached_property
    def size(self) -> float:
        """Its length or its height. A wingspan would make all else on it seem small."""
        return max(float((np.ptp(self.box, axis=0) * (_SPAN, 1, 1)).max()), 1e-9)

    @cached_property
    def chain_kinds(self) -> list[str]:
        return chain_kinds(self.skeleton.names)

    @cached_property
    def bending(self) -> Array | None:
        """(joints,): how far each swings against its parent in motion, in radians."""
        if (frames := self.sample.frames) is None:
            return None
        skeleton = self.skeleton
        local = rot.compose(rot.inverse(frames.rotations[:, np.maximum(skeleton.parents, 0)]), frames.rotations)
        bones = rot.unrotate(self.pose.rotations, rot.unit(skeleton.tails - skeleton.heads))
        return rot.length(rot.rotate(local, bones).std(axis=0))

    def marked(self, joints: Sequence[int]) -> str:
        """The part that the animator has given to any of these joints."""
        if not (self.overrides.feet or self.overrides.parts):
            return ""
        if any(foot in joints for foot in self.overrides.feet):
            return PartKind.LEG
        return next((self.overrides.parts[joint].lower() for joint in joints if joint in self.overrides.parts), "")

    def named(self, chain: Sequence[int], parts: Sequence[str]) -> tuple[int, ...]:
        """The chain's joints with these roles, if it has them all, in order."""
        roles = [role.part if (role := self.roles[joint]) else "" for joint in chain]
        found = [roles.index(part) if part in roles else -1 for part in parts]
        return tuple(chain[index] for index in found) if -1 not in found and found == sorted(found) else ()


def given_left(sample: RigSample, pose: SkeletonPose) -> Array | None:
    """The left direction that the Faces setting implies, or None. The setting is for the rest pose, not the stance."""
    if sample.overrides.facing == Axis.AUTO or (ahead := sample.upright @ facing.AXES[sample.overrides.facing])[2]:
        return None
    turned = pose.rotations[sample.hips] @ rot.cross(UP, ahead)
    return None if abs(turned[2]) > 0.7 or is_folded(sample.rest, sample.hips) else facing.squared_up(turned)


def figures_of(sample: RigSample, pose: SkeletonPose) -> list[Figure]:
    """One for each plane that may divide its left from its right."""
    rest, hips, joint_skins = sample.rest, sample.hips, sample.joint_skins(pose)
    joints, roles = replace(rest, heads=pose.heads), roles_of(rest.names)
    solid = solid_joints(rest, joint_skins, roles, sample.frames)
    named, given = facing.named_left(joints), given_left(sample, pose)
    if given is not None:
        lefts = [given if named is None or given @ named > -0.5 else -given]
    else:
        lefts = [named] if named is not None else facing.Landmarks.of(joints, hips, joint_skins).mirror_axes()
    figures = []
    for left in lefts:
        sides = facing.find_sides(joints, hips, left)
        twists = find_twists(joints, sides, solid)
        firm, skin = solid & ~twists, without_twists(rest, joint_skins, twists)
        skeleton = with_tails(pose, main_children(joints, sides, firm), skin, twists, sides)
        figures.append(Figure(sample, pose, skeleton, left, sides, roles, firm, twists, skin, named is not None))
    return figures
