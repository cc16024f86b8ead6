"""Nudging each control of a rig, and measuring how every bone responds."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.armature import Rig, Take
from ...rig.skeleton import Motion, Skeleton
from .frames import Between, Folding

TURN = 0.15  # radians
SHIFT = 0.01  # body sizes
RIGID = 0.2  # of a nudge: a joint whose motion differs from the control's by less moves rigidly with it
FELT = 0.02  # of a nudge: anything less is no response
AT_JOINT = 0.015  # body sizes
_LEAST_EFFECT = 0.3  # of the nudge: a control that moves less is held by its constraints


class Rank(IntEnum):
    """How likely an animator is to pose a bone."""

    MECHANISM = 0
    SPARE = 1  # it has no shape and no keys, and is used where no other control serves
    CONTROL = 2


@dataclass(frozen=True, eq=False)
class Traits:
    """What is known of each bone without moving it."""

    ranks: Array  # (bones,)
    turnable: Array  # (bones, 3) bool
    movable: Array  # (bones, 3) bool
    is_ik_target: Array  # (bones,) bool
    is_in_ik_chain: Array  # (bones,) bool
    is_played: Array  # (bones,) bool: the examples key its rotation

    @cached_property
    def only_twists(self) -> Array:
        return np.all(self.turnable == (False, True, False), axis=1)


class Nudge(NamedTuple):
    bone: int
    is_turn: bool
    value: Array  # of its rotation channel (3, 3), or of its location


@dataclass(frozen=True, eq=False)
class Response:
    """How every bone moved when one channel of one bone was nudged, in units of that nudge."""

    bone: int
    is_turn: bool
    turns: Array  # (bones, 3), rotation vectors
    heads: Array  # (bones, 3)
    tails: Array  # (bones, 3)

    @staticmethod
    def of(rig: Rig, before: Motion, after: Motion, nudge: Nudge) -> Response:
        turns = rot.to_vector(after.rotations[0] @ rot.inverse(before.rotations[0])) / TURN
        size = SHIFT * rig.skeleton.size
        moves = (after.positions - before.positions)[0], (after.tails(rig.bones) - before.tails(rig.bones))[0]
        return Response(nudge.bone, nudge.is_turn, turns, moves[0] / size, moves[1] / size)

    @property
    def motion(self) -> Array:
        """(bones, 3): the rotations if a rotation was nudged, and otherwise the translations."""
        return self.turns if self.is_turn else self.heads

    @property
    def has_effect(self) -> bool:
        return bool(rot.length(self.motion[self.bone]) > _LEAST_EFFECT)

    def moves_rigidly(self, bones: Array | int, moves: Array | None = None) -> Array:
        """Whether these bones move as the nudged bone does. `moves` replaces `motion` in the comparison."""
        nudged = self.motion[self.bone]
        return rot.length((self.motion if moves is None else moves)[bones] - nudged) < RIGID * rot.length(nudged)


class Binding(NamedTuple):
    """One channel of a control, and the joint that it is keyed to follow."""

    response: Response
    joint: int
    via: Between | None = None  # a derived frame that it follows in place of the joint
    is_share: bool = False  # it does part of another control's work


@dataclass(frozen=True, eq=False)
class Survey:
    """A rig's responses to all nudges, for one setting of its IK/FK switches."""

    rig: Rig
    anatomy: Anatomy
    traits: Traits
    posed: Motion  # every bone, before any nudge
    responses: list[Response]  # those in which the nudged bone itself moved
    responds: Array  # (bones,) bool: nudging it moved something
    rolls: dict[int, tuple[Response, Response]] = field(
        default_factory=dict
    )  # by heel control: lifted, and pressed down
    foldings: dict[int, Folding] = field(default_factory=dict)  # likewise

    @staticmethod
    def of(rig: Rig, anatomy: Anatomy, traits: Traits, posed: Motion, responses: list[Response]) -> Survey:
        responds = np.zeros(len(rig.bones), bool)
        responds[[p.bone for p in responses if max(np.abs(p.turns).max(), np.abs(p.heads).max()) > FELT]] = True
        return Survey(
            rig, anatomy, traits, posed, [response for response in responses if response.has_effect], responds
        )

    @property
    def skeleton(self) -> Skeleton:
        return self.rig.skeleton

    @property
    def bones(self) -> Array:
        """(joints,)"""
        return self.rig.joint_bones

    def apart(self, bone: int) -> Array:
        """(joints,): from the bone's head to each joint's, in body sizes."""
        return rot.length(self.skeleton.heads - self.rig.bones.heads[bone]) / self.skeleton.size

    def pivots_at(self, bone: int, joint: int) -> bool:
        """Whether the bone's head is at the joint's head, or at its tail if the joint points toward its parent."""
        apart, skeleton = self.apart(bone), self.skeleton
        to_tail = rot.length(skeleton.tails[joint] - self.rig.bones.heads[bone]) / skeleton.size
        return bool(min(apart[joint], max(to_tail, apart[skeleton.parents[joint]])) < AT_JOINT)

    def carried(self, response: Response) -> Array:
        """(joints,) bool: those that move rigidly with the nudged channel, and move their next joint too."""
        bones, main_child = self.bones, self.anatomy.main_child
        carried, joints = response.moves_rigidly(bones), np.arange(len(bones))
        if not response.is_turn:
            carried &= response.moves_rigidly(bones, response.tails) & (rot.length(response.turns[bones]) < 2 * FELT)
            return carried & carried[np.where(main_child >= 0, main_child, joints)]
        # Any child counts, since a neck may follow its chest only in part. So does a next joint that only translates,
        # as an IK arm does with its shoulder.
        tails = response.tails[bones]
        leads = rot.length(response.heads[bones[main_child]] - tails) < 2 * RIGID * rot.length(tails)
        leads |= rot.length(tails) < RIGID / 2  # a bone that is drawn toward its parent
        return carried & ((main_child < 0) | leads | np.isin(joints, self.skeleton.parents[carried]))

    def tops(self, joints: Array) -> Array:
        """(joints,) bool: the marked joints whose parent is not marked."""
        return joints & ~(joints[self.skeleton.parents] & (self.skeleton.parents >= 0))

    def nearest(self, joints: Array, bone: int) -> int | None:
        """Of these (joints,) bool, the one that starts or ends nearest the bone's head."""
        ends = rot.length(self.skeleton.tails - self.rig.bones.heads[bone]) / self.skeleton.size + AT_JOINT
        return int(np.where(joints, np.minimum(self.apart(bone), ends), np.inf).argmin()) if joints.any() else None


