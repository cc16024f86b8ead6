"""What the source does, in terms that fit any body: travel, support, posture, effort and tone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import UP, Anatomy, PartKind
from ..maths import rotation as rot
from ..maths.arrays import Array, ByFrame, has_any
from ..maths.filters import hold_and_ease, lerp, ramp, slope, soften, sustained, widen
from ..memo import once
from .clip import Clip, Support
from .contacts import limb_tips, lowest_skin

PELVIS, CHEST, HEAD = range(3)  # the first columns of `Action.departures`. The limbs follow
TRUNK = 3

# Lengths are in leg lengths, and speeds in leg lengths a second. A rig has no true size, so these two are the Froude
# numbers at which animals change gait, 0.5 and 2.5, for a horse's leg of 1.4 m.
RUNS_FROM, GALLOPS_FROM = 1.9, 4.2
_RHYTHM_SECONDS = 0.4
_BOUNDING = (-0.15, 0.25)  # correlation of the two hind feet: alternating below the first, together above the second
_LEAST_SWING = 0.1  # the least swing of a foot that counts as a stride
_STRIDE_SECONDS = 0.5  # longer than a runner's flight phase
_RUNS = (0.025, 0.05)  # the lowest sole's peak height, from a walk to a run
_STEPS_SURELY = 0.7  # of `Support.stepping`, which counts in full from here
_FLIGHT = 0.2  # a ground clearance up to this is a run's flight phase, never a leap
_USUAL_SECONDS = 1.0  # half the window of the running median that gives the usual pose
_USUAL_SAMPLES = 15  # to each side
_AT_REST = 0.5  # of the clip's 90th-percentile speed: a slower end is at rest
_QUICK_TRUNK, _QUICK_LIMB = (0.12, 0.3), (1.2, 2.6)  # speeds, from a drift to a strike
_BLOW_SECONDS = 0.6  # a strike extends this far, to include its slow wind-up and recovery
_UNDER_WAY = (0.4, 0.8)  # the share of the time around a frame that is spent stepping
_RUN_UP_SECONDS = 1.0  # a jump or a fall starts this long before the feet leave the floor
_LEAPING = (0.03, 0.12)  # ground clearance, from on the floor to leaping
_ON_ITS_FEET = (0.35, 0.55)  # of the pelvis's standing height
_ON_THE_FLOOR = (0.12, 0.3)  # clearance under the trunk and the head, from lying to raised
_DOWN = (0.7, 0.92)  # of its standing height: even a stout body's pelvis is lower than this when it lies
_LIMP = 0.15  # a lying body is at rest while its fastest joint is slower than this
_GIVING_WAY = (0.3, 0.92)  # of the head's standing height: from no tone to full tone in a fall
_FALL_SECONDS = 2.0  # a clip that ends this soon after a fall is taken to end at rest
_YIELD_SECONDS = 0.12  # smooths the tone
_LEAN = 0.3  # the weight of the head's sideways lean, against the pelvis's roll, in choosing the side of a fall


@dataclass(frozen=True, eq=False)
class Action(ByFrame):
    """A row for each frame. Lengths are in the source's leg lengths, and vectors are (ahead, left, up)."""

    # Travel
    velocity: Array  # complex: ahead and to the left, per second
    # Support
    stepping: Array  # 1 while it walks or runs, or travels without legs
    running: Array  # 1 where each stride has a flight phase
    bounding: Array  # 1 where its hind legs move together, as in a gallop, and 0 where they alternate
    phase: Array  # in strides: a whole number as its left hind leg passes under it
    flight: Array  # the ground clearance that belongs to the stride and not to a leap
    # Posture
    heights: Array  # (frames, 3): of the pelvis, the chest and the head, as shares of their standing heights
    # Effort
    reaches: Array  # (frames, limbs): each tip's horizontal distance from the pelvis, less its usual one
    departures: Array  # (frames, 3 + limbs, 3): of the trunk's points and the limbs' tips, from their usual places
    intensity: Array  # (frames, 3 + limbs): 1 where a departure is a strike or a flinch, and 0 for a drift or a gait
    # Tone
    tone: Array  # 1 for a body that holds itself up, and 0 for one that lies slack
    falls_left: Array  # 1 if it goes down to its left, and -1 if to its right


@once
def body_axes(anatomy: Anatomy) -> Array:
    """(3, 3): ahead, left and up, as rows."""
    return np.stack([anatomy.forward, anatomy.left, UP]).astype(np.float32)


