"""`motion2motion live`, sent to on the port that it says it has opened."""

import re
import select
import socket
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
import rigs
import vmc_stream
from live_faces import weights, with_face

from motion2motion.cli import live
from motion2motion.scene.files import import_file


@pytest.fixture
def avatar(tmp_path):
    rigs.biped("Avatar")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "avatar.blend"))
    return tmp_path / "avatar.blend"


@pytest.fixture
def perform(cli, monkeypatch):
    """Runs the command. Each time that it waits, it is sent the next frame, and 10 ms pass."""

    def run(frames, *arguments, ending=None):
        frames, now = iter(frames), [0.0]

        def wait(ports, *_):
            now[0] += 0.01
            if sent := next(frames, None):
                vmc_stream.send(ports[0].number, *sent)
                select.select(ports, [], [], 5)
            elif ending:
                raise ending

        monkeypatch.setattr(live, "select", SimpleNamespace(select=wait))
        monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=lambda: now[0]))
        return cli("live", "--port", 0, *arguments)

    return run


def test_a_take_has_the_senders_timing_at_30_frames_a_second_and_no_delay(perform, avatar, tmp_path):
    poses, places = vmc_stream.performed(rigs.attack, np.arange(1, 41.1, 0.4))  # 75 a second, sent at 100
    frames = vmc_stream.datagrams(poses, 75, split=5, drop=0.05)
    status, out, err = perform(frames, "--target", avatar, "--output", tmp_path / "take.glb")
    assert status == 0 and re.search(r"^Listening on port \d+", out, re.M), err
    scene = bpy.context.scene
    take = import_file(tmp_path / "take.glb", scene)
    assert take.fps == 30 and tuple(take.rig.animation_data.action.frame_range) == (1, 41)
    heights = rigs.places(rigs.play(take.rig, range(1, 42, 2), ["hand.R"]))[:, 0, 2]
    assert np.abs(heights - places["RightHand"][::5, 2]).max() < 0.03, heights - places["RightHand"][::5, 2]


@pytest.mark.every_blender
def test_ctrl_c_ends_the_take_and_a_blend_file_has_the_face(perform, avatar, tmp_path):
    with_face(bpy.data.objects["Avatar"], "happy")
    bpy.ops.wm.save_mainfile()
    poses, _ = vmc_stream.walk(12)
    frames = [vmc_stream.messages(pose, n / 30, face={"Joy": n / 10}) for n, pose in enumerate(poses)]
    frames = [[vmc_stream.bundle(*sent)] for sent in frames]
    status, out, _ = perform(frames, "--target", avatar, "--output", tmp_path / "take.blend", ending=KeyboardInterrupt)
    assert status == 0 and "Recorded 12 frames" in out
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "take.blend"))
    bpy.context.scene.frame_set(6)
    assert weights(bpy.data.objects["Face"]) == pytest.approx([0.5])
    assert [rig.name for rig in bpy.data.objects if rig.type == "ARMATURE"] == ["Avatar", "Performer"]


@pytest.mark.every_blender
def test_what_cannot_work_is_said_before_anyone_performs(perform, cli, avatar, tmp_path):
    output, pairs = tmp_path / "take.glb", tmp_path / "pairs.json"
    pairs.write_text('{"mapping": [{"source": "Wing", "target": "hips"}]}')
    status, out, err = perform([], "--target", avatar, "--pairs", pairs, "--output", output, ending=AssertionError)
    assert status == 1 and "Listening" not in out and "Wing" in err
    status, _, err = perform([[b"junk"]], "--target", avatar, "--output", output, ending=KeyboardInterrupt)
    assert status == 1 and "No performance came" in err
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        status, _, err = cli("live", "--port", other.getsockname()[1], "--target", avatar, "--output", output)
    assert status == 1 and re.fullmatch(r"motion2motion: Port \d+ is in use[^.]*\.\n", err) and not output.exists()
