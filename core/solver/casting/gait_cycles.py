"""One stride of each gait that the target has: measured from an example, or generated from a table."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths.arrays import Array
from ...maths.filters import lerp, smoothstep
from ...memo import once
from ...motion.action import body_axes, bounding, stride_starts
from ..matching.library import Library
from ..matching.rounds import Mix

SWING_SAMPLES = 17
_PHASES = 48
_SEAM = 0.2  # of a stride: its end is blended into what comes before its start
_STRAIGHT = np.radians(30)  # an example that travels further off its heading is a strafe
_BEARS = (0.3, 0.05)  # of its lift, and in leg lengths: a foot under both of these bears weight
_LEAST_SWEEP = 0.08
_STANDS = 10  # an example with all its feet at rest for this percentage of its time is a jump, not a gallop
_STRETCHED = 0.92  # of its reach: the most that a swinging leg extends
_RUNNING_DUTY, _RUNNING_PACE = 0.45, 2.5  # a run needs both, since a hand-keyed walk can have short contacts
_MOST_OVERSWING = 2.5  # bounds the ratio of swing to stance, or a sprinter's foot would swing far past its ends
_EARLY_LIFT = 0.7  # an exponent on a run's swing phase: under 1, the foot is highest early
_SOFT_LANDING = 1.3  # an exponent on the lift: over 1, the foot leaves and meets the floor gently
_PUSHING = 0.25  # of a low foot's greatest backward speed: a slower foot is turning round, and bears no weight


class GaitStyle(IntEnum):
    WALK = 0
    RUN = 1  # a trot, on four legs
    GALLOP = 2
    SPRINT = 3  # on two legs, at the speed of a gallop


class Carriage(NamedTuple):
    """How a procedural gait moves the body. Lengths are in leg lengths, and angles in degrees."""

    sink: float = 0.0  # a constant drop of the pelvis
    bounce: float = 0.0  # with each step: upward over the foot that is down
    bound: float = 0.0  # with each stride: upward as the feet gather
    lean: float = 0.0  # of an upright trunk
    rock: float = 0.0  # of a level one
    arch: float = 0.0  # of the back
    stream: float = 0.0  # the share of its slope that a tail loses
    hang: float = 0.0  # 1 lowers arms that a T-pose holds out
    arm_swing: float = 0.0
    elbow: float = 0.0
    curl: float = 0.0  # of a foot in the air


@dataclass(frozen=True)
class _Row:
    pace: float  # in leg lengths a second
    frequency: float  # strides a second
    duty: float  # the share of a stride that a foot is down
    lift: float  # in leg lengths
    fling: float  # in leg lengths: how far a foot swings on past each end of its contact
    across: float  # the phase offset from a left leg to the right one beside it
    along: float  # the phase offset from a leg to the one in front of it
    carriage: Carriage


# Frequencies follow from the stride that animals take at a Froude number, 2.3 Fr^0.3 leg lengths (Alexander, 1976).
TABLE = {
    GaitStyle.WALK: _Row(
        1.2, 1.0, 0.62, 0.11, 0.0, 0.5, 0.25,
        Carriage(sink=0.02, bounce=0.012, hang=1, arm_swing=18, elbow=10, curl=20),
    ),
    GaitStyle.RUN: _Row(
        3.0, 1.5, 0.36, 0.24, 0.05, 0.5, 0.5,
        Carriage(sink=0.04, bounce=-0.035, lean=10, stream=0.35, hang=1, arm_swing=22, elbow=55, curl=50),
    ),
    GaitStyle.GALLOP: _Row(
        5.5, 1.9, 0.22, 0.3, 0.04, 0.13, 0.4,
        Carriage(sink=0.03, bound=0.05, rock=7, arch=26, stream=0.65, curl=60),
    ),
    GaitStyle.SPRINT: _Row(
        5.0, 1.7, 0.24, 0.33, 0.26, 0.5, 0.5,
        Carriage(sink=0.0, bounce=-0.06, lean=20, stream=0.65, hang=1, arm_swing=35, elbow=65, curl=75),
    ),
}  # fmt: skip
_WAVE = 0.3  # `along` for a walk on six legs or more. At speed they alternate in two sets, as in a trot


@dataclass(frozen=True, eq=False)
class GaitCycle:
    """Lengths are in leg lengths. Phases are in strides, from when the left hind leg passes under the body."""

    style: GaitStyle
    pace: float
    frequency: float
    phases: Array  # (legs,): the middle of each foot's contact
    duties: Array  # (legs,)
    sweeps: Array  # (legs,): how far each goes back while it is down
    centres: Array  # (legs,) complex, ahead and left: the middle of each contact, from where the foot stands
    swings: Array  # (SWING_SAMPLES, legs, 3): the swing's path from that middle, as ahead, left and up
    played: ExampleStride  # the example frames that pose the rest of the body
    is_procedural: bool
    carriage: Carriage = Carriage()  # all zero for an example, whose poses already have it


@dataclass(frozen=True)
class ExampleStride:
    """One stride of an example, from frame `start`. A `length` of 0 holds one pose."""

    example: int
    start: float
    length: float
    lead: float = 0.0  # of a stride: from its start to phase 0

    def mix(self, phases: Array) -> Mix:
        """The example's frames at these phases. The stride's end cross-fades into the frames before its start."""
        within = ((phases + self.lead) % 1)[:, None]
        seam = smoothstep((within - 1) / _SEAM + 1).astype(np.float32)
        times = self.start + self.length * (within - [0, 1])
        return Mix(
            np.full(times.shape, self.example), times, np.ones_like(seam.repeat(2, 1)), np.hstack([1 - seam, seam])
        )


def ranks(body: Anatomy) -> Array:
    """(legs,): how many legs are behind each one on the same side."""
    sides = [leg.part.side for leg in body.legs]
    return np.array([sides[:number].count(side) for number, side in enumerate(sides)], int)


def procedural_cycle(body: Anatomy, style: GaitStyle, played: ExampleStride) -> GaitCycle:
    """A procedural stride from `TABLE`, fitted to the body's legs."""
    row, order, count = TABLE[style], ranks(body), len(body.legs)
    along = _WAVE if style == GaitStyle.WALK and count > 4 else row.along
    phases = order * along + row.across * np.array([leg.part.side < 0 for leg in body.legs])
    # A short leg keeps up by staying down for less of the stride.
    lengths = np.minimum([leg.reach / body.leg_length for leg in body.legs], 1) * body.ride_height**0.5
    duties = row.duty * np.sqrt(lengths)
    sweeps = row.pace * duties / row.frequency
    # The foot leaves and meets the floor at about the floor's speed, so it swings on a little past each end.
    s = np.linspace(0, 1, SWING_SAMPLES)[:, None]
    ahead = sweeps * (
        smoothstep(s) - 0.5 - np.minimum((1 - duties) / duties, _MOST_OVERSWING) * s * (1 - s) * (1 - 2 * s)
    )
    ahead -= row.fling * lengths * np.sin(2 * np.pi * s) * np.sin(np.pi * s)
    early = s ** lerp(1, _EARLY_LIFT, style > GaitStyle.WALK)  # a runner's heel comes up behind it
    up = row.lift * lengths * body.ride_height * np.abs(np.sin(np.pi * early)) ** _SOFT_LANDING
    # Lift a foot where its swing would otherwise be out of the leg's reach.
    spans = [leg.tip.at(body.standing)[0] - body.skeleton.heads[leg.joints[0]] for leg in body.legs]
    out, aside, down = body_axes(body) @ np.transpose(spans) / body.leg_length
    reaches = _STRETCHED * np.array([leg.reach for leg in body.legs]) / body.leg_length
    lacking = -down - np.sqrt(np.maximum(reaches**2 - aside**2 - (out + ahead) ** 2, 0))
    up = np.maximum(up, np.minimum(lacking, 2 * up) * (style > GaitStyle.WALK))
    swings, centres = np.stack([ahead, 0 * ahead, up], axis=2), np.zeros(count, complex)
    timing = row.pace, row.frequency, phases, duties
    return GaitCycle(style, *timing, sweeps, centres, swings, played, True, row.carriage)


