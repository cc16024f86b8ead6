import math

import bpy
import numpy as np
import pytest
from pairing_rigs import SCHEMES, from_bvh, names_in, person, rows, set_up, sway
from rigify_safely import rigify

from motion2motion.core.pairing.formats import NamedPair
from motion2motion.core.rig.sides import side_of
from motion2motion.scene import files
from motion2motion.scene.setup import pair_warnings, pairs


def same_jobs(source_scheme, target_scheme):
    ours, theirs = names_in(source_scheme), names_in(target_scheme)
    return {(ours[job], theirs[job]) for job in ours}


@pytest.mark.parametrize("scheme", [*SCHEMES, "Numbered"])
@pytest.mark.parametrize("as_source", [True, False])
def test_every_naming_scheme_pairs_job_for_job(scheme, as_source):
    schemes = (scheme, "Unreal") if as_source else ("Mixamo", scheme)
    source = person(schemes[0], "Source")
    sway(source)
    target = set_up(source, person(schemes[1], "Target", a_pose=True))
    bpy.ops.m2m.auto_pair()
    assert set(rows(target)) == same_jobs(*schemes)
    assert all(row.reason and 0.6 <= row.confidence <= 1 for row in target.m2m.pairs)
    assert not pair_warnings.warnings(target)


@pytest.mark.every_blender
@pytest.mark.parametrize("turn", [90, 180, 215])
def test_sides_of_an_unnamed_rig_follow_its_facing(turn):
    target = set_up(person("Mixamo"), person("Numbered"))
    target.rotation_euler.z, target.scale = math.radians(turn), (0.01,) * 3
    bpy.ops.m2m.auto_pair()
    assert set(rows(target)) == same_jobs("Mixamo", "Numbered")


def test_own_and_edited_pairs_survive_a_second_run():
    target = set_up(person("CMU"), person("Unreal"), [("Neck", "head")])
    bpy.ops.m2m.auto_pair()
    count = len(target.m2m.pairs)
    target.m2m.pairs[rows(target).index(("LeftKnee", "calf_l"))].weight = 0.5
    target.m2m.pairs[rows(target).index(("LeftToe", "ball_l"))].source_bone = "Neck"
    bpy.ops.m2m.auto_pair()
    assert rows(target)[:3] == [("Neck", "head"), ("LeftKnee", "calf_l"), ("Neck", "ball_l")]
    assert target.m2m.pairs[1].weight == 0.5
    assert len({bone for _, bone in rows(target)}) == len(target.m2m.pairs) == count


def paired(shared, source, example, scrambled=False, by_hand=(), **options):
    clips = shared / "yardstick" / "clips"
    (source, ours), (target, theirs) = (from_bvh(clips / f"{clip}.bvh", scrambled) for clip in (source, example))
    set_up(source, target, by_hand).m2m.examples.add().action = target.animation_data.action
    bpy.ops.m2m.auto_pair(**options)
    return {ours[a]: theirs[b] for a, b in rows(target)}


@pytest.mark.parametrize("scrambled", [False, True])
@pytest.mark.parametrize(
    ("creature", "thigh"),
    [("fox", "Back_Leg_Upper_L"), ("horse", "back_leg_upper_l"), ("kaiju", "Back_Leg_Upper_L"), ("spider", "leg_c_1")],
)
def test_a_walk_drives_a_creatures_legs_on_the_right_sides(shared, creature, thigh, scrambled):
    found = paired(shared, "cmu/walk_02", f"{creature}/walk", scrambled)
    assert set(found) == {side + bone for side in ("Left", "Right") for bone in ("UpLeg", "Leg", "Foot")}
    assert found["LeftUpLeg"].startswith(thigh)
    assert all(side_of(ours) == side_of(theirs) for ours, theirs in found.items())


def test_a_gesture_brings_in_the_limbs_that_make_it(shared):
    assert paired(shared, "mannequin/sword", "kaiju/walk")["DEF_forearm_R"] == "Front_Leg_Lower_R"
    assert paired(shared, "bird/flap", "dragon/fly_flap")["wing_2_L"] == "wing_2_l"
    assert paired(shared, "snake/bite", "kaiju/walk")["head"] == "Head"


@pytest.mark.parametrize("clip", ["walk_08", "jumps_01"])
def test_a_travelling_persons_arms_leave_the_front_legs_to_carry_the_body(shared, clip):
    assert all(bone.startswith("Back_Leg") for bone in paired(shared, f"cmu/{clip}", "fox/walk").values())


def test_a_dancers_arms_reach_a_creature_that_has_arms_but_a_walkers_do_not(shared):
    assert paired(shared, "cmu/dance_131c", "kaiju/walk")["RightElbow"] == "Front_Leg_Lower_R"
    assert "RightForeArm" not in paired(shared, "cmu/walk_08", "kaiju/walk")


