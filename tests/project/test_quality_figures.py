"""The quality benchmark's own figures, on signals whose answers are known."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

figures = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "quality_figures.py")))
FRAMES, FPS = 240, 30


def wave(cycles, phase=0.0):
    """One limb that swings along one axis."""
    return np.sin(2 * np.pi * cycles * np.arange(FRAMES) / FRAMES + phase)[:, None, None] * [1, 0, 0]


def steps(delay=0):
    """One foot that is down for 12 frames in 20."""
    return ((np.arange(FRAMES) - delay) % 20 >= 12)[:, None].astype(float)


def poses(frames, joints=5):
    return np.random.default_rng(0).normal(size=(frames, joints, 3))


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (wave(8), 1),
        (0.1 * wave(8, phase=2)[..., ::-1] + 5, 1),
        (wave(16), 0),
        (wave(8) + wave(16), 1 / 2),
        (wave(8) + 2 * wave(16), 1 / 5),
        (0 * wave(8) + 0.3, 0),
    ],
    ids=["same", "other size, phase and axis", "twice as fast", "half the power", "a fifth of the power", "still"],
)
def test_frequency_alignment_is_the_shared_power(result, expected):
    assert figures.frequency_alignment(wave(8), result) == pytest.approx(expected, abs=1e-3)


def test_frequency_alignment_compares_each_limb_with_its_own_pair():
    source = np.hstack([wave(8), wave(16)])
    assert figures.frequency_alignment(source, source[:, ::-1]) == pytest.approx(0, abs=1e-3)
    assert figures.frequency_alignment(source, np.hstack([9 * wave(8), wave(8)])) == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("result", "expected"),
    [(30 * steps() + 4, 1), (steps(delay=2), 0.8), (1 - steps(), 0), (0 * steps(), 0.6)],
    ids=["other size and floor", "two frames late", "opposite", "never lifted"],
)
def test_contact_consistency_is_the_share_of_frames_that_agree(result, expected):
    assert figures.contact_consistency(steps(), result, FPS) == pytest.approx(expected)


def test_a_sloping_floor_does_not_lift_a_foot():
    uphill = steps() + np.linspace(0, 2, FRAMES)[:, None]
    assert figures.contact_consistency(uphill, steps(), FPS) == 1


@pytest.mark.parametrize(("low", "expected"), [(0.2, 1), (0.3, 0.8)])
def test_a_foot_is_down_in_the_lowest_quarter_of_its_own_lift(low, expected):
    source = np.tile([0, 0, 0, 1, 1], 20)[:, None] * [1, 1]
    result = np.tile([0, 0, low, 1, 1], 20)[:, None] * [1, 100]
    assert figures.contact_consistency(source, result, FPS) == pytest.approx(expected)


@pytest.mark.parametrize("frames", [4, 200], ids=["fewer frames than coordinates", "more"])
def test_frechet_distance_of_moved_and_scaled_poses(frames):
    known = poses(frames)
    mean, spread = known.mean(axis=0), np.sqrt(known.var(axis=0).sum(axis=-1).mean())
    assert figures.frechet_distance(np.tile(known[::-1], (2, 1, 1)), known) == pytest.approx(0, abs=1e-6)
    assert figures.frechet_distance(known + [3, 0, 4], known) == pytest.approx(5)
    assert figures.frechet_distance(mean + 3 * (known - mean), known) == pytest.approx(2 * spread)
    assert figures.frechet_distance(mean[None], known) == pytest.approx(spread)


def test_frechet_distance_sees_joints_that_move_in_another_relation():
    swing = np.array([1.0, -1.0])[:, None, None] * [1, 0, 0]
    together, opposed = np.hstack([swing, swing]), np.hstack([swing, -swing])
    assert figures.frechet_distance(together, opposed) == pytest.approx(np.sqrt(2))


def test_diversity_is_the_mean_distance_between_takes():
    take = poses(10)
    assert figures.diversity([take, take, take]) == 0
    assert figures.diversity([take, take + [0, 3, 0], take + [4, 0, 0]]) == pytest.approx((3 + 4 + 5) / 3)
