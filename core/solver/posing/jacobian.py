"""The terms' rows in one table, and their Jacobian. Lengths here are in leg lengths."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ..terms.term import ROOT_ONLY, Rows, State
from .pose import GROUND

_CYCLIC = np.array([[1, 2, 0], [2, 0, 1]])


class RowTable:
    """The unknowns come in groups of three, called movers: the root's shift, then each joint's rotation."""

    def __init__(self, state: State, found: list[Rows], carries: Array | None = None) -> None:
        """`carries` is the ancestor table of the pose's tree. It defaults to the body's."""
        self._state, self._length = state, np.float32(state.body.anatomy.leg_length)
        count, total = len(state.pose), sum(rows.residuals.shape[1] for rows in found)
        self.residuals, self.weights, self._shares = np.zeros((3, count, total), np.float32)
        self._joints, self._bases = np.full((2, count, total), GROUND)
        self._directions, self._points = self._lines = np.zeros((2, 3, count, total), np.float32)
        self.one_sided, self._linear = np.zeros((2, total), bool)
        at, directions, points = 0, self._directions.transpose(1, 2, 0), self._points.transpose(1, 2, 0)
        for rows in found:
            columns = slice(at, at := at + rows.residuals.shape[1])
            self.residuals[:, columns], self.weights[:, columns] = rows.residuals, rows.weights
            self._joints[:, columns], directions[:, columns] = rows.joints, rows.directions
            if isinstance(rows.bases, np.ndarray) or rows.bases != GROUND:
                self._bases[:, columns], self._shares[:, columns] = rows.bases, rows.base_shares
            if rows.one_sided:
                self.one_sided[columns] = True
            if rows.points is not None:
                points[:, columns], self._linear[columns] = rows.points, True
        self._points /= self._length
        self.residuals /= np.where(self._linear, self._length, np.float32(1))
        self._moves = _moves(state.body.carries if carries is None else carries, state.body.hips)

    def by_joint_values(self, frames: slice, axes: Array, slides: Array) -> Array:
        """(frames, rows, 6 + links): a robot's Jacobian, for the root's shift and rotation and each link's joint."""
        pose = self._state.pose
        directions, points = (values[:, frames].transpose(1, 2, 0) for values in (self._directions, self._points))
        spins = rot.rotate(pose.rotations[frames, :-1], axes)
        spins = np.concatenate([np.broadcast_to(np.tile(rot.IDENTITY, (2, 1)), (len(spins), 6, 3)), spins], axis=1)
        movers = np.r_[0, 0, 0, 1, 1, 1, 1 + np.arange(len(axes))]
        pivots = pose.points[frames].take(np.maximum(movers - 1, 0), axis=1) / self._length
        shifts = np.r_[np.ones(3), np.zeros(3), slides / self._length].astype(np.float32)[:, None]
        twists = np.concatenate([spins * (shifts == 0), np.where(shifts, spins * shifts, rot.cross(pivots, spins))], 2)
        reach = _reach(self._moves[:, movers], self._joints[frames], self._bases[frames], self._shares[frames])
        wrenches = _wrenches(directions, points, self._linear[:, None])
        reach *= np.ascontiguousarray(wrenches) @ np.ascontiguousarray(twists.swapaxes(1, 2))
        return reach

    def linearised(self, frames: Array, chosen: Array) -> Linearised:
        """The Jacobian's factors on these `frames`, for the rows `chosen` (frames, n) on each."""
        at, pose, axes = frames[:, None] * len(self._linear) + chosen, self._state.pose, self._state.body.ranges.axes
        joints, bases, shares = (values.take(at) for values in (self._joints, self._bases, self._shares))
        directions, points = self._lines.reshape(2, 3, -1).take(at, axis=2).transpose(0, 2, 3, 1)
        used = np.zeros(len(self._moves), np.float32)
        used[joints] = used[bases] = used[ROOT_ONLY] = 1
        movers = (used @ self._moves).nonzero()[0]
        reach, owners = _reach(self._moves[:, movers], joints, bases, shares), movers[1:] - 1
        wrenches = _wrenches(directions, points, self._linear[chosen][..., None])
        # With the frames last, as the pose has them, each product runs along them.
        pivots = pose.points.T.take(frames, 2).take(owners, 1) / self._length
        turns = pose.rotations.T.take(frames, 3).take(owners, 2)
        twists = np.zeros((6, 3, len(movers), len(frames)), np.float32)
        twists[3:, :, 0] = rot.IDENTITY[..., None]
        spins = twists[:3, :, 1:] = np.einsum("jinf,njk->iknf", turns, axes[owners])
        ahead, behind = _CYCLIC  # the cross product of the pivots and the spins
        twists[3:, :, 1:] = pivots.take(ahead, 0)[:, None] * spins.take(behind, 0) - pivots.take(behind, 0)[
            :, None
        ] * spins.take(ahead, 0)
        twists, pivots = np.ascontiguousarray(twists.transpose(3, 0, 1, 2)), pivots.T
        return Linearised(movers, wrenches, twists, reach, points, pivots)


def _moves(carries: Array, hips: int) -> Array:
    """(joints + 2, movers): 1 where a mover moves a joint. The last two rows are for ROOT_ONLY and GROUND."""
    moves = np.zeros((len(carries) + 1, len(carries)), np.float32)
    moves[:-2, 1:], moves[:-2, 0], moves[-2, 0] = carries[:-1], carries[:-1, hips], 1
    return moves


def _reach(moves: Array, joints: Array, bases: Array, shares: Array) -> Array:
    """(frames, rows, movers): 1 where a mover moves the row's joint, less `shares` where it moves the row's base."""
    reach = moves.take(bases, axis=0)
    reach *= -shares[..., None]
    reach += moves.take(joints, axis=0)
    return reach


def _wrenches(directions: Array, points: Array, linear: Array) -> Array:
    return np.concatenate([np.where(linear, rot.cross(points, directions), directions), directions * linear], axis=2)


class Linearised:
    """The Jacobian in screw form: J[row, unknown] = reach * (the row's wrench · the unknown's twist)."""

    def __init__(
        self, movers: Array, wrenches: Array, twists: Array, reach: Array, points: Array, pivots: Array
    ) -> None:
        self.movers = movers  # the movers that affect any row
        self._wrenches, self._twists, self._reach, self._points, self._pivots = wrenches, twists, reach, points, pivots

    def matrix(self, row_scales: Array, column_scales: Array) -> Array:
        """(frames, rows, 3 × movers): the Jacobian, scaled by (frames, rows) and by (frames, 3, movers)."""
        count, rows = row_scales.shape
        twists = (self._twists * column_scales[:, None]).reshape(count, 6, -1)
        matrix = (self._wrenches * row_scales[..., None]) @ twists
        by_axis = matrix.reshape(count, rows, 3, -1)
        by_axis *= self._reach[:, :, None]
        return matrix

    def tension(self, forces: Array) -> Array:
        """(frames, movers - 1): each joint's load, Σ force · (point - pivot).

        Positive is tension, negative compression.
        """
        pulls = self._wrenches[..., 3:] * forces[..., None]
        sums = np.concatenate([pulls, rot.dot(pulls, self._points)[..., None]], axis=2).swapaxes(1, 2) @ self._reach
        return sums[:, 3, 1:] - rot.dot(sums[:, :3, 1:].swapaxes(1, 2), self._pivots)
