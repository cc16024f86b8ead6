"""How near a motion takes a robot to its limits. Lengths are in the robot's metres, and arrays are by frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import slope, smooth
from .robot import Robot
from .trajectory import Trajectory, footfalls, treadmill

_BEARS = 0.01  # metres: a shape this near the floor would bear weight
_STILL = 0.15  # leg lengths a second, of the centre of mass
_SWAY_SECONDS = 0.1
_AROUND = np.exp(2j * np.pi * np.arange(32) / 32)
_FRAMES_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Measures:
    beyond: Array  # (frames, links): how far each joint is outside its range, or from where its leader puts it
    speeds: Array  # (frames, links): of each joint since the frame before, per second
    overlaps: Array  # (frames,): the deepest of two links in each other
    overlapping: Array  # (frames, 2): those links
    depths: Array  # (frames, links): under the floor
    clearance: Array  # (frames,): the lowest link's height above the floor
    slides: Array  # (frames, feet): the speed of each over the floor, and 0 where it is not down
    is_down: Array  # (frames, feet): on this frame and the one before
    overhangs: Array  # (frames,): how far a still robot's centre of mass is outside its support polygon


def measure(robot: Robot, motion: Trajectory, floor_under: Callable[[Array], Array]) -> Measures:
    """`floor_under` gives the floor's height under any points (..., 3)."""
    linkage, collider, count, (rotations, points) = robot.linkage, robot.collider, len(motion), motion.posed(robot)
    values = motion.values
    beyond = np.abs(values - np.clip(linkage.coupled(values), linkage.low, linkage.high))
    speeds = np.abs(np.diff(values, axis=0, prepend=values[:1])) * motion.fps

    overlaps, overlapping = np.zeros(count), np.zeros((count, 2), int)
    if len(robot.pairs):
        close = collider.near_pairs(rotations, points, 0.0)
        order = np.argsort(-close.gaps)  # the deepest is written last
        overlaps[close.frames[order]] = -close.gaps[order]
        overlapping[close.frames[order]] = collider.links[collider.pairs[close.pairs[order]]]

    depths, lowest = np.zeros(values.shape), collider.lowest_points(rotations, points)
    heights = lowest[..., 2] - floor_under(lowest)
    depths[:, np.unique(collider.links)] = np.maximum(-heights, 0)
    clearance = heights.min(axis=1).clip(0) if heights.size else np.zeros(count)
    floors = floor_under(points[:, robot.feet] + rot.rotate(rotations[:, robot.feet], robot.foot_reaches))
    drift = treadmill(robot, motion, floors)
    feet, none = footfalls(robot, rotations, points, floors, drift), np.zeros((1, len(robot.feet)), bool)
    slides = np.vstack([none, rot.length(feet.slides) * feet.stays * motion.fps])
    overhangs = _overhangs(robot, rotations, points, floor_under, drift, motion.fps)
    overlaps, depths, clearance, slides, overhangs = (
        lengths / robot.scale for lengths in (overlaps, depths, clearance, slides, overhangs)
    )
    is_down = np.vstack([none, feet.stays])
    return Measures(beyond, speeds, overlaps, overlapping, depths, clearance, slides, is_down, overhangs)


def _overhangs(
    robot: Robot, rotations: Array, points: Array, floor_under: Callable[[Array], Array], drift: Array, fps: float
) -> Array:
    found, balls = np.zeros(len(points)), np.arange(len(robot.collider.ball_links))
    if not (robot.masses.any() and len(balls)):
        return found
    middles = robot.masses / robot.masses.sum() @ (points + rot.rotate(rotations, robot.centres - robot.linkage.pivots))
    paces = rot.length(slope(smooth(middles, _SWAY_SECONDS * fps)) - drift) * fps
    still = np.flatnonzero(paces < _STILL * robot.leg_length)
    for start in range(0, len(still), _FRAMES_AT_ONCE):
        some = still[start : start + _FRAMES_AT_ONCE]
        bottoms = robot.collider.bottoms(rotations[some], points[some], balls)
        frames, bearing = np.nonzero(bottoms[..., 2] - floor_under(bottoms) < _BEARS * robot.scale)
        # It is outside their hull if, in some direction, it is beyond them all.
        offsets = (middles[some[frames]] - bottoms[frames, bearing])[:, :2] @ np.stack([_AROUND.real, _AROUND.imag])
        least = np.full((len(some), len(_AROUND)), np.inf)
        np.minimum.at(least, frames, offsets)
        found[some] = np.nan_to_num(least.max(axis=1), posinf=0).clip(0)
    return found
