"""Poses as Blender itself evaluates them, scale and all. What an export holds, and what it is checked against."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.rig import check_size
from ...core.skeleton import Array
from ..actions import assign
from ..channels import Keys, write_rows
from ..sampling import frame_range, stand_at_start, unkeyed_rows
from ..stand_in import stand_in


def world_poses(rig: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene) -> dict[str, Array]:
    """Each bone's world matrix on every frame of the action, `(frames, 4, 4)`. The rig is not touched."""
    first, last = frame_range(rig, action, scene)
    count = round(last - first) + 1
    check_size(action.name, count, len(rig.data.bones))
    rows = unkeyed_rows(rig, Keys(rig, action))
    poses = np.empty((count, len(rig.data.bones), 4, 4), np.float32)
    with stand_in(rig, scene) as copy:
        write_rows(copy.rig, rows[np.argsort(copy.order)])
        stand_at_start(copy.rig, scene)
        data = copy.rig.animation_data or copy.rig.animation_data_create()
        data.use_tweak_mode = data.use_nla = False
        data.action_influence, data.action_blend_type = 1, "REPLACE"
        assign(copy.rig, action)
        for frame in range(count):
            placement, bones = copy.pose_at(min(first + frame, last))
            poses[frame] = placement @ bones
    if not np.isfinite(poses).all():
        raise UserError(f'"{action.name}" puts "{rig.name}" in a pose that is not a number.')
    return dict(zip(rig.data.bones.keys(), poses.swapaxes(0, 1), strict=True))
