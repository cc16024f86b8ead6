"""When a person's hands touch the body or each other, or hold one thing. Lengths are metres on an adult."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..anatomy.anatomy import Anatomy, Limb
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import hold_and_ease, lerp, ramp, slope, soften, widen
from ..rig.skeleton import Motion
from .surfaces import TRUNK, Hand, PatchName, SkinPatch, arms_of, gap_between, metre_of, patches_of

HANDS: PatchName = ("hand", -1)  # the left hand is said to touch the right
GUESSWORK = 0.045  # how far the skin of a rig with no mesh may be from where it is guessed
LINE_FROM = (0.2, 0.35)  # in arm lengths: between nearer wrists, the direction is unreliable
_ON_BODY, _ON_HAND = (0.01, 0.05), (0.02, 0.14)  # gaps, from a touch to none
_PASSING = (0.35, 0.7)  # speeds relative to the skin: a faster hand only sweeps past
_BRIEF_SECONDS, _LASTS = (0.04, 0.1), (0.3, 0.75)  # with a mesh and without; the share of that time that it must touch
_SLIGHT = 0.05
_STOUT = (0.5, 0.65)  # in arm lengths: round a belly of this radius, a hand is near the skin whatever it does
_LOOKS_A_SECOND = (8, 60)  # at a hand on the body, and at two hands
_GUESS_SECONDS = 0.25
_RIVAL = 0.015  # of two parts, one that is this much farther counts a third as much
_HANGING, _STRAIGHT = np.radians((22, 32)), (0.88, 0.95)
# The wrists' distance, and its change per second, in units of arm length plus shoulder width. A two-handed hold has
# less.
_APART, _PARTING = (0.9, 1.1), (0.05, 0.12)
_WIDE = (0.9, 1.3)  # of the shoulders' width
_HOLD_SECONDS, EASE_SECONDS, _APPROACH_SECONDS = 0.2, 0.1, 0.25


class Surfaces:
    """One body's hands, by side, and what they can touch."""

    def __init__(self, body: Anatomy, with_thumbs: bool = True) -> None:
        self.body, self.arms, self.metre = body, arms_of(body), metre_of(body)
        self.hands = {side: Hand(body, arm, with_thumbs) for side, arm in self.arms.items()}
        self.guesswork = GUESSWORK * (body.skin is None)

    @cached_property
    def patches(self) -> dict[PatchName, SkinPatch]:
        hands = {("hand", side): hand.patch for side, hand in self.hands.items()}
        return patches_of(self.body) | hands

    @cached_property
    def girth(self) -> float:
        """The belly's mean radius."""
        return float(np.ptp(self.patches["belly", 0].points[:, :2], axis=0).mean() / 2)


