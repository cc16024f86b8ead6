"""Gauss-Newton in joint space, with each step inside its bounds.

A robot has fewer unknowns than residuals, so each step solves the normal equations (JᵀJ + D) step = Jᵀr. Bounds and
one-sided rows use an active set: those that the step violates are added, and it is solved again.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...maths.arrays import Array
from ...maths.filters import soften
from ...robot.linkage import Linkage
from ...steps import Steps
from .. import weights
from ..posing.gauss_newton import ROBUSTNESS, between, robust_weights
from ..posing.jacobian import RowTable
from ..posing.pose import Pose
from ..terms.term import JointRows, Rows, State, Term

ROOT = 6  # the first unknowns: the root's shift in leg lengths, and its turn
_FRAMES_AT_ONCE = 48
_ACTIVE_SETS = 12
_USUAL_SETS = 3  # after this many active sets, the cheapest so far is kept
_RELEASES = 6  # after this many, a joint at its bound is not released
_FAR = 10.0  # the root has no bounds
_JITTER_SECONDS = 0.025
_SHORTER = (0.5, 0.2, 0.0)  # the shares of a final step that are tried in turn
_SLIGHT = 0.002  # in leg lengths: half of the clearance between links
_STIFF = 1e11  # a bound's weight, far above any term's
_ONE_SIDED_ROBUSTNESS = 0.01  # as `gauss_newton.ROBUSTNESS`, for one-sided rows
_SPACING = 1.7  # times a round's smoothing: how far apart the frames that it solves may be


@dataclass(frozen=True)
class Round:
    seconds: float  # its step is smoothed over this long, so that neighbouring frames bend a limb the same way
    damping: float  # per square radian
    longest: float  # radians
    firmness: float = 1.0  # scales the floor and collision weights. Low while the pose is still far off
    steadiness: float = 1.0  # scales the pull toward the smoothed motion
    is_final: bool = False  # no frame may end up deeper in the floor or in another link than it was

    def spacing(self, fps: float) -> int:
        return max(1, int(_SPACING * self.seconds * fps))


@dataclass(frozen=True, eq=False)
class Problem:
    """The unknowns are (frames, ROOT + free joints)."""

    linkage: Linkage
    coupling: Array  # (ROOT + links, unknowns): d(joint value) / d(unknown). Mimic joints share a column
    rest: Array  # (free joints,)
    state_of: Callable[[Array, Array | slice], State]  # from the unknowns on some frames
    rows: Array  # each frame's number in its clip, so that any window solves the same frames
    fps: float
    fixed: Mapping[int, Array] = field(default_factory=dict)  # the unknowns that some frames must have

    def pose_of(self, unknowns: Array) -> Pose:
        return self.state_of(unknowns, slice(None)).pose

    def advance(
        self,
        unknowns: Array,
        terms: Sequence[Term],
        rounds: Sequence[Round],
        bounds_of: Callable[[Array], tuple[Array, Array]],
    ) -> Steps[Array]:
        """The unknowns after one step for each of `rounds`.

        `bounds_of` gives the least and greatest step from the values.
        """
        carries = np.vstack([self.linkage.carries, 0 * self.linkage.moves])  # the ground comes last
        for round_ in rounds:
            is_solved = self.rows % round_.spacing(self.fps) == 0
            is_solved[[0, -1]] = True
            frames = slice(None) if is_solved.all() else np.flatnonzero(is_solved)
            state = self.state_of(unknowns[frames], frames)
            found = [term.rows(state) for term in terms]
            table = RowTable(state, [rows for rows in found if isinstance(rows, Rows)], carries)
            yield None
            least, most = bounds_of(unknowns[:, ROOT:])
            low, high = np.full(unknowns.shape, -_FAR), np.full(unknowns.shape, _FAR)
            low[:, ROOT:], high[:, ROOT:] = np.clip([least, most], -round_.longest, round_.longest)
            given = [values[frames] for values in (*self._priors(unknowns, round_), low, high)]
            steps = []
            for start in range(0, len(state.pose), _FRAMES_AT_ONCE):
                some = slice(start, start + _FRAMES_AT_ONCE)
                steps.append(self._step(table, some, round_.firmness, *(values[some] for values in given)))
                yield None
            step = between(np.flatnonzero(is_solved), len(unknowns), np.concatenate(steps))[0]
            step = soften(step, round_.seconds * self.fps)
            step[:, ROOT:] = np.clip(step[:, ROOT:], least, most)
            if round_.is_final:
                limits = [term for term, rows in zip(terms, found, strict=True) if _is_one_sided(rows)]
                step = self._shortened(unknowns, step, limits, _depths(found, len(unknowns)))
            unknowns = unknowns + step
        return unknowns

    def _shortened(self, unknowns: Array, step: Array, limits: Sequence[Term], before: Array) -> Array:
        """A line search: shorten the step where it deepens a penetration that the linear model did not see."""
        shares, frames = np.ones((len(step), 1)), np.arange(len(step))
        for share in _SHORTER:
            state = self.state_of((unknowns + shares * step)[frames], frames)
            depths = _depths([term.rows(state) for term in limits], len(frames))
            if not len(frames := frames[depths > np.maximum(before[frames], _SLIGHT * state.body.anatomy.leg_length)]):
                break
            shares[frames] = share
        return shares * step

    def _priors(self, unknowns: Array, round_: Round) -> tuple[Array, Array]:
        """The diagonal of D and its right-hand side: damping, and pulls toward the stance and the smoothed motion."""
        steady = np.r_[[weights.ROBOT_STEADY_PLACE] * 3, [weights.ROBOT_STEADY] * (unknowns.shape[1] - 3)] ** -2.0
        precision, pull = np.tile(round_.damping + round_.steadiness * steady, (len(unknowns), 1)), 0 * unknowns
        if round_.steadiness and len(unknowns) > 2:
            # High-pass twice, so that motion as fast as a runner's legs is not damped.
            jitter = unknowns - soften(unknowns, _JITTER_SECONDS * self.fps)
            pull -= (jitter - soften(jitter, _JITTER_SECONDS * self.fps)) * round_.steadiness * steady
        precision[:, ROOT:] += weights.ROBOT_REST**-2
        pull[:, ROOT:] += (self.rest - unknowns[:, ROOT:]) * weights.ROBOT_REST**-2
        for frame, wanted in self.fixed.items():
            precision[frame], pull[frame] = (
                weights.ROBOT_FIXED**-2,
                (wanted - unknowns[frame]) * weights.ROBOT_FIXED**-2,
            )
        return precision, pull

    def _step(
        self, table: RowTable, frames: slice, firmness: float, precision: Array, pull: Array, low: Array, high: Array
    ) -> Array:
        residuals, is_bound = table.residuals[frames], table.one_sided
        robustness = np.where(is_bound, _ONE_SIDED_ROBUSTNESS * (residuals > 0), ROBUSTNESS)
        scales = robust_weights(
            table.weights[frames] * np.where(is_bound, np.float32(firmness), 1), residuals, robustness
        )
        jacobian = table.by_joint_values(frames, self.linkage.axes.astype(np.float32), self.linkage.slides)
        jacobian *= scales[..., None]
        jacobian = (
            (jacobian.reshape(-1, len(self.coupling)) @ self.coupling).reshape(*residuals.shape, -1).astype(float)
        )
        residuals, count = (residuals * scales).astype(float), int((~is_bound).sum())
        goals, limits, depths = jacobian[:, :count], jacobian[:, count:], residuals[:, count:]  # goals come first
        system = goals.swapaxes(1, 2) @ goals
        pull = pull + (residuals[:, None, :count] @ goals)[:, 0]

        system.reshape(len(system), -1)[:, :: pull.shape[1] + 1] += precision
        return _bounded_minimum(system, pull, limits, depths, low, high)


def _is_one_sided(rows: Rows | JointRows) -> bool:
    return isinstance(rows, Rows) and rows.one_sided


def _depths(found: Sequence[Rows | JointRows], count: int) -> Array:
    """(frames,): the largest violation of any one-sided row."""
    return np.column_stack([np.zeros(count), *(rows.residuals for rows in found if _is_one_sided(rows))]).max(axis=1)


def _bounded_minimum(system: Array, pull: Array, limits: Array, depths: Array, low: Array, high: Array) -> Array:
    """For each frame, the x from `low` to `high` that minimises xᵀ system x - 2 pull·x + Σ max(depths - limits x, 0)².

    The active set can cycle, so after `_USUAL_SETS` attempts the cheapest solution so far is kept.
    """
    best, least, some = np.zeros(pull.shape), np.full(len(pull), np.inf), np.arange(len(pull))
    pressed, stopped = depths > 0, (high < 1e-7) * (pull > 0) * 1 - (low > -1e-7) * (pull < 0)
    for attempt in range(_ACTIVE_SETS):
        rows, stiffness = limits * pressed[..., None], _STIFF * (stopped != 0)
        matrix = system + rows.swapaxes(1, 2) @ rows
        matrix.reshape(len(some), -1)[:, :: pull.shape[1] + 1] += stiffness
        wanted = pull + (depths[:, None] @ rows)[:, 0] + stiffness * np.where(stopped > 0, high, low)
        step = np.linalg.solve(matrix, wanted[..., None])[..., 0]
        presses, stops = depths > (limits @ step[..., None])[..., 0], (step > high) * 1 - (step < low)
        if attempt >= _RELEASES:
            stops = np.where(stopped, stopped, stops)
        has_changed = (presses != pressed).any(axis=1) | (stops != stopped).any(axis=1)
        held, is_best = np.clip(step, low, high), ~has_changed
        if attempt >= _USUAL_SETS:
            misses = np.maximum(depths - (limits @ held[..., None])[..., 0], 0)
            costs = (((system @ held[..., None])[..., 0] - 2 * pull) * held).sum(axis=1) + (misses**2).sum(axis=1)
            is_best, least[some] = costs < least[some], np.minimum(least[some], costs)
        best[some[is_best]] = held[is_best]
        if not has_changed.any():
            break
        some, pressed, stopped, system, pull, limits, depths, low, high = (
            values[has_changed] for values in (some, presses, stops, system, pull, limits, depths, low, high)
        )
    return best
