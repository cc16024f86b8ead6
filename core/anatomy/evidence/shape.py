"""What the skin and the bones look like: limbs are long and stand out, wings are flat, and toes point ahead."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ..branches import Branch
from ..candidate import Candidate, Votes, ramp
from .base import Evidence


class Shape(Evidence):
    @cached_property
    def _midline_box(self) -> Array:
        return self.figure.box_of(self.figure.midline)

    def for_limb(self, branch: Branch) -> Votes:
        figure, chain = self.figure, branch.chains[0]
        length, flat = branch.extent, self._flatness(branch)
        rises = ramp((branch.tip[2] - branch.base[2]) / branch.reach, 0.3, 0.7) * ramp(length, 0.7, 0.3)
        on_top = ramp((figure.box[1, 2] - branch.base[2]) / max(figure.box[1, 2] - figure.box[0, 2], 1e-9), 0.35, 0.15)
        width = np.abs(figure.boxes[branch.joints, :, 0]).max() / max(np.abs(self._midline_box[:, 0]).max(), 1e-9)
        along = figure.distances_along(chain)
        forks = [
            n
            for n, joint in enumerate(chain)
            if sum(bool(figure.solid[child]) for child in figure.skeleton.children[joint]) > 1
        ]
        has_feathers = sum(0 < along[n] < 0.7 * along[-1] for n in forks) > 1
        has_fingers = not has_feathers and any(n > 1 and along[n] > 0.5 * along[-1] for n in forks)
        bones = np.diff(along)[:-1]
        # Hair and cloth are cut into many equal bones.
        dangles = ramp(len(bones), 2, 4) * ramp(bones.std() / (bones.mean() + 1e-12), 0.2, 0.08) if len(bones) else 0
        free = -2.5 + 4.5 * ramp(length, 0.04, 0.2) - 2.5 * ramp(width, 1, 0.6) - rises
        free -= on_top * (3 * rises + 2 * ramp(length, 0.4, 0.2)) + 2 * dangles + 0.5 * (len(chain) == 1)
        return Votes(
            leg=-2.5 * ramp(length, 0.15, 0.05) - 1.5 * flat - 2 * dangles,
            arm=free + 1.5 * has_fingers - rises,
            wing=free - 0.7 + 1.5 * max(flat, has_feathers),
        )

    def _flatness(self, branch: Branch) -> float:
        """From 0 for a round limb, or one with no skin, to 1 for a sheet."""
        skins = [self.figure.joint_skins[joint] for joint in branch.chains[0]] if self.figure.joint_skins else []
        if not (skins := [points for points in skins if len(points) > 5]):
            return 0.0
        centred = [np.array(points.T, float, order="C") for points in skins]
        centred = [rows - rows.sum(axis=1, keepdims=True) / rows.shape[1] for rows in centred]
        covariances = [rows @ rows.T / (rows.shape[1] - 1) for rows in centred]
        spreads = np.sqrt(np.abs(np.linalg.eigvalsh(covariances))) + 1e-9 * self.figure.size
        return ramp((spreads[:, 0] / spreads[:, 1]) @ spreads[:, 2] / spreads[:, 2].sum(), 0.45, 0.2)

    def for_front(self, front: int) -> float:
        """A face takes more vertices than a back. A long body with no legs lies level."""
        figure, box = self.figure, self._midline_box
        extents = np.ptp(figure.box, axis=0)
        stands_on_end = ramp(extents[2] / max(extents[:2].max(), 1e-9), 2, 3.5) * (len(self.branches) < 2)
        features = [joint for branch in self.branches if branch.extent < 0.15 for joint in branch.joints]
        if not figure.joint_skins or not len(
            points := np.concatenate([figure.joint_skins[j] for j in figure.midline + features])
        ):
            return -4 * stands_on_end
        detail = (figure.located(points)[:, 1].mean() - box[:, 1].mean()) / max(np.ptp(box[:, 1]), 1e-9)
        return -1.5 * ramp(-front * detail, 0.02, 0.12) - 4 * stands_on_end

    @cached_property
    def _toes(self) -> dict[Branch, float]:
        """How far forward each branch's end points, from -1 to 1."""
        figure, skeleton, found = self.figure, self.figure.skeleton, {}
        # On a bare leg that ends at the ankle, nothing else shows which way the foot points.
        steep = np.abs(rot.unit(skeleton.tails - skeleton.heads)[:, 2:]) > 0.9
        tails = skeleton.tails if figure.joint_skins else np.where(steep, figure.pose.drawn_tails(), skeleton.tails)
        for branch in self.branches:
            ends = [tails[chain[-1]] - skeleton.heads[chain[-1]] for chain in branch.chains]
            found[branch] = float(np.mean(rot.unit(np.array(ends)) @ figure.forward))
        return found

    def _stature(self, legs: tuple[Branch, ...]) -> float:
        """The body's size without its wings."""
        if legs not in self._statures:
            frame = [*self.figure.midline, *(joint for leg in legs for joint in leg.joints)]
            self._statures[legs] = float(np.ptp(self.figure.box_of(frame), axis=0).max())
        return self._statures[legs]

    @cached_property
    def _statures(self) -> dict[tuple[Branch, ...], float]:
        return {(): self.figure.size}

    def for_whole(self, body: Candidate) -> float:
        score = 0.0
        if body.legs:
            score -= 3 * ramp(-body.front * sum(self._toes[leg] for leg in body.legs) / len(body.legs), 0.1, 0.6)
        for wing in body.wings:
            swept = ramp(body.front * (wing.base[1] - wing.tip[1]) / wing.reach, 0.2, 0.6)
            score += 1.2 * max(swept, ramp(wing.reach / self._stature(body.legs), 0.68, 0.88))
        return score
