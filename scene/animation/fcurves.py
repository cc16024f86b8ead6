"""What `FCurve.evaluate` gives, read in bulk wherever that is the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import bpy
import numpy as np

from ...core.maths.arrays import Array
from .key_data import CONSTANT, LINEAR, KeyData

_CURVES_AT_ONCE = 256  # to bound the memory that their keys take
_SAME_FRAME = 1e-4


def evaluate(curve: bpy.types.FCurve, frames: Array) -> Array:
    return evaluate_all([curve], frames, KeyData())[0]


def evaluate_all(curves: Sequence[bpy.types.FCurve], frames: Array, keys: KeyData) -> Array:
    """(curves, frames), on ascending frames."""
    values, is_read = np.empty((len(curves), len(frames)), np.float32), np.zeros(len(curves), bool)
    for start in range(0, len(curves), _CURVES_AT_ONCE):
        # Most curves of a clip have their keys on the same frames.
        alike = defaultdict(list)
        for row, curve in enumerate(curves[start : start + _CURVES_AT_ONCE], start):
            points, kinds = keys.read(curve)
            if kinds and not curve.modifiers:
                alike[points[:, 0].tobytes()].append((row, curve, points, kinds))
        for times, group in alike.items():
            rows, members, points_of, kinds_of = map(list, zip(*group, strict=True))
            keyed = np.frombuffer(b"".join(points_of), np.float32)[1::2].reshape(len(rows), -1)
            kind_table = np.frombuffer(b"".join(kinds_of), np.uint8).reshape(keyed.shape)
            found = _from_keys(members, np.frombuffer(times, np.float32), keyed, kind_table, frames)
            values[rows], is_read[rows] = found
    for row in np.flatnonzero(~is_read).tolist():
        values[row] = np.fromiter(map(curves[row].evaluate, frames.tolist()), np.float32, len(frames))
    return values


def _from_keys(
    curves: list[bpy.types.FCurve], times: Array, keyed: Array, kinds: Array, frames: Array
) -> tuple[Array, Array]:
    """The values of curves that share their keys' `times`, and for which of the curves they are right."""
    start = int(times.searchsorted(frames[0] - _SAME_FRAME))
    on_keys = times[start : start + len(frames)]
    if len(on_keys) == len(frames) and np.abs(on_keys - frames).max() < _SAME_FRAME:
        return keyed[:, start : start + len(frames)], np.ones(len(curves), bool)

    is_linear, is_stepped = ((kinds[:, :-1] == kind).all(axis=1) for kind in (LINEAR, CONSTANT))
    is_right = is_linear | is_stepped
    if frames[0] < times[0] or frames[-1] > times[-1]:
        is_right &= [curve.extrapolation == "CONSTANT" for curve in curves]

    if (keyed == keyed[:, :1]).all():
        return keyed[:, :1], is_right
    before = np.maximum(times.searchsorted(frames + _SAME_FRAME, "right") - 1, 0)
    after = np.minimum(before + 1, len(times) - 1)
    with np.errstate(invalid="ignore", over="ignore"):  # a key that is not a number is reported by name later
        shares = np.clip((frames - times[before]) / np.maximum(times[after] - times[before], _SAME_FRAME), 0, 1)
        values = keyed[:, before]
        values += (keyed[:, after] - values) * (is_linear[:, None] * shares.astype(np.float32))
    return values, is_right
