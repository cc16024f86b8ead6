"""Captures from video: hips that never move, and jitter."""

import bpy
import numpy as np
import people
import pytest
import rigs
from samples import imported

from motion2motion.scene.animation import actions
from motion2motion.scene.review.review import review_action


def fix_hips(rig, bone, height):
    """The clip's path is gone, and the hips hang at this height over their place at rest."""
    action, hips = rig.animation_data.action, rig.pose.bones[bone]
    path = actions.bone_path(bone, "location")
    actions.remove_curves(action, rig, [curve for curve in actions.curves_of(action) if curve.data_path == path])
    hips.location = np.array(hips.bone.matrix_local)[2, :3] * height
    hips.keyframe_insert("location", frame=1)


def checks(target):
    found = review_action(target, target.animation_data.action, bpy.context.scene).findings
    return {finding.check if finding.severity != "NOTE" else finding.message for finding in found}


@pytest.mark.parametrize("height", [0, -0.98])
def test_squats_with_fixed_hips_keep_the_feet_on_the_floor(height):
    source, target = people.person("Source", skin=False), people.person("Target", shoulder=0.2)
    depths, at_rest = np.sin(np.linspace(0, np.pi, 41)) ** 2, rigs.places(rigs.pose(target, ["foot.L", "hips"]))
    rigs.clip(
        source, "Squat", range(41), lambda frame: people.pose(source, {}, np.array([0, 0.15, -0.35]) * depths[frame])
    )
    fix_hips(source, "hips", height)
    action = people.transfer(source, target)
    got = rigs.places(rigs.play(target, range(41), ["foot.L", "hips"]))
    assert np.ptp(got[:, 0], axis=0).max() < 0.01 and abs(got[0, 0, 2] - at_rest[0, 2]) < 0.01
    assert got[20, 1] - got[0, 1] == pytest.approx((0, 0.15, -0.35), abs=0.02)
    assert not checks(target) & {"floating", "foot_sliding", "lost_posture"}
    fix_hips(target, "hips", 0)
    assert target.animation_data.action == action and checks(target) & {"floating", "lost_posture"}


@pytest.mark.parametrize(("name", "hips"), [("02_01.bvh", "Hips"), ("09_11_cmu.fbx", "Hips")])
def test_a_capture_travels_as_its_feet_say(name, hips, shared, scene):
    scene.render.fps = 30
    source, target = imported(shared / "data/cmu" / name, scene).rig, people.person("Target")
    scene.m2m.target, target.m2m.source = target, source
    bpy.ops.m2m.auto_pair()
    frames = range(3, int(rigs.bake().frame_range[1]))
    wanted = rigs.places(rigs.play(target, frames, ["hips"]))[:, 0]
    fix_hips(source, hips, 0)
    rigs.bake()
    got = rigs.places(rigs.play(target, frames, ["hips"]))[:, 0]
    travel = np.linalg.norm(wanted[-1] - wanted[0])
    assert travel > 2 and np.linalg.norm(got - got[0] - wanted + wanted[0], axis=1).max() < 0.12 * travel
    assert np.abs(got - wanted)[:, 2].mean() < 0.03


def test_a_jump_with_fixed_hips_leaves_the_floor():
    source, target = people.person("Source", skin=False), people.person("Target", shoulder=0.2, skin=False)
    push = -0.3 * np.array([0, 0.1, 0.3, 0.55, 0.8, 0.95, 1, 1, 0.93, 0.8, 0.6, 0.35, 0.08])
    depths = [0] * 4 + [*push, *[0] * 10, *push[::-1]] + [0] * 4
    rigs.clip(source, "Jump", range(44), lambda frame: people.pose(source, {}, (0, 0, depths[frame])))
    fix_hips(source, "hips", 0)
    bpy.context.scene.render.fps = 30
    people.transfer(source, target)
    heights = rigs.places(rigs.play(target, [0, 11, 21, 33], ["foot.L"]))[:, 0, 2]
    assert heights - heights[0] == pytest.approx([0, 0, 0.16, 0], abs=0.04)


@pytest.mark.parametrize("slowed", [1, 2])
def test_jitter_is_smoothed_and_a_jab_stays_sharp(slowed):
    source, target = people.person("Source", skin=False), people.person("Target", arm=1.1, skin=False)
    frames, noise = np.arange(90), np.random.default_rng(3).normal(0, 0.025, (90, len(people.BODY), 3))
    jab = -1.2 * np.exp(-0.5 * np.square((frames - 45) / 1.5))

    def pose_at(frame):
        turns = dict(zip(people.BODY, noise[frame], strict=True))
        return turns | {"forearm.L": turns["forearm.L"] + (0, 0, jab[frame] - 0.3)}

    def measured(strength):
        target.m2m.smooth_jitter = strength
        rigs.bake()
        ways = rigs.directions(rigs.play(target, frames * slowed, ["upper_arm.L", "forearm.L"]))
        return np.abs(np.diff(ways[5:35], 2, axis=0)).mean(), rigs.degrees_apart(ways[45, 0], ways[45, 1])

    rigs.clip(source, "Jab", frames.tolist(), pose_at)
    rigs.set_up(target, source, pairs=people.BODY, speed=1 / slowed)
    shake, bend = measured(0)
    assert "The source jitters. Raise Smooth Jitter." in checks(target)
    calm, kept = measured(1)
    assert calm < shake / 5 and kept == pytest.approx(bend, rel=0.06)
