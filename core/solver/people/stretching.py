"""The source's squash, stretch and sliding joints on the target's paired bones, in proportion."""

from __future__ import annotations

from collections.abc import Mapping as Lookup
from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp
from ...people.stretch import Stretch
from ...rig.armature import Rig
from ..channels.from_pose import Keying
from ..posing.pose import Pose
from .frames import BoneFrames
from .posed_bones import PosedBones

_SHORT = 0.02  # in body sizes: a shorter bone is not used to scale a slide
_LARGEST_RATIO = 2.0  # the most that a bone's length ratio may differ from the bodies' size ratio


@dataclass(frozen=True, eq=False)
class Stretching:
    """By the target's joints, with a row for each of the source's frames. Vectors are as at rest."""

    rig: Rig
    stance: Array  # (joints, 3, 3)
    tensors: dict[int, Array]  # (frames, 3, 3): each one's scale, with all that it inherits
    slides: dict[int, Array]  # (frames, 3), in the parent's frame

    def shifted(self, pose: Pose, rows: Array) -> Pose:
        """With the joints moved before the solve, so that a stretched leg still stands on the floor."""
        if not (self.tensors or self.slides):
            return pose
        skeleton, pose = self.rig.skeleton, pose.cut(slice(None))
        for index, joint in enumerate(pose.tree.joints):
            parent = int(skeleton.parents[joint])
            if scaled := [above for above in skeleton.lineage(parent) if above in self.tensors]:
                tensors = self.stance[parent] @ self.tensors[scaled[-1]][rows] @ self.stance[parent].T
                pose.offsets[:, index] = rot.rotate(tensors, pose.offsets[:, index])
            if joint in self.slides:
                pose.offsets[:, index] += self.slides[joint][rows] @ self.stance[parent].T
        pose.update()
        return pose

    def key(self, posed: PosedBones, rows: Array) -> None:
        bones, parents = self.rig.joint_bones.tolist(), self.rig.skeleton.parents
        linears = {joint: posed.pose(bones[joint])[0] @ tensors[rows] for joint, tensors in self.tensors.items()}
        moves = {
            joint: rot.rotate(posed.turn(bones[parents[joint]]), self.slides[joint][rows]) for joint in self.slides
        }
        for joint in sorted({*linears, *moves}, key=bones.__getitem__):
            if joint in linears:
                posed.set_linear(bones[joint], linears[joint])
            if joint in moves:
                posed.move(bones[joint], moves[joint])


def cast_stretch(
    stretch: Stretch, frames: BoneFrames, rig: Rig, keying: Keying, shares: Lookup[int, float]
) -> Stretching:
    """`shares` say how far each linked joint follows, by the joint of its pair."""
    source, target = frames.mapping.source, frames.mapping.target
    controls = {control.bone: control for control in keying.wiring.controls}
    tensors: dict[int, Array] = {}
    slides: dict[int, Array] = {}
    for link in frames.mapping.links:
        joint, source_joint, bone = link.target, frames.source_of(link.source), int(rig.joint_bones[link.target])
        if not (share := shares[link.owner]) or keying.excluded[bone] or bone not in controls:
            continue
        axes = frames.at_rest(source_joint, joint).T @ rig.axes[bone]
        scales = lerp(1, np.einsum("ji,fjk,ki->fi", axes, stretch.tensors(source_joint), axes), share)
        if np.abs(scales - 1).max() > 1e-3 or tensors.keys() & target.skeleton.lineage(joint):
            tensors[joint] = rig.axes[bone] * scales[:, None] @ rig.axes[bone].T
        parent, source_parent = int(rig.skeleton.parents[joint]), int(source.rest.parents[source_joint])
        is_free = controls[bone].place_space is not None and not keying.locked[bone].any()
        if link.paired and joint != target.hips and is_free and (slide := stretch.slide(source_joint)).any():
            ratio = target.size / source.size
            lengths = [
                rot.length(np.subtract(*body.rest.heads[[end, body.rest.parents[end]]]))
                for body, end in ((source, source_joint), (target, joint))
            ]
            if lengths[0] > _SHORT * source.size:
                ratio = float(np.clip(lengths[1] / lengths[0], ratio / _LARGEST_RATIO, ratio * _LARGEST_RATIO))
            if rig.bones.parents[bone] == rig.joint_bones[parent]:
                slides[joint] = slide @ frames.at_rest(source_parent, parent).T * ratio * share
    return Stretching(rig, target.stance, tensors, slides)
