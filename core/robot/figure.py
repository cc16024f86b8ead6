"""Grouping a robot's hinges into anatomical joints: three in a row are one hip or shoulder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.sides import side_of
from .linkage import Linkage
from .solids import Solid

# In the robot's size.
_MEET = 0.03  # the axes of one joint pass this near its centre
_ASIDE = 0.015  # a limb starts this far from the midline
_TWIG = 0.12  # a branch that reaches less far is not a fork in its limb
_MEET_ON_LIMB = 0.15  # or this near, as a share of the longest link of their chain
_TOES = 0.03  # of a leg's length: feet that reach this far behind the ankles, and less far ahead, are toes
_PARALLEL = 0.9  # the cosine between two axes that turn a limb the same way
_ALONG = 0.8  # that between a limb and an axis that only twists it
_HANGS = 0.4  # a leg drops by at least this share of its length
_REACHES = 0.25  # and ends within this share of its length of the lowest leg


@dataclass(frozen=True)
class Limb:
    joints: tuple[tuple[int, ...], ...]  # the links of each, from the hip or shoulder out
    side: int

    @property
    def links(self) -> list[int]:
        return [link for joint in self.joints for link in joint]


@dataclass(frozen=True, eq=False)
class RobotFigure:
    pivots: Array  # (links, 3): each slid along its axis, toward its joint's centre
    tails: Array  # (links, 3)
    ends_joint: Array  # (links,) bool
    legs: tuple[Limb, ...]
    arms: tuple[Limb, ...]
    left: Array  # (3,)

    def points(self, limb: Limb) -> Array:
        """Its joints, and then its tip."""
        return np.array([*self.pivots[[joint[-1] for joint in limb.joints]], self.tails[limb.links[-1]]])

    def length(self, limb: Limb) -> float:
        return float(rot.length(np.diff(self.points(limb), axis=0)).sum())


def read_figure(linkage: Linkage, solids: Sequence[Solid]) -> RobotFigure:
    tips = np.array([_tip(linkage, solids, link) for link in range(len(linkage))])
    size = max(float(np.ptp(np.vstack([linkage.pivots, tips]), axis=0).max()), 1e-6)
    pivots, tails, ends_joint = linkage.pivots.copy(), tips.copy(), np.arange(len(linkage)) == 0
    left, middle = _left(linkage.pivots[1:], size), linkage.pivots[1:].mean(axis=0)
    limbs: list[Limb] = []
    for run in _runs(linkage, tips, size):
        joints = _joints(linkage, run, tips[run[-1]], size)
        if forks := linkage.children[run[-1]]:
            tails[run[-1]] = linkage.pivots[forks].mean(axis=0)
        goal = tails[run[-1]].copy()
        for joint in joints[::-1]:
            last, centre = joint[-1], _centre(linkage, joint)[0]
            axis = linkage.axes[last]
            if len(joint) > 1 and abs(rot.unit(goal - centre) @ axis) > _ALONG:
                pivots[last] += axis * ((centre - pivots[last]) @ axis)
            tails[list(joint)], ends_joint[last], goal = goal, True, pivots[last]
        aside = (linkage.pivots[run].mean(axis=0) - middle) @ left
        on_limb = any(linkage.carries[run[0], limb.links[0]] for limb in limbs)
        reach = rot.length(tails[run[-1]] - linkage.pivots[run[0]])
        if len(run) > 1 and abs(aside) > _ASIDE * size and reach > _TWIG * size and not on_limb:
            limbs.append(Limb(_from_hip(joints, pivots, tails), int(np.sign(aside))))
            ends_joint[list(limbs[-1].joints[0][:-1])] = False
    figure = RobotFigure(pivots, tails, ends_joint, (), (), left)
    legs = _legs(figure, limbs)
    if _faces_backward(figure, legs, linkage.names):
        left, limbs = -left, [replace(limb, side=-limb.side) for limb in limbs]
        legs = _legs(figure, limbs)
    return RobotFigure(pivots, tails, ends_joint, legs, tuple(limb for limb in limbs if limb not in legs), left)


def _tip(linkage: Linkage, solids: Sequence[Solid], link: int) -> Array:
    """The middle of what lies farthest from its pivot. With no shapes, it carries on as the link before."""
    pivot, balls = linkage.pivots[link], [solid.balls[0] for solid in solids if solid.link == link]
    if not balls:
        return pivot + (pivot - linkage.pivots[linkage.parents[link]]) * (link > 0) / 2
    distances = rot.length((points := np.vstack(balls)) - pivot)
    far = points[distances >= 0.85 * distances.max()]
    return (far.min(axis=0) + far.max(axis=0)) / 2


def _left(points: Array, size: float) -> Array:
    """The left axis: +Y, as in ROS, unless the robot is symmetric only across X."""

    def lopsidedness(axis: Array) -> float:
        mirrored = points - 2 * np.outer((points - points.mean(axis=0)) @ axis, axis)
        return float(rot.length(mirrored[:, None] - points).min(axis=1).mean())

    x, y, _ = np.eye(3)
    return x if lopsidedness(y) > lopsidedness(x) + _ASIDE * size else y


def _runs(linkage: Linkage, tips: Array, size: float) -> list[list[int]]:
    """The chains of links between forks."""
    reaches = [
        rot.length(tips[below] - pivot).max() for below, pivot in zip(linkage.carries.T, linkage.pivots, strict=True)
    ]
    runs = [[link] for link in linkage.children[0]]
    for run in runs:
        while children := linkage.children[run[-1]]:
            onward = [child for child in children if len(children) == 1 or reaches[child] > _TWIG * size]
            runs += [[child] for child in children if [child] != onward]
            if len(onward) != 1:
                break
            run += onward
    return runs


def _centre(linkage: Linkage, links: Sequence[int]) -> tuple[Array, float]:
    """The point nearest these links' axes, and how far it is from them."""
    axes, pivots = linkage.axes[list(links)], linkage.pivots[list(links)]
    across = np.eye(3) - axes[:, None] * axes[..., None]
    pull = across + 1e-4 * np.eye(3)
    centre = np.linalg.solve(pull.sum(axis=0), rot.rotate(pull, pivots).sum(axis=0))
    return centre, float(np.sqrt(np.square(rot.rotate(across, centre - pivots)).sum(axis=1).mean()))


