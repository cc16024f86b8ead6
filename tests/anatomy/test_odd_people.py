"""People with fingers and faces under any names, with wings, with no legs, or made of blocks."""

import math

import bpy
import numpy as np
import pytest
import rigs
from hand_made_rigs import with_walking_source
from motion_figures import frames_of, heads

DIGITS = {"Thumb": -0.06, "Index": -0.03, "Middle": -0.01, "Ring": 0.01, "Pinky": 0.03}


def paired(source, target):
    rigs.set_up(target, source, pairs=())
    bpy.ops.m2m.auto_pair(any_clip=True)
    return {row.source_bone: row.target_bone for row in target.m2m.pairs}


def with_fingers(rig, names):
    """`names` are from the thumb to the little finger. They are made in alphabetical order, not in that."""
    for side, x in (("L", 1), ("R", -1)):
        for name, (digit, y) in sorted(zip(names, DIGITS.items(), strict=True)):
            start, spread = (0.73, -0.015) if digit == "Thumb" else (0.8, 0)
            points = [(x * (start + 0.03 * n), y + spread * n, 1.45) for n in range(4)]
            rigs.add_bones(rig, rigs.chain([f"{name}{n}.{side}" for n in (1, 2, 3)], f"hand.{side}", points))
    return rig


def test_fingers_pair_by_their_place_on_the_hand():
    names = ["q", "c", "x", "a", "m"]
    found = paired(with_fingers(rigs.biped("Source"), DIGITS), with_fingers(rigs.biped("Target"), names))
    for digit, name in zip(DIGITS, names, strict=True):
        assert all(found[f"{digit}{n}.{side}"] == f"{name}{n}.{side}" for n in (1, 2, 3) for side in "LR")


def test_a_jaw_eyes_and_sockets_pair_by_what_they_mean_under_a_tag_that_the_rig_shares():
    source, target = rigs.biped("Source"), rigs.biped("Target")
    for rig, (jaw, eye, socket) in ((source, ("jaw", "eye", "weapon")), (target, ("LowerJaw", "Eyeball", "HandSlot"))):
        rigs.add_bones(rig, [(jaw, "head", (0, -0.02, 1.6), (0, -0.1, 1.57))])
        for side, x in (("L", 1), ("R", -1)):
            rigs.add_bones(rig, [(f"{eye}.{side}", "head", (0.03 * x, -0.08, 1.7), (0.03 * x, -0.1, 1.7))])
            rigs.add_bones(rig, [(f"{socket}.{side}", f"hand.{side}", (0.76 * x, 0, 1.43), (0.76 * x, -0.1, 1.43))])
    for bone in source.data.bones:
        stem, _, side = bone.name.partition(".")
        bone.name = f"{side.lower()}_{stem}_JNT".lstrip("_")
    found = paired(source, target)
    assert [found[name] for name in ("jaw_JNT", "l_eye_JNT", "r_weapon_JNT")] == ["LowerJaw", "Eyeball.L", "HandSlot.R"]


def winged():
    rig = rigs.biped("Target")
    for side, x in (("L", 1), ("R", -1)):
        points = [(x * (0.1 + 0.2 * n), 0.12 + 0.18 * n, 1.5) for n in range(5)]
        rigs.add_bones(rig, rigs.chain([f"Bone{n}.{side}" for n in range(4)], "chest", points))
    return rig


def legless():
    bones = [(b.name, b.parent and b.parent.name, b.head_local, b.tail_local) for b in rigs.biped("Whole").data.bones]
    return rigs.armature("Target", [bone for bone in bones if bone[0] not in rigs.LEGS])


def blocks():
    bones = rigs.chain(["chest", "head"], None, [(0, 0, z) for z in (0.75, 1.5, 2)])
    for side, x in (("L", 1), ("R", -1)):
        bones += [(f"upper_arm.{side}", "chest", (0.37 * x, 0, 1.4), (0.37 * x, 0, 0.75))]
        bones += [(f"thigh.{side}", "chest", (0.125 * x, 0, 0.75), (0.125 * x, 0, 0))]
    return rigs.armature("Target", bones)


@pytest.mark.parametrize("build", [winged, legless, blocks])
def test_its_arms_swing_as_the_sources_do_and_it_keeps_its_height(build):
    target = with_walking_source(build())
    bpy.ops.m2m.auto_pair()
    frames = frames_of(rigs.bake(target))
    ways = [rigs.directions(rigs.play(rig, frames, ["upper_arm.L"])) for rig in (target, target.m2m.source)]
    assert rigs.degrees_apart(*ways).max() < 15
    assert math.isclose(
        np.mean(heads(target, ["head"], frames)[..., 2]), target.data.bones["head"].head_local.z, rel_tol=0.1
    )
