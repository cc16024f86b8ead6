"""Each plan knows more than the last, and would have done otherwise on the frame that they share.

That frame has been shown. So the new frames are offset by the difference, which then dies away.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import LEVEL
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion.root_track import Track, flat, raised
from ...steps import Steps
from ..casting import locking
from ..casting.cues import Cues, FollowWeights
from ..casting.schedule import Footing
from ..posing.body import Matched
from ..posing.pose import Pose
from ..posing.whole_body import WholeBody

_POSE_SECONDS = 0.06
_FOOT_SECONDS = 0.05


class _Fading:
    """A critically damped spring, whose speed carries over from one seam to the next."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._speeds: Array | float = 0.0

    def offsets(self, gaps: Array, free: Array, fps: float) -> Array:
        """A row for each of `free`, of which the first is the `gaps`. Where it is 0, an offset stays."""
        rate, rows = np.float32(1 / (self._seconds * fps)), [gaps]
        for moves in free[1:]:
            pull = (self._speeds + rate * rows[-1]) * moves
            self._speeds = (self._speeds - rate * pull) * np.exp(-rate) * moves
            rows.append(rows[-1] + ((rows[-1] + pull) * np.exp(-rate) - rows[-1]) * moves)
        return np.array(rows, np.float32)


class Seams:
    """What was last shown."""

    def __init__(self) -> None:
        self.guess: Array | None = None
        self._feet: tuple[Array, Array] | None = None  # their places on the floor, and their heights
        self._pose: Pose | None = None
        self._steps, self._turns, self._shifts = map(_Fading, (_FOOT_SECONDS, _POSE_SECONDS, _POSE_SECONDS))

    def join_feet(self, feet: Footing, walked: Track, leg_length: float, fps: float) -> Footing:
        """A foot that is down keeps its offset, and so stays on the spot where it was shown."""
        tips, turns = feet.tips, np.exp(1j * walked.heading)[:, None]
        if self._feet is not None:
            places = walked.to_world(flat(tips))[0]
            gaps = locking.limited(
                raised(self._feet[0] - places, self._feet[1] - tips[0, :, 2]), locking.PULL * leg_length
            )
            offsets = self._steps.offsets(gaps, 1 - (feet.down & (feet.near > 0.5))[..., None] * LEVEL, fps)
            tips = tips + raised(flat(offsets) / turns, np.maximum(offsets[..., 2], -tips[..., 2]))
        self._feet = walked.to_world(flat(tips))[-1], tips[-1, :, 2]
        return replace(feet, tips=tips)

    def join_pose(self, pose: Pose, fps: float) -> None:
        """Both poses have the feet in the same places, so their difference hardly moves those."""
        if (shown := self._pose) is not None:
            free, gaps = np.ones(len(pose), np.float32), rot.to_vector(rot.inverse(pose.local[0]) @ shown.local[0])
            pose.local[:] = pose.local @ rot.from_vector(self._turns.offsets(gaps, free, fps))
            pose.offsets += self._shifts.offsets(shown.offsets[0] - pose.offsets[0], free, fps)
            pose.update()
        self._pose = pose.cut(slice(-1, None))


@dataclass(frozen=True, eq=False)
class SeamedBody(WholeBody):
    """Solves the last frame that was shown, and those after it."""

    seams: Seams
    walked: Track  # over the plan's clip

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
        seams = self.seams
        feet = seams.join_feet(feet, self.walked.at(cues.rows), self.body.anatomy.leg_length, fps)
        guess = None if seams.guess is None else np.repeat(seams.guess[-1:], len(cues.rows), axis=0)
        pose, seams.guess = yield from super().solve(matched, cues, follow, feet, fps, guess)
        seams.join_pose(pose, fps)
        return pose, seams.guess
