"""The clips that the export list chooses."""

from __future__ import annotations

import bpy

from ...core.errors import UserError
from ...core.settings import LoopMode
from .exporters.clips import ChosenClip, exported_name


def chosen_clip(
    target: bpy.types.Object, action: bpy.types.Action, name: str = "", loop: str = LoopMode.AUTO, fps: float = 0.0
) -> ChosenClip:
    """What the user has said of the action as an example holds for it as a clip."""
    for example in target.m2m.examples:
        if example.action == action and not example.use_range and loop == LoopMode.AUTO:
            loop = example.loop
        if example.action == action:
            fps = example.fps or fps
    return ChosenClip(action, name or action.name, LoopMode(loop), fps)


def ticked_clips(target: bpy.types.Object) -> list[ChosenClip]:
    rows = [row for row in target.m2m_export.clips if row.use and row.action]
    clips = [chosen_clip(target, row.action, row.label.strip(), row.loop) for row in rows]
    names = [exported_name(clip.name) for clip in clips]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f'Two clips in the list are named "{twice[0]}", so rename one.')
    return clips
