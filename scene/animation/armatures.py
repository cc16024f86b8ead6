"""An armature's rest pose, as arrays."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths.arrays import Array
from ...core.maths.rotation import dot, length, unit
from ...core.rig.armature import Rig, check_size, similarity
from ...core.rig.hierarchy import joints_of
from ...core.rig.skeleton import Skeleton
from .bulk import gather, gather_matrices, parent_matrix, world_matrix
from .remembering import readings_of
from .skin import read_skin
from .steering import steering_bones

__all__ = [
    "gather",
    "gather_matrices",
    "nearest_joint",
    "parent_matrix",
    "place_key",
    "pose_order",
    "read_rig",
    "skeleton_of",
    "world_matrix",
]


def pose_order(rig: bpy.types.Object) -> Array:
    """For each bone, in the armature's order, its index among the pose bones."""
    places = {name: place for place, name in enumerate(rig.pose.bones.keys())}
    return np.array([places[name] for name in rig.data.bones.keys()])  # noqa: SIM118 (not a dict)


def read_rig(rig: bpy.types.Object, world: Array | None = None) -> Rig:
    """The rig standing at `world`, or where it is now."""
    if rig.type != "ARMATURE":
        raise UserError(f'"{rig.name}" is not an armature.')
    if rig.mode == "EDIT":
        rig.update_from_editmode()
    bones = rig.data.bones
    check_size(rig.name, 0, len(bones))
    if not bones:
        raise UserError(f'"{rig.name}" has no bones.')
    if rig.pose is None or len(rig.pose.bones) != len(bones):
        bpy.context.view_layer.update()
    world = world_matrix(rig) if world is None else world
    if not np.isfinite(world).all() or abs(np.linalg.det(world)) < 1e-24:
        raise UserError(f'"{rig.name}" has a scale of zero, or a transform that is not a number.')
    return readings_of(rig).keep("rig", (rig.name, place_key(world)), lambda: _read_rig(rig, world))


def place_key(world: Array) -> bytes:
    """Equal for two world matrices that differ only by rounding."""
    return (np.round(world, 5) + 0.0).tobytes()


def _read_rig(rig: bpy.types.Object, world: Array) -> Rig:
    bones, placement = rig.data.bones, similarity(world)
    rest = placement @ gather_matrices(bones, "matrix_local")
    names = tuple(bones.keys())
    places = {name: place for place, name in enumerate(names)}
    parents = np.array([places[bone.parent.name] if bone.parent else -1 for bone in bones])
    tails = gather(bones, "tail_local", 3) @ placement[:3, :3].T + placement[:3, 3]
    # Blender's glTF importer makes the bones of a scaled armature many times too long.
    spans, extent = tails - rest[:, :3, 3], np.ptp(rest[:, :3, 3], axis=0).max()
    if len(names) > 3 and (excess := np.median(length(spans)) / max(extent, 1e-12)) > 1 and extent > 0:
        steps = length(rest[:, :3, 3] - rest[parents, :3, 3])[parents >= 0]
        tails = rest[:, :3, 3] + spans * (np.median(steps) / (excess * extent) if len(steps) else 1)
    all_bones = Skeleton(names, parents, rest[:, :3, 3].astype(np.float32), tails.astype(np.float32))
    size = np.linalg.norm(placement[:3, 0])
    axes = (np.concatenate([rest[:, :3, :3], placement[None, :3, :3]]) / size).astype(np.float32)
    location_axes = np.where(gather(bones, "use_local_location", kind=bool)[..., None], axes[:-1], axes[parents])
    skeleton, joint_bones = joints_of(
        all_bones,
        gather(bones, "use_deform", kind=bool)[:, 0],
        lambda: read_skin(rig, names, placement),
        steering_bones(rig),
    )
    unscaled = frozenset(number for number, bone in enumerate(bones) if bone.inherit_scale.startswith("NONE"))
    return Rig(rig.name, all_bones, axes[:-1], location_axes, placement, skeleton, joint_bones, unscaled)


def skeleton_of(rig: bpy.types.Object) -> Skeleton:
    """The deforming bones at rest, in world space."""
    return read_rig(rig).skeleton


def nearest_joint(rig: Rig, bone_name: str) -> int:
    """The joint that a bone stands for: itself if it deforms, or else the one that it lies on."""
    if bone_name in rig.skeleton.names:
        return rig.skeleton.names.index(bone_name)
    bone, joints = rig.bone_index(bone_name), rig.skeleton
    apart = length(joints.heads - rig.bones.heads[bone]) / joints.size
    aligned = dot(unit(joints.tails - joints.heads), unit(rig.bones.tails[bone] - rig.bones.heads[bone]))
    return int(np.argmin(apart - 0.004 * aligned))
