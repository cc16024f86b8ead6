"""The copy of a character that Blender's exporters write, at rest: its bones and meshes, and no mechanism."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ....core.maths.arrays import Array
from ....core.maths.linear import split_linear
from ..plain_rig import BoneShape, affine, new_armature
from ..scratch import removed_afterwards, scratch_scene
from .clips import SampledClip
from .faces import Faces
from .meshes import CarriedMesh, copy_mesh
from .presets import Preset
from .skeleton import ExportSkeleton

ARMATURE_NAME = "Armature"


@dataclass(frozen=True, eq=False)
class Character:
    """What goes into a file, in the export's world: Z is up, and lengths are metres, or the rig's own for BVH."""

    target: bpy.types.Object
    standing: Array  # (4, 4): the target's object at rest
    skeleton: ExportSkeleton
    meshes: list[CarriedMesh]
    clips: list[SampledClip]
    fps: float
    preset: Preset
    tolerance: float  # in body sizes, for dropping keys. 0 keeps them all
    faces: Faces
    omitted_skin: str = ""  # the name of a skinned mesh that Animation Only leaves out


@dataclass(frozen=True, eq=False)
class ExportRig:
    """How the copy's armature object differs from format to format."""

    name: str
    placement: Array  # (4, 4): where it stands
    units_per_metre: float = 1.0
    is_root: bool = False  # the object stands in for the root bone


def uniform(scale: float) -> Array:
    return affine(np.eye(3) * scale)


def default_rig(character: Character) -> ExportRig:
    if not character.preset.for_engine:
        return ExportRig(character.target.name, character.standing)
    # Engines find nodes by name, and the root bone must not be taken for its object.
    is_taken = character.target.name.casefold() == character.skeleton.lineage(character.skeleton.hips)[0].casefold()
    return ExportRig(ARMATURE_NAME if is_taken else character.target.name, np.eye(4))


@contextmanager
def staged(character: Character, export_rig: ExportRig) -> Iterator[None]:
    """A scratch scene that holds the copy and nothing else."""
    skeleton, to_armature = (
        character.skeleton,
        np.linalg.inv(export_rig.placement) @ uniform(export_rig.units_per_metre),
    )
    left_out = skeleton.made_root if export_rig.is_root else None
    shapes = []
    for bone, parent in skeleton.parents.items():
        head, tail = (to_armature @ skeleton.ends(bone))[:3].T
        z_axis = split_linear((to_armature @ skeleton.rests[bone])[:3, :3])[0][:, 2]
        shapes.append(BoneShape(bone, None if parent == left_out else parent, head, tail, z_axis))
    with removed_afterwards(), scratch_scene(character.fps) as scratch:
        scratch.unit_settings.scale_length = 1 / export_rig.units_per_metre
        rig = new_armature(export_rig.name, [shape for shape in shapes if shape.name != left_out])
        rig.matrix_world = Matrix(export_rig.placement.tolist())
        names = [(rig, export_rig.name, bpy.data.objects), (scratch, "Scene", bpy.data.scenes)]
        for mesh in character.meshes:
            item = copy_mesh(mesh, rig, to_armature @ character.standing, character.preset.for_engine)
            for block in item.data.shape_keys.key_blocks if item.data.shape_keys else ():
                if any((mesh.item.name, block.name) in face for face in character.faces.values()):
                    block.value = 0  # the face at rest, wherever the playhead is
            names += [(item, mesh.item.name, bpy.data.objects), (item.data, mesh.item.data.name, bpy.data.meshes)]
        with _borrowed_names(names):
            yield


@contextmanager
def _borrowed_names(wanted: Sequence[tuple[bpy.types.ID, str, bpy.types.bpy_prop_collection]]) -> Iterator[None]:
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
