"""View Follows: the viewports move along with the target, and can still be turned, panned and zoomed."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np
from bpy.app.handlers import persistent

from ...core.maths.arrays import Array
from ..animation import stand_in
from . import framing, picking
from .figures import Figure, body_points, can_be_drawn

_ROOM = 0.2  # to move in, as a share of the rigs' extent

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


def frame_rigs(context: bpy.types.Context) -> None:
    """Fit the target and the source, wherever that is drawn, into the screen's viewports."""
    settings, target = context.scene.m2m, context.scene.m2m.target
    if bpy.app.background or not (context.screen and can_be_drawn(target) and can_be_drawn(target.m2m.source)):
        return
    for area in (area for area in context.screen.areas if area.type == "VIEW_3D"):
        region = next(region for region in area.regions if region.type == "WINDOW")
        if region.data.view_perspective != "CAMERA":
            beside = picking.kept_beside(target, region) if settings.side_by_side else None
            points = np.concatenate([body_points(figure) for figure in picking.figures_of(target, beside).values()])
            framing.frame(points + _ROOM * (points - points.mean(axis=0)), area, region)


@persistent
def _after_frame(scene: bpy.types.Scene, depsgraph: Any) -> None:
    if not (stand_in.is_evaluating() or depsgraph.mode == "RENDER"):
        keep_up(scene)


def keep_up(scene: bpy.types.Scene) -> None:
    """Move the views as far as the target has gone."""
    if (middle := _middle(scene)) is None:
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
