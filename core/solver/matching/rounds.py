"""Rounds of matching and blending, in fixed blocks that are solved when first asked for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, ByFrame
from ...maths.filters import clamp, noise, smooth_noise
from ...settings import Settings
from ...steps import Steps
from .features import Features
from .library import Library
from .search import as_query, nearest_patches
from .tempos import MATCH_RATE, Strip

_BLOCK = 128  # patches. Preview and bake use the same blocks, so that near ties are broken alike
_BLUR = 1.5  # frames
_NOISE_SECONDS = 1.0
_UNCHOSEN_COST = 300.0  # the cost per frame of any example but the one that the animator chose


@dataclass(frozen=True, eq=False)
class Mix(ByFrame):
    """For each frame, the moments of the examples that are averaged into it."""

    clips: Array  # (frames, patches)
    times: Array  # (frames, patches)
    tempos: Array  # (frames, patches)
    weights: Array  # (frames, patches), adding up to 1

    def toward(self, other: Mix, shares: Array) -> Mix:
        """Both, with these `shares` (frames,) of the other."""
        weights = np.hstack([self.weights * (1 - shares[:, None]), other.weights * shares[:, None]], dtype=np.float32)
        pairs = (self.clips, other.clips), (self.times, other.times), (self.tempos, other.tempos)
        clips, times, tempos = map(np.hstack, pairs)
        return Mix(clips, times, tempos, weights)


def hann(offsets: Array, size: int) -> Array:
    """The weight of a patch on a frame that is `offsets` from its start."""
    return np.square(np.cos(np.pi * clamp((offsets - (size - 1) / 2) / (size + 1), -0.5, 0.5))).astype(np.float32)


def mix_of(strip: Strip, starts: Array, numbers: Array, offsets: Array, weights: Array) -> Mix:
    """The mix of the patches that begin at the strip's frames `starts`, each read `offsets` frames in.

    Speeding an example up sharpens its accelerations. To smooth them, patches with odd `numbers` lead a little, and
    those with even ones lag.
    """
    blur = _BLUR * np.sqrt(np.maximum(1 - strip.tempos[starts] ** -2, 0)) * (2 * (numbers % 2) - 1)
    times = strip.times[starts] + (offsets + blur) * strip.rates[starts]
    return Mix(strip.clips[starts], times, strip.tempos[starts], weights / weights.sum(axis=1, keepdims=True))


class Matcher:
    """Iterative patch matching. Patch `n` is centred on place `n` of the grid.

    Each round matches the source's features together with the unpaired bones of the previous round's blend.
    """

    def __init__(
        self, library: Library, features: Features, settings: Settings, first_round: Array, chosen: Array
    ) -> None:
        """`first_round` caches that round's matches across changes of some settings, with -1 for those not yet made.

        `chosen` is the example that the animator wants on each frame of the source, or -1.
        """
        self.library, self.features, self.settings = library, features, settings
        self.strip, self.grid = features.strip, features.grid
        self._chosen = chosen.take(np.round(np.arange(self.grid.count) * self.grid.step).astype(int), mode="clip")
        self._choices = np.unique(chosen[chosen >= 0])
        others = self.strip.clips != self._choices[:, None]
        self._keys = np.vstack([features.keys, others], dtype=np.float32)
        self._found = [first_round, *np.full((settings.rounds - 1, self.grid.count), -1)]

    def mix(self, frames: Array) -> Steps[Mix]:
        """The example frames, and their weights, that make up each of these source frames."""
        places, offsets, weights = self._covering(frames / self.grid.step)
        starts = yield from self._matches(self.settings.rounds - 1, places)
        return mix_of(self.strip, starts, places, offsets, weights)

    def _covering(self, moments: Array) -> tuple[Array, Array, Array]:
        """For each fractional place on the grid: the patches that overlap it, its offset in each, and their weights."""
        size = self.strip.size
        whole = bool(np.all(moments == np.floor(moments)))
        starts = np.floor(moments).astype(int)[:, None] + np.arange(1 - size, 1 if whole else 2)
        places, exists = self.grid.fold(starts + size // 2)
        offsets = moments[:, None] - starts
        return places, offsets, hann(offsets, size) * exists

    def _matches(self, round_: int, places: Array) -> Steps[Array]:
        """The strip frame matched to each of these patches in this round. Missing blocks are matched first."""
        found = self._found[round_]
        # Each round's blocks are offset by half a block, so a block depends on two from the previous round, not three.
        # The published method normalises within a block, so its blocks stay put.
        shift = _BLOCK // 2 * (round_ % 2) * (not self.features.is_published)
        for start in (np.unique((places[found[places] < 0] + shift) // _BLOCK) * _BLOCK - shift).tolist():
            yield from self._match_block(round_, max(start, 0), min(start + _BLOCK, self.grid.count))
        return found[places]

    def _match_block(self, round_: int, start: int, stop: int) -> Steps[None]:
        size, alpha = self.strip.size, np.float32(self.settings.alpha)
        places, exists = self.grid.fold(np.arange(start, stop + self.strip.span - 1) - size // 2 - self.strip.lead)
        if round_:
            patches, offsets, weights = self._covering(places)
            starts = yield from self._matches(round_ - 1, patches)
            weights = weights / weights.sum(axis=1, keepdims=True)
            guide = np.einsum("fp,fpc->fc", weights, self.features.free[starts + offsets.astype(int)])
            trust = 1 - alpha
        else:
            guide, trust = self._first_guide(places)
            alpha = alpha if trust else np.float32(1)
        source = self.features.source[places] @ self.features.axes
        query = as_query((source, alpha * self.features.weights[places] * exists), (guide, trust * exists))
        query = np.hstack([query, _UNCHOSEN_COST * (self._chosen[places, None] == self._choices)], dtype=np.float32)
        strip = self.strip
        best = yield from nearest_patches(
            query, self._keys, strip.bias, size, strip.context, self.features.is_published
        )
        self._found[round_][start:stop] = best + self.strip.lead
        yield None

    def _first_guide(self, places: Array) -> tuple[Array, np.float32]:
        """The first round's query for the unpaired bones, and its weight. It is noise, or has no weight."""
        settings, free = self.settings, self.features.free_rows
        if self.features.is_published:
            return np.sqrt(np.float32(3)) * noise(settings.seed, places, free.shape[1]), np.float32(1 - settings.alpha)
        if not settings.variation:
            return np.zeros((len(places), free.shape[1]), np.float32), np.float32(0)
        period = self.grid.count if self.grid.cyclic else 0
        wander = smooth_noise(settings.seed, places, _NOISE_SECONDS * MATCH_RATE, free.shape[1], period)
        return 3 * free.std(axis=0) * wander, np.float32((1 - settings.alpha) * settings.variation)
