"""What bears the weight: legs come down to one floor, under the body, and little else does."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ..branches import Branch
from ..candidate import Candidate, Votes, ramp
from .base import Evidence


class Support(Evidence):
    @cached_property
    def _torso(self) -> list[int]:
        """The midline joints, less a tail or a trunk that hangs from them."""
        figure = self.figure
        carrying = {joint for branch in self.branches for joint in figure.skeleton.lineage(branch.holder)}
        inner = [j for j in figure.midline if j in carrying or figure.skeleton.parents[j] in carrying]
        return [joint for joint in inner if not figure.joint_skins or len(figure.joint_skins[joint])] or [figure.hips]

    @cached_property
    def _belly(self) -> float:
        figure = self.figure
        return float((figure.boxes[:, 0] if figure.joint_skins else figure.skeleton.heads)[self._torso, 2].min())

    @cached_property
    def _length(self) -> float:
        """From nose to tail."""
        return max(float(np.ptp(self.figure.box_of(self.figure.midline)[:, 1])), 1e-6 * self.figure.size)

    @cached_property
    def _centre(self) -> float:
        """How far ahead of the hips the trunk's bulk is."""
        boxes = self.figure.boxes[self._torso]
        volumes = (np.ptp(boxes, axis=1) + 0.02 * self.figure.size).prod(axis=1)
        return float(np.average(boxes[:, :, 1].mean(axis=1), weights=volumes))

    def for_limb(self, branch: Branch) -> Votes:
        figure = self.figure
        descends = ramp(branch.drop / max(math.dist(branch.base, branch.tip), 0.4 * branch.reach), 0.1, 0.45)
        is_lowest = ramp((branch.low - figure.box[0, 2]) / figure.size, 0.25, 0.05)
        on_origin = ramp(abs(branch.low - figure.sample.origin[2]) / figure.size, 0.06, 0.02)
        planted = on_origin * is_lowest * descends
        return Votes(-5 + 6.5 * descends + 4 * is_lowest + planted, -planted, -planted)

    def for_whole(self, body: Candidate) -> float:
        if not (legs := body.legs):
            return 0.0
        floor, longest = min(leg.low for leg in legs), max(leg.reach for leg in legs)
        off_floor = sum(ramp((leg.low - floor) / leg.reach, 0.15, 0.45) for leg in legs)
        stunted = sum(ramp(leg.reach / longest, 0.45, 0.25) for leg in legs)
        trailing = sum(ramp((limb.low - floor) / longest, 0.15, 0) for limb in body.free_limbs)
        sunk = ramp((floor - self._belly) / longest, 0, 0.35)
        topples = self._topples(legs[0]) if len(legs) == 1 else self._crowded(legs)
        return -8 * off_floor - 7 * stunted - 3.5 * trailing - 5 * sunk - topples

    def _topples(self, leg: Branch) -> float:
        """A penalty for a single pair of legs that is not under the body or does not hold it high, as with flippers."""
        too_low = ramp(leg.drop / self._length, 0.2, 0.08)
        sprawls = ramp((leg.tip[0] - leg.base[0]) / leg.drop, 0.6, 1.4)
        off_centre = ramp(min(abs(end[1] - self._centre) for end in (leg.base, leg.tip)) / leg.drop, 0.5, 1.2)
        return 5 * too_low + 3 * sprawls + 3 * off_centre

    def _crowded(self, legs: tuple[Branch, ...]) -> float:
        """A penalty for pairs of legs that are not one behind another, as with long arms or a coat."""
        lowest, feet = min(legs, key=lambda leg: leg.base[2]), [leg.tip[1] for leg in legs]
        stacked = sum(
            ramp((leg.base[2] - lowest.base[2]) / (abs(leg.base[1] - lowest.base[1]) + 0.15 * lowest.reach), 0.9, 1.8)
            for leg in legs
        )
        bunched = ramp((max(feet) - min(feet)) / lowest.drop, 0.5, 0.3) * (len(legs) - 1)
        too_short = ramp(sum(leg.reach for leg in legs) / self._length, 0.4, 0.2)
        return 7 * max(stacked, bunched) + 10 * too_short
