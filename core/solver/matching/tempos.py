"""Every example at every tempo, as one strip of frames from which patches are cut."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array
from ...memo import once
from .library import Library

MATCH_RATE = 30.0  # frames a second: patch sizes and velocities are counted at about this rate
# The weights of the patch before, the patch itself and the one after. One patch is too short to tell a walk from a
# stop.
CONTEXT = (0.6, 1.0, 0.6)
_TEMPOS = (1.0, 0.7, 1.4, 0.5, 2.0, 0.85, 1.2, 0.35, 2.8, 0.6, 1.7)  # the most useful first
_GESTURE_TEMPOS = (0.5, 0.7, 1.4)  # fewer for a clip that only stands, since it has no cadence to match
_STRIP_FRAMES = 4000  # long examples have variety already, and get fewer tempos
_SHARPEST = 0.7  # of the examples' largest acceleration: a patch may not be sped up beyond this
_TEMPO_COST = 0.02  # per frame and unit of log tempo, so that an idle plays at its normal speed


@dataclass(frozen=True, eq=False)
class Strip:
    size: int  # of a patch
    context: tuple[float, ...]  # the weights of the consecutive patches that are matched as one window
    lead: int  # frames of that window before the patch that is blended
    clips: Array  # (frames,)
    times: Array  # (frames,), in frames of the clip
    rates: Array  # (frames,): clip frames per strip frame
    tempos: Array  # (frames,)
    bias: Array  # (frames,): the cost of starting a window here. Infinite where it would cross into another clip

    @property
    def span(self) -> int:
        return self.size * len(self.context)


@once
def lay_out(
    library: Library, size: int, rate: float, context: tuple[float, ...] = CONTEXT, plain: bool = False
) -> Strip:
    """Resample the examples at each tempo. `rate` is the strip's fps. A `plain` strip has one tempo and no wrapping."""
    parts, total, lead = [], 0, size * context.index(max(context))
    for tempo in _TEMPOS[: 1 if plain or not library.has_examples else None]:
        for number, clip in enumerate(library.clips):
            step = tempo * clip.fps / rate
            moves = number not in library.stationary or not library.grounded[library.starts[number]]
            if tempo != 1 and (total + len(clip) / step > _STRIP_FRAMES or not (moves or tempo in _GESTURE_TEMPOS)):
                continue
            if clip.period and not plain:
                starts = np.arange(np.ceil(clip.period / step))
            else:
                spare = (len(clip) - 1) / step - (size - 1)
                starts = np.arange(np.floor(spare) + 1) if spare >= 0 else np.array([spare / 2])
            places = np.arange(len(starts) + size * len(context) - 1)
            times, same = (starts[0] - lead + places) * step, np.ones(len(places))
            bias = np.where(places < len(starts), _TEMPO_COST * size * sum(context) * abs(np.log(tempo)), np.inf)
            if tempo > 1 and not (moves and clip.period):
                accelerations = library.accelerations[library.locate(np.full(len(times), number), times)[0]]
                worst = np.lib.stride_tricks.sliding_window_view(accelerations[lead:], size).max(axis=1)[: len(starts)]
                bias[: len(starts)][worst * tempo**2 > _SHARPEST * library.accelerations.max()] = np.inf
            parts.append((np.full(len(places), number), times, same * step, same * tempo, bias))
            total += len(places)
    clips, times, rates, tempos, bias = map(np.concatenate, zip(*parts, strict=True))
    return Strip(size, context, lead, clips, times, rates, tempos.astype(np.float32), bias.astype(np.float32))


@dataclass(frozen=True)
class Grid:
    """The source's timeline at the match rate."""

    count: int
    step: float  # source frames per place
    cyclic: bool

    @staticmethod
    def over(frames: int, fps: float, cyclic: bool) -> Grid:
        length = frames if cyclic else frames - 1
        steps = max(1, round(length * MATCH_RATE / fps))
        return Grid(steps if cyclic else steps + 1, length / steps, cyclic)

    def fold(self, places: Array) -> tuple[Array, Array]:
        """The places wrapped or clamped into the grid, and whether each was in it."""
        folded = places % self.count if self.cyclic else np.clip(places, 0, self.count - 1)
        return folded, (folded == places) | self.cyclic
