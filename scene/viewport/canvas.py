"""Lines, numbered badges and labels, drawn over a viewport in pixels."""

from __future__ import annotations

from collections.abc import Sequence

import blf
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ...core.maths.arrays import Array

BLACK, WHITE = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
_PLATE = (0.07, 0.07, 0.07, 0.88)
_VEIL = (0.16, 0.16, 0.16, 0.6)
_SQUARE = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]])
_FONT = 0
_DASH = 6.0  # pixels
_MOST_DASHES = 200  # a link to a bone far off screen can be millions of pixels long
_CIRCLE = np.stack([np.cos(np.linspace(0, 2 * np.pi, 21)), np.sin(np.linspace(0, 2 * np.pi, 21))], axis=1)


class Canvas:
    """Widths and sizes are at interface scale 1. Anything with a NaN is out of view and skipped."""

    def __init__(self, size: tuple[int, int], uncovered: Array, scale: float) -> None:
        self.size, self.uncovered, self.scale = size, uncovered, scale

    def __enter__(self) -> Canvas:
        gpu.state.blend_set("ALPHA")
        return self

    def __exit__(self, *error: object) -> None:
        gpu.state.blend_set("NONE")

    def dim(self) -> None:
        self._fill(np.array(self.size) * _SQUARE, np.array([_VEIL]))

    def lines(self, lines: Array, colours: Sequence[float] | Array, width: float, alpha: float = 1.0) -> None:
        """Lines (count, 2, 2), in one colour or one each."""
        rgba = np.full((len(lines), 2, 4), alpha, np.float32)
        rgba[..., :3] = np.reshape(colours, (-1, 1, 3))
        seen = np.isfinite(lines).all(axis=(1, 2))
        if not seen.any():
            return
        points = np.zeros((int(seen.sum()) * 2, 3), np.float32)
        points[:, :2] = lines[seen].reshape(-1, 2)
        shader = gpu.shader.from_builtin("POLYLINE_SMOOTH_COLOR")
        shader.bind()
        shader.uniform_float("viewportSize", self.size)
        shader.uniform_float("lineWidth", width * self.scale)
        _draw(shader, "LINES", points, rgba[seen].reshape(-1, 4))

    def bones(self, lines: Array, colours: Sequence[float] | Array, width: float, rim: Sequence[float] = BLACK) -> None:
        self.lines(lines, rim, width + 2.5, 0.85)
        self.lines(lines, colours, width)

    def dashes(self, line: Array, colour: Sequence[float], width: float) -> None:
        if np.isfinite(line).all():
            count = int(np.clip(np.linalg.norm(line[1] - line[0]) / (2 * _DASH * self.scale), 1, _MOST_DASHES))
            self.lines(np.linspace(line[0], line[1], 2 * count).reshape(-1, 2, 2), colour, width)

    def badges(self, centres: Array, texts: list[str], colours: Array, radius: float, rim: Sequence[float]) -> None:
        if not texts:
            return
        outlines = centres[:, None] + _CIRCLE * radius * self.scale
        self._fill(outlines[:, :-1], np.column_stack([colours, np.ones(len(colours))]))
        self.lines(np.stack([outlines[:, :-1], outlines[:, 1:]], axis=2).reshape(-1, 2, 2), rim, 1.5)
        for centre, text in zip(centres, texts, strict=True):
            self._write(centre - self._measure(text, radius * 1.35) / 2, text, BLACK)

    def label(self, corner: Array, text: str, colour: Sequence[float] = WHITE, centred: bool = False) -> None:
        """Text on a dark plate, kept clear of the sidebar."""
        if not np.isfinite(corner).all():
            return
        padding = 5 * self.scale
        extent = np.array([self._measure(text, 12)[0], 10 * self.scale]) + 2 * padding
        corner = np.maximum(np.minimum(corner - [extent[0] / 2 * centred, 0], self.uncovered - extent), 0)
        self._fill(corner + extent * _SQUARE, np.array([_PLATE]))
        self._write(corner + padding, text, colour)

    def boxes(self, corners: Array, colours: Sequence[Sequence[float]], alpha: float = 1.0) -> None:
        """(count, 2, 2): the lower left and upper right corner of each."""
        if len(corners):
            outlines = corners[:, :1] + np.diff(corners, axis=1) * _SQUARE
            self._fill(outlines, np.column_stack([colours, np.full(len(corners), alpha)]))

    def caption(self, box: Array, text: str, colour: Sequence[float], on_plate: bool = False) -> None:
        """Text at the left of a box (2, 2), if it fits."""
        width, height = box[1] - box[0]
        if not text or (length := self.caption_width(text, height)) > width:
            return
        if on_plate:
            self._fill(box[0] + (length, height) * _SQUARE, np.array([_PLATE]))
        self._write(
            box[0] + (3 * self.scale, (height - 0.7 * self._caption_size(height) * self.scale) / 2), text, colour
        )

    def caption_width(self, text: str, height: float) -> float:
        return float(self._measure(text, self._caption_size(height))[0] + 6 * self.scale)

    def _caption_size(self, height: float) -> float:
        return min(10.0, height / self.scale + 1)

    def _measure(self, text: str, size: float) -> Array:
        blf.size(_FONT, size * self.scale)
        return np.array(blf.dimensions(_FONT, text))

    def _write(self, corner: Array, text: str, colour: Sequence[float]) -> None:
        blf.color(_FONT, *colour, 1.0)
        blf.position(_FONT, round(corner[0]), round(corner[1]), 0)
        blf.draw(_FONT, text)

    def _fill(self, outlines: Array, rgba: Array) -> None:
        """Convex shapes (count, corners, 2), each in its colour (count, 4)."""
        fan = [corner for step in range(1, outlines.shape[1] - 1) for corner in (0, step, step + 1)]
        points = np.pad(outlines[:, fan].reshape(-1, 2), ((0, 0), (0, 1)))
        _draw(gpu.shader.from_builtin("SMOOTH_COLOR"), "TRIS", points, rgba.repeat(len(fan), axis=0))


def _draw(shader: gpu.types.GPUShader, kind: str, points: Array, rgba: Array) -> None:
    content = {"pos": np.ascontiguousarray(points, np.float32), "color": np.ascontiguousarray(rgba, np.float32)}
    gpu.state.blend_set("ALPHA")  # drawing text turns it off
    batch_for_shader(shader, kind, content).draw(shader)
