"""Measures over intervals of frames: runs, lasting peaks and sliding windows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..maths.arrays import Array
from ..maths.filters import sustained


def runs(marks: Array, bridge: float = 0) -> list[tuple[int, int]]:
    """The first and last frame of each marked run. Gaps of up to `bridge` frames do not end one."""
    marked = np.flatnonzero(marks)
    if not len(marked):
        return []
    breaks = np.flatnonzero(np.diff(marked) > bridge + 1)
    return list(zip(marked[np.r_[0, breaks + 1]].tolist(), marked[np.r_[breaks, -1]].tolist(), strict=True))


def held_for(amounts: Array, frames: float) -> Array:
    """`amounts`, with each peak that is briefer than `frames` cut down to the level that lasts so long."""
    return sustained(amounts, int(frames / 2))


@dataclass(frozen=True, eq=False)
class Agreement:
    """Of the result's signal with the source's, by window."""

    correlation: Array
    spread: Array  # the source's root mean square about its mean
    size: Array  # the result's spread over the source's


class Windows:
    """Windows of `length` frames that cover `count` frames, each overlapping the next by three quarters."""

    def __init__(self, count: int, length: float) -> None:
        self.count, self.width = count, min(max(2, round(length)), count)
        self.starts = np.array([*range(0, count - self.width, max(1, self.width // 4)), count - self.width])

    def __iter__(self) -> Iterator[slice]:
        return (slice(start, start + self.width) for start in self.starts.tolist())

    def sums(self, values: Array) -> Array:
        """From (frames, ...) to (windows, ...)."""
        totals = np.zeros((self.count + 1, *values.shape[1:]))
        np.cumsum(values, axis=0, dtype=np.float64, out=totals[1:])
        return totals[self.starts + self.width] - totals[self.starts]

    def means(self, values: Array) -> Array:
        return self.sums(values) / self.width

    def all(self, marks: Array) -> Array:
        return self.sums(marks) == self.width

    def agreement(self, wanted: Array, got: Array, asked: Array) -> Agreement:
        """Of two signals (frames, columns), over the `asked` frames of each window."""
        counts = np.maximum(self.sums(asked), 1)
        signals = [(signal - signal[0]).astype(np.float64) * asked[:, None] for signal in (wanted, got)]
        means = [self.sums(signal) / counts[:, None] for signal in signals]

        def covariance(first: int, second: int) -> Array:
            products = np.einsum("fc,fc->f", signals[first], signals[second])
            return self.sums(products) / counts - (means[first] * means[second]).sum(axis=1)

        spread, got_spread = (np.sqrt(np.maximum(covariance(which, which), 1e-12)) for which in (0, 1))
        return Agreement(covariance(0, 1) / (spread * got_spread), spread, got_spread / spread)

    def peaks(self, values: Array) -> Array:
        """From (windows, ...) to (frames, ...): the greatest value among the windows that hold each frame."""
        return values[self._holding].max(axis=0)

    def extremes(self, values: Array) -> Array:
        """As `peaks`, but the value that is furthest from 0."""
        highs, lows = self.peaks(values), -self.peaks(-values)
        return np.where(highs > -lows, highs, lows)

    @cached_property
    def _holding(self) -> Array:
        """(overlap, frames): the windows that hold each frame, padded by repeating the last."""
        frames = np.arange(self.count)
        first, stop = (edges.searchsorted(frames, "right") for edges in (self.starts + self.width, self.starts))
        return np.minimum(first + np.arange((stop - first).max())[:, None], stop - 1)
