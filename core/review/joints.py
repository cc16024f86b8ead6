"""Knees that bend backward, bones that are wrung round, and bones that come apart."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.skeleton import Motion
from .character import Character, local_turns
from .findings import Check, Finding
from .performance import Performance

BACKWARD = Check("joint_range", review=25, fail=50)  # degrees past straight, or past the examples
OVERTURNED = Check("joint_range", review=25, fail=60)  # degrees past the limits below, or past the examples
TORN = Check("joint_range", review=0.025, fail=0.4, keyed=0.2)  # leg lengths, beyond the examples

# A new gesture leaves the examples' ranges by 90°, so these are the limits of any body, not of this one.
_TWIST = 110
_SPINE_BEND = 90
_ANY_BEND = 165
_TWIST_DEFINED = 120  # degrees of bend, past which twist has no clear meaning
_CLEARLY_BENT = 0.15  # the sine of a bend whose direction can be trusted
_HURRIED, _MOST_HURRIED = 12, 32  # degrees in one frame, and how many such frames get a closer look
_ONE_WAY = 0.75  # how well a joint's bends must agree for it to count as a hinge


def _bends(motion: Motion, knee: tuple[int, ...]) -> tuple[Array, Array]:
    """The bend's axis times its sine, as the upper bone sees it, and its cosine."""
    upper, lower = rot.unit(np.diff(motion.positions[:, list(knee)], axis=1)).swapaxes(0, 1)
    return rot.unrotate(motion.rotations[:, knee[0]], rot.cross(upper, lower)), rot.dot(upper, lower)


def _backward(played: Performance, knee: tuple[int, ...]) -> Array:
    """(frames,) in degrees. With no example, the clip's own habit says which way is forward."""
    known = played.character.known
    shown, shown_cosines = _bends(known or played.motion, knee)
    bent = shown[rot.length(shown) > _CLEARLY_BENT]
    habit = rot.unit(bent).mean(axis=0) if len(bent) else np.zeros(3)
    if rot.length(habit) < (_ONE_WAY if known else _ONE_WAY / 3):
        return np.zeros(len(played))

    def past_straight(sines: Array, cosines: Array) -> Array:
        # A limb folded shut is not bent backward, whichever side of shut it is on.
        return np.degrees(np.arcsin(np.clip(-sines @ rot.unit(habit), -1, 1))) * (cosines > -0.5)

    allowed = max(0.0, past_straight(shown, shown_cosines).max()) if known else 0.0
    return past_straight(*_bends(played.motion, knee)) - allowed


def _twists_and_bends(character: Character, turns: Array) -> tuple[Array, Array]:
    """Each (frames, members), in degrees from the stance."""
    skeleton, members = character.skeleton, character.members
    axes = rot.unit(skeleton.tails[members] - skeleton.heads[members]).astype(np.float32)
    quaternions = rot.to_quaternion(turns)
    along = np.abs(rot.dot(quaternions[..., 1:], axes))
    twists = np.degrees(2 * np.arctan2(along, quaternions[..., 0]))
    bends = np.degrees(2 * np.arccos(np.minimum(np.hypot(along, quaternions[..., 0]), 1)))
    return twists * (bends < _TWIST_DEFINED), bends


def _limits(character: Character) -> tuple[Array, Array]:
    """Each member's greatest twist and bend."""
    bends = np.where(character.anatomy.sides[character.members], _ANY_BEND, _SPINE_BEND)
    twists = np.full(len(bends), _TWIST)
    if known := character.known:
        shown = _twists_and_bends(character, local_turns(character, known))
        twists, bends = np.maximum(twists, shown[0].max(axis=0)), np.maximum(bends, shown[1].max(axis=0))
    return twists, bends


def joint_range(played: Performance) -> Iterator[Finding]:
    character = played.character
    knees = [limb.part.main for limb in character.anatomy.limbs if len(limb.part.main) == 3]
    backward = np.array([_backward(played, knee) for knee in knees]).T
    for frames, angle, items in BACKWARD.stretches(backward, played.fps):
        bones = character.names([knees[item][1] for item in items])
        message = f'"{bones[0]}" bends the wrong way by {angle:.0f}°. Add an example that bends it.'
        yield BACKWARD.finding(angle, message, bones, frames)

    members = character.members
    judged = character.visible & (members != members[0])  # the hips may turn any way
    twists, bends = _twists_and_bends(character, played.local_turns)
    most_twist, most_bend = character.habit(_limits)
    for angles, limit, verb in ((twists, most_twist, "twisted"), (bends, most_bend, "bent")):
        for frames, excess, items in OVERTURNED.stretches((angles - limit) * judged, played.fps):
            bones = character.names(members[items])
            angle = angles[frames.worst, items[0]]
            message = f'"{bones[0]}" is {verb} {angle:.0f}° from how it stands. Check its pair\'s Rotation Offset.'
            yield OVERTURNED.finding(excess, message, bones, frames)


def _limb_joints(character: Character) -> list[int]:
    """Not past the wrist: a hand may drop what it holds."""
    return [joint for limb in character.limbs for joint in limb[1:]]


def _gaps(character: Character, motion: Motion) -> Array:
    """(frames, limb joints): how far each is from where the bone above it would carry it, in leg lengths."""
    skeleton, joints = character.skeleton, _limb_joints(character)
    parents = skeleton.parents[joints]
    carried = rot.rotate(motion.rotations[:, parents], skeleton.heads[joints] - skeleton.heads[parents])
    gaps = motion.positions[:, joints] - motion.positions[:, parents] - carried
    return rot.length(gaps) / character.anatomy.leg_length


def _usual_gaps(character: Character) -> Array:
    return _gaps(character, character.known or character.anatomy.standing).max(axis=0)


def hurried_frames(played: Performance) -> Array:
    """Where a foot that hangs from the root may leave its leg between two keys, by cutting across the leg's arc."""
    rotations = played.motion.rotations[:, played.character.skeleton.parents[_limb_joints(played.character)]]
    cosines = ((rotations[1:] * rotations[:-1]).sum(axis=(2, 3)).min(axis=1, initial=3) - 1) / 2
    fastest = np.argsort(cosines)[:_MOST_HURRIED]
    return np.sort(fastest[cosines[fastest] < np.cos(np.radians(_HURRIED))])


def torn_limbs(played: Performance) -> Iterator[Finding]:
    character, joints = played.character, _limb_joints(played.character)
    gaps = _gaps(character, played.motion) - character.habit(_usual_gaps)
    on_keys = gaps.copy()
    if played.halfway:
        keys, poses = played.halfway
        gaps[keys] = np.maximum(gaps[keys], _gaps(character, poses) - character.habit(_usual_gaps))
    for frames, gap, items in TORN.stretches(gaps, played.fps):
        bones = character.names(joints[item] for item in items)
        message = f'"{bones[0]}" is torn from its limb by {gap:.0%} of a leg\'s length'
        if gap > 2 * on_keys[frames.span].max():
            message += " between two frames. Bake at a higher frame rate, or parent it to the limb."
        else:
            message += ". Pair it too, and see that it is not excluded."
        yield TORN.finding(gap, message, bones, frames)
