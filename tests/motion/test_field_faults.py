"""Scenes in which retargeters are known to go wrong. Bakes that are stopped or refused are in test_bake.py."""

import math

import bpy
import numpy as np
import pytest
import rigs
from mathutils import Euler, Matrix

from motion2motion.scene.animation import actions
from motion2motion.scene.setup import pair_warnings

FRAMES = range(1, 50)
BODY = ["hips", "spine", "chest", "head", *rigs.LEGS, *rigs.ARMS]


def baked_poses(target, frames=FRAMES, bones=None):
    rigs.bake(target)
    return rigs.play(target, frames, bones)


def usual():
    """The poses of the plain scene, which is then cleared away."""
    poses = baked_poses(rigs.person_and_beast()[1])
    assert rigs.degrees_apart(poses, poses[0]).max() > 20
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return poses


def in_step(source, target, frames=FRAMES, pair=("foot.L", "foot.L")):
    """The correlation of two feet's forward swings about their hips."""
    swings = [
        np.diff(rigs.places(rigs.play(rig, frames, ["hips", foot]))[..., 1], axis=1)[:, 0]
        for rig, foot in zip((source, target), pair, strict=True)
    ]
    return np.corrcoef(*swings)[0, 1]


def as_imported(rig, scale=0.01):
    """Y-up and in centimetres inside, with an object transform that undoes both, as an FBX file gives it."""
    turn = Matrix.Rotation(math.pi / 2, 4, "X") @ Matrix.Scale(scale, 4)
    for curve in actions.curves_of(rig.animation_data.action):
        for key in curve.keyframe_points if curve.data_path.endswith("location") else ():
            key.co.y /= scale
    rig.data.transform(turn.inverted())
    rig.rotation_euler.x, rig.scale = math.pi / 2, (scale,) * 3


def test_a_small_turned_target_keeps_its_transform_rest_pose_and_actions():
    expected = usual()
    _, target = rigs.person_and_beast()
    as_imported(target)
    before = rigs.user_data()
    rigs.assert_same_poses(baked_poses(target), expected, degrees=0.5, distance=5e-3)
    after = rigs.user_data()
    assert all(after["rigs"]["Beast"][part] == before["rigs"]["Beast"][part] for part in ("object", "rest"))
    assert all(after["actions"][name][1] == keys for name, (_, keys) in before["actions"].items())


def test_each_bone_is_keyed_in_its_own_rotation_mode_with_no_flips():
    def spinning(frame):
        return rigs.walk_pose(source, frame) | {"hips": (0, 0, frame / 5)}

    source, target, plain = rigs.biped(), rigs.biped("Mixed", roll=0.7), rigs.biped("Plain", roll=0.7)
    rigs.clip(source, "Spin", FRAMES, spinning)
    modes = [["XYZ", "QUATERNION", "AXIS_ANGLE", "ZXY", "YZX"][number % 5] for number in range(len(BODY))]
    for bone, mode in zip(target.pose.bones, modes, strict=True):
        bone.rotation_mode = mode
    for rig in (target, plain):
        rigs.set_up(rig, source, pairs=BODY)
    rigs.assert_same_poses(baked_poses(target), baked_poses(plain))
    assert [bone.rotation_mode for bone in target.pose.bones] == modes
    halves = [frame + 0.5 for frame in FRAMES[:-1]]
    assert rigs.degrees_apart(rigs.play(target, halves), rigs.play(plain, halves)).max() < 5
    own = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    for curve in actions.curves_of(target.animation_data.action):
        bone, channel = actions.split_path(curve.data_path)
        if channel.startswith("rotation"):
            assert channel == own.get(target.pose.bones[bone].rotation_mode, "rotation_euler")


def control_rig():
    """A quadruped whose bones are controls, each copied by a mechanism bone and that by a deforming one."""
    rig = rigs.quadruped(root=True)
    bones = [(b.name, b.parent and b.parent.name, b.head_local.copy(), b.tail_local.copy()) for b in rig.data.bones]
    for prefix in ("MCH-", "DEF-"):
        layer = [(prefix + n, "root" if p == "root" else prefix + p, head, tail) for n, p, head, tail in bones[1:]]
        rigs.add_bones(rig, layer)
    for bone in rig.pose.bones:
        bone.bone.use_deform = bone.name.startswith("DEF-")
        if bone.name.startswith(("MCH-", "DEF-")):
            copy = bone.constraints.new("COPY_TRANSFORMS")
            copy.target, copy.subtarget = rig, "MCH-" * bone.bone.use_deform + bone.name[4:]
    return rig


