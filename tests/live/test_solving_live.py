"""A live target acts as a baked one does."""

import bpy
import numpy as np
import pytest
import rigs
import vmc_stream
from motion_figures import frames_of, jolts, skate
from samples import imported

from motion2motion.scene.animation.channels import read_rows, write_rows

FEET = ["foot.L", "foot.R", "front_foot.L", "front_foot.R"]


def walk_at(frames):
    """The walk's poses on these of its frames, so at any speed."""
    cycles = max(frames) / rigs.CYCLE
    return vmc_stream.performed(lambda rig: rigs.walk(rig, cycles=cycles, travel=True), frames)[0]


def standing():
    return vmc_stream.performed(rigs.attack, [1])[0]


def test_a_long_walk_that_loses_datagrams_neither_skates_nor_pops(tracker, beast):
    example = rigs.places(rigs.play(beast, range(1, 26), ["hips", *FEET]))
    tracker.listen(beast)
    shown = []
    frames = vmc_stream.datagrams(walk_at(np.arange(1, 105, 0.5)), 60, split=5, drop=0.05)
    for first, second in zip(frames[::2], frames[1::2], strict=True):
        tracker.send(beast, *first, *second)
        tracker.tick()
        shown.append(rigs.places(rigs.pose(beast, ["hips", *FEET])))
    shown = np.array(shown)[30:]  # past the point where the solver forgets its first frames
    assert skate(shown[:, 1:], shown[:, 0]) < 0.05
    assert shown[:, 1:, 2].min(axis=0) == pytest.approx(example[:, 1:, 2].min(axis=0), abs=0.015)
    assert jolts(shown).max() < 1.5 * jolts(example).max()


def test_feet_with_short_contacts_are_down_at_once(scene, shared):
    """A spider's unpaired legs step as its example does, and some are down for only four frames."""
    scene.render.fps = 30
    clips = shared / "yardstick" / "clips"
    spider, person = (imported(clips / name, scene) for name in ("spider/walk.bvh", "cmu/walk_02.bvh"))
    joints = list(enumerate(("UpLeg", "Leg", "Foot"), 1))
    pairs = [(side + name, f"leg_c_{n}_{side[0].lower()}") for side in ("Left", "Right") for n, name in joints]
    rigs.set_up(spider.rig, person.rig, [spider.rig.animation_data.action], pairs, live=True, preview=True)
    feet = [f"leg_{leg}_tip_{side}" for leg in "abcd" for side in "lr"]
    shown = rigs.places(rigs.play(spider.rig, frames_of(person.rig.animation_data.action), ["hips", *feet]))
    assert skate(shown[:, 1:], shown[:, 0]) < 0.05


@pytest.mark.parametrize(("gait", "gallops"), [("AUTO", True), ("SOURCE", False)])
def test_a_sprint_is_a_gallop_on_four_legs(tracker, beast, gait, gallops):
    poses = walk_at(np.arange(1, 64, 1.5))
    for number, pose in enumerate(poses):  # with the long flights of a sprint
        x, y, z, *turn = pose["Hips"]
        pose["Hips"] = (x, y, z + 0.11 * number, *turn)
    beast.m2m.gait = gait
    tracker.listen(beast)
    shown = tracker.play(beast, poses, ["hips", "foot.L", "foot.R"])[18:]
    together = np.corrcoef(*(shown[:, 1:, 1] - shown[:, :1, 1]).T)[0, 1]
    assert together > 0.3 if gallops else together < -0.5


def test_a_tail_lags_a_sidestep(tracker):
    (pose,), tails = standing(), []
    poses = [pose | {"Hips": (0.05 * min(max(frame - 8, 0), 6), *pose["Hips"][1:])} for frame in range(20)]
    for amount in (0, 1):
        target = rigs.quadruped(f"Beast {amount}")
        target.m2m.follow_through = amount
        tracker.listen(target)
        hips, tail = tracker.play(target, poses, ["hips", "tail.3"])[8:, :, 0].T
        tails.append((tail - hips) * np.sign(hips[-1] - hips[0]))
        bpy.ops.m2m.stop_listening()
    assert (tails[1] - tails[0]).min() < -0.02


