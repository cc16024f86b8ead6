"""Generated motion: SMPL with Y up or no rate, and joint positions."""

import re

import bpy
import numpy as np
import pytest
import rigs
from mathutils import Euler
from sample_files import play_clip

from motion2motion.core.errors import UserError
from motion2motion.scene.caveats import Caveat
from motion2motion.scene.files import import_file
from motion2motion.scene.files.importers.smpl_skeleton import BODY

pytestmark = [pytest.mark.every_blender, pytest.mark.filterwarnings("ignore::motion2motion.scene.caveats.Caveat")]
FRAMES = range(1, 22)


def smpl(path, root=(0, 0, 0), start=(0, 1.17, 0), travel=(0, 0, 2), **more):
    """By default as HY-Motion writes it: Y up, walking along +Z, and no rate. The left limbs twist and bend."""
    poses, share = np.zeros((len(FRAMES), 52, 3)), np.linspace(0, 1, len(FRAMES))
    poses[:, 0] = Euler(root).to_quaternion().to_exponential_map()
    for joint, vector in {
        "left_hip": (-1, 0.5, 0),
        "left_knee": (1.4, 0, 0),
        "left_shoulder": (0.7, 0, -1),
        "left_elbow": (0, -1.5, 0),
        "spine2": (0.2, 0.4, 0),
    }.items():
        poses[:, BODY.index(joint)] = np.outer(share, vector)
    trans = np.outer(share, travel) + start
    np.savez(path, poses=poses.reshape(len(FRAMES), -1), trans=trans, Rh=poses[:, 0], gender=["neutral"], **more)
    return path


def played(path):
    return rigs.play(import_file(path, bpy.context.scene, retime=False).rig, FRAMES, BODY)


@pytest.mark.parametrize("more", [{}, {"mocap_framerate": 30}, {"mocap_framerate": 30, "start": (0, 0, 0)}])
def test_smpl_with_y_up_stands_on_the_floor_and_walks_forward(more, tmp_path):
    places = rigs.places(played(smpl(tmp_path / "take.npz", **more)))
    assert places[-1, BODY.index("pelvis")] == pytest.approx((0, -2, 0.95), abs=0.01)
    assert places[0, BODY.index("head"), 2] == pytest.approx(1.55, abs=0.01)


@pytest.mark.parametrize(
    ("more", "height"),
    [
        ({"root": (np.pi / 2, 0, 0), "start": (0, 0, 0.95)}, 1.55),  # Z up, though it has no rate
        ({"start": (0, 0, 0.12), "mocap_framerate": 120}, 0.12),  # Z up, on its back with its head along Y
        ({"root": (np.pi / 2, 0, 0), "start": (0, 0.3, 0)}, 0.12),  # Y up, on its face with its head along Z
    ],
)
def test_up_is_told_from_the_body_and_its_floor(more, height, tmp_path):
    places = rigs.places(played(smpl(tmp_path / "take.npz", travel=(0, 0, 0), **more)))
    assert places[0, BODY.index("head"), 2] == pytest.approx(height, abs=0.15 if height > 1 else 0.4)


@pytest.fixture
def joints(tmp_path):
    """The poses of a taller body, and the file of its joints with Y up."""
    poses = played(smpl(tmp_path / "take.npz", root=(0, 2.5, 0)))
    x, y, z = np.moveaxis(1.1 * rigs.places(poses), -1, 0)
    np.save(tmp_path / "joints.npy", np.stack([x, z, -y], axis=-1).astype(np.float32))
    return poses, tmp_path / "joints.npy"


def test_the_rate_that_was_assumed_is_said(joints, tmp_path, scene):
    for path, fps in ((tmp_path / "take.npz", 30), (joints[1], 20)):
        with pytest.warns(Caveat, match=f"states no frame rate, so it was read at {fps} frames a second"):
            assert import_file(path, scene).fps == fps


@pytest.mark.parametrize("batched", [False, True])
def test_joint_positions_are_met_and_bent_limbs_show_their_twist(batched, joints):
    wanted, path = joints
    if batched:
        np.save(path, np.load(path)[None])
    got = played(path)
    assert np.abs(rigs.places(got) - 1.1 * rigs.places(wanted)).max() < 0.005
    bones = [BODY.index(name) for name in ("pelvis", "spine3", "left_hip", "left_shoulder", "right_hip")]
    assert rigs.degrees_apart(got[-1, bones], wanted[-1, bones]).max() < 10


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((9, 263)), "It holds feature vectors"),
        (np.zeros((9, 21, 3)), "has the shape (9, 21, 3), not (frames, 22, 3)"),
        (np.zeros((0, 22, 3)), "has the shape (0, 22, 3)"),
        (np.zeros((9, 22, 3)), "are in one place"),
        (np.full((9, 22, 3), np.inf), "not finite"),
        (np.array({"motion": 1}), "pickles are not loaded"),
    ],
)
def test_other_arrays_are_refused_by_name(array, message, tmp_path, scene):
    np.save(tmp_path / "take.npy", array)
    with pytest.raises(UserError, match=re.escape(message)):
        import_file(tmp_path / "take.npy", scene)
    assert not bpy.data.objects


@pytest.mark.parametrize(
    ("layout", "bones"),
    [
        ({"poses": (0, 66)}, 22),
        ({"root_orient": (0, 3), "pose_body": (3, 66)}, 22),
        ({"root_orient": (0, 3), "pose_body": (3, 66), "pose_hand": (66, 156)}, 52),
        ({"global_orient": (0, 3), "body_pose": (3, 72)}, 24),
        ({"global_orient": (0, 3), "body_pose": (3, 66), "left_hand_pose": (66, 78), "right_hand_pose": (78, 90)}, 22),
    ],
)
def test_poses_in_parts_play_as_the_whole_does(layout, bones, tmp_path):
    whole = np.load(smpl(tmp_path / "take.npz"))
    parts = {key: whole["poses"][:, slice(*columns)] for key, columns in layout.items()}
    np.savez(tmp_path / "parts.npz", **parts, **{"transl" if "body_pose" in parts else "trans": whole["trans"]})
    rigs.assert_same_poses(played(tmp_path / "parts.npz"), played(tmp_path / "take.npz"))
    assert len(bpy.data.objects["parts"].data.bones) == bones


def test_each_sample_with_its_frames_last_is_a_clip(joints, scene):
    wanted, path = joints
    sample = np.load(path).transpose(1, 2, 0)
    np.save(path, np.stack([sample[..., ::-1], sample]))
    file = import_file(path, scene, retime=False)
    assert list(file.actions) == ["joints 1", "joints 2"]
    got = rigs.play(play_clip(file, "joints 2"), FRAMES, BODY)
    assert np.abs(rigs.places(got) - 1.1 * rigs.places(wanted)).max() < 0.005
