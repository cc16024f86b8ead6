"""The shape keys' animation in an export."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.maths.arrays import Array
from ...animation.sampling import frame_range
from ...people.performance import ShapeValues, shape_values
from .meshes import CarriedMesh

Faces = dict[str, ShapeValues]  # by clip. Here a mesh goes by the name of its object, as in the file
_SAME = 1e-4


def sample_face(
    target: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene, sampled: int, count: int
) -> ShapeValues:
    """On the `sampled` frames of a clip. A loop that was closed has `count` frames, and ends as it starts."""
    frames = np.linspace(*frame_range(target, action, scene), sampled)
    return {at: np.resize(values, count) for at, values in shape_values(target, action, scene, frames).items()}


def on_objects(faces: Faces, counts: Mapping[str, int], meshes: Sequence[CarriedMesh]) -> Faces:
    """Every clip keys every shape that any does. An engine would leave the last clip's smile on."""
    keyed = dict.fromkeys(at for face in faces.values() for at in face)
    return {
        clip: {
            (carried.item.name, shape): face.get((mesh, shape), np.zeros(counts[clip], np.float32))
            for carried in meshes
            for mesh, shape in keyed
            if carried.item.data.name == mesh
        }
        for clip, face in faces.items()
    }


def lost_shapes(wanted: Faces, read: Faces) -> list[str]:
    """Those that move, and that the file does not hold. One that it holds must play as it went in."""
    lost = []
    for clip, face in wanted.items():
        for at, values in face.items():
            if (found := read.get(clip, {}).get(at)) is None:
                lost += [at[1]] * bool(values.any())
            elif not _is_same(found, values):
                raise UserError(f'The export changed the shape key "{at[1]}" in "{clip}", so nothing was written.')
    return list(dict.fromkeys(lost))


def _is_same(first: Array, second: Array) -> bool:
    return first.shape == second.shape and bool(np.abs(first - second).max() < _SAME)
