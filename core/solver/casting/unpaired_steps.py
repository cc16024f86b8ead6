"""Steps for legs that neither a pair nor an example moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths.arrays import Array, has_any
from ...maths.filters import clamp, lerp, nearest_marks, ramp, slope, smoothstep, soften
from ...memo import once
from ...motion.action import Action
from ...motion.clip import Clip
from ...motion.contacts import limb_tips
from ...motion.root_track import Track
from ..correspondence.mapping import Mapping
from .gait_cycles import ranks

# Lengths are in leg lengths, and speeds in leg lengths a second.
STEP_HEIGHT = 0.1
_STEP_LENGTH = 0.4  # a standing foot steps each time the body has carried its place this far
_STEP_SECONDS = 0.2
_STEPS_A_SECOND = 2.5
_SWAY = 0.12  # a slower drift takes no steps
_TOO_FAST = 5.0  # at a higher speed the feet cannot keep up, and hover
_TROTS = (1.5, 2.3)  # the speeds over which four legs change from the order of a walk to that of a trot
_WALK_LEAD, _GALLOP_LAG = 0.25, 0.45  # a front leg's phase against the diagonal hind leg's, in strides
_SLOWEST_STRIDE = 0.5  # strides a second
_RHYTHM_SECONDS = 0.4
_SPEED_SECONDS = 0.05  # smooths the speed, so that a foot does not flicker between stepping and hovering


@dataclass(frozen=True, eq=False)
class RepeatedSteps:
    """For each of the target's legs, the time-shifted steps of one of the source's."""

    offsets: Array  # (frames, legs, 3): from the middle of the stride, with the height of the sole
    down: Array


def strides_of(mapping: Mapping, clip: Clip, action: Action, rows: Array) -> RepeatedSteps:
    """Each target leg repeats a source leg, with the phase offset that animals use at that speed."""
    source, support = mapping.source, clip.support
    chosen, ahead, halves = _leaders(mapping)
    turned = Track(clip.track.heading - mapping.yaw, clip.track.path).at(np.arange(len(clip.motion)))
    tips = clip.rows(turned.local_points(limb_tips(source, clip.motion)))
    if clip.is_live:
        # It may have seen only part of a stride, so it measures from the stance and not from the mean.
        offsets = tips - _tips_in_stance(mapping)
    else:
        offsets = tips - np.average(tips, axis=0, weights=support.stepping + 1e-6)
    offsets[..., 2] = support.heights
    lags = _GALLOP_LAG * action.bounding
    if len(mapping.target.legs) == 4 and not clip.is_live:  # a phase lead needs future frames
        lags -= _WALK_LEAD * (1 - ramp(np.abs(action.velocity), _TROTS)) * (1 - action.bounding)
    rates = np.zeros(len(clip))
    rates[1:] = (action.phase[1:] - action.phase[:-1]) % 1
    rates[0] = rates[min(1, len(rates) - 1)]
    strides = 1 / np.maximum(rates, _SLOWEST_STRIDE / clip.fps)
    delays, strides = soften(np.column_stack([lags * strides, strides]), _RHYTHM_SECONDS * clip.fps, clip.period)[
        rows
    ].T
    frames = rows[:, None] - delays[:, None] * ahead - strides[:, None] * halves
    if not clip.period:  # a frame beyond an end is taken from one stride further in
        frames += strides[:, None] * ((frames < 0) * 1 - (frames > len(clip) - 1))
    whole, shares = np.divmod(frames, 1)
    before, after = (clip.fold(whole.astype(int) + side) * offsets.shape[1] + chosen for side in (0, 1))
    offsets = offsets.reshape(-1, 3)
    offsets = lerp(offsets.take(before, 0), offsets.take(after, 0), shares.astype(np.float32)[..., None])
    return RepeatedSteps(offsets, support.down.take(np.where(shares < 0.5, before, after)))


@once
def _tips_in_stance(mapping: Mapping) -> Array:
    source = mapping.source
    return Track(np.array([-mapping.yaw]), np.array([source.home])).local_points(limb_tips(source, source.standing))


@once
def _leaders(mapping: Mapping) -> tuple[Array, Array, Array]:
    """Three arrays (target legs,), for the source leg that each repeats.

    They are that leg's index, how many legs ahead of that leg's partner each is, and its phase lag in a trot.
    """
    source, target, order = mapping.source, mapping.target, ranks(mapping.target)
    known = {mapping.chains[n].target.limb: mapping.chains[n].source.limb for n in mapping.legs}
    if not known:
        by_side = {leg.part.side: source.limbs.index(leg) for leg in source.hind or source.legs[:1]}
        known = {n: by_side.get(leg.part.side, 0) for n, leg in enumerate(target.legs) if not order[n]}
    sets = _diagonals(target)
    leaders = [min(known, key=lambda n: (sets[n] != sets[leg], abs(order[n] - order[leg]))) for leg in range(len(sets))]
    return np.array([known[leader] for leader in leaders]), order - order[leaders], (sets != sets[leaders]) / 2


@once
def _diagonals(body: Anatomy) -> Array:
    """(legs,): 0 or 1, for the two sets of legs that alternate in a trot."""
    return (ranks(body) + [leg.part.side > 0 for leg in body.legs]) % 2


def standing_steps(target: Anatomy, places: Array, landed: Array, fps: float, period: int) -> tuple[Array, Array]:
    """Contacts and lifts (frames, legs) of the small steps that a standing body takes as it turns or drifts.

    `places` (frames, legs) are where the feet would be on the floor, as complex numbers.
    """
    speeds = np.abs(slope(places)) * fps / target.leg_length
    rates = clamp((speeds.max(axis=1, initial=0) - _SWAY) / _STEP_LENGTH, 0, _STEPS_A_SECOND) / fps * landed
    if period and (lap := rates[period : 2 * period].sum()):
        rates *= round(lap) / lap
    strides = np.floor(np.cumsum(rates)[:, None] + 0.25 + 0.5 * _diagonals(target))
    starts = np.concatenate([np.zeros_like(strides[:1], bool), strides[1:] > strides[:-1]])
    if not has_any(starts) and speeds.max(initial=0) <= _TOO_FAST:
        return ~starts, np.zeros(starts.shape, np.float32)
    before, after = nearest_marks(starts)
    frames = np.arange(len(places))[:, None]
    until = np.where(after < len(places), after - frames, np.inf)
    apart = np.minimum(np.where(before < 0, np.inf, frames - before), until)
    arcs = 1 - smoothstep(apart / (_STEP_SECONDS * fps / 2 + 1))
    hover = smoothstep(soften(speeds, _SPEED_SECONDS * fps) / _TOO_FAST - 1)
    return (arcs == 0) & (hover == 0), (np.maximum(arcs, hover) * STEP_HEIGHT * target.leg_length).astype(np.float32)
