"""The handlers and the timer that drive the preview. With no preview running, each returns at once."""

from __future__ import annotations

from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..animation import stand_in
from . import stash
from .live_session import LiveSession
from .manager import previews
from .session import Change, Session, State, is_dragging, is_playing

_AHEAD_PLAYING = 0.001  # seconds of solving ahead on each frame, so that no frame has a whole block to solve
_AHEAD_IDLE = 0.01  # and on each tick of the timer: short enough not to be felt
_IDLE_INTERVAL = 0.1


def _in_scene(scene: bpy.types.Scene) -> list[tuple[Session, bpy.types.Object]]:
    """Handlers fire for every scene, among them those made for sampling and for imports."""
    if not previews.sessions or previews.is_busy() or stand_in.is_evaluating():
        return []
    found = []
    for session, target in previews.running():
        if session.scene_uid == scene.session_uid or target.name in scene.objects:
            found.append((session, target))
    return found


def _notice_copies() -> None:
    """Never before an evaluation, which may be a new scene's first."""
    if previews.sessions and not (previews.is_suspended() or previews.is_rendering or stand_in.is_evaluating()):
        previews.stop_copies()


def _notice_pending_edits(scene: bpy.types.Scene, found: list[tuple[Session, bpy.types.Object]]) -> None:
    """An edit followed straight by a frame change is never reported. Only its kind can be read safely."""
    layer = bpy.context.view_layer
    depsgraph = layer.depsgraph if layer is not None and layer.id_data == scene else None
    if depsgraph is None:
        return
    keys, meshes = depsgraph.id_type_updated("ACTION"), depsgraph.id_type_updated("MESH")
    if keys or meshes or depsgraph.id_type_updated("OBJECT") or depsgraph.id_type_updated("ARMATURE"):
        for session, _ in found:
            session.notice(Change.POSSIBLE)
            session.forget(source=keys and not session.is_live, target=keys and not session.is_live)
            for uid in session.object_watches if keys or meshes else ():
                session.forget_object(uid)
            if meshes:
                session.skin_watch.note_updates(session.skin_watch.compared)


@persistent
def _before_frame(scene: bpy.types.Scene, *_: Any) -> None:
    if not (found := _in_scene(scene)):
        return
    if not previews.is_rendering:
        _notice_pending_edits(scene, found)
    for session, target in () if previews.is_suspended() else found:
        with previews.guarded(target):
            # Blender 4.2 crashes if what a new scene depends on changes before its first evaluation.
            may_settle = scene.session_uid in session.evaluated_in and not _is_render_thread()
            if may_settle:
                session.notice_put_off(at_once=not is_playing())
                session.take_keys(target, scene)
                if (session.is_posed or session.change) and not is_dragging():
                    session.follow_edits(target)
            if may_settle and (session.needs_care(target) or stash.is_overruled(target)):
                previews.settle(session, target, scene, may_defer=is_playing())
            if session.uid in previews.sessions and session.can_show(target):
                session.show(target, scene)
                session.work_ahead(_AHEAD_PLAYING)
            session.layer.note_pose(target)


@persistent
def _after_frame(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """Only now has the source its pose for this frame."""
    _notice_copies()
    for session, target in () if previews.is_suspended() or previews.is_rendering else _in_scene(scene):
        session.evaluated_in.add(scene.session_uid)
        session.layer.restore_pose(target)
        is_main_layer = depsgraph.view_layer == bpy.context.view_layer
        if isinstance(session, LiveSession) and is_main_layer and session.can_show(target):
            with previews.guarded(target):
                session.feed_frame(target, scene, depsgraph)


@persistent
def _before_update(scene: bpy.types.Scene, *_: Any) -> None:
    """A changed setting is shown here, so that Blender deforms the mesh once and not twice."""
    if previews.is_suspended() or previews.is_rendering:
        return
    for session, target in _in_scene(scene):
        with previews.guarded(target):
            session.take_keys(target, scene)
        if session.is_stale and session.uid in previews.sessions:
            with previews.guarded(target):
                previews.settle(session, target, scene)
            previews.just_settled.add(session.uid)
        session.layer.note_pose(target)


@persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if previews.is_busy() or stand_in.is_evaluating() or previews.is_rendering:
        return
    _notice_copies()
    rearranged = depsgraph.id_type_updated("SCENE") or depsgraph.id_type_updated("COLLECTION")
    if not (previews.sessions or rearranged):
        return
    blocks = [update.id.original for update in depsgraph.updates]
    updated = {block.session_uid for block in blocks}
    reshaped = {update.id.original.session_uid for update in depsgraph.updates if update.is_updated_geometry}
    if rearranged and not previews.is_suspended() and scene == bpy.context.scene:
        previews.stop_strays([block for block in blocks if isinstance(block, bpy.types.Object)])
        for _, target in previews.running():
            if not target.users_scene:  # deleted, but still pointed to
                previews.stop(target)
    for session, target in _in_scene(scene):
        session.evaluated_in.add(scene.session_uid)
        session.layer.restore_pose(target)
        source, target_watch = session.source_watch, session.target_watch
        session.forget(source=bool(updated & source.opaque), target=bool(updated & target_watch.opaque))
        for uid, watch in session.object_watches.items():
            if updated & watch.opaque or uid in reshaped:
                session.forget_object(uid)
            elif updated & watch.compared:
                session.notice(Change.POSSIBLE)
        compared = source.compared | target_watch.compared | session.skin_watch.compared
        if session.uid not in previews.just_settled and (rearranged or updated & compared):
            session.skin_watch.note_updates(updated)
            session.notice(Change.POSSIBLE)
        if not previews.is_suspended() and (session.needs_care(target) or stash.is_overruled(target)):
            with previews.guarded(target):
                previews.settle(session, target, scene)
        corrections = target.m2m.corrections
        if (
            corrections
            and corrections.session_uid in updated
            and session.can_show(target)
            and not previews.is_suspended()
        ):
            with previews.guarded(target):
                session.show_corrections(target, scene)
    previews.just_settled.clear()


def _is_render_thread() -> bool:
    return previews.is_rendering and bool(bpy.app.is_job_running("RENDER"))


@persistent
def _render_starts(scene: bpy.types.Scene, *_: Any) -> None:
    _notice_pending_edits(scene, _in_scene(scene))
    for _session, target in _in_scene(scene):
        stash.detach_corrections(target)
    previews.is_rendering = True


@persistent
def _render_ends(*_: Any) -> None:
    previews.is_rendering = False


@persistent
def _before_save(*_: Any) -> None:
    previews.saving.enter_context(previews.left_out_of_file())


@persistent
def _after_save(*_: Any) -> None:
    previews.saving.close()


@persistent
def _after_load(*_: Any) -> None:
    previews.sessions.clear()
    previews.stop_all()


def _mend_open_file() -> None:
    previews.stop_strays(list(bpy.data.objects))


@persistent
def _after_undo(*_: Any) -> None:
    stand_in.remove_leftovers()
    previews.after_undo()
    wake()


def wake() -> None:
    has_work = previews.sessions or previews.alerts
    if has_work and not bpy.app.background and not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick)


