"""Pairing two parts, or two plain chains, joint by joint."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..anatomy.anatomy import Anatomy, Part, PartKind
from ..anatomy.joints import shares_along, without_segments
from ..maths.arrays import Array

Joints = list[tuple[int, int]]  # source, target
_SAME_PROPORTIONS = 0.12  # the furthest that two joints may be apart along their limbs, and still be the same joint


def pair_chains(source: Anatomy, on_source: Sequence[int], target: Anatomy, on_target: Sequence[int]) -> Joints:
    indices = aligned(shares_along(source.skeleton, on_source), shares_along(target.skeleton, on_target))
    return [(on_source[a], on_target[b]) for a, b in indices]


def pair_parts(source: Anatomy, on_source: Part, target: Anatomy, on_target: Part, in_full: bool) -> Joints:
    """Their main joints or, `in_full`, every joint that has a counterpart."""
    if PartKind.HEAD in (on_source.kind, on_target.kind) and on_source.kind == on_target.kind:
        necks = on_source.joints[:-1], on_target.joints[:-1]
        neck = pair_chains(source, necks[0], target, necks[1]) if in_full and all(necks) else []
        return [*neck, (on_source.joints[-1], on_target.joints[-1])]
    if on_source.kind == on_target.kind == PartKind.SPINE:
        return _pair_spines(source, on_source, target, on_target, in_full)
    if not on_source.side or not on_target.side:
        return pair_chains(source, on_source.joints if in_full else on_source.main, target, on_target.joints)
    main = list(zip(on_source.main, on_target.main, strict=False))
    if min(len(on_source.main), len(on_target.main)) < 3:
        return main
    if not in_full or on_source.kind != on_target.kind:
        return main
    on_source, on_target = _whole_bones(source, on_source), _whole_bones(target, on_target)
    if len(on_source.joints) == len(on_target.joints):
        every = list(zip(on_source.joints, on_target.joints, strict=True))
        gaps = shares_along(source.skeleton, on_source.joints) - shares_along(target.skeleton, on_target.joints)
        if np.abs(gaps).max() < _SAME_PROPORTIONS and set(main) <= set(every):
            return every
    (first, target_first), (last, target_last) = main[0], main[-1]
    before = zip(
        on_source.joints[: on_source.joints.index(first)][::-1],
        on_target.joints[: on_target.joints.index(target_first)][::-1],
        strict=False,
    )
    after = zip(
        on_source.joints[on_source.joints.index(last) + 1 :],
        on_target.joints[on_target.joints.index(target_last) + 1 :],
        strict=False,
    )
    return [*list(before)[:1], *main, *list(after)[: on_source.kind != PartKind.ARM]]  # a collar bone, and a toe


def _whole_bones(body: Anatomy, part: Part) -> Part:
    whole = {*without_segments(body.skeleton, part.joints), *part.main}
    return replace(part, joints=tuple(joint for joint in part.joints if joint in whole))


def _pair_spines(source: Anatomy, on_source: Part, target: Anatomy, on_target: Part, in_full: bool) -> Joints:
    if not in_full and source.legs and target.legs:
        return [(on_source.joints[-1], on_target.joints[-1])]
    middles = on_source.joints[1:-1], on_target.joints[1:-1]
    middle = pair_chains(source, middles[0], target, middles[1]) if all(middles) else []
    chest = (
        [(on_source.joints[-1], on_target.joints[-1])] if min(len(on_source.joints), len(on_target.joints)) > 1 else []
    )
    return [(on_source.joints[0], on_target.joints[0]), *middle, *chest]


def pair_limbs_at(source: Anatomy, on_source: int, target: Anatomy, on_target: int) -> Joints:
    """The two limbs, or unbranched chains, that these joints are on."""
    source_part, target_part = _part_or_chain(source, on_source), _part_or_chain(target, on_target)
    if source_part.side and target_part.side:
        return pair_parts(source, source_part, target, target_part, in_full=_are_alike(source_part, target_part))
    return pair_parts(source, source_part, target, target_part, in_full=True)


def _are_alike(on_source: Part, on_target: Part) -> bool:
    """Whether two limbs have about as many joints. If not, a person's toe would be paired with a dog's paw."""
    return abs(len(on_source.joints) - len(on_target.joints)) <= 1


def _part_or_chain(body: Anatomy, joint: int) -> Part:
    if part := body.part_with(joint):
        return part
    skeleton, chain = body.skeleton, [joint]
    while len(skeleton.children[chain[-1]]) == 1:
        chain.append(skeleton.children[chain[-1]][0])
        if part := body.part_with(chain[-1]):
            return part  # from a girdle bone
    while (
        (parent := int(skeleton.parents[chain[0]])) >= 0
        and len(skeleton.children[parent]) == 1
        and not body.part_with(parent)
    ):
        chain.insert(0, parent)
    return Part(PartKind.OTHER, 0, tuple(chain), tuple(chain))


def aligned(first: Array, second: Array) -> list[tuple[int, int]]:
    """Order-preserving pairs of indices that minimise the differences between two lists of shares of length."""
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
