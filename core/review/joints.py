"""Knees that bend backward, bones that are wrung round, and bones that come apart."""

from __future__ import annotations

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.skeleton import Motion
from .character import Character
from .clip import Clip, local_turns
from .findings import Check, Finding

BACKWARD = Check("joint_range", review=25, fail=50)  # degrees past straight, or past the examples
OVERTURNED = Check("joint_range", review=25, fail=60)  # degrees past the limits below, or past the examples
APART = Check("joint_range", review=0.08, fail=0.2)  # body sizes

# A new gesture leaves the examples' ranges by 90°, so these are the limits of any body, not of this one.
_TWIST = 110
_SPINE_BEND = 90
_ANY_BEND = 165
_TWIST_DEFINED = 120  # degrees of bend, past which twist has no clear meaning
_CLEARLY_BENT = 0.15  # the sine of a bend whose direction can be trusted
_ONE_WAY = 0.75  # how well a joint's bends must agree for it to count as a hinge


def _knee(character: Character, limb: list[int]) -> tuple[int, int, int] | None:
    """The knee or elbow with the joints either side of it: where the limb's two longest bones meet."""
    if len(limb) < 3:
        return None
    lengths = rot.length(np.diff(character.skeleton.heads[limb], axis=0))
    place = int(np.argmax(lengths[:-1] * lengths[1:]))
    return limb[place], limb[place + 1], limb[place + 2]


def _bends(motion: Motion, knee: tuple[int, int, int]) -> tuple[Array, Array]:
    """The bend's axis times its sine, as the upper bone sees it, and its cosine."""
    upper, lower = rot.unit(np.diff(motion.positions[:, list(knee)], axis=1)).swapaxes(0, 1)
    return rot.unrotate(motion.rotations[:, knee[0]], rot.cross(upper, lower)), rot.dot(upper, lower)


def _backward(clip: Clip, knee: tuple[int, int, int]) -> Array:
    """(frames,) in degrees. With no example, the clip's own habit says which way is forward."""
    known = clip.character.known
    shown, shown_cosines = _bends(known or clip.motion, knee)
    bent = shown[rot.length(shown) > _CLEARLY_BENT]
    habit = rot.unit(bent).mean(axis=0) if len(bent) else np.zeros(3)
    if rot.length(habit) < (_ONE_WAY if known else _ONE_WAY / 3):
        return np.zeros(len(clip))

    def past_straight(sines: Array, cosines: Array) -> Array:
        # A limb folded shut is not bent backward, whichever side of shut it is on.
        return np.degrees(np.arcsin(np.clip(-sines @ rot.unit(habit), -1, 1))) * (cosines > -0.5)

    allowed = max(0.0, past_straight(shown, shown_cosines).max()) if known else 0.0
    return past_straight(*_bends(clip.motion, knee)) - allowed


def _twists_and_bends(character: Character, turns: Array) -> tuple[Array, Array]:
    """Each (frames, members), in degrees from rest."""
    skeleton, members = character.skeleton, character.members
    child = character.anatomy.main_child[members]
    ends = np.where((child >= 0)[:, None], skeleton.heads[child], skeleton.tails[members])
    axes = rot.unit(ends - skeleton.heads[members]).astype(np.float32)
    quaternions = rot.to_quaternion(turns)
    along = np.abs(rot.dot(quaternions[..., 1:], axes))
    twists = np.degrees(2 * np.arctan2(along, quaternions[..., 0]))
    bends = np.degrees(2 * np.arccos(np.minimum(np.hypot(along, quaternions[..., 0]), 1)))
    return twists * (bends < _TWIST_DEFINED), bends


def _gaps(character: Character, motion: Motion) -> Array:
    """(frames, members): how far each joint is from where its parent would carry it, in body sizes."""
    skeleton, members = character.skeleton, character.members
    parents = skeleton.parents[members]
    lengths = rot.length(motion.positions[:, members] - motion.positions[:, parents])
    return np.abs(lengths - rot.length(skeleton.heads[members] - skeleton.heads[parents])) / skeleton.size


_LIMITS: WeakKeyDictionary[Character, tuple[Array, Array, Array]] = WeakKeyDictionary()


def _limits(character: Character) -> tuple[Array, Array, Array]:
    """Each member's greatest twist, bend and gap. Kept, since a batch asks for every clip."""
    if character not in _LIMITS:
        on_midline = character.anatomy.sides[character.members] == 0
        limits = [np.full(len(on_midline), _TWIST), np.where(on_midline, _SPINE_BEND, _ANY_BEND), 0.0 * on_midline]
        if known := character.known:
            shown = (*_twists_and_bends(character, local_turns(character, known)), _gaps(character, known))
            limits = [np.maximum(limit, values.max(axis=0)) for limit, values in zip(limits, shown, strict=True)]
        _LIMITS[character] = limits[0], limits[1], limits[2]
    return _LIMITS[character]


def joint_range(clip: Clip) -> Iterator[Finding]:
    character = clip.character
    knees = [knee for limb in character.limbs if (knee := _knee(character, limb))]
    backward = np.array([_backward(clip, knee) for knee in knees]).T
    for frames, angle, items in BACKWARD.stretches(backward, clip.fps):
        bones = character.names([knees[item][1] for item in items])
        yield BACKWARD.finding(angle, f'"{bones[0]}" bends the wrong way by {angle:.0f}°.', bones, frames)

    members = character.members
    judged = character.visible & (members != members[0])  # the hips may turn any way
    twists, bends = _twists_and_bends(character, clip.local_turns)
    most_twist, most_bend, most_gap = _limits(character)
    for angles, limit, verb in ((twists, most_twist, "twisted"), (bends, most_bend, "bent")):
        for frames, excess, items in OVERTURNED.stretches((angles - limit) * judged, clip.fps):
            bones = character.names(members[items])
            message = f'"{bones[0]}" is {verb} {angles[frames.worst, items[0]]:.0f}° from its rest pose.'
            yield OVERTURNED.finding(excess, message, bones, frames)

    # Not past the wrist: a hand may drop what it holds.
    in_limbs = np.isin(
        members, [j for leg in character.anatomy.legs for j in leg.joints[1:]] + [j for k in knees for j in k[1:]]
    )
    for frames, gap, items in APART.stretches((_gaps(character, clip.motion) - most_gap) * in_limbs, clip.fps):
        bones = character.names(members[items])
        yield APART.finding(gap, f'"{bones[0]}" is pulled {gap:.0%} of the body\'s size out of place.', bones, frames)
