"""The target's gait for the speed: when it takes one, which, and where that puts its feet and trunk."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import LEVEL, UP
from ...anatomy.likeness import trunk_direction
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame
from ...maths.filters import lerp, ramp, soften, tidy
from ...motion.action import PELVIS, Action, body_axes
from ...settings import GaitChoice
from ..correspondence.mapping import Mapping
from ..matching.library import Library
from ..matching.rounds import Mix
from . import carriage, undulation
from .gait_cycles import SWING_SAMPLES, GaitCycle, Played, Style, example_cycle, made_cycle

# Speeds are in leg lengths a second. A rig has no true size, so these are the Froude numbers at which animals change
# gait, 0.5 and 2.5, for a horse's leg of 1.4 m.
RUNS_FROM, GALLOPS_FROM = 1.9, 4.2
CHANGE_SECONDS = 0.15  # the spread of a change of gait, which then takes about a stride
_SHORTEST_SECONDS = 0.5  # a gait that would last less is not taken up
_CADENCE = 0.4  # frequency grows as this power of speed, and the stride's length by the rest
_SLOWEST = 0.6  # of a gait's frequency
_LONGEST_SWEEP = 1.1  # of a gait's. Beyond it a foot is down for less of the stride
_BRIEFEST_DUTY = 0.7  # of a gait's. Beyond it the legs go faster
_IN_FULL = 0.5
_CROUCH = 0.8  # of its standing height: a source that runs lower than this is crouching
_FLIGHT = 0.2  # in leg lengths: more daylight than this under a runner is a leap

# A made gait's trunk, by style: the bounce in leg lengths, and angles in radians.
_BOUNCE, _SINK = np.array([0.012, 0.035, 0.05]), np.array([0.02, 0.05, 0.05])
_LEAN = np.radians([0, 15, 0])  # of an upright trunk
_ARM_SWING = np.radians([18, 25, 0])
_CURL = np.radians([20, 50, 60])  # of a foot in the air
_GALLOP_PITCH, _GALLOP_ARCH = np.radians(5), np.radians(26)
_STREAMS = {"head": np.array([0, 0.2, 0.4]), "tail": np.array([0, 0.35, 0.65])}  # of its slope
_STEADIED = 0.4
_GATHERED = 0.78  # the phase of a gallop at which all feet are under the body, and it is highest


@dataclass(frozen=True, eq=False)
class Pacing(ByFrame):
    """How the target gets along by itself, by frame."""

    weight: Array  # 1 where it takes its gait, and 0 where it takes the source's steps
    shares: Array  # (frames, cycles): which of its gaits
    velocity: Array  # complex: ahead and to the left, in its leg lengths a second
    frequency: Array
    phase: Array
    crouch: Array  # of its height: how far it keeps down


@dataclass(frozen=True, eq=False)
class Strides:
    """A gait's feet, over the ground frame."""

    tips: Array  # (frames, legs, 3), with the height of the sole
    down: Array  # (frames, legs) bool
    curls: Array  # (frames, legs, 3): rotation vectors of the feet


