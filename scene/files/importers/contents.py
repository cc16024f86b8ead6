"""What every reader returns. A reader fills the current scratch scene, and says what the actions are called."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import bpy

from ...animation.actions import bones_keyed
from ..paths import legible

_NAMELESS_TAKE = re.compile(r"(mixamo\.com|Take ?\d+|Scene|Unreal Take|Anim(ation)?(_\d+)?|)", re.IGNORECASE)


@dataclass(frozen=True)
class FileAction:
    rig: bpy.types.Object
    name: str  # as the file has it, without what Blender's importers add
    action: bpy.types.Action


@dataclass(frozen=True)
class Contents:
    file_actions: list[FileAction]
    fps: float  # the file's own rate
    keyed_at: float  # the rate the keys are timed for now


def armatures_in(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [rig for rig in scene.objects if rig.type == "ARMATURE"]


def fits(action: bpy.types.Action, rig: bpy.types.Object) -> bool:
    """Whether most of the bones that the action keys are the rig's."""
    keyed = bones_keyed(action)
    return 2 * sum(name in rig.data.bones for name in keyed) > len(keyed)


def named_after_file(file_actions: list[FileAction], path: Path) -> list[FileAction]:
    """A lone take called "mixamo.com" or "Take 001" is known to its user by the file's name."""
    if len({entry.name for entry in file_actions}) == 1 and _NAMELESS_TAKE.fullmatch(file_actions[0].name):
        return [FileAction(entry.rig, legible(path.stem), entry.action) for entry in file_actions]
    return file_actions
