"""Armatures with nothing but parenting: building them, and keying poses on them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import bpy
import numpy as np
from numpy.typing import ArrayLike

from ...core.maths.arrays import Array
from ...core.maths.linear import split_linear
from ..animation.actions import Curve, bone_path, new_action
from ..animation.armatures import gather_matrices
from ..animation.channels import from_matrices, rotation_channel
from .scratch import editing
from .timing import FIRST_FRAME

Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_UNMOVED = 1e-5  # as a share of the rig's size, or of a scale of 1: what float32 matrices leave behind


@dataclass(frozen=True, eq=False)
class BoneShape:
    name: str
    parent: str | None
    head: ArrayLike
    tail: ArrayLike
    z_axis: ArrayLike | None = None  # sets the roll

    def mirrored(self, left: str, right: str) -> BoneShape:
        """The bone on the other side. One in the middle is its own mirror image."""
        head, tail = np.array([self.head, self.tail]) * (-1, 1, 1)
        return BoneShape(self.name.replace(left, right), self.parent and self.parent.replace(left, right), head, tail)


def new_armature(name: str, shapes: Sequence[BoneShape]) -> bpy.types.Object:
    """An armature in the current scratch scene."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.scene.collection.objects.link(rig)
    with editing(rig) as bones:
        made = {shape.name: bones.new(shape.name) for shape in shapes}
        for shape in shapes:
            bone = made[shape.name]
            bone.head, bone.tail = shape.head, shape.tail
            bone.parent = made[shape.parent] if shape.parent else None
            if shape.z_axis is not None:
                bone.align_roll(shape.z_axis)
    return rig


def affine(linear: ArrayLike, shift: ArrayLike = 0.0) -> Array:
    """`[..., 4, 4]` from `[..., 3, 3]` and `[..., 3]`."""
    out = np.zeros((*np.shape(linear)[:-2], 4, 4))
    out[..., :3, :3], out[..., :3, 3], out[..., 3, 3] = linear, shift, 1
    return out


def rest_matrices(rig: bpy.types.Object) -> dict[str, Array]:
    """In armature space, parents first."""
    return dict(zip(rig.data.bones.keys(), gather_matrices(rig.data.bones, "matrix_local").astype(float), strict=True))


def key_poses(name: str, rig: bpy.types.Object, poses: Mapping[str, Array], scaled: bool = True) -> bpy.types.Action:
    """A new action that puts bones at these matrices, `(frames, 4, 4)` in armature space. Other bones get no keys."""
    return new_action(name, rig, _curves(rig, poses, scaled))


def _curves(rig: bpy.types.Object, poses: Mapping[str, Array], scaled: bool) -> Iterator[Curve]:
    rests = rest_matrices(rig)
    size = max(float(np.abs(bone.tail_local).max()) for bone in rig.data.bones)
    frames = FIRST_FRAME + np.arange(len(next(iter(poses.values()))))
    # From each bone's rest to where its keys really put it, so that what a parent cannot show is not passed down.
    moves: dict[str, Array] = {}
    for bone in rig.data.bones:
        carried = (moves[bone.parent.name] if bone.parent else np.eye(4)) @ rests[bone.name]
        if bone.name in poses:
            wanted = inverted(carried) @ poses[bone.name]
            turn, scale = split_linear(wanted[:, :3, :3])
            location, mode = wanted[:, :3, 3], rig.pose.bones[bone.name].rotation_mode
            channels = {rotation_channel(mode): from_matrices(turn, mode)}
            if np.abs(location).max() > _UNMOVED * size:
                channels["location"] = location
            if scaled and np.abs(scale - 1).max() > _UNMOVED:
                channels["scale"] = scale
            for channel, values in channels.items():
                for index, column in enumerate(values.T):
                    yield Curve(bone_path(bone.name, channel), index, bone.name, frames, column)
            linear = turn * channels.get("scale", np.ones(3))[..., None, :]
            carried = carried @ affine(linear, channels.get("location", 0.0))
        moves[bone.name] = carried @ np.linalg.inv(rests[bone.name])


def inverted(matrices: Array) -> Array:
    """Animators hide a part by scaling it to nothing, which has no true inverse."""
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        return np.linalg.pinv(matrices)


def key_turns(
    name: str, rig: bpy.types.Object, turns: Mapping[str, Array], heads: Mapping[str, Array]
) -> bpy.types.Action:
    """A new action from each bone's turn from rest, in armature space. A bone not in `heads` rides on its parent."""
    poses: dict[str, Array] = {}
    moves: dict[str, Array] = {}
    for bone_name, rest in rest_matrices(rig).items():
        parent = rig.data.bones[bone_name].parent
        pose = (moves[parent.name] if parent else np.eye(4)) @ rest
        if bone_name in turns:
            pose = poses[bone_name] = affine(turns[bone_name] @ rest[:3, :3], heads.get(bone_name, pose[..., :3, 3]))
        moves[bone_name] = pose @ np.linalg.inv(rest)
    return key_poses(name, rig, poses)
