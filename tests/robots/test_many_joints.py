"""What keeps a robot with hundreds of joints quick must not change its result."""

import numpy as np

from motion2motion.core.maths import rotation as rot
from motion2motion.core.robot.solids import Collider, Solid
from motion2motion.core.solver.hard_limits.active_set import bounded_step


def test_eliminating_the_joints_that_no_goal_moves_gives_the_same_step():
    random, frames, unknowns = np.random.default_rng(0), 20, 40
    goals, limits = random.normal(size=(frames, 15, unknowns)), 3 * random.normal(size=(frames, 5, unknowns))
    is_passive = random.random(unknowns) < 0.75
    goals[..., is_passive] = 0
    residuals, depths = random.normal(size=(frames, 15)), random.normal(size=(frames, 5))
    precision, pull = random.uniform(5, 20, (frames, unknowns)), random.normal(size=(frames, unknowns))
    high = np.full((frames, unknowns), 0.2)

    step = bounded_step(goals, residuals, precision, pull, limits, depths, -high, high)
    dense = bounded_step(goals + 1e-30, residuals, precision, pull, limits, depths, -high, high)

    assert np.allclose(step, dense, atol=1e-7)
    assert np.isclose(np.abs(step[:, is_passive]), 0.2).any()
    assert not np.allclose(step[:, is_passive], (pull / precision).clip(-0.2, 0.2)[:, is_passive], atol=0.01)


def test_ruling_pairs_out_early_keeps_the_nearest():
    random, count, frames, within = np.random.default_rng(1), 120, 6, 0.25
    pivots, none = random.uniform(-0.4, 0.4, (count, 3)), np.zeros((0, 3))
    solids = [Solid(n, at, np.eye(3), np.array([0, 0, 0.02]), np.full(3, 0.01), none) for n, at in enumerate(pivots)]
    pairs = np.argwhere(np.triu(np.ones((count, count)), 1))
    rotations = rot.from_vector(random.normal(size=(frames, count, 3)))
    rotations[:, 0] = rot.about_z(np.arange(frames))
    points = rot.rotate(rotations[:, :1], pivots + random.normal(0, 0.02, (frames, count, 3)))

    found = Collider(solids, pairs, pivots).near_pairs(rotations, points, within, nearest=(12, 0.0))
    few_at_a_time = [
        Collider(solids, some, pivots).near_pairs(rotations, points, within) for some in np.array_split(pairs, 8)
    ]

    for frame in range(frames):
        every = np.concatenate([part.gaps[part.frames == frame] for part in few_at_a_time])
        kept = found.gaps[found.frames == frame]
        assert len(kept) < len(every) / 4
        assert np.allclose(np.sort(kept)[:12], np.sort(every)[:12], atol=1e-5)
