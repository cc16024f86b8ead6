"""AMASS-style .npz motion, on a plain skeleton that has SMPL's joint names and order but none of its model data."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.maths.arrays import Array
from ....core.maths.rotation import from_vector
from ....core.rig.armature import MAX_FRAMES
from ..paths import legible
from ..plain_rig import Y_UP_TO_Z_UP, BoneShape, key_turns, new_armature
from .contents import Contents, FileAction

_BODY = (
    *("pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle", "right_ankle"),
    *("spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar", "head", "left_shoulder"),
    *("right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist"),
)
# Where each finger starts and the step to its next joint.
_FINGERS = {
    "index": ((0.79, -0.025, 1.42), (0.028, 0, 0)),
    "middle": ((0.795, 0.0, 1.42), (0.03, 0, 0)),
    "pinky": ((0.78, 0.04, 1.42), (0.02, 0, 0)),
    "ring": ((0.79, 0.02, 1.42), (0.027, 0, 0)),
    "thumb": ((0.73, -0.025, 1.41), (0.022, -0.018, 0)),
}
_HANDS = [f"{side}_{finger}{link}" for side in ("left", "right") for finger in _FINGERS for link in (1, 2, 3)]
_JOINTS_BY_WIDTH = {
    72: [*_BODY, "left_hand", "right_hand"],  # SMPL
    156: [*_BODY, *_HANDS],  # SMPL-H
    165: [*_BODY, "jaw", "left_eye_smplhf", "right_eye_smplhf", *_HANDS],  # SMPL-X
}
# An adult of 1.72 m in a T-pose, in round figures: Z up, facing -Y. The right side is the mirror image.
_MIDDLE_AND_LEFT = [
    BoneShape("pelvis", None, (0, 0, 0.95), (0, 0.02, 1.06)),
    BoneShape("spine1", "pelvis", (0, 0.02, 1.06), (0, 0.01, 1.19)),
    BoneShape("spine2", "spine1", (0, 0.01, 1.19), (0, 0, 1.25)),
    BoneShape("spine3", "spine2", (0, 0, 1.25), (0, 0.02, 1.46)),
    BoneShape("neck", "spine3", (0, 0.02, 1.46), (0, -0.01, 1.55)),
    BoneShape("head", "neck", (0, -0.01, 1.55), (0, -0.01, 1.72)),
    BoneShape("jaw", "head", (0, -0.02, 1.56), (0, -0.1, 1.53)),
    BoneShape("left_eye_smplhf", "head", (0.03, -0.08, 1.61), (0.03, -0.11, 1.61)),
    BoneShape("left_hip", "pelvis", (0.07, 0, 0.86), (0.1, 0, 0.48)),
    BoneShape("left_knee", "left_hip", (0.1, 0, 0.48), (0.09, 0.04, 0.08)),
    BoneShape("left_ankle", "left_knee", (0.09, 0.04, 0.08), (0.11, -0.08, 0.02)),
    BoneShape("left_foot", "left_ankle", (0.11, -0.08, 0.02), (0.11, -0.15, 0.02)),
    BoneShape("left_collar", "spine3", (0.07, 0.02, 1.37), (0.18, 0.02, 1.42)),
    BoneShape("left_shoulder", "left_collar", (0.18, 0.02, 1.42), (0.44, 0.03, 1.42)),
    BoneShape("left_elbow", "left_shoulder", (0.44, 0.03, 1.42), (0.7, 0.01, 1.42)),
    BoneShape("left_wrist", "left_elbow", (0.7, 0.01, 1.42), (0.79, 0, 1.42)),
    BoneShape("left_hand", "left_wrist", (0.79, 0, 1.42), (0.88, 0, 1.42)),
    *(
        BoneShape(
            f"left_{finger}{link + 1}",
            f"left_{finger}{link}" if link else "left_wrist",
            np.add(start, np.multiply(step, link)),
            np.add(start, np.multiply(step, link + 1)),
        )
        for finger, (start, step) in _FINGERS.items()
        for link in range(3)
    ),
]
_RATE_KEYS = ("mocap_framerate", "mocap_frame_rate")
_MAX_ARRAY_BYTES = MAX_FRAMES * max(_JOINTS_BY_WIDTH) * 8 + 1024  # with room for the array's header


def _numbers(archive: zipfile.ZipFile, key: str, path: Path) -> Array:
    """One array, read alone: others in the same file may be pickles."""
    if f"{key}.npy" not in archive.namelist():
        raise UserError(f'"{path.name}" has no "{key}" array, so it is not AMASS-style motion.')
    if archive.getinfo(f"{key}.npy").file_size > _MAX_ARRAY_BYTES:
        raise UserError(f'"{path.name}" has more frames than the limit of {MAX_FRAMES:,}.')
    try:
        with archive.open(f"{key}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False).astype(float)
    except (ValueError, TypeError, MemoryError) as error:
        raise UserError(
            f'In "{path.name}", "{key}" is not a plain array of numbers (pickles are not loaded).'
        ) from error
    if not np.isfinite(values).all():
        raise UserError(f'In "{path.name}", "{key}" holds values that are not finite numbers.')
    return values


def _load(path: Path) -> tuple[Array, Array, float]:
    try:
        with zipfile.ZipFile(path) as archive:
            rate_key = next((key for key in _RATE_KEYS if f"{key}.npy" in archive.namelist()), _RATE_KEYS[0])
            poses, trans, rate = (_numbers(archive, key, path) for key in ("poses", "trans", rate_key))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f'"{path.name}" is cut off, damaged or not an .npz file.') from error
    if poses.ndim < 2 or not len(poses) or poses[0].size not in _JOINTS_BY_WIDTH:
        raise UserError(f'In "{path.name}", "poses" has the shape {poses.shape}, not 72, 156 or 165 values a frame.')
    if len(poses) > MAX_FRAMES:
        raise UserError(f'"{path.name}" has {len(poses):,} frames, and the limit is {MAX_FRAMES:,}.')
    if trans.shape != (len(poses), 3):
        raise UserError(f'In "{path.name}", "trans" has the shape {trans.shape}, not ({len(poses)}, 3).')
    if rate.size != 1 or not 1 <= rate.item() <= 1000:
        raise UserError(f'In "{path.name}", "{rate_key}" must be one number from 1 to 1000.')
    return poses.reshape(len(poses), -1, 3), trans, rate.item()


def read_npz(path: Path, scratch: bpy.types.Scene) -> Contents:
    poses, trans, fps = _load(path)
    names = _JOINTS_BY_WIDTH[poses[0].size]
    shapes = {bone.name: bone for left in _MIDDLE_AND_LEFT for bone in (left, left.mirrored("left_", "right_"))}
    clip = legible(path.stem)
    rig = new_armature(clip, [shapes[name] for name in names])
    # The file turns a Y-up rest pose into a Z-up world. This one rests upright, so that quarter turn comes off.
    turns: dict[str, Array] = {}
    for joint, name in enumerate(names):
        parent, local = shapes[name].parent, from_vector(poses[:, joint])
        turns[name] = (turns[parent] @ Y_UP_TO_Z_UP @ local if parent else local) @ Y_UP_TO_Z_UP.T
    return Contents([FileAction(rig, clip, key_turns(clip, rig, turns, {"pelvis": trans}))], fps, fps)
