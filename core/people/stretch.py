"""How a clip scales its bones and slides its joints."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.armature import Rig, Take

_SCALES = 0.02  # less is rounding, or the give of an IK chain
_SLIDES = 0.005  # in body sizes
SMALLEST = 1e-3  # a part that is scaled to nothing still needs an inverse


@dataclass(frozen=True, eq=False)
class Stretch:
    """Of the joints that have any. Vectors are in the frames that bones have at rest, with the world's axes."""

    joints: tuple[int, ...]
    axes: Array  # (joints, 3, 3): each one's bone
    scales: Array  # (frames, joints, 3): along those, with all that it inherits
    slides: Array  # (frames, joints, 3): from where its parent, scaled, would put it

    def tensors(self, joint: int) -> Array:
        """(frames, 3, 3)"""
        if joint not in self.joints:
            return np.broadcast_to(rot.IDENTITY, (len(self.scales), 3, 3))
        at = self.joints.index(joint)
        return self.axes[at] * self.scales[:, at, None] @ self.axes[at].T

    def slide(self, joint: int) -> Array:
        return (
            self.slides[:, self.joints.index(joint)]
            if joint in self.joints
            else np.zeros((len(self.slides), 3), np.float32)
        )


def read_stretch(rig: Rig, take: Take, hips: int) -> Stretch:
    """The clip's scales and slides. A constant scale of the hips is a unit, and a constant offset is not a slide."""
    skeleton, bones = rig.skeleton, rig.joint_bones
    sizes = take.stretch[:, bones[hips]].prod(axis=1).clip(SMALLEST**3) ** (1 / 3)
    unit = sizes[np.abs(np.log(sizes)).argmin()]
    scales, slides = (take.stretch[:, bones] / unit).clip(SMALLEST), np.zeros((len(sizes), len(bones), 3), np.float32)
    body = np.array(skeleton.subtree(hips))
    # A foot that hangs from the root drifts from its leg, and that is no slide.
    hung = body[1:][rig.bones.parents[bones[body[1:]]] == bones[skeleton.parents[body[1:]]]]
    parents, joints = skeleton.parents[hung], take.joints(rig)
    offsets = (
        rot.unrotate(joints.rotations[:, parents], joints.positions[:, hung] - joints.positions[:, parents]) / unit
    )
    axes = rig.axes[bones[parents]]
    moves = offsets - rot.rotate(
        axes, rot.unrotate(axes, skeleton.heads[hung] - skeleton.heads[parents]) * scales[:, parents]
    )
    moves -= moves[rot.length(moves).argmin(axis=0), np.arange(len(hung))]
    slides[:, hung] = moves * (rot.length(moves).max(axis=0) > _SLIDES * skeleton.size)[:, None]
    is_scaled = np.abs(scales - 1).max(axis=(0, 2)) > _SCALES
    chosen = np.sort(body[(is_scaled | slides.any(axis=(0, 2)))[body]])
    scales = np.where(is_scaled[chosen, None], scales[:, chosen], 1).astype(np.float32)
    return Stretch(tuple(chosen.tolist()), rig.axes[bones[chosen]], scales, slides[:, chosen])
