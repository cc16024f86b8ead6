"""Where the result goes: turns, jumps, and what carries the travel."""

import math

import numpy as np
import pytest
import rigs
from motion_figures import skate
from motion_scenes import FEET, baked, ease, gesture_onto_beast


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


def test_a_bake_on_the_object_does_not_move_where_the_target_stands():
    source, target = rigs.person_and_beast()
    source.rotation_euler.z, target.rotation_euler.z = 0.7, -0.3
    plain = baked(target, FEET)
    for target.m2m.root_carrier in ("OBJECT", "OBJECT", "ROOT"):
        assert np.abs(baked(target, FEET) - plain).max() < 1e-3
    assert [*target.location, *target.rotation_euler] == pytest.approx([2, 0, 0, 0, 0, -0.3], abs=1e-5)
