"""Footfalls, as pose markers on a bake: where a game plays a step's sound or raises dust."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import bpy

from ...core.review.report import Entry
from .bake_record import record_of

_PREFIX = "Footfall "  # before the foot's bone


def mark_footfalls(
    action: bpy.types.Action, contacts: Mapping[str, Sequence[tuple[int, int]]], first: int, last: int
) -> None:
    """`contacts` are the spans of frames on which each foot is down, and the bake runs from `first` to `last`."""
    loops, found = record_of(action).loop, []
    for foot, spans in contacts.items():
        starts = [start for start, _ in spans if first <= start <= last]
        if first in starts:  # it may have been down all along, and only a loop's end can tell
            lands = loops and not any(start < last <= end for start, end in spans)
            starts = [start for start in starts if (lands or start != first) and not (loops and start == last)]
        found += [(start, foot) for start in starts]
    for frame, foot in sorted(found):
        action.pose_markers.new(_PREFIX + foot).frame = frame


def with_footfalls(entry: Entry, action: bpy.types.Action) -> Entry:
    """A report's entry with the markers as they are now, since the animator may have moved them."""
    markers = [marker for marker in action.pose_markers if marker.name.startswith(_PREFIX)]
    footfalls = sorted((marker.frame, marker.name.removeprefix(_PREFIX)) for marker in markers)
    return replace(entry, footfalls=tuple(footfalls), loops=record_of(action).loop)
