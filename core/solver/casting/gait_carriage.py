"""The motion of the trunk, neck, tail and arms in a procedural gait."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import UP, Anatomy, Limb, PartKind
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
    """By joint, (frames, 3): the rotation vector to add against its parent, in the ground frame's axes.

    `bones` (joints, 3) run from head to tail in the examples' standing pose. `phase` (frames,) is in strides, and each
    field of `carriage` has a value for each frame. A positive rotation about the left axis lowers the nose.
    """
    upright = float(trunk_direction(body)[2]) ** 2  # 1 for a person's trunk, and 0 for a horse's
    found = against_parents(body, _midline_pitches(body, bones, carriage, phase, upright))
    for arm in (limb for limb in body.limbs if limb.part.kind == PartKind.ARM):
        found |= _arm_turns(body, arm, bones, carriage, phase, upright)
    return found


def _midline_pitches(body: Anatomy, bones: Array, carriage: Carriage, phase: Array, upright: float) -> Turns:
    """Each midline bone's rotation in the world: the trunk leans, rocks and arches, and the neck and tail level out."""
    pitch = np.radians(carriage.lean) * upright + _rocking(carriage, phase)
    arch = np.radians(carriage.arch) * np.cos(2 * np.pi * (phase - _GATHERED))
    pelvis, chest, _ = body.trunk_points(body.standing)[0]
    pitches, trunk = {}, chest - pelvis
    for joint in (joint for joint in body.primary if not body.sides[joint]):
        bone, part = bones[joint], body.part_with(joint)
        along = (body.skeleton.heads[joint] + bone / 2 - pelvis) @ trunk / max(trunk @ trunk, 1e-12)
        angle = pitch + arch * (np.clip(along, 0, 1) - 0.5)
        if part and part.kind in (PartKind.HEAD, PartKind.TAIL):
            # A tail points backward, so the rotation that lowers it has the other sign. The skull keeps its aim.
            elevation = np.arctan2(bone[2], abs(bone @ body.forward))
            to_level = elevation * (_NECK_STREAMS if part.kind == PartKind.HEAD else -1) * (joint != body.head.joint)
            angle = _STEADIED * angle + carriage.stream * to_level * (1 - upright)
        pitches[joint] = angle[:, None] * body.left
    return pitches


def _arm_turns(body: Anatomy, arm: Limb, bones: Array, carriage: Carriage, phase: Array, upright: float) -> Turns:
    """The shoulder is lowered from a T-pose and swings once a stride. The elbow bends as far as the forearm hangs."""
    side, upper = arm.part.side, rot.unit(bones[arm.joints[0]])
    spread = float(np.arctan2(side * upper @ body.left, np.hypot(upper @ body.forward, upper[2])))
    lowered = rot.from_vector(np.outer(-carriage.hang * upright * max(spread - _HANGING, 0) * side, body.forward))
    swing = np.radians(carriage.arm_swing) * np.sin(2 * np.pi * phase) * -side * lerp(_LEVEL_ARMS, 1, upright)
    found = {arm.joints[0]: rot.to_vector(rot.from_vector(swing[:, None] * body.left) @ lowered)}
    for elbow in arm.part.main[1:2]:  # none, in an arm of one bone
        hangs = np.maximum(-(lowered @ rot.unit(bones[elbow]))[:, 2], 0)
        found[elbow] = -(np.radians(carriage.elbow) * upright * hangs)[:, None] * (body.left @ lowered)
    return found
