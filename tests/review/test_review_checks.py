"""Each check finds its fault when that is planted in a real clip, and clean clips pass."""

from dataclasses import replace

import numpy as np
import pytest
from review_clips import clips_of, cut, during, faults, origin, shifted, the, turned, with_examples

from motion2motion.core.anatomy.probes import DIRECTIONS
from motion2motion.core.maths import rotation as rot
from motion2motion.core.review import review
from motion2motion.core.review.findings import verdict_of
from motion2motion.core.rig.skin import Skin

LEGS = [side + part for side in ("Left", "Right") for part in ("UpLeg", "Leg", "Foot")]
MANNEQUIN_LEGS = [f"DEF-{part}.{side}" for side in "LR" for part in ("thigh", "shin", "foot")]
X, Y, Z = np.eye(3)


@pytest.fixture(scope="module")
def walk(shared):
    """Mocap, 30 frames a second."""
    return clips_of(shared / "yardstick/clips/cmu/walk_02.bvh")["walk_02"]


@pytest.fixture(scope="module")
def pack(shared):
    """A skinned person's 44 keyed clips, 24 frames a second."""
    return clips_of(shared / "data/mesh2motion/human-base-animations.glb")


def not_passing(clips):
    return {name: {f.check for f in found} for name, clip in clips.items() if (found := faults(clip))}


@pytest.mark.parametrize("name", ["walk_02", "walk_07", "walk_08", "run_09", "jumps_01"])
def test_clean_mocap_passes_alone_and_against_itself(shared, name):
    clip = clips_of(shared / f"yardstick/clips/cmu/{name}.bvh")[name]
    assert faults(clip) == []
    assert faults(clip, origin(clip, LEGS)) == []


def test_mocap_at_120_frames_a_second_passes(shared):
    assert not_passing(clips_of(shared / "data/cmu/02_01.bvh")) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    [
        "khronos_fox/Fox.glb",
        "mesh2motion/bird-animations.glb",
        "mesh2motion/fox-animations.glb",
        "mesh2motion/horse-animations.glb",
        "mesh2motion/snake-animations.glb",
    ],
)
def test_a_rigs_own_animations_pass(shared, file):
    assert not_passing(clips_of(shared / "data" / file)) == {}


def test_the_pack_passes_but_for_a_forearm_that_is_keyed_wrung_round(pack):
    assert not_passing(pack) == {"Sword_Attack": {"joint_range"}}


def test_a_capture_whose_foot_flips_fails(shared):
    found = faults(clips_of(shared / "data/cmu/05_06.bvh")["05_06"])
    assert verdict_of(found) == "FAIL"
    assert "RightFoot" in the("joint_range", found).bones


@pytest.mark.parametrize(("speed", "verdict"), [(0.35, "REVIEW"), (1.5, "FAIL")])
def test_foot_sliding(walk, speed, verdict):
    drift = np.arange(len(walk))[:, None] / walk.fps * speed * X
    finding = the("foot_sliding", faults(shifted(walk, drift)))
    assert finding.severity == verdict
    assert set(finding.bones) <= {"LeftFoot", "RightFoot"}


def test_a_swing_that_scrapes_the_floor_needs_a_look_but_does_not_fail(walk):
    scraping = shifted(walk, -walk.foot_heights[:, :1] * during(walk, 20, 34, 2)[:, None] * Z, "LeftUpLeg")
    finding = the("foot_sliding", faults(scraping, origin(walk, LEGS)))
    assert (finding.severity, finding.bones) == ("REVIEW", ("LeftFoot",)) and "scrapes" in finding.message


def test_feet_that_glide_just_above_the_floor(pack):
    idle = pack["Idle_Loop"]
    moving = during(idle, 20, 50, 6)[:, None]
    hovering = shifted(idle, 0.06 * during(idle, 14, 56, 4)[:, None] * Z + np.cumsum(moving, axis=0) * 2 / idle.fps * X)
    finding = the("foot_sliding", faults(hovering))
    assert "glides" in finding.message and 10 <= finding.frames.first < finding.frames.last <= 60


def test_sliding_is_found_only_where_it_happens(walk):
    drift = np.cumsum(during(walk, 35, 55, 3))[:, None] / walk.fps * X
    frames = the("foot_sliding", faults(shifted(walk, drift), origin(walk, LEGS))).frames
    assert 25 <= frames.first <= frames.worst <= frames.last <= 65


