"""The last stage of a robot's solve: from the body's solved frames to frames that keep to its hard limits."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...steps import Steps
from ..plan import Plan
from ..solve import Solved
from .links import Guide, LinkSolver


class RobotStage:
    def __init__(self, plan: Plan, wraps: bool) -> None:
        """`wraps` says that a cycle's last frames lead into its first."""
        self._plan, self._wraps = plan, wraps and bool(plan.clip.period)
        self._links = LinkSolver(plan.body, plan.channels, plan.settings, plan.clip.fps)

    def solve(self, solve_body: Callable[[int, int], Steps[Solved]], start: int, stop: int) -> Steps[Solved]:
        """Frames `start` to `stop`, as `solve_body` gives them for any other rig."""
        plan, cast = self._plan, self._plan.goals
        first, last = start - self._links.margin, stop + self._links.margin
        if not self._wraps:
            first, last = max(first, 0), min(last, max(len(plan.clip.motion), stop))
        frames, solved = np.arange(first, last), (yield from solve_body(first, last))
        walked, pins = (cast.walked.at(frames), cast.cues(frames).pins) if cast else (solved.root, ())
        guide = Guide(solved, walked, pins, plan.clip.fold(frames))
        return (yield from self._links.solve(guide, slice(start - first, stop - first)))
