"""The nearest example patch to each patch of a query."""

from __future__ import annotations

import numpy as np

from ..skeleton import Array
from ..steps import Steps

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
    runs, span, done = distances.ravel(), 1, 0
    total = np.zeros(length, np.float32)
    valid = total[: length - size + 1]
    while done < size:
        if size & span:
            valid += runs[done * step :][: len(valid)]
            done += span
        if done < size:
            runs, span = runs[: -span * step] + runs[span * step :], 2 * span
    return total.reshape(-1, width)


def nearest_patches(
    query: Array, keys: Array, bias: Array, size: int, context: tuple[float, ...] = (1.0,), spread: bool = False
) -> Steps[Array]:
    """For each window of the query, where the best window of the keys starts. `bias` is added by that start.

    A window is as many patches in a row as `context` has weights.
    """
    span = size * len(context)
    count = len(query) - span + 1
    best, lowest = np.zeros(count, np.intp), np.full(count, np.inf, np.float32)
    starts, cells = keys.shape[1] - span + 1, 0
    width = -(-starts // -(-starts // _COLUMNS))
    for start in range(0, starts, width):
        stop = min(start + width, starts)
        costs = _in_context(patch_sums(query @ keys[:, start : stop + span - 1], size), size, context)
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
    if len(context) == 1:
        return sums
    step, extra = size * (sums.shape[1] + 1), size * (len(context) - 1)
    total = np.zeros((len(sums) - extra, sums.shape[1]), np.float32)
    valid = total.ravel()[: total.size - extra]
    for number, weight in enumerate(context):
        part = sums.ravel()[number * step :][: len(valid)]
        valid += part if weight == 1 else np.float32(weight) * part
    return total