def read_action(anatomy: Anatomy, clip: Clip) -> Action:
    """Describe a clip in terms that do not depend on its skeleton."""
    support, length, axes = clip.support, anatomy.leg_length, body_axes(anatomy)
    points = np.concatenate([anatomy.trunk_points(clip.motion), limb_tips(anatomy, clip.motion)], axis=1)
    points = clip.points(points) @ axes.T / np.float32(length)
    velocity = support.velocity / complex(*anatomy.forward[:2]) / length
    heights = (points[:, :TRUNK, 2] * length - clip.floor - support.ground[:, None]) / anatomy.heights
    heights = heights if clip.grounded and anatomy.legs else np.ones_like(heights)
    hind = [TRUNK + anatomy.limbs.index(leg) for leg in anatomy.hind]
    swings = points[:, hind, 0] - points[:, :1, 0]
    usual = usual_places(points, clip.fps, clip.period, clip.is_live)
    departures, out = points - usual, [rot.length(at[:, TRUNK:, :2] - at[:, :1, :2]) for at in (points, usual)]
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
        departures=departures,
        intensity=_intensity(departures, support, heights, length, clip.fps, clip.period),
        tone=tone,
        falls_left=_fall_sides(anatomy, clip, points, tone),
    )


def rate_of(rows: Array, fps: float, period: int) -> Array:
    """Change per second. A cycle has `period` rows."""
    return (slope(np.concatenate([rows, rows[:1]]), period)[:-1] if period else slope(rows)) * np.float32(fps)


def bounding(swings: Array, fps: float, period: int) -> Array:
    """(frames,): 1 where the hind feet swing together. `swings` (frames, legs) is how far ahead each is."""
    if swings.shape[1] < 2:
        return np.zeros(len(swings), np.float32)
    # Correlate positions, not velocities: both of a sprinter's feet move backward for most of a stride.
    left, right = (swings - _known_mean(swings, fps, period)).T
    both, energy = _known_mean(np.column_stack([2 * left * right, left**2 + right**2]), fps, period).T
    return ramp(both / (energy + 1e-6), _BOUNDING)


def _known_mean(values: Array, fps: float, period: int) -> Array:
    """A running mean over about a stride, of existing frames only. Holding the ends would make a stop look a bound."""
    edge = 0 if period else 1
    padded = np.zeros((len(values) + 2 * edge, values.shape[1] + 1), np.float32)
    known = padded[edge:][: len(values)]
    known[:, :-1], known[:, -1] = values, 1
    means = soften(padded, _RHYTHM_SECONDS * fps, period)[edge:][: len(values)]
    return means[:, :-1] / means[:, -1:]


def stride_starts(swing: Array, weights: Array, period: int) -> Array:
    """The fractional frames on which a foot passes backward through its mean place. `swing` is how far ahead it is."""
    shares = (weights + 1e-6) / (weights + 1e-6).sum()
    swing = swing - swing @ shares
    reach = max(0.5 * np.sqrt((swing * swing) @ shares), _LEAST_SWING / 4)
    laps = np.tile(swing, 3) if period else swing
    # Only the first crossing after a full forward swing counts, so that a wobble is not a stride.
    ahead, behind = np.maximum.accumulate(np.where([laps > reach, laps <= 0], np.arange(len(laps)), -1), axis=1)
    frames = np.flatnonzero((laps[1:] <= 0) & (ahead[:-1] > behind[:-1]))
    found = frames + laps[frames] / (laps[frames] - laps[frames + 1])
    return found[(found >= period) & (found < 2 * period)] - period if period else found


def stride_phase(swing: Array, stepping: Array, period: int) -> Array:
    """(frames,): the phase in strides, interpolated between `stride_starts` and extrapolated beyond them."""
    marks, frames = stride_starts(swing, stepping, period), np.arange(len(swing))
    if not len(marks):
        return np.zeros(len(swing))
    if period:
        return np.interp(frames, np.r_[marks[-1] - period, marks, marks[0] + period], np.arange(-1, len(marks) + 1))
    first, last = (marks[1] - marks[0], marks[-1] - marks[-2]) if len(marks) > 1 else (len(swing), len(swing))
    beyond = np.minimum(frames - marks[0], 0) / first + np.maximum(frames - marks[-1], 0) / last
    return np.interp(frames, marks, np.arange(len(marks))) + beyond


def usual_places(points: Array, fps: float, period: int, is_live: bool = False) -> Array:
    """The running median of `points` (frames, n, 3). For live input it uses only past frames.

    A short clip with an end at rest gets that end's pose instead, as a single row.
    """
    count, step = len(points), max(1, round(_USUAL_SECONDS * fps / _USUAL_SAMPLES))
    rests = False
    if not is_live and (period or count < 2 * _USUAL_SECONDS * fps):
        speeds = rot.length(rate_of(points, fps, 0)).max(axis=1)
        end = 0 if speeds[0] <= 2 * speeds[-1] else -1
        rests = speeds[end] <= _AT_REST * np.percentile(speeds, 90)
        if rests and count < 2 * _USUAL_SECONDS * fps:
            return points[[end]]
    reach = step * _USUAL_SAMPLES
    frames = np.arange(-reach, count + step + reach, step) - reach * is_live
    samples = points.reshape(count, -1).take(frames, 0, mode="wrap" if period and not rests else "clip")
    medians = _running_median(samples, 2 * _USUAL_SAMPLES + 1).reshape(-1, *points.shape[1:])
    at, past = np.divmod(np.arange(count), step)
    usual = lerp(medians.take(at, 0), medians.take(at + 1, 0), (past / step).astype(np.float32)[:, None, None])
    return soften(usual, step, period)


