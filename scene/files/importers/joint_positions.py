"""HumanML3D-style .npy motion: the positions of SMPL's 22 body joints, from which the rotations are worked out."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.maths import rotation as rot
from ....core.maths.arrays import Array
from ....core.maths.filters import smoothstep
from ....core.rig.armature import MAX_FRAMES, check_size
from ..paths import legible
from ..plain_rig import Y_UP_TO_Z_UP, BoneShape, key_turns, new_armature
from .contents import Contents, FileAction
from .generated import Y, assume_rate, read_numbers, up_axis
from .smpl_skeleton import BODY, SHAPES, SOLE

_FPS = 20.0
_FEATURE_WIDTHS = (251, 263)  # what the generators learn from, for KIT-ML and HumanML3D
_MAX_BYTES = MAX_FRAMES * len(BODY) * 3 * 8 + 1024  # with room for the header
_MAX_SAMPLES = 1000
_CHILD = {SHAPES[name].parent: name for name in BODY} | {"pelvis": "spine1", "spine3": "neck"}
# How far each bone of the trunk is turned from the hips' line to the collar bones'.
_TRUNK = {"pelvis": 0.0, "spine1": 1 / 3, "spine2": 2 / 3, "spine3": 1.0}
# The axis that the knee or elbow below each bone bends about, at rest.
_HINGES = {"left_hip": (1, 0, 0), "right_hip": (1, 0, 0), "left_shoulder": (0, 0, -1), "right_shoulder": (0, 0, 1)}
_STRAIGHT, _BENT = 0.2, 0.7  # sines of a limb's bend: between them its plane comes to be believed

Points = dict[str, Array]  # (frames, 3) for each joint


def read_npy(path: Path, scratch: bpy.types.Scene) -> Contents:
    samples = _load(path)
    positions = np.concatenate(list(samples))
    if up_axis(positions, usual=Y) == Y:
        positions = positions @ Y_UP_TO_Z_UP.T
    joints, stem = _by_joint(positions), legible(path.stem)
    rig, file_actions = new_armature(stem, _fitted_shapes(joints, _rotations(joints), path)), []
    for number, sample in enumerate(map(_by_joint, positions.reshape(samples.shape)), 1):
        clip = stem if len(samples) == 1 else f"{stem} {number}"
        file_actions.append(
            FileAction(rig, clip, key_turns(clip, rig, _rotations(sample), {"pelvis": sample["pelvis"]}))
        )
    fps = assume_rate(path, _FPS, "HumanML3D")
    return Contents(file_actions, fps, fps)


def _by_joint(positions: Array) -> Points:
    return dict(zip(BODY, positions.swapaxes(0, 1), strict=True))


def _load(path: Path) -> Array:
    """(samples, frames, joints, 3). A generator makes several samples for one prompt."""
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f'"{path.name}" is larger than the limit of {MAX_FRAMES:,} frames of joint positions.')
    with path.open("rb") as file:
        positions = read_numbers(file, f'"{path.name}"')
    shape, pose = positions.shape, (len(BODY), 3)
    if not (positions.ndim in (3, 4) and pose in (shape[-2:], shape[-3:-1]) and positions.size):
        is_features = bool({*shape[1:2], *shape[-1:]}.intersection(_FEATURE_WIDTHS))
        advice = " It holds feature vectors, so save the joint positions that they stand for." * is_features
        raise UserError(
            f'"{path.name}" has the shape {shape}, not (frames, {len(BODY)}, 3) or ({len(BODY)}, 3, frames).{advice}'
        )
    positions = positions if shape[-2:] == pose else np.moveaxis(positions, -1, -3)
    samples = positions.reshape(-1, *positions.shape[-3:])
    if len(samples) > _MAX_SAMPLES:
        raise UserError(f'"{path.name}" has {len(samples):,} samples, and the limit is {_MAX_SAMPLES:,}.')
    check_size(path.name, len(samples) * samples.shape[1], len(BODY))
    return samples


def _frame(along: Array, across: Array) -> Array:
    return rot.from_6d(np.concatenate([along, across], axis=-1))


def _rotations(joints: Points) -> dict[str, Array]:
    """Each bone's rotation from the T-pose. Positions show no twist, except in the trunk and above a bent limb."""
    rest = {name: np.asarray(SHAPES[name].head, float) for name in BODY}
    hips, collars = (rot.unit(joints[f"left_{part}"] - joints[f"right_{part}"]) for part in ("hip", "collar"))
    rotations: dict[str, Array] = {}
    for name in BODY:
        carried = rotations.get(SHAPES[name].parent or "", rot.IDENTITY)
        if name not in _CHILD:
            rotations[name] = carried
            continue
        along, along_at_rest = (points[_CHILD[name]] - points[name] for points in (joints, rest))
        rotations[name] = rot.between(rot.rotate(carried, along_at_rest), along) @ carried
        if name in _TRUNK:
            across, across_at_rest = hips + _TRUNK[name] * (collars - hips), np.array([1.0, 0, 0])
        elif name in _HINGES:
            across_at_rest = np.array(_HINGES[name], float)
            bend = rot.cross(rot.unit(along), rot.unit(joints[_CHILD[_CHILD[name]]] - joints[_CHILD[name]]))
            doubt = 1 - smoothstep((rot.length(bend) - _STRAIGHT) / (_BENT - _STRAIGHT))
            is_open = rot.dot(along, joints[_CHILD[_CHILD[name]]] - joints[_CHILD[name]]) > 0
            across = bend + (doubt * is_open)[:, None] / 2 * rot.rotate(rotations[name], across_at_rest)
        else:
            continue
        rotations[name] = rot.inverse(_frame(along, across)) @ _frame(along_at_rest, across_at_rest)
    return rotations


def _fitted_shapes(joints: Points, rotations: dict[str, Array], path: Path) -> list[BoneShape]:
    """The T-pose with the file's own proportions, standing on the floor."""
    heads = {"pelvis": np.zeros(3)}
    for name in BODY[1:]:
        parent = str(SHAPES[name].parent)
        offset = np.median(rot.unrotate(rotations[parent], joints[name] - joints[parent]), axis=0)
        if rot.length(offset) < 1e-4:
            raise UserError(f'In "{path.name}", the joints "{parent}" and "{name}" are in one place.')
        heads[name] = heads[parent] + offset
    lift = np.array([0, 0, SOLE - min(head[2] for head in heads.values())])
    shapes = []
    for name, head in heads.items():
        tail = heads[_CHILD[name]] if name in _CHILD else head + np.subtract(SHAPES[name].tail, SHAPES[name].head)
        shapes.append(replace(SHAPES[name], head=head + lift, tail=tail + lift))
    return shapes
