"""The motion of the trunk, neck, tail and arms in a procedural gait."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import UP, Anatomy, PartKind
from ...anatomy.likeness import trunk_direction
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp
from .carriage import Turns, against_parents
from .gait_cycles import Carriage

_GATHERED = 0.78  # the phase of a gallop at which all feet are under the body, and it is highest
_NECK_STREAMS = 0.6  # a neck levels out by this share of what a tail does
_STEADIED = 0.4  # the share of the trunk's pitch that reaches the head and the tail
_HANGING = np.radians(25)  # arms that are spread wider than this are lowered to it
_LEVEL_ARMS = 0.4  # a level body's arms swing by this share of an upright runner's


def _rocking(carriage: Carriage, phase: Array) -> Array:
    """(frames,): the trunk's nose-down pitch in a gallop, in radians."""
    return -np.radians(carriage.rock) * np.sin(2 * np.pi * (phase - _GATHERED))


def shifts(body: Anatomy, carriage: Carriage, phase: Array) -> Array:
    """(frames, 3): the pelvis's offset. Each field of `carriage` has a value for each frame."""
    rises = (
        carriage.bounce * np.cos(4 * np.pi * phase)
        + carriage.bound * np.cos(2 * np.pi * (phase - _GATHERED))
        - carriage.sink
    )
    # A gallop rocks about the middle of the trunk.
    pelvis, chest, _ = body.trunk_points(body.standing)[0]
    rises = (
        rises * body.leg_length * body.ride_height + _rocking(carriage, phase) * ((chest - pelvis) @ body.forward) / 2
    )
    return rises[:, None] * UP


def turns(body: Anatomy, bones: Array, carriage: Carriage, phase: Array) -> Turns:
    """Each joint's rotation vectors. `bones` (joints, 3) are the bone vectors in the examples' standing pose.

    A positive rotation about the left axis lowers the nose.
    """
    upright = float(trunk_direction(body)[2]) ** 2
    pitch = np.radians(carriage.lean) * upright + _rocking(carriage, phase)
    arch = np.radians(carriage.arch) * np.cos(2 * np.pi * (phase - _GATHERED))
    skeleton, (pelvis, chest, _) = body.skeleton, body.trunk_points(body.standing)[0]
    swings, trunk = {}, chest - pelvis
    for joint in (joint for joint in body.primary if not body.sides[joint]):
        bone, part = bones[joint], body.part_with(joint)
        along = (skeleton.heads[joint] + bone / 2 - pelvis) @ trunk / max(trunk @ trunk, 1e-12)
        angle = pitch + arch * (np.clip(along, 0, 1) - 0.5)
        if part and part.kind in (PartKind.HEAD, PartKind.TAIL):
            # At speed the neck and the tail stream out level, and the head keeps steady.
            slope = np.arctan2(bone[2], abs(bone @ body.forward)) * (
                _NECK_STREAMS if part.kind == PartKind.HEAD else -1
            )
            angle = _STEADIED * angle + carriage.stream * slope * (joint != body.head.joint) * (1 - upright)
        swings[joint] = angle[:, None] * body.left
    found = against_parents(body, swings)
    for arm in (limb for limb in body.limbs if limb.part.kind == PartKind.ARM):
        upper, outward = rot.unit(bones[arm.joints[0]]), arm.part.side * body.left
        spread = max(float(np.arctan2(upper @ outward, np.hypot(upper @ body.forward, upper[2]))) - _HANGING, 0)
        lowered = rot.from_vector(np.outer(-carriage.hang * upright * spread * arm.part.side, body.forward))
        swing = (
            np.radians(carriage.arm_swing) * np.sin(2 * np.pi * phase) * -arm.part.side * lerp(_LEVEL_ARMS, 1, upright)
        )
        found[arm.joints[0]] = rot.to_vector(rot.from_vector(swing[:, None] * body.left) @ lowered)
        for elbow in arm.part.main[1:2]:
            hangs = np.maximum(-(lowered @ rot.unit(bones[elbow]))[:, 2], 0)
            found[elbow] = -(np.radians(carriage.elbow) * upright * hangs)[:, None] * (body.left @ lowered)
    return found
