"""What only a source can show: lost posture, grips and facing. And what the animator asked for is no fault."""

from dataclasses import replace

import numpy as np
import pytest
from review_clips import clips_of, cut, during, faults, origin, rigidly_turned, shifted, the, turned

from motion2motion.core.anatomy.anatomy import Overrides
from motion2motion.core.anatomy.reading import read_anatomy
from motion2motion.core.direction import Terrain
from motion2motion.core.maths import rotation as rot
from motion2motion.core.motion.mirror import mirrored
from motion2motion.core.review.character import Character
from motion2motion.core.review.performance import Performance

LEGS = [f"DEF-{part}.{side}" for side in "LR" for part in ("thigh", "shin", "foot")]
LIMBS = LEGS + [f"DEF-{part}.{side}" for side in "LR" for part in ("upper_arm", "forearm", "hand")]
MOCAP_LEGS = [side + part for side in ("Left", "Right") for part in ("UpLeg", "Leg", "Foot")]
X, Y, Z = np.eye(3)


@pytest.fixture(scope="module")
def pack(shared):
    return clips_of(shared / "data/mesh2motion/human-base-animations.glb")


@pytest.fixture(scope="module")
def walk(shared):
    return clips_of(shared / "yardstick/clips/cmu/walk_02.bvh")["walk_02"]


@pytest.fixture(scope="module")
def idle(pack):
    return pack["Idle_Loop"]


def checks(clip, source):
    return {finding.check for finding in faults(clip, source)}


def held(clip, frame, count):
    return cut(clip, [frame] * count)


def test_a_skinned_clip_passes_against_itself(idle):
    assert faults(idle, origin(idle, LIMBS)) == []


def test_a_crouch_that_stands(pack, idle):
    kneeling = held(pack["Fixing_Kneeling"], 60, len(idle))
    finding = the("lost_posture", faults(idle, origin(kneeling, LEGS)))
    assert "hips down to" in finding.message and finding.bones == ("DEF-hips",)
    assert "lost_posture" not in checks(idle, origin(kneeling, LEGS, follow=0.2))
    assert "lost_posture" not in checks(idle, origin(kneeling, LEGS, neutral="AVERAGE"))


def test_a_bow_that_is_lost(idle):
    bowing = turned(idle, "DEF-spine.001", X, 85 * during(idle, 25, 35, 15))
    lost = [finding for finding in faults(idle, origin(bowing, LEGS)) if " head " in finding.message]
    assert [(finding.check, 20 <= finding.frames.worst <= 40) for finding in lost] == [("lost_posture", True)]


def test_a_flip_that_stays_upright(idle):
    jumping = shifted(idle, during(idle, 25, 35, 12)[:, None] * Z)
    flipping = turned(jumping, "DEF-hips", X, np.interp(np.arange(len(idle)), (18, 42), (0, 360)))
    assert any("turns over" in finding.message for finding in faults(jumping, origin(flipping, LEGS)))
    assert "lost_posture" not in checks(flipping, origin(flipping, LEGS))


def test_an_arm_that_points_elsewhere_unless_its_pair_has_an_offset(idle):
    raised, source = turned(idle, "DEF-upper_arm.L", Y, -60), origin(idle, LIMBS)
    assert the("lost_posture", faults(raised, source)).bones[0] == "DEF-upper_arm.L"
    arm = idle.character.skeleton.index("DEF-upper_arm.L")
    offset = tuple(replace(pair, offset=(0, -1.0, 0)) if pair.target == arm else pair for pair in source.pairs)
    assert faults(raised, replace(source, pairs=offset)) == []


def test_hands_that_let_go_of_each_other(pack):
    aiming = held(pack["Pistol_Idle_Loop"], 0, 40)
    parted = turned(aiming, "DEF-upper_arm.L", Z, 25 * during(aiming, 15, 25, 8))
    finding = the("lost_grip", faults(parted, origin(aiming, LIMBS)))
    assert set(finding.bones) == {"DEF-hand.L", "DEF-hand.R"} and 15 <= finding.frames.worst <= 25
    assert "lost_grip" not in checks(aiming, origin(aiming, LIMBS))


def test_a_hand_that_leaves_the_floor(shared):
    pushing = clips_of(shared / "data/mesh2motion/human-addon-animations.glb")["Pushup"]
    bones = [f"{part}_{side}" for side in "lr" for part in ("upperarm", "hand", "thigh", "foot")]
    lifted = turned(pushing, "upperarm_l", Z, 80)
    assert "hand_l" in the("lost_grip", faults(lifted, origin(pushing, bones))).bones
    assert "lost_grip" not in checks(pushing, origin(pushing, bones))


@pytest.mark.parametrize(("degrees", "severity"), [(30, "REVIEW"), (180, "FAIL")])
def test_wrong_facing(idle, degrees, severity):
    away = rigidly_turned(idle, np.radians(degrees) * Z)
    assert [(f.check, f.severity) for f in faults(away, origin(idle, LIMBS))] == [("direction", severity)]
    assert faults(away, origin(idle, LIMBS, keep_facing=True)) == []


