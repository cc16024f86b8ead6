"""A robot's collision shapes: how far they are from each other and the floor. A mesh counts as its convex hull."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.convex import gaps_between, spread_directions
from .description import Form, Shape, point_in
from .hulls import Hulls

_HULL_DIRECTIONS = spread_directions(400)
_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_RIM = np.exp(2j * np.pi * np.arange(32) / 32)
_SEARCH = (0.3, 0.15, 0.08, 0.04, 0.02)  # radians: the steps of the search that fits a normal to a mesh's hull
_AROUND = np.exp(2j * np.pi * np.arange(5) / 5)
_FRAMES_AT_ONCE = 256
_MANY_PAIRS = 1000  # with fewer, ruling some out takes longer than measuring them all


@dataclass(frozen=True, eq=False)
class Solid:
    """The Minkowski sum of a box and an ellipsoid, at rest. For a mesh they only approximate its `hull`."""

    link: int
    centre: Array  # (3,)
    axes: Array  # (3, 3), as columns
    edges: Array  # (3,): the box's halves
    radii: Array  # (3,)
    hull: Array  # (points, 3) about the centre, along `axes`. Empty but for a mesh

    def moved(self, move: Array) -> Solid:
        scale = np.linalg.norm(move[:3, 0])
        sizes = (scale * part for part in (self.edges, self.radii, self.hull))
        return Solid(self.link, point_in(move, self.centre), move[:3, :3] @ self.axes / scale, *sizes)

    @property
    def slack(self) -> float:
        """How far a mesh extends beyond its approximation."""
        outside = rot.length(np.maximum(np.abs(self.hull) - self.edges, 0)) - self.radii[0]
        return float(outside.max(initial=0))

    @cached_property
    def balls(self) -> tuple[Array, float]:
        """The centres and the radius of balls whose convex hull it is."""
        corners, radius = np.unique(_CORNERS * self.edges, axis=0), 0.0
        if len(self.hull):
            points = self.hull
        elif np.ptp(self.radii) < 1e-9:
            points, radius = corners, float(self.radii[0])
        elif self.radii[2]:
            points = self.radii * rot.unit(_HULL_DIRECTIONS * self.radii)
        else:
            points = (corners[:, None] + self.radii * np.column_stack([_RIM.real, _RIM.imag, 0 * _RIM.real])).reshape(
                -1, 3
            )
        return self.centre + points @ self.axes.T, radius


def solid_of(shape: Shape, link: int, vertices: Array | None) -> Solid:
    """`vertices` are a mesh's, as its file has them."""
    none, size, axes = np.zeros(3), np.abs(shape.size), shape.place[:3, :3]
    if vertices is not None:
        return _fitted(link, point_in(shape.place, vertices * shape.size), rot.from_6d(rot.to_6d(axes)).astype(float))
    edges, radii = {
        Form.BOX: (size, none),
        Form.CYLINDER: (size * (0, 0, 1), size * (1, 1, 0)),
        Form.CAPSULE: (size * (0, 0, 1), size[[0, 0, 0]]),
    }.get(shape.form, (none, size))
    return Solid(link, shape.place[:3, 3], axes, edges, radii, np.zeros((0, 3)))


def _fitted(link: int, points: Array, axes: Array) -> Solid:
    """A solid for a mesh, along the mesh's axes or its principal ones, whichever give the smaller box."""
    points = points[np.unique((_HULL_DIRECTIONS.astype(np.float32) @ points.astype(np.float32).T).argmax(axis=1))]
    principal = np.linalg.eigh(np.cov(points.T, bias=True).reshape(3, 3))[1]
    axes = min(axes, principal, key=lambda frame: np.ptp(points @ frame, axis=0).prod())
    along = points @ axes
    middle, halves = (along.max(axis=0) + along.min(axis=0)) / 2, np.ptp(along, axis=0) / 2
    radii = np.full(3, 0.7 * halves.min())
    return Solid(link, axes @ middle, axes, halves - radii, radii, along - middle)


@dataclass(frozen=True, eq=False)
class NearPairs:
    """One row for each pair of solids that is near on each frame."""

    frames: Array
    pairs: Array
    gaps: Array  # under 0 where they overlap
    normals: Array  # (rows, 3): from the first to the second
    points: Array  # (rows, 3)


