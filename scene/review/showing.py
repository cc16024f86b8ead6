"""Putting a result, or the moment of a finding, in front of the animator."""

from __future__ import annotations

from collections.abc import Iterable

import bpy

from ...core.errors import UserError
from .. import preview
from ..animation.bake_record import record_of
from ..animation.sampling import stand_at_start
from ..transfer.bake import play_alone


def show_action(target: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene) -> None:
    data = target.animation_data
    if data and data.use_tweak_mode:
        raise UserError(f'"{target.name}" is in NLA tweak mode. Leave it with Tab first.')
    preview.stop(target)
    stand_at_start(target, scene)
    play_alone(target, action)


def chosen_clip(target: bpy.types.Object) -> bpy.types.PropertyGroup | None:
    delivery = target.m2m.delivery
    return delivery.clips[delivery.active_clip] if 0 <= delivery.active_clip < len(delivery.clips) else None


def show_chosen_clip(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    clip, data = chosen_clip(target), target.animation_data
    if clip is not None and clip.action is not None and not (data and data.use_tweak_mode):
        show_action(target, clip.action, scene)
        _show_source(target, clip.action)
        if scene.use_preview_range:
            loop_over(clip.action, scene)
        scene.frame_set(round(clip.action.frame_range[0]))


def _show_source(target: bpy.types.Object, result: bpy.types.Action) -> None:
    """The source plays the same clip beside it, unless that would upset NLA strips."""
    source, record = target.m2m.source, record_of(result)
    if source is None or source.library or record.source != source.name:
        return
    played, data = bpy.data.actions.get(record.action), source.animation_data
    if played and not (data and (data.use_tweak_mode or any(not track.mute for track in data.nla_tracks))):
        play_alone(source, played)


def loop_over(action: bpy.types.Action, scene: bpy.types.Scene) -> None:
    """Set the preview range, which leaves the scene's own range alone."""
    first, last = map(round, action.frame_range)
    scene.use_preview_range = True
    scene.frame_preview_start, scene.frame_preview_end = first, last


def select_bones(rig: bpy.types.Object, names: Iterable[str]) -> None:
    """Only these, with the first active."""
    present = [name for name in names if name in rig.pose.bones]
    for bone in rig.pose.bones:
        # Blender 5.0 moved the selection from the bone to the pose bone.
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name in present
    if present:
        rig.data.bones.active = rig.data.bones[present[0]]
