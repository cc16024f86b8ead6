"""The animator's pairs, read as chains and as the links between single bones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy, Anchor, PartKind, onward
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.skeleton import Skeleton
from ...settings import Pair

_DISTAL = 0.5  # a last bone shorter than this share of the chain above it is a hand or a head
_GOVERNS = 0.28  # of a limb's length: a pair at least this far down it places the limb's tip


@dataclass(frozen=True, eq=False)
class Chain:
    """A line of joints on one body, and the point at its end."""

    joints: tuple[int, ...]
    tip: Anchor
    limb: int = -1  # which of the body's limbs it is, if it is a whole one

    def length(self, skeleton: Skeleton) -> float:
        joints = self.joints[: self.joints.index(self.tip.joint) + 1]
        return max(skeleton.length_of(joints) + float(rot.length(self.tip.offset)), 1e-3 * skeleton.size)


@dataclass(frozen=True, eq=False)
class ChainPair:
    source: Chain
    target: Chain
    pairs: tuple[Pair, ...]  # from the base out

    @property
    def bends(self) -> bool:
        """Whether it has two bones or more, so that its tip can be placed."""
        return len(self.target.joints) + bool(self.target.tip.offset.any()) > 2


@dataclass(frozen=True)
class Link:
    """A target joint that follows the rotation of a source joint, or of a blend of two."""

    target: int
    source: int
    other: int
    share: float  # of `other`
    owner: int  # the target joint of the pair whose weight it has
    chain: int  # -1 for the hips, and for joints that lie between chains

    @property
    def paired(self) -> bool:
        return self.owner == self.target


def route(skeleton: Skeleton, start: int, end: int) -> list[int]:
    """The joints from one to another, down or up the hierarchy. Empty if they are on different branches."""
    if start in skeleton.lineage(end):
        return skeleton.between(start, end)
    return skeleton.between(end, start)[::-1] if end in skeleton.lineage(start) else []


def pair_above(target: Anatomy, by_target: dict[int, Pair], joint: int) -> Pair | None:
    return next((by_target[j] for j in reversed(target.skeleton.lineage(joint)[:-1]) if j in by_target), None)


def find_chains(source: Anatomy, target: Anatomy, pairs: Sequence[Pair]) -> list[ChainPair]:
    """Group the pairs that follow one another along one part of both skeletons."""
    trunk = target.skeleton.lineage(target.pelvis.joint) if target.limbs else []
    by_target = {pair.target: pair for pair in pairs if pair.target not in trunk}
    runs: dict[int, list[Pair]] = {}  # by the joint that each ends on so far
    for joint, pair in sorted(by_target.items()):
        above, run = pair_above(target, by_target, joint), [pair]
        if above is not None and above.target in runs and target.sides[above.target] == target.sides[joint]:
            parts = [target.part_with(each) for each in (above.target, joint)]
            leaves_limb = parts[0] is not None and parts[0].side and parts[0] != parts[1]
            on_side = [other for other in by_target if target.sides[other] == target.sides[joint]]
            is_only = sum(pair_above(target, by_target, other) is above for other in on_side) == 1
            continues = is_only or target.main_child[above.target] in target.skeleton.lineage(joint)
            if continues and not leaves_limb and route(source.skeleton, runs[above.target][0].source, pair.source):
                run = [*runs.pop(above.target), pair]
        runs[joint] = run
    return [_chain_pair(source, target, run, pairs) for run in runs.values()]


def _whole_limb(body: Anatomy, paired: Sequence[int]) -> Chain | None:
    """The leg or arm whose tip these paired joints place, if any."""
    for number, limb in enumerate(body.limbs):
        above = [body.skeleton.length_of(limb.joints[: n + 1]) for n in range(len(limb.joints))]
        lower = [joint for joint, length in zip(limb.joints, above, strict=True) if length > _GOVERNS * limb.length]
        if limb.part.kind != PartKind.WING and set(lower) & set(paired):
            return Chain(limb.joints, limb.tip, number)
    return None


def _chain_pair(source: Anatomy, target: Anatomy, run: list[Pair], pairs: Sequence[Pair]) -> ChainPair:
    sources = route(source.skeleton, run[0].source, run[-1].source)
    targets = route(target.skeleton, run[0].target, run[-1].target)
    is_reversed = len(sources) > 1 and sources[1] < sources[0]
    if not is_reversed and len(run) <= 2:
        whole_source = _up_to_branch(source, sources, {pair.source for pair in pairs})
        whole_target = _up_to_branch(target, targets, {pair.target for pair in pairs})
        if _is_end(source, whole_source, run[0].source) and _is_end(target, whole_target, run[0].target):
            sources, targets = whole_source, whole_target
    stops = is_reversed or (len(targets) > 2 and len(sources) > 1 and _is_short(target, targets))
    source_chain = _whole_limb(source, [pair.source for pair in run]) or _chain(source, sources, stops)
    target_chain = _whole_limb(target, [pair.target for pair in run]) or _chain(target, targets, stops)
    return ChainPair(source_chain, target_chain, tuple(run))


def _chain(body: Anatomy, joints: list[int], stops: bool) -> Chain:
    """To the head of the last bone if it `stops` there, and otherwise to its end."""
    last, child = joints[-1], int(body.main_child[joints[-1]])
    if not stops and child >= 0:
        return Chain((*joints, child), Anchor(child, np.zeros(3, np.float32)))
    return Chain(tuple(joints), Anchor(last, (body.skeleton.tails[last] - body.skeleton.heads[last]) * (not stops)))


def _is_short(body: Anatomy, joints: list[int]) -> bool:
    last, skeleton = joints[-1], body.skeleton
    beyond = _length_below(body, last) if body.sides[last] else rot.length(skeleton.tails[last] - skeleton.heads[last])
    return bool(beyond < _DISTAL * body.skeleton.length_of(joints))


def _length_below(body: Anatomy, joint: int) -> float:
    line = onward(body.main_child, joint)
    return body.skeleton.length_of(line) or float(rot.length(body.skeleton.tails[joint] - body.skeleton.heads[joint]))


def _up_to_branch(body: Anatomy, joints: list[int], paired: set[int]) -> list[int]:
    """The joints with those above them, up to where their part starts."""
    part = body.part_with(joints[0])
    if part is None or part.kind == PartKind.SPINE or not body.limbs:
        return joints
    above = [joint for joint in part.joints[: part.joints.index(joints[0])] if not part.side or joint >= part.main[0]]
    taken = [index for index, joint in enumerate(above) if joint in paired]
    return above[taken[-1] + 1 if taken else 0 :] + joints


def _is_end(body: Anatomy, line: list[int], joint: int) -> bool:
    """Whether the joint is far enough down its chain that pairing it means placing the chain's tip."""
    return body.skeleton.length_of(line[: line.index(joint) + 1]) > _DISTAL * _length_below(body, joint)


