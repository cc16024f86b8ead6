"""Generated people with what game and studio rigs carry: coats, helpers, foot IK, and legs that end at the ankle."""

import bpy
import numpy as np
import pytest
import rigs
from pairing_rigs import rows

LIMBS = rigs.LEGS + rigs.ARMS


def walked(target, source=None, bones=LIMBS):
    """(frames, bones, 4, 4) of a travelling walk, after Auto Pair."""
    source = source or rigs.biped("Source")
    if not source.animation_data:
        rigs.walk(source, travel=True)
    rigs.set_up(target, source, pairs=())
    bpy.ops.m2m.auto_pair()
    rigs.bake(target)
    return rigs.play(target, range(1, rigs.CYCLE + 2), bones)


def assert_walks_as_a_plain_rig(poses):
    gaps = rigs.places(poses) - rigs.places(walked(rigs.biped("Plain")))
    assert np.linalg.norm(gaps, axis=-1).max() < 0.018


@pytest.mark.parametrize("parent", ["hips", "thigh.{}", "shin.{}", "chest", "head"])
def test_what_hangs_to_the_floor_is_no_leg(parent):
    target = rigs.biped("Dressed")
    for side, x in (("L", 1), ("R", -1)):
        top = target.data.bones[parent.format(side)].head_local.z
        points = [(x * (0.2 + 0.02 * n), 0.08, z) for n, z in enumerate(np.linspace(top, 0.05, 6))]
        rigs.add_bones(target, rigs.chain([f"extra{n}.{side}" for n in range(5)], parent.format(side), points))
    assert_walks_as_a_plain_rig(walked(target))
    assert not [bone for _, bone in rows(target) if bone.startswith("extra")]


def test_an_engines_helpers_stay_on_their_hands_and_feet():
    target = rigs.biped("Mannequin")

    def on(name, parent, bone=None):
        head = np.array(target.data.bones[bone].head_local if bone else (0, 0, 0))
        return name, parent, head, head + (0, 0.2, 0)

    hosts = {"ik_foot_l": "foot.L", "ik_foot_r": "foot.R", "ik_hand_gun": "hand.R", "ik_hand_l": "hand.L"}
    parents = ("ik_foot_root", "ik_foot_root", "ik_hand_root", "ik_hand_gun")
    helpers = [on(name, parent, hosts[name]) for name, parent in zip(hosts, parents, strict=True)]
    rigs.add_bones(target, [on("ik_foot_root", None), on("ik_hand_root", None), *helpers])
    places = rigs.places(walked(target, bones=[*hosts, *hosts.values()]))
    assert places[:, :4] == pytest.approx(places[:, 4:], abs=1e-3) and np.ptp(places[:, 0, 1]) > 0.5


@pytest.mark.parametrize("master", [None, "root"])
def test_foot_ik_with_no_pole_steps_bends_the_knee_forward_and_rolls_the_foot(master):
    source, target = rigs.biped("Source"), rigs.biped("Dancer", root=bool(master))
    for side in "LR":
        foot = target.data.bones[f"foot.{side}"]
        ankle, toe = np.array(foot.head_local), np.array(foot.tail_local)
        goals = [
            (f"leg IK.{side}", master, ankle, ankle + (0, 0.1, 0)),
            (f"toe IK.{side}", f"leg IK.{side}", toe, toe - (0, 0, 0.1)),
        ]
        rigs.add_bones(target, goals)
        for bone, (goal, *_), count in zip(("shin", "foot"), goals, (2, 1), strict=True):
            ik = target.pose.bones[f"{bone}.{side}"].constraints.new("IK")
            ik.target, ik.subtarget, ik.chain_count = target, goal, count

    def pose_at(frame):
        pose = rigs.walk_pose(source, frame, travel=True)
        return pose | {
            "foot.L": (pose["foot.L"][0] + 0.6 * max(0, np.sin((frame - 15) / 10 * np.pi)) * (frame > 15), 0, 0)
        }

    rigs.clip(source, "Walk", range(1, rigs.CYCLE + 2), pose_at)
    poses, plain = walked(target, source, rigs.LEGS), walked(rigs.biped("Plain"), source, rigs.LEGS)
    assert rigs.degrees_apart(rigs.directions(poses), rigs.directions(plain)).max() < 3


def test_bone_tails_that_point_anywhere_put_no_foot_under_the_floor():
    target = rigs.biped("Imported")
    rigs.set_mode(target, "EDIT")
    for number, bone in enumerate(target.data.edit_bones):
        bone.tail = np.add(bone.head, [(0, 0, -0.2), (0, 0.3, 0), (0.2, 0, 0)][number % 3])
    rigs.set_mode(target, "OBJECT")
    assert_walks_as_a_plain_rig(walked(target))


def test_a_source_with_no_toes_does_not_lean_a_target_that_has_them():
    source, target = rigs.biped("Source"), rigs.biped("Toed")
    rigs.add_bones(
        target, [(f"toe.{s}", f"foot.{s}", (x, -0.13, 0.02), (x, -0.2, 0.02)) for s, x in (("L", 0.1), ("R", -0.1))]
    )
    rigs.attack(source)
    hip, ankle = rigs.places(walked(target, source, ["thigh.L", "foot.L"])).swapaxes(0, 1)
    assert np.abs(ankle - hip)[:, 1].max() < 0.02
