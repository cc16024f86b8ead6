"""The controls whose location is keyed: those that move the whole body, IK targets, and poles."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...rig.hierarchy import bulk
from .nudges import AT_JOINT, FELT, RIGID, Binding, Rank, Response, Survey

_MAIN_LIMB = 0.15  # body sizes of bone: a smaller branch is an ear or a lip
_MAIN_BULK = 0.3  # of the bulkiest limb's: a smaller side chain is no main limb
_UNDERFOOT = 0.3  # of the hips' height


@dataclass(frozen=True, eq=False)
class Placing:
    roots: list[int]  # bones, the outermost first
    torso: int  # the bone that moves the hips, or -1
    torsos: list[int]  # all that could
    ik_targets: list[Binding]  # feet, hands and the like
    poles: list[Binding]  # pole targets and look-at targets


def by_preference(survey: Survey, wanted: Collection[int]) -> list[Response]:
    """The responses, best first: the animator's choice, then by rank, then by how many bones the control moves."""

    def preference(response: Response) -> tuple[bool, int, int]:
        return (
            response.bone in wanted,
            survey.traits.ranks[response.bone],
            int((rot.length(response.motion) > 1 - RIGID).sum()),
        )

    return sorted(survey.responses, key=preference, reverse=True)


def find_placing(survey: Survey, wanted: Collection[int] = ()) -> Placing:
    """`wanted` are the bones that the animator has chosen."""
    torsos = _movers(survey)
    *roots, torso = next((torsos[: n + 1] for n, bone in enumerate(torsos) if bone in wanted), torsos or [-1])
    moved = next((response for response in survey.responses if response.bone == torso and not response.is_turn), None)
    ik_targets: dict[int, Binding] = {}
    poles: dict[int, Binding] = {}
    for response in by_preference(survey, wanted):
        if response.is_turn or response.bone in torsos:
            continue
        if (joint := ik_end_joint(survey, response)) is None:
            steered = _steered(survey, response)
            if steered and not any(pole.response.moves_rigidly(response.bone) for pole in poles.values()):
                # A pole that several legs share goes with the trunk.
                poles.setdefault(steered[0], Binding(response, survey.skeleton.common_ancestor(steered)))
        elif any(binding.response.moves_rigidly(response.bone) for binding in (*ik_targets.values(), *poles.values())):
            continue  # a heel or a toe pivot, which follows the foot's control
        elif joint not in survey.skeleton.lineage(survey.anatomy.hips) and _is_free(survey, response, moved, joint):
            ik_targets.setdefault(joint, Binding(response, joint))
    return Placing(roots, torso, torsos, list(ik_targets.values()), list(poles.values()))


def _trunk(anatomy: Anatomy) -> list[int]:
    """The hips, and the joints that the main limbs hang from."""
    skeleton, sides, weights = anatomy.skeleton, anatomy.sides, bulk(anatomy.skeleton)
    limbs = [j for j in skeleton.subtree(anatomy.hips)[1:] if sides[j] and not sides[skeleton.parents[j]]]
    main = [j for j in limbs if weights[j] > max(_MAIN_LIMB * skeleton.size, _MAIN_BULK * weights[limbs].max())]
    return [anatomy.hips, *skeleton.parents[main].tolist()]


def _movers(survey: Survey) -> list[int]:
    """The controls that carry the whole trunk, the outermost first."""
    hips, trunk, ranks = survey.anatomy.hips, _trunk(survey.anatomy), survey.traits.ranks
    shifts = {response: response.moves_rigidly(survey.bones) for response in survey.responses if not response.is_turn}
    of_hips = [response for response in shifts if shifts[response][hips]]
    if any(ranks[response.bone] == Rank.CONTROL and not _is_underfoot(survey, response.bone) for response in of_hips):
        of_hips = [response for response in of_hips if ranks[response.bone] == Rank.CONTROL]
    movers = [response for response in of_hips if shifts[response][trunk].all()] or list(of_hips)
    movers.sort(key=lambda response: -int((rot.length(response.heads) > 0.5).sum()))
    if len(movers) == 1 and _is_underfoot(survey, movers[0].bone):
        inner = [response for response in of_hips if response is not movers[0]]
        movers += sorted(inner, key=lambda response: int(shifts[response].sum()))[-1:]
    return [response.bone for response in movers]


