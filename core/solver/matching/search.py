"""The nearest example patch to each patch of a query."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...steps import Steps

_COLUMNS = 1536  # example frames compared at a time, so that the distances stay in the processor's cache
_CELLS_A_STEP = 400_000  # distances computed between two yields
_SPREAD = 0.01  # the paper's normalising constant: the smaller, the more evenly the examples are used


def as_keys(*groups: Array) -> Array:
    """(columns, frames): the examples' features k as (-2k, |k|², 1). Times `as_query`, that gives |q - k|²."""
    columns = [[-2 * group, np.square(group).sum(axis=1, keepdims=True), np.ones((len(group), 1))] for group in groups]
    return np.ascontiguousarray(np.hstack([part for parts in columns for part in parts], dtype=np.float32).T)


def as_query(*groups: tuple[Array, Array]) -> Array:
    """(frames, columns): each group's features q as w (q, 1, |q|²), where w is the group's weight on each frame."""
    columns = [
        weights[:, None] * part
        for group, weights in groups
        for part in (group, np.ones((1, 1), np.float32), np.square(group).sum(axis=1, keepdims=True))
    ]
    return np.hstack(columns, dtype=np.float32)


def patch_sums(distances: Array, size: int) -> Array:
    """Sums of `size` cells along each diagonal, which are patch distances. The last `size - 1` columns are invalid."""
    height, width = distances.shape
    step, length = width + 1, (height - size + 1) * width
    # In the flattened matrix a diagonal has a fixed stride, so sums of 2, 4 and 8 cells take one addition each.
    runs, span, done, parts = distances.ravel(), 1, 0, []
    while done < size:
        if size & span:
            parts.append(runs[done * step :][: length - size + 1])
            done += span
        if done < size:
            runs, span = runs[: -span * step] + runs[span * step :], 2 * span
    return _summed(parts, length).reshape(-1, width)


def _summed(parts: list[Array], length: int) -> Array:
    """Their sum, padded with zeros, in as few passes over the memory as there can be."""
    total = np.empty(length, np.float32)
    valid, total[len(parts[0]) :] = total[: len(parts[0])], 0
    np.add(parts[0], parts[1] if len(parts) > 1 else 0, out=valid)
    for part in parts[2:]:
        valid += part
    return total


def nearest_patches(
    query: Array, keys: Array, bias: Array, size: int, context: tuple[float, ...] = (1.0,), spread: bool = False
) -> Steps[Array]:
    """For each window of the query, the start of the nearest window of the keys. `bias` is a cost for each start.

    A window is `len(context)` consecutive patches, weighted by `context`. One weight is 1, and the others are equal.
    """
    span = size * len(context)
    count = len(query) - span + 1
    best, lowest = np.zeros(count, np.intp), np.full(count, np.inf, np.float32)
    starts, cells = keys.shape[1] - span + 1, 0
    width = -(-starts // -(-starts // _COLUMNS))
    for start in range(0, starts, width):
        stop = min(start + width, starts)
        costs = patch_sums(query @ keys[:, start : stop + span - 1], size)
        if len(context) > 1:
            costs = _in_context(costs, size, context)
        if spread:
            costs /= _SPREAD * size + np.abs(costs.min(axis=0))
        costs += np.concatenate([bias[start:stop], np.full(span - 1, np.inf, np.float32)])
        found = costs.argmin(axis=1)
        values = costs[np.arange(count), found]
        best, lowest = np.where(values < lowest, start + found, best), np.minimum(values, lowest)
        if (cells := cells + costs.size) > _CELLS_A_STEP:
            cells = 0
            yield None
    return best


def _in_context(sums: Array, size: int, context: tuple[float, ...]) -> Array:
    """The `context`-weighted sums of consecutive patches, from single patches' `sums`."""
    step, extra = size * (sums.shape[1] + 1), size * (len(context) - 1)
    length = sums.size - extra * sums.shape[1]
    parts = [sums.ravel()[number * step :][: length - extra] for number in range(len(context))]
    main = parts.pop(context.index(1))
    total = _summed(parts, length)
    total *= np.float32(min(context))
    total[: len(main)] += main
    return total.reshape(-1, sums.shape[1])
