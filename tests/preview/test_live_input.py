"""The preview follows a source that has no keys, and records the take."""

import json

import bpy
import numpy as np
import pytest
import rigs
from motion_figures import follow as correlation
from motion_figures import frames_of, heads, jolts
from samples import imported

from motion2motion.core.solver.live import DELAY
from motion2motion.core.steps import finish
from motion2motion.scene import preview
from motion2motion.scene.animation import bake_record
from motion2motion.scene.animation.channels import read_rows, write_rows
from motion2motion.scene.preview import live_session as preview_session
from motion2motion.scene.transfer.live import LiveTransfer


@pytest.fixture
def stream(scene):
    """Poses the source, which has no action, with the next frame of a walk. Live Input is on."""
    source, target = rigs.person_and_beast(cycles=3)
    poses = []
    for frame in range(1, 73):
        scene.frame_set(frame)
        poses.append(read_rows(source))
    source.animation_data_clear()
    scene.frame_set(0)
    frames = iter(poses)
    write_rows(source, poses[0])
    target.m2m.live = target.m2m.preview = True
    return lambda: write_rows(source, next(frames))


def follow(stream, count):
    """The target's poses and the source's, as the scene plays."""
    scene, seen = bpy.context.scene, []
    for _ in range(count):
        stream()
        scene.frame_set(scene.frame_current + 1)
        seen.append([rigs.pose(rig, ["hips", "foot.L"]) for rig in (scene.m2m.target, scene.m2m.target.m2m.source)])
    return np.array(seen).swapaxes(0, 1)


def test_the_target_follows_within_three_frames_and_the_take_replays_it(scene, stream):
    target = scene.m2m.target
    follow(stream, 12)
    bpy.ops.m2m.record()
    assert not bpy.ops.m2m.bake.poll()
    ours, theirs = follow(stream, 48)
    swings = [np.diff(rigs.places(poses), axis=1)[:, 0, 1] for poses in (ours, theirs)]
    assert max(np.corrcoef(swings[0][delay:], swings[1][: 48 - delay])[0, 1] for delay in range(4)) > 0.85
    bpy.ops.m2m.record()
    take = target.animation_data.action
    assert not target.m2m.preview and bake_record.is_bake(take) and tuple(take.frame_range) == (1, 48)
    rigs.assert_same_poses(rigs.play(target, range(1, 49), ["hips", "foot.L"]), ours)
    assert bpy.data.actions["Trot"].users > 0
    assert bpy.ops.m2m.review() == {"FINISHED"}


@pytest.mark.every_blender
def test_a_scene_that_stands_still_is_fed_by_the_clock(scene, stream, monkeypatch):
    target, now = scene.m2m.target, [0.0]
    monkeypatch.setattr(preview_session.time, "monotonic", lambda: now[0])
    scene.frame_set(1)
    bpy.ops.m2m.record()
    session, before = preview.recording(target), rigs.pose(target)
    for _ in range(32):
        stream()
        now[0] += 1 / 32
        assert 0 <= session.feed_due(target, scene) <= 1 / 24 + 1e-9
    assert session.transfer.recorded_frames in (23, 24)
    assert np.abs(rigs.pose(target) - before).max() > 0.1


def test_a_receiver_that_sets_the_current_frame_again_does_not_stretch_the_take(scene, stream, monkeypatch):
    target, now = scene.m2m.target, [0.0]
    monkeypatch.setattr(preview_session.time, "monotonic", lambda: now[0])
    scene.frame_set(1)
    bpy.ops.m2m.record()
    session, before = preview.recording(target), rigs.pose(target)
    for packet in range(120):  # two seconds
        now[0] += 1 / 60
        if packet % 2:
            stream()
        scene.frame_set(scene.frame_current)
        session.feed_due(target, scene)
    assert session.transfer.recorded_frames == 48
    assert np.abs(rigs.pose(target) - before).max() > 0.1