@once
def example_cycles(library: Library) -> list[GaitCycle]:
    return [cycle for number in range(len(library.clips)) if (cycle := _example_cycle(library, number))]


def _example_cycle(library: Library, number: int) -> GaitCycle | None:
    """One stride measured from an example, or None if the example does not walk or run straight ahead."""
    body, clip, legs = library.anatomy, library.clips[number], len(library.anatomy.legs)
    rows = slice(library.starts[number], library.starts[number] + len(clip))
    steps = clip.support.stepping * library.grounded[rows] * library.upright[rows]
    way = (clip.support.velocity * steps).sum() / complex(*body.forward[:2])
    if not legs or steps.mean() < 0.5 or abs(np.angle(way)) > _STRAIGHT:
        return None
    tips = (library.tips[:, :legs] - library.standing(library.tips)[:legs]) @ body_axes(body).T
    tips[..., 2] = library.support.heights[:, :legs]
    tips /= np.float32(body.leg_length)
    hind = tips[rows, [body.limbs.index(leg) for leg in body.hind], 0]
    if (played := _one_stride(number, stride_starts(hind[:, 0], steps, clip.period), len(clip), clip.period)) is None:
        return None
    mix = played.mix(np.arange(_PHASES) / _PHASES)
    parts = (library.sample(tips.reshape(len(tips), -1), mix.clips[:, n], mix.times[:, n]) for n in (0, 1))
    cycle = sum(part * weights[:, None] for part, weights in zip(parts, mix.weights.T, strict=True))
    feet = [_foot_cycle(foot) for foot in np.reshape(cycle, (_PHASES, legs, 3)).swapaxes(0, 1)]
    phases, duties, sweeps, centres, swings = map(np.array, zip(*feet, strict=True))
    if sweeps.min() < _LEAST_SWEEP:
        return None
    frequency = clip.fps / played.length
    pace = float(np.mean(sweeps / duties) * frequency)
    is_bound = legs <= 4 and np.average(bounding(hind, clip.fps, clip.period), weights=steps) > 0.5
    speeds = np.abs(np.diff(tips[rows], axis=0)).max(axis=(1, 2))
    if is_bound and legs == 4 and np.percentile(speeds, _STANDS) < speeds.mean() / 3:
        return None  # a jump from a standstill
    runs = duties.mean() < _RUNNING_DUTY and pace > _RUNNING_PACE
    style = GaitStyle.GALLOP if is_bound else GaitStyle.RUN if runs else GaitStyle.WALK
    return GaitCycle(style, pace, frequency, phases, duties, sweeps, centres, swings.swapaxes(0, 1), played, False)


