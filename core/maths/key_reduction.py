"""Smooth curves through few keys, with every channel keyed on the same frames.

Each curve is a cubic Hermite spline: a Bézier curve whose handles are aligned, and a third of a span long.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..steps import Steps
from .arrays import Array

_FIRST_SPAN = 32  # samples between the first keys. Starting with only the ends would take one pass per cycle
_STEADYING = 0.02  # pulls a key's slope toward the finite difference, for handles that few samples constrain

Errors = Callable[[Array], Steps[Array]]  # from a mask of keys to each sample's error, where 1 is the tolerance


def fit(frames: Array, values: Array, keep: Array) -> tuple[Array, Array]:
    """The least-squares spline with keys on the samples `keep` of `values` (samples, curves).

    Returns its slopes (keys, curves) and its values on every sample.
    """
    keys = np.flatnonzero(keep)
    spans = np.minimum(np.cumsum(keep) - 1, len(keys) - 2)
    lengths = np.diff(frames[keys])[spans]
    t = (frames - frames[keys][spans]) / lengths
    leaving, arriving = lengths * t * (1 - t) ** 2, lengths * t**2 * (t - 1)
    flat = values[keys[spans]] + (t * t * (3 - 2 * t))[:, None] * np.diff(values[keys], axis=0)[spans]
    gaps = values - flat

    def by_span(terms: Array) -> Array:
        return np.add.reduceat(terms, keys[:-1])

    before, after = np.maximum(keys - 1, 0), np.minimum(keys + 1, len(frames) - 1)
    diagonal = np.full(len(keys), _STEADYING)
    right = _STEADYING * (values[after] - values[before]) / (frames[after] - frames[before])[:, None]
    for side, basis in ((slice(None, -1), leaving), (slice(1, None), arriving)):
        diagonal[side] += by_span(basis**2)
        right[side] += by_span(basis[:, None] * gaps)
    slopes = _solve_tridiagonal(diagonal, by_span(leaving * arriving), right)
    return slopes, flat + leaving[:, None] * slopes[spans] + arriving[:, None] * slopes[spans + 1]


def _solve_tridiagonal(diagonal: Array, beside: Array, right: Array) -> Array:
    """The Thomas algorithm, for a symmetric matrix. It overwrites its arguments."""
    for row in range(1, len(diagonal)):
        share = beside[row - 1] / diagonal[row - 1]
        diagonal[row] -= share * beside[row - 1]
        right[row] -= share * right[row - 1]
    right[-1] /= diagonal[-1]
    for row in range(len(diagonal) - 2, -1, -1):
        right[row] = (right[row] - beside[row] * right[row + 1]) / diagonal[row]
    return right


def first_keys(count: int) -> Array:
    keep = np.arange(count) % _FIRST_SPAN == 0
    keep[-1] = True
    return keep


def refined(keep: Array, errors_of: Errors) -> Steps[tuple[Array, Array]]:
    """Add a key at each span's worst sample until no error between keys exceeds 1. Returns the keys and the errors."""
    while True:
        errors = yield from errors_of(keep)
        between = np.where(keep, 0, errors)
        spans = np.cumsum(keep) - 1
        is_worst = (between > 1) & (between == np.maximum.reduceat(between, np.flatnonzero(keep))[spans])
        if not is_worst.any():
            return keep, errors
        keep = keep | is_worst


def pruned(keep: Array, errors_of: Errors) -> Steps[Array]:
    """Remove the keys that the tolerance does not need. Alternate keys share no span, so they are tested together."""
    for start in (1, 2):
        trial = keep.copy()
        trial[np.flatnonzero(keep)[start:-1:2]] = False
        errors = yield from errors_of(trial)
        keep = trial | (keep & (np.maximum.reduceat(errors, np.flatnonzero(trial))[np.cumsum(trial) - 1] > 1))
    return keep


def changing_keys(values: Array) -> Array:
    """(keys,) bool: the keys that a stepped curve needs."""
    keep = np.ones(len(values), dtype=bool)
    keep[1:-1] = values[1:-1] != values[:-2]
    return keep
