"""A body as it stands: its parts, its facing, its floor and the points that bound its skin."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import lerp
from ..rig.roles import Role
from ..rig.skeleton import Motion, Skeleton
from ..rig.skin import Skin
from ..settings import Axis

UP = np.array([0.0, 0.0, 1.0], np.float32)
LEVEL = np.array([1.0, 1.0, 0.0], np.float32)
_HOVERS = 0.2  # in body sizes
LEGLESS_LENGTH = 0.35  # of its size: the length that stands for a leg's on a body with none


class PartKind(StrEnum):
    LEG = "leg"
    ARM = "arm"
    WING = "wing"
    SPINE = "spine"
    HEAD = "head"
    TAIL = "tail"
    # No part of an anatomy has these. They describe the joints outside its parts.
    GIRDLE = "girdle"
    OTHER = "other"


class PartMark(StrEnum):
    """What the animator says that a bone is part of."""

    LEG = "LEG"
    ARM = "ARM"
    WING = "WING"
    HEAD = "HEAD"
    TAIL = "TAIL"
    SECONDARY = "SECONDARY"


@dataclass(frozen=True, eq=False)
class Overrides:
    """The animator's corrections to the reading. Joints are by index."""

    facing: Axis = Axis.AUTO  # the world axis that it faces
    up: Axis = Axis.AUTO  # the world axis that is up
    feet: tuple[int, ...] = ()  # if given, these are all the feet
    parts: dict[int, PartMark] = field(default_factory=dict)
    stance: Motion | None = None  # frames in which it stands
    front: Array | None = None  # (3,): about the way that its rest pose faces. `facing` overrules it
    paired: tuple[tuple[int, str, int], ...] = ()  # joints paired by hand, with the kind and side of their partners


@dataclass(frozen=True, eq=False)
class Doubt:
    """A second reading that fits nearly as well as the one that was taken."""

    message: str  # what the two differ in, to follow the rig's name
    joints: tuple[int, ...]  # those in question
    taken: Overrides  # the corrections that settle it for the reading that was taken
    other: Overrides  # and for the second


NO_OVERRIDES = Overrides()


@dataclass(frozen=True, eq=False)
class Anchor:
    """A point fixed to a joint."""

    joint: int
    offset: Array  # (3,), in the stance

    def at(self, motion: Motion) -> Array:
        """(frames, 3)"""
        return motion.positions[:, self.joint] + rot.rotate(motion.rotations[:, self.joint], self.offset)


@dataclass(frozen=True)
class Part:
    kind: PartKind
    side: int  # 1 left, -1 right, 0 midline
    joints: tuple[int, ...]  # from base to tip. A leg starts at its hip, and an arm at its collar bone
    main: tuple[int, ...]  # the joints worth pairing on any creature: hip, knee and ankle, or the like


@dataclass(frozen=True, eq=False)
class Limb:
    """A leg, an arm or a wing, as something that can be put down."""

    part: Part
    joints: tuple[int, ...]  # from the hip or shoulder
    end: int  # the joint at which the foot or the hand starts
    tip: Anchor  # the point that it stands on
    length: float  # along the bones to the tip
    reach: float  # from the hip to the tip when it is stretched. A long flat foot adds nothing


