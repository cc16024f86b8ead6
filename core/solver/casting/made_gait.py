"""Steps for legs that neither a pair nor an example moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths.arrays import Array
from ...maths.filters import lerp, nearest_marks, ramp, slope, smoothstep, soften
from ...motion.clip import Clip, Support
from ...motion.contacts import limb_tips
from ...motion.root_track import Track
from ..correspondence.mapping import Mapping

# Lengths are in leg lengths, and speeds in leg lengths a second.
STEP_HEIGHT = 0.1
_STEP_LENGTH = 0.4  # how far a standing body carries a foot's place before the foot steps
_STEP_SECONDS = 0.2
_STEPS_A_SECOND = 2.5
_SWAY = 0.12  # a slower drift takes no steps
_TOO_FAST = 5.0  # feet cannot step as fast as this, and leave the floor
# Four-footed animals change from a walk to a trot at a Froude number of about 0.5. A clip has no true size, so the
# duty factor stands in for it: the share of a stride that a foot is down falls below a half at the same point.
_WALKING_DUTY = (0.45, 0.58)
_WALK_PHASE, _TROT_PHASE = 0.25, 0.5  # of a stride, from a hind foot's landing to the next leg's on that side
_LONGEST_STRIDE_SECONDS = 2.0


@dataclass(frozen=True, eq=False)
class Strides:
    """The steps of one of the source's legs for each of the target's: (frames, legs)."""

    offsets: Array  # (frames, legs, 3): from the middle of the stride, with the height of the sole
    down: Array


def strides_of(mapping: Mapping, clip: Clip, rows: Array) -> Strides:
    """Each of the target's legs repeats a leg of the source, at the phase that animals use for that speed."""
    source, support = mapping.source, clip.support
    chosen, delays = leaders(mapping, support, clip.fps)
    turned = Track(clip.track.heading - mapping.yaw, clip.track.path).at(np.arange(len(clip.motion)))
    tips = clip.rows(turned.local_points(limb_tips(source, clip.motion)))
    weights = (support.stepping + 1e-6) / (support.stepping + 1e-6).sum()
    offsets = tips - np.tensordot(weights, tips, 1)
    offsets[..., 2] = support.heights
    frames = rows[:, None] - delays
    if not clip.period:  # before the start and after the end, a stride further in stands in
        stride = max(1, round(_rhythm(support, sorted(set(chosen.tolist())), clip.fps)[0]))
        frames += stride * ((frames < 0) * 1 - (frames >= len(clip)))
    frames = clip.fold(frames)
    return Strides(offsets[frames, chosen], support.down[frames, chosen])


def _ranks(body: Anatomy) -> Array:
    """(legs,): how many legs are behind each on its own side."""
    sides = [leg.part.side for leg in body.legs]
    return np.array([sides[:number].count(side) for number, side in enumerate(sides)], int)


def leaders(mapping: Mapping, support: Support | None, fps: float) -> tuple[Array, Array]:
    """For each of the target's legs: the source's leg whose steps it repeats, and how many frames later.

    With no `support` to measure a stride on, as in live input, legs go in diagonal pairs.
    """
    source, target, ranks = mapping.source, mapping.target, _ranks(mapping.target)
    known = {mapping.chains[n].target.limb: mapping.chains[n].source.limb for n in mapping.legs}
    if not known:
        by_side = {leg.part.side: source.limbs.index(leg) for leg in source.hind or source.legs[:1]}
        known = {n: by_side.get(leg.part.side, 0) for n, leg in enumerate(target.legs) if not ranks[n]}
    period, phases, duty = _rhythm(support, sorted(set(known.values())), fps) if support else (0.0, {}, 0.0)
    lag = lerp(_TROT_PHASE, _WALK_PHASE, ramp(duty, _WALKING_DUTY) * (ranks.max(initial=0) == 1))
    sides = [leg.part.side for leg in target.legs]
    phase = {n: phases.get(limb, 0.5 * (sides[n] < 0)) for n, limb in known.items()}
    chosen, delays = [], []
    for number in range(len(target.legs)):
        model = min(known, key=lambda n: (sides[n] != sides[number], abs(ranks[n] - ranks[number])))
        wanted = phase[model] + lag * (ranks[number] - ranks[model]) + 0.5 * (sides[model] != sides[number])
        # The leg that is nearest in phase, since a long delay would lag behind each start and stop.
        shifts = {n: (wanted - phase[n] + 0.5) % 1 - 0.5 for n in known}
        leader = min(shifts, key=lambda n: abs(shifts[n]) + 0.01 * (n != model))
        chosen.append(known[leader])
        delays.append(shifts[leader] * period)
    return np.array(chosen, int), np.round(delays).astype(int)


def _rhythm(support: Support, legs: list[int], fps: float) -> tuple[float, dict[int, float], float]:
    """The frames in a stride, when in it each leg lands, and the share of it that a foot is down."""
    down, stepping = support.down[:, legs], support.stepping > 0.5
    landings = [np.flatnonzero(marks[1:] & ~marks[:-1] & stepping[1:]) for marks in down.T]
    strides = np.concatenate([np.diff(frames) for frames in landings])
    if not len(strides := strides[strides < _LONGEST_STRIDE_SECONDS * fps]):
        strides = np.array([len(down)] if len(down) < _LONGEST_STRIDE_SECONDS * fps else [0])
    period, phases = float(np.median(strides)), {}
    if period and all(map(len, landings)):
        for leg, frames in zip(legs, landings, strict=True):
            gaps = frames[:, None] - landings[0]
            nearest = gaps[np.arange(len(frames)), np.abs(gaps).argmin(axis=1)]
            phases[leg] = float(np.angle(np.exp(2j * np.pi * nearest / period).sum()) / (2 * np.pi))
    return period, phases, float(down[stepping].mean()) if stepping.any() else 1.0


def standing_steps(target: Anatomy, places: Array, landed: Array, fps: float, period: int) -> tuple[Array, Array]:
    """Contacts and lifts for feet whose `places` (frames, legs) a turning or drifting body carries away."""
    speeds = np.abs(slope(places)) * fps / target.leg_length
    rates = np.clip((speeds.max(axis=1, initial=0) - _SWAY) / _STEP_LENGTH, 0, _STEPS_A_SECOND) / fps * landed
    if period and (lap := rates[period : 2 * period].sum()):
        rates *= round(lap) / lap
    # Diagonal feet step together, and the others half a stride later.
    sides = np.array([leg.part.side for leg in target.legs])
    strides = np.floor(np.cumsum(rates)[:, None] + 0.25 + 0.5 * ((_ranks(target) + (sides > 0)) % 2))
    before, after = nearest_marks(np.diff(strides, axis=0, prepend=strides[:1]) > 0)
    frames = np.arange(len(places))[:, None]
    until = np.where(after < len(places), after - frames, np.inf)
    apart = np.minimum(np.where(before < 0, np.inf, frames - before), until)
    arcs = 1 - smoothstep(apart / (_STEP_SECONDS * fps / 2 + 1))
    hover = smoothstep(soften(speeds, 0.05 * fps) / _TOO_FAST - 1)
    return (arcs == 0) & (hover == 0), (np.maximum(arcs, hover) * STEP_HEIGHT * target.leg_length).astype(np.float32)
