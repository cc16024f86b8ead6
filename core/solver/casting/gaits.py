"""The target's gaits: when it takes one in place of the source's steps, which one, and the feet and trunk in it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import LEVEL, UP
from ...maths.arrays import Array, ByFrame, has_any
from ...maths.filters import lerp, ramp, slope, soften, tidy, widen
from ...motion.action import GALLOPS_FROM, PELVIS, RUNS_FROM, Action, body_axes
from ...motion.clip import WALKING_PACE
from ...motion.contacts import lowest_skin
from ...settings import GaitChoice
from ..correspondence.mapping import Mapping
from ..matching.library import Library
from ..matching.rounds import Mix
from . import gait_carriage, undulation
from .carriage import Turns
from .gait_cycles import SWING_SAMPLES, Carriage, ExampleStride, GaitCycle, GaitStyle, example_cycles, procedural_cycle

_SPRINTS_FROM = 3.5  # in leg lengths a second: a slower example is a jog, however fast it is played
_LONG_STRIDE = 3.0  # in leg lengths: animals change from a trot to a gallop at about this stride length
_SLOWEST_RUN = 0.8  # in strides a second: anything slower has a leap or a pause in it
CHANGE_SECONDS = 0.15  # smooths the change between the source's steps and the target's gait
_REORDER_SECONDS = 0.22  # smooths a change of gait, which then takes about a stride
_SETTLING_SECONDS = 0.3  # smooths the start and the end of a wave or a wingbeat
_SHORTEST_SECONDS = 0.5  # a gait that would last less is skipped
_STYLES_BY_SPEED = (GaitStyle.WALK, GaitStyle.RUN, GaitStyle.GALLOP)
_CADENCE = 0.4  # frequency grows as this power of speed, and the stride's length by the rest
_SLOWEST = 0.6  # the lowest frequency, as a share of the gait's
_LONGEST_SWEEP = 1.1  # times the gait's sweep. At higher speeds the duty factor falls instead
_BRIEFEST_DUTY = 0.7  # times the gait's duty factor. At higher speeds the frequency rises instead
_LONGEST_DUTY = 0.7  # the duty factor is at most the gait's to this power, which keeps it under 1
_FULL_FOLLOW = 0.5  # of Follow Source: from here procedural motion applies fully
_CROUCH = 0.8  # of its standing height: a source that runs lower than this is crouching
_TYPICAL_PACES = (0.6 * RUNS_FROM, 0.7 * GALLOPS_FROM, 1.3 * GALLOPS_FROM)  # by style, for choosing an example
_EARLY_CURL = 0.7  # an exponent on the swing's phase: under 1, the foot is most curled early


@dataclass(frozen=True, eq=False)
class Pacing(ByFrame):
    """The state of the target's gait, by frame."""

    weight: Array  # 1 where it takes its gait, and 0 where it takes the source's steps
    shares: Array  # (frames, cycles): the blend weights of `Gaits.cycles`
    velocity: Array  # complex: ahead and to the left, in its leg lengths a second
    frequency: Array
    phase: Array
    crouch: Array  # the share of its height by which it crouches
    lacks_example: Array  # 1 where four legs should trot to the source's run, but no example trots


@dataclass(frozen=True, eq=False)
class Strides:
    """The feet in a gait, in the ground frame."""

    tips: Array  # (frames, legs, 3), with the height of the sole
    down: Array  # (frames, legs) bool
    curls: Array  # (frames, legs, 3): rotation vectors of the feet


