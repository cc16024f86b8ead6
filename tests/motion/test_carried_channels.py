"""All that the examples key is carried, and every way of building a rig gives the right evaluated pose."""

import math

import bpy
import numpy as np
import pytest
import rigs
from mathutils import Matrix

from motion2motion.scene.animation import actions

FRAMES = range(1, 50)


def wave(frame):
    return math.sin(2 * math.pi * (frame - 1) / rigs.CYCLE)


def test_scale_and_properties_are_carried_and_switches_are_picked(scene):
    def extra(frame):
        return {
            (actions.bone_path("head", "scale"), 1): 1 + 0.3 * wave(frame),
            ('pose.bones["head"]["blink"]', 0): 0.5 + 0.4 * wave(frame),
            ('pose.bones["head"]["tint"]', 2): 0.5 - 0.4 * wave(frame),
            ('["costume"]', 0): 4 * (wave(frame) > 0),
            ('["ik_fk"]', 0): float(wave(frame) > 0.3),
        }

    source, target = rigs.person_and_beast(source_fps=19)
    head = target.pose.bones["head"]
    head["blink"], head["tint"], target["costume"], target["ik_fk"] = 0.0, [0.0, 0.0, 0.0], 0, 0.0
    target.m2m.examples[0].action = rigs.walk(target, "Showy", extra=extra)

    def values(frames):
        for frame in frames:
            length = np.linalg.norm(rigs.play(target, [frame], ["head"])[0, 0, :3, 1])
            rig = target.evaluated_get(bpy.context.evaluated_depsgraph_get())
            bone = rig.pose.bones["head"]
            yield length, bone["blink"], bone["tint"][2], rig["costume"], rig["ik_fk"]

    target.m2m.preview = True
    shown = np.array(list(values(FRAMES)))
    rigs.bake()
    assert np.array(list(values(FRAMES))) == pytest.approx(shown, abs=1e-4)
    assert np.ptp(shown[:, :3], axis=0) == pytest.approx([0.6, 0.8, 0.8], rel=0.15)
    assert np.corrcoef(shown[:, :3].T)[0] == pytest.approx([1, 1, -1], abs=0.01)
    between = np.array(list(values(np.arange(1, 49, 0.5))))
    assert set(between[:, 3]) == {0, 4} and set(between[:, 4]) == {0, 1}


def flailing(source):
    """Legs that swing sideways and twist, as no hinge can."""

    def pose_at(frame):
        pose = rigs.walk_pose(source, frame, travel=True)
        return pose | {
            "shin.L": (0.8 + 0.8 * wave(frame), 0.6 * wave(frame), 0.5),
            "thigh.L": (-1.2 * wave(frame), 0.4, 0),
        }

    rigs.clip(source, "Flail", FRAMES, pose_at)


def knee_angles(target):
    """The shin's evaluated turn from rest, as XYZ angles about its own axes."""
    thigh, shin = rigs.play(target, FRAMES, ["thigh.L", "shin.L"]).swapaxes(0, 1)
    rest = target.data.bones["shin.L"].matrix_local.inverted() @ target.data.bones["thigh.L"].matrix_local
    return np.degrees([(rest @ Matrix(turn)).to_euler() for turn in np.linalg.inv(thigh) @ shin])


@pytest.mark.parametrize("with_example", [False, True])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_locked_axes_hold(mode, with_example):
    source, robot = rigs.biped(), rigs.biped("Robot")
    shin = robot.pose.bones["shin.L"]
    shin.rotation_mode, shin.lock_rotation = mode, (False, True, True)
    flailing(source)
    rigs.set_up(robot, source, [rigs.walk(robot)] * with_example, follow=1)
    rigs.bake()
    angles = knee_angles(robot)
    assert np.ptp(angles[:, 0]) > 30 and np.abs(angles[:, 1:]).max() < 0.1


@pytest.mark.parametrize("with_example", [False, True])
def test_limit_rotation_holds_in_the_keys_themselves(with_example):
    source, robot = rigs.biped(), rigs.biped("Robot")
    limit = robot.pose.bones["shin.L"].constraints.new("LIMIT_ROTATION")
    limit.owner_space, limit.max_x = "LOCAL", math.radians(70)
    limit.use_limit_x = limit.use_limit_y = limit.use_limit_z = True
    flailing(source)
    rigs.set_up(robot, source, [rigs.walk(robot)] * with_example, follow=1)
    rigs.bake()
    limit.enabled = False  # as in a game engine
    angles = knee_angles(robot)
    assert np.ptp(angles[:, 0]) > 30 and np.abs(angles[:, 1:]).max() < 0.1
    assert -0.1 < angles[:, 0].min() < angles[:, 0].max() < 70.1


