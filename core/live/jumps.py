"""Rejecting a tracker's glitches: a body cannot move far from one frame to the next."""

from __future__ import annotations

import numpy as np

from ..maths.arrays import Array

_SETTLING_SECONDS = 0.3  # a jump that lasts this long is accepted
# In leg lengths.
_SLACK = 0.15
_FASTEST = 12  # a second: a sprint
_OTHER_FLOOR = 0.6  # a smaller change of height is real motion, such as rising from a crouch
_HIGHEST = 100  # trackers mark what they have lost by sending it far above or below


class JumpGate:
    """Drops frames after the hips jump, until they return or settle. A settled jump is cancelled by an offset."""

    def __init__(self) -> None:
        self._shift = np.zeros(3)
        self._good: tuple[Array, float] | None = None  # the place and time last admitted
        self._latest: tuple[Array, float] | None = None
        self._started = 0.0
        self._jumped: float | None = None  # the time of the jump, while frames are dropped

    def admit(self, hips: Array, seconds: float, leg_length: float) -> Array | None:
        """(3,): what to add to this frame's positions, or None if it is to be left out. Z is up."""
        if not np.isfinite(hips).all():
            return None
        latest, self._latest = self._latest, (hips, seconds)
        if self._good is None or latest is None:
            self._started = seconds
        elif not _can_reach(*latest, hips, seconds, leg_length):
            # Any place is reachable after enough time, so a return must also be a jump toward the last good place.
            is_nearer = np.linalg.norm(hips - self._good[0]) < np.linalg.norm(latest[0] - self._good[0])
            self._jumped = None if is_nearer and _can_reach(*self._good, hips, seconds, leg_length) else seconds
        if self._good is not None and self._jumped is not None:
            # Wait less at the start, since the first frames may be the glitch themselves.
            good, patience = self._good[0], min(_SETTLING_SECONDS, self._good[1] - self._started)
            if seconds - self._jumped < patience or abs(hips[2]) > abs(good[2]) + _HIGHEST * leg_length:
                return None
            self._jumped, self._shift = None, good + self._shift - hips
            self._shift[2] *= abs(self._shift[2]) > _OTHER_FLOOR * leg_length
        self._good = hips, seconds
        return self._shift


def _can_reach(start: Array, then: float, end: Array, now: float, leg_length: float) -> bool:
    return bool(np.linalg.norm(end - start) <= leg_length * (_SLACK + _FASTEST * (now - then)))
