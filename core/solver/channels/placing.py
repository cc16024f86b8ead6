"""The controls whose location is keyed: those that move the whole body, IK targets, and poles."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...rig.hierarchy import bulk
from .probes import AT_JOINT, FELT, RIGID, Probe, Rank, Ride, Survey

_MAIN_LIMB = 0.15  # body sizes of bone: a smaller branch is an ear or a lip


@dataclass(frozen=True, eq=False)
class Placing:
    roots: list[int]  # bones, the outermost first
    torso: int  # the bone that moves the hips, or -1
    torsos: list[int]  # all that could
    pins: list[Ride]  # IK targets
    poles: list[Ride]  # and things to look at


def by_preference(survey: Survey, wanted: Collection[int]) -> list[Probe]:
    """The animator's choice comes first. Then the control that takes most along, which carries the others."""

    def preference(probe: Probe) -> tuple[bool, int, int]:
        return probe.bone in wanted, survey.traits.ranks[probe.bone], int((rot.length(probe.motion) > 1 - RIGID).sum())

    return sorted(survey.probes, key=preference, reverse=True)


def find_placing(survey: Survey, wanted: Collection[int] = ()) -> Placing:
    """`wanted` are the bones that the animator has chosen."""
    torsos = _movers(survey)
    *roots, torso = next((torsos[: n + 1] for n, bone in enumerate(torsos) if bone in wanted), torsos or [-1])
    moved = next((probe for probe in survey.probes if probe.bone == torso and not probe.is_turn), None)
    pins: dict[int, Ride] = {}
    poles: dict[int, Ride] = {}
    for probe in by_preference(survey, wanted):
        if probe.is_turn or probe.bone in torsos:
            continue
        if (joint := pinned_by(survey, probe)) is None:
            steered = _steered(survey, probe)
            if steered and not any(pole.probe.takes_along(probe.bone) for pole in poles.values()):
                # A pole that several legs share goes with the trunk.
                poles.setdefault(steered[0], Ride(probe, survey.skeleton.common_ancestor(steered)))
        elif any(ride.probe.takes_along(probe.bone) for ride in (*pins.values(), *poles.values())):
            continue  # a heel or a toe pivot, which the foot's control takes along
        elif joint not in survey.skeleton.lineage(survey.anatomy.hips) and _is_free(survey, probe, moved, joint):
            pins.setdefault(joint, Ride(probe, joint))
    return Placing(roots, torso, torsos, list(pins.values()), list(poles.values()))


def _trunk(anatomy: Anatomy) -> list[int]:
    """The hips, and the joints that the main limbs hang from."""
    skeleton, sides, weights = anatomy.skeleton, anatomy.sides, bulk(anatomy.skeleton)
    limbs = [j for j in skeleton.subtree(anatomy.hips)[1:] if sides[j] and not sides[skeleton.parents[j]]]
    main = [j for j in limbs if weights[j] > max(_MAIN_LIMB * skeleton.size, 0.3 * weights[limbs].max())]
    return [anatomy.hips, *skeleton.parents[main].tolist()]


def _movers(survey: Survey) -> list[int]:
    """The controls that carry the whole trunk, the outermost first."""
    hips, trunk, ranks = survey.anatomy.hips, _trunk(survey.anatomy), survey.traits.ranks
    shifts = {probe: probe.takes_along(survey.bones) for probe in survey.probes if not probe.is_turn}
    of_hips = [probe for probe in shifts if shifts[probe][hips]]
    if any(ranks[probe.bone] == Rank.CONTROL and not _is_underfoot(survey, probe.bone) for probe in of_hips):
        of_hips = [probe for probe in of_hips if ranks[probe.bone] == Rank.CONTROL]
    movers = [probe for probe in of_hips if shifts[probe][trunk].all()] or list(of_hips)
    movers.sort(key=lambda probe: -int((rot.length(probe.heads) > 0.5).sum()))
    if len(movers) == 1 and _is_underfoot(survey, movers[0].bone):
        inner = [probe for probe in of_hips if probe is not movers[0]]
        movers += sorted(inner, key=lambda probe: int(shifts[probe].sum()))[-1:]
    return [probe.bone for probe in movers]