class Gaits:
    """The gaits of one target. `pacing` looks across frames, and every other method works row by row."""

    def __init__(self, library: Library, mapping: Mapping, flies: bool) -> None:
        """`flies` is whether the source is off the floor."""
        self.body, self.library, self.mapping, self._flies = library.anatomy, library, mapping, flies
        self.always_flies = undulation.only_flies(library)
        self.on_legs = bool(self.body.legs) and not (flies or self.always_flies)
        stance, self._homes = (
            ExampleStride(*library.stillest, 0.0),
            library.standing(library.tips)[: len(self.body.legs)],
        )
        if self.on_legs:
            from_examples = example_cycles(library)
            self._by_speed = [self._for_style(style, from_examples, stance) for style in _STYLES_BY_SPEED]
        else:
            from_examples = [undulation.beat_of(library, stance)]
            self._by_speed = from_examples * len(_STYLES_BY_SPEED)
            # A wingbeat is often keyed on the floor, and must be flown above it.
            lowest = lowest_skin(
                self.body, library.clips[from_examples[0].played.example].motion, self.body.solid
            ).min()
            self._altitude = max(library.floor - lowest, 0) * (self.always_flies and not flies)
        self._tables: dict[str, Array] = {}
        self.cycles = list(dict.fromkeys([*self._by_speed, *from_examples]))

    def _for_style(self, style: GaitStyle, from_examples: list[GaitCycle], stance: ExampleStride) -> GaitCycle:
        """The example that best fits this style, or else a procedural gait."""
        hops = (
            len(self.body.legs) < 4
            and from_examples
            and all(cycle.style == GaitStyle.GALLOP for cycle in from_examples)
        )
        gallops = len(self.body.legs) == 4 and style == GaitStyle.GALLOP
        kind = style if gallops else min(style, GaitStyle.RUN)
        fitting = [c for c in from_examples if hops or c.style == kind or (gallops and c.pace > GALLOPS_FROM)]
        fitting = [c for c in fitting if hops or gallops or style != GaitStyle.GALLOP or c.pace > _SPRINTS_FROM]
        if not fitting and style == GaitStyle.WALK:
            fitting = [cycle for cycle in from_examples if cycle.style == GaitStyle.RUN and cycle.pace < GALLOPS_FROM]
        if not fitting and len(self.body.legs) > 4:
            fitting = from_examples  # many legs keep their order at any speed
        if fitting:
            pace = _TYPICAL_PACES[style]
            return min(fitting, key=lambda cycle: abs(np.log(cycle.pace / pace)) + (cycle.style != kind))
        # A biped runs with the footfall order of its walk, so a walk example can still pose the rest of the body.
        walks = [
            cycle.played for cycle in from_examples if cycle.style != GaitStyle.GALLOP and len(self.body.legs) == 2
        ]
        kind = GaitStyle.SPRINT if style == GaitStyle.GALLOP and len(self.body.legs) == 2 else kind
        return procedural_cycle(self.body, kind, walks[0] if walks else stance)

    @staticmethod
    def procedural_share(follow: Array) -> Array:
        """The weight of procedural motion for these Follow Source values. At 0 only the examples play."""
        return ramp(follow, (0, _FULL_FOLLOW))

    def _table(self, name: str) -> Array:
        if name not in self._tables:
            self._tables[name] = np.array([getattr(cycle, name) for cycle in self.cycles])
        return self._tables[name]

    def _lacks_gait(self, action: Action, paces: Array) -> Array:
        """(frames,) bool: where the target cannot take the source's steps at that speed."""
        source, legs = self.mapping.source, len(self.body.legs)
        if not self.on_legs:
            return np.full(len(paces), undulation.is_undriven(self.mapping, self._flies))
        if not source.legs:
            return np.ones(len(paces), bool)
        if len(source.legs) == legs:
            return np.zeros(len(paces), bool)
        bounds = self._by_speed[GaitStyle.GALLOP].style == GaitStyle.GALLOP
        return np.where(action.bounding > 0.5, not bounds, paces > GALLOPS_FROM if legs > 2 else bounds)

    def _choose(self, action: Action, paces: Array, choices: Array, examples: Array) -> tuple[Array, Array]:
        """Whether the target takes its gait (frames,) bool, and the index into `cycles` (frames,).

        `paces` are in the source's leg lengths a second. `choices` are the Gait setting, and `examples` the example
        that the animator chose, or -1.
        """
        by_speed = np.array([self.cycles.index(cycle) for cycle in self._by_speed])
        chosen = by_speed[np.searchsorted([RUNS_FROM, GALLOPS_FROM], paces)]
        asked = np.zeros(len(paces), bool)
        for number, cycle in enumerate(self.cycles if has_any(examples >= 0) else ()):
            if not cycle.is_procedural:
                here = examples == cycle.played.example
                chosen, asked = np.where(here, number, chosen), asked | here
        takes = (choices == GaitChoice.OWN) | ((choices == GaitChoice.AUTO) & (self._lacks_gait(action, paces) | asked))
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
        """Choose and blend the gaits over a whole clip. `velocity` is as in `Pacing`, and the rest as for `_choose`."""
        if self._flies and not np.abs(velocity).max() > WALKING_PACE:
            velocity = np.full_like(velocity, self.cycles[0].pace)  # a flier on the spot still cruises
        paces = soften(_paces_by_stride(paces, action, fps, period), CHANGE_SECONDS * fps, period)
        takes, chosen = self._choose(action, paces, choices, examples)
        marks, shortest = chosen[:, None] == np.arange(len(self.cycles)), round(_SHORTEST_SECONDS * fps)
        shares = soften((tidy(marks, shortest) + 1e-3 * marks).astype(np.float32), _REORDER_SECONDS * fps, period)
        shares /= shares.sum(axis=1, keepdims=True)
        # Take over early, in the gait nearest the source's, so that the footfall order changes only afterwards.
        is_free, weight = choices != GaitChoice.SOURCE, np.zeros(len(paces), np.float32)
        if has_any(takes):
            takes = widen(tidy(takes, shortest), round(2 * _REORDER_SECONDS * fps), period) & is_free
            weight = ramp(soften(takes.astype(np.float32), CHANGE_SECONDS * fps, period), (0.02, 0.98))
            weight *= self._under_way(action, fps, period)
        frequency, phase = _aligned_phase(self.frequencies(shares, np.abs(velocity)), weight, action.phase, fps, period)
        crouch = np.maximum(1 - soften(action.heights[:, PELVIS], _SHORTEST_SECONDS * fps, period) / _CROUCH, 0)
        crouch *= self.mapping.source.ride_height**4
        is_missing = self._table("is_procedural") & (self._table("style") > GaitStyle.WALK) & (len(self.body.legs) == 4)
        free = soften(is_free.astype(np.float32), CHANGE_SECONDS * fps, period)
        return Pacing(weight, shares, velocity, frequency, phase, crouch, shares @ is_missing * action.running * free)

    def _under_way(self, action: Action, fps: float, period: int) -> Array:
        """(frames,): 1 while the source travels or flies, so that a gait is needed."""
        if self.on_legs:
            return action.stepping * action.tone
        return soften(undulation.under_way(action, self._flies), _SETTLING_SECONDS * fps, period)

    def mix(self, pacing: Pacing) -> Mix:
        """The examples' frames that pose the body in the gait."""
        parts = [cycle.played.mix(pacing.phase) for cycle in self.cycles]
        parts = [replace(part, weights=part.weights * pacing.shares[:, [n]]) for n, part in enumerate(parts)]
        return Mix(*map(np.hstack, zip(*(vars(part).values() for part in parts), strict=True)))

    def _swinging(self, pacing: Pacing) -> tuple[Array, Array, Array]:
        """Three arrays (frames, legs): each foot's progress, its sweep at this speed, and the gait's usual sweep.

        Progress runs from -1 to 0 through the contact, and from 0 to 1 through the swing.
        """
        phases, shares = self._table("phases"), pacing.shares
        phases = phases[0] + (phases - phases[0] + 0.5) % 1 - 0.5
        usual, stride = shares @ self._table("sweeps"), (np.abs(pacing.velocity) / pacing.frequency)[:, None]
        # A shorter stride raises the duty factor, and a longer one lowers it.
        duties, whole = shares @ self._table("duties"), usual / np.maximum(stride, 1e-6)
        duties = np.minimum(np.clip(np.sqrt(duties * whole), duties, duties**_LONGEST_DUTY), _LONGEST_SWEEP * whole)
        within = (pacing.phase[:, None] - shares @ phases + duties / 2) % 1
        progress = np.where(within < duties, within / duties - 1, (within - duties) / (1 - duties))
        return progress, duties * stride, usual

    def strides(self, pacing: Pacing) -> Strides:
        """The feet on each frame: a straight line through each contact, and the blended swing path between contacts."""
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
        curls = np.radians(self._carriage(pacing).curl)[:, None] * size
        curls *= np.sin(np.pi * np.maximum(progress, 0) ** _EARLY_CURL) ** 2
        tips = self._homes * LEVEL + offsets * body.leg_length
        return Strides(tips.astype(np.float32), down, (curls[..., None] * body.left).astype(np.float32))

    def _carriage(self, pacing: Pacing) -> Carriage:
        """The blended carriage, with a value for each frame in each field."""
        return Carriage(*(pacing.shares @ self._table("carriage")).T * pacing.weight)

    def shifts(self, pacing: Pacing) -> Array:
        """(frames, 3): the pelvis's offset."""
        if not (self.on_legs and has_any(pacing.weight)):
            return ((0 if self.on_legs else self._altitude) * pacing.weight[:, None] * UP).astype(np.float32)
        crouch = (pacing.crouch * pacing.weight * self.body.heights[0])[:, None] * UP
        return (gait_carriage.shifts(self.body, self._carriage(pacing), pacing.phase) - crouch).astype(np.float32)

    def turns(self, pacing: Pacing) -> Turns:
        """The joint rotations of a procedural gait, wave or wingbeat."""
        shares, bones = pacing.shares @ self._table("is_procedural") * pacing.weight, self.library.standing_bones
        if not has_any(shares):
            return {}
        if self.on_legs:
            return gait_carriage.turns(self.body, bones, self._carriage(pacing), pacing.phase)
        return undulation.turns(self.body, bones, shares, 2 * np.pi * pacing.phase)


