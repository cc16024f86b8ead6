"""Rotations as arrays: matrices `[..., 3, 3]`, quaternions `[..., 4]` (w first), vectors `[..., 3]`.

Large results are in Fortran order, which puts the frames side by side in memory. numpy is several times faster along
them than across a 3 by 3 matrix. Any order gives the same values.
"""

from __future__ import annotations

import numpy as np

from .arrays import HALF, ONE, Array, has_any

IDENTITY = np.eye(3, dtype=np.float32)
_TINY, _LEAST_ANGLE = np.array(1e-20, np.float32), np.array(1e-12, np.float32)
_MANY = 1200  # numbers in an array: with fewer, the count of numpy calls matters more than the order in memory
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])
_AXIS_ONES = [np.ones(size, np.float32) for size in range(5)]


def by_frame(values: Array) -> Array:
    """The same values, with the first axis contiguous in memory."""
    return values if values.strides[0] <= values.itemsize else np.asfortranarray(values)


def _has_many_frames(values: Array, depth: int) -> bool:
    """`depth` is the number of axes of an operand whose first axis is time."""
    return values.ndim == depth and values.size >= _MANY and len(values) >= 16


def compose(first: Array, *others: Array) -> Array:
    """`first @ second @ ...`, which on many frames takes a fraction of matmul's time."""
    for second in others:
        first = first @ second if first.size < _MANY > second.size else _large_product(first, second)
    return first


def _large_product(left: Array, right: Array) -> Array:
    depth = max(left.ndim, right.ndim)
    if depth < 3 or not (_has_many_frames(left, depth) or _has_many_frames(right, depth)):
        return left @ right
    left, right = (by_frame(part) if part.ndim == depth else part for part in (left, right))
    if depth == 4 and left.ndim != right.ndim:
        # One factor is the same on every frame, so each joint's row or column is one product along the frames.
        frames, joints = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
        out = np.empty((frames, joints, left.shape[-2], right.shape[-1]), np.result_type(left, right), order="F")
        if left.ndim == 4:
            np.matmul(right.swapaxes(-1, -2), left.transpose(2, 1, 3, 0), out=out.transpose(2, 1, 3, 0))
        else:
            np.matmul(left, right.transpose(3, 1, 2, 0), out=out.transpose(3, 1, 2, 0))
        return out
    # Faster than einsum, which does not use the processor's widest vectors.
    total, term = np.multiply(left[..., 0, None], right[..., None, 0, :], order="F"), None
    for k in range(1, left.shape[-1]):
        term = np.multiply(left[..., k, None], right[..., None, k, :], out=term, order="F")
        total += term
    return total


def dot(a: Array, b: Array) -> Array:
    if a.size < _MANY > b.size and a.shape[-1] < len(_AXIS_ONES):
        return (a * b).dot(_AXIS_ONES[a.shape[-1]]) if a.ndim < 3 > b.ndim else (a * b) @ _AXIS_ONES[a.shape[-1]]
    return np.einsum("...i,...i->...", a, b)


def length(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.sqrt(dot(vectors, vectors)), _TINY)[..., None]


def cross(a: Array, b: Array) -> Array:
    # np.cross spends longer checking its arguments than a block of frames takes.
    if a.size < _MANY > b.size:
        return a.take(_NEXT, -1) * b.take(_PREVIOUS, -1) - a.take(_PREVIOUS, -1) * b.take(_NEXT, -1)
    first = a[..., 1] * b[..., 2] - a[..., 2] * b[..., 1]
    out = np.empty((*first.shape, 3), first.dtype, order="F")
    out[..., 0] = first
    out[..., 1] = a[..., 2] * b[..., 0] - a[..., 0] * b[..., 2]
    out[..., 2] = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return out


def inverse(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2).copy("F" if _has_many_frames(matrices, matrices.ndim) else "C")


def rotate(matrices: Array, vectors: Array) -> Array:
    vectors = np.asarray(vectors)
    if matrices.size < _MANY > vectors.size:
        return (matrices @ vectors[..., None])[..., 0]
    depth = max(matrices.ndim - 1, vectors.ndim)
    if depth < 3 or not (_has_many_frames(matrices, depth + 1) or _has_many_frames(vectors, depth)):
        return np.einsum("...ij,...j->...i", matrices, vectors)
    if depth == 3 == matrices.ndim:
        return _large_product(matrices, vectors[..., None])[..., 0]
    matrices = by_frame(matrices) if matrices.ndim > depth else matrices
    return np.einsum("...ij,...j->...i", matrices, by_frame(vectors) if vectors.ndim == depth else vectors, order="F")


