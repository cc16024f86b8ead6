"""The live preview: starting, stopping and pausing it. `preview_events` connects it to Blender."""

from __future__ import annotations

import time
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager

import bpy

from ..core.errors import UserError
from ..core.steps import Steps
from . import held
from .preview_session import LiveSession, Session

_PATIENCE = 0.5  # seconds that a window may freeze before the work goes on with progress and Esc
_LOCK_MARK = "m2m_locked_interface"

sessions: dict[int, Session] = {}  # by the target's session_uid, which outlasts undo and renaming
notes: dict[int, str] = {}  # why a target's preview is waiting, or has stopped
alerts: list[str] = []  # errors that have yet to pop up
_busy = 0
_pauses = 0
_is_switching = False
_counts = (0, 0)


def is_suspended() -> bool:
    return _busy > 0 or _pauses > 0


def is_busy() -> bool:
    """Whether what Blender reports now is the preview's own doing."""
    return _busy > 0


@contextmanager
def _working() -> Iterator[None]:
    global _busy
    _busy += 1
    try:
        yield
    finally:
        _busy -= 1


@contextmanager
def _unheard() -> Iterator[None]:
    """Inside, setting a property does not refresh the preview."""
    global _is_switching
    _is_switching = True
    try:
        yield
    finally:
        _is_switching = False


def _switch(target: bpy.types.Object, on: bool) -> None:
    with _unheard():
        target.m2m.preview = on


def running() -> list[tuple[Session, bpy.types.Object]]:
    found = []
    for session in list(sessions.values()):
        if (target := session.target()) is not None:
            found.append((session, target))
        else:
            del sessions[session.uid]
            _lock_interfaces()
    return found


def refresh(target: bpy.types.Object) -> None:
    """Bring the target's preview in line with its set-up. A change shows when Blender next evaluates the scene."""
    if _is_switching:
        return
    session = sessions.get(target.session_uid)
    if not target.m2m.preview:
        if session or held.is_held(target):
            stop(target, layer=None if is_suspended() else bpy.context.view_layer)
    elif session is None or session.is_live != target.m2m.live:
        _start(target)
    else:
        session.stale = True
        target.update_tag(refresh={"OBJECT"})


def _start(target: bpy.types.Object) -> None:
    from . import preview_events

    notes.pop(target.session_uid, None)
    scenes = target.users_scene
    if target.type != "ARMATURE" or not scenes:
        stop(target, f'"{target.name}" is not an armature in a scene.')
        return
    if not is_suspended():
        with _working():
            bpy.context.view_layer.update()  # or earlier edits would be reported afterwards, and sampled twice
    session = adopt(target, bpy.context.scene if bpy.context.scene in scenes else scenes[0])
    preview_events.wake()
    if not is_suspended():
        with guarded(target):
            settle(session, target, session.scene())
            if not (session.ready or session.slow):
                stop(target, notes[session.uid])


def adopt(target: bpy.types.Object, scene: bpy.types.Scene) -> Session:
    """A new session for a target whose Preview is on."""
    if earlier := sessions.get(target.session_uid):
        _end(earlier, target)
    session = sessions[target.session_uid] = (LiveSession if target.m2m.live else Session)(target, scene)
    _lock_interfaces()
    global _counts
    _counts = (0, 0)
    return session


def stop(target: bpy.types.Object, note: str = "", layer: bpy.types.ViewLayer | None = None) -> None:
    """Turn the preview off, and give the target its own action and pose."""
    notes[target.session_uid] = note
    with _working():
        if session := sessions.pop(target.session_uid, None):
            _end(session, target, layer)
        held.release(target, layer)
        _switch(target, False)
        _lock_interfaces()


def _end(session: Session, target: bpy.types.Object, layer: bpy.types.ViewLayer | None = None) -> None:
    with _working():
        session.release(target, layer)
        if isinstance(session, LiveSession) and (take := session.end_take(target, session.scene())):
            notes[session.uid] = f'{notes.get(session.uid, "")} The take was kept as "{take.name}".'.strip()


def stop_overruled(target: bpy.types.Object) -> None:
    own, data = target.m2m.held_action, target.animation_data
    cause = "entered NLA tweak mode" if data.use_tweak_mode else f'was given the action "{data.action.name}"'
    kept = f' Its earlier action, "{own.name}", is still in the file.' if own and own != data.action else ""
    stop(target, f'The preview stopped when "{target.name}" {cause}.{"" if data.use_tweak_mode else kept}')


def stop_strays(items: list[bpy.types.Object]) -> None:
    """Duplicates of a previewed rig, and rigs in a file that was saved automatically during a preview."""
    for item in items:
        is_stray = item.type == "ARMATURE" and item.session_uid not in sessions and item.library is None
        if is_stray and (item.m2m.preview or held.is_held(item)):
            with _unheard():
                held.copy_action(item, [target for _, target in running()])
            stop(item)


def stop_copies() -> None:
    """Blender reports no object that was copied along with its scene, or into one that is not shown."""
    global _counts
    if (counts := (len(bpy.data.objects), len(bpy.data.scenes))) != _counts:
        _counts = counts
        stop_strays(list(bpy.data.objects))
        _lock_interfaces()


