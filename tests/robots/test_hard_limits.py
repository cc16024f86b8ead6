"""A transfer onto a robot keeps to what the robot can do, in a bake, in the preview and live."""

import re

import bpy
import clip_lists
import numpy as np
import pytest
import rigs
import robot_files
from mathutils import Euler
from robot_files import column, crossing, exported, humanoid, imported, played_points, walker

from motion2motion.core.maths.convex import spread_directions
from motion2motion.core.robot.hulls import Hulls


@pytest.fixture(autouse=True)
def at_30_frames_a_second(scene):
    scene.render.fps = 30


def onto_robot(folder, content, animate, source=rigs.biped, **settings):
    target, source = imported(folder, content), source()
    animate(source)
    rigs.set_up(target, source, pairs=(), **settings)
    assert bpy.ops.m2m.auto_pair() == {"FINISHED"}
    return target


def stroll(rig, cycles=2):
    return rigs.walk(rig, cycles=cycles, travel=True)


def frames_of(action):
    return range(round(action.frame_range[0]), round(action.frame_range[1]) + 1)


def assert_within_limits(motion, content):
    for name, *limits in re.findall(r'<joint name="(\w+)".*?lower="(.*?)" upper="(.*?)" velocity="(.*?)"', content):
        (low, high, speed), values = map(float, limits), column(motion, name)
        assert low - 1e-4 <= values.min() and values.max() <= high + 1e-4, name
        assert np.abs(np.diff(values)).max() * motion["fps"] <= speed * 1.001, name


def sliding(points):
    """Metres a second, of a sole's stillest low point on the frames when it is down."""
    heights = (points[1:, :, 2] + points[:-1, :, 2]) / 2
    speeds = np.where(heights < 0.008, np.linalg.norm(np.diff(points[..., :2], axis=0), axis=2) * 30, np.inf)
    return speeds.min(axis=1)[heights.min(axis=1) < 0.003]


@pytest.mark.slow
@pytest.mark.parametrize("content", [humanoid(), walker(2), walker(3)], ids=["two", "four", "six"])
def test_on_any_number_of_legs_it_walks_on_the_floor_and_does_not_slide(tmp_path, content):
    target = onto_robot(tmp_path, content, stroll)
    frames = frames_of(rigs.bake())
    points = played_points(target, frames)
    assert min(values[..., 2].min() for values in points.values()) > -0.001
    assert np.linalg.norm(np.ptp(rigs.places(rigs.play(target, frames))[:, 0], axis=0)) > 0.6
    for bone in (bone for bone in points if re.search("foot|^shin", bone)):
        assert 0.25 < len(sliding(points[bone])) / len(frames) < 0.95, bone
        assert sliding(points[bone]).mean() < 0.03, bone
    assert not crossing(target, frames[::3])


def test_a_slow_joint_keeps_to_its_speed_and_a_mimic_joint_to_its_leader_and_its_range(tmp_path):
    onto_robot(tmp_path, content := humanoid(speed=2.0), rigs.attack)
    rigs.bake()
    assert_within_limits(motion := exported(tmp_path), content)
    leader = column(motion, "right_shoulder_a_joint")
    assert np.allclose(column(motion, "right_pad_joint"), 0.1 - 0.5 * leader, atol=1e-4)
    assert np.ptp(leader) > 1 and np.abs(np.diff(leader)).max() * 30 > 1.9


def test_a_range_that_the_user_narrows_is_kept_and_the_feet_still_hold(tmp_path):
    target = onto_robot(tmp_path, humanoid(), stroll)
    limit = target.pose.bones["left_shin"].constraints["Joint Range"]
    limit.min_x, limit.max_x = max(limit.min_x, -0.3), min(limit.max_x, 0.3)
    frames = frames_of(rigs.bake())
    motion, foot = exported(tmp_path), played_points(target, frames)["left_foot"]
    assert column(motion, "left_shin_joint").max() < 0.45 < column(motion, "right_shin_joint").max()
    assert foot[..., 2].min() > -0.001 and sliding(foot).mean() < 0.03


