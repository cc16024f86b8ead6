"""Damped Gauss-Newton on all the frames of a block at once. It sums whatever terms it is given.

There are fewer residuals than angles, so each step is solved among the residuals:
step = C Jᵀ (J C Jᵀ + I)⁻¹ r, where C is the inverse of the terms on the joints' own angles.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import gaussian_reach, lerp, soften
from ...steps import Steps
from .. import weights
from ..terms.term import JointRows, Rows, State, Term
from .body import PosableBody
from .jacobian import RowTable
from .pose import Pose

# Each round's smoothing in seconds, its longest step in radians, and its damping against the prior. There are always
# as many, so that neighbouring frames get the same treatment. The first are smoothed widely, so that frames agree on
# which way a limb gives. The last hardly feel the prior, or it would pull a tail through a floor that it just clears.
_ROUNDS = ((0.08, 0.7, 0.5), (0.06, 0.7, 0.7), (0.04, 0.5, 1.2), (0.03, 0.4, 3), (0.026, 0.25, 8), (0, 0.1, 16))
_NEAR_ROUNDS = ((0, 0.5, 1.2), (0, 0.25, 6))
_STRAIN_DAMPING = 3  # a joint is also damped by its load, or a limb that cannot reach would thrash
_PRESSED = 0.7  # of that where the load presses, since a straight leg must be free to buckle
# A residual widens its own tolerance by this share of itself, so that no goal out of reach rules. The floor and the
# skin can always be cleared, and give way less.
DOUBT, _ONE_SIDED_DOUBT = 0.15, 0.03
_PUSHES = 20  # a one-sided row with a force of one over this counts in full
_SPACING = 2.6  # times a round's smoothing: how far apart the frames that it solves may be
_FRAMES_AT_ONCE = 64  # their matrices fit in the processor's cache
_ONSET = 0.004  # in leg lengths: the depth at which a one-sided row holds in full


def _spacing(seconds: float, fps: float) -> int:
    """A round that is smoothed over some frames need not be solved on each of them."""
    return max(1, int(_SPACING * seconds * fps))


def _reach(seconds: float, fps: float) -> int:
    return gaussian_reach(seconds * fps) + _spacing(seconds, fps) - 1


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
    """The pose at which the terms balance and the unknowns that lead to it, from a guess at those.

    They are (frames, 1 + joints, 3): the root's shift in leg lengths, then each joint's rotation about its own axes.
    `rows` number the frames in their clip, so that any window of it is solved alike. A guess that `is_near`, as the
    frame before is, needs only two rounds. Only the `wanted` frames come out right: each round leaves out
    those that can no longer reach them.
    """
    (first, stop, _), reach = wanted.indices(len(pose)), margin(fps)
    pushing, strain = np.zeros((len(pose), 1), np.float32), 0 * unknowns[..., 0]
    for seconds, longest, damping in _NEAR_ROUNDS if is_near else _ROUNDS:
        solved = rows % _spacing(seconds, fps) == 0
        solved[[0, -1]] = True
        solved[: max(0, first - reach)] = solved[stop + reach :] = False
        reach, frames = reach - _reach(seconds, fps), np.flatnonzero(solved)
        some = slice(frames[0], frames[-1] + 1) if frames[-1] - frames[0] < len(frames) else frames
        posed = moved(body, pose, unknowns, some) if unknowns.any() else pose.cut(some)
        state = State(body, posed, unknowns[some, 1:], some)
        yield None
        found = [term.rows(state) for term in terms]
        outcome = yield from _step(state, found, pushing[some], strain[some], damping)
        step, pushing, strain = between(frames, len(pose), *outcome)
        unknowns = unknowns + step / np.sqrt(1 + rot.dot(step, step) / longest**2)[..., None]
        if len(pose) > 1:
            unknowns = soften(unknowns, seconds * fps)
    yield None
    return moved(body, pose, unknowns), unknowns


def moved(body: PosableBody, start: Pose, unknowns: Array, frames: slice | Array = slice(None)) -> Pose:
    pose, unknowns = start.cut(frames), unknowns[frames]
    steps = rot.from_vector(rot.rotate(body.ranges.axes, np.asfortranarray(unknowns[:, 1:])))
    pose.local[:, :-1] = rot.compose(pose.local[:, :-1], steps)
    pose.offsets[:, body.hips] += unknowns[:, 0] * np.float32(body.anatomy.leg_length)
    pose.update()
    return pose


def _step(
    state: State, found: list[Rows | JointRows], pushed: Array, strained: Array, damping: float
) -> Steps[tuple[Array, Array, Array]]:
    """One step, with what the next round needs to know of it.

    That is which one-sided rows held something up (frames, rows), and the damping that each joint's load asks for.
    """
    give = np.vstack([np.full((1, 3), weights.ROOT_SHIFT, np.float32), state.body.ranges.give])
    precision = np.float32(damping) / np.square(np.maximum(give, 1e-6)) + strained[..., None]
    pull = np.zeros_like(precision)
    for own in (own for own in found if isinstance(own, JointRows)):
        precision[:, 1:] += np.square(own.weights)
        pull[:, 1:] += np.square(own.weights) * own.residuals
    spread = (give > 0) / np.sqrt(precision)

    table = RowTable(state, [own for own in found if isinstance(own, Rows)])
    onset = np.clip(table.residuals / np.float32(_ONSET), 0, 1)
    active = table.weights * np.where(table.one_sided, np.maximum(onset, pushed), 1)
    active = doubted(active, table.residuals, np.where(table.one_sided, _ONE_SIDED_DOUBT, DOUBT))
    step, pushing, strain = pull / precision, np.zeros_like(active), np.zeros_like(strained)
    for start in range(0, len(step), _FRAMES_AT_ONCE):
        yield None
        some = np.arange(start, min(start + _FRAMES_AT_ONCE, len(step)))
        # Rows that do not count on a frame change nothing there, and are left out.
        idle = active[some] == 0
        chosen, at = np.argsort(idle, axis=1, kind="stable")[:, : max(1, (~idle).sum(axis=1).max())], some[:, None]
        linear, scales = table.linearised(some, chosen), active[at, chosen]
        spreads, drift = (values[some].swapaxes(1, 2).take(linear.movers, 2) for values in (spread, step))
        matrix = linear.matrix(scales, spreads)
        drift = (drift / np.maximum(spreads, np.float32(1e-9))).reshape(len(some), -1, 1)
        system = matrix @ matrix.swapaxes(1, 2)
        system.reshape(len(some), -1)[:, :: chosen.shape[1] + 1] += 1
        forces = np.linalg.solve(system, (scales * table.residuals[at, chosen])[..., None] - matrix @ drift)[..., 0]
        step[at, linear.movers] += (spreads * (forces[:, None] @ matrix).reshape(spreads.shape)).swapaxes(1, 2)
        pushing[at, chosen], tension = np.clip(forces * np.float32(_PUSHES), 0, 1), linear.tension(forces * scales)
        strain[at, linear.movers[1:]] = _STRAIN_DAMPING * np.maximum(tension, -_PRESSED * tension)
    return step, pushing, strain


def doubted(scales: Array, residuals: Array, doubts: Array) -> Array:
    """The rows' weights, with each tolerance widened by that share of its residual."""
    return scales / np.sqrt(1 + np.square(doubts.astype(np.float32) * residuals * scales))


def between(frames: Array, count: int, *tables: Array) -> Sequence[Array]:
    """Tables that have a row for each of these frames, on all frames, with straight lines between."""
    if len(frames) == count:
        return tables
    places = np.interp(np.arange(count), frames, np.arange(len(frames)))
    before, shares = places.astype(int), (places % 1).astype(np.float32)
    after = np.minimum(before + 1, len(frames) - 1)
    return [lerp(values[before], values[after], shares.reshape(-1, *(1,) * (values.ndim - 1))) for values in tables]
