"""A toy figure's mesh: one tapered capsule for each piece, skinned to its bone."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from .bodies import Body, Capsule, Colour

_AROUND = 16  # vertices in a ring
_RINGS = 5  # in each end


def _capsule(capsule: Capsule) -> tuple[Array, list[list[int]]]:
    """The vertices and faces around two spheres."""
    head, tail = np.asarray(capsule.shape.head, float), np.asarray(capsule.shape.tail, float)
    along, across, third = rot.from_6d(np.hstack([tail - head, (1, 0, 0)]))
    angles = np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)
    ring = np.outer(np.cos(angles), across * capsule.width) + np.outer(np.sin(angles), third)
    latitudes = np.linspace(0, 0.46 * np.pi, _RINGS)
    ends = (head, capsule.radii[0], -latitudes[::-1]), (tail, capsule.radii[1], latitudes)
    rings = [centre + radius * (np.cos(at) * ring + np.sin(at) * along) for centre, radius, ats in ends for at in ats]
    index = np.arange(len(rings) * _AROUND).reshape(-1, _AROUND)
    beside = np.roll(index, -1, axis=1)
    sides = np.stack([index[:-1], beside[:-1], beside[1:], index[1:]], axis=-1).reshape(-1, 4)
    return np.concatenate(rings), [*sides.tolist(), index[0, ::-1].tolist(), index[-1].tolist()]


def shader_of(material: bpy.types.Material) -> bpy.types.Node:
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def new_material(name: str, colour: Colour) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = (*colour, 1), 0.7
    if material.node_tree is None:  # from Blender 5.0 on every material has one
        material.use_nodes = True
    shader = shader_of(material)
    shader.inputs["Base Color"].default_value = material.diffuse_color
    shader.inputs["Roughness"].default_value = material.roughness
    return material


def new_skin(body: Body, rig: bpy.types.Object) -> bpy.types.Object:
    colours = list(dict.fromkeys(capsule.colour for capsule in body.capsules))
    points, faces, paints, members = [], [], [], []
    for number, capsule in enumerate(body.capsules):
        capsule_points, capsule_faces = _capsule(capsule)
        first = number * len(capsule_points)
        points += capsule_points.tolist()
        faces += [[first + corner for corner in face] for face in capsule_faces]
        paints += [colours.index(capsule.colour)] * len(capsule_faces)
        members.append((capsule.shape.name, range(first, len(points))))
    mesh = bpy.data.meshes.new(f"{body.name} Body")
    mesh.from_pydata(points, [], faces, shade_flat=False)
    for colour in colours:
        mesh.materials.append(new_material(body.name, colour))
    mesh.polygons.foreach_set("material_index", paints)
    skin = bpy.data.objects.new(mesh.name, mesh)
    for bone, vertices in members:
        (skin.vertex_groups.get(bone) or skin.vertex_groups.new(name=bone)).add(vertices, 1, "REPLACE")
    skin.parent = rig
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    return skin
