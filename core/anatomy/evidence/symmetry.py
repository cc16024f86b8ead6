"""A body is mirror-symmetric, and its limbs come in pairs."""

from __future__ import annotations

from functools import cached_property

from ..branches import Branch
from ..candidate import Votes
from ..facing import Landmarks
from .base import Evidence


class Symmetry(Evidence):
    def for_front(self, front: int) -> float:
        return -80 * self._asymmetry

    @cached_property
    def _asymmetry(self) -> float:
        figure = self.figure
        return float(Landmarks.of(figure.skeleton, figure.hips, figure.joint_skins).asymmetry(figure.left[None])[0])

    def for_limb(self, branch: Branch) -> Votes:
        return Votes() if len(branch.chains) == 2 else Votes(-4, -4, -5)
