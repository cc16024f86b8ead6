"""The ground frame: where a character is and which way it has turned. All solving happens inside it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array


def flat(points: Array) -> Array:
    """Points as complex numbers on the floor, where a turn is a product."""
    return points[..., 0].astype(np.float64) + 1j * points[..., 1]


def raised(floor_points: Array, heights: Array | float) -> Array:
    out = np.empty((*np.shape(floor_points), 3), np.float32)
    out[..., 0], out[..., 1], out[..., 2] = np.real(floor_points), np.imag(floor_points), heights
    return out


@dataclass(frozen=True, eq=False)
class Track:
    heading: Array  # (frames,), radians turned from the rest pose
    path: Array  # (frames,) complex
    period: int = 0  # a cycle has `period + 1` values, and goes on lap after lap

    def at(self, frames: Array) -> Track:
        if not self.period:
            return Track(self.heading[frames], self.path[frames])
        laps, within = np.divmod(frames, self.period)
        turn, lap = self.heading[-1] - self.heading[0], self.path[-1] - self.path[0]
        spin, closing = np.exp(1j * turn * laps), 1 - np.exp(1j * turn)
        starts = self.path[0] + lap * (laps if abs(closing) < 1e-6 else (1 - spin) / closing)
        return Track(self.heading[within] + turn * laps, starts + spin * (self.path[within] - self.path[0]))

    def _shaped(self, like: Array) -> tuple[Array, Array]:
        shape = (-1,) + (1,) * (like.ndim - 1)
        return np.exp(1j * self.heading).reshape(shape), self.path.reshape(shape)

    def to_world(self, floor_points: Array) -> Array:
        turn, path = self._shaped(floor_points)
        return floor_points * turn + path

    def to_local(self, floor_points: Array) -> Array:
        turn, path = self._shaped(floor_points)
        return (floor_points - path) / turn

    def local_points(self, points: Array) -> Array:
        return raised(self.to_local(flat(points)), points[..., 2])

    def local_turns(self, turns: Array) -> Array:
        return rot.compose(rot.about_z(-self.heading)[:, None], turns)
