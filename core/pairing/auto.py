"""Auto Pair: match the two bodies part by part, then each part joint by joint."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..anatomy.anatomy import Anatomy, Part, PartKind
from ..anatomy.joints import shares_along
from ..anatomy.likeness import are_people, body_likeness, tailless
from ..maths.rotation import unit
from ..rig.names import BoneFinder, plain
from ..rig.sides import side_of
from .activity import Activity
from .chains import Joints, pair_parts
from .extremities import pair_accessories, pair_fingers

# Confidences are grades of evidence, not measured rates.
_SAME_NAME, _SAME_ROLE, _SAME_PART, _OTHER_PART = 1.0, 0.95, 0.75, 0.5
_UNNAMED_SIDES = 0.1  # taken off where left and right had to be worked out from the shape

_SAME_RIG = 0.9  # the share of the smaller rig's bones that are in the other, under the same parent
_STRIKE = 0.12  # in trunk lengths: a head that strays this far about the hips does more than nod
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
    weight: float = 1.0


def propose(
    clip: Activity, target: Anatomy, kept: Sequence[tuple[int, int]] = (), any_clip: bool = False
) -> list[Proposal]:
    """Pairs to add to those `kept`. A kept pair also fixes the partner of its limb and of that limb's twin.

    They suit the source's present `clip` or, with `any_clip`, any clip.
    """
    source = clip.anatomy
    same = _same_rig(source, target)
    kinship = 1.0 if same else _kinship(source, target)
    found = [Proposal(*pair, _SAME_NAME, "Both rigs have this bone.") for pair in same]
    if kinship < 1:
        parts = _parts_for_any_clip(source, target) if any_clip else _parts_that_matter(clip, target)
        found += _by_parts(source, target, parts, kept, alike=False)
    if same:
        found += _renamed(source, target, dict(same))
    elif kinship:
        # Pairs that only similar bodies get fade in by weight, so that a small change of build changes little.
        shared = _by_parts(source, target, _parts_of_kin(source, target), kept, alike=True)
        # The hips keep full weight, since theirs applies to the whole body.
        found += [each if each.target == target.hips else replace(each, weight=kinship) for each in shared]
    sources, targets = {joint for joint, _ in kept}, {joint for _, joint in kept}
    chosen = []
    for proposal in found:
        is_free = proposal.source not in sources and proposal.target not in targets
        if is_free and (any_clip or _has_something_to_give(clip, proposal.source, kinship > 0)):
            chosen.append(proposal)
            targets.add(proposal.target)
    return chosen


def for_free_parts(clip: Activity, target: Anatomy, kept: Sequence[tuple[int, int]]) -> list[Proposal]:
    """The proposals for the target's parts that have no pair yet. A part with one was paired as its user wants it."""
    taken = [target.part_with(joint) for _, joint in kept]
    parts = [(proposal, target.part_with(proposal.target)) for proposal in propose(clip, target, kept)]
    return [proposal for proposal, part in parts if part and part not in taken]


def counterparts(old: Anatomy, new: Anatomy) -> dict[int, int]:
    """For each of the old skeleton's joints that has one, the joint with the same job in the new."""
    found = dict(_same_rig(old, new))
    if found:
        return found
    for on_source, on_target in _same_parts(old, new):
        found |= pair_parts(old, on_source, new, on_target, in_full=True)
        shares = shares_along(new.skeleton, on_target.joints)
        for joint, share in zip(on_source.joints, shares_along(old.skeleton, on_source.joints), strict=True):
            found.setdefault(joint, on_target.joints[int(np.abs(shares - share).argmin())])
    found |= pair_fingers(old, new, 1) + pair_fingers(old, new, -1)
    return dict(_same_names(old, new) + pair_accessories(old, new)) | found


def _same_names(source: Anatomy, target: Anatomy) -> Joints:
    finder, names = BoneFinder(target.skeleton.names), source.skeleton.names
    matches = [[] if _NUMBERED.fullmatch(plain(name)) else finder.matches(name) for name in names]
    return [(joint, target.skeleton.index(found[0])) for joint, found in enumerate(matches) if len(found) == 1]


def _renamed(source: Anatomy, target: Anatomy, same: dict[int, int]) -> list[Proposal]:
    """In one skeleton, the bones that have other names but lie in the same place."""
    found, matched = [], dict(same)
    for parent in range(len(source.skeleton)):
        if parent in matched:
            sources = [joint for joint in source.skeleton.children[parent] if joint not in matched]
            targets = [joint for joint in target.skeleton.children[matched[parent]] if joint not in matched.values()]
            if len(sources) == len(targets) == 1 and sources[0] in source.primary and targets[0] in target.primary:
                matched[sources[0]] = targets[0]
                found.append(Proposal(sources[0], targets[0], _SAME_NAME, "Both rigs have a bone in this place."))
    return found


