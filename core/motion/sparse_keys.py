"""Keyed Frames Only: a source that is trusted on its keys, and interpolated between them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import nearest_marks, smoothstep
from ..rig.skeleton import Motion

Interpolator = Callable[[Array], Array]  # interpolates values from the keyed frames to the others
_LONGEST_GAP_SECONDS = 2.0  # a longer gap gets extra trusted frames, which bounds the solve's window
_DENSE_SECONDS, _SPARSE_SECONDS = 0.25, 0.5  # between keys: a quarter of a stride, and half of one
_DETAIL = 0.25  # the share of the examples' detail kept between dense keys. More strays from the source
_OVERSHOOT = 1.7  # the sum of the weights' sizes beyond which the curve fades to a straight line


def trusted_frames(keyed: Array | None, fps: float) -> Array | None:
    """(frames,) bool, or None if every frame counts."""
    if keyed is None:
        return None
    marks = keyed.copy()
    marks[[0, -1]] = True
    marks |= (np.arange(len(marks)) - nearest_marks(marks)[0]) % max(1, int(_LONGEST_GAP_SECONDS * fps)) == 0
    return None if marks.all() else marks


@dataclass(frozen=True, eq=False)
class KeyedFrames:
    marks: Array  # (frames,) bool
    sparseness: float  # 0 where the keys alone define the motion, and 1 where the examples must fill it in

    @staticmethod
    def of(marks: Array, fps: float) -> KeyedFrames:
        gap = np.median(np.diff(np.flatnonzero(marks))) / fps
        return KeyedFrames(marks, float(smoothstep((gap - _DENSE_SECONDS) / (_SPARSE_SECONDS - _DENSE_SECONDS))))

    def cut(self, frames: Array | slice) -> KeyedFrames:
        return KeyedFrames(self.marks[frames], self.sparseness)

    def between(self, dense: float, sparse: float) -> float:
        """A parameter's value at this sparseness."""
        return dense + (sparse - dense) * self.sparseness


def cubic(keyed: Array) -> Interpolator:
    """Lagrange interpolation through the four nearest of the `keyed` frames."""
    keys = np.flatnonzero(keyed)
    frames, order = np.clip(np.arange(len(keyed)), keys[0], keys[-1]), min(4, len(keys))
    at = np.searchsorted(keys, frames, "right") - 1
    nearest = keys[np.clip(at - 1, 0, len(keys) - order)[:, None] + np.arange(order)]
    weights = np.ones(nearest.shape, np.float32)
    for this, other in permutations(range(order), 2):
        weights[:, this] *= (frames - nearest[:, other]) / (nearest[:, this] - nearest[:, other])
    # A cubic overshoots where keys are very uneven, so it blends to a straight line there.
    before, after = keys[at], keys[np.minimum(at + 1, len(keys) - 1)]
    shares = (frames - before) / np.maximum(after - before, 1)
    straight = (nearest == before[:, None]) * (1 - shares)[:, None] + (nearest == after[:, None]) * shares[:, None]
    wild = np.clip(2 * (np.abs(weights).sum(axis=1, keepdims=True) - _OVERSHOOT), 0, 1)
    weights += (wild * (straight - weights)).astype(np.float32)
    return lambda values: np.einsum("fk,fk...->f...", weights, values[nearest])


def from_keys(motion: Motion, keyed: Array) -> Motion:
    """The motion with Blender's in-betweens, which may be stepped or linear, replaced by smooth ones."""
    interpolate = cubic(keyed)
    positions, turns = interpolate(motion.positions), interpolate(motion.rotations)
    # A joint that is the same on two keys in a row is being held.
    before, after = nearest_marks(keyed)
    held = np.abs(motion.positions[before] - motion.positions[after]).max(axis=2) < 1e-5 * np.ptp(motion.positions[0])
    held &= np.abs(motion.rotations[before] - motion.rotations[after]).max(axis=(2, 3)) < 1e-4
    positions[held], turns[held] = motion.positions[before][held], motion.rotations[before][held]
    return Motion(positions, rot.from_6d(rot.to_6d(turns)), motion.fps)


def through_keys(keyed: KeyedFrames | None) -> Interpolator:
    """Interpolates corrections to the match from the keyed frames, which keeps the examples' detail between them."""
    if keyed is None or not keyed.marks.any():
        return lambda corrections: corrections
    interpolate, detail = cubic(keyed.marks), np.float32(keyed.between(_DETAIL, 1))
    return lambda corrections: corrections + detail * (interpolate(corrections) - corrections)
