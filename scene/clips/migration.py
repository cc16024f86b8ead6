"""A set-up that was saved before there were clips, as a list of clips. What it stored stays where it was."""

from __future__ import annotations

import json
import re

import bpy

from ..animation import actions
from ..animation.bake_record import is_bake, record_of
from ..animation.sampling import playing_action
from ..review import verdicts
from . import results, rows, sharing
from . import state as states
from .staleness import Survey
from .state import State

# How a transfer behaved before these settings were there.
_AS_RELEASED = {"gait": "SOURCE", "follow_through": 0.0}


def mark_current(target: bpy.types.Object) -> None:
    """A default is not written to the file, and a later version must be able to read this one."""
    migrate(target)
    target.m2m.format_version, target.m2m.has_clip_list = target.m2m.format_version, True


def migrate(target: bpy.types.Object) -> None:
    setup = target.m2m
    if setup.has_clip_list or target.library or not setup.is_property_set("format_version"):
        return
    setup.has_clip_list = True
    with states.writing():
        for name, value in _AS_RELEASED.items():
            setattr(setup, name, value)
        _sort_out_corrections(target)
        scene, state = next(iter(target.users_scene), bpy.context.scene), states.read(target)
        batch = {item.action for item in setup.delivery.clips}
        last = setup.delivery.last_bake or playing_action(target)
        if setup.source and (states.is_directed(state) or setup.source_action or _is_of(last, state)):
            rows.settle(target).action = last if last not in batch and _is_of(last, state) else None
        for item in setup.delivery.clips:
            _add_batch_row(target, item, state, scene)
        _add_other_actions(target)
        if setup.delivery.clips:
            rows.fix_defaults(target, state)


def _is_of(action: bpy.types.Action | None, state: State) -> bool:
    """Whether it is a bake of this set-up's motion, as far as names tell. A name that is gone was changed."""
    record, played = record_of(action), rows.action_played(state.get("source"), state.get("source_action"))
    is_source = bpy.data.objects.get(record.source or "", state.get("source")) == state.get("source")
    return bool(record.source and is_source and bpy.data.actions.get(record.action, played) == played)


def _add_batch_row(
    target: bpy.types.Object, item: bpy.types.PropertyGroup, state: State, scene: bpy.types.Scene
) -> None:
    action, record = item.action, record_of(item.action)
    start = states.without(state, states.OF_FRAMES, ["source", "source_fps"] * bool(item.file))
    if played := None if item.file else bpy.data.actions.get(item.origin or record.action or item.label):
        start |= {"source_action": played, "source": bpy.data.objects.get(record.source or "") or state.get("source")}
    made_with = json.loads(action.m2m_review.made_with or "{}") if action else {}
    if made_with:
        start = states.without(start, list(made_with["settings"])) | made_with["settings"]
        fields = ("source_bone", "target_bone", "weight", "rotation_offset")
        start["pairs"] = [dict(zip(fields, pair, strict=False)) for pair in made_with["pairs"]]
    kept = {name: getattr(item, name) for name in ("file", "origin", "file_digest", "error", "skipped")}
    row = rows.add(target, item.label, _normalised(target, start), action=action, in_batch=True, **kept)
    row.is_fixed = bool(action) and not (item.file or played)
    row.origin = item.origin if item.file or not played else played.name
    row.carried, row.needs_proposal, row.paired_source = bool(item.mapping), not made_with, state.get("source")
    rows.set_overrides(row, set())
    if action and is_bake(action):
        if not action.library and record.digest is None and verdicts.digest(action) == item.digest:
            action["m2m_bake"]["digest"] = actions.keys_digest(action)
        row.names_digest = item.names_digest or results.names_digest(action) * _has_batch_name(target, item)
        row.baked_from = Survey().of_row(row, states.load(row), scene)


def _normalised(target: bpy.types.Object, state: State) -> State:
    """As `read` would give it: without initial values, and with Blender's precision."""
    before = states.read(target)
    states.write(target, {name: value for name, value in state.items() if value is not None})
    state = states.read(target)
    states.write(target, before)
    return state


def _has_batch_name(target: bpy.types.Object, item: bpy.types.PropertyGroup) -> bool:
    """Release 1 did not note the names that it gave, and made no markers."""
    name = results.result_name(target, item.label, item.file)
    pattern = rf"{re.escape(name)}|{re.escape(results.name_stem(name))}\.\d{{3}}"
    return bool(re.fullmatch(pattern, item.action.name)) and not item.action.pose_markers


def _add_other_actions(target: bpy.types.Object) -> None:
    """The rest of what an export held, under the names and in the order that it had."""
    clips, items = target.m2m.clips, [item for item in target.m2m_export.clips if item.action]
    for action in [item.action for item in items] or verdicts.bakes_of(target):
        if all(row.action != action for row in clips):
            rows.add(target, action.name.split("|")[-1], {}, action=action, is_fixed=True)
    for row in clips:
        row.use, row.label = not items, row.action.name if row.action else ""
    opened = getattr(rows.open_row(target), "name", None)
    for item in reversed(items):
        index = next(index for index, row in enumerate(clips) if row.action == item.action)
        clips[index].use, clips[index].export_loop = item.use, item.loop
        clips[index].label = item.label or item.action.name
        clips.move(index, 0)
    rows.mark_open(target, opened)


def _sort_out_corrections(target: bpy.types.Object) -> None:
    """Any action that was ever chosen as corrections was marked as if it had been made for that."""
    for action in bpy.data.actions:
        if actions.is_corrections(action) and "Corrections" not in action.name and not action.library:
            actions.unmark_corrections(action)
    for rig in sharing.rigs_with_set_ups():
        actions.mark_as_chosen_corrections(rig.m2m.corrections)
