"""A source with no future, read one frame at a time: its ground frame, its floor and its footfalls so far."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..maths import rotation as rot
from ..maths.filters import smoothstep
from ..rig.skeleton import Motion
from .clip import HOP, WALKING_PACE, Support, stillness
from .contacts import LOW, limb_tips, lowest_skin, sole_heights
from .root_track import Track, centre, flat, yaw_of

_PATH_SECONDS = 0.12
_HEADING_SECONDS = 0.12
_STATE_SECONDS = 0.25
# In leg lengths a second.
_FLOOR_RISE = 0.15  # while a foot rests above it: the floor was misjudged, or is not level
_RESTING, _RESTING_SHARE = 0.4, 0.5  # a foot slower than this, or than this share of the body's speed
_STRIDING = 0.6  # between the feet


def ease(seconds: float, fps: float) -> float:
    """The share of the way to go each frame, to settle in about this time."""
    return float(1 - np.exp(-1 / (seconds * fps)))


@dataclass(frozen=True, eq=False)
class SourceFrame:
    motion: Motion  # one frame
    track: Track
    floor: float
    treadmill: complex  # in the world, per frame
    support: Support


class OnlineReader:
    def __init__(self, anatomy: Anatomy, first: Motion) -> None:
        self._anatomy = anatomy
        self._raw = self._halfway = self._heading = float(np.angle(self._yaw(first)))
        self._path = self._centre = complex(flat(centre(anatomy, first))[0])
        self._tips = limb_tips(anatomy, first)[0]
        self._floor = self._lowest(first)
        self._speed = self._treadmill = 0j
        self._stepping, self._frames = 0.0, 0

    def _yaw(self, frame: Motion) -> complex:
        anatomy = self._anatomy
        return complex(
            yaw_of(frame.rotations[0, [anatomy.pelvis.joint] if anatomy.limbs else anatomy.primary].mean(axis=0))
        )

    def _lowest(self, frame: Motion) -> float:
        return float(
            min(lowest_skin(self._anatomy, frame, self._anatomy.primary)[0], frame.positions[0, self._anatomy.hips, 2])
        )

    def read(self, frame: Motion) -> SourceFrame:
        anatomy, fps, length, legs = self._anatomy, frame.fps, self._anatomy.leg_length, len(self._anatomy.legs)
        self._frames += 1
        yaw, before = self._yaw(frame), self._heading
        self._raw += float(rot.wrap_angle(np.array(np.angle(yaw) - self._raw)) * smoothstep(abs(yaw) / 0.4 - 0.25))
        self._halfway += ease(_HEADING_SECONDS, fps) * (self._raw - self._halfway)
        self._heading += ease(_HEADING_SECONDS, fps) * (self._halfway - self._heading)
        # The path is predicted from its speed, so that it does not trail a steady walk.
        middle, gain = complex(flat(centre(anatomy, frame))[0]), ease(_PATH_SECONDS, fps)
        miss = middle - (self._path + self._speed)
        self._path += self._speed + gain * miss
        self._speed = middle - self._centre if self._frames == 2 else self._speed + gain**2 / 4 * miss
        self._path, self._centre = middle if self._frames == 2 else self._path, middle

        tips, soles, lowest = limb_tips(anatomy, frame)[0], sole_heights(anatomy, frame)[0], self._lowest(frame)
        moving, down = 1 - float(stillness(np.array(self._speed * fps), length)), np.zeros(len(tips), bool)
        steps, self._tips = tips - self._tips, tips
        if legs:
            bearing = int(soles[:legs].argmin())
            striding = float(smoothstep(np.ptp(steps[:legs, :2], axis=0).max() * fps / (_STRIDING * length) * 2 - 1))
            drift = -complex(flat(steps[bearing])) * striding * (1 - moving)
            self._treadmill += ease(_STATE_SECONDS, fps) * (drift - self._treadmill)
            pace = abs(self._speed + self._treadmill) * fps
            moving = striding * float(pace > WALKING_PACE * length) if legs > 1 else moving
            slips = np.hypot(np.abs(flat(steps) + self._treadmill), steps[:, 2]) * fps
            resting = slips < max(_RESTING * length, _RESTING_SHARE * pace)
            self._floor += resting[bearing] * _FLOOR_RISE * length / fps
            down = resting & (soles < min(self._floor, lowest) + LOW * length) & (self._frames > 1)
        self._floor = min(self._floor, lowest)
        self._stepping += max(ease(_STATE_SECONDS, fps), 1 / self._frames) * (moving - self._stepping)
        support = Support(
            down[None],
            down[None],
            np.zeros((1, len(tips)), np.float32),
            np.maximum(soles - self._floor, 0)[None].astype(np.float32),
            np.zeros(1, np.float32),
            np.array([max(lowest - self._floor - HOP * length, 0.0)], np.float32),
            np.array([(self._speed + self._treadmill) * fps * np.exp(-1j * self._heading)]),
            np.array([(self._heading - before) * fps]),
            smoothstep(np.array([3 * self._stepping - 0.6], np.float32)),
        )
        return SourceFrame(
            frame, Track(np.array([self._heading]), np.array([self._path])), self._floor, self._treadmill, support
        )
