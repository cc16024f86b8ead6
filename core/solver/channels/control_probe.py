"""A control rig's wiring, worked out from what happens when each control is nudged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.armature import Rig
from ...rig.hierarchy import bulk
from ...rig.skeleton import Motion
from .controls import ROOT, STATIC, Control
from .swivel import Swivel

TURN = 0.15  # radians
SHIFT = 0.01  # body sizes
_RIGID = 0.2  # of a nudge: a joint that misses the control's own motion by less moves with it
_FELT = 0.02  # of a nudge: anything less is no response
_AT_JOINT = 0.015  # body sizes
_MAIN_LIMB = 0.15  # body sizes of bone: a smaller branch is an ear or a lip


@dataclass(frozen=True, eq=False)
class Probe:
    """How every bone moved when one channel of one bone was nudged, in units of that nudge."""

    bone: int
    is_turn: bool
    turns: Array  # (bones, 3), rotation vectors
    heads: Array  # (bones, 3)
    tails: Array  # (bones, 3)

    @property
    def has_effect(self) -> bool:
        return bool(rot.length((self.turns if self.is_turn else self.heads)[self.bone]) > 0.3)


def probe(rig: Rig, before: Motion, after: Motion, bone: int, is_turn: bool) -> Probe:
    turns = rot.to_vector(after.rotations[0] @ rot.inverse(before.rotations[0])) / TURN
    size = SHIFT * rig.skeleton.size
    moves = (after.positions - before.positions)[0], (after.tails(rig.bones) - before.tails(rig.bones))[0]
    return Probe(bone, is_turn, turns, moves[0] / size, moves[1] / size)


def _with(probe: Probe, moves: Array, own: Array, joint_bones: Array) -> Array:
    return rot.length(moves[joint_bones] - own[probe.bone]) < _RIGID * rot.length(own[probe.bone])


def _carried(rig: Rig, anatomy: Anatomy, probe: Probe) -> Array:
    """(joints,) bool: those that go along with the nudged channel, and take the next joint with them."""
    bones, main_child = rig.joint_bones, anatomy.main_child
    if probe.is_turn:
        # Any child will do, since a neck may follow its chest only in part.
        carried = _with(probe, probe.turns, probe.turns, bones)
        # Or the next joint only goes along, as an arm on IK does with its shoulder.
        tails = probe.tails[bones]
        leads = rot.length(probe.heads[bones[main_child]] - tails) < 2 * _RIGID * rot.length(tails)
        return carried & ((main_child < 0) | leads | np.isin(np.arange(len(bones)), rig.skeleton.parents[carried]))
    carried = _with(probe, probe.heads, probe.heads, bones) & _with(probe, probe.tails, probe.heads, bones)
    return carried & carried[np.where(main_child >= 0, main_child, np.arange(len(bones)))]


def _carrier(rig: Rig, anatomy: Anatomy, probe: Probe, carried: Array) -> int | None:
    """The joint that a control pivots at or pins: the nearest one that it carries."""
    skeleton, head = rig.skeleton, rig.bones.heads[probe.bone]
    tops = carried & ~(carried[skeleton.parents] & (skeleton.parents >= 0)) if probe.is_turn else carried
    apart = np.minimum(rot.length(skeleton.heads - head), rot.length(skeleton.tails - head) + _AT_JOINT * skeleton.size)
    if tops.any():
        return int(np.where(tops, apart, np.inf).argmin())
    ends = _with(probe, probe.tails, probe.heads, rig.joint_bones) & (anatomy.main_child < 0)
    return int(ends.argmax()) if ends.any() and not probe.is_turn else None  # an IK target at the end of a chain


def _steered(rig: Rig, probe: Probe) -> int | None:
    """The first joint that a pole, or something to look at, turns. A tweak drags a joint instead."""
    swings = rot.length(probe.turns[rig.joint_bones]) > _FELT / 2
    is_apart = rot.length(rig.skeleton.heads - rig.bones.heads[probe.bone]).min() > 2 * _AT_JOINT * rig.skeleton.size
    drags = _with(probe, probe.heads, probe.heads, rig.joint_bones).any() and not is_apart
    return int(swings.argmax()) if swings.any() and is_apart and not drags else None


def _trunk(anatomy: Anatomy) -> list[int]:
    """The hips, and the joints that the main limbs hang from."""
    skeleton, sides, weights = anatomy.skeleton, anatomy.sides, bulk(anatomy.skeleton)
    limbs = [j for j in skeleton.subtree(anatomy.hips)[1:] if sides[j] and not sides[skeleton.parents[j]]]
    main = [j for j in limbs if weights[j] > max(_MAIN_LIMB * skeleton.size, 0.3 * weights[limbs].max())]
    return [anatomy.hips, *skeleton.parents[main].tolist()]


def _movers(rig: Rig, anatomy: Anatomy, probes: Sequence[Probe]) -> tuple[list[int], int]:
    """The root controls, outermost first, and the control of the hips."""
    body = anatomy.hips
    shifts = {p: _with(p, p.heads, p.heads, rig.joint_bones) for p in probes if not p.is_turn}
    movers = [p for p in shifts if shifts[p][_trunk(anatomy)].all()] or [p for p in shifts if shifts[p][body]]
    movers.sort(key=lambda p: -int((rot.length(p.heads) > 0.5).sum()))
    if len(movers) == 1 and _is_underfoot(rig, anatomy, movers[0].bone):
        inner = [p for p in shifts if shifts[p][body] and p is not movers[0]]
        movers += sorted(inner, key=lambda p: int(shifts[p].sum()))[-1:]
    return [p.bone for p in movers[:-1]], movers[-1].bone if movers else -1


def probed_controls(rig: Rig, anatomy: Anatomy, posed: Motion, probes: Sequence[Probe]) -> tuple[Control, ...]:
    skeleton, body = rig.skeleton, anatomy.hips
    turnable = {p.bone for p in probes if p.is_turn}
    probes = [p for p in probes if p.has_effect]
    roots, hips = _movers(rig, anatomy, probes)
    carried = {p: _carried(rig, anatomy, p) for p in probes if p.bone not in (*roots, hips)}
    of_hips = [p for p in probes if p.bone == hips]
    chosen = dict.fromkeys(of_hips, body)
    taken = {(joint, kind) for joint in skeleton.lineage(body) for kind in ("turn", "place")}

    def choose(probe: Probe, joint: int | None, kind: str) -> None:
        if joint is not None and (joint, kind) not in taken:
            chosen[probe] = joint
            taken.add((joint, kind))

    # Of the controls that govern one joint, the one that takes most along is keyed, and carries the others.
    ranked = sorted(carried, key=lambda p: -int((rot.length(p.turns if p.is_turn else p.heads) > 1 - _RIGID).sum()))
    for p in (p for p in ranked if not p.is_turn):
        if (joint := _carrier(rig, anatomy, p, carried[p])) is None:
            choose(p, _steered(rig, p), "steer")
        elif any(q.bone != hips and _moves_with(q, p.bone) for q in chosen):
            continue  # a heel or a toe pivot, which the foot's own control takes along
        elif _is_free(rig, anatomy, p, of_hips, joint):
            choose(p, joint, "place")
    pins = [p for p in chosen if p.bone != hips]
    taken |= {(j, "turn") for p in pins for j in skeleton.lineage(chosen[p])[:-1] if _is_bent(rig, anatomy, p, j)}
    pinning = {p.bone for p in pins}
    for p in sorted((p for p in ranked if p.is_turn), key=lambda p: p.bone not in pinning):
        joint = _carrier(rig, anatomy, p, carried[p])
        # One that pivots elsewhere shares its turn out along a spine, or rolls a foot.
        apart = rot.length(skeleton.heads[joint or 0] - rig.bones.heads[p.bone]) / skeleton.size
        choose(p, joint if apart < _AT_JOINT or p.bone in pinning else None, "turn")
    # An IK target may aim its foot through a second target on the toes, which leaves the foot's roll free.
    aims = {p: chosen[pin] for pin in pins for p in ranked if p.is_turn and p.bone == pin.bone and p not in chosen}
    aims = {p: end for p, end in aims.items() if anatomy.sides[end] and _is_aimed(rig, p, end)}
    for p, joint in aims.items():
        choose(p, joint, "turn")

    driving = [*chosen, *(p for p in probes if p.bone in roots)]
    spaces = _Spaces(rig, posed, driving, roots[-1] if roots else -1, set(chosen.values()))
    controls = [
        Control(bone, ROOT, space, space) for bone, space in zip(roots, [STATIC, *[ROOT] * len(roots)], strict=False)
    ]
    for p, joint in chosen.items():
        space, is_sure = spaces.of(p)
        controls.append(Control(p.bone, joint, space if p.is_turn else None, None if p.is_turn else space, is_sure))
    # With no pole, IK bends a limb in the plane that its own bones' channels start it in.
    for end in (chosen[p] for p in pins if _is_bent(rig, anatomy, p, int(skeleton.parents[chosen[p]]))):
        limb = [joint for joint in skeleton.lineage(end)[1:] if anatomy.sides[joint]]
        for joint in (
            limb[: None if end in aims.values() else -1] if all((j, "steer") not in taken for j in limb[:-1]) else ()
        ):
            bone, parent = int(rig.joint_bones[joint]), int(skeleton.parents[joint])
            is_own = bone in turnable and rig.bones.parents[bone] == rig.joint_bones[parent]
            if is_own and all(control.bone != bone for control in controls):
                controls.append(Control(bone, joint, parent, None, seeds_ik=True))
    return tuple(controls)


def _is_aimed(rig: Rig, probe: Probe, joint: int) -> bool:
    """Whether the joint swings with the nudged control, though it may not roll with it."""
    return bool(probe.turns[rig.joint_bones[joint]] @ probe.turns[probe.bone] > 2 * _RIGID)


def _is_free(rig: Rig, anatomy: Anatomy, probe: Probe, of_hips: Sequence[Probe], joint: int) -> bool:
    """Whether a control's place needs keys: the hips leave it behind, or it bends a limb from the shoulder down."""
    if any(not p.is_turn and rot.length(p.heads[probe.bone]) < 1 - _RIGID for p in of_hips):
        return True
    limb = [j for j in rig.skeleton.lineage(joint)[:-1] if anatomy.sides[j]]
    return bool((rot.length(probe.turns[rig.joint_bones[limb]]) > _FELT).sum() > 2 - (len(limb) < 4))


