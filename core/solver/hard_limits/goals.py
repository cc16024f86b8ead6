"""The goals of a robot's links: the solved body's directions, its foot places, and no collisions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...direction import Pin
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, nearest_marks, ramp, soften
from ...settings import Settings
from .. import weights
from ..casting.schedule import Footing
from ..posing.body import Anchors
from ..solve import Solved
from ..terms.points import Points
from ..terms.term import Term
from . import footing
from .links import RobotLinks
from .terms import AboveFloor, LinkOrientations, LinksApart, Soles

_LIFT_SECONDS = 0.03  # a foot has its clearance this soon after it leaves the floor
_UNEVEN = (0.02, 0.1)  # radians of slope, over which a sole's height goal changes from the floor's to the solved body's
_LYING = (0.45, 0.7)  # of the standing height
_LEAST_CLEARANCE = 0.009  # metres, since a floor is no flatter for a small robot
# In leg lengths.
_CLEARANCE = 0.012  # of a foot that swings
_ALOFT = (0.03, 0.2)  # between these heights, a foot with an ankle loses its place goal and follows its leg
_KNEE_CLEARANCE = 0.07
_APART = 0.004  # between links
_NEAR = 0.04
_PIVOT = np.zeros((1, 3), np.float32)


@dataclass(frozen=True, eq=False)
class Goals:
    aims: list[Term]
    pins: list[Term]
    soles: Soles | None
    down: Array  # (frames, ends) bool
    limits: list[Term]
    floors: Array  # (frames,): the height under which no link may go

    @property
    def terms(self) -> list[Term]:
        """All the terms, with the one-sided ones last."""
        return [*self.aims, *self.pins, *filter(None, [self.soles]), *self.limits]

    def planted(self, soles: Soles, held: Array) -> Goals:
        """With these soles, of which those `held` (frames, ends) get the tolerance of a planted foot."""
        firmness = np.where(held[..., None], 1 / weights.ROBOT_PLANTED, soles.weights)
        return replace(self, soles=replace(soles, weights=firmness))


class GoalSetter:
    def __init__(self, links: RobotLinks, settings: Settings) -> None:
        self._links, self._plants = links, settings.plant_feet
        self._floor, self._firmness = links.robot.floor + settings.floor_offset, _firmness(links)
        self._apart = _apart(links)

    def goals(self, solved: Solved, pins: Sequence[Pin] = (), kept: Array | bool = True) -> Goals:
        """`kept` (frames, ends) says which of the body's contacts count."""
        links, ends, count = self._links, self._links.ends, len(solved.pose)
        (rotations, points), linkage = links.as_guided(solved.pose), links.robot.linkage
        pinned: list[Term] = []
        loose = np.ones((count, len(ends.limbs)), np.float32)
        for pin in (pin for pin in pins if not pin.is_look_at and links.of_joints[pin.joint] >= 0):
            link, grips = links.of_joints[[pin.joint]], np.repeat(pin.takeover[:, None, None], 3, axis=2)
            pinned.append(Points(Anchors(link, _PIVOT), points[:, link], grips / weights.ROBOT_PIN))
            loose *= 1 - pin.takeover[:, None] * linkage.carries[link, ends.links]

        floors, feet = np.full(count, self._floor), solved.footing if len(ends.limbs) else None
        floors += feet.levels.min(axis=1) if feet else 0
        levels, soles, down = np.repeat(floors[:, None], len(linkage), axis=1), None, loose < 0
        if feet:
            down = solved.down[:, ends.limbs] & (loose > 0.5) & kept
            soles, levels[:, ends.links] = self._soles(feet, down, loose, rotations, points)
            levels[:, linkage.parents[ends.links[ends.is_peg]]] += self._knee_clearance(points[:, 0, 2] - floors)
            uneven = ramp(rot.length(feet.slopes[:, ends.limbs]), _UNEVEN)
            shares = feet.planted[:, ends.limbs] * (1 - uneven) * (ends.has_ankle & ends.is_foot)
            rotations[:, ends.links] = footing.flattened(rotations[:, ends.links], shares)

        limits: list[Term] = [*filter(None, [self._apart])]
        if links.robot.solids:
            cornered = [ends.balls[end] for end in np.flatnonzero(ends.has_ankle & ends.is_foot)]
            limits.append(AboveFloor(links.robot.collider, cornered, levels, 1 / weights.ROBOT_FLOOR))
        return Goals(self._aims(rotations, points, down), pinned, soles, down, limits, floors)

    def _knee_clearance(self, heights: Array) -> Array:
        """(frames, 1), from the root's heights. It keeps a crouched robot off its shins, and is 0 when it lies down."""
        robot = self._links.robot
        upright = ramp(heights / (robot.linkage.pivots[0, 2] - robot.floor), _LYING)
        return _KNEE_CLEARANCE * self._links.leg_length * upright[:, None]

    def _aims(self, rotations: Array, points: Array, down: Array) -> list[Term]:
        links, ends, guided, count = self._links, self._links.ends, self._links.guided, len(points)
        firmness, ankles = np.tile(self._firmness, (count, 1, 1)), ends.links[ends.has_ankle]
        bearing = soften(down[:, ends.has_ankle, None] * 1.0, _LIFT_SECONDS * links.fps)
        firmness[:, ankles] = lerp(firmness[:, ankles], 1 / weights.ROBOT_TRUNK, bearing)
        return [
            Points(
                Anchors(np.zeros(1, int), _PIVOT), points[:, :1], np.full((count, 1, 3), 1 / weights.ROBOT_ROOT_PLACE)
            ),
            LinkOrientations(guided, links.rigged.frames[guided], rotations[:, guided], firmness[:, guided]),
        ]

    def _soles(self, feet: Footing, down: Array, loose: Array, rotations: Array, points: Array) -> tuple[Soles, Array]:
        """The term for the feet and hands, and the least height of each (frames, ends)."""
        links, ends, length = self._links, self._links.ends, self._links.leg_length
        offsets = footing.bearing_points(links.robot.collider, ends.balls, rotations, points, length)
        soles = Soles(links.robot.collider, ends.links, ends.balls, offsets, offsets, offsets)
        places, lowest = soles.points(rotations, points)
        ground, heights = self._floor + feet.levels[:, ends.limbs], lowest[..., 2]
        uneven = ramp(rot.length(feet.slopes[:, ends.limbs]), _UNEVEN)
        ground = lerp(ground, np.minimum(ground, heights), uneven)

        (before, after), frames = nearest_marks(down), np.arange(len(down))[:, None]
        apart = np.minimum(
            np.where(before < 0, np.inf, frames - before), np.where(after < len(down), after - frames, np.inf)
        )
        clearance = max(_CLEARANCE * length, _LEAST_CLEARANCE * links.robot.scale) * self._plants
        least = ground + clearance * np.minimum(apart / (_LIFT_SECONDS * links.fps), 1) * ends.is_foot * loose

        # A leg with no ankle cannot copy the source's bends, so only its foot's place is followed.
        is_peg, near = ends.is_peg, feet.near[:, ends.limbs]
        heights = lerp(heights, np.maximum(heights, ground + feet.tips[:, ends.limbs, 2]), is_peg * near * loose)
        places[..., 2] = np.where(down, ground, np.maximum(heights, least))
        near = np.maximum(near * (1 - ramp((heights - ground) / length, _ALOFT)), is_peg)
        level = np.where(down, 1 / weights.ROBOT_SETTLING, near / weights.ROBOT_SWINGING)
        firmness = np.stack([level, level, np.where(down, 1 / weights.ROBOT_PLANTED, level)], axis=2)
        return replace(soles, places=places, weights=firmness * loose[..., None]), least


