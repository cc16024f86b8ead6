"""Knees that bend backward, bones that turn too far, and bones that come apart."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.skeleton import Motion, Skeleton
from . import limits
from .character import Character, local_turns, step_cosines
from .findings import Finding
from .performance import Performance

_MOST_HURRIED = 32  # frames that are sampled again between keys


def _bends(motion: Motion, knee: tuple[int, ...]) -> tuple[Array, Array]:
    """By frame: the bend's axis times its sine, in the upper bone's space, and the bend's cosine."""
    upper, lower = rot.unit(np.diff(motion.positions[:, list(knee)], axis=1)).swapaxes(0, 1)
    return rot.unrotate(motion.rotations[:, knee[0]], rot.cross(upper, lower)), rot.dot(upper, lower)


def _backward(played: Performance, knee: tuple[int, ...]) -> Array:
    """(frames,): degrees past straight. The examples show which way the knee bends, or else the clip itself does."""
    examples = played.character.example_poses
    shown, shown_cosines = _bends(examples or played.motion, knee)
    bent = shown[rot.length(shown) > np.sin(np.radians(limits.CLEAR_BEND))]
    hinge = rot.unit(bent).mean(axis=0) if len(bent) else np.zeros(3)
    if rot.length(hinge) < (limits.HINGE_AGREEMENT if examples else limits.HINGE_AGREEMENT / 3):
        return np.zeros(len(played))

    def past_straight(sines: Array, cosines: Array) -> Array:
        # A limb folded shut is not bent backward, whichever side of shut it is on.
        return np.degrees(np.arcsin(np.clip(-sines @ rot.unit(hinge), -1, 1))) * (cosines > -0.5)

    allowed = max(0.0, past_straight(shown, shown_cosines).max()) if examples else 0.0
    return past_straight(*_bends(played.motion, knee)) - allowed


def _twists_and_bends(skeleton: Skeleton, joints: Array, turns: Array) -> tuple[Array, Array]:
    """The swing-twist decomposition of these joints' local rotations: each (frames, joints), in degrees."""
    axes = rot.unit(skeleton.tails[joints] - skeleton.heads[joints]).astype(np.float32)
    quaternions = rot.to_quaternion(turns)
    along = np.abs(rot.dot(quaternions[..., 1:], axes))
    twists = np.degrees(2 * np.arctan2(along, quaternions[..., 0]))
    bends = np.degrees(2 * np.arccos(np.minimum(np.hypot(along, quaternions[..., 0]), 1)))
    return twists * (bends < limits.CLEAR_TWIST), bends


def _ranges(character: Character) -> tuple[Array, Array]:
    """Each member's greatest twist and bend."""
    bends = np.where(character.anatomy.sides[character.members], limits.MOST_BEND, limits.MOST_SPINE_BEND)
    twists = np.full(len(bends), limits.MOST_TWIST)
    if examples := character.example_poses:
        shown = _twists_and_bends(character.skeleton, character.members, local_turns(character, examples))
        twists, bends = np.maximum(twists, shown[0].max(axis=0)), np.maximum(bends, shown[1].max(axis=0))
    return twists, bends


def bent_backward(played: Performance) -> Iterator[Finding]:
    character = played.character
    knees = [limb.part.main for limb in character.anatomy.limbs if len(limb.part.main) == 3]
    backward = np.array([_backward(played, knee) for knee in knees]).T
    for frames, angle, items in limits.BENT_BACKWARD.stretches(backward, played.fps):
        bones = character.names([knees[item][1] for item in items])
        message = f'"{bones[0]}" bends the wrong way by {angle:.0f}°. Add an example that bends it.'
        yield limits.BENT_BACKWARD.finding(angle, message, bones, frames)


def out_of_range(played: Performance) -> Iterator[Finding]:
    character, turns = played.character, played.local_turns
    # Neither twist nor bend can exceed the whole angle, which the trace gives cheaply. The hips may turn any way.
    is_far = (np.einsum("fjaa->fj", turns).min(axis=0) - 1) / 2 < np.cos(np.radians(limits.MOST_SPINE_BEND))
    if not len(suspects := 1 + np.flatnonzero((is_far & character.visible)[1:])):
        return
    joints = character.members[suspects]
    found = _twists_and_bends(character.skeleton, joints, turns[:, suspects])
    for angles, most, verb in zip(found, character.cached(_ranges), ("twisted", "bent"), strict=True):
        for frames, excess, items in limits.OUT_OF_RANGE.stretches(angles - most[suspects], played.fps):
            bones = character.names(joints[items])
            angle = angles[frames.worst, items[0]]
            message = f'"{bones[0]}" is {verb} {angle:.0f}° from how it stands. Check its pair\'s Rotation Offset.'
            yield limits.OUT_OF_RANGE.finding(excess, message, bones, frames)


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
    return _gaps(character, character.example_poses or character.anatomy.standing).max(axis=0)


def hurried_frames(played: Performance) -> Array:
    """The frames after which a limb turns fastest.

    A foot that is parented to the root moves in a straight line between keys while its leg swings in an arc, so the
    two can come apart there.
    """
    rotations = played.motion.rotations[:, played.character.skeleton.parents[_limb_joints(played.character)]]
    cosines = step_cosines(rotations).min(axis=1, initial=1)
    fastest = np.argsort(cosines)[:_MOST_HURRIED]
    return np.sort(fastest[cosines[fastest] < np.cos(np.radians(limits.FAST_TURN))])


def torn_limbs(played: Performance) -> Iterator[Finding]:
    character, joints = played.character, _limb_joints(played.character)
    gaps = _gaps(character, played.motion) - character.cached(_usual_gaps)
    on_keys = gaps.copy()
    if played.halfway:
        keys, poses = played.halfway
        gaps[keys] = np.maximum(gaps[keys], _gaps(character, poses) - character.cached(_usual_gaps))
    for frames, gap, items in limits.TORN.stretches(gaps, played.fps):
        bones = character.names(joints[item] for item in items)
        message = f'"{bones[0]}" is torn from its limb by {gap:.0%} of a leg\'s length'
        if gap > 2 * on_keys[frames.span].max():
            message += " between two frames. Bake at a higher frame rate, or parent it to the limb."
        else:
            message += ". Pair it too, and see that it is not excluded."
        yield limits.TORN.finding(gap, message, bones, frames)
