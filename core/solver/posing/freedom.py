"""How each joint of a limb may move, as the examples and the rig's own limits show it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ..channels.limits import Limits

_MARGIN = np.radians(40)  # how far an unpaired joint may leave the examples' range
_HINGE_PLAY = np.radians(12)  # how far a hinge may bend sideways beyond that range
_LEAST_BEND = np.radians(8)  # a straighter knee looks locked
_MOST_BEND = np.radians(160)
_MOVES = np.radians(2)
_HINGE_SHARE = 0.7  # of a joint's variance, about one axis
_GIVE = 0.3  # of the liveliest joint's: how readily a joint that the examples hardly move still gives
_PAIRED_GIVE = 0.6
_GIRDLE_GIVE = 0.2
_FREE = 10.0  # radians: no bound


@dataclass(frozen=True, eq=False)
class Freedom:
    """A joint's turn from `neutral`, as a rotation vector along `axes`, stays between `low` and `high`."""

    neutral: Array  # (3, 3)
    axes: Array  # (3, 3), as columns. A hinge turns about the first
    give: Array  # (3,)
    low: Array  # (3,)
    high: Array  # (3,)
    folds: tuple[float, float, float] = (0, 0, 0)  # the way that a hinge bends
    is_habit: bool = True  # the bounds are only what the examples show, not what the rig allows


FIXED = Freedom(rot.IDENTITY, rot.IDENTITY, np.zeros(3), np.full(3, -_FREE), np.full(3, _FREE))


@dataclass(frozen=True, eq=False)
class Habit:
    """One joint in the examples."""

    neutral: Array  # (3, 3), in its parent's frame
    turns: Array  # (rows, 3): rotation vectors from that
    upper: Array | None  # the way to it from the joint above; None at a limb's base and along a spine
    lower: Array  # the way on, in its own frame
    paired: bool
    led: bool  # it is paired, or on the way to a lone paired hand or foot
    limits: Limits | None
    knee_axis: Array | None  # of a biped's knee: it bends about this if nothing shows otherwise


def freedoms(habits: list[Habit], has_examples: bool) -> list[Freedom]:
    liveliest = max(float(np.sqrt(habit.turns.var(axis=0).sum())) for habit in habits)
    found = [_freedom(habit, max(liveliest, np.radians(10)), has_examples) for habit in habits]
    if sum(habit.paired for habit in habits) > 1:
        # The animator has said where the limb starts, and what is above that only helps out.
        first = [habit.paired for habit in habits].index(True)
        found[:first] = [replace(own, give=own.give * _GIRDLE_GIVE) for own in found[:first]]
    return found


def _freedom(habit: Habit, liveliest: float, has_examples: bool) -> Freedom:
    if habit.limits is not None:
        return _limited(habit, habit.limits)
    variances, principal = np.linalg.eigh(np.cov(habit.turns.T, bias=True).reshape(3, 3))
    bone, main = rot.unit(habit.lower), principal[:, -1]
    moves = variances[-1] > _MOVES**2
    is_hinge = is_rod = is_guess = False
    if habit.upper is not None:
        upper = habit.neutral.T @ rot.unit(habit.upper)
        normal = rot.cross(upper, bone)
        is_hinge = moves and variances[-1] > _HINGE_SHARE * variances.sum() and abs(main @ bone) < 0.5
        if not moves and rot.length(normal) > np.sin(_LEAST_BEND):
            is_hinge, main = True, rot.unit(normal)
        elif not moves and habit.knee_axis is not None:
            is_hinge = is_guess = True
            main = habit.knee_axis
        # A twist bone: the second half of a straight bone.
        swings = rot.length(rot.cross(habit.turns, bone)).max() > 2 * _MOVES
        is_rod = not (habit.paired or is_hinge or swings) and rot.length(normal) < np.sin(_LEAST_BEND)
    along = bone - main * (main @ bone)
    along = rot.unit(along) if rot.length(along) > 0.1 else principal[:, 1]
    axes = np.stack([main, along, rot.cross(main, along)], axis=1)
    angles = habit.turns @ axes
    give = ((_PAIRED_GIVE if habit.paired else _GIVE) + angles.std(axis=0) / liveliest) * (not is_rod)
    margin = _FREE if habit.led or not has_examples else _MARGIN
    low, high = angles.min(axis=0) - margin, angles.max(axis=0) + margin
    fold = 0
    if is_hinge:
        give[1:] *= 0.15
        if has_examples:
            low[2], high[2] = angles[:, 2].min() - _HINGE_PLAY, angles[:, 2].max() + _HINGE_PLAY
        bend = np.arctan2(normal @ main, upper @ bone - (upper @ main) * (bone @ main))
        bends = bend + angles[:, 0]
        if is_guess or (bends.min() > -2 * _LEAST_BEND and bends.max() > -bends.min()):
            fold = 1
            low[0] = max(low[0], min(_LEAST_BEND, bends.min()) - bend)
            high[0] = min(high[0] + _MARGIN, max(_MOST_BEND, bends.max()) - bend)
        elif bends.max() < 2 * _LEAST_BEND:
            fold = -1
            low[0] = max(low[0] - _MARGIN, min(-_MOST_BEND, bends.min()) - bend)
            high[0] = min(high[0], max(-_LEAST_BEND, bends.max()) - bend)
    return Freedom(habit.neutral, axes, give, low, high, (fold, 0, 0))


def _limited(habit: Habit, limits: Limits) -> Freedom:
    """The rig says how this joint moves."""
    axes = limits.axes * np.sign(np.linalg.det(limits.axes))
    posed = rot.to_vector(habit.neutral @ rot.from_vector(habit.turns)) @ axes
    low = np.where(limits.locked, posed.min(axis=0), limits.low)
    high = np.where(limits.locked, posed.max(axis=0), limits.high)
    if habit.upper is not None and (free := np.flatnonzero(high - low > _MOVES)).size == 1:
        # A hinge still bends only the way that it is seen to.
        axis, upper, bone = free[0], rot.unit(habit.upper), rot.unit(habit.lower)
        straight = -np.arctan2(rot.cross(upper, bone) @ axes[:, axis], upper @ bone)
        if posed[:, axis].min() > straight - _MOVES and posed[:, axis].max() > straight + _MOVES:
            low[axis] = max(low[axis], min(straight + _LEAST_BEND, posed[:, axis].min()))
        elif posed[:, axis].max() < straight + _MOVES and posed[:, axis].min() < straight - _MOVES:
            high[axis] = min(high[axis], max(straight - _LEAST_BEND, posed[:, axis].max()))
    return Freedom(rot.IDENTITY, axes, ~limits.locked * (high - low > _MOVES) * 1.0, low, high, is_habit=False)
