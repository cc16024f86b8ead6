"""Order statistics along the first axis. On a short clip, numpy's spend ten times as long on their arguments."""

from __future__ import annotations

import numpy as np

from .arrays import Array


def percentile(values: Array, percent: float) -> Array:
    """As `np.percentile(values, percent, axis=0)`, of values that are all numbers."""
    below, share = divmod((len(values) - 1) * percent / 100, 1)
    ordered = np.sort(values, axis=0)
    low = ordered[int(below)]
    return low + (ordered[int(below) + 1] - low) * ordered.dtype.type(share) if share else low


def median(values: Array) -> Array:
    return percentile(values, 50)
