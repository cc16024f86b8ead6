"""A mesh as the height of the ground."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ...core.direction import Terrain
from ...core.errors import UserError
from ...core.maths.arrays import Array
from ..animation.armatures import gather
from ..animation.stand_in import evaluated_alone

_CELL = 0.02  # in leg lengths: fine enough for the edge of a step
_MOST_CELLS = 8192  # along a side. Only the memory of those that are walked on is ever touched


@dataclass(frozen=True, eq=False)
class _MeshTerrain(Terrain):
    """A cell's height is found when it is first asked for, since a walk covers little of a landscape."""

    known: Array
    tree: BVHTree
    top: float

    def at(self, places: Array) -> Array:
        cells, (rows, columns) = (places - self.corner) / self.spacing, self.heights.shape
        i, j = np.clip(cells.real, 0, rows - 1.001).astype(int), np.clip(cells.imag, 0, columns - 1.001).astype(int)
        corners = (i * columns + j).reshape(-1, 1) + (0, 1, columns, columns + 1)
        for cell in np.unique(corners[~self.known[corners]]).tolist():
            self.heights.flat[cell] = self._height(self.corner + self.spacing * complex(*divmod(cell, columns)))
            self.known[cell] = True
        return super().at(places)

    def _height(self, place: complex) -> float:
        """Of the uppermost surface or, over a hole or beside the mesh, of its nearest point."""
        hit = self.tree.ray_cast((place.real, place.imag, self.top), (0, 0, -1))[0]
        return float((hit or self.tree.find_nearest((place.real, place.imag, self.top))[0]).z)


def read_ground(ground: bpy.types.Object, scene: bpy.types.Scene, leg_length: float, upright: Array) -> Terrain:
    """With its modifiers, as it is on the scene's first frame."""
    if ground.type != "MESH":
        raise UserError(f'The ground "{ground.name}" is not a mesh.')
    if ground.mode == "EDIT":
        ground.update_from_editmode()
    with evaluated_alone(ground, scene) as at_frame:
        evaluated = at_frame(scene.frame_start)
        mesh, world = evaluated.data, np.array(evaluated.matrix_world)
        points = (gather(mesh.vertices, "co", 3) @ world[:3, :3].T + world[:3, 3]) @ upright.T
        triangles = gather(mesh.loop_triangles, "vertices", 3, np.int32)
    if not len(triangles) or not np.isfinite(points).all():
        raise UserError(f'The ground "{ground.name}" has no faces to stand on.')
    low, high = points.min(axis=0), points.max(axis=0)
    spacing = max(_CELL * leg_length, float((high - low)[:2].max()) / _MOST_CELLS)
    # Half a cell inside the rim, so that the outermost rays do not graze it.
    shape = np.maximum(((high - low)[:2] / spacing).astype(int), 2)
    return _MeshTerrain(
        complex(low[0], low[1]) + spacing * (0.5 + 0.5j),
        spacing,
        np.zeros(shape, np.float32),
        np.zeros(shape.prod(), bool),
        BVHTree.FromPolygons(points.tolist(), triangles.tolist(), all_triangles=True),
        float(high[2]) + spacing,
    )
