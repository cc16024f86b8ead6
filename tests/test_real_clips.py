"""Hard moments of real packs, between bodies of very different builds."""

import numpy as np
import pytest
import rigs
from motion_figures import frames_of, heads

from motion2motion.scene.actions import assign
from motion2motion.scene.examples import propose_examples
from motion2motion.scene.files import import_file
from motion2motion.scene.pairs import auto_pair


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
    pack = import_file(shared / "data" / "mesh2motion" / "human-base-animations.glb", scene)
    knight = import_file(shared / "data" / "kaykit" / "Knight.glb", scene)
    assign(pack.rig, pack.action(clip))
    rigs.set_up(knight.rig, pack.rig, [knight.action(name) for name in ("Walking_A", "Idle", "Jump_Land")], [])
    auto_pair(knight.rig, scene, any_clip=True)
    frames = frames_of(rigs.bake(knight.rig))
    assert sharpest_turn(knight.rig, bone, frames) < most * sharpest_turn(pack.rig, its_bone, frames)


def knight_onto_mannequin(scene, shared, clip):
    """The mannequin's joints through the bake, by name."""
    knight = import_file(shared / "data" / "kaykit" / "Knight.glb", scene)
    pack = import_file(shared / "data" / "mesh2motion" / "human-base-animations.glb", scene)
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


def creature_onto_creature(scene, shared, source, clip, target):
    ours, theirs = (import_file(shared / "data" / name, scene) for name in (source, target))
    assign(ours.rig, ours.action(clip))
    rigs.set_up(theirs.rig, ours.rig, [], [])
    propose_examples(theirs.rig)
    auto_pair(theirs.rig, scene, any_clip=True)
    return theirs.rig, frames_of(rigs.bake(theirs.rig))


def test_a_snake_that_strikes_keeps_its_belly_on_the_floor(scene, shared):
    snake, frames = creature_onto_creature(
        scene, shared, "quaternius/Snake.fbx", "Snake_Attack", "mesh2motion/snake-animations.glb"
    )
    heights = heads(snake, snake.data.bones.keys()[1:], frames)[..., 2]
    assert np.ptp(heights.min(axis=1)) < 0.1 and np.ptp(heights[:, 0]) > 0.3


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
