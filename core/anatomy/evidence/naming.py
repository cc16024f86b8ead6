"""Evidence from bone names. It is not decisive: a fox's foreleg may be named an arm, and sides may be swapped."""

from __future__ import annotations

from collections import Counter

from ...rig.roles import ARM, LEG, Role
from ..branches import Branch
from ..candidate import Votes
from .base import Evidence

_VOTES = {
    "leg": Votes(2.5, 0.5, -2),
    "arm": Votes(-0.5, 3, -0.5),
    "wing": Votes(-5, -1, 4.5),
    "trim": Votes(-6, -6, -6),
}


class Naming(Evidence):
    def for_front(self, front: int) -> float:
        return -2.5 * (self.figure.has_named_sides and front < 0)

    def for_head(self, joint: int, front: int) -> float:
        figure, role = self.figure, self.figure.roles[joint]
        if role != Role("head", 0):
            return -3.0 * bool(role) * (role != Role("spine", 0))
        # Of Head, Head2 and HeadTop, the first.
        return 7.0 if figure.roles[figure.skeleton.parents[joint]] != role or joint == figure.hips else 2.0

    def for_limb(self, branch: Branch) -> Votes:
        figure, chain = self.figure, branch.chains[0]
        kinds = Counter(kind for joint in chain if (kind := figure.chain_kinds[joint]))
        if not kinds:
            return Votes()
        leg, arm, wing = _VOTES[kinds.most_common(1)[0][0]]
        return Votes(leg + 2 * bool(figure.named(chain, LEG[:3])), arm + bool(figure.named(chain, ARM[1:])), wing)
