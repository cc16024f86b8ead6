"""What the source does, in terms that fit any body: travel, support, posture, effort and tone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import UP, Anatomy
from ..maths import rotation as rot
from ..maths.arrays import Array, ByFrame
from ..maths.filters import lasting, lerp, nearest_marks, ramp, slope, soften, sustained, widen
from .clip import Clip, Support
from .contacts import limb_tips, lowest_skin

PELVIS, CHEST, HEAD = range(3)  # the first columns of `Action.moves`. The limbs follow
TRUNK = 3

# Lengths are in leg lengths, and speeds in leg lengths a second. A rig has no true size, so these two are the Froude
# numbers at which animals change gait, 0.5 and 2.5, for a horse's leg of 1.4 m.
RUNS_FROM, GALLOPS_FROM = 1.9, 4.2
_RHYTHM_SECONDS = 0.4
_BOUNDING = (-0.15, 0.25)  # the correlation of hind legs that go by turns, and of two that go together
_LEAST_SWING = 0.1
_STRIDE_SECONDS = 0.5  # a runner is off the floor for less, and is still stepping then
_RUNS = (0.025, 0.05)  # the height of the lowest sole
_STEPS_SURELY = 0.7
_FLIGHT = 0.2  # this much daylight under a runner is never a leap
_USUAL_SECONDS = 1.0  # a pose that is held this long is the usual one, and no departure
_USUAL_SAMPLES = 15  # to each side
_AT_REST = 0.5  # of a clip's quick moments
_QUICK_TRUNK, _QUICK_LIMB = (0.12, 0.3), (1.2, 2.6)  # from a drift to a blow
_BLOW_SECONDS = 0.6  # a blow's wind-up and recovery are slow, and belong to it
_UNDER_WAY = (0.4, 0.8)  # the share of the time around a frame that is spent stepping
_RUN_UP_SECONDS = 1.0  # a jump or a fall starts this long before the feet go
_LEAPING = (0.03, 0.12)
_ON_ITS_FEET = (0.35, 0.55)  # of the pelvis's standing height
_ON_THE_FLOOR = (0.12, 0.3)  # the daylight under the trunk and the head of a body that lies
_DOWN = (0.7, 0.92)  # of its standing height: however stout, a body that lies has its pelvis lower
_LIMP = 0.15  # the speed of the quickest joint of a body that lies still
_GIVING_WAY = (0.3, 0.92)  # of the head's standing height: a falling body has lost all its tone, and none
_FALL_SECONDS = 2.0  # a clip that ends this soon after a fall was cut as the body came to rest
_YIELD_SECONDS = 0.12


@dataclass(frozen=True, eq=False)
class Action(ByFrame):
    """A row for each frame. Lengths are in the source's leg lengths, and vectors are (ahead, left, up)."""

    # Travel
    velocity: Array  # complex: ahead and to the left, per second
    # Support
    stepping: Array  # 1 where it gets along by its legs, or has none
    running: Array  # 1 where all its feet are off the floor for a part of each stride
    bounding: Array  # 1 where its hind legs go together, as in a gallop, and 0 where they go by turns
    phase: Array  # in strides: a whole number as its left hind leg passes under it
    flight: Array  # the daylight under it that comes with each stride, and is no leap
    # Posture
    heights: Array  # (frames, 3): of the pelvis, the chest and the head, as shares of their standing heights
    # Effort
    reaches: Array  # (frames, limbs): how much further out from the pelvis each tip is than usual, over the floor
    moves: Array  # (frames, 3 + limbs, 3): how far the trunk's points and the limbs' tips are from their usual places
    vigour: Array  # (frames, 3 + limbs): 1 where that is a blow or a flinch, and 0 where it is a drift or a gait's
    # Tone
    tone: Array  # 1 for a body that holds itself up, and 0 for one that lies slack
    falls_left: Array  # 1 if it goes down to its left, and -1 if to its right


def body_axes(anatomy: Anatomy) -> Array:
    """(3, 3): ahead, left and up, as rows."""
    return np.stack([anatomy.forward, anatomy.left, UP]).astype(np.float32)


