"""Points of the body that are wanted somewhere: the pelvis, the heights of chest and head, and pins."""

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
        points, count = self.anchors.at(state.pose), len(state.pose)
        return Rows(
            (self.wanted - points).reshape(count, -1),
            self.weights.reshape(count, -1),
            world_axes(len(self.anchors.indices)),
            points.repeat(3, axis=1),
            by_axis(self.anchors.indices),
        )
