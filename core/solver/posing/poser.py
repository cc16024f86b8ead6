"""The stages that need no other frame: blend the matches, follow the source, and say where the feet would go."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import UP, without_girdle
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import saturate, smoothstep
from ...motion.clip import Character
from ...motion.sparse_keys import KeyedFrames, Spread, through_keys
from ..channels.from_pose import Keying, Performer
from ..goals import follow
from ..goals.calibration import Calibration
from ..goals.follow import Pull
from ..goals.footing import AIRBORNE
from ..goals.mapping import Mapping, Reading
from ..matching.blend import Table
from ..matching.library import Library
from ..matching.rounds import Mix
from .body import build_body
from .pose import Pose

_DOWN = 0.4537  # of the blended examples' vote. Not a half, which two equal patches would tie on
_LIFTED = 0.15  # in leg lengths: a foot that the source has raised this far is let go
_STRIKE = 0.08  # in leg lengths: so is one that a hand has thrown out this far
_STRIKE_HEIGHT = 0.4  # in leg lengths: it then rises as far as it goes out, up to this
_TUCK = 0.62  # of its usual span: a leg of another build folds no further
_FAR_DOWN = 0.3  # in leg lengths below the match
_SUPPORTING = 0.6  # of the other hand's throw


@dataclass(frozen=True, eq=False)
class Cues:
    """What the source asks for on some frames, at the target's size."""

    wanted: Reading
    air: Array  # (frames,): how high it has jumped
    climb: Array  # (frames,): how far it has risen, if it flies
    still: Array  # (frames,): 1 where it stays on its spot
    grounded: bool
    keyed: KeyedFrames | None = None


@dataclass(frozen=True, eq=False)
class Feet:
    """Where the feet go if nothing holds them, and what should."""

    points: Array  # (frames, legs, 3)
    contacts: Array  # (frames, legs) bool, as the matched examples have them
    low: Array  # (frames, legs) bool: near enough to the floor to be held
    planned: Array  # (frames, legs): how far the source's footing takes over from those contacts
    grounded: Array  # (frames, legs): 0 where there is no floor to hold to
    shifts: Array  # (legs, 3): how far the pairs' rotation offsets move each foot's stance


def _bent_by(target: Character, end: int) -> set[int]:
    """The joints above `end` that an IK target there turns. It leaves a collar bone alone."""
    skeleton, anatomy = target.skeleton, target.anatomy
    limb = [joint for joint in skeleton.lineage(end) if anatomy.sides[joint] == anatomy.sides[end]]
    on_legs = {joint for leg in anatomy.legs for joint in leg.joints}.intersection(limb)
    return on_legs.union(without_girdle(skeleton, limb, False)) - {end, anatomy.body}


def _strike_lift(strikes: Array, heights: Array) -> Array:
    """A foot that is thrown out swings up, less so if it is high already. All in leg lengths."""
    arcs = _STRIKE_HEIGHT * np.tanh(np.maximum(strikes - _STRIKE, 0) / _STRIKE_HEIGHT)
    return arcs * np.clip(1 - heights / (2 * _STRIKE_HEIGHT), 0, 1)


def _unfolding(spans: Array, usual: Array) -> Array:
    """How far to move a foot that is tucked up into its own hip. A fox's leg folds further than a horse's can."""
    way, least = rot.unit(usual), _TUCK * max(float(rot.length(usual)), 1e-9)
    along = spans @ way
    lacking = least - (rot.dot(spans, spans) - along**2) / (2 * least) - along
    return (lacking - saturate(lacking, -least / 2, 0))[:, None] * way


