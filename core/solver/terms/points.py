"""Position goals for points of the body: the pelvis, the heights of the chest and the head, and pins."""

from __future__ import annotations

from dataclasses import dataclass

from ...maths.arrays import Array
from ..posing.body import Anchors
from .term import Rows, State, Term, by_axis, world_axes


@dataclass(frozen=True, eq=False)
class Points(Term):
    anchors: Anchors
    wanted: Array  # (frames, anchors, 3)
    weights: Array  # (frames, anchors, 3)

    def rows(self, state: State) -> Rows:
        points, count, joints = self.anchors.at(state.pose), len(state.pose), self.anchors.indices
        residuals = (self.wanted[state.frames] - points).reshape(count, -1)
        weights = self.weights[state.frames].reshape(count, -1)
        return Rows(residuals, weights, world_axes(len(joints)), points.repeat(3, axis=1), by_axis(joints))
