"""Joint ranges, speeds and accelerations, as box bounds on each round's step. Values are (frames, joints).

Speed and acceleration couple neighbouring frames. Each frame gets a share of the remaining slack, so all frames can
step at once and any steps within the bounds stay feasible.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array

_EASING_PASSES = 4


@dataclass(frozen=True, eq=False)
class Bounds:
    """Arrays are by joint. Speeds are per frame, and accelerations per frame squared."""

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
        """How many frames to each side `made_feasible` looks."""
        return self._crossing + 2 * _EASING_PASSES

    def made_feasible(self, values: Array, fixed: Mapping[int, Array]) -> Array:
        """A nearby motion within the limits. A move that is too fast starts earlier and ends later.

        `fixed` gives the values that some frames must have.
        """
        for frame, wanted in fixed.items():
            room = np.abs(np.arange(len(values)) - frame)[:, None] * self.speeds
            values = np.clip(values, wanted - room, wanted + room)
        values = np.clip(values, self.low, self.high)
        hurried = np.flatnonzero((np.abs(np.diff(values, axis=0)) > self.speeds).any(axis=0))
        # The speed-limited lower and upper envelopes of the motion are both feasible, and so is their mean.
        under, over, speeds = values[:, hurried], values[:, hurried], self.speeds[hurried]
        for _ in range(self._crossing if len(hurried) else 0):
            under, over = (
                np.minimum(under, _least_beside(under) + speeds),
                np.maximum(over, -_least_beside(-over) - speeds),
            )
        values[:, hurried] = (under + over) / 2
        return self.eased(values, 0.9, 2 * _EASING_PASSES)

    def eased(self, values: Array, share: float, passes: int = _EASING_PASSES) -> Array:
        """Smooth only where the acceleration exceeds this `share` of its limit.

        No speed grows, since speeds are averaged.
        """
        values, limits = values.copy(), share * self.accelerations
        for _ in range(passes):
            bends = np.diff(values, 2, axis=0)
            values[1:-1] += (bends - np.clip(bends, -limits, limits)) / 3
        return values

    def range_bounds(self, values: Array) -> tuple[Array, Array]:
        """The least and the greatest step that the joint ranges allow."""
        return self.low - values, self.high - values

    def rate_bounds(self, values: Array) -> tuple[Array, Array]:
        """`range_bounds`, narrowed so that a feasible motion also keeps its speed and acceleration limits."""
        low, high = self.range_bounds(values)
        for order, limits, shares in ((1, self.speeds, (-1, 1)), (2, self.accelerations, (1, -1, 1))):
            changes = np.diff(values, order, axis=0)
            up, down = (np.maximum(limits - sign * changes, 0) / 2**order for sign in (1, -1))
            for offset, share in enumerate(shares):
                frames = slice(offset, offset + len(changes))
                high[frames] = np.minimum(high[frames], up if share > 0 else down)
                low[frames] = np.maximum(low[frames], -down if share > 0 else -up)
        return low, high

    def after(self, earlier: Array, latest: Array) -> Bounds:
        """The bounds on the frame after these two, for live input.

        They leave room to brake before the end of a range.
        """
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
