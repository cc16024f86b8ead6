"""Steps for legs that neither a pair nor an example moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths.arrays import Array
from ...maths.filters import lerp, nearest_marks, ramp, slope, smoothstep, soften
from ...motion.action import Action
from ...motion.clip import Clip
from ...motion.contacts import limb_tips
from ...motion.root_track import Track
from ..correspondence.mapping import Mapping
from .gait_cycles import ranks

# Lengths are in leg lengths, and speeds in leg lengths a second.
STEP_HEIGHT = 0.1
_STEP_LENGTH = 0.4  # how far a standing body carries a foot's place before the foot steps
_STEP_SECONDS = 0.2
_STEPS_A_SECOND = 2.5
_SWAY = 0.12  # a slower drift takes no steps
_TOO_FAST = 5.0  # feet cannot step as fast as this, and leave the floor
_TROTS = (1.5, 2.3)  # the speeds over which four legs change from the order of a walk to that of a trot
_WALK_LEAD, _GALLOP_LAG = 0.25, 0.45  # of a stride: a front leg against the hind one across from it
_SLOWEST_STRIDE = 0.5  # a second
_RHYTHM_SECONDS = 0.4


@dataclass(frozen=True, eq=False)
class Strides:
    """The steps of one of the source's legs for each of the target's: (frames, legs)."""

    offsets: Array  # (frames, legs, 3): from the middle of the stride, with the height of the sole
    down: Array


def strides_of(mapping: Mapping, clip: Clip, action: Action, rows: Array) -> Strides:
    """Each of the target's legs repeats a leg of the source, at the phase that animals use for that speed."""
    source, support = mapping.source, clip.support
    chosen, ahead, halves = _leaders(mapping)
    turned = Track(clip.track.heading - mapping.yaw, clip.track.path).at(np.arange(len(clip.motion)))
    tips = clip.rows(turned.local_points(limb_tips(source, clip.motion)))
    weights = (support.stepping + 1e-6) / (support.stepping + 1e-6).sum()
    # The mean of a stride that has only begun is not its middle.
    stance = Track(np.array([-mapping.yaw]), np.array([source.home])).local_points(limb_tips(source, source.standing))
    offsets = tips - (stance if clip.goes_on else np.tensordot(weights, tips, 1))
    offsets[..., 2] = support.heights
    lags = -_WALK_LEAD * (1 - ramp(np.abs(action.velocity), _TROTS)) * (len(mapping.target.legs) == 4)
    lags *= not clip.goes_on  # a lead needs the future
    lags = lerp(lags, _GALLOP_LAG, action.bounding)
    rates = np.diff(action.phase, prepend=action.phase[0]) % 1
    rates[0] = rates[min(1, len(rates) - 1)]
    strides = 1 / np.maximum(rates, _SLOWEST_STRIDE / clip.fps)
    delays, strides = soften(np.column_stack([lags * strides, strides]), _RHYTHM_SECONDS * clip.fps, clip.period)[
        rows
    ].T
    frames = rows[:, None] - delays[:, None] * ahead - strides[:, None] * halves
    if not clip.period:  # before the start and after the end, a stride further in stands in
        frames += strides[:, None] * ((frames < 0) * 1 - (frames > len(clip) - 1))
    before, after, nearest = (clip.fold(np.floor(frames + shift).astype(int)) for shift in (0, 1, 0.5))
    offsets = lerp(offsets[before, chosen], offsets[after, chosen], (frames % 1)[..., None])
    return Strides(offsets.astype(np.float32), support.down[nearest, chosen])


def _leaders(mapping: Mapping) -> tuple[Array, Array, Array]:
    """For each of the target's legs: the source's that it repeats, how many legs ahead it is, and its lag in a trot."""
    source, target, order = mapping.source, mapping.target, ranks(mapping.target)
    known = {mapping.chains[n].target.limb: mapping.chains[n].source.limb for n in mapping.legs}
    if not known:
        by_side = {leg.part.side: source.limbs.index(leg) for leg in source.hind or source.legs[:1]}
        known = {n: by_side.get(leg.part.side, 0) for n, leg in enumerate(target.legs) if not order[n]}
    sets = _diagonals(target)
    leaders = [min(known, key=lambda n: (sets[n] != sets[leg], abs(order[n] - order[leg]))) for leg in range(len(sets))]
    return np.array([known[leader] for leader in leaders]), order - order[leaders], (sets != sets[leaders]) / 2


def _diagonals(body: Anatomy) -> Array:
    """(legs,): 0 or 1, for the two sets of legs that go by turns in a trot."""
    return (ranks(body) + [leg.part.side > 0 for leg in body.legs]) % 2


def standing_steps(target: Anatomy, places: Array, landed: Array, fps: float, period: int) -> tuple[Array, Array]:
    """Contacts and lifts for feet whose `places` (frames, legs) a turning or drifting body carries away."""
    speeds = np.abs(slope(places)) * fps / target.leg_length
    rates = np.clip((speeds.max(axis=1, initial=0) - _SWAY) / _STEP_LENGTH, 0, _STEPS_A_SECOND) / fps * landed
    if period and (lap := rates[period : 2 * period].sum()):
        rates *= round(lap) / lap
    strides = np.floor(np.cumsum(rates)[:, None] + 0.25 + 0.5 * _diagonals(target))
    before, after = nearest_marks(np.diff(strides, axis=0, prepend=strides[:1]) > 0)
    frames = np.arange(len(places))[:, None]
    until = np.where(after < len(places), after - frames, np.inf)
    apart = np.minimum(np.where(before < 0, np.inf, frames - before), until)
    arcs = 1 - smoothstep(apart / (_STEP_SECONDS * fps / 2 + 1))
    hover = smoothstep(soften(speeds, 0.05 * fps) / _TOO_FAST - 1)
    return (arcs == 0) & (hover == 0), (np.maximum(arcs, hover) * STEP_HEIGHT * target.leg_length).astype(np.float32)
