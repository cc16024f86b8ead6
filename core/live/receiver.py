"""From datagrams, at any rate and with losses, to evenly spaced samples in Blender's axes."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from .clock import LONGEST_GAP, Clock
from .humanoid import HIPS, NAMES, both
from .jumps import JumpGate
from .vmc import Decoder, Frame

_MOST_WAITING = 1024  # frames: four seconds of the quickest sender. The oldest go
_ADMITTED_GAP = 0.05  # seconds: a shorter wait than `LONGEST_GAP`, for a tracker that reports the loss itself
_ON_TIME = 0.002  # seconds: a frame this near a sample's time is that sample. Senders' clocks are 32-bit
_FORGETTING_SECONDS = 1.0  # what comes after a longer silence may be another sender, with other bones
_RATE_FRAMES = 120
_STOCK_LEG = 0.85  # metres
_LEG = both("LowerLeg")[0], both("Foot")[0]
# Unity is left-handed, with Y up and the avatar facing +Z. These give a position, and a quaternion with w first.
_COLUMNS, _SIGNS = [0, 2, 1, 6, 3, 5, 4], np.array([-1, -1, 1, 1, 1, 1, -1], np.float32)


class Signal(Enum):
    WAITING = auto()  # for the first frame
    GOOD = auto()
    UNTRACKED = auto()  # frames come, but the tracker has lost its performer
    SILENT = auto()


@dataclass(frozen=True, eq=False)
class Sample:
    """Local transforms, by humanoid bone."""

    offsets: Array  # (bones, 3)
    quaternions: Array  # (bones, 4)
    sent: Array  # (bones,) bool
    face: Mapping[str, float]
    has_height: bool  # off where the sender gives the hips no position

    @staticmethod
    def stock() -> Sample:
        """Every bone, in a T-pose, and no measurements."""
        rows = np.tile(np.array([0, 0, 0, 1, 0, 0, 0], np.float32), (len(NAMES), 1))
        return Sample(rows[:, :3], rows[:, 3:], np.ones(len(NAMES), bool), {}, False)


@dataclass(frozen=True, eq=False)
class _Timed:
    seconds: float
    frame: Frame
    shift: Array

    @cached_property
    def rows(self) -> Array:
        rows = np.fromiter(chain(*self.frame.rows), np.float32).reshape(len(NAMES), -1).take(_COLUMNS, 1) * _SIGNS
        rows[HIPS, :3] += self.shift
        return rows

    def sample(self, rows: Array) -> Sample:
        return Sample(rows[:, :3], rows[:, 3:], _mask(self.frame.sent), self.frame.face, self.frame.rows[HIPS][1] != 0)


@lru_cache(8)
def _mask(bones: frozenset[int]) -> Array:
    return np.isin(np.arange(len(NAMES)), list(bones))


class Receiver:
    """Times are in seconds, on any steady clock."""

    def __init__(self, fps: float) -> None:
        self.fps = fps
        self._decoder, self._clock, self._gate = Decoder(), Clock(), JumpGate()
        self._good: deque[_Timed] = deque(maxlen=_MOST_WAITING)
        self._arrivals: deque[float] = deque(maxlen=_RATE_FRAMES)
        self._next = self._known_until = 0.0  # on the performance's clock
        self._silence, self._is_tracked = 0.0, True

    def receive(self, datagrams: Iterable[bytes], clock: Callable[[], float]) -> None:
        """All that has arrived since the last call, which may be nothing."""
        frames = [frame for datagram in datagrams for frame in self._decoder.read(datagram)]
        now, before = clock(), self._clock.arrived
        # Frames that are read together get evenly spaced arrival times.
        spacing = 0.0 if before is None or not frames else (now - before) / len(frames)
        spacing = min(spacing, 1 / self.rate) if self.rate else spacing
        for number, frame in enumerate(frames, 1 - len(frames)):
            self._add(frame, now + number * spacing)
        if self._clock.arrived is not None:
            if self._silence <= _FORGETTING_SECONDS < now - self._clock.arrived:
                self._decoder = Decoder()
            self._silence = now - self._clock.arrived
            if self._silence > LONGEST_GAP:
                self._known_until = self._clock.seconds + self._silence

    def _add(self, frame: Frame, arrived: float) -> None:
        if not self._clock.stamp(frame.clock, arrived, self._known_until):
            return
        self._known_until = seconds = self._clock.seconds
        self._is_tracked = frame.is_tracked
        if self._arrivals and arrived - self._arrivals[-1] > LONGEST_GAP:
            self._arrivals.clear()
        self._arrivals.append(arrived)
        (x, up, z), leg = frame.rows[HIPS][:3], sum(math.hypot(*frame.rows[bone][:3]) for bone in _LEG)
        shift = self._gate.admit(np.array([-x, -z, up]), seconds, leg or _STOCK_LEG) if frame.is_tracked else None
        if shift is not None:
            self._next = self._next if self._good else seconds
            self._good.append(_Timed(seconds, frame, shift))

    @property
    def signal(self) -> Signal:
        if self._clock.arrived is None:
            return Signal.WAITING
        if self._silence > LONGEST_GAP:
            return Signal.SILENT
        return Signal.GOOD if self._good and not self._is_in_gap else Signal.UNTRACKED

    @property
    def silence(self) -> float:
        """Seconds since the last frame."""
        return self._silence

    @property
    def rate(self) -> float:
        """Frames received a second, or 0 until that is known."""
        span = self._arrivals[-1] - self._arrivals[0] if self._arrivals else 0.0
        return (len(self._arrivals) - 1) / span if span > LONGEST_GAP else 0.0

    @property
    def _is_in_gap(self) -> bool:
        return self._known_until - self._good[-1].seconds > (LONGEST_GAP if self._is_tracked else _ADMITTED_GAP)

    @property
    def due(self) -> int:
        """How many samples can be taken now."""
        if not self._good:
            return 0
        until = self._known_until if self._is_in_gap else self._good[-1].seconds
        return max(0, math.floor((until + _ON_TIME - self._next) * self.fps) + 1)

    def newest(self) -> Sample:
        """The last good frame. There is one if any sample has been due."""
        return self._good[-1].sample(self._good[-1].rows)

    def skip(self, count: int) -> None:
        self._next += count / self.fps

    def take(self) -> Sample | None:
        """The next sample that is due, or None if the performer was lost at its time."""
        seconds, good = self._next, self._good
        self.skip(1)
        while len(good) > 1 and good[1].seconds <= seconds + _ON_TIME:
            good.popleft()
        if good[0].seconds >= seconds - _ON_TIME:
            return good[0].sample(good[0].rows)
        if len(good) == 1 or good[1].seconds - good[0].seconds > LONGEST_GAP:
            return None
        start, end = good[0].rows, good[1].rows.copy()
        end[rot.dot(start[:, 3:], end[:, 3:]) < 0, 3:] *= -1
        share = (seconds - good[0].seconds) / (good[1].seconds - good[0].seconds)
        return good[1].sample(start + np.float32(share) * (end - start))
