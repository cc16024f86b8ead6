"""Putting a clip in front of the animator: both rigs play it, over its frames."""

from __future__ import annotations

from contextlib import suppress

import bpy

from ...core.errors import UserError
from .. import preview
from ..animation.actions import rate_of, scene_fps
from ..animation.bake_record import record_of
from ..animation.sampling import frame_range, playing_action
from ..review.showing import show_action
from ..transfer.bake import play_alone
from ..transfer.inputs import missing
from ..viewport.placing import move_clear
from . import results, rows, sources, staleness, switching
from . import state as states
from .rows import Row


def row_chosen(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """`active_clip` was set."""
    if states.is_writing():
        return
    setup, before = target.m2m, getattr(rows.open_row(target), "name", None)
    if not 0 <= setup.active_clip < len(setup.clips) or target.library:
        rows.mark_open(target, before)
        return
    name, switching.last_use[target.session_uid] = setup.clips[setup.active_clip].name, switching.Use.LIST
    if setup.live:
        setup.live = False
    if name != before or sources.needs_reading(setup.clips[name]):
        switching.open_clip(target, name, scene)
    row = setup.clips[name]
    row.is_picked = True
    show(row, scene)
    if (screen := bpy.context.screen) and not (bpy.app.background or screen.is_animation_playing):
        bpy.ops.screen.animation_play()


def follow_choice(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """A source or an action was chosen. Only an animator who works in the sidebar expects the scene to follow."""
    if states.is_writing() or bpy.app.background or not switching.is_in_use_as(target, switching.Use.LIST):
        return
    if row := rows.open_row(target):
        show(row, scene)
    else:
        move_clear(target)


def show(row: Row, scene: bpy.types.Scene) -> None:
    """The open row's result or, where that is missing or out of date, its preview."""
    target, setup = row.id_data, row.id_data.m2m
    if target.animation_data and target.animation_data.use_tweak_mode:
        return
    previews = not (row.is_fixed or missing(target)) and (setup.preview or _needs_preview(row, scene))
    with preview.paused():
        _play_source(target)
        if row.action:
            show_action(target, row.action, scene, keeps_preview=previews)
        elif playing_action(target) in {other.action for other in setup.clips if other.action and not other.is_fixed}:
            target.animation_data.action = None  # or the Review panel would speak of another clip
    if not bpy.app.background:
        move_clear(target)
    if previews and not setup.preview:
        setup.preview = True
    with suppress(UserError):
        first, last = map(round, row.action.frame_range) if row.action and not setup.preview else _frames(target, scene)
        _play_over(scene, first, last)
        scene.frame_set(first)


def follow_speed(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """The clip that is being watched got longer or shorter."""
    is_watched = target.m2m.preview and scene.use_preview_range and switching.is_in_use_as(target, switching.Use.LIST)
    if is_watched and not states.is_writing():
        with suppress(UserError):
            _play_over(scene, *_frames(target, scene))


def _play_over(scene: bpy.types.Scene, first: int, last: int) -> None:
    scene.use_preview_range = True
    scene.frame_preview_start, scene.frame_preview_end = first, last
    scene.frame_preview_start = first  # Blender holds it below the end that it had


def _needs_preview(row: Row, scene: bpy.types.Scene) -> bool:
    """A result that was edited by hand is shown though it is stale. A live take only stands in for a result."""
    is_edited = row.action and not record_of(row.action).live and results.is_edited(row.action)
    return staleness.Survey().is_stale(row, scene) and not is_edited


def _play_source(target: bpy.types.Object) -> None:
    """Unless that would upset NLA strips."""
    source, action = target.m2m.source, target.m2m.source_action
    if source is None or action is None or source.library or source.type != "ARMATURE":
        return
    data = source.animation_data
    if not (data and (data.use_tweak_mode or any(not track.mute for track in data.nla_tracks))):
        play_alone(source, action)


def _frames(target: bpy.types.Object, scene: bpy.types.Scene) -> tuple[int, int]:
    """Those that a bake would have."""
    setup, delivery = target.m2m, target.m2m.delivery
    if setup.source is None:
        raise UserError("Choose a source armature.")
    start, end = frame_range(setup.source, setup.source_action, scene)
    rate = (setup.source_fps or rate_of(setup.source_action, scene)) * setup.speed
    first, last = round(start), round(start) + round((end - start) * scene_fps(scene) / rate)
    return (max(first, delivery.frame_start), min(last, delivery.frame_end)) if delivery.use_range else (first, last)
