"""Blows keep their size against the body, on whichever part plays them."""

import numpy as np
import pytest
import rigs
from acting_scenes import FOX_FEET, creature, played

EXAMPLES = ["fox/idle", "fox/walk"]


def moved(points):
    """How far the second point goes from where it starts, in heights of the first."""
    return np.linalg.norm(points[:, 1] - points[0, 1], axis=1).max() / points[0, 0, 2]


def test_a_punch_is_a_lunge_of_the_head_with_the_weight_behind_it(shared):
    fox = creature(shared, "mannequin/punch", EXAMPLES)
    points = played(fox, ["Hips", "Head", "Back_Leg_Tip_L", "Back_Leg_Tip_R"])
    ahead = (points[0, :, 1] - points[..., 1]) / points[0, 0, 2]
    fist = rigs.places(rigs.play(fox.m2m.source, range(1, len(points) + 1), ["DEF_hand_R"]))[:, 0, 1]
    assert ahead[:, 1].max() > 0.3 and ahead[:, 0].max() > 0.1 and np.abs(ahead[:, 2:]).max() < 0.1
    lands = [np.argmax(way > 0.75 * way.max()) for way in (ahead[:, 1], fist[0] - fist)]
    assert abs(lands[0] - lands[1]) <= 2


@pytest.mark.parametrize(("bone", "seen"), [("Head", "Head"), ("Spine_2", "Head"), ("Tail_Tip", "Tail_Tip")])
def test_a_hand_is_played_at_a_visible_size_by_any_part_and_each_pair_has_its_exaggeration(shared, bone, seen):
    fox = creature(shared, "mannequin/punch", EXAMPLES, [("DEF_hand_R", bone)], follow_through=0)
    whole = moved(played(fox, ["Hips", seen]))
    fox.m2m.pairs[0].exaggeration = 0.5
    assert whole > 0.25 and 0.35 < moved(played(fox, ["Hips", seen])) / whole < 0.7


def test_exaggeration_scales_a_blow(shared):
    fox, sizes = creature(shared, "mannequin/punch", EXAMPLES), []
    for fox.m2m.exaggeration in (0.5, 1, 2):
        sizes.append(moved(played(fox, ["Hips", "Head"])))
    assert 0.4 < sizes[0] / sizes[1] < 0.65 and sizes[2] / sizes[1] > 1.3


def test_exaggeration_leaves_steps_their_size(shared):
    fox = creature(shared, "cmu/walk_02", EXAMPLES)
    plain = played(fox, FOX_FEET[:2])
    fox.m2m.exaggeration = 2
    assert np.abs(played(fox, FOX_FEET[:2]) - plain).max() < 0.02 * np.ptp(plain)


def test_a_snake_strikes_with_its_neck_and_keeps_its_belly_down(shared):
    points = played(creature(shared, "mannequin/punch", ["snake/idle"]), ["head", "tail10"])
    head, belly = np.linalg.norm(points - points[0], axis=2).max(axis=0)
    assert head > 0.3 * points[0, 0, 2] and belly < head / 3


@pytest.mark.parametrize("clip", ["mannequin/punch", "mannequin/sprint"])
def test_between_like_bodies_nothing_is_made_up(shared, clip):
    knight = creature(shared, clip, ["knight/idle", "knight/walk"])
    bones = knight.data.bones.keys()
    acted = played(knight, bones)
    knight.m2m.gait, knight.m2m.follow_through = "SOURCE", 0
    assert np.abs(played(knight, bones) - acted).max() < 1e-4 * np.ptp(acted)
