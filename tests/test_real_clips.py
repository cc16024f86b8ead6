"""Hard moments of a real pack, on a character with a huge head and short legs."""

import numpy as np
import pytest
import rigs
from motion_figures import frames_of

from motion2motion.scene.actions import assign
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
