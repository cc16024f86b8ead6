"""The 1€ filter of Casiez, Roussel and Vogel (2012): a low-pass filter whose cutoff rises with a joint's speed."""

from __future__ import annotations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.skeleton import Motion

_LONGEST_SECONDS = 0.3  # the time constant of a joint at rest, with Smoothing at 1
_SPEED_SECONDS = 0.1  # jitter averages out of a speed that is measured over this long
# Speeds that halve the time constant: in leg lengths a second, and in radians a second.
_MOVING, _TURNING = 0.3, 0.8


class _Filter:
    def __init__(self, values: Array) -> None:
        self._values = self._raw = values
        self._velocities = np.zeros_like(values)

    def follow(self, values: Array, seconds: float, moving: float, fps: float) -> Array:
        """`values` are (joints, columns)."""
        self._velocities += ((values - self._raw) * fps - self._velocities) / (1 + _SPEED_SECONDS * fps)
        lags = seconds * fps / (1 + rot.length(self._velocities)[:, None] / moving)
        self._raw, self._values = values, self._values + (values - self._values) / (1 + lags)
        return self._values


class Smoother:
    """Filters in world space, so that a planted foot stays planted."""

    def __init__(self, first: Motion, leg_length: float) -> None:
        self._positions, self._rotations = _Filter(first.positions[0]), _Filter(rot.to_6d(first.rotations[0]))
        self._leg_length = leg_length

    def smooth(self, frame: Motion, amount: float) -> Motion:
        seconds, fps = amount * _LONGEST_SECONDS, frame.fps
        positions = self._positions.follow(frame.positions[0], seconds, _MOVING * self._leg_length, fps)
        rotations = self._rotations.follow(rot.to_6d(frame.rotations[0]), seconds, _TURNING, fps)
        return Motion(positions[None], rot.from_6d(rotations)[None], fps)
