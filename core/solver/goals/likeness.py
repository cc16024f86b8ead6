"""Whether two skeletons are built alike, and if so how one's rest pose turns into the other's."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion.clip import Character
from ...settings import Pair
from .limbs import Limb, Link, Span, pair_above, route

_SAME_PROPORTIONS = 1.04
_BENT = np.sin(np.radians(12))
_SAME_TRUNK = np.radians(25)
_SAME_BONE = np.radians(22)
_SAME_ARM = np.radians(35)  # rest poses hold the elbows more or less bent


def alignment(source: Character, target: Character) -> Array:
    """(3, 3): turns the source's rest pose to face as the target's does."""
    return rot.about_z(target.anatomy.yaw - source.anatomy.yaw)


def are_twins(source: Character, target: Character, pairs: Sequence[Pair]) -> bool:
    """Whether the paired parts are one skeleton, at any size and in any rest pose."""
    by_target = {pair.target: pair for pair in pairs}
    hips = Pair(source.anatomy.body, target.anatomy.body)
    lengths = []
    for pair in pairs:
        above = pair_above(target, by_target, pair.target) or hips
        lines = route(source.skeleton, above.source, pair.source), route(target.skeleton, above.target, pair.target)
        if len(lines[0]) != len(lines[1]):
            return False
        if len(lines[0]) > 1:
            steps = [np.diff(c.skeleton.heads[line], axis=0) for c, line in zip((source, target), lines, strict=True)]
            lengths += list(zip(rot.length(steps[0]), rot.length(steps[1]), strict=True))
    ratios = [own / its for its, own in lengths if own > 0.01 * target.skeleton.size and its > 0]
    distinct = {round(float(own / target.skeleton.size), 3) for _, own in lengths} - {0.0}
    return len(distinct) > 1 and bool(ratios) and bool(max(ratios) < _SAME_PROPORTIONS * min(ratios))


def _angle(a: Array, b: Array) -> float:
    return float(np.arccos(np.clip(rot.dot(rot.unit(a), rot.unit(b)), -1, 1)))


def _trunk(character: Character) -> Array:
    """The way from the hips to the middle of the body that is neither leg nor tail."""
    skeleton, anatomy = character.skeleton, character.anatomy
    legs = {joint for leg in anatomy.legs for joint in skeleton.lineage(leg.joints[0])[-2:]}
    forks = [
        joint
        for joint in skeleton.subtree(anatomy.body)
        if not anatomy.sides[joint] and any(anatomy.sides[child] for child in skeleton.children[joint])
    ]
    chosen = [joint for joint in forks if joint not in legs] or forks or [anatomy.body]
    return skeleton.heads[chosen].mean(axis=0) - skeleton.heads[anatomy.body]


def are_similar(source: Character, target: Character) -> bool:
    """Whether both have the same body plan."""
    trunks = alignment(source, target) @ _trunk(source), _trunk(target)
    return len(source.anatomy.legs) == len(target.anatomy.legs) and _angle(*trunks) < _SAME_TRUNK


def _halves(character: Character, span: Span, end: int) -> Array:
    """(2, 3): the span's two main parts, down to `end`."""
    points = span.rest_points(character.skeleton)
    if end in span.joints[2:]:
        points = points[: span.joints.index(end) + 1]
    along = np.concatenate([[0], rot.length(np.diff(points, axis=0)).cumsum()])
    middle = [np.interp(along[-1] / 2, along, column) for column in points.T]
    return np.diff([points[0], middle, points[-1]], axis=0)


def is_alike(source: Character, target: Character, limb: Limb) -> bool:
    """Of a limb on similar bodies: whether pointing its bones as the source's point will look right."""
    its = _halves(source, limb.source, limb.pairs[-1].source) @ alignment(source, target).T
    own = _halves(target, limb.target, limb.pairs[-1].target)
    if limb.leg >= 0 and limb.source_leg < 0:
        return False
    if limb.leg >= 0:
        # Some rest poses stand with their feet apart, which says nothing about how the legs are built.
        side_on = (halves - np.outer(halves @ target.anatomy.left, target.anatomy.left) for halves in (its, own))
        return max(map(_angle, its, own)) < _SAME_BONE or (
            max(map(_angle, *side_on)) < _SAME_BONE and max(map(_angle, its, own)) < _SAME_ARM
        )
    if not target.anatomy.sides[limb.pairs[0].target]:
        return max(map(_angle, its, own)) < _SAME_BONE
    if target.anatomy.sides[target.skeleton.parents[limb.target.joints[0]]] and len(limb.pairs) < 5:
        above = Span(tuple(target.skeleton.lineage(limb.target.joints[0])[-3:]), False)
        if target.anatomy.sides[above.joints[0]] and limb.target.length(target.skeleton) < target.unit / 3:
            return True  # fingers point anywhere
    # A T-pose and an A-pose differ by a turn about the forward axis.
    ahead = np.arcsin(np.clip(rot.unit(np.array([its, own])) @ target.anatomy.forward, -1, 1))
    return bool(np.abs(ahead[0] - ahead[1]).max() < _SAME_ARM)


