"""What the engine presets add: one root bone with the travel, clips that face the front, and loops."""

import bpy
import numpy as np
import pytest
import rigs
from sample_files import new_file, play_clip

from motion2motion.core.maths.rotation import about_z
from motion2motion.scene.animation.bake_record import BakeRecord
from motion2motion.scene.demo import build_demo
from motion2motion.scene.files import export, import_file
from motion2motion.scene.files.exporters.clips import ChosenClip
from motion2motion.scene.files.fbx_records import child, read_records
from motion2motion.scene.files.glb import read_glb

ENGINES = [("UNITY", ".fbx"), ("UNREAL", ".fbx"), ("GODOT", ".glb")]
FRAMES, BODY = range(1, 50), ["hips", "foot.L", "hand.R"]


def reloaded(rig, clips, path, preset):
    result = export(rig, clips, path, bpy.context.scene, preset)
    assert result.matches, result.message
    return import_file(path, new_file())


def tops(rig):
    return [bone.name for bone in rig.data.bones if bone.parent is None]


@pytest.mark.every_blender
@pytest.mark.parametrize(("preset", "suffix"), ENGINES)
@pytest.mark.parametrize("root", [False, True])
def test_one_root_on_the_floor_carries_the_travel_and_the_pole(root, preset, suffix, tmp_path):
    rig = rigs.biped(root=root)
    walk = rigs.walk(rig, cycles=2, travel=True)
    rigs.add_bones(rig, [("pole", None, (0.1, -0.6, 0.5), (0.1, -0.7, 0.5))])
    wanted = rigs.places(rigs.play(rig, FRAMES, BODY))

    rig = reloaded(rig, [walk], tmp_path / f"out{suffix}", preset).rig

    got = rigs.places(rigs.play(rig, FRAMES, [*BODY, "root", "pole"]))
    assert tops(rig) == ["root"]
    assert np.abs(got[:, :3] - wanted).max() < 1e-3
    assert np.abs(got[:, 3] - wanted[:, 0] * (1, 1, 0)).max() < 0.02
    assert np.abs(got[:, 4] - got[:, 3] - (0.1, -0.6, 0.5)).max() < 1e-3


def test_the_root_turns_with_the_body(tmp_path):
    rig = rigs.biped()
    turn = rigs.walk(rig, cycles=2, extra=lambda frame: {("rotation_euler", 2): np.interp(frame, [15, 35], [0, 2])})
    rig = reloaded(rig, [ChosenClip(turn, loop="OFF")], tmp_path / "out.glb", "GODOT").rig
    first, last = rigs.play(rig, [1, 49], ["root"])[:, 0, :3, :3]
    assert last @ first.T @ (1, 0, 0) == pytest.approx((np.cos(2), np.sin(2), 0), abs=0.1)


@pytest.mark.parametrize("root", [False, True])
def test_a_bake_that_sets_out_sideways_goes_the_way_that_the_rest_pose_faces(root, tmp_path):
    source, target = rigs.biped("Source"), rigs.biped(root=root)
    rigs.walk(source, cycles=2, travel=True)
    source.location, source.rotation_euler.z, target.rotation_euler.z = (3, 4, 0), 0.6, np.pi / 2
    rigs.set_up(target, source)

    rig = reloaded(target, [rigs.bake(target)], tmp_path / "out.glb", "GODOT").rig

    start, end = rigs.places(rigs.play(rig, [1, 49], ["root", "thigh.L", "thigh.R"]))
    assert start[0] == pytest.approx((0, 0, 0), abs=1e-3)
    assert abs(end[0, 0]) < 0.01 and end[0, 1] < -1
    assert start[1] - start[2] == pytest.approx((0.2, 0, 0), abs=0.02)


@pytest.mark.parametrize(
    ("hips", "turned_back"), [((0, 0, 0.8), 0), ((1.5, 0, 2.7), 0), ((0, 0, np.pi / 2), np.pi / 2)]
)
def test_an_animators_clip_is_turned_only_if_it_stands_facing_away(hips, turned_back, tmp_path):
    rig = rigs.biped()
    guard = rigs.clip(rig, "Guard", range(1, 20), lambda frame: {"hips": hips, "head": (frame / 99, 0, 0)})
    wanted = rigs.places(rigs.play(rig, [1, 19], BODY)) @ about_z(turned_back)
    rig = reloaded(rig, [guard], tmp_path / "out.glb", "GODOT").rig
    assert np.abs(rigs.places(rigs.play(rig, [1, 19], BODY)) - wanted).max() < 1e-3


def test_a_strafe_with_its_hips_turned_to_its_path_stays_a_strafe(tmp_path):
    rig = rigs.biped()

    def pose(frame):
        return {"hips": ((0, 0, 1.2), (frame / 20, 0, 0)), "spine": (0, 0, -1.1), "thigh.L": (np.sin(frame) / 4, 0, 0)}

    strafe = rigs.clip(rig, "Strafe", range(40), pose)
    wanted = rigs.places(rigs.play(rig, [0, 39], BODY))
    rig = reloaded(rig, [strafe], tmp_path / "out.glb", "GODOT").rig
    assert np.abs(rigs.places(rigs.play(rig, [1, 40], BODY)) - wanted).max() < 1e-3