def _is_underfoot(survey: Survey, bone: int) -> bool:
    floor, hips = survey.skeleton.heads[:, 2].min(), survey.skeleton.heads[survey.anatomy.hips, 2]
    return bool(survey.rig.bones.heads[bone, 2] - floor < 0.3 * (hips - floor))


def pinned_by(survey: Survey, shift: Probe) -> int | None:
    """The first joint that goes with the control: as a whole, or by its head alone at the end of an IK chain."""
    bones, parents, ways = survey.bones, survey.skeleton.parents, [survey.tops(survey.carried(shift))]
    if shift.takes_along(np.flatnonzero(survey.traits.is_ik_target)).any():
        is_bent = (rot.length(shift.turns[bones[parents]]) > FELT / 2) & (parents >= 0)
        ways.append(survey.tops(shift.takes_along(bones)) & is_bent)
        ways.append(shift.takes_along(bones, shift.tails) & (survey.anatomy.main_child < 0))
    return next((survey.nearest(joints, shift.bone) for joints in ways if joints.any()), None)


def _steered(survey: Survey, shift: Probe) -> list[int]:
    """The joints that a pole, or something to look at, turns. A tweak drags a joint instead."""
    body = survey.skeleton.subtree(survey.anatomy.hips)
    is_apart = survey.apart(shift.bone)[body].min() > 2 * AT_JOINT
    return [joint for joint in body if is_apart and rot.length(shift.turns[survey.bones[joint]]) > FELT / 2]


def _is_free(survey: Survey, shift: Probe, of_torso: Probe | None, joint: int) -> bool:
    """Whether a control's place needs keys: the hips leave it behind, or it bends a chain from its base."""
    if of_torso and rot.length(of_torso.heads[shift.bone]) < 1 - RIGID:
        return True
    if survey.traits.is_ik_target[shift.bone]:
        # Unless another control swings it along with its chain, as that of a long neck does.
        swinging = (probe for probe in survey.probes if probe.is_turn and rot.length(probe.heads[shift.bone]) > RIGID)
        pivots = [survey.apart(probe.bone).argmin() for probe in swinging if probe.bone != shift.bone]
        if not set(pivots) & set(bent_by(survey, Ride(shift, joint))) - {joint}:
            return True
    limb = [above for above in survey.skeleton.lineage(joint)[:-1] if survey.anatomy.sides[above]]
    return bool((rot.length(shift.turns[survey.bones[limb]]) > FELT).sum() > 2 - (len(limb) < 4))


def bent_by(survey: Survey, pin: Ride) -> list[int]:
    """The joints that the rig's own IK turns, to bring the pinned one to its control."""
    line, sides = survey.skeleton.lineage(pin.joint), survey.anatomy.sides
    turns = rot.length(pin.probe.turns[survey.bones[line]])
    is_chain = (sides[line] != 0) | survey.traits.is_ik_target[pin.probe.bone]
    return [line[index] for index in np.flatnonzero(is_chain & (turns > FELT / 2))]


def hinges_of(survey: Survey, pin: Ride) -> list[int]:
    """Those of `bent_by` that bend against the joint before them. The second half of a bone does not."""
    skeleton, chain = survey.skeleton, bent_by(survey, pin)
    bends = pin.probe.turns[survey.bones[chain]] - pin.probe.turns[survey.bones[skeleton.parents[chain]]]
    swings = rot.length(rot.cross(bends, rot.unit(skeleton.tails[chain] - skeleton.heads[chain])))
    return [joint for joint, swing in zip(chain, swings, strict=True) if swing > FELT / 2]
