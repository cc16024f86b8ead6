"""A target's list of clips to export: its bakes, and its own actions."""

from __future__ import annotations

import bpy

from ...core.errors import UserError
from ..review.verdicts import bakes_of
from ..setup.examples import fitting_actions
from .exporters.clips import ChosenClip, exported_name


def unlisted(target: bpy.types.Object, actions: list[bpy.types.Action]) -> list[bpy.types.Action]:
    listed = {row.action for row in target.m2m_export.clips}
    return [action for action in actions if action not in listed]


def fill_list(target: bpy.types.Object) -> int:
    """Add the bakes, ticked, and the character's own actions, not ticked. Returns how many were new."""
    rows = target.m2m_export.clips
    before = len(rows)
    for actions, use in ((bakes_of(target), True), (fitting_actions(target), False)):
        for action in unlisted(target, actions):
            row = rows.add()
            row.action, row.use = action, use
    return len(rows) - before


def chosen_clip(
    target: bpy.types.Object, action: bpy.types.Action, name: str = "", loop: str = "AUTO", fps: float = 0.0
) -> ChosenClip:
    """What the user has said of the action as an example holds for it as a clip."""
    for example in target.m2m.examples:
        if example.action == action and not example.use_range and loop == "AUTO":
            loop = example.loop
        if example.action == action:
            fps = example.fps or fps
    return ChosenClip(action, name or action.name, loop, fps)


def ticked_clips(target: bpy.types.Object) -> list[ChosenClip]:
    rows = [row for row in target.m2m_export.clips if row.use and row.action]
    clips = [chosen_clip(target, row.action, row.label.strip(), row.loop) for row in rows]
    names = [exported_name(clip.name) for clip in clips]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f'Two clips in the list are named "{twice[0]}", so rename one.')
    return clips
