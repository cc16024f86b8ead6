"""Where the head is: the last large mass forward and up, which carries a face and does not hang from one."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.roles import Role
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
    def _bulk(self) -> Array:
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
        return spans * np.sqrt(counts)

    @cached_property
    def _progress(self) -> dict[int, Array]:
        """For each front, (joints,): how far forward and up each joint is, in body sizes."""
        figure = self.figure
        centres = figure.boxes.mean(axis=1) if figure.joint_skins else figure.located(figure.skeleton.heads)
        return {front: (front * centres[:, 1] + centres[:, 2]) / figure.size for front in (1, -1)}

    def for_head(self, joint: int, front: int) -> float:
        """The best score of the joint and of its face bones, which count for the skull that carries them."""
        figure, skeleton = self.figure, self.figure.skeleton
        if figure.roles[joint] == Role("head", 0):
            face = skeleton.subtree(joint)[1:]
        else:
            face = [child for child in skeleton.children[joint] if self._is_snout(child)]
        best = max(self._head_score(other, front) for other in (joint, *face) if other in figure.midline)
        return best - 2 * self._is_snout(joint)

    def _is_snout(self, joint: int) -> bool:
        """Whether the joint comes just after the crest where a rising neck turns down."""
        skeleton = self.figure.skeleton
        line = skeleton.lineage(joint)[-3:]
        if len(line) < 3 or line[1] in self.trunk:
            return False
        before, last = rot.unit(np.diff(skeleton.heads[line], axis=0))[:, 2]
        return bool(before > _RISING and last < 0)

    def _head_score(self, joint: int, front: int) -> float:
        """The score for being the head, from the joint's place, its bulk, and where the skeleton forks into a face."""
        figure, skeleton, progress = self.figure, self.figure.skeleton, self._progress[front]
        midline, above = figure.midline, skeleton.between(figure.hips, joint)[:-1]
        beyond = [other for other in midline if progress[other] > progress[joint]]
        near = [other for other in (*above[-1:], *skeleton.children[joint]) if other in midline]
        # A face may be a bone in the very place of the skull.
        is_copy = any(self._coincide(joint, parent) for parent in above[-1:])
        has_face = any(self._coincide(joint, face) for face in self._faces)
        score = -8 * float(progress[midline].max() - progress[joint]) + has_face - 0.5 * is_copy
        score -= (1.5 if figure.joint_skins else 3) * (not has_face and not self._faces.isdisjoint(above))
        if not figure.joint_skins:
            return score - 2 * (not has_face and any(other in beyond for other in near))
        # A neck has as much bulk beyond it, and a snout or a tongue is small beside its parent.
        bulk = self._bulk / max(self._bulk[joint], 1e-9 * figure.size)
        behind = [other for other in near if other not in beyond and other not in self.trunk]
        score -= 3 * ramp(bulk[beyond].max(initial=0), 0.5, 1.2) + 3 * ramp(bulk[behind].max(initial=0), 1.3, 4)
        return score - 3 * ramp(bulk[midline].max(), 2, 10) - (1.5 * self._recedes(joint, front) if above else 0.5)

    def _coincide(self, first: int, second: int) -> bool:
        heads = self.figure.skeleton.heads
        return bool(rot.length(heads[first] - heads[second]) < 1e-3 * self.figure.size)

    def _recedes(self, joint: int, front: int) -> float:
        """From 0 to 1: how far the joint's skin lies behind it. A face juts forward."""
        figure = self.figure
        box = figure.box_of([other for other in figure.skeleton.subtree(joint) if not figure.sides[other]])
        juts = box[:, 1].mean() - figure.located(figure.skeleton.heads[joint])[1]
        return ramp(-front * juts / max(np.ptp(box, axis=0).max(), 1e-9), 0.03, 0.2)
