"""Terms for touching hands: each keeps a place and an orientation relative to the joint that it touches."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.stance import frame_of
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, ramp
from .. import weights
from ..posing.body import PosableBody
from ..posing.pose import GROUND, Pose
from ..terms.limbs_apart import LimbsApart
from ..terms.orientation import Orientation
from ..terms.self_collision import SelfCollision
from ..terms.term import Rows, State, Term, by_axis
from ..terms.tips import Tips
from .touching import TouchGoals

# Tolerances in leg lengths, normal to the skin and along it. A hand may slide to where its arm can reach.
_ON_BODY = np.array([weights.PLANTED, weights.TOUCH_SLIDE, weights.TOUCH_SLIDE], np.float32)
_BEGUN = (0.0, 0.6)  # the touch weights over which limb avoidance turns off
_SWING_DAMPING = 0.05  # regularises a straight arm's rotation about its length


@dataclass(frozen=True, eq=False)
class Hold:
    """One hand on the other hand or on the body. On the body it may be shared between several `partners`."""

    hand: int
    base: int  # only the joints between this and the hand move to make the touch
    partners: Array
    shares: Array  # (frames, partners), which add up to 1
    places: Array  # (frames, partners, 3): in each partner's frame
    turns: Array  # (frames, partners, 3, 3): the same
    weights: Array  # (frames,)

    def mixed(self, values: Array, frames: Array | slice = slice(None)) -> Array:
        return np.einsum("fp,fpi->fi", self.shares[frames], values)

    def lacking(self, pose: Pose, frames: Array | slice = slice(None)) -> Array:
        """(frames, 3): from the hand to its place."""
        return self.mixed(pose.ends(self.partners, self.places[frames]), frames) - pose.points[:, self.hand]


@dataclass(frozen=True, eq=False)
class TouchPlace(Term):
    hold: Hold
    axes: Array  # (frames, 3, 3), as rows
    firmness: Array  # (frames, 3): along those

    def rows(self, state: State) -> Rows:
        hold, pose, axes = self.hold, state.pose, self.axes[state.frames]
        residuals = rot.rotate(axes, hold.lacking(pose, state.frames))
        firmness = np.square(hold.weights[state.frames, None]) * self.firmness[state.frames]
        joints = np.array([hold.hand])
        return Rows(residuals, firmness, axes, pose.points[:, by_axis(joints)], by_axis(joints), hold.base)


@dataclass(frozen=True, eq=False)
class TouchAngle(Term):
    hold: Hold

    def rows(self, state: State) -> Rows:
        hold, frames = self.hold, state.frames
        turns = rot.to_6d(rot.compose(state.pose.rotations[:, hold.partners], hold.turns[frames]))
        firmness = np.square(hold.weights[frames, None, None]).repeat(3, axis=2) / weights.TOUCH_ANGLE
        wanted = rot.from_6d(hold.mixed(turns, frames))[:, None]
        held = Orientation(np.array([hold.hand]), wanted, rot.IDENTITY, firmness)
        return replace(held.rows(replace(state, frames=slice(None))), bases=hold.base)


class TouchTerms:
    """The touch terms of one solve. While a touch fades in, its goal is part of the way from the start pose."""

    def __init__(
        self,
        body: PosableBody,
        pose: Pose,
        goals: TouchGoals,
        follows: Array,
        tips: Tips,
        offsets: dict[int, Array] | None = None,
    ) -> None:
        """`pose` is the start pose, `follows` (frames, chains) is Follow Source, and `offsets` are Rotation Offsets.

        The arrays of `goals` have a column for each touch: one of the target's limbs against a partner joint.
        """
        goals = _with_offsets(body, goals, offsets) if offsets else goals
        self._body, self._terms = body, list[Term]()
        self._moves = np.zeros_like(tips.spans)  # (frames, tips, 3): how far the touches move each hand
        # (frames, joints): the weight of a touch on each joint's arm, and of each hand's touch on the trunk.
        self._touching, self._on_trunk = np.zeros((2, len(pose), len(body.tree.joints)), np.float32)
        # A hand that is on the floor is not free to touch, and nor is one whose tip goal a pin has turned off.
        free = np.minimum(tips.weights * weights.LIKE_TIP * 2, 1) * (1 - tips.near)
        wanted = goals.weights * follows[:, goals.chains] * free[:, goals.limbs]
        # A `wide` touch is two hands far apart on one prop: they keep their line, and not their distance.
        for limb, weight in zip(goals.limbs, (wanted * (1 - goals.wide)).T, strict=True):
            self._touching[:, body.tree.indices[list(body.anatomy.limbs[limb].joints)]] += weight[:, None]
        is_on_hand = np.isin(body.tree.indices[goals.partners], body.ends)
        for limb in np.unique(goals.limbs[~is_on_hand]).tolist():
            columns = np.flatnonzero((goals.limbs == limb) & ~is_on_hand)
            self._add_hand_on_body(pose, goals, tips, columns, wanted[:, columns])
        for column in np.flatnonzero(is_on_hand).tolist():
            other = body.ends.tolist().index(body.tree.indices[goals.partners[column]])
            self._add_hand_on_hand(pose, goals, tips, column, other, wanted[:, [column]] * free[:, [other]])

    def _add_hand_on_body(self, pose: Pose, goals: TouchGoals, tips: Tips, columns: Array, wanted: Array) -> None:
        """One hand on the body. Only the arm moves, since a head that came to meet it would change the pose."""
        body, limb = self._body, goals.limbs[columns[0]]
        hold = _hold(body, pose, goals, columns, wanted, base=int(body.tree.parents[tips.bases[limb]]))
        normals = hold.mixed(rot.rotate(pose.rotations[:, hold.partners], goals.normals[:, columns]))
        # The half-way goal may be inside the body, so the weight stays low until the touch is complete.
        eased = replace(hold, weights=np.square(hold.weights))
        self._terms += [
            TouchPlace(eased, _axes(normals), np.broadcast_to(1 / _ON_BODY, normals.shape)),
            TouchAngle(eased),
        ]
        self._moves[:, limb] += hold.lacking(pose)
        is_trunk = body.anatomy.sides[goals.partners[columns]] == 0
        self._on_trunk[:, hold.hand] = hold.weights * (hold.shares @ is_trunk)

    def _add_hand_on_hand(
        self, pose: Pose, goals: TouchGoals, tips: Tips, column: int, other: int, wanted: Array
    ) -> None:
        """A hand keeps its place and rotation against the hand of the limb `other`. Both arms move."""
        body, limb, partner = self._body, goals.limbs[column], int(self._body.ends[other])
        hold = _hold(body, pose, goals, np.array([column]), wanted, base=partner)
        axes = _axes(pose.points[:, hold.hand] - pose.points[:, partner])  # the first is the line between the hands
        firmness = (1 - goals.wide[:, column, None] * np.array([1, 0, 0], np.float32)) / weights.PLANTED
        # The other hand takes the source's rotation in the world, or the two could turn together and lose their aim.
        aimed = replace(
            hold,
            hand=partner,
            base=int(body.tree.parents[tips.bases[other]]),
            partners=np.array([GROUND]),
            turns=rot.mix(pose.rotations[:, [partner]], goals.aims[:, [column]], hold.weights[:, None]),
        )
        self._terms += [TouchPlace(hold, axes, firmness), TouchAngle(hold), TouchAngle(aimed)]
        # Each hand covers half of the gap that their touches on the body have left.
        half = (hold.lacking(pose) - hold.weights[:, None] * (self._moves[:, limb] - self._moves[:, other])) / 2
        self._moves[:, limb] += half
        self._moves[:, other] -= half

    def terms(self, tips: Tips) -> list[Term]:
        return [replace(tips, spans=tips.spans + self._moves), *self._terms]

    def reached(self, pose: Pose) -> Pose:
        """The pose with each arm swung toward its touch, since the solve converges slowly over wide angles.

        The swing also moves the elbow half as far as the wrist. Aiming the wrist alone would flip a folded arm.
        """
        body = self._body
        for limb in np.flatnonzero(self._moves.any(axis=(0, 2))).tolist():
            arm = body.anatomy.limbs[limb]
            shoulder, *joints = body.tree.indices[list(arm.part.main)].tolist()
            if not body.ranges.compliance[shoulder].all():
                continue
            spans = (pose.points[:, joints] - pose.points[:, shoulder, None]) / np.float32(arm.length)
            moves = self._moves[:, limb, None] * np.array([[0.5], [1]]) / arm.length
            # The least-squares rotation vector, to first order.
            inertia = (np.square(spans).sum(axis=(1, 2)) + _SWING_DAMPING)[:, None, None] * rot.IDENTITY
            swings = np.linalg.solve(
                inertia - spans.swapaxes(1, 2) @ spans, rot.cross(spans, moves).sum(axis=1)[..., None]
            )
            along = rot.unit(spans[:, 0])  # a twist is left to the solve, which knows its range
            swings = swings[..., 0] - along * rot.dot(swings[..., 0], along)[:, None]
            swings = rot.unrotate(pose.rotations[:, shoulder], swings.astype(np.float32))
            pose = pose.turned(np.array([shoulder]), swings[:, None])
        return pose

    def let_meet(self, apart: LimbsApart) -> LimbsApart:
        """Turn limb avoidance off for an arm that is about to touch."""
        capsules = apart.capsules
        touching = self._touching[:, capsules.starts.indices[capsules.pairs]].max(axis=2)
        return replace(apart, weights=apart.weights * (1 - ramp(touching, _BEGUN)))

    def relaxed(self, collision: SelfCollision) -> SelfCollision:
        """Turn self-collision off for a hand on the trunk, whose rough hull would keep it off the skin."""
        touching = self._on_trunk[:, collision.volumes.balls.indices].repeat(len(collision.volumes.holders), axis=1)
        return replace(collision, weights=collision.weights * (1 - touching**4))


def _with_offsets(body: PosableBody, goals: TouchGoals, offsets: dict[int, Array]) -> TouchGoals:
    """The goals with the hands' Rotation Offsets applied. The hands rotate in place."""
    ends = [limb.end for limb in body.anatomy.limbs]
    hands = np.array([offsets.get(ends[limb], rot.IDENTITY) for limb in goals.limbs])
    others = np.array([offsets.get(joint, rot.IDENTITY) if joint in ends else rot.IDENTITY for joint in goals.partners])
    turns, places = rot.inverse(others) @ goals.turns @ hands, rot.unrotate(others, goals.places)
    return replace(goals, turns=turns, places=places, aims=goals.aims @ others)


