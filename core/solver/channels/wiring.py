"""A control rig's wiring: which control is keyed to follow which joint, from what happens when each is nudged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .controls import ROOT, STATIC, Control, Wiring
from .heels import find_heels
from .placing import bent_by, by_preference, find_placing, hinges_of, pinned_by
from .probes import FELT, RIGID, Probe, Rank, Ride, Survey
from .spaces import Spaces
from .spine import find_spine
from .swivelling import find_swivels

_NEAR_JOINT = 0.1  # body sizes: a control that pivots this near a joint may be chosen for it


def find_wiring(surveys: Sequence[Survey], wanted: Mapping[int, int]) -> Wiring:
    """For a rig whose switches have each survey's setting at some time. `wanted` is the animator's bone by joint."""
    found, traits = [_Choice(survey, wanted).wiring() for survey in surveys][::-1], surveys[0].traits
    controls = {(c.bone, c.turn_space is None): c for wiring in found for c in wiring.controls}
    # A bone that constraints overrule is mechanism, whatever it is called. One that is locked fast may still scale.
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
    """The torso first, then the IK targets with their heels, then the spine, and last every other joint."""

    def __init__(self, survey: Survey, wanted: Mapping[int, int]) -> None:
        self.survey, self.wanted, self.placing = survey, wanted, find_placing(survey, wanted.values())
        own_bones, only_twists = set(survey.bones.tolist()), survey.traits.only_twists
        self.turns = {
            probe: survey.tops(survey.carried(probe))
            for probe in by_preference(survey, wanted.values())
            if probe.is_turn and probe.bone not in self.placing.torsos
            if not only_twists[probe.bone] or probe.bone in own_bones
        }
        self.rides: list[Ride] = list(self.placing.poles)
        self.taken = set(survey.skeleton.lineage(survey.anatomy.hips))  # joints whose rotation is seen to
        self.bent: dict[int, int] = {}  # joints that a control turns from afar, and its bone
        self.seeds: list[Control] = []
        for pin in self.placing.pins:
            self._add_pin(pin)
        self._add_trunk()
        for pole in (pole for pole in self.placing.poles if pole.joint not in self.taken):
            self.bent[pole.joint] = pole.probe.bone

    def _add_pin(self, pin: Ride) -> None:
        survey, bent, hinges = self.survey, bent_by(self.survey, pin), hinges_of(self.survey, pin)
        pin, heels = find_heels(survey, pin, list(self.turns))
        self.rides += [pin, *heels]
        self.bent |= dict.fromkeys(hinges, pin.probe.bone)
        self.taken.update(joint for joint in bent if joint != pin.joint)
        turn = next((probe for probe in self.turns if probe.bone == pin.probe.bone), None)
        # It may aim its foot through a second target on the toes, which leaves the foot's roll free.
        aims = turn is not None and turn.turns[survey.bones[pin.joint]] @ turn.turns[turn.bone] > 2 * RIGID
        if turn and aims and self.wanted.get(pin.joint, turn.bone) == turn.bone:
            self.rides.append(pin._replace(probe=turn))
            self.taken.update(survey.skeleton.between(min(ride.joint for ride in (pin, *heels)), pin.joint))
        elif turn and any(pin.probe.takes_along(pole.probe.bone) for pole in self.placing.poles):
            self.rides.append(pin._replace(probe=turn, is_share=True))  # so that its pole has a known space
        if not any(
            np.abs(pole.probe.turns[survey.bones[bent]]).max(initial=0) > FELT / 2 for pole in self.placing.poles
        ):
            is_aimed = turn is not None and aims and not turn.takes_along(survey.bones[pin.joint])
            self._seed([*bent, pin.joint] if is_aimed else bent)

    def _seed(self, joints: Sequence[int]) -> None:
        """With no pole, IK bends a chain in the plane that its bones' channels start it in."""
        survey, traits = self.survey, self.survey.traits
        for joint in dict.fromkeys(joints):
            bone, parent = int(survey.bones[joint]), int(survey.skeleton.parents[joint])
            is_posed = traits.ranks[bone] > Rank.MECHANISM and traits.turnable[bone].any()
            if is_posed and parent >= 0 and survey.rig.bones.parents[bone] == survey.bones[parent]:
                self.seeds.append(Control(bone, joint, parent, None, seeds_ik=True))

    def _add_trunk(self) -> None:
        survey, hips = self.survey, self.survey.anatomy.hips
        spine = find_spine(survey, self._unused(), self.wanted)
        self.rides += [Ride(probe, hips, spine.torso) for probe in survey.probes if probe.bone == self.placing.torso]
        self.rides += spine.backward
        self.taken.update(ride.joint for ride in spine.backward)
        self.taken.update(joint for joint, bone in spine.bent.items() if bone in self.wanted.values())
        self.bent |= spine.bent
        self.spreads = spine.spreads
        for probe in self._unused():
            if probe not in (ride.probe for ride in spine.spreads):
                self._add_turn(probe)
        turned = {ride.joint for ride in self.rides if ride.probe.is_turn}
        self.rides += [ride._replace(is_share=ride.joint in turned) for ride in spine.spreads]

    def _unused(self) -> list[Probe]:
        used = {ride.probe.bone for ride in self.rides}
        return [probe for probe in self.turns if probe.bone not in used]

    def _add_turn(self, probe: Probe) -> None:
        survey, tops = self.survey, self.turns[probe]
        chosen = [joint for joint, bone in self.wanted.items() if bone == probe.bone and tops[joint]]
        joint = chosen[0] if chosen else survey.nearest(tops, probe.bone)
        # One that pivots elsewhere rolls a foot, or swings a whole chain about some other point.
        if joint is not None and joint not in self.taken and (chosen or survey.pivots_at(probe.bone, joint)):
            self.rides.append(Ride(probe, joint))
            self.taken.add(joint)

    def wiring(self) -> Wiring:
        survey, roots = self.survey, self.placing.roots
        controls = [
            Control(bone, ROOT, space, space) for bone in roots for space in [STATIC if bone == roots[0] else ROOT]
        ]
        shares: list[Control] = []
        spaces, primary = Spaces(survey, self.rides, roots, self.placing.torso), set(survey.anatomy.primary)
        for ride in self.rides:
            probe, joint, via, is_share = ride
            space, is_sure = spaces.of(ride, may_blend=joint in primary)
            if probe.is_turn and not is_sure and probe.bone in survey.foldings:
                space, is_sure = survey.foldings[probe.bone], True
            turn_space, place_space = (space, None) if probe.is_turn else (None, space)
            (shares if is_share else controls).append(
                Control(probe.bone, joint, turn_space, place_space, is_sure, via=via)
            )
        keyed = {control.bone for control in (*controls, *shares)}
        controls += [seed for seed in self.seeds if seed.bone not in keyed]
        swivels = find_swivels(survey, self.placing, keyed)
        keyable = survey.answers & (survey.traits.ranks == Rank.CONTROL)
        keyable[[control.bone for control in (*controls, *shares)]] = True
        wiring = Wiring(tuple(controls), keyable, tuple(swivels), tuple(shares), frozenset(self.bent))
        return replace(wiring, drivers=self._drivers(), options=self._options())

    def _drivers(self) -> dict[int, tuple[int, ...]]:
        found: dict[int, list[int]] = defaultdict(list)
        for joint, bone in (*self.bent.items(), *((ride.joint, ride.probe.bone) for ride in self.rides[::-1])):
            found[joint].append(bone)
        # A joint between two that are driven goes with the one before it, as the middle of a neck does.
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
        held_by_ik = {joint for pin in self.placing.pins for joint in bent_by(survey, pin) if joint != pin.joint}
        for probe, tops in self.turns.items():
            for joint in set(np.flatnonzero(tops).tolist()) - held_by_ik - {survey.anatomy.hips}:
                found[joint] += [probe.bone] * bool(survey.apart(probe.bone)[joint] < _NEAR_JOINT)
        for ride in self.spreads:
            found[ride.joint].append(ride.probe.bone)
        pinned = {pin.joint for pin in self.placing.pins}
        for probe in (probe for probe in survey.probes if not probe.is_turn and probe.bone not in self.placing.torsos):
            if (end := pinned_by(survey, probe)) in pinned:
                found[end].append(probe.bone)
        return {joint: tuple(dict.fromkeys(bones)) for joint, bones in found.items()}
