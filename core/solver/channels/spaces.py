"""The frame that a control's space moves with, under the nudges of all the controls that will be keyed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from .controls import ROOT, STATIC
from .frames import Blend, Frame, anchor_of
from .probes import RIGID, SHIFT, TURN, Ride, Survey
from .spine import trunk_line

_UNKEYED = 0.05  # where joints move as one, only the one that has a control is sure to move as it was solved
_SHIFTS_A_TURN = 5  # a turn moves a point about this much farther than a shift does
_UNSEEN = 0.03  # a squared rotation, in nudges
_SURE = RIGID**2  # of the squared misses, summed over the nudges


class _Seen(NamedTuple):
    """A frame, and the bone that shows it: a joint's, or a control that is keyed to ride on it."""

    frame: Frame
    bone: int
    shows_place: bool = True
    penalty: float = 0.0


class Spaces:
    def __init__(self, survey: Survey, rides: Sequence[Ride], roots: Sequence[int], torso: int) -> None:
        probes = [*(ride.probe for ride in rides), *(probe for probe in survey.probes if probe.bone in roots)]
        self._survey, self._nudged = survey, np.array([probe.bone for probe in probes])
        self._turns, self._heads = np.array([p.turns for p in probes]), np.array([p.heads for p in probes])
        placed, keyed = {ride.probe.bone for ride in rides if not ride.probe.is_turn}, {ride.joint for ride in rides}
        line, turned = trunk_line(survey), [ride for ride in rides if ride.probe.is_turn]
        self._joints = [
            _Seen(j, bone, True, _UNKEYED * (j not in keyed)) for j, bone in enumerate(survey.bones.tolist())
        ]
        controls = {ride: _Seen(ride.via or ride.joint, ride.probe.bone, ride.probe.bone in placed) for ride in turned}
        self._seen = [_Seen(STATIC, 0), *(_Seen(ROOT, root) for root in roots[-1:]), *self._joints]
        self._seen += [
            seen for ride, seen in controls.items() if seen.shows_place or ride.is_share or ride.joint in line
        ]
        _, self._bones, self._shows_place, self._penalties = zip(*self._seen, strict=True)
        # What a space may follow in part: the trunk and its controls, against the torso.
        ends = [*(self._joints[joint] for joint in line), *(controls[ride] for ride in turned if ride.joint in line)]
        self._torso, self._ends = [seen for seen in controls.values() if seen.bone == torso], ends

    def of(self, ride: Ride, may_blend: bool) -> tuple[Frame, bool]:
        """The frame, and whether the space follows it fully and nothing else."""
        bone, bones, is_turn = ride.probe.bone, list(self._bones), ride.probe.is_turn
        turns = self._turns[:, bones]
        if is_turn:
            # A tail's master control may reach its joint by way of another space than its own.
            joint, part = int(self._survey.bones[ride.joint]), self._survey.anatomy.part_with(ride.joint)
            is_direct = part is not None and part.kind == "tail" and ride.probe.takes_along(joint)
            seen, predicted = self._turns[:, joint if is_direct else bone, None], turns
        else:
            points = self._survey.posed.positions[0] / (SHIFT * self._survey.skeleton.size)
            arms = points[bone] - points[bones]
            swings = rot.rotate(rot.from_vector(turns * TURN), arms) - arms
            seen, predicted = (
                self._heads[:, bone, None] / _SHIFTS_A_TURN,
                (self._heads[:, bones] + swings) / _SHIFTS_A_TURN,
            )
        predicted[:, 0] = 0
        left_over = seen * (self._nudged != bone)[:, None, None] - predicted
        fits = ~ride.probe.takes_along(np.array(bones)) & (np.array(self._shows_place) | is_turn)
        fits[0] = True
        frame, miss = self._best(left_over, fits)[1:]
        for start, end in self._spans_for(ride) if miss > _SURE / 4 and may_blend and is_turn else ():
            apart = self._turns[:, end.bone] - self._turns[:, start.bone]
            # A rig may copy a rotation about some axes only. About one that no nudge shows, it is taken to copy alike.
            fitted, weights = np.einsum("pfk,pk->fk", left_over, apart), np.square(apart).sum(axis=0)
            even = fitted.sum(axis=1, keepdims=True) / max(float(weights.sum()), 1e-9)
            shares = (fitted + _UNSEEN * even) / (weights + _UNSEEN)
            index, base, less = self._best(left_over - shares * apart[:, None], fits)
            if less < miss - _SURE / 8 and anchor_of(base) >= 0:
                control, share = -1 if end in self._joints else end.bone, tuple(shares[index].round(3).tolist())
                frame, miss = Blend(base, anchor_of(base), control, start.frame, end.frame, share), less
        return frame, miss < _SURE

    def _spans_for(self, ride: Ride) -> list[tuple[_Seen, _Seen]]:
        """A tail's or a finger's control may also repeat the bend before it."""
        above = [self._joints[joint] for joint in self._survey.skeleton.lineage(ride.joint)[-3:-1]]
        spans = [*product(self._torso, (*self._ends, *above[-1:])), *pairwise(above)]
        return [(start, end) for start, end in spans if not ride.probe.takes_along(end.bone)]

    def _best(self, left_over: Array, fits: Array) -> tuple[int, Frame, float]:
        misses = np.minimum(np.square(left_over).sum(axis=2), 1).sum(axis=0)
        best = int(np.where(fits, np.round(misses + self._penalties, 2), np.inf).argmin())
        return best, self._seen[best].frame, float(misses[best])
