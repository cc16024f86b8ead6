"""The solver's arithmetic, against plain ways of getting the same answers."""

import numpy as np
import pytest
from mathutils import Euler, Matrix

from motion2motion.core.maths import rotation as rot
from motion2motion.core.maths.filters import noise, tidy
from motion2motion.core.motion.root_track import Track
from motion2motion.core.solver.matching.search import as_keys, as_query, nearest_patches
from motion2motion.core.steps import finish


@pytest.mark.parametrize("seed", range(12))
def test_diagonal_sums_find_the_patch_that_flattening_finds(seed):
    random = np.random.default_rng(seed)
    size, context = int(random.integers(3, 16)), [(1.0,), (0.6, 1.0, 0.6), (0.5, 1.0)][seed % 3]
    span = size * len(context)
    source, examples = (random.normal(size=(span + extra, 5)).astype("f") for extra in (20, random.integers(0, 3500)))
    mask, bias = (random.random(len(source)) < 0.8).astype("f"), random.random(len(examples)).astype("f")
    found = finish(nearest_patches(as_query((source, mask)), as_keys(examples), bias, size, context))
    windows = np.lib.stride_tricks.sliding_window_view(examples, span, axis=0).astype(float)
    for start, best in enumerate(found):
        weights = mask[start : start + span] * np.repeat(context, size)
        costs = np.square(windows - source[start : start + span].T).sum(axis=1) @ weights + bias[: len(windows)]
        assert costs[best] == pytest.approx(costs.min(), abs=1e-3)
    assert len(found) == 21


@pytest.mark.parametrize("order", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_rotations_agree_with_blenders(order):
    angles = np.random.default_rng(1).uniform(-np.pi, np.pi, (200, 3))
    angles[:20, "XYZ".index(order[1])] = np.pi / 2  # gimbal lock
    matrices = np.array([Euler(row, order).to_matrix() for row in angles], "f")
    assert np.abs(rot.from_euler(angles, order) - matrices).max() < 1e-5
    assert np.abs(rot.from_euler(rot.to_euler(matrices, order), order) - matrices).max() < 1e-5
    assert np.abs(rot.from_vector(rot.to_vector(matrices)) - matrices).max() < 1e-5
    theirs = np.array([Matrix(matrix.tolist()).to_quaternion() for matrix in matrices])
    assert np.abs(rot.dot(rot.to_quaternion(matrices), theirs)).min() > 1 - 1e-5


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


def test_a_cycle_that_turns_goes_round_in_a_circle():
    angles = np.linspace(0, np.pi / 3, 11)
    frames = np.arange(-70, 130)
    laps = Track(angles, 2 * np.exp(1j * angles), period=10).at(frames)
    assert np.allclose(laps.heading, frames * np.pi / 30)
    assert np.allclose(laps.path, 2 * np.exp(1j * laps.heading))


def test_noise_is_addressed_by_frame():
    whole = noise(7, np.arange(-50, 500), 4)
    assert np.array_equal(noise(7, np.arange(100, 120), 4), whole[150:170])
    assert abs(np.corrcoef(whole.ravel(), noise(8, np.arange(-50, 500), 4).ravel())[0, 1]) < 0.1
    assert abs(whole.mean()) < 0.05 and whole.std() == pytest.approx(3**-0.5, abs=0.03)


def test_tidying_closes_brief_gaps_and_drops_brief_contacts():
    def marks(text):
        return np.array([letter == "x" for letter in text])

    assert np.array_equal(tidy(marks("x....xxx.xx....xx....x"), 3), marks("x....xxxxxx..........x"))
