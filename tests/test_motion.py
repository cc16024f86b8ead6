"""What the result looks like: it follows, stays in character, and keeps its feet."""

import math

import bpy
import numpy as np
import pytest
import rigs
from mathutils import Euler
from motion_figures import follow, frames_of, heads, jolts, skate

from motion2motion.scene import actions

FEET = ["foot.L:tail", "foot.R:tail", "front_foot.L:tail", "front_foot.R:tail"]
LEG_ENDS = ["thigh.L", "foot.L", "thigh.R", "foot.R"]
TAIL = ["tail.1", "tail.2", "tail.3"]


def baked(rig, bones):
    return heads(rig, bones, frames_of(rigs.bake(rig)))


def idle(rig):
    def pose_at(frame):
        sway = (0, 0, 0.3 * math.sin(2 * math.pi * (frame - 1) / 48))
        return {"hips": ((0, 0, 0), (0, 0, 0)), "head": sway} | {name: sway for name in TAIL if name in rig.data.bones}

    return rigs.clip(rig, "Idle", range(1, 50), pose_at, play=False)


def gesture_onto_beast(pose_at, frames, pairs=rigs.LEGS, **settings):
    source, target = rigs.biped(), rigs.quadruped(root=True)
    rigs.clip(source, "Gesture", range(1, frames + 1), pose_at)
    rigs.set_up(target, source, [rigs.walk(target), idle(target)], pairs, **settings)
    return source, target


def ease(frame, start, end):
    share = min(max((frame - start) / (end - start), 0), 1)
    return share * share * (3 - 2 * share)


def bends(points):
    """Of hip, knee and ankle: the knee's angle in degrees, positive where it points forward."""
    upper, lower = np.diff(points, axis=1).transpose(1, 0, 2)
    return np.degrees(np.arctan2(np.cross(upper, lower)[:, 0], (upper * lower).sum(axis=1)))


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


def test_a_spin_on_the_spot_turns_the_root_and_the_feet_step_round():
    _, target = gesture_onto_beast(lambda frame: {"hips": (0, 0, math.pi * ease(frame, 10, 110))}, 120, ["head"])
    points = baked(target, ["hips", "head", *FEET])
    (x, y, _), feet = (points[:, 1] - points[:, 0]).T, points[:, 2:]
    assert np.ptp(np.unwrap(np.arctan2(y, x))) == pytest.approx(math.pi, abs=0.2)
    speeds = np.linalg.norm(np.diff(feet[..., :2], axis=0), axis=-1)
    down = np.maximum(feet[1:, :, 2], feet[:-1, :, 2]) < 0.002
    assert down[20:100].mean() > 0.2 and speeds[down].mean() < 0.1 * speeds[~down].mean()


def test_a_jump_leaves_the_floor_at_the_targets_size():
    def jump(frame):
        flight = min(max((frame - 20) / 14, 0), 1)
        return {"hips": ((0, 0, 0), (0, -flight, 0.5 * 4 * flight * (1 - flight)))}

    _, target = gesture_onto_beast(jump, 55)
    feet = baked(target, FEET)
    assert 0.2 < feet[26, :, 2].min() < 0.36
    assert np.abs(feet[[0, 10, -10, -1], :, 2]).max() < 0.003
    assert 0.45 < np.ptp(feet[:, 0, 1]) < 0.7


@pytest.mark.parametrize("carrier", ["ROOT", "HIPS", "OBJECT"])
def test_the_carrier_changes_what_is_keyed_and_not_the_motion(carrier):
    _, target = rigs.person_and_beast()
    expected = baked(target, ["hips", *FEET])
    target.m2m.root_carrier = carrier
    points = baked(target, ["root", "hips", *FEET])
    assert np.abs(points[:, 1:] - expected).max() < 1e-4
    assert (np.ptp(points[:, 0, 1]) > 1) == (carrier != "HIPS")
    assert (abs(target.location.y) > 1) == (carrier == "OBJECT")


def test_in_place_is_the_same_gait_without_the_path():
    _, target = rigs.person_and_beast()
    travelling = baked(target, ["root", *FEET])
    target.m2m.root_motion = "IN_PLACE"
    staying = baked(target, ["root", *FEET])
    assert np.ptp(staying[:, 0], axis=0).max() < 1e-5
    assert np.abs((staying - staying[:, :1]) - (travelling - travelling[:, :1])).max() < 1e-4


def test_travel_from_the_examples_takes_a_walk_on_the_spot_somewhere():
    source, target = rigs.biped(), rigs.quadruped()
    rigs.walk(source, cycles=2)
    rigs.set_up(target, source, [rigs.walk(target)])
    assert np.ptp(baked(target, ["hips"])[:, 0, 1]) < 0.01
    target.m2m.root_motion = "EXAMPLES"
    points = baked(target, ["hips", *FEET])
    assert points[0, 0, 1] - points[-1, 0, 1] == pytest.approx(2 * rigs.stride(target), rel=0.1)
    assert skate(points[:, 1:], points[:, 0]) < 0.02


