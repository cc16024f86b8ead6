"""Auto Pair: match the two bodies part by part, then each part joint by joint."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..maths.rotation import length, unit
from ..rig.names import BoneFinder, plain
from ..rig.sides import side_of
from .body import Body, Part
from .chains import Joints, pair_fingers, pair_parts
from .limb_joints import shares_along

# Confidences are grades of evidence, not measured rates.
_SAME_NAME, _SAME_ROLE, _SAME_PART, _OTHER_PART = 1.0, 0.95, 0.75, 0.5
_UNNAMED_SIDES = 0.1  # taken off where left and right had to be worked out from the shape

_SAME_RIG = 0.9  # the share of the smaller rig's bones that are in the other, under the same parent
_SAME_POSTURE = np.cos(np.radians(35))  # between the two spines
_OTHER_BUILD = 1.6  # between two ratios of leg to trunk; people differ by less
_GESTURE = 2.0  # against the legs' swing: a walker's arms swing up to one and a half times as far
_OUT_OF_STEP = 0.14  # in limb lengths: a walker's or a runner's arms stay under 0.11
_IDLE_LIMB = 0.02  # in limb lengths
_STILL = 1e-3  # radians
_NUMBERED = re.compile(r"(bone|joint|jnt|node|j|b)?[\d_]*")


@dataclass(frozen=True)
class Proposal:
    source: int
    target: int
    confidence: float
    reason: str


def propose(source: Body, target: Body, kept: Sequence[tuple[int, int]] = (), any_clip: bool = False) -> list[Proposal]:
    """Pairs to add to those `kept`. A kept pair also decides which limb its own limb, and its twin, go with.

    They suit the source's present motion or, with `any_clip`, whatever it may be given to play.
    """
    same = _same_rig(source, target)
    alike = bool(same) or (_are_alike(source, target) and (any_clip or not _walks_its_own_way(source, target)))
    if same:
        found = [Proposal(*pair, _SAME_NAME, "Both rigs have this bone.") for pair in same]
    else:
        choose = _same_parts if alike else _same_limbs if any_clip else _parts_that_matter
        found = list(_by_parts(source, target, choose(source, target), kept, alike))
    sources, targets = {ours for ours, _ in kept}, {theirs for _, theirs in kept}
    chosen = []
    for proposal in found:
        is_free = proposal.source not in sources and proposal.target not in targets
        if is_free and (any_clip or _has_something_to_give(source, proposal.source, alike)):
            chosen.append(proposal)
            targets.add(proposal.target)
    return chosen


def for_free_parts(source: Body, target: Body, kept: Sequence[tuple[int, int]]) -> list[Proposal]:
    """The proposals for the target's parts that have no pair yet. A part with one was paired as its user wants it."""
    taken = [target.part_with(theirs) for _, theirs in kept]
    parts = [(proposal, target.part_with(proposal.target)) for proposal in propose(source, target, kept)]
    return [proposal for proposal, part in parts if part and part not in taken]


def counterparts(old: Body, new: Body) -> dict[int, int]:
    """For each of the old skeleton's joints that has one, the joint with the same job in the new."""
    found = dict(_same_rig(old, new))
    if found:
        return found
    for ours, theirs in _same_parts(old, new):
        found |= pair_parts(old, ours, new, theirs, in_full=True)
        shares = shares_along(new.skeleton, theirs.joints)
        for joint, share in zip(ours.joints, shares_along(old.skeleton, ours.joints), strict=True):
            found.setdefault(joint, theirs.joints[int(np.abs(shares - share).argmin())])
    found |= pair_fingers(old, new, 1) + pair_fingers(old, new, -1)
    return dict(_same_names(old, new)) | found


def _same_names(source: Body, target: Body) -> Joints:
    finder, names = BoneFinder(target.skeleton.names), source.skeleton.names
    matches = [[] if _NUMBERED.fullmatch(plain(name)) else finder.matches(name) for name in names]
    return [(joint, target.skeleton.index(found[0])) for joint, found in enumerate(matches) if len(found) == 1]