def test_like_bodies_share_their_arms_whatever_their_build(shared):
    assert paired(shared, "cmu/walk_02", "knight/walk")["LeftArm"] == "upperarm_l"
    assert paired(shared, "cmu/walk_02", "knight/walk", any_clip=True)["LeftArm"] == "upperarm_l"
    assert paired(shared, "mannequin/punch", "knight/walk")["DEF_forearm_R"] == "lowerarm_r"
    assert paired(shared, "cmu/walk_02", "mannequin/walk")["LeftArm"] == "DEF_upper_arm_L"


def test_pairs_for_any_clip_do_not_depend_on_the_clip(shared):
    punch, idle = (paired(shared, f"mannequin/{clip}", "horse/walk", any_clip=True) for clip in ("punch", "idle"))
    assert punch == idle and len(punch) == 6 and all(bone.startswith("back_leg") for bone in punch.values())


def test_between_like_bodies_a_held_pose_is_paired_and_a_limb_at_rest_is_not():
    source = person("CMU")
    sway(source, bones=["LeftHip", "RightHip"])
    source.pose.bones["LeftElbow"].rotation_quaternion = (0.8, 0.6, 0, 0)
    source.pose.bones["LeftElbow"].keyframe_insert("rotation_quaternion", frame=1)
    target = set_up(source, person("Unreal"))
    bpy.ops.m2m.auto_pair()
    assert dict(rows(target))["LeftElbow"] == "lowerarm_l" and "RightElbow" not in dict(rows(target))
    assert rows(target).index(("LeftElbow", "lowerarm_l")) not in pair_warnings.warnings(target)


@pytest.mark.every_blender
def test_excluded_bones_are_not_proposed():
    target = set_up(person("CMU"), person("Unreal"))
    target.m2m.excluded.add().bone = "head"
    bpy.ops.m2m.auto_pair()
    assert set(rows(target)) == same_jobs("CMU", "Unreal") - {("Head", "head")}


@pytest.mark.parametrize("width", [72, 156, 165])
def test_imported_smpl_motion_pairs_by_itself(scene, tmp_path, width):
    poses = 0.2 * np.sin(np.linspace(0, 6, 30)[:, None] + np.arange(width))
    poses[:, 0] += np.pi / 2
    np.savez(tmp_path / "take.npz", poses=poses, trans=np.tile([0, 0, 0.95], (30, 1)), mocap_framerate=30)
    target = set_up(files.import_file(tmp_path / "take.npz", scene).rig, person("Mixamo"))
    bpy.ops.m2m.auto_pair()
    assert set(rows(target)) == same_jobs("SMPL-X", "Mixamo")


def test_one_pair_by_hand_chooses_the_legs(shared):
    found = paired(shared, "cmu/walk_02", "fox/walk", by_hand=[("LeftUpLeg", "Front_Leg_Upper_L")])
    assert (found["LeftLeg"], found["RightLeg"]) == ("Front_Leg_Lower_L", "Front_Leg_Lower_R")


def test_a_control_rig_gets_its_deforming_bones(shared):
    target = rigify("human")
    set_up(from_bvh(shared / "yardstick/clips/cmu/walk_02.bvh")[0], target)
    bpy.ops.m2m.auto_pair()
    found = dict(rows(target))
    assert all(bone.startswith("DEF-") for bone in found.values())
    expected = {"LeftLeg": "shin.L", "RightFoot": "foot.R", "LeftForeArm": "forearm.L", "Hips": "spine"}
    assert {bone: found[bone][4:] for bone in expected} == expected


@pytest.mark.parametrize("scheme", ["CMU", "SMPL", "Numbered"])
def test_pairs_carry_over_by_job_not_by_name(scene, scheme):
    old, new = names_in("Mixamo"), names_in(scheme)
    given = [NamedPair(name, f"for {name}", 0.5) for name in old.values()]
    carried, notes = pairs.carry_pairs(person("Mixamo"), given, person(scheme), scene)
    assert carried == [NamedPair(new[job], f"for {old[job]}", 0.5) for job in old]
    assert not notes


def test_a_pair_with_no_counterpart_is_reported(shared, scene):
    fox = from_bvh(shared / "yardstick/clips/fox/walk.bvh")[0]
    given = [NamedPair("Tail_Mid", "tail"), NamedPair("Back_Leg_Lower_R", "knee")]
    carried, notes = pairs.carry_pairs(fox, given, person("Unreal"), scene)
    assert carried == [NamedPair("calf_r", "knee")]
    assert len(notes) == 1 and "Tail_Mid" in notes[0]


def test_left_and_right_legs_are_paired_at_the_same_joints(cli, shared, tmp_path):
    source, spider = shared / "data" / "cmu" / "02_01.bvh", shared / "data" / "quaternius" / "Spider.blend"
    _, out, _ = cli("transfer", "--source", source, "--target", spider, "--output", tmp_path / "spider.blend")
    paired = [line.split("-> ")[1] for line in out.splitlines() if "-> " in line]
    assert len(paired) >= 6
    assert {name[:-2] for name in paired if name.endswith(".L")} == {
        name[:-2] for name in paired if name.endswith(".R")
    }
