"""The meshes that go into a file with a character."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ....core.maths.arrays import Array
from ...animation.armatures import world_matrix


@dataclass(frozen=True, eq=False)
class CarriedMesh:
    """A mesh of the character."""

    item: bpy.types.Object
    bone: str | None  # the bone that it hangs from, if it is a prop
    rest: Array  # (4, 4): its place in armature space, at rest
    is_skinned: bool = False


def meshes_of(target: bpy.types.Object, scene: bpy.types.Scene) -> list[CarriedMesh]:
    """The meshes that the target deforms or carries, less its bones' custom shapes."""
    shapes = {bone.custom_shape for bone in target.pose.bones}
    meshes = []
    for item in scene.objects:
        if item.type != "MESH" or item.hide_render or item in shapes or item.name.startswith("WGT-"):
            continue
        top, rest = item, np.array(item.matrix_local if item.parent is None else np.eye(4))
        while top.parent is not None:
            rest = np.array(top.matrix_parent_inverse @ top.matrix_basis) @ rest
            if top.parent == target:
                break
            top = top.parent
        bone = target.data.bones.get(top.parent_bone) if top.parent == target and top.parent_type == "BONE" else None
        if bone is not None:
            rest = np.array(bone.matrix_local @ Matrix.Translation((0, bone.length, 0))) @ rest
        elif top.parent != target:
            rest = np.linalg.inv(world_matrix(target)) @ world_matrix(item)
        if _is_skinned(item, target):
            meshes.append(CarriedMesh(item, None, rest, is_skinned=True))
        elif top.parent == target:
            meshes.append(CarriedMesh(item, bone.name if bone else None, rest))
    return meshes


def attachments_of(target: bpy.types.Object, scene: bpy.types.Scene, meshes: Sequence[CarriedMesh]) -> list[str]:
    """What goes along with the target's bones but is not exported: a socket, or a prop that a constraint holds."""
    known = {mesh.item for mesh in meshes} | {bone.custom_shape for bone in target.pose.bones}
    return [
        item.name
        for item in scene.objects
        if item != target and item not in known and not (item.hide_render or item.name.startswith("WGT-"))
        if (item.parent == target and item.parent_type == "BONE")
        or (item.type == "MESH" and any(getattr(held, "target", None) == target for held in item.constraints))
    ]


def _is_skinned(item: bpy.types.Object, target: bpy.types.Object) -> bool:
    by_modifier = any(modifier.type == "ARMATURE" and modifier.object == target for modifier in item.modifiers)
    return by_modifier or (item.parent == target and item.parent_type == "ARMATURE")


def copy_mesh(mesh: CarriedMesh, rig: bpy.types.Object, to_armature: Array, applied: bool) -> bpy.types.Object:
    """A copy on `rig`. `to_armature` leads there from the target's space and, if `applied`, goes into the vertices."""
    item = mesh.item.copy()
    bpy.context.scene.collection.objects.link(item)
    item.animation_data_clear()
    item.constraints.clear()
    item.hide_viewport = False
    item.data = _finished_mesh(item)
    item.modifiers.clear()
    local = to_armature @ mesh.rest
    item.parent, item.parent_type, item.matrix_parent_inverse = rig, "OBJECT", Matrix()
    if mesh.bone:
        bone = rig.data.bones[mesh.bone]
        item.parent_type, item.parent_bone = "BONE", bone.name
        item.matrix_parent_inverse = Matrix.Translation((0, -bone.length, 0))
        local = np.linalg.inv(np.array(bone.matrix_local)) @ local
    elif mesh.is_skinned:
        item.modifiers.new("Armature", "ARMATURE").object = rig
    if applied:
        _transform(item.data, local)
    item.matrix_basis = Matrix() if applied else Matrix(local.tolist())
    return item


def _finished_mesh(item: bpy.types.Object) -> bpy.types.Mesh:
    """The mesh with its other modifiers applied. That loses shape keys, which only a mirror is worth."""
    for modifier in [modifier for modifier in item.modifiers if modifier.type == "ARMATURE"]:
        item.modifiers.remove(modifier)
    kinds = {modifier.type for modifier in item.modifiers if modifier.show_viewport}
    if "MIRROR" in kinds or (kinds and not item.data.shape_keys):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        evaluated = item.evaluated_get(depsgraph)
        return bpy.data.meshes.new_from_object(evaluated, preserve_all_data_layers=True, depsgraph=depsgraph)
    mesh = item.data.copy()
    if mesh.shape_keys:
        mesh.shape_keys.animation_data_clear()
    return mesh


def _transform(mesh: bpy.types.Mesh, matrix: Array) -> None:
    mesh.transform(Matrix(matrix.tolist()), shape_keys=True)
    if np.linalg.det(matrix) < 0:
        mesh.flip_normals()