def _same_rig(source: Anatomy, target: Anatomy) -> Joints:
    """Every bone from the hips down, if the two are one skeleton."""
    same = dict(_same_names(source, target))
    agreeing = sum(
        same.get(int(source.skeleton.parents[on_source]), -1) == target.skeleton.parents[on_target]
        or on_source == source.hips
        for on_source, on_target in same.items()
        if source.sides[on_source] == target.sides[on_target] and source.roles[on_source] == target.roles[on_target]
    )
    if agreeing < _SAME_RIG * min(len(source.skeleton), len(target.skeleton)):
        return []
    above = source.skeleton.lineage(source.hips)[:-1]
    return [(on_source, on_target) for on_source, on_target in same.items() if on_source not in above]


def _has_something_to_give(clip: Activity, joint: int, alike: bool) -> bool:
    """Whether the joint, or its limb above it, ever rotates. Between similar bodies a held pose counts too."""
    if not clip.clips or (alike and joint in clip.stretched):
        return True
    body = clip.anatomy
    turns, part = clip.posing if alike else clip.turning, body.part_with(joint)
    is_end_marker = not body.skeleton.children[joint] and not (part and joint in part.main)
    return bool(turns[[joint] if is_end_marker else limb_above(body, joint)].max() >= _STILL)


def limb_above(body: Anatomy, joint: int) -> list[int]:
    """The joint and those that carry it, as far as the base of its part or the nearest branch."""
    skeleton, part = body.skeleton, body.part_with(joint)
    if part:
        return list(part.joints[: part.joints.index(joint) + 1])
    chain = [joint]
    while (parent := int(skeleton.parents[chain[-1]])) >= 0 and len(skeleton.children[parent]) == 1:
        chain.append(parent)
    return chain


def _by_parts(
    source: Anatomy, target: Anatomy, parts: list[tuple[Part, Part]], kept: Sequence[tuple[int, int]], alike: bool
) -> Iterator[Proposal]:
    matched = _by_hand(source, target, kept)
    for on_source, on_target in parts:
        if not any(on_source == other or on_target == others for other, others in matched):
            matched.append((on_source, on_target))
    for on_source, on_target in matched:
        for pair in pair_parts(source, on_source, target, on_target, in_full=alike):
            yield _explained(source, on_source, target, on_target, pair)
    for side in (1, -1) if alike else ():
        for pair in pair_fingers(source, target, side):
            yield Proposal(*pair, _SAME_PART, "Same place on the hand.")
    heads = any(on_source.kind == on_target.kind == PartKind.HEAD for on_source, on_target in matched)
    for pair in pair_accessories(source, target):
        if (role := source.roles[pair[0]]) and (alike or (heads and role.part == "jaw")):
            yield Proposal(*pair, _SAME_ROLE, f"Both names mean the {role.part}.")


def _kinship(source: Anatomy, target: Anatomy) -> float:
    """From 0 to 1: how far they are one kind of body, so that every part is worth pairing."""
    bodies = source, target
    limbs = [sorted((limb.part.kind, limb.part.side) for limb in body.limbs) for body in bodies]
    if not (limbs[0] or limbs[1]):
        return 1.0
    if limbs[0] != limbs[1] and max(len(body.legs) for body in bodies) > 2:
        return 0.0
    return round(max(body_likeness(source, target), are_people(source, target)), 2)


def _parts_of_kin(source: Anatomy, target: Anatomy) -> list[tuple[Part, Part]]:
    """The parts to pair between similar bodies. Flippers pair with arms, but a tailed flier's wings stay unpaired."""
    spare = not target.legs or tailless(target) > 0.5
    return _same_parts(source, target) + (_forelimbs(source, target) if spare else [])


def _parts_for_any_clip(source: Anatomy, target: Anatomy) -> list[tuple[Part, Part]]:
    same = _same_parts(source, target)
    if not target.legs:
        return same + _forelimbs(source, target)
    return [pair for pair in same if pair[0].side] or same


def _stepping(clip: Activity) -> float:
    return max((clip.swing(leg) for side in (1, -1) for leg in _walking_leg(clip.anatomy, side)), default=0.0)


def _gestures(clip: Activity) -> list[Part]:
    """The parts that move independently of the legs. A trunk counts only near the spot, since it leans in any jump."""
    most, found = _GESTURE * _stepping(clip), []
    for part in (part for part in clip.anatomy.parts if part.kind != PartKind.LEG):
        if part.side or part.kind == PartKind.TAIL:
            found += [part] * (clip.swing(part) > most or clip.swing_out_of_step(part) > _OUT_OF_STEP)
        elif clip.only_lunges and clip.swing(part) > (_STRIKE if clip.travels else min(_STRIKE, most)):
            found.append(part)
    return found


