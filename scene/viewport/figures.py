"""Rigs as the viewport overlay draws them and the pointer picks them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import bpy
import numpy as np
from mathutils import Matrix

from ...core.maths.arrays import Array
from ...core.viewport import hit_test
from ...core.viewport.bone_ends import joined_up
from ..animation.armatures import gather, pose_order
from ..animation.sampling import has_mechanism

_REACH = 12.0  # pixels, at interface scale 1: how near the pointer has to be
_SHAPE_HANDICAP = 4.0  # pixels: a bone's own line wins over a neighbour's custom shape that crosses it


@dataclass(frozen=True)
class View:
    """A viewport's projection."""

    matrix: Array
    size: tuple[int, int]
    scale: float  # of the interface

    @classmethod
    def of(cls, region: bpy.types.Region) -> View:
        scale = bpy.context.preferences.system.ui_scale or 1.0
        return cls(np.array(region.data.perspective_matrix), (region.width, region.height), scale)

    def pixels(self, points: Array) -> Array:
        return hit_test.project(points, self.matrix, self.size)


@dataclass(frozen=True)
class Shape:
    mesh: bpy.types.Mesh
    points: Array  # (count, 3), in the world

    @property
    def edges(self) -> Array:
        return gather(self.mesh.edges, "vertices", 2, np.int32)

    def distance(self, view: View, pointer: Array, reach: float, handicap: float) -> float:
        """To its nearest edge. Over one of its faces, the pointer is just within reach."""
        pixels = view.pixels(self.points)
        if (pointer < pixels.min(axis=0) - reach).any() or (pointer > pixels.max(axis=0) + reach).any():
            return np.inf
        to_edge = handicap + float(hit_test.distances(pixels[self.edges], pointer).min())
        triangles = gather(self.mesh.loop_triangles, "vertices", 3, np.int32)
        return min(to_edge, reach) if hit_test.covers(pixels[triangles], pointer) else to_edge


@dataclass(frozen=True)
class Figure:
    """A rig's current pose. Holds Blender data, so it must not outlive the event it was made for."""

    rig: bpy.types.Object
    index: dict[str, int]
    parents: Array
    ends: Array  # (bones, 2, 3): the lines that stand for the bones, in the armature's space
    true_ends: Array  # the same for their heads and tails, which Blender draws
    placement: Array  # (4, 4): from there to where it is drawn

    @classmethod
    def of(cls, rig: bpy.types.Object) -> Figure:
        # The original's pose is copied back from this one only when Blender's own window evaluated it.
        rig = rig.evaluated_get(bpy.context.view_layer.depsgraph or bpy.context.evaluated_depsgraph_get())
        order, bones = pose_order(rig), rig.data.bones
        ends = np.stack([gather(rig.pose.bones, end, 3)[order] for end in ("head", "tail")], axis=1)
        index = {name: number for number, name in enumerate(bones.keys())}
        parents = np.array([index[bone.parent.name] if bone.parent else -1 for bone in bones])
        # A rig with constraints was built in Blender, and its hierarchy is not its anatomy.
        drawn = ends if has_mechanism(rig) else joined_up(ends, parents)
        return cls(rig, index, parents, drawn, ends, np.array(rig.matrix_world))

    def moved(self, matrix: Array) -> Figure:
        return replace(self, placement=matrix @ self.placement)

    def lines(self, names: list[str]) -> Array:
        """(bones, 2, 3) in the world."""
        return _transformed(self.ends[[self.index[name] for name in names]], self.placement)

    def gaps(self, names: list[str]) -> Array:
        """Lines (count, 2, 3) that join these bones to their parents, so that they read as one body."""
        bones = np.array([self.index[name] for name in names])
        bones = bones[np.isin(self.parents[bones], bones)]
        is_root_control = (self.parents < 0) & ~gather(self.rig.data.bones, "use_deform", kind=bool)[:, 0]
        bones = bones[~is_root_control[self.parents[bones]]]
        return _transformed(np.stack([self.ends[self.parents[bones], 1], self.ends[bones, 0]], axis=1), self.placement)

    def shown(self, deforming_only: bool = False) -> list[str]:
        """The bones on offer: those Blender shows, or the deforming ones whether hidden or not."""
        bones = list(self.rig.original.pose.bones)
        chosen = [bone for bone in bones if (bone.bone.use_deform if deforming_only else _is_visible(bone))]
        return [bone.name for bone in chosen or bones]

    def shape(self, name: str) -> Shape | None:
        """A bone's custom shape."""
        bone = self.rig.pose.bones[name]
        widget = bone.custom_shape and bone.custom_shape.original
        if not (widget and widget.type == "MESH" and widget.data.edges and self.rig.data.show_bone_custom_shapes):
            return None
        scale = bone.custom_shape_scale_xyz * (bone.bone.length if bone.use_custom_shape_bone_size else 1.0)
        shape = Matrix.LocRotScale(bone.custom_shape_translation, bone.custom_shape_rotation_euler, scale)
        matrix = self.placement @ np.array((bone.custom_shape_transform or bone).matrix @ shape)
        return Shape(widget.data, _transformed(gather(widget.data.vertices, "co", 3), matrix))

    def near(self, names: list[str], view: View, pointer: Array) -> list[tuple[float, str]]:
        """The bones within reach of the pointer, each after its distance."""
        reach, handicap = _REACH * view.scale, _SHAPE_HANDICAP * view.scale
        to_drawn, to_true = (
            hit_test.bone_distances(view.pixels(figure.lines(names)), pointer)
            for figure in (self, replace(self, ends=self.true_ends))
        )
        found = []
        for name, distance, to_bone in zip(names, to_drawn, to_true, strict=True):
            if distance > handicap:  # try it as Blender draws it
                shape = self.shape(name)
                distance = min(
                    distance, shape.distance(view, pointer, reach, handicap) if shape else to_bone + handicap
                )
            if distance <= reach:
                found.append((float(distance), name))
        return found


def can_be_drawn(rig: bpy.types.Object | None) -> bool:
    """The pose of a rig in Edit Mode, or of one that Blender has not evaluated, lags behind its bones."""
    if rig is None or rig.type != "ARMATURE" or rig.mode == "EDIT" or rig.pose is None:
        return False
    return 0 < len(rig.pose.bones) == len(rig.data.bones)


def body_points(figure: Figure) -> Array:
    """(count, 3): the ends of the deforming bones as they are posed."""
    return figure.lines(figure.shown(deforming_only=True)).reshape(-1, 3)


def bounds(figure: Figure) -> Array:
    """(2, 3): the box around them."""
    points = body_points(figure)
    return np.stack([points.min(axis=0), points.max(axis=0)])


def size_of(box: Array) -> float:
    return max(float((box[1] - box[0]).max()), 1e-9)


def _is_visible(bone: bpy.types.PoseBone) -> bool:
    hidden = getattr(bone, "hide", bone.bone.hide)  # Blender 5 keeps it on the pose bone
    groups = bone.bone.collections
    return not hidden and (not groups or any(group.is_visible_effectively for group in groups))


def _transformed(points: Array, matrix: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]
