"""Rotations, against Blender's own."""

import numpy as np
import pytest
from mathutils import Euler, Matrix

from motion2motion.core.maths import rotation as rot

pytestmark = pytest.mark.every_blender


@pytest.mark.parametrize("order", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_rotations_agree_with_blenders(order):
    angles = np.random.default_rng(1).uniform(-np.pi, np.pi, (200, 3))
    angles[:20, "XYZ".index(order[1])] = np.pi / 2  # gimbal lock
    matrices = np.array([Euler(row, order).to_matrix() for row in angles], "f")
    assert np.abs(rot.from_euler(angles, order) - matrices).max() < 1e-5
    assert np.abs(rot.from_euler(rot.to_euler(matrices, order), order) - matrices).max() < 1e-5
    assert np.abs(rot.from_vector(rot.to_vector(matrices)) - matrices).max() < 1e-5
    blenders = np.array([Matrix(matrix.tolist()).to_quaternion() for matrix in matrices])
    assert np.abs(rot.dot(rot.to_quaternion(matrices), blenders)).min() > 1 - 1e-5


@pytest.mark.parametrize("frames", [1, 5, 200])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_rotations_are_the_same_however_they_lie_in_memory(frames, layout):
    random = np.random.default_rng(frames)
    vectors = rot.unit(random.normal(size=(frames, 4, 3))) * np.array([[1e-4], [1.0], [2.5], [np.pi - 1e-3]])
    turns = np.array(rot.from_vector(np.array(vectors, order=layout)), order=layout)
    blenders = [Matrix.Rotation(np.linalg.norm(v), 3, rot.unit(v).tolist()) for v in vectors.reshape(-1, 3)]
    assert turns == pytest.approx(np.reshape(blenders, turns.shape), abs=2e-6)
    assert rot.to_vector(turns) == pytest.approx(vectors, abs=1e-5)
    parts = turns[0], turns, rot.inverse(turns[::-1, :1])
    assert rot.compose(*parts) == pytest.approx(parts[0] @ parts[1] @ parts[2], abs=1e-6)
