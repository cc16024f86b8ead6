"""A pose in which a robot stands, and the way that each knee and elbow bends."""

from __future__ import annotations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from .figure import Limb, RobotFigure
from .linkage import Linkage

_DOWN = np.array([0.0, 0, -1])
_BENT = np.radians(8)  # a limb that is drawn bent this far shows which way it goes
_STANDS = np.radians(40)  # a beast's leg that is bent this far needs no other stance
_LOPSIDED = np.radians(30)  # a range whose middle is this far from straight shows which way the joint bends
_PERSON, _BEAST = np.radians(7), np.radians(75)  # how far the knees are bent in a stance that is made
_STRAIGHTEST_PERSON, _STRAIGHTEST_BEAST = np.radians(2), np.radians(15)
_FOLDED = np.radians(175)
_ARM_OUT = 0.3  # the slope of a hanging arm, which clears the hips
_SPRAWL = 0.9  # that of a leg that starts out sideways
_ROUNDS = 40


def find_stance(linkage: Linkage, figure: RobotFigure, is_keyframe: bool) -> tuple[Array, Array]:
    """The joints' standing values, and their `Robot.folds`. The linkage rests in its keyframe or its zero pose.

    A humanoid stands straight with hanging arms, like the people whose motion it will play.
    """
    values, folds = linkage.rest.copy(), np.tile([-np.inf, np.inf], (len(linkage), 1))
    forward, is_biped = rot.cross(figure.left, -_DOWN), len(figure.legs) == 2
    is_person = is_biped
    for limb in (*figure.legs, *figure.arms):
        is_leg, (hip, knee, ankle, *_) = limb in figure.legs, [*figure.points(limb), figure.points(limb)[-1]]
        if (hinge := _middle_hinge(linkage, limb, ankle - knee)) is None:
            continue
        axis = linkage.axes[hinge]
        upper, lower = (bone - axis * (bone @ axis) for bone in (knee - hip, ankle - knee))
        bend = float(np.arctan2(rot.cross(upper, lower) @ axis, upper @ lower))
        hangs = rot.unit(ankle - hip) @ _DOWN > 0.5
        # The default direction of the shin's swing: back on a biped, forward on a quadruped, and down on a sprawling
        # leg.
        usual = (-forward if is_biped else forward) if is_leg and hangs else _DOWN if is_leg else forward
        swing = float(np.copysign(1, rot.cross(axis, upper) @ usual))
        way = _way(linkage, hinge, bend, is_keyframe) or swing
        is_person &= not is_leg or (way == swing and len(limb.joints) > 2)
        straight, least = linkage.rest[hinge] - bend, _STRAIGHTEST_PERSON if is_person else _STRAIGHTEST_BEAST
        fold = np.sort(straight + way * np.array([least, _FOLDED]))
        if max(fold[0], linkage.low[hinge]) + _STANDS < min(fold[1], linkage.high[hinge]):
            folds[hinge] = fold
        stands = is_keyframe or (hangs and abs(bend) > _STANDS and _is_well_inside(linkage, hinge))
        if not is_person and (stands or not is_leg):
            continue
        values[hinge] = np.clip(
            straight + way * (_PERSON if is_person else _BEAST), linkage.low[hinge], linkage.high[hinge]
        )
        outward = rot.unit((ankle - hip) * (1, 1, 0)) * _SPRAWL * (not hangs)
        if is_leg and hangs:  # a leg that is built outboard of its hip stays there
            outward = figure.left * ((ankle - hip) @ figure.left) / ((ankle - hip) @ _DOWN) * (1 if is_person else 1.25)
        toward = rot.unit(_DOWN + (outward if is_leg else _ARM_OUT * limb.side * figure.left))
        values = _aimed(linkage, figure, limb, values, toward, is_leg)
    return linkage.coupled(np.clip(values, linkage.low, linkage.high)), folds


def _middle_hinge(linkage: Linkage, limb: Limb, lower: Array) -> int | None:
    """The knee or the elbow: the hinge of the second joint that lies most across the limb."""
    hinges = [link for joint in limb.joints[1:2] for link in joint if not linkage.slides[link]]
    hinge = min(hinges, key=lambda link: abs(linkage.axes[link] @ lower), default=None)
    return hinge if hinge is not None and abs(linkage.axes[hinge] @ rot.unit(lower)) < 0.7 else None


def _is_well_inside(linkage: Linkage, hinge: int) -> bool:
    return bool(linkage.low[hinge] + _BENT < linkage.rest[hinge] < linkage.high[hinge] - _BENT)


def _way(linkage: Linkage, hinge: int, bend: float, is_keyframe: bool) -> float:
    """The sign of the hinge's bend, from the keyframe, the range or the zero pose. 0 if they do not tell."""
    bounds = np.clip(np.array([linkage.low[hinge], linkage.high[hinge]]) - linkage.rest[hinge] + bend, -np.pi, np.pi)
    if abs(bounds.mean()) > _LOPSIDED and not (is_keyframe and abs(bend) > _STANDS):
        return float(np.sign(bounds.mean()))
    return float(np.sign(bend)) * (abs(bend) > _BENT)


def _aimed(linkage: Linkage, figure: RobotFigure, limb: Limb, values: Array, toward: Array, is_leg: bool) -> Array:
    """`values` with the hip solved by IK so that the limb points `toward`, and a foot kept level."""
    hip, knee, last = limb.joints[0][-1], limb.joints[1][-1], limb.links[-1]
    hips, ankles = list(limb.joints[0]), [link for joint in limb.joints[2:] for link in joint if is_leg]
    values = values.copy()
    for _ in range(_ROUNDS):
        rotations, points = (part[0] for part in linkage.posed(linkage.coupled(values)[None]))
        axes = rot.rotate(rotations, linkage.axes) * ~linkage.slides[:, None]
        span = points[knee] + rotations[knee] @ (figure.tails[knee] - linkage.pivots[knee]) - points[hip]
        span = rot.unit(span)
        for links, jacobian, gap in (
            (hips, rot.cross(axes[hips], span), toward - span),
            (ankles, axes[ankles], -rot.to_vector(rotations[last])),
        ):
            values[links] += np.linalg.solve(jacobian @ jacobian.T + 0.3 * np.eye(len(links)), jacobian @ gap) / 2
        values = np.clip(values, linkage.low, linkage.high)
    return values
