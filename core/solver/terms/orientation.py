"""Orientation goals for joints: a foot that stays flat, or a head that looks at something."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from .term import Rows, State, Term, by_axis, world_axes


@dataclass(frozen=True, eq=False)
class Orientation(Term):
    joints: Array
    wanted: Array  # (frames, joints, 3, 3)
    axes: Array  # (3, 3), as rows
    weights: Array  # (frames, joints, 3): about each of those

    def rows(self, state: State) -> Rows:
        wanted, weights, count = self.wanted[state.frames], self.weights[state.frames], len(state.pose)
        gaps = rot.to_quaternion(rot.compose(wanted, state.pose.of_joints(self.joints)[0].swapaxes(2, 3)))
        # 2 sin(angle / 2) about the axis, fading out toward a half turn, where the axis would flip.
        residuals = (gaps[..., 1:] * np.minimum(6 * gaps[..., :1], 2)).reshape(-1, 3) @ self.axes.T
        directions = world_axes(len(self.joints)) @ self.axes
        return Rows(residuals.reshape(count, -1), weights.reshape(count, -1), directions, None, by_axis(self.joints))
