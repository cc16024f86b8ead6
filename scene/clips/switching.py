"""Going from one clip to another, by a click on its row or by the choice of another source or action."""

from __future__ import annotations

from contextlib import suppress
from enum import Enum, auto

import bpy

from ...core.errors import UserError
from .. import preview
from ..animation.actions import bones_keyed
from ..files.importers.contents import fits
from ..live.performer_rig import tracked_bones
from ..setup.changing_source import carry_over
from ..transfer.direction import exists
from . import migration, rows, sharing, sources
from . import state as states
from .proposing import propose_for_open
from .rows import Row
from .state import DIRECTION, OF_MOTION, State


class Use(Enum):
    """How a target's set-up was last used."""

    SCRIPT = auto()  # by a script's plain bake. Such a script expects its settings to last from action to action
    LIST = auto()  # from the sidebar, or through the list of clips


last_use: dict[int, Use] = {}  # by the target's session_uid


def is_in_use_as(target: bpy.types.Object, use: Use) -> bool:
    return last_use.get(target.session_uid) is use


def take_in_hand(target: bpy.types.Object) -> None:
    """The animator works on this clip: it gets a row, and stays the same clip whatever the source plays later."""
    setup = target.m2m
    last_use[target.session_uid] = Use.LIST
    if setup.source is None or setup.source.type != "ARMATURE" or setup.live or target.library:
        return
    start_anew_if_replayed(target, keeps_direction=False)
    row = rows.settle(target)
    if setup.source_action is None and not sources.is_lost(row):
        with states.writing():
            setup.source_action = rows.action_played(setup.source, None)
        rows.note_motion(row, states.read(target))


def start_anew_if_replayed(target: bpy.types.Object, keeps_direction: bool) -> None:
    """A baked clip of whatever the source plays is not the clip of the action that it plays now."""
    row, state = rows.open_row(target), states.read(target)
    played = rows.action_played(state.get("source"), state.get("source_action"))
    if row and row.action and row.played and played != row.played and "source_action" not in state:
        with preview.paused():
            leave(target, state)
            states.write(target, state if keeps_direction else states.without(state, DIRECTION))


def leave(target: bpy.types.Object, state: State, may_add: bool = True) -> Row | None:
    """Keep `state`, which is or just was the set-up, and return its row, closed. A plain draft is the defaults."""
    row, is_first = rows.open_row(target), not target.m2m.defaults.stored
    if row is None or not row.is_fixed:
        rows.fix_defaults(target, state)
    defaults = rows.defaults_of(target)
    if row is None:
        has_more = states.is_directed(state) or rows.differences(state, defaults) & set(OF_MOTION)
        if not has_more and state.get("source") == defaults.get("source"):
            rows.make_defaults(target, states.without(state, states.OF_FRAMES))
        elif may_add and "source" in state and (states.is_directed(state) or _has_motion(state)):
            row = rows.add(target, rows.title_of(state), state)
            rows.set_overrides(row, rows.differences(state, defaults))
    if row is not None and not row.is_fixed:
        if "source_action" not in state and not sources.is_lost(row):
            if not (row.action and row.played):
                rows.note_motion(row, state)
            state = state | ({"source_action": row.played} if row.played else {})
        if is_first:
            rows.set_overrides(row, set())
        rows.store(row, state)
        _show_markers(state, False)
    rows.mark_open(target, None)
    return row


def keep_draft(target: bpy.types.Object, only_if_directed: bool = False) -> None:
    """Before work on the whole list, a draft becomes a clip or the defaults."""
    state = states.read(target)
    if rows.open_row(target) or "source" not in state:
        return
    is_new_clip = "source_action" in state and not rows.find(target, state["source"], state["source_action"])
    is_first = all(row.is_fixed for row in target.m2m.clips) and (states.is_directed(state) or not only_if_directed)
    if _is_performance(state) or not (is_first or (is_new_clip and not _is_mismatched(state))):
        if row := leave(target, state):
            enter(target, row, bpy.context.scene)
    else:
        rows.settle(target)


def start_draft(target: bpy.types.Object) -> None:
    """For a command that brings a source of its own: what it sets must not change a saved clip."""
    if row := rows.open_row(target):
        state, is_apart = states.read(target), row.is_picked
        leave(target, state)
        states.write(target, rows.defaults_of(target) if is_apart else state)


def enter(target: bpy.types.Object, row: Row, scene: bpy.types.Scene) -> None:
    """Open a row, after `leave`. What goes wrong is said on the row."""
    try:
        sources.load(row, scene)
    except UserError as error:
        row.error, row.skipped = str(error), False
    state = states.without(rows.defaults_of(target), ["source"]) if row.is_fixed else states.load(row)
    states.write(target, state)
    rows.mark_open(target, row.name)
    sources.bring_out(target, scene)
    _show_markers(state, True)
    sharing.mark_corrections(target)
    if row.needs_proposal and "source" in state:
        try:
            propose_for_open(target, row, scene)
        except UserError as error:
            row.error, row.skipped = str(error), False
    preview.refresh(target)


