"""How bodies are usually built: few arms and wings, on the chest, and rigged to face -Y."""

from __future__ import annotations

from functools import cache, cached_property
from typing import TYPE_CHECKING

from ..candidate import Candidate, ramp
from .base import Evidence

if TYPE_CHECKING:
    from collections.abc import Callable


class BodyPlan(Evidence):
    def for_front(self, front: int) -> float:
        return -0.9 * (1 + front * float(self.figure.forward[1]))

    @cached_property
    def _lineage(self) -> Callable[[int], list[int]]:
        return cache(self.figure.skeleton.lineage)

    @cached_property
    def _heights(self) -> list[float]:
        return list(self.figure.skeleton.heads[:, 2].tolist())

    @cached_property
    def _centres(self) -> list[list[float]]:
        return list(self.figure.boxes.mean(axis=1).tolist())

    def for_whole(self, body: Candidate) -> float:
        free = body.free_limbs
        score = bool(free) * max(3 - 1.5 * len(body.legs), 0) - 2.5 * bool(body.arms) * (len(body.legs) > 1)
        score -= (
            3.5 * max(len(body.arms) - 1, 0) + 3 * max(len(body.wings) - 1, 0) + 0.7 * bool(body.arms and body.wings)
        )
        return score + self._stands_on_nothing(body) - self._on_head(body) - self._at_hips(body) - self._forked(body)

    def _stands_on_nothing(self, body: Candidate) -> float:
        """A body with arms and no legs is upright, as a ghost is. One with fins or wings lies level."""
        figure = self.figure
        if body.legs or not body.arms:
            return 0.0
        hips, head = self._heights[figure.hips], self._heights[body.head]
        hanging = max((hips - branch.low for branch in self.branches if branch not in body.arms), default=0.0)
        return 1.5 * ramp((head - hips) / figure.size, 0.15, 0.35) * ramp(hanging / figure.size, 0.15, 0.05)

    def _on_head(self, body: Candidate) -> float:
        """What hangs from a head is ears or hair, unless the body is little but head, or has only a chest."""
        limbs, depth = body.legs + body.free_limbs, len(self._lineage(body.head)) - len(self._lineage(self.figure.hips))
        hanging = [limb for limb in limbs if body.head in self._lineage(limb.holder) and depth]
        return len(hanging) * (1 + (2.5 if depth > 1 else 0.5) * min(len(limbs) - len(hanging), 2))

    def _at_hips(self, body: Candidate) -> float:
        """Arms and wings start nearer the head than the hind legs do. A coat and a fluke do not."""
        if not body.free_limbs:
            return 0.0
        figure = self.figure
        _, ahead, high = self._centres[body.head]
        if body.legs:
            _, rear, low = min(body.legs, key=lambda leg: body.front * leg.base[1] + leg.base[2]).base
        else:
            rear, low = float(figure.box[int(body.front < 0), 1]), float(figure.box[0, 2])
        span = max((ahead - rear) ** 2 + (high - low) ** 2, 1e-4 * figure.size**2)
        shares = [
            ((b.base[1] - rear) * (ahead - rear) + (b.base[2] - low) * (high - low)) / span for b in body.free_limbs
        ]
        return sum(4 * ramp(share, 0.25, 0.05) for share in shares)

    @staticmethod
    def _forked(body: Candidate) -> float:
        """A limb that shares bones with another is a feather or a flap, though two legs may share a girdle."""
        bases = [limb.joints[0] for limb in body.legs + body.free_limbs]
        return 8.0 * sum(bases.count(limb.joints[0]) > 1 for limb in body.free_limbs)