class Gaits:
    """The gaits of one target. Every method but `pacing` treats each row by itself, so live input can use them."""

    def __init__(self, library: Library, mapping: Mapping, flies: bool) -> None:
        """`flies` is whether the source is off the floor."""
        self.body, self.library, self.mapping = library.anatomy, library, mapping
        self.on_legs = bool(self.body.legs) and not flies and not undulation.only_flies(library, mapping)
        stance, self._homes = Played(*library.stillest, 0.0), library.standing(library.tips)[: len(self.body.legs)]
        skeleton, (example, frame) = self.body.skeleton, library.stillest
        clip = library.clips[example]
        self._bones = rot.rotate(
            rot.about_z(-clip.track.heading[int(frame)]) @ clip.motion.rotations[int(frame)],
            skeleton.tails - skeleton.heads,
        )
        if self.on_legs:
            shown = [cycle for number in range(len(library.clips)) if (cycle := example_cycle(library, number))]
            self._ladder = [self._for_style(style, shown, stance) for style in Style]
        else:
            shown = [undulation.beat_of(library, stance)]
            self._ladder = shown * len(Style)
        self.cycles = list(dict.fromkeys([*self._ladder, *shown]))

    def _for_style(self, style: Style, shown: list[GaitCycle], stance: Played) -> GaitCycle:
        """The example that does it, or else a made gait."""
        hops = len(self.body.legs) < 4 and shown and all(cycle.style == Style.GALLOP for cycle in shown)
        gallops = len(self.body.legs) == 4 and style == Style.GALLOP
        kind = style if gallops else min(style, Style.RUN)
        fitting = [c for c in shown if hops or c.style == kind or (gallops and c.pace > GALLOPS_FROM)]
        if not fitting and style == Style.WALK:
            fitting = [cycle for cycle in shown if cycle.style == Style.RUN and cycle.pace < GALLOPS_FROM]
        if not fitting and len(self.body.legs) > 4:
            fitting = shown  # many legs keep their order at any speed
        if fitting:
            pace = (0.6 * RUNS_FROM, 0.7 * GALLOPS_FROM, 1.3 * GALLOPS_FROM)[style]
            return min(fitting, key=lambda cycle: abs(np.log(cycle.pace / pace)) + (cycle.style != kind))
        # Two legs run in the order that they walk in, so the walk still moves the rest of the body.
        walks = [cycle.played for cycle in shown if cycle.style != Style.GALLOP and len(self.body.legs) == 2]
        return made_cycle(self.body, kind, walks[0] if walks else stance)

    @staticmethod
    def heeded(follow: Array) -> Array:
        """How much of what is made up for the target is played. At a Follow Source of 0 all is the examples'."""
        return ramp(follow, (0, _IN_FULL))

    def _table(self, name: str) -> Array:
        return np.array([getattr(cycle, name) for cycle in self.cycles])

    def lacks(self, action: Action, paces: Array) -> Array:
        """(frames,) bool: where the source's gait is none that the target has at that speed."""
        source, legs = self.mapping.source, len(self.body.legs)
        if not self.on_legs:
            return np.full(len(paces), undulation.is_unled(self.mapping))
        if not source.legs:
            return np.ones(len(paces), bool)
        fastest = self._ladder[Style.GALLOP].style == Style.GALLOP
        if len(source.legs) == legs:
            return np.zeros(len(paces), bool)
        return np.where(action.bounding > 0.5, not fastest, fastest & ((paces > GALLOPS_FROM) | (legs < 4)))

    def choose(self, action: Action, paces: Array, choices: Array, examples: Array) -> tuple[Array, Array]:
        """Where the target takes its gait (frames,) bool, and which of `cycles` that is.

        `paces` are speeds in the source's leg lengths, `choices` the Gait setting, and `examples` the chosen or -1.
        """
        ladder = np.array([self.cycles.index(cycle) for cycle in self._ladder])
        chosen = ladder[np.searchsorted([RUNS_FROM, GALLOPS_FROM], paces)]
        asked = np.zeros(len(paces), bool)
        for number, cycle in enumerate(self.cycles):
            if not cycle.is_made:
                here = examples == cycle.played.example
                chosen, asked = np.where(here, number, chosen), asked | here
        takes = (choices == GaitChoice.OWN) | ((choices == GaitChoice.AUTO) & (self.lacks(action, paces) | asked))
        return takes & (asked | (examples < 0)) & (self.on_legs or self.cycles[0].frequency > 0), chosen

    def frequencies(self, shares: Array, speeds: Array) -> Array:
        """(frames,): strides a second."""
        ratios = speeds[:, None] / self._table("pace")
        least = ratios * _BRIEFEST_DUTY / _LONGEST_SWEEP * self.on_legs
        rates = np.maximum(np.maximum(ratios**_CADENCE, least), _SLOWEST) if self.on_legs else undulation.rates(ratios)
        return (shares * rates) @ self._table("frequency")

    def pacing(
        self, action: Action, velocity: Array, paces: Array, choices: Array, examples: Array, fps: float, period: int
    ) -> Pacing:
        """Over a whole clip. `velocity` is the target's, as `Pacing` has it. The rest are as for `choose`."""
        takes, chosen = self.choose(action, soften(paces, CHANGE_SECONDS * fps, period), choices, examples)
        marks = np.column_stack([takes, chosen[:, None] == np.arange(len(self.cycles))])
        marks = tidy(marks, round(_SHORTEST_SECONDS * fps)) + 1e-3 * marks
        eased = soften(marks.astype(np.float32), CHANGE_SECONDS * fps, period)
        shares = eased[:, 1:] / eased[:, 1:].sum(axis=1, keepdims=True)
        weight = ramp(eased[:, 0], (0.02, 0.98)) * self.under_way(action)
        frequency, phase = _in_step(self.frequencies(shares, np.abs(velocity)), weight, action.phase, fps, period)
        crouch = np.maximum(1 - soften(action.heights[:, PELVIS], _SHORTEST_SECONDS * fps, period) / _CROUCH, 0)
        return Pacing(weight, shares, velocity, frequency, phase, crouch * self.mapping.source.ride_height**4)

    def under_way(self, action: Action) -> Array:
        """(frames,): 1 where there is anything for a gait to do."""
        return action.stepping * action.tone if self.on_legs else undulation.under_way(self.library, action)

    def leap(self, pacing: Pacing, air: Array, leg_length: float) -> Array:
        """The source's daylight, less what belongs to a gait that the target is not taking."""
        return air - pacing.weight * np.minimum(air, _FLIGHT * leg_length)

    def mix(self, pacing: Pacing) -> Mix:
        """The examples' poses that go with the gait."""
        parts = [cycle.played.mix(pacing.phase) for cycle in self.cycles]
        parts = [replace(part, weights=part.weights * pacing.shares[:, [n]]) for n, part in enumerate(parts)]
        return Mix(*map(np.hstack, zip(*(vars(part).values() for part in parts), strict=True)))

    def _swinging(self, pacing: Pacing) -> tuple[Array, Array, Array]:
        """(frames, legs): each foot's progress, from -1 to 0 while it is down and on to 1, its sweep and its gait's."""
        phases, shares = self._table("phases"), pacing.shares
        phases = phases[0] + (phases - phases[0] + 0.5) % 1 - 0.5
        usual, stride = shares @ self._table("sweeps"), (np.abs(pacing.velocity) / pacing.frequency)[:, None]
        duties = np.minimum(shares @ self._table("duties"), _LONGEST_SWEEP * usual / np.maximum(stride, 1e-6))
        within = (pacing.phase[:, None] - shares @ phases + duties / 2) % 1
        progress = np.where(within < duties, within / duties - 1, (within - duties) / (1 - duties))
        return progress, duties * stride, usual

    def strides(self, pacing: Pacing) -> Strides:
        body, shares, legs = self.body, pacing.shares, np.arange(len(self.body.legs))
        progress, sweeps, usual = self._swinging(pacing)
        at, between = np.divmod(np.maximum(progress, 0) * (SWING_SAMPLES - 1.001), 1)
        swings, at = self._table("swings"), at.astype(int)
        swings = lerp(swings[:, at, legs], swings[:, at + 1, legs], between[..., None])
        ahead, aside, up = np.einsum("fc,cflk->kfl", shares, swings)
        down, size = progress < 0, sweeps / usual
        ahead = np.where(down, -(progress + 0.5) * sweeps, ahead * size)
        level = shares @ self._table("centres") + ahead * np.exp(1j * np.angle(pacing.velocity))[:, None] + 1j * aside
        offsets = np.stack([level.real, level.imag, up * np.sqrt(np.minimum(size, 1))], axis=2) @ body_axes(body)
        curls = (self._made(pacing) @ _CURL)[:, None] * np.sin(np.pi * np.maximum(progress, 0) ** 0.7) ** 2 * size
        tips = self._homes * LEVEL + offsets * body.leg_length
        return Strides(tips.astype(np.float32), down, (curls[..., None] * body.left).astype(np.float32))

    def _made(self, pacing: Pacing) -> Array:
        """(frames, styles): the share of each style that is made, and that no example shows."""
        kinds = self._table("style")[:, None] == np.array(list(Style))
        return pacing.shares @ (kinds * self._table("is_made")[:, None]) * pacing.weight[:, None]

    def shifts(self, pacing: Pacing) -> Array:
        """(frames, 3): of the pelvis. A walk is highest over the foot that is down, and a run lowest."""
        if not self.on_legs:
            return np.zeros((len(pacing.phase), 3), np.float32)
        steps, gathering = np.cos(4 * np.pi * pacing.phase), np.cos(2 * np.pi * (pacing.phase - _GATHERED))
        rises = (self._made(pacing) * (_BOUNCE * np.column_stack([steps, -steps, gathering]) - _SINK)).sum(axis=1)
        rises = (
            rises * self.body.leg_length * self.body.ride_height - pacing.crouch * pacing.weight * self.body.heights[0]
        )
        # A gallop rocks about the middle of the trunk.
        pelvis, chest, _ = self.body.trunk_points(self.body.standing)[0]
        rises += self._rocking(pacing) * ((chest - pelvis) @ self.body.forward) / 2
        return (rises[:, None] * UP).astype(np.float32)

    def _rocking(self, pacing: Pacing) -> Array:
        """(frames,): how far a made gallop lowers its nose."""
        return -self._made(pacing)[:, Style.GALLOP] * _GALLOP_PITCH * np.sin(2 * np.pi * (pacing.phase - _GATHERED))

    def turns(self, pacing: Pacing) -> carriage.Turns:
        """What a made gait does to the trunk, the neck and the arms."""
        body, made, angles = self.body, self._made(pacing), 2 * np.pi * pacing.phase
        if not self.on_legs:
            return undulation.turns(body, made.sum(axis=1), angles)
        upright, gathered = float(trunk_direction(body)[2]) ** 2, angles - 2 * np.pi * _GATHERED
        # Positive turns about the left axis lower the nose. The back arches as the feet gather.
        pitch = made @ _LEAN * upright + self._rocking(pacing)
        arch = made[:, Style.GALLOP] * _GALLOP_ARCH * np.cos(gathered)
        skeleton, (pelvis, chest, _) = body.skeleton, body.trunk_points(body.standing)[0]
        swings, trunk = {}, chest - pelvis
        for joint in (joint for joint in body.primary if not body.sides[joint]):
            bone, part = self._bones[joint], body.part_with(joint)
            along = (skeleton.heads[joint] + bone / 2 - pelvis) @ trunk / max(trunk @ trunk, 1e-12)
            angle = pitch + arch * (np.clip(along, 0, 1) - 0.5)
            if part and part.kind in _STREAMS:
                # At speed the neck and the tail stream out level, and the head keeps steady.
                slope = np.arctan2(bone[2], abs(bone @ body.forward)) * (1 if part.kind == "head" else -1)
                streams = made @ _STREAMS[part.kind] * slope * (joint != body.head.joint) * (1 - upright)
                angle = _STEADIED * angle + streams
            swings[joint] = angle[:, None] * body.left
        turns = carriage.against_parents(body, swings)
        for arm in (limb for limb in body.limbs if limb.part.kind == "arm"):
            angle = made @ _ARM_SWING * np.sin(angles) * -arm.part.side * lerp(0.4, 1, upright)
            turns[arm.joints[0]] = angle[:, None] * body.left
        return turns


