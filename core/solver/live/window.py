"""The last few seconds of a source that goes on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, smoothstep
from ...motion.clip import Clip, split
from ...motion.root_track import Track, centre, flat, yaw_of
from ...rig.skeleton import Motion

DELAY = 1  # frames. Solving two at a time costs hardly more than solving one
# The window grows and is then cut back, so that most plans start where the one before did, and agree with it.
_SECONDS = (2.0, 3.0)
_LEAD_IN = 2  # copies of the first frame, since a speed needs frames to each side
_PATH_SECONDS = 0.12
_HEADING_SECONDS = (0.9, 0.1)  # it follows the sway of the hips slowly, and a turn quickly
_SWAY = np.radians((8, 35))
_TURNING_SECONDS = 0.08
_STEPPING_SECONDS = 0.1


def ease(seconds: float, fps: float) -> float:
    """The share of the way to go each frame, to settle in about this time."""
    return float(-np.expm1(-1 / (seconds * fps)))


class _GroundFrame:
    """A bake smooths the track to both sides. This one has only the past, and what it has said stands."""

    def __init__(self, fps: float) -> None:
        self._fps, self._count = fps, 0
        self._path = self._speed = 0j
        self._yaw = self._aim = self._heading = 0.0

    def follow(self, place: complex, yaw: complex) -> tuple[float, complex]:
        """The heading and the path. Over the first frames, the gains are those of a fit to all of them."""
        count = self._count = self._count + 1
        # The path is predicted from its speed, so that it does not trail a steady walk.
        miss, gain = place - (self._path + self._speed), ease(_PATH_SECONDS, self._fps)
        self._path += self._speed + miss * max(gain, (4 * count - 2) / (count * (count + 1)))
        self._speed += miss * max(gain**2 / 4, 6 / (count * (count + 1))) * (count > 1)
        # Half-way through a flip a body has no heading, and keeps the one that it had.
        self._yaw += float(np.angle(yaw * np.exp(-1j * self._yaw)) * smoothstep(abs(yaw) / 0.4 - 0.25))
        turn = self._yaw - self._aim
        rate = np.interp(abs(turn), _SWAY, [ease(seconds, self._fps) for seconds in _HEADING_SECONDS])
        self._aim += turn * max(1 / count, float(rate))
        self._heading += (self._aim - self._heading) * max(1 / count, ease(_TURNING_SECONDS, self._fps))
        return self._heading, self._path


class Window:
    def __init__(self, anatomy: Anatomy, fps: float) -> None:
        self.anatomy, self.fps = anatomy, fps
        self.first = -_LEAD_IN  # the number of its first frame
        self.seam = _LEAD_IN - DELAY - 1  # the row of the last frame that has been solved
        self._ground_frame = _GroundFrame(fps)
        self._frames: list[Motion] = []
        self._track: list[tuple[float, complex]] = []
        self._stepping: Array = np.zeros(0, np.float32)

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def unsolved(self) -> int:
        return len(self) - 1 - self.seam

    def add(self, frame: Motion) -> None:
        """`frame` is measured from the stance."""
        anatomy, copies = self.anatomy, 1 if self._frames else 1 + _LEAD_IN
        turns = frame.rotations[0, [anatomy.pelvis.joint] if anatomy.limbs else anatomy.primary]
        place, yaw = complex(flat(centre(anatomy, frame))[0]), complex(yaw_of(turns.mean(axis=0)))
        self._frames += [frame] * copies
        self._track += [self._ground_frame.follow(place, yaw)] * copies

    def motion(self) -> Motion:
        positions, rotations = zip(*((frame.positions, frame.rotations) for frame in self._frames), strict=True)
        return Motion(rot.by_frame(np.concatenate(positions)), rot.by_frame(np.concatenate(rotations)), self.fps)

    def read(self, motion: Motion) -> Clip:
        """From its `motion`."""
        heading, path = map(np.array, zip(*self._track, strict=True))
        clip = split(self.anatomy, motion, "OFF", Track(heading, path))
        # On the last frame of a clip, a moment with both feet down looks like a stop.
        stepping, known = clip.support.stepping.copy(), len(self._stepping)
        stepping[:known] = self._stepping
        for row in range(max(known, 1), len(stepping)):
            share = max(ease(_STEPPING_SECONDS, self.fps), 1 / max(self.first + row, 1))
            stepping[row] = lerp(stepping[row - 1], stepping[row], share)
        self._stepping = stepping = stepping * (stepping > 1e-3)
        return replace(clip, travels=True, support=replace(clip.support, stepping=stepping))

    def move_on(self) -> None:
        """All of its frames have been solved."""
        if len(self) >= _SECONDS[1] * self.fps:
            old = len(self) - round(_SECONDS[0] * self.fps)
            self.first, self._stepping = self.first + old, self._stepping[old:]
            del self._frames[:old], self._track[:old]
        self.seam = len(self) - 1
