"""Which keys a linearly interpolated channel can do without."""

from __future__ import annotations

import numpy as np

from .arrays import Array


def needed_keys(frames: Array, values: Array, allowance: Array, kept: Array) -> Array:
    """(keys,) bool: the keys to keep, so that straight lines between them stay near `values` (keys, components).

    `allowance` (keys,) is the distance allowed at each key. This is Ramer-Douglas-Peucker, with every span of a
    level split at once. It only adds to the keys `kept`, so that tightening one stretch leaves the others alone.
    """
    allowance = np.maximum(allowance, 1e-30)

    def excesses(keep: Array) -> tuple[Array, Array]:
        """Each key's error in allowances, and the worst in its span."""
        lines = np.stack([np.interp(frames, frames[keep], column[keep]) for column in values.T], axis=1)
        excess = np.where(keep, 0.0, np.linalg.norm(lines - values, axis=1) / allowance)
        return excess, np.maximum.reduceat(excess, np.flatnonzero(keep))[np.cumsum(keep) - 1]

    keep = kept.copy()
    keep[[0, -1]] = True
    while True:
        excess, worst = excesses(keep)
        if not (split := (excess > 1.0) & (excess == worst)).any():
            break
        keep |= split
    # Later splits often make an earlier one needless. Every other key is tried at once, as their spans are apart.
    for start in () if kept.any() else (1, 2):
        trial = keep.copy()
        trial[np.flatnonzero(keep)[start:-1:2]] = False
        keep = trial | (keep & (excesses(trial)[1] > 1.0))
    return keep


def changing_keys(values: Array) -> Array:
    """(keys,) bool: the keys that a stepped channel needs."""
    keep = np.ones(len(values), dtype=bool)
    keep[1:-1] = (values[1:-1] != values[:-2]).any(axis=1)
    return keep
