"""Derived frames: the spaces of a control rig that follow no single joint, computed from the joints' pose.

Rotations count from the rest pose, in world axes, so every frame rests at the identity.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.stance import frame_of
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.skeleton import Skeleton

Vector = tuple[float, ...]


@dataclass(frozen=True)
class Between:
    """A derived frame. It equals `base` until its `control` rotates it."""

    base: Frame
    anchor: int  # the joint whose head is its origin
    control: int  # the bone that turns it, or -1

    def rotations(self, joints: Joints) -> Array:
        raise NotImplementedError


Frame = int | Between  # a joint, or a derived frame


@dataclass(frozen=True)
class Blend(Between):
    """Takes a share of the rotation from `start` to `end`, as each spine bone does of the chest control's."""

    start: Frame
    end: Frame
    shares: Vector  # about each axis of the world, at rest

    def rotations(self, joints: Joints) -> Array:
        whole = rot.to_vector(rot.compose(rot.inverse(joints.rotations(self.start)), joints.rotations(self.end)))
        return rot.compose(joints.rotations(self.base), rot.from_vector(whole * np.array(self.shares, np.float32)))


@dataclass(frozen=True)
class Unrolled(Between):
    """The foot with its heel roll undone. `anchor` is the toe that it rolls over."""

    axis: Vector  # about which the heel rises

    def rotations(self, joints: Joints) -> Array:
        foot, axis = joints.rotations(self.base), np.array(self.axis, np.float32)
        lift = rot.to_vector(rot.compose(rot.inverse(joints.rotations(self.anchor)), foot)) @ axis
        return rot.compose(foot, rot.from_vector(-np.maximum(lift, 0)[:, None] * axis))


@dataclass(frozen=True)
class Folding(Between):
    """A paw as the rig's IK orients it: along the line from `hip` to `anchor`, plus an angle that the length gives."""

    hip: int
    axis: Vector  # across the leg's plane, which turns with `base`
    lengths: Vector = (0.0,)  # of the line
    angles: Vector = (0.0,)  # about the axis, at each length

    def rotations(self, joints: Joints) -> Array:
        line, axis = joints.points(self.anchor) - joints.points(self.hip), np.array(self.axis, np.float32)
        at_rest = frame_of(joints.rest.heads[self.anchor] - joints.rest.heads[self.hip], axis)
        angles = np.interp(rot.length(line), self.lengths, self.angles).astype(np.float32)
        plane = frame_of(line, joints.rotations(self.base) @ axis)
        return rot.compose(plane, at_rest.T, rot.from_vector(angles[:, None] * axis))


@dataclass(frozen=True, eq=False)
class Joints:
    """The poses of some of a skeleton's joints. Any other joint moves rigidly with the nearest of these above it."""

    rest: Skeleton
    held: Array  # (columns,): the joints that the arrays hold
    columns: Array  # (joints,): each joint's column
    turns: Array  # (frames, columns, 3, 3)
    heads: Array  # (frames, columns, 3)
    unkeyed: frozenset[int] = frozenset()  # controls that turn nothing, such as those that are excluded

    def rotations(self, frame: Frame) -> Array:
        """(frames, 3, 3)"""
        if isinstance(frame, Between):
            return self.rotations(frame.base) if frame.control in self.unkeyed else frame.rotations(self)
        return self.turns[:, self.columns[frame]]

    def points(self, frame: Frame) -> Array:
        """(frames, 3): its origin."""
        joint = anchor_of(frame)
        column = self.columns[joint]
        offset = self.rest.heads[joint] - self.rest.heads[self.held[column]]
        return self.heads[:, column] + self.turns[:, column] @ offset


def anchor_of(frame: Frame) -> int:
    return frame.anchor if isinstance(frame, Between) else frame
