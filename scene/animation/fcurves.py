"""What `FCurve.evaluate` gives, read in bulk wherever that is the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import bpy
import numpy as np

from ...core.maths.arrays import Array
from .actions import CONSTANT, LINEAR

_CURVES_AT_ONCE = 256  # to bound the memory that their keys take
_SAME_FRAME = 1e-4


def evaluate(curve: bpy.types.FCurve, frames: Array) -> Array:
    return evaluate_all([curve], frames)[0]


def evaluate_all(curves: Sequence[bpy.types.FCurve], frames: Array) -> Array:
    """(curves, frames), on ascending frames."""
    values, is_read = np.empty((len(curves), len(frames)), np.float32), np.zeros(len(curves), bool)
    for start in range(0, len(curves), _CURVES_AT_ONCE):
        # Most curves of a clip have their keys on the same frames.
        alike = defaultdict(list)
        for row, curve in enumerate(curves[start : start + _CURVES_AT_ONCE], start):
            keys = curve.keyframe_points
            if (count := len(keys)) and not curve.modifiers:
                points = np.empty(2 * count, np.float32)
                keys.foreach_get("co", points)
                alike[points[::2].tobytes()].append((row, points))
        for group in alike.values():
            rows, points = map(np.array, zip(*group, strict=True))
            members = [curves[row] for row in rows.tolist()]
            values[rows], is_read[rows] = _from_keys(members, points[0, ::2], points[:, 1::2], frames)
    for row in np.flatnonzero(~is_read).tolist():
        values[row] = np.fromiter(map(curves[row].evaluate, frames.tolist()), np.float32, len(frames))
    return values


def _from_keys(curves: list[bpy.types.FCurve], times: Array, keyed: Array, frames: Array) -> tuple[Array, Array]:
    """The values of curves that share their keys' `times`, and for which of the curves they are right."""
    start = int(times.searchsorted(frames[0] - _SAME_FRAME))
    on_keys = times[start : start + len(frames)]
    if len(on_keys) == len(frames) and np.abs(on_keys - frames).max() < _SAME_FRAME:
        return keyed[:, start : start + len(frames)], np.ones(len(curves), bool)

    kinds = np.empty(keyed.shape, np.uint8)
    for curve, row in zip(curves, kinds, strict=True):
        curve.keyframe_points.foreach_get("interpolation", row)
    is_linear, is_stepped = ((kinds[:, :-1] == kind).all(axis=1) for kind in (LINEAR, CONSTANT))
    is_right = is_linear | is_stepped
    if frames[0] < times[0] or frames[-1] > times[-1]:
        is_right &= [curve.extrapolation == "CONSTANT" for curve in curves]

    before = np.maximum(times.searchsorted(frames + _SAME_FRAME, "right") - 1, 0)
    after = np.minimum(before + 1, len(times) - 1)
    with np.errstate(invalid="ignore", over="ignore"):  # a key that is not a number is reported by name later
        shares = np.clip((frames - times[before]) / np.maximum(times[after] - times[before], _SAME_FRAME), 0, 1)
        values = keyed[:, before]
        values += (keyed[:, after] - values) * (is_linear[:, None] * shares.astype(np.float32))
    return values, is_right
