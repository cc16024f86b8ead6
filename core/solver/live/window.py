"""The last few seconds of live input."""

from __future__ import annotations

import cmath
import math
from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, widen
from ...motion.clip import Clip, split, stillness
from ...motion.root_track import Track, centre, yaw_confidence, yaw_of
from ...rig.skeleton import Motion
from ...settings import LoopMode

DELAY = 1  # frames, at 30 a second. Solving two at a time costs hardly more than solving one
# Seconds. The window grows to the second and is cut back to the first, so most plans share their start with the last.
_SECONDS = (2.0, 2.3)
_PATH_SECONDS = 0.12
_HEADING_SECONDS = (0.9, 0.1)  # time constants: slow for the hips' sway, and fast for a turn
_SWAY = np.radians((8, 35))  # the heading errors at which each applies
_TURNING_SECONDS = 0.08
_STEP_SECONDS = 0.3
_STEPPING_SECONDS = 0.1
_SETTLED = 0.005  # a weight this near 0 or 1 snaps to it


def delay_at(fps: float) -> int:
    return max(1, round(DELAY * fps / 30))


def ease(seconds: float, fps: float) -> float:
    """The gain per frame of an exponential filter with this time constant."""
    return -math.expm1(-1 / (seconds * fps))


class _GroundFrame:
    """A causal filter for the ground track, in place of a bake's two-sided smoothing. Past values never change."""

    def __init__(self, fps: float) -> None:
        self._fps, self._count = fps, 0
        self._path = self._speed = 0j
        self._yaw = self._aim = self._heading = 0.0

    def follow(self, place: complex, yaw: complex) -> tuple[float, complex]:
        """The next heading and path.

        On the first frames the gains are those of a least-squares fit to all frames so far.
        """
        count = self._count = self._count + 1
        # An alpha-beta filter, so that the path does not trail a steady walk.
        miss, gain = place - (self._path + self._speed), ease(_PATH_SECONDS, self._fps)
        self._path += self._speed + miss * max(gain, (4 * count - 2) / (count * (count + 1)))
        self._speed += miss * max(gain**2 / 4, 6 / (count * (count + 1))) * (count > 1)
        # Half-way through a flip the heading is undefined, so the last one is kept.
        self._yaw += cmath.phase(yaw * cmath.exp(-1j * self._yaw)) * float(yaw_confidence(yaw))
        turn = self._yaw - self._aim
        rate = np.interp(abs(turn), _SWAY, [ease(seconds, self._fps) for seconds in _HEADING_SECONDS])
        self._aim += turn * max(1 / count, float(rate))
        self._heading += (self._aim - self._heading) * max(1 / count, ease(_TURNING_SECONDS, self._fps))
        return self._heading, self._path


class Window:
    def __init__(self, anatomy: Anatomy, fps: float) -> None:
        self.anatomy, self.fps = anatomy, fps
        self.first = 0  # the number of its first frame
        self.seam = -1  # the row of the last frame that has been solved
        self._ground_frame = _GroundFrame(fps)
        self._unread: list[Motion] = []  # the newest frames, which `_motion` lacks
        self._motion = anatomy.standing.cut(slice(0))
        self._headings: list[float] = []
        self._path: list[complex] = []
        self._stepping = Easing(self, _STEPPING_SECONDS)

    def __len__(self) -> int:
        return len(self._path)

    @property
    def unsolved(self) -> int:
        return len(self) - 1 - self.seam

    def add(self, frame: Motion) -> None:
        """`frame` is measured from the stance."""
        anatomy = self.anatomy
        turns = (
            frame.rotations[0, anatomy.pelvis.joint] if anatomy.limbs else frame.rotations[0, anatomy.primary].mean(0)
        )
        heading, place = self._ground_frame.follow(
            complex(*centre(anatomy, frame)[0, :2].tolist()), complex(yaw_of(turns))
        )
        self._unread.append(frame)
        self._headings.append(heading)
        self._path.append(place)

    def motion(self) -> Motion:
        parts, self._unread = [self._motion, *self._unread], []
        # Joined along the last axis of their transposes, the frames stay side by side in memory.
        positions, rotations = (
            np.concatenate([getattr(part, name).T for part in parts], axis=-1) for name in ("positions", "rotations")
        )
        self._motion = Motion(rot.by_frame(positions.T), rot.by_frame(rotations.T), self.fps)
        return self._motion

    def read(self, motion: Motion) -> Clip:
        """The clip of the window's `motion`."""
        clip = split(self.anatomy, motion, LoopMode.OFF, Track(np.array(self._headings), np.array(self._path)))
        # On the newest frame, a moment with both feet down or up looks like a stop. So stepping is held while the speed
        # lasts.
        support, held = clip.support, round(_STEP_SECONDS * self.fps)
        # A performer who moves from the first frame is taken to walk.
        lately = np.concatenate([np.ones(held), widen(support.stepping, held // 2)[held - held // 2 :]])[: len(clip)]
        stepping = self._stepping.toward(np.minimum(lately, 1 - stillness(support.velocity, self.anatomy.leg_length)))
        return replace(clip, travels=True, first=self.first, support=replace(clip.support, stepping=stepping))

    def move_on(self) -> None:
        """Mark every frame as solved, and drop old frames if the window is full."""
        if len(self) >= _SECONDS[1] * self.fps:
            old = len(self) - round(_SECONDS[0] * self.fps)
            self.first += old
            self._motion = self.motion().cut(slice(old, None))
            del self._headings[:old], self._path[:old]
        self.seam = len(self) - 1


class Easing:
    """An exponential filter on weights from 0 to 1. Rows that have been shown keep their values."""

    def __init__(self, window: Window, seconds: float) -> None:
        self._window, self._share = window, ease(seconds, window.fps)
        self._last: Array | None = None

    def toward(self, wanted: Array) -> Array:
        """`wanted` has the window's rows."""
        weights, known = wanted.astype(np.float32), self._window.seam + 1
        if self._last is not None:
            weights[:known] = self._last[-known:]
            for row in range(known, len(weights)):
                weights[row] = lerp(weights[row - 1], weights[row], self._share)
        whole = np.rint(weights)
        self._last = np.where(np.abs(weights - whole) < _SETTLED, whole, weights)
        return self._last