def first_nudges(rig: Rig, anatomy: Anatomy, traits: Traits, start: Take) -> list[Nudge]:
    """One for the rotation and one for the location of every bone that may be a control."""
    nudges, points = [], start.bones.positions[0]
    for bone in np.flatnonzero((traits.ranks > Rank.MECHANISM) & traits.turnable.any(axis=1)).tolist():
        # Across the bone, since a rig may spread a twist along a limb.
        nudges.append(turning(start, bone, rot.unit(traits.turnable[bone] * np.array([0.8, 1e-3, 0.6], np.float32))))
    for bone in np.flatnonzero((traits.ranks > Rank.MECHANISM) & traits.movable.any(axis=1)).tolist():
        # Mostly toward the hips, where a limb at full stretch can still follow.
        way = rot.unit(points[rig.joint_bones[anatomy.hips]] - points[bone]) + np.array([0.31, 0.23, 0.4], np.float32)
        way = rot.unit(along_channels(rig, start, bone, way) * traits.movable[bone])
        nudges.append(
            Nudge(bone, False, start.channels.locations[0, bone] + way * SHIFT * rig.skeleton.size / rig.scale)
        )
    return nudges


def turning(start: Take, bone: int, axis: Array) -> Nudge:
    """A nudge about `axis`, which is in the bone's space."""
    return Nudge(bone, True, start.channels.rotations[0, bone] @ rot.from_vector(axis * TURN))


def along_channels(rig: Rig, start: Take, bone: int, way: Array) -> Array:
    """A world vector, expressed in the bone's location channels."""
    parent = rig.bones.parents[bone]
    return way @ (start.bones.rotations[0, parent] if parent >= 0 else rot.IDENTITY) @ rig.location_axes[bone]