@pytest.mark.parametrize("clicked", ["", "DEF-"])
def test_only_controls_get_keys(clicked):
    source, target = rigs.biped(), control_rig()
    rigs.walk(source, "Stroll", 2, travel=True)
    rigs.set_up(target, source, [rigs.walk(target)], [(name, clicked + name) for name in rigs.LEGS])
    keyed = actions.bones_keyed(rigs.bake())
    assert not [name for name in keyed if name.startswith(("MCH-", "DEF-"))]
    assert in_step(source, target, pair=("foot.L", "DEF-foot.L")) > 0.9


def test_baking_a_then_b_then_a_gives_the_same_a():
    source, target = rigs.biped(), rigs.biped("Hero", roll=0.3)
    clips = [rigs.attack(source), rigs.walk(source, travel=True)]
    rigs.set_up(target, source, [rigs.walk(target, "March")], rigs.LEGS + rigs.ARMS)
    bakes = []
    for clip in (*clips, clips[0]):
        actions.assign(source, clip)
        bakes.append((rigs.keys_of(rigs.bake()), rigs.play(target, [3, 20, 11])))
    assert bakes[0][0] == bakes[2][0] != bakes[1][0]
    rigs.assert_same_poses(bakes[0][1], bakes[2][1])


def test_an_earlier_bake_that_moves_the_object_leaves_no_trace(scene):
    source, target = rigs.person_and_beast()
    source.rotation_euler.z = 1
    expected = baked_poses(target)
    target.m2m.root_carrier = "OBJECT"
    rigs.assert_same_poses(baked_poses(target), expected)
    target.m2m.root_carrier, before = "ROOT", rigs.user_data()
    target.m2m.preview = True
    rigs.assert_same_poses(rigs.play(target, FRAMES), expected)
    target.m2m.preview = False
    assert rigs.user_data() == before
    rigs.assert_same_poses(baked_poses(target), expected)


def hide_bones(source, target):
    for bone in (*source.data.bones, *target.data.bones):
        bone.hide = True


def disable_rigs(source, target):
    source.hide_viewport = source.hide_render = target.hide_viewport = True


def exclude_source(source, target):
    bpy.context.scene.collection.objects.unlink(source)
    bpy.context.scene.collection.children.link(shelf := bpy.data.collections.new("Shelf"))
    shelf.objects.link(source)
    bpy.context.view_layer.layer_collection.children["Shelf"].exclude = True


STATES = {
    "source in pose mode": lambda source, target: rigs.set_mode(source, "POSE"),
    "source in edit mode": lambda source, target: rigs.set_mode(source, "EDIT"),
    "target in edit mode": lambda source, target: rigs.set_mode(target, "EDIT"),
    "nothing active": lambda source, target: setattr(bpy.context.view_layer.objects, "active", None),
    "another frame": lambda source, target: bpy.context.scene.frame_set(17),
    "source at rest": lambda source, target: setattr(source.data, "pose_position", "REST"),
    "auto keying": lambda source, target: setattr(bpy.context.scene.tool_settings, "use_keyframe_insert_auto", True),
    "bones hidden": hide_bones,
    "rigs hidden": lambda source, target: (source.hide_set(True), target.hide_set(True)),
    "rigs disabled": disable_rigs,
    "source excluded": exclude_source,
}


@pytest.mark.parametrize("constrained", [False, True])
def test_selection_mode_and_visibility_do_not_matter(constrained):
    bakes = {}
    for name, change in {"plain": lambda *_: None, **STATES}.items():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        source, target = rigs.person_and_beast(cycles=1)
        for rig in (source, target) if constrained else ():
            rig.pose.bones["head"].constraints.new("LIMIT_ROTATION")
        change(source, target)
        before = rigs.user_data()
        bakes[name] = {key: np.frombuffer(keys, np.float32) for key, keys in rigs.keys_of(rigs.bake()).items()}
        assert all(rigs.user_data()[part] == before[part] for part in ("blocks", "time", "active", "selected")), name
        assert bakes[name].keys() == bakes["plain"].keys(), name
        assert max(np.abs(keys - bakes["plain"][key]).max() for key, keys in bakes[name].items()) < 1e-4, name


def test_a_target_with_no_animation_data():
    expected = usual()
    _, target = rigs.person_and_beast()
    target.animation_data_clear()
    rigs.assert_same_poses(baked_poses(target), expected)


def test_travel_goes_on_the_root_and_bounce_on_the_hips():
    _, target = rigs.person_and_beast()
    root, hips = rigs.places(baked_poses(target, bones=["root", "hips"])).swapaxes(0, 1)
    assert root[0, 1] - root[-1, 1] == pytest.approx(2 * rigs.stride(target), rel=0.2)
    assert np.ptp(root[:, 2]) < 1e-4 and np.ptp(hips[:, 2]) > 0.005
    assert np.ptp(hips[:, :2] - root[:, :2], axis=0).max() < 0.1


