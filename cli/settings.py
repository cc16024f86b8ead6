"""`--set NAME=VALUE`"""

from __future__ import annotations

import argparse
import math

import bpy

from ..core.errors import UserError
from ..scene.animation.actions import clip_name
from ..scene.files.importers.importing import listed
from ..scene.setup.examples import fitting_actions

_NOT_SETTINGS = {
    "name",
    "format_version",
    "preview",
    "live",
    "held_state",
    "has_clip_list",
    "seniority",
    "directed_speed",
}
_SWITCHES = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_BONE_LISTS = ("feet", "excluded")
_POSES = ("start_pose", "end_pose")
BATCH_SETTINGS = ("batch_input", "batch_folder", "batch_filter", "add_pairs", "name_pattern", "keep", "report_path")


def is_set(name: str, options: argparse.Namespace) -> bool:
    return any(assignment.partition("=")[0].strip() == name for assignment in options.set)


def apply(target: bpy.types.Object, assignment: str) -> None:
    name, _, text = (part.strip() for part in assignment.partition("="))
    if name in _BONE_LISTS:
        _set_bones(target, name, text)
        return
    if name in _POSES:
        _set_pose(target, name, text)
        return
    setup = target.m2m
    owner = setup if name in setup.bl_rna.properties else setup.delivery
    field = owner.bl_rna.properties.get(name)
    if (
        field is None
        or name in _NOT_SETTINGS
        or name.startswith(("active_", "proposed_"))
        or field.type in ("POINTER", "COLLECTION")
    ):
        fields = (*setup.bl_rna.properties, *setup.delivery.bl_rna.properties)
        meant = [each.identifier for each in fields if each.name.casefold() == name.replace("_", " ").casefold()]
        raise UserError(
            f'There is no setting "{name}"'
            + (f': the panel\'s is "{meant[0]}" here.' if meant and field is None else ".")
        )
    value: str | float | bool | None = text
    if field.type == "ENUM":
        expected = listed([key.lower() for key in field.enum_items.keys()], "or")  # noqa: SIM118 (not a dict)
        value = text.upper() if text.upper() in field.enum_items else None
    elif field.type == "BOOLEAN":
        expected, value = "true or false", _SWITCHES.get(text.lower())
    elif field.type in ("INT", "FLOAT"):
        whole = field.type == "INT"
        expected = f"a {'whole ' * whole}number from {field.hard_min:g} to {field.hard_max:g}"
        try:
            number = int(text) if whole else float(text)
        except ValueError:
            number = math.nan
        value = number if field.hard_min - 1e-7 <= number <= field.hard_max + 1e-7 else None
    if value is None:
        raise UserError(f'The setting "{name}" takes {expected}, not "{text}".')
    setattr(owner, name, value)
    if name in ("frame_start", "frame_end"):
        owner.use_range = True


def _set_bones(target: bpy.types.Object, name: str, text: str) -> None:
    bones = [text] if text in target.data.bones else [part.strip() for part in text.split(",") if part.strip()]
    if unknown := [bone for bone in bones if bone not in target.data.bones]:
        raise UserError(f'The setting "{name}" takes bones of the target, which has no {listed(unknown, "or")}.')
    rows = getattr(target.m2m, name)
    rows.clear()
    for bone in bones:
        rows.add().bone = bone


def _set_pose(target: bpy.types.Object, name: str, text: str) -> None:
    """By the action's name, with or without a prefix such as "Armature|". Nothing clears it."""
    actions = [*fitting_actions(target, poses=True), *(row.action for row in target.m2m.clips if row.action)]
    named = [action for action in actions if action.name == text]
    named = named or [action for action in actions if clip_name(action).casefold() == text.casefold()]
    if text and not named:
        known = listed(list(dict.fromkeys(map(clip_name, actions))))
        raise UserError(f'The setting "{name}" takes an action of the target, which has {known}, and not "{text}".')
    setattr(target.m2m, name, named[0] if text else None)
