"""Bones outside the limbs: fingers, by their place on the hand, and jaws, eyes and sockets, by what they mean."""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.hands import KNUCKLES, Digit, thumb_and_fingers
from ..rig.roles import ACCESSORIES, FINGERS, Role
from .chains import Joints, aligned


def pair_fingers(source: Anatomy, target: Anatomy, side: int) -> Joints:
    """Thumb with thumb, and the others by how far across the hand they are.

    Names decide where the hands have different numbers of fingers, since they say which one is missing.
    """
    (source_thumb, source_fingers), (thumb, fingers) = thumb_and_fingers(source, side), thumb_and_fingers(target, side)
    counts = len(source_fingers), len(fingers)
    matched = [tuple(_named(body, Role(finger, side)) for body in (source, target)) for finger in FINGERS]
    # A lone finger may stand for a whole mitten, or be a socket.
    if min(counts) > 1 and (counts[0] == counts[1] or not any(a and b for a, b in matched[1:])):
        places = aligned(*(np.linspace(0, 1, count) for count in counts))
        matched = [(source_thumb, thumb), *((source_fingers[a], fingers[b]) for a, b in places)]
    return [pair for a, b in matched if min(len(a), len(b)) > 1 for pair in zip(a, b, strict=False)]


def _named(body: Anatomy, role: Role) -> Digit:
    return [joint for joint, found in enumerate(body.roles) if found == role][:KNUCKLES]


def pair_accessories(source: Anatomy, target: Anatomy) -> Joints:
    """Those whose names mean the same, from the base of each out."""
    found: Joints = []
    for role in dict.fromkeys(role for role in source.roles if role and role.part in ACCESSORIES):
        on_source, on_target = (
            [
                joint
                for joint in body.skeleton.subtree(body.hips)
                if body.roles[joint] == role and not body.part_with(joint)
            ]
            for body in (source, target)
        )
        found += zip(on_source, on_target, strict=False)
    return found
