"""What the animator has said. A correction settles the matter, and a pair made by hand is a strong hint."""

from __future__ import annotations

from ..anatomy import PartKind, PartMark
from ..branches import Branch
from ..candidate import Votes
from ..figure import given_left
from .base import Evidence

_SETTLED = 1000.0
_PAIRED = 3.0


class Animator(Evidence):
    def for_front(self, front: int) -> float:
        figure, sample = self.figure, self.figure.sample
        if (left := given_left(sample, figure.pose)) is not None:
            return -_SETTLED * bool(front * left @ figure.left < 0)
        if figure.overrides.front is not None:
            ahead = figure.pose.rotations[figure.hips] @ sample.upright @ figure.overrides.front
            return -_SETTLED * bool(front * ahead @ figure.forward < 0.5)
        crossed = [front * side * figure.sides[joint] < 0 for joint, _, side in figure.overrides.paired if side]
        return -_PAIRED * sum(crossed) / max(len(crossed), 1)

    def for_head(self, joint: int, front: int) -> float:
        overrides = self.figure.overrides
        return _SETTLED * (overrides.parts.get(joint) == PartMark.HEAD) + _PAIRED * (
            (joint, PartKind.HEAD, 0) in overrides.paired
        )

    def for_limb(self, branch: Branch) -> Votes:
        overrides = self.figure.overrides
        if branch.marked:
            return Votes(*(_SETTLED if kind == branch.marked else -_SETTLED for kind in Votes._fields))
        kinds = {kind for joint, kind, side in overrides.paired if side and joint in branch.joints}
        # Any limb may be paired with an arm, so such a pair only says that this is a limb.
        leg, arm, wing = (_PAIRED * bool(kinds - {PartKind.LEG} or kind in kinds) for kind in Votes._fields)
        return Votes(leg - _SETTLED * bool(overrides.feet), arm, wing)