def _paces_by_stride(paces: Array, action: Action, fps: float, period: int) -> Array:
    """`paces`, raised where the strides are as long as a gallop's.

    A hand-keyed sprint is often slow but long-striding.
    """
    if action.phase.max() - action.phase.min() <= (0 if period else 1):  # no whole stride has been seen
        return paces
    cadence = slope(action.phase) * fps
    is_run = (paces > (RUNS_FROM + GALLOPS_FROM) / 2) & (cadence > _SLOWEST_RUN)
    strides = soften(np.where(is_run, paces / np.maximum(cadence, _SLOWEST_RUN), 0), _SHORTEST_SECONDS * fps, period)
    return np.maximum(paces, is_run * GALLOPS_FROM * strides / _LONG_STRIDE)


def _aligned_phase(frequency: Array, weight: Array, source: Array, fps: float, period: int) -> tuple[Array, Array]:
    """The gait's frequency and phase, each (frames,). The phase is the integral of the frequency.

    Each run of frames with a `weight` starts at the `source`'s phase, and its frequency is scaled to end at the
    source's too. A cycle gets a whole number of strides.
    """
    count, takes = len(weight), weight > 0
    if not has_any(takes):
        return frequency, source.astype(float)
    if period and takes.all():
        frequency = frequency * max(1, round(frequency.sum() / fps)) * fps / frequency.sum()
        return frequency, source[0] + (np.cumsum(frequency) - frequency[0]) / fps
    order = np.roll(np.arange(count), -int(takes.argmin()) * bool(period))
    rates, phase = frequency[order] / fps, source[order].astype(float)
    for start, stop in np.flatnonzero(np.diff(takes[order], prepend=False, append=False)).reshape(-1, 2):
        run, shares = slice(start, stop), weight[order[start:stop]]
        whole = np.flatnonzero(shares >= shares.max() / 2)
        first, last = whole[[0, -1]]
        strides, wanted = np.cumsum(rates[run]), phase[run][[first, last]]
        gone = strides[last] - strides[first]
        if gone > 1 and start + last < count - 1:
            stretch = 1 + ((wanted[1] - wanted[0] - gone + 0.5) % 1 - 0.5) / gone
            rates[run], strides = rates[run] * stretch, strides * stretch
        phase[run] = wanted[0] + strides - strides[first]
    undo = np.argsort(order)
    return rates[undo] * fps, phase[undo]