def _in_step(frequency: Array, weight: Array, source: Array, fps: float, period: int) -> tuple[Array, Array]:
    """The frequency and the phase. A gait sets out and ends in step with the `source`'s phase, and a cycle closes."""
    count, takes = len(weight), weight > 0
    if period and takes.all():
        frequency = frequency * max(1, round(frequency.sum() / fps)) * fps / frequency.sum()
        return frequency, source[0] + (np.cumsum(frequency) - frequency[0]) / fps
    order = np.roll(np.arange(count), -int(takes.argmin()) * bool(period))
    rates, phase = frequency[order] / fps, source[order].astype(float)
    for start, stop in np.flatnonzero(np.diff(takes[order], prepend=False, append=False)).reshape(-1, 2):
        run, whole = (
            slice(start, stop),
            np.flatnonzero(weight[order[start:stop]] >= weight[order[start:stop]].max() / 2),
        )
        first, last = whole[[0, -1]]
        strides, wanted = np.cumsum(rates[run]), phase[run][[first, last]]
        gone = strides[last] - strides[first]
        if gone > 1 and start + last < count - 1:
            stretch = 1 + ((wanted[1] - wanted[0] - gone + 0.5) % 1 - 0.5) / gone
            rates[run], strides = rates[run] * stretch, strides * stretch
        phase[run] = wanted[0] + strides - strides[first]
    undo = np.argsort(order)
    return rates[undo] * fps, phase[undo]
