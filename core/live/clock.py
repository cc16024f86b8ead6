"""Timestamps for frames: from the sender's clock if it has one, or else from smoothed arrival times."""

from __future__ import annotations

LONGEST_GAP = 0.25  # seconds. A shorter one is bridged, and a longer one is a lost signal
_AHEAD = 0.5  # seconds. If the sender's clock gains more than this on ours in one step, it was reset
_STEADYING = 0.1  # the share of an arrival's lateness that its timestamp takes, since arrival times jitter
_MEMORY = 30  # frames


class Clock:
    def __init__(self) -> None:
        self.seconds = 0.0  # of the latest frame, from the first
        self.arrived: float | None = None
        self._interval = self._lateness = 0.0
        self._frames = 0
        self._reading: tuple[float, float, float] | None = None  # the last (sender's time, `seconds`, `arrived`)
        self._since_reading = _MEMORY  # frames since the sender's clock was of use

    def stamp(self, sent: float | None, arrived: float, earliest: float) -> bool:
        """Advance `seconds` to the next frame, and to `earliest` at least. False if the frame arrived out of order."""
        if self.arrived is not None:
            waited, step = arrived - self.arrived, None
            if sent is not None and self._reading is not None:
                passed = sent - self._reading[0]
                if -LONGEST_GAP < passed < 0 and waited < LONGEST_GAP:
                    return False
                if 0 < passed < arrived - self._reading[2] + _AHEAD:
                    step = max(self._reading[1] + passed - self.seconds, 0.0)
            self.seconds = max(self.seconds + self._step(step, waited), earliest)
        self.arrived = arrived
        if sent is not None:
            self._reading = sent, self.seconds, arrived
        return True

    def _step(self, by_sender: float | None, waited: float) -> float:
        """The seconds since the last frame: the sender's, or else the mean interval plus part of the lateness."""
        self._since_reading = self._since_reading + 1 if by_sender is None else 0
        if by_sender is None and waited <= LONGEST_GAP and self._since_reading < _MEMORY:
            return self._interval  # the datagram with this frame's time was lost
        if (step := waited if by_sender is None else by_sender) <= LONGEST_GAP:
            self._frames = min(self._frames + 1, _MEMORY)
            self._interval += (step - self._interval) / self._frames
        if by_sender is not None or step > LONGEST_GAP:
            self._lateness = 0.0
            return step
        self._lateness += waited - self._interval
        step = max(self._interval + _STEADYING * self._lateness, 0.0)
        self._lateness -= step - self._interval
        return step
