"""Random skeletons, pairs and settings: every one gives a finite result, and its preview is its bake."""

import bpy
import numpy as np
import pytest
import rigs
from motion_figures import frames_of

from motion2motion.core.steps import finish
from motion2motion.scene.transfer.live import LiveTransfer

CHOICES = {
    "follow": (0.0, 0.4, 0.85, 1.0),
    "variation": (0.0, 0.7),
    "loop": ("AUTO", "ON", "OFF"),
    "keys_only": (False, True),
    "root_motion": ("SOURCE", "IN_PLACE", "EXAMPLES"),
    "root_carrier": ("ROOT", "HIPS", "OBJECT"),
    "keep_facing": (False, True),
    "plant_feet": (True, True, False),
    "neutral": ("AUTO", "AUTO", "DIRECTIONS", "AVERAGE", "FRAME"),
    "method": ("FULL", "FULL", "FULL", "PAPER"),
    "copy_back": (False, True),
    "patch_size": (3, 10, 11, 61),
    "alpha": (0.0, 0.85, 1.0),
    "rounds": (1, 3),
    "stride_scale": (1.0, 1.7),
}


def one_of(random, options):
    return options[random.integers(len(options))]


def creature(random, name):
    """A body with legs, or a tree of up to twelve bones that may have several roots and sided names."""
    if (kind := random.integers(4)) < 2:
        return (rigs.biped, rigs.quadruped)[kind](
            name, random.uniform(0.05, 20), random.random(), random.random() < 0.5
        )
    bones = []
    for number in range(random.integers(1, 13)):
        parent = one_of(random, bones) if bones and random.random() < 0.9 else None
        head = parent[3] if parent else random.normal(size=3)
        side = one_of(random, ("", ".L", ".R"))
        bones.append(
            (
                f"bone{number // 2 if side else number}{side}{'x' * (number % 2 and not side)}",
                parent and parent[0],
                head,
                head + random.normal(size=3) / 3,
            )
        )
        bones = list({bone[0]: bone for bone in bones[::-1]}.values())[::-1]
    return rigs.armature(name, bones, random.random())


def some_clip(random, rig, name):
    if "thigh.L" in rig.data.bones and random.random() < 0.6:
        return rigs.walk(rig, name, one_of(random, (0.2, 1, 5)), random.random() < 0.5, one_of(random, (1, 1, 4)))
    names, size = rig.data.bones.keys(), rig.data.bones[0].length
    swings, speeds = random.normal(size=(2, len(names), 3)) * [[[one_of(random, (0, 0.3, 2))]], [[0.2]]]
    drift = random.normal(size=3) * size * one_of(random, (0, 0.2))

    def pose_at(frame):
        turns = dict(zip(names, map(tuple, swings * np.sin(speeds * frame)), strict=True))
        return turns | {names[0]: (turns[names[0]], drift * frame)}

    return rigs.clip(rig, name, range(1, one_of(random, (3, 4, 9, 40, 130))), pose_at)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_a_random_set_up(scene, seed):
    random = np.random.default_rng(seed)
    scene.render.fps = one_of(random, (12, 24, 30, 60))
    source, target = creature(random, "Source"), creature(random, "Target")
    some_clip(random, source, "Clip")
    examples = [some_clip(random, target, "Example") for _ in range(random.integers(4))]
    pairs = [[one_of(random, rig.data.bones.keys()) for rig in (source, target)] for _ in range(random.integers(1, 7))]
    if all("thigh.L" in rig.data.bones for rig in (source, target)) and random.random() < 0.6:
        pairs += rigs.LEGS
    setup = rigs.set_up(
        target, source, examples, pairs, **{n: one_of(random, options) for n, options in CHOICES.items()}
    )

    setup.preview = True
    frames = random.permutation(frames_of(source.animation_data.action))[:12].tolist()
    previewed = rigs.play(target, frames)
    rigs.bake(target)
    baked = rigs.play(target, frames)
    assert np.isfinite(baked).all()
    rigs.assert_same_poses(previewed, baked, distance=1e-3 * (1 + np.abs(baked).max()))

    live = LiveTransfer()
    finish(live.start_steps(target, scene))
    target.animation_data.action = None
    for frame in range(1, 6):
        scene.frame_set(frame)
        live.feed(target, source.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        assert np.isfinite(rigs.pose(target)).all()
