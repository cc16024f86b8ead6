"""A hand's thumb and fingers, by their places on it."""

from __future__ import annotations

import numpy as np

from ..maths import rotation as rot
from ..rig.roles import Role
from .anatomy import Anatomy, PartKind, onward

KNUCKLES = 3
_IN_PALM = 0.5  # a first bone that starts this much nearer the wrist than it ends is a metacarpal
_OPPOSED = 0.25  # a thumb's score for standing apart exceeds this

Digit = list[int]


def thumb_and_fingers(body: Anatomy, side: int) -> tuple[Digit, list[Digit]]:
    """The thumb, which may be empty, and the fingers from the index on. Each is its knuckles."""
    if not (arms := body.all(PartKind.ARM, side)):
        return [], []
    skeleton, wrist = body.skeleton, arms[0].joints[-1]
    digits = _digits(body, wrist)
    if len(digits) < 2:
        return [], []
    tips = np.array([skeleton.heads[digit[-1]] - skeleton.heads[wrist] for digit in digits])
    ways, lengths = rot.unit(tips), rot.length(tips)
    others = rot.unit(ways.sum(axis=0) - ways)
    apart = rot.length(ways - others) + 1 - lengths / lengths.max()
    named = [n for n, digit in enumerate(digits) if Role("thumb", side) in (body.roles[joint] for joint in digit)]
    has_names = any(body.roles[joint] for digit in digits for joint in digit)
    is_opposed = not has_names and apart.max() > np.median(apart) + _OPPOSED / 2 and apart.max() > _OPPOSED
    thumb = named[0] if named else int(apart.argmax()) if is_opposed else None
    rest = [n for n in range(len(digits)) if n != thumb]
    # With no thumb, the index is in front, as it is on a hand that hangs or is held out palm down.
    toward = body.forward if thumb is None else ways[thumb] - others[thumb]
    spread, along = tips[rest] - tips[rest].mean(axis=0), rot.unit(tips[rest].mean(axis=0))
    across = np.linalg.svd(spread - np.outer(spread @ along, along))[2][0]
    rest.sort(key=lambda n: -float(tips[n] @ across) * np.sign(across @ toward))
    return [] if thumb is None else digits[thumb][:KNUCKLES], [_knuckles(body, wrist, digits[n]) for n in rest]


def _digits(body: Anatomy, wrist: int) -> list[Digit]:
    """The unbranched chains at the ends of the hand. A socket is one bone, and no finger."""
    skeleton = body.skeleton
    members = [joint for joint in skeleton.subtree(wrist)[1:] if not body.dress[joint]]
    forks = {wrist, *(j for j in members if sum(bool(skeleton.children[c]) for c in skeleton.children[j]) > 1)}
    chains = [onward(body.main_child, joint) for joint in members if skeleton.parents[joint] in forks]
    return [chain for chain in chains if len(chain) > 1 and forks.isdisjoint(chain)]


def _knuckles(body: Anatomy, wrist: int, finger: Digit) -> Digit:
    first, second = rot.length(body.skeleton.heads[finger[:2]] - body.skeleton.heads[wrist])
    return finger[len(finger) > KNUCKLES and bool(first < _IN_PALM * second) :][:KNUCKLES]
