"""Frames in, and solved frames out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...direction import Direction, Pin
from ...memo import once
from ...rig.skeleton import Motion
from ...settings import Method, Pair, Settings
from ...steps import finish
from ..channels.from_pose import ChannelSolver, Keying
from ..hard_limits.stream import LinkStream
from ..matching.library import Library
from ..plan import SourceMotion
from ..posing.body import PosableBody
from ..solve import Solved, solve
from .planner import LivePlanner
from .seams import SeamedBody, Seams
from .window import Window, delay_at


class Stream:
    """The result runs `delay` frames behind the source."""

    def __init__(self, source: Anatomy, library: Library, keying: Keying, fps: float) -> None:
        self._library, self._keying, self.delay = library, keying, delay_at(fps)
        self._window = Window(source, fps)
        self._planner = LivePlanner(self._window)
        self._body: PosableBody | None = None
        self.restart()

    def restart(self) -> None:
        self._start_window()
        self._pins: list[tuple[Pin, ...]] = []  # of the last frame that was solved, and of those after it
        self._links: LinkStream | None = None
        self._first: Motion | None = None  # while it is the only frame

    def _start_window(self) -> None:
        self._window, self._seams = Window(self._window.anatomy, self._window.fps), Seams()
        self._planner.start(self._window)

    @property
    def is_due(self) -> bool:
        """Whether the oldest frame that is not solved is to be shown now."""
        return self._window.unsolved > self.delay

    def add(self, frame: Motion, pins: tuple[Pin, ...] = ()) -> None:
        """`frame` is measured from the stance, and each pin has one row."""
        if not len(self._window):
            # One frame has no velocity, so it is shown as standing until the next ones arrive.
            self._first = frame
            for _ in range(self.delay):
                self._window.add(frame)
        self._window.add(frame)
        is_same = self._pins and [(p.joint, p.is_look_at) for p in pins] == [
            (p.joint, p.is_look_at) for p in self._pins[-1]
        ]
        self._pins = [*self._pins, pins] if is_same else [pins]

    def solve(self, pairs: Sequence[Pair], settings: Settings, direction: Direction) -> tuple[ChannelSolver, Solved]:
        """Solve all unsolved frames.

        Call it as soon as the first frame is added, which gives `delay` copies of that.
        """
        window = self._window
        settings = _for_live_input(settings)
        source, direction = SourceMotion(window.anatomy, window.motion()), replace(direction, pins=self._pin_rows())
        plan = finish(self._planner.prepare(source, self._library, self._keying, pairs, settings, direction))
        assert plan.cast and plan.whole_body
        if plan.body is not self._body:
            self._body, self._seams, self._links = plan.body, Seams(), None
        frames = slice(window.seam + 1 if self._first is None else 1, len(window))
        seamed = SeamedBody(**vars(plan.whole_body), seams=self._seams)
        solved = finish(solve(replace(plan, whole_body=seamed), frames.start, frames.stop))
        if self._keying.robot:
            self._links = self._links or LinkStream(plan.body, plan.channels, settings, window.fps)
            solved = self._links.push(solved, plan.cast.floor_track.at(frames))
        self._pins = self._pins[-1:]
        window.move_on()
        if self._first is not None:
            self._start_window()
            self._window.add(self._first)
            self._first = None
        return plan.channels, solved

    def _pin_rows(self) -> tuple[Pin, ...]:
        rows = np.arange(len(self._pins) - len(self._window), len(self._pins)).clip(0)
        return tuple(
            replace(
                frames[0],
                points=np.concatenate([pin.points for pin in frames])[rows],
                weights=np.concatenate([pin.weights for pin in frames])[rows],
            )
            for frames in zip(*self._pins, strict=True)
        )


@once
def _for_live_input(settings: Settings) -> Settings:
    return replace(settings, method=Method.FULL, neutral_frame=0)