def test_in_place_leaves_the_made_root_at_the_origin(tmp_path, scene):
    rig = rigs.biped()
    assert export(rig, [rigs.walk(rig, cycles=2, travel=True)], tmp_path / "out.glb", scene, "GODOT", True).matches
    got = rigs.places(rigs.play(import_file(tmp_path / "out.glb", new_file()).rig, FRAMES, ["root", "hips"]))
    assert np.abs(got[:, 0]).max() < 1e-4 and np.abs(got[:, 1, :2]).max() < 0.02


@pytest.mark.parametrize("deforms", [False, True])
@pytest.mark.parametrize(("preset", "suffix"), ENGINES)
def test_a_mannequin_keeps_its_helpers_and_travels_on_root(preset, suffix, deforms, tmp_path):
    rig = rigs.biped("root")
    helpers = [
        ("ik_foot_root", None, (0, 0, 0), (0, 0.2, 0)),
        ("ik_foot_l", "ik_foot_root", (0.1, 0, 0.08), (0.1, 0.2, 0.08)),
        ("lowerarm_twist_01_l", "forearm.L", (0.6, 0, 1.45), (0.66, 0, 1.45)),
    ]
    walk = rigs.walk(rig, cycles=2, travel=True)
    rigs.add_bones(rig, helpers)
    for name, *_ in helpers:
        rig.data.bones[name].use_deform = deforms
    follow = rig.pose.bones["ik_foot_l"].constraints.new("COPY_LOCATION")
    follow.target, follow.subtarget = rig, "foot.L"

    rig = reloaded(rig, [walk], tmp_path / f"out{suffix}", preset).rig

    foot, helper, base, hips = rigs.places(rigs.play(rig, [40], ["foot.L", "ik_foot_l", "ik_foot_root", "hips"]))[0]
    assert helper == pytest.approx(foot, abs=1e-3) and "lowerarm_twist_01_l" in rig.data.bones
    assert hips[1] < -1 and base == pytest.approx(hips * (1, 1, 0), abs=0.02)
    if preset == "UNREAL":  # where the armature's node is the root bone
        assert (rig.name, rig.matrix_world.translation[:]) == ("root", pytest.approx(base, abs=1e-3))
    else:
        assert (rig.name, tops(rig)) == ("Armature", ["root"])


def test_godot_is_told_which_clips_loop(tmp_path, scene):
    rig = rigs.biped()
    cycle, once = rigs.walk(rig, "Cycle"), rigs.walk(rig, "Baked Once")
    part = rigs.clip(rig, "Part", range(1, 10), lambda frame: rigs.walk_pose(rig, frame))
    BakeRecord("Source", loop=False).store(once)
    clips = [
        cycle,
        rigs.walk(rig, "Punch"),
        once,
        part,
        ChosenClip(cycle, "Not", "OFF"),
        ChosenClip(part, "Forced", "ON"),
    ]
    export(rig, clips, tmp_path / "out.glb", scene, "GODOT")
    names = [clip["name"] for clip in read_glb(tmp_path / "out.glb")[0]["animations"]]
    assert names == ["Cycle-loop", "Punch", "Baked Once", "Part", "Not", "Forced-loop"]


def test_a_cycle_that_stops_a_frame_short_is_closed(tmp_path):
    rig = rigs.biped()
    rigs.walk(rig, travel=True)
    wanted = rigs.places(rigs.play(rig, [25], BODY))
    short = rigs.clip(rig, "Short", range(1, 25), lambda frame: rigs.walk_pose(rig, frame, travel=True))
    file = reloaded(rig, [short], tmp_path / "out.fbx", "UNITY")
    assert file.action("Short").frame_range[:] == (1, 25)
    assert np.abs(rigs.places(rigs.play(play_clip(file, "Short"), [25], BODY)) - wanted).max() < 1e-3


@pytest.mark.parametrize(("preset", "suffix"), [*ENGINES, ("GENERIC", ".bvh")])
def test_a_single_pose_is_a_clip(preset, suffix, tmp_path):
    rig = rigs.biped()
    pose = rigs.clip(rig, "Pose", [5], lambda frame: rigs.walk_pose(rig, frame))
    wanted = rigs.places(rigs.play(rig, [5], BODY))
    rig = reloaded(rig, [pose], tmp_path / f"out{suffix}", preset).rig
    assert np.abs(rigs.places(rigs.play(rig, [1], BODY)) - wanted).max() < 1e-3


def test_all_of_a_rigs_own_clips_are_turned_back_alike(shared, tmp_path, scene):
    file = import_file(shared / "data/quaternius/Animated_Human.fbx", scene)  # they are a quarter turn off its rest
    names = ["Walk", "Death", "Working"]
    file = reloaded(file.rig, [file.action(name) for name in names], tmp_path / "out.fbx", "UNITY")
    for name in names:
        left, right = rigs.places(rigs.play(play_clip(file, name), [1], ["LeftUpLeg", "RightUpLeg"]))[0]
        x, y, _ = left - right
        assert abs(np.degrees(np.arctan2(y, x))) < 15, name


@pytest.mark.every_blender
def test_unity_finds_the_armature_beside_another_top_node_in_both_files(tmp_path, scene):
    target, counts = build_demo(scene), []
    for animation_only in (False, True):
        path = tmp_path / f"{animation_only}.fbx"
        assert export(target, [bpy.data.actions["Trot"]], path, scene, "UNITY", animation_only=animation_only).matches
        counts.append(sum(link.props[2] == 0 for link in child(read_records(path)[0], b"Connections").elems))
    assert min(counts) > 1
    assert list(import_file(path, new_file()).actions) == ["Trot"]
