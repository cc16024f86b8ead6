"""Finding what each control's parent space follows, by fitting its responses to the nudges of all keyed controls."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from ...anatomy.anatomy import PartKind
from ...maths import rotation as rot
from ...maths.arrays import Array
from .controls import ROOT, STATIC
from .frames import Blend, Frame, anchor_of
from .nudges import RIGID, SHIFT, TURN, Binding, Survey
from .spine import trunk_line

_UNKEYED = 0.05  # a penalty that prefers, among joints that move as one, the joint that has a control
_SHIFTS_A_TURN = 5  # a rotation nudge moves a point about this many times as far as a location nudge
_REGULARISER = 0.03  # regularises the share about an axis that no nudge rotates
_SURE = RIGID**2  # a space fits if its squared errors, summed over the nudges, are below this


class _Candidate(NamedTuple):
    """A frame that a space may follow, and the bone whose responses stand for it."""

    frame: Frame
    bone: int
    shows_place: bool = True
    penalty: float = 0.0


class Spaces:
    def __init__(self, survey: Survey, bindings: Sequence[Binding], roots: Sequence[int], torso: int) -> None:
        responses = [
            *(binding.response for binding in bindings),
            *(response for response in survey.responses if response.bone in roots),
        ]
        self._survey, self._nudged = survey, np.array([response.bone for response in responses])
        self._turns, self._heads = np.array([p.turns for p in responses]), np.array([p.heads for p in responses])
        placed, keyed = (
            {binding.response.bone for binding in bindings if not binding.response.is_turn},
            {binding.joint for binding in bindings},
        )
        line, turned = trunk_line(survey), [binding for binding in bindings if binding.response.is_turn]
        self._joints = [
            _Candidate(j, bone, True, _UNKEYED * (j not in keyed)) for j, bone in enumerate(survey.bones.tolist())
        ]
        controls = {
            binding: _Candidate(binding.via or binding.joint, binding.response.bone, binding.response.bone in placed)
            for binding in turned
        }
        self._candidates = [_Candidate(STATIC, 0), *(_Candidate(ROOT, root) for root in roots[-1:]), *self._joints]
        self._candidates += [
            seen for binding, seen in controls.items() if seen.shows_place or binding.is_share or binding.joint in line
        ]
        _, self._bones, self._shows_place, self._penalties = zip(*self._candidates, strict=True)
        # The frames that a space may follow in part: the trunk's joints and controls, relative to the torso.
        ends = [
            *(self._joints[joint] for joint in line),
            *(controls[binding] for binding in turned if binding.joint in line),
        ]
        self._torso, self._ends = [seen for seen in controls.values() if seen.bone == torso], ends

    def of(self, binding: Binding, may_blend: bool) -> tuple[Frame, bool]:
        """The frame that best predicts the control's space, and whether the fit is exact."""
        bone, bones, is_turn = binding.response.bone, list(self._bones), binding.response.is_turn
        turns = self._turns[:, bones]
        if is_turn:
            # A tail's master control may drive its joint through another space, so the joint is measured.
            joint, part = int(self._survey.bones[binding.joint]), self._survey.anatomy.part_with(binding.joint)
            is_direct = part is not None and part.kind == PartKind.TAIL and binding.response.moves_rigidly(joint)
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
        fits = ~binding.response.moves_rigidly(np.array(bones)) & (np.array(self._shows_place) | is_turn)
        fits[0] = True
        frame, miss = self._best(left_over, fits)[1:]
        for start, end in self._spans_for(binding) if miss > _SURE / 4 and may_blend and is_turn else ():
            apart = self._turns[:, end.bone] - self._turns[:, start.bone]
            # Fit a share for each axis, since a rig may copy only some. An axis with no data takes the mean share.
            fitted, weights = np.einsum("pfk,pk->fk", left_over, apart), np.square(apart).sum(axis=0)
            even = fitted.sum(axis=1, keepdims=True) / max(float(weights.sum()), 1e-9)
            shares = (fitted + _REGULARISER * even) / (weights + _REGULARISER)
            index, base, less = self._best(left_over - shares * apart[:, None], fits)
            if less < miss - _SURE / 8 and anchor_of(base) >= 0:
                control, share = -1 if end in self._joints else end.bone, tuple(shares[index].round(3).tolist())
                frame, miss = Blend(base, anchor_of(base), control, start.frame, end.frame, share), less
        return frame, miss < _SURE

    def _spans_for(self, binding: Binding) -> list[tuple[_Candidate, _Candidate]]:
        """The pairs of frames whose relative rotation the space may share.

        A tail or a finger may repeat the last bend.
        """
        above = [self._joints[joint] for joint in self._survey.skeleton.lineage(binding.joint)[-3:-1]]
        spans = [*product(self._torso, (*self._ends, *above[-1:])), *pairwise(above)]
        return [(start, end) for start, end in spans if not binding.response.moves_rigidly(end.bone)]

    def _best(self, left_over: Array, fits: Array) -> tuple[int, Frame, float]:
        misses = np.minimum(np.square(left_over).sum(axis=2), 1).sum(axis=0)
        best = int(np.where(fits, np.round(misses + self._penalties, 2), np.inf).argmin())
        return best, self._candidates[best].frame, float(misses[best])
