"""Hard moments of real packs, between bodies of very different builds."""

import numpy as np
import pytest
import rigs
from motion_figures import frames_of, heads
from samples import imported

from motion2motion.scene.animation.actions import assign
from motion2motion.scene.setup.examples import propose_examples
from motion2motion.scene.setup.pairs import auto_pair

pytestmark = pytest.mark.slow


def sharpest_turn(rig, bone, frames):
    """In degrees, from one frame to the next."""
    turns = rigs.play(rig, frames, [bone])[:, 0, :3, :3]
    turns /= np.linalg.norm(turns, axis=1, keepdims=True)
    return np.degrees(np.arccos((((turns[1:] * turns[:-1]).sum(axis=(1, 2)) - 1) / 2).clip(-1, 1))).max()


@pytest.mark.parametrize(
    ("clip", "its_bone", "bone", "most"),
    [
        # The body is lifted to keep its head out of the floor, and must not be lifted past its own feet.
        ("Roll", "DEF-thigh.L", "upperleg.l", 1.5),
        # A toe that is bent up off the floor is let go as it passes straight down.
        ("Fixing_Kneeling", "DEF-toe.R", "toes.r", 3.2),
    ],
)
def test_a_bone_does_not_flip_where_the_floor_is_in_the_way(scene, shared, clip, its_bone, bone, most):
    pack = imported(shared / "data" / "mesh2motion" / "human-base-animations.glb", scene)
    knight = imported(shared / "data" / "kaykit" / "Knight.glb", scene)
    assign(pack.rig, pack.action(clip))
    rigs.set_up(knight.rig, pack.rig, [knight.action(name) for name in ("Walking_A", "Idle", "Jump_Land")], [])
    auto_pair(knight.rig, scene, any_clip=True)
    frames = frames_of(rigs.bake(knight.rig))
    assert sharpest_turn(knight.rig, bone, frames) < most * sharpest_turn(pack.rig, its_bone, frames)


def knight_onto_mannequin(scene, shared, clip):
    """The mannequin's joints through the bake, by name."""
    knight = imported(shared / "data" / "kaykit" / "Knight.glb", scene)
    pack = imported(shared / "data" / "mesh2motion" / "human-base-animations.glb", scene)
    assign(knight.rig, knight.action(clip))
    examples = [pack.action(name) for name in ("Walk_Loop", "Idle_Loop", "Jump_Land", "Sword_Idle", "Crouch_Idle_Loop")]
    rigs.set_up(pack.rig, knight.rig, examples, [])
    auto_pair(pack.rig, scene, any_clip=True)
    bones = pack.rig.data.bones.keys()
    return dict(zip(bones, heads(pack.rig, bones, frames_of(rigs.bake(pack.rig))).swapaxes(0, 1), strict=True))


def test_an_idle_with_no_collarbones_leaves_the_shoulders_down_and_the_body_standing(scene, shared):
    joints = knight_onto_mannequin(scene, shared, "Idle")
    assert (joints["DEF-upper_arm.L"][:, 2] < joints["DEF-neck"][:, 2]).all()
    assert joints["DEF-hips"][:, 2].mean() > 0.82  # most of the examples crouch, at 0.75 and less


@pytest.mark.parametrize("clip", ["Sit_Floor_Idle", "Lie_Idle"])
def test_a_stocky_body_on_the_floor_puts_a_slim_one_on_the_floor(scene, shared, clip):
    heights = knight_onto_mannequin(scene, shared, clip)["DEF-hips"][:, 2]
    assert heights.min() > 0.03 and heights.max() < 0.25


def creature_onto_creature(scene, shared, source, clip, target, any_clip=True):
    ours, theirs = (imported(shared / "data" / name, scene) for name in (source, target))
    assign(ours.rig, ours.action(clip))
    rigs.set_up(theirs.rig, ours.rig, [], [])
    propose_examples(theirs.rig)
    auto_pair(theirs.rig, scene, any_clip)
    return theirs.rig, frames_of(rigs.bake(theirs.rig))