def edit(rig, change):
    rigs.set_mode(rig, "EDIT")
    change(rig.data.edit_bones)
    rigs.set_mode(rig, "OBJECT")


def no_inherited_rotation(rig):
    for name in ("shin.L", "foot.R", "head", "upper_arm.L"):
        rig.data.bones[name].use_inherit_rotation = False


def no_inherited_scale(rig):
    for name, kind in (("shin.L", "NONE"), ("shin.R", "ALIGNED"), ("chest", "FIX_SHEAR"), ("hand.L", "AVERAGE")):
        rig.data.bones[name].inherit_scale = kind


def no_local_location(rig):
    rig.data.bones["hips"].use_local_location = False


def connected(rig):
    edit(rig, lambda bones: [setattr(b, "use_connect", True) for b in bones if b.parent and b.head == b.parent.tail])


def several_roots(rig):
    rigs.add_bones(rig, [("prop", None, (1, 0, 0), (1, 0, 0.3)), ("camera", None, (0, -2, 1), (0, -1.8, 1))])


def parented(rig):
    bpy.context.scene.collection.objects.link(stage := bpy.data.objects.new("Stage", None))
    stage.location, stage.rotation_euler, stage.scale = (1, 2, 3), (0.4, 0.2, 1), (0.5, 0.5, 0.5)
    bpy.context.view_layer.update()
    rig.parent, rig.matrix_basis = stage, stage.matrix_world.inverted()


@pytest.mark.slow
@pytest.mark.parametrize("carrier", ["ROOT", "OBJECT"])
@pytest.mark.parametrize(
    "build", [no_inherited_rotation, no_inherited_scale, no_local_location, connected, several_roots, parented]
)
def test_a_copy_built_another_way_takes_the_same_pose(build, carrier):
    source, target = rigs.biped(), rigs.biped("Copy", roll=0.6)
    bones = source.data.bones.keys()
    build(target)
    rigs.clip(
        source, "Sway", FRAMES, lambda f: rigs.walk_pose(source, f, travel=True) | {"spine": (0.3, 0, wave(f) / 3)}
    )
    rigs.set_up(target, source, pairs=bones, root_carrier=carrier, preview=True)
    shown, theirs = rigs.play(target, FRAMES, bones), rigs.play(source, FRAMES)
    assert rigs.degrees_apart(rigs.directions(shown), rigs.directions(theirs)).max() < 0.5
    assert np.abs(rigs.places(shown - theirs)).max() < 0.02
    rigs.bake()
    rigs.assert_same_poses(rigs.play(target, FRAMES, bones), shown)


def slide(target, foot):
    """The farthest that a foot moves in one frame in the middle of its stance, against the body's own speed."""
    ankle, hips = rigs.places(rigs.play(target, FRAMES, [foot, "hips"])).swapaxes(0, 1)
    return np.linalg.norm(np.diff(ankle[27:36], axis=0), axis=1).max() / np.linalg.norm(hips[-1] - hips[0]) * 48


@pytest.mark.parametrize("turn", [0, 50])
@pytest.mark.parametrize("scale", [(1, 1, 1.6), (0.7, 1.5, 1)])
def test_an_unevenly_scaled_target_stands_on_the_floor_and_plants_its_feet(scale, turn):
    source, target = rigs.person_and_beast()
    target.scale, source.rotation_euler.z = scale, math.radians(turn)
    floor = rigs.places(rigs.play(target, range(1, 25), ["foot.L"]))[..., 2].min()
    rigs.bake()
    ankle, hips = rigs.places(rigs.play(target, FRAMES, ["foot.L", "hips"])).swapaxes(0, 1)
    assert ankle[:, 2].min() == pytest.approx(floor, abs=0.01)
    assert slide(target, "foot.L") < 0.1
    path = hips[-1] - hips[0]
    assert math.degrees(math.atan2(path[0], -path[1])) == pytest.approx(turn, abs=25)
    assert tuple(target.scale) == pytest.approx(scale)


def test_a_scaled_parent_with_inherit_scale_off_keeps_the_feet_planted():
    _, target = rigs.person_and_beast()
    for side in "LR":
        target.data.bones[f"thigh.{side}"].inherit_scale = "NONE"
    swell = {(actions.bone_path("hips", "scale"), axis): 1.3 for axis in range(3)}
    target.m2m.examples[0].action = rigs.walk(target, "Swollen", extra=lambda frame: swell)
    rigs.bake()
    assert slide(target, "foot.L") < 0.1
    sizes = np.linalg.norm(rigs.play(target, [9], ["hips", "shin.L"])[0, :, :3, 1], axis=-1)
    assert sizes == pytest.approx([1.3, 1], abs=1e-3)