def _firmness(links: RobotLinks) -> Array:
    """(links, 3): the weight of each link's orientation, about each axis of its bone."""
    anatomy, linkage = links.body.anatomy, links.robot.linkage
    found = np.full((len(linkage), 3), weights.ROBOT_TRUNK, np.float32)
    for number, limb in enumerate(anatomy.limbs):
        swing = weights.ROBOT_LEG if number < len(anatomy.legs) else weights.ROBOT_LIMB
        found[linkage.carries[:, links.of_joints[limb.end]]] = weights.ROBOT_END
        found[links.of_joints[list(limb.joints[: limb.joints.index(limb.end)])]] = swing, weights.ROBOT_TWIST, swing
    found[0] = weights.ROBOT_ROOT_TURN
    return 1 / found


def _apart(links: RobotLinks) -> LinksApart | None:
    """The self-collision term. Links that are close at rest need only half of that gap."""
    robot, gap = links.robot, _APART * links.leg_length
    if not len(robot.pairs):
        return None
    clearances = np.full(len(robot.pairs), gap)
    close = robot.collider.near_pairs(*robot.linkage.posed(robot.linkage.rest[None]), 2 * gap)
    clearances[close.pairs] = np.maximum(close.gaps, 0) / 2
    return LinksApart(robot.collider, clearances, _NEAR * links.leg_length, 1 / weights.ROBOT_COLLISION)
