"""A control rig's wiring: which control is keyed to follow which joint, from what happens when each is nudged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .controls import ROOT, STATIC, Control, Wiring
from .heels import find_heels
from .nudges import FELT, RIGID, Binding, Rank, Response, Survey
from .placing import bent_by, by_preference, find_placing, hinges_of, ik_end_joint
from .spaces import Spaces
from .spine import find_spine
from .swivelling import find_swivels

_NEAR_JOINT = 0.1  # body sizes: a control that pivots this near a joint may be chosen for it


def find_wiring(surveys: Sequence[Survey], wanted: Mapping[int, int]) -> Wiring:
    """Merge the wirings of `surveys`, one for each setting of the switches.

    `wanted` is the animator's bone by joint.
    """
    found, traits = [_Choice(survey, wanted).wiring() for survey in surveys][::-1], surveys[0].traits
    controls = {(c.bone, c.turn_space is None): c for wiring in found for c in wiring.controls}
    # A bone that constraints override is mechanism, whatever its name. A fully locked control may still scale.
    keyable = ~(traits.turnable | traits.movable).any(axis=1) & (traits.ranks == Rank.CONTROL)
    return Wiring(
        tuple(controls.values()),
        np.any([keyable, *(wiring.keyable for wiring in found)], axis=0),
        tuple({swivel.bone: swivel for wiring in found for swivel in wiring.swivels}.values()),
        tuple({share.bone: share for wiring in found for share in wiring.shares}.values()),
        frozenset().union(*(wiring.bent for wiring in found)),
        {joint: bones for wiring in found for joint, bones in wiring.drivers.items()},
        {joint: bones for wiring in found for joint, bones in wiring.options.items()},
    )


class _Choice:
    """Binds controls to joints: the torso, the IK targets and their heels, the spine, and then every other joint."""

    def __init__(self, survey: Survey, wanted: Mapping[int, int]) -> None:
        self.survey, self.wanted, self.placing = survey, wanted, find_placing(survey, wanted.values())
        joint_bones, only_twists = set(survey.bones.tolist()), survey.traits.only_twists
        self.turns = {
            response: survey.tops(survey.carried(response))
            for response in by_preference(survey, wanted.values())
            if response.is_turn and response.bone not in self.placing.torsos
            if not only_twists[response.bone] or response.bone in joint_bones
        }
        self.bindings: list[Binding] = list(self.placing.poles)
        self.taken = set(survey.skeleton.lineage(survey.anatomy.hips))  # joints whose rotation has a control
        self.bent: dict[int, int] = {}  # joints rotated indirectly, and by which bone
        self.seeds: list[Control] = []
        for ik_target in self.placing.ik_targets:
            self._add_ik_target(ik_target)
        self._add_trunk()
        for pole in (pole for pole in self.placing.poles if pole.joint not in self.taken):
            self.bent[pole.joint] = pole.response.bone

    def _add_ik_target(self, ik_target: Binding) -> None:
        survey, bent, hinges = self.survey, bent_by(self.survey, ik_target), hinges_of(self.survey, ik_target)
        ik_target, heels = find_heels(survey, ik_target, list(self.turns))
        self.bindings += [ik_target, *heels]
        self.bent |= dict.fromkeys(hinges, ik_target.response.bone)
        self.taken.update(joint for joint in bent if joint != ik_target.joint)
        turn = next((response for response in self.turns if response.bone == ik_target.response.bone), None)
        # It may aim its foot through a second target on the toes, which leaves the foot's roll free.
        aims = turn is not None and turn.turns[survey.bones[ik_target.joint]] @ turn.turns[turn.bone] > 2 * RIGID
        if turn and aims and self.wanted.get(ik_target.joint, turn.bone) == turn.bone:
            self.bindings.append(ik_target._replace(response=turn))
            self.taken.update(
                survey.skeleton.between(min(binding.joint for binding in (ik_target, *heels)), ik_target.joint)
            )
        elif turn and any(ik_target.response.moves_rigidly(pole.response.bone) for pole in self.placing.poles):
            self.bindings.append(ik_target._replace(response=turn, is_share=True))  # so that its pole has a known space
        if not any(
            np.abs(pole.response.turns[survey.bones[bent]]).max(initial=0) > FELT / 2 for pole in self.placing.poles
        ):
            is_aimed = turn is not None and aims and not turn.moves_rigidly(survey.bones[ik_target.joint])
            self._seed([*bent, ik_target.joint] if is_aimed else bent)

    def _seed(self, joints: Sequence[int]) -> None:
        """Key the chain's bones too. With no pole, IK bends a chain in the plane that their channels start it in."""
        survey, traits = self.survey, self.survey.traits
        for joint in dict.fromkeys(joints):
            bone, parent = int(survey.bones[joint]), int(survey.skeleton.parents[joint])
            is_posed = traits.ranks[bone] > Rank.MECHANISM and traits.turnable[bone].any()
            if is_posed and parent >= 0 and survey.rig.bones.parents[bone] == survey.bones[parent]:
                self.seeds.append(Control(bone, joint, parent, None, seeds_ik=True))

    def _add_trunk(self) -> None:
        survey, hips = self.survey, self.survey.anatomy.hips
        spine = find_spine(survey, self._unused(), self.wanted)
        self.bindings += [
            Binding(response, hips, spine.torso) for response in survey.responses if response.bone == self.placing.torso
        ]
        self.bindings += spine.backward
        self.taken.update(binding.joint for binding in spine.backward)
        self.taken.update(joint for joint, bone in spine.bent.items() if bone in self.wanted.values())
        self.bent |= spine.bent
        self.spreads = spine.spreads
        for response in self._unused():
            if response not in (binding.response for binding in spine.spreads):
                self._add_turn(response)
        turned = {binding.joint for binding in self.bindings if binding.response.is_turn}
        self.bindings += [binding._replace(is_share=binding.joint in turned) for binding in spine.spreads]

    def _unused(self) -> list[Response]:
        used = {binding.response.bone for binding in self.bindings}
        return [response for response in self.turns if response.bone not in used]

    def _add_turn(self, response: Response) -> None:
        survey, tops = self.survey, self.turns[response]
        chosen = [joint for joint, bone in self.wanted.items() if bone == response.bone and tops[joint]]
        joint = chosen[0] if chosen else survey.nearest(tops, response.bone)
        # A control that pivots elsewhere is a foot roll or the like, and does not drive this joint.
        if joint is not None and joint not in self.taken and (chosen or survey.pivots_at(response.bone, joint)):
            self.bindings.append(Binding(response, joint))
            self.taken.add(joint)

    def wiring(self) -> Wiring:
        survey, roots = self.survey, self.placing.roots
        controls = [
            Control(bone, ROOT, space, space) for bone in roots for space in [STATIC if bone == roots[0] else ROOT]
        ]
        shares: list[Control] = []
        spaces, primary = Spaces(survey, self.bindings, roots, self.placing.torso), set(survey.anatomy.primary)
        for binding in self.bindings:
            response, joint, via, is_share = binding
            space, is_sure = spaces.of(binding, may_blend=joint in primary)
            if response.is_turn and not is_sure and response.bone in survey.foldings:
                space, is_sure = survey.foldings[response.bone], True
            turn_space, place_space = (space, None) if response.is_turn else (None, space)
            (shares if is_share else controls).append(
                Control(response.bone, joint, turn_space, place_space, is_sure, via=via)
            )
        keyed = {control.bone for control in (*controls, *shares)}
        controls += [seed for seed in self.seeds if seed.bone not in keyed]
        swivels = find_swivels(survey, self.placing, keyed)
        keyable = survey.responds & (survey.traits.ranks == Rank.CONTROL)
        keyable[[control.bone for control in (*controls, *shares)]] = True
        wiring = Wiring(tuple(controls), keyable, tuple(swivels), tuple(shares), frozenset(self.bent))
        return replace(wiring, drivers=self._drivers(), options=self._options())

    def _drivers(self) -> dict[int, tuple[int, ...]]:
        found: dict[int, list[int]] = defaultdict(list)
        for joint, bone in (
            *self.bent.items(),
            *((binding.joint, binding.response.bone) for binding in self.bindings[::-1]),
        ):
            found[joint].append(bone)
        # An undriven joint between two driven ones, such as the middle of a neck, takes the earlier one's controls.
        for part in self.survey.anatomy.parts:
            driven = [number for number, joint in enumerate(part.joints) if joint in found]
            for number in range(min(driven, default=0) + 1, max(driven, default=0)):
                found.setdefault(part.joints[number], found[part.joints[number - 1]])
        return {joint: tuple(dict.fromkeys(bones)) for joint, bones in found.items()}

    def _options(self) -> dict[int, tuple[int, ...]]:
        """For each joint, the controls that could drive it."""
        survey = self.survey
        found: dict[int, list[int]] = defaultdict(list)
        found[survey.anatomy.hips] += self.placing.torsos[1:] or self.placing.torsos
        held_by_ik = {
            joint
            for ik_target in self.placing.ik_targets
            for joint in bent_by(survey, ik_target)
            if joint != ik_target.joint
        }
        for response, tops in self.turns.items():
            for joint in set(np.flatnonzero(tops).tolist()) - held_by_ik - {survey.anatomy.hips}:
                found[joint] += [response.bone] * bool(survey.apart(response.bone)[joint] < _NEAR_JOINT)
        for binding in self.spreads:
            found[binding.joint].append(binding.response.bone)
        ik_ends = {ik_target.joint for ik_target in self.placing.ik_targets}
        for response in (
            response
            for response in survey.responses
            if not response.is_turn and response.bone not in self.placing.torsos
        ):
            if (end := ik_end_joint(survey, response)) in ik_ends:
                found[end].append(response.bone)
        return {joint: tuple(dict.fromkeys(bones)) for joint, bones in found.items()}
