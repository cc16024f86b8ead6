"""The floor: no joint's skin goes under it, and a body whose source is down rests on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import UP
from ...direction import Terrain
from ...maths.arrays import Array
from ...motion.root_track import Track, flat
from .term import ROOT_ONLY, Rows, State, Term


@dataclass(frozen=True, eq=False)
class Surface:
    """The floor, with the source's stairs and the animator's ground."""

    levels: Array  # (frames, 1)
    root: Track | None = None
    terrain: Terrain | None = None

    def depths(self, state: State) -> Array:
        """(frames, skinned joints): how far each joint's skin is under it."""
        depths = self.levels[state.frames] - state.lowest_heights
        if self.root and self.terrain:
            places = self.root.at(state.frames).to_world(flat(state.lowest_points))
            depths += self.terrain.at(places) - np.float32(state.body.library.floor)
        return depths


@dataclass(frozen=True, eq=False)
class Floor(Term):
    surface: Surface
    allowed: Array  # (frames, skinned joints): how deep each may go
    weights: Array  # (frames, 1)

    def rows(self, state: State) -> Rows:
        depths = self.surface.depths(state) - self.allowed[state.frames]
        return Rows(depths, self.weights[state.frames], UP, state.lowest_points, state.body.skinned, one_sided=True)


@dataclass(frozen=True, eq=False)
class Resting(Term):
    surface: Surface
    clearance: Array  # (frames, 1): the largest ground clearance allowed
    weights: Array  # (frames, 1)

    def rows(self, state: State) -> Rows:
        depths = self.surface.depths(state)
        frames, lowest = np.arange(len(depths))[:, None], depths.argmax(axis=1)[:, None]
        excess, points = -depths[frames, lowest] - self.clearance[state.frames], state.lowest_points[frames, lowest]
        # Only the root's shift may close the gap, or the body would just lower a hand.
        return Rows(excess, self.weights[state.frames], -UP, points, np.array(ROOT_ONLY), one_sided=True)
