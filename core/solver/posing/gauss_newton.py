"""Damped Gauss-Newton on all the frames of a block at once. It sums whatever terms it is given.

There are fewer residuals than angles, so each step is solved among the residuals:
step = C Jᵀ (J C Jᵀ + I)⁻¹ r, where C is the inverse of the terms on the joints' own angles.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import gaussian_reach, soften
from ...steps import Steps
from .. import weights
from ..terms.term import JointRows, Rows, State, Term
from .body import PosableBody
from .pose import Pose

# One for each round, and always as many, so that neighbouring frames get the same treatment. The first are smoothed
# widely, so that frames agree on which way a limb gives. The last are not, so that contacts are met exactly.
_SMOOTHING_SECONDS = (0.08, 0.06, 0.04, 0.03, 0.025, 0.0, 0.0)
_LONGEST_STEPS = (0.7, 0.7, 0.5, 0.4, 0.3, 0.2, 0.1)  # radians
_DAMPING = 0.7  # against the prior
_STRAIN_DAMPING = 3  # a joint is also damped by its load, or a limb that cannot reach would thrash
_PRESSED = 0.8  # of that where the load presses, since a straight leg must be free to buckle
# A residual widens its own tolerance by this share of itself, so that no goal out of reach rules. The floor and the
# skin can always be cleared, and give way less.
_DOUBT, _ONE_SIDED_DOUBT = 0.15, 0.03
_ONSET = 0.004  # in leg lengths: the depth at which a one-sided row holds in full


def margin(fps: float) -> int:
    """How many frames to each side a frame's result depends on."""
    return sum(gaussian_reach(seconds * fps) for seconds in _SMOOTHING_SECONDS)


def minimise(
    body: PosableBody, pose: Pose, terms: Sequence[Term], fps: float, guess: Array | None = None
) -> Steps[Array]:
    """Move the pose to where the terms balance. Returns the unknowns, which can be the next frame's `guess`.

    They are (frames, 1 + joints, 3): the root's shift in leg lengths, then each joint's rotation about its own axes.
    """
    start = pose.cut(slice(None))
    unknowns = np.zeros((len(pose), len(body.tree.joints) + 1, 3), np.float32) if guess is None else guess
    if guess is not None:
        apply(body, pose, start, unknowns)
    pushing: Array | float = 0.0
    strain = np.zeros(unknowns.shape, np.float32)
    for seconds, longest in zip(_SMOOTHING_SECONDS, _LONGEST_STEPS, strict=True):
        state = State(body, pose, unknowns[:, 1:])
        rows = [term.rows(state) for term in terms]
        yield None
        step, pushing, strain = _step(state, unknowns, rows, pushing, strain)
        unknowns = unknowns + step / np.sqrt(1 + rot.dot(step, step) / np.float32(longest**2))[..., None]
        if len(pose) > 1:
            unknowns = soften(unknowns, seconds * fps)
        yield None
        apply(body, pose, start, unknowns)
    return unknowns


def apply(body: PosableBody, pose: Pose, start: Pose, unknowns: Array) -> None:
    steps = rot.from_vector(rot.rotate(body.ranges.axes, np.asfortranarray(unknowns[:, 1:])))
    pose.local[:, :-1] = rot.compose(start.local[:, :-1], steps)
    pose.offsets[:, body.hips] = start.offsets[:, body.hips] + unknowns[:, 0] * np.float32(body.anatomy.leg_length)
    pose.update()


def _step(
    state: State, unknowns: Array, found: list[Rows | JointRows], pushing: Array | float, strain: Array
) -> tuple[Array, Array, Array]:
    """`pushing` marks the one-sided rows that held something up in the round before, which still count."""
    count, give = len(unknowns), np.vstack([np.full((1, 3), weights.ROOT_SHIFT, np.float32), state.body.ranges.give])
    precision = np.float32(_DAMPING) / np.square(np.maximum(give, 1e-6)) + np.float32(_STRAIN_DAMPING) * strain
    strain = np.zeros((count, strain[0].size), np.float32)
    pull = np.zeros_like(precision)
    for own in (own for own in found if isinstance(own, JointRows)):
        precision[:, 1:] += np.square(own.weights)
        pull[:, 1:] += np.square(own.weights) * own.residuals
    drift, spread = (pull / precision).reshape(count, -1), ((give > 0) / np.sqrt(precision)).reshape(count, -1)

    table = _Table(state, [own for own in found if isinstance(own, Rows)])
    onset = np.clip(table.residuals / np.float32(_ONSET), 0, 1)
    active = table.weights * np.where(table.one_sided, np.maximum(onset, pushing), 1)
    active = active / np.sqrt(
        1 + np.square(np.where(table.one_sided, _ONE_SIDED_DOUBT, _DOUBT).astype(np.float32) * table.residuals * active)
    )
    # Rows that do not count on a frame change nothing there, and are left out.
    chosen = np.argsort(active == 0, axis=1, kind="stable")[:, : np.count_nonzero(active, axis=1).max()]
    forces = np.zeros_like(active)
    if chosen.size:
        frames = np.arange(count)[:, None]
        matrix, reach, columns = table.jacobian(chosen, spread.any(axis=0))
        scales = active[frames, chosen]
        misses = scales * (table.residuals[frames, chosen] - (matrix @ drift[:, columns, None])[..., 0])
        matrix *= spread[:, None, columns]
        system = (matrix @ matrix.swapaxes(1, 2)) * scales[:, :, None] * scales[:, None, :]
        system.reshape(count, -1)[:, :: len(chosen[0]) + 1] += 1
        forces[frames, chosen] = solved = np.linalg.solve(system, misses[..., None])[..., 0]
        drift[:, columns] += spread[:, columns] * ((solved * scales)[:, None] @ matrix)[:, 0]
        strain[:, columns] = table.loads(chosen, solved * scales, reach, columns)
    return drift.reshape(unknowns.shape), np.clip(forces * np.float32(20), 0, 1), strain.reshape(unknowns.shape)