def probed_swivels(
    rig: Rig, anatomy: Anatomy, posed: Motion, probes: Sequence[Probe], controls: Sequence[Control], twists: Array
) -> list[Swivel]:
    """`twists` (bones,) marks the controls that are locked to turning about their length."""
    skeleton, bones, points = rig.skeleton, rig.joint_bones, posed.positions[0]
    driven = {control.bone for control in controls}
    ends = [c.carrier for c in controls if c.place_space is not None and c.carrier >= 0 and anatomy.sides[c.carrier]]
    hips = next(
        (p for p in probes for c in controls if p.is_turn and (c.bone, c.carrier) == (p.bone, anatomy.hips)),
        None,
    )
    found: list[Swivel] = []
    if hips is None:
        return found
    for p in (p for p in probes if p.is_turn and twists[p.bone] and p.bone not in driven):
        for end in ends:
            line = skeleton.lineage(end)
            joint = line[int(rot.length(skeleton.heads[line] - rig.bones.heads[p.bone]).argmin())]
            inner = line[line.index(joint) + 1 : -1]
            if not inner or not anatomy.sides[joint]:
                continue
            way = rot.unit(skeleton.heads[end] - skeleton.heads[joint])
            middle = inner[int(rot.length(rot.cross(skeleton.heads[inner] - skeleton.heads[joint], way)).argmax())]
            gain = float(p.turns[bones[middle]] @ rot.unit(points[bones[end]] - points[bones[joint]]))
            if abs(gain) > 0.6 and rot.length(p.heads[bones[end]]) < _RIGID:
                spaces = (ROOT, int(skeleton.parents[joint]))
                options = [Swivel(p.bone, joint, middle, end, space, np.sign(gain)) for space in spaces]
                found.append(min(options, key=lambda swivel: _swivel_drift(rig, posed, hips, swivel)))
    return found


