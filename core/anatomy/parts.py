"""From a chosen reading to its parts: legs, arms, wings, spine, head and tail. All else is secondary."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..maths.arrays import Array
from ..maths.rotation import length, unit
from ..rig.names import sounds_secondary
from ..rig.roles import ARM, LEG, Role
from ..rig.skeleton import Skeleton
from .anatomy import UP, Part, PartKind
from .candidate import Candidate
from .figure import Figure
from .joints import arm_joints, distances_along, leg_joints, shares_along, up_to_hand, without_girdle

_SERPENT_FRONT = 0.35  # the share of a limbless body that does a spine's work; the rest is tail


def divide(body: Candidate) -> tuple[Figure, tuple[Part, ...]]:
    """The figure facing its front, and its parts: legs from back to front, then other limbs, then the midline."""
    figure = body.figure if body.front > 0 else body.figure.reversed()
    legs = sorted(body.legs, key=lambda leg: body.front * (leg.base[1] + leg.tip[1]))
    limbs: list[Part] = []
    for branches, make in ((legs, _leg), (body.arms, _arm), (body.wings, _wing)):
        for branch in branches:
            shared = {joint for other in legs if other is not branch for joint in other.joints}
            chains = [[joint for joint in chain if joint not in shared] for chain in branch.chains]
            chains.sort(key=lambda chain: -figure.sides[chain[-1]])
            first = make(figure, chains[0])
            limbs += [first, *(_twin(figure, first, chains[0], chain) or make(figure, chain) for chain in chains[1:])]
    line = figure.skeleton.between(figure.hips, body.head)
    return figure, (*limbs, *(_trunk(figure, limbs, line) if limbs else _serpent(figure, body.head)))


def _twin(figure: Figure, part: Part, chain: list[int], across: list[int]) -> Part | None:
    """`part` copied to the chain `across` from it, so that both sides are read alike. None if their lengths differ."""
    if len(across) <= chain.index(part.joints[-1]) or (part.kind != PartKind.ARM and len(across) != len(chain)):
        return None
    joints, main = (tuple(across[chain.index(joint)] for joint in some) for some in (part.joints, part.main))
    lengths = [distances_along(figure.skeleton, some)[:-1] for some in (part.joints, joints)]
    return (
        Part(part.kind, -part.side, joints, main)
        if np.abs(lengths[0] - lengths[1]).max() < 0.03 * figure.size
        else None
    )


def _leg(figure: Figure, chain: list[int]) -> Part:
    side = int(figure.sides[chain[-1]])
    if named := figure.named(chain, LEG[:3]):
        return Part(PartKind.LEG, side, tuple(chain[chain.index(named[0]) :]), named)
    joints = without_girdle(figure.skeleton, chain, figure.from_midline)
    joints = joints[1:] if len(joints) in (2, 3) and _only_leads_out(figure, joints) else joints
    return Part(PartKind.LEG, side, tuple(joints), leg_joints(figure.skeleton, joints, figure.bending))


def _only_leads_out(figure: Figure, leg: list[int]) -> bool:
    """Whether a short leg's first bone is a pelvis bone: level, starting at the midline, and short or without skin."""
    skeleton, first, second = figure.skeleton, leg[0], leg[1]
    is_level = abs(unit(skeleton.heads[second] - skeleton.heads[first])[2]) < 0.6
    is_slight = not len(figure.joint_skins[first]) if figure.joint_skins else shares_along(skeleton, leg)[1] < 0.3
    return bool(is_level and is_slight and figure.from_midline[first] < 0.25 * figure.from_midline[second])


def _arm(figure: Figure, chain: list[int]) -> Part:
    skeleton, side = figure.skeleton, int(figure.sides[chain[-1]])
    if not (main := figure.named(chain, ARM[1:])):
        joints = up_to_hand(skeleton, chain, figure.twists)
        free = without_girdle(skeleton, joints, figure.from_midline)
        is_whole = len(free) == 3 and skeleton.length_of(free[:2]) < 2 * skeleton.length_of(free[1:])
        main = arm_joints(skeleton, free if is_whole else joints, figure.from_midline, figure.bending)
    return Part(PartKind.ARM, side, tuple(chain[: chain.index(main[-1]) + 1]), main)


