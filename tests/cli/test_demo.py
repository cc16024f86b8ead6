"""The demo scene, its button and its command."""

import bpy
import numpy as np
import pytest
import rigs
from sample_files import new_file

from motion2motion.scene.animation import actions
from motion2motion.scene.demo import build_demo, gaits
from motion2motion.scene.files import import_file

FRAMES = range(1, 162)


def heading(poses):
    """Of a bone that lies level, in degrees from the first frame."""
    across = poses[:, 0, :2, 0]
    angles = np.degrees(np.unwrap(np.arctan2(across[:, 1], across[:, 0])))
    return angles - angles[0]


@pytest.mark.parametrize("gait", gaits.EXAMPLES, ids=lambda gait: gait.name)
def test_the_examples_are_cycles_whose_planted_feet_keep_the_gaits_speed(gait, scene):
    target = build_demo(scene)
    action = bpy.data.actions[gait.name]
    actions.assign(target, action)
    poses = rigs.play(target, range(1, gait.stride_frames + 2))
    rigs.assert_same_poses(poses[0], poses[-1])
    assert [curve.data_path for curve in actions.curves_of(action) if "location" in curve.data_path] == [
        'pose.bones["Pelvis"].location'
    ] * 3, "a leg is stretched"
    for toe in ("HindToe.L", "FrontToe.R"):
        places = rigs.places(poses)[:, target.data.bones.keys().index(toe)]
        down = np.maximum(places[1:, 2], places[:-1, 2]) < 0.03001
        assert down.mean() > 0.3
        assert np.diff(places[:, 1])[down] * gaits.FPS == pytest.approx(gait.speed, abs=0.01)


@pytest.mark.every_blender
def test_the_button_adds_a_scene_that_plays_and_leaves_the_users_alone(scene):
    source, _ = rigs.person_and_beast()
    source.name = "Biped"
    rigs.walk(source, "Walk")
    before = rigs.user_data()

    assert bpy.ops.m2m.load_demo() == {"FINISHED"}

    target = bpy.context.scene.m2m.target
    assert target.name not in scene.objects and target.m2m.source != source
    assert np.linalg.norm(np.diff(rigs.places(rigs.play(target, [1, 161], ["Pelvis"])), axis=0)) > 2
    bpy.context.window_manager.windows[0].scene = scene
    after = rigs.user_data()
    assert after["time"] == before["time"] and after["selected"] == before["selected"]
    assert all(before[kind].items() <= after[kind].items() for kind in ("rigs", "actions"))


@pytest.mark.slow
@pytest.mark.every_blender
def test_the_command_writes_a_blend_a_glb_and_a_picture(cli, tmp_path):
    folder = tmp_path / "new folder"
    assert cli("demo", "--output", folder)[0] == 0
    assert sorted(path.name for path in folder.iterdir()) == ["demo.blend", "demo.glb", "demo.png"]

    bpy.ops.wm.open_mainfile(filepath=str(folder / "demo.blend"))
    assert (bpy.context.scene.frame_start, bpy.context.scene.frame_end) == (FRAMES[0], FRAMES[-1])
    target = bpy.context.scene.m2m.target
    ours, theirs = rigs.play(target, FRAMES, ["Pelvis"]), rigs.play(target.m2m.source, FRAMES, ["Hips"])
    assert heading(theirs)[-1] > 70
    assert np.abs(heading(ours) - heading(theirs)).max() < 15
    joints = ["Pelvis", "FrontToe.L", "Tail4"]
    played = rigs.places(rigs.play(target, FRAMES[::20], joints))

    file = import_file(folder / "demo.glb", new_file(), retime=False)
    assert np.abs(rigs.places(rigs.play(file.rig, FRAMES[::20], joints)) - played).max() < 1e-3

    red, _, blue, _ = np.reshape(bpy.data.images.load(str(folder / "demo.png")).pixels, (-1, 4)).T
    assert (red > blue + 0.3).mean() > 0.01, "no quadruped"
    assert (blue > red + 0.2).mean() > 0.01, "no biped"
