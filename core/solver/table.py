"""Values of every library row, and their weighted averages."""

from __future__ import annotations

import numpy as np

from ..skeleton import Array
from .library import Library
from .matching import Mix

_FEW_ROWS = 600  # up to here one product over all rows beats picking out the rows in use
_FRAMES = 48
_STILL = 2e-6  # relative to a field's scale: float32 noise, and not motion


class Table:
    """Only the columns that move are stored and blended."""

    def __init__(self, library: Library, fields: dict[str, Array]) -> None:
        self.library = library
        self._fields: dict[str, tuple[Array, Array, slice]] = {}
        moving, width = [], 0
        for name, rows in fields.items():
            columns = rows.reshape(len(rows), -1).astype(np.float32, copy=False)
            highs, lows = columns.max(axis=0), columns.min(axis=0)
            moves = np.flatnonzero(highs - lows > _STILL * max(highs.max(initial=0), -lows.min(initial=0)))
            self._fields[name] = (np.array(rows[0], np.float32), moves, slice(width, width + len(moves)))
            moving.append(columns[:, moves])
            width += len(moves)
        self._rows = np.hstack(moving)

    def blend(self, mix: Mix) -> dict[str, Array]:
        count = len(mix.weights)
        chunk = count if len(self._rows) <= _FEW_ROWS else _FRAMES
        blended = np.concatenate([self._product(mix.cut(slice(at, at + chunk))) for at in range(0, count, chunk)])
        out = {}
        for name, (first, moves, columns) in self._fields.items():
            values = np.tile(first.ravel(), (count, 1))
            values[:, moves] = blended[:, columns]
            out[name] = values.reshape(count, *first.shape)
        return out

    def _product(self, mix: Mix) -> Array:
        before, after, shares = self.library.locate(mix.clips, mix.times)
        used, table = np.hstack([before, after]), self._rows
        if len(table) > _FEW_ROWS:
            rows, places = np.unique(used, return_inverse=True)
            used, table = places.reshape(used.shape), table[rows]
        cells = used + len(table) * np.arange(len(used))[:, None]
        weights = np.hstack([mix.weights * (1 - shares), mix.weights * shares])
        matrix = np.bincount(cells.ravel(), weights.ravel(), len(used) * len(table))
        return matrix.reshape(len(used), -1).astype(np.float32) @ table


def pick(library: Library, rows: Array, mix: Mix) -> Array:
    """The value that the strongest patch has, for what cannot be averaged."""
    strongest = np.arange(len(mix.weights)), mix.weights.argmax(axis=1)
    return rows[library.locate(mix.clips[strongest], mix.times[strongest] + 1e-4)[0]]
