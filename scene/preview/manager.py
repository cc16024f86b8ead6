"""The owner of every preview: it starts, updates, pauses and stops them. `handlers` connects it to Blender."""

from __future__ import annotations

import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import bpy

from ...core.errors import UserError
from ...core.steps import Steps
from ..clips.sharing import separate_corrections
from . import stash
from .live_session import LiveSession
from .session import Change, Session, State

_PATIENCE = 0.5  # seconds that a window may freeze before the work goes on with progress and Esc
_LOCK_MARK = "m2m_locked_interface"


class Manager:
    def __init__(self) -> None:
        self.sessions: dict[int, Session] = {}  # by the target's session_uid, which outlasts undo and renaming
        self.notes: dict[int, str] = {}  # why a target's preview is waiting, or has stopped
        self.alerts: list[str] = []  # errors that have yet to pop up
        self.just_settled: set[int] = set()  # sessions whose own change the present evaluation will report
        self.is_rendering = False
        self.saving = ExitStack()  # open from before a save until after it
        self._busy = self._pauses = 0  # how deep in `_working` and in `paused`
        self._is_switching = False
        self._counts = (0, 0)  # of objects and scenes, when copies were last looked for

    def is_suspended(self) -> bool:
        return self._busy > 0 or self._pauses > 0

    def is_busy(self) -> bool:
        """Whether what Blender reports now is the preview's own doing."""
        return self._busy > 0

    @contextmanager
    def _working(self) -> Iterator[None]:
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1

    @contextmanager
    def _without_refresh(self) -> Iterator[None]:
        """Inside, setting a property does not refresh the preview."""
        self._is_switching = True
        try:
            yield
        finally:
            self._is_switching = False

    def _switch(self, target: bpy.types.Object, on: bool) -> None:
        with self._without_refresh():
            target.m2m.preview = on

    def running(self) -> list[tuple[Session, bpy.types.Object]]:
        found = []
        for session in list(self.sessions.values()):
            if (target := session.target()) is not None:
                found.append((session, target))
            else:
                del self.sessions[session.uid]
                self._lock_interfaces()
        return found

    def refresh(self, target: bpy.types.Object) -> None:
        if self._is_switching:
            return
        session = self.sessions.get(target.session_uid)
        if not target.m2m.preview:
            if session or stash.is_held(target):
                self.stop(target, layer=None if self.is_suspended() else bpy.context.view_layer)
        elif session is None or session.is_live != target.m2m.live:
            self._start(target)
        else:
            session.notice(Change.CERTAIN)
            target.update_tag(refresh={"OBJECT"})

    def _start(self, target: bpy.types.Object) -> None:
        self.notes.pop(target.session_uid, None)
        scenes = target.users_scene
        if target.type != "ARMATURE" or not scenes:
            self.stop(target, f'"{target.name}" is not an armature in a scene.')
            return
        if not self.is_suspended():
            with self._working():
                bpy.context.view_layer.update()  # or earlier edits would be reported afterwards, and sampled twice
        session = self.adopt(target, bpy.context.scene if bpy.context.scene in scenes else scenes[0])
        if not self.is_suspended():
            with self.guarded(target):
                self.settle(session, target, session.scene())
                if not (session.is_ready or session.state is State.DEFERRED):
                    self.stop(target, self.notes[session.uid])

    def adopt(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Session:
        """A new session for a target whose Preview is on."""
        if earlier := self.sessions.get(target.session_uid):
            self._end(earlier, target)
        session = self.sessions[target.session_uid] = (LiveSession if target.m2m.live else Session)(target, scene)
        self._lock_interfaces()
        self._counts = (0, 0)
        return session

    def stop(self, target: bpy.types.Object, note: str = "", layer: bpy.types.ViewLayer | None = None) -> None:
        """Turn the preview off, and give the target its own action and pose."""
        self.notes[target.session_uid] = note
        with self._working():
            if session := self.sessions.pop(target.session_uid, None):
                self._end(session, target, layer)
            stash.release(target, layer)
            self._switch(target, False)
            self._lock_interfaces()

    def _end(self, session: Session, target: bpy.types.Object, layer: bpy.types.ViewLayer | None = None) -> None:
        with self._working():
            with self._without_refresh():
                session.take_keys(target, session.scene())
            session.release(target, layer)
            if isinstance(session, LiveSession) and (take := session.end_take(target, session.scene())):
                self.notes[session.uid] = (
                    f'{self.notes.get(session.uid, "")} The take was kept as "{take.name}".'.strip()
                )

    def stop_overruled(self, target: bpy.types.Object) -> None:
        held, data = target.m2m.held_action, target.animation_data
        cause = "entered NLA tweak mode" if data.use_tweak_mode else f'was given the action "{data.action.name}"'
        kept = f' Its earlier action, "{held.name}", is still in the file.' if held and held != data.action else ""
        self.stop(target, f'The preview stopped when "{target.name}" {cause}.{"" if data.use_tweak_mode else kept}')

    def stop_strays(self, items: list[bpy.types.Object]) -> None:
        """Duplicates of a previewed rig, and rigs in a file that was saved automatically during a preview."""
        for item in items:
            is_stray = item.type == "ARMATURE" and item.session_uid not in self.sessions and item.library is None
            if is_stray and (item.m2m.preview or stash.is_held(item)):
                with self._without_refresh():
                    stash.copy_action(item, [target for _, target in self.running()])
                self.stop(item)
                separate_corrections(item)  # the original's may be open in the editors

    def stop_copies(self) -> None:
        """Blender reports no object that was copied along with its scene, or into one that is not shown."""
        if (counts := (len(bpy.data.objects), len(bpy.data.scenes))) != self._counts:
            self._counts = counts
            self.stop_strays(list(bpy.data.objects))
            self._lock_interfaces()

    @contextmanager
    def guarded(self, target: bpy.types.Object) -> Iterator[None]:
        """An error would come again on every frame, so it ends the preview."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, UserError):
                traceback.print_exc()
            self.alerts.append(f"The preview stopped: {error}")
            self.stop(target, self.alerts[-1])

    def settle(
        self, session: Session, target: bpy.types.Object, scene: bpy.types.Scene, may_defer: bool = True
    ) -> None:
        """Take in whatever has changed."""
        if stash.is_overruled(target):
            # Exporters assign actions and then put back what they found, so only tweak mode ends the preview at once.
            if target.animation_data.use_tweak_mode:
                self.stop_overruled(target)
            else:
                session.step_aside(target)
            return
        session.step_back_in()
        may_defer = may_defer and not bpy.app.background
        if session.state is State.DEFERRED and may_defer:
            return
        deadline = time.monotonic() + _PATIENCE
        with closing(self._settle_steps(session, target, scene)) as steps:
            for _ in steps:
                if may_defer and time.monotonic() > deadline:
                    session.state = State.DEFERRED
                    stash.detach_corrections(target)
                    break

    def _settle_steps(self, session: Session, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[None]:
        """A set-up that cannot work gives the target back, and the preview waits for it to be mended."""
        with self._working():
            session.look(target, scene)
            if session.is_stale or (session.is_ready and not stash.is_held(target)):
                try:
                    yield from session.update_steps(target, scene)
                    self.notes.pop(session.uid, None)
                except UserError as error:
                    session.wait(target)
                    self.notes[session.uid] = str(error)
                source = target.m2m.source
                if source and (upstream := self.sessions.get(source.session_uid)) and upstream.can_show(source):
                    upstream.show(source, scene)
            elif session.is_ready and target.mode != "EDIT":
                stash.hold(target, scene)

    def catch_up_steps(self) -> Steps[None]:
        """The updates that were put off. Closing it early turns that preview off."""
        for session, target in self.running():
            if session.state is State.DEFERRED:
                try:
                    with self.guarded(target):
                        yield from self._settle_steps(session, target, session.scene())
                except GeneratorExit:
                    self.stop(target)
                    raise

    def recording(self, target: bpy.types.Object) -> LiveSession | None:
        session = self.sessions.get(target.session_uid)
        return session if isinstance(session, LiveSession) and session.recording else None

    def start_recording(self, target: bpy.types.Object) -> None:
        setup = target.m2m
        before = setup.live, setup.preview
        setup.live = setup.preview = True
        session = self.sessions.get(target.session_uid)
        if session is not None:
            self.settle(session, target, session.scene(), may_defer=False)
        if not isinstance(session, LiveSession) or not session.is_ready:
            note = self.notes.get(target.session_uid, "")
            setup.live, setup.preview = before
            raise UserError(note)
        session.record()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Inside, every target has its own action and pose."""
        if not self._pauses:
            for session, target in self.running():
                session.take_keys(target, session.scene())
                if stash.is_overruled(target):
                    self.stop_overruled(target)
                else:
                    session.release(target)
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            for session, target in () if self._pauses else self.running():
                with self.guarded(target):
                    session.look(target, session.scene())
                    if session.is_ready and not session.is_stale:
                        session.resume(target, session.scene())
                    target.update_tag(refresh={"OBJECT"})

    @contextmanager
    def left_out_of_file(self) -> Iterator[None]:
        """Inside, the file holds no trace of a preview."""
        self.stop_strays(list(bpy.data.objects))
        with self.paused():
            self._show_switches(False)
            try:
                yield
            finally:
                self._show_switches(True)

    def _show_switches(self, on: bool) -> None:
        for _, target in self.running():
            self._switch(target, on)
        self._lock_interfaces(on)

    def _lock_interfaces(self, wanted: bool = True) -> None:
        """A render poses the target from another thread, which can crash Blender unless Lock Interface is on."""
        targets = filter(None, (session.target() for session in self.sessions.values() if wanted))
        previewed = {scene.session_uid for target in targets for scene in target.users_scene}
        for scene in bpy.data.scenes:
            if scene.session_uid in previewed and not scene.render.use_lock_interface and scene.library is None:
                scene.render.use_lock_interface = scene[_LOCK_MARK] = True
            elif scene.session_uid not in previewed and _LOCK_MARK in scene:
                scene.render.use_lock_interface = False
                del scene[_LOCK_MARK]

    def after_undo(self) -> None:
        """Undo has put back each target's switch together with what was held. The sessions follow."""
        for session, target in self.running():
            session.undone()
            if not target.m2m.preview:
                self.stop(target)
        for scene in bpy.data.scenes:
            for item in scene.objects:
                if item.type == "ARMATURE" and item.m2m.preview:
                    kept = self.sessions.get(item.session_uid)
                    if kept is None or kept.is_live != item.m2m.live:
                        self.adopt(item, scene)
                    item.update_tag(refresh={"OBJECT"})
        self._lock_interfaces()

    def stop_all(self) -> None:
        for _, target in self.running():
            self.stop(target)
        self.stop_strays(list(bpy.data.objects))
        self._lock_interfaces()
        self.notes.clear()
        self.alerts.clear()


previews = Manager()