def _tick() -> float | None:
    """What no handler can do: use idle time, keep live input's pace, and talk to the user."""
    # A render's thread solves frames too, and only says that it has begun once it is running.
    if previews.is_suspended() or previews.is_rendering or bpy.app.is_job_running("RENDER"):
        return _IDLE_INTERVAL
    _notice_copies()
    wait = _IDLE_INTERVAL
    for session, target in _in_scene(bpy.context.scene):
        with previews.guarded(target):
            wait = min(wait, _tend(session, target, bpy.context.scene))
        _redraw_bands(session, bpy.context.scene)
    while previews.alerts:
        _pop_up(previews.alerts.pop(0))
    return wait if previews.sessions else None


def _tend(session: Session, target: bpy.types.Object, scene: bpy.types.Scene) -> float:
    """Returns the seconds until the session next needs the timer."""
    session.take_keys(target, scene)  # the timer can come between a key and the next evaluation
    session.notice_put_off()
    if session.can_show(target) and not (session.is_live or is_dragging()):
        stash.attach_corrections(target)
    if stash.is_overruled(target):
        previews.stop_overruled(target)
    elif session.state is State.DEFERRED:
        _hand_over(target)
    elif session.needs_care(target):
        previews.settle(session, target, scene)
        return _AHEAD_IDLE
    elif not session.can_show(target) or is_playing():
        pass
    elif isinstance(session, LiveSession):
        if session.recording:
            _redraw_sidebars()
        return session.feed_due(target, scene)
    elif session.work_ahead(_AHEAD_IDLE):
        return 0.0
    elif _shows_bands(scene) and session.transfer.work_on_bands(scene.frame_current, _AHEAD_IDLE):
        return _AHEAD_IDLE
    return _IDLE_INTERVAL


def _timelines() -> list[bpy.types.Area]:
    windows = bpy.context.window_manager.windows
    return [area for window in windows for area in window.screen.areas if area.type == "DOPESHEET_EDITOR"]


def _shows_bands(scene: bpy.types.Scene) -> bool:
    return bool(scene.m2m.show_bands and _timelines())


def _redraw_bands(session: Session, scene: bpy.types.Scene) -> None:
    if session.is_ready and not session.is_live and session.transfer.notes.has_news and _shows_bands(scene):
        session.transfer.notes.bands()
        for area in _timelines():
            area.tag_redraw()


def _redraw_sidebars() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type == "UI":
                    region.tag_redraw()


def _hand_over(target: bpy.types.Object) -> None:
    window = bpy.context.window_manager.windows[0]
    # The operator takes every event, so a drag of keys or of a rig has to end first.
    if not is_dragging():
        with bpy.context.temp_override(window=window):
            bpy.ops.m2m.prepare_preview("INVOKE_DEFAULT")


def _pop_up(text: str) -> None:
    manager = bpy.context.window_manager
    with bpy.context.temp_override(window=manager.windows[0]):
        manager.popup_menu(lambda menu, _: menu.layout.label(text=text), title="Motion2Motion", icon="ERROR")


_HANDLERS = {
    "frame_change_pre": _before_frame,
    "frame_change_post": _after_frame,
    "depsgraph_update_pre": _before_update,
    "depsgraph_update_post": _after_update,
    "render_init": _render_starts,
    "render_complete": _render_ends,
    "render_cancel": _render_ends,
    "save_pre": _before_save,
    "save_post": _after_save,
    "save_post_fail": _after_save,
    "load_post": _after_load,
    "undo_post": _after_undo,
    "redo_post": _after_undo,
}


def register() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).append(handler)
    if not bpy.app.background:
        bpy.app.timers.register(_mend_open_file)  # the file cannot be read while an add-on registers


def unregister() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).remove(handler)
    for timer in filter(bpy.app.timers.is_registered, (_tick, _mend_open_file)):
        bpy.app.timers.unregister(timer)
    previews.stop_all()
