"""Gravity: slack joints are pulled down until the floor or a joint range stops them."""

from __future__ import annotations

from dataclasses import dataclass

from ...anatomy.anatomy import UP
from ...maths.arrays import Array
from .floor import Surface
from .term import Rows, State, Term


@dataclass(frozen=True, eq=False)
class Gravity(Term):
    surface: Surface
    weights: Array  # (frames, skinned joints)

    def rows(self, state: State) -> Rows:
        heights, joints = -self.surface.depths(state), state.body.skinned
        return Rows(heights.clip(0), self.weights[state.frames], -UP, state.lowest_points, joints)
