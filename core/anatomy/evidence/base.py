"""The interface of every kind of evidence."""

from __future__ import annotations

from functools import cached_property

from ..branches import Branch
from ..candidate import Candidate, Votes
from ..figure import Figure

FEATURE = 0.2  # in body sizes: an eye, an ear or a lip spans less


class Evidence:
    """One kind of evidence about one figure. Where it has nothing to say, it scores 0."""

    def __init__(self, figure: Figure, branches: list[Branch]) -> None:
        self.figure, self.branches = figure, branches

    @cached_property
    def trunk(self) -> set[int]:
        """The joints that carry the longest branches, which are limbs if any are."""
        figure, longest = self.figure, max((branch.reach for branch in self.branches), default=0.0)
        limbs = [branch for branch in self.branches if branch.extent > FEATURE and branch.reach > 0.45 * longest]
        return {figure.hips}.union(*(figure.skeleton.lineage(limb.holder) for limb in limbs))

    def for_front(self, front: int) -> float:
        """For this figure, facing this way, whatever its parts are."""
        return 0.0

    def for_head(self, joint: int, front: int) -> float:
        return 0.0

    def for_limb(self, branch: Branch) -> Votes:
        """For what the branch is, whatever the others are."""
        return Votes()

    def for_whole(self, body: Candidate) -> float:
        """For how the parts fit together."""
        return 0.0
