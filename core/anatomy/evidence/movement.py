"""What the clips show: legs alternate, a foot moves forward while it is lifted, and a saddle cloth never moves."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import slope
from ...rig.skeleton import Motion
from ..branches import Branch
from ..candidate import Candidate, Votes, ramp
from ..joints import without_girdle
from .base import Evidence

_STILL = 1e-3  # radians
_FRAMES = 1200  # of each clip
# Over these ranges a pair of tips starts to count as walking.
_STRIDE, _LIFT = (0.05, 0.2), (0.01, 0.04)  # standard deviations of their gap, in the limb's lengths
_CORRELATION = (0.2, 0.5)  # between which of the two is higher and which is moving ahead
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
        """For each left-right pair of limbs: how surely it walks, from 0 to 1, and which way, from -1 to 1.

        In a walk the foot that is higher is also moving ahead of the other. If it is moving behind, the clip goes
        backward or `figure.forward` is the wrong way round, and the second number is negative.
        """
        figure, skeleton = self.figure, self.figure.skeleton
        if not (self._clips and (paired := [branch for branch in self.branches if len(branch.chains) == 2])):
            return {}
        ends, lengths = [chain[-1] for branch in paired for chain in branch.chains], [[b.reach] for b in paired]
        to_tips = rot.unrotate(figure.pose.rotations[ends], skeleton.tails[ends] - skeleton.heads[ends])
        sureness, ways = np.zeros((2, len(self._clips), len(paired)))
        for number, (clip, forward) in enumerate(self._clips):
            tips = clip.positions[:, ends] + rot.rotate(clip.rotations[:, ends], to_tips)
            gaps = (tips[:, ::2] - tips[:, 1::2]) / np.array(lengths, np.float32)  # one side's tip less the other's
            ahead = rot.dot(gaps, forward[:, None])
            signals = np.array([ahead.T, gaps[..., 2].T, slope(ahead).T])  # (3, branches, frames)
            signals -= signals.mean(axis=2, keepdims=True)
            strides, lifts, speeds = np.sqrt(np.square(signals).mean(axis=2))
            _, higher, overtaking = signals
            correlations = (higher * overtaking).mean(axis=1) / (speeds * lifts + 1e-9)
            sureness[number] = [
                ramp(stride, *_STRIDE) * ramp(lift, *_LIFT) * ramp(abs(correlation), *_CORRELATION)
                for stride, lift, correlation in zip(strides, lifts, correlations, strict=True)
            ]
            ways[number] = sureness[number] * np.sign(correlations)
        found = zip(sureness.max(axis=0).tolist(), ways.sum(axis=0).clip(-1, 1).tolist(), strict=True)
        return dict(zip(paired, found, strict=True))

    @cached_property
    def _knees(self) -> dict[Branch, float]:
        """About how far forward of its line each branch's first bend goes, in its lengths."""
        figure, found = self.figure, dict.fromkeys(self.branches, 0.0)
        chains = {
            b: without_girdle(figure.skeleton, b.chains[0], figure.from_midline) for b in self.branches[:_LONGEST]
        }
        if not (self._clips and (bent := {branch: chain[:2] for branch, chain in chains.items() if len(chain) > 1})):
            return found
        hips, knees = np.array(list(bent.values())).T
        bones = rot.unrotate(figure.pose.rotations[knees], figure.skeleton.tails[knees] - figure.skeleton.heads[knees])
        bends = []
        for clip, forward in self._clips:
            thighs = rot.unit(clip.positions[:, knees] - clip.positions[:, hips])
            shins = rot.unit(rot.rotate(clip.rotations[:, knees], bones))
            bends.append(rot.dot(thighs - shins, forward[:, None]).mean(axis=0) / 4)
        return found | dict(zip(bent, np.mean(bends, axis=0).tolist(), strict=True))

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
        neck = (
            above for above in self.figure.skeleton.between(self.figure.hips, joint)[:-1] if above not in self.trunk
        )
        return -3.0 * bool(bending[joint] < _STILL and any(bending[above] > _STILL for above in neck))

    @cached_property
    def _advance(self) -> float:
        """How far the hips go forward in all, in body sizes."""
        hips = self.figure.hips
        gone = [rot.dot(np.diff(clip.positions[:, hips], axis=0), forward[1:]).sum() for clip, forward in self._clips]
        return float(sum(gone)) / self.figure.size

    def for_front(self, front: int) -> float:
        return -1.5 * ramp(-front * self._advance, 0.2, 1)

    def for_whole(self, body: Candidate) -> float:
        steps = sum(self._gaits.get(leg, (0.0, 0.0))[1] for leg in body.legs) / max(len(body.legs), 1)
        knees = self._knees[body.legs[0]] if len(body.legs) == 1 else 0.0
        return -2.5 * max(-body.front * steps, 0) - 2 * ramp(-body.front * knees, 0.02, 0.1)
