"""Keys made during a preview are an additive layer, in the preview and in every bake."""

import bpy
import numpy as np
import pytest
import rigs
from mathutils import Euler

from motion2motion.scene.animation import actions
from motion2motion.scene.animation.channels import rotation_channel
from motion2motion.scene.preview import stash
from motion2motion.scene.preview.manager import previews
from motion2motion.scene.transfer import corrections

FRAMES = range(1, 50, 4)


@pytest.fixture
def target():
    return rigs.person_and_beast(preview=True)[1]


def turn(target, name, angles=(0.5, 0.2, -0.3)):
    """As the animator does: from the pose that is shown."""
    bone = target.pose.bones[name]
    bone.matrix_basis = bone.matrix_basis @ Euler(angles).to_matrix().to_4x4()
    bpy.context.view_layer.update()
    return rigs.pose(target)


def key(target, name):
    bone = target.pose.bones[name]
    for channel in ("location", rotation_channel(bone.rotation_mode), "scale"):
        bone.keyframe_insert(channel)
    bpy.context.view_layer.update()


def fix(target, name, attach=False):
    """No change on frames 10 and 30, and a turn on frame 20. Returns the pose that was keyed there."""
    for frame in (10, 30, 20):
        bpy.context.scene.frame_set(frame)
        posed = turn(target, name) if frame == 20 else None
        key(target, name)
        if attach:  # as the timer does in a window
            stash.attach_corrections(target)
            bpy.context.view_layer.update()
    return posed


@pytest.mark.every_blender
@pytest.mark.parametrize("attach", [False, True], ids=["script", "window"])
@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_a_keyed_pose_is_shown_on_its_frame_and_baked(mode, attach):
    _, target = rigs.person_and_beast()
    target.pose.bones["thigh.L"].rotation_mode = mode
    target.m2m.preview = True
    before = rigs.play(target, [5, 10, 20, 30, 40])
    posed = fix(target, "thigh.L", attach)
    assert rigs.degrees_apart(posed, before[2]).max() > 30
    rigs.assert_same_poses(rigs.pose(target), posed)
    before[2] = posed
    rigs.assert_same_poses(rigs.play(target, [5, 10, 20, 30, 40]), before)
    assert target.m2m.preview and not previews.alerts
    previewed = rigs.play(target, FRAMES)
    for _ in range(2):
        rigs.bake()
        rigs.assert_same_poses(rigs.play(target, FRAMES), previewed)


def test_a_bone_that_the_result_leaves_alone_can_be_corrected(scene):
    _, target = rigs.person_and_beast()
    target.m2m.excluded.add().bone = "head"
    target.m2m.preview = True
    posed = fix(target, "head")
    rigs.assert_same_poses(rigs.play(target, [5, 20, 20])[2], posed)
    previewed = rigs.play(target, FRAMES)
    rigs.bake()
    rigs.assert_same_poses(rigs.play(target, FRAMES), previewed)


@pytest.mark.parametrize("attach", [False, True])
def test_the_fix_rides_on_a_new_result_and_leaves_the_targets_own_action_alone(attach):
    _, target = rigs.person_and_beast()
    own, keys = rigs.play(target, [20]), rigs.keys_of(bpy.data.actions["Trot"])
    target.m2m.preview = True
    fix(target, "head", attach)
    target.m2m.stride_scale = 1.5
    fixed = rigs.play(target, [20], ["head"])
    layer, target.m2m.corrections = target.m2m.corrections, None
    plain = rigs.play(target, [20], ["head"])
    offset = np.linalg.inv(plain[0, 0]) @ fixed[0, 0]
    assert offset == pytest.approx(np.array(Euler((0.5, 0.2, -0.3)).to_matrix().to_4x4()), abs=1e-3)
    target.m2m.corrections = layer
    target.m2m.preview = False
    assert rigs.keys_of(target.animation_data.action) == keys
    rigs.assert_same_poses(rigs.play(target, [20]), own)


@pytest.mark.parametrize("attach", [False, True])
def test_an_edited_curve_shows_at_once(target, attach):
    fix(target, "hips", attach)
    before = rigs.places(rigs.pose(target, ["hips"]))
    curve = next(c for c in actions.curves_of(target.m2m.corrections) if c.data_path.endswith("location"))
    curve.keyframe_points[1].co.y += 0.25
    bpy.context.view_layer.update()
    assert np.linalg.norm(rigs.places(rigs.pose(target, ["hips"])) - before) == pytest.approx(0.25, abs=1e-3)


