"""The target keeps the way that it was built: its heels, its elbows and its twist bones."""

import numpy as np
import people
import pytest
import rigs
from mathutils import Matrix
from test_touches import findings, turn

from motion2motion.scene.animation import actions


@pytest.mark.parametrize(("leg", "skin"), [(1.0, False), (1.0, True), (0.85, True)])
def test_a_shoe_with_a_heel_stays_on_it(leg, skin):
    source, target = people.person("Source", skin=False), people.person("Target", heel=0.6, leg=leg, skin=skin)
    at_rest = rigs.pose(target, ["foot.L", "toe.L"])
    people.clapping(source)
    people.transfer(source, target)
    rigs.assert_same_poses(rigs.play(target, [20], ["foot.L", "toe.L"])[0], at_rest, degrees=2, distance=0.015)
    assert not findings(target, "lost_stance")
    turn(target, "foot.L", -0.5)
    assert "rocks back" in findings(target, "lost_stance")[0].message


@pytest.mark.parametrize("arm", [1.0, 1.15])
@pytest.mark.parametrize("elbow", [(30, 0), (45, 60), (70, 0), (90, 90), (40, -70)])
def test_an_elbow_that_rests_bent_follows_and_bends_about_its_own_hinge(elbow, arm):
    source, target = people.person("Source", skin=False), people.person("Target", arm=arm, elbow=elbow, skin=False)
    bones = ["upper_arm.L", "forearm.L"]
    at_rest = rigs.pose(target, bones)
    hinge = at_rest[0, :3, :3].T @ np.cross(*rigs.directions(at_rest)) / np.sin(np.radians(elbow[0]))

    def curl(frame):
        return {"upper_arm.L": (0, 0.02 * frame, 0), "forearm.L": (0, 0, -0.05 * (frame - 1))}

    rigs.clip(source, "Curl", range(1, 31), curl)
    people.transfer(source, target)
    wanted, got = (rigs.play(rig, [1, 15, 30], bones) for rig in (source, target))
    assert rigs.degrees_apart(rigs.directions(wanted), rigs.directions(got)).max() < 4
    assert np.abs(np.einsum("fi,fi->f", got[:, 0, :3, :3] @ hinge, rigs.directions(got)[:, 1])).max() < 0.07
    assert not findings(target, "lost_stance")


def test_the_review_finds_an_elbow_that_bends_sideways():
    source, target = people.person("Source", skin=False), people.person("Target", elbow=(40, 0), skin=False)
    people.aiming(source)
    action = people.transfer(source, target)
    actions.remove_curves(action, target, [c for c in actions.curves_of(action) if "forearm.L" in c.data_path])
    bone = target.pose.bones["forearm.L"]
    rest = bone.bone.matrix_local.to_3x3()
    bone.rotation_quaternion = (rest.transposed() @ Matrix.Rotation(1.2, 3, "Y") @ rest).to_quaternion()
    bone.keyframe_insert("rotation_quaternion", frame=1)
    assert '"forearm.L" bends' in findings(target, "lost_stance")[0].message


def with_twist_bones(rig, within):
    for side in people.SIDES:
        for name, end in ((f"upper_arm.{side}", f"forearm.{side}"), (f"forearm.{side}", f"hand.{side}")):
            head, tail = rig.data.bones[name].head_local.copy(), rig.data.bones[name].tail_local.copy()
            rigs.add_bones(rig, [(f"twist_{name}", name, (head + tail) / 2, tail)])
            if within:
                rigs.set_mode(rig, "EDIT")
                rig.data.edit_bones[end].parent = rig.data.edit_bones[f"twist_{name}"]
                rigs.set_mode(rig, "OBJECT")
    return rig


@pytest.mark.parametrize("within", [False, True])
def test_twist_bones_spread_a_roll_and_move_no_joint(within):
    source, target = people.person("Source", skin=False), with_twist_bones(people.person("Target", skin=False), within)
    bones = ["upper_arm.L", "twist_upper_arm.L", "forearm.L", "twist_forearm.L", "hand.L"]
    at_rest = rigs.pose(target, bones)
    rolls = {"upper_arm.L": -0.6, "hand.L": -1.6}
    rigs.clip(
        source,
        "Roll",
        range(1, 21),
        lambda frame: {bone: (roll * min(frame / 5, 1), 0, 0) for bone, roll in rolls.items()},
    )
    action = people.transfer(source, target)
    got = rigs.play(target, [20], bones)[0]
    upper = [0.3, 0.6] if within else [0.6, 0.3]
    assert np.radians(rigs.degrees_apart(got, at_rest)) == pytest.approx([*upper, 0.6, 1.4, 2.2], abs=0.04)
    assert np.abs(rigs.places(got) - rigs.places(at_rest)).max() < 0.005
    assert not findings(target, "lost_stance")
    if not within:
        actions.remove_curves(action, target, [c for c in actions.curves_of(action) if "twist_fore" in c.data_path])
        target.pose.bones["twist_forearm.L"].rotation_quaternion = (1, 0, 0, 0)
        assert "twist_forearm.L" in findings(target, "lost_stance")[0].bones
