"""Footfalls, as pose markers on a bake: where a game plays a step's sound or raises dust."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

import bpy

from ...core.review.report import Entry
from .actions import curves_of
from .bake_record import record_of

_PREFIX = "Footfall "  # before the foot's bone
Footfalls = list[tuple[int, str]]  # each frame, and the foot's bone


def mark_footfalls(
    action: bpy.types.Action, contacts: Mapping[str, Sequence[tuple[int, int]]], first: int, last: int
) -> None:
    """`contacts` are the spans of frames on which each foot is down, and the bake runs from `first` to `last`."""
    _mark(action, _landings(contacts, first, last, record_of(action).loop))


def _landings(contacts: Mapping[str, Sequence[Sequence[int]]], first: int, last: int, loops: bool) -> Footfalls:
    found = []
    for foot, spans in contacts.items():
        starts = [start for start, _ in spans if first <= start <= last]
        if first in starts:  # it may have been down all along, and only a loop's end can tell
            lands = loops and not any(start < last <= end for start, end in spans)
            starts = [start for start in starts if (lands or start != first) and not (loops and start == last)]
        found += [(start, foot) for start in starts]
    return sorted(found)


def _mark(action: bpy.types.Action, footfalls: Footfalls) -> None:
    for frame, foot in footfalls:
        action.pose_markers.new(_PREFIX + foot).frame = frame


def _markers(action: bpy.types.Action) -> list[bpy.types.TimelineMarker]:
    return [marker for marker in action.pose_markers if marker.name.startswith(_PREFIX)]


def _marked(action: bpy.types.Action) -> Footfalls:
    return sorted((marker.frame, marker.name.removeprefix(_PREFIX)) for marker in _markers(action))


def copy_footfalls(made: bpy.types.Action, action: bpy.types.Action) -> None:
    """In place of those that it has. The animator's own markers stay."""
    for marker in _markers(action):
        action.pose_markers.remove(marker)
    _mark(action, _marked(made))


def are_footfalls_as_baked(action: bpy.types.Action) -> bool:
    """By their frames alone, since Blender cuts a long name short. A bake with no bands never had any."""
    record, keys = record_of(action), [curve.range() for curve in curves_of(action)[:1]]
    if not (record.bands and keys):
        return True
    baked = _landings(json.loads(record.bands)["contacts"], round(keys[0][0]), round(keys[0][1]), record.loop)
    return [frame for frame, _ in baked] == [frame for frame, _ in _marked(action)]


def with_footfalls(entry: Entry, action: bpy.types.Action) -> Entry:
    """A report's entry with the markers as they are now, since the animator may have moved them."""
    record = record_of(action)
    return replace(entry, footfalls=tuple(_marked(action)), loops=record.loop, ground_speed=record.ground_speed)
