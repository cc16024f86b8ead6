"""Matching for live input: each plan matches one patch to the past frames, and that patch plays on."""

from __future__ import annotations

from collections import deque

import numpy as np

from ...maths.arrays import Array
from ...motion.clip import Clip
from ...settings import Settings
from ...steps import Steps, finish
from ..casting.cast import Gestures
from ..correspondence.mapping import LimbPoses, Mapping
from ..correspondence.proportions import Proportions
from ..matching import features
from ..matching.describing import source_features
from ..matching.library import Library
from ..matching.rounds import Matcher, Mix, hann, mix_of
from ..matching.search import as_query, nearest_patches
from ..matching.tempos import MATCH_RATE, Grid, lay_out
from .window import Window

_APART = 3  # frames at the match rate, from one match to the next
_CONTEXT = (0.6, 0.6, 1.0)  # as long as a bake's, and all of it in the past
_PACE = 2.0  # the cost per frame of a speed error of one leg length a second, which would drag the feet
_KEPT = 64  # matches: those of a whole window


class RunningMatcher(Matcher):
    """Features keep the scale of the first proportions, so that the examples' features are computed only once."""

    def __init__(
        self,
        window: Window,
        mapping: Mapping,
        library: Library,
        proportions: Proportions,
        examples: LimbPoses,
        settings: Settings,
    ) -> None:
        strip = lay_out(library, settings.patch_size, MATCH_RATE, _CONTEXT)
        shown = features.pose_features(mapping, proportions, examples.rotations, examples.spans)
        paired = features.strip_features(library, strip, shown, liveliness=1.0)
        # With a source of zero, `features.source` is the offset that centres any later query.
        described = features.balance(library, strip, Grid(1, 1, False), 0 * paired[:1], np.ones(1), paired)
        super().__init__(library, described, settings, np.full(1, -1), np.full(1, -1))
        self._window, self._mapping, self._proportions = window, mapping, proportions
        self._paces = (library.paces[strip.clips] * strip.tempos).astype(np.float32)
        self._step = window.fps / MATCH_RATE
        self._made: deque[tuple[int, int, int]] = deque(maxlen=_KEPT)  # (first frame shown, frame matched, patch)

    def match(self, clip: Clip, proportions: Proportions, gestures: Gestures, alpha: float) -> None:
        """Match the patch centred on the newest frame. Only its past half is compared."""
        strip, now, support = self.strip, clip.first + len(clip) - 1, clip.support
        if self._made and now - self._made[-1][1] < round(_APART * self._step):
            return
        grid, seen = Grid.over(len(clip), clip.fps, False), strip.lead + strip.size // 2 + 1
        places, exists = grid.fold(np.arange(grid.count - seen, grid.count))
        weights = np.repeat(strip.context, strip.size)[:seen] * exists
        wanted = self._described(clip, proportions, gestures, grid)[places]
        trust = (1 - alpha) * min(1, now / clip.fps) * bool(self._made)
        query = as_query((wanted, alpha * weights), (self._played(places * grid.step), trust * weights))
        pace = (
            abs(support.velocity[-1]) * support.stepping[-1] * proportions.path_scale / self._mapping.target.leg_length
        )
        bias = strip.bias + np.float32(_PACE * weights.sum()) * np.square(self._paces - np.float32(pace))
        (best,) = finish(nearest_patches(query, self.features.keys, bias, seen))
        self._made.append((clip.first + self._window.seam + 1, now, int(best) + strip.lead))

    def _described(self, clip: Clip, proportions: Proportions, gestures: Gestures, grid: Grid) -> Array:
        mapping, start = self._mapping, clip.first / clip.fps
        poses = features.pose_features(mapping, self._proportions, gestures.limbs.rotations, gestures.limbs.spans)
        source = source_features(mapping, self.library, proportions, clip, gestures.trunk, poses, grid, start=start)
        return (source + self.features.source) @ self.features.axes

    def _played(self, rows: Array) -> Array:
        """The free bones' features on these rows, as they have been matched so far."""
        if not self._made:
            return np.zeros((len(rows), self.features.free.shape[1]), np.float32)
        mix = self._mix(rows)
        played = self.library.sample(self.features.free_rows, mix.clips.ravel(), mix.times.ravel())
        return np.einsum("fp,fpc->fc", mix.weights, played.reshape(*mix.weights.shape, -1))

    def mix(self, frames: Array) -> Steps[Mix]:
        yield None
        return self._mix(frames)

    def _mix(self, rows: Array) -> Mix:
        """Each match has a Hann window that starts on the first frame shown with it, so that it fades in and out."""
        shown, made, starts = np.array(self._made).T
        size, frames = self.strip.size, self._window.first + rows[:, None]
        chosen = np.maximum(shown.searchsorted(frames, "right") - 1 - np.arange(size // _APART + 1), 0)
        weights = hann((frames - shown[chosen]) / self._step, size) + np.float32(1e-6)
        patches = starts[chosen]
        return mix_of(self.strip, patches, patches, size // 2 + (frames - made[chosen]) / self._step, weights)
