"""A source's expressions on the target's shape keys, as further properties for the preview and the bake to write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ...core.people.expressions import Shapes, drive, other_side
from ...core.rig.armature import Channels
from ..animation.actions import curves_of
from ..animation.bake_record import is_bake
from ..animation.channels import Property, read_property
from .shape_keys import by_shape, faces_of, pointers_of, shapes_of, split_value_path, value_path


@dataclass(frozen=True, eq=False)
class FaceLink:
    properties: tuple[Property, ...]
    gains: Array  # (expressions, properties)
    limits: Array  # (2, properties): the ends of each slider

    def values(self, weights: Array) -> Array:
        """(frames, properties), from (frames, expressions)."""
        return np.clip(weights @ self.gains, *self.limits).astype(np.float32)


def free_shapes(mesh: bpy.types.Mesh) -> Shapes:
    """Those that no driver holds."""
    shapes, data = shapes_of(mesh), mesh.shape_keys.animation_data
    driven = by_shape(data.drivers if data else ())
    return replace(shapes, names=[name for name in shapes.names if name not in driven])


def match_face(names: Sequence[str], target: bpy.types.Object, mirror: bool) -> tuple[list[tuple[str, str]], Array]:
    """The target's free shape keys, by mesh and name, and how much of each each expression brings."""
    meshes = {item.data.name: free_shapes(item.data) for item in faces_of(target)}
    gains = drive(list(map(other_side, names) if mirror else names), list(meshes.values()))
    return [(mesh, name) for mesh, shapes in meshes.items() for name in shapes.names], gains


def link_face(names: Sequence[str], target: bpy.types.Object, mirror: bool = False) -> FaceLink:
    """For expressions of these names. The target gets a pointer to each mesh that they move."""
    shapes, gains = match_face(names, target, mirror) if names else ([], np.zeros((0, 0)))
    meshes, used = {item.data.name: item.data for item in faces_of(target)} if names else {}, gains.any(axis=0)
    driven = [(meshes[mesh], name) for (mesh, name), is_used in zip(shapes, used, strict=True) if is_used]
    blocks = [mesh.shape_keys.key_blocks[name] for mesh, name in driven]
    return FaceLink(
        tuple(Property(value_path(target, mesh, name), 0, False, 0.0) for mesh, name in driven),
        gains[:, used],
        np.array([(block.slider_min, block.slider_max) for block in blocks]).reshape(-1, 2).T,
    )


@dataclass(frozen=True)
class FaceKeys:
    """Two are equal if they write the same."""

    properties: tuple[Property, ...]
    values: Array = field(compare=False)  # (frames, properties)
    digest: int = 0

    def added_to(self, channels: Channels, frames: slice) -> Channels:
        if not self.properties:
            return channels
        return replace(channels, properties=np.hstack([channels.properties, self.values[frames]]))


def face_keys(expressions: Mapping[str, Array], target: bpy.types.Object, frames: int) -> FaceKeys:
    """Shapes that only the target's other bakes key are put to rest, or they would keep the last one's value."""
    link = link_face(list(expressions), target, target.m2m.mirror)
    values = link.values(np.array(list(expressions.values())).reshape(len(expressions), frames).T)
    driven = {item.data_path for item in link.properties}
    stale = [Property(path, 0, False, 0.0) for path in _baked_paths(target) if path not in driven]
    values = np.pad(values, ((0, 0), (0, len(stale))))
    return FaceKeys((*link.properties, *stale), values, hash(values.tobytes()))


def _baked_paths(target: bpy.types.Object) -> list[str]:
    bakes = filter(is_bake, bpy.data.actions) if pointers_of(target) else ()
    paths = {curve.data_path for action in bakes for curve in curves_of(action)}
    return sorted(path for path in paths if split_value_path(path) and read_property(target, path, 0) is not None)
