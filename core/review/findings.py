"""What a review says."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from math import inf

import numpy as np

from ..maths.arrays import Array
from .intervals import runs

_NEAR_MISS = 0.6  # of a limit: a fault's frames are those on which it is at least this large
_SAME_FAULT_SECONDS = 0.4  # a fault that returns this soon is reported as one finding
_BONES_NAMED = 6


class Severity(StrEnum):
    """Of one finding, from the mildest."""

    NOTE = "NOTE"  # leaves the verdict alone
    REVIEW = "REVIEW"
    FAIL = "FAIL"


class Verdict(StrEnum):
    """Of one clip."""

    PASS = "PASS"
    REVIEW = "REVIEW"
    FAIL = "FAIL"
    ERROR = "ERROR"  # it could not be baked or reviewed
    SKIPPED = "SKIPPED"


# The keys are written to reports and saved files, so they never change.
TITLES = {
    "foot_sliding": "Foot sliding",
    "ground_penetration": "Through the floor",
    "floating": "Above the floor",
    "pop": "Pop",
    "joint_range": "Joint beyond its range",
    "joint_speed": "Joint too fast",
    "self_collision": "Links overlap",
    "balance": "Off balance",
    "robot_figures": "Robot's limits",
    "legs_crossing": "Legs crossing",
    "hand_through_body": "Limb through the body",
    "not_following": "Not following the source",
    "wrong_gait": "Wrong gait",
    "lost_action": "Lost action",
    "not_slack": "Not lying slack",
    "no_follow_through": "No follow-through",
    "lost_posture": "Lost posture",
    "lost_grip": "Lost grip",
    "lost_stance": "Lost stance",
    "not_carried": "Not carried over",
    "direction": "Wrong direction",
    "timing": "Wrong timing",
    "pin_not_reached": "Pin not reached",
    "loop_seam": "Loop seam",
    "not_covered": "No example like this",
    "no_source": "Source not compared",
    "no_mesh": "No skinned mesh",
    "unweighted_vertices": "Unweighted vertices",
    "pair_not_carried": "Pair not carried over",
    "pair_not_driven": "Pair with no control",
    "unsure_reading": "Unsure of the body",
    "unpaired_limb": "Source limb with no pair",
}


@dataclass(frozen=True)
class Frames:
    """Inclusive. Checks count from 0; a finished review has the action's frame numbers."""

    first: int
    last: int
    worst: int

    @property
    def span(self) -> slice:
        return slice(self.first, self.last + 1)

    def at_peak(self, amounts: Array) -> Frames:
        """With the worst frame where `amounts` (frames,) is greatest."""
        return replace(self, worst=self.first + int(amounts[self.span].argmax()))

    def __str__(self) -> str:
        return f"frame {self.first}" if self.first == self.last else f"frames {self.first} to {self.last}"


@dataclass(frozen=True)
class Finding:
    check: str  # a key of TITLES
    severity: Severity
    message: str
    bones: tuple[str, ...] = ()
    frames: Frames | None = None  # None for a finding about the rig
    excess: float = field(default=inf, compare=False)  # the fault's size, as a multiple of its `Check.review`
    may_be_meant: bool = False  # animators do this on purpose, so only a source can show it to be a fault
    measure: Check | None = field(default=None, compare=False)  # several measures may share a check's name

    def moved(self, by: int) -> Finding:
        at = self.frames
        return replace(self, frames=Frames(at.first + by, at.last + by, at.worst + by)) if at else self

    def __str__(self) -> str:
        where = f", {self.frames}" if self.frames else ""
        return f"{TITLES[self.check]}{where}: {self.message}"


@dataclass(frozen=True)
class Check:
    """A kind of fault, with the sizes at which it needs a look and at which it fails the clip."""

    name: str
    review: float
    fail: float = inf
    keyed: float = 0.0  # up to this size, the fault may be deliberate in animation that was keyed by hand

    @property
    def near_miss(self) -> float:
        """`stretches` ignores anything smaller."""
        return _NEAR_MISS * self.review

    def finding(
        self, amount: float, message: str, bones: Iterable[str], frames: Frames, may_be_meant: bool = False
    ) -> Finding:
        severity = Severity.FAIL if amount > self.fail else Severity.REVIEW
        names = tuple(dict.fromkeys(bones))
        excess, may_be_meant = float(amount / self.review), bool(may_be_meant or amount < self.keyed)
        return Finding(self.name, severity, message, names, frames, excess, may_be_meant, self)

    def stretches(self, amounts: Array, fps: float) -> Iterator[tuple[Frames, float, list[int]]]:
        """Each stretch of frames where `amounts` (frames, items) come near the limit or pass it.

        Yields its frames, its peak, and the items that are at fault, worst first. Near misses are included so that
        a result's fault can be recognised in its source.
        """
        if not amounts.size:
            return
        peaks = amounts.max(axis=1)
        for first, last in runs(peaks > self.near_miss, _SAME_FAULT_SECONDS * fps):
            by_item = amounts[first : last + 1].max(axis=0)
            peak = float(by_item.max())
            items = [int(item) for item in np.argsort(-by_item) if by_item[item] >= min(peak, self.review)]
            yield Frames(first, last, first + int(peaks[first : last + 1].argmax())), peak, items[:_BONES_NAMED]


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (-list(Severity).index(f.severity), f.frames.first if f.frames else -inf))


def in_brief(findings: Iterable[Finding]) -> str:
    """The kinds of fault that count toward the verdict."""
    return ", ".join(dict.fromkeys(TITLES[f.check].lower() for f in findings if f.severity != Severity.NOTE))


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    found = {finding.severity for finding in findings}
    return Verdict.FAIL if Severity.FAIL in found else Verdict.REVIEW if Severity.REVIEW in found else Verdict.PASS
