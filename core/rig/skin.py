"""The vertices that an armature moves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..maths.arrays import Array


@dataclass(frozen=True, eq=False)
class Skin:
    points: Array  # (vertices, 3), at rest in world space
    owners: Array  # (vertices,): the bone or joint with the most weight, or -1
    unweighted: dict[str, int] = field(default_factory=dict)  # vertices that no bone moves, by mesh

    def of_bones(self, bones: Array) -> Skin:
        """With each owner as an index into `bones`."""
        indices = np.full(max(bones.max(), self.owners.max(initial=0)) + 2, -1)
        indices[bones] = np.arange(len(bones))
        return replace(self, owners=indices[self.owners])

    def by_owner(self, count: int) -> list[Array]:
        """Each of `count` owners' points."""
        order = np.argsort(self.owners, kind="stable")
        return np.split(self.points[order], np.searchsorted(self.owners[order], np.arange(count)))[1:]


def boxes_of(points: Array, counts: Sequence[int]) -> Array:
    """(groups, 2, 3): the bounding box of each run of points. No run may be empty."""
    starts, columns = np.cumsum(counts) - counts, np.ascontiguousarray(points.T)
    return np.stack([end.reduceat(columns, starts, axis=1).T for end in (np.minimum, np.maximum)], axis=1)
