"""AMASS-style motion: axis-angle turns of a Y-up rest pose, into a Z-up world."""

import re

import bpy
import numpy as np
import pytest
import rigs
from mathutils import Euler

from motion2motion.core.errors import UserError
from motion2motion.scene.files import import_file
from motion2motion.scene.setup import pairs

pytestmark = pytest.mark.every_blender
LEFT_HIP, RIGHT_HIP, LEFT_KNEE, LEFT_SHOULDER = 1, 2, 4, 16
FRAMES = 21


def motion(width=156, **changes):
    """Walks along +X, facing that way. The left thigh rises to the front, its shin hangs, and the left arm drops."""
    poses, share = np.zeros((FRAMES, width // 3, 3)), np.linspace(0, 1, FRAMES)
    poses[:, 0] = Euler((np.pi / 2, 0, np.pi / 2)).to_quaternion().to_exponential_map()
    poses[:, LEFT_HIP, 0], poses[:, LEFT_KNEE, 0] = -np.pi / 2 * share, np.pi / 2 * share
    poses[:, LEFT_SHOULDER, 2] = -np.pi / 2 * share
    arrays = {"poses": poses.reshape(FRAMES, -1), "trans": np.outer(share, (2, 0, 0)) + (0, 0, 0.95)}
    arrays |= {"mocap_framerate": 120.0, "gender": "female", "betas": np.zeros(16)} | changes
    return {key: value for key, value in arrays.items() if value is not None}


@pytest.mark.parametrize(
    ("width", "bones", "rate_key"),
    [(72, 24, "mocap_framerate"), (156, 52, "mocap_framerate"), (165, 55, "mocap_frame_rate")],
)
def test_it_stands_upright_and_moves_as_the_file_says(width, bones, rate_key, tmp_path, scene):
    np.savez(tmp_path / "take.npz", **motion(width, **{"mocap_framerate": None} | {rate_key: 120}))

    rig = import_file(tmp_path / "take.npz", scene).rig

    assert len(rig.data.bones) == bones
    assert tuple(rig.animation_data.action.frame_range) == (1, 5)
    names = ["pelvis", "head", "left_hip", "left_knee", "right_knee", "left_shoulder", "right_shoulder"]
    last = rigs.play(rig, [5], names)[0]
    assert rigs.places(last)[0] == pytest.approx((2, 0, 0.95), abs=1e-4)
    wanted = np.array([(0, 0, 1), (1, 0, 0), (0, 0, -1), (0, 0, -1), (0, 0, -1), (0, -1, 0)])
    assert rigs.degrees_apart(rigs.directions(last)[1:], wanted).max() < 8  # no bone rests exactly on an axis


@pytest.mark.parametrize(
    ("width", "joint", "name"), [(156, 22, "left_index1"), (165, 52, "right_thumb1"), (165, 22, "jaw")]
)
def test_joints_are_in_the_order_of_each_model(width, joint, name, tmp_path, scene):
    poses = np.zeros((FRAMES, width))
    poses[1:, 3 * joint + 2] = 0.5
    np.savez(tmp_path / "take.npz", **motion(width, poses=poses))
    rig = import_file(tmp_path / "take.npz", scene).rig
    turned = rigs.degrees_apart(*rigs.play(rig, [1, 2])) > 1
    assert rig.data.bones[int(np.argmax(turned))].name == name


def test_it_pairs_automatically(tmp_path, scene):
    arrays = motion()
    arrays["poses"][:, 3 * RIGHT_HIP] = np.linspace(0, 0.7, FRAMES)  # a limb that never moves is not proposed
    np.savez_compressed(tmp_path / "take.npz", **arrays)
    target = scene.m2m.target = rigs.biped()
    bpy.ops.m2m.import_source(filepath=str(tmp_path / "take.npz"))
    pairs.auto_pair(target, scene)
    found = {(row.source_bone, row.target_bone) for row in target.m2m.pairs}
    assert {("left_hip", "thigh.L"), ("right_knee", "shin.R"), ("left_elbow", "forearm.L")} <= found


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_no_pickle_is_loaded(tmp_path, scene):
    pickled = np.array(LeavesAMark(tmp_path / "mark"), dtype=object)
    np.savez(tmp_path / "beside.npz", **motion(markers=pickled))
    np.savez(tmp_path / "inside.npz", **motion(poses=pickled))

    assert import_file(tmp_path / "beside.npz", scene).fps == 120
    with pytest.raises(UserError, match="pickles are not loaded"):
        import_file(tmp_path / "inside.npz", scene)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"poses": None}, 'has no "poses" array'),
        ({"poses": np.zeros((FRAMES, 69))}, "not 72, 156 or 165 values a frame"),
        ({"poses": np.full((FRAMES, 72), np.nan)}, "not finite"),
        ({"trans": np.zeros((3, 3))}, f"not ({FRAMES}, 3)"),
        ({"mocap_framerate": 0}, "one number from 1 to 1000"),
    ],
)
def test_bad_arrays_are_refused_by_name(changes, message, tmp_path, scene):
    np.savez(tmp_path / "take.npz", **motion(**changes))
    with pytest.raises(UserError, match=re.escape(message)):
        import_file(tmp_path / "take.npz", scene)
    assert not bpy.data.objects


def test_a_cut_off_file_is_refused(tmp_path, scene):
    path = tmp_path / "take.npz"
    np.savez(path, **motion())
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(UserError, match="is cut off"):
        import_file(path, scene)
