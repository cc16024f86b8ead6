"""When a person's hands touch the body or each other, or hold one thing. Lengths are metres on an adult."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..anatomy.anatomy import Anatomy, Limb
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import lasting, ramp, slope, soften
from ..rig.skeleton import Motion
from .surfaces import Hand, Patch, PatchName, arms_of, gap_between, metre_of, patches_of

HANDS: PatchName = ("hand", -1)  # the left hand is said to touch the right
GUESSWORK = 0.045  # how far the skin of a rig with no mesh may be from where it is guessed
_ON_BODY, _ON_HAND = (0.01, 0.05), (0.02, 0.14)  # gaps, from a touch to none
_PASSING = (0.35, 0.7)  # a second, along the skin: a hand that is faster only sweeps past
_RIVAL = 0.015  # of two parts, one that is this much farther counts a third as much
_HANGING, _STRAIGHT = np.radians((22, 32)), (0.88, 0.95)
_APART = (0.95, 1.15)  # in arm lengths, between the wrists: two hands on one thing are nearer
_PARTING = (0.08, 0.2)  # arm lengths a second
_WIDE = (0.9, 1.3)  # of the shoulders' width
_HOLD_SECONDS, EASE_SECONDS = 0.2, 0.1


class Surfaces:
    """One body's hands, by side, and what they can touch."""

    def __init__(self, body: Anatomy) -> None:
        self.body, self.arms, self.metre = body, arms_of(body), metre_of(body)
        self.hands = {side: Hand(body, arm) for side, arm in self.arms.items()}
        self.slack = GUESSWORK * (body.skin is None)

    @cached_property
    def patches(self) -> dict[PatchName, Patch]:
        hands = {("hand", side): hand.patch for side, hand in self.hands.items()}
        return patches_of(self.body) | hands

    def shapes(self, side: int, name: PatchName, rotations: Array) -> tuple[Array, Array]:
        """The hand's skin about its wrist and the patch's about its joint, both in the frame of that joint.

        `rotations` (frames, joints, 3, 3) are the whole body's.
        """
        hand, patch = self.hands[side], self.patches[name]
        turns = rot.compose(rot.inverse(rotations[:, hand.patch.joint]), rotations[:, patch.joint])
        moving = hand.points(rotations[:, hand.joints]) @ turns
        if name[0] == "hand":
            return moving, self.hands[name[1]].points(rotations[:, self.hands[name[1]].joints])
        return moving, np.broadcast_to(patch.points, (len(rotations), *patch.points.shape))

    def wrists(self, side: int, name: PatchName, motion: Motion) -> Array:
        """(frames, 3), in the frame of the patch's joint."""
        hand, joint = self.hands[side].patch.joint, self.patches[name].joint
        return rot.unrotate(motion.rotations[:, joint], motion.positions[:, hand] - motion.positions[:, joint])

    def gaps(self, side: int, name: PatchName, motion: Motion) -> tuple[Array, Array]:
        """In metres on an adult, with their directions in the frame of the patch's joint."""
        moving, fixed = self.shapes(side, name, motion.rotations)
        gaps, ways = gap_between(moving + self.wrists(side, name, motion)[:, None], fixed)
        return gaps / self.metre, ways


@dataclass(frozen=True, eq=False)
class Touch:
    """One hand and one patch, over a clip."""

    side: int
    patch: PatchName
    firm: Array  # (frames,): 1 while it touches
    eased: Array  # the same, with its approach and its release


@dataclass(frozen=True, eq=False)
class Touches:
    touches: tuple[Touch, ...]
    holding: Array  # (frames,): 1 while both hands are on one thing
    wide: Array  # (frames,): 1 where they are no nearer than the shoulders, so that they may well hold nothing


def read_touches(surfaces: Surfaces, motion: Motion, down: Array, period: int = 0, on_body: bool = True) -> Touches:
    """`down` (frames, limbs) says which limbs are on the floor. A cycle has `period` frames."""
    found, on_skin = [], {}
    for side in surfaces.hands if on_body else ():
        touches = list(_on_body(surfaces, side, motion, period))
        on_skin[side] = sum((touch.eased for touch in touches), np.zeros(len(motion), np.float32))
        found += touches
    holding = wide = np.zeros(len(motion), np.float32)
    if len(surfaces.hands) == 2:
        near = _nearness(surfaces, 1, HANDS, motion, _ON_HAND, np.ones(len(motion), bool))[0]
        found += [Touch(1, HANDS, near, lasting(near, EASE_SECONDS * motion.fps, period))] * bool(near.any())
        if on_body:
            is_down = down[:, [surfaces.body.limbs.index(arm) for arm in surfaces.arms.values()]].any(axis=1)
            holding, wide = _holding(surfaces, motion, is_down, period)
            holding *= 1 - np.minimum(*on_skin.values()).clip(0, 1)
    return Touches(tuple(found), holding, wide)


