"""Poses read in bulk are those that Blender evaluates, and whatever bulk reading cannot do is left to Blender."""

import bpy
import numpy as np
import pytest
import rigs
from hypothesis import given, settings
from hypothesis import strategies as st

from motion2motion.scene.animation import actions, sampling
from motion2motion.scene.animation.stand_in import is_evaluating

pytestmark = pytest.mark.every_blender
MODES = ["QUATERNION", "AXIS_ANGLE", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"]
FRAMES = np.array([-3, 1, 2, 4.5, 9, 13, 17.25, 25, 31])


def check(rig, action=None, frames=FRAMES):
    """Compares the sampled joints with Blender's, and returns whether Blender did the sampling."""
    seen, before = [], rigs.user_data()

    def note(*_):
        seen.append(is_evaluating())

    bpy.app.handlers.frame_change_pre.append(note)
    try:
        motion = sampling.sample_motion(rig, action, bpy.context.scene, frames)
    finally:
        bpy.app.handlers.frame_change_pre.remove(note)
    assert all(seen) and rigs.user_data() == before
    names, skeleton = (arrays := sampling.read_rig(rig)).skeleton.names, arrays.skeleton
    if action:
        actions.assign(rig, action)
    played = rigs.play(rig, frames, names)
    assert np.ptp(played, axis=0).max() > 0.05
    assert np.abs(motion.positions - rigs.places(played)).max() < 1e-4 * skeleton.size
    pointing = (motion.rotations @ arrays.axes[arrays.joint_bones])[..., 1]
    assert rigs.degrees_apart(pointing, rigs.directions(played)).max() < 0.02
    return bool(seen)


@settings(max_examples=8)
@given(st.integers(0, 2**32 - 1))
def test_plain_keys_are_read_in_bulk(seed):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    random = np.random.default_rng(seed)
    rig = rigs.biped(roll=random.uniform(0, 3))
    rig.location, rig.rotation_euler = random.normal(size=(2, 3))
    rig.scale = [random.choice([0.01, 1, 30])] * 3
    rig.location *= rig.scale.x
    for bone in rig.pose.bones:
        bone.rotation_mode = random.choice(MODES)
    moves = {frame: {bone.name: random.normal(size=(2, 3)) for bone in rig.pose.bones} for frame in (1, 9, 25)}
    action = rigs.clip(rig, "Flail", list(moves), lambda frame: {b: tuple(m) for b, m in moves[frame].items()})
    for curve in actions.curves_of(action):
        curve.extrapolation = random.choice(["CONSTANT", "LINEAR"])
        for key in curve.keyframe_points:
            key.interpolation = random.choice(["LINEAR", "BEZIER", "CONSTANT", "BOUNCE"], p=[0.6, 0.2, 0.1, 0.1])
        curve.update()
    assert not check(rig)


def cycles_modifier(rig):
    for curve in actions.curves_of(rig.animation_data.action):
        curve.modifiers.new("CYCLES")


def muted_curve(rig):
    next(c for c in actions.curves_of(rig.animation_data.action) if "thigh.L" in c.data_path).mute = True
    rig.pose.bones["thigh.L"].rotation_quaternion = (1, 0, 0, 0)


def connected_bone_with_location(rig):
    rigs.set_mode(rig, "EDIT")
    rig.data.edit_bones["shin.L"].use_connect = True
    rigs.set_mode(rig, "OBJECT")
    rig.pose.bones["shin.L"].location.x = 0.3
    rig.pose.bones["shin.L"].keyframe_insert("location", frame=1)


def scaled_bone(rig):
    for frame, size in ((1, 1), (20, 1.7)):
        rig.pose.bones["thigh.R"].scale.y = size
        rig.pose.bones["thigh.R"].keyframe_insert("scale", frame=frame)


def keyed_object(rig):
    for frame in (1, 20):
        rig.location.x = rig.rotation_euler.z = frame / 10
        rig.keyframe_insert("location", frame=frame)
        rig.keyframe_insert("rotation_euler", frame=frame)


def still_parent(rig):
    rig.parent = empty = bpy.data.objects.new("Stage", None)
    bpy.context.scene.collection.objects.link(empty)
    empty.location, empty.rotation_euler, empty.scale = (1, 2, 3), (0.5, 0, 1), (2, 2, 2)


def unkeyed_pose(rig):
    rig.pose.bones["chest"].rotation_quaternion = (0.9, 0.3, 0, 0)


@pytest.mark.parametrize(
    "change",
    [cycles_modifier, muted_curve, connected_bone_with_location, scaled_bone, keyed_object, still_parent, unkeyed_pose],
)
def test_bulk_reading_covers(change):
    rig = rigs.biped(roll=0.4)
    rigs.walk(rig, travel=True)
    change(rig)
    assert not check(rig)


def moving_empty():
    empty = bpy.data.objects.new("Handle", None)
    bpy.context.scene.collection.objects.link(empty)
    for frame in (1, 25):
        empty.location = (0.5, -frame / 50, 1.2)
        empty.keyframe_insert("location", frame=frame)
    return empty


def ik_constraint(rig):
    constraint = rig.pose.bones["forearm.L"].constraints.new("IK")
    constraint.target, constraint.chain_count = moving_empty(), 2


def object_constraint(rig):
    rig.constraints.new("COPY_LOCATION").target = moving_empty()


def moving_parent(rig):
    rig.parent = moving_empty()


def driver(rig):
    rig.pose.bones["chest"].rotation_mode = "XYZ"
    rig.pose.bones["chest"].driver_add("rotation_euler", 0).driver.expression = "frame / 30"


def nla_strip(rig):
    data = rig.animation_data
    strip = data.nla_tracks.new().strips.new("Walk", 5, data.action)
    strip.scale, data.action = 0.7, None


def nla_under_an_action(rig):
    nla_strip(rig)
    rigs.attack(rig)
    rig.animation_data.action_influence = 0.5


def tweak_mode(rig):
    nla_strip(rig)
    tracks = rig.animation_data.nla_tracks
    tracks.active, tracks[0].strips[0].select = tracks[0], True
    rig.animation_data.use_tweak_mode = True
    assert rig.animation_data.action is not None


def no_inherited_rotation(rig):
    rig.data.bones["shin.L"].use_inherit_rotation = False


def no_inherited_scale(rig):
    scaled_bone(rig)
    rig.data.bones["shin.R"].inherit_scale = "NONE"


def keyed_delta(rig):
    for frame in (1, 25):
        rig.delta_location.x = frame / 10
        rig.keyframe_insert("delta_location", frame=frame)


def driven_influence(rig):
    bend = rig.pose.bones["chest"].constraints.new("COPY_ROTATION")
    bend.target, bend.subtarget = rig, "thigh.L"
    bend.driver_add("influence").driver.expression = "frame / 40"


@pytest.mark.parametrize(
    "change",
    [
        *(ik_constraint, object_constraint, moving_parent, driver, driven_influence, keyed_delta),
        *(nla_strip, nla_under_an_action, tweak_mode, no_inherited_rotation, no_inherited_scale),
    ],
)
def test_blender_takes_over_for(change):
    rig = rigs.biped(roll=0.4)
    rigs.walk(rig, travel=True)
    change(rig)
    assert check(rig)


def test_a_chosen_action_is_read_whatever_plays():
    rig = rigs.biped()
    walk = rigs.walk(rig, travel=True)
    rigs.attack(rig)
    assert not check(rig, walk)


@pytest.mark.parametrize("by_blender", [False, True])
def test_the_playhead_of_another_action_does_not_move_a_clip(by_blender, scene):
    rig = rigs.biped()
    rig.data.bones["head"].use_inherit_rotation = not by_blender
    spot = rigs.walk(rig, "On The Spot")
    expected = sampling.sample_motion(rig, spot, scene).positions
    rigs.walk(rig, "Turning", extra=lambda frame: {("rotation_euler", 2): (frame - 1) / 10})
    scene.frame_set(20)
    assert np.abs(sampling.sample_motion(rig, spot, scene).positions - expected).max() < 1e-5
