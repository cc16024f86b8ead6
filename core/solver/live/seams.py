"""Inertialization across seams. A seam is the last frame shown, which the next plan solves again, differently.

The new frames are offset by that difference, and the offset decays.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import UP
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, smoothstep
from ...motion.root_track import Track, flat, raised
from ...steps import Steps
from ..casting import locking
from ..casting.cues import Cues, FollowWeights
from ..casting.schedule import Footing
from ..casting.unpaired_steps import STEP_HEIGHT
from ..posing.body import Matched
from ..posing.pose import Pose
from ..posing.whole_body import WholeBody

# The time constants of the offsets: of the pose, of a foot in the air, and of the height of one that is down.
_POSE_SECONDS = 0.05
_SWING_SECONDS = 0.05
_LANDING_SECONDS = 0.007  # a contact is not foreseen, so its foot may still be high. Any slower, and it hovers
_STEP_SECONDS = 0.3  # of a recovery step
_STRAIN = (0.12, 0.2)  # in leg lengths: the offset at which a foot steps, in a body that stands and one that walks
_KEPT = 0.6  # the share of the last frame's unknowns used as the guess. All of it can flip a straight knee
_UNSMOOTHED_FPS = 1.0  # turns off the solve's smoothing, which would bias so few frames


class _Inertializer:
    """A critically damped spring that decays an offset. Its velocity carries over from one seam to the next."""

    def __init__(self) -> None:
        self._speeds: Array | float = 0.0

    def offsets(self, gaps: Array, seconds: Array, fps: float) -> Array:
        """The offset on each frame, starting from `gaps`.

        `seconds` has a time constant per frame. Infinity holds it.
        """
        rates = (1 / (seconds * fps)).astype(np.float32)
        rows, decays, is_free = np.empty((len(seconds), *gaps.shape), np.float32), np.exp(-rates), rates > 0
        rows[0] = gaps
        for row in range(1, len(rows)):
            speeds = self._speeds * is_free[row]
            pull = speeds + rates[row] * rows[row - 1]
            self._speeds, rows[row] = (speeds - rates[row] * pull) * decays[row], (rows[row - 1] + pull) * decays[row]
        return rows


class Seams:
    """The last frame shown, and the offsets that join new frames to it."""

    def __init__(self) -> None:
        self.guess: Array | None = None
        self._feet: tuple[Array, Array] | None = None  # their places on the floor, and their heights
        self._into_step: Array = np.ones(0)  # by limb: the progress of a recovery step, which is 1 if there is none
        self._pose: Pose | None = None
        self._steps, self._turns, self._shifts = _Inertializer(), _Inertializer(), _Inertializer()

    def join_feet(self, feet: Footing, floor_track: Track, stepping: float, leg_length: float, fps: float) -> Footing:
        """Offset the feet to continue from the last frame shown.

        A planted foot keeps its offset, so it does not slide.
        """
        tips, turns = feet.tips, np.exp(1j * floor_track.heading)[:, None]
        if self._feet is not None:
            gaps = raised(self._feet[0] - floor_track.to_world(flat(tips))[0], self._feet[1] - tips[0, :, 2])
            strains = np.abs(flat(gaps)) * feet.down[-1] * feet.near[-1] / (leg_length * lerp(*_STRAIN, stepping))
            lifts = self._recovery_steps(strains, len(tips), fps)
            feet = replace(feet, down=feet.down & (lifts == 0), planted=feet.planted * (1 - lifts))
            is_down = (feet.down & (feet.near > 0.5))[..., None]
            seconds = np.where(is_down, (np.inf, np.inf, _LANDING_SECONDS), _SWING_SECONDS)
            offsets = self._steps.offsets(locking.soft_limited(gaps, locking.PULL * leg_length), seconds, fps)
            tips = tips + raised(flat(offsets) / turns, np.maximum(offsets[..., 2], -tips[..., 2]))
        else:
            self._into_step, lifts = np.ones(tips.shape[1]), np.zeros(feet.down.shape, np.float32)
        self._feet = floor_track.to_world(flat(tips))[-1], tips[-1, :, 2]
        return replace(feet, tips=tips + lifts[..., None] * (STEP_HEIGHT * leg_length * UP))

    def _recovery_steps(self, strains: Array, count: int, fps: float) -> Array:
        """(frames, limbs): the lift, from 0 to 1, of a step that a foot takes when its offset's `strains` exceed 1."""
        is_stepping = self._into_step < 1
        strains = strains * ~is_stepping
        if strains.max(initial=0) > 1 and is_stepping.sum() < max(len(strains) // 2 - 1, 1):
            self._into_step[strains.argmax()] = 0
        shares = np.minimum(self._into_step + np.arange(count)[:, None] / (_STEP_SECONDS * fps), 1)
        self._into_step = shares[-1]
        return smoothstep(1 - np.abs(2 * shares - 1)).astype(np.float32)

    def join_pose(self, pose: Pose, fps: float) -> Pose:
        """The pose, offset to continue from the last frame shown.

        Both have the same foot places, so the feet hardly move.
        """
        if (shown := self._pose) is not None:
            pose, seconds = pose.to_change(), np.full(len(pose), _POSE_SECONDS)
            gaps = rot.to_vector(rot.inverse(pose.local[0]) @ shown.local[0])
            pose.local[:] = pose.local @ rot.from_vector(self._turns.offsets(gaps, seconds, fps))
            pose.offsets += self._shifts.offsets(shown.offsets[0] - pose.offsets[0], seconds, fps)
        self._pose = pose.to_change(slice(-1, None))
        return pose


@dataclass(frozen=True, eq=False)
class SeamedBody(WholeBody):
    """Solves the last frame that was shown, and those after it."""

    seams: Seams

    def margin(self, fps: float) -> int:
        return 1

    def solve(
        self,
        matched: Matched,
        cues: Cues,
        follow: FollowWeights,
        feet: Footing,
        fps: float,
        guess: Array | None = None,
        wanted: slice = slice(None),
    ) -> Steps[tuple[Pose, Array | None]]:
        seams, stepping = self.seams, float(cues.support.stepping[-1])
        feet = seams.join_feet(feet, cues.floor_track, stepping, self.body.anatomy.leg_length, fps)
        if seams.guess is not None:
            # Keep more of the guess with a pin, which may be too far from the start pose for one frame's rounds.
            kept = _KEPT + (1 - _KEPT) * max((float(pin.weights.max()) for pin in cues.pins), default=0.0)
            guess = np.repeat(kept * seams.guess[-1:], len(cues.rows), axis=0)
        pose, seams.guess = yield from super().solve(matched, cues, follow, feet, _UNSMOOTHED_FPS, guess)
        return seams.join_pose(pose, fps), seams.guess