def _axes(ways: Array) -> Array:
    """(frames, 3, 3), as rows: an axis along each of `ways`, and two across it."""
    return rot.inverse(frame_of(ways, rot.IDENTITY[np.abs(ways).argmin(axis=1)]))


def _hold(body: PosableBody, pose: Pose, goals: TouchGoals, columns: Array, wanted: Array, base: int) -> Hold:
    hand, joints = int(body.ends[goals.limbs[columns[0]]]), goals.partners[columns]
    partners, heads = body.tree.indices[joints], body.anatomy.skeleton.heads
    frames = pose.rotations[:, partners]
    now = rot.unrotate(frames, pose.points[:, hand, None] - pose.points[:, partners])
    places = goals.places[:, columns] + heads[joints] - heads[np.array(body.tree.joints)[partners]]
    places = lerp(places, rot.unit(places) * rot.length(now)[..., None], goals.wide[:, columns, None])
    whole, shares = np.minimum(wanted.sum(axis=1, keepdims=True), 1).astype(np.float32), wanted + 1e-9
    turns = rot.compose(rot.inverse(frames), pose.rotations[:, hand, None])
    return Hold(
        hand,
        base,
        partners,
        (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32),
        lerp(now, places, whole[..., None]).astype(np.float32),
        rot.mix(turns, goals.turns[:, columns], np.broadcast_to(whole, wanted.shape)),
        whole[:, 0],
    )
