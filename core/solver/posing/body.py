"""The target made ready to be posed: its puppet, and an IK chain for each leg and each paired limb."""

from __future__ import annotations

from collections.abc import Mapping as Lookup
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...anatomy.anatomy import UP, onward
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion.clip import Character
from ..channels.limits import Limits
from ..goals.limbs import Span, length_below
from ..goals.mapping import Mapping
from ..matching.library import Library
from .freedom import FIXED, Habit, freedoms
from .ik import Chain, Chains
from .pose import Pose, Puppet, build_puppet

_SPRAWLED = 0.75  # a leg whose foot is below its hip by less than this share of its span has no ankle
_LIMB_DAMPING = 0.012
_SPINE_DAMPING = 0.12  # a spine is nearly straight, and would buckle to bring its tip a little nearer
_LEVER = 0.7  # a limb that goes on for this much beyond its pairs, as a wing does, must not whip that part about
_GIRTH = 0.15  # in leg lengths: a spine lying down is this far above the floor
_LONGEST_TRUNK = 10  # joints: beyond them come a face or hair
_LONGEST_TOE = 0.2  # in leg lengths: an importer only guesses a last bone's length
_BROADEST = 1.9  # times a shoulder's distance from the spine
_CLEAR = 0.06  # in leg lengths: a hand or a tail this near the floor starts to be held off it
_CRAWLS = 0.03  # in body sizes: how little the lowest joint of a body on the floor rises and falls
_HABIT_ROWS = 1500  # of the examples are enough to learn a joint's ways


@dataclass(frozen=True, eq=False)
class Body:
    puppet: Puppet
    hips: int  # its place
    linked: Array  # the places of the paired joints
    steadied: Array  # the places of an unpaired spine and tail on hips that follow
    levers: Array  # the places at which a long unpaired part goes on from a paired limb
    fixed: frozenset[int]  # the joints that no channel can turn
    girths: dict[int, tuple[int, float]]  # by limb: the place of the chest that it hangs from, and how near it comes
    extremities: dict[int, tuple[Array, float]]  # by limb: from its end to its very tip, and how low that may go
    trunk: Array  # the places from the hips to the head
    trunk_floors: Array  # how low each may go
    belly: Array  # the places of a body that has no limbs and keeps to the floor; empty for any other
    local: Array  # (rows, places, 3, 3), of the library
    offsets: Array  # (rows, places, 3)
    waves: tuple[tuple[list[int], Chains], ...]  # the limbs that are not legs, those that carry others first
    legs: Chains | None  # down to the ankle, where there is one
    has_ankle: Array  # (legs,) bool
    closest: Array  # (legs,): how near under its hip a sprawling leg's foot may come
    feet: Array  # (legs,) places
    soles: Array  # (legs, 3): from that joint to the point that the leg stands on
    toes: Array  # (legs, 3): the last bone, where it goes on beyond that point
    toe_floors: Array  # (legs,): how low the end of that comes in the examples
    leg_places: tuple[Array, ...]

    @cached_property
    def on_hips(self) -> Array:
        """(places,) bool: off for a prop with a root of its own."""
        carried = np.arange(len(self.puppet.joints) + 1) == self.hips
        for places in self.puppet.levels:
            carried[places] |= carried[self.puppet.parents[places]]
        return carried

    def shift(self, pose: Pose, moves: Array) -> None:
        pose.offsets[:, self.hips] += moves
        pose.points += np.multiply(rot.by_frame(moves)[:, None], self.on_hips[:, None], order="F")

    def foot_points(self, pose: Pose) -> Array:
        return pose.ends(self.feet, self.soles)


