"""View Follows: the viewports move along with the target, and can still be turned, panned and zoomed."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np
from bpy.app.handlers import persistent

from ...core.maths.arrays import Array
from ..animation import stand_in
from .figures import Figure, body_points, can_be_drawn

_seen: dict[int, Array] = {}  # the target's middle on the last frame, by its session_uid


def _views(scene: bpy.types.Scene) -> list[bpy.types.RegionView3D]:
    windows = [window for window in bpy.context.window_manager.windows if window.scene == scene]
    spaces = [area.spaces.active for window in windows for area in window.screen.areas if area.type == "VIEW_3D"]
    return [space.region_3d for space in spaces if space.region_3d.view_perspective != "CAMERA"]


def _middle(scene: bpy.types.Scene) -> Array | None:
    target = scene.m2m.target
    if not (scene.m2m.follow_view and can_be_drawn(target)) or scene != bpy.context.scene:
        return None
    middle = body_points(Figure.of(target)).mean(axis=0)
    return middle if np.isfinite(middle).all() else None


def start(context: bpy.types.Context) -> None:
    """Look at the target."""
    _seen.clear()
    if (middle := _middle(context.scene)) is not None:
        _seen[context.scene.m2m.target.session_uid] = middle
        for view in _views(context.scene):
            view.view_location = middle


@persistent
def _after_frame(scene: bpy.types.Scene, depsgraph: Any) -> None:
    if stand_in.is_evaluating() or depsgraph.mode == "RENDER" or (middle := _middle(scene)) is None:
        return
    uid = scene.m2m.target.session_uid
    step = (middle - _seen.get(uid, middle)) * (1, 1, 0)  # a view that bobs with each step is hard to watch
    _seen[uid] = middle
    for view in _views(scene):
        view.view_location = np.array(view.view_location) + step


def register() -> None:
    bpy.app.handlers.frame_change_post.append(_after_frame)


def unregister() -> None:
    bpy.app.handlers.frame_change_post.remove(_after_frame)