class Posed:
    """A body's surfaces in a motion. Each shape is given in the frame of a patch's joint, on some `rows`."""

    def __init__(self, surfaces: Surfaces, motion: Motion) -> None:
        self.surfaces, self.motion = surfaces, motion
        self._skins: dict[int, dict[int, Array]] = {side: {} for side in surfaces.hands}

    def _skin(self, side: int, rows: Array) -> Array:
        hand, known = self.surfaces.hands[side], self._skins[side]
        if new := [row for row in rows.tolist() if row not in known]:
            known.update(zip(new, hand.points(self.motion.rotations[np.ix_(new, hand.joints)]), strict=True))
        return np.stack([known[row] for row in rows.tolist()])

    def samples(self, name: PatchName, marks: Array) -> Array:
        """Of the marked frames, enough to interpolate between. A hand on the body is slow, and a clap is not."""
        spacing = max(1, round(self.motion.fps / _LOOKS_A_SECOND[name == HANDS]))
        is_inner = np.append(marks[1:], False) & np.append(False, marks[:-1])
        return np.flatnonzero(marks & (~is_inner | (np.arange(len(marks)) % spacing == 0)))

    def place(self, joint: int, name: PatchName) -> Array:
        """(frames, 3)"""
        motion, base = self.motion, self.surfaces.patches[name].joint
        return rot.unrotate(motion.rotations[:, base], motion.positions[:, joint] - motion.positions[:, base])

    def wrists(self, side: int, name: PatchName) -> Array:
        return self.place(self.surfaces.arms[side].end, name)

    def turns(self, side: int, name: PatchName) -> Array:
        """(frames, 3, 3): of the hand."""
        rotations, base = self.motion.rotations, self.surfaces.patches[name].joint
        return rot.compose(rot.inverse(rotations[:, base]), rotations[:, self.surfaces.arms[side].end])

    def shapes(self, side: int, name: PatchName, rows: Array) -> tuple[Array, Array]:
        """The hand's skin about its wrist, and the patch's."""
        moving, points = (
            self._skin(side, rows) @ rot.inverse(self.turns(side, name)[rows]),
            self.surfaces.patches[name].points,
        )
        return moving, self._skin(name[1], rows) if name == HANDS else np.broadcast_to(
            points, (len(rows), *points.shape)
        )

    def gaps(self, side: int, name: PatchName, rows: Array) -> Array:
        """In metres on an adult."""
        moving, fixed = self.shapes(side, name, rows)
        return gap_between(moving + self.wrists(side, name)[rows, None], fixed) / self.surfaces.metre

    def believed(self, gaps: Array, rows: Array, period: int = 0) -> Array:
        """The gaps on these rows. With no mesh, the smallest gap nearby is taken to be a touch, and is subtracted."""
        most, frames = self.surfaces.guesswork, _GUESS_SECONDS * self.motion.fps
        errors = np.full(len(self.motion), -most, np.float32)
        errors[rows] = -gaps.clip(-most, most)
        return gaps + soften(widen(errors, round(frames), period), frames / 2.5, period)[rows]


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
    wide: Array  # (frames,): 1 where the hands are at least shoulder-width apart, and may hold nothing


def read_touches(posed: Posed, down: Array, period: int = 0, on_body: bool = True) -> Touches:
    """Find the touches in a motion. `down` (frames, limbs) marks limbs on the floor, which touch nothing else."""
    surfaces, motion = posed.surfaces, posed.motion
    is_free = {side: ~down[:, surfaces.body.limbs.index(arm)] for side, arm in surfaces.arms.items()}
    found, together = [], np.zeros(len(motion), np.float32)
    holding = wide = together
    if len(surfaces.hands) == 2:
        near = _nearness(posed, 1, HANDS, _ON_HAND, is_free[1] & is_free[-1])[0]
        together = _eased(near, motion.fps, period)
        found += [Touch(1, HANDS, near, together)] * bool(near.any())
    for side in surfaces.hands if on_body else ():
        found += _on_body(posed, side, is_free[side], together, period)
    if on_body and len(surfaces.hands) == 2:
        on_skin = [
            sum((touch.eased for touch in found if touch.side == side and touch.patch != HANDS), 0 * together)
            for side in (1, -1)
        ]
        holding, wide = _holding(posed, np.array(on_skin), is_free[1] & is_free[-1], period)
    return Touches(tuple(found), holding, wide)


def _eased(weights: Array, fps: float, period: int) -> Array:
    return hold_and_ease(weights, _APPROACH_SECONDS * fps, period)


def _nearness(
    posed: Posed, side: int, name: PatchName, bounds: tuple[float, float], possible: Array
) -> tuple[Array, Array]:
    """Each frame's nearness, from 1 to 0 over the gaps `bounds`, and the gaps.

    Only frames that may be near are measured.
    """
    surfaces, wrists = posed.surfaces, posed.wrists(side, name)
    points, far = surfaces.patches[name].points, bounds[1] + surfaces.guesswork
    outside = rot.length(wrists - wrists.clip(points.min(axis=0), points.max(axis=0)))
    gaps = np.full(len(wrists), far, np.float32)
    marks = possible & (outside < surfaces.hands[side].size + far * surfaces.metre)
    if len(rows := posed.samples(name, marks)):
        gaps[marks] = np.interp(np.flatnonzero(marks), rows, posed.gaps(side, name, rows))
    return 1 - ramp(gaps - surfaces.guesswork, bounds), gaps


