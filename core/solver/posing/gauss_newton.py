"""Damped Gauss-Newton on all the frames of a block at once. It sums whatever terms it is given.

There are fewer residuals than unknowns, so each step is solved in the dual form, step = C Jᵀ (J C Jᵀ + I)⁻¹ r. C is
diagonal: the inverse of the damping plus the terms on joint angles.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import ONE, ZERO, Array, has_any
from ...maths.filters import clamp, gaussian_reach, lerp, soften
from ...steps import Steps
from ..terms.term import JointRows, Rows, State, Term
from .body import PosableBody
from .jacobian import RowTable
from .pose import Pose

# Each round's smoothing in seconds, longest step in radians, and damping relative to the prior. The count is fixed, so
# that neighbouring frames are treated alike. Early rounds are smoothed widely, so that frames agree on which way a limb
# bends. In late rounds the damping outweighs the prior, which would otherwise pull a tail back into the floor.
_ROUNDS = ((0.08, 0.7, 0.5), (0.06, 0.7, 0.7), (0.04, 0.5, 1.2), (0.03, 0.4, 3), (0.026, 0.25, 8), (0, 0.1, 16))
_NEAR_ROUNDS = ((0, 0.5, 1.2), (0, 0.25, 6))
_STRAIN_DAMPING = 3  # extra damping in proportion to a joint's load, or a limb that cannot reach would oscillate
_COMPRESSION_SHARE = 0.7  # the share of that under compression, since a straight leg must be free to buckle
# A robust loss: each tolerance is widened by this share of its residual, so that an unreachable goal does not dominate.
# The floor and collisions can always be satisfied, so they get less.
ROBUSTNESS, _ONE_SIDED_ROBUSTNESS = 0.15, 0.03
_ACTIVE_GAIN = 20  # a one-sided row stays fully active in the next round if its force exceeds 1 over this
_SPACING = 2.6  # times a round's smoothing: how far apart the frames that it solves may be
_FRAMES_AT_ONCE = 64  # their matrices fit in the processor's cache
_ONSET = 0.004  # in leg lengths: the depth at which a one-sided row holds in full


def _spacing(seconds: float, fps: float) -> int:
    """A round that is smoothed over some frames need not be solved on each of them."""
    return max(1, int(_SPACING * seconds * fps))


def _reach(seconds: float, fps: float) -> int:
    return gaussian_reach(seconds * fps) + _spacing(seconds, fps) - 1


@lru_cache(8)
def margin(fps: float) -> int:
    """How many frames to each side a frame's result depends on."""
    return sum(_reach(seconds, fps) for seconds, *_ in _ROUNDS)


def minimise(
    body: PosableBody,
    pose: Pose,
    terms: Sequence[Term],
    rows: Array,
    fps: float,
    unknowns: Array,
    wanted: slice = slice(None),
    is_near: bool = False,
) -> Steps[tuple[Pose, Array]]:
    """Minimise the terms, starting from `unknowns`. Returns the pose and the final unknowns.

    Unknowns are (frames, 1 + joints, 3): the root's shift in leg lengths, then each joint's rotation vector from
    `pose`, in the axes of its range. `rows` are the frames' numbers in their clip, so that any window gives the same
    result. A guess that `is_near`, such as the previous frame's, gets only two rounds. Only the `wanted` frames are
    valid, since each round skips the frames that can no longer affect them.
    """
    (first, stop, _), reach = wanted.indices(len(pose)), margin(fps)
    pushing, strain = np.zeros((len(pose), 1), np.float32), 0 * unknowns[..., 0]
    for seconds, longest, damping in _NEAR_ROUNDS if is_near else _ROUNDS:
        solved = rows % _spacing(seconds, fps) == 0
        solved[0] = solved[-1] = True
        solved[: max(0, first - reach)] = solved[stop + reach :] = False
        reach, frames = reach - _reach(seconds, fps), solved.nonzero()[0]
        some = slice(frames[0], frames[-1] + 1) if frames[-1] - frames[0] < len(frames) else frames
        posed = moved(body, pose, unknowns, some) if has_any(unknowns) else pose.cut(some)
        state = State(body, posed, unknowns[some, 1:], some)
        yield None
        found = [term.rows(state) for term in terms]
        outcome = yield from _step(state, found, pushing[some], strain[some], damping)
        step, pushing, strain = between(frames, len(pose), *outcome)
        unknowns = unknowns + step / np.sqrt(1 + rot.dot(step, step) / longest**2)[..., None]
        if seconds and len(pose) > 1:
            unknowns = soften(unknowns, seconds * fps)
    yield None
    return moved(body, pose, unknowns), unknowns


