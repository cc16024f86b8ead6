"""The owner of every listener, and the timer and handlers that drive them."""

from __future__ import annotations

import traceback
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ...core.errors import UserError
from .. import preview
from ..animation import stand_in
from ..preview import live_session
from ..viewport import following
from .keeping import kept_meanwhile
from .listener import Listener
from .port import Port

_INTERVAL = 0.002  # seconds between two looks at the ports

_listeners: dict[int, Listener] = {}  # by the target's session_uid
_notes: dict[int, str] = {}  # why a target stopped listening
_statuses: dict[int, tuple[Any, ...]] = {}  # what the panel last showed
_saving = ExitStack()  # open from before a save until after it
_is_tending = False


def listener_of(target: bpy.types.Object | None) -> Listener | None:
    return _listeners.get(target.session_uid) if target else None


def note(target: bpy.types.Object) -> str:
    return _notes.get(target.session_uid, "")


def start(target: bpy.types.Object, scene: bpy.types.Scene, number: int, network: bool) -> Listener:
    """A target that listens on this port already only goes live again."""
    preview.check_editable(target)
    listener, uid = listener_of(target), target.session_uid
    if listener is not None and listener.port.number == number:
        if listener.port.network == network:
            target.m2m.preview |= listener.source_uid is not None
            return listener
        _close(uid)
    for other in bpy.data.objects:
        if (theirs := listener_of(other)) and theirs.port.number == number:
            raise UserError(f'"{other.name}" listens on port {number} already, so choose another.')
    port = Port(number, network)
    stop(target)
    listener = _listeners[uid] = Listener(target, scene, port)
    live_session.streamed[uid] = listener.receiver.fps
    if not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick)
    return listener


def stop(target: bpy.types.Object, why: str = "") -> None:
    """Close the port, and give the target back. A take in progress is kept."""
    listener, _notes[target.session_uid] = _close(target.session_uid), why
    if listener is not None and listener.source_uid is not None and target.m2m.live:
        target.m2m.preview = target.m2m.live = False


def _close(uid: int) -> Listener | None:
    _statuses.pop(uid, None)
    live_session.streamed.pop(uid, None)
    if listener := _listeners.pop(uid, None):
        listener.port.close()
    return listener


def tend() -> None:
    """Read every port, and pose the targets with what has come."""
    global _is_tending
    if _is_tending or not _listeners:
        return
    _is_tending = True
    try:
        targets = {item.session_uid: item for item in bpy.data.objects if item.session_uid in _listeners}
        for uid, listener in list(_listeners.items()):
            scene = next((scene for scene in bpy.data.scenes if scene.session_uid == listener.scene_uid), None)
            if uid in targets and scene and targets[uid].users_collection:
                _guarded(listener, targets[uid], scene)
            else:
                _close(uid)
    finally:
        _is_tending = False


def _guarded(listener: Listener, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """An error would come again with every frame, so it ends the listening."""
    try:
        _tend(listener, target, scene)
    except Exception as error:
        if not isinstance(error, UserError):
            traceback.print_exc()
        stop(target, f"Listening has stopped. {error}")
    status = listener.receiver.signal, round(listener.receiver.rate), listener.countdown, listener.source_uid
    if _statuses.get(target.session_uid) != status or note(target):
        _statuses[target.session_uid] = status
        _redraw_sidebars()


def _tend(listener: Listener, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    listener.read()
    if not preview.is_free() or scene != bpy.context.scene:
        return
    setup = target.m2m
    if listener.source_uid is not None and not (setup.live and _uid(setup.source) == listener.source_uid):
        _close(target.session_uid)  # the user has given the target something else to do
        preview.refresh(target)
        _redraw_sidebars()
        return
    if not preview.recording(target) and listener.needs_set_up() and not _is_user_busy():
        listener.set_up(target, scene)
        if not setup.preview:
            raise UserError(preview.note(target))
        if not bpy.app.background:
            bpy.ops.ed.undo_push(message="Listen")
    with preview.guarded(target):
        if listener.drive(target, preview.live_session_of(target)) and target == scene.m2m.target:
            following.keep_up(scene)


def _uid(item: bpy.types.Object | None) -> int | None:
    return item.session_uid if item and item.users_collection else None


def _is_user_busy() -> bool:
    """Building a rig changes the window's scene for a moment, which must not happen under a drag or a bake."""
    windows = bpy.context.window_manager.windows
    return any(item.bl_idname.startswith(("TRANSFORM", "M2M")) for window in windows for item in window.modal_operators)


def _redraw_sidebars() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type == "UI":
                    region.tag_redraw()


def _tick() -> float | None:
    tend()
    return _INTERVAL if _listeners else None


@persistent
def _after_frame(scene: bpy.types.Scene, *_: Any) -> None:
    """With no window there are no timers, so a script sets the pace."""
    if bpy.app.background and scene == bpy.context.scene and not stand_in.is_evaluating():
        tend()


@persistent
def _close_all(*_: Any) -> None:
    for uid in list(_listeners):
        _close(uid)
    _notes.clear()


@persistent
def _before_save(*_: Any) -> None:
    for target in [item for item in bpy.data.objects if item.type == "ARMATURE"]:
        if (session := preview.recording(target)) and session.transfer.recorded_frames > 1:
            _saving.enter_context(kept_meanwhile(session.transfer.take, target, session.scene()))


@persistent
def _after_save(*_: Any) -> None:
    _saving.close()


_HANDLERS = {
    "frame_change_post": _after_frame,
    "load_pre": _close_all,
    "save_pre": _before_save,
    "save_post": _after_save,
    "save_post_fail": _after_save,
}


def register() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).append(handler)


def unregister() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).remove(handler)
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    _close_all()