def _swivel_drift(rig: Rig, posed: Motion, nudge: Probe, swivel: Swivel) -> float:
    """Measured in the right space, a swivel's angle does not change when the hips turn."""
    space, joint, middle, end = rig.joint_bones[[max(swivel.space, 0), swivel.joint, swivel.middle, swivel.end]]
    turns = np.stack([posed.rotations[0], rot.from_vector(nudge.turns * TURN) @ posed.rotations[0]])
    points = posed.positions[0] + np.stack([0 * nudge.heads, nudge.heads]) * SHIFT * rig.skeleton.size
    spaces = turns[:, space] if swivel.space >= 0 else np.stack([rot.IDENTITY] * 2)
    uppers, spans = (points[:, bone] - points[:, joint] for bone in (middle, end))
    return float(np.ptp(swivel.angles(rig.skeleton, spaces, turns[:, middle], uppers, spans)))


def _moves_with(shift: Probe, bone: int) -> bool:
    return bool(_with(shift, shift.heads, shift.heads, np.array([bone]))[0])


def _is_bent(rig: Rig, anatomy: Anatomy, pin: Probe, joint: int) -> bool:
    """Whether the rig's own IK turns this joint of a limb."""
    return bool(anatomy.sides[joint] and rot.length(pin.turns[rig.joint_bones[joint]]) > _FELT / 2)


