"""Sparse keys, loops, variations and the published method."""

import numpy as np
import pytest
import rigs
from motion_figures import heads, jolts
from motion_scenes import FEET, baked, idle


@pytest.mark.parametrize("gap", [8, 9, 10])
def test_matching_on_sparse_keys_beats_interpolating_them_first(gap):
    source, target = rigs.person_and_beast(cycles=5)
    bones = ["hips", *FEET, "shin.L", "shin.R"]
    full = baked(target, bones)
    rigs.walk(source, "Sparse", cycles=5, travel=True, step=gap)
    errors = []
    for target.m2m.keys_only in (False, True):
        points = baked(target, bones)
        about_hips = [clip - clip[:, :1] for clip in (points, full[: len(points)])]
        errors.append(np.linalg.norm(about_hips[0] - about_hips[1], axis=-1).mean())
    assert errors[1] < 0.7 * errors[0]


@pytest.mark.parametrize("travel", [False, True])
@pytest.mark.parametrize("repeats_first_pose", [True, False])
def test_a_cycle_gives_a_cycle_in_pose_and_velocity(travel, repeats_first_pose):
    source, target = rigs.biped(), rigs.quadruped(root=True)
    # A source cycle of 31 frames, which no tempo of the example's 24 divides.
    frames = range(1, 32 + repeats_first_pose)
    rigs.clip(source, "Cycle", frames, lambda frame: rigs.walk_pose(source, 1 + (frame - 1) * 24 / 31, travel))
    rigs.set_up(target, source, [rigs.walk(target), idle(target)], variation=0.5)
    points = baked(target, ["root", "hips", "head:tail", "tail.3:tail", *FEET])
    poses = points - points[:, :1]
    assert len(poses) == len(frames)
    if repeats_first_pose:
        assert np.abs(poses[-1] - poses[0]).max() < 1e-4
    laps = jolts(np.concatenate([poses[:31], poses[:31]]))
    assert laps[29:31].max() <= 1.5 * laps[:29].max()
    assert np.ptp(np.diff(points[:, 0, 1])) < 1e-4


def test_loop_closes_a_clip_that_does_not_quite():
    source, target = rigs.person_and_beast()
    rigs.clip(source, "Cut", range(1, 29), lambda frame: rigs.walk_pose(source, frame, True))
    gaps = []
    for target.m2m.loop in ("OFF", "ON"):
        points = baked(target, ["root", *FEET, "tail.3:tail"])
        gaps.append(np.abs((points[-1] - points[-1, 0]) - (points[0] - points[0, 0])).max())
    assert gaps[1] < 1e-4 < 0.05 < gaps[0]


def test_a_seed_gives_one_take_and_another_seed_another():
    _, target = rigs.person_and_beast(cycles=4, loop="OFF")
    setup, bones = target.m2m, ["foot.L", "foot.R", "tail.3:tail"]

    def take(variation, seed):
        setup.variation, setup.seed = variation, seed
        return baked(target, bones)

    plain, first, second = take(0, 0), take(0.6, 1), take(0.6, 2)
    assert np.array_equal(take(0, 5), plain) and np.array_equal(take(0.6, 1), first)
    apart = np.linalg.norm(first - second, axis=-1).mean(axis=0)
    assert apart[2] > 0.05 > 0.01 > apart[:2].max()


def test_as_published_plays_the_examples_on_the_spot_and_copy_back_restores_the_source():
    source, target = rigs.person_and_beast(method="PAPER")
    example = heads(target, ["foot.L"], range(1, 26))
    points = baked(target, ["foot.L"])
    assert np.linalg.norm(points - example[:, 0], axis=-1).min(axis=1).max() < 0.04
    target.m2m.copy_back = True
    rigs.bake(target)
    rests = [np.array(rig.data.bones["shin.L"].matrix_local) for rig in (source, target)]
    turns = [
        rigs.play(rig, range(1, 49), ["shin.L"]) @ np.linalg.inv(rest)
        for rig, rest in zip((source, target), rests, strict=True)
    ]
    assert rigs.degrees_apart(*turns).max() < 0.1
