"""Every example at every tempo, as one strip of frames from which patches are cut."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..skeleton import Array
from .library import Library

MATCH_RATE = 30.0  # frames a second: patch sizes and velocities are counted at about this rate
_TEMPOS = (1.0, 0.7, 1.4, 0.5, 2.0, 0.85, 1.2, 0.35)  # the most useful first
_STRIP_FRAMES = 4000  # long examples bring their own variety, and get fewer tempos
_TEMPO_COST = 0.02  # a frame, so that an idle plays at its own speed


@dataclass(frozen=True, eq=False)
class Strip:
    size: int  # of a patch
    clips: Array  # (frames,)
    times: Array  # (frames,), in frames of the clip
    rates: Array  # (frames,): frames of the clip to one of the strip
    tempos: Array  # (frames,)
    bias: Array  # (frames,): the cost of starting a patch here; infinite where it would run into another clip


def lay_out(library: Library, size: int, rate: float, plain: bool = False) -> Strip:
    """`rate` is the strip's frames a second. A `plain` strip has one tempo and does not wrap its cycles."""
    parts, total = [], 0
    for tempo in _TEMPOS[: 1 if plain or library.is_rest_pose else None]:
        for number, clip in enumerate(library.clips):
            step = tempo * clip.fps / rate
            if tempo != 1 and total + len(clip) / step > _STRIP_FRAMES:
                continue
            if clip.period and not plain:
                starts = np.arange(np.ceil(clip.period / step))
            else:
                spare = (len(clip) - 1) / step - (size - 1)
                starts = np.arange(np.floor(spare) + 1) if spare >= 0 else np.array([spare / 2])
            times = (starts[0] + np.arange(len(starts) + size - 1)) * step
            bias = np.where(np.arange(len(times)) < len(starts), _TEMPO_COST * size * abs(np.log(tempo)), np.inf)
            parts.append((np.full(len(times), number), times, np.full(len(times), step), 0 * times + tempo, bias))
            total += len(times)
    clips, times, rates, tempos, bias = map(np.concatenate, zip(*parts, strict=True))
    return Strip(size, clips, times, rates, tempos.astype(np.float32), bias.astype(np.float32))


@dataclass(frozen=True)
class Grid:
    """The source's timeline at the match rate."""

    count: int
    step: float  # source frames to one of these
    cyclic: bool

    @staticmethod
    def over(frames: int, fps: float, cyclic: bool) -> Grid:
        length = frames if cyclic else frames - 1
        steps = max(1, round(length * MATCH_RATE / fps))
        return Grid(steps if cyclic else steps + 1, length / steps, cyclic)

    def fold(self, places: Array) -> tuple[Array, Array]:
        """Places within the grid, and which of them really exist."""
        folded = places % self.count if self.cyclic else np.clip(places, 0, self.count - 1)
        return folded, (folded == places) | self.cyclic
