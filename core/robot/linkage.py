"""Rigid links, each on one hinge or slide."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array


@dataclass(frozen=True, eq=False)
class Linkage:
    """Arrays are by link, parents first. Link 0 is free. All is in world axes at rest, and rotations count from there.

    A joint's value is in the file's terms: radians or metres, and not always 0 at rest.
    """

    names: tuple[str, ...]
    joint_names: tuple[str, ...]  # "" for the root, and for a link that is welded to its parent
    parents: Array
    pivots: Array  # (links, 3)
    axes: Array  # (links, 3): of length 1, but 0 with no joint. A slide's is how far it moves for a metre of its value
    slides: Array  # bool
    rest: Array  # each joint's value at rest
    low: Array
    high: Array
    speeds: Array  # per second, and infinite where the file states none
    leaders: Array  # the link that each mimics, or itself
    ratios: Array  # how far it moves for a step of its leader

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def moves(self) -> Array:
        """(links,) bool"""
        return self.axes.any(axis=1)

    @cached_property
    def children(self) -> list[list[int]]:
        return [np.flatnonzero(self.parents == link).tolist() for link in range(len(self))]

    @cached_property
    def carries(self) -> Array:
        """(links, links) bool: [i, j] is true if j is i or an ancestor of i."""
        carries = np.eye(len(self), dtype=bool)
        for link in range(1, len(self)):
            carries[link] |= carries[self.parents[link]]
        return carries

    def coupled(self, values: Array) -> Array:
        """(..., links), with each mimic joint where its leader puts it."""
        return self.rest + self.ratios * (values - self.rest)[..., self.leaders]

    def local(self, values: Array) -> tuple[Array, Array]:
        """Each link's rotation and offset in its parent's frame, from the joints' values (frames, links)."""
        steps = (values - self.rest)[..., None] * self.axes
        offsets = self.pivots - self.pivots[self.parents] * (self.parents >= 0)[:, None]
        return rot.from_vector(steps * ~self.slides[:, None]), offsets + steps * self.slides[:, None]

    def posed(
        self, values: Array, root_turns: Array | None = None, root_points: Array | None = None
    ) -> tuple[Array, Array]:
        """The links' rotations (frames, links, 3, 3) and pivots (frames, links, 3). By default the root is at rest."""
        rotations, points = self.local(values)
        if root_turns is not None and root_points is not None:
            rotations[:, 0], points[:, 0] = root_turns, root_points
        for link, parent in enumerate(self.parents[1:].tolist(), 1):
            points[:, link] = points[:, parent] + rot.rotate(rotations[:, parent], points[:, link])
            rotations[:, link] = rot.compose(rotations[:, parent], rotations[:, link])
        return rotations, points

    def moves_to(self, values: Array) -> Array:
        """(links, 4, 4): what takes each link from rest to where these values (links,) put it."""
        rotations, points = self.posed(values[None])
        moves = np.tile(np.eye(4), (len(self), 1, 1))
        moves[:, :3, :3], moves[:, :3, 3] = rotations[0], points[0] - rot.rotate(rotations[0], self.pivots)
        return moves

    def moved(self, moves: Array) -> Linkage:
        """With each link at rest where `moves` (links, 4, 4) takes it. They may scale, all by the same."""
        axes = rot.rotate(moves[:, :3, :3], self.axes)
        handed = np.sign(np.linalg.det(moves[0]))
        axes = np.where(self.slides[:, None], axes, rot.unit(axes) * handed)
        return replace(self, pivots=rot.rotate(moves[:, :3, :3], self.pivots) + moves[:, :3, 3], axes=axes)
