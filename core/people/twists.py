"""The twist bones of arms and legs, and how much of a roll each should take."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy, PartKind
from ..maths import rotation as rot
from ..maths.arrays import Array

_ON_BONE = 0.1  # of a bone's length: a twist bone starts this near its line
_ENDS = (-0.05, 0.9)  # along the bone


@dataclass(frozen=True, eq=False)
class Twist:
    """A twist bone. A forearm's follows the hand's roll, and an upper arm's undoes part of the arm's roll."""

    joint: int
    bone: int  # the upper or lower bone of the limb that it lies along
    is_within: bool  # the rest of the limb hangs from it
    roller: int  # the joint whose roll is spread
    base: int  # that roll is counted from this joint
    rolled: int  # the joint that turns. Above a twist bone within an upper arm, that is the arm itself
    axis: Array  # (3,), in the stance
    share: float


def roll_of(rotations: Array, axis: Array) -> Array:
    """The twist angle about `axis`, in a swing-twist decomposition."""
    quaternions = rot.to_quaternion(rotations)
    return 2 * np.arctan2(quaternions[..., 1:] @ axis, quaternions[..., 0])


def find_twists(body: Anatomy) -> Iterator[Twist]:
    skeleton, heads = body.skeleton, body.skeleton.heads
    for main in (limb.part.main for limb in body.limbs if limb.part.kind != PartKind.WING and len(limb.part.main) == 3):
        for bone, end in (main[:2], main[1:]):
            line, span = skeleton.between(bone, end), heads[end] - heads[bone]
            for joint in sorted(set(skeleton.subtree(bone)[1:]) - set(skeleton.subtree(end))):
                way = (heads[joint] - heads[bone]) / max(float(span @ span), 1e-12)
                along, is_within = float(way @ span), joint in line
                if rot.length(rot.cross(way, span)) > _ON_BONE or not _ENDS[0] < along < _ENDS[1] or body.dress[joint]:
                    continue
                rolled = bone if is_within and bone == main[0] else joint
                # A bone within the limb turns about the line to the next, which then stays where it is.
                axis = rot.unit(heads[line[line.index(rolled) + 1]] - heads[rolled] if is_within else span)
                if bone == main[1] and along > 0.1:
                    yield Twist(joint, bone, is_within, end, bone, rolled, axis, along)
                elif bone == main[0] and (not is_within or joint == line[1]) and skeleton.parents[bone] >= 0:
                    yield Twist(joint, bone, is_within, bone, int(skeleton.parents[bone]), rolled, axis, along - 1)
