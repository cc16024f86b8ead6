"""Gravity: what no muscle holds up goes down until the floor or a joint's range stops it."""

from __future__ import annotations

from dataclasses import dataclass

from ...anatomy.anatomy import UP
from ...maths.arrays import Array
from .floor import Surface
from .term import Rows, State, Term


@dataclass(frozen=True, eq=False)
class Gravity(Term):
    surface: Surface
    weights: Array  # (frames, fleshy joints)

    def rows(self, state: State) -> Rows:
        heights, joints = -self.surface.depths(state), state.body.fleshy
        return Rows(heights.clip(0), self.weights[state.frames], -UP, state.lowest_points, joints)