def _is_underfoot(survey: Survey, bone: int) -> bool:
    floor, hips = survey.skeleton.heads[:, 2].min(), survey.skeleton.heads[survey.anatomy.hips, 2]
    return bool(survey.rig.bones.heads[bone, 2] - floor < _UNDERFOOT * (hips - floor))


def ik_end_joint(survey: Survey, shift: Response) -> int | None:
    """The first joint that a location control moves: rigidly, or by its head alone at the end of an IK chain."""
    bones, parents, ways = survey.bones, survey.skeleton.parents, [survey.tops(survey.carried(shift))]
    if shift.moves_rigidly(np.flatnonzero(survey.traits.is_ik_target)).any():
        is_bent = (rot.length(shift.turns[bones[parents]]) > FELT / 2) & (parents >= 0)
        ways.append(survey.tops(shift.moves_rigidly(bones)) & is_bent)
        ways.append(shift.moves_rigidly(bones, shift.tails) & (survey.anatomy.main_child < 0))
    return next((survey.nearest(joints, shift.bone) for joints in ways if joints.any()), None)


def _steered(survey: Survey, shift: Response) -> list[int]:
    """The joints that a pole or a look-at target rotates. A tweak control sits on a joint, and gives none."""
    body = survey.skeleton.subtree(survey.anatomy.hips)
    is_apart = survey.apart(shift.bone)[body].min() > 2 * AT_JOINT
    return [joint for joint in body if is_apart and rot.length(shift.turns[survey.bones[joint]]) > FELT / 2]


def _is_free(survey: Survey, shift: Response, of_torso: Response | None, joint: int) -> bool:
    """Whether a control's location needs keys: it does not follow the torso, or it bends a chain from its base."""
    if of_torso and rot.length(of_torso.heads[shift.bone]) < 1 - RIGID:
        return True
    if survey.traits.is_ik_target[shift.bone]:
        # Unless another control rotates it together with its chain, as on a long neck.
        swinging = (
            response
            for response in survey.responses
            if response.is_turn and rot.length(response.heads[shift.bone]) > RIGID
        )
        pivots = [survey.apart(response.bone).argmin() for response in swinging if response.bone != shift.bone]
        if not set(pivots) & set(bent_by(survey, Binding(shift, joint))) - {joint}:
            return True
    limb = [above for above in survey.skeleton.lineage(joint)[:-1] if survey.anatomy.sides[above]]
    return bool((rot.length(shift.turns[survey.bones[limb]]) > FELT).sum() > 2 - (len(limb) < 4))


def bent_by(survey: Survey, ik_target: Binding) -> list[int]:
    """The joints that the rig's IK rotates to reach this target."""
    line, sides = survey.skeleton.lineage(ik_target.joint), survey.anatomy.sides
    turns = rot.length(ik_target.response.turns[survey.bones[line]])
    is_chain = (sides[line] != 0) | survey.traits.is_ik_target[ik_target.response.bone]
    return [line[index] for index in np.flatnonzero(is_chain & (turns > FELT / 2))]


def hinges_of(survey: Survey, ik_target: Binding) -> list[int]:
    """Those of `bent_by` that bend relative to their parent. The second segment of a bone does not."""
    skeleton, chain = survey.skeleton, bent_by(survey, ik_target)
    bends = (
        ik_target.response.turns[survey.bones[chain]] - ik_target.response.turns[survey.bones[skeleton.parents[chain]]]
    )
    swings = rot.length(rot.cross(bends, rot.unit(skeleton.tails[chain] - skeleton.heads[chain])))
    return [joint for joint, swing in zip(chain, swings, strict=True) if swing > FELT / 2]
