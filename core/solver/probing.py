"""A control rig's wiring, worked out from what happens when each control is nudged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import rotation as rot
from ..hierarchy import bulk
from ..rig import Rig
from ..skeleton import Array, Motion
from .clip import Character
from .wiring import ROOT, STATIC, Control

TURN = 0.15  # radians
SHIFT = 0.01  # body sizes
_RIGID = 0.2  # of a nudge: a joint that misses the control's own motion by less moves with it
_FELT = 0.02  # of a nudge: anything less is no response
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


def _carrier(rig: Rig, character: Character, probe: Probe) -> tuple[int, int] | None:
    """The joint that the nudged channel governs, and how many joints it takes along."""
    skeleton, bones, main_child = rig.skeleton, rig.joint_bones, character.anatomy.main_child
    if probe.is_turn:
        carried = _with(probe, probe.turns, probe.turns, bones)
    else:
        heads, tails = (_with(probe, moves, probe.heads, bones) for moves in (probe.heads, probe.tails))
        carried = heads & tails & (heads & tails)[np.where(main_child >= 0, main_child, np.arange(len(bones)))]
        swings = rot.length(probe.turns[bones]) > _FELT
        if not carried.any():
            if (ends := tails & (main_child < 0)).any():
                return int(ends.argmax()), 1  # an IK target at the end of a chain
            if heads.any() or not swings.any():
                return None  # a tweak, which moves one joint and leaves the next
            return int(swings.argmax()), 0  # a pole, or something to look at
    if not carried.any():
        return None
    counts = carried.astype(int)
    for joint in reversed(range(len(skeleton))):
        if carried[joint] and (parent := skeleton.parents[joint]) >= 0 and carried[parent]:
            counts[parent] += counts[joint]
    return int(counts.argmax()), int(carried.sum())


def _trunk(character: Character) -> list[int]:
    """The hips, and the joints that the main limbs hang from."""
    skeleton, sides, weights = character.skeleton, character.anatomy.sides, bulk(character.skeleton)
    limbs = [j for j in skeleton.subtree(character.anatomy.body)[1:] if sides[j] and not sides[skeleton.parents[j]]]
    main = [j for j in limbs if weights[j] > max(_MAIN_LIMB * skeleton.size, 0.3 * weights[limbs].max())]
    return [character.anatomy.body, *skeleton.parents[main].tolist()]


def probed_controls(rig: Rig, character: Character, posed: Motion, probes: Sequence[Probe]) -> tuple[Control, ...]:
    body, bones = character.anatomy.body, rig.joint_bones
    above = set(character.skeleton.lineage(body))
    found = {p: carrier for p in probes if p.has_effect and (carrier := _carrier(rig, character, p))}
    shifts = {p: _with(p, p.heads, p.heads, bones) for p in found if not p.is_turn}
    movers = [p for p in shifts if shifts[p][_trunk(character)].all()] or [p for p in shifts if shifts[p][body]]
    # Outermost first: each moves the controls inside it.
    movers.sort(key=lambda p: -int((rot.length(p.heads) > 0.5).sum()))
    hips = movers[-1] if movers else None
    if hips is not None and len(movers) == 1 and bones[body] != hips.bone and _is_underfoot(rig, character, hips.bone):
        inner = [p for p in shifts if shifts[p][body] and p is not hips]
        hips = max(inner, key=lambda p: found[p][1], default=hips)
    roots = [p.bone for p in movers if p is not hips]

    chosen: dict[tuple[int, bool, bool], Probe] = {}
    for p, (carrier, count) in sorted(found.items(), key=lambda item: -item[1][1]):
        if hips is not None and p.bone == hips.bone:
            chosen[body, p.is_turn, False] = p
        elif p.bone not in roots and (carrier not in above or not count):
            chosen.setdefault((carrier, p.is_turn, not count), p)
    for p, (carrier, _) in found.items():
        if carrier in above and p.is_turn and p.bone not in roots:
            chosen.setdefault((body, True, False), p)
    driving = [*chosen.values(), *(p for p in found if p.bone in roots)]
    spaces = _Spaces(rig, posed, driving, roots[-1] if roots else -1, {carrier for carrier, _, _ in chosen})

    controls = [Control(bone, ROOT, *[ROOT if number else STATIC] * 2) for number, bone in enumerate(roots)]
    for (carrier, is_turn, _), p in chosen.items():
        space = spaces.of(p)
        parent = character.skeleton.parents[carrier]
        hangs = space in character.skeleton.lineage(carrier)[:-1] and carrier != body
        if not is_turn and hangs and found[p][1] and rot.length(p.turns[bones[parent]]) < _FELT:
            continue  # an FK control, which its parent takes along
        controls.append(Control(p.bone, carrier, space if is_turn else None, None if is_turn else space))
    return tuple(controls)


def _is_underfoot(rig: Rig, character: Character, bone: int) -> bool:
    floor, hips = rig.skeleton.heads[:, 2].min(), rig.skeleton.heads[character.anatomy.body, 2]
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

    def of(self, probe: Probe) -> int:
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
        return self.names[int(np.argmin(np.round(misses + self.penalties, 2)))]
