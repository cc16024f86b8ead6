"""What each part of a body does in its clips, which decides what is worth pairing."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..anatomy.anatomy import Anatomy, Part, PartKind
from ..anatomy.joints import distances_along
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..motion.contacts import LOW, lowest_skin, sole_heights
from ..motion.root_track import raw_heading, travels
from ..rig.skeleton import Motion

_MINOR_MOTION = 0.15  # the least-squares cutoff, relative to the legs' main swing. Smaller modes could fit anything
_BEARING = 0.08  # of a clip: hands that are on the floor for this long carry the body
_DOWN = 0.55  # of the pelvis's standing height
_LUNGE = 4.0  # times the least that counts as travel: an attack goes no farther


@dataclass(frozen=True, eq=False)
class Activity:
    anatomy: Anatomy
    clips: Sequence[Motion] = ()  # as the rig has them
    stretched: Collection[int] = ()  # the joints that those scale or slide

    @cached_property
    def motions(self) -> list[Motion]:
        return [self.anatomy.measure(clip) for clip in self.clips]

    @cached_property
    def _local(self) -> Array:
        """(frames, joints, 3, 3): each joint's rotation against its parent, from the stance."""
        clips = self.clips if self.anatomy.stands_at_rest else self.motions
        rotations, parents = np.concatenate([clip.rotations for clip in clips]), self.anatomy.skeleton.parents
        local = rotations[:, np.maximum(parents, 0)].swapaxes(-1, -2) @ rotations
        local[:, parents < 0] = rotations[:, parents < 0]
        return local.astype(np.float64)

    @cached_property
    def turning(self) -> Array:
        """(joints,): about how many radians each turns."""
        return np.linalg.norm(self._local.std(axis=0), axis=(1, 2)) / np.sqrt(2)

    @cached_property
    def posing(self) -> Array:
        """(joints,): the furthest that each is turned from its stance, in radians."""
        return np.linalg.norm(self._local - np.eye(3), axis=(2, 3)).max(axis=0) / np.sqrt(2)

    @property
    def travels(self) -> bool:
        return self._travels_beyond(1.0)

    @property
    def only_lunges(self) -> bool:
        return not self._travels_beyond(_LUNGE)

    def _travels_beyond(self, times: float) -> bool:
        return any(travels(self.anatomy.pelvis.at(motion), times * self.anatomy.leg_length) for motion in self.motions)

    @property
    def goes_down(self) -> bool:
        """Whether it sits, lies or crawls."""
        lows = (
            self.anatomy.pelvis.at(m)[:, 2] - lowest_skin(self.anatomy, m, self.anatomy.solid) for m in self.motions
        )
        return bool(self.anatomy.legs) and any(np.percentile(low, 15) < _DOWN * self.anatomy.heights[0] for low in lows)

    def bears_weight(self, part: Part) -> bool:
        """Whether this arm is put down on the floor, as in a crawl."""
        limb = [limb.part for limb in self.anatomy.limbs].index(part)
        for soles in (sole_heights(self.anatomy, motion) for motion in self.motions):
            if (
                soles[:, limb] < np.percentile(soles.min(axis=1), 10) + LOW * self.anatomy.leg_length
            ).mean() > _BEARING:
                return True
        return False

    def swing(self, part: Part) -> float:
        """The standard deviation of the part's tip relative to its base, in lengths of the part."""
        return max((float(rot.length(self._strays(part, motion).std(axis=0))) for motion in self.motions), default=0.0)

    def swing_out_of_step(self, part: Part) -> float:
        """What is left of `swing` after a linear fit to the legs' motion is subtracted."""
        found = [0.0]
        for motion in self.motions:
            legs = [self._strays(leg.part, motion) for leg in self.anatomy.legs]
            strays, steps = self._strays(part, motion), np.hstack([np.zeros((len(motion), 1)), *legs])
            in_step = steps @ np.linalg.lstsq(steps, strays, rcond=_MINOR_MOTION)[0]
            found.append(float(rot.length((strays - in_step).std(axis=0))))
        return max(found)

    def _strays(self, part: Part, motion: Motion) -> Array:
        """(frames, 3): the tip's offset from its mean place, in the frame of the part's parent."""
        anatomy, skeleton, joints = self.anatomy, self.anatomy.skeleton, part.joints
        if part.side or part.kind == PartKind.TAIL:
            joints = joints[joints.index(part.main[0]) :]
            holders = motion.rotations[:, max(skeleton.parents[joints[0]], 0)]
        else:  # the spine and the head strike together, so they are measured in the ground frame
            joints = tuple(
                joint for each in anatomy.all(PartKind.SPINE) + anatomy.all(PartKind.HEAD) for joint in each.joints
            )
            holders = rot.about_z(raw_heading(anatomy, motion))
        base, tip = joints[0], joints[-1]
        end = motion.positions[:, tip] + motion.rotations[:, tip] @ (skeleton.tails[tip] - skeleton.heads[tip])
        spans = rot.unrotate(holders, end - motion.positions[:, base]) / max(
            distances_along(skeleton, joints)[-1], 1e-12
        )
        return spans - spans.mean(axis=0)
