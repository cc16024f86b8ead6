"""Find Loop, and a frame range with Loop on."""

import bpy
import numpy as np
import pytest
import rigs
from review_clips import load


def seam(target, action):
    """The gap between the ends, and the jolt across the seam as a share of the largest elsewhere."""
    first, last = map(round, action.frame_range)
    poses = rigs.play(target, range(first, last + 1), [b.name for b in target.data.bones if b.parent])
    lap = poses[-1, 0] @ np.linalg.inv(poses[0, 0])
    points = rigs.places(np.concatenate([poses, lap @ poses[1:2]]))
    jolts = np.linalg.norm(np.diff(points, 2, axis=0), axis=-1).max(axis=1)
    assert abs(lap[2, 3]) < 1e-3 * np.ptp(points[0]) and lap[2, 2] > 0.9999
    return rigs.degrees_apart(lap @ poses[0], poses[-1]).max(), jolts[-1] / jolts[:-1].max()


@pytest.mark.every_blender
def test_the_cycle_is_found_between_two_spells_of_standing():
    source, target = rigs.person_and_beast()
    rigs.clip(source, "Take", range(1, 160), lambda frame: rigs.walk_pose(source, np.clip(frame - 40, 1, 73), True))
    target.m2m.preview = True
    bpy.ops.m2m.find_loop()
    first, last = target.m2m.delivery.frame_start, target.m2m.delivery.frame_end
    assert last - first == rigs.CYCLE and first > 40 and last < 114
    previewed = rigs.play(target, range(first, last + 1))
    action = rigs.bake()
    rigs.assert_same_poses(rigs.play(target, range(first, last + 1)), previewed)
    gap, jolt = seam(target, action)
    assert gap < 0.1 and jolt < 1.1


@pytest.mark.parametrize("span", [None, (30, 58), (21, 61)], ids=["found", "nearly a cycle", "no cycle"])
def test_a_mocap_walk_closes_with_no_seam(shared, scene, span):
    source, _ = load(shared / "yardstick/clips/cmu/walk_02.bvh")
    target, examples = load(shared / "yardstick/clips/fox/walk.bvh")
    setup = rigs.set_up(target, source, examples.values(), [])
    bpy.ops.m2m.auto_pair()
    if span is None:
        bpy.ops.m2m.find_loop()
        assert 0.9 < (setup.delivery.frame_end - setup.delivery.frame_start) / scene.render.fps < 1.4
    else:
        setup.loop, setup.delivery.use_range = "ON", True
        setup.delivery.frame_start, setup.delivery.frame_end = span
    gap, jolt = seam(target, rigs.bake())
    assert gap < 0.1 and jolt < 1.1


@pytest.mark.every_blender
def test_a_clip_that_is_too_short_says_so():
    source, target = rigs.person_and_beast()
    rigs.walk(source, "Blink", cycles=0.2)
    with pytest.raises(RuntimeError, match="too short"):
        bpy.ops.m2m.find_loop()
    assert target.m2m.loop == "AUTO" and not target.m2m.delivery.use_range
