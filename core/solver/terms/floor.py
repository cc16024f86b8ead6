"""The floor: no joint's skin goes under it, and a body whose source is down rests on it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import UP
from ...maths.arrays import Array
from .term import ROOT_ONLY, Rows, State, Term

Surface = Callable[[Array], Array]  # the height under points (frames, n, 3) of the ground frame


def depths_under(state: State, surface: Surface) -> Array:
    return surface(state.lowest_points) - state.lowest_heights


@dataclass(frozen=True, eq=False)
class Floor(Term):
    surface: Surface
    allowed: Array  # (frames, fleshy joints): how deep each may go
    weights: Array  # (frames, 1)

    def rows(self, state: State) -> Rows:
        depths = depths_under(state, self.surface) - self.allowed
        return Rows(depths, self.weights, UP, state.lowest_points, state.body.fleshy, one_sided=True)


@dataclass(frozen=True, eq=False)
class Resting(Term):
    surface: Surface
    daylight: Array  # (frames, 1): the most that there may be under the body
    weights: Array  # (frames, 1)

    def rows(self, state: State) -> Rows:
        heights = -depths_under(state, self.surface).max(axis=1, keepdims=True)
        points = state.pose.points[:, :1]
        return Rows(heights - self.daylight, self.weights, -UP, points, np.array(ROOT_ONLY), one_sided=True)
