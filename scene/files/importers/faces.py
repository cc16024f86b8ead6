"""A file's facial animation, moved into the action of the clip that it belongs to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import bpy

from ...animation import actions
from ...animation.bulk import gather
from ...people.shape_keys import curves_for, faces_of, value_path
from .contents import FileAction

_KEY_PARTS = (("co", 2, float), ("interpolation", 1, int), ("handle_left", 2, float), ("handle_right", 2, float))


def gather_faces(
    clips: Sequence[FileAction], takes_of: Callable[[bpy.types.Key], Mapping[bpy.types.Action, str]]
) -> None:
    """`takes_of` gives the actions that the importer made for some shape keys, with their clips' names."""
    emptied = set()
    for rig in {clip.rig for clip in clips}:
        by_name = {clip.name: clip.action for clip in clips if clip.rig == rig}
        for mesh in [item.data for item in faces_of(rig)]:
            data = mesh.shape_keys.animation_data
            for action, name in takes_of(mesh.shape_keys).items():
                if name not in by_name:
                    continue
                for shape, curve in curves_for(mesh.shape_keys, action).items():
                    move_curve(curve, by_name[name], rig, value_path(rig, mesh, shape))
                emptied.add(action)
                if data and data.action == action:
                    data.action = None
    bpy.data.batch_remove([action for action in emptied if not actions.curves_of(action)])


def move_curve(curve: bpy.types.FCurve, action: bpy.types.Action, rig: bpy.types.Object, data_path: str) -> None:
    made = actions.ensure_curve(action, rig, data_path, 0)
    made.keyframe_points.add(len(curve.keyframe_points))
    for name, width, kind in _KEY_PARTS:
        made.keyframe_points.foreach_set(name, gather(curve.keyframe_points, name, width, kind).ravel().tolist())
    made.update()
    holder = curve.id_data
    strips = [strip for layer in holder.layers for strip in layer.strips] if actions.HAS_SLOTS else []
    for owner in [bag for strip in strips for bag in strip.channelbags] or [holder]:
        if curve in list(owner.fcurves):
            owner.fcurves.remove(curve)
            return