def _is_underfoot(rig: Rig, anatomy: Anatomy, bone: int) -> bool:
    floor, hips = rig.skeleton.heads[:, 2].min(), rig.skeleton.heads[anatomy.hips, 2]
    return bool(rig.bones.heads[bone, 2] - floor < 0.3 * (hips - floor))


class _Spaces:
    """Finds the joint that a control's space moves with, under the nudges of all the controls that will be keyed."""

    def __init__(self, rig: Rig, posed: Motion, probes: Sequence[Probe], root: int, carriers: set[int]) -> None:
        self.probes, self.points = probes, posed.positions[0] / (SHIFT * rig.skeleton.size)
        self.turns, self.heads = np.array([p.turns for p in probes]), np.array([p.heads for p in probes])
        self.names = [STATIC, *([ROOT] if root >= 0 else []), *range(len(rig.skeleton))]
        self.bones = np.array([0, *([root] if root >= 0 else []), *rig.joint_bones])
        # Where joints move as one, only the one that has a control is sure to move as it was solved.
        self.penalties = np.array([0.05 * (name >= 0 and name not in carriers) for name in self.names])

    def of(self, probe: Probe) -> tuple[int, bool]:
        """The joint, and whether the space follows it fully and nothing else."""
        others = np.array([p.bone != probe.bone for p in self.probes])[:, None, None]
        turns = self.turns[:, self.bones]
        if probe.is_turn:
            seen, predicted = self.turns[:, probe.bone, None], turns
        else:
            arms = self.points[probe.bone] - self.points[self.bones]
            predicted = (self.heads[:, self.bones] + rot.rotate(rot.from_vector(turns * TURN), arms) - arms) / 5
            seen = self.heads[:, probe.bone, None] / 5
        predicted[:, 0] = 0
        misses = np.minimum(np.square(seen * others - predicted).sum(axis=2), 1).sum(axis=0)
        best = int(np.argmin(np.round(misses + self.penalties, 2)))
        return self.names[best], bool(misses[best] < _RIGID**2)
