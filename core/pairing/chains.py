"""Pairing two parts, or two plain chains, joint by joint."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..rig.roles import FINGERS, Role
from .body import Body, Part
from .limb_joints import aligned, shares_along

Joints = list[tuple[int, int]]  # source, target
_SAME_PROPORTIONS = 0.12  # the furthest that two joints may be apart along their limbs, and still be the same joint


def pair_chains(source: Body, ours: Sequence[int], target: Body, theirs: Sequence[int]) -> Joints:
    places = aligned(shares_along(source.skeleton, ours), shares_along(target.skeleton, theirs))
    return [(ours[a], theirs[b]) for a, b in places]


def pair_parts(source: Body, ours: Part, target: Body, theirs: Part, in_full: bool) -> Joints:
    """Their main joints or, `in_full`, every joint that has a counterpart."""
    if "head" in (ours.kind, theirs.kind) and ours.kind == theirs.kind:
        necks = ours.joints[:-1], theirs.joints[:-1]
        neck = pair_chains(source, necks[0], target, necks[1]) if in_full and all(necks) else []
        return [*neck, (ours.joints[-1], theirs.joints[-1])]
    if ours.kind == theirs.kind == "spine":
        return _pair_spines(source, ours, target, theirs, in_full)
    if not ours.side or not theirs.side:
        return pair_chains(source, ours.joints if in_full else ours.main, target, theirs.joints)
    main = list(zip(ours.main, theirs.main, strict=False))
    if not in_full or ours.kind != theirs.kind:
        return main
    if len(ours.joints) == len(theirs.joints):
        every = list(zip(ours.joints, theirs.joints, strict=True))
        gaps = shares_along(source.skeleton, ours.joints) - shares_along(target.skeleton, theirs.joints)
        if np.abs(gaps).max() < _SAME_PROPORTIONS and set(main) <= set(every):
            return every
    (first, their_first), (last, their_last) = main[0], main[-1]
    before = zip(
        ours.joints[: ours.joints.index(first)][::-1],
        theirs.joints[: theirs.joints.index(their_first)][::-1],
        strict=False,
    )
    after = zip(
        ours.joints[ours.joints.index(last) + 1 :], theirs.joints[theirs.joints.index(their_last) + 1 :], strict=False
    )
    return [*list(before)[:1], *main, *list(after)[: ours.kind != "arm"]]  # a collar bone, and a toe


def _pair_spines(source: Body, ours: Part, target: Body, theirs: Part, in_full: bool) -> Joints:
    if not in_full and source.anatomy.legs and target.anatomy.legs:
        return [(ours.joints[-1], theirs.joints[-1])]
    middles = ours.joints[1:-1], theirs.joints[1:-1]
    middle = pair_chains(source, middles[0], target, middles[1]) if all(middles) else []
    chest = [(ours.joints[-1], theirs.joints[-1])] if min(len(ours.joints), len(theirs.joints)) > 1 else []
    return [(ours.joints[0], theirs.joints[0]), *middle, *chest]


def pair_fingers(source: Body, target: Body, side: int) -> Joints:
    """By name only: a wrong finger is worse than one that moves as in the examples."""
    found: Joints = []
    for finger in FINGERS:
        ours, theirs = (
            [j for j, role in enumerate(body.roles) if role == Role(finger, side)] for body in (source, target)
        )
        if min(len(ours), len(theirs)) >= 2:
            found += list(zip(ours, theirs, strict=False))[:3]
    return found


def pair_limbs_at(source: Body, ours: int, target: Body, theirs: int) -> Joints:
    """The two limbs, or unbranched chains, that these joints are on."""
    our_part, their_part = _part_or_chain(source, ours), _part_or_chain(target, theirs)
    if our_part.side and their_part.side:
        return pair_parts(source, our_part, target, their_part, in_full=_are_alike(our_part, their_part))
    return pair_parts(source, our_part, target, their_part, in_full=True)


def _are_alike(ours: Part, theirs: Part) -> bool:
    """A person's toe is not a dog's paw."""
    return abs(len(ours.joints) - len(theirs.joints)) <= 1


def _part_or_chain(body: Body, joint: int) -> Part:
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
    return Part("chain", 0, tuple(chain), tuple(chain))
