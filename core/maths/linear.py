"""Matrices that both rotate and scale."""

from __future__ import annotations

from . import rotation as rot
from .arrays import Array


def split_linear(linear: Array) -> tuple[Array, Array]:
    """`[..., 3, 3]` as a rotation and a scale. Where it is sheared, the bone's Y axis is kept exactly."""
    columns = rot.inverse(linear)
    axes = rot.from_6d(columns[..., 1:, :].reshape(*columns.shape[:-2], 6))[..., [2, 0, 1], :]
    return rot.inverse(axes), rot.dot(axes, columns)
