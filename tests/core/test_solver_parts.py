"""The solver's arithmetic, against plain ways of getting the same answers."""

import numpy as np
import pytest
from core_bodies import posable_beast

from motion2motion.core.maths.filters import noise, tidy
from motion2motion.core.motion.root_track import Track
from motion2motion.core.solver.matching.search import as_keys, as_query, nearest_patches
from motion2motion.core.steps import finish

pytestmark = pytest.mark.every_blender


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


def test_a_beast_with_no_tail_and_no_root_bone_stands_on_four_legs():
    anatomy = posable_beast().anatomy
    assert anatomy.hips == 0 and len(anatomy.legs) == 4