def rest_turns(
    source: Character, target: Character, links: Sequence[Link], exact: bool, bend_axis: Callable[[int], Array]
) -> Array:
    """(links, 3, 3): turns each target bone's rest pose into its source's.

    Spines, feet and heads are drawn differently from rig to rig though they stand for the same pose. So only the
    long bones of limbs are pointed alike, unless `exact`.
    """
    align = alignment(source, target)
    by_target = {link.target: link for link in links}
    below: dict[int, list[Link]] = {link.target: [] for link in links}
    parents = {}
    for link in links:
        above = [joint for joint in target.skeleton.lineage(link.target)[:-1] if joint in by_target]
        parents[link.target] = above[-1] if above else -1
        if above and (not exact or target.skeleton.parents[link.target] == above[-1]):
            below[above[-1]].append(link)
    turns = {-1: rot.IDENTITY}
    for link in links:
        turn = turns[parents[link.target]]
        if not link.paired and target.anatomy.sides[link.target] and not source.anatomy.sides[link.source]:
            turns[link.target] = turn  # a collarbone that the source lacks turns with its chest, but points its own way
            continue
        its, own = _bone_vectors(source, target, link, below[link.target] if exact else [], exact)
        on_leg = any(link.target in leg.joints for leg in target.anatomy.legs)
        if (
            len(own) == 1
            and target.anatomy.sides[link.target]
            and (exact or (_is_long_bone(target, link) and not on_leg))
        ):
            # In a rest pose taken from an action, a bent elbow shows how its upper arm is twisted. Two creatures' legs
            # just bend different ways.
            bends = _rest_bend(source, link.source), _rest_bend(target, link.target)
            if rot.length(bends[0]) > rot.length(bends[1]) + _BENT and target.anatomy.main_child[link.target] >= 0:
                normal = bend_axis(link.target)
                if min(rot.length(bends[0]), rot.length(normal)) > _BENT:
                    its, own = np.stack([its[0], bends[0]]), np.stack([own[0], normal])
        its = its @ align.T
        if len(own) > 1 and np.linalg.svd(rot.unit(own), compute_uv=False)[1] > 0.2:
            turn = rot.average((rot.unit(its).T @ rot.unit(own))[None])
        elif not exact and not _is_long_bone(target, link):
            turn = turn if target.anatomy.sides[link.target] and not on_leg else rot.IDENTITY
        elif len(own):
            turn = rot.between(turn @ own[0], its[0]) @ turn
        turns[link.target] = turn
    return np.array([turns[link.target] for link in links], np.float32).reshape(-1, 3, 3)


def bone_vector(character: Character, joint: int) -> Array:
    skeleton, child = character.skeleton, character.anatomy.main_child[joint]
    return (skeleton.heads[child] if child >= 0 else skeleton.tails[joint]) - skeleton.heads[joint]


def _rest_bend(character: Character, joint: int) -> Array:
    """The normal of the bend at the end of this bone, as long as its sine."""
    if (child := int(character.anatomy.main_child[joint])) < 0:
        return np.zeros(3)
    return rot.cross(rot.unit(bone_vector(character, joint)), rot.unit(bone_vector(character, child)))


def _bone_vectors(source: Character, target: Character, link: Link, children: Sequence[Link], exact: bool) -> Array:
    """(2, n, 3): matching directions that the source's and the target's bone carry."""
    ends = [(child.source, child.target) for child in children]
    main = int(source.anatomy.main_child[link.source]), int(target.anatomy.main_child[link.target])
    if not ends and min(main) >= 0:
        ends = [main]
    its, own = source.skeleton, target.skeleton
    vectors = [(its.heads[a] - its.heads[link.source], own.heads[b] - own.heads[link.target]) for a, b in ends]
    if not ends and (exact or max(main) >= 0):
        vectors = [(its.tails[link.source] - its.heads[link.source], own.tails[link.target] - own.heads[link.target])]
    usable = [(a, b) for a, b in vectors if rot.length(a) > 1e-3 * its.size and rot.length(b) > 1e-3 * own.size]
    return np.array(usable, np.float32).reshape(-1, 2, 3).swapaxes(0, 1)


def _is_long_bone(target: Character, link: Link) -> bool:
    skeleton, anatomy, joint = target.skeleton, target.anatomy, link.target
    child = int(anatomy.main_child[joint])
    if not anatomy.sides[joint] or child < 0:
        return False
    bone = skeleton.heads[child] - skeleton.heads[joint]
    for leg in anatomy.legs:
        if joint in skeleton.lineage(leg.joints[-1]):
            return joint in leg.joints and bool(rot.length(bone) > 0.3 * leg.length or -rot.unit(bone)[2] > 0.95)
    is_collar = not anatomy.sides[skeleton.parents[joint]] and anatomy.main_child[child] >= 0
    if is_collar and rot.length(bone) < 0.8 * rot.length(
        skeleton.heads[anatomy.main_child[child]] - skeleton.heads[child]
    ):
        return False
    # A hand's next joint is any one of its fingers.
    return sum(anatomy.main_child[other] >= 0 for other in skeleton.children[joint]) < 2