def _same_rig(source: Body, target: Body) -> Joints:
    """Every bone from the hips down, if the two are one skeleton."""
    same = dict(_same_names(source, target))
    agreeing = sum(
        same.get(int(source.skeleton.parents[ours]), -1) == target.skeleton.parents[theirs]
        or ours == source.anatomy.body
        for ours, theirs in same.items()
        if source.anatomy.sides[ours] == target.anatomy.sides[theirs] and source.roles[ours] == target.roles[theirs]
    )
    if agreeing < _SAME_RIG * min(len(source.skeleton), len(target.skeleton)):
        return []
    above = source.skeleton.lineage(source.anatomy.body)[:-1]
    return [(ours, theirs) for ours, theirs in same.items() if ours not in above]


def _has_something_to_give(body: Body, joint: int, alike: bool) -> bool:
    """Whether it, or its limb above it, ever turns. Between like bodies a held pose counts too: a fist, or an aim."""
    if body.turning is None:
        return True
    turns, part = body.posing if alike else body.turning, body.part_with(joint)
    is_end_marker = not body.skeleton.children[joint] and not (part and joint in part.main)
    return bool(turns[[joint] if is_end_marker else limb_above(body, joint)].max() >= _STILL)


def limb_above(body: Body, joint: int) -> list[int]:
    """The joint and those that carry it, as far as the base of its part or the nearest branch."""
    skeleton, part = body.skeleton, body.part_with(joint)
    if part:
        return list(part.joints[: part.joints.index(joint) + 1])
    chain = [joint]
    while (parent := int(skeleton.parents[chain[-1]])) >= 0 and len(skeleton.children[parent]) == 1:
        chain.append(parent)
    return chain


def _by_parts(
    source: Body, target: Body, parts: list[tuple[Part, Part]], kept: Sequence[tuple[int, int]], alike: bool
) -> Iterator[Proposal]:
    matched = _by_hand(source, target, kept)
    for ours, theirs in parts:
        if not any(ours == other or theirs == others for other, others in matched):
            matched.append((ours, theirs))
    for ours, theirs in matched:
        for pair in pair_parts(source, ours, target, theirs, in_full=alike):
            yield _explained(source, ours, target, theirs, pair)
    for side in (1, -1) if alike else ():
        for pair in pair_fingers(source, target, side):
            yield Proposal(*pair, _SAME_ROLE, "Both names mean the same finger.")


def _are_alike(source: Body, target: Body) -> bool:
    """Whether they have the same limbs, and carry their spines the same way."""

    def limbs(body: Body) -> list[tuple[str, int]]:
        return sorted((part.kind, part.side) for part in body.parts if part.side)

    def posture(body: Body) -> np.ndarray:
        spine = [joint for part in body.all("spine") + body.all("head")[:1] for joint in part.joints]
        along = body.skeleton.heads[spine[-1]] - body.skeleton.heads[spine[0]]
        return unit(np.array([along @ body.anatomy.forward, 0, along[2]]))

    return limbs(source) == limbs(target) and (not limbs(source) or posture(source) @ posture(target) > _SAME_POSTURE)


def _walks_its_own_way(source: Body, target: Body) -> bool:
    """Whether it is a plain walk or run, for a target of another build. A stocky one cannot swing a person's arms."""

    def legginess(body: Body) -> float:
        trunk = [joint for part in body.all("spine") + body.all("head") for joint in part.joints]
        heads, leg = body.skeleton.heads, body.all("leg", 1)[0].main
        return float(length(heads[leg[-1]] - heads[leg[0]]) / max(length(heads[trunk[-1]] - heads[trunk[0]]), 1e-12))

    if not (source.motions and target.motions and source.all("leg", 1)) or _gestures(source):
        return False
    lesser, greater = sorted(map(legginess, (source, target)))
    return greater > _OTHER_BUILD * lesser and _stepping(source) > _IDLE_LIMB


def _stepping(body: Body) -> float:
    return max((body.swing(leg) for side in (1, -1) for leg in _walking_leg(body, side)), default=0.0)


def _gestures(body: Body) -> list[Part]:
    """The parts that do more than go along with the legs."""
    most, others = _GESTURE * _stepping(body), [part for part in body.parts if part.kind != "leg"]
    return [part for part in others if body.swing(part) > most or body.swing_out_of_step(part) > _OUT_OF_STEP]


