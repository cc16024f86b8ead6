"""Values of every library row, and their weighted averages."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from .library import Library
from .rounds import Mix

_FEW_ROWS = 600  # up to here one product over all rows beats picking out the rows in use
_FRAMES = 48
_CHUNK = 100_000  # rotations converted at a time, to bound the temporaries
_SPINS = np.radians(165)  # a bone that gets this far from its mean rotation is spinning
_STILL = 4e-6  # relative to a field's scale: float32 noise, and not motion


def _moving(rows: Array) -> Array:
    highs, lows = rows.max(axis=0), rows.min(axis=0)
    return highs - lows > _STILL * max(highs.max(initial=0), -lows.min(initial=0))


def _repeated(row: Array, count: int) -> Array:
    return row.T[..., None].repeat(count, -1).T


class _Values:
    """Only the columns that move are stored and blended."""

    def __init__(self, rows: Array) -> None:
        columns = rows.reshape(len(rows), -1).astype(np.float32, copy=False)
        self._first, self._moves = np.array(rows[0], np.float32), np.flatnonzero(_moving(columns))
        self.columns = columns[:, self._moves]

    def unpack(self, blended: Array) -> Array:
        values = _repeated(self._first.ravel(), len(blended))
        values[:, self._moves] = blended
        return values.reshape(len(blended), *self._first.shape)


class _Turns:
    """Rotations, blended as rotation vectors from their mean. A blend of matrices would move unevenly."""

    def __init__(self, tables: list[Array]) -> None:
        """The `tables` count as one, side by side. They are never joined whole, since that would double the memory."""

        def joined(rows: slice, columns: Array | slice) -> Array:
            return np.concatenate([table[rows] for table in tables], axis=1)[:, columns]

        count, self._first = len(tables[0]), joined(slice(1), slice(None))[0]
        moves = np.flatnonzero(np.concatenate([_moving(table).any(axis=(1, 2)) for table in tables]))
        means = rot.average(joined(slice(None, None, 1 + count // 200), moves))
        size = 1 + _CHUNK // max(len(self._first), 1)
        chunks = [slice(start, start + size) for start in range(0, count, size)]
        vectors = np.empty((count, len(moves), 3), np.float32)
        for rows in chunks:
            vectors[rows] = rot.to_vector(rot.compose(rot.inverse(means), joined(rows, moves)))
        # A bone that spins, such as a wheel, has no useful mean, and is blended in 6D.
        spins = rot.length(vectors).max(axis=0) > _SPINS
        self._means, self._swinging, self._spinning = means[~spins], moves[~spins], moves[spins]
        self.columns = np.empty((count, 3 * len(self._swinging) + 6 * len(self._spinning)), np.float32)
        for rows in chunks:
            parts = vectors[rows][:, ~spins], rot.to_6d(joined(rows, self._spinning))
            self.columns[rows] = np.hstack([part.reshape(len(part), -1) for part in parts])

    def unpack(self, blended: Array) -> Array:
        count, split = len(blended), 3 * len(self._swinging)
        turns = _repeated(self._first, count)
        turns[:, self._swinging] = rot.compose(self._means, rot.from_vector(blended[:, :split].reshape(count, -1, 3)))
        if len(self._spinning):
            turns[:, self._spinning] = rot.from_6d(blended[:, split:].reshape(count, -1, 6))
        return turns


class BlendTable:
    """Blends named fields of library rows with one matrix product. A field shaped (rows, n, 3, 3) holds rotations."""

    def __init__(self, library: Library, fields: dict[str, Array]) -> None:
        self.library = library
        self._turned = {name: rows.shape[1] for name, rows in fields.items() if rows.ndim == 4}
        self._values = {name: _Values(rows) for name, rows in fields.items() if rows.ndim != 4}
        # All rotations are converted together.
        turned = [fields[name] for name in self._turned] or [np.zeros((sum(library.lengths), 0, 3, 3), np.float32)]
        self._turns = _Turns(turned)
        parts: list[_Values | _Turns] = [*self._values.values(), self._turns]
        self._rows = np.hstack([part.columns for part in parts])
        self._edges = np.cumsum([0, *(part.columns.shape[1] for part in parts)]).tolist()
        for part in parts:
            del part.columns

    def blend(self, mix: Mix) -> dict[str, Array]:
        if len(self._rows) <= _FEW_ROWS or len(mix.weights) <= _FRAMES:
            blended = self._product(mix)
        else:
            chunks = [mix.cut(slice(at, at + _FRAMES)) for at in range(0, len(mix.weights), _FRAMES)]
            blended = np.concatenate([self._product(chunk) for chunk in chunks])
        *parts, rest = (blended[:, start:stop] for start, stop in pairwise(self._edges))
        found = {name: field.unpack(part) for (name, field), part in zip(self._values.items(), parts, strict=True)}
        turns, at = self._turns.unpack(rest), 0
        for name, joints in self._turned.items():
            found[name], at = turns[:, at : at + joints], at + joints
        return found

    def _product(self, mix: Mix) -> Array:
        before, after, shares = self.library.locate(mix.clips, mix.times)
        used, table = np.concatenate([before, after], axis=1), self._rows
        if len(table) > _FEW_ROWS:
            rows, places = np.unique(used, return_inverse=True)
            used, table = places.reshape(used.shape), table[rows]
        cells = used + len(table) * np.arange(len(used))[:, None]
        weights = np.concatenate([mix.weights * (1 - shares), mix.weights * shares], axis=1)
        matrix = np.bincount(cells.ravel(), weights.ravel(), len(used) * len(table))
        return (table.T @ matrix.reshape(len(used), -1).astype(np.float32).T).T


def pick(library: Library, rows: Array, mix: Mix) -> Array:
    """The values of the patch with the largest weight, for what cannot be averaged."""
    strongest = np.arange(len(mix.weights)), mix.weights.argmax(axis=1)
    return rows[library.locate(mix.clips[strongest], mix.times[strongest] + 1e-4)[0]]
