"""Putting a result, or the moment of a finding, in front of the animator."""

from __future__ import annotations

from collections.abc import Iterable

import bpy

from ...core.errors import UserError
from .. import preview
from ..animation.sampling import stand_at_start
from ..transfer.bake import play_alone


def show_action(
    target: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene, keeps_preview: bool = False
) -> None:
    """With `keeps_preview`, a preview that is paused goes on over it."""
    data = target.animation_data
    if data and data.use_tweak_mode:
        raise UserError(f'"{target.name}" is in NLA tweak mode. Leave it with Tab first.')
    if not keeps_preview:
        preview.stop(target)
    stand_at_start(target, scene)
    play_alone(target, action, keeps_preview)


def select_bones(rig: bpy.types.Object, names: Iterable[str]) -> None:
    """Only these, with the first active."""
    present = [name for name in names if name in rig.pose.bones]
    for bone in rig.pose.bones:
        # Blender 5.0 moved the selection from the bone to the pose bone.
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name in present
    if present:
        rig.data.bones.active = rig.data.bones[present[0]]
