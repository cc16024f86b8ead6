"""A robot's shapes as Blender's meshes."""

from __future__ import annotations

from pathlib import Path

import bmesh
import bpy
import numpy as np

from ....core.errors import UserError
from ....core.maths.arrays import Array
from ....core.robot.collada import read_collada
from ....core.robot.description import Form, Shape, point_in
from ....core.robot.xml_file import is_file
from ...animation.bulk import gather
from ..paths import check_readable, legible
from ..scratch import run_file_operator

_AS_WRITTEN = {"forward_axis": "Y", "up_axis": "Z"}
_IMPORTERS = {
    ".stl": ("wm.stl_import", _AS_WRITTEN),
    ".obj": ("wm.obj_import", _AS_WRITTEN),
    ".ply": ("wm.ply_import", _AS_WRITTEN),
    ".glb": ("import_scene.gltf", {}),
    ".gltf": ("import_scene.gltf", {}),
}
_SEGMENTS = 24
Pieces = list[tuple[bpy.types.Mesh, Array]]  # each with its place in the shape, (4, 4)


class MeshFiles:
    """Reads each file once, in the current scratch scene. Only the meshes stay."""

    def __init__(self) -> None:
        self._read: dict[Path, Pieces] = {}

    def pieces(self, shape: Shape) -> Pieces:
        if shape.file is None:
            return [(_primitive(shape), np.diag([*shape.size, 1]) if shape.form == Form.MESH else np.eye(4))]
        if shape.file not in self._read:
            self._read[shape.file] = _read_file(shape.file)
        return [(mesh, np.diag([*shape.size, 1]) @ place) for mesh, place in self._read[shape.file]]

    def vertices(self, shape: Shape) -> Array:
        """Of a mesh, as its file has them."""
        if shape.file is None:
            if shape.vertices is None or not len(shape.vertices):
                raise UserError("A collision mesh has neither a file nor vertices.")
            return shape.vertices
        if not is_file(shape.file):
            raise UserError(
                f'The collision mesh "{shape.file.name}" is missing. It was looked for in "{shape.file.parent}".'
            )
        self.pieces(shape)
        found = self._read[shape.file]
        return np.vstack(
            [point_in(place, gather(mesh.attributes["position"].data, "vector", 3)) for mesh, place in found]
        )


def _read_file(path: Path) -> Pieces:
    suffix, name = path.suffix.lower(), legible(path.stem)
    if suffix not in (*_IMPORTERS, ".dae"):
        raise UserError(f'The mesh "{path.name}" is not STL, OBJ, PLY, COLLADA or glTF.')
    if not is_file(path):
        raise UserError(f'There is no file "{path}".')
    check_readable(path)
    pieces: Pieces = []
    if suffix == ".dae":
        for points, triangles in read_collada(path):
            pieces.append((bpy.data.meshes.new(name), np.eye(4)))
            pieces[-1][0].from_pydata(points.tolist(), [], triangles.tolist())
            pieces[-1][0].validate()
    else:
        known, (operator, options) = set(bpy.context.scene.objects), _IMPORTERS[suffix]
        run_file_operator(operator, f'The mesh "{path.name}" cannot be read', filepath=str(path), **options)
        bpy.context.view_layer.update()
        made = [item for item in bpy.context.scene.objects if item not in known]
        pieces = [(item.data, np.array(item.matrix_world)) for item in made if item.type == "MESH"]
        bpy.data.batch_remove(made)
    if not (pieces := [piece for piece in pieces if len(piece[0].vertices)]):
        raise UserError(f'The mesh "{path.name}" has no vertices.')
    return pieces


def _primitive(shape: Shape) -> bpy.types.Mesh:
    built, size = bmesh.new(), np.abs(shape.size)
    if shape.vertices is not None:
        bmesh.ops.convex_hull(built, input=[built.verts.new(point) for point in shape.vertices.tolist()])
        size = np.ones(3)
    elif shape.form == Form.BOX:
        bmesh.ops.create_cube(built, size=2)
    elif shape.form == Form.CYLINDER:
        bmesh.ops.create_cone(built, cap_ends=True, segments=_SEGMENTS, radius1=1, radius2=1, depth=2)
    else:
        # With an odd number of rings none lies on the equator, where a capsule is drawn apart.
        bmesh.ops.create_uvsphere(built, u_segments=_SEGMENTS, v_segments=_SEGMENTS // 2 + 1, radius=1)
    mesh = bpy.data.meshes.new(shape.form.value)
    built.to_mesh(mesh)
    built.free()
    points = gather(mesh.vertices, "co", 3)
    points = points * size[0] + np.sign(points) * (0, 0, size[2]) if shape.form == Form.CAPSULE else points * size
    mesh.vertices.foreach_set("co", points.astype(np.float32).ravel())
    return mesh
