"""Gauss-Newton in joint space, with each step inside its bounds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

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
from .active_set import bounded_step

ROOT = 6  # the first unknowns: the root's shift in leg lengths, and its turn
_FRAMES_AT_ONCE = 48
_FAR = 10.0  # the root has no bounds
_JITTER_SECONDS = 0.025
_SHORTER = (0.5, 0.2, 0.0)  # the shares of a final step that are tried in turn
_SLIGHT = 0.002  # in leg lengths: half of the clearance between links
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
        leaders, mimics = self._columns
        followed = jacobian.take(mimics, axis=2) @ self.coupling[mimics] if len(mimics) else 0
        jacobian = np.add(jacobian.take(leaders, axis=2), followed, dtype=float)
        residuals, count = (residuals * scales).astype(float), int((~is_bound).sum())
        goals, limits, depths = jacobian[:, :count], jacobian[:, count:], residuals[:, count:]  # goals come first
        return bounded_step(goals, residuals[:, :count], precision, pull, limits, depths, low, high)

    @cached_property
    def _columns(self) -> tuple[Array, Array]:
        """For each unknown, a joint that moves one for one with it. Then the other joints that move."""
        leaders = (self.coupling == 1).argmax(axis=0)
        return leaders, np.setdiff1d(np.flatnonzero(self.coupling.any(axis=1)), leaders)


def _is_one_sided(rows: Rows | JointRows) -> bool:
    return isinstance(rows, Rows) and rows.one_sided


def _depths(found: Sequence[Rows | JointRows], count: int) -> Array:
    """(frames,): the largest violation of any one-sided row."""
    return np.column_stack([np.zeros(count), *(rows.residuals for rows in found if _is_one_sided(rows))]).max(axis=1)