def _wing(figure: Figure, chain: list[int]) -> Part:
    skeleton = figure.skeleton
    has_collar = skeleton.length_of(chain[:2]) < 0.12 * distances_along(skeleton, chain)[-1]
    joints = tuple(without_girdle(skeleton, chain, figure.from_midline) if has_collar else chain)
    joints = joints[len(joints) > 3 and "shoulder" in skeleton.names[joints[0]].lower() :]
    return Part(PartKind.WING, int(figure.sides[chain[-1]]), joints, joints[:3])


def _trunk(figure: Figure, limbs: list[Part], line: list[int]) -> list[Part]:
    skeleton, heads = figure.skeleton, figure.skeleton.heads
    holders = {joint for limb in limbs for joint in skeleton.lineage(limb.joints[0])}
    chest = max(index for index, joint in enumerate(line) if joint in holders or joint == figure.hips)
    shoulders = max((heads[limb.main[0]] for limb in limbs), key=lambda point: point @ (figure.forward + UP))
    shoulders = shoulders - figure.left * (
        (shoulders - heads[figure.hips]) @ figure.left
    )  # on the midline, so that neither side decides
    if chest == 0 and len(line) > 2:  # some rigs hang every limb from one bone
        is_neck = np.array([figure.roles[joint] == Role("neck", 0) for joint in line[:-1]])
        chest = int(np.where(is_neck, np.inf, length(heads[line[:-1]] - shoulders)).argmin())
    elif chest > 1 and (figure.roles[line[chest]] == Role("neck", 0) or _is_neck(skeleton, line, chest, shoulders)):
        chest -= 1
    has_legs = any(limb.kind == PartKind.LEG for limb in limbs)
    if figure.marked(line[-1:]) == PartKind.HEAD or figure.roles[line[-1]] == Role("head", 0) or not has_legs:
        chest = max(0, min(chest, len(line) - 2))
    parts = [Part(PartKind.SPINE, 0, tuple(line[: chest + 1]), (line[chest],))]
    if line[chest + 1 :]:
        parts.append(Part(PartKind.HEAD, 0, tuple(line[chest + 1 :]), (line[-1],)))
    rear = [
        joint
        for joint in figure.members
        if not figure.sides[joint] and joint not in line and joint not in holders
        if skeleton.common_ancestor([joint, line[-1]]) in line[: max(1, chest // 2)]
        if not sounds_secondary(skeleton.names[joint])
    ]
    marked = [joint for joint in figure.members if figure.marked(skeleton.lineage(joint)) == PartKind.TAIL]
    behind = (heads[figure.hips] - skeleton.tails) @ figure.forward
    if marked or rear:
        named = [j for j in rear if any(figure.roles[above] == Role("tail", 0) for above in skeleton.lineage(j))]
        end = max(
            marked or named or rear,
            key=lambda joint: (len(skeleton.lineage(joint)) * bool(marked or named), behind[joint]),
        )
        tail = [joint for joint in skeleton.between(figure.hips, end) if joint not in line and joint not in holders]
        if tail and (marked or (len(tail) >= 2 and behind[end] > 0)):
            parts.append(Part(PartKind.TAIL, 0, tuple(tail), _spaced(tail)))
    return parts


def _is_neck(skeleton: Skeleton, line: list[int], index: int, shoulders: Array) -> bool:
    """Whether the joint that carries the collar bones lies beyond the shoulders, with only the head after it."""
    along = unit(skeleton.heads[line[index]] - skeleton.heads[line[0]])
    return bool(index == len(line) - 2 and (skeleton.heads[line[index]] - shoulders) @ along > 0)


def _serpent(figure: Figure, head: int) -> list[Part]:
    """A body with no limbs. Its hierarchy may start at the head, at the tail or in between."""
    skeleton, members = figure.skeleton, figure.midline

    def path(start: int, end: int) -> list[int]:
        fork = skeleton.common_ancestor([start, end])
        return skeleton.between(fork, start)[:0:-1] + skeleton.between(fork, end)

    line = max((path(head, end) for end in members), key=skeleton.length_of)
    split = 1 + round(_SERPENT_FRONT * len(line))
    chains = {PartKind.HEAD: line[:1], PartKind.SPINE: line[1:split][::-1], PartKind.TAIL: line[split:]}
    return [Part(kind, 0, tuple(joints), _spaced(joints)) for kind, joints in chains.items() if joints]


def _spaced(joints: Sequence[int]) -> tuple[int, ...]:
    """Three joints that share out a chain's length."""
    return tuple(dict.fromkeys(joints[len(joints) * third // 3] for third in range(3)))