def test_travel_on_the_sources_object_arrives():
    expected = usual()
    source, target = rigs.person_and_beast()
    rigs.walk(source, "Carried", 2, extra=lambda f: {("location", 1): -rigs.stride(source) * (f - 1) / rigs.CYCLE})
    rigs.assert_same_poses(baked_poses(target), expected, degrees=0.5, distance=5e-3)


def test_a_bone_that_slides_in_the_examples_still_slides():
    def pumping(frame):
        return rigs.walk_pose(target, frame) | {"piston": ((0, 0, 0), (0, 0, 0.1 * math.sin(2 * math.pi * frame / 24)))}

    _, target = rigs.person_and_beast()
    rigs.add_bones(target, [("piston", "spine", (0, 0, 0.7), (0, 0, 0.8))])
    target.m2m.examples[0].action = rigs.clip(target, "Pump", range(1, 26), pumping)
    spine, piston = baked_poses(target, bones=["spine", "piston"]).swapaxes(0, 1)
    assert np.ptp(rigs.places(np.linalg.inv(spine) @ piston), axis=0).max() == pytest.approx(0.2, rel=0.2)


def test_bone_rolls_do_not_matter():
    expected = usual()
    source, target = rigs.biped(roll=1.1), rigs.quadruped(roll=0.8, root=True)
    target.location.x = 2
    rigs.walk(source, "Stroll", 2, travel=True)
    rigs.set_up(target, source, [rigs.walk(target)])
    poses = baked_poses(target)
    assert rigs.degrees_apart(rigs.directions(poses), rigs.directions(expected)).max() < 0.5
    assert np.abs(rigs.places(poses - expected)).max() < 5e-3


def test_a_source_that_is_y_up_inside_gives_the_same_motion():
    expected = usual()
    source, target = rigs.person_and_beast(preview=True)
    as_imported(source)
    rigs.assert_same_poses(rigs.play(target, FRAMES), expected, degrees=0.5, distance=5e-3)


@pytest.mark.parametrize("turn", [90, 180, -130])
def test_a_source_that_faces_another_way_leads_the_target_that_way(turn):
    source, target = rigs.person_and_beast()
    source.rotation_euler.z = math.radians(turn)
    target.m2m.preview = True
    shown, bones = rigs.play(target, FRAMES), target.data.bones.keys()
    rigs.assert_same_poses(shown, baked_poses(target))
    hips, head, foot = (rigs.places(shown[:, bones.index(name)]) for name in ("hips", "head", "foot.L"))
    ahead = np.array(Euler(source.rotation_euler).to_matrix()) @ (0, -1, 0)
    assert (hips[-1] - hips[0]) @ ahead > 0.9 and ((head - hips) @ ahead).min() > 0.7
    assert (hips - foot)[:, 2].min() > 0.3


def bend_rest_pose(rig):
    """Makes a stride, with one arm overhead, the rest pose."""
    for name, angle in (("thigh.L", -0.6), ("shin.L", 0.9), ("upper_arm.R", 1.2), ("forearm.L", 1.0)):
        rig.pose.bones[name].rotation_quaternion = Euler((angle, 0, 0)).to_quaternion()
    rigs.set_mode(rig, "POSE")
    bpy.ops.pose.armature_apply()
    rigs.set_mode(rig, "OBJECT")


@pytest.mark.parametrize("with_example", [False, True])
@pytest.mark.parametrize("rest", ["A-pose", "action pose"])
def test_another_rest_pose_gives_no_arm_offset(rest, with_example):
    source, target = rigs.biped(), rigs.biped("Hero", roll=0.5 * (rest == "A-pose"), arm_drop=45)
    if rest == "action pose":
        bend_rest_pose(target)
    for side in "LR":  # the solver never locks a bent joint quite straight
        source.pose.bones[f"forearm.{side}"].rotation_quaternion = Euler((0.5, 0, 0)).to_quaternion()
    rigs.walk(source, "Stroll", 2, travel=True)
    rigs.set_up(target, source, [rigs.attack(target)] * with_example, BODY, follow=1)
    ours, theirs = baked_poses(target, bones=rigs.ARMS), rigs.play(source, FRAMES, rigs.ARMS)
    assert rigs.degrees_apart(rigs.directions(ours), rigs.directions(theirs)).max() < 3