def test_a_front_that_was_set_to_the_side(idle):
    sideways = read_anatomy(idle.anatomy.rest, overrides=Overrides(facing="POS_X"))
    source = Performance(Character(sideways), sideways.measure(idle.motion))
    assert any("Check Source Faces." in finding.message for finding in faults(idle, origin(source, LEGS)))


def test_skin_a_little_through_the_floor_is_allowed_only_in_keyed_animation(idle):
    sunk = shifted(idle, -0.07 * Z)
    assert checks(sunk, origin(idle, LIMBS)) == {"ground_penetration"}
    assert faults(sunk) == []
    assert faults(replace(sunk, character=replace(idle.character, floor_offset=-0.06)), origin(idle, LIMBS)) == []


def test_feet_that_skate_though_no_step_slides_far(idle):
    swaying = shifted(idle, 0.04 * np.sin(np.arange(len(idle)) / 2)[:, None] * X)
    assert any("skate" in finding.message for finding in faults(swaying, origin(idle, LIMBS)))


def test_a_hand_that_trails_along_the_floor(idle):
    hand = idle.character.skeleton.subtree(idle.character.skeleton.index("DEF-hand.L"))
    drop = idle.heights(idle.skin(hand)).min(axis=1, keepdims=True) / idle.anatomy.leg_length
    trailing = shifted(idle, np.sin(np.arange(len(idle)) / 5)[:, None] * 0.4 * Y - drop * Z, "DEF-upper_arm.L")
    assert '"DEF-hand.L" trails' in the("foot_sliding", faults(trailing, origin(idle, LEGS))).message


def test_a_jerk_that_takes_several_frames(idle):
    shaken = turned(idle, "DEF-forearm.L", Z, 25 * np.sin(np.arange(len(idle))) * during(idle, 25, 35, 8))
    assert "jerks" in the("pop", faults(shaken, origin(idle, LIMBS))).message
    assert "pop" not in checks(shaken, origin(shaken, LIMBS))


def test_one_leg_left_unpaired(walk):
    assert "both sides" in the("unpaired_limb", faults(walk, origin(walk, MOCAP_LEGS[:3]))).message


def test_a_mirrored_result_follows_the_mirrored_source(pack):
    punch = pack["Punch_Cross"]
    other_hand = replace(punch, motion=mirrored(punch.anatomy, punch.motion))
    assert "not_following" in checks(other_hand, origin(punch, LIMBS))
    assert faults(other_hand, origin(punch, LIMBS, mirror=True)) == []


def test_frames_that_the_animator_took_over_need_not_follow(idle):
    reaching, source = turned(idle, "DEF-upper_arm.L", Y, -110 * during(idle, 20, 40, 12)), origin(idle, LIMBS)
    assert "lost_posture" in checks(reaching, source)
    assert faults(reaching, replace(source, directed=((8, 52),))) == []
    torn = shifted(reaching, 0.5 * during(idle, 25, 35, 10)[:, None] * X, "DEF-hand.L")
    assert checks(torn, replace(source, directed=((8, 52),))) == {"joint_range"}


@pytest.mark.parametrize("rise", [0.12, -0.12])
def test_a_walk_over_a_slope_is_judged_on_that_slope(walk, rise):
    way = rot.unit((walk.path[-1] - walk.path[0]) * (1, 1, 0))
    corners = np.array([[(x, y, 0) for y in (-1e3, 1e3)] for x in (-1e3, 1e3)])
    terrain = Terrain(-1e3 - 1e3j, 2e3, walk.floor + rise * (corners - walk.path[0]) @ way)
    climbing = rigidly_turned(walk, np.arctan(rise) * np.cross(way, Z))
    assert faults(replace(climbing, terrain=terrain), origin(walk, MOCAP_LEGS)) == []
    level = checks(replace(walk, terrain=terrain), origin(walk, MOCAP_LEGS))
    assert ("ground_penetration" if rise > 0 else "floating") in level


def test_feet_may_slip_as_a_body_falls(pack, idle):
    dying = pack["Death01"]
    down = int(np.argmin(dying.on_its_feet))
    slip = np.clip(np.arange(len(dying)) - down + 8, 0, 8)[:, None] * 0.06 * X
    assert "foot_sliding" not in checks(shifted(dying, slip), origin(dying, LIMBS))
    assert "foot_sliding" in checks(shifted(held(idle, 0, len(dying)), slip), origin(held(idle, 0, len(dying)), LIMBS))


def test_a_gap_under_the_body_counts_once_it_is_held(idle):
    source = origin(idle, LIMBS)
    assert "floating" not in checks(shifted(idle, 0.06 * during(idle, 28, 32)[:, None] * Z), source)
    assert "floating" in checks(shifted(idle, 0.06 * during(idle, 25, 35)[:, None] * Z), source)


def test_a_cycle_on_the_spot_whose_feet_skate_on_its_treadmill(pack):
    walk = pack["Walk_Loop"]
    skidding = shifted(walk, 0.07 * np.sin(1.5 * np.arange(len(walk)))[:, None] * X)
    assert "foot_sliding" not in checks(walk, origin(walk, LEGS))
    assert any("skate" in finding.message for finding in faults(skidding, origin(walk, LEGS)))
