"""Bands along the bottom of the Timeline and Dope Sheet: findings, examples, contacts and touches."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import bpy
import numpy as np

from ...core.review.findings import TITLES
from ...core.viewport.colours import Colour, colour_of
from .. import preview
from ..animation.bake_record import record_of
from ..animation.sampling import playing_action
from ..transfer.bands import Bands, Span
from ..transfer.direction import pins_of
from .canvas import BLACK, WHITE, Canvas

# Pixels at interface scale 1.
_SCROLLBAR, _MARKERS, _RULER, _KEYS, _HANDLE = 14, 42, 24, 20, 5
_TALLEST, _LEGIBLE, _THINNEST = 15, 8, 3
_TRACK, _CONTACT, _EDITED = (0.1, 0.1, 0.1), (0.45, 0.62, 0.5), (0.55, 0.95, 0.6)
_PIN, _RANGE = (0.75, 0.7, 1.0), (0.55, 0.6, 0.8)
_FINDINGS = {"REVIEW": (1.0, 0.75, 0.3), "FAIL": (1.0, 0.35, 0.3)}


class Block(NamedTuple):
    span: Span
    colour: Colour
    text: str = ""
    row: tuple[str, int] | None = None  # the pin or range that it stands for: its kind, and its index


class Row(NamedTuple):
    name: str
    blocks: list[Block]
    is_foot: bool = False


@dataclass(frozen=True)
class Drag:
    bone: str  # or the name of the band
    start: float  # the frame under the pointer when it was pressed
    before: Span | None
    ends: tuple[bool, bool]  # which of them move
    after: Span | None
    row: tuple[str, int] | None = None  # as a block's, and None for a contact

    def to(self, frame: float) -> Drag:
        first, last = self.before or (round(self.start),) * 2
        step = round(frame - self.start)
        first, last = first + step * self.ends[0], last + step * self.ends[1]
        return replace(self, after=(min(first, last), max(first, last)))


dragged: Drag | None = None
_handlers: list[object] = []
_stored = lru_cache(maxsize=1)(Bands.from_json)


def rows_of(scene: bpy.types.Scene) -> list[Row]:
    """From the top. A bake keeps those of the preview that it was made from."""
    target = scene.m2m.target
    if target is None or target.type != "ARMATURE" or not scene.m2m.show_bands:
        return []
    action, bands, rows = playing_action(target), preview.bands(target), []
    if bands is None and not target.m2m.preview and (text := record_of(action).bands):
        bands = _stored(text)
    findings = [row for row in action.m2m_review.findings if row.has_frames] if action else []
    if found := [row for row in findings if row.severity in _FINDINGS]:
        blocks = [Block(_span(row), _FINDINGS[row.severity], TITLES.get(row.check, row.check)) for row in found]
        rows.append(Row("Last Review" if target.m2m.preview else "Review", blocks))
    if bands is None:
        return rows
    setup, pins = target.m2m, pins_of(target)
    directed = [Block(_span(row), _RANGE, "Range", ("range", n)) for n, row in enumerate(setup.ranges)]
    if directed := directed + [
        Block(_span(row), _PIN, row.bone, ("pin", n)) for n, row in enumerate(setup.pins) if row in pins
    ]:
        rows.append(Row("Directed", directed))
    if played := [(name.split("|")[-1], spans) for name, spans in bands.examples.items()]:
        blocks = [Block(span, colour_of(n), name) for n, (name, spans) in enumerate(played) for span in spans]
        rows.append(Row("Example", blocks))
    for bone, spans in bands.contacts.items():
        added = [_span(row) for row in target.m2m.contacts if row.bone == bone and row.is_down]
        is_added = [any(first <= span[1] and span[0] <= last for first, last in added) for span in spans]
        blocks = [Block(span, _EDITED if mark else _CONTACT) for span, mark in zip(spans, is_added, strict=True)]
        rows.append(Row(bone, blocks, is_foot=True))
    return rows + [Row(bone, [Block(span, _CONTACT) for span in spans]) for bone, spans in bands.touches.items()]


def _span(row: bpy.types.PropertyGroup) -> Span:
    return row.frame_start, row.frame_end


class Placing:
    """Where the rows are in a region."""

    def __init__(self, context: bpy.types.Context, rows: int) -> None:
        region, self.scale = context.region, context.preferences.system.ui_scale or 1.0
        has_markers = context.space_data.show_markers and len(context.scene.timeline_markers)
        self.bottom = (_MARKERS if has_markers else _SCROLLBAR) * self.scale
        room = (region.height - self.bottom) / self.scale - _RULER
        # The top row of keys stays clear if it can. In a low editor the last rows are left out.
        height = np.clip((room - _KEYS) / rows, min(max(room / rows, _THINNEST), _LEGIBLE), _TALLEST)
        self.rows, self.height = min(rows, max(int(room / height + 1e-6), 0)), height * self.scale
        self.top = self.bottom + self.rows * self.height
        self.left, right = (region.view2d.region_to_view(x, 0)[0] for x in (0, region.width))
        self.pixels_a_frame = region.width / (right - self.left)

    def x(self, frame: float) -> float:
        return float((frame - self.left) * self.pixels_a_frame)

    def box(self, row: int, span: Span) -> list[list[float]]:
        low = self.top - (row + 1) * self.height
        return [[self.x(span[0] - 0.5), low], [self.x(span[1] + 0.5), low + max(self.height - 1, 1)]]


def has_room(screen: bpy.types.Screen, scale: float) -> bool:
    """Whether some Timeline or Dope Sheet is tall enough for bands that can be read. The default one is not."""
    areas = [area for area in screen.areas if area.type == "DOPESHEET_EDITOR"]
    heights = [region.height for area in areas for region in area.regions if region.type == "WINDOW"]
    return max(heights, default=0) >= (_RULER + _SCROLLBAR + 3 * _LEGIBLE) * scale


def _is_timeline(context: bpy.types.Context) -> bool:
    return context.region.type == "WINDOW" and context.space_data.mode in ("TIMELINE", "DOPESHEET", "ACTION")


def grab(context: bpy.types.Context, x: int, y: int) -> Drag | None:
    """What a press of the mouse takes hold of. Contacts are edited in the preview, where the change shows."""
    if not (_is_timeline(context) and (rows := rows_of(context.scene))):
        return None
    placing = Placing(context, len(rows))
    if not placing.bottom < y < placing.top:
        return None
    row, frame = rows[int((placing.top - y) // placing.height)], placing.left + x / placing.pixels_a_frame
    edits_contacts = row.is_foot and context.scene.m2m.target.m2m.preview
    for block in reversed(row.blocks):  # the one that is drawn on top
        (left, _), (right, _) = placing.box(0, block.span)
        if left <= x <= right and (edits_contacts or block.row):
            handle = min(_HANDLE * placing.scale, (right - left) / 3)
            return Drag(row.name, frame, block.span, (x < right - handle, x > left + handle), block.span, block.row)
    return Drag(row.name, frame, None, (False, True), None) if edits_contacts else None


def label_start(width: float, taken: tuple[float, float], region_width: float) -> float:
    """Where a band's label goes: before the pixels that the bands have `taken`, or after them, or at the far end."""
    return 0.0 if width <= taken[0] else max(0.0, min(taken[1], region_width - width))