@dataclass(frozen=True, eq=False)
class Anatomy:
    """How one rig's body is read. Everything is in the stance, so a motion must first go through `measure`."""

    rest: Skeleton  # as the rig has it, turned upright
    skeleton: Skeleton  # in the stance. Its tails are derived, not the rig's
    stance: Array  # (joints, 3, 3): each joint's rotation from the rest pose
    upright: Array  # (3, 3): turns the rig's world so that Z is up
    stands_at_rest: bool
    hips: int  # the joint that carries the whole body
    left: Array  # (3,), level
    sides: Array  # (joints,): 1 left, -1 right, 0 midline
    main_child: Array  # (joints,): the child that continues the bone, or -1
    roles: list[Role | None]
    parts: tuple[Part, ...]
    limbs: tuple[Limb, ...]  # the legs from back to front, then the others
    floor: float
    knows_floor: bool  # off for a rig with no floor under its rest pose, such as a capture's
    probes: list[Array]  # for each joint, the (points, 3) relative to it that bound its skin
    skin: Skin | None
    dress: Array  # (joints,) bool: hair and clothes
    has_given_stance: bool  # the animator chose it
    margin: float = np.inf  # by which this reading outscores the next best, roughly in log odds
    doubt: Doubt | None = None  # the next best reading, if the margin is small

    @cached_property
    def forward(self) -> Array:
        return rot.cross(self.left, UP)

    @property
    def yaw(self) -> float:
        """How far the stance is turned from facing -Y."""
        return float(np.arctan2(self.left[1], self.left[0]))

    @cached_property
    def legs(self) -> tuple[Limb, ...]:
        return tuple(limb for limb in self.limbs if limb.part.kind == PartKind.LEG)

    @cached_property
    def leg_length(self) -> float:
        """The unit of most lengths and speeds. A body with no legs gets one in proportion to its size."""
        return float(np.mean([leg.length for leg in self.legs])) if self.legs else LEGLESS_LENGTH * self.size

    @cached_property
    def primary(self) -> list[int]:
        """The joints of the parts, and those that carry them. Hair, clothes and helpers are left out."""
        return primary_joints(self.skeleton, self.hips, self.parts)

    @cached_property
    def solid(self) -> list[int]:
        """The primary joints, and the jaws, bellies and fingers on them: all but hair and clothes."""
        return sorted(joint for joint in self.skeleton.subtree(self.hips) if not self.dress[joint])

    @cached_property
    def extremities(self) -> list[list[int]]:
        """For each limb, the joints of its foot or hand."""
        return [self.skeleton.subtree(limb.end) for limb in self.limbs]

    @cached_property
    def probe_table(self) -> Array:
        """(joints, points, 3): `probes`, each joint's repeated to one length. A joint that has none gets zeros."""
        counts = np.array([len(points) for points in self.probes])
        rows = (np.cumsum(counts) - counts)[:, None] + np.arange(max(counts.max(), 1)) % np.maximum(counts, 1)[:, None]
        points = np.concatenate([*self.probes, np.zeros((1, 3), np.float32)])
        return points[np.where(counts[:, None] > 0, rows, -1)]

    @cached_property
    def size(self) -> float:
        points = np.concatenate([self.skeleton.heads[self.primary], self.skeleton.tails[self.primary]])
        return max(float(np.ptp(points, axis=0).max()), 1e-9)

    def all(self, kind: str, side: int = 0) -> list[Part]:
        return [part for part in self.parts if (part.kind, part.side) == (kind, side)]

    def part_with(self, joint: int) -> Part | None:
        return next((part for part in self.parts if joint in part.joints), None)

    def measure(self, motion: Motion) -> Motion:
        """The rig's motion turned upright, with its rotations counted from the stance."""
        if self.upright[2, 2] < 0.5:
            motion = motion.turned(self.upright)
        if (self.stance == rot.IDENTITY).all():
            return motion
        return Motion(motion.positions, rot.compose(motion.rotations, self.stance.swapaxes(1, 2)), motion.fps)

    @cached_property
    def standing(self) -> Motion:
        """The stance, as one frame."""
        rotations = np.broadcast_to(rot.IDENTITY, (1, len(self.skeleton), 3, 3))
        return Motion(self.skeleton.heads[None], rotations, 30.0)

    @cached_property
    def hind(self) -> tuple[Limb, ...]:
        """The legs that carry the pelvis."""
        return self._outermost(self.legs)

    @cached_property
    def fore(self) -> tuple[Limb, ...]:
        """The limbs that hang from the chest."""
        legs = [leg for leg in self.legs[::-1] if leg not in self.hind]
        return self._outermost([*legs, *self.limbs[len(self.legs) :]])

    @staticmethod
    def _outermost(limbs: tuple[Limb, ...] | list[Limb]) -> tuple[Limb, ...]:
        firsts = (next((limb for limb in limbs if limb.part.side == side), None) for side in (1, -1))
        return tuple(filter(None, firsts))

    def _between(self, limbs: tuple[Limb, ...], otherwise: int) -> Anchor:
        if len(limbs) < 2:
            return Anchor(otherwise, np.zeros(3, np.float32))
        sockets = [limb.joints[0] for limb in limbs]
        holder = self.skeleton.common_ancestor(sockets)
        return Anchor(holder, self.skeleton.heads[sockets].mean(axis=0) - self.skeleton.heads[holder])

    @cached_property
    def pelvis(self) -> Anchor:
        """Between the hip joints, or in the middle of a body with no limbs."""
        spine = self.all(PartKind.SPINE)
        return self._between(self.hind, spine[0].joints[0] if spine and not self.limbs else self.hips)

    @cached_property
    def chest(self) -> Anchor:
        spine = self.all(PartKind.SPINE)
        return self._between(self.fore, spine[0].joints[-1] if spine else self.hips)

    @cached_property
    def head(self) -> Anchor:
        head = self.all(PartKind.HEAD)
        return Anchor(head[0].joints[-1], np.zeros(3, np.float32)) if head else self.chest

    def trunk_points(self, motion: Motion) -> Array:
        """(frames, 3, 3): the pelvis, the chest and the head."""
        return np.stack([anchor.at(motion) for anchor in (self.pelvis, self.chest, self.head)], axis=1)

    @cached_property
    def heights(self) -> Array:
        """(3,): of the pelvis, the chest and the head above the floor."""
        return np.maximum(self.trunk_points(self.standing)[0, :, 2] - self.floor, 0.01 * self.leg_length)

    @cached_property
    def hovers(self) -> bool:
        """Whether it has no legs and rests well clear of its floor, as a ghost or a half-body avatar does."""
        lows = (self.skeleton.heads[joint, 2] + self.probes[joint][:, 2].min(initial=0) for joint in self.primary)
        return not self.legs and bool(min(lows) - self.floor > _HOVERS * self.size)

    @cached_property
    def ride_height(self) -> float:
        """1 for most bodies, and less where the belly hangs low between the legs, as a spider's does."""
        return min(float(self.heights[0]) / (0.6 * self.leg_length), 1.0)

    def without_bounce(self, statures: Array, stepping: Array) -> Array:
        """These shares of standing height, without a low-slung body's bounce, which would look like a crouch."""
        return lerp(statures, 1, (1 - self.ride_height) * stepping)

    @cached_property
    def home(self) -> complex:
        """Where the pelvis is over the floor."""
        x, y, _ = self.pelvis.at(self.standing)[0].tolist()
        return complex(x, y)

    @cached_property
    def twins(self) -> Array:
        """(joints,): each joint's counterpart on the other side, or itself."""
        skeleton, twins = self.skeleton, np.arange(len(self.skeleton))
        points = np.stack([skeleton.heads, skeleton.tails], axis=1) - self.pelvis.at(self.standing)[0]
        mirrored = points - 2 * (points @ self.left)[..., None] * self.left
        for joint in np.flatnonzero(self.sides > 0).tolist():
            parent = skeleton.parents[joint]
            across = [c for c in skeleton.children[twins[parent]] if self.sides[c] < 0 and twins[c] == c]
            if parent >= 0 and across:
                below = np.array([abs(len(skeleton.subtree(c)) - len(skeleton.subtree(joint))) for c in across])
                gaps = rot.length(points[across] - mirrored[joint]).sum(axis=1) / self.size + 0.02 * below
                twins[joint] = twin = across[int(gaps.argmin())]
                twins[twin] = joint
        return twins


def primary_joints(skeleton: Skeleton, hips: int, parts: Sequence[Part]) -> list[int]:
    lines = {joint for part in parts for joint in skeleton.between(hips, max(part.joints))}
    return sorted(lines.union([hips], *(part.joints for part in parts)))


def onward(main_child: Array, joint: int) -> list[int]:
    """The joint and those that continue it."""
    chain = [joint]
    while main_child[chain[-1]] >= 0:
        chain.append(int(main_child[chain[-1]]))
    return chain
