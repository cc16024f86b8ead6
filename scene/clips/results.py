"""A clip's result: whose it is, whether the animator has touched it, and putting a new bake in its place."""

from __future__ import annotations

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...core.errors import UserError
from ..animation import actions, bake_record
from ..animation.armatures import gather
from ..animation.bake_record import record_of
from ..animation.footfalls import are_footfalls_as_baked, copy_footfalls
from ..animation.sampling import playing_action
from ..files.importers.importing import unnumbered
from ..review import verdicts
from . import rows, sharing
from . import state as states
from .rows import Row

FIELD = re.compile(r"\{([^{}]*)\}")
_FIELDS = ("clip", "target", "file")


def result_of(row: Row, of_elders: set[bpy.types.Action] | None = None) -> bpy.types.Action | None:
    """The row's action, if it is a bake that was made for this rig. A duplicate lists its original's.

    A live take cannot be made again, so a bake takes its place on the row and leaves it in the file.
    """
    action = row.action
    if action is None or row.is_fixed or action.library or not bake_record.is_bake(action) or record_of(action).live:
        return None
    return None if action in (sharing.results_of_elders(row.id_data) if of_elders is None else of_elders) else action


def last_bake(target: bpy.types.Object) -> bpy.types.Action | None:
    """What Update Bake would rewrite."""
    row = rows.open_row(target)
    return result_of(row) if row else None


def is_edited(action: bpy.types.Action) -> bool:
    """Whether rewriting it would lose any of the animator's work. One that cannot tell counts as edited."""
    has_other_keys = record_of(action).digest != actions.keys_digest(action)
    return has_other_keys or any(map(_is_adjusted, actions.curves_of(action))) or not are_footfalls_as_baked(action)


def _is_adjusted(curve: bpy.types.FCurve) -> bool:
    """Selecting, hiding and folding curves is only looking at them."""
    group = curve.group
    return bool(
        curve.lock
        or curve.color_mode == "CUSTOM"
        or (group and (group.mute or group.lock or group.color_set != "DEFAULT"))
        or gather(curve.keyframe_points, "type", kind=np.int32).any()
    )


def names_digest(action: bpy.types.Action) -> str:
    """Changes when the action or one of its groups is renamed, a curve is regrouped, or a marker is edited."""
    groups = [curve.group.name if curve.group else "" for curve in actions.curves_of(action)]
    markers = [f"{marker.frame} {marker.name}" for marker in action.pose_markers]
    return hashlib.sha256("\n".join([action.name, *groups, *markers]).encode()).hexdigest()


def is_disposable(row: Row) -> bool:
    """Whether the result is still as a batch or Bake All left it, so that it can be renamed or deleted."""
    action = result_of(row)
    if action is None or row.names_digest != names_digest(action):
        return False
    # Another add-on's settings appear as an empty group as soon as its panel is drawn.
    properties = [value for key, value in action.items() if key not in (bake_record.PROPERTY, "m2m_review")]
    return not (
        action.asset_data
        or action.use_frame_range
        or action.use_cyclic
        or any(not hasattr(value, "to_dict") or len(value) for value in properties)
        or is_edited(action)
    )


def strips_of(action: bpy.types.Action) -> list[bpy.types.NlaStrip]:
    tracks = [track for item in bpy.data.objects if item.animation_data for track in item.animation_data.nla_tracks]
    return [strip for track in tracks for strip in track.strips if strip.action == action]


def rewrite(target: bpy.types.Object, earlier: bpy.types.Action, made: bpy.types.Action) -> None:
    """Give `earlier` the keys, footfalls, record and review of `made`, so that whatever uses it follows."""
    span = tuple(earlier.frame_range)
    whole = [strip for strip in strips_of(earlier) if (strip.action_frame_start, strip.action_frame_end) == span]
    actions.copy_curves(made, earlier, target)
    for strip in whole:
        strip.action_frame_start, strip.action_frame_end = earlier.frame_range
    copy_footfalls(made, earlier)
    replace(record_of(made), digest=actions.keys_digest(earlier)).store(earlier)
    verdicts.store(earlier, verdicts.findings_of(made), made.m2m_review.made_with)
    earlier.m2m_review.verdict = made.m2m_review.verdict
    earlier.update_tag()


def check_names(pattern: str) -> None:
    fields = FIELD.findall(pattern)
    if unknown := [field for field in fields if field not in _FIELDS]:
        raise UserError(f'The names "{pattern}" use {{{unknown[0]}}}, which is not {{clip}}, {{target}} or {{file}}.')
    if "clip" not in fields and "file" not in fields:
        raise UserError(f'The names "{pattern}" need {{clip}} or {{file}}, to tell the results apart.')


def result_name(target: bpy.types.Object, clip: str, file: str) -> str:
    """What the name pattern gives, cut to leave room for a number if it does not fit in 63 bytes."""
    fields = {"clip": clip, "target": target.name, "file": Path(file).stem or clip}
    name = FIELD.sub(lambda field: fields.get(field[1], field[0]), target.m2m.delivery.name_pattern)
    return name_stem(name) if len(name.encode()) > 63 else name


def wanted_name(row: Row) -> str:
    """A number that only tells two rows apart is no part of it."""
    return result_name(row.id_data, row.title if unnumbered(row.name) == unnumbered(row.title) else row.name, row.file)


def name_stem(name: str) -> str:
    return name.encode()[:59].decode(errors="ignore")


def give_name(row: Row) -> None:
    """A name that no other action has, so that Blender has no cause to rename one."""
    name, action = wanted_name(row), row.action
    numbered = (f"{name_stem(name)}.{number:03}" for number in range(1, len(bpy.data.actions) + 1))
    action.name = next(free for free in (name, *numbered) if bpy.data.actions.get(free, action) == action)
    row.names_digest = names_digest(action)


def replace_result(row: Row, action: bpy.types.Action) -> None:
    """Other clips that were joined to the row's result are joined to its new one."""
    earlier, row.action = row.action, action
    for other in row.id_data.m2m.clips if earlier else ():
        joins = {name: action for name in ("start_pose", "end_pose") if states.stored_value(other, name) == earlier}
        if joins and other != row:
            states.save(other, states.load(other) | joins)


def put_in_place(row: Row, made: bpy.types.Action, earlier: bpy.types.Action | None) -> None:
    """Make the bake the row's result: in the action `earlier`, or else as a new one."""
    target, is_named_here = row.id_data, earlier is None or is_disposable(row)
    if earlier is None:
        replace_result(row, made)
    else:
        rewrite(target, earlier, made)
        bpy.data.actions.remove(made)
    if is_named_here:
        give_name(row)
    if target.m2m.delivery.keep == "NLA" and not any(strip.id_data == target for strip in strips_of(row.action)):
        track = (target.animation_data or target.animation_data_create()).nla_tracks.new()
        track.name, track.mute = row.action.name, True
        track.strips.new(row.action.name, round(row.action.frame_range[0]), row.action)


def delete_if_unused(target: bpy.types.Object, action: bpy.types.Action) -> None:
    """For a disposable result whose row has gone. The preview must be paused."""
    data = target.animation_data
    for track in list(data.nla_tracks) if data else ():
        if track.mute and [strip.action for strip in track.strips] == [action]:
            data.nla_tracks.remove(track)
    if playing_action(target) == action and not data.use_tweak_mode:
        data.action = None
    if action.users == action.use_fake_user:
        bpy.data.actions.remove(action)
