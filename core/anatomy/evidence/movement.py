"""What the clips show: legs alternate, a foot moves forward while it is lifted, and a saddle cloth never moves."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.skeleton import Motion
from ..branches import Branch
from ..candidate import Candidate, Votes, ramp
from ..joints import without_girdle
from .base import Evidence

_STILL = 1e-3  # radians
_FRAMES = 1200  # of each clip
_LONGEST = 4  # branches: the legs and the arms are among these


class Movement(Evidence):
    @cached_property
    def _clips(self) -> list[tuple[Motion, Array]]:
        """Each with the way that the figure faces on every frame."""
        figure = self.figure
        forward = figure.forward @ figure.pose.rotations[figure.hips]
        clips = [m.cut(slice(None, None, 1 + len(m) // _FRAMES)) for m in figure.sample.motions if len(m) > 3]
        return [(clip, clip.rotations[:, figure.hips] @ forward) for clip in clips]

    @cached_property
    def _gaits(self) -> dict[Branch, tuple[float, float]]:
        """For each branch: how clearly its two tips alternate, and how clearly they step forward (1) or back (-1)."""
        figure, skeleton, found = self.figure, self.figure.skeleton, {}
        for branch in (branch for branch in self.branches if len(branch.chains) == 2):
            ends = [chain[-1] for chain in branch.chains]
            offsets = rot.unrotate(figure.pose.rotations[ends], skeleton.tails[ends] - skeleton.heads[ends])
            turns, steps = [0.0], []
            for clip, forward in self._clips:
                tips = clip.positions[:, ends] + rot.rotate(clip.rotations[:, ends], offsets)
                gaps = (tips[:, 0] - tips[:, 1]) / branch.reach
                ahead, above = rot.dot(gaps, forward), gaps[:, 2]
                speeds = np.gradient(ahead)
                agreement = np.mean(speeds * (above - above.mean())) / (speeds.std() * above.std() + 1e-9)
                strides = ramp(ahead.std(), 0.05, 0.2) * ramp(above.std(), 0.01, 0.04)
                turns.append(strides * ramp(abs(agreement), 0.2, 0.5))
                steps.append(turns[-1] * np.sign(agreement))
            found[branch] = max(turns), float(np.clip(sum(steps), -1, 1))
        return found

    @cached_property
    def _knees(self) -> dict[Branch, float]:
        """About how far forward of its line each branch's first bend goes, in its lengths."""
        figure, found = self.figure, dict.fromkeys(self.branches, 0.0)
        for branch in self.branches[:_LONGEST] if self._clips else ():
            chain = without_girdle(figure.skeleton, branch.chains[0], figure.from_midline)
            if len(chain) > 1:
                bone = figure.skeleton.tails[chain[1]] - figure.skeleton.heads[chain[1]]
                bone, bends = bone @ figure.pose.rotations[chain[1]], []
                for clip, forward in self._clips:
                    thighs = rot.unit(clip.positions[:, chain[1]] - clip.positions[:, chain[0]])
                    bends.append(rot.dot(thighs - rot.unit(clip.rotations[:, chain[1]] @ bone), forward).mean() / 4)
                found[branch] = float(np.mean(bends))
        return found

    def for_limb(self, branch: Branch) -> Votes:
        if (bending := self.figure.bending) is None:
            return Votes()
        is_idle = bending[branch.joints].max() < _STILL and bending[self.figure.members].max() > 100 * _STILL
        takes_turns, _ = self._gaits.get(branch, (0.0, 0.0))
        return Votes(2 * takes_turns - 2 * is_idle, -1.0 * is_idle, -1.0 * is_idle)

    def for_head(self, joint: int, front: int) -> float:
        """A snout or an end marker never turns."""
        if (bending := self.figure.bending) is None:
            return 0.0
        neck = [
            above for above in self.figure.skeleton.between(self.figure.hips, joint)[:-1] if above not in self.trunk
        ]
        return -3.0 * bool(bending[joint] < _STILL < bending[neck].max(initial=0))

    def for_front(self, front: int) -> float:
        hips, size = self.figure.hips, self.figure.size
        gone = [rot.dot(np.diff(clip.positions[:, hips], axis=0), forward[1:]).sum() for clip, forward in self._clips]
        return -1.5 * ramp(-front * sum(gone) / size, 0.2, 1)

    def for_whole(self, body: Candidate) -> float:
        steps = sum(self._gaits.get(leg, (0.0, 0.0))[1] for leg in body.legs) / max(len(body.legs), 1)
        knees = self._knees[body.legs[0]] if len(body.legs) == 1 else 0.0
        return -2.5 * max(-body.front * steps, 0) - 2 * ramp(-body.front * knees, 0.02, 0.1)
