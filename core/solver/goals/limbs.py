"""The animator's pairs, read as limbs and as the links between single bones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import without_girdle
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion.clip import Character
from ...rig.skeleton import Skeleton
from ...settings import Pair

_FOOT_SHARE = 0.36  # of a leg's length: the bones within this of its end are the foot
_DISTAL = 0.5  # a last bone shorter than this share of the chain above it is a hand or a head


@dataclass(frozen=True)
class Span:
    """A line of joints, and the point at its end."""

    joints: tuple[int, ...]
    on_tail: bool  # it ends at the last bone's tail, not its head

    def rest_points(self, skeleton: Skeleton) -> Array:
        heads = skeleton.heads[list(self.joints)]
        return np.concatenate([heads, skeleton.tails[self.joints[-1], None]]) if self.on_tail else heads

    def reach(self, skeleton: Skeleton) -> Array:
        """From the last joint to the end, at rest."""
        return (skeleton.tails - skeleton.heads)[self.joints[-1]] * self.on_tail

    def ankle(self, skeleton: Skeleton) -> int:
        """Of a leg: the index of the joint at which its foot starts, or the number of its points if it has no foot."""
        bones = np.diff(self.rest_points(skeleton), axis=0)
        left = np.cumsum(rot.length(bones)[::-1])[::-1]
        near = [n for n in range(2, len(left)) if left[n] < _FOOT_SHARE * left[0]]
        # Not in the middle of a bone that the rig has split to spread its twist.
        return next((n for n in near if rot.dot(*rot.unit(bones[n - 1 : n + 1])) < 0.9999), len(left) + 1)

    def height(self, skeleton: Skeleton) -> float:
        """Of a leg: how tall it stands when it is straight. A long foot does not make it taller."""
        points = self.rest_points(skeleton)
        shank = points[: self.ankle(skeleton) + 1]
        return float(rot.length(np.diff(shank, axis=0)).sum() + max(shank[-1, 2] - points[-1, 2], 0))

    def length(self, skeleton: Skeleton) -> float:
        return float(rot.length(np.diff(self.rest_points(skeleton), axis=0)).sum())


@dataclass(frozen=True)
class Limb:
    source: Span
    target: Span
    pairs: tuple[Pair, ...]  # from the base out
    leg: int = -1  # which of the target's legs it moves the foot of
    source_leg: int = -1  # which of the source's legs it is, if both are legs

    @property
    def bends(self) -> bool:
        """Whether it has two bones or more, so that its tip can be placed."""
        return len(self.target.joints) + self.target.on_tail > 2


@dataclass(frozen=True)
class Link:
    """A target joint that turns with a source joint, or with a mix of two."""

    target: int
    source: int
    other: int
    share: float  # of `other`
    owner: int  # the target joint of the pair whose weight it has
    limb: int  # -1 for the hips, and for joints that lie between limbs

    @property
    def paired(self) -> bool:
        return self.owner == self.target


def route(skeleton: Skeleton, start: int, end: int) -> list[int]:
    """The joints from one to another, down or up the hierarchy. Empty if they are on different branches."""
    if start in (line := skeleton.lineage(end)):
        return line[line.index(start) :]
    line = skeleton.lineage(start)
    return line[line.index(end) :][::-1] if end in line else []


def pair_above(target: Character, by_target: dict[int, Pair], joint: int) -> Pair | None:
    return next((by_target[j] for j in reversed(target.skeleton.lineage(joint)[:-1]) if j in by_target), None)


def find_limbs(source: Character, target: Character, pairs: Sequence[Pair]) -> list[Limb]:
    return [_limb(source, target, chain, pairs) for chain in _chains(source, target, pairs)]


def _chains(source: Character, target: Character, pairs: Sequence[Pair]) -> list[list[Pair]]:
    """Pairs that follow one another along one side of both skeletons."""
    anatomy = target.anatomy
    trunk = target.skeleton.lineage(anatomy.body) if anatomy.sides.any() else []
    by_target = {pair.target: pair for pair in pairs if pair.target not in trunk}
    chains: dict[int, list[Pair]] = {}  # by the joint that each ends on so far
    for joint, pair in sorted(by_target.items()):
        above = pair_above(target, by_target, joint)
        chain = [pair]
        if above is not None and above.target in chains and anatomy.sides[above.target] == anatomy.sides[joint]:
            forks = sum(
                pair_above(target, by_target, other) is above and anatomy.sides[other] == anatomy.sides[joint]
                for other in target.skeleton.subtree(above.target)[1:]
                if other in by_target
            )
            on_leg = any(joint in leg.joints and above.target in leg.joints for leg in anatomy.legs)
            if (forks == 1 or on_leg) and route(source.skeleton, chains[above.target][0].source, pair.source):
                chain = [*chains.pop(above.target), pair]
        chains[joint] = chain
    return list(chains.values())


def _leg_of(character: Character, joints: Sequence[int]) -> int:
    """The leg whose foot these joints govern: one of them is below its knee."""
    for number, leg in enumerate(character.anatomy.legs):
        above = rot.length(np.diff(character.skeleton.heads[list(leg.joints)], axis=0)).cumsum()
        if any(j in joints and reach > 0.28 * leg.length for j, reach in zip(leg.joints[1:], above, strict=True)):
            return number
    return -1


def _limb(source: Character, target: Character, chain: list[Pair], pairs: Sequence[Pair]) -> Limb:
    first, last = chain[0], chain[-1]
    sources, targets = (
        route(source.skeleton, first.source, last.source),
        route(target.skeleton, first.target, last.target),
    )
    leg = _leg_of(target, [pair.target for pair in chain])
    source_leg = _leg_of(source, [pair.source for pair in chain]) if leg >= 0 else -1
    if source_leg >= 0:
        spans = [_leg_span(source, source_leg, first.source), _leg_span(target, leg, first.target)]
        return Limb(spans[0], spans[1], tuple(chain), leg, source_leg)
    is_reversed = len(sources) > 1 and sources[1] < sources[0]
    if not is_reversed:
        wider = (
            _up_to_branch(source, sources, {p.source for p in pairs}),
            _up_to_branch(target, targets, {p.target for p in pairs}),
        )
        if len(chain) <= 2 and _is_end(source, wider[0], first.source) and _is_end(target, wider[1], first.target):
            sources, targets = wider
    if is_reversed or (len(targets) > 2 and len(sources) > 1 and _is_short(target, targets)):
        spans = [Span(tuple(sources), False), Span(tuple(targets), False)]
    else:
        spans = [_to_end(source, sources), _to_end(target, targets)]
    return Limb(spans[0], _leg_span(target, leg, first.target) if leg >= 0 else spans[1], tuple(chain), leg)


def _leg_span(character: Character, number: int, first_paired: int) -> Span:
    """The whole leg, or from its first paired bone if the bones above that are only a girdle."""
    leg = character.anatomy.legs[number]
    whole = Span(leg.joints, leg.on_tail)
    if first_paired in leg.joints:
        below = Span(leg.joints[leg.joints.index(first_paired) :], leg.on_tail)
        if below.length(character.skeleton) > 0.72 * leg.length:
            return below
    return whole


def _to_end(character: Character, joints: list[int]) -> Span:
    child = int(character.anatomy.main_child[joints[-1]])
    return Span((*joints, child), False) if child >= 0 else Span(tuple(joints), True)


def _is_short(character: Character, joints: list[int]) -> bool:
    above = Span(tuple(joints), False).length(character.skeleton)
    return _to_end(character, joints[-1:]).length(character.skeleton) < _DISTAL * above and (
        not character.anatomy.sides[joints[-1]] or length_below(character, joints[-1]) < _DISTAL * above
    )


def length_below(character: Character, joint: int) -> float:
    line = [joint]
    while character.anatomy.main_child[line[-1]] >= 0:
        line.append(int(character.anatomy.main_child[line[-1]]))
    return Span(tuple(line), len(line) == 1).length(character.skeleton)


def _up_to_branch(character: Character, joints: list[int], paired: set[int]) -> list[int]:
    """The joints with those above them, up to where their limb leaves the trunk."""
    skeleton, sides = character.skeleton, character.anatomy.sides
    line, trunk = list(joints), skeleton.lineage(character.anatomy.body)
    while (parent := int(skeleton.parents[line[0]])) >= 0 and sides[parent] == sides[line[0]]:
        if parent in paired or parent in trunk or any(sides[c] != sides[parent] for c in skeleton.children[parent]):
            break
        line.insert(0, parent)
    kept = without_girdle(skeleton, line, False) if sides[line[0]] else line
    return kept if len(kept) >= len(joints) else joints


def _is_end(character: Character, line: list[int], joint: int) -> bool:
    """Whether the joint is well down its limb, so that pairing it means "bring it here"."""
    above = Span(tuple(line[: line.index(joint) + 1]), False).length(character.skeleton)
    return above > _DISTAL * length_below(character, joint)


def find_links(source: Character, target: Character, pairs: Sequence[Pair], limbs: Sequence[Limb]) -> list[Link]:
    """A link for each pair, and for each joint between two pairs, so that unequal chains share their bend."""
    by_target = {pair.target: pair for pair in pairs}
    limb_of = {
        joint: n for n, limb in enumerate(limbs) for joint in limb.target.joints[: None if limb.target.on_tail else -1]
    }
    limb_of |= {pair.target: number for number, limb in enumerate(limbs) for pair in limb.pairs}
    links = {p.target: Link(p.target, p.source, p.source, 0, p.target, limb_of.get(p.target, -1)) for p in pairs}
    stretches = [(limb.source.joints[0], limb.target.joints[0], limb.pairs[0], 0) for limb in limbs]
    stretches += [(q.source, q.target, p, 1) for p in pairs if (q := pair_above(target, by_target, p.target))]
    # The first link of a joint counts. A spine's bend is shared from the pair above, and a limb's from its own base.
    stretches.sort(key=lambda stretch: bool(stretch[3]) == bool(target.anatomy.sides[stretch[2].target]))
    for source_start, target_start, end, skipped in stretches:
        sources, targets = (
            route(source.skeleton, source_start, end.source),
            route(target.skeleton, target_start, end.target),
        )
        if len(sources) < 2 or len(targets) < 2:
            continue
        source_at, target_at = _stations(source.skeleton, sources), _stations(target.skeleton, targets)
        for place, joint in list(enumerate(targets[:-1]))[skipped:]:
            if len(sources) == len(targets):
                at = float(place)
            elif target.anatomy.sides[joint]:  # a limb's bone does not bend half-way along
                at = float(np.searchsorted(source_at, target_at[place : place + 2].mean(), "right") - 1)
            else:
                at = float(np.interp(target_at[place], source_at, np.arange(len(sources))))
            before = min(int(at), len(sources) - 1)
            other = sources[min(before + 1, len(sources) - 1)]
            links.setdefault(
                joint, Link(joint, sources[before], other, at - before, end.target, limb_of.get(joint, -1))
            )
    return [links[joint] for joint in sorted(links)]


def _stations(skeleton: Skeleton, joints: list[int]) -> Array:
    """How far along the line each joint is, from 0 to 1."""
    steps = rot.length(np.diff(skeleton.heads[joints], axis=0)) + 1e-6 * skeleton.size
    return np.concatenate([[0], np.cumsum(steps)]) / steps.sum()
