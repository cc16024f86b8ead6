"""The rows of the list: which one is open, what each stores, and what they inherit from the character's defaults."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import bpy

from .. import preview
from ..animation.actions import clip_name
from ..animation.sampling import played_layers, playing_action
from . import state as states
from .state import OF_FRAMES, OF_MOTION, State

Row = Any  # an item of `target.m2m.clips`. Adding or removing one frees them all, so long work holds their names
PROPOSED = ("pairs", "examples")
_OF_SOURCE = ("source", "source_fps")


def open_row(target: bpy.types.Object) -> Row | None:
    """None while the set-up is a draft, which no row stands for yet."""
    clips, index = target.m2m.clips, target.m2m.active_clip
    if 0 <= index < len(clips) and clips[index].is_open:
        return clips[index]
    return next((row for row in clips if row.is_open), None)


def mark_open(target: bpy.types.Object, name: str | None) -> None:
    setup = target.m2m
    for row in setup.clips:
        if row.is_open != (row.name == name):
            row.is_open = row.name == name
    with states.writing():
        setup.active_clip = -1 if name is None else setup.clips.find(name)


def state_of(row: Row) -> State:
    return states.read(row.id_data) if row.is_open else states.load(row)


def value_of(row: Row, name: str) -> Any:
    """One field of a row's set-up. A closed row gives None for an initial value."""
    return getattr(row.id_data.m2m, name) if row.is_open else states.stored_value(row, name)


def action_played(source: bpy.types.Object | None, action: bpy.types.Action | None) -> bpy.types.Action | None:
    """The one action that is a clip's motion. None for a source that mixes NLA strips, or has no action."""
    return action or (playing_action(source) if source and not played_layers(source) else None)


def find(target: bpy.types.Object, source: bpy.types.Object | None, played: bpy.types.Action | None) -> list[Row]:
    """The rows of this motion."""
    rows = (row for row in target.m2m.clips if row.played == played and not row.is_fixed)
    return [row for row in rows if source and states.stored_value(row, "source") == source]


def free_row_name(target: bpy.types.Object, name: str, row: Row | None = None) -> str:
    name, taken = name or "Clip", {other.name for other in target.m2m.clips if other != row}
    return next(free for free in (f"{name}.{n:03}" if n else name for n in count()) if free not in taken)


def add(target: bpy.types.Object, title: str, state: State, **fields: Any) -> Row:
    """A closed row at the end of the list."""
    row = target.m2m.clips.add()
    with states.writing():
        row.name, row.title = free_row_name(target, title, row), title
        note_motion(row, state)
        for name, value in fields.items():
            setattr(row, name, value)
    states.save(row, state)
    return row


def note_motion(row: Row, state: State) -> None:
    row.played = action_played(state.get("source"), state.get("source_action"))
    if not row.file:
        row.origin = row.played.name if row.played else ""


def title_of(state: State) -> str:
    played = action_played(state.get("source"), state.get("source_action"))
    return clip_name(played) if played else state["source"].name if "source" in state else ""


def add_take(
    target: bpy.types.Object,
    name: str,
    source: bpy.types.Object,
    action: bpy.types.Action,
    result: bpy.types.Action | None,
) -> Row:
    """A row for a recorded performance, with the present pairs, examples and settings. The open clip stays open."""
    state = states.without(states.read(target), OF_FRAMES, OF_MOTION, _OF_SOURCE)
    state |= {"source": source, "source_action": action}
    row = add(target, name, state, action=result)
    set_overrides(row, differences(state, defaults_of(target)))
    return row


def discard(target: bpy.types.Object, name: str) -> None:
    """Take a row off the list, and leave all that it points at. The set-up of an open one becomes a draft."""
    opened = getattr(open_row(target), "name", None)
    target.m2m.clips.remove(target.m2m.clips.find(name))
    mark_open(target, None if opened == name else opened)


def settle(target: bpy.types.Object) -> Row:
    """The open row. A draft gets one."""
    if (row := open_row(target)) is None:
        state = states.read(target)
        overrides = differences(state, defaults_of(target))
        row = add(target, title_of(state), state)
        set_overrides(row, overrides)
        mark_open(target, row.name)
    return row


def overrides_of(row: Row) -> set[str]:
    return set(row.overrides.split())


def set_overrides(row: Row, names: set[str]) -> None:
    row.overrides = " ".join(sorted(names))


def differences(first: State, second: State) -> set[str]:
    """The settings, pairs and examples in which two set-ups differ."""
    return states.differing(first, second) - {*OF_FRAMES, *_OF_SOURCE}


def store(row: Row, state: State) -> None:
    """Keep the animator's edits. What was edited no longer follows the defaults, unless it is back at them."""
    edited = overrides_of(row) | differences(state, states.load(row))
    set_overrides(row, edited & differences(state, defaults_of(row.id_data)))
    states.save(row, state)


def defaults_of(target: bpy.types.Object) -> State:
    defaults = target.m2m.defaults
    return states.load(defaults) if defaults.stored else as_defaults(states.read(target))


def as_defaults(state: State) -> State:
    return states.without(state, OF_FRAMES, OF_MOTION)


def fix_defaults(target: bpy.types.Object, state: State) -> None:
    """The first clip's set-up is the character's, up to the moment that there is a second."""
    if not target.m2m.defaults.stored:
        states.save(target.m2m.defaults, as_defaults(state))


def inherit(state: State, overrides: set[str], defaults: State) -> State:
    """A clip's set-up with the defaults in every field that it does not override."""
    kept = {*overrides, *OF_FRAMES, "source", *(f"proposed_{name}" for name in overrides)}
    if state.get("source") != defaults.get("source") or "source_fps" in state:
        kept.add("source_fps")
    if states.is_directed(state):
        kept.add("speed")  # its direction is timed for it
    merged = states.without(defaults, tuple(kept)) | {name: state[name] for name in kept if name in state}
    return states.without(merged, ["directed_speed"]) | (
        {"directed_speed": merged["speed"]} if "speed" in merged else {}
    )


def follow_defaults(row: Row, state: State, overrides: set[str], defaults: State, changed: set[str]) -> None:
    """Store a row's set-up after the `changed` fields of the defaults have changed."""
    unchanged = {name for name in PROPOSED if name not in changed}  # these were proposed for the clip
    states.save(row, inherit(state, overrides | unchanged, defaults))
    set_overrides(row, overrides)
    if renewed := set(PROPOSED) - overrides - unchanged:
        row.needs_proposal = True
    if "pairs" in renewed:
        row.paired_source = defaults.get("source")


def make_defaults(target: bpy.types.Object, defaults: State) -> None:
    """Every closed clip takes them, except where it has a value of its own."""
    changed = states.differing(defaults, defaults_of(target))
    states.save(target.m2m.defaults, defaults)
    for row in target.m2m.clips if changed else ():
        if not (row.is_open or row.is_fixed):
            state = states.load(row)
            follow_defaults(row, state, overrides_of(row) | (state.keys() & set(OF_MOTION)), defaults, changed)


@contextmanager
def borrowed(target: bpy.types.Object) -> Iterator[None]:
    """Inside, any clip's set-up may be written to `target.m2m`, and no row is open. Afterwards all is as it was.

    What is stored meanwhile on the row that was open becomes its set-up.
    """
    with preview.paused():
        state, row = states.read(target), open_row(target)
        name = row and row.name
        if row:
            store(row, state)
        mark_open(target, None)
        try:
            yield
        finally:
            states.write(target, states.load(target.m2m.clips[name]) if name else state)
            mark_open(target, name)