def _joints(linkage: Linkage, run: list[int], tip: Array, size: float) -> tuple[tuple[int, ...], ...]:
    """The fewest groups of hinges whose axes meet. Among those, the most ball joints, and then the tightest."""
    longest = rot.length(np.diff(np.vstack([linkage.pivots[run], tip]), axis=0)).max()
    near = max(_MEET * size, _MEET_ON_LIMB * longest)

    @cache
    def best(start: int) -> tuple[Array, tuple[tuple[int, ...], ...]]:
        options = []
        for stop in range(start + 1, min(start + 3, len(run)) + 1):
            links = tuple(run[start:stop])
            crossed = all(abs(first @ second) < _PARALLEL for first, second in pairwise(linkage.axes[list(links)]))
            meets = crossed and not linkage.slides[list(links)].any() and _centre(linkage, links)[1] < near
            if len(links) == 1 or meets:
                costs, others = best(stop) if stop < len(run) else (np.zeros(3), ())
                spread = rot.length(linkage.pivots[links[-1]] - linkage.pivots[links[0]])
                options.append((costs + np.array([1, -(len(links) ** 2), spread]), (links, *others)))
        return min(options, key=lambda option: option[0].tolist())

    for start in reversed(range(len(run))):  # from the end, so that a long chain needs no deep recursion
        best(start)
    return best(0)[1]


def _from_hip(joints: tuple[tuple[int, ...], ...], pivots: Array, tails: Array) -> tuple[tuple[int, ...], ...]:
    """The knee or elbow lies between the two longest links. A collar or a coxa before them is part of the hip."""
    lasts = [joint[-1] for joint in joints]
    lengths = rot.length(tails[lasts] - pivots[lasts])
    knee = 1 + int(np.minimum(lengths[:-1], lengths[1:]).argmax()) if len(joints) > 2 else 1
    return (sum(joints[:knee], ()), *joints[knee:])


def _legs(figure: RobotFigure, limbs: list[Limb]) -> tuple[Limb, ...]:
    """The limbs that reach lowest when they hang. Where none hangs, the robot lies flat on them all."""
    lengths = np.array([figure.length(limb) for limb in limbs])
    hips, tips = (np.array([figure.points(limb)[end, 2] for limb in limbs]) for end in (0, -1))
    if not (hips - tips > _HANGS * lengths).any():
        return tuple(limbs)
    lows = hips - lengths
    return tuple(limb for limb, is_low in zip(limbs, lows < lows.min() + _REACHES * lengths, strict=True) if is_low)


def _faces_backward(figure: RobotFigure, legs: Sequence[Limb], names: Sequence[str]) -> bool:
    """Whether a biped faces against the usual axis, by its legs' names or else by its toes."""
    if len(legs) != 2:
        return False
    if abs(agreement := sum(side_of(names[leg.links[0]]) * leg.side for leg in legs)) == 2:
        return agreement < 0
    if len(legs[0].joints) < 3:
        return False
    ankle, toe = figure.points(legs[0])[-2:]
    return bool((toe - ankle) @ rot.cross(figure.left, np.eye(3)[2]) < -_TOES * figure.length(legs[0]))
