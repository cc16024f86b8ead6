"""Fitting points into the part of a viewport that nothing covers."""

from __future__ import annotations

from typing import NamedTuple

import bpy
import numpy as np

from ...core.maths.arrays import Array
from .figures import View

# Pixels at interface scale 1: the toolbar and the prompts at the left and bottom, the gizmos and header opposite.
_MARGINS = np.array([[100, 130], [-80, -110]])
_COMFORTABLE = 0.5  # the share of the viewport that the points should span before they are left unframed
_SENSOR = 72  # millimetres across a viewport's longer side


class Viewpoint(NamedTuple):
    """What `frame` changes."""

    region: int  # its address: the viewport may be closed in the meantime
    location: tuple[float, ...]
    distance: float
    perspective: str

    @classmethod
    def of(cls, region: bpy.types.Region) -> Viewpoint:
        view = region.data
        return cls(region.as_pointer(), tuple(view.view_location), view.view_distance, view.view_perspective)


def go_back(screen: bpy.types.Screen, before: Viewpoint, after: Viewpoint) -> None:
    """Undo a framing, unless the user has panned or zoomed since."""
    for region in (region for area in screen.areas for region in area.regions):
        if region.as_pointer() == after.region and region.data and Viewpoint.of(region) == after:
            region.data.view_location, region.data.view_distance, region.data.view_perspective = before[1:]


def free_size(area: bpy.types.Area, region: bpy.types.Region) -> Array:
    """The viewport's size less the sidebar that covers its right side."""
    sidebar = next(other for other in area.regions if other.type == "UI")
    covers = sidebar.width > 1 and region.x + region.width / 4 < sidebar.x < region.x + region.width
    return np.array([sidebar.x - region.x if covers else region.width, region.height], float)


def is_framed(points: Array, area: bpy.types.Area, region: bpy.types.Region) -> bool:
    shares = View.of(region).pixels(points) / free_size(area, region)
    return bool(((shares > 0) & (shares < 1)).all() and np.ptp(shares, axis=0).max() > _COMFORTABLE)


def frame(points: Array, area: bpy.types.Area, region: bpy.types.Region) -> None:
    """Move the view, without turning it, until the points just fit."""
    view, free = region.data, free_size(area, region)
    if view.view_perspective == "CAMERA":
        view.view_perspective = "PERSP"
    room = [[0, 0], free] + np.clip(_MARGINS * View.of(region).scale, -free / 4, free / 4)
    focal = max(region.width, region.height) * area.spaces.active.lens / _SENSOR
    low, high = (room - np.array([region.width, region.height]) / 2) / focal  # slopes of the room's edges
    axes, middle = np.array(view.view_rotation.to_matrix()), points.mean(axis=0)
    seen = (points - middle) @ axes
    nearer = seen[:, 2:] * (view.view_perspective == "PERSP")
    # The eye, at this distance and shifted sideways, must have every point between those slopes.
    least, most = (seen[:, :2] + high * nearer).max(axis=0), (seen[:, :2] + low * nearer).min(axis=0)
    view.view_distance = distance = float(((least - most) / (high - low)).max())
    view.view_location = middle + axes[:, :2] @ (least + most - (low + high) * distance) / 2