def open_clip(target: bpy.types.Object, name: str, scene: bpy.types.Scene) -> None:
    with preview.paused():
        leave(target, states.read(target))
        enter(target, target.m2m.clips[name], scene)


def _show_markers(state: State, shown: bool) -> None:
    """The empties that were made for one clip's pins would clutter the others."""
    for marker in (pin["object"] for pin in state.get("pins", ()) if "object" in pin):
        if marker.get("m2m_pin"):
            with suppress(RuntimeError):  # it is not in this view layer
                marker.hide_set(not shown)


def _reopen(target: bpy.types.Object, state: State, scene: bpy.types.Scene) -> bool:
    """If the draft's motion has a row already, open that. A draft that was directed is a clip of its own."""
    twins = rows.find(target, state.get("source"), rows.action_played(state.get("source"), state.get("source_action")))
    if not twins or states.is_directed(state):
        return False
    with preview.paused():
        leave(target, state, may_add=False)
        enter(target, twins[0], scene)
    return True


def _with(state: State, name: str, value: bpy.types.ID | None) -> State:
    return states.without(state, [name]) | ({name: value} if value else {})


def _is_mismatched(state: State) -> bool:
    """Whether the action is another rig's, which is about to be chosen as the source. That is no clip yet."""
    source, action = state.get("source"), state.get("source_action")
    return bool(source and action and source.type == "ARMATURE" and bones_keyed(action) and not fits(action, source))


def _is_performance(state: State) -> bool:
    """Whether it is the set-up of a live performer. Only the takes are clips."""
    return tracked_bones(state.get("source")) is not None and "source_action" not in state


def _has_motion(state: State) -> bool:
    return not (_is_mismatched(state) or _is_performance(state))


def _handed_on(state: State) -> State:
    """What a script's next clip starts from: every setting that lasted from bake to bake before there were clips."""
    return states.without(state, DIRECTION, ["speed", "directed_speed", "start_pose", "end_pose"])


def source_chosen(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    if states.is_writing():
        return
    migration.mark_current(target)
    row, state, source = rows.open_row(target), states.read(target), target.m2m.source
    before = row and states.stored_value(row, "source")
    if row and before != source and (row.is_fixed or exists(before)):
        with preview.paused():
            leave(target, _with(state, "source", before))
            is_handed_on = not (row.is_fixed or is_in_use_as(target, Use.LIST))
            start = _handed_on(_with(state, "source", before)) if is_handed_on else None
            start = start or states.without(rows.defaults_of(target), OF_MOTION, ["source_fps"])
            states.write(target, _with(start, "source", source))
            target.m2m_body.paired_source = getattr(start.get("source"), "name", "")
    carry_over(target, scene)
    if row := rows.open_row(target):
        rows.store(row, states.read(target))
    elif target.m2m.clips:
        _reopen(target, states.read(target), scene)


def action_chosen(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    setup = target.m2m
    if states.is_writing() or setup.source is None or setup.source.type != "ARMATURE" or target.library:
        return
    row, state = rows.open_row(target), states.read(target)
    played = rows.action_played(setup.source, setup.source_action)
    if row is None:
        if not _reopen(target, state, scene) and setup.source_action and not _is_mismatched(state):
            rows.settle(target)
        return
    before = states.stored_value(row, "source_action")
    if played == row.played or sources.is_lost(row):
        rows.note_motion(row, state)
        rows.store(row, state)
        return
    chosen, is_handed_on = setup.source_action, is_in_use_as(target, Use.SCRIPT)
    with preview.paused():
        row.played = row.played if before or row.action else rows.action_played(setup.source, None)
        leave(target, _with(state, "source_action", before))
        if _is_mismatched(state):
            start = _handed_on(state) if is_handed_on else states.without(rows.defaults_of(target), OF_MOTION)
            states.write(target, {"source": setup.source} | start | {"source_action": chosen})
            return
        if twins := rows.find(target, setup.source, played):
            row = twins[0]
            last_use.pop(target.session_uid, None)
        elif is_handed_on:
            start = _with(_handed_on(state), "source_action", played)
            row = rows.add(target, rows.title_of(start), start)
            rows.set_overrides(row, rows.differences(start, rows.defaults_of(target)))
        else:
            row = add_inheriting(target, setup.source, played)
        enter(target, row, scene)
        with states.writing():
            setup.source_action = chosen


def add_inheriting(
    target: bpy.types.Object,
    source: bpy.types.Object,
    action: bpy.types.Action | None,
    title: str = "",
    **fields: object,
) -> Row:
    """A row with the character's defaults. It gets its pairs and examples when it is first opened or baked."""
    defaults = rows.defaults_of(target)
    state = rows.inherit(_with({"source": source}, "source_action", action), set(), states.without(defaults, OF_MOTION))
    proposal = {"needs_proposal": True, "paired_source": defaults.get("source")}
    return rows.add(target, title or rows.title_of(state), state, **proposal, **fields)


def corrections_chosen(target: bpy.types.Object) -> None:
    if not states.is_writing():
        preview.detach_corrections(target)  # while the earlier ones can still be told from the target's own action
        sharing.mark_corrections(target)
