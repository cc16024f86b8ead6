"""Gauss-Newton rounds in the joints' own values, with each step inside its bounds.

A robot has fewer unknowns than residuals, so a step is solved among the unknowns: (JᵀJ + D) step = Jᵀr. Bounds and
one-sided rows are found by an active set: whichever the step would break are added, and it is solved again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array
from ...maths.filters import gaussian_reach, soften
from ...robot.linkage import Linkage
from ...steps import Steps
from ..posing.gauss_newton import DOUBT, between, doubted
from ..posing.jacobian import RowTable
from ..terms.term import Rows, State, Term
from . import tolerances

ROOT = 6  # the first unknowns: the root's shift in leg lengths, and its turn
_FRAMES_AT_ONCE = 48
_ACTIVE_SETS = 12
_RELEASES = 2  # after this many, no joint leaves its bound, or it could go round in a circle
_STIFF = 1e11  # a bound's weight, far above any term's
_ONE_SIDED_DOUBT = 0.01
_SPACING = 1.7  # times a round's smoothing: how far apart the frames that it solves may be


@dataclass(frozen=True)
class Round:
    seconds: float  # its step is smoothed over this long, so that frames agree on which way a limb goes
    damping: float  # per square radian
    longest: float  # radians
    firmness: float = 1.0  # of the floor and of collisions. A pose that is still far off must not be wrenched by them

    def spacing(self, fps: float) -> int:
        return max(1, int(_SPACING * self.seconds * fps))

    def reach(self, fps: float) -> int:
        return gaussian_reach(self.seconds * fps) + self.spacing(fps)


@dataclass(frozen=True, eq=False)
class Problem:
    """The unknowns are (frames, ROOT + free joints)."""

    linkage: Linkage
    carries: Array
    coupling: Array  # (ROOT + links, unknowns): a mimic joint moves with its leader, and a welded link with nothing
    rest: Array  # (free joints,)
    state_of: Callable[[Array, Array | slice], State]  # from the unknowns on some frames
    rows: Array  # they number the frames in their clip, so that any window of it is solved alike
    fps: float

    def advance(
        self,
        unknowns: Array,
        terms: Sequence[Term],
        rounds: Sequence[Round],
        bounds_of: Callable[[Array], tuple[Array, Array]],
    ) -> Steps[Array]:
        """`bounds_of` gives the least and the greatest step from the joints' values."""
        for spell in rounds:
            is_solved = self.rows % spell.spacing(self.fps) == 0
            is_solved[[0, -1]] = True
            frames = slice(None) if is_solved.all() else np.flatnonzero(is_solved)
            state = self.state_of(unknowns[frames], frames)
            found = [term.rows(state) for term in terms]
            table = RowTable(state, [rows for rows in found if isinstance(rows, Rows)], self.carries)
            yield None
            low, high = (
                np.pad(bound, ((0, 0), (ROOT, 0)), constant_values=sign * np.inf)
                for bound, sign in zip(bounds_of(unknowns[:, ROOT:]), (-1, 1), strict=True)
            )
            precision, pull = self._priors(unknowns, spell)
            given = [
                values[frames]
                for values in (precision, pull, np.maximum(low, -spell.longest), np.minimum(high, spell.longest))
            ]
            steps = []
            for start in range(0, len(state.pose), _FRAMES_AT_ONCE):
                some = slice(start, start + _FRAMES_AT_ONCE)
                steps.append(self._step(table, some, spell.firmness, *(values[some] for values in given)))
                yield None
            step = between(np.flatnonzero(is_solved), len(unknowns), np.concatenate(steps))[0]
            unknowns = unknowns + np.clip(soften(step, spell.seconds * self.fps), low, high)
        return unknowns

    def _priors(self, unknowns: Array, spell: Round) -> tuple[Array, Array]:
        """The diagonal terms and their pull: the damping, the stance, and the frames beside."""
        precision, pull = np.full(unknowns.shape, float(spell.damping)), np.zeros(unknowns.shape)
        values = unknowns[:, ROOT:]
        precision[:, ROOT:] += tolerances.REST**-2 + tolerances.STEADY**-2
        pull[:, ROOT:] = (self.rest - values) * tolerances.REST**-2
        pull[1:-1, ROOT:] += np.diff(values, 2, axis=0) / 3 * tolerances.STEADY**-2
        return precision, pull

    def _step(
        self, table: RowTable, frames: slice, firmness: float, precision: Array, pull: Array, low: Array, high: Array
    ) -> Array:
        residuals, is_bound = table.residuals[frames], table.one_sided
        doubts = np.where(is_bound, _ONE_SIDED_DOUBT * (residuals > 0), DOUBT)
        scales = doubted(table.weights[frames] * np.where(is_bound, np.float32(firmness), 1), residuals, doubts)
        jacobian = table.by_joint_values(frames, self.linkage.axes.astype(np.float32), self.linkage.slides)
        jacobian *= scales[..., None]
        jacobian = (
            (jacobian.reshape(-1, len(self.coupling)) @ self.coupling).reshape(*residuals.shape, -1).astype(float)
        )
        residuals, count = (residuals * scales).astype(float), int((~is_bound).sum())
        goals, limits, depths = jacobian[:, :count], jacobian[:, count:], residuals[:, count:]  # goals come first
        system = goals.swapaxes(1, 2) @ goals
        pull = pull + (residuals[:, None, :count] @ goals)[:, 0]

        step, some = np.zeros(pull.shape), np.arange(len(pull))
        pressed, stopped = depths > 0, (high < 1e-7) * (pull > 0) * 1 - (low > -1e-7) * (pull < 0)
        for attempt in range(_ACTIVE_SETS):
            rows, stiffness = limits[some] * pressed[some, :, None], _STIFF * (stopped[some] != 0)
            matrix = system[some] + rows.swapaxes(1, 2) @ rows
            matrix.reshape(len(some), -1)[:, :: pull.shape[1] + 1] += precision[some] + stiffness
            wanted = pull[some] + (depths[some, None] @ rows)[:, 0] + stiffness * np.where(stopped > 0, high, low)[some]
            step[some] = np.linalg.solve(matrix, wanted[..., None])[..., 0]
            before = pressed, stopped
            pressed, stopped = depths > (limits @ step[..., None])[..., 0], (step > high) * 1 - (step < low)
            if attempt >= _RELEASES:
                stopped = np.where(before[1], before[1], stopped)
            some = np.flatnonzero((pressed != before[0]).any(axis=1) | (stopped != before[1]).any(axis=1))
            if not len(some):
                break
        return np.clip(step, low, high)
