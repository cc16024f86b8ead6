"""Contacts, posture and gaits that no example shows."""

import math

import numpy as np
import pytest
import rigs
from mathutils import Vector
from motion_figures import frames_of, heads, skate
from motion_scenes import FEET, TAIL, baked, bends, ease, gesture_onto_beast

from motion2motion.scene.setup.examples import propose_examples

LEG = ["thigh.L", "shin.L", "foot.L"]
PERSON = ["hips", "spine", "chest", "head", *rigs.LEGS, *rigs.ARMS]


def person_of_another_build(wider=0.0):
    target = rigs.biped("Other", size=1.1, roll=0.6)
    rigs.set_mode(target, "EDIT")
    for side, sign in (("L", 1), ("R", -1)):
        bones = target.data.edit_bones
        bones[f"thigh.{side}"].tail.z = bones[f"shin.{side}"].head.z = 0.63
        for part in ("upper_arm", "forearm", "hand"):
            bones[f"{part}.{side}"].translate(Vector((sign * wider, 0, 0)))
    rigs.set_mode(target, "OBJECT")
    return target


def test_a_climb_is_no_crouch():
    source, target, rise = rigs.biped(), person_of_another_build(), 0.2

    def climbing(frame):
        cycles = (frame - 1) / rigs.CYCLE / 2
        pose = rigs.walk_pose(source, 1 + cycles * rigs.CYCLE, travel=True)
        pose["hips"] = ((0, 0, 0), (0, -rigs.stride(source) * cycles, rise * cycles - 0.14))
        for side, offset in (("L", 0.0), ("R", 0.5)):
            laps, phase = divmod(cycles + offset, 1)
            step = rise * (laps - offset + 0.3 + ease(phase, 0.6, 1))
            pose |= rigs._leg(source, [name[:-1] + side for name in LEG], phase, 0.14 + step - rise * cycles)
        return pose

    rigs.clip(source, "Climb", range(1, 8 * rigs.CYCLE), climbing)
    rigs.set_up(target, source, pairs=PERSON)
    frames = frames_of(rigs.bake(target))
    given, result = (heads(rig, LEG, frames) for rig in (source, target))
    assert bends(result).mean() == pytest.approx(bends(given).mean(), abs=10)
    assert np.ptp(result[:, 2, 2]) == pytest.approx(1.1 * np.ptp(given[:, 2, 2]), rel=0.1)


def test_hands_that_meet_still_meet_on_wider_shoulders():
    source, target = rigs.biped(), person_of_another_build(wider=0.12)

    def clapping(frame):
        turn = math.radians(107) * ease(frame, 1, 15)
        return {"upper_arm.L": (0, 0, -turn), "upper_arm.R": (0, 0, turn)}

    rigs.clip(source, "Clap", range(1, 31), clapping)
    rigs.set_up(target, source, pairs=PERSON)
    gaps = np.linalg.norm(np.diff(baked(target, ["hand.L", "hand.R"]), axis=1), axis=2)[:, 0]
    assert gaps[0] > 1.7 and gaps[-10:].max() < 0.1  # copied rotations leave 0.3


def test_a_beast_with_no_animation_steps_with_all_four_feet_and_swings_its_tail():
    source, target = rigs.biped(), rigs.quadruped(root=True)
    rigs.walk(source, cycles=3, travel=True)
    rigs.set_up(target, source)
    points = baked(target, ["hips", *FEET, TAIL[-1]])
    hips, feet, tail = points[:, 0], points[:, 1:5], points[:, 5]
    assert skate(feet, hips) < 0.05 and np.ptp(feet[..., 2], axis=0).min() > 0.025
    assert np.ptp((tail - hips)[:, 0]) > 0.05
    lefts, rights = (feet - hips[:, None])[:, 2:, 1].T
    assert np.corrcoef(lefts, rights)[0, 1] < -0.7


def squatting(frame):
    depth = ease(frame, 10, 30)
    turns = {"thigh": -1.15, "shin": 2.3, "foot": -1.15}
    legs = {f"{part}.{side}": (turn * depth, 0, 0) for side in "LR" for part, turn in turns.items()}
    return legs | {"hips": ((0, 0, 0), (0, 0, 0.87 * (math.cos(1.15 * depth) - 1)))}


def test_a_single_pose_is_proposed_for_a_source_that_goes_down_and_is_used():
    _, target = gesture_onto_beast(squatting, 50)
    legs = {"thigh": -1.0, "shin": 2.2, "foot": -1.2, "front_thigh": 1.0, "front_shin": -2.2, "front_foot": 1.2}
    sitting = {f"{part}.{side}": (turn, 0, 0) for side in "LR" for part, turn in legs.items()}
    sitting |= {"hips": ((0, 0, 0), (0, 0, -0.3)), "tail.1": (1.4, 0, 0)}
    rigs.clip(target, "Sit", [1], lambda _: sitting, play=False)
    assert [action.name for action in propose_examples(target)] == ["Sit"]
    lifts = np.diff(baked(target, ["tail.1", "tail.3"])[..., 2])[:, 0]
    assert abs(lifts[0]) < 0.05 and lifts[-1] > 0.2


def test_a_run_whose_feet_never_rest_is_still_a_gait():
    source, target = rigs.biped(), rigs.quadruped(root=True)

    def running(frame):
        swing = 0.6 * math.sin(2 * math.pi * (frame - 1) / 14)
        return {"thigh.L": (swing, 0, 0), "thigh.R": (-swing, 0, 0), "hips": ((0, 0, 0), (0, 0, 0))}

    rigs.clip(source, "Run", range(1, 16), running)
    rigs.set_up(target, source)
    front = baked(target, ["hips", *FEET[2:]])
    assert np.ptp(front[:, 1:, 1] - front[:, :1, 1], axis=0).min() > 0.2


def test_a_person_who_squats_lowers_a_beast_onto_planted_feet():
    _, target = gesture_onto_beast(squatting, 50)
    points = baked(target, ["hips", *FEET])
    assert points[-1, 0, 2] < 0.7 * points[0, 0, 2]
    assert np.abs(points[-1, 1:, 2]).max() < 0.02


def test_a_bow_lowers_a_beasts_head_by_as_much():
    def bowing(frame):
        return {"spine": (1.0 * ease(frame, 25, 45), 0, 0)}

    source, target = gesture_onto_beast(bowing, 70)
    result = baked(target, ["head"])[:, 0, 2]
    given = heads(source, ["head"], [1, 70])[:, 0, 2]
    assert 1 - result[-1] / result[0] > 0.7 * (1 - given[1] / given[0])


def test_long_arms_do_not_drag_their_hands_along_the_floor():
    source, target = rigs.biped(), rigs.biped("Ape")
    rigs.set_mode(target, "EDIT")
    for side, sign in (("L", 1), ("R", -1)):
        upper, lower, hand = (target.data.edit_bones[f"{part}.{side}"] for part in ("upper_arm", "forearm", "hand"))
        hand.tail.x, lower.tail.x, upper.tail.x = sign * 1.75, sign * 1.6, sign * 0.9
        hand.head, lower.head = lower.tail, upper.tail
    rigs.set_mode(target, "OBJECT")
    rigs.walk(source, cycles=2, travel=True)
    rigs.set_up(target, source, pairs=PERSON)
    # The solver keeps 0.07 clear under the hand, whose thickness adds about 0.02. With no clearance this is 0.047.
    assert baked(target, ["hand.L:tail", "hand.R:tail"])[..., 2].min() > 0.085
