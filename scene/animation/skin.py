"""The meshes that an armature moves."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ...core.rig.skin import Skin
from .bulk import gather, world_matrix
from .remembering import readings_of

_VERTICES_READ = 6000  # reading weights is slow, and this many bound any body well
_RIGID_LINKS = 3  # a body has at least this many bones that carry only rigid meshes. Fewer are props
_BLANKET = 0.1  # what a full weight counts for, if its bone has that on every vertex


def _modifiers(item: bpy.types.Object, rig: bpy.types.Object) -> list[bpy.types.ArmatureModifier]:
    return [modifier for modifier in item.modifiers if modifier.type == "ARMATURE" and modifier.object == rig]


def _is_carried(item: bpy.types.Object, rig: bpy.types.Object) -> bool:
    """Whether it moves with the rig, with weights or without, as a robot's parts do."""
    if item.parent == rig:
        return item.parent_type in {"BONE", "ARMATURE"} or bool(_modifiers(item, rig))
    return bool(_modifiers(item, rig)) or (item.parent is not None and _is_carried(item.parent, rig))


def meshes_of(rig: bpy.types.Object) -> list[bpy.types.Object]:
    return [item for item in bpy.data.objects if item.type == "MESH" and item.users and _is_carried(item, rig)]


def skinned_meshes(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Those that it moves by weights."""
    return [item for item in meshes_of(rig) if any(not each.use_bone_envelopes for each in _modifiers(item, rig))]


def read_skin(rig: bpy.types.Object, bones: Sequence[str], placement: Array, whole: bool = False) -> Skin | None:
    """The skin of the rig standing at `placement`, owned by `bones`. None if the rig moves no mesh at all.

    A dense mesh is thinned, unless `whole`.
    """
    read = partial(_read_skin, rig, bones, placement, whole)
    return readings_of(rig).keep(("skin", tuple(bones), whole), (placement.tobytes(),), read)


def _read_skin(rig: bpy.types.Object, bones: Sequence[str], placement: Array, whole: bool) -> Skin | None:
    if not (meshes := meshes_of(rig)):
        return None
    indices = {name: index for index, name in enumerate(bones) if rig.data.bones[name].use_deform}
    skinned = skinned_meshes(rig)
    stride = 1 if whole else 1 + sum(len(item.data.vertices) for item in skinned) // _VERTICES_READ
    points, owners, unweighted = [np.zeros((0, 3))], [np.zeros(0, int)], {}
    for item in skinned:
        local = _in_armature(item, rig)
        chosen, mesh_points = _vertices(item, local, placement, stride)
        groups = {group.index: indices[group.name] for group in item.vertex_groups if group.name in indices}
        deforming = {group.index for group in item.vertex_groups if _deforms(rig, group.name)}
        heaviest = [groups.get(group, -1) if group >= 0 else -2 for group in _heaviest(item, chosen, deforming)]
        if loose := heaviest.count(-2):
            unweighted[item.name] = loose * stride
        points.append(mesh_points)
        owners.append(np.maximum(np.array(heaviest, int), -1))
    rigid = [item for item in meshes if item not in skinned and item.parent == rig and item.parent_bone in indices]
    rigid = [item for item in rigid if item.parent_type == "BONE"]
    bare = {indices[item.parent_bone] for item in rigid if rig.data.bones[item.parent_bone].children}
    if len(bare - set(np.concatenate(owners).tolist())) >= _RIGID_LINKS:
        for item in rigid:
            points.append(_vertices(item, _in_armature(item, rig), placement, 1)[1])
            owners.append(np.full(len(points[-1]), indices[item.parent_bone]))
    return Skin(np.concatenate(points).astype(np.float32), np.concatenate(owners), unweighted)


def _heaviest(item: bpy.types.Object, chosen: Array, deforming: set[int]) -> list[int]:
    """Each chosen vertex's group, or -1. A root that holds the whole mesh in full yields to any other."""
    vertices = item.data.vertices
    weights = [[(entry.weight, entry.group) for entry in vertices[index].groups] for index in chosen.tolist()]
    scales = dict.fromkeys(deforming, 1.0)
    for _, group in weights[0] if weights else ():
        if group in deforming and all((1.0, group) in entries for entries in weights):
            scales[group] = _BLANKET
    found = []
    for entries in weights:
        most, heaviest = 0.0, -1
        for weight, group in entries:
            if (weight := weight * scales.get(group, 0.0)) > most:
                most, heaviest = weight, group
        found.append(heaviest)
    return found


def _deforms(rig: bpy.types.Object, name: str) -> bool:
    return name in rig.data.bones and bool(rig.data.bones[name].use_deform)


def _in_armature(item: bpy.types.Object, rig: bpy.types.Object) -> Array:
    """(4, 4): the mesh's transform in the armature's space, at rest."""
    if item.parent == rig and item.parent_type == "BONE" and item.parent_bone in rig.data.bones:
        bone = rig.data.bones[item.parent_bone]
        tail = np.array(bone.matrix_local)
        tail[:3, 3] = bone.tail_local
        return tail @ np.array(item.matrix_parent_inverse @ item.matrix_basis)
    return np.linalg.pinv(world_matrix(rig)) @ world_matrix(item)


def _vertices(item: bpy.types.Object, local: Array, placement: Array, stride: int) -> tuple[Array, Array]:
    """Which vertices are used, and where they are in the world. A Mirror modifier's half is not seen."""
    world = (placement @ local).astype(np.float32)
    positions = (
        gather(item.data.attributes["position"].data, "vector", 3) if len(item.data.vertices) else np.zeros((0, 3))
    )
    chosen = _sample(len(positions), stride)
    if stride > 1 and len(positions):
        chosen = np.union1d(chosen, [(positions @ world[2, :3]).argmin()])  # the lowest is the sole
    return chosen, positions[chosen] @ world[:3, :3].T + world[:3, 3]


def _sample(count: int, stride: int) -> Array:
    """About every `stride`th index. At random, since every nth vertex of a regular mesh lies on a few lines."""
    if stride == 1 or not count:
        return np.arange(count)
    return np.unique(np.random.default_rng(0).integers(count, size=1 + count // stride))


def sampled_weights(item: bpy.types.Object, rig: bpy.types.Object) -> list[str]:
    """The bone that moves each of a sample of the mesh's vertices most. Empty where none does."""
    names = {group.index: group.name for group in item.vertex_groups if _deforms(rig, group.name)}
    chosen = _sample(count := len(item.data.vertices), 1 + count // _VERTICES_READ)
    return [names.get(group, "") for group in _heaviest(item, chosen, set(names))]