def test_a_snake_that_strikes_keeps_its_belly_on_the_floor(scene, shared):
    snake, frames = creature_onto_creature(
        scene, shared, "quaternius/Snake.fbx", "Snake_Attack", "mesh2motion/snake-animations.glb"
    )
    points = heads(snake, snake.data.bones.keys()[1:], frames)
    assert np.ptp(points[..., 2].min(axis=1)) < 0.1 and np.ptp(points[:, 0, 2]) > 0.3
    ahead = points[0, 0, 1] - points[:, 0, 1]
    assert ahead.min() < -0.2 and ahead.max() > 0.4 and ahead.argmin() < ahead.argmax()  # it draws back, then lunges


def test_a_snakes_strike_lowers_a_dinosaurs_head_and_leaves_its_feet_down(scene, shared):
    raptor, frames = creature_onto_creature(
        scene, shared, "mesh2motion/snake-animations.glb", "Bite", "quaternius/Velociraptor.fbx"
    )
    head, *feet = heads(raptor, ["Head", "BackFoot.L_end", "BackFoot.R_end"], frames)[..., 2].T
    assert head.min() < 0.7 * head[0] and np.ptp(feet, axis=1).max() < 0.03 * head[0]


def test_a_spiders_walk_does_not_make_a_fox_lurch(scene, shared):
    fox, frames = creature_onto_creature(
        scene, shared, "mesh2motion/spider-animations.glb", "Walk", "mesh2motion/fox-animations.glb"
    )
    hips = heads(fox, ["Back_Leg_Upper_L"], frames)[:, 0, 2]
    assert hips.min() > 0.85 * hips.max()


def test_a_body_that_dies_on_its_back_does_not_stand_on_its_head(scene, shared):
    fox, frames = creature_onto_creature(
        scene, shared, "mesh2motion/spider-animations.glb", "Death", "mesh2motion/fox-animations.glb"
    )
    hips = heads(fox, ["Back_Leg_Upper_L", "Back_Leg_Upper_R"], frames)[..., 2].mean(axis=1)
    assert hips[-1] < hips[0]


def test_a_slide_that_is_keyed_into_the_floor_is_not_taken_for_a_run(scene, shared):
    person, frames = creature_onto_creature(
        scene, shared, "mesh2motion/fox-animations.glb", "Run", "gdquest/mannequiny.glb"
    )
    hips, head = heads(person, ["thigh.l", "head"], frames).swapaxes(0, 1)
    assert (head - hips)[:, 1].mean() < 0  # it leans into its run


def test_a_claw_does_not_flip_as_the_sources_hand_turns_right_over(scene, shared):
    raptor, frames = creature_onto_creature(
        scene, shared, "mesh2motion/human-base-animations.glb", "Death01", "quaternius/Velociraptor.fbx", any_clip=False
    )
    assert max(sharpest_turn(raptor, f"FrontFoot.{side}", frames) for side in "LR") < 80


def test_a_dragon_that_hovers_at_floor_level_makes_a_bird_spread_its_wings(scene, shared):
    bird, frames = creature_onto_creature(
        scene, shared, "quaternius/Dragon.fbx", "Dragon_Flying", "mesh2motion/bird-animations.glb"
    )
    left, right = heads(bird, ["wing_4_L", "wing_4_R"], frames).swapaxes(0, 1)
    rest = bird.data.bones["wing_4_L"].head_local - bird.data.bones["wing_4_R"].head_local
    assert np.linalg.norm(left - right, axis=1).mean() > 0.7 * rest.length


def test_a_leg_that_the_source_tucks_up_to_its_hip_does_not_flip(scene, shared):
    horse, frames = creature_onto_creature(
        scene, shared, "mesh2motion/fox-animations.glb", "Run", "quaternius/Horse.fbx"
    )
    assert max(sharpest_turn(horse, bone, frames) for bone in ("FrontUpLeg.L", "BackUpLeg.R")) < 80


