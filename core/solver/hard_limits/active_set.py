"""One Gauss-Newton step of a robot, inside its bounds.

A robot has fewer unknowns than residuals, so the step solves the normal equations (JᵀJ + D) step = Jᵀr. Bounds and
one-sided rows use an active set: those that the step violates are added, and it is solved again.
"""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array

_ACTIVE_SETS = 12
_USUAL_SETS = 3  # the active set can cycle, so after this many the cheapest solution so far is kept
_RELEASES = 6  # after this many, a joint at its bound is not released
_STIFF = 1e11  # a bound's weight, far above any term's


def bounded_step(
    goals: Array, residuals: Array, precision: Array, pull: Array, limits: Array, depths: Array, low: Array, high: Array
) -> Array:
    """For each frame, the x from `low` to `high` that minimises

        |residuals - goals x|² + precision·x² - 2 pull·x + Σ max(depths - limits x, 0)².

    `goals` and `limits` are (frames, rows, unknowns). A joint that no goal depends on, such as an unpaired finger's,
    is passive. Where those outnumber the limits they are eliminated, so that the cost grows only linearly with them.
    """
    is_passive = ~goals.any(axis=(0, 1))
    if is_passive.sum() <= limits.shape[1]:
        pull = pull + (residuals[:, None] @ goals)[:, 0]
        return _minimum(goals.swapaxes(1, 2) @ goals, precision, pull, limits, depths, low, high)
    order, goals = np.argsort(is_passive, kind="stable"), goals.compress(~is_passive, axis=2)
    precision, pull, limits, low, high = (part.take(order, axis=-1) for part in (precision, pull, limits, low, high))
    pull[:, : goals.shape[2]] += (residuals[:, None] @ goals)[:, 0]
    return _minimum(goals.swapaxes(1, 2) @ goals, precision, pull, limits, depths, low, high).take(order.argsort(), 1)


def _minimum(
    system: Array, precision: Array, pull: Array, limits: Array, depths: Array, low: Array, high: Array
) -> Array:
    """`system` is JᵀJ of the goals, for the unknowns that are not passive. Those come first."""
    best, least, some = np.zeros(pull.shape), np.full(len(pull), np.inf), np.arange(len(pull))
    pressed, stopped = depths > 0, (high < 1e-7) * (pull > 0) * 1 - (low > -1e-7) * (pull < 0)
    for attempt in range(_ACTIVE_SETS):
        stiffness = _STIFF * (stopped != 0)
        wanted = pull + stiffness * np.where(stopped > 0, high, low)
        step = _solved(system, precision + stiffness, wanted, limits * pressed[..., None], depths * pressed)
        presses, stops = depths > _times(limits, step), (step > high) * 1 - (step < low)
        if attempt >= _RELEASES:
            stops = np.where(stopped, stopped, stops)
        has_changed = (presses != pressed).any(axis=1) | (stops != stopped).any(axis=1)
        held, is_best = np.clip(step, low, high), ~has_changed
        if attempt >= _USUAL_SETS:
            misses, driven = np.maximum(depths - _times(limits, held), 0), held[:, : system.shape[1]]
            costs = (_times(system, driven) * driven).sum(axis=1) + (misses**2).sum(axis=1)
            costs += ((precision * held - 2 * pull) * held).sum(axis=1)
            is_best, least[some] = costs < least[some], np.minimum(least[some], costs)
        best[some[is_best]] = held[is_best]
        if not has_changed.any():
            break
        some, pressed, stopped, system, precision, pull, limits, depths, low, high = (
            values[has_changed] for values in (some, presses, stops, system, precision, pull, limits, depths, low, high)
        )
    return best


def _solved(system: Array, diagonal: Array, pull: Array, rows: Array, depths: Array) -> Array:
    """x in (system + diagonal + rowsᵀ rows) x = pull + rowsᵀ depths. `system` leaves out the last, passive unknowns."""
    count = system.shape[1]
    driven, passive = rows[..., :count], rows[..., count:]
    firm, unpressed = driven, pull[:, count:] / diagonal[:, count:]
    if passive.size:
        # By the Woodbury identity, passive joints only make the rows more compliant.
        yielding = passive / diagonal[:, None, count:]
        compliance = yielding @ passive.swapaxes(1, 2) + np.eye(rows.shape[1])
        softened = np.linalg.solve(compliance, np.dstack([driven, depths - _times(passive, unpressed)]))
        firm, depths = softened[..., :-1], softened[..., -1]
    matrix = system + driven.swapaxes(1, 2) @ firm
    matrix.reshape(len(matrix), -1)[:, :: count + 1] += diagonal[:, :count]
    step = np.linalg.solve(matrix, (pull[:, :count] + (depths[:, None] @ driven)[:, 0])[..., None])[..., 0]
    if passive.size:
        unpressed += ((depths - _times(firm, step))[:, None] @ yielding)[:, 0]
    return np.hstack([step, unpressed])


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]
