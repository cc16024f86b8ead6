"""The speed at which a game must move a cycle over the ground for its feet to stand still."""

from __future__ import annotations

import numpy as np

from ...core.motion.root_track import flat
from ...core.solver.plan import Plan
from ...core.solver.solve import Solved

_STANDING = 0.05  # in leg lengths a second


class Pace:
    """Filled in as frames are solved, in any order."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._slips: dict[int, complex] = {}  # by frame: how far the feet that are down move to the next

    def add(self, start: int, solved: Solved) -> None:
        if not (self._plan.clip.period and self._plan.body.anatomy.legs):
            return
        moves = np.diff(flat(self._plan.body.tips.at(solved.pose)), axis=0)
        down = solved.down[1:] & solved.down[:-1]
        for frame in np.flatnonzero(down.any(axis=1)).tolist():
            self._slips[start + frame] = complex(moves[frame, down[frame]].mean())

    def speed(self) -> float:
        """A second. For a cycle that travels it is the root's, and for one on the spot it is its feet's."""
        plan, slips = self._plan, np.array(list(self._slips.values()) or [0j])
        path = plan.root.at(np.arange(plan.clip.period + 1)).path
        travel, treadmill = (
            float(np.abs(np.diff(path)).mean()),
            abs(complex(np.median(slips.real), np.median(slips.imag))),
        )
        least = _STANDING * plan.body.anatomy.leg_length
        return next((speed for speed in (travel * plan.clip.fps, treadmill * plan.clip.fps) if speed > least), 0.0)