def _on_body(posed: Posed, side: int, is_free: Array, together: Array, period: int) -> Iterator[Touch]:
    surfaces, motion, fps = posed.surfaces, posed.motion, posed.motion.fps
    raised = (1 - _hanging(surfaces.body, surfaces.arms[side], motion)) * is_free
    names = [name for name in surfaces.patches if name[0] != "hand" and not ("arm" in name[0] and name[1] == side)]
    weights, gaps = np.zeros((2, len(names), len(motion)), np.float32)
    for row, name in enumerate(names if raised.any() else ()):
        speeds = rot.length(slope(posed.wrists(side, name))) * fps / surfaces.metre
        resting = raised * (1 - ramp(speeds, _PASSING))
        if name[0] == "forearm":  # hands that meet lie along each other's wrists
            resting *= 1 - together
        elif name[0] in TRUNK:
            resting *= 1 - ramp(surfaces.girth / surfaces.arms[side].length, _STOUT)
        near, gaps[row] = _nearness(posed, side, name, _ON_BODY, resting > 0)
        weights[row] = near * resting
    # Where the skin is a guess, a touch must last longer to be believed.
    lasts = ramp(soften(weights.max(axis=0), _BRIEF_SECONDS[bool(surfaces.guesswork)] * fps, period), _LASTS)
    if not lasts.any():
        return
    # The hand lies on the nearest part, or on the seam between two.
    shares = weights * np.exp((gaps.min(axis=0) - gaps) / _RIVAL)
    shares = soften((lasts * shares / np.maximum(shares.sum(axis=0), 1e-12)).T, 2 * EASE_SECONDS * fps, period).T
    shares /= np.maximum(shares.sum(axis=0), 1e-12)
    firm = soften(np.minimum(lasts, weights.max(axis=0)), EASE_SECONDS * fps / 2, period)
    eased = _eased(firm, fps, period)
    for name, share in zip(names, shares, strict=True):
        if (share * eased).max() > _SLIGHT:
            yield Touch(side, name, share * firm, share * eased)


def _hanging(body: Anatomy, arm: Limb, motion: Motion) -> Array:
    """(frames,): 1 where the arm hangs straight beside the trunk. Its hand is near the thigh by chance."""
    span = motion.positions[:, arm.end] - motion.positions[:, arm.joints[0]]
    down = rot.unit(body.pelvis.at(motion) - body.chest.at(motion))
    angles = np.arccos(rot.dot(rot.unit(span), down).clip(-1, 1))
    return (1 - ramp(angles, _HANGING)) * ramp(rot.length(span) / arm.length, _STRAIGHT)


def _holding(posed: Posed, on_skin: Array, is_free: Array, period: int) -> tuple[Array, Array]:
    """`Touches.holding` and `wide`: raised hands at a steady distance hold one thing. `on_skin` is (2, frames)."""
    motion, body = posed.motion, posed.surfaces.body
    arms, frames = [posed.surfaces.arms[side] for side in (1, -1)], _HOLD_SECONDS * motion.fps
    between, shoulders = (np.subtract(*(motion.positions[:, arm.joints[at]] for arm in arms)) for at in (-1, 0))
    wide = ramp(rot.dot(between, shoulders) / np.maximum(rot.dot(shoulders, shoulders), 1e-12), _WIDE)
    apart = rot.length(between) / (arms[0].length + rot.length(shoulders))
    parting = np.abs(slope(soften(apart, motion.fps / 15, period))) * motion.fps
    # One hand of the two may be at the cheek or hang low, but not if they are far apart.
    idle = np.maximum(on_skin.clip(0, 1), [_hanging(body, arm, motion) for arm in arms])
    steady = (1 - ramp(parting, _PARTING)) * (1 - ramp(apart, _APART)) * is_free
    steady *= 1 - lerp(idle.min(axis=0), idle.max(axis=0), wide)
    return hold_and_ease(ramp(soften(steady, frames, period), (0.7, 0.95)), frames, period), wide
