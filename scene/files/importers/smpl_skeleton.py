"""A plain skeleton that has SMPL's joint names and order, but none of its model data."""

from __future__ import annotations

import numpy as np

from ..plain_rig import BoneShape

BODY = (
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
JOINTS_BY_WIDTH = {
    66: list(BODY),
    72: [*BODY, "left_hand", "right_hand"],  # SMPL
    156: [*BODY, *_HANDS],  # SMPL-H
    165: [*BODY, "jaw", "left_eye_smplhf", "right_eye_smplhf", *_HANDS],  # SMPL-X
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
SHAPES = {bone.name: bone for left in _MIDDLE_AND_LEFT for bone in (left, left.mirrored("left_", "right_"))}
SOLE = 0.02  # the height of its lowest joint