def read_action(anatomy: Anatomy, clip: Clip) -> Action:
    support, length, axes = clip.support, anatomy.leg_length, body_axes(anatomy)
    points = np.concatenate([anatomy.trunk_points(clip.motion), limb_tips(anatomy, clip.motion)], axis=1)
    points = clip.points(points) @ axes.T / np.float32(length)
    velocity = support.velocity / complex(*anatomy.forward[:2]) / length
    heights = (points[:, :TRUNK, 2] * length - clip.floor - support.ground[:, None]) / anatomy.heights
    heights = heights if clip.grounded and anatomy.legs else np.ones_like(heights)
    hind = [TRUNK + anatomy.limbs.index(leg) for leg in anatomy.hind]
    swings = points[:, hind, 0] - points[:, :1, 0]
    usual = usual_places(points, clip.fps, clip.period, clip.goes_on)
    moves, out = points - usual, [rot.length(at[:, TRUNK:, :2] - at[:, :1, :2]) for at in (points, usual)]
    tone, stride = read_tone(anatomy, clip, heights), round(_STRIDE_SECONDS * clip.fps)
    clear = support.heights[:, : len(anatomy.legs)].min(axis=1, initial=length) / length
    recurring = sustained(widen(support.air / np.float32(length), stride, clip.period), 2 * stride, clip.period)
    return Action(
        velocity=velocity,
        stepping=ramp(-sustained(-support.stepping, stride // 2, clip.period), (0, _STEPS_SURELY)),
        running=soften(ramp(widen(clear, stride, clip.period), _RUNS), stride / 3, clip.period),
        bounding=bounding(swings, clip.fps, clip.period),
        phase=stride_phase(swings[:, 0] if hind else np.zeros(len(clip)), support.stepping, clip.period),
        flight=np.minimum(support.air / np.float32(length), np.maximum(recurring, _FLIGHT)),
        heights=heights.astype(np.float32),
        reaches=out[0] - out[1],
        moves=moves,
        vigour=_vigour(moves, support, heights, length, clip.fps, clip.period),
        tone=tone,
        falls_left=_fall_sides(anatomy, clip, points, tone),
    )


def rate_of(rows: Array, fps: float, period: int) -> Array:
    """Change per second. A cycle has `period` rows."""
    return (slope(np.concatenate([rows, rows[:1]]), period)[:-1] if period else slope(rows)) * np.float32(fps)


def bounding(swings: Array, fps: float, period: int) -> Array:
    """(frames,), from how far ahead each hind foot is: (frames, legs)."""
    if swings.shape[1] < 2:
        return np.zeros(len(swings), np.float32)
    # Places and not speeds, since both of a sprinter's feet are on their way back for most of the time.
    left, right = (swings - _known_mean(swings, fps, period)).T
    both, energy = _known_mean(np.column_stack([2 * left * right, left**2 + right**2]), fps, period).T
    return ramp(both / (energy + 1e-6), _BOUNDING)


def _known_mean(values: Array, fps: float, period: int) -> Array:
    """Over about a stride. Nothing is known beyond the ends, so a walk that stops with both feet down is no bound."""
    edge = 0 if period else 1
    padded = np.pad(np.column_stack([values, np.ones(len(values))]), ((edge, edge), (0, 0)))
    means = soften(padded, _RHYTHM_SECONDS * fps, period)[edge:][: len(values)]
    return means[:, :-1] / means[:, -1:]


def passings(swing: Array, weights: Array, period: int) -> Array:
    """The fractional frames on which a foot that is `swing` ahead passes backward under its body."""
    swing = swing - np.average(swing, weights=weights + 1e-6)
    reach = max(0.5 * np.sqrt(np.average(swing**2, weights=weights + 1e-6)), _LEAST_SWING / 4)
    laps = np.tile(swing, 3) if period else swing
    # Only the first crossing after a real swing forward counts, so that a wobble is no stride.
    ahead, behind = (nearest_marks(marks)[0] for marks in (laps > reach, laps <= 0))
    frames = np.flatnonzero((laps[1:] <= 0) & (ahead[:-1] > behind[:-1]))
    found = frames + laps[frames] / (laps[frames] - laps[frames + 1])
    return found[(found >= period) & (found < 2 * period)] - period if period else found


def stride_phase(swing: Array, stepping: Array, period: int) -> Array:
    """(frames,): it runs on at an even rate before the first stride and after the last."""
    marks, frames = passings(swing, stepping, period), np.arange(len(swing))
    if not len(marks):
        return np.zeros(len(swing))
    if period:
        return np.interp(frames, np.r_[marks[-1] - period, marks, marks[0] + period], np.arange(-1, len(marks) + 1))
    first, last = np.diff(marks)[[0, -1]] if len(marks) > 1 else (len(swing), len(swing))
    beyond = np.minimum(frames - marks[0], 0) / first + np.maximum(frames - marks[-1], 0) / last
    return np.interp(frames, marks, np.arange(len(marks))) + beyond


def usual_places(points: Array, fps: float, period: int, goes_on: bool = False) -> Array:
    """A running median. A brief gesture has one usual pose: that of the end at which it is more at rest.

    In a motion that `goes_on`, it is the median of the frames before.
    """
    count, step = len(points), max(1, round(_USUAL_SECONDS * fps / _USUAL_SAMPLES))
    speeds = rot.length(rate_of(points, fps, 0)).max(axis=1)
    end = 0 if speeds[0] <= 2 * speeds[-1] else -1
    rests = speeds[end] <= _AT_REST * np.percentile(speeds, 90)
    if rests and not goes_on and count < 2 * _USUAL_SECONDS * fps:
        return points[[end]]
    around = np.arange(0, count + step, step)[:, None] + step * np.arange(-_USUAL_SAMPLES, _USUAL_SAMPLES + 1)
    around -= step * _USUAL_SAMPLES * goes_on
    around = around % count if period and not rests else around.clip(0, count - 1)
    medians = np.concatenate([np.median(points[part], axis=1) for part in np.array_split(around, 1 + count // 4096)])
    at, shares = np.divmod(np.arange(count) / step, 1)
    usual = lerp(medians[at.astype(int)], medians[at.astype(int) + 1], shares.astype(np.float32)[:, None, None])
    return soften(usual, step, period)


def _vigour(moves: Array, support: Support, heights: Array, length: float, fps: float, period: int) -> Array:
    speeds = rot.length(rate_of(moves, fps, period))
    quick = np.hstack([ramp(speeds[:, :TRUNK], _QUICK_TRUNK), ramp(speeds[:, TRUNK:], _QUICK_LIMB)])
    # Arms swing in every walk, jump and fall. Those are told by the other fields.
    walks = ramp(soften(support.stepping, _RHYTHM_SECONDS * fps, period), _UNDER_WAY)
    leaves_feet = np.maximum(ramp(support.air / length, _LEAPING), 1 - ramp(heights[:, PELVIS], _ON_ITS_FEET))
    stands = (1 - walks) * (1 - lasting(leaves_feet, _RUN_UP_SECONDS * fps, period))
    return (lasting(quick, _BLOW_SECONDS * fps, period) * stands[:, None]).astype(np.float32)


def read_tone(anatomy: Anatomy, clip: Clip, heights: Array) -> Array:
    """A body is slack while it lies still with its head down, and on its way there. `heights` are `Action`'s."""
    count, length = len(clip), anatomy.leg_length
    if not (clip.grounded and anatomy.legs) or heights[:, PELVIS].min() > _GIVING_WAY[1]:
        return np.ones(count, np.float32)
    trunk = [anatomy.hips, *(joint for part in anatomy.all("spine") for joint in part.joints)]
    head = [joint for joint in anatomy.skeleton.subtree(anatomy.head.joint) if not anatomy.dress[joint]]
    lows = [
        np.minimum(lowest_skin(anatomy, clip.motion, joints), clip.motion.positions[:, joints[0], 2])[:count]
        for joints in (trunk, head)
    ]
    daylight = (np.maximum(*lows) - clip.floor - clip.support.ground) / length
    lies = 1 - ramp(daylight, _ON_THE_FLOOR)
    lies *= 1 - ramp(heights[:, PELVIS] * anatomy.ride_height, _DOWN)
    speeds = rot.length(rate_of(clip.motion.positions[:count, anatomy.primary], clip.fps, 0)).max(axis=1) / length
    rests = soften(speeds, _YIELD_SECONDS * clip.fps, clip.period) < _LIMP
    rests[-1] |= (
        not (clip.period or clip.goes_on) and heights[-round(_FALL_SECONDS * clip.fps) :, HEAD].max() > _DOWN[0]
    )
    # Each spell on the floor is as slack as its slackest rest.
    sunk = np.maximum(1 - ramp(heights.max(axis=1) if anatomy.ride_height < 1 else heights[:, HEAD], _GIVING_WAY), lies)
    spells = np.cumsum(sunk < 1e-3)
    slackest = np.zeros(spells[-1] + 1, np.float32)
    np.maximum.at(slackest, spells, lies * rests)
    slack = widen(sunk * slackest[spells], round(_YIELD_SECONDS * clip.fps / 2), clip.period)
    return 1 - soften(slack, _YIELD_SECONDS * clip.fps, clip.period).clip(0, 1)


def _fall_sides(anatomy: Anatomy, clip: Clip, points: Array, tone: Array) -> Array:
    """The way that it rolls or, if it falls straight, leans. One spell on the floor has one side."""
    rolls = -clip.motion.rotations[: len(clip), anatomy.pelvis.joint, 2] @ anatomy.left
    spells = np.cumsum(tone > 0.999)
    leans = np.bincount(spells, (1 - tone) * (rolls + 0.3 * (points[:, HEAD, 1] - points[:, PELVIS, 1])))
    return np.where((leans.sum() if clip.period else leans[spells]) + 0 * tone < 0, -1, 1).astype(np.float32)
