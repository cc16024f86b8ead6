"""The meshes that an armature deforms, as a review needs them."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.review.character import Skin
from ...core.rig.armature import Rig
from .armatures import gather, world_matrix


def _modifiers(item: bpy.types.Object, rig: bpy.types.Object) -> list[bpy.types.ArmatureModifier]:
    return [modifier for modifier in item.modifiers if modifier.type == "ARMATURE" and modifier.object == rig]


def _is_carried(item: bpy.types.Object, rig: bpy.types.Object) -> bool:
    """Whether it moves with the rig without weights, as a robot's parts do."""
    if item.parent == rig:
        return item.parent_type in {"BONE", "ARMATURE"} or bool(_modifiers(item, rig))
    return bool(_modifiers(item, rig)) or (item.parent is not None and _is_carried(item.parent, rig))


def read_skin(rig: bpy.types.Object, arrays: Rig) -> Skin | None:
    """None if the rig moves no mesh at all."""
    meshes = [item for item in bpy.data.objects if item.type == "MESH" and item.users and _is_carried(item, rig)]
    if not meshes:
        return None
    joint_named = {name: joint for joint, name in enumerate(arrays.skeleton.names)}
    to_placement = arrays.placement @ np.linalg.pinv(world_matrix(rig))
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    points, owners, unweighted = [np.zeros((0, 3))], [], {}
    for item in meshes:
        modifiers = _modifiers(item, rig)
        if not modifiers or any(modifier.use_bone_envelopes for modifier in modifiers):
            continue
        groups = {
            group.index: joint_named.get(group.name, -1) for group in item.vertex_groups if group.name in deforming
        }
        loose = 0
        for vertex in item.data.vertices:
            heaviest, owner = 0.0, -1
            for entry in vertex.groups:
                if entry.weight > heaviest and entry.group in groups:
                    heaviest, owner = entry.weight, groups[entry.group]
            owners.append(owner)
            loose += heaviest == 0
        world = to_placement @ world_matrix(item)
        points.append(gather(item.data.vertices, "co", 3) @ world[:3, :3].T + world[:3, 3])
        if loose:
            unweighted[item.name] = loose
    return Skin(np.concatenate(points), np.array(owners, int), unweighted)