def test_an_opening_t_pose_does_not_spoil_the_rest():
    source, target = rigs.person_and_beast(loop="OFF")
    clean = baked(target, FEET)
    opening = {bone: ((0, 0, 0), (3, 2, 0) if bone == "hips" else None) for bone in rigs.walk_pose(source, 1)}
    rigs.clip(source, "Take", range(1, 50), lambda frame: rigs.walk_pose(source, frame, True) if frame > 1 else opening)
    assert np.abs(baked(target, FEET) - clean).max() < 0.02


def test_corrections_to_the_floor_the_stride_and_the_facing():
    _, target = rigs.person_and_beast()
    setup, plain = target.m2m, baked(target, ["hips", *FEET])
    setup.floor_offset = 0.25
    assert np.abs(baked(target, ["hips", *FEET]) - plain - (0, 0, 0.25)).max() < 1e-4
    setup.floor_offset, setup.stride_scale = 0, 0.5
    short = baked(target, ["hips", *FEET])
    assert np.ptp(short[:, 0, 1]) == pytest.approx(np.ptp(plain[:, 0, 1]) / 2, rel=0.02)
    assert skate(short[:, 1:], short[:, 0]) < 0.02
    setup.stride_scale, setup.target_facing = 1, "POS_Y"
    hips, head = baked(target, ["hips", "head"])[10]
    assert head[1] > hips[1]  # told that its tail is its front, it walks tail first


def test_named_feet_replace_the_guess():
    _, target = rigs.person_and_beast(stride_scale=1.3)
    for name in ("foot.L", "foot.R", "front_foot.L"):
        target.m2m.feet.add().bone = name
    points = baked(target, ["hips", *FEET[2:]])
    assert skate(points[:, 1:2], points[:, 0]) < 0.02 < 0.1 < skate(points[:, 2:], points[:, 0])


def test_the_neutral_frame_says_which_pose_is_the_targets_own():
    def turn(frame):
        return {"head": (0, 0, 0.8 * ease(frame, 15, 25))}

    _, target = gesture_onto_beast(turn, 40, ["head"], follow=1, neutral="FRAME")
    for target.m2m.neutral_frame, angles in ((1, [0, 0.8]), (40, [-0.8, 0])):
        points = baked(target, ["head", "head:tail"])[[0, -1]]
        x, y, _ = (points[:, 1] - points[:, 0]).T
        assert np.arctan2(x, -y) == pytest.approx(angles, abs=0.03)


def test_a_rotation_offset_turns_the_bone_about_its_own_axes():
    _, target = rigs.person_and_beast(pairs=[*rigs.LEGS, "head"])
    frames = frames_of(rigs.bake(target))
    plain = rigs.play(target, frames, ["head"])[..., :3, :3]
    target.m2m.pairs[-1].rotation_offset = (0.4, 0.2, 0)
    rigs.bake(target)
    turned = rigs.play(target, frames, ["head"])[..., :3, :3]
    assert np.abs(turned - plain @ np.array(Euler((0.4, 0.2, 0)).to_matrix())).max() < 1e-3


def test_a_crouch_stays_a_crouch_between_like_bodies():
    source, target = rigs.biped(), rigs.biped("Other", size=1.2, roll=0.7, arm_drop=40)
    rigs.set_mode(target, "EDIT")
    for side in "LR":
        target.data.edit_bones[f"thigh.{side}"].tail.z = target.data.edit_bones[f"shin.{side}"].head.z = 0.7
    rigs.set_mode(target, "OBJECT")
    legs = {
        f"{part}.{side}": (turn, 0, 0) for side in "LR" for part, turn in (("thigh", -1), ("shin", 2), ("foot", -1))
    }
    rigs.clip(
        source,
        "Crouch",
        range(1, 30),
        lambda frame: legs | {"hips": ((0, 0, 0), (0, 0, -0.45)), "head": (frame / 99, 0, 0)},
    )
    rigs.set_up(target, source, [rigs.walk(target)])
    points = baked(target, ["thigh.L", "shin.L", "foot.L", "hips"])
    assert points[:, 3, 2].max() < 0.72 * 1.2
    assert bends(points[:, :3]).min() > 90


