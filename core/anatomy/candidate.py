"""One whole reading of a figure, and the units in which evidence for it is counted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from .branches import Branch
from .figure import Figure


class Votes(NamedTuple):
    """The evidence for a branch being each kind of limb, against none. Like all scores, it is roughly in log odds."""

    leg: float = 0.0
    arm: float = 0.0
    wing: float = 0.0


@dataclass(frozen=True, eq=False)
class Candidate:
    figure: Figure
    front: int  # 1 if it faces as the figure does, and -1 if the other way
    head: int  # the midline joint at its front end
    legs: tuple[Branch, ...] = ()
    arms: tuple[Branch, ...] = ()
    wings: tuple[Branch, ...] = ()

    def with_limb(self, branch: Branch, kind: str) -> Candidate:
        limbs = (self.legs, self.arms, self.wings)
        grown = [(*some, branch) if kind == name else some for name, some in zip(Votes._fields, limbs, strict=True)]
        return Candidate(self.figure, self.front, self.head, *grown)

    @property
    def free_limbs(self) -> tuple[Branch, ...]:
        """Those that it does not stand on."""
        return self.arms + self.wings


def ramp(value: float, start: float, end: float) -> float:
    """Linear from 0 at `start` to 1 at `end`, which may be the lower. It keeps every score continuous."""
    share = (float(value) - start) / (end - start)
    return 0.0 if share < 0 else 1.0 if share > 1 else share