def test_keying_one_bone_keeps_the_pose_of_another(target, scene):
    scene.frame_set(20)
    turn(target, "head")
    posed = turn(target, "tail.1")
    key(target, "head")
    rigs.assert_same_poses(rigs.pose(target), posed)
    key(target, "tail.1")
    rigs.assert_same_poses(rigs.play(target, [3, 20])[1], posed)


def test_corrections_are_saved_with_the_set_up(target, tmp_path):
    fix(target, "head", attach=True)
    previewed = rigs.play(target, FRAMES)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "fixed.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "fixed.blend"))
    target = bpy.data.objects["Beast"]
    assert target.animation_data.action.name == "Trot"
    rigs.bake()
    rigs.assert_same_poses(rigs.play(target, FRAMES), previewed)


@pytest.mark.every_blender
def test_a_key_of_the_object_stays_out_of_the_corrections(target):
    fix(target, "head", attach=True)
    keys = rigs.keys_of(target.m2m.corrections)
    target.keyframe_insert("location")
    bpy.context.view_layer.update()
    target.m2m.preview = False
    assert rigs.keys_of(target.m2m.corrections) == keys
    assert {path for path, _ in rigs.keys_of(target.animation_data.action)} == {"location"}


@pytest.mark.every_blender
@pytest.mark.parametrize("attach", [False, True], ids=["first key", "later key"])
def test_undo_and_redo_bring_back_the_keyed_pose(target, attach):
    def shown():
        return rigs.play(bpy.data.objects["Beast"], [3, 20])[1]

    if attach:
        fix(target, "head", attach)
    before = shown()
    bpy.ops.ed.undo_push(message="Start")
    posed = turn(target, "head")
    bpy.ops.ed.undo_push(message="Pose")
    target.pose.bones["head"].keyframe_insert("rotation_quaternion")
    bpy.ops.ed.undo_push(message="Key")  # before any handler runs, as an operator does
    rigs.assert_same_poses(shown(), posed)
    for _ in range(2):
        bpy.ops.ed.undo()
        rigs.assert_same_poses(shown(), before)
        bpy.ops.ed.redo()
        rigs.assert_same_poses(shown(), posed)


def test_a_duplicate_plays_its_own_action_and_not_the_bare_offsets(target):
    fix(target, "head", attach=True)
    bpy.context.view_layer.objects.active = target
    target.select_set(True)
    bpy.ops.object.duplicate()
    bpy.context.view_layer.update()
    copy, target.m2m.preview = bpy.context.active_object, False
    assert copy != target
    rigs.assert_same_poses(rigs.play(copy, FRAMES), rigs.play(target, FRAMES))


@pytest.mark.every_blender
def test_zero_keys_keep_a_fix_to_its_frames(target, scene):
    before = rigs.play(target, [5, 40, 20])
    posed = turn(target, "head")
    key(target, "head")
    assert rigs.degrees_apart(rigs.play(target, [5])[0], before[0]).max() > 30
    for frame in (10, 30):
        corrections.key_zero(target, ["head"], frame)
    rigs.assert_same_poses(rigs.play(target, [5, 40, 20]), np.array([*before[:2], posed]))


@pytest.mark.every_blender
def test_a_batch_leaves_the_corrections_out(target):
    plain = rigs.play(target, FRAMES)
    fix(target, "head")
    target.m2m.delivery.batch_filter = "Stroll"
    bpy.ops.m2m.batch()
    target.m2m.delivery.active_clip = 0
    rigs.assert_same_poses(rigs.play(target, FRAMES), plain)


def test_a_key_just_before_the_preview_ends_is_a_correction(target, scene):
    scene.frame_set(20)
    posed = turn(target, "head")
    target.pose.bones["head"].keyframe_insert("rotation_quaternion")
    target.m2m.preview = False
    assert target.animation_data.action.name == "Trot" and not previews.sessions
    rigs.bake()
    rigs.assert_same_poses(rigs.play(target, [20])[0], posed)
