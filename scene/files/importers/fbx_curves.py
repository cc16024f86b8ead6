"""The shape of an FBX curve between its keys. Blender's importers read the keys alone, and join them with lines."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....core.maths.arrays import Array
from ....core.rig.armature import MAX_FRAMES

_CONSTANT, _CUBIC = 0x2, 0x8
_HOLDS_NEXT = 0x100  # with `_CONSTANT`
_USER_SLOPES, _FLAT_BESIDE_EQUAL, _NO_OVERSHOOT = 0x400, 0x1000, 0x4000
_WEIGHTED = np.array([0x1000000, 0x2000000])  # the tangent that leaves a key, and the one that reaches the next
_WHOLE_WEIGHT = 9999
_SPIN = 90  # degrees: between two keys the importers turn the short way, so a longer turn needs keys on the way
_HALVINGS = 24


@dataclass(frozen=True, eq=False)
class FbxCurve:
    """As the file holds it. A key's attributes describe the span from it to the next key."""

    ticks: Array
    values: Array
    flags: Array  # (attributes,)
    data: Array  # (4 * attributes,) float32: two slopes per second, two packed weights, and velocities
    uses: Array  # (attributes,): how many keys in a row have each


def on_every_frame(curve: FbxCurve, ticks_a_second: float, fps: float) -> tuple[Array, Array] | None:
    """Ticks and values, with a key on each frame of the spans that a line would miss. None if there is no such span.

    Raises `ValueError` if the curve is damaged.
    """
    frames, values = curve.ticks * (fps / ticks_a_second), curve.values.astype(float)
    lengths = np.diff(frames)
    if not (lengths > 1.5).any():
        return None
    if not (len(frames) == len(values) == curve.uses.sum() and (lengths > 0).all()):
        raise ValueError("its keys and their attributes do not match")
    attributes = np.repeat(np.arange(len(curve.uses)), curve.uses)
    flags, data = curve.flags[attributes], curve.data.reshape(-1, 4)[attributes]
    slopes, rises = _slopes(frames, values, flags, data[:, :2] / fps), np.diff(values)
    is_cubic, is_held = (flags[:-1] & kind > 0 for kind in (_CUBIC, _CONSTANT))
    missed = (is_cubic & slopes.any(axis=1)) | ((is_cubic | is_held) & (rises != 0)) | (np.abs(rises) > _SPIN)
    if not (missed & (lengths > 1.5)).any():
        return None
    if frames[-1] - frames[0] > MAX_FRAMES:
        raise ValueError(f"it is longer than the limit of {MAX_FRAMES:,} frames")

    added = np.arange(np.ceil(frames[0]), frames[-1])
    spans = frames.searchsorted(added, "right") - 1
    between_keys = np.minimum(added - frames[spans], frames[spans + 1] - added) > 0.01
    added, spans = (part[missed[spans] & between_keys] for part in (added, spans))
    shares, start, end = (added - frames[spans]) / lengths[spans], values[spans], values[spans + 1]
    packed = np.ascontiguousarray(data[spans, 2:3]).view("<i2") / _WHOLE_WEIGHT
    weights = np.where(flags[spans, None] & _WEIGHTED, packed, 1 / 3)
    pulls = slopes[spans] * weights * lengths[spans, None]
    cubic = _bezier(start, start + pulls[:, 0], end - pulls[:, 1], end, _progress(shares, weights))
    held = np.where(flags[spans] & _HOLDS_NEXT, end, start)
    sampled = np.select([is_cubic[spans], is_held[spans]], [cubic, held], start + shares * (end - start))
    ticks = np.concatenate([curve.ticks, np.round(added * (ticks_a_second / fps)).astype(np.int64)])
    order = ticks.argsort()
    return ticks[order], np.concatenate([values, sampled])[order].astype(np.float32)


def _slopes(frames: Array, values: Array, flags: Array, stated: Array) -> Array:
    """(spans, 2), per frame: at each span's start and end. The file does not hold those of automatic tangents."""
    chords = np.diff(values) / np.diff(frames)
    before, after = np.r_[0, chords], np.r_[chords, 0]
    automatic = np.r_[chords[0], (values[2:] - values[:-2]) / (frames[2:] - frames[:-2]), chords[-1]]
    steepest = 3 * np.minimum(np.abs(before), np.abs(after)) * (before * after > 0)
    automatic = np.where(flags & _NO_OVERSHOOT, automatic.clip(-steepest, steepest), automatic)
    automatic[(flags & _FLAT_BESIDE_EQUAL > 0) & (before * after == 0)] = 0
    is_automatic = flags & (_CUBIC | _USER_SLOPES) == _CUBIC
    return np.column_stack(
        [
            np.where(is_automatic[:-1], automatic[:-1], stated[:-1, 0]),
            np.where(is_automatic[1:], automatic[1:], stated[:-1, 1]),
        ]
    )


def _bezier(a: Array | float, b: Array, c: Array, d: Array | float, t: Array) -> Array:
    return a * (1 - t) ** 3 + 3 * t * (1 - t) * (b * (1 - t) + c * t) + d * t**3


def _progress(shares: Array, weights: Array) -> Array:
    """The Bézier parameter at these shares of a span's time. Weighted tangents make the two differ."""
    progress = np.full(len(shares), 0.5)
    for halving in range(2, _HALVINGS):
        progress -= np.sign(_bezier(0, weights[:, 0], 1 - weights[:, 1], 1, progress) - shares) / 2**halving
    return progress
