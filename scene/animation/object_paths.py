"""Where an object is on each frame."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.maths.arrays import Array
from .armatures import world_matrix
from .sampling import moves_by_itself
from .stand_in import evaluated_alone


def world_positions(item: bpy.types.Object, scene: bpy.types.Scene, frames: Array) -> Array:
    """(frames, 3), whatever moves it: keys, a parent, constraints or drivers."""
    if not moves_by_itself(item):
        return np.tile(world_matrix(item)[:3, 3], (len(frames), 1))
    with evaluated_alone(item, scene) as at_frame:
        return np.array([at_frame(frame).matrix_world.translation[:] for frame in frames.tolist()])