def _by_hand(source: Anatomy, target: Anatomy, kept: Sequence[tuple[int, int]]) -> list[tuple[Part, Part]]:
    def twin(body: Anatomy, part: Part) -> Part | None:
        others, rank = body.all(part.kind, -part.side), body.all(part.kind, part.side).index(part)
        return others[rank] if rank < len(others) else None

    parts = [(source.part_with(on_source), target.part_with(on_target)) for on_source, on_target in kept]
    matched = list(dict.fromkeys((on_source, on_target) for on_source, on_target in parts if on_source and on_target))
    for on_source, on_target in list(matched):
        source_twin, target_twin = twin(source, on_source), twin(target, on_target)
        if source_twin and target_twin and not any(source_twin == a or target_twin == b for a, b in matched):
            matched.append((source_twin, target_twin))
    return matched


def _walking_leg(body: Anatomy, side: int) -> list[Part]:
    """The leg that stands for a biped's: a hind leg or, among many, the one that reaches most squarely sideways."""
    legs = body.all(PartKind.LEG, side)
    if len(legs) <= 2:
        return legs[:1]
    heads, lefts = body.skeleton.heads, body.all(PartKind.LEG, 1)
    lefts = lefts if len(lefts) == len(legs) else legs  # one side chooses for both
    leans = [abs(unit(heads[leg.joints[-1]] - heads[leg.joints[0]]) @ body.forward) for leg in lefts]
    return [legs[int(np.argmin(leans))]]


def _same_parts(source: Anatomy, target: Anatomy) -> list[tuple[Part, Part]]:
    matched: list[tuple[Part, Part]] = []
    for kind in (PartKind.LEG, PartKind.ARM, PartKind.WING, PartKind.SPINE, PartKind.HEAD, PartKind.TAIL):
        for side in (1, -1, 0):
            on_source, on_target = source.all(kind, side), target.all(kind, side)
            if kind == PartKind.LEG and len(on_source) != len(on_target):
                on_source, on_target = _walking_leg(source, side), _walking_leg(target, side)
            matched += zip(on_source, on_target, strict=False)
    return matched


def _parts_that_matter(clip: Activity, target: Anatomy) -> list[tuple[Part, Part]]:
    """Between dissimilar bodies, pair the parts that carry the action and leave the rest to the examples.

    In a walk those are the legs: a fox's front legs should walk, not swing as arms. They take an arm's gesture only on
    the spot, or when the arms bear weight, as in a crawl.
    """
    source, gestures = clip.anatomy, _gestures(clip)
    same = _same_parts(source, target)
    legs = [pair for pair in same if pair[0].kind == PartKind.LEG]
    walks = bool(legs) and (clip.travels or not gestures)
    if walks:
        matched = legs + [pair for pair in same if pair[0].kind in {part.kind for part in gestures}]
    else:
        matched = [pair for pair in same if pair[0].kind != PartKind.LEG or _stepping(clip) > _IDLE_LIMB]
    for limb, other in _forelimbs(source, target):
        carries = limb.kind == PartKind.ARM and clip.bears_weight(limb)
        if carries or not target.legs or (not walks and (limb in gestures or limb.kind == PartKind.LEG)):
            matched.append((limb, other))
    return matched


def _forelimbs(source: Anatomy, target: Anatomy) -> list[tuple[Part, Part]]:
    return [
        pair for side in (1, -1) for pair in zip(_forelimb(source, side)[:1], _forelimb(target, side), strict=False)
    ]


def _forelimb(body: Anatomy, side: int) -> list[Part]:
    return body.all(PartKind.ARM, side) + body.all(PartKind.WING, side) + body.all(PartKind.LEG, side)[1:][-1:]


def _title(body: Anatomy, part: Part) -> str:
    legs = body.all(PartKind.LEG, part.side)
    if part.kind != PartKind.LEG or len(legs) == 1:
        return part.kind
    return "hind leg" if part == legs[0] else "front leg" if part == legs[-1] else "middle leg"


def _explained(source: Anatomy, on_source: Part, target: Anatomy, on_target: Part, pair: tuple[int, int]) -> Proposal:
    role = source.roles[pair[0]]
    side = {1: "left ", -1: "right ", 0: ""}[on_source.side]
    if role and role == target.roles[pair[1]] and role.part not in ("spine", "tail", "wing"):
        return Proposal(*pair, _SAME_ROLE, f"Both names mean the {side}{role.part}.")
    named_sides = side_of(source.skeleton.names[pair[0]]) and side_of(target.skeleton.names[pair[1]])
    doubt = _UNNAMED_SIDES if on_source.side and not named_sides else 0.0
    source_title, target_title = _title(source, on_source), _title(target, on_target)
    where = f"the {side}{source_title}" + f" and the {target_title}" * (source_title != target_title)
    reason = f"Same place along {where}." + " The side is judged from the shape." * bool(doubt)
    return Proposal(*pair, (_SAME_PART if on_source.kind == on_target.kind else _OTHER_PART) - doubt, reason)
