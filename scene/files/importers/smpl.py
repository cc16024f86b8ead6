"""SMPL motion in .npz files: captures as AMASS stores them, and what generators and video trackers write."""

from __future__ import annotations

import zipfile
from pathlib import Path

import bpy
import numpy as np

from ....core.archives import DAMAGE
from ....core.errors import UserError
from ....core.maths.arrays import Array
from ....core.maths.rotation import from_vector
from ....core.rig.armature import MAX_FRAMES
from ..paths import legible
from ..plain_rig import Y_UP_TO_Z_UP, key_turns, new_armature
from .contents import Contents, FileAction
from .generated import Y, Z, assume_rate, read_numbers, up_axis
from .smpl_skeleton import BODY, JOINTS_BY_WIDTH, SHAPES, SOLE

_RATE_KEYS = ("mocap_framerate", "mocap_frame_rate", "fps")
_PATH_KEYS = ("trans", "transl")
# Where there is no "poses", its parts in order: as AMASS names them, and as the body models' own code does.
_PARTS = (
    (("root_orient",), ("pose_body",), ("pose_jaw", "pose_eye"), ("pose_hand",)),
    (("global_orient",), ("body_pose",), ("jaw_pose", "leye_pose", "reye_pose"), ("left_hand_pose", "right_hand_pose")),
)
_HAND_VALUES, _FACE_VALUES = 90, 9
_GENERATED_FPS = 30.0
_MAX_ARRAY_BYTES = MAX_FRAMES * max(JOINTS_BY_WIDTH) * 8 + 1024  # with room for the array's header


def _numbers(archive: zipfile.ZipFile, key: str, path: Path) -> Array:
    """One array, read alone: others in the same file may be pickles."""
    if f"{key}.npy" not in archive.namelist():
        raise UserError(f'"{path.name}" has no "{key}" array, so it is not SMPL motion.')
    if archive.getinfo(f"{key}.npy").file_size > _MAX_ARRAY_BYTES:
        raise UserError(f'"{path.name}" has more frames than the limit of {MAX_FRAMES:,}.')
    with archive.open(f"{key}.npy") as member:
        return read_numbers(member, f'In "{path.name}", "{key}"')


def _poses(archive: zipfile.ZipFile, keys: set[str], path: Path) -> Array:
    """One array, or its parts side by side. Hands that are stored as a model's components are left out."""
    layout = next((parts for parts in _PARTS if {*parts[0], *parts[1]} <= keys), None)
    if "poses" in keys or layout is None:
        return _numbers(archive, "poses", path)
    arrays = {key: np.atleast_2d(_numbers(archive, key, path)) for part in layout for key in part if key in keys}
    frames = len(arrays[layout[0][0]])
    for key, array in arrays.items():
        if len(array) != frames or not array.size:
            raise UserError(f'In "{path.name}", "{key}" has the shape {array.shape}, and not a row for each frame.')
    root, body, face, hands = (
        np.hstack([np.zeros((frames, 0)), *(arrays[key].reshape(frames, -1) for key in part if key in keys)])
        for part in layout
    )
    has_hands = hands.shape[1] == _HAND_VALUES
    return np.hstack([root, body, *[face] * (has_hands and face.shape[1] == _FACE_VALUES), *[hands] * has_hands])


def _load(path: Path) -> tuple[Array, Array, float | None]:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise UserError(f'"{path.name}" has a password, or is damaged.')
            keys = {name.removesuffix(".npy") for name in archive.namelist()}
            path_key, rate_key = (next(filter(keys.__contains__, known), "") for known in (_PATH_KEYS, _RATE_KEYS))
            poses = _poses(archive, keys, path)
            trans = _numbers(archive, path_key, path) if path_key else np.zeros((*poses.shape[:1], 3))
            rate = _numbers(archive, rate_key, path) if rate_key else None
    except DAMAGE as error:
        raise UserError(f'"{path.name}" is cut off, damaged or not an .npz file.') from error
    if poses.ndim < 2 or not len(poses) or poses[0].size not in JOINTS_BY_WIDTH:
        raise UserError(
            f'In "{path.name}", the poses have the shape {poses.shape}, '
            "not 72, 156 or 165 values a frame, or 66 for the body alone."
        )
    if len(poses) > MAX_FRAMES:
        raise UserError(f'"{path.name}" has {len(poses):,} frames, and the limit is {MAX_FRAMES:,}.')
    if trans.shape != (len(poses), 3):
        raise UserError(f'In "{path.name}", "{path_key}" has the shape {trans.shape}, not ({len(poses)}, 3).')
    if rate is not None and (rate.size != 1 or not 1 <= rate.item() <= 1000):
        raise UserError(f'In "{path.name}", "{rate_key}" must be one number from 1 to 1000.')
    return poses.reshape(len(poses), -1, 3), trans, None if rate is None else rate.item()


def read_npz(path: Path, scratch: bpy.types.Scene) -> Contents:
    poses, trans, stated_fps = _load(path)
    names, clip = JOINTS_BY_WIDTH[poses[0].size], legible(path.stem)
    # The file poses a Y-up rest pose. This one rests upright, so that quarter turn comes off.
    rotations: dict[str, Array] = {}
    joints = {"pelvis": trans}
    for joint, name in enumerate(names):
        parent, local = SHAPES[name].parent, from_vector(poses[:, joint])
        rotations[name] = (rotations[parent] @ Y_UP_TO_Z_UP @ local if parent else local) @ Y_UP_TO_Z_UP.T
        if parent and name in BODY:
            joints[name] = joints[parent] + rotations[parent] @ np.subtract(SHAPES[name].head, SHAPES[parent].head)
    positions = np.stack(list(joints.values()), axis=1)
    # Captures state their rate and have Z up. Generators state none, and keep the model's own Y.
    if up_axis(positions, usual=Z if stated_fps else Y) == Y:
        rotations = {name: Y_UP_TO_Z_UP @ rotation for name, rotation in rotations.items()}
        # `trans` places the model's origin, and how far that is above the pelvis is model data.
        trans = trans @ Y_UP_TO_Z_UP.T + (0, 0, SOLE - np.percentile(positions[..., Y].min(axis=1), 5))
    rig = new_armature(clip, [SHAPES[name] for name in names])
    fps = stated_fps or assume_rate(path, _GENERATED_FPS, "HY-Motion")
    return Contents([FileAction(rig, clip, key_turns(clip, rig, rotations, {"pelvis": trans}))], fps, fps)
