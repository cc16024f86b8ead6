"""What every term gives the solve: its residuals, and how they change as the body moves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ..posing.body import PosableBody
from ..posing.pose import GROUND, Pose

ROOT_ONLY = -2  # as a row's joint: only a shift of the whole body moves it


@dataclass(frozen=True, eq=False)
class State:
    """The body in one round of the solve. `frames` selects that round's frames from the terms' arrays."""

    body: PosableBody
    pose: Pose
    angles: Array  # (frames, joints, 3): each joint's rotation vector from the start pose, in its range's axes
    frames: Array | slice = field(default_factory=lambda: slice(None))

    @cached_property
    def _lowest(self) -> tuple[Array, Array]:
        return self.body.lowest(self.pose)

    @property
    def lowest_heights(self) -> Array:
        """(frames, skinned joints)"""
        return self._lowest[0]

    @cached_property
    def lowest_points(self) -> Array:
        """(frames, skinned joints, 3)"""
        body = self.body
        (joints, most, _), chosen = body.probes.shape, self._lowest[1]
        offsets = body.probes.reshape(-1, 3).take(chosen + np.arange(0, joints * most, most), 0)
        return self.pose.ends(body.skinned, offsets)


@dataclass(frozen=True, eq=False)
class Rows:
    """Scalar residuals (frames, rows), each on one joint. Other arrays may be any shape that broadcasts to that.

    A residual is goal - value. The value grows by `directions · v` when the row's point moves by v or, with no points,
    by `directions · ω` when its joint rotates by ω.
    """

    residuals: Array
    weights: Array  # 1 over the tolerance, and 0 where the row does not count
    directions: Array  # (frames, rows, 3)
    points: Array | None  # (frames, rows, 3)
    joints: Array
    bases: Array | int = GROUND  # a joint whose motion is subtracted, so that only the joints below it count
    base_shares: Array | float = 1.0
    one_sided: bool = False  # an inequality: the value may exceed the goal


@dataclass(frozen=True, eq=False)
class JointRows:
    """Residuals directly on the joints' angles: (frames, joints, 3)."""

    residuals: Array
    weights: Array


class Term(ABC):
    @abstractmethod
    def rows(self, state: State) -> Rows | JointRows:
        """Lengths are the scene's, and angles are in radians."""


def by_axis(values: Array) -> Array:
    """Repeat each point's value for its three rows."""
    return values.repeat(3, -1)


@lru_cache(32)
def world_axes(count: int) -> Array:
    return np.tile(rot.IDENTITY, (count, 1))