def build_body(mapping: Mapping, library: Library, limits: Lookup[int, Limits], fixed: frozenset[int]) -> Body:
    """`limits` and the `fixed` joints are by joint."""
    target, skeleton = mapping.target, mapping.target.skeleton
    legs = [Span(leg.joints, leg.on_tail) for leg in target.anatomy.legs]
    spans = legs + [limb.target for limb in mapping.limbs]
    linked, hips = [link.target for link in mapping.links], target.anatomy.body
    loose = [
        j for j in skeleton.children[hips] if not target.anatomy.sides[j] and not set(skeleton.subtree(j)) & set(linked)
    ]
    loose = [
        j for j in loose if hips in linked and not library.is_rest_pose and j not in limits and skeleton.children[j]
    ]
    trunk = _trunk(target) if hips in linked else [hips]
    belly = _belly(library)
    puppet = build_puppet(target, [span.joints[-1] for span in spans] + linked + loose + trunk + belly)
    floor = library.floors.min() if legs else -np.inf
    local, offsets = puppet.rows(library)
    neutral, usual_offsets = library.usual_turns(local), library.usual(offsets)
    sparse = slice(None, None, -(-len(local) // _HABIT_ROWS))
    turns = rot.to_vector(rot.compose(rot.inverse(neutral), local[sparse]))
    played = Pose(puppet, local[sparse], offsets[sparse])
    played.update()
    paired = {link.target for link in mapping.links if link.paired}

    led = {link.target for link in mapping.links if link.paired or link.limb >= 0}

    knees = [_knee(target, leg) for leg in legs if len(legs) == 2]

    def chain(span: Span) -> Chain:
        joints = span.joints if span.on_tail else span.joints[:-1]
        places, end = puppet.places[list(joints)], int(puppet.places[span.joints[-1]])
        bones = [*usual_offsets[places[1:]], span.reach(skeleton) if span.on_tail else usual_offsets[end]]
        habits = [
            Habit(
                neutral[place],
                turns[:, place],
                bones[n - 1] if n and target.anatomy.sides[joint] else None,
                bones[n],
                joint in paired,
                joint in led,
                limits.get(joint),
                target.anatomy.left if joint in knees else None,
            )
            for n, (joint, place) in enumerate(zip(joints, places, strict=True))
        ]
        free = freedoms(habits, not library.is_rest_pose)
        free = [FIXED if joint in fixed else own for joint, own in zip(joints, free, strict=True)]
        tips = played.ends(np.array([end]), span.reach(skeleton)[None])[:, 0]
        seen = float(rot.length(tips - played.points[:, places[0]]).max())
        whole = max(float(rot.length(np.array(bones)).sum()), seen, 1e-6 * skeleton.size)
        longest = whole * 0.998 if sum(own.give.any() for own in free) < 3 else seen + 0.8 * (whole - seen)
        easy = min(seen + 0.6 * (longest - seen), 0.993 * longest)
        damping = _LIMB_DAMPING
        if not target.anatomy.sides[joints[-1]]:
            easy, longest, damping = 0.0, (seen + whole) / 2, _SPINE_DAMPING
        return Chain(tuple(places.tolist()), end, span.reach(skeleton), tuple(free), easy, longest, damping)

    shanks = [_to_ankle(library, number, span, limits) for number, span in enumerate(legs)]
    arms = {n: limb.target for n, limb in enumerate(mapping.limbs) if limb.leg < 0 and limb.bends}
    carried = {
        n: sum(other.joints[0] in skeleton.lineage(span.joints[0])[:-1] for other in arms.values())
        for n, span in arms.items()
    }
    groups = [[n for n in arms if carried[n] == depth] for depth in sorted(set(carried.values()))]
    return Body(
        puppet,
        int(puppet.places[target.anatomy.body]),
        puppet.places[sorted(paired)],
        puppet.places[loose],
        puppet.places[[span.joints[-1] for span in arms.values() if _is_lever(target, span)]],
        fixed,
        {n: _girth(target, puppet, played, span) for n, span in arms.items() if _has_girth(mapping, library, span)},
        {n: _extremity(library, span) for n, span in arms.items() if library.grounded.any() and not mapping.twins},
        puppet.places[trunk],
        np.minimum(played.points[:, puppet.places[trunk], 2].min(axis=0), floor + _GIRTH * target.unit),
        puppet.places[belly],
        local,
        offsets,
        tuple((group, Chains([chain(arms[n]) for n in group])) for group in groups),
        Chains([chain(span) for span in shanks]) if legs else None,
        np.array([not span.on_tail for span in shanks], bool),
        np.array([_closest(library, number, span) for number, span in enumerate(legs)], np.float32),
        puppet.places[[span.joints[-1] for span in legs]],
        np.array([span.reach(skeleton) for span in legs], np.float32).reshape(-1, 3),
        *_toes(library, legs),
        tuple(puppet.places[list(span.joints)] for span in legs),
    )


def _knee(target: Character, leg: Span) -> int:
    """The joint nearest half-way down."""
    heights = leg.rest_points(target.skeleton)[:, 2]
    return leg.joints[int(np.abs(heights[: len(leg.joints)] - (heights[0] + heights[-1]) / 2).argmin())]


def _trunk(target: Character) -> list[int]:
    """From the hips to the joint on the midline that is farthest ahead and above."""
    skeleton, anatomy = target.skeleton, target.anatomy
    midline = [joint for joint in skeleton.subtree(anatomy.body) if joint == anatomy.body or not anatomy.sides[joint]]
    line = skeleton.lineage(max(midline, key=lambda joint: skeleton.heads[joint] @ (anatomy.forward + UP)))
    return line[line.index(anatomy.body) :][:_LONGEST_TRUNK]


def _belly(library: Library) -> list[int]:
    skeleton, anatomy = library.character.skeleton, library.character.anatomy
    if anatomy.has_limbs or library.is_rest_pose:
        return []
    joints = skeleton.subtree(anatomy.body)
    lows = np.percentile(library.points(joints)[..., 2].min(axis=1), [10, 75])
    return joints if np.ptp(lows) < _CRAWLS * skeleton.size else []


def _has_girth(mapping: Mapping, library: Library, span: Span) -> bool:
    target = mapping.target
    on_trunk = target.anatomy.body in target.skeleton.lineage(span.joints[0])
    return bool(on_trunk and target.anatomy.sides[span.joints[0]] and not (mapping.twins or library.is_rest_pose))


def _girth(target: Character, puppet: Puppet, played: Pose, span: Span) -> tuple[int, float]:
    """The examples keep a hand out of the body, so the body is about as thick as the hand is ever near."""
    line = target.skeleton.lineage(span.joints[0])
    chest = int(
        puppet.places[max([target.anatomy.body, *(joint for joint in line if not target.anatomy.sides[joint])])]
    )
    hips, base, end = puppet.places[[target.anatomy.body, span.joints[0], span.joints[-1]]]
    tip = played.ends(np.array([end]), span.reach(target.skeleton)[None])[:, 0]
    nearest, shoulder = (rot.length(from_trunk(played, hips, chest, at)).min() for at in (tip, played.points[:, base]))
    return chest, float(min(0.9 * nearest, _BROADEST * shoulder))


def _extremity(library: Library, span: Span) -> tuple[Array, float]:
    skeleton, end = library.character.skeleton, span.joints[-1]
    last = onward(library.character.anatomy.main_child, end)[-1]
    beyond, turns = skeleton.heads[last] - skeleton.heads[end], library.turns([end])[:, 0]
    tips = library.points([end])[:, 0] + rot.rotate(turns, span.reach(skeleton))
    lowest = (tips[:, 2] + np.minimum(rot.rotate(turns, beyond)[:, 2], 0))[library.grounded].min()
    return beyond, float(min(lowest, library.floors.min() + _CLEAR * library.character.unit))


def from_trunk(pose: Pose, hips: int, chest: int, points: Array) -> Array:
    """(frames, 3): to the points, from the nearest place on the line between hips and chest."""
    line, ways = pose.points[:, chest] - pose.points[:, hips], points - pose.points[:, hips]
    return ways - line * np.clip(rot.dot(ways, line) / np.maximum(rot.dot(line, line), 1e-20), 0, 1)[:, None]


def _is_lever(target: Character, span: Span) -> bool:
    end = span.joints[-1]
    is_long = length_below(target, end) > _LEVER * span.length(target.skeleton)
    return bool(is_long and target.anatomy.sides[end] and not span.on_tail)


def _toes(library: Library, legs: list[Span]) -> tuple[Array, Array]:
    skeleton, ends = library.character.skeleton, [leg.joints[-1] for leg in legs]
    toes = (skeleton.tails - skeleton.heads)[ends] * np.array([not leg.on_tail for leg in legs], bool)[:, None]
    toes = rot.unit(toes) * np.minimum(rot.length(toes), _LONGEST_TOE * library.character.unit)[:, None]
    heights = (library.feet + rot.rotate(library.turns(ends), toes))[..., 2] - library.feet[..., 2]
    lows = [
        np.percentile(heights[down, n], 10) if down.any() else toes[n, 2] for n, down in enumerate(library.contacts.T)
    ]
    return toes, library.floors + np.minimum(np.array(lows, np.float32), toes[:, 2])


def _closest(library: Library, number: int, leg: Span) -> float:
    spans = library.points(leg.joints[:1])[:, 0] - library.feet[:, number]
    return float(rot.length(spans[:, :2]).min()) * bool(rot.unit(library.usual(spans))[2] < _SPRAWLED)


def _to_ankle(library: Library, number: int, leg: Span, limits: Lookup[int, Limits]) -> Span:
    skeleton = library.character.skeleton
    ankle = leg.ankle(skeleton)
    if ankle >= len(leg.joints) or leg.joints[ankle] in limits or _closest(library, number, leg):
        return leg
    return Span(leg.joints[: ankle + 1], False)
