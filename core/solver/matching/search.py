"""The nearest example patch to each patch of a query."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...steps import Steps

_COLUMNS = 1536  # example frames compared at a time, so that the distances stay in the processor's cache
_CELLS_A_STEP = 400_000  # frame distances between two pauses
_SPREAD = 0.01  # the paper's: the smaller, the more evenly matches are spread over the examples


def as_keys(*groups: Array) -> Array:
    """(columns, frames): examples' features, laid out so that one product with `as_query` gives squared distances."""
    columns = [[-2 * group, np.square(group).sum(axis=1, keepdims=True), np.ones((len(group), 1))] for group in groups]
    return np.ascontiguousarray(np.hstack([part for parts in columns for part in parts], dtype=np.float32).T)


def as_query(*groups: tuple[Array, Array]) -> Array:
    """(frames, columns), from each group's features and its weight on each frame. A weight of 0 masks a frame."""
    columns = [
        weights[:, None] * part
        for group, weights in groups
        for part in (group, np.ones((1, 1), np.float32), np.square(group).sum(axis=1, keepdims=True))
    ]
    return np.hstack(columns, dtype=np.float32)


def patch_sums(distances: Array, size: int) -> Array:
    """Sums of `size` cells along each diagonal. The last `size - 1` columns of the result mean nothing."""
    height, width = distances.shape
    step, length = width + 1, (height - size + 1) * width
    # In the flattened matrix a diagonal is a fixed step, and sums of 2, 4 and 8 cells are one addition each.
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
    """For each window of the query, where the best window of the keys starts. `bias` is added by that start.

    A window is as many patches in a row as `context` has weights. One of those is 1, and the rest are alike.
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
    step, extra = size * (sums.shape[1] + 1), size * (len(context) - 1)
    length = sums.size - extra * sums.shape[1]
    parts = [sums.ravel()[number * step :][: length - extra] for number in range(len(context))]
    own = parts.pop(context.index(1))
    total = _summed(parts, length)
    total *= np.float32(min(context))
    total[: len(own)] += own
    return total.reshape(-1, sums.shape[1])
