"""Between like bodies the posture carries over, with examples or without."""

import math

import bpy
import numpy as np
import pytest
import rigs
from motion_figures import frames_of
from motion_scenes import baked, bends

from motion2motion.scene.animation import actions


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
