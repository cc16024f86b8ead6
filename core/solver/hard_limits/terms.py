"""The terms on a robot's links. The state's pose is of the links, not of the body's joints."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import UP
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...robot.solids import Collider
from ..terms.term import Rows, State, Term, by_axis, world_axes

_TILTED = rot.unit(np.array([[1, 1, 8], [1, -1, 8], [-1, 1, 8], [-1, -1, 8]], np.float32))  # they find a sole's corners
_FLOOR_ROWS = 4  # for the lowest of the other links
_COLLISION_ROWS = 12  # for the nearest pairs


@dataclass(frozen=True, eq=False)
class LinkOrientations(Term):
    """Orientation goals for links, as swing and twist, so that a link's direction can weigh more than its twist."""

    links: Array
    axes: Array  # (links, 3, 3), as columns, at rest. The second is along the link
    wanted: Array  # (frames, links, 3, 3)
    weights: Array  # (frames, links, 3)

    def rows(self, state: State) -> Rows:
        rotations, count = state.pose.rotations[:, self.links], len(state.pose)
        axes = rot.compose(rotations, self.axes)
        gaps = rot.compose(rot.inverse(axes), self.wanted[state.frames], self.axes)
        # The swing aligns the second axis. The twist is a sine, which fades toward a half turn and does not flip.
        x, y, z = (gaps[..., axis, 1] for axis in range(3))
        swing = np.arctan2(sine := np.hypot(x, z), y) / np.maximum(sine, np.float32(1e-6))
        twist = (gaps[..., 0, 2] - gaps[..., 2, 0]) / 2
        residuals = np.stack([z * swing, twist, -x * swing], axis=2).reshape(count, -1)
        directions = axes.swapaxes(2, 3).reshape(count, -1, 3)
        return Rows(residuals, self.weights[state.frames].reshape(count, -1), directions, None, by_axis(self.links))


@dataclass(frozen=True, eq=False)
class Soles(Term):
    """Feet and hands: the horizontal place of a point on each, and the height of its lowest point."""

    collider: Collider
    links: Array
    balls: list[Array]
    offsets: Array  # (frames, soles, 3): that point, from its link's pivot at rest
    places: Array  # (frames, soles, 3)
    weights: Array  # (frames, soles, 3)

    def points(self, rotations: Array, points: Array, frames: Array | slice = slice(None)) -> tuple[Array, Array]:
        """That point and the lowest, each (frames, soles, 3)."""
        lowest = np.column_stack([self.collider.lowest(rotations, balls) for balls in self.balls])
        middles = points[:, self.links] + rot.rotate(rotations[:, self.links], self.offsets[frames])
        return middles, self.collider.bottoms(rotations, points, lowest)

    def rows(self, state: State) -> Rows:
        count, (middles, lowest) = len(state.pose), self.points(state.pose.rotations, state.pose.points, state.frames)
        points = np.stack([middles, middles, lowest], axis=2)
        residuals = (self.places[state.frames] - points.diagonal(axis1=2, axis2=3)).reshape(count, -1)
        weights, directions = self.weights[state.frames].reshape(count, -1), world_axes(len(self.links))
        return Rows(residuals, weights, directions, points.reshape(count, -1, 3), by_axis(self.links))


@dataclass(frozen=True, eq=False)
class AboveFloor(Term):
    """No collision shape goes under the floor, and a foot that swings clears it."""

    collider: Collider
    feet: list[Array]  # the balls of each sole that has corners
    levels: Array  # (frames, links): the least height of each
    weight: float

    def rows(self, state: State) -> Rows:
        collider, (rotations, points) = self.collider, (state.pose.rotations, state.pose.points)
        levels, frames = self.levels[state.frames], np.arange(len(points))[:, None]

        def depths_of(balls: Array) -> tuple[Array, Array]:
            bottoms = collider.bottoms(rotations, points, balls)
            return levels[frames, collider.ball_links[balls]] - bottoms[..., 2], bottoms

        lowest = np.column_stack([collider.lowest(rotations, balls) for balls in collider.balls_by_link])
        deepest = np.argsort(-depths_of(lowest)[0], axis=1)[:, : _FLOOR_ROWS + len(self.feet)]
        corners = [collider.lowest(rotations, balls, up) for balls in self.feet for up in _TILTED]
        balls = np.column_stack([lowest[frames, deepest], *corners])
        depths, bottoms = depths_of(balls)
        return Rows(depths, np.array(self.weight), UP, bottoms, collider.ball_links[balls], one_sided=True)


@dataclass(frozen=True, eq=False)
class LinksApart(Term):
    """No two links overlap."""

    collider: Collider
    clearances: Array  # (pairs,)
    within: float  # pairs that are farther apart cannot meet in one step
    weight: float

    def rows(self, state: State) -> Rows:
        count, nearest = len(state.pose), (_COLLISION_ROWS, self.clearances.max())
        close = self.collider.near_pairs(state.pose.rotations, state.pose.points, self.within, nearest)
        depths = self.clearances[close.pairs] - close.gaps
        order = np.lexsort((-depths, close.frames))
        ranks = np.arange(len(order)) - np.searchsorted(close.frames[order], close.frames[order])
        order, ranks = order[ranks < _COLLISION_ROWS], ranks[ranks < _COLLISION_ROWS]

        def table(values: Array) -> Array:
            out = np.zeros((count, ranks.max(initial=0) + 1, *values.shape[1:]), values.dtype)
            out[close.frames[order], ranks] = values[order]
            return out

        first, second = self.collider.links[self.collider.pairs[close.pairs]].T
        weights = table(np.full(len(depths), self.weight))
        return Rows(
            table(depths),
            weights,
            table(close.normals),
            table(close.points),
            table(second),
            table(first),
            one_sided=True,
        )
