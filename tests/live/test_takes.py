"""A take is kept twice: as it was shown, and as the performance, which is a clip like any other."""

import bpy
import numpy as np
import pytest
import rigs
import vmc_stream
from live_faces import weights, with_face
from motion_figures import follow, heads

from motion2motion.scene import preview
from motion2motion.scene.animation import actions
from motion2motion.scene.animation.bake_record import record_of
from motion2motion.scene.files import import_file

pytestmark = pytest.mark.every_blender
LEGS = ["thigh.L", "foot.L", "thigh.R", "foot.R"]


def record(tracker, target, poses):
    """All but the first eight, which set the target up."""
    tracker.play(target, poses[:8])
    bpy.ops.m2m.record()
    return tracker.play(target, poses[8:], LEGS)


def test_a_take_is_a_row_that_is_solved_again_directed_and_exported(tracker, beast, scene, tmp_path):
    poses, places = vmc_stream.walk(44)
    tracker.listen(beast)
    shown = record(tracker, beast, poses)
    bpy.ops.m2m.record()
    (row,), frames = beast.m2m.clips, range(1, 37)
    live_take, performance = row.action, row.played
    assert row.name == "Take" and beast.animation_data.action == live_take
    assert heads(beast, LEGS, frames) == pytest.approx(shown, abs=1e-3)

    beast.m2m.active_clip = 0
    assert not beast.m2m.live and beast.m2m.source_action == performance
    actions.assign(beast.m2m.source, performance)
    keyed = heads(beast.m2m.source, ["Hips", "LeftFoot", "RightHand"], frames)
    sent = np.stack([places[name][7:-1] for name in ("Hips", "LeftFoot", "RightHand")], axis=1)
    assert keyed - keyed[0, 0] == pytest.approx(sent - sent[0, 0], abs=2e-3)

    beast.m2m.preview, beast.m2m.floor_offset = False, 0.5
    bpy.ops.m2m.bake_all()
    baked = beast.m2m.clips[0].action
    assert not record_of(baked).live and live_take.use_fake_user
    actions.assign(beast, baked)
    again = heads(beast, LEGS, frames)
    assert follow(shown, again) > 0.9 and (again - shown)[..., 2].mean() == pytest.approx(0.5, abs=0.03)
    bpy.ops.m2m.export(filepath=str(tmp_path / "take.glb"))
    assert heads(import_file(tmp_path / "take.glb", scene).rig, LEGS, frames) == pytest.approx(again, abs=5e-3)


def test_a_take_in_progress_is_in_the_saved_file_and_goes_on(tracker, beast, tmp_path):
    poses, _ = vmc_stream.walk(24)
    tracker.listen(beast)
    shown = record(tracker, beast, poses[:18])
    before = set(bpy.data.actions.keys())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert set(bpy.data.actions.keys()) == before and not beast.m2m.clips
    tracker.play(beast, poses[18:])
    assert preview.recording(beast).transfer.recorded_frames == 16
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    target = bpy.context.scene.m2m.target
    (row,) = target.m2m.clips
    assert tuple(row.played.frame_range) == (1, 10)
    target.m2m.preview = False
    actions.assign(target, row.action)
    assert heads(target, LEGS, range(1, 11)) == pytest.approx(shown, abs=1e-3)


def test_listening_leaves_the_open_clip_alone_and_each_take_gets_a_row(tracker, beast):
    poses, _ = vmc_stream.walk(12)
    for count in (1, 2):
        tracker.listen(beast)
        record(tracker, beast, poses)
        assert not any(row.is_open for row in beast.m2m.clips)
        bpy.ops.m2m.stop_listening()  # which cuts the take short
        beast.m2m.active_clip = count - 1
    assert [row.name for row in beast.m2m.clips] == ["Take", "Take.001"]
    played = []
    for beast.m2m.active_clip in (0, 1):
        played.append(beast.m2m.source_action)
    assert played == [row.played for row in beast.m2m.clips] and None not in played and played[0] != played[1]
    assert [rig.name for rig in bpy.data.objects] == ["Beast", "Performer"]


def test_a_take_beside_other_clips_opens_as_a_preview_and_adds_no_other_row_or_rig(tracker):
    _, target = rigs.person_and_beast()
    bpy.ops.m2m.bake_all()
    poses, _ = vmc_stream.walk(20)
    for opened in ("Stroll", "Take", "Stroll"):
        target.m2m.active_clip = target.m2m.clips.find(opened)
        tracker.listen(target)
        record(tracker, target, poses)
        assert target.m2m.floor_offset == (0.5 if opened == "Take" else 0)  # a take hands its settings on
        bpy.ops.m2m.record()
        target.m2m.active_clip = target.m2m.clips.find("Take")
        tracker.tick()
        target.m2m.floor_offset = 0.5
        assert heads(target, LEGS, [6])[..., 2].min() > 0.5  # which the live action lacks
    assert [row.name for row in target.m2m.clips] == ["Stroll", "Take", "Take.001", "Take.002"]
    assert [rig.name for rig in bpy.data.objects] == ["Beast", "Performer", "Person"]


def test_an_expression_that_is_first_sent_during_a_take_is_shown_and_kept(tracker, scene):
    target, (poses, _) = rigs.biped("Avatar"), vmc_stream.walk(20)
    face = with_face(target, "happy", "eyeBlinkLeft")
    tracker.listen(target)
    record(tracker, target, poses[:12])
    tracker.play(target, poses[12:], face={"Blink_L": 1})
    assert weights(face) == [0, 1]
    bpy.ops.m2m.record()
    assert [(scene.frame_set(frame), weights(face))[1] for frame in (2, 12)] == [[0, 0], [0, 1]]
