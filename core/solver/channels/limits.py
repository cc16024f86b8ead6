"""A bone's locked axes and Limit Rotation ranges."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array


@dataclass(frozen=True, eq=False)
class Limits:
    axes: Array  # (3, 3): the bone's axes at rest
    order: str  # of its Euler angles
    locked: Array  # (3,) bool
    low: Array  # (3,) radians
    high: Array  # (3,)

    def hold(self, turns: Array, played: Array) -> Array:
        """Clamp the rotation channel `turns` (frames, 3, 3) to its ranges. Locked axes take their `played` values."""
        angles, as_played = self._angles(turns), self._angles(played)
        held = np.where(self.locked, as_played, np.clip(angles, self.low, self.high))
        return rot.from_euler(held, self.order)

    def _angles(self, turns: Array) -> Array:
        """Of the two Euler solutions for each rotation, the one that violates the locks and ranges less."""
        angles = rot.to_euler(turns, self.order)
        twins = rot.wrap_angle(angles + np.pi)
        middle = "XYZ".index(self.order[1])
        twins[:, middle] = rot.wrap_angle(np.pi - angles[:, middle])
        misses = [
            np.abs(option - np.where(self.locked, 0, np.clip(option, self.low, self.high))).sum(axis=1)
            for option in (angles, twins)
        ]
        return np.where((misses[1] < misses[0] - 1e-3)[:, None], twins, angles)