def unrotate(matrices: Array, vectors: Array) -> Array:
    return rotate(matrices.swapaxes(-1, -2), vectors)


def about_axis(axis: int, angles: Array) -> Array:
    angles = np.asarray(angles)
    out = np.zeros((*angles.shape, 3, 3), np.float32, order="F")
    i, j = (axis + 1) % 3, (axis + 2) % 3
    out[..., axis, axis] = 1
    out[..., i, i] = out[..., j, j] = np.cos(angles)
    out[..., j, i] = np.sin(angles)
    out[..., i, j] = -out[..., j, i]
    return out


def about_z(angles: Array | float) -> Array:
    return about_axis(2, np.asarray(angles))


def _quaternion_terms() -> Array:
    """(16, 9): a rotation matrix, column by column, is linear in the products of a unit quaternion's components."""
    terms = np.zeros((4, 4, 3, 3), np.float32)
    terms[0, 0] = np.eye(3)
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        terms[i + 1, i + 1] = -np.eye(3)
        terms[i + 1, i + 1, i, i] = 1
        terms[i + 1, j + 1, i, j] = terms[i + 1, j + 1, j, i] = 1
        terms[j + 1, i + 1] = terms[i + 1, j + 1]
        terms[0, i + 1, j, k], terms[0, i + 1, k, j] = 1, -1
        terms[i + 1, 0] = terms[0, i + 1]
    return terms.reshape(16, 9)


_TERMS = _quaternion_terms()


def _from_unit_quaternion(components: Array) -> Array:
    """From the transpose of an array of quaternions."""
    products = (components[:, None] * components).reshape(16, -1)
    return (_TERMS.T @ products).reshape(3, 3, *components.shape[1:]).T


def from_quaternion(quaternions: Array) -> Array:
    """The quaternions need not be normalised. A zero one gives the identity, as in Blender."""
    components = unit(np.asarray(quaternions, np.float32, order="F")).T
    components[:1] += ~components.any(axis=0)
    return _from_unit_quaternion(components)


def _scaled_quaternions(matrices: Array) -> Array:
    """(4, rotations), in Fortran order of the leading axes. They are not normalised, and w is at or above zero."""
    # Each row of this symmetric table is a multiple of the quaternion. A short one is inexact.
    entries = matrices.T.reshape(9, -1)
    components = _TERMS[:4] @ entries
    components[0] += ONE
    if len(far := (components[0] < HALF).nonzero()[0]):
        table = entries[:, far].T @ _TERMS.T
        table[:, ::5] += 1
        rows = table.reshape(-1, 4, 4)[np.arange(len(far)), table[:, ::5].argmax(axis=1)]
        components[:, far] = np.where(rows[:, :1] < 0, -rows, rows).T
    return components


def to_quaternion(matrices: Array) -> Array:
    """With w at or above zero."""
    components = _scaled_quaternions(matrices)
    components /= np.sqrt(_AXIS_ONES[4] @ (components * components))
    return components.reshape(4, *matrices.shape[-3::-1]).T


def from_vector(vectors: Array) -> Array:
    """From axis times angle."""
    components = np.empty((4, *np.shape(vectors)[-2::-1]), np.float32)
    np.multiply(np.transpose(vectors), HALF, out=components[1:])
    scalar, halves = components.reshape(4, -1)[0], components.reshape(4, -1)[1:]
    angles = np.maximum(np.sqrt(_AXIS_ONES[3] @ (halves * halves)), _LEAST_ANGLE)
    np.cos(angles, out=scalar)
    halves *= np.sin(angles) / angles
    return _from_unit_quaternion(components)


def to_vector(matrices: Array) -> Array:
    """To axis times angle, the short way round."""
    components = _scaled_quaternions(matrices)
    axes = components[1:]
    sines = np.maximum(np.sqrt(_AXIS_ONES[3] @ (axes * axes)), _LEAST_ANGLE)
    halves = np.arctan2(sines, components[0])
    return (axes * ((halves + halves) / sines)).reshape(3, *matrices.shape[-3::-1]).T