def knee_bends(rig, bones, frames):
    """In degrees, positive where the knee points forward. The bones are a left leg's, and the right thigh."""
    hip, knee, ankle, other_hip = heads(rig, bones, frames).swapaxes(0, 1)
    left = (hip - other_hip) / np.linalg.norm(hip - other_hip, axis=1, keepdims=True)
    upper, lower = knee - hip, ankle - knee
    return np.degrees(np.arctan2((np.cross(upper, lower) * left).sum(axis=1), (upper * lower).sum(axis=1)))


@pytest.mark.parametrize("settings", [{}, {"stride_scale": 0.5}, {"neutral": "AVERAGE"}], ids=str)
@pytest.mark.parametrize("take", ["02_01.bvh", "07_01_cmu.fbx"])
def test_mocap_onto_a_person_with_no_examples_has_good_knees_from_its_first_frame(scene, shared, take, settings):
    person = imported(shared / "data" / "mesh2motion" / "human-base-animations.glb", scene).rig
    rigs.set_up(person, imported(shared / "data" / "cmu" / take, scene).rig, [], [], **settings)
    auto_pair(person, scene, any_clip=True)
    frames = frames_of(rigs.bake(person))
    bends = knee_bends(person, ["DEF-thigh.L", "DEF-shin.L", "DEF-foot.L", "DEF-thigh.R"], frames)
    assert bends.min() > 0 and np.abs(np.diff(bends)).max() < 45
    # Both takes open on a T-pose.
    assert sharpest_turn(person, "DEF-upper_arm.L", frames[:3]) < sharpest_turn(person, "DEF-upper_arm.L", frames[2:])


def test_a_paw_that_bends_another_way_neither_wrings_nor_pops_a_hoof(scene, shared):
    horse, frames = creature_onto_creature(
        scene, shared, "mesh2motion/fox-animations.glb", "Idle Alert", "mesh2motion/horse-animations.glb"
    )
    for bone in ("front_leg_upper_r", "front_leg_lower_r", "back_leg_foot_r"):
        rest = np.array((horse.matrix_world @ horse.data.bones[bone].matrix_local).to_3x3().normalized())
        assert (rigs.play(horse, frames, [bone])[:, 0, :3, 0] @ rest[:, 0]).min() > 0
        assert sharpest_turn(horse, bone, frames) < 8


def test_the_tail_of_a_body_that_rears_is_held_off_the_floor(scene, shared):
    fox, frames = creature_onto_creature(
        scene, shared, "mesh2motion/horse-animations.glb", "Rear", "mesh2motion/fox-animations.glb", any_clip=False
    )
    assert heads(fox, ["Tail_Tip"], frames)[..., 2].min() > -0.05


def test_a_walk_that_starts_in_mid_sway_sets_off_as_the_target_faces(scene, shared):
    source, target = imported(shared / "data" / "cmu" / "02_01.bvh", scene).rig, rigs.quadruped()
    source.rotation_euler.z += 1
    rigs.set_up(target, source, [rigs.walk(target)], [], keep_facing=True)
    auto_pair(target, scene)
    hips = heads(target, ["hips"], frames_of(rigs.bake(target)))[:, 0]
    aside, ahead = (hips[-1] - hips[0])[:2] * (1, -1)
    assert abs(np.degrees(np.arctan2(aside, ahead))) < 5


def test_a_foot_stays_planted_on_the_frame_that_replaces_a_t_pose(scene, shared):
    scene.render.fps = 30
    horse, frames = creature_onto_creature(
        scene, shared, "cmu/07_01_cmu.fbx", "07_01", "mesh2motion/horse-animations.glb", any_clip=False
    )
    assert np.ptp(heads(horse, ["back_leg_foot_r"], frames[:4]), axis=0).max() < 0.015
