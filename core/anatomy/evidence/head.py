"""Where the head is: the last large mass forward and up, which carries a face and does not hang from one."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ...maths import rotation as rot
from ...rig.roles import Role
from ...rig.skin import boxes_of
from ..candidate import ramp
from .base import FEATURE, Evidence

_RISING = 0.2  # the sine of a neck's slope


class Head(Evidence):
    @cached_property
    def _faces(self) -> set[int]:
        """The joints beyond the trunk at which the skeleton forks."""
        figure = self.figure
        return {j for j in figure.midline if len(figure.skeleton.children[j]) > 1 and j not in self.trunk}

    @cached_property
    def _bulk(self) -> list[float]:
        """(joints,): how large and how detailed each one's skin is, with that of its eyes."""
        figure = self.figure
        counts, spans = (
            np.array([len(points) for points in figure.joint_skins or ()]),
            rot.length(np.ptp(figure.boxes, axis=1)),
        )
        for branch in self.branches:
            if branch.extent < FEATURE and branch.holder != figure.hips:
                counts[branch.holder] += counts[branch.joints].sum()
                spans[branch.holder] = rot.length(np.ptp(figure.box_of([branch.holder, *branch.joints]), axis=0))
        return list((spans * np.sqrt(counts)).tolist())

    @cached_property
    def _progress(self) -> dict[int, list[float]]:
        """For each front, (joints,): how far forward and up each joint is, in body sizes."""
        figure = self.figure
        centres = figure.boxes.mean(axis=1) if figure.joint_skins else figure.ends[:, 0]
        return {front: ((front * centres[:, 1] + centres[:, 2]) / figure.size).tolist() for front in (1, -1)}

    def for_head(self, joint: int, front: int) -> float:
        """The best score of the joint and of its face bones, which count for the skull that carries them."""
        figure, skeleton = self.figure, self.figure.skeleton
        if figure.roles[joint] == Role("head", 0):
            face = skeleton.subtree(joint)[1:]
        else:
            face = [child for child in skeleton.children[joint] if child in self._snouts]
        best = max(self._scores[other, front] for other in (joint, *face) if other in figure.midline)
        return best - 2 * (joint in self._snouts)

    @cached_property
    def _snouts(self) -> set[int]:
        """The joints that come just after a crest, where a rising neck turns down."""
        heads, parents = self.figure.skeleton.heads, self.figure.skeleton.parents
        slopes = rot.unit(heads - heads[parents])[:, 2] * (parents >= 0)
        return {
            j
            for j in np.flatnonzero((slopes[parents] > _RISING) & (slopes < 0)).tolist()
            if parents[j] not in self.trunk
        }

    @cached_property
    def _scores(self) -> dict[tuple[int, int], float]:
        return {(joint, front): self._head_score(joint, front) for joint in self.figure.midline for front in (1, -1)}

    @cached_property
    def _juts(self) -> dict[int, float]:
        """How far ahead of each midline joint the skin below it lies, as a share of that skin's span. A face juts."""
        figure = self.figure
        below = [[j for j in figure.skeleton.subtree(joint) if not figure.sides[j]] for joint in figure.midline]
        boxes = boxes_of(figure.boxes[np.concatenate(below)].reshape(-1, 3), [2 * len(joints) for joints in below])
        juts = boxes[:, :, 1].mean(axis=1) - figure.ends[figure.midline, 0, 1]
        return dict(zip(figure.midline, (juts / np.ptp(boxes, axis=1).max(axis=1).clip(1e-9)).tolist(), strict=True))

    def _head_score(self, joint: int, front: int) -> float:
        """The score for being the head, from the joint's place, its bulk, and where the skeleton forks into a face."""
        figure, skeleton, progress = self.figure, self.figure.skeleton, self._progress[front]
        midline, above = figure.midline, skeleton.between(figure.hips, joint)[:-1]
        beyond = [other for other in midline if progress[other] > progress[joint]]
        near = [other for other in (*above[-1:], *skeleton.children[joint]) if other in midline]
        # A face may be a bone in the very place of the skull.
        is_copy = any(self._coincide(joint, parent) for parent in above[-1:])
        has_face = any(self._coincide(joint, face) for face in self._faces)
        score = -8 * (max(progress[other] for other in midline) - progress[joint]) + has_face - 0.5 * is_copy
        score -= (1.5 if figure.joint_skins else 3) * (not has_face and not self._faces.isdisjoint(above))
        if not figure.joint_skins:
            return score - 2 * (not has_face and any(other in beyond for other in near))
        # A neck has as much bulk beyond it, and a snout or a tongue is small beside its parent.
        bulk, unit = self._bulk, max(self._bulk[joint], 1e-9 * figure.size)
        behind = [other for other in near if other not in beyond and other not in self.trunk]
        ahead, rear, most = (max([bulk[j] for j in some], default=0) / unit for some in (beyond, behind, midline))
        score -= 3 * ramp(ahead, 0.5, 1.2) + 3 * ramp(rear, 1.3, 4) + 3 * ramp(most, 2, 10)
        return score - (1.5 * ramp(-front * self._juts[joint], 0.03, 0.2) if above else 0.5)

    def _coincide(self, first: int, second: int) -> bool:
        heads = self.figure.skeleton.heads
        return math.dist(heads[first].tolist(), heads[second].tolist()) < 1e-3 * self.figure.size