def from_euler(angles: Array, order: str) -> Array:
    """`angles` are X, Y, Z whatever the order. The order's first axis is applied first, as in Blender."""
    first, second, third = (about_axis(axis, angles[..., axis]) for axis in map("XYZ".index, order))
    return compose(third, second, first)


def to_euler(matrices: Array, order: str) -> Array:
    i, j, k = map("XYZ".index, order)
    sign = 1 if (j - i) % 3 == 1 else -1
    m = matrices.astype(np.float64)
    angles = np.empty(m.shape[:-1])
    angles[..., j] = np.arctan2(-sign * m[..., k, i], np.hypot(m[..., i, i], m[..., j, i]))
    angles[..., k] = np.arctan2(sign * m[..., j, i], m[..., i, i])
    # Measured after undoing the last rotation, so that the three angles stay consistent in gimbal lock.
    sine, cosine = sign * np.sin(angles[..., k]), np.cos(angles[..., k])
    angles[..., i] = np.arctan2(
        sign * (sine * m[..., i, k] - cosine * m[..., j, k]), cosine * m[..., j, j] - sine * m[..., i, j]
    )
    return angles


def unroll_euler(angles: Array, order: str) -> Array:
    """(frames, 3): continuous curves. Each frame takes the equivalent angles nearest to the frame before."""
    twins = angles + np.pi
    middle = "XYZ".index(order[1])
    twins[:, middle] = np.pi - angles[:, middle]
    stay = np.abs(wrap_angle(angles[1:] - angles[:-1])).sum(axis=1)
    switch = np.abs(wrap_angle(twins[1:] - angles[:-1])).sum(axis=1)
    switched = np.concatenate([[0], np.cumsum(switch < stay)]) % 2 == 1
    return np.unwrap(np.where(switched[:, None], twins, angles), axis=0)


def unroll_quaternions(quaternions: Array) -> Array:
    """(frames, ..., 4): signs chosen so that no step goes the long way round."""
    out = np.copy(quaternions)
    if (flips := dot(quaternions[1:], quaternions[:-1]) < 0).any():
        out[1:] *= (1 - 2 * (np.cumsum(flips, axis=0) % 2)).astype(np.float32)[..., None]
    return out


def wrap_angle(angles: Array) -> Array:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def to_6d(matrices: Array) -> Array:
    """The 6D representation: the first two rows, which can be averaged."""
    return matrices[..., :2, :].reshape(*matrices.shape[:-2], 6)


def from_6d(rows: Array) -> Array:
    """From the 6D representation, by Gram-Schmidt. Degenerate rows give the identity."""
    out = np.empty((*rows.shape[:-1], 3, 3), np.float32)
    first = out[..., 0, :] = unit(rows[..., :3])
    second = out[..., 1, :] = unit(rows[..., 3:] - first * dot(first, rows[..., 3:])[..., None])
    third = out[..., 2, :] = cross(first, second)
    out[dot(third, third) < 0.5] = IDENTITY
    return out


def average(matrices: Array) -> Array:
    """The mean rotation over the first axis."""
    left, _, right = np.linalg.svd(matrices.mean(axis=0, dtype=np.float64))
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return (left @ right).astype(np.float32)


def vector_between(start: Array, end: Array) -> Array:
    """The shortest rotation from one direction to another, as a rotation vector."""
    start, end = unit(start), unit(end)
    axes, cosines = cross(start, end), dot(start, end)
    sines = length(axes)
    angles = np.arctan2(sines, cosines)
    if has_any(are_opposite := (sines < 1e-6) & (cosines < 0)):
        any_axis = cross(start, np.where(np.abs(start[..., :1]) < 0.7, IDENTITY[0], IDENTITY[1]))
        return unit(np.where(are_opposite[..., None], any_axis, axes)) * angles[..., None]
    return axes * (angles / np.maximum(sines, _TINY))[..., None]


def between(start: Array, end: Array) -> Array:
    """The shortest rotation from one direction to another."""
    return from_vector(vector_between(start, end))


def mix(start: Array, end: Array, shares: Array) -> Array:
    """Spherical interpolation from `start` to `end`. `shares` is shaped like their leading axes."""
    gaps = to_vector(compose(inverse(start), end))
    return compose(start, from_vector(gaps * np.asarray(shares, np.float32)[..., None]))
