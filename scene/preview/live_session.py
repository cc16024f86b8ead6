"""The preview of a source that is posed or streamed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import bpy

from ...core.errors import UserError
from ...core.steps import Steps
from ..animation.actions import scene_fps
from ..animation.mechanism import rest_of
from ..live.intake import SourcePose
from ..transfer.live import LiveTransfer
from .session import Change, Session, State, is_playing

_LOOK_INTERVAL = 0.25  # seconds
_MOST_CAUGHT_UP = 30  # live frames fed at once after a stall; the rest of a longer one is left out of the take

# The frame rate of each target whose frames come from a listener, and not by the clock. By its session_uid.
streamed: dict[int, float] = {}


class LiveSession(Session):
    """Follows the source's pose, one frame at a time."""

    is_live = True

    def __init__(self, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
        super().__init__(target, scene)
        self.transfer = LiveTransfer()
        self.recording = False
        self._source_rest: Any = None
        self._fed_until = self._looked_at = 0.0  # on the clock
        self._fed_on: int | None = None  # the scene's frame, if any was fed since the preview or the take started

    def undone(self) -> None:
        self._shown = None
        self.notice(Change.POSSIBLE)  # undoing a pose set by hand must not start the take again

    def needs_care(self, target: bpy.types.Object) -> bool:
        # A stream updates the source on every frame, and comparing a control rig that often would drop frames.
        keeps_time = self.uid in streamed or not bpy.app.background
        is_too_soon = keeps_time and time.monotonic() < self._looked_at + _LOOK_INTERVAL
        if self.change is Change.POSSIBLE and is_too_soon:
            return self.state is State.ASIDE
        return super().needs_care(target)

    def _source_changed(self, setup: Any) -> bool:
        self._looked_at = time.monotonic()
        source = setup.source if setup.source and setup.source.type == "ARMATURE" else None
        before, self._source_rest = self._source_rest, source and rest_of(source)
        self.source_watch.compared = {source.session_uid} if source else set()
        return bool(before != self._source_rest)

    def _prepare_steps(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[None]:
        source = target.m2m.source
        is_posed_by_blender = source and self.uid not in streamed
        if is_posed_by_blender and (source.hide_viewport or source.name not in bpy.context.view_layer.objects):
            raise UserError(f'Blender does not pose "{source.name}" while it is disabled in viewports or excluded.')
        yield from self.transfer.start_steps(target, scene, streamed.get(self.uid))
        self._frame, self._fed_until = scene.frame_current, time.monotonic()

    def show(self, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
        with self._posing(target):
            self.transfer.show(target)

    def work_ahead(self, seconds: float) -> bool:
        return False

    def feed_frame(self, target: bpy.types.Object, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        """The scene has changed frame. Frames that playback dropped are made up for, so that a take keeps time."""
        passed = int(scene.frame_current - self._frame)
        if scene.frame_current == self._fed_on:
            # Mocap receivers set the current frame again for each packet. That takes no time.
            if not is_playing():
                self._feed_by_clock(target, scene, depsgraph)
            return
        self._frame, self._fed_until = scene.frame_current, time.monotonic()
        self._feed(target, depsgraph, passed if 1 < passed <= _MOST_CAUGHT_UP else 1)

    def feed_due(self, target: bpy.types.Object, scene: bpy.types.Scene) -> float:
        """The scene stands still, so the clock sets the pace. Returns the seconds until the next frame is due."""
        self._feed_by_clock(target, scene)
        return max(0.0, self._fed_until + 1 / scene_fps(scene) - time.monotonic())

    def _feed_by_clock(
        self, target: bpy.types.Object, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None = None
    ) -> None:
        interval = 1 / scene_fps(scene)
        if due := int((time.monotonic() - self._fed_until) / interval):
            self._fed_until += due * interval
            self._feed(target, depsgraph or bpy.context.evaluated_depsgraph_get(), min(due, _MOST_CAUGHT_UP))

    def _feed(self, target: bpy.types.Object, depsgraph: bpy.types.Depsgraph, frames: int) -> None:
        source = target.m2m.source
        if source is not None and source.mode != "EDIT" and self.uid not in streamed:
            self._fed_on = depsgraph.scene.frame_current
            self.follow(target, [self.transfer.read(source.evaluated_get(depsgraph))] * frames)

    def follow(self, target: bpy.types.Object, poses: Sequence[SourcePose]) -> None:
        """Solve these frames, of which there is at least one, and show the last."""
        recorded = self.transfer.recorded_frames
        self.transfer.push(target, poses)
        for pose in poses:
            if self.transfer.hear(pose.face):
                self.notice(Change.CERTAIN)
        self.show(target, self.scene())
        if self.recording and self.transfer.recorded_frames == recorded:
            raise UserError("the take is full, or the set-up now keys other channels.")

    def record(self) -> None:
        self.recording, self._fed_on = True, None
        self.transfer.record(True)

    def end_take(self, target: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Action | None:
        """The target's action, if any of the take was recorded. The performance becomes a clip."""
        from ..live.keeping import keep_take  # the list of clips is built on the preview

        if not self.recording:
            return None
        self.recording = False
        self.transfer.record(False)
        take, self.transfer.take = self.transfer.take, None
        return keep_take(take, target, scene)[0] if take and len(take) > 1 else None
