"""The gap between convex shapes, for many pairs at once.

Each shape is the Minkowski sum of a box and an ellipsoid, which covers spheres, capsules, cylinders and boxes. Its
support function is h(n) = Σ |eᵢ·n| + √(nᵀQn). With d joining the two centres, the separating direction is the n that
minimises h₁(n) + h₂(n) subject to n·d = 1. That problem is convex, so n never flips, however deep the overlap. It is
solved by iteratively reweighted least squares.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .rotation import dot

_ROUNDS = (1, 3, 8)  # iterations, in groups. After each group, pairs that are clearly apart are dropped
_ROUNDED = 0.004  # radians: smooths |x|, so that nearly parallel faces touch at their middle


@dataclass(frozen=True, eq=False)
class Gaps:
    """One row for each pair that is nearer than the limit."""

    pairs: Array
    sizes: Array  # negative for an overlap. A lower bound on the true gap, exact at contact
    normals: Array  # (pairs, 3): from the first shape to the second
    points: Array  # (pairs, 3): where they meet


def gaps_between(centres: Array, axes: Array, edges: Array, radii: Array, within: float) -> Gaps:
    """The pairs whose gap is under `within`.

    `centres`, `edges` (the boxes' half sizes) and `radii` (the ellipsoids') are (2, 3, pairs). `axes` are (2, 3, 3,
    pairs), as rows. Pairs come last because numpy is slow over a short last axis.
    """
    pairs, between = np.arange(centres.shape[-1]), centres[1] - centres[0]
    between[2] += np.float32(1e-9)
    along = _along(axes, between / _lengths(between))
    for count in _ROUNDS:
        for _ in range(count):
            weights = edges / np.sqrt(along * along + _ROUNDED**2) + radii * radii / (_lengths(radii * along) + 1e-6)
            weighted = axes * (weights + np.float32(1e-6))[:, :, None]
            grown = _solved(np.einsum("skin,skjn->ijn", weighted, axes), between)
            normals = grown / _lengths(grown)
            along = _along(axes, normals)
        reach = (edges * np.abs(along)).sum(axis=(0, 1)) + _lengths(radii * along).sum(axis=(0, 1))
        sizes = (normals * between).sum(axis=0) - reach
        near = np.flatnonzero(sizes < within)
        if count != _ROUNDS[-1]:
            pairs, between, axes, edges, radii, along = (
                values.take(near, axis=-1) for values in (pairs, between, axes, edges, radii, along)
            )
    points = centres[0].take(pairs, axis=-1) + np.einsum("kin,kn->in", weighted[0], along[0]) * _lengths(grown)
    return Gaps(pairs[near], sizes[near], normals.T[near], points.T[near])


def _along(axes: Array, normals: Array) -> Array:
    return np.einsum("skin,in->skn", axes, normals)


def _lengths(vectors: Array) -> Array:
    return np.sqrt((vectors * vectors).sum(axis=-2, keepdims=True)) + np.float32(1e-20)


def _solved(matrices: Array, vectors: Array) -> Array:
    """x in A x = b, for symmetric positive definite A (3, 3, pairs), by Gaussian elimination."""
    (a, b, c), (_, d, e), (_, _, f) = matrices
    x, y, z = vectors
    first, second = b / a, c / a
    d, e, f, y, z = d - first * b, e - first * c, f - second * c, y - first * x, z - second * x
    d = np.maximum(d, np.float32(1e-7))
    z = (z - e / d * y) / np.maximum(f - e / d * e, np.float32(1e-7))
    y = (y - e * z) / d
    return np.stack([(x - b * y - c * z) / a, y, z])


def spread_directions(count: int) -> Array:
    """(count + 6, 3): the axes, and a Fibonacci spiral over the sphere."""
    heights, turns = 1 - (2 * np.arange(count) + 1) / count, np.pi * (1 + 5**0.5) * np.arange(count)
    widths = np.sqrt(1 - heights**2)
    return np.vstack(
        [np.eye(3), -np.eye(3), np.column_stack([widths * np.cos(turns), widths * np.sin(turns), heights])]
    )


def nearest_on_segments(start: Array, span: Array, other_start: Array, other_span: Array) -> tuple[Array, Array]:
    """The closest points between two segments, each given as a start and a span. All are (..., 3)."""
    apart, tiny = start - other_start, np.float32(1e-20)
    length, other_length, both = dot(span, span) + tiny, dot(other_span, other_span) + tiny, dot(span, other_span)
    along, other_along = dot(span, apart), dot(other_span, apart)
    crossing = np.maximum(length * other_length - both**2, np.float32(1e-6) * length * other_length + tiny)
    share = np.clip((both * other_along - along * other_length) / crossing, 0, 1)
    other_share = np.clip((both * share + other_along) / other_length, 0, 1)
    share = np.clip((both * other_share - along) / length, 0, 1)
    return start + share[..., None] * span, other_start + other_share[..., None] * other_span
