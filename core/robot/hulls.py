"""The support function of convex hulls, from a table of their outermost vertices by direction."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..maths.arrays import Array

_CELLS = 32  # along each side of the square that the sphere is unfolded to: about 6° each


class Hulls:
    def __init__(self, hulls: Sequence[Array]) -> None:
        """Each is (points, 3), and may be empty."""
        x, y = np.meshgrid(*[np.linspace(-1, 1, _CELLS + 1)] * 2, indexing="ij")
        z = 1 - np.abs(x) - np.abs(y)
        directions = np.stack([*_folded(x, y, z), z], axis=-1).reshape(-1, 3)
        outermost = [hull[(directions @ hull.T).argmax(axis=1)] if len(hull) else 0 * directions for hull in hulls]
        self._outermost = np.array(outermost, np.float32).reshape(-1, 3).T.copy()

    def reach(self, hulls: Array, directions: Array) -> Array:
        """How far each hull extends along its one of `directions` (3, ...). `hulls` holds their indices."""
        x, y, z = directions / np.abs(directions).sum(axis=0)
        row, column = (np.minimum(((side + 1) * (_CELLS / 2)).astype(int), _CELLS - 1) for side in _folded(x, y, z))
        first = (hulls * (_CELLS + 1) + row) * (_CELLS + 1) + column
        corners = (self._outermost.take(first + corner, axis=1) for corner in (0, 1, _CELLS + 1, _CELLS + 2))
        return np.max([(vertices * directions).sum(axis=0) for vertices in corners], axis=0)


def _folded(x: Array, y: Array, z: Array) -> tuple[Array, Array]:
    """The octahedral map, an involution: the lower hemisphere folds out to the square's corners."""
    return np.where(z < 0, np.copysign(1 - np.abs(y), x), x), np.where(z < 0, np.copysign(1 - np.abs(x), y), y)
