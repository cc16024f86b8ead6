"""The joints of a limb that matter, among its twist bones, girdles and end markers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..maths.arrays import Array
from ..maths.rotation import dot, length, unit
from ..rig.skeleton import Skeleton

_BENT = np.cos(np.radians(8))  # at rest; a twist bone carries straight on
_BENDS = 0.08  # radians of movement; a twist bone only rolls
_RIGID = 0.02  # against the leg's freest joint: a bend that is built in, and never moves
_KNEE, _KNEE_RANGE, _ANKLE = 0.43, (0.12, 0.62), 0.85  # along a leg, from the hip
_HAND_SHARE = 0.4  # a fork this near the end of a limb is a hand; one farther up holds a twist bone or a feather
# A person's arm: upper arm against forearm, and the shoulder's distance from the midline against both.
_UPPER_ARM, _SHOULDER_WIDTH = 1.1, 0.33


def distances_along(skeleton: Skeleton, joints: Sequence[int]) -> Array:
    """(joints + 1,): to each head, then to the last tail."""
    points = np.array([*skeleton.heads[list(joints)], skeleton.tails[joints[-1]]])
    return np.concatenate([[0], np.cumsum(length(np.diff(points, axis=0)))])


def shares_along(skeleton: Skeleton, joints: Sequence[int]) -> Array:
    """(joints,): 0 at the base, and 1 at the last tail."""
    along = distances_along(skeleton, joints)
    return along[:-1] / max(along[-1], 1e-12)


def leg_joints(skeleton: Skeleton, joints: Sequence[int], bending: Array | None) -> tuple[int, ...]:
    """The hip, the knee and the ankle or hock."""
    if len(joints) <= 3:
        return tuple(joints)
    shares = shares_along(skeleton, joints)
    bones = unit(np.diff([*skeleton.heads[list(joints)], skeleton.tails[joints[-1]]], axis=0))
    is_hinge = dot(bones[:-1], bones[1:]) < _BENT
    if bending is not None:
        bends = bending[list(joints[1:])]
        is_hinge = (is_hinge | (bends > _BENDS)) & (bends >= _RIGID * bends.max())
    hinges = (np.flatnonzero(is_hinge) + 1).tolist()
    knees = [place for place in hinges if _KNEE_RANGE[0] < shares[place] < _KNEE_RANGE[1] and place < len(joints) - 1]
    knee = knees[0] if knees else 1 + int(np.argmin(np.abs(shares[1:-1] - _KNEE)))
    ankles = [place for place in hinges if shares[place] > shares[knee] + 0.1]
    ankle = ankles[0] if ankles else knee + 1 + int(np.argmin(np.abs(shares[knee + 1 :] - _ANKLE)))
    return joints[0], joints[knee], joints[ankle]


def up_to_hand(skeleton: Skeleton, joints: Sequence[int]) -> tuple[int, ...]:
    """The chain without its fingers."""
    for place, share in enumerate(shares_along(skeleton, joints)):
        if place >= 2 and share > 1 - _HAND_SHARE and len(skeleton.children[joints[place]]) > 1:
            return tuple(joints[: place + 1])
    return tuple(joints)


def arm_joints(skeleton: Skeleton, joints: Sequence[int], from_midline: Array) -> tuple[int, ...]:
    """The shoulder, the elbow and the wrist. In a T-pose only proportions tell a collar bone from an upper arm."""
    if len(joints) <= 3:
        return tuple(joints)
    along = distances_along(skeleton, joints) + 1e-9 * skeleton.size * np.arange(len(joints) + 1)

    def misfit(places: tuple[int, ...]) -> float:
        shoulder, elbow, wrist = along[list(places)]
        balance = abs(np.log((elbow - shoulder) / (wrist - elbow) / _UPPER_ARM))
        width = min(abs(from_midline[joints[places[0]]] / (wrist - shoulder) - _SHOULDER_WIDTH), 0.3)
        left_over = 1 - (wrist - shoulder) / along[-1]
        skipped = places[2] - places[0] - 2  # twist bones exist, but are the rarer reading
        return float(balance + 3 * width + 2 * left_over + 0.25 * skipped)

    places = np.unique(np.linspace(0, len(joints) - 1, 16).round().astype(int))  # a tentacle may have hundreds
    return tuple(joints[place] for place in min(combinations(places.tolist(), 3), key=misfit))


def aligned(first: Array, second: Array) -> list[tuple[int, int]]:
    """Give each of the shorter chain's joints a partner, in order, at the nearest share of the other's length."""
    if len(first) > len(second):
        return [(a, b) for b, a in aligned(second, first)]
    costs = np.abs(first[:, None] - second[None, :])
    for row in range(1, len(first)):
        costs[row] += np.concatenate([[np.inf], np.minimum.accumulate(costs[row - 1])[:-1]])
    partners, end = [], len(second)
    for row in reversed(range(len(first))):
        end = int(costs[row, :end].argmin())
        partners.append((row, end))
    return partners[::-1]
