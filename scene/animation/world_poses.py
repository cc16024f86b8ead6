"""Poses as Blender itself evaluates them, scale and all. What an export holds, and what it is checked against."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths.arrays import Array
from ...core.rig.armature import check_size
from .channels import Keys
from .sampling import frame_range, playing_action, stand_at_start, unkeyed_rows
from .stand_in import stand_in


def world_poses(
    rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene, step: float = 1.0
) -> dict[str, Array]:
    """Each bone's world matrix `(frames, 4, 4)` of one action, or else of all that it plays, every `step` frames."""
    name, rows = (action or rig).name, unkeyed_rows(rig, Keys(rig, action or playing_action(rig)))
    with stand_in(rig, scene) as copy:
        copy.set_pose(rows)
        stand_at_start(copy.rig, scene)
        copy.play(action)
        first, last = frame_range(rig if action else copy.rig, action, scene)
        count = round((last - first) / step) + 1
        if step != 1 and count > 1:  # a cycle must still end on its last pose
            step = (last - first) / (count - 1)
        check_size(name, count, len(rig.data.bones))
        poses = np.empty((count, len(rig.data.bones), 4, 4), np.float32)
        for frame in range(count):
            placement, bones = copy.pose_at(min(first + frame * step, last))
            poses[frame] = placement @ bones
    if not np.isfinite(poses).all():
        raise UserError(f'"{name}" puts "{rig.name}" in a pose that is not a number.')
    return dict(zip(rig.data.bones.keys(), poses.swapaxes(0, 1), strict=True))
