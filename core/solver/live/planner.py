"""The planner's stages that must carry on from one window to the next. All the others are a bake's."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from ...direction import Direction
from ...maths.arrays import Array
from ...motion.action import Action
from ...motion.clip import Clip
from ...motion.root_track import Track
from ...motion.sparse_keys import KeyedFrames
from ...settings import Settings
from ...steps import Steps
from ..casting.cast import Gestures
from ..casting.gaits import Gaits, Pacing
from ..correspondence.mapping import LimbPoses, Mapping
from ..correspondence.proportions import Proportions
from ..matching.library import Library
from ..matching.rounds import Matcher
from ..plan import Planner, SourceMotion
from .matching import RunningMatcher
from .window import Window

_LESSON_SECONDS = (0.4, 1.2)  # the usual pose is learnt up to here and then kept, so that a held pose stays held
_WALKS = (0.5, 0.8)  # of its time: one lesson that steps for less gives way to one that steps for more
_PLAY = 0.08  # of the pace: a smaller change does not change the gait


class LivePlanner(Planner):
    def __init__(self, window: Window) -> None:
        super().__init__()
        self._window = window
        self._lesson: Clip | None = None
        self._lessons = 0
        self._reached: list[Track] = []  # the last frame of the last plan's tracks

    def _read(self, source: SourceMotion, settings: Settings) -> tuple[Clip, KeyedFrames | None]:
        return self._window.read(source.motion), None

    def _correspond(
        self, mapping: Mapping, library: Library, clip: Clip, settings: Settings
    ) -> tuple[LimbPoses, LimbPoses, Proportions]:
        examples, _, proportions = super()._correspond(mapping, library, self._learn(clip, settings), settings)
        # A copy, since the stages that follow are made again when the proportions are.
        return examples, mapping.read_clip(clip, clip.floor, of_source=True), copy(proportions)

    def _learn(self, clip: Clip, settings: Settings) -> Clip:
        """The frames that the proportions are measured on: the first second or so, and then the first walk."""
        lessons = int(np.searchsorted(_LESSON_SECONDS, (self._window.first + len(clip)) / clip.fps))
        is_whole = lessons == len(_LESSON_SECONDS)
        if self._lesson is not None:
            first_walk = self._lesson.support.stepping.mean() < _WALKS[0] and clip.support.stepping.mean() > _WALKS[1]
            if settings.neutral == "FRAME" or not (lessons > self._lessons or (is_whole and first_walk)):
                return self._lesson
        # Half a stride says little about the middle of one, so the legs count from the stance, as when standing.
        self._lesson = replace(clip, support=replace(clip.support, stepping=clip.support.stepping * is_whole))
        self._lessons = lessons
        return self._lesson

    def _match(
        self,
        mapping: Mapping,
        library: Library,
        proportions: Proportions,
        examples: LimbPoses,
        clip: Clip,
        keyed: KeyedFrames | None,
        gestures: Gestures,
        settings: Settings,
        direction: Direction,
    ) -> Matcher:
        start = partial(RunningMatcher, self._window, mapping, library, proportions, examples, settings)
        matcher = self._memo.keep("matcher", (examples, settings.patch_size), start)
        matcher.match(clip, gestures, settings.alpha)
        return matcher

    def _tracks(
        self, mapping: Mapping, clip: Clip, stride: float, matcher: Matcher, settings: Settings
    ) -> Steps[tuple[Track, Track]]:
        travelling = replace(settings, root_motion="SOURCE")
        root, walked = yield from super()._tracks(mapping, clip, stride, matcher, travelling)
        if self._reached:
            root, walked = map(partial(_through, self._window.seam), (root, walked), self._reached)
        if settings.root_motion == "IN_PLACE":  # it still turns as the performer does
            root = replace(root, path=np.full_like(root.path, mapping.target.home))
        self._reached = [track.at(slice(-1, None)) for track in (root, walked)]
        return root, walked

    def _gaits(self, library: Library, mapping: Mapping, flies: bool) -> Gaits:
        return _RunningGaits(library, mapping, flies, self._window)


def _through(row: int, track: Track, place: Track) -> Track:
    """The track, moved and turned so that it has the one frame of `place` on this row."""
    turn = place.heading - track.heading[row]
    return Track(track.heading + turn, place.path + (track.path - track.path[row]) * np.exp(1j * turn))


class _RunningGaits(Gaits):
    def __init__(self, library: Library, mapping: Mapping, flies: bool, window: Window) -> None:
        super().__init__(library, mapping, flies)
        self._window = window
        self._phase: float | None = None  # on the last frame of the last plan, if the target was in its gait

    def pacing(
        self, action: Action, velocity: Array, paces: Array, choices: Array, examples: Array, fps: float, period: int
    ) -> Pacing:
        steady = accumulate(paces.tolist(), lambda held, pace: min(max(held, pace * (1 - _PLAY)), pace * (1 + _PLAY)))
        pacing = super().pacing(action, velocity, np.array(list(steady)), choices, examples, fps, period)
        if self._phase is not None:
            # Before the seam too, since the plan may have started the gait on another frame.
            strides = np.cumsum(pacing.frequency) / fps
            pacing = replace(pacing, phase=self._phase + strides - strides[self._window.seam])
        self._phase = float(pacing.phase[-1] % 1) if pacing.weight[-1] > 0 else None
        return pacing