def test_an_arm_that_is_swung_into_the_body_stays_outside_and_does_not_flip(tmp_path):
    def swing_in(rig):
        def pose_at(frame):
            return {"upper_arm.L": Euler((0, 2.1 * min(frame / 30, 1), 0)).to_matrix()}

        rigs.clip(rig, "Hug", range(1, 46), pose_at)

    target = onto_robot(tmp_path, humanoid(), swing_in)
    frames = frames_of(rigs.bake())
    assert not crossing(target, frames[::2])
    hand = rigs.places(rigs.play(target, [1, 45], ["left_forearm_tip"]))[:, 0]
    assert hand[0, 2] - hand[1, 2] > 0.3
    assert np.abs(np.diff(exported(tmp_path)["joint_pos"], 2, axis=0)).max() < np.radians(10)


def test_the_preview_is_the_bake(tmp_path):
    target, frames = onto_robot(tmp_path, humanoid(), lambda rig: stroll(rig, 7.5)), [3, 95, 96, 97, 170]
    target.m2m.preview = True
    previewed = rigs.play(target, frames)
    rigs.bake()
    rigs.assert_same_poses(previewed, rigs.play(target, frames))


def test_a_pinned_hand_reaches_its_pin_within_the_limits(tmp_path):
    target = onto_robot(tmp_path, content := humanoid(), rigs.attack)
    rigs.bake()
    shoulder, other = rigs.places(rigs.play(target, [20], ["left_arm", "right_arm"]))[0]
    place = shoulder + 0.3 * np.cross(shoulder - other, (0, 0, 1)) / 0.38 + (0, 0, -0.15)
    clip_lists.pin(target, "left_forearm_tip", place, 15, 30)
    rigs.bake()
    assert np.linalg.norm(rigs.places(rigs.play(target, [18, 27], ["left_forearm_tip"])) - place, axis=2).max() < 0.005
    assert_within_limits(exported(tmp_path), content)


def test_a_start_pose_is_met_within_the_limits(tmp_path):
    target = onto_robot(tmp_path, content := humanoid(), rigs.attack)
    pose = rigs.bake()
    wanted = exported(tmp_path)["joint_pos"][0]
    target.m2m.source_action, target.m2m.start_pose = stroll(target.m2m.source), pose.copy()
    rigs.bake()
    assert_within_limits(motion := exported(tmp_path), content)
    assert np.abs(motion["joint_pos"][0] - wanted).max() < np.radians(0.5)


def test_a_robot_that_is_moved_turned_and_scaled_gives_the_same_angles(tmp_path):
    target = onto_robot(tmp_path, humanoid(), stroll)
    rigs.bake()
    plain = exported(tmp_path)
    target.location, target.rotation_euler.z, target.scale = (3, 1, 2), 1.0, (10,) * 3
    rigs.bake()
    placed = exported(tmp_path)
    assert np.abs(placed["joint_pos"] - plain["joint_pos"]).mean() < 0.005
    assert np.allclose(placed["root_pos"][:, 2], plain["root_pos"][:, 2], atol=0.005)


def test_live_input_keeps_to_the_limits(tmp_path, scene):
    from motion2motion.core.steps import finish
    from motion2motion.scene.transfer.live import LiveTransfer

    target = onto_robot(tmp_path, humanoid(speed=4.0), stroll)
    finish((live := LiveTransfer()).start_steps(target, scene))
    knees, feet = [], []
    for frame in range(1, 46):
        scene.frame_set(frame)
        live.feed(target, target.m2m.source.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        knees.append(target.pose.bones["left_shin"].rotation_euler[:])
        feet.append(robot_files.shapes(target)["left_foot"][0][0])
    knees, feet = np.array(knees), np.array(feet)
    assert np.ptp(knees[:, 0]) > 0.3 and not knees[:, 1:].round(5).any()
    assert np.abs(np.diff(knees[:, 0])).max() * 30 <= 4.001
    assert feet[..., 2].min() > -0.003 and np.median(sliding(feet)) < 0.03


def test_a_hulls_reach_is_that_of_its_outermost_vertex():
    random, directions = np.random.default_rng(1), spread_directions(500)
    hulls = [random.normal(size=(count, 3)) * (0.2, 0.05, 0.02) for count in (4, 300)]
    for number, hull in enumerate(hulls):
        found = Hulls(hulls).reach(np.array(number), directions.T)
        assert np.allclose(found, (directions @ hull.T).max(axis=1), atol=0.006 * np.ptp(hull))
