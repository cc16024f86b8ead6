"""Joint ranges: no knee bends backward, and a robot's joints keep to their limits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array, has_any
from ...maths.filters import clamp, lerp
from .. import weights
from ..posing.body import PosableBody
from ..posing.pose import Pose
from .term import JointRows, State, Term

_ONSET = 0.03  # radians past a bound at which it holds in full


@dataclass(frozen=True, eq=False)
class JointRanges(Term):
    low: Array  # (frames, joints, 3), counted from the start pose
    high: Array

    @staticmethod
    def clamping(body: PosableBody, pose: Pose, trust: Array) -> tuple[Pose, JointRanges]:
        """The start pose clamped to the ranges, and the term.

        `trust` (frames, joints) widens them to include the pose.
        """
        ranges = body.ranges
        angles = rot.unrotate(
            ranges.axes, rot.to_vector(rot.compose(ranges.neutral.swapaxes(1, 2), pose.local[:, :-1]))
        )
        trusted = clamp(angles, ranges.widest[:, 0], ranges.widest[:, 1])
        low = lerp(ranges.low, np.minimum(ranges.low, trusted), trust[..., None])
        high = lerp(ranges.high, np.maximum(ranges.high, trusted), trust[..., None])
        held = clamp(angles, low, high)
        if has_any(is_outside := held != angles):
            pose, (frames, joints) = (
                pose.to_change(),
                (is_outside[..., 0] | is_outside[..., 1] | is_outside[..., 2]).nonzero(),
            )
            turns = rot.from_vector(rot.rotate(ranges.axes[joints], held[frames, joints]))
            pose.local[frames, joints] = ranges.neutral[joints] @ turns
        return pose, JointRanges(low - held, high - held)

    def rows(self, state: State) -> JointRows:
        residuals = clamp(state.angles, self.low[state.frames], self.high[state.frames]) - state.angles
        return JointRows(residuals, np.minimum(np.abs(residuals) / np.float32(_ONSET), 1) / np.float32(weights.RANGE))
