"""The last stage of a robot's solve: from the body's solved frames to the nearest motion that its hard limits allow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...direction import Pin
from ...maths.arrays import Array
from ...maths.filters import hold_and_ease
from ...motion.root_track import Track
from ...steps import Steps
from ..plan import Plan
from ..solve import Solved
from . import footing
from .goals import Goals, GoalSetter
from .links import RobotLinks, some_frames
from .rounds import ROOT, Problem, Round

_AIMING = (Round(0.1, 20, 1.0, 0, 0), Round(0.07, 20, 1.0, 0, 0), Round(0.05, 20, 0.7, 0, 0))
_COLLIDING = (
    Round(0.04, 30, 0.5, 0.03, 0),
    Round(0.025, 30, 0.4, 0.1, 0.1),
    Round(0, 30, 0.3, 0.3, 0.5),
    Round(0, 0, 0.2),
)
_HOLDING = (Round(0, 0, 0.2), Round(0, 0, 0.15))
_MENDING = (Round(0, 0, 0.15), Round(0, 100, 0.1, is_final=True), Round(0, 400, 0.05, is_final=True))
_EASED_SHARE = (
    0.4  # of the acceleration limit: sharper corners are smoothed between rounds, to leave slack for the last
)
_SPREAD_SECONDS = 0.8  # the rounds' influence between frames is negligible beyond this
_RISE_SECONDS = 0.03


class RobotStage:
    def __init__(self, plan: Plan, posed: Sequence[int] = ()) -> None:
        """The `posed` frames have a start or an end pose. With none, a cycle's last frames lead into its first."""
        self._plan, self._posed, fps = plan, posed, plan.clip.fps
        self._wraps = bool(plan.clip.period) and not posed
        self._links = RobotLinks(plan.body, plan.channels, fps)
        self._setter = GoalSetter(self._links, plan.settings)
        self._margin = round(_SPREAD_SECONDS * fps) + self._links.bounds.reach + footing.margin(fps)

    def solve(self, solve_body: Callable[[int, int], Steps[Solved]], start: int, stop: int) -> Steps[Solved]:
        """Frames `start` to `stop` within the hard limits.

        `solve_body` is the ordinary solve, whose result guides this.
        """
        plan, cast = self._plan, self._plan.cast
        first, last = start - self._margin, stop + self._margin
        if not self._wraps:
            first, last = max(first, 0), min(last, max(len(plan.clip.motion), stop))
        frames, solved = np.arange(first, last), (yield from solve_body(first, last))
        floor_track, pins = (cast.floor_track.at(frames), cast.cues(frames).pins) if cast else (solved.root, ())
        posed = [frame - first for frame in self._posed if first <= frame < last]
        problem = self._links.problem(solved.pose, plan.clip.fold(frames))
        problem = replace(problem, fixed={frame: self._links.as_keyed(solved.channels, frame) for frame in posed})
        unknowns = yield from self._unknowns(problem, solved, floor_track, pins)
        wanted = slice(start - first, stop - first)
        return self._links.with_link_poses(some_frames(solved, wanted), unknowns[wanted])

    def _unknowns(self, problem: Problem, solved: Solved, floor_track: Track, pins: Sequence[Pin]) -> Steps[Array]:
        links, bounds = self._links, self._links.bounds
        goals = self._setter.goals(solved, pins)

        # First aim the limbs, starting from the stance. Then add the floor and collisions.
        unknowns = yield from problem.advance(
            links.standing(len(solved.pose)), goals.aims, _AIMING, bounds.range_bounds
        )
        for round_ in _COLLIDING:
            unknowns[:, ROOT:] = bounds.eased(unknowns[:, ROOT:], _EASED_SHARE)
            unknowns = yield from problem.advance(unknowns, goals.terms, [round_], bounds.range_bounds)

        # From here on the joints keep to their speed limits. Each planted foot is given a fixed spot.
        fixed = {frame: wanted[ROOT:] for frame, wanted in problem.fixed.items()}
        unknowns[:, ROOT:] = bounds.made_feasible(unknowns[:, ROOT:], fixed)
        goals = self._held(goals, problem, unknowns, floor_track, footing.HOLD_SECONDS)
        unknowns = yield from problem.advance(unknowns, goals.terms, _HOLDING, bounds.rate_bounds)

        # A foot that cannot hold its spot lands later or leaves sooner.
        if goals.soles is not None:
            slips = footing.slips(goals.soles, problem.pose_of(unknowns), floor_track, links.leg_length)
            goals = self._setter.goals(solved, pins, footing.released(goals.down, slips / links.leg_length, links.fps))
        goals = self._held(goals, problem, unknowns, floor_track, footing.MEND_SECONDS)
        unknowns = yield from problem.advance(unknowns, goals.terms, _MENDING, bounds.rate_bounds)

        # If the joint limits leave a link in the floor, lift the whole robot.
        pose = problem.pose_of(unknowns)
        lows = links.robot.collider.lowest_points(pose.rotations, pose.points)[..., 2]
        depths = (goals.floors[:, None] - lows).max(axis=1, initial=0)
        unknowns[:, 2] += hold_and_ease(depths, _RISE_SECONDS * links.fps) / links.leg_length
        return unknowns

    def _held(self, goals: Goals, problem: Problem, unknowns: Array, floor_track: Track, seconds: float) -> Goals:
        if goals.soles is None:
            return goals
        pose, links = problem.pose_of(unknowns), self._links
        soles = footing.held(goals.soles, pose, goals.down, floor_track, links.leg_length, links.fps, seconds)
        return goals.planted(soles, goals.down)
