"""What the animator asks for beyond the source: pins, ranges, contacts and a ground."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .maths.arrays import Array
from .maths.filters import lerp, smoothstep, soften

_RANGE_EASE_SECONDS = 0.1
_HANDOVER = 0.15  # of a pin's weight
_SPREAD = 1.2  # patches: about half of a match with its context
_LEAST_CHOSEN = 5  # frames: fewer can be outweighed by a much better match


@dataclass(frozen=True, eq=False)
class Pin:
    """Arrays have a row for each frame of the result."""

    joint: int
    points: Array  # (frames, 3), in the world
    weights: Array  # (frames,), from 0 to 1
    looks: bool = False  # the joint faces the point, and does not go there
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)  # from the joint to the point that is pinned, in the stance
    control: int = -1  # the bone at that point, if it is a control

    @property
    def grip(self) -> Array:
        """(frames,): the pin takes the limb over early, while its goal is still where the limb would be."""
        return smoothstep(self.weights / _HANDOVER)


@dataclass(frozen=True)
class FrameRange:
    """Frames are counted from the result's first, and include the last."""

    first: int
    last: int
    follow: float | None = None
    example: int = -1  # among the library's clips
    gait: str | None = None  # a GaitChoice, or None for the clip's


@dataclass(frozen=True)
class ContactEdit:
    joint: int  # any joint of the limb
    first: int
    last: int
    is_down: bool


@dataclass(frozen=True, eq=False)
class Terrain:
    """The world's height over a regular grid. Beyond it, the edge carries on."""

    corner: complex
    spacing: float
    heights: Array  # (along X, along Y), at least 2 by 2

    def at(self, places: Array) -> Array:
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
        """(frames,): Follow Source. A later range wins."""
        values = np.full(count, otherwise, np.float32)
        for own in self.ranges:
            if own.follow is not None:
                values[max(own.first, 0) : max(own.last + 1, 0)] = own.follow
        return soften(values, _RANGE_EASE_SECONDS * fps).clip(0, 1) if self.ranges else values

    def gaits(self, otherwise: str, count: int) -> Array:
        """(frames,): the Gait setting."""
        choices = np.full(count, str(otherwise), "U6")
        for span in self.ranges:
            if span.gait is not None:
                choices[max(span.first, 0) : max(span.last + 1, 0)] = span.gait
        return choices

    def chosen_examples(self, count: int) -> Array:
        """(frames,): the example that must play, or -1."""
        chosen = np.full(count, -1)
        for own in self.ranges:
            if own.example >= 0:
                chosen[max(own.first, 0) : max(own.last + 1, 0)] = own.example
        return chosen

    def examples(self, count: int) -> Array:
        """The same, as the matcher is told it."""
        chosen = self.chosen_examples(count)
        # A patch takes the example if any of its context must, so each stretch would spread into the free frames.
        edges = [0, *(np.flatnonzero(np.diff(chosen)) + 1).tolist(), count]
        free = np.pad(chosen < 0, 1)
        for start, stop in zip(edges, edges[1:], strict=False):
            trim = max(0, min(round(_SPREAD * self.patch_frames), (stop - start - _LEAST_CHOSEN) // 2))
            chosen[start : start + trim * free[start]] = chosen[stop - trim * free[stop + 1] : stop] = -1
        return chosen

    def contact_edits(self, limbs: list[set[int]], count: int) -> Array:
        """(frames, limbs): 1 where a contact was added, and -1 where one was removed. `limbs` are their joints."""
        edits = np.zeros((count, len(limbs)), np.int8)
        for own in self.contacts:
            edits[max(own.first, 0) : max(own.last + 1, 0), [own.joint in joints for joints in limbs]] = (
                1 if own.is_down else -1
            )
        return edits
