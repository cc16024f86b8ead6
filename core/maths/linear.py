"""Linear maps: splitting one that both rotates and scales, and solving many small systems."""

from __future__ import annotations

from numpy.linalg import _umath_linalg  # type: ignore[attr-defined]

from . import rotation as rot
from .arrays import Array


def split_linear(linear: Array) -> tuple[Array, Array]:
    """`[..., 3, 3]` as a rotation and a scale. Where it is sheared, the bone's Y axis is kept exactly."""
    columns = rot.inverse(linear)
    axes = rot.from_6d(columns[..., 1:, :].reshape(*columns.shape[:-2], 6))[..., [2, 0, 1], :]
    return rot.inverse(axes), rot.dot(axes, columns)


def solve_each(matrices: Array, vectors: Array) -> Array:
    """x (n, m) with `matrices` (n, m, m) @ x = `vectors`, in float32. The matrices must not be singular.

    `np.linalg.solve` calls this routine too, but always in double precision, which takes twice as long.
    """
    solutions: Array = _umath_linalg.solve1(matrices, vectors, signature="ff->f")
    return solutions
