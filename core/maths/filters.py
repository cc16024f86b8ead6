"""Filters along the first axis, which is time."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from .arrays import HALF, ONE, THREE, ZERO, Array, has_any

_NO_BLUR = 0.1  # frames: a narrower Gaussian has no effect in float32

_BRIEF = 192  # frames: up to here, one product with a banded matrix is the quickest blur


def gaussian_reach(sigma: float) -> int:
    return math.ceil(2.5 * sigma)


@lru_cache(64)
def _gaussian(sigma: float, dtype: np.dtype[Any]) -> Array:
    reach = gaussian_reach(sigma)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return (kernel / kernel.sum()).astype(dtype)


@lru_cache(64)
def _banded(sigma: float, dtype: np.dtype[Any]) -> Array:
    """The convolution as a matrix: each row is the kernel, shifted by one more column."""
    wide = np.pad(_gaussian(sigma, dtype), _BRIEF - 1)
    return np.lib.stride_tricks.sliding_window_view(wide, len(wide) - _BRIEF + 1)[::-1].copy()


def clamp(values: Any, low: Any, high: Any) -> Any:
    """`np.clip` without its argument checks, which dominate its time on small arrays."""
    return np.minimum(np.maximum(values, low), high)


def blur(values: Array, sigma: float) -> Array:
    """A Gaussian of `sigma` frames. The result is shorter by `gaussian_reach` at each end."""
    reach = gaussian_reach(sigma)
    if reach == 0:
        return values
    if values.ndim == 1:
        return np.correlate(values, _gaussian(sigma, values.dtype))
    if (count := len(values) - 2 * reach) <= _BRIEF and values.size:
        blurred = _banded(sigma, values.dtype)[:count, : len(values)] @ values.reshape(len(values), -1)
        return blurred.reshape(count, *values.shape[1:])
    kernel = _gaussian(sigma, values.dtype)
    if values.size > len(values) * len(kernel) or not values.size:  # more columns than taps
        return sum(
            (weight * values[tap : tap + count] for tap, weight in enumerate(kernel[1:], 1)), kernel[0] * values[:count]
        )
    columns = [np.convolve(column, kernel, "valid") for column in values.reshape(len(values), -1).T]
    return np.stack(columns, axis=1).reshape(-1, *values.shape[1:])


def extend(values: Array, frames: Array, period: int = 0) -> Array:
    """The values at `frames`, which may lie beyond the ends.

    A cycle has `period + 1` values, and each lap adds the drift between its ends. Other signals are point-reflected
    about their ends, which keeps their trend.
    """
    last = len(values) - 1
    shape = (-1,) + (1,) * (values.ndim - 1)
    if period:
        laps, within = np.divmod(frames, period)
        return values[within] + laps.reshape(shape).astype(values.dtype) * (values[period] - values[0])
    edges = clamp(frames, 0, last)
    return 2 * values[edges] - values[clamp(2 * edges - frames, 0, last)]


def smooth(values: Array, sigma: float, period: int = 0, keep_trend: bool = True) -> Array:
    """A Gaussian of `sigma` frames. A cycle has `period + 1` values.

    The ends are extrapolated or, without `keep_trend`, held, which suits an oscillating signal.
    """
    reach = gaussian_reach(sigma)
    if period or keep_trend:
        return blur(extend(values, np.arange(-reach, len(values) + reach), period), sigma)
    return blur(_beyond_ends(values, reach, 0), sigma)


def slope(values: Array, period: int = 0) -> Array:
    """The derivative per frame, by central differences. A cycle has `period + 1` values."""
    if not period and len(values) > 1:
        inner = (values[2:] - values[:-2]) * HALF
        return np.concatenate([values[1:2] - values[:1], inner, values[-1:] - values[-2:-1]])
    wide = extend(values, np.arange(-1, len(values) + 1), period)
    return (wide[2:] - wide[:-2]) / 2


def smoothstep(values: Array | float) -> Array:
    shares: Array = np.minimum(np.maximum(values, ZERO), ONE)
    return shares * shares * (THREE - shares - shares)


def saturate(values: Array, knee: Array | float, ceiling: Array | float) -> Array:
    """A soft minimum with `ceiling`: the identity up to `knee`, then a tanh curve that approaches `ceiling`."""
    if not has_any(is_over := values > knee) and np.shape(is_over) == np.shape(values):
        return values.copy()
    room = np.maximum(np.subtract(ceiling, knee), 1e-9).astype(values.dtype)
    return np.where(is_over, knee + room * np.tanh((values - knee) / room), values)


def nearest_marks(marks: Array) -> tuple[Array, Array]:
    """For each frame, the last marked frame at or before it and the next at or after it (-1 and len if none)."""
    count = len(marks)
    frames = np.arange(count).reshape((-1,) + (1,) * (marks.ndim - 1))
    before = np.maximum.accumulate(np.where(marks, frames, -1), axis=0)
    after = np.minimum.accumulate(np.where(marks, frames, count)[::-1], axis=0)[::-1]
    return before, after


def tidy(marks: Array, shortest: int) -> Array:
    """Debounce boolean `marks`: fill gaps under `shortest` frames, then drop runs as short, except at the ends."""
    if shortest < 2 or not marks.size:
        return marks.copy()
    tidied = np.array(marks.T, order="C")
    signals = tidied.reshape(-1, len(marks))
    for fill in (True, False):
        which, edges = (signals[:, 1:] != signals[:, :-1]).nonzero()
        for run in ((edges[1:] - edges[:-1] < shortest) & (which[1:] == which[:-1])).nonzero()[0].tolist():
            signals[which[run], edges[run] + 1 : edges[run + 1] + 1] = fill
    return tidied.T


def noise(seed: int, cells: Array, columns: int) -> Array:
    """(cells, columns), from -1 to 1. A hash of the cell's number, so any window of it can be computed alone."""
    state = np.asarray(cells).astype(np.int64).view(np.uint64)[:, None] * np.uint64(0x9E3779B97F4A7C15)
    state = state + np.arange(columns, dtype=np.uint64) * np.uint64(0xD1B54A32D192ED03)
    state += np.uint64((seed * 0x8CB92BA72F3D8DD7 + 1) % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's constants
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return (state >> np.uint64(40)).astype(np.float32) / 2**23 - 1


def smooth_noise(seed: int, frames: Array, spacing: float, columns: int, period: int = 0) -> Array:
    """Noise that takes a new value every `spacing` frames, and repeats with a cycle."""
    lap = max(1, round(period / spacing)) if period else 0
    cells, shares = np.divmod(frames / (period / lap if period else spacing), 1)
    start, end = (noise(seed, (cells + step) % lap if lap else cells + step, columns) for step in (0, 1))
    return start + (end - start) * smoothstep(shares).astype(np.float32)[:, None]


def lerp(start: Any, end: Any, shares: Any) -> Any:
    return start + (end - start) * shares


def widen(values: Array, reach: int, period: int = 0) -> Array:
    """The running maximum over `reach` frames to each side. A cycle has `period` values."""
    if reach == 0 or not has_any(values):
        return values.copy()
    wide, span = _beyond_ends(values, reach, period and len(values)), 1
    while span <= 2 * reach:  # each pass doubles the window that a row covers
        step = min(span, 2 * reach + 1 - span)
        wide, span = np.maximum(wide[:-step], wide[step:]), span + step
    return wide


def _beyond_ends(values: Array, reach: int, period: int) -> Array:
    """Padded by `reach` frames at each end: wrapped for a cycle, and otherwise by repeating the end values."""
    mode: Literal["wrap", "clip"] = "wrap" if period else "clip"
    return values[: period or None].take(np.arange(-reach, len(values) + reach), 0, mode=mode)


def sustained(values: Array, reach: int, period: int = 0) -> Array:
    """A morphological opening: peaks narrower than `2 * reach + 1` frames are flattened."""
    return widen(-widen(-values, reach, period), reach, period)


def soften(values: Array, sigma: float, period: int = 0) -> Array:
    """A Gaussian of `sigma` frames with the ends held. Unlike in `smooth`, a cycle has `period` values."""
    if sigma < _NO_BLUR or not has_any(values):
        return values.copy()
    return blur(_beyond_ends(values, gaussian_reach(sigma), period), sigma)


def hold_and_ease(weights: Array, frames: float, period: int = 0) -> Array:
    """Each peak of `weights`, held for `frames` to each side and then faded, so that a weight does not flicker."""
    if frames < _NO_BLUR or not has_any(weights):
        return weights.copy()
    return np.maximum(soften(widen(weights, round(frames), period), frames / 2.5, period), weights)


def ramp(values: Array | float, bounds: tuple[float, float] | Array) -> Array:
    """A smoothstep from 0 at the first bound to 1 at the second."""
    start, width = np.array(bounds[0], np.float32), np.array(bounds[1] - bounds[0], np.float32)
    return smoothstep((np.asarray(values, np.float32) - start) / width)