class Poser:
    def __init__(self, library: Library, mapping: Mapping, keying: Keying, root_carrier: str) -> None:
        self.library, self.mapping = library, mapping
        bones = library.rig.joint_bones.tolist()
        # The limits that count for a joint are those of the control that turns it.
        turning = [c for c in keying.wiring.controls if c.turn_space is not None and c.carrier >= 0]
        limits = {
            c.carrier: keying.limits[c.bone]
            for c in reversed(turning)
            if c.bone in keying.limits and (c.bone == bones[c.carrier] or c.place_space is None)
        }
        movable = {c.carrier for c in turning}
        for end in {c.carrier for c in keying.wiring.controls if c.place_space is not None and c.carrier >= 0}:
            if not movable.issuperset(mapping.target.skeleton.lineage(end)[1:-1]):
                movable |= _bent_by(mapping.target, end)
        fixed = frozenset(j for j, bone in enumerate(bones) if keying.excluded[bone] or j not in movable)
        self.body = build_body(mapping, library, limits, fixed)
        moved = {link.target for link in mapping.links} | {j for leg in mapping.target.anatomy.legs for j in leg.joints}
        moved.add(mapping.target.anatomy.body)
        self.performer = Performer(library, self.body.puppet, keying, root_carrier, moved)
        self._stance = rot.average(library.standing(self.body.local)[None])
        self._table = Table(
            library,
            {
                "local": self.body.local,
                "offsets": self.body.offsets,
                "contacts": library.contacts,
                "state": np.stack([library.stands, library.grounded, library.air], axis=1),
            },
        )
        self._up = library.usual_turns(self.body.local[:, self.body.hips])[2]
        legs = mapping.target.anatomy.legs
        self._limb_of = {limb.leg: number for number, limb in enumerate(mapping.limbs) if limb.leg >= 0}
        linked = {link.target for link in mapping.links if link.paired}
        self._free = np.array([not linked & set(leg.joints) for leg in legs], bool)
        self.led = np.isin(np.arange(len(legs)), [mapping.limbs[number].leg for number in mapping.legs])
        self.clears = ~(self.led & mapping.twins)  # its own skeleton's feet are known to clear the floor
        self._free_ankles = (
            self.body.legs.ends[self._free & self.body.has_ankle] if self.body.legs else np.zeros(0, int)
        )
        self._leg_places = [places for places, free in zip(self.body.leg_places, self._free, strict=True) if free]

    def needs_legs(self, plants: bool) -> bool:
        """Whether the feet have goals. One skeleton onto itself needs no more than its rotations."""
        is_copy = self.library.is_rest_pose and self.mapping.twins
        return bool(self.body.legs and (plants or self.mapping.legs) and not is_copy)

    def blend(self, mix: Mix, still: Array | None = None) -> tuple[Pose, dict[str, Array]]:
        """Where the source is `still` but the match is a walk, the unpaired legs take the stance instead."""
        values = self._table.blend(mix)
        if still is not None and self._leg_places:
            stands, grounded, _ = values["state"].T
            places, shares = np.concatenate(self._leg_places), still * np.maximum(grounded - stands, 0)
            frames = np.ix_(np.flatnonzero(shares > 1e-4), places)
            values["local"][frames] = rot.mix(values["local"][frames], self._stance[places], shares[frames[0]])
        pose = Pose(self.body.puppet, values["local"], values["offsets"])
        pose.update()
        return pose, values

    def follow(self, pose: Pose, values: dict[str, Array], calibration: Calibration, cues: Cues, pull: Pull) -> Feet:
        spread = through_keys(cues.keyed)
        matched, belly = self.body.foot_points(pose), pose.points[:, self.body.belly, 2]
        self._move_hips(pose, values, cues, pull, spread)
        soles = pose.turns[:, self._free_ankles]
        trunk = pose.turns[:, self.body.steadied]
        follow.aim(pose, self.mapping, cues.wanted, pull, spread)
        if len(self.body.steadied):
            follow.steady(pose, self.body.steadied, trunk)
            pose.update(self.body.steadied)
        follow.reach(pose, self.body, calibration, cues.wanted, pull, spread, values["state"][:, 1] * cues.grounded)
        self._level_feet(pose, soles, self._weight_on_floor(pose, values, cues))
        follow.apply_offsets(pose, pull)
        if len(self.body.belly):
            # However it rears, a snake rests on something, unless the source leaves the floor.
            lowest = belly.min(axis=1) + cues.air + np.maximum(cues.climb, 0)
            self.body.shift(pose, np.outer(lowest - pose.points[:, self.body.belly, 2].min(axis=1), UP))
        return self._feet(pose, values, matched, calibration, cues, pull, spread)

    def _move_hips(self, pose: Pose, values: dict[str, Array], cues: Cues, pull: Pull, spread: Spread) -> None:
        hips = pose.offsets[:, self.body.hips].copy()
        _, grounded, own_air = values["state"].T
        has_floor = cues.grounded and self.library.grounded.any()
        weights = np.array([pull.hips, pull.hips, pull.hips * (has_floor or self.library.is_rest_pose)], np.float32)
        gaps = spread(cues.wanted.hips - hips)
        hips += gaps * weights
        # Most of the way down to the floor would be sitting on nothing.
        far_down = smoothstep(-gaps[:, 2] / (_FAR_DOWN * self.mapping.target.unit) - 1)
        hips[:, 2] += gaps[:, 2] * far_down * weights[2] * (1 - weights[2])
        # A jump is the root's, so it arrives whole however little the pose follows.
        jump = spread(np.maximum(cues.air - own_air, 0))
        hips[:, 2] += (1 - weights[2]) * (jump + cues.climb * (1 - grounded))
        self.body.shift(pose, hips - pose.offsets[:, self.body.hips])

    def _stance_shifts(self, pull: Pull) -> Array:
        if not pull.offsets:
            return np.zeros((len(self.body.feet), 3), np.float32)
        pose = Pose(self.body.puppet, self._stance[None], self.library.usual(self.body.offsets)[None])
        pose.update()
        plain = self.body.foot_points(pose)
        follow.apply_offsets(pose, pull)
        return (self.body.foot_points(pose) - plain)[0] * np.array([1, 1, 0], np.float32)

    def _upright(self, pose: Pose) -> Array:
        return smoothstep((pose.turns[:, self.body.hips, 2] @ self._up - 0.4) / 0.3)

    def _flying(self, cues: Cues) -> Array:
        return smoothstep(cues.air / (4 * AIRBORNE * self.mapping.target.unit))

    def _weight_on_floor(self, pose: Pose, values: dict[str, Array], cues: Cues) -> Array:
        return values["state"][:, 1] * self._upright(pose) * (1 - self._flying(cues))

    def _level_feet(self, pose: Pose, matched: Array, shares: Array) -> None:
        """An unpaired foot keeps its angle to the floor, however the body above it leans."""
        ankles = self._free_ankles
        if len(ankles) and np.abs(pose.turns[:, ankles] - matched).max() > 1e-6:
            turns = rot.mix(pose.turns[:, ankles], matched, shares[:, None])
            pose.local[:, ankles] = rot.compose(rot.inverse(pose.turns[:, pose.puppet.parents[ankles]]), turns)
            pose.update(ankles)

    def _strikes(self, calibration: Calibration, cues: Cues, pull: Pull) -> Array:
        """(frames, legs): how far a foot that a hand drives is thrown out over the floor, in leg lengths."""
        thrown = np.zeros((len(cues.still), len(self.led)), np.float32)
        for leg, number in self._limb_of.items():
            if self.mapping.limbs[number].source_leg < 0:
                # Not a hand that a leaning body carries along, nor one that stays while its shoulder swings.
                ways = (cues.wanted.spans - calibration.usual.spans, cues.wanted.tips - calibration.usual.tips)
                away = np.minimum(*(rot.length(way[:, number, :2]) for way in ways))
                thrown[:, leg] = pull.limbs[number] * away / self.mapping.target.unit
        # The other hand moves a little in every punch, and its foot has the body to carry.
        others = thrown.sum(axis=1, keepdims=True) - thrown
        return np.maximum(thrown - _SUPPORTING * others, 0) * cues.still[:, None]

    def _feet(
        self,
        pose: Pose,
        values: dict[str, Array],
        matched: Array,
        calibration: Calibration,
        cues: Cues,
        pull: Pull,
        spread: Spread,
    ) -> Feet:
        strikes = self._strikes(calibration, cues, pull)
        unit, floors = self.mapping.target.unit, self.library.floors
        stands, grounded, _ = values["state"].T
        upright, flying = self._upright(pose), self._flying(cues)
        posed = self.body.foot_points(pose)
        points, shifts = posed.copy(), self._stance_shifts(pull)
        # An unpaired foot goes along with the body, but keeps the height of its own step.
        held = self._weight_on_floor(pose, values, cues)[:, None] * self._free
        points[..., 2] += held * (matched[..., 2] - posed[..., 2])
        planned = np.maximum(stands, cues.still)[:, None] * self._free
        on_floor = np.repeat((grounded * upright)[:, None], len(floors), axis=1)
        for leg, number in self._limb_of.items():
            limb, weight = self.mapping.limbs[number], pull.limbs[number]
            base = pose.points[:, self.body.puppet.places[limb.target.joints[0]]]
            if limb.source_leg >= 0:
                gaps = spread(cues.wanted.tips[:, number] - matched[:, leg])
                if not cues.grounded and not self.library.is_rest_pose:
                    gaps = spread(base + cues.wanted.spans[:, number] - matched[:, leg])
                points[:, leg] = matched[:, leg] + weight * gaps + shifts[leg]
                if not calibration.alike[number]:
                    unfolding = _unfolding(points[:, leg] - base, calibration.usual.spans[0, number])
                    points[:, leg] += upright[:, None] * unfolding
                leads = smoothstep(2 * weight) * cues.grounded
                planned[:, leg] = leads * np.maximum(cues.still, cues.keyed.between(1, 0) if cues.keyed else 1)
                on_floor[:, leg] += leads * (1 - on_floor[:, leg])
            else:
                # A hand that drives a foot does so for gestures. While the body walks, that foot walks.
                gaps = spread(base + cues.wanted.spans[:, number] - posed[:, leg])
                raised = smoothstep((posed[:, leg, 2] + gaps[:, 2] - floors[leg]) / (2 * _LIFTED * unit) - 1)
                gesture = np.maximum(np.maximum(raised, cues.still), 1 - grounded)
                points[:, leg, 2] += (1 - gesture) * (1 - flying) * (matched[:, leg, 2] - posed[:, leg, 2])
                free = np.maximum(np.maximum(raised, smoothstep(strikes[:, leg] / (2 * _STRIKE))), 1 - grounded)
                points[:, leg] += weight * np.stack([free, free, gesture], axis=1) * gaps
                points[:, leg, 2] += unit * _strike_lift(strikes[:, leg], (points[:, leg, 2] - floors[leg]) / unit)
                planned[:, leg] = np.maximum(stands, cues.still)
        low = (points[..., 2] < floors + _LIFTED * unit) & (strikes < _STRIKE) & (cues.air < AIRBORNE * unit)[:, None]
        return Feet(points, (values["contacts"] > _DOWN) & low, low, planned, on_floor, shifts)
