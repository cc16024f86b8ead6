"""One target's running preview. Undo frees Blender's data, so a session keeps none."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from enum import Enum, IntEnum, auto
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.steps import Steps
from ..animation.actions import scene_fps
from ..animation.armatures import parent_matrix, world_matrix
from ..animation.channels import read_rows, write_rows
from ..animation.sampling import object_curves, stand_at_start
from ..transfer.corrections import Corrections
from ..transfer.direction import ground_of, objects_of
from ..transfer.transfer import Transfer
from . import edits, stash
from .change_detection import Watch
from .correcting import Layer
from .skin_watch import SkinWatch

_JUMP = 10  # frames: a longer step is a seek or the wrap of a loop, and says nothing of the direction of play
_CALM = 0.3  # seconds without a change, after which a slider or a pin is taken to be let go


def check_editable(target: bpy.types.Object) -> None:
    if target.library is not None:
        raise UserError(f'"{target.name}" is linked from another file. Make a library override of it first.')


def is_playing() -> bool:
    return any(window.screen.is_animation_playing for window in bpy.context.window_manager.windows)


def is_dragging() -> bool:
    """Whether keys, bones or objects are being moved, rotated or scaled with the mouse."""
    windows = bpy.context.window_manager.windows
    return any(item.bl_idname.startswith("TRANSFORM_OT") for window in windows for item in window.modal_operators)


def _list_lengths(setup: Any) -> tuple[int, ...]:
    """Blender reports nothing when a script removes a row."""
    return tuple(
        map(len, (setup.pairs, setup.examples, setup.feet, setup.excluded, setup.pins, setup.ranges, setup.contacts))
    )


class State(Enum):
    WAITING = auto()  # for its first update, or for the set-up to be mended
    DEFERRED = auto()  # its update takes long, and is left to an operator with progress and Esc
    SHOWING = auto()
    ASIDE = auto()  # an action of the user's plays on the target


class Change(IntEnum):
    """Since the last update."""

    NONE = 0
    POSSIBLE = 1  # Blender has updated something that the result depends on
    CERTAIN = 2


class Session:
    """Shows the transfer of a source's keys."""

    is_live = False

    def __init__(self, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
        self.uid, self.name, self.scene_uid = target.session_uid, target.name, scene.session_uid
        self.evaluated_in = {scene.session_uid}  # the scenes that Blender has posed the target in
        self.transfer: Any = Transfer()
        self.source_watch, self.target_watch, self.skin_watch = Watch(), Watch(), SkinWatch()
        self.object_watches: dict[int, Watch] = {}  # of the pins' objects and the ground, by session_uid
        self.state, self.change = State.WAITING, Change.CERTAIN
        self._frame, self._direction = 0.0, 1
        self._lengths: tuple[int, ...] = ()
        self._stamp: tuple[Any, ...] = ()
        self._shown: edits.Values | None = None  # the target as the preview left it
        self.may_put_off = not bpy.app.background  # only a window has a timer to catch up with
        self._compare_at: float | None = None  # on `time.monotonic`
        self.layer = Layer()
        self.is_posed = False  # by hand. The pose stays until the frame changes, so that it can be keyed

    def target(self) -> bpy.types.Object | None:
        found = bpy.data.objects.get(self.name)
        if found is None or found.session_uid != self.uid:
            found = next((item for item in bpy.data.objects if item.session_uid == self.uid), None)
            self.name = found.name if found else self.name
        return found

    def scene(self) -> bpy.types.Scene:
        return next((scene for scene in bpy.data.scenes if scene.session_uid == self.scene_uid), bpy.context.scene)

    @property
    def is_ready(self) -> bool:
        return self.state in (State.SHOWING, State.ASIDE)

    @property
    def is_stale(self) -> bool:
        return self.change is Change.CERTAIN

    def can_show(self, target: bpy.types.Object) -> bool:
        return self.state is State.SHOWING and target.mode != "EDIT"

    def notice(self, change: Change) -> None:
        self.change = max(self.change, change)

    def forget(self, source: bool, target: bool) -> None:
        if source or target:
            self.transfer.forget(source=source, target=target)
            self.notice(Change.CERTAIN)

    def undone(self) -> None:
        self._shown = None
        self.layer.undone()
        self.object_watches, self.skin_watch = {}, SkinWatch()
        self.forget(source=True, target=True)

    def needs_care(self, target: bpy.types.Object) -> bool:
        """Asked on every frame."""
        if _list_lengths(target.m2m) != self._lengths:
            self.notice(Change.CERTAIN)
        return self.change is not Change.NONE or self.state is State.ASIDE

    def look(self, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
        """Find out what has changed."""
        setup = target.m2m
        is_posed = bool(self._shown and stash.is_held(target) and edits.is_posed(target, self._shown))
        # A drag that is cancelled goes back to the previewed pose, which must not become the target's own.
        is_posing = is_posed and is_dragging()
        self.is_posed = is_posed and not self.is_live
        if not (is_posing or self.is_posed):
            self.follow_edits(target)
        self._look_at_objects(target)
        stamp = self._stamp_of(target, scene)
        if self.may_put_off and self.is_stale and self.state is State.SHOWING and stamp == self._stamp:
            # A slider or a pin explains this update, and comparing a control rig takes longer than a frame.
            self._compare_at = time.monotonic() + _CALM
        else:
            self._compare_at, examples = (
                None,
                [setup.start_pose, setup.end_pose, *(row.action for row in setup.examples)],
            )
            self.forget(self._source_changed(setup), self.target_watch.has_changed(target, examples, as_it_plays=False))
            # A live face updates its mesh on every frame.
            self.forget(source=False, target=not self.is_live and self.skin_watch.has_changed(target))
        if self.is_stale or stamp != self._stamp:
            if self.is_posed and not is_posing:
                self.follow_edits(target)
            self.change = Change.CERTAIN
        else:
            self.change = Change.POSSIBLE if is_posing else Change.NONE
        self._stamp, self._lengths = stamp, _list_lengths(setup)

    def notice_put_off(self, at_once: bool = False) -> None:
        """Have the rigs compared, if that was put off and the slider or pin has come to rest."""
        if self._compare_at is not None and (at_once or time.monotonic() > self._compare_at):
            self.notice(Change.POSSIBLE)

    def _look_at_objects(self, target: bpy.types.Object) -> None:
        watched = filter(None, [ground_of(target)]) if self.is_live else objects_of(target)  # live pins are not kept
        items = {item.session_uid: item for item in watched}
        if items.keys() != self.object_watches.keys():
            self.object_watches = {uid: self.object_watches.get(uid) or Watch(is_placed_freely=False) for uid in items}
            self.notice(Change.CERTAIN)
        for uid, item in items.items():
            if self.object_watches[uid].has_changed(item, (), as_it_plays=True):
                self.forget_object(uid)

    def forget_object(self, uid: int) -> None:
        self.transfer.forget_object(uid)
        self.notice(Change.CERTAIN)

    def _source_changed(self, setup: Any) -> bool:
        return self.source_watch.has_changed(setup.source, [setup.source_action], setup.source_action is None)

    def _stamp_of(self, target: bpy.types.Object, scene: bpy.types.Scene) -> tuple[Any, ...]:
        """What the transfer notices by itself, once it is asked to update."""
        setup, source = target.m2m, target.m2m.source
        blocks = [source, *([] if self.is_live else [setup.source_action]), *(row.action for row in setup.examples)]
        blocks += [setup.start_pose, setup.end_pose]
        places = [parent_matrix(target) if stash.is_moved(target) else world_matrix(target)]
        places += [world_matrix(source)] if source and not self.is_live else []
        return (
            [block and block.session_uid for block in blocks],
            [place.tobytes() for place in places],
            (scene_fps(scene), scene.frame_start, scene.frame_end, _list_lengths(setup), target.mode == "EDIT"),
            source and (source.name in scene.objects, source.hide_viewport, source.visible_get()),
        )

    def take_keys(self, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
        """Before an evaluation: bones that were keyed since the last one become corrections."""
        if self.is_live or self.state is State.ASIDE:
            return
        frame = self._frame if self._shown else scene.frame_current_final  # the scene's may be the next already
        if (keyed := self.layer.find_keys(target, frame)) is None:
            return
        if self._shown is not None and len(self._shown.rows) == len(keyed) + 1:
            self._shown.rows[:-1][keyed] = read_rows(target)[keyed]  # so they are no edit to the target's own pose
            self._shown = replace(self._shown, properties=edits.read_values(target).properties)
        if self.can_show(target) and self._shown is not None:
            self.show_corrections(target, scene)

    def show_corrections(self, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
        """After their keys have changed. What is posed by hand and not keyed yet stays."""
        posed, shown, change = read_rows(target), self._shown, self.change
        self.show(target, scene)
        self.change = change  # the first key makes the action, which is no cause to solve again
        if shown is not None and len(shown.rows) == len(posed) + 1:
            write_rows(target, np.where(posed != shown.rows[:-1], posed, read_rows(target)))

    def follow_edits(self, target: bpy.types.Object) -> None:
        self.is_posed = False
        if stash.is_held(target):
            is_reposed, is_moved = edits.follow_edits(target, self._shown)
            self._shown = self._shown and edits.read_values(target)
            self.forget(source=False, target=is_reposed)
            if is_moved:
                self.notice(Change.CERTAIN)

    def update_steps(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[None]:
        self._shown = None
        if self.state is not State.DEFERRED:
            self.state = State.WAITING
        check_editable(target)
        if target.mode == "EDIT":
            raise UserError(f'Leave Edit Mode on "{target.name}" to see the preview.')
        if stash.is_held(target):
            stash.put_back(target)
        yield from self._prepare_steps(target, scene)
        self.state, self.change = State.SHOWING, Change.NONE
        self.resume(target, scene)
        self._stamp = self._stamp_of(target, scene)

    def _prepare_steps(self, target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[None]:
        with stash.released(target.m2m.source, scene):
            yield from self.transfer.update_steps(target, scene)

    def resume(self, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
        """Take the target over. Its own pose must be in place."""
        stash.hold(target, scene)
        moves_object = self.transfer.moves_object or bool(object_curves(target))
        covered = [(item.data_path, item.index) for item in self.transfer.properties]
        stash.cover(target, [*covered, *(Corrections(target).others if target.m2m.corrections else ())], moves_object)
        if moves_object:
            stand_at_start(target, scene)
        self._shown = edits.read_values(target)
        self.show(target, scene)

    def release(self, target: bpy.types.Object, layer: bpy.types.ViewLayer | None = None) -> None:
        self.follow_edits(target)
        self._shown = None
        stash.release(target, layer)

    def wait(self, target: bpy.types.Object) -> None:
        """Give the target back until the set-up changes."""
        self.state, self.change = State.WAITING, Change.NONE
        self.release(target)

    def step_aside(self, target: bpy.types.Object) -> None:
        if self.state is not State.ASIDE:
            self.state, self._shown = State.ASIDE, None
            stash.put_back(target)

    def step_back_in(self) -> None:
        if self.state is State.ASIDE:
            self.state, self.change = State.WAITING, Change.CERTAIN

    def show(self, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
        frame = scene.frame_current_final
        if 0 < abs(frame - self._frame) < _JUMP:
            self._direction = 1 if frame > self._frame else -1
        self._frame = frame
        with self._posing(target):
            self.layer.show(target, frame, partial(self.transfer.show, target))

    @contextmanager
    def _posing(self, target: bpy.types.Object) -> Iterator[None]:
        """What is written inside is the preview's, and not an edit."""
        if not stash.is_held(target):
            yield
            return
        before = edits.read_values(target) if self.change else None  # it may have edits that are yet to be followed
        with stash.travel_in_deltas(target) if self.transfer.moves_object else nullcontext():
            yield
        after = edits.read_values(target)
        self._shown = self._shown.after(before, after) if self._shown and before else after

    def work_ahead(self, seconds: float) -> bool:
        """Whether there is more to do."""
        return bool(self.transfer.work_ahead(self._frame, self._direction, seconds))
