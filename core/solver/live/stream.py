"""Frames in, and solved frames out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...direction import Direction, Pin
from ...rig.skeleton import Motion
from ...settings import Pair, Settings
from ...steps import finish
from ..channels.from_pose import ChannelSolver, Keying
from ..hard_limits.stream import LinkStream
from ..matching.library import Library
from ..plan import Plan, SourceMotion
from ..solve import Solved, solve
from .planner import LivePlanner
from .seams import SeamedBody, Seams
from .window import DELAY, Window


class Stream:
    def __init__(self, source: Anatomy, library: Library, keying: Keying, fps: float) -> None:
        self._library, self._keying = library, keying
        self._window = Window(source, fps)
        self._planner, self._seams = LivePlanner(self._window), Seams()
        self._pins: list[tuple[Pin, ...]] = []  # of the last frame that was solved, and of those after it
        self._links: LinkStream | None = None
        self._plan: Plan | None = None

    @property
    def is_due(self) -> bool:
        """Whether the oldest frame that is not solved is to be shown now."""
        return self._window.unsolved > DELAY

    def add(self, frame: Motion, pins: tuple[Pin, ...] = ()) -> None:
        """`frame` is measured from the stance, and each pin has one row."""
        self._window.add(frame)
        is_same = self._pins and [(p.joint, p.looks) for p in pins] == [(p.joint, p.looks) for p in self._pins[-1]]
        self._pins = [*self._pins, pins] if is_same else [pins]

    def solve(self, pairs: Sequence[Pair], settings: Settings, direction: Direction) -> tuple[ChannelSolver, Solved]:
        """Every frame that is not solved yet. The first is there `DELAY` more times, to be shown while others come."""
        window = self._window
        settings = replace(settings, method="FULL", neutral_frame=0)
        source, direction = SourceMotion(window.anatomy, window.motion()), replace(direction, pins=self._pin_rows())
        plan = finish(self._planner.prepare(source, self._library, self._keying, pairs, settings, direction))
        assert plan.goals and plan.whole_body
        if self._plan and plan.body is not self._plan.body:
            self._seams, self._links = Seams(), None
        seamed = SeamedBody(**vars(plan.whole_body), seams=self._seams, walked=plan.goals.walked)
        solved = finish(solve(replace(plan, whole_body=seamed), window.seam + 1, len(window)))
        if self._keying.robot:
            self._links = self._links or LinkStream(plan.body, plan.channels, settings, window.fps)
            solved = self._links.push(solved, plan.goals.walked.at(slice(window.seam + 1, None)))
        self._plan, self._pins = plan, self._pins[-1:]
        window.move_on()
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