def _by_hand(source: Body, target: Body, kept: Sequence[tuple[int, int]]) -> list[tuple[Part, Part]]:
    def twin(body: Body, part: Part) -> Part | None:
        others, rank = body.all(part.kind, -part.side), body.all(part.kind, part.side).index(part)
        return others[rank] if rank < len(others) else None

    parts = [(source.part_with(ours), target.part_with(theirs)) for ours, theirs in kept]
    matched = list(dict.fromkeys((ours, theirs) for ours, theirs in parts if ours and theirs))
    for ours, theirs in list(matched):
        our_twin, their_twin = twin(source, ours), twin(target, theirs)
        if our_twin and their_twin and not any(our_twin == a or their_twin == b for a, b in matched):
            matched.append((our_twin, their_twin))
    return matched


def _walking_leg(body: Body, side: int) -> list[Part]:
    """The leg that stands for a biped's: a hind leg or, among many, the one that reaches most squarely sideways."""
    legs = body.all("leg", side)
    if len(legs) <= 2:
        return legs[:1]
    heads = body.skeleton.heads
    return [min(legs, key=lambda leg: abs(unit(heads[leg.joints[-1]] - heads[leg.joints[0]]) @ body.anatomy.forward))]


def _same_parts(source: Body, target: Body) -> list[tuple[Part, Part]]:
    matched: list[tuple[Part, Part]] = []
    for kind in ("leg", "arm", "wing", "spine", "head", "tail"):
        for side in (1, -1, 0):
            ours, theirs = source.all(kind, side), target.all(kind, side)
            if kind == "leg" and len(ours) != len(theirs):
                ours, theirs = _walking_leg(source, side), _walking_leg(target, side)
            matched += zip(ours, theirs, strict=False)
    return matched


def _same_limbs(source: Body, target: Body) -> list[tuple[Part, Part]]:
    same = _same_parts(source, target)
    return [(ours, theirs) for ours, theirs in same if ours.side] or same


def _parts_that_matter(source: Body, target: Body) -> list[tuple[Part, Part]]:
    """Between unlike bodies, pair what carries the action and leave the rest to the examples.

    In a walk that is the legs: a fox's front legs look better walking as a fox's than swinging as arms. Only
    on the spot can it spare them for an arm's gesture.
    """
    same = _same_parts(source, target)
    legs = [(ours, theirs) for ours, theirs in same if ours.kind == "leg"]
    gestures = _gestures(source)
    if legs and (source.travels or not gestures):
        gesturing = {part.kind for part in gestures}
        return legs + [(ours, theirs) for ours, theirs in same if ours.kind in gesturing]
    matched = [(ours, theirs) for ours, theirs in same if ours.kind != "leg" or _stepping(source) > _IDLE_LIMB]
    for side in (1, -1):
        ours, theirs = _forelimb(source, side), _forelimb(target, side)
        if ours and theirs and ours[0] in gestures + source.all("leg", side):
            matched.append((ours[0], theirs[0]))
    return matched


def _forelimb(body: Body, side: int) -> list[Part]:
    return body.all("arm", side) + body.all("wing", side) + body.all("leg", side)[1:][-1:]


def _title(body: Body, part: Part) -> str:
    legs = body.all("leg", part.side)
    if part.kind != "leg" or len(legs) == 1:
        return part.kind
    return "hind leg" if part == legs[0] else "front leg" if part == legs[-1] else "middle leg"


def _explained(source: Body, ours: Part, target: Body, theirs: Part, pair: tuple[int, int]) -> Proposal:
    role = source.roles[pair[0]]
    side = {1: "left ", -1: "right ", 0: ""}[ours.side]
    if role and role == target.roles[pair[1]] and role.part not in ("spine", "tail", "wing"):
        return Proposal(*pair, _SAME_ROLE, f"Both names mean the {side}{role.part}.")
    named_sides = side_of(source.skeleton.names[pair[0]]) and side_of(target.skeleton.names[pair[1]])
    doubt = _UNNAMED_SIDES if ours.side and not named_sides else 0.0
    our_title, their_title = _title(source, ours), _title(target, theirs)
    where = f"the {side}{our_title}" + f" and the {their_title}" * (our_title != their_title)
    reason = f"Same place along {where}." + " The side is judged from the shape." * bool(doubt)
    return Proposal(*pair, (_SAME_PART if ours.kind == theirs.kind else _OTHER_PART) - doubt, reason)