def test_one_skeleton_onto_a_rerolled_and_rescaled_copy(scene, shared):
    from motion2motion.scene.files import import_file

    source = import_file(shared / "data" / "cmu" / "05_06.bvh", scene).rig
    bones = [(b.name, b.parent and b.parent.name, b.head_local * 0.37, b.tail_local * 0.37) for b in source.data.bones]
    target = rigs.armature("Copy", bones, roll=0.9)
    names = source.data.bones.keys()
    rigs.set_up(target, source, pairs=names)
    frames = frames_of(rigs.bake(target))[2::3]

    def turns(rig):
        rest = np.array([rig.data.bones[name].matrix_local for name in names])
        return rigs.play(rig, frames, names) @ np.linalg.inv(rest)

    assert rigs.degrees_apart(turns(target), turns(source)).max() < 0.5


def test_with_no_example_a_bend_is_spread_along_a_longer_chain():
    source, target = rigs.biped(), rigs.biped("Long")
    rigs.add_bones(
        target, rigs.chain([f"spine.{n}" for n in range(5)], "hips", [(0, 0, 1.05 + 0.05 * n) for n in range(6)])
    )
    rigs.set_mode(target, "EDIT")
    target.data.edit_bones["chest"].parent = target.data.edit_bones["spine.4"]
    target.data.edit_bones.remove(target.data.edit_bones["spine"])
    rigs.set_mode(target, "OBJECT")
    rigs.clip(source, "Bow", range(1, 11), lambda frame: dict.fromkeys(("spine", "chest"), (0.05 * frame, 0, 0)))
    rigs.set_up(target, source, pairs=["hips", "chest"])
    rigs.bake(target)
    ways = rigs.directions(rigs.play(target, [10], ["hips", *(f"spine.{n}" for n in range(5)), "chest"]))[0]
    leans = np.arctan2(-ways[:, 1], ways[:, 2])
    assert leans[-1] == pytest.approx(1.0, abs=0.01)
    assert 0.08 < np.diff(leans).min() <= np.diff(leans).max() < 0.3


def test_hair_cape_and_skirt_of_a_330_bone_character_move_as_in_its_examples():
    source, target = rigs.biped(), rigs.biped("Dressed", size=1.1)
    for part, parent in (("toe", "foot"), ("thumb", "hand"), ("finger", "hand")):
        ends = {side: source.data.bones[f"{parent}.{side}"].tail_local.copy() for side in "LR"}
        rigs.add_bones(
            source, [(f"{part}.{s}", f"{parent}.{s}", at, (at.x, at.y - 0.04, at.z)) for s, at in ends.items()]
        )
    extra = []
    for part, host, top, strands in (
        ("hair", "head", 1.95, 12),
        ("cape", "chest", 1.6, 9),
        ("skirt", "hips", 1.08, 10),
    ):
        for strand in range(strands):
            x, y = 0.16 * math.cos(strand), 0.16 * abs(math.sin(strand)) + 0.03
            names = [f"{part}{strand}_{n}" for n in range(14 if (part, strand) == ("hair", 0) else 10)]
            extra += rigs.chain(names, host, [(x, y, top - 0.05 * n) for n in range(len(names) + 1)])
    rigs.add_bones(target, extra)
    loose = [bone[0] for bone in extra]
    assert (len(source.data.bones), len(target.data.bones)) == (22, 330)

    def flowing(frame):
        phase = 2 * math.pi * (frame - 1) / rigs.CYCLE
        return rigs.walk_pose(target, frame) | {name: (0.1 * math.sin(phase - n), 0, 0) for n, name in enumerate(loose)}

    def local_turns(frames):
        found = []
        for frame in frames:
            bpy.context.scene.frame_set(frame)
            posed = target.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
            found.append([posed[name].matrix_basis.to_quaternion() for name in loose])
        return np.array(found)

    example = rigs.clip(target, "Flowing", range(1, 26), flowing)
    expected = local_turns(range(1, 26))
    rigs.walk(source, cycles=2, travel=True)
    setup = rigs.set_up(target, source, [example], ["hips", "chest", "head", *rigs.LEGS, *rigs.ARMS])
    setup.excluded.add().bone = loose[0]
    action = rigs.bake(target)
    turns = local_turns(range(1, 26))
    assert np.abs(turns - expected)[:, 1:].max() < 0.01
    assert loose[0] not in actions.bones_keyed(action) and np.ptp(turns[:, 0], axis=0).max() == 0


@pytest.mark.parametrize("gap", [8, 9, 10])
def test_matching_on_sparse_keys_beats_interpolating_them_first(gap):
    source, target = rigs.person_and_beast(cycles=5)
    bones = ["hips", *FEET, "shin.L", "shin.R"]
    full = baked(target, bones)
    rigs.walk(source, "Sparse", cycles=5, travel=True, step=gap)
    errors = []
    for target.m2m.keys_only in (False, True):
        points = baked(target, bones)
        about_hips = [clip - clip[:, :1] for clip in (points, full[: len(points)])]
        errors.append(np.linalg.norm(about_hips[0] - about_hips[1], axis=-1).mean())
    assert errors[1] < 0.7 * errors[0]


