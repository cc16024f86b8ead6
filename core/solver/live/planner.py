"""The planner's stages that keep state from one live window to the next. The others are the same as in a bake."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...direction import Direction
from ...maths.arrays import Array
from ...motion.action import Action
from ...motion.clip import Clip
from ...motion.root_track import Track
from ...motion.sparse_keys import KeyedFrames
from ...settings import NeutralPose, RootMotion, Settings
from ...steps import Steps
from ..casting.cast import Gestures
from ..casting.gaits import CHANGE_SECONDS, Gaits, Pacing
from ..correspondence.mapping import LimbPoses, Mapping
from ..correspondence.proportions import Proportions
from ..matching.library import Library
from ..matching.rounds import Matcher
from ..plan import Planner, SourceMotion
from .matching import RunningMatcher
from .reference_frames import ReferenceFrames
from .window import Easing, Window

_RHYTHM_SECONDS = 0.5
_HYSTERESIS = 0.08  # of the speed: hysteresis, so that the gait does not flicker


class LivePlanner(Planner):
    def __init__(self, window: Window) -> None:
        super().__init__()
        self.start(window)

    def start(self, window: Window) -> None:
        """Forget the frames so far, and keep what is known of the bodies."""
        self._window = window
        self._memo.forget("matcher", "gaits")
        self._references = ReferenceFrames(window.anatomy)
        self._reached: list[Track] = []  # the last frame of the last plan's tracks

    def _read(self, source: SourceMotion, settings: Settings) -> tuple[Clip, KeyedFrames | None]:
        return self._window.read(source.motion), None

    def _correspond(
        self, mapping: Mapping, library: Library, clip: Clip, settings: Settings
    ) -> tuple[LimbPoses, LimbPoses, Proportions]:
        reference = self._references.update(clip, is_fixed=settings.neutral == NeutralPose.FRAME)
        examples, _, proportions = super()._correspond(mapping, library, reference, settings)
        return examples, mapping.read_clip(clip, clip.floor, of_source=True), proportions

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
        matcher.match(clip, proportions, gestures, settings.alpha)
        return matcher

    def _tracks(
        self, mapping: Mapping, clip: Clip, path_scale: float, matcher: Matcher, settings: Settings
    ) -> Steps[tuple[Track, Track]]:
        travelling = self._memo.keep(
            "travelling", (settings,), lambda: replace(settings, root_motion=RootMotion.SOURCE)
        )
        root, floor_track = yield from super()._tracks(mapping, clip, path_scale, matcher, travelling)
        if self._reached:
            root, floor_track = map(partial(_moved_through, self._window.seam), (root, floor_track), self._reached)
        if settings.root_motion == RootMotion.IN_PLACE:  # it still turns as the performer does
            root = replace(root, path=np.full_like(root.path, mapping.target.home))
        self._reached = [track.at(slice(-1, None)) for track in (root, floor_track)]
        return root, floor_track

    def _gaits(self, library: Library, mapping: Mapping, flies: bool) -> Gaits:
        return _RunningGaits(library, mapping, flies, self._window)


def _moved_through(row: int, track: Track, place: Track) -> Track:
    """The track, moved and rotated so that on this `row` it equals the one-frame `place`."""
    turn = place.heading - track.heading[row]
    return Track(track.heading + turn, place.path + (track.path - track.path[row]) * np.exp(1j * turn))


class _RunningGaits(Gaits):
    def __init__(self, library: Library, mapping: Mapping, flies: bool, window: Window) -> None:
        super().__init__(library, mapping, flies)
        self._window = window
        self._shares = Easing(window, CHANGE_SECONDS)
        self._phase: float | None = None  # on the last frame of the last plan, if the target was in its gait

    def pacing(
        self, action: Action, velocity: Array, paces: Array, choices: Array, examples: Array, fps: float, period: int
    ) -> Pacing:
        steady, held = [], float(paces[0])
        for low, high in (paces[:, None] * [1 - _HYSTERESIS, 1 + _HYSTERESIS]).tolist():
            steady.append(held := low if held < low else high if held > high else held)
        # Two planted feet also move back together, so bounding is only reliable after a delay.
        late = np.arange(len(paces)) - round(_RHYTHM_SECONDS * fps)
        action = replace(action, bounding=action.bounding[np.maximum(late, 0)] * (self._window.first + late > 0))
        pacing = super().pacing(action, velocity, np.array(steady), choices, examples, fps, period)
        eased = self._shares.toward(np.column_stack([pacing.weight, pacing.shares]))
        shares = eased[:, 1:] / eased[:, 1:].sum(axis=1, keepdims=True)
        pacing = replace(
            pacing, weight=eased[:, 0], shares=shares, frequency=self.frequencies(shares, np.abs(pacing.velocity))
        )
        if self._phase is not None:
            # Rows before the seam get it too, since this plan may have started the gait on another frame.
            strides = np.cumsum(pacing.frequency) / fps
            pacing = replace(pacing, phase=self._phase + strides - strides[self._window.seam])
        self._phase = float(pacing.phase[-1] % 1) if pacing.weight[-1] > 0 else None
        return pacing
