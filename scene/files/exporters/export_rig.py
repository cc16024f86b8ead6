"""The copy of a character that is exported: its deforming bones and meshes, and no mechanism."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ....core.maths.arrays import Array
from ....core.rig.hierarchy import find_hips
from ...animation.armatures import skeleton_of, world_matrix
from ..plain_rig import BoneShape, affine, key_poses, new_armature, rest_matrices, split_linear


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh of the character."""

    item: bpy.types.Object
    bone: str | None  # the bone that it hangs from, if it is a prop
    rest: Array  # (4, 4): its place in armature space, at rest


@dataclass(frozen=True, eq=False)
class Puppet:
    rig: bpy.types.Object
    from_world: Array  # (4, 4): from the user's world to the puppet's armature space
    refits: dict[str, Array]  # from each of the target's bones to the puppet's, which has no scale at rest

    def key(self, name: str, world: dict[str, Array], scaled: bool) -> bpy.types.Action:
        poses = {bone: self.from_world @ world[bone] @ refit for bone, refit in self.refits.items()}
        return key_poses(name, self.rig, poses, scaled)


def parts_of(target: bpy.types.Object, scene: bpy.types.Scene) -> list[Part]:
    """The meshes that the target deforms or carries, less its bones' custom shapes."""
    shapes = {bone.custom_shape for bone in target.pose.bones}
    parts = []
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
            parts.append(Part(item, None, rest))
        elif top.parent == target:
            parts.append(Part(item, bone.name if bone else None, rest))
    return parts


def attachments_of(target: bpy.types.Object, scene: bpy.types.Scene, parts: Sequence[Part]) -> list[str]:
    """What goes along with the target's bones but is no part: a socket, or a prop that a constraint holds."""
    known = {part.item for part in parts} | {bone.custom_shape for bone in target.pose.bones}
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


def exported_bones(target: bpy.types.Object, parts: Sequence[Part]) -> dict[str, str | None]:
    """Each bone to export, with its parent: those that deform, those that hold a prop, and the root above the hips."""
    skeleton, bones = skeleton_of(target), target.data.bones
    kept = {bone.name for bone in bones if bone.use_deform} | set(skeleton.names)
    kept |= {part.bone for part in parts if part.bone}
    kept |= {root.name for root in bones[skeleton.names[find_hips(skeleton)]].parent_recursive[-1:]}
    parents = {
        bone.name: next((above.name for above in bone.parent_recursive if above.name in kept), None)
        for bone in bones
        if bone.name in kept
    }
    # A control rig hangs deforming bones from its mechanism. Without that, they hang as the body is built.
    for joint, name in enumerate(skeleton.names):
        if bones[name].parent and bones[name].parent.name not in kept and skeleton.parents[joint] >= 0:
            above: str | None = skeleton.names[skeleton.parents[joint]]
            anatomical = above
            while above is not None and above != name:
                above = parents[above]
            if above is None:
                parents[name] = anatomical
    return parents


def build_puppet(
    target: bpy.types.Object, parents: dict[str, str | None], standing: Array, space: Array, placement: Array
) -> Puppet:
    """A puppet in the current scratch scene, whose world is the user's moved by `space`.

    Its object stands at `placement`. `standing` is the target's world matrix at rest.
    """
    from_world = np.linalg.inv(placement) @ space
    rests = {name: from_world @ standing @ rest for name, rest in rest_matrices(target).items() if name in parents}
    shapes = []
    for name, rest in rests.items():
        tail = rest @ (0, target.data.bones[name].length, 0, 1)
        shapes.append(BoneShape(name, parents[name], rest[:3, 3], tail[:3], split_linear(rest[:3, :3])[0][:, 2]))
    rig = new_armature(target.name, shapes)
    rig.matrix_world = Matrix(placement.tolist())
    return Puppet(rig, from_world, {name: np.linalg.inv(rests[name]) @ own for name, own in rest_matrices(rig).items()})


def dress(puppet: Puppet, part: Part, target: bpy.types.Object, standing: Array, applied: bool) -> bpy.types.Object:
    """Give the puppet a copy of one mesh. If `applied`, its transform goes into its vertices."""
    item = part.item.copy()
    bpy.context.scene.collection.objects.link(item)
    item.animation_data_clear()
    item.constraints.clear()
    item.hide_viewport = False
    item.data = _finished_mesh(item)
    item.modifiers.clear()
    local = puppet.from_world @ standing @ part.rest
    item.parent, item.parent_type, item.matrix_parent_inverse = puppet.rig, "OBJECT", Matrix()
    if part.bone:
        bone = puppet.rig.data.bones[part.bone]
        item.parent_type, item.parent_bone = "BONE", bone.name
        item.matrix_parent_inverse = Matrix.Translation((0, -bone.length, 0))
        local = np.linalg.inv(np.array(bone.matrix_local)) @ local
    elif _is_skinned(part.item, target):
        item.modifiers.new("Armature", "ARMATURE").object = puppet.rig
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


@contextmanager
def borrowed_names(wanted: Sequence[tuple[bpy.types.ID, str, bpy.types.bpy_prop_collection]]) -> Iterator[None]:
    """Give each copy its name for a while. Exporters write names as they are, and ".001" would break a game's paths."""
    with ExitStack() as cleanup:
        for number, (copy, name, family) in enumerate(wanted):
            holder = family.get((name, None))
            if holder is not None and holder != copy:
                if holder.is_property_readonly("name"):
                    continue
                cleanup.callback(setattr, holder, "name", name)
                holder.name = f".m2m lent {number}"
            cleanup.callback(setattr, copy, "name", f".m2m copy {number}")
            copy.name = name
        yield


def uniform(scale: float) -> Array:
    return affine(np.eye(3) * scale)