def moved(body: PosableBody, start: Pose, unknowns: Array, frames: slice | Array = slice(None)) -> Pose:
    """These frames of `start`, with the `unknowns` applied."""
    pose, unknowns = start.to_change(frames), unknowns[frames]
    steps = rot.from_vector(rot.rotate(body.ranges.axes, unknowns[:, 1:]))
    pose.local[:, :-1] = rot.compose(pose.local[:, :-1], steps)
    pose.offsets[:, body.hips] += unknowns[:, 0] * np.float32(body.anatomy.leg_length)
    return pose


def _step(
    state: State, found: list[Rows | JointRows], pushed: Array, strained: Array, damping: float
) -> Steps[tuple[Array, Array, Array]]:
    """One Gauss-Newton step (frames, 1 + joints, 3), and the values of `pushed` and `strained` for the next round.

    `pushed` (frames, rows) marks the one-sided rows that exerted a force, which stay active. `strained` (frames, 1 +
    joints) is the extra damping for each joint's load.
    """
    compliance = state.body.compliance
    precision = np.float32(damping) / np.square(np.maximum(compliance, 1e-6)) + strained[..., None]
    pull = np.zeros(precision.shape, np.float32)
    for term_rows in (term_rows for term_rows in found if isinstance(term_rows, JointRows)):
        squares = np.square(term_rows.weights)
        precision[:, 1:] += squares
        pull[:, 1:] += squares * term_rows.residuals
    spread = (compliance > ZERO) / np.sqrt(precision)

    table = RowTable(state, [term_rows for term_rows in found if isinstance(term_rows, Rows)])
    onset = np.maximum(clamp(table.residuals / np.float32(_ONSET), ~table.one_sided, ONE), pushed)
    active = table.weights * onset
    active = robust_weights(active, table.residuals, np.where(table.one_sided, _ONE_SIDED_ROBUSTNESS, ROBUSTNESS))
    step, pushing, strain = pull / precision, np.zeros_like(active), np.zeros_like(strained)
    # Rows with no weight on a frame are left out. A batch is as wide as its widest frame, so like frames go together.
    is_idle = active == ZERO
    counts = active.shape[1] - is_idle.sum(axis=1)
    order = counts.argsort(kind="stable")
    for start in range(0, len(step), _FRAMES_AT_ONCE):
        yield None
        some = order[start : start + _FRAMES_AT_ONCE]
        chosen = is_idle.take(some, 0).argsort(axis=1, kind="stable")[:, : max(1, counts[some[-1]])]
        cells = some[:, None] * active.shape[1] + chosen
        linear, scales = table.linearised(some, chosen), active.take(cells)
        spreads, drift = (values.take(some, 0).swapaxes(1, 2).take(linear.movers, 2) for values in (spread, step))
        matrix = linear.matrix(scales, spreads)
        drift = (drift / np.maximum(spreads, np.float32(1e-9))).reshape(len(some), -1, 1)
        system = matrix @ matrix.swapaxes(1, 2)
        system.reshape(len(some), -1)[:, :: chosen.shape[1] + 1] += ONE
        forces = np.linalg.solve(system, (scales * table.residuals.take(cells))[..., None] - matrix @ drift)[..., 0]
        at, tension = some[:, None], linear.tension(forces * scales)
        step[at, linear.movers] += (spreads * (forces[:, None] @ matrix).reshape(spreads.shape)).swapaxes(1, 2)
        pushing.put(cells, clamp(forces * np.float32(_ACTIVE_GAIN), ZERO, ONE))
        strain[at, linear.movers[1:]] = _STRAIN_DAMPING * np.maximum(tension, -_COMPRESSION_SHARE * tension)
    return step, pushing, strain


def robust_weights(scales: Array, residuals: Array, shares: Array) -> Array:
    """Weights for a robust loss: 1 / √(tolerance² + (share * residual)²), where `scales` are 1 / tolerance."""
    return scales / np.sqrt(1 + np.square(shares.astype(np.float32) * residuals * scales))


def between(frames: Array, count: int, *tables: Array) -> Sequence[Array]:
    """Interpolate linearly to all `count` frames from tables that have a row for each of `frames`."""
    if len(frames) == count:
        return tables
    places = np.interp(np.arange(count), frames, np.arange(len(frames)))
    before, shares = places.astype(int), (places % 1).astype(np.float32)
    after = np.minimum(before + 1, len(frames) - 1)
    return [
        lerp(values.take(before, 0), values.take(after, 0), shares.reshape(-1, *(1,) * (values.ndim - 1)))
        for values in tables
    ]
