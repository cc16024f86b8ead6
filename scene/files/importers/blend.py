"""Appending the rigs and actions of a .blend file."""

from __future__ import annotations

from pathlib import Path

import bpy

from ....core.errors import UserError
from ...animation.actions import scene_fps
from ..blend import find_libraries, is_open, located, unreadable
from ..scratch import NewData, remove_data
from .contents import Contents, FileAction, armatures_in, fits


def actions_among(rigs: list[bpy.types.Object], actions: dict[str, bpy.types.Action]) -> list[FileAction]:
    return [FileAction(rig, name, action) for rig in rigs for name, action in actions.items() if fits(action, rig)]


def read_blend(path: Path, scratch: bpy.types.Scene) -> Contents:
    """Append the file's armatures, with what they deform, and its actions."""
    if is_open(path):
        raise UserError(f'"{path.name}" is the file that is open, so its rigs are here already.')
    new, rigs_before = NewData(), [item for item in bpy.data.objects if item.type == "ARMATURE"]
    try:
        with bpy.data.libraries.load(str(path)) as (offered, appended):
            action_names = list(offered.actions)
            appended.actions, appended.scenes = list(offered.actions), list(offered.scenes)
            appended.objects = list(offered.objects)
    except (OSError, RuntimeError, ValueError) as error:
        raise unreadable(path) from error
    libraries = new.blocks(bpy.types.Library)
    links_here = any(is_open(found) for library in libraries if (found := located(path, library)))
    if not links_here:
        find_libraries(path, libraries)
    scenes = new.blocks(bpy.types.Scene)
    fps = scene_fps(max(scenes, key=lambda scene: len(armatures_in(scene))) if scenes else scratch)
    objects = {item for scene in scenes for item in scene.objects} or set(new.blocks(bpy.types.Object))
    rigs = {item for item in objects if item.type == "ARMATURE"}
    if links_here:
        # Blender crashes if it links from the file that is open. That file's rigs are here already.
        objects = rigs = {rig.copy() for rig in rigs_before}
    for item in objects:
        if item in rigs or item.find_armature() in rigs or (item.parent in rigs and item.type == "MESH"):
            scratch.collection.objects.link(item)
    remove_data(scenes)
    actions = {name: action for name, action in zip(action_names, appended.actions, strict=True) if action}
    return Contents(actions_among(armatures_in(scratch), actions), fps, fps)
