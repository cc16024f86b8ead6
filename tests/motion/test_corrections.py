"""The settings that put a wrong guess right."""

import numpy as np
import pytest
import rigs
from mathutils import Euler
from motion_figures import frames_of, skate
from motion_scenes import FEET, baked, ease, gesture_onto_beast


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


@pytest.mark.parametrize("stride_scale", [0.7, 1.3])  # unlike the example's stride, so a foot that is not held slides
def test_named_feet_replace_the_guess(stride_scale):
    _, target = rigs.person_and_beast(stride_scale=stride_scale)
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


def test_an_offset_on_the_thighs_widens_a_planted_stance():
    _, target = rigs.person_and_beast()
    plain = baked(target, FEET[:2])
    for row, turn in ((target.m2m.pairs[0], 0.2), (target.m2m.pairs[3], -0.2)):
        axes = target.data.bones[row.target_bone].matrix_local.to_3x3()
        row.rotation_offset = (axes.transposed() @ Euler((0, -turn, 0)).to_matrix() @ axes).to_euler()
    points = baked(target, ["hips", *FEET[:2]])
    assert (points[:, 1:, 0] - plain[..., 0]) * (1, -1) == pytest.approx(0.11, abs=0.02)
    assert skate(points[:, 1:], points[:, 0]) < 0.05
