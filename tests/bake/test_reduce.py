"""Key reduction, measured on the poses that Blender evaluates."""

from functools import partial

import bpy
import numpy as np
import pytest
import rigs
from hypothesis import given
from hypothesis import strategies as st
from review_clips import curves_in, key_count, load

from motion2motion.core.maths.key_reduction import first_keys, fit, refined
from motion2motion.core.steps import finish
from motion2motion.scene.animation.actions import Curve, assign, curves_of, new_action
from motion2motion.scene.animation.armatures import skeleton_of
from motion2motion.scene.review.review import review_action
from motion2motion.scene.transfer.key_reduction import reduce_steps


def largest_move(rig, exact, reduced):
    """Of any bone's head or tail, in body sizes."""
    first, last = map(round, exact.frame_range)
    lengths, ends = np.array([bone.length for bone in rig.data.bones])[:, None], []
    for action in (exact, reduced):
        assign(rig, action)
        poses = rigs.play(rig, range(first, last + 1))
        ends.append(np.stack([poses[..., :3, 3], poses[..., :3, 3] + poses[..., :3, 1] * lengths]))
    return np.linalg.norm(ends[0] - ends[1], axis=-1).max() / skeleton_of(rig).size


def reduced(rig, action, tolerance):
    return new_action("Reduced", rig, finish(reduce_steps(rig, bpy.context.scene, curves_in(action), tolerance)))


def spline_keys(values, allowance):
    """The keys, the fitted values, and how many samples were fitted on the way."""
    frames, work = np.arange(len(values), dtype=float), []

    def errors_of(keep):
        work.append(len(keep))
        yield None
        return np.abs(fit(frames, values, keep)[1] - values).max(axis=1) / allowance

    keep, _ = finish(refined(first_keys(len(values)), errors_of))
    return keep, fit(frames, values, keep)[1], sum(work)


@given(st.integers(0, 10_000), st.integers(2, 80), st.floats(0.01, 3))
def test_the_spline_stays_within_the_allowance(seed, count, allowance):
    values = np.random.default_rng(seed).normal(size=(count, 2)).cumsum(axis=0)
    assert np.abs(spline_keys(values, allowance)[1] - values).max() <= allowance


def test_ten_times_a_repeating_motion_is_about_ten_times_the_work():
    short, long = (np.sin(np.arange(count)[:, None] * np.pi / np.array([12, 6])) for count in (240, 2400))
    assert spline_keys(long, 0.01)[2] <= 12 * spline_keys(short, 0.01)[2]


def test_a_loose_tolerance_gives_a_few_smooth_keys_for_each_step_on_shared_frames():
    _, target = rigs.person_and_beast(cycles=4)
    full = rigs.bake()
    target.m2m.delivery.reduce_keys, target.m2m.delivery.tolerance = True, 0.02
    thinned = rigs.bake()
    keys = [curve.keyframe_points for curve in curves_of(thinned)]
    (shared,) = {tuple(key.co.x for key in points) for points in keys if len(points) > 2}
    assert len(shared) <= 5 * 8
    assert {(key.interpolation, key.handle_left_type) for points in keys for key in points} == {("BEZIER", "ALIGNED")}
    assert largest_move(target, full, thinned) <= 0.02002


@pytest.mark.parametrize("path", ["yardstick/clips/cmu/walk_02.bvh", "data/cmu/02_01.bvh"])
def test_a_mocap_walk_loses_half_its_keys_and_still_passes(shared, scene, path):
    rig, actions = load(shared / path)
    (walk,), tolerance = actions.values(), rig.m2m.delivery.tolerance
    thinned = reduced(rig, walk, tolerance)
    assert key_count(thinned) < key_count(walk) / 2
    assert largest_move(rig, walk, thinned) <= tolerance * 1.001
    assert review_action(rig, thinned, scene).verdict == "PASS"


def test_a_baked_mocap_walk_loses_half_its_keys_and_still_passes(shared, scene):
    source, _ = load(shared / "yardstick/clips/cmu/walk_02.bvh")
    target, examples = load(shared / "yardstick/clips/fox/walk.bvh")
    parts = (("UpLeg", "Upper"), ("Leg", "Lower"), ("Foot", "Ankle"))
    pairs = [(side + ours, f"Back_Leg_{theirs}_{side[0]}") for side in ("Left", "Right") for ours, theirs in parts]
    delivery = rigs.set_up(target, source, examples.values(), pairs).delivery
    full = rigs.bake()
    delivery.reduce_keys = True
    thinned = rigs.bake()
    assert key_count(thinned) < key_count(full) / 2
    assert largest_move(target, full, thinned) <= delivery.tolerance * 1.001
    review = review_action(target, thinned, scene)
    assert review.verdict == "PASS", review.findings


@pytest.mark.parametrize("tolerance", [0.0005, 0.02])
@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_the_tolerance_holds_in_world_space(mode, tolerance):
    rig = rigs.quadruped(size=100, roll=0.7)
    rig.scale = (0.01,) * 3
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    source = rigs.quadruped("Source")
    rigs.walk(source, cycles=2, travel=True)
    rigs.set_up(rig, source, pairs=source.data.bones.keys())
    walk = rigs.bake()
    thinned = reduced(rig, walk, tolerance)
    assert tolerance / 4 < largest_move(rig, walk, thinned) <= tolerance * 1.001


@pytest.mark.every_blender
def test_the_tolerance_holds_through_a_constraint():
    rig = rigs.quadruped()
    copy = rig.pose.bones["chest"].constraints.new("COPY_ROTATION")
    copy.target, copy.subtarget, copy.owner_space, copy.target_space = rig, "tail.3", "LOCAL", "LOCAL"
    walk = rigs.walk(rig, cycles=2)
    thinned = reduced(rig, walk, 0.005)
    assert key_count(thinned) < key_count(walk)
    assert largest_move(rig, walk, thinned) <= 0.005005


@pytest.mark.every_blender
def test_a_switch_keeps_its_moments(scene):
    rig, frames = rigs.biped(), np.arange(1.0, 26)
    rig["holding"] = 0
    switch = Curve('["holding"]', 0, "Object", frames, (frames >= 10) * 1.0, stepped=True)
    action = new_action("Reduced", rig, finish(reduce_steps(rig, scene, [*curves_in(rigs.walk(rig)), switch], 0.02)))
    (curve,) = [curve for curve in curves_of(action) if curve.data_path == '["holding"]']
    assert len(curve.keyframe_points) == 3
    assert [curve.evaluate(frame) for frame in (1, 9.9, 10, 25)] == [0, 0, 1, 1]


@pytest.mark.every_blender
def test_a_bake_that_cannot_be_reduced_says_why(capfd, request):
    settings = bpy.context.preferences.filepaths
    request.addfinalizer(partial(setattr, settings, "use_scripts_auto_execute", settings.use_scripts_auto_execute))
    settings.use_scripts_auto_execute = True
    _, target = rigs.person_and_beast(cycles=1)
    target.pose.bones["head"].driver_add("rotation_quaternion", 1).driver.expression = "m2m_drift()"
    bpy.app.driver_namespace["m2m_drift"] = np.random.default_rng(0).random
    target.m2m.delivery.reduce_keys = True
    rigs.bake()
    assert "The keys were not reduced" in "".join(capfd.readouterr())