def test_a_receiver_adds_no_frames_while_the_scene_plays(scene, stream, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(preview_session.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(preview_session, "is_playing", lambda: True)
    bpy.ops.m2m.record()
    for frame in np.repeat(range(10), 3).tolist():
        now[0] += 1 / 30
        scene.frame_set(frame)
    assert preview.recording(scene.m2m.target).transfer.recorded_frames == 10


def test_dropped_frames_keep_the_takes_time(scene, stream):
    bpy.ops.m2m.record()
    for frame in (1, 2, 5, 9):
        stream()
        scene.frame_set(frame)
    assert preview.recording(scene.m2m.target).transfer.recorded_frames == 9


@pytest.mark.every_blender
def test_a_take_goes_on_through_a_setting_an_undo_and_a_save(scene, stream, tmp_path):
    bpy.ops.m2m.record()
    follow(stream, 5)
    scene.m2m.target.m2m.follow = 0.5
    follow(stream, 5)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    follow(stream, 5)
    for _ in range(2):
        bpy.ops.ed.undo_push(message="Pose")
    bpy.ops.ed.undo()
    bpy.context.scene.frame_set(16)
    bpy.ops.m2m.record()
    assert tuple(bpy.context.scene.m2m.target.animation_data.action.frame_range) == (1, 16)


@pytest.mark.parametrize(
    ("setting", "value"), [("preview", False), ("live", False), ("root_carrier", "OBJECT")], ids=lambda part: str(part)
)
def test_a_take_that_is_cut_short_is_kept(scene, stream, setting, value):
    target = scene.m2m.target
    bpy.ops.m2m.record()
    follow(stream, 10)
    setattr(target.m2m, setting, value)
    scene.frame_set(11)
    (take,) = filter(bake_record.is_bake, bpy.data.actions)
    assert take.use_fake_user and tuple(take.frame_range) == (1, 10)
    assert preview.recording(target) is None
    target.m2m.preview = False
    assert target.animation_data.action.name == "Trot"


@pytest.mark.every_blender
def test_record_says_what_is_missing_and_changes_nothing():
    source, target = rigs.person_and_beast()
    source.hide_viewport = True
    before = rigs.user_data()
    with pytest.raises(RuntimeError, match='"Person" while it is disabled'):
        bpy.ops.m2m.record()
    assert not target.m2m.live and not target.m2m.preview and rigs.user_data() == before


def fed_frame_by_frame(scene, shared, name):
    """A yardstick case's follow figure, and the joints of its source, its first example and its result."""
    (case,) = (case for case in json.loads((shared / "yardstick" / "cases.json").read_text()) if case["name"] == name)
    scene.render.fps = 30
    source, target, *others = (
        imported(shared / "yardstick" / "clips" / f"{clip}.bvh", scene).rig
        for clip in (case["source"], *case["examples"])
    )
    examples, joints = [rig.animation_data.action for rig in (target, *others)], target.data.bones.keys()
    rigs.set_up(target, source, examples, [tuple(pair) for pair in case["pairs"]])
    played = heads(target, joints, frames_of(examples[0]))
    target.animation_data.action = None

    live, frames, shown = LiveTransfer(), frames_of(source.animation_data.action), []
    finish(live.start_steps(target, scene))
    for frame in frames:
        scene.frame_set(frame)
        live.feed(target, source.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        shown.append(rigs.places(rigs.pose(target)))
    shown = np.array(shown)[DELAY:]
    its = heads(source, [bone for limb, _ in case["limbs"] for bone in limb], frames[:-DELAY])
    ends = [joints.index(bone) for _, limb in case["limbs"] for bone in limb]
    walked = heads(source, source.data.bones.keys(), frames)
    return correlation(its, shown[:, ends]), walked / size_of(source), played / size_of(target), shown / size_of(target)


def size_of(rig):
    return np.ptp([rig.matrix_world @ bone.head_local for bone in rig.data.bones], axis=0).max()


def sharpest(points):
    return jolts(points - points[:, :1]).max()


def test_a_yardstick_walk_fed_frame_by_frame_is_followed_without_pops(scene, shared):
    followed, _, played, shown = fed_frame_by_frame(scene, shared, "walk-to-fox")
    assert DELAY <= 3 and followed >= 0.85
    assert sharpest(shown) <= 1.3 * sharpest(played)


def test_a_sprawling_leg_that_is_drawn_under_its_hip_does_not_flip(scene, shared):
    followed, walked, played, shown = fed_frame_by_frame(scene, shared, "walk-to-spider")
    assert followed >= 0.85 and sharpest(shown) <= 1.3 * max(sharpest(walked), sharpest(played))
