"""The joints of a limb that matter, among its twist bones and girdles."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..maths.arrays import Array
from ..maths.rotation import dot, length, unit
from ..rig.skeleton import Skeleton

_GIRDLE = re.compile("pelvis|scapula|collar|clavicle", re.IGNORECASE)
_GIRDLE_SHARE = 0.4  # of a limb: a longer first bone is a thigh, however it lies
_INBOARD = 0.65  # a girdle starts this much nearer the midline than it ends
_GIRDLE_SLOPES = (-0.85, 0.3)  # sines. A thigh heads down more steeply, or lifts a sprawling knee
_BENT = np.cos(np.radians(8))  # at rest; a twist bone carries straight on
_STRAIGHT = np.cos(np.radians(1))
_BENDS = 0.08  # radians of movement; a twist bone only rolls
_RIGID = 0.02  # against the leg's freest joint: a bend that is built in, and never moves
_KNEE, _KNEE_RANGE, _ANKLE = 0.43, (0.12, 0.62), 0.85  # along a leg, from the hip
_HAND_SHARE = 0.4  # a fork within this share of a limb's end is a hand. One farther up holds a twist bone or a feather
# A person's arm: upper arm against forearm, and the shoulder's distance from the midline against both.
_UPPER_ARM, _SHOULDER_WIDTH = 1.1, 0.33


def distances_along(skeleton: Skeleton, joints: Sequence[int]) -> Array:
    """(joints + 1,): to each head, then to the last tail."""
    points, along = skeleton.heads[[*joints, joints[-1]]], np.zeros(len(joints) + 1)
    points[-1] = skeleton.tails[joints[-1]]
    along[1:] = length(points[1:] - points[:-1]).cumsum()
    return along


def shares_along(skeleton: Skeleton, joints: Sequence[int]) -> Array:
    """(joints,): 0 at the base, and 1 at the last tail."""
    along = distances_along(skeleton, joints)
    return along[:-1] / max(along[-1], 1e-12)


def without_girdle(skeleton: Skeleton, joints: Sequence[int], from_midline: Array) -> list[int]:
    """A limb from its hip or shoulder joint: without the bones that only lead there from the spine."""
    kept, whole = list(joints), max(distances_along(skeleton, joints)[-1], 1e-12)
    most = _GIRDLE_SHARE
    while len(kept) > 3:
        first = skeleton.heads[kept[1]] - skeleton.heads[kept[0]]
        share, slope = length(first) / whole, unit(first)[2]
        is_inboard, is_short = from_midline[kept[0]] < _INBOARD * from_midline[kept[1]], share < 0.4 * most
        is_across = _GIRDLE_SLOPES[0] < slope < _GIRDLE_SLOPES[1]
        # A shoulder blade starts at the spine's height or above, and leaves a whole leg below it.
        is_blade = skeleton.heads[kept[0], 2] > skeleton.heads[skeleton.parents[kept[0]], 2] and len(kept) > 4
        leads_out = sum(map(bool, (is_inboard, is_short, is_across or is_blade))) >= 2
        if not (share < 0.04 or _GIRDLE.search(skeleton.names[kept[0]]) or (leads_out and share < most)):
            break
        kept, most = kept[1:], most if share < 0.04 else _GIRDLE_SHARE / 3
    return kept


def without_segments(skeleton: Skeleton, joints: Sequence[int]) -> tuple[int, ...]:
    """A limb without the second segments of its bones, which continue straight on and are named `<bone>.001`."""
    names = [skeleton.names[joint] for joint in joints]
    bones = unit(np.diff([*skeleton.heads[list(joints)], skeleton.tails[joints[-1]]], axis=0))
    return tuple(
        joint
        for n, joint in enumerate(joints)
        if not (n and names[n] == f"{names[n - 1]}.001" and bones[n] @ bones[n - 1] > _STRAIGHT)
    )


def leg_joints(skeleton: Skeleton, joints: Sequence[int], bending: Array | None) -> tuple[int, ...]:
    """The hip, the knee and the ankle or hock. `bending` is how far each joint swings in motion."""
    if len(joints) <= 3:
        return tuple(joints)
    if len(whole := without_segments(skeleton, joints)) < len(joints) - 1:
        return whole[:3]
    shares = shares_along(skeleton, joints)
    bones = unit(np.diff([*skeleton.heads[list(joints)], skeleton.tails[joints[-1]]], axis=0))
    is_hinge = dot(bones[:-1], bones[1:]) < _BENT
    if bending is not None and (bends := bending[list(joints[1:])]).max() > _BENDS:
        is_hinge = (is_hinge | (bends > _BENDS)) & (bends >= _RIGID * bends.max())
    hinges = (np.flatnonzero(is_hinge) + 1).tolist()
    knees = [index for index in hinges if _KNEE_RANGE[0] < shares[index] < _KNEE_RANGE[1] and index < len(joints) - 1]
    knee = knees[0] if knees else 1 + int(np.argmin(np.abs(shares[1:-1] - _KNEE)))
    ankles = [index for index in hinges if shares[index] > shares[knee] + 0.1]
    # A sprawling leg may bend again above its hip, and its foot is the bone that comes down.
    ends = skeleton.tails[list(joints), 2]
    ankles = [index for index in ankles if ends[index] < skeleton.heads[joints[0], 2]] or ankles
    ankle = ankles[0] if ankles else knee + 1 + int(np.argmin(np.abs(shares[knee + 1 :] - _ANKLE)))
    return joints[0], joints[knee], joints[ankle]


def up_to_hand(skeleton: Skeleton, joints: Sequence[int], twists: Array) -> tuple[int, ...]:
    """The chain without its fingers."""
    for index, share in enumerate(shares_along(skeleton, joints)):
        children = [child for child in skeleton.children[joints[index]] if not twists[child]]
        fingers = sum(bool(skeleton.children[child]) for child in children)
        is_fork = share > 1 - _HAND_SHARE and len(children) > 1
        if index >= 2 and (is_fork or (fingers > 2 and share > _HAND_SHARE)):
            return tuple(joints[: index + 1])
    return tuple(joints)


def arm_joints(
    skeleton: Skeleton, joints: Sequence[int], from_midline: Array, bending: Array | None
) -> tuple[int, ...]:
    """The shoulder, the elbow and the wrist, chosen by proportions. In a T-pose nothing else marks the collar bone."""
    if len(joints) == 3 and _lacks_hand(skeleton, joints, from_midline):
        return tuple(joints[1:])
    if len(joints) <= 3:
        return tuple(joints)
    along = distances_along(skeleton, joints) + 1e-9 * skeleton.size * np.arange(len(joints) + 1)
    swings = np.zeros(len(joints), bool) if bending is None else bending[list(joints)] > _BENDS
    has_fingers = len(skeleton.children[joints[-1]]) > 1

    def misfit(indices: tuple[int, ...]) -> float:
        shoulder, elbow, wrist = along[list(indices)]
        balance = abs(np.log((elbow - shoulder) / (wrist - elbow) / _UPPER_ARM))
        width = min(abs(from_midline[joints[indices[0]]] / (wrist - shoulder) - _SHOULDER_WIDTH), 0.3)
        left_over = 1 - (wrist - shoulder) / along[-1]
        # Twist bones exist, but are the rarer reading, and never swing.
        skipped = sum(1 + 4 * swings[index] for index in range(indices[0], indices[2]) if index not in indices)
        short_of_hand = (along[-2] - wrist) / (wrist - shoulder) * has_fingers
        return float(balance + 3 * width + 2 * left_over + 0.25 * skipped + 3 * short_of_hand)

    indices = np.unique(np.linspace(0, len(joints) - 1, 16).round().astype(int))  # a tentacle may have hundreds
    return tuple(joints[index] for index in min(combinations(indices.tolist(), 3), key=misfit))


def _lacks_hand(skeleton: Skeleton, joints: Sequence[int], from_midline: Array) -> bool:
    """Whether three bones are a collar bone, an upper arm and a forearm."""
    first, second, third = np.diff(distances_along(skeleton, joints))
    return bool(first < 0.7 * min(second, third) and from_midline[joints[0]] < _INBOARD * from_midline[joints[1]])
