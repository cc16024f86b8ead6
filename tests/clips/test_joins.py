"""Clips that join in an engine: start and end poses, speed, loops and ground speed."""

import json

import bpy
import numpy as np
import pytest
import rigs
from clip_lists import choose, distance_to, pin, played

from motion2motion.scene import preview
from motion2motion.scene.animation.actions import assign
from motion2motion.scene.files import import_file
from motion2motion.scene.files.glb import read_glb
from motion2motion.scene.transfer import corrections

FEET = ["foot.L", "foot.R", "front_foot.L", "front_foot.R"]


@pytest.fixture
def idle(target):
    """It stands with its feet apart, its head up and its tail aside, and breathes."""

    def pose_at(frame):
        pose = rigs.walk_pose(target, 1) | {"head": (-0.5 + 0.02 * np.sin((frame - 1) * np.pi / 12), 0, 0.3)}
        return pose | {"tail.1": (0.4, 0, 0.6), "tail.3": (0, 0, 0.5)}

    action = rigs.clip(target, "Idle", range(1, 26), pose_at)
    return action, rigs.play(target, [1])[0]


def about_root(poses):
    return np.linalg.inv(poses[..., :1, :, :]) @ poses


@pytest.mark.parametrize("carrier", ["ROOT", "OBJECT"])
@pytest.mark.parametrize("clip", ["Attack", "Stroll"])
def test_a_clip_leaves_and_reaches_a_pose_exactly_with_no_pop_and_as_previewed(target, idle, clip, carrier):
    setup, frames = choose(target, clip), range(1, 42 if clip == "Attack" else 38)
    setup.root_carrier = carrier
    rigs.bake()
    plain = rigs.play(target, frames)
    setup.start_pose = setup.end_pose = idle[0]
    setup.preview = True
    shown = rigs.play(target, frames[::-1])[::-1]
    rigs.bake()
    poses = rigs.play(target, frames)
    rigs.assert_same_poses(poses, shown)
    rigs.assert_same_poses(poses[0], idle[1], degrees=0.05, distance=2e-4)
    rigs.assert_same_poses(about_root(poses[-1]), about_root(idle[1]), degrees=0.05, distance=2e-4)
    rigs.assert_same_poses(poses[15:-15], plain[15:-15])
    jolts = [np.linalg.norm(np.diff(rigs.places(each), 2, axis=0), axis=-1).max() for each in (poses, plain)]
    assert jolts[0] < max(2 * jolts[1], 0.06)


def test_feet_step_to_their_places_and_do_not_slide(target, idle):
    def baked_feet():
        rigs.bake()
        feet = rigs.places(rigs.play(target, range(1, 42), FEET))
        moves, is_low = (
            np.linalg.norm(np.diff(feet[..., :2], axis=0), axis=-1),
            feet[..., 2] < feet[..., 2].min(0) + 0.008,
        )
        return feet, moves[is_low[1:] & is_low[:-1]].max(), is_low

    setup = choose(target, "Attack")
    _, slide_without_joins, _ = baked_feet()
    setup.start_pose = setup.end_pose = idle[0]
    feet, slide, is_low = baked_feet()
    assert np.linalg.norm(feet[20] - feet[0], axis=-1).max() > 0.1
    assert slide < max(0.002, 1.01 * slide_without_joins) and is_low.any(axis=1).all()


def test_a_pose_of_another_rig_is_refused(target):
    target.m2m.end_pose = bpy.data.actions.new("Empty")
    with pytest.raises(RuntimeError, match='end pose "Empty" animates no bone'):
        rigs.bake()


