"""A clip's set-up as plain values: read from `target.m2m` and written to it, or stored on a row."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import bpy

from ...properties.keeping import keep

# By field name, without those that are at their initial value. It holds data-blocks, so it must not outlive an undo.
State = dict[str, Any]

# Every other field of `target.m2m` is the open clip's.
_OF_CHARACTER = {
    "format_version", "has_clip_list", "seniority", "clips", "active_clip", "defaults", "delivery",
    "preview", "live", "held_state", "held_action", "target_facing", "feet",
}  # fmt: skip
_BAKE_RANGE = ("use_range", "frame_start", "frame_end")  # on `target.m2m.delivery`
DIRECTION = ("pins", "ranges", "contacts", "corrections")
# These are about one clip's frames, so no other clip inherits them.
OF_FRAMES = (*DIRECTION, *_BAKE_RANGE, "directed_speed", "source_action")
# Nor these, unless a batch is asked to give them to all.
OF_MOTION = ("loop", "speed", "start_pose", "end_pose")
_BLOCK = "#"  # in JSON, {"#": n} stands for the nth data-block

_writing = 0


def is_writing() -> bool:
    """Whether the properties that change now are being restored, and not edited."""
    return _writing > 0


@contextmanager
def writing() -> Iterator[None]:
    global _writing
    _writing += 1
    try:
        yield
    finally:
        _writing -= 1


def is_bookkeeping(name: str) -> bool:
    """Such a field goes with the clip, and has no part in its result."""
    return name.startswith(("active_", "proposed_")) or name in ("confidence", "reason", "directed_speed")


def without(state: State, *groups: Sequence[str]) -> State:
    return {name: value for name, value in state.items() if not any(name in group for group in groups)}


def essentials(value: Any) -> Any:
    """A state, or one of its values, without the bookkeeping."""
    if isinstance(value, dict):
        return {name: essentials(part) for name, part in value.items() if not is_bookkeeping(name)}
    return [essentials(part) for part in value] if isinstance(value, list) else value


def differing(first: State, second: State) -> set[str]:
    names = (name for name in first.keys() | second.keys() if not is_bookkeeping(name))
    return {name for name in names if essentials(first.get(name)) != essentials(second.get(name))}


def is_directed(state: State) -> bool:
    return any(name in state for name in (*DIRECTION, "use_range"))


def _fields(group: bpy.types.PropertyGroup) -> list[bpy.types.Property]:
    return [field for field in group.bl_rna.properties if field.identifier not in ("rna_type", "name")]


def clip_fields(target: bpy.types.Object) -> list[tuple[bpy.types.PropertyGroup, bpy.types.Property]]:
    setup = target.m2m
    fields = [(setup, field) for field in _fields(setup) if field.identifier not in _OF_CHARACTER]
    return fields + [(setup.delivery, setup.delivery.bl_rna.properties[name]) for name in _BAKE_RANGE]


def _initial(field: bpy.types.Property) -> Any:
    if field.type in ("POINTER", "COLLECTION"):
        return [] if field.type == "COLLECTION" else None
    return list(field.default_array) if getattr(field, "is_array", False) else field.default


def _value(group: bpy.types.PropertyGroup, field: bpy.types.Property) -> Any:
    value = getattr(group, field.identifier)
    if field.type == "COLLECTION":
        return [_read([(item, part) for part in _fields(item)]) for item in value]
    return list(value) if getattr(field, "is_array", False) else value


def _read(fields: Sequence[tuple[bpy.types.PropertyGroup, bpy.types.Property]]) -> State:
    values = ((field, _value(group, field)) for group, field in fields if group.is_property_set(field.identifier))
    return {field.identifier: value for field, value in values if value != _initial(field)}


def read(target: bpy.types.Object) -> State:
    return _read(clip_fields(target))


def _write(fields: Sequence[tuple[bpy.types.PropertyGroup, bpy.types.Property]], state: State) -> None:
    for group, field in fields:
        wanted = state.get(field.identifier, _initial(field))
        if field.type == "COLLECTION":
            fill(getattr(group, field.identifier), wanted)
        elif _value(group, field) != wanted:
            setattr(group, field.identifier, wanted)


def fill(items: bpy.types.bpy_prop_collection, states: Sequence[State]) -> None:
    """Make a list hold these. A row from a linked file cannot be removed, and is left blank."""
    for _ in range(len(states) - len(items)):
        items.add().name = uuid.uuid4().hex  # a library override loses the items that have no name
    for index in reversed(range(len(states), len(items))):
        try:
            items.remove(index)
        except TypeError:
            break
    for index, item in enumerate(items):
        fields, state = [(item, field) for field in _fields(item)], states[index] if index < len(states) else {}
        for _ in range(2):  # setting one field may set another, as a range's Follow Source does
            _write(fields, state)


def write(target: bpy.types.Object, state: State) -> None:
    with writing():
        _write(clip_fields(target), state)
    if (source := target.m2m.source) is not None:
        target.m2m_body.paired_source = source.name


def save(holder: bpy.types.PropertyGroup, state: State) -> None:
    """Store it on a row, or as the defaults."""
    blocks: dict[bpy.types.ID, int] = {}

    def refer(block: bpy.types.ID) -> dict[str, int]:
        return {_BLOCK: blocks.setdefault(block, len(blocks))}

    holder.stored = json.dumps(state, default=refer, separators=(",", ":"))
    fill(holder.blocks, [{"block": block} for block in blocks])
    for block in blocks:
        if isinstance(block, bpy.types.Action):
            keep(block)


_parsed = lru_cache(maxsize=1024)(json.loads)


def _resolved(value: Any, holder: bpy.types.PropertyGroup) -> Any:
    if isinstance(value, list):
        return [_resolved(part, holder) for part in value]
    if not isinstance(value, dict):
        return value
    if _BLOCK in value:
        return holder.blocks[value[_BLOCK]].block if value[_BLOCK] < len(holder.blocks) else None
    parts = ((name, _resolved(part, holder)) for name, part in value.items())
    return {name: part for name, part in parts if part is not None}  # a data-block may have been deleted


def load(holder: bpy.types.PropertyGroup) -> State:
    state: State = _resolved(_parsed(holder.stored or "{}"), holder)
    return state


def stored_value(holder: bpy.types.PropertyGroup, name: str) -> Any:
    """One field of `load`, or None."""
    return _resolved(_parsed(holder.stored or "{}").get(name), holder)
