"""What the result looks like: it follows, stays in character, and keeps its feet."""

import math

import numpy as np
import pytest
import rigs
from mathutils import Euler
from motion_figures import follow, heads, skate
from motion_scenes import FEET, baked, bends, ease, gesture_onto_beast, idle

LEG_ENDS = ["thigh.L", "foot.L", "thigh.R", "foot.R"]


def test_a_walk_follows_with_all_four_feet_planted_and_the_tail_alive():
    source, target = rigs.person_and_beast(cycles=3)
    tail = np.ptp(heads(target, ["tail.3:tail"], range(1, 26))[..., 0])
    points = baked(target, [*LEG_ENDS, *FEET, "tail.3:tail"])
    assert follow(heads(source, LEG_ENDS, range(1, 74)), points[:, :4]) > 0.97
    assert skate(points[:, 4:8], points[:, 0]) < 0.01
    assert np.abs(points[:, 4:8, 2].min(axis=0)).max() < 0.003
    assert np.ptp(points[:, 8, 0]) == pytest.approx(tail, rel=0.15)


def test_without_planting_a_longer_stride_slides_the_unpaired_feet():
    _, target = rigs.person_and_beast(stride_scale=1.3)
    planted = baked(target, ["hips", *FEET[2:]])
    target.m2m.plant_feet = False
    loose = baked(target, ["hips", *FEET[2:]])
    assert skate(planted[:, 1:], planted[:, 0]) < 0.02 < 0.1 < skate(loose[:, 1:], loose[:, 0])


def test_follow_source_goes_from_the_examples_to_the_source_and_a_weight_scales_it():
    source, target = rigs.biped(), rigs.biped("Other", size=1.3)
    rigs.attack(source)
    setup = rigs.set_up(target, source, [rigs.walk(target)], rigs.ARMS)

    def raised():
        hand, shoulder = baked(target, ["hand.R", "upper_arm.R"])[20]
        return (hand - shoulder)[2] / 1.3

    heights = []
    for setup.follow in (0, 0.3, 0.6, 1):
        heights.append(raised())
    hand, shoulder = heads(source, ["hand.R", "upper_arm.R"], [21])[0]
    assert heights[0] < -0.45 and np.all(np.diff(heights) > 0.05)
    assert heights[-1] == pytest.approx((hand - shoulder)[2], abs=0.002)
    for row in setup.pairs:
        row.weight = 0.3
    assert raised() == pytest.approx(heights[1], abs=0.03)


@pytest.mark.parametrize("amount", [0.85, 1.0])
def test_no_knee_locks_or_flips_though_the_sources_does(amount):
    def kick(frame):
        return {"thigh.L": (-1.1 * math.sin(frame / 6), 0, 0), "shin.L": (-0.2 - 0.2 * math.sin(frame / 4), 0, 0)}

    _, target = gesture_onto_beast(kick, 80, follow=amount)
    points = baked(target, ["thigh.L", "shin.L", "foot.L"])
    assert np.ptp(points[:, 2, 1]) > 0.5
    assert bends(points).min() > 5


def test_a_lone_hand_brings_a_paw_up_and_the_other_feet_stay():
    source, target = rigs.biped(), rigs.quadruped()
    rigs.attack(source)
    rigs.set_up(target, source, [rigs.walk(target), idle(target)], [("hand.R", "front_foot.R")])
    feet = baked(target, FEET)
    assert feet[20, 3, 2] > 0.3 and feet[0, 3, 2] < 0.03
    assert np.ptp(feet[:, :3], axis=0).max() < 0.002


def test_a_level_punch_throws_that_paw_out_and_the_other_carries_the_body():
    def punch(frame):
        out = ease(frame, 6, 12) - ease(frame, 18, 26)
        return {"upper_arm.R": (0, 0, 0.7 * out), "upper_arm.L": (0, 0, 0.15 * out)}  # the hands keep their height

    _, target = gesture_onto_beast(punch, 36, [(f"hand.{side}", f"front_foot.{side}") for side in "LR"])
    feet = baked(target, FEET)
    assert feet[0, 3, 1] - feet[14, 3, 1] > 0.15 and feet[14, 3, 2] > 0.05
    assert np.abs(feet[-1, 3] - feet[0, 3]).max() < 0.02
    assert np.ptp(feet[:, :3], axis=0).max() < 0.002


@pytest.mark.parametrize("ends_in_it", [False, True])
def test_a_gesture_that_is_held_for_most_of_the_clip_still_sets_out_from_the_stance(ends_in_it):
    def reach(frame):
        up = ease(frame, 3, 12) - ease(frame, 50, 58) * (not ends_in_it)
        return {"upper_arm.R": Euler((-1.4 * up, 0, 0)).to_matrix() @ Euler((0, -1.3, 0)).to_matrix()}

    _, target = gesture_onto_beast(reach, 60, [("hand.R", "front_foot.R")])
    left, right = baked(target, FEET[2:]).swapaxes(0, 1)
    assert np.abs(right[0, 1:] - left[0, 1:]).max() < 0.02
    assert right[30, 2] > 0.2 and left[30, 1] - right[30, 1] > 0.2


@pytest.mark.parametrize("pairs", [["spine", "head"], ["chest"]], ids=" and ".join)
def test_a_person_who_leans_back_does_not_buckle_a_level_spine(pairs):
    _, target = gesture_onto_beast(lambda frame: {"spine": (-0.9 * ease(frame, 5, 20), 0, 0)}, 30, pairs)
    base, head = baked(target, ["spine", "head"]).swapaxes(0, 1)
    lengths = np.linalg.norm(head - base, axis=1)
    assert lengths.min() > 0.95 * lengths[0]


def test_a_gesture_with_only_a_walk_to_go_by_stands_still():
    source, target = rigs.biped(), rigs.biped("Other", size=0.7)
    rigs.attack(source)
    rigs.set_up(target, source, [rigs.walk(target)], rigs.ARMS)
    assert np.ptp(baked(target, FEET[:2]), axis=0).max() < 0.003


def test_an_idle_goes_on_playing_under_a_held_pose():
    _, target = gesture_onto_beast(lambda frame: {"head": (0, 0, 0.8 * ease(frame, 1, 10))}, 120, ["head"])
    points = baked(target, ["tail.3:tail", "head", "head:tail"])[40:]
    assert np.ptp(points[:, 0, 0]) > 0.35
    assert np.ptp(points[:, 2, 0] - points[:, 1, 0]) < 0.12
