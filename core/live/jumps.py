"""Keeping a tracker's glitches out: a body cannot move far from one frame to the next."""

from __future__ import annotations

import numpy as np

from ..maths.arrays import Array

_SETTLING_SECONDS = 0.3  # a body that stays where it jumped to is really there
# In leg lengths.
_SLACK = 0.15
_FASTEST = 12  # a second: a sprint
_OTHER_FLOOR = 0.6  # a smaller change of height is the body's own, as after a crouch
_HIGHEST = 100  # trackers mark what they have lost by sending it far above or below


class JumpGate:
    """Refuses the frames after a jump of the hips, until they come back or settle. The path then goes on unbroken."""

    def __init__(self) -> None:
        self._shift = np.zeros(3)
        self._good: tuple[Array, float] | None = None  # the place and time last admitted
        self._latest: tuple[Array, float] | None = None
        self._started = 0.0
        self._jumped: float | None = None  # when, while frames are refused

    def admit(self, hips: Array, seconds: float, leg_length: float) -> Array | None:
        """(3,): what to add to this frame's positions, or None if it is to be left out. Z is up."""
        if not np.isfinite(hips).all():
            return None
        latest, self._latest = self._latest, (hips, seconds)
        if self._good is None or latest is None:
            self._started = seconds
        elif not _can_reach(*latest, hips, seconds, leg_length):
            # Given time, a body could get anywhere. So it is back only if it has jumped toward where it was.
            is_nearer = np.linalg.norm(hips - self._good[0]) < np.linalg.norm(latest[0] - self._good[0])
            self._jumped = None if is_nearer and _can_reach(*self._good, hips, seconds, leg_length) else seconds
        if self._good is not None and self._jumped is not None:
            # The first frames have earned little trust, and may be the glitch themselves.
            good, patience = self._good[0], min(_SETTLING_SECONDS, self._good[1] - self._started)
            if seconds - self._jumped < patience or abs(hips[2]) > abs(good[2]) + _HIGHEST * leg_length:
                return None
            self._jumped, self._shift = None, good + self._shift - hips
            self._shift[2] *= abs(self._shift[2]) > _OTHER_FLOOR * leg_length
        self._good = hips, seconds
        return self._shift


def _can_reach(start: Array, then: float, end: Array, now: float, leg_length: float) -> bool:
    return bool(np.linalg.norm(end - start) <= leg_length * (_SLACK + _FASTEST * (now - then)))