class Collider:
    """The solids as arrays about their links' pivots. Poses are the links' `rotations` and `points`, by frame."""

    def __init__(self, solids: Sequence[Solid], pairs: Array, pivots: Array) -> None:
        self.pairs, self.links = pairs.reshape(-1, 2), np.array([solid.link for solid in solids], int)
        self._centres, self._edges, self._radii = (
            np.array([getattr(solid, name) for solid in solids], np.float32).reshape(-1, 3)
            for name in ("centre", "edges", "radii")
        )
        self._centres -= pivots[self.links]
        self._axes = np.array([solid.axes for solid in solids], np.float32).reshape(-1, 3, 3)
        self._is_mesh = np.array([len(solid.hull) > 0 for solid in solids], bool)
        self._hulls = Hulls([solid.hull for solid in solids])
        balls = [solid.balls for solid in solids]
        self._bounds = np.array(
            [rot.length(at - solid.centre).max() + r for solid, (at, r) in zip(solids, balls, strict=True)]
        )
        # Each solid holds a ball of this radius about its centre, and lies inside one of its `_bounds`.
        self._cores = np.where(self._is_mesh, 0, self._edges.min(axis=1) + self._radii.min(axis=1))
        self._slack = np.array([solid.slack for solid in solids])
        counts = [len(at) for at, _ in balls]
        self.ball_links, self.ball_radii = np.repeat(self.links, counts), np.repeat([r for _, r in balls], counts)
        self.ball_offsets = np.vstack([np.zeros((0, 3)), *(at for at, _ in balls)]) - pivots[self.ball_links]

    def bottoms(self, rotations: Array, points: Array, balls: Array) -> Array:
        """(frames, n, 3): the lowest points of these balls, (n,) or (frames, n)."""
        frames, links = np.arange(len(points))[:, None], self.ball_links[balls]
        centres = points[frames, links] + rot.rotate(rotations[frames, links], self.ball_offsets[balls])
        centres[..., 2] -= self.ball_radii[balls]
        return centres

    def lowest(self, rotations: Array, balls: Array, up: Array = rot.IDENTITY[2]) -> Array:
        """(frames,): which of these balls, all on one link, reaches farthest against `up`."""
        along = up @ rotations[:, self.ball_links[balls[0]]]
        return balls[(along @ self.ball_offsets[balls].T - self.ball_radii[balls]).argmin(axis=1)]

    @cached_property
    def balls_by_link(self) -> list[Array]:
        return [np.flatnonzero(self.ball_links == link) for link in np.unique(self.ball_links)]

    def lowest_points(self, rotations: Array, points: Array) -> Array:
        """(frames, links with solids, 3)"""
        lowest = np.array([self.lowest(rotations, balls) for balls in self.balls_by_link], int)
        return self.bottoms(rotations, points, lowest.reshape(-1, len(points)).T)

    def near_pairs(
        self, rotations: Array, points: Array, within: float, nearest: tuple[int, float] | None = None
    ) -> NearPairs:
        """With `nearest` (n, margin), a pair may be left out if n others are nearer on its frame by that margin."""
        starts = range(0, len(points), _FRAMES_AT_ONCE)
        parts = [
            self._near_pairs(rotations[at : at + _FRAMES_AT_ONCE], points[at : at + _FRAMES_AT_ONCE], within, nearest)
            for at in starts
        ]
        parts = [replace(part, frames=part.frames + at) for part, at in zip(parts, starts, strict=True)]
        return NearPairs(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def _candidates(
        self, centres: Array, root_turns: Array, within: float, nearest: tuple[int, float] | None
    ) -> tuple[Array, Array]:
        """The pairs and frames on which bounding balls are near. `centres` are (3, solids, frames)."""
        pairs = np.arange(len(self.pairs))
        if len(pairs) > _MANY_PAIRS:  # most never meet: the boxes that they stay in, about the first solid, are apart
            local = np.einsum("fij,isf->jsf", root_turns, centres - centres[:, :1])
            low, high = local.min(axis=2) - self._bounds, local.max(axis=2) + self._bounds + within
            first, second = self.pairs.T
            pairs = np.flatnonzero(((low[:, first] < high[:, second]) & (low[:, second] < high[:, first])).all(axis=0))
        both = self.pairs[pairs]
        between = centres.take(both[:, 0], axis=1) - centres.take(both[:, 1], axis=1)
        distances, limits = np.sqrt(np.einsum("ipf,ipf->pf", between, between)), np.array(within)
        if nearest and len(pairs) > max(_MANY_PAIRS, count := nearest[0]):
            at_most = (distances - self._cores[both].sum(axis=1, keepdims=True)).T
            limits = np.minimum(np.partition(at_most, count, axis=1)[:, count] + nearest[1], within)
        rows, frames = np.nonzero(distances < self._bounds[both].sum(axis=1, keepdims=True) + limits)
        return pairs[rows], frames

    def _near_pairs(
        self, rotations: Array, points: Array, within: float, nearest: tuple[int, float] | None
    ) -> NearPairs:
        count, turns = len(points), rotations[:, self.links]
        # Transposed, a solid's frames are one run of memory.
        centres = np.ascontiguousarray((points[:, self.links] + rot.rotate(turns, self._centres)).T, np.float32)
        axes = np.ascontiguousarray(rot.compose(turns, self._axes).T, np.float32)
        pairs, frames = self._candidates(centres, rotations[:, 0], within, nearest)
        both = self.pairs[pairs]
        centres, axes = (
            np.stack([values.reshape(*values.shape[:-2], -1).take(side * count + frames, axis=-1) for side in both.T])
            for values in (centres, axes)
        )
        edges, radii = (
            np.stack([values.T.take(side, axis=1) for side in both.T]) for values in (self._edges, self._radii)
        )
        found = gaps_between(centres, axes, edges, radii, within + 2 * self._slack.max(initial=0))
        centres, axes = centres.transpose(2, 0, 1), axes.transpose(3, 0, 2, 1)
        near, gaps, normals = found.pairs, found.sizes, found.normals
        may_touch = gaps < within + self._slack[both[near]].sum(axis=1)
        if len(meshes := np.flatnonzero(may_touch & self._is_mesh[both[near]].any(axis=1))):
            some = near[meshes]
            gaps[meshes], normals[meshes] = self._between_hulls(
                centres[some], axes[some], both[some], normals[meshes], within
            )
        kept = gaps < within
        return NearPairs(frames[near][kept], pairs[near][kept], gaps[kept], normals[kept], found.points[kept])

    def _between_hulls(
        self, centres: Array, axes: Array, both: Array, normals: Array, within: float
    ) -> tuple[Array, Array]:
        """The gaps and normals between the meshes' hulls, by a local search from these `normals`."""

        def gaps_along(some: Array, tried: Array) -> Array:
            gaps = rot.rotate(tried, centres[some, 1] - centres[some, 0])
            for side, sign in enumerate((1, -1)):
                along, solids = (sign * tried @ axes[some, side]).astype(np.float32), both[some, side]
                plain = rot.rotate(np.abs(along), self._edges[solids]) + rot.length(along * self._radii[solids, None])
                meshed = self._hulls.reach(solids[:, None], np.ascontiguousarray(along.transpose(2, 0, 1)))
                gaps -= np.where(self._is_mesh[solids, None], meshed, plain)
            return gaps

        gaps = gaps_along(np.arange(len(both)), normals[:, None])[:, 0]
        for number, step in enumerate(_SEARCH):
            some = np.flatnonzero(gaps < within)
            first, around = rot.unit(rot.cross(normals[some], np.array([0.48, 0.6, 0.64]))), _AROUND * (-1) ** number
            sideways = (
                first[:, None] * around.real[:, None] + rot.cross(normals[some], first)[:, None] * around.imag[:, None]
            )
            tried = rot.unit(normals[some, None] + step * sideways)
            found = gaps_along(some, tried)
            better = np.flatnonzero(found.max(axis=1) > gaps[some])
            best = found[better].argmax(axis=1)
            gaps[some[better]], normals[some[better]] = found[better, best], tried[better, best]
        return gaps, normals
