"""Ranges, speeds and accelerations, as bounds on each round's step. Values are (frames, joints).

Speed and acceleration tie a frame to its neighbours. Each frame is given its share of the slack that is left, so all
frames can step at once, and any steps within those bounds keep to the limits.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array

_EASING_PASSES = 4


@dataclass(frozen=True, eq=False)
class Bounds:
    """By joint, and per frame."""

    low: Array
    high: Array
    speeds: Array
    accelerations: Array

    @property
    def _crossing(self) -> int:
        """The frames that the slowest joint needs to cross its range."""
        return int(np.ceil(((self.high - self.low) / self.speeds).max(initial=0)))

    @property
    def reach(self) -> int:
        """How many frames to each side `entered` looks."""
        return self._crossing + 2 * _EASING_PASSES

    def entered(self, values: Array, fixed: Mapping[int, Array]) -> Array:
        """A motion near this one that keeps to the limits. A move that is too quick starts earlier and ends later.

        The `fixed` frames take these values.
        """
        for frame, wanted in fixed.items():
            room = np.abs(np.arange(len(values)) - frame)[:, None] * self.speeds
            values = np.clip(values, wanted - room, wanted + room)
        values = np.clip(values, self.low, self.high)
        hurried = np.flatnonzero((np.abs(np.diff(values, axis=0)) > self.speeds).any(axis=0))
        # The highest motion under it and the lowest over it both keep to the speed, and so does their mean.
        under, over, speeds = values[:, hurried], values[:, hurried], self.speeds[hurried]
        for _ in range(self._crossing if len(hurried) else 0):
            under, over = (
                np.minimum(under, _least_beside(under) + speeds),
                np.maximum(over, -_least_beside(-over) - speeds),
            )
        values[:, hurried] = (under + over) / 2
        return self.eased(values, 0.9, 2 * _EASING_PASSES)

    def eased(self, values: Array, share: float, passes: int = _EASING_PASSES) -> Array:
        """With the corners beyond this share of the acceleration limit rounded. It only mixes neighbouring speeds."""
        values, limits = values.copy(), share * self.accelerations
        for _ in range(passes):
            bends = np.diff(values, 2, axis=0)
            values[1:-1] += (bends - np.clip(bends, -limits, limits)) / 3
        return values

    def in_range(self, values: Array) -> tuple[Array, Array]:
        """The least and the greatest step."""
        return self.low - values, self.high - values

    def in_time(self, values: Array) -> tuple[Array, Array]:
        """The same, for a motion that has `entered` the limits and must stay within them."""
        low, high = self.in_range(values)
        for order, limits, shares in ((1, self.speeds, (-1, 1)), (2, self.accelerations, (1, -1, 1))):
            changes = np.diff(values, order, axis=0)
            up, down = (np.maximum(limits - sign * changes, 0) / 2**order for sign in (1, -1))
            for offset, share in enumerate(shares):
                frames = slice(offset, offset + len(changes))
                high[frames] = np.minimum(high[frames], up if share > 0 else down)
                low[frames] = np.maximum(low[frames], -down if share > 0 else -up)
        return low, high

    def after(self, earlier: Array, latest: Array) -> Bounds:
        """For the one frame that follows these two. It leaves room to brake before the end of a range."""
        to_low, to_high = (
            np.sqrt(self.accelerations**2 / 4 + 2 * self.accelerations * np.maximum(room, 0)) - self.accelerations / 2
            for room in (latest - self.low, self.high - latest)
        )
        low = np.maximum(latest - np.minimum(self.speeds, to_low), self.low)
        high = np.minimum(latest + np.minimum(self.speeds, to_high), self.high)
        low, high = (np.clip(2 * latest - earlier + sign * self.accelerations, low, high) for sign in (-1, 1))
        return Bounds(low, high, self.speeds, self.accelerations)


def _least_beside(values: Array) -> Array:
    padded = np.concatenate([values[:1], values, values[-1:]])
    return np.minimum(padded[:-2], padded[2:])
