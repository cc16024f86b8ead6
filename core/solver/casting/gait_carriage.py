"""What a made gait does to the trunk, the neck, the tail and the arms."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import UP, Anatomy
from ...anatomy.likeness import trunk_direction
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp
from .carriage import Turns, against_parents
from .gait_cycles import Carriage

_GATHERED = 0.78  # the phase of a gallop at which all feet are under the body, and it is highest
_NECK_STREAMS = 0.6  # of what a tail does
_STEADIED = 0.4  # of the trunk's pitch: what reaches the head and the tail
_HANGING = np.radians(25)  # how far out from the body an arm may stay
_LEVEL_ARMS = 0.4  # of an upright runner's swing


def _rocking(made: Carriage, phase: Array) -> Array:
    """(frames,): how far a gallop lowers its nose."""
    return -np.radians(made.rock) * np.sin(2 * np.pi * (phase - _GATHERED))


def shifts(body: Anatomy, made: Carriage, phase: Array) -> Array:
    """(frames, 3): of the pelvis. Each field of `made` has a value for each frame."""
    rises = made.bounce * np.cos(4 * np.pi * phase) + made.bound * np.cos(2 * np.pi * (phase - _GATHERED)) - made.sink
    # A gallop rocks about the middle of the trunk.
    pelvis, chest, _ = body.trunk_points(body.standing)[0]
    rises = rises * body.leg_length * body.ride_height + _rocking(made, phase) * ((chest - pelvis) @ body.forward) / 2
    return rises[:, None] * UP


def turns(body: Anatomy, bones: Array, made: Carriage, phase: Array) -> Turns:
    """`bones` (joints, 3) are as the examples stand. A positive turn about the left axis lowers the nose."""
    upright = float(trunk_direction(body)[2]) ** 2
    pitch = np.radians(made.lean) * upright + _rocking(made, phase)
    arch = np.radians(made.arch) * np.cos(2 * np.pi * (phase - _GATHERED))
    skeleton, (pelvis, chest, _) = body.skeleton, body.trunk_points(body.standing)[0]
    swings, trunk = {}, chest - pelvis
    for joint in (joint for joint in body.primary if not body.sides[joint]):
        bone, part = bones[joint], body.part_with(joint)
        along = (skeleton.heads[joint] + bone / 2 - pelvis) @ trunk / max(trunk @ trunk, 1e-12)
        angle = pitch + arch * (np.clip(along, 0, 1) - 0.5)
        if part and part.kind in ("head", "tail"):
            # At speed the neck and the tail stream out level, and the head keeps steady.
            slope = np.arctan2(bone[2], abs(bone @ body.forward)) * (_NECK_STREAMS if part.kind == "head" else -1)
            angle = _STEADIED * angle + made.stream * slope * (joint != body.head.joint) * (1 - upright)
        swings[joint] = angle[:, None] * body.left
    found = against_parents(body, swings)
    for arm in (limb for limb in body.limbs if limb.part.kind == "arm"):
        upper, outward = rot.unit(bones[arm.joints[0]]), arm.part.side * body.left
        spread = max(float(np.arctan2(upper @ outward, np.hypot(upper @ body.forward, upper[2]))) - _HANGING, 0)
        lowered = rot.from_vector(np.outer(-made.hang * upright * spread * arm.part.side, body.forward))
        swing = np.radians(made.arm_swing) * np.sin(2 * np.pi * phase) * -arm.part.side * lerp(_LEVEL_ARMS, 1, upright)
        found[arm.joints[0]] = rot.to_vector(rot.from_vector(swing[:, None] * body.left) @ lowered)
        for elbow in arm.part.main[1:2]:
            hangs = np.maximum(-(lowered @ rot.unit(bones[elbow]))[:, 2], 0)
            found[elbow] = -(np.radians(made.elbow) * upright * hangs)[:, None] * (body.left @ lowered)
    return found
