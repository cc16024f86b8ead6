"""Touches hold at the skin on any proportions, and two hands keep the line of what they hold."""

import bpy
import numpy as np
import people
import pytest
import rigs

from motion2motion.scene.animation import actions
from motion2motion.scene.review.review import review_action
from motion2motion.scene.viewport import timeline

BUILDS = {
    "stout": {"shoulder": 0.24, "girth": 1.4, "head": 1.35, "hand": 1.3, "leg": 0.8},
    "slight": {"shoulder": 0.13, "girth": 0.7, "head": 0.8, "hand": 0.8, "arm": 1.2},
}


def gaps(rig, frames, hand, others):
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found.append(people.skin_gap(rig, hand, others))
    return np.array(found)


def findings(target, check):
    found = review_action(target, target.animation_data.action, bpy.context.scene).findings
    return [finding for finding in found if finding.check == check and finding.severity != "NOTE"]


def turn(rig, bone, radians):
    """Plant a fault in the bake."""
    for curve in actions.curves_of(rig.animation_data.action):
        if (curve.data_path, curve.array_index) == (actions.bone_path(bone, "rotation_quaternion"), 1):
            for key in curve.keyframe_points:
                key.co.y += radians / 2


@pytest.mark.parametrize(("build", "skin"), [("stout", False), ("slight", True)])
@pytest.mark.parametrize("part", people.ON_BODY)
def test_a_hand_lies_on_the_skin(part, build, skin):
    source, target = people.person("Source", skin=skin), people.person("Target", **BUILDS[build])
    people.touching(source, part)
    people.transfer(source, target)
    hands, _, _, bones = people.ON_BODY[part]
    hand = f"hand.{next(iter(hands))}"
    # The outline of the hips spans the step from these tubes to the thighs'.
    assert np.abs(gaps(target, [18, 42], hand, bones)).max() < (0.02 if part == "hip" else 0.012)
    assert gaps(target, [1], hand, bones) > 0.05
    assert np.abs(np.diff(rigs.places(rigs.play(target, range(1, 61), [hand])), 2, axis=0)).max() < 0.012
    assert not findings(target, "lost_grip")


@pytest.mark.parametrize(("build", "skin"), [("stout", True), ("slight", False)])
def test_a_clap_meets_and_parts(build, skin):
    source, target = people.person("Source", skin=skin), people.person("Target", **BUILDS[build])
    people.clapping(source)
    people.transfer(source, target)
    assert np.abs(gaps(target, [13, 25, 37], "hand.L", ["hand.R"])).max() < 0.01
    assert gaps(target, [19, 31], "hand.L", ["hand.R"]).min() > 0.2
    assert not findings(target, "lost_grip")


@pytest.mark.parametrize(("build", "sweep"), [("stout", 0), ("slight", 0.3)])
def test_two_hands_keep_a_rifles_line(build, sweep):
    source, target = people.person("Source", skin=False), people.person("Target", **BUILDS[build])
    people.aiming(source, sweep)
    people.transfer(source, target)
    wanted, got = (rigs.play(rig, range(1, 41, 3), ["hand.R", "hand.L"]) for rig in (source, target))
    lines = [np.diff(rigs.places(poses), axis=1) for poses in (wanted, got)]
    assert rigs.degrees_apart(*(line / np.linalg.norm(line, axis=-1, keepdims=True) for line in lines)).max() < 1.5
    assert rigs.degrees_apart(wanted, got).max() < 2
    assert not findings(target, "lost_grip")
    turn(target, "upper_arm.L", 0.3)
    assert "line between" in findings(target, "lost_grip")[0].message


def test_the_review_finds_a_hand_that_misses():
    source, target = people.person("Source"), people.person("Target", **BUILDS["slight"])
    people.touching(source, "face")
    people.transfer(source, target)
    turn(target, "head", -1.6)
    (finding,) = findings(target, "lost_grip")
    assert "right hand touches its head" in finding.message and 10 < finding.frames.worst < 50


def test_the_preview_touches_as_the_bake_does():
    source, target = people.person("Source"), people.person("Target", **BUILDS["stout"])
    people.touching(source, "hip")
    people.transfer(source, target)
    baked = rigs.play(target, [30, 12, 48])
    target.m2m.preview = True
    rigs.assert_same_poses(rigs.play(target, [30, 12, 48]), baked)
    target.m2m.preview = False


def test_hands_that_hang_beside_the_thighs_are_left_alone():
    source, target = people.person("Source", girth=1.4), people.person("Target", arm=1.3, girth=0.7)
    rigs.clip(source, "Stand", range(1, 21), lambda frame: people.pose(source, {}, (0, 0, -0.002 * frame)))
    people.transfer(source, target)
    ways = [rigs.directions(rigs.play(rig, [10], ["upper_arm.L", "forearm.L"])) for rig in (source, target)]
    assert rigs.degrees_apart(*ways).max() < 2


def test_a_contact_that_the_animator_turns_off_lets_the_hand_go():
    source, target = people.person("Source"), people.person("Target", **BUILDS["slight"])
    people.touching(source, "face")
    setup = rigs.set_up(target, source, pairs=people.BODY)
    edit = setup.contacts.add()
    edit.bone, edit.frame_start, edit.frame_end, edit.is_down = "hand.R", 34, 60, False
    rigs.bake()
    held, freed = np.abs(gaps(target, [20, 42], "hand.R", ["head"]))
    assert held < 0.012 < 0.025 < freed


def test_a_rotation_offset_turns_a_hand_on_the_rifle():
    source, target = people.person("Source", skin=False), people.person("Target", shoulder=0.22, skin=False)
    people.aiming(source)
    people.transfer(source, target)
    before = rigs.play(target, [20], ["hand.R", "hand.L"])[0]
    next(pair for pair in target.m2m.pairs if pair.target_bone == "hand.R").rotation_offset = 0, 0.3, 0
    rigs.bake()
    after = rigs.play(target, [20], ["hand.R", "hand.L"])[0]
    assert rigs.degrees_apart(before, after) == pytest.approx([np.degrees(0.3), 0], abs=1.5)
    assert np.abs(rigs.places(before) - rigs.places(after)).max() < 0.01


def test_either_hand_can_be_let_go_of_a_clap():
    source, target = people.person("Source"), people.person("Target", shoulder=0.24)
    people.clapping(source)
    edit = rigs.set_up(target, source, pairs=people.BODY).contacts.add()
    edit.bone, edit.frame_start, edit.frame_end, edit.is_down = "hand.R", 30, 43, False
    rigs.bake()
    met, apart = gaps(target, [13, 37], "hand.L", ["hand.R"])
    assert abs(met) < 0.01 and apart > 0.1


def test_a_touch_has_a_band_and_makes_no_footfall(scene):
    source, target = people.person("Source"), people.person("Target", **BUILDS["slight"])
    people.touching(source, "face")
    action = people.transfer(source, target)
    bands = {row.name: [block.span for block in row.blocks] for row in timeline.rows_of(scene)}
    ((first, last),) = bands["hand.R"]
    assert 1 < first <= 15 and 45 <= last < 60 and "hand.L" not in bands and "foot.L" in bands
    assert not [marker for marker in action.pose_markers if "hand" in marker.name]
    edit = target.m2m.contacts.add()
    edit.bone, edit.frame_start, edit.frame_end, edit.is_down = "hand.R", 34, 60, False
    rigs.bake()
    assert 25 < next(row for row in timeline.rows_of(scene) if row.name == "hand.R").blocks[-1].span[1] < 34