def _nearness(
    surfaces: Surfaces, side: int, name: PatchName, motion: Motion, bounds: tuple[float, float], possible: Array
) -> tuple[Array, Array, Array]:
    """From 1 to 0 over these gaps, with the gaps and their directions. Only frames that may be near are measured."""
    hand, patch, far = surfaces.hands[side].patch, surfaces.patches[name], bounds[1] + surfaces.slack
    wrists, reach = surfaces.wrists(side, name, motion), rot.length(hand.points).max() + far * surfaces.metre
    outside = rot.length(wrists - wrists.clip(patch.points.min(axis=0), patch.points.max(axis=0)))
    gaps, ways = np.full(len(motion), far, np.float32), np.zeros((len(motion), 3), np.float32)
    if len(frames := np.flatnonzero(possible & (outside < reach))):
        gaps[frames], ways[frames] = surfaces.gaps(side, name, motion.cut(frames))
    return 1 - ramp(gaps - surfaces.slack, bounds), gaps, ways


def _on_body(surfaces: Surfaces, side: int, motion: Motion, period: int) -> Iterator[Touch]:
    raised = 1 - _hanging(surfaces.body, surfaces.arms[side], motion)
    names = [name for name in surfaces.patches if name[0] != "hand" and not ("arm" in name[0] and name[1] == side)]
    weights, gaps = np.zeros((2, len(names), len(motion)), np.float32)
    for row, name in enumerate(names):
        near, gaps[row], ways = _nearness(surfaces, side, name, motion, _ON_BODY, raised > 0)
        velocities = slope(surfaces.wrists(side, name, motion)) * motion.fps / surfaces.metre
        sliding = soften(rot.length(rot.cross(velocities, ways)), motion.fps / 30, period)
        weights[row] = near * raised * (1 - ramp(sliding, _PASSING))
    if not weights.any():
        return
    # The hand lies on the nearest part, or on the seam between two.
    shares = weights * np.exp((gaps.min(axis=0) - gaps) / _RIVAL)
    shares = soften(shares.T, EASE_SECONDS * motion.fps, period).T
    shares /= np.maximum(shares.sum(axis=0), 1e-12)
    firm = weights.max(axis=0)
    eased = lasting(soften(firm, EASE_SECONDS * motion.fps / 2, period), EASE_SECONDS * motion.fps, period)
    for name, share in zip(names, shares, strict=True):
        if (share * eased).max() > 0.05:
            yield Touch(side, name, share * firm, share * eased)


def _hanging(body: Anatomy, arm: Limb, motion: Motion) -> Array:
    """(frames,): 1 where the arm hangs straight beside the trunk. Its hand is near the thigh by chance."""
    span = motion.positions[:, arm.end] - motion.positions[:, arm.joints[0]]
    down = rot.unit(body.pelvis.at(motion) - body.chest.at(motion))
    angles = np.arccos(rot.dot(rot.unit(span), down).clip(-1, 1))
    return (1 - ramp(angles, _HANGING)) * ramp(rot.length(span) / arm.length, _STRAIGHT)


def _holding(surfaces: Surfaces, motion: Motion, is_down: Array, period: int) -> tuple[Array, Array]:
    """Hands that are raised, and stay one distance apart, hold one thing."""
    body, (left, right), frames = surfaces.body, (surfaces.arms[1], surfaces.arms[-1]), _HOLD_SECONDS * motion.fps
    between, shoulders = (
        motion.positions[:, left.joints[at]] - motion.positions[:, right.joints[at]] for at in (-1, 0)
    )
    apart = rot.length(between) / left.length
    parting = np.abs(slope(soften(apart, motion.fps / 15, period))) * motion.fps
    hanging = np.minimum(_hanging(body, left, motion), _hanging(body, right, motion))
    steady = (1 - ramp(parting, _PARTING)) * (1 - ramp(apart, _APART)) * (1 - hanging) * ~is_down
    holding = lasting(ramp(soften(steady, frames, period), (0.6, 0.9)), frames, period)
    return holding, ramp(rot.dot(between, shoulders) / np.maximum(rot.dot(shoulders, shoulders), 1e-12), _WIDE)