def test_a_walk_that_loses_its_travel_slides_and_stays_behind(walk):
    pinned = shifted(walk, (walk.path[0] - walk.path) * (1, 1, 0) / walk.anatomy.leg_length)
    assert the("direction", faults(pinned, origin(walk, LEGS))).severity == "FAIL"
    assert faults(pinned, origin(walk, LEGS, root_motion="IN_PLACE")) == []


@pytest.mark.parametrize(("depth", "verdict"), [(0.2, "REVIEW"), (0.4, "FAIL")])
def test_ground_penetration(pack, depth, verdict):
    idle = pack["Idle_Loop"]
    finding = the("ground_penetration", faults(shifted(idle, -depth * during(idle, 25, 35, 8)[:, None] * Z)))
    assert finding.severity == verdict
    assert 25 <= finding.frames.worst <= 35 and finding.frames.first >= 17 and finding.frames.last <= 43
    assert "toe" in finding.bones[0] or "foot" in finding.bones[0]


def test_a_big_head_goes_through_the_floor_though_its_bone_does_not(shared):
    idle = clips_of(shared / "yardstick/clips/knight/idle.bvh")["idle"]
    skeleton = idle.character.skeleton
    head, lying = skeleton.index("head"), turned(idle, "hips", X, -90)
    ball = skeleton.heads[head] + 1.5 * idle.anatomy.leg_length * DIRECTIONS
    anatomy = replace(idle.anatomy, skin=Skin(ball, np.full(len(ball), head)))
    skinned = replace(lying, character=replace(idle.character, anatomy=anatomy))
    assert "ground_penetration" not in [finding.check for finding in review(lying)]
    assert the("ground_penetration", review(skinned)).bones == ("head",)


def test_floating(pack):
    walk = pack["Walk_Loop"]
    assert the("floating", faults(shifted(walk, 0.2 * Z), origin(walk, MANNEQUIN_LEGS))).severity == "REVIEW"


@pytest.mark.parametrize("last", [40, 85])
def test_pop(walk, last):
    """A glitch of one frame, and a jump that stays."""
    finding = the("pop", faults(turned(walk, "LeftArm", Y, -50 * during(walk, 40, last))))
    assert finding.bones[0] == "LeftArm"
    assert finding.frames.worst in (40, 41)


def test_an_opening_t_pose_is_named_and_does_not_spoil_the_rest(walk):
    positions, rotations = walk.motion.positions.copy(), walk.motion.rotations.copy()
    positions[0], rotations[0] = walk.character.skeleton.heads, np.eye(3)
    posed = replace(walk, motion=replace(walk.motion, positions=positions, rotations=rotations))
    (finding,) = faults(posed)
    assert (finding.severity, str(finding.frames)) == ("REVIEW", "frame 0") and "opens on a pose" in finding.message
    assert the("pop", faults(posed, origin(walk, LEGS))).severity == "FAIL"


def test_a_twist_that_moves_no_joint_is_a_pop(walk):
    skeleton = walk.character.skeleton
    along = skeleton.heads[skeleton.index("LeftHand")] - skeleton.heads[skeleton.index("LeftForeArm")]
    assert the("pop", faults(turned(walk, "LeftForeArm", along, 100 * during(walk, 40, 40)))).frames.worst in (40, 41)


def test_a_pop_that_the_source_has_too_is_only_noted(walk):
    popped = turned(walk, "LeftArm", Y, -20 * during(walk, 40, 40))
    assert the("pop", review(popped, origin(walk, LEGS))).severity == "REVIEW"
    assert the("pop", review(popped, origin(popped, LEGS))).severity == "NOTE"


def test_knee_bent_backward(pack):
    idle = with_examples(pack["Idle_Loop"], pack["Walk_Loop"])
    finding = the("joint_range", faults(turned(idle, "DEF-shin.L", X, -90 * during(idle, 25, 35, 10))))
    assert (finding.severity, finding.bones) == ("FAIL", ("DEF-shin.L",))
    assert 25 <= finding.frames.worst <= 35


def test_head_wrung_round(pack):
    idle = pack["Idle_Loop"]
    assert the("joint_range", faults(turned(idle, "DEF-head", Z, 160 * during(idle, 25, 35, 15)))).bones == (
        "DEF-head",
    )


def test_foot_leaving_its_shin(pack):
    idle = pack["Idle_Loop"]
    loose = shifted(idle, 0.9 * during(idle, 25, 35, 10)[:, None] * X, "DEF-foot.L")
    assert the("joint_range", faults(loose)).bones == ("DEF-foot.L",)


def test_one_leg_through_the_other(walk):
    finding = the("legs_crossing", faults(turned(walk, "LeftUpLeg", Y, 15 * during(walk, 30, 60, 8))))
    assert 22 <= finding.frames.worst <= 68