@pytest.mark.every_blender
@pytest.mark.parametrize("clip", ["Attack", "Stroll"])
def test_in_an_engines_file_the_joins_match_about_the_root(target, idle, clip, tmp_path):
    setup = choose(target, clip)
    setup.start_pose = setup.end_pose = idle[0]
    bpy.ops.m2m.bake_all()
    target.m2m_export.clips.add().action = idle[0]
    bpy.ops.m2m.export(filepath=str(tmp_path / "set.glb"), preset="GODOT", clips="LIST", force=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    file = import_file(tmp_path / "set.glb", bpy.context.scene)
    assign(file.rig, file.action("Idle"))
    wanted = about_root(rigs.play(file.rig, [1]))
    assign(file.rig, file.action(clip))
    rigs.assert_same_poses(about_root(rigs.play(file.rig, file.action(clip).frame_range)), wanted)


@pytest.mark.every_blender
def test_speed_retimes_a_clip_and_its_direction_with_no_drift(target):
    setup, bowl = choose(target, "Attack"), (2, -0.6, 0.5)
    row = pin(target, "head", bowl, 21, 25)
    for frame, value in ((1, 1), (21, 2), (41, 1)):
        corrections.set_key(target, 'pose.bones["tail.1"].scale', 0, frame, value)
    for speed in (3.7, 9.1, 0.6, 2):
        setup.speed = speed
    assert (row.frame_start, row.frame_end, row.ease) == (11, 13, 4)
    assert tuple(rigs.bake().frame_range) == (1, 21)
    assert distance_to(target, "Attack", 12, "head", bowl) < 0.01
    assert np.linalg.norm(played(target, "Attack", [11], ["tail.1"])[0, 0, :3, 0]) == pytest.approx(2, abs=1e-3)
    assert choose(target, "March").speed == 1 and choose(target, "Attack").pins[0].frame_start == 11


@pytest.mark.every_blender
def test_loops_and_ground_speeds_reach_the_report_and_the_file(target, tmp_path):
    source, setup = target.m2m.source, target.m2m
    bpy.data.actions["Attack"].name = "Take 3"  # so that only its motion tells
    sway = lambda frame: {"chest": (0.03 * np.sin(frame / 8) + frame / 3000, 0, 0)}  # noqa: E731
    rigs.clip(source, "Idle_Loop", range(1, 50), sway, play=False)
    rigs.walk(source, "Hike", travel=True, play=False)
    for action in ("Take 3", "Idle_Loop", "March", "Hike"):
        choose(target, action)
    setup.delivery.report_path, setup.delivery.review_after_bake = str(tmp_path / "report.json"), True
    bpy.ops.m2m.bake_all()
    assert [row.loops for row in setup.clips] == [False, False, True, True, True]
    speeds = {
        clip["clip"]: clip["ground_speed"] for clip in json.loads((tmp_path / "report.json").read_text())["clips"]
    }
    start, end = rigs.places(played(target, "Hike", [1, 25], ["hips"]))[:, 0, 1]
    assert speeds["Hike"] == pytest.approx(start - end, rel=0.01) == pytest.approx(speeds["March"], rel=0.1)
    assert (speeds["Idle_Loop"], speeds["Take 3"]) == (0, None)

    setup.clips["March"].loops = False
    for suffix in ("glb", "fbx"):
        bpy.ops.m2m.export(filepath=str(tmp_path / f"set.{suffix}"), preset="GODOT", clips="LIST", force=True)
    clips = {clip["name"]: clip.get("extras") for clip in read_glb(tmp_path / "set.glb")[0]["animations"]}
    assert list(clips) == ["Stroll", "Take 3", "Idle_Loop-loop", "March", "Hike-loop"]
    assert clips["Hike-loop"] == {"ground_speed": speeds["Hike"]} and clips["March"] is None
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "set.fbx"), use_custom_props=True)
    assert bpy.context.selected_objects[0].pose.bones["root"]["ground_speed Hike-loop"] == pytest.approx(speeds["Hike"])


@pytest.mark.every_blender
def test_a_pin_that_is_out_of_reach_says_so(target):
    row = pin(target, "head", (2, -0.75, 0.55), 10, 12)
    target.m2m.preview = True
    rigs.play(target, [11, 12])
    assert not preview.misses(target)
    row.object.location.z = 3
    rigs.play(target, [11, 12])
    (miss,) = preview.misses(target)
    assert miss.bone == "head" and 10 <= miss.worst <= 12
    target.m2m.delivery.review_after_bake = True
    bpy.ops.m2m.bake()
    assert miss.distance == pytest.approx(
        distance_to(target, "Stroll", miss.worst, "head", row.object.location), abs=0.01
    )
    findings = target.animation_data.action.m2m_review.findings
    assert [(row.severity, row.bones.keys()) for row in findings if row.check == "pin_not_reached"] == [
        ("REVIEW", ["head"])
    ]


@pytest.mark.parametrize("carrier", ["ROOT", "OBJECT"])
def test_over_a_ground_mesh_the_root_follows_the_ground(target, scene, carrier):
    mesh = bpy.data.meshes.new("Ramp")
    mesh.from_pydata([(0, 2, -0.3), (4, 2, -0.3), (4, -4, 0.6), (0, -4, 0.6)], [], [(0, 3, 2, 1)])
    target.m2m.ground, target.m2m.root_carrier = bpy.data.objects.new("Ramp", mesh), carrier
    scene.collection.objects.link(target.m2m.ground)
    rigs.bake()
    root, *feet = rigs.places(rigs.play(target, range(1, 38, 3), ["root", *FEET])).swapaxes(0, 1)
    assert root[-1, 2] - root[0, 2] > 0.1 and np.abs(root[:, 2] + 0.15 * root[:, 1]).max() < 0.07
    assert all(0 < (foot[:, 2] + 0.15 * foot[:, 1]).min() < 0.07 for foot in feet)
