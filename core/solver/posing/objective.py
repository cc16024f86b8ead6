"""From the cues and the start pose to the terms of the objective."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...anatomy.anatomy import LEVEL, UP, Anchor
from ...anatomy.likeness import trunk_direction
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, ramp, smoothstep, soften
from ...motion.clip import HOP
from ...motion.root_track import flat, raised
from ...motion.sparse_keys import Spread
from .. import weights
from ..casting.cues import Cues, FollowWeights
from ..casting.schedule import Footing
from ..correspondence.mapping import Mapping
from ..correspondence.proportions import Proportions
from ..terms.floor import Floor, Resting, Surface
from ..terms.gravity import Gravity
from ..terms.orientation import Orientation
from ..terms.points import Points
from ..terms.term import State, Term
from ..terms.tips import Tips
from .body import Anchors, Matched, PosableBody
from .pose import Pose
from .start import own_way

_ASTRAY = (0.08, 0.2)  # radians: up to the first, a hand is left where its bones put it
_ROBOT_IN_LINE = 0.45  # a robot's trainer tracks each link, so its bones' directions count as much as its hand
_OWN_HEIGHTS = np.array([0, 0.5, 0.5], np.float32)  # how far the chest and the head keep those of such an example
_CORE_LIFT = 0.85  # of its depth. The solve finds the rest, perhaps by propping the trunk up
_UP_ON_ITS_FEET = (0.5, 0.8)  # of the pelvis's standing height
LIFT_SECONDS = 0.04
# In leg lengths.
_THROWN = (0.08, 0.2)  # a foot that a hand moves starts to leave the floor at the first, and is free at the second
_STRIKE_HEIGHT = 0.4  # it then rises as far as it goes out, up to this
_SUPPORTING = 0.6  # of the other hand's throw: that foot has the body to carry
_NECK_GIVE = 0.15
_CLEARANCE = 0.08
_LEFT_THE_FLOOR = (0, 0.3)
_SLOPE = 0.02  # ground that is this much higher under the chest than under the pelvis sets its height
_SLIGHTEST = 0.02  # a smaller lunge has no direction
_FOOT = 0.5  # of a leg: a longer last part is a shin, and is not kept flat


@dataclass(frozen=True, eq=False)
class Objective:
    """Each method gives the terms for one kind of goal."""

    body: PosableBody
    mapping: Mapping
    proportions: Proportions
    matched: Matched
    cues: Cues
    follow: FollowWeights
    feet: Footing
    spread: Spread
    floor_offset: float
    fps: float

    @cached_property
    def on_floor(self) -> Array:
        """(frames,): 0 where the source or the match flies."""
        return np.maximum(self.matched.grounded, self.follow.bounds) * self.cues.grounded

    @cached_property
    def _own_way(self) -> Array:
        """(frames, 1): 1 where a body of another build sits or lies as its own example does, which then knows best."""
        return own_way(self.mapping, self.matched, self.cues)[:, None]

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.body.library.floor + self._lowest_step, self.cues.root, self.cues.terrain)

    @cached_property
    def _lowest_step(self) -> Array:
        """(frames, 1): on the source's stairs, the floor is the lowest step that a foot is on."""
        return np.column_stack([self.cues.footing.levels, self._ground]).min(axis=1, keepdims=True).astype(np.float32)

    @cached_property
    def _ground(self) -> Array:
        return (self.cues.support.ground * self.proportions.stride).astype(np.float32)

    def trunk(self, pose: Pose) -> list[Term]:
        """It also shifts the pose to where its pelvis is wanted."""
        body, goals, anatomy = self.body, self.cues.trunk, self.body.anatomy
        follows = (self.follow.posture * self.cues.grounded)[:, None]
        wanted = self._trunk_points(goals.heeded * follows * (1 - self._own_way * _OWN_HEIGHTS))
        wanted += self.cues.shifts[:, None]
        body.shift(pose, wanted[:, 0] - body.trunk.at(pose)[:, 0])
        (carried, reached), lunging = self._lunge(pose), self._lunging
        body.shift(pose, carried)
        wanted += carried[:, None]
        # A stout trunk cannot lie as low as a slim one, and a neck can make up for only so much of a big head.
        depths = self.surface.depths(State(body, pose, pose.offsets))
        is_head = np.isin(body.fleshy, body.trunk.indices[2:])
        neck = is_head * (depths - _NECK_GIVE * anatomy.leg_length) * goals.tumbling[:, None]
        depths = np.column_stack([_CORE_LIFT * depths[:, body.core], neck]).max(axis=1, initial=0)
        lifts = (soften(depths, LIFT_SECONDS * self.fps) * goals.postured[:, 0] * self.on_floor)[:, None] * follows * UP
        if not anatomy.limbs:  # a snake that rears keeps its belly down
            daylight = -self.surface.depths(State(body, pose, pose.offsets)).max(axis=1)
            daylight = np.maximum(daylight - self.cues.support.air * self.proportions.rise, 0)
            lifts -= (daylight * self.on_floor)[:, None] * follows * UP
        body.shift(pose, lifts)
        wanted += lifts[:, None]

        # An upright trunk that is turned as the source's is has its heights already, and so has one that goes over.
        # On a level one, a neck of another length must still bring the head to the ground.
        is_upright = max(float(trunk_direction(anatomy)[2]) ** 2, self.mapping.sameness)
        likeness = np.array([self.mapping.trunk_likeness, is_upright])
        aimed = np.maximum.accumulate(self._aimed[:, body.trunk.indices[1:]], axis=1)
        aimed[:, 0] *= lerp(1, goals.bent, self.mapping.has_forelegs * (1 - self.mapping.sameness))
        kept = np.maximum(aimed * likeness, goals.tumbling[:, None])
        wanted[:, 1:, 2] = lerp(wanted[:, 1:, 2], body.trunk.at(pose)[:, 1:, 2], kept)

        sloping = np.abs(self.feet.under_trunk[:, 1:] - self.feet.under_trunk[:, :1]) / (_SLOPE * anatomy.leg_length)
        heeded = np.maximum(goals.heeded[:, 1:] * follows * (1 - kept * is_upright), np.minimum(sloping, 1))
        firmness = np.zeros_like(wanted)
        firmness[:, 0] = 1 / weights.PELVIS
        firmness[:, 1, 2] = heeded[:, 0] / weights.CHEST
        firmness[:, 2, 2] = heeded[:, 1] / weights.HEAD * bool(anatomy.all("head"))
        # A gait carries the chest as it does the pelvis, or swinging front legs would lift it.
        pacing, chest = self.cues.pacing, body.trunk.at(pose)[:, 1, 2]
        wanted[:, 1, 2], firmness[:, 1, 2] = (
            lerp(wanted[:, 1, 2], chest, pacing * (1 - np.minimum(sloping[:, 0], 1))),
            lerp(firmness[:, 1, 2], 1 / weights.CARRIED_CHEST, pacing),
        )
        firmness[:, 1:, 2] *= 1 - self._slack[:, None] ** 2
        for chain, span in zip(self.mapping.chains, self.proportions.usual.spans[0], strict=True):
            if not anatomy.limbs and chain.target.joints[0] == anatomy.hips and span[2] < 0:
                # A snake that hangs from its head strikes with that, and stays where it is with its belly.
                belly = body.anchors([chain.target.tip])
                return [Points(belly, belly.at(pose), firmness[:, :1])]
        if not lunging.any():
            return [Points(body.trunk, wanted, firmness)]
        # The head goes the rest of the way on its neck, and keeps its aim.
        head = body.trunk.cut([2])
        wanted[:, 2, :2], firmness[:, 2, :2] = (head.at(pose)[:, 0] + reached)[:, :2], lunging[:, None] / weights.LUNGE
        wanted[:, 2, 2] += reached[:, 2]
        firmness[:, 2, 2] *= 1 - 0.8 * ramp(rot.length(reached) / anatomy.leg_length, (0, 0.1))
        aim = np.repeat(lunging[:, None, None] / np.float32(weights.AIM), 3, axis=2)
        return [
            Points(body.trunk, wanted, firmness),
            Orientation(head.indices, pose.rotations[:, head.indices], rot.IDENTITY, aim),
        ]

    def _lunge(self, pose: Pose) -> tuple[Array, Array]:
        """What the pose lacks of the effort, as the pelvis's share and the neck's: (frames, 3)."""
        body, effort, length = self.body, self.cues.effort, self.body.anatomy.leg_length
        if effort is None or not effort.weight.any():
            return (np.zeros((len(pose), 3), np.float32),) * 2
        heeded = self.follow.posture[:, None] * (1 - self._own_way)
        delivered = (body.trunk.at(pose) - body.trunk.at(self.matched.pose))[:, 2] * LEVEL
        sizes = rot.dot(effort.lunge, effort.lunge) + (_SLIGHTEST * length) ** 2
        lacking = heeded * np.clip(1 - rot.dot(delivered, effort.lunge) / sizes, 0, 1.5)[:, None]
        return lacking * effort.shift, lacking * (effort.lunge - effort.shift * LEVEL)

    @cached_property
    def _lunging(self) -> Array:
        effort = self.cues.effort
        if effort is None or not self.body.anatomy.all("head"):
            return np.zeros(len(self.follow.body), np.float32)
        return (
            effort.weight
            * self.follow.posture
            * ramp(rot.length((effort.lunge - effort.shift) * LEVEL) / self.body.anatomy.leg_length, (0, 0.1))
        )

    @cached_property
    def _slack(self) -> Array:
        """(frames,)"""
        heeded = self.follow.posture * self.on_floor * (1 - self._own_way[:, 0]) * (1 - self.matched.slack)
        return (1 - self.cues.tone) * heeded * (1 - self.mapping.lies_alike)

    def gravity(self) -> list[Term]:
        falls = (np.square(self._slack[:, None]) / weights.GRAVITY).astype(np.float32)
        return [Gravity(self.surface, falls)] if falls.any() else []

    def _trunk_points(self, postured: Array) -> Array:
        """(frames, 3, 3): the matched pelvis, chest and head, moved as the source's are."""
        goals, follow, matched, mapping = self.cues.trunk, self.follow, self.matched, self.mapping
        floor, shown = np.float32(self.body.library.floor), self.body.trunk.at(matched.pose)
        shares = lerp(follow.body * mapping.leads_pelvis, follow.posture, self.proportions.body_likeness)
        shares = np.maximum(shares, goals.postured[:, 0] * follow.posture)
        gaps = goals.points[:, 0] + floor * UP - shown[:, 0]
        axes = LEVEL + UP * np.minimum(matched.upright, self.on_floor)[:, None]
        wanted = shown + (self.spread(gaps) * shares[:, None] * axes)[:, None]
        heights = shown[..., 2] + self.spread(goals.heights + floor - shown[..., 2])
        # A jump and a climb are the root's, so they arrive whole however little the pose follows.
        jump = np.maximum(self.cues.support.air * self.proportions.rise - matched.air, 0) * (1 - shares)
        climb = lerp(goals.climb, gaps[:, 2], shares * (not self.body.library.has_examples)) * (1 - self.on_floor)
        wanted[..., 2] = lerp(wanted[..., 2] + jump[:, None], heights, postured)
        wanted[..., 2] += (climb + self._ground)[:, None] + self.feet.under_trunk
        return wanted

    @cached_property
    def _aimed(self) -> Array:
        """(frames, joints): how far the source's own pose is trusted."""
        trust = np.zeros((len(self.follow.body), len(self.body.tree.joints)), np.float32)
        trust[:, self.body.tree.indices[[link.target for link in self.mapping.links]]] = self.follow.trust
        return trust

    @property
    def trust(self) -> Array:
        """(frames, joints): how far the start pose may lie outside the ranges. A match is within them by right."""
        linked = np.isin(self.body.tree.joints, [link.target for link in self.mapping.links])
        return np.where(linked, self._aimed, self.body.library.has_examples).astype(np.float32)

    def tips(self, pose: Pose, offsets: Array) -> Tips:
        """`offsets` (frames, tips, 3) is how far the pairs' rotation offsets have moved each."""
        body, mapping, feet, limbs = self.body, self.mapping, self.feet, self.body.anatomy.limbs
        anchors, bases, columns = tip_anchors(body, mapping)
        count, extra = len(pose), len(bases) - len(limbs)
        spans = anchors.at(pose) - pose.points[:, bases]
        placed = self.follow.chains * (1 - self.proportions.likeness) * [chain.bends for chain in mapping.chains]
        placed *= 1 - self._own_way
        gaps = self.spread(self.cues.limbs.spans + offsets[:, columns] - spans[:, columns]) * placed[..., None]
        tolerances = [
            weights.FREE_TIP if mapping.target.sides[chain.target.joints[-1]] else weights.SPINE_TIP
            for chain in mapping.chains
        ]
        firmness = np.zeros((count, len(bases)), np.float32)
        firmness[:, columns] = smoothstep(3 * placed) / np.array(tolerances)
        firmness[
            :,
            body.carries[anchors.indices, body.trunk.indices[2]]
            | body.carries[body.trunk.indices[2], anchors.indices]
            & (body.anatomy.sides[np.array(body.tree.joints)[anchors.indices]] == 0),
        ] *= 1 - self._lunging[:, None]
        # A like arm has its shape already. Its hand stays in line with the source's, whatever its elbow must do.
        arms = [n for limb, n in mapping.chain_of_limb.items() if limb >= len(body.anatomy.legs)]
        kept = (self.follow.chains * self.proportions.likeness)[:, arms] / weights.LIKE_TIP
        firmness[:, columns[arms]] = np.maximum(firmness[:, columns[arms]], kept)
        in_line = rot.unit(self.cues.limbs.spans + offsets[:, columns]) * rot.length(spans[:, columns])[..., None]
        astray = self.spread(in_line - spans[:, columns])[:, arms]
        shares = ramp(rot.length(astray) / rot.length(in_line[:, arms]).clip(1e-12), _ASTRAY) * kept * weights.LIKE_TIP
        gaps[:, arms] += astray * shares[..., None] * (_ROBOT_IN_LINE if body.is_robot else 1)
        spans[:, columns] += gaps
        standing = self.on_floor * (1 - self.cues.trunk.rolled)
        near = np.pad(feet.near * standing[:, None] * (1 - self._own_way), ((0, 0), (0, extra)))
        self._throw_feet(spans, near)
        surfaces = feet.levels + body.library.floor + body.library.sole_floors
        places = np.pad(feet.tips + surfaces[..., None] * UP, ((0, 0), (0, extra), (0, 0)))
        on_ground = np.pad(1 / lerp(weights.SWINGING, weights.PLANTED, feet.planted), ((0, 0), (0, extra)))
        # A limb with nothing to reach for in the air is simply let go.
        free = (1 - near) * np.minimum(firmness * weights.FREE_TIP, 1)
        shares = np.where(firmness > 0, near / np.maximum(near + free, 1e-6), 1)
        firmness = lerp(firmness, on_ground, near**2)
        if not limbs:  # a snake's tail keeps its place, however the neck that it hangs from bends
            places, shares = pose.points[:, bases] + spans, np.broadcast_to(bases != body.hips, near.shape)
        for pin in (pin for pin in self.cues.pins if not pin.looks):
            pinned = body.tree.indices[pin.joint]
            firmness *= 1 - pin.grip[:, None] * (body.carries[anchors.indices, pinned] & body.carries[pinned, bases])
        places, shares, firmness = (values.astype(np.float32) for values in (places, shares, firmness))
        return Tips(anchors, bases, places, spans, shares, firmness)

    def _throw_feet(self, spans: Array, near: Array) -> None:
        """A foot that a hand moves stands until the hand lifts it or throws it out. While the body walks, it walks."""
        mapping, length, usual = self.mapping, self.body.anatomy.leg_length, self.proportions.usual.spans
        trunk, paired = self.cues.trunk, mapping.chain_of_limb
        if legs := [leg for leg in paired if leg < len(mapping.target.legs) and paired[leg] not in mapping.legs]:
            chains = [paired[leg] for leg in legs]
            moves = self.cues.limbs.spans - rot.rotate(trunk.tilts[:, None], usual)
            moves = moves[:, chains] * self.follow.chains[:, chains, None] / length
            out, up = rot.length(moves[..., :2]), moves[..., 2]
            out = np.maximum(out - _SUPPORTING * (out.sum(axis=1, keepdims=True) - out), 0)
            out *= 1 - self.cues.support.stepping[:, None]
            is_lowered = trunk.postured[:, :1] * (trunk.posture[:, :1] < 1)
            free = ramp(np.maximum(out, up - _THROWN[0]), _THROWN) * (1 - self.feet.led[:, legs]) * (1 - is_lowered)
            near[:, legs] *= 1 - free
            arcs = _STRIKE_HEIGHT * np.tanh(out / _STRIKE_HEIGHT) * np.clip(1 - up / (2 * _STRIKE_HEIGHT), 0, 1)
            spans[:, legs, 2] += length * arcs * free

    def flat_feet(self, pose: Pose, standing: Pose, tips: Tips) -> Orientation:
        """A foot keeps its angle to the floor, however the body above it leans. `standing` is the untilted pose."""
        body, anatomy = self.body, self.body.anatomy
        legs = [
            n
            for n, leg in enumerate(anatomy.limbs)
            if self.feet.near[:, n].any()
            and leg.end != leg.joints[min(1, len(leg.joints) - 1)]
            and anatomy.skeleton.length_of(leg.joints[: leg.joints.index(leg.end) + 1]) > _FOOT * leg.length
        ]
        ends, turned = body.ends[legs], np.zeros((len(pose), len(body.tree.joints)), np.float32)
        turned[:, body.tree.indices[[link.target for link in self.mapping.links]]] = self.follow.links
        in_limb = body.carries[ends] * (anatomy.sides[list(body.tree.joints)] != 0)
        shares = (turned[:, None] * in_limb).max(axis=2, initial=0)
        wanted = rot.mix(standing.rotations[:, ends], pose.rotations[:, ends], shares)
        # The source's own foot already keeps its place as the body turns over it.
        turns = self.feet.slopes[:, legs] + (self.feet.twists[:, legs] * (1 - shares))[..., None] * UP
        wanted = rot.compose(rot.from_vector(turns), wanted)
        # One who lies down has no weight on their feet.
        bearing = lerp(0.2, 1, smoothstep((self.cues.trunk.posture[:, :1] - 0.25) / 0.25))
        bearing = np.maximum(bearing, np.array(legs) >= len(anatomy.legs))
        firmness = np.minimum(tips.weights[:, legs] * weights.SWINGING, 1) * tips.near[:, legs] * bearing
        tolerances = np.array([weights.FOOT_PITCH, weights.FOOT_ROLL, weights.FOOT_PITCH], np.float32)
        axes = np.stack([anatomy.left, anatomy.forward, UP])
        return Orientation(ends, wanted, axes, firmness[..., None] / tolerances)

    def floor(self, tips: Tips) -> list[Term]:
        body, length, firmness = self.body, self.body.anatomy.leg_length, self.on_floor[:, None]
        # What an example does is right: a rig may be made to stand a little deep, and bare bones are only a guess.
        depths = np.maximum(body.library.floor - body.lowest(self.matched.pose)[0], 0)
        allowed = depths * (1 - self.follow.bounds[:, None] * (body.anatomy.skin is not None))
        allowed[:, body.soles] = np.maximum(allowed[:, body.soles], -body.library.sole_floors[:, None])
        # A limb that has left the floor swings clear of it, unless the body is down there too.
        is_up = ramp(self.cues.trunk.posture[:, :1], _UP_ON_ITS_FEET) * self.follow.posture[:, None]
        swinging = (
            ramp(1 - tips.near[:, : len(body.soles)], _LEFT_THE_FLOOR) * is_up * (1 - self.cues.trunk.rolled[:, None])
        )
        allowed[:, body.soles] -= (_CLEARANCE * length * swinging)[..., None]
        air = self.cues.support.air[:, None]
        daylight = (
            air * self.proportions.rise
            + self.cues.trunk.overreach[:, None]
            + self._ground[:, None]
            - self._lowest_step
            + np.maximum(body.library.sole_floors, 0).max(initial=0)
            + self.matched.air[:, None] * (1 - self.follow.posture[:, None])
        )
        is_down = 1 - smoothstep(air / (HOP * self.mapping.source.leg_length))
        both_have_legs = body.anatomy.legs and self.mapping.source.legs
        lies = not (body.anatomy.legs or body.anatomy.hovers)
        rests = firmness * is_down * (self.cues.trunk.postured[:, :1] if both_have_legs else lies)
        return [
            Floor(self.surface, allowed, firmness / weights.FLOOR),
            Resting(self.surface, daylight + 0.005 * length, rests * self.follow.posture[:, None] / weights.SUPPORT),
        ]

    def pins(self, pose: Pose) -> list[Term]:
        terms: list[Term] = []
        for pin in (pin for pin in self.cues.pins if pin.weights.any()):
            anchors = self.body.anchors([Anchor(pin.joint, np.zeros(3, np.float32))])
            points, shares = anchors.at(pose), pin.weights[:, None, None]
            wanted = raised(self.cues.root.to_local(flat(pin.points)), pin.points[:, 2] - self.floor_offset)[:, None]
            firmness = np.repeat(shares * shares if pin.looks else pin.grip[:, None, None], 3, axis=2)
            if pin.looks:
                rotations = pose.rotations[:, anchors.indices]
                swings = rot.to_vector(rot.between(rotations @ self.body.anatomy.forward, wanted - points)) * shares
                looking = rot.from_vector(swings) @ rotations
                terms.append(Orientation(anchors.indices, looking, rot.IDENTITY, firmness / weights.LOOK))
            else:
                terms.append(Points(anchors, lerp(points, wanted, shares), firmness / weights.PIN))
        return terms


def tip_anchors(body: PosableBody, mapping: Mapping) -> tuple[Anchors, Array, Array]:
    """The tips of the limbs and then of the other chains, the joints that they start at, and which is each chain's."""
    limbs = body.anatomy.limbs
    others = [chain.target for chain in mapping.chains if chain.target.limb < 0]
    anchors = body.anchors([*(limb.tip for limb in limbs), *(chain.tip for chain in others)])
    bases = body.tree.indices[[limb.joints[0] for limb in limbs] + [chain.joints[0] for chain in others]]
    columns = [
        chain.target.limb if chain.target.limb >= 0 else len(limbs) + others.index(chain.target)
        for chain in mapping.chains
    ]
    return anchors, bases, np.array(columns, int)