@pytest.mark.parametrize("travel", [False, True])
@pytest.mark.parametrize("repeats_first_pose", [True, False])
def test_a_cycle_gives_a_cycle_in_pose_and_velocity(travel, repeats_first_pose):
    source, target = rigs.biped(), rigs.quadruped(root=True)
    # A source cycle of 31 frames, which no tempo of the example's 24 divides.
    frames = range(1, 32 + repeats_first_pose)
    rigs.clip(source, "Cycle", frames, lambda frame: rigs.walk_pose(source, 1 + (frame - 1) * 24 / 31, travel))
    rigs.set_up(target, source, [rigs.walk(target), idle(target)], variation=0.5)
    points = baked(target, ["root", "hips", "head:tail", "tail.3:tail", *FEET])
    poses = points - points[:, :1]
    assert len(poses) == len(frames)
    if repeats_first_pose:
        assert np.abs(poses[-1] - poses[0]).max() < 1e-4
    laps = jolts(np.concatenate([poses[:31], poses[:31]]))
    assert laps[29:31].max() <= 1.5 * laps[:29].max()
    assert np.ptp(np.diff(points[:, 0, 1])) < 1e-4


def test_loop_closes_a_clip_that_does_not_quite():
    source, target = rigs.person_and_beast()
    rigs.clip(source, "Cut", range(1, 29), lambda frame: rigs.walk_pose(source, frame, True))
    gaps = []
    for target.m2m.loop in ("OFF", "ON"):
        points = baked(target, ["root", *FEET, "tail.3:tail"])
        gaps.append(np.abs((points[-1] - points[-1, 0]) - (points[0] - points[0, 0])).max())
    assert gaps[1] < 1e-4 < 0.05 < gaps[0]


def test_a_seed_gives_one_take_and_another_seed_another():
    _, target = rigs.person_and_beast(cycles=4, loop="OFF")
    setup, bones = target.m2m, ["foot.L", "foot.R", "tail.3:tail"]

    def take(variation, seed):
        setup.variation, setup.seed = variation, seed
        return baked(target, bones)

    plain, first, second = take(0, 0), take(0.6, 1), take(0.6, 2)
    assert np.array_equal(take(0, 5), plain) and np.array_equal(take(0.6, 1), first)
    apart = np.linalg.norm(first - second, axis=-1).mean(axis=0)
    assert apart[2] > 0.05 > 0.01 > apart[:2].max()


def test_as_published_plays_the_examples_on_the_spot_and_copy_back_restores_the_source():
    source, target = rigs.person_and_beast(method="PAPER")
    example = heads(target, ["foot.L"], range(1, 26))
    points = baked(target, ["foot.L"])
    assert np.linalg.norm(points - example[:, 0], axis=-1).min(axis=1).max() < 0.04
    target.m2m.copy_back = True
    rigs.bake(target)
    rests = [np.array(rig.data.bones["shin.L"].matrix_local) for rig in (source, target)]
    turns = [
        rigs.play(rig, range(1, 49), ["shin.L"]) @ np.linalg.inv(rest)
        for rig, rest in zip((source, target), rests, strict=True)
    ]
    assert rigs.degrees_apart(*turns).max() < 0.1


def test_an_offset_on_the_thighs_widens_a_planted_stance():
    _, target = rigs.person_and_beast()
    plain = baked(target, FEET[:2])
    for row, turn in ((target.m2m.pairs[0], 0.2), (target.m2m.pairs[3], -0.2)):
        axes = target.data.bones[row.target_bone].matrix_local.to_3x3()
        row.rotation_offset = (axes.transposed() @ Euler((0, -turn, 0)).to_matrix() @ axes).to_euler()
    points = baked(target, ["hips", *FEET[:2]])
    assert (points[:, 1:, 0] - plain[..., 0]) * (1, -1) == pytest.approx(0.11, abs=0.02)
    assert skate(points[:, 1:], points[:, 0]) < 0.05


def test_a_bake_on_the_object_does_not_move_where_the_target_stands():
    source, target = rigs.person_and_beast()
    source.rotation_euler.z, target.rotation_euler.z = 0.7, -0.3
    plain = baked(target, FEET)
    for target.m2m.root_carrier in ("OBJECT", "OBJECT", "ROOT"):
        assert np.abs(baked(target, FEET) - plain).max() < 1e-3
    assert [*target.location, *target.rotation_euler] == pytest.approx([2, 0, 0, 0, 0, -0.3], abs=1e-5)