def _running_median(values: Array, width: int) -> Array:
    """(frames - width + 1, columns), for an odd `width`."""
    windows = values.T.take(np.arange(len(values) - width + 1)[:, None] + np.arange(width), axis=1)
    windows.partition(width // 2)
    return windows[..., width // 2].T


def _intensity(departures: Array, support: Support, heights: Array, length: float, fps: float, period: int) -> Array:
    """(frames, 3 + limbs): 1 around fast departures, while the body stands on its feet."""
    # Arms also swing fast in a walk, a jump or a fall, which the action's other fields describe.
    walks = ramp(soften(support.stepping, _RHYTHM_SECONDS * fps, period), _UNDER_WAY)
    leaves_feet = np.maximum(ramp(support.air / length, _LEAPING), 1 - ramp(heights[:, PELVIS], _ON_ITS_FEET))
    stands = (1 - walks) * (1 - hold_and_ease(leaves_feet, _RUN_UP_SECONDS * fps, period))
    if not has_any(stands):
        return np.zeros(departures.shape[:2], np.float32)
    speeds = rot.length(rate_of(departures, fps, period))
    quick = np.concatenate([ramp(speeds[:, :TRUNK], _QUICK_TRUNK), ramp(speeds[:, TRUNK:], _QUICK_LIMB)], axis=1)
    return (hold_and_ease(quick, _BLOW_SECONDS * fps, period) * stands[:, None]).astype(np.float32)


def read_tone(anatomy: Anatomy, clip: Clip, heights: Array) -> Array:
    """(frames,): muscle tone. It is 0 while the body lies still with its head down, and fades during the fall.

    `heights` are as in `Action`.
    """
    count, length = len(clip), anatomy.leg_length
    if not (clip.grounded and anatomy.legs) or heights[:, PELVIS].min() > _GIVING_WAY[1]:
        return np.ones(count, np.float32)
    trunk = [anatomy.hips, *(joint for part in anatomy.all(PartKind.SPINE) for joint in part.joints)]
    head = [joint for joint in anatomy.skeleton.subtree(anatomy.head.joint) if not anatomy.dress[joint]]
    lows = [
        np.minimum(lowest_skin(anatomy, clip.motion, joints), clip.motion.positions[:, joints[0], 2])[:count]
        for joints in (trunk, head)
    ]
    clearance = (np.maximum(*lows) - clip.floor - clip.support.ground) / length
    lies = (1 - ramp(clearance, _ON_THE_FLOOR)) * (1 - ramp(heights[:, PELVIS] * anatomy.ride_height, _DOWN))
    if not has_any(lies):
        return np.ones(count, np.float32)
    speeds = rot.length(rate_of(clip.motion.positions[:count, anatomy.primary], clip.fps, 0)).max(axis=1) / length
    rests = soften(speeds, _YIELD_SECONDS * clip.fps, clip.period) < _LIMP
    rests[-1] |= (
        not (clip.period or clip.is_live) and heights[-round(_FALL_SECONDS * clip.fps) :, HEAD].max() > _DOWN[0]
    )
    # Each period on the floor takes the slackness of its slackest moment at rest.
    sunk = np.maximum(1 - ramp(heights.max(axis=1) if anatomy.ride_height < 1 else heights[:, HEAD], _GIVING_WAY), lies)
    spells = np.cumsum(sunk < 1e-3)
    slackest = np.zeros(spells[-1] + 1, np.float32)
    np.maximum.at(slackest, spells, lies * rests)
    slack = widen(sunk * slackest[spells], round(_YIELD_SECONDS * clip.fps / 2), clip.period)
    return 1 - soften(slack, _YIELD_SECONDS * clip.fps, clip.period).clip(0, 1)


def _fall_sides(anatomy: Anatomy, clip: Clip, points: Array, tone: Array) -> Array:
    """(frames,): 1 for a fall to the left and -1 to the right, by roll and lean. Constant over each slack period."""
    if not has_any(tone < 1):
        return np.ones_like(tone)
    rolls = -clip.motion.rotations[: len(clip), anatomy.pelvis.joint, 2] @ anatomy.left
    spells = np.cumsum(tone > 0.999)
    leans = np.bincount(spells, (1 - tone) * (rolls + _LEAN * (points[:, HEAD, 1] - points[:, PELVIS, 1])))
    return np.where((leans.sum() if clip.period else leans[spells]) + 0 * tone < 0, -1, 1).astype(np.float32)
