"""What a review says."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from ..maths.arrays import Array
from ..maths.filters import widen

SEVERITIES = ("NOTE", "REVIEW", "FAIL")
NEAR_MISS = 0.6  # of a limit: a fault's frames are those on which it is at least this large
_SAME_FAULT_SECONDS = 0.4  # a fault that returns this soon is one finding
_BONES_NAMED = 6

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
    """Inclusive. Checks count from 0; a finished review has the action's own frame numbers."""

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
    severity: str  # a NOTE leaves the verdict alone
    message: str
    bones: tuple[str, ...] = ()
    frames: Frames | None = None  # None for a finding about the rig
    excess: float = field(default=inf, compare=False)  # the fault's size, in multiples of what needs a look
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
    keyed: float = 0.0  # animation that is keyed by hand goes this far, and is not held to `review`

    def finding(
        self, amount: float, message: str, bones: Iterable[str], frames: Frames, may_be_meant: bool = False
    ) -> Finding:
        severity = "FAIL" if amount > self.fail else "REVIEW"
        names = tuple(dict.fromkeys(bones))
        excess, may_be_meant = float(amount / self.review), bool(may_be_meant or amount < self.keyed)
        return Finding(self.name, severity, message, names, frames, excess, may_be_meant, self)

    def stretches(self, amounts: Array, fps: float) -> Iterator[tuple[Frames, float, list[int]]]:
        """Where `amounts` (frames, items) near the limit: the frames, the peak, and the items concerned, worst first.

        Near misses are included, so that a result's fault can be recognised in its source.
        """
        if not amounts.size:
            return
        peaks = amounts.max(axis=1)
        for first, last in runs(peaks > NEAR_MISS * self.review, _SAME_FAULT_SECONDS * fps):
            by_item = amounts[first : last + 1].max(axis=0)
            peak = float(by_item.max())
            items = [int(item) for item in np.argsort(-by_item) if by_item[item] >= min(peak, self.review)]
            yield Frames(first, last, first + int(peaks[first : last + 1].argmax())), peak, items[:_BONES_NAMED]


def runs(marks: Array, bridge: float = 0) -> list[tuple[int, int]]:
    """The first and last frame of each marked stretch. Gaps of up to `bridge` frames do not end one."""
    marked = np.flatnonzero(marks)
    if not len(marked):
        return []
    breaks = np.flatnonzero(np.diff(marked) > bridge + 1)
    return list(zip(marked[np.r_[0, breaks + 1]].tolist(), marked[np.r_[breaks, -1]].tolist(), strict=True))


def lasting(amounts: Array, frames: float) -> Array:
    """`amounts` with any peak that is briefer than `frames` cut down to the level that lasts so long."""
    reach = int(frames / 2)
    return widen(-widen(-amounts, reach), reach)


def windows(first: int, last: int, length: float) -> Iterator[slice]:
    """Windows of `length` frames that cover a stretch, each overlapping the next by three quarters."""
    width = min(max(2, round(length)), last - first + 1)
    starts = range(first, last + 1 - width, max(1, width // 4))
    return (slice(start, start + width) for start in (*starts, last + 1 - width))


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (-SEVERITIES.index(f.severity), f.frames.first if f.frames else -inf))


def in_brief(findings: Iterable[Finding]) -> str:
    """The kinds of fault that count toward the verdict."""
    return ", ".join(dict.fromkeys(TITLES[f.check].lower() for f in findings if f.severity != "NOTE"))


def verdict_of(findings: Iterable[Finding]) -> str:
    worst = max((finding.severity for finding in findings), key=SEVERITIES.index, default="NOTE")
    return "PASS" if worst == "NOTE" else worst