def test_legs_on_the_wrong_sides(walk):
    crossed = turned(turned(walk, "LeftUpLeg", Y, 20), "RightUpLeg", Y, -20)
    assert any("other's side" in f.message and f.severity == "FAIL" for f in faults(crossed))


def test_hand_through_the_body(pack):
    idle = pack["Idle_Loop"]
    joint, positions = idle.character.skeleton.index, idle.motion.positions[30]
    shoulder, hand, belly = (positions[joint(name)] for name in ("DEF-upper_arm.L", "DEF-hand.L", "DEF-hips"))
    turn = idle.motion.rotations[30, joint("DEF-upper_arm.L")].T @ rot.to_vector(
        rot.between(rot.unit(hand - shoulder), rot.unit(belly - shoulder))
    )
    inside = turned(idle, "DEF-upper_arm.L", turn, np.degrees(rot.length(turn)) * during(idle, 25, 35, 10))
    finding = the("hand_through_body", faults(inside))
    assert finding.bones[0] == "DEF-hand.L" and 22 <= finding.frames.worst <= 38


def test_limb_that_does_not_move(pack):
    punch, arm = pack["Punch_Cross"], ["DEF-upper_arm.R", "DEF-hand.R"]
    still = cut(punch, [0] * len(punch))
    assert the("not_following", faults(still, origin(punch, arm))).bones == ("DEF-hand.R",)
    assert faults(still, origin(punch, arm, follow=0.0)) == []


def test_tail_that_does_not_move(shared):
    swipe = clips_of(shared / "yardstick/clips/kaiju/tail_attack.bvh")["tail_attack"]
    tail = swipe.character.names(max(swipe.character.free_ends, key=len))
    assert the("not_following", faults(cut(swipe, [0] * len(swipe)), origin(swipe, tail))).bones == (tail[-1],)
    assert "unpaired_limb" not in [finding.check for finding in faults(swipe, origin(swipe, tail))]


def test_legs_paired_to_the_wrong_sides(walk):
    straight = origin(walk, LEGS)
    crossed = tuple(replace(pair, source=straight.pairs[(n + 3) % 6].source) for n, pair in enumerate(straight.pairs))
    assert verdict_of(review(walk, replace(straight, pairs=crossed))) == "FAIL"


def test_wrong_direction(walk):
    backward = shifted(walk, 2 * (walk.path[0] - walk.path) * (1, 1, 0) / walk.anatomy.leg_length)
    assert the("direction", faults(backward, origin(walk, LEGS))).severity == "FAIL"


def test_turn_that_the_source_does_not_make(pack):
    idle = pack["Idle_Loop"]
    turning = turned(idle, "DEF-hips", Z, np.linspace(0, 90, len(idle)))
    assert "faces" in the("direction", faults(turning, origin(idle, MANNEQUIN_LEGS))).message


def test_late(walk):
    source, late = cut(walk, range(6, len(walk))), cut(walk, range(len(walk) - 6))
    assert "0.20 s after" in the("timing", faults(late, origin(source, LEGS))).message


def test_wrong_speed(walk):
    assert the("timing", faults(cut(walk, range(0, len(walk), 2)), origin(walk, LEGS))).severity == "FAIL"


def test_loop_seam(pack):
    cycle = pack["Walk_Loop"]
    assert faults(cycle, is_loop=True) == []
    assert faults(cut(cycle, range(len(cycle) - 1)), is_loop=True) == []
    short = cut(cycle, range(len(cycle) - 8))
    assert faults(short) == []
    assert the("loop_seam", faults(short, is_loop=True)).frames.worst == len(short) - 1


def test_stretch_that_no_example_covers(pack):
    idle, kneel = pack["Idle_Loop"], pack["Fixing_Kneeling"]
    source = origin(kneel, MANNEQUIN_LEGS)
    finding = the("not_covered", faults(with_examples(kneel, idle, pack["Walk_Loop"]), source))
    assert "Add an example like this" in finding.message
    assert 0 < finding.frames.first < 40 and 85 < finding.frames.last < len(kneel) - 1
    assert "not_covered" not in [finding.check for finding in review(with_examples(kneel, idle, kneel), source)]


def test_gesture_of_an_unpaired_limb(pack):
    punch = pack["Punch_Cross"]
    assert "DEF-hand.R" in the("unpaired_limb", faults(punch, origin(punch, MANNEQUIN_LEGS))).bones


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_very_short_clips_are_judged(walk, count):
    short = cut(walk, range(20, 20 + count))
    assert faults(short, origin(short, LEGS)) == []
