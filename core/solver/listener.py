"""A source with no future, read one frame at a time: its ground frame, its floor and its footfalls so far."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import smoothstep
from ..motion import gait
from ..motion.clip import WALKING_PACE, stillness
from ..motion.root_track import Track, flat
from ..rig.skeleton import Motion
from .goals.mapping import Mapping, Reading

_PATH_SECONDS = 0.12
_HEADING_SECONDS = 0.12
_STATE_SECONDS = 0.25
_FLOOR_RISE = 0.15  # in leg lengths a second, while a foot rests above it: the floor was misjudged, or is not level
_LOW, _HOP = 0.1, 0.05  # in leg lengths
_RESTING, _RESTING_SHARE = 0.4, 0.5  # a foot slower than this many leg lengths a second, or this share of the body
_STRIDING = 0.6  # in leg lengths a second, between the feet


def ease(seconds: float, fps: float) -> float:
    """The share of the way to go each frame, to settle in about this time."""
    return float(1 - np.exp(-1 / (seconds * fps)))


@dataclass(frozen=True, eq=False)
class Heard:
    """One frame. Heights are from the floor."""

    reading: Reading
    heading: float
    path: complex
    treadmill: complex  # in the world, per frame
    velocity: complex  # in the ground frame, per second
    contacts: Array  # (legs,) bool
    air: float
    stepping: float


class Listener:
    def __init__(self, mapping: Mapping, first: Motion) -> None:
        self.mapping, self._source = mapping, mapping.source
        self._raw = self._halfway = self._heading = self._facing(first)
        self._path = self._centre = self._centre_of(first)
        self._feet = self._feet_of(first)
        self._floor = float(self._feet[:, 2].min()) if len(self._feet) else 0.0
        self._speed = self._treadmill = 0j
        self._stepping, self._frames = 0.0, 0

    def _facing(self, frame: Motion) -> float:
        return float(gait.raw_heading(self._source.skeleton, self._source.anatomy, frame)[0])

    def _centre_of(self, frame: Motion) -> complex:
        return complex(flat(gait.centre(self._source.skeleton, self._source.anatomy, frame))[0])

    def _feet_of(self, frame: Motion) -> Array:
        return gait.foot_positions(self._source.skeleton, frame, self._source.anatomy.legs)[0]

    def hear(self, frame: Motion) -> Heard:
        fps, unit = frame.fps, self._source.unit
        self._frames += 1
        self._raw += float(rot.wrap_angle(np.array(self._facing(frame) - self._raw)))
        self._halfway += ease(_HEADING_SECONDS, fps) * (self._raw - self._halfway)
        self._heading += ease(_HEADING_SECONDS, fps) * (self._halfway - self._heading)

        # The path is predicted from its speed, so that it does not trail a steady walk.
        centre, gain = self._centre_of(frame), ease(_PATH_SECONDS, fps)
        miss = centre - (self._path + self._speed)
        self._path += self._speed + gain * miss
        self._speed = centre - self._centre if self._frames == 2 else self._speed + gain**2 / 4 * miss
        self._path, self._centre = centre if self._frames == 2 else self._path, centre

        feet, moving = self._feet_of(frame), 1 - float(stillness(np.array(self._speed * fps), unit))
        steps, self._feet = feet - self._feet, feet
        contacts, air = np.zeros(len(feet), bool), 0.0
        if len(feet):
            lowest = int(feet[:, 2].argmin())
            striding = float(smoothstep(np.ptp(steps[:, :2], axis=0).max() * fps / (_STRIDING * unit) * 2 - 1))
            drift = -complex(flat(steps[lowest])) * striding * (1 - moving)
            self._treadmill += ease(_STATE_SECONDS, fps) * (drift - self._treadmill)
            pace = abs(self._speed + self._treadmill) * fps
            moving = striding * float(pace > WALKING_PACE * unit) if len(feet) > 1 else moving
            slips = np.hypot(np.abs(flat(steps) + self._treadmill), steps[:, 2]) * fps
            resting = slips < max(_RESTING * unit, _RESTING_SHARE * pace)
            self._floor = min(self._floor + resting[lowest] * _FLOOR_RISE * unit / fps, float(feet[lowest, 2]))
            contacts = resting & (feet[:, 2] < self._floor + _LOW * unit) & (self._frames > 1)
            air = max(float(feet[lowest, 2]) - self._floor - _HOP * unit, 0.0)
        self._stepping += max(ease(_STATE_SECONDS, fps), 1 / self._frames) * (moving - self._stepping)

        reading = self.mapping.read_source(frame, Track(np.array([self._heading]), np.array([self._path])))
        for points in (reading.bases, reading.tips, reading.hips):
            points[..., 2] -= self._floor
        velocity = (self._speed + self._treadmill) * fps * np.exp(-1j * self._heading)
        stepping = float(smoothstep(np.array(3 * self._stepping - 0.6)))
        return Heard(reading, self._heading, self._path, self._treadmill, velocity, contacts, air, stepping)
