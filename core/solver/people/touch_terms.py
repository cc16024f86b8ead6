"""Hands that touch: each keeps its place and its angle on another joint, wherever that goes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, saturate
from .. import weights
from ..posing.body import PosableBody
from ..posing.pose import Pose
from ..terms.orientation import Orientation
from ..terms.self_collision import SelfCollision
from ..terms.term import Rows, State, Term, by_axis, world_axes
from ..terms.tips import Tips
from .touching import TouchGoals

_PLACE = 0.002  # in leg lengths: as firm as a planted foot
_ANGLE = 0.02  # radians
_EASY_REACH = 0.97  # of an arm's length


@dataclass(frozen=True, eq=False)
class TouchPlace(Term):
    hands: Array
    partners: Array
    places: Array  # (frames, hands, 3): in each partner's frame
    weights: Array  # (frames, hands)

    def rows(self, state: State) -> Rows:
        pose, count = state.pose, len(state.pose)
        wanted, points = pose.ends(self.partners, self.places[state.frames]), pose.points[:, self.hands]
        return Rows(
            (wanted - points).reshape(count, -1),
            by_axis(self.weights[state.frames]),
            world_axes(len(self.hands)),
            points.repeat(3, axis=1),
            by_axis(self.hands),
            by_axis(self.partners),
        )


@dataclass(frozen=True, eq=False)
class TouchAngle(Term):
    hands: Array
    partners: Array
    turns: Array  # (frames, hands, 3, 3): in each partner's frame
    weights: Array  # (frames, hands)

    def rows(self, state: State) -> Rows:
        wanted = rot.compose(state.pose.rotations[:, self.partners], self.turns[state.frames])
        held = Orientation(self.hands, wanted, rot.IDENTITY, self.weights[state.frames, :, None].repeat(3, axis=2))
        return replace(held.rows(replace(state, frames=slice(None))), bases=by_axis(self.partners))


class TouchTerms:
    """From the start pose. A touch that fades in is wanted only part of the way from there."""

    def __init__(self, body: PosableBody, pose: Pose, goals: TouchGoals, follows: Array, tips: Tips) -> None:
        """`follows` is by frame and chain. A hand that is pinned has no weight among the `tips`, and is left alone."""
        free = np.minimum(tips.weights * weights.LIKE_TIP * 2, 1)
        self._body, self._goals, self._hands = body, goals, body.ends[goals.limbs]
        self._partners = partners = body.tree.indices[goals.partners]
        self._other = np.array([np.append(np.flatnonzero(body.ends == partner), -1)[0] for partner in partners])
        self._weights = goals.weights * follows[:, goals.chains] * free[:, goals.limbs]
        self._weights *= np.where(self._other < 0, 1, free[:, self._other])
        frames, origins = pose.rotations[:, partners], pose.points[:, partners]
        now = rot.unrotate(frames, pose.points[:, self._hands] - origins)
        heads, joints = body.anatomy.skeleton.heads, np.array(body.tree.joints)
        places = goals.places + heads[goals.partners] - heads[joints[partners]]
        places = lerp(places, rot.unit(places) * rot.length(now)[..., None], goals.slack[..., None])
        places = np.where(self._other[:, None] < 0, self._in_reach(pose, places), places)
        # Two parts that one hand lies between share it, and neither pulls it back to where it started.
        same_hand = (goals.limbs[:, None] == goals.limbs) & ((self._other < 0)[:, None] == (self._other < 0))
        shares = np.minimum(self._weights @ same_hand, 1)
        self._places = lerp(now, places, shares[..., None]).astype(np.float32)
        self._turns = rot.mix(rot.compose(rot.inverse(frames), pose.rotations[:, self._hands]), goals.turns, shares)
        self._moves, self._frames = rot.rotate(frames, self._places - now), frames

    def _in_reach(self, pose: Pose, places: Array) -> Array:
        """A short arm points at a place that it cannot reach, and does not drag the trunk after it."""
        arms = [self._body.anatomy.limbs[limb] for limb in self._goals.limbs]
        shoulders = pose.points[:, self._body.tree.indices[[arm.joints[0] for arm in arms]]]
        shoulders = rot.unrotate(pose.rotations[:, self._partners], shoulders - pose.points[:, self._partners])
        lengths, spans = np.array([arm.length for arm in arms]), places - shoulders
        reach = saturate(rot.length(spans), _EASY_REACH * lengths, (2 - _EASY_REACH) * lengths)
        return shoulders + rot.unit(spans) * reach[..., None]

    def with_tips(self, tips: Tips) -> Tips:
        """The arms' tips, wanted where the touches have them. Two hands meet half-way."""
        spans, shares = tips.spans.copy(), self._weights / np.maximum(self._weights.max(axis=1, keepdims=True), 1e-6)
        for column, (limb, other) in enumerate(zip(self._goals.limbs, self._other, strict=True)):
            moves = self._moves[:, column] * shares[:, column, None]
            spans[:, limb] += moves if other < 0 else moves / 2
            spans[:, other] -= moves / 2 * (other >= 0)
        return replace(tips, spans=spans)

    def relaxed(self, collision: SelfCollision) -> SelfCollision:
        """The trunk's rough hull must not keep a hand off the skin."""
        volumes, on_body = collision.volumes, self._weights * (self._other < 0)
        touching = np.minimum(on_body @ (self._hands[:, None] == volumes.balls.indices), 1).astype(np.float32)
        return replace(collision, weights=collision.weights * (1 - touching.repeat(len(volumes.holders), axis=1)))

    def terms(self) -> list[Term]:
        ends, firmness, held = (self._hands, self._partners), self._weights.astype(np.float32), self._other >= 0
        steadying = firmness[:, held, None].repeat(3, axis=2) / _ANGLE
        return [
            TouchPlace(*ends, self._places, np.square(firmness) / _PLACE),
            TouchAngle(*ends, self._turns, np.square(firmness) / _ANGLE),
            *[Orientation(self._partners[held], self._frames[:, held], rot.IDENTITY, steadying)] * bool(held.any()),
        ]