def _draw() -> None:
    context = bpy.context
    if not (_is_timeline(context) and (rows := rows_of(context.scene))):
        return
    placing, size = Placing(context, len(rows)), (context.region.width, context.region.height)
    last = placing.left + size[0] / placing.pixels_a_frame
    with Canvas(size, np.array(size), placing.scale) as canvas:
        canvas.boxes(np.array([[[0, placing.bottom], [size[0], placing.top]]]), [_TRACK], alpha=0.6)
        spans = np.array([block.span for row in rows for block in row.blocks] or [(0, 0)])
        taken = placing.x(spans.min() - 0.5), placing.x(spans.max() + 0.5)
        for number, row in enumerate(rows[: placing.rows]):
            blocks = [block for block in row.blocks if block.span[1] >= placing.left - 1 and block.span[0] <= last + 1]
            if dragged and row.name == dragged.bone and dragged.after:
                others = [block for block in blocks if (block.span, block.row) != (dragged.before, dragged.row)]
                blocks = [*others, Block(dragged.after, WHITE)]
            boxes = np.array([placing.box(number, block.span) for block in blocks]).reshape(-1, 2, 2)
            canvas.boxes(boxes, [block.colour for block in blocks], alpha=0.85)
            if placing.height >= _LEGIBLE * placing.scale:
                low = placing.top - (number + 1) * placing.height
                for box, block in zip(np.maximum(boxes, 0), blocks, strict=True):
                    canvas.caption(box, block.text, BLACK)
                left = label_start(canvas.caption_width(row.name, placing.height - 1), taken, size[0])
                canvas.caption(np.array([[left, low], [size[0] + 1, low + placing.height - 1]]), row.name, WHITE, True)


def register() -> None:
    _handlers.append(bpy.types.SpaceDopeSheetEditor.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    bpy.types.SpaceDopeSheetEditor.draw_handler_remove(_handlers.pop(), "WINDOW")
