"""Which drawn bone is under the pointer. Everything here is in a view's pixels."""

from __future__ import annotations

import numpy as np

from ..maths.arrays import Array

_NEAR_PLANE = 1e-6


def project(points: Array, view: Array, size: tuple[int, int]) -> Array:
    """World points (..., 3) as pixels (..., 2). Those behind the viewer become NaN."""
    clip = points @ view[:, :3].T + view[:, 3]
    depth = np.where(clip[..., 3:] > _NEAR_PLANE, clip[..., 3:], np.nan)
    return (clip[..., :2] / depth + 1) * np.array(size) / 2


def distances(lines: Array, pointer: Array) -> Array:
    """From the pointer to each of the lines (count, 2, 2). Infinite for a line out of view."""
    along, offset = lines[:, 1] - lines[:, 0], pointer - lines[:, 0]
    share = np.clip((offset * along).sum(-1) / np.maximum((along**2).sum(-1), 1e-9), 0, 1)
    return np.nan_to_num(np.linalg.norm(offset - share[:, None] * along, axis=-1), nan=np.inf)


def covers(triangles: Array, pointer: Array) -> bool:
    """Whether the pointer is inside any of the triangles (count, 3, 2)."""
    start = triangles - pointer
    end = np.roll(start, 1, axis=1)
    turns = start[..., 0] * end[..., 1] - start[..., 1] * end[..., 0]
    return bool(((turns > 0).all(-1) | (turns < 0).all(-1)).any())


def bone_distances(bones: Array, pointer: Array) -> Array:
    """As `distances`, but a bone is as wide as Blender draws it, and of two stacked bones the nearer middle wins."""
    lengths = np.linalg.norm(bones[:, 1] - bones[:, 0], axis=-1)
    to_line = distances(bones, pointer)
    outside = np.maximum(to_line - 0.1 * lengths, 0)
    to_middle = np.linalg.norm(bones.mean(axis=1) - pointer, axis=-1)
    return np.nan_to_num(0.5 * (outside + np.minimum(to_line, 12)) + 0.01 * to_middle, nan=np.inf)
