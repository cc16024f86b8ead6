"""What every term gives the solve: its residuals, and how they change as the body moves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ..posing.body import PosableBody
from ..posing.pose import GROUND, Pose

ROOT_ONLY = -2  # as a row's joint: only a shift of the whole body moves it


@dataclass(frozen=True, eq=False)
class State:
    """The body in one round of the solve, on the `frames` of the terms' arrays that the round solves."""

    body: PosableBody
    pose: Pose
    angles: Array  # (frames, joints, 3): each joint's rotation from the start pose, about its own axes
    frames: Array | slice = field(default_factory=lambda: slice(None))

    @cached_property
    def _lowest(self) -> tuple[Array, Array]:
        return self.body.lowest(self.pose)

    @property
    def lowest_heights(self) -> Array:
        """(frames, fleshy joints)"""
        return self._lowest[0]

    @cached_property
    def lowest_points(self) -> Array:
        """(frames, fleshy joints, 3)"""
        body = self.body
        offsets = body.probes[np.arange(len(body.fleshy)), self._lowest[1]]
        return self.pose.points[:, body.fleshy] + rot.rotate(self.pose.rotations[:, body.fleshy], offsets)


@dataclass(frozen=True, eq=False)
class Rows:
    """Scalar residuals (frames, rows), each on one joint. Arrays may be any shape that broadcasts to that.

    A row's value grows by `directions · v` when its point moves by v. With no points, it grows by `directions · ω`
    when its joint turns by ω. The residual is what the value lacks.
    """

    residuals: Array
    weights: Array  # 1 over the tolerance, and 0 where the row does not count
    directions: Array  # (frames, rows, 3)
    points: Array | None  # (frames, rows, 3)
    joints: Array
    bases: Array | int = GROUND  # a joint whose own motion is taken off, so that only what lies between them counts
    base_shares: Array | float = 1.0
    one_sided: bool = False  # the value may be greater than is asked for


@dataclass(frozen=True, eq=False)
class JointRows:
    """Residuals on the joints' own angles: (frames, joints, 3)."""

    residuals: Array
    weights: Array


class Term(ABC):
    @abstractmethod
    def rows(self, state: State) -> Rows | JointRows:
        """Lengths are the scene's, and angles are in radians."""


def by_axis(values: Array) -> Array:
    """One value for each point, as one for each of its three rows."""
    return np.repeat(values, 3, axis=-1)


def world_axes(count: int) -> Array:
    return np.tile(rot.IDENTITY, (count, 1))
