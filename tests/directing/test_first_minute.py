"""From two rigs to a preview."""

import bpy
import numpy as np
import pytest
import rigs
from review_clips import load


def box(rig):
    points = rigs.places(rigs.pose(rig))
    return points.min(axis=0), points.max(axis=0)


@pytest.mark.parametrize("path", ["data/cmu/02_01.bvh", "data/cmu/91_48.fbx"])
def test_a_source_arrives_beside_the_target_at_its_size_and_gives_the_same_result(shared, scene, path):
    target = rigs.quadruped(root=True)
    rigs.walk(target)
    bpy.ops.m2m.import_source(filepath=str(shared / path))  # with no target it stays as its file has it
    unplaced = next(item for item in scene.objects if item.type == "ARMATURE" and item != target)
    rigs.set_up(target, unplaced, [target.animation_data.action], [])
    bpy.ops.m2m.auto_pair()
    rigs.bake()
    expected = rigs.play(target, [1, 20, 40, 1], ["hips", *rigs.LEGS])
    bpy.ops.m2m.import_source(filepath=str(shared / path))
    (low, high), (target_low, target_high) = box(target.m2m.source), box(target)
    size = (target_high - target_low).max()
    assert 0.4 < (high - low).max() / size < 2.5 and 0 < target_low[0] - high[0] < size
    rigs.bake()
    rigs.assert_same_poses(
        rigs.play(target, [1, 20, 40, 1], ["hips", *rigs.LEGS]), expected, degrees=0.5, distance=0.005
    )


@pytest.mark.parametrize("clip", ["Stroll", "Death"])
def test_one_button_takes_the_examples_that_suit_the_clip_and_previews(clip):
    source, target = rigs.biped(), rigs.quadruped(root=True)
    rigs.walk(source, clip, cycles=2, travel=True)
    rigs.clip(target, "Beast_Death", range(1, 30), lambda frame: {"hips": ((0, frame / 19, 0), (0, 0, -frame / 70))})
    rigs.walk(target)
    rigs.set_up(target, source, pairs=[])
    bpy.ops.m2m.quick_start()
    assert [row.action.name for row in target.m2m.examples] == ["Walk"] + ["Beast_Death"] * (clip == "Death")
    assert np.ptp(rigs.places(rigs.play(target, range(1, 40, 4), ["hips"])), axis=0).max() > 0.5


@pytest.mark.every_blender
def test_one_button_keeps_what_was_chosen(shared):
    source, _ = load(shared / "yardstick/clips/cmu/walk_02.bvh")
    target = rigs.quadruped()
    rigs.walk(target, "Other")
    rigs.set_up(target, source, [rigs.walk(target, "Mine")], [("LeftUpLeg", "thigh.L")])
    bpy.ops.m2m.quick_start()
    assert [row.action.name for row in target.m2m.examples] == ["Mine"]
    assert len(target.m2m.pairs) == 1 and target.m2m.preview