@pytest.mark.parametrize("with_example", [False, True])
def test_an_unpaired_socket_keeps_its_orientation(with_example):
    source, target = rigs.biped(), rigs.biped("Hero")
    rigs.add_bones(target, [("socket", "hand.R", (-0.76, 0, 1.45), (-0.78, -0.1, 1.5))])
    target.pose.bones["socket"].rotation_quaternion = Euler((0.4, 1.0, 0)).to_quaternion()
    hand, socket = rigs.pose(target, ["hand.R", "socket"])
    rigs.attack(source)
    rigs.set_up(target, source, [rigs.walk(target)] * with_example, rigs.LEGS + rigs.ARMS)
    for _ in range(2):
        hands, sockets = baked_poses(target, bones=["hand.R", "socket"]).swapaxes(0, 1)
        assert rigs.degrees_apart(hands, hands[0]).max() > 60
        rigs.assert_same_poses(np.linalg.inv(hands) @ sockets, np.linalg.inv(hand) @ socket)


def test_a_source_bone_with_no_keys_and_one_that_feeds_two():
    source, target = rigs.person_and_beast()
    rigs.set_up(target, source, pairs=["chest", *[(name, f"front_{name}") for name in rigs.LEGS]])
    rigs.bake()
    assert in_step(source, target) > 0.9 and in_step(source, target, pair=("foot.L", "front_foot.L")) > 0.9


def test_the_row_of_a_renamed_bone_is_marked():
    _, target = rigs.person_and_beast()
    target.data.bones["shin.L"].name = "calf"
    assert "shin.L" in pair_warnings.warnings(target)[1]


def test_an_attack_arrives_with_only_a_walk_as_example():
    source, target = rigs.biped(), rigs.biped("Hero", size=0.8, arm_drop=45)
    rigs.attack(source)
    rigs.set_up(target, source, [rigs.walk(target)], rigs.LEGS + rigs.ARMS)
    hand, head, foot = rigs.places(baked_poses(target, range(1, 42), ["hand.R", "head", "foot.L"])).swapaxes(0, 1)
    assert hand[20, 2] > head[20, 2] and max(hand[0, 2], hand[-1, 2]) < head[0, 2] - 0.3
    assert np.ptp(foot, axis=0).max() < 0.05


def test_with_no_example_it_is_a_plain_retarget():
    source, target = rigs.biped(), rigs.biped("Hero", size=1.5, roll=0.9)
    rigs.walk(source, "Stroll", 2, travel=True)
    rigs.set_up(target, source, pairs=BODY)
    ours, theirs = baked_poses(target), rigs.play(source, FRAMES)
    assert rigs.degrees_apart(rigs.directions(ours), rigs.directions(theirs)).max() < 0.5
    assert np.abs(rigs.places(ours) - 1.5 * rigs.places(theirs)).max() < 0.03


def test_frame_rates_of_120_24_and_30(scene):
    source, target = rigs.person_and_beast(source_fps=120)
    rigs.clip(source, "Mocap", range(1, 242), lambda frame: rigs.walk_pose(source, 1 + (frame - 1) / 5, travel=True))
    target.m2m.examples[0].fps, scene.render.fps = 24, 30
    assert tuple(rigs.bake().frame_range) == (1, 61)
    hips, foot, front = rigs.places(rigs.play(target, range(1, 62), ["hips", "foot.L", "front_foot.R"])).swapaxes(0, 1)
    assert hips[0, 1] - hips[-1, 1] == pytest.approx(2 * rigs.stride(target), rel=0.2)
    for swing in ((foot - hips)[:60, 1], (front - hips)[:60, 1]):
        assert np.argmax(np.abs(np.fft.rfft(swing - swing.mean()))) == 2


def test_a_source_keyed_every_20_frames_gets_full_motion_through_its_keys():
    source, target = rigs.biped(), rigs.biped("Hero")
    rigs.walk(source, "Blocked", cycles=5, travel=True, step=20)
    rigs.set_up(target, source, [example := rigs.walk(target)], keys_only=True)
    frames, feet = range(1, 122), ["hips", "foot.L"]
    swings = [
        np.diff(rigs.places(poses), axis=1)[:, 0]
        for poses in (baked_poses(target, frames, feet), rigs.play(source, frames, feet))
    ]
    assert np.abs(swings[0] - swings[1])[::20].max() < 0.1
    actions.assign(target, example)
    natural = np.diff(rigs.places(rigs.play(target, range(1, 26), feet)), axis=1)[:, 0]
    speeds = [np.abs(np.diff(swing[:, 1])).mean() for swing in (swings[0], natural)]
    assert speeds[0] > 0.6 * speeds[1]
