"""Scale keys, sliding joints and props arrive, and what does not is named."""

import bpy
import numpy as np
import people
import pytest
import rigs
from mathutils import Matrix
from test_touches import BUILDS, findings

from motion2motion.scene.animation import actions
from motion2motion.scene.files import import_file
from motion2motion.scene.review.review import review_action


def keyed(bone, channel, values):
    return {(actions.bone_path(bone, channel), index): value for index, value in enumerate(values)}


def punch(source):
    """On frame 11 the upper arm is stretched and thin, the forearm has shot out, and the fist has swollen."""

    def extra(frame):
        share = 1 - abs(frame - 11) / 10
        return (
            keyed("upper_arm.L", "scale", 1 + share * np.array([-0.2, 0.5, -0.2]))
            | keyed("forearm.L", "location", (0, 0.1 * share, 0))
            | keyed("hand.L", "scale", [1 + 1.5 * share] * 3)
        )

    rigs.clip(source, "Punch", range(1, 22), lambda frame: {"upper_arm.L": (0, 0, -frame / 20)}, extra)


def sizes(poses):
    return np.linalg.norm(poses[..., :3, :3], axis=-2)


def notes(target):
    found = review_action(target, target.animation_data.action, bpy.context.scene).findings
    return " ".join(finding.message for finding in found if finding.check == "not_carried")


@pytest.mark.parametrize("case", ["plain", "mirror", "no inheritance", "reduced"])
def test_squash_stretch_and_slides_arrive_in_proportion(case):
    source, target = people.person("Source", skin=False), people.person("Target", arm=1.2, shoulder=0.2)
    punch(source)
    for bone in target.data.bones if case == "no inheritance" else ():
        bone.inherit_scale = "NONE"
    target.m2m.delivery.reduce_keys = case == "reduced"
    action = people.transfer(source, target, mirror=case == "mirror")
    arm = ["upper_arm.{}", "forearm.{}", "hand.{}"]
    wanted = rigs.play(source, [1, 6, 11], [bone.format("L") for bone in arm])
    got = rigs.play(target, [1, 6, 11], [bone.format("R" if case == "mirror" else "L") for bone in arm])
    assert sizes(got) == pytest.approx(sizes(wanted), abs=0.05)
    spans = [np.diff(rigs.places(poses), axis=1) for poses in (wanted, got)]
    assert spans[1] * (-1 if case == "mirror" else 1, 1, 1) == pytest.approx(1.2 * spans[0], abs=0.012)
    assert not notes(target)
    actions.remove_curves(action, target, [c for c in actions.curves_of(action) if c.data_path.endswith("scale")])
    for bone in target.pose.bones:
        bone.scale = 1, 1, 1
    assert "scales the bones" in findings(target, "not_carried")[0].message


def test_feet_stay_on_the_floor_under_legs_that_stretch():
    source, target = people.person("Source", skin=False), people.person("Target", leg=0.8)
    at_rest = rigs.places(rigs.pose(target, ["foot.L", "hips"]))

    def extra(frame):
        return {
            key: value for side in "LR" for key, value in keyed(f"shin.{side}", "location", (0, frame / 100, 0)).items()
        }

    rigs.clip(source, "Grow", range(21), lambda frame: {"hips": ((0, 0, 0), (0, 0, frame / 100))}, extra)
    people.transfer(source, target)
    moves = rigs.places(rigs.play(target, [20], ["foot.L", "hips"]))[0] - at_rest
    assert moves[:, 2] == pytest.approx([0, 0.16], abs=0.015)


def test_a_slide_that_a_connected_bone_cannot_take_and_a_bone_with_no_pair_are_named():
    source, target = people.person("Source", skin=False), people.person("Target", arm=1.2)
    punch(source)
    rigs.set_mode(target, "EDIT")
    target.data.edit_bones["forearm.L"].use_connect = True
    rigs.set_mode(target, "OBJECT")
    for frame in (1, 21):
        source.pose.bones["head"].rotation_quaternion = 1, frame / 50, 0, 0
        source.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=frame)
    people.transfer(source, target, [bone for bone in people.BODY if bone != "head"])
    assert 'slides the bones that are paired with "forearm.L"' in notes(target) and 'turns "head"' in notes(target)


def add_prop(rig, name, parent, deforms=False):
    """In the right palm, pointing forward."""
    hand = rig.data.bones["hand.R"]
    head = np.array(hand.head_local + hand.tail_local) / 2 - (0, 0, 0.02)
    rigs.add_bones(rig, [(name, parent, head, head - (0, 0.3, 0))])
    rig.data.bones[name].use_deform = deforms


def grips(rig, name, frames):
    poses = rigs.play(rig, frames, ["hand.R", name])
    return np.linalg.inv(poses[:, 0]) @ poses[:, 1]


def key_twirl(source, name, frames):
    """The prop stays in the palm and turns there, whatever its parent is."""
    bone, grip = (
        source.pose.bones[name],
        source.data.bones["hand.R"].matrix_local.inverted() @ source.data.bones[name].matrix_local,
    )
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        bone.matrix = source.pose.bones["hand.R"].matrix @ grip @ Matrix.Rotation(frame / 30, 4, "Z")
        for channel in ("location", "rotation_quaternion"):
            bone.keyframe_insert(channel, frame=frame)