def test_the_feet_walk_up_the_ground(tracker, beast):
    mesh = bpy.data.meshes.new("Slope")
    mesh.from_pydata([(x, y, -0.2 * y) for y in (3, -9) for x in (-5, 5)], [], [(0, 2, 3, 1)])
    beast.m2m.ground = bpy.data.objects.new("Slope", mesh)
    bpy.context.scene.collection.objects.link(beast.m2m.ground)
    tracker.listen(beast)
    feet = tracker.play(beast, vmc_stream.walk(54)[0], FEET)[24:]
    assert feet[-1, :, 2].min() > 0.2
    assert (feet[..., 2] + 0.2 * feet[..., 1]).min(axis=0) == pytest.approx([0.05] * 4, abs=0.025)


def test_a_pin_follows_its_object_as_it_is_moved_and_lets_go_after_its_frames(tracker, scene):
    target, handle = rigs.biped("Avatar"), bpy.data.objects.new("Handle", None)
    scene.collection.objects.link(handle)
    pin = target.m2m.pins.add()
    pin.bone, pin.object, pin.frame_start, pin.frame_end = "hand.L", handle, 1, 20
    poses = standing() * 12
    tracker.listen(target)
    for handle.location in ((0.35, -0.3, 1.3), (0.3, -0.3, 1.5)):
        bpy.context.view_layer.update()
        assert tracker.play(target, poses, ["hand.L"])[-1, 0] == pytest.approx(handle.location[:], abs=0.02)
    scene.frame_set(60)
    assert tracker.play(target, poses, ["hand.L"])[-1, 0, 2] < 1.1


def test_a_lost_performer_leaves_the_target_to_its_idle_and_takes_it_back(tracker):
    target = rigs.biped("Avatar", arm_drop=45)
    sway = np.sin(np.linspace(0, 2 * np.pi, 25))
    idle = rigs.clip(target, "Idle", range(1, 26), lambda frame: {"head": (0, 0, 0.3 * sway[frame - 1])})
    target.m2m.examples.add().action = idle
    resting = rigs.places(rigs.pose(target, ["hand.R"]))[0]
    raising = vmc_stream.performed(rigs.attack, range(1, 22))[0]
    tracker.listen(target)
    shown = [tracker.play(target, raising + [None] * 32, ["hand.R"])]
    turns = []
    for _ in range(24):
        shown.append(tracker.play(target, [None], ["hand.R"]))
        turns.append(rigs.pose(target, ["head"])[0, 1, 0])
    assert shown[-1][-1, 0] == pytest.approx(resting, abs=0.05) and np.ptp(turns) > 0.3
    shown = np.concatenate([*shown, tracker.play(target, raising[-1:] * 28, ["hand.R"])])[:, 0]
    assert shown[-1, 2] > 1.7
    assert np.linalg.norm(np.diff(shown[29:], axis=0), axis=1).max() < 0.25


@pytest.mark.parametrize("is_silent", [True, False])
def test_a_walker_who_is_lost_comes_to_a_stop_with_no_jump(tracker, beast, is_silent):
    poses, _ = vmc_stream.walk(30)
    tracker.listen(beast)
    walked = tracker.play(beast, poses[:16], ["hips"])
    lost = tracker.play(beast, [None] * 14 if is_silent else poses[16:], ["hips"], is_tracked=False)
    steps = np.linalg.norm(np.diff(np.concatenate([walked[8:], lost])[:, 0], axis=0), axis=1)
    assert steps[7:].max() < 1.6 * steps[:7].mean() and steps[-1] < steps[:7].mean() / 3


@pytest.mark.parametrize("drop", [0.95, 999, np.nan])
def test_one_bad_frame_of_a_posed_source_is_left_out(scene, drop):
    source, target = rigs.person_and_beast()
    poses = [(scene.frame_set(frame), read_rows(source))[1] for frame in range(1, 25)]
    source.animation_data_clear()
    target.m2m.live = target.m2m.preview = True
    heights = []
    for frame, pose in enumerate(poses):
        write_rows(source, pose)
        source.location.z = -drop if frame == 12 else 0
        scene.frame_set(frame)
        heights.append(rigs.places(rigs.pose(target, ["hips"]))[0, 2])
    assert target.m2m.preview and np.abs(np.subtract(heights[12:], np.mean(heights[4:12]))).max() < 0.04