def find_links(source: Anatomy, target: Anatomy, pairs: Sequence[Pair], chains: Sequence[ChainPair]) -> list[Link]:
    """A link for each pair, and for each joint between two pairs, so that unequal chains share their bend."""
    by_target = {pair.target: pair for pair in pairs}
    chain_of = {joint: number for number, chain in enumerate(chains) for joint in chain.target.joints[:-1]}
    chain_of |= {pair.target: number for number, chain in enumerate(chains) for pair in chain.pairs}
    links = {p.target: Link(p.target, p.source, p.source, 0, p.target, chain_of.get(p.target, -1)) for p in pairs}
    stretches = [
        (chain.source.joints[0], chain.target.joints[0], chain.pairs[0], 0)
        for chain in chains
        if chain.target.joints[0] < chain.pairs[0].target
    ]
    stretches += [(q.source, q.target, p, 1) for p in pairs if (q := pair_above(target, by_target, p.target))]
    # A joint keeps its first link. A spine shares its bend from the pair above, and a limb from the limb's base.
    stretches.sort(key=lambda stretch: bool(stretch[3]) == bool(target.sides[stretch[2].target]))
    for source_start, target_start, end, skipped in stretches:
        sources = route(source.skeleton, source_start, end.source)
        targets = route(target.skeleton, target_start, end.target)
        if len(sources) < 2 or len(targets) < 2:
            continue
        source_at, target_at = _stations(source.skeleton, sources), _stations(target.skeleton, targets)
        for index, joint in list(enumerate(targets[:-1]))[skipped:]:
            if len(sources) == len(targets):
                at = float(index)
            elif target.sides[joint]:  # a limb's bone follows one source bone, not a blend
                at = float(np.searchsorted(source_at, target_at[index : index + 2].mean(), "right") - 1)
            else:
                at = float(np.interp(target_at[index], source_at, np.arange(len(sources))))
            before = min(int(at), len(sources) - 1)
            other = sources[min(before + 1, len(sources) - 1)]
            link = Link(joint, sources[before], other, at - before, end.target, chain_of.get(joint, -1))
            links.setdefault(joint, link)
    return [links[joint] for joint in sorted(links)]


def _stations(skeleton: Skeleton, joints: list[int]) -> Array:
    """How far along the line each joint is, from 0 to 1."""
    steps = rot.length(np.diff(skeleton.heads[joints], axis=0)) + 1e-6 * skeleton.size
    return np.concatenate([[0], np.cumsum(steps)]) / steps.sum()