def _one_stride(number: int, marks: Array, count: int, period: int) -> ExampleStride | None:
    """A typical stride of example `number`. `marks` are its `stride_starts`."""
    if period and len(marks):
        return ExampleStride(number, float(marks[0]), period / len(marks))
    if len(marks) > 1:
        lengths = np.diff(marks)
        usual = int(np.abs(lengths - np.median(lengths))[::-1].argmin())
        return ExampleStride(number, float(marks[-2 - usual]), float(lengths[-1 - usual]))
    return ExampleStride(number, 0.0, float(count), float(marks[0]) / count) if len(marks) else None  # nearly a cycle


def _foot_cycle(tips: Array) -> tuple[float, float, float, complex, Array]:
    """One foot's phase, duty, sweep, centre and swing, as in `GaitCycle`, from its `tips` (phases, 3)."""
    heights, backward = tips[:, 2] - tips[:, 2].min(), np.roll(tips[:, 0], 1) - np.roll(tips[:, 0], -1)
    low = heights <= min(_BEARS[0] * heights.max(), _BEARS[1]) + 0.01
    bears = low & (backward > _PUSHING * backward[low].max())
    deepest = int(np.argmax(np.where(bears, backward - 10 * heights * backward.max(), -np.inf)))
    around = np.roll(bears, -deepest)
    first, last = deepest - max(int(around[::-1].argmin()), 2), deepest + max(int(around.argmin()) - 1, 2)
    moments = np.linspace(last, first + _PHASES, SWING_SAMPLES)
    swing = np.stack([np.interp(moments, np.arange(_PHASES), axis, period=_PHASES) for axis in tips.T], axis=1)
    centre, sweep = (swing[0] + swing[-1]) / 2, swing[-1, 0] - swing[0, 0]
    # The contact is a straight line on the floor, so the swing must start and end on it.
    misses = swing[[0, -1]] - centre * [1, 1, 0] - np.outer([-0.5, 0.5], [sweep, 0, 0])
    swing = swing - centre * [1, 1, 0] - lerp(misses[0], misses[1], np.linspace(0, 1, SWING_SAMPLES)[:, None])
    swing[:, 2] = np.maximum(swing[:, 2], 0)
    return (first + last) / 2 / _PHASES, (last - first) / _PHASES, sweep, complex(*centre[:2]), swing
