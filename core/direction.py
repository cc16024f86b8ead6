"""What the animator asks for beyond the source: pins, ranges, contacts and a ground."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .maths.arrays import Array
from .maths.filters import lerp, smoothstep, soften
from .settings import GaitChoice

_RANGE_EASE_SECONDS = 0.1
_HANDOVER = 0.15  # a pin takes full control of its limb at this weight
_SPREAD = 1.2  # in patches: about half of a match with its context
_LEAST_CHOSEN = 5  # frames. A shorter run could be outweighed by a much better match


@dataclass(frozen=True, eq=False)
class Pin:
    """Arrays have a row for each frame of the result."""

    joint: int
    points: Array  # (frames, 3), in the world
    weights: Array  # (frames,), from 0 to 1
    is_look_at: bool = False  # the joint aims at the point instead of moving to it
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)  # from the joint to the point that is pinned, in the stance
    control: int = -1  # the bone at that point, if it is a control

    @property
    def takeover(self) -> Array:
        """(frames,): how far the pin overrides the limb's other goals. It reaches 1 early in the pin's ease-in."""
        return smoothstep(self.weights / _HANDOVER)


@dataclass(frozen=True)
class FrameRange:
    """Frames are counted from the result's first, and include the last."""

    first: int
    last: int
    follow: float | None = None
    example: int = -1  # an index into the library's clips, or -1 for any
    gait: GaitChoice | None = None  # or None for the clip's setting


@dataclass(frozen=True)
class ContactEdit:
    joint: int  # any joint of the limb
    first: int
    last: int
    is_down: bool


@dataclass(frozen=True, eq=False)
class Terrain:
    """The ground's height on a regular grid. Outside the grid, the edge's heights continue."""

    corner: complex
    spacing: float
    heights: Array  # (along X, along Y), at least 2 by 2

    def at(self, places: Array) -> Array:
        """The interpolated height at each of `places`, which are complex x + iy."""
        cells = (places - self.corner) / self.spacing
        x, y = (
            np.clip(part, 0, size - 1.001)
            for part, size in zip((cells.real, cells.imag), self.heights.shape, strict=True)
        )
        i, j = x.astype(int), y.astype(int)
        sides = [lerp(self.heights[row, j], self.heights[row, j + 1], y - j) for row in (i, i + 1)]
        return lerp(sides[0], sides[1], x - i).astype(np.float32)


@dataclass(frozen=True)
class Direction:
    pins: tuple[Pin, ...] = ()
    ranges: tuple[FrameRange, ...] = ()
    contacts: tuple[ContactEdit, ...] = ()
    terrain: Terrain | None = None
    patch_frames: float = 0.0  # how many of the result's frames are matched at a time

    def follow(self, otherwise: float, count: int, fps: float) -> Array:
        """(frames,): the Follow Source value, which is `otherwise` outside the ranges. A later range wins."""
        values = np.full(count, otherwise, np.float32)
        for span in self.ranges:
            if span.follow is not None:
                values[max(span.first, 0) : max(span.last + 1, 0)] = span.follow
        return soften(values, _RANGE_EASE_SECONDS * fps).clip(0, 1) if self.ranges else values

    def gaits(self, otherwise: GaitChoice, count: int) -> Array:
        """(frames,): the Gait setting."""
        choices = np.full(count, str(otherwise), "U6")
        for span in self.ranges:
            if span.gait is not None:
                choices[max(span.first, 0) : max(span.last + 1, 0)] = span.gait
        return choices

    def chosen_examples(self, count: int) -> Array:
        """(frames,): the example that must play, or -1."""
        chosen = np.full(count, -1)
        for span in self.ranges:
            if span.example >= 0:
                chosen[max(span.first, 0) : max(span.last + 1, 0)] = span.example
        return chosen

    def examples_to_match(self, count: int) -> Array:
        """`chosen_examples`, with each run trimmed where it borders free frames."""
        chosen = self.chosen_examples(count)
        # A patch must use the example if any frame of its context does, so an untrimmed run would spread outward.
        edges = [0, *(np.flatnonzero(np.diff(chosen)) + 1).tolist(), count]
        free = np.pad(chosen < 0, 1)
        for start, stop in zip(edges, edges[1:], strict=False):
            trim = max(0, min(round(_SPREAD * self.patch_frames), (stop - start - _LEAST_CHOSEN) // 2))
            chosen[start : start + trim * free[start]] = chosen[stop - trim * free[stop + 1] : stop] = -1
        return chosen

    def contact_edits(self, limbs: list[set[int]], count: int) -> Array:
        """(frames, limbs): 1 where a contact was added, and -1 where one was removed.

        `limbs` lists each limb's joints.
        """
        edits = np.zeros((count, len(limbs)), np.int8)
        for edit in self.contacts:
            edits[max(edit.first, 0) : max(edit.last + 1, 0), [edit.joint in joints for joints in limbs]] = (
                1 if edit.is_down else -1
            )
        return edits
