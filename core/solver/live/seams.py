"""Each plan knows more than the last, and would have done otherwise on the frame that they share.

That frame has been shown. So the new frames are offset by the difference, which then dies away.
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
from ..casting.made_gait import STEP_HEIGHT
from ..casting.schedule import Footing
from ..posing.body import Matched
from ..posing.pose import Pose
from ..posing.whole_body import WholeBody

# The time constants of the offsets: of the pose, of a foot in the air, and of the height of one that is down.
_POSE_SECONDS = 0.05
_SWING_SECONDS = 0.05
_LANDING_SECONDS = 0.02
_STEP_SECONDS = 0.3  # of a relieving step
_STRAIN = (0.12, 0.2)  # in leg lengths: the offset at which a foot steps, in a body that stands and one that walks
_KEPT = 0.6  # of the last frame's unknowns, as the guess. All of them can take a straight knee to the wrong side
_APART = 1.0  # frames a second: so few are not smoothed together, which would bias those at the ends


class _Fading:
    """A critically damped spring, whose speed carries over from one seam to the next."""

    def __init__(self) -> None:
        self._speeds: Array | float = 0.0

    def offsets(self, gaps: Array, seconds: Array, fps: float) -> Array:
        """A row for each of the time constants, of which the first is the `gaps`. An infinite one holds an offset."""
        rows = [gaps]
        for rates in 1 / (seconds[1:] * fps):
            pull, kept = (self._speeds + rates * rows[-1]) * (rates > 0), np.exp(-rates)
            self._speeds = (self._speeds - rates * pull) * kept * (rates > 0)
            rows.append((rows[-1] + pull) * kept)
        return np.array(rows, np.float32)


class Seams:
    """What was last shown."""

    def __init__(self) -> None:
        self.guess: Array | None = None
        self._feet: tuple[Array, Array] | None = None  # their places on the floor, and their heights
        self._into_step: Array = np.ones(0)  # by limb: how much of a relieving step it has taken
        self._pose: Pose | None = None
        self._steps, self._turns, self._shifts = _Fading(), _Fading(), _Fading()

    def join_feet(self, feet: Footing, walked: Track, stepping: float, leg_length: float, fps: float) -> Footing:
        """A foot that is down keeps its offset, and so stays on the spot where it was shown."""
        tips, turns = feet.tips, np.exp(1j * walked.heading)[:, None]
        if self._feet is not None:
            gaps = raised(self._feet[0] - walked.to_world(flat(tips))[0], self._feet[1] - tips[0, :, 2])
            strains = np.abs(flat(gaps)) * feet.down[-1] * feet.near[-1] / (leg_length * lerp(*_STRAIN, stepping))
            lifts = self._relief(strains, len(tips), fps)
            feet = replace(feet, down=feet.down & (lifts == 0), planted=feet.planted * (1 - lifts))
            is_down = (feet.down & (feet.near > 0.5))[..., None]
            seconds = np.where(is_down, (np.inf, np.inf, _LANDING_SECONDS), _SWING_SECONDS)
            offsets = self._steps.offsets(locking.limited(gaps, locking.PULL * leg_length), seconds, fps)
            tips = tips + raised(flat(offsets) / turns, np.maximum(offsets[..., 2], -tips[..., 2]))
        else:
            self._into_step, lifts = np.ones(tips.shape[1]), np.zeros(feet.down.shape, np.float32)
        self._feet = walked.to_world(flat(tips))[-1], tips[-1, :, 2]
        return replace(feet, tips=tips + lifts[..., None] * (STEP_HEIGHT * leg_length * UP))

    def _relief(self, strains: Array, count: int, fps: float) -> Array:
        """(frames, limbs): the arc of the step that a foot takes when it is left too far from where the plan has it."""
        is_stepping = self._into_step < 1
        strains = strains * ~is_stepping
        if strains.max(initial=0) > 1 and is_stepping.sum() < max(len(strains) // 2 - 1, 1):
            self._into_step[strains.argmax()] = 0
        shares = np.minimum(self._into_step + np.arange(count)[:, None] / (_STEP_SECONDS * fps), 1)
        self._into_step = shares[-1]
        return smoothstep(1 - np.abs(2 * shares - 1)).astype(np.float32)

    def join_pose(self, pose: Pose, fps: float) -> None:
        """Both poses have the feet in the same places, so their difference hardly moves those."""
        if (shown := self._pose) is not None:
            seconds = np.full(len(pose), _POSE_SECONDS)
            gaps = rot.to_vector(rot.inverse(pose.local[0]) @ shown.local[0])
            pose.local[:] = pose.local @ rot.from_vector(self._turns.offsets(gaps, seconds, fps))
            pose.offsets += self._shifts.offsets(shown.offsets[0] - pose.offsets[0], seconds, fps)
            pose.update()
        self._pose = pose.cut(slice(-1, None))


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
        feet = seams.join_feet(feet, cues.walked, stepping, self.body.anatomy.leg_length, fps)
        if seams.guess is not None:
            # A pin may be further from the start pose than one frame's rounds can go.
            kept = _KEPT + (1 - _KEPT) * max((float(pin.weights.max()) for pin in cues.pins), default=0.0)
            guess = np.repeat(kept * seams.guess[-1:], len(cues.rows), axis=0)
        pose, seams.guess = yield from super().solve(matched, cues, follow, feet, _APART, guess)
        seams.join_pose(pose, fps)
        return pose, seams.guess