class _Table:
    """All the terms' rows side by side, with lengths in leg lengths."""

    def __init__(self, state: State, found: list[Rows]) -> None:
        self._state, length = state, np.float32(state.body.anatomy.leg_length)
        count, total = len(state.pose), sum(rows.residuals.shape[1] for rows in found)
        self.residuals, self.weights, self._shares = np.empty((3, count, total), np.float32)
        self._joints, self._bases = np.empty((2, count, total), np.intp)
        self._directions, self._points = np.zeros((2, count, total, 3), np.float32)
        self.one_sided, self._linear = np.zeros((2, total), bool)
        at = 0
        for rows in found:
            own = slice(at, at := at + rows.residuals.shape[1])
            self.residuals[:, own], self.weights[:, own] = rows.residuals, rows.weights
            self._joints[:, own], self._bases[:, own], self._shares[:, own] = rows.joints, rows.bases, rows.base_shares
            self._directions[:, own], self.one_sided[own] = rows.directions, rows.one_sided
            if rows.points is not None:
                self._points[:, own], self._linear[own] = rows.points / length, True
                self.residuals[:, own] /= length

    def jacobian(self, chosen: Array, free: Array) -> tuple[Array, Array, Array]:
        """(frames, chosen rows, columns), how far each column bears on each row, and the columns' unknowns.

        A row is a wrench and an unknown a twist, so all their products are one matrix product.
        """
        body, pose = self._state.body, self._state.pose
        count, frames = len(pose), np.arange(len(pose))[:, None]
        joints, bases = self._joints[frames, chosen], self._bases[frames, chosen]
        moves = np.zeros((len(body.carries) + 1, len(body.carries)), np.float32)  # ROOT_ONLY, then GROUND, at the end
        moves[:-2, 1:], moves[:-2, 0], moves[-2, 0] = body.carries[:-1], body.carries[:-1, body.hips], 1
        columns = np.flatnonzero(
            free & moves[np.bincount(joints.ravel() % len(moves), minlength=len(moves)) > 0].any(axis=0).repeat(3)
        )
        directions, linear = self._directions[frames, chosen], self._linear[chosen][..., None]
        wrenches = np.concatenate(
            [np.where(linear, rot.cross(self._points[frames, chosen], directions), directions), directions * linear],
            axis=2,
        )
        turning = columns[columns >= 3]
        owners, axes = turning // 3 - 1, body.ranges.axes[turning // 3 - 1, :, turning % 3]
        spins = rot.rotate(pose.rotations[:, owners], axes)
        twists = np.zeros((count, 6, len(columns)), np.float32)
        shifts = len(columns) - len(turning)
        twists[:, 3:, :shifts] = rot.IDENTITY[:, :shifts]
        twists[:, :3, shifts:] = spins.swapaxes(1, 2)
        twists[:, 3:, shifts:] = rot.cross(
            pose.points[:, owners] / np.float32(body.anatomy.leg_length), spins
        ).swapaxes(1, 2)
        reaches = moves[:, columns // 3]
        masks = reaches[bases]
        masks *= -self._shares[frames, chosen][..., None]
        masks += reaches[joints]
        return masks * (wrenches @ twists), masks, columns

    def loads(self, chosen: Array, forces: Array, reach: Array, columns: Array) -> Array:
        """(frames, columns): how hard the forces pull from each joint or press on it, times their distance."""
        pose, frames = self._state.pose, np.arange(len(chosen))[:, None]
        pulls = self._directions[frames, chosen] * (forces * self._linear[chosen])[..., None]
        sums = (
            np.concatenate([pulls, rot.dot(pulls, self._points[frames, chosen])[..., None]], axis=2).swapaxes(1, 2)
            @ reach
        )
        joints = pose.points[:, columns // 3 - 1].swapaxes(1, 2) / np.float32(self._state.body.anatomy.leg_length)
        tension = sums[:, 3] - (sums[:, :3] * joints).sum(axis=1)
        return np.maximum(tension, -np.float32(_PRESSED) * tension) * (columns >= 3)
