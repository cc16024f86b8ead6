"""Scoring the whole readings of a figure."""

from __future__ import annotations

from heapq import nlargest
from operator import itemgetter

from .branches import branches_of
from .candidate import Candidate, Votes
from .evidence.animator import Animator
from .evidence.base import Evidence
from .evidence.head import Head
from .evidence.movement import Movement
from .evidence.naming import Naming
from .evidence.plan import BodyPlan
from .evidence.shape import Shape
from .evidence.support import Support
from .evidence.symmetry import Symmetry
from .figure import Figure

EVIDENCE = (Symmetry, Shape, Head, Support, Movement, BodyPlan, Naming, Animator)
_HEADS = 2  # tried for each front
_BEAM = 24  # readings kept after each branch
_HOPELESS = -3.0  # votes with which a branch is not tried as that kind of limb

Scored = tuple[float, Candidate]


def ranked_readings(figure: Figure) -> list[Scored]:
    """The best first. A beam search: each front and head, then each branch as a leg, an arm, a wing or none."""
    branches = branches_of(figure)
    evidence = [kind(figure, branches) for kind in EVIDENCE]
    on_whole = [each for each in evidence if type(each).for_whole is not Evidence.for_whole]
    # Each entry is (total score, the part of it that later branches cannot change, reading).
    beam: list[tuple[float, float, Candidate]] = []
    for front in (1, -1):
        facing = sum(each.for_front(front) for each in evidence)
        heads = [(facing + sum(each.for_head(joint, front) for each in evidence), joint) for joint in figure.midline]
        beam += [(score, score, Candidate(figure, front, head)) for score, head in nlargest(_HEADS, heads)]
    for branch in branches:
        totals = map(sum, zip(*(each.for_limb(branch) for each in evidence), strict=True))
        votes = [(kind, vote) for kind, vote in zip(Votes._fields, totals, strict=True) if vote > _HOPELESS]
        grown = [(fixed + vote, body.with_limb(branch, kind)) for _, fixed, body in beam for kind, vote in votes]
        beam += [(fixed + sum([each.for_whole(body) for each in on_whole]), fixed, body) for fixed, body in grown]
        beam = nlargest(_BEAM, beam, key=itemgetter(0))
    return [(total, body) for total, _, body in sorted(beam, key=itemgetter(0), reverse=True)]