@pytest.mark.parametrize(
    ("on_source", "on_target", "deforms"),
    [("hand.R", "hand.R", True), (None, None, False), ("hips", "hand.R", False), ("hand.R", "hips", True)],
)
def test_a_prop_keeps_its_place_and_turns_in_the_hand(on_source, on_target, deforms):
    source, target, frames = (
        people.person("Source", skin=False),
        people.person("Target", **BUILDS["stout"]),
        range(1, 61),
    )
    add_prop(source, "Prop1", on_source, deforms)
    add_prop(target, "weapon_r", on_target, deforms)
    at_rest = grips(target, "weapon_r", [1])
    people.touching(source, "face")
    key_twirl(source, "Prop1", frames)
    action = people.transfer(source, target)
    got = grips(target, "weapon_r", frames)
    assert np.abs(rigs.places(got) - rigs.places(at_rest)).max() < 0.003
    assert rigs.degrees_apart(got, grips(source, "Prop1", frames)).max() < 1
    assert not findings(target, "lost_grip")
    if on_target != "hand.R":
        actions.remove_curves(action, target, [c for c in actions.curves_of(action) if "weapon_r" in c.data_path])
        assert "weapon_r" in findings(target, "lost_grip")[0].bones


def test_a_prop_on_the_root_stays_in_the_hand_of_a_source_that_has_none():
    source, target = people.person("Source", skin=False), people.person("Target", **BUILDS["slight"])
    add_prop(target, "Sword", None)
    at_rest = grips(target, "Sword", [1])
    people.touching(source, "face")
    people.transfer(source, target)
    rigs.assert_same_poses(grips(target, "Sword", [1, 30]), at_rest)


@pytest.mark.every_blender
def test_a_prop_and_a_stretch_survive_a_new_speed_and_a_join():
    source, target = people.person("Source", skin=False), people.person("Target", arm=1.2, skin=False)
    add_prop(source, "Prop1", "hand.R")
    add_prop(target, "weapon_r", None)
    at_rest, wanted = grips(target, "weapon_r", [1]), rigs.pose(target)
    punch(source)
    key_twirl(source, "Prop1", range(1, 22))
    rest = rigs.clip(target, "Rest", [1, 2], lambda frame: {"hips": (0, 0, 0)}, play=False)
    people.transfer(source, target, speed=0.5, start_pose=rest)
    rigs.assert_same_poses(rigs.play(target, [1])[0], wanted)
    assert np.abs(rigs.places(grips(target, "weapon_r", range(1, 42))) - rigs.places(at_rest)).max() < 0.004
    scales = [sizes(rigs.play(rig, frames, ["hand.L"])) for rig, frames in ((source, [6, 11]), (target, [11, 21]))]
    assert scales[1] == pytest.approx(scales[0], abs=0.06)


def test_auto_pair_takes_a_renamed_bone_and_one_that_only_swells():
    source, target = people.person("Source", skin=False), people.person("Target", skin=False)
    target.data.bones["hand.L"].name = "fist"
    swollen = keyed("hand.L", "scale", [2] * 3) | keyed("head", "scale", [1.5] * 3)
    rigs.clip(source, "Swell", range(1, 11), lambda frame: {"upper_arm.R": (0, 0, frame / 20)}, lambda frame: swollen)
    rigs.set_up(target, source, pairs=[])
    bpy.ops.m2m.auto_pair()
    rigs.bake()
    assert sizes(rigs.play(target, [5], ["fist", "head"]))[0, :, 0] == pytest.approx([2, 1.5], abs=0.01)


@pytest.mark.every_blender
def test_what_cannot_be_carried_is_named():
    source, target = people.person("Source"), people.person("Target", arm=1.2, skin=False)
    punch(source)
    skin, paint = source.children[0], bpy.data.materials.new("Blush")
    skin.data.materials.append(paint)
    for frame in (1, 21):
        skin.hide_render, paint.roughness = frame > 1, frame / 21
        skin.keyframe_insert("hide_render", frame=frame)
        paint.keyframe_insert("roughness", frame=frame)
        source.scale.z = 1 - frame / 100
        source.keyframe_insert("scale", frame=frame)
    people.transfer(source, target, [bone for bone in people.BODY if bone != "hand.L"])
    found = notes(target)
    assert 'scales or slides "hand.L", which' in found and '"Source skin" and "Blush"' in found
    assert 'scale keys on the object "Source"' in found


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_a_stretch_and_a_prop_reach_the_exported_file(suffix, tmp_path, scene):
    source, target = people.person("Source", skin=False), people.person("Target", arm=1.2)
    add_prop(source, "Prop1", "hand.R")
    add_prop(target, "weapon_r", "hips")
    punch(source)
    key_twirl(source, "Prop1", range(1, 22))
    people.transfer(source, target)
    bones = ["forearm.L", "hand.L", "weapon_r"]
    wanted = rigs.play(target, [1, 11], bones)
    bpy.ops.m2m.export(filepath=str(path := tmp_path / f"punch{suffix}"))
    copy = import_file(path, scene).rig
    first = copy.animation_data.action.frame_range[0]
    got = rigs.play(copy, [round(first), round(first) + 10], bones)
    assert rigs.places(got) == pytest.approx(rigs.places(wanted), abs=0.005)
    swelling = [np.linalg.det(poses[1, 1]) / np.linalg.det(poses[0, 1]) for poses in (wanted, got)]
    assert swelling[1] == pytest.approx(swelling[0], rel=0.05) and swelling[0] > 10
