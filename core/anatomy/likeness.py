"""How alike two bodies are, part by part, from 0 to 1. It is continuous, so that results do not jump."""

from __future__ import annotations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import smoothstep
from .anatomy import UP, Anatomy, Part, PartKind
from .joints import distances_along

# Degrees between two directions: up to the first they are the same, and from the second unlike.
_TRUNKS, _BONES, _ARMS = (20, 50), (16, 36), (30, 55)
_STOOP = 40  # degrees more, before the trunks of two people are unlike
_COUNTERWEIGHT = (0.3, 0.8)  # a tail's length in leg lengths, over which it comes to balance a level trunk


def alignment(source: Anatomy, target: Anatomy) -> Array:
    """(3, 3): turns the source's stance to face as the target's does."""
    return rot.about_z(target.yaw - source.yaw)


def _agreement(radians: Array | float, bounds: tuple[float, float]) -> float:
    return float(1 - smoothstep((np.degrees(np.max(radians)) - bounds[0]) / (bounds[1] - bounds[0])))


def trunk_direction(body: Anatomy) -> Array:
    """The unit vector from pelvis to chest. With no trunk, it is up for two straight legs and otherwise forward."""
    pelvis, chest, head = body.trunk_points(body.standing)[0]
    for end in (chest, head):
        if (
            rot.length(end - pelvis) > 0.15 * body.leg_length
            and len(body.primary) > sum(len(leg.joints) for leg in body.legs) + 3
        ):
            return rot.unit(end - pelvis)
    knees = [body.skeleton.heads[list(leg.part.main)] for leg in body.legs if len(leg.part.main) == 3]
    straight = [rot.dot(*rot.unit(np.diff(points, axis=0))) > 0.9 for points in knees]
    return UP if straight and all(straight) and len(body.legs) == 2 else body.forward


def _pitch(body: Anatomy, vectors: Array) -> Array:
    return np.arctan2(vectors[..., 2], vectors @ body.forward)


def trunk_likeness(source: Anatomy, target: Anatomy) -> float:
    """1 if both trunks have the same pitch, and 0 for an upright and a level one."""
    if bool(source.limbs) != bool(target.limbs):
        return 0.0
    pitches = [_pitch(body, trunk_direction(body)) for body in (source, target)]
    return _agreement(abs(pitches[0] - pitches[1]), (_TRUNKS[0], _TRUNKS[1] + _STOOP * are_people(source, target)))


def are_people(*bodies: Anatomy) -> float:
    """A biped with arms and no tail is a person, however it stoops."""
    return min(tailless(body) * bool(len(body.legs) == 2 and body.all(PartKind.ARM, 1)) for body in bodies)


def tailless(body: Anatomy) -> float:
    tail = max((distances_along(body.skeleton, part.joints)[-1] for part in body.all(PartKind.TAIL)), default=0.0)
    return float(1 - smoothstep((tail / body.leg_length - _COUNTERWEIGHT[0]) / np.ptp(_COUNTERWEIGHT)))


def body_likeness(source: Anatomy, target: Anatomy) -> float:
    """Whether both have the same body plan."""
    counts = sorted(len(body.legs) for body in (source, target))
    is_half_person = counts == [0, 2] and all(body.all(PartKind.ARM, 1) for body in (source, target))
    return trunk_likeness(source, target) * (counts[0] == counts[1] or is_half_person)


def part_likeness(source: Anatomy, source_joint: int, target: Anatomy, target_joint: int) -> float:
    """How far the target's bones may copy the source's directions, for the parts that these joints are on."""
    parts = source.part_with(source_joint), target.part_with(target_joint)
    if parts[0] is None or parts[1] is None:
        return float(parts[0] is parts[1])  # fingers point anywhere
    if parts[0].kind != parts[1].kind:
        return float({parts[0].kind, parts[1].kind} == {PartKind.SPINE, PartKind.HEAD})
    halves = [_halves(body, part) for body, part in ((source, parts[0]), (target, parts[1]))]
    if parts[0].kind == PartKind.LEG:
        # Seen from the side, since some rest poses stand with their feet apart.
        gaps = rot.wrap_angle(_pitch(source, halves[0]) - _pitch(target, halves[1]))
        sprawls = [
            np.arcsin(np.abs(rot.unit(bones) @ body.left).clip(0, 1))
            for bones, body in zip(halves, (source, target), strict=True)
        ]
        return _agreement(np.abs(gaps), _BONES) * _agreement(np.abs(sprawls[0] - sprawls[1]), _ARMS)
    if parts[0].side:
        # A T-pose and an A-pose differ by a turn about the forward axis.
        ahead = [
            np.arcsin((rot.unit(bones) @ body.forward).clip(-1, 1))
            for bones, body in zip(halves, (source, target), strict=True)
        ]
        # A person's elbow may rest at any angle.
        lean = max(np.arccos(trunk_direction(body)[2].clip(-1, 1)) for body in (source, target))
        gaps = np.abs(ahead[0] - ahead[1]) * (1, 1 - _agreement(lean, _TRUNKS) * (parts[0].kind == PartKind.ARM))
        return _agreement(gaps, _ARMS)
    if parts[0].kind == PartKind.TAIL:
        return _agreement(np.abs(rot.wrap_angle(_pitch(source, halves[0]) - _pitch(target, halves[1]))), _BONES)
    return 1.0  # spines and heads are drawn differently from rig to rig, and go as the trunk does


def _halves(body: Anatomy, part: Part) -> Array:
    """(2, 3): the part's two main bones."""
    points = [
        *body.skeleton.heads[list(part.main)],
        body.skeleton.tails[part.joints[-1]],
        body.skeleton.tails[part.joints[-1]],
    ]
    return np.diff(points[:3], axis=0)