@contextmanager
def guarded(target: bpy.types.Object) -> Iterator[None]:
    """An error would come again on every frame, so it ends the preview."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, UserError):
            traceback.print_exc()
        alerts.append(f"The preview stopped: {error}")
        stop(target, alerts[-1])


def settle(session: Session, target: bpy.types.Object, scene: bpy.types.Scene, may_defer: bool = True) -> None:
    """Take in whatever has changed."""
    if held.is_overruled(target):
        # Exporters assign actions and then put back what they found, so only tweak mode ends the preview at once.
        if target.animation_data.use_tweak_mode:
            stop_overruled(target)
        else:
            session.step_aside(target)
        return
    session.stale, session.aside = session.stale or session.aside, False
    may_defer = may_defer and not bpy.app.background
    if session.slow and may_defer:
        return
    deadline = time.monotonic() + _PATIENCE
    with closing(_settle_steps(session, target, scene)) as steps:
        for _ in steps:
            if may_defer and time.monotonic() > deadline:
                session.slow = True
                break


def _settle_steps(session: Session, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[None]:
    """A set-up that cannot work gives the target back, and the preview waits for it to be mended."""
    with _working():
        session.look(target, scene)
        if session.stale or (session.ready and not held.is_held(target)):
            try:
                yield from session.update_steps(target, scene)
                notes.pop(session.uid, None)
            except UserError as error:
                session.stale = session.slow = False
                session.release(target)
                notes[session.uid] = str(error)
            source = target.m2m.source
            if source and (upstream := sessions.get(source.session_uid)) and can_show(upstream, source):
                upstream.show(source, scene)
        elif session.ready and target.mode != "EDIT":
            held.hold(target, scene)


def catch_up_steps() -> Steps[None]:
    """The updates that were put off. Closing it early turns that preview off."""
    for session, target in running():
        if session.slow:
            try:
                with guarded(target):
                    yield from _settle_steps(session, target, session.scene())
            except GeneratorExit:
                stop(target)
                raise


def recording(target: bpy.types.Object) -> LiveSession | None:
    session = sessions.get(target.session_uid)
    return session if isinstance(session, LiveSession) and session.recording else None


def start_recording(target: bpy.types.Object) -> None:
    setup = target.m2m
    before = setup.live, setup.preview
    setup.live = setup.preview = True
    session = sessions.get(target.session_uid)
    if session is not None:
        settle(session, target, session.scene(), may_defer=False)
    if not isinstance(session, LiveSession) or not session.ready:
        note = notes.get(target.session_uid, "")
        setup.live, setup.preview = before
        raise UserError(note)
    session.record()


def can_show(session: Session, target: bpy.types.Object) -> bool:
    return session.ready and not session.aside and target.mode != "EDIT"


@contextmanager
def paused() -> Iterator[None]:
    """Inside, every target has its own action and pose."""
    global _pauses
    if not _pauses:
        for session, target in running():
            if held.is_overruled(target):
                stop_overruled(target)
            else:
                session.release(target)
    _pauses += 1
    try:
        yield
    finally:
        _pauses -= 1
        for session, target in () if _pauses else running():
            with guarded(target):
                session.look(target, session.scene())
                if session.ready and not session.stale:
                    session.resume(target, session.scene())
                target.update_tag(refresh={"OBJECT"})


@contextmanager
def left_out_of_file() -> Iterator[None]:
    """Inside, the file holds no trace of a preview."""
    stop_strays(list(bpy.data.objects))
    with paused():
        _show_switches(False)
        try:
            yield
        finally:
            _show_switches(True)


def _show_switches(on: bool) -> None:
    for _, target in running():
        _switch(target, on)
    _lock_interfaces(on)


def _lock_interfaces(wanted: bool = True) -> None:
    """A render poses the target from another thread, which can crash Blender unless Lock Interface is on."""
    targets = filter(None, (session.target() for session in sessions.values() if wanted))
    previewed = {scene.session_uid for target in targets for scene in target.users_scene}
    for scene in bpy.data.scenes:
        if scene.session_uid in previewed and not scene.render.use_lock_interface and scene.library is None:
            scene.render.use_lock_interface = scene[_LOCK_MARK] = True
        elif scene.session_uid not in previewed and _LOCK_MARK in scene:
            scene.render.use_lock_interface = False
            del scene[_LOCK_MARK]


def after_undo() -> None:
    """Undo has put back each target's switch together with what was held. The sessions follow."""
    for session, target in running():
        session.undone()
        if not target.m2m.preview:
            stop(target)
    for scene in bpy.data.scenes:
        for item in scene.objects:
            if item.type == "ARMATURE" and item.m2m.preview:
                kept = sessions.get(item.session_uid)
                if kept is None or kept.is_live != item.m2m.live:
                    adopt(item, scene)
                item.update_tag(refresh={"OBJECT"})
    _lock_interfaces()


def stop_all() -> None:
    for _, target in running():
        stop(target)
    stop_strays(list(bpy.data.objects))
    _lock_interfaces()
    notes.clear()
    alerts.clear()
