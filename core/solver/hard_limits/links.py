"""From the body's pose to a robot's joint values: the nearest motion that its hard limits allow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ...direction import Pin
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, nearest_marks, ramp, soften
from ...motion.root_track import Track
from ...rig.armature import Channels
from ...settings import Settings
from ...steps import Steps
from ..casting.schedule import Footing
from ..channels.from_pose import ChannelSolver
from ..posing.body import Anchors, PosableBody
from ..posing.pose import JointTree, Pose
from ..solve import Solved
from ..terms.points import Points
from ..terms.term import State, Term
from . import footing, tolerances
from .bounds import EASING_PASSES, Bounds
from .rounds import ROOT, Problem, Round
from .terms import AboveFloor, Bearings, LinksApart, Soles

# The limbs first swing from the stance to where they point, then meet the floor and each other. Then the joints are
# brought within their speeds, each foot's spot is chosen, and the last rounds hold it there.
_AIMING = (Round(0.1, 5, 1.0), Round(0.07, 5, 1.0), Round(0.05, 5, 0.7))
_MEETING = (Round(0.05, 20, 0.5, 0.03), Round(0.03, 30, 0.4, 0.1), Round(0, 40, 0.3, 0.3), Round(0, 60, 0.2))
_HOLDING = (Round(0, 60, 0.2), Round(0, 60, 0.2), Round(0, 100, 0.1), Round(0, 200, 0.05))
ACCELERATION = 420.0  # radians a second squared: 27° of change in a joint's step at 30 frames a second
_CALM = 0.4  # of that: sharper corners are rounded between rounds, so that the last ones have room
_SAFE = 0.995  # of a speed limit, and
_INSIDE = 5e-4  # radians inside a range: keys and files round their numbers
_HALF_TURN = np.pi - 0.02  # from the stance: beyond it, a bone's rotation would stand for another value
_SLOWEST_SECONDS = 3.0  # a slower joint uses only as much of its range as it can cross in this time
_LIFT_SECONDS = 0.03  # a foot has its clearance this soon after it leaves the floor
_UNEVEN = (0.02, 0.1)  # radians of slope, between which a sole's height comes to be the body's own
# In leg lengths.
_CLEARANCE = 0.012  # of a foot that swings
_LEAST_CLEARANCE = 0.009  # the same in metres, since a floor is no flatter for a small robot
_ALOFT = (0.03, 0.2)  # between these heights, a foot with an ankle goes over to following its leg
_APART = 0.004  # between links
_NEAR = 0.04


@dataclass(frozen=True, eq=False)
class Guide:
    """What the body's own rounds found, by frame and in the ground frame."""

    solved: Solved
    walked: Track
    pins: Sequence[Pin]
    rows: Array


class LinkSolver:
    def __init__(self, body: PosableBody, channels: ChannelSolver, settings: Settings, fps: float) -> None:
        if (rigged := channels.keying.robot) is None:
            raise TypeError("The rig is not a robot.")
        self.body, self.channels, self.rigged, self.fps = body, channels, rigged, fps
        self.plants, self._floor = settings.plant_feet, rigged.robot.floor + settings.floor_offset
        self.robot = robot = rigged.robot
        self.length, linkage = body.anatomy.leg_length, robot.linkage
        joint_bones = body.library.rig.joint_bones
        self._link_of = {int(bone): link for link, bone in enumerate(rigged.bones)}
        self._joint_links = np.array([self._link_of.get(int(bone), -1) for bone in joint_bones])
        # Each link is guided by the body's joint that it is, or else by the one above it.
        self._guides = np.zeros(len(linkage), int)
        solved = {int(self._joint_links[joint]): index for index, joint in enumerate(body.tree.joints)}
        for link in range(1, len(linkage)):
            self._guides[link] = solved.get(link, self._guides[linkage.parents[link]])
        self._guided = np.array([0, *sorted(link for link in solved if link > 0 and linkage.moves[link])])
        self._stance = body.anatomy.stance[list(body.tree.joints)]
        self.free = np.flatnonzero(linkage.moves & (linkage.leaders == np.arange(len(linkage))))
        self._follows = (linkage.leaders[:, None] == self.free) * linkage.ratios[:, None]
        depths = linkage.carries.sum(axis=1)
        levels = tuple(np.flatnonzero(depths == depth) for depth in np.unique(depths))
        self._tree = JointTree(tuple(range(len(linkage))), linkage.parents, levels, np.arange(len(linkage)))
        self._find_soles()

    def _find_soles(self) -> None:
        """For each limb that has shapes at its end: the limb, its last link that moves, and the balls there."""
        self._limbs, self._soles, links = [], [], []
        for number, limb in enumerate(self.body.anatomy.limbs):
            link = int(self._joint_links[limb.end])
            link = link if self.robot.linkage.moves[link] else int(self.robot.linkage.parents[link])
            if link > 0 and len(balls := self.robot.sole(link)):
                self._limbs.append(number)
                self._soles.append(balls)
                links.append(link)
        self._sole_links = np.array(links, int)
        self._has_ankle = self._sole_links == self._joint_links[[self.body.anatomy.limbs[n].end for n in self._limbs]]
        self._is_foot = np.array(self._limbs, int) < len(self.body.anatomy.legs)

    @cached_property
    def bounds(self) -> Bounds:
        """Of the free joints. A leader keeps to its mimics' limits too."""
        robot, linkage = self.robot, self.robot.linkage
        speeds = _SAFE * robot.speed_limits
        reach = (
            np.minimum(_HALF_TURN, speeds * _SLOWEST_SECONDS / 2) * ~self.channels.keying.excluded[self.rigged.bones]
        )
        inside = np.minimum(_INSIDE, (linkage.high - linkage.low) / 2)
        low, high = linkage.low + inside, linkage.high - inside
        ends = [np.clip(np.clip(fold, linkage.rest - reach, linkage.rest + reach), low, high) for fold in robot.folds.T]
        ratios = np.where(self._follows != 0, self._follows, np.nan)
        steps = np.sort((np.stack(ends) - linkage.rest)[..., None] / ratios, axis=0)
        low, high = linkage.rest[self.free] + (np.nanmax(steps[0], axis=0), np.nanmin(steps[1], axis=0))
        speeds = np.nanmin(speeds[:, None] / np.abs(ratios), axis=0) / self.fps
        return Bounds(low, np.maximum(low, high), speeds, np.full(len(low), ACCELERATION / self.fps**2))

    @property
    def margin(self) -> int:
        """How many frames to each side a frame's values depend on."""
        rounds = sum(spell.reach(self.fps) for spell in (*_AIMING, *_MEETING, *_HOLDING))
        return rounds + len(_HOLDING) + len(_MEETING) * EASING_PASSES + self.bounds.reach + footing.margin(self.fps)

    def solve(self, guide: Guide, wanted: slice) -> Steps[Solved]:
        goals = self.goals(guide)
        problem, bounds, soles = goals.problem, self.bounds, goals.soles
        unknowns = yield from problem.advance(self.start(len(guide.rows)), goals.aims, _AIMING, bounds.in_range)
        for spell in _MEETING:
            unknowns[:, ROOT:] = bounds.eased(unknowns[:, ROOT:], _CALM)
            unknowns = yield from problem.advance(unknowns, goals.terms(soles), [spell], bounds.in_range)
        unknowns[:, ROOT:] = bounds.entered(unknowns[:, ROOT:])
        if soles is not None:
            pose = problem.state_of(unknowns, slice(None)).pose
            soles = goals.planted(footing.held(soles, pose, goals.down, guide.walked, self.length, self.fps))
        unknowns = yield from problem.advance(unknowns, goals.terms(soles), _HOLDING, bounds.in_time)
        return self.outcome(guide.solved, goals, unknowns, wanted)

    def start(self, count: int) -> Array:
        rest = np.clip(self.robot.linkage.rest[self.free], self.bounds.low, self.bounds.high)
        return np.tile(np.r_[np.zeros(ROOT), rest], (count, 1))

    def outcome(self, solved: Solved, goals: Goals, unknowns: Array, wanted: slice = slice(None)) -> Solved:
        """The `wanted` frames, with the body's joints where the links are."""
        links, pose = goals.problem.state_of(unknowns[wanted], wanted).pose, solved.pose.cut(wanted)
        joint_links = self._joint_links[list(self.body.tree.joints)]
        joints = np.flatnonzero(joint_links >= 0)
        pose.rotations[:, joints] = rot.compose(
            links.rotations[:, joint_links[joints]], rot.inverse(self._stance[joints])
        )
        pose.points[:, joints] = links.points[:, joint_links[joints]]
        root, blended = solved.root.at(wanted), {name: values[wanted] for name, values in solved.blended.items()}
        spare = blended | {"locations": np.copy(blended["locations"])}
        channels = self.channels.carry_out(spare, pose.cut(slice(None)), root)
        return replace(
            solved,
            channels=self._keyed(channels, self._values(unknowns[wanted])),
            root=root,
            examples=solved.examples[wanted],
            down=solved.down[wanted],
            pose=pose,
            blended=blended,
            heights=solved.heights[wanted],
            footing=solved.footing and solved.footing.cut(wanted),
        )

    def _keyed(self, channels: Channels, values: Array) -> Channels:
        """With each joint's bone at its value."""
        linkage, bones, steps = self.robot.linkage, self.channels.bones, self.rigged.steps(values)
        links = np.flatnonzero(np.isin(self.rigged.bones, bones) & (linkage.parents >= 0))
        at, slides = np.searchsorted(bones, self.rigged.bones[links]), linkage.slides[links, None]
        rotations, locations = channels.rotations.copy(), channels.locations.copy()
        rotations[:, at] = rot.from_vector(steps[:, links] * ~slides)
        locations[:, at] = steps[:, links] * slides * self.robot.scale / self.body.library.rig.scale
        return replace(channels, locations=locations, rotations=rotations)

    def _values(self, unknowns: Array) -> Array:
        rest = self.robot.linkage.rest
        return rest + (unknowns[:, ROOT:] - rest[self.free]) @ self._follows.T

    def _state(self, turns: Array, points: Array, unknowns: Array, frames: Array | slice) -> State:
        local, offsets = self.robot.linkage.local(self._values(unknowns))
        local[:, 0] = rot.compose(rot.from_vector(unknowns[:, 3:ROOT]), turns[frames])
        offsets[:, 0] = points[frames] + unknowns[:, :3] * self.length
        return State(self.body, Pose(self._tree, local, offsets), unknowns, frames)

    def goals(self, guide: Guide) -> Goals:
        robot, linkage, count = self.robot, self.robot.linkage, len(guide.rows)
        rotations = rot.compose(guide.solved.pose.rotations[:, :-1], self._stance)[:, self._guides]
        points = guide.solved.pose.points[:, self._guides]
        coupling = np.zeros((ROOT + len(linkage), ROOT + len(self.free)), np.float32)
        coupling[:ROOT, :ROOT], coupling[ROOT:, ROOT:] = np.eye(ROOT), self._follows
        carries, state_of = (
            np.vstack([linkage.carries, 0 * linkage.moves]),
            partial(self._state, rotations[:, 0], points[:, 0]),
        )
        problem = Problem(linkage, carries, coupling, linkage.rest[self.free], state_of, guide.rows, self.fps)

        pins: list[Term] = []
        loose = np.ones((count, len(self._limbs)), np.float32)
        for pin in (pin for pin in guide.pins if not pin.looks and self._joint_links[pin.joint] >= 0):
            link = self._joint_links[[pin.joint]]
            grips = np.repeat(pin.grip[:, None, None], 3, axis=2) / tolerances.PIN
            pins.append(Points(Anchors(link, np.zeros((1, 3), np.float32)), points[:, link], grips))
            loose *= 1 - pin.grip[:, None] * linkage.carries[link, self._sole_links]
        levels, soles, down = np.full((count, len(linkage)), self._floor), None, loose < 0
        if (feet := guide.solved.footing) is not None and self._limbs:
            down = guide.solved.down[:, self._limbs] & (loose > 0.5)
            levels += feet.levels.min(axis=1, keepdims=True)
            soles = self._sole_goals(feet, down, loose, rotations, points, levels)
        root = Points(
            Anchors(np.zeros(1, int), np.zeros((1, 3), np.float32)),
            points[:, :1],
            np.full((count, 1, 3), 1 / tolerances.ROOT_PLACE),
        )
        firmness = np.tile(self._firmness, (count, 1, 1))
        ankles = self._sole_links[self._has_ankle]
        firmness[:, ankles] = lerp(
            firmness[:, ankles],
            1 / tolerances.TRUNK,
            soften(down[:, self._has_ankle, None] * 1.0, _LIFT_SECONDS * self.fps),
        )
        guided = self._guided
        aims = [root, Bearings(guided, self.rigged.frames[guided], rotations[:, guided], firmness[:, guided])]
        limits: list[Term] = []
        if robot.solids:
            cornered = [
                balls for balls, is_flat in zip(self._soles, self._has_ankle & self._is_foot, strict=True) if is_flat
            ]
            limits.append(AboveFloor(robot.collider, cornered, levels, 1 / tolerances.FLOOR))
        if len(robot.pairs):
            limits.append(LinksApart(robot.collider, self._clearances, _NEAR * self.length, 1 / tolerances.COLLISION))
        return Goals(problem, aims, pins, soles, down, limits)

    def _sole_goals(
        self, feet: Footing, down: Array, loose: Array, rotations: Array, points: Array, levels: Array
    ) -> Soles:
        """It also lays the guide's feet flat, and sets the soles' `levels`."""
        collider, links, limbs = self.robot.collider, self._sole_links, self._limbs
        offsets = footing.bearing_points(collider, self._soles, rotations, points, self.length)
        soles = Soles(collider, links, self._soles, offsets, offsets, offsets)
        places, lowest = soles.points(rotations, points)
        uneven = ramp(rot.length(feet.slopes[:, limbs]), _UNEVEN)
        shares = feet.planted[:, limbs] * (1 - uneven) * (self._has_ankle & self._is_foot)
        rotations[:, links] = footing.flattened(rotations[:, links], shares)

        (before, after), frames = nearest_marks(down), np.arange(len(down))[:, None]
        apart = np.minimum(
            np.where(before < 0, np.inf, frames - before), np.where(after < len(down), after - frames, np.inf)
        )
        clearance = max(_CLEARANCE * self.length, _LEAST_CLEARANCE * self.robot.scale)
        lifts = clearance * np.minimum(apart / (_LIFT_SECONDS * self.fps), 1) * self._is_foot * loose
        ground = self._floor + feet.levels[:, limbs]
        ground = lerp(ground, np.minimum(ground, lowest[..., 2]), uneven)
        levels[:, links] = ground + lifts * self.plants
        places[..., 2] = np.where(down, ground, np.maximum(lowest[..., 2], levels[:, links]))
        near = np.maximum(
            feet.near[:, limbs] * (1 - ramp((lowest[..., 2] - ground) / self.length, _ALOFT)),
            self._is_foot & ~self._has_ankle,
        )
        firmness = np.where(down, 1 / tolerances.SETTLING, near / tolerances.SWINGING)
        weights = (
            np.stack([firmness, firmness, np.where(down, 1 / tolerances.PLANTED, firmness)], axis=2) * loose[..., None]
        )
        return replace(soles, places=places, weights=weights)

    @cached_property
    def _firmness(self) -> Array:
        """(links, 3): about the axes of each one's bone."""
        anatomy, found = self.body.anatomy, np.full((len(self.robot.linkage), 3), tolerances.TRUNK, np.float32)
        for number, limb in enumerate(anatomy.limbs):
            swing = tolerances.LEG if number < len(anatomy.legs) else tolerances.LIMB
            found[self.robot.linkage.carries[:, self._joint_links[limb.end]]] = tolerances.END
            found[self._joint_links[list(limb.joints[: limb.joints.index(limb.end)])]] = swing, tolerances.TWIST, swing
        found[0] = tolerances.ROOT_TURN
        return 1 / found

    @cached_property
    def _clearances(self) -> Array:
        """(pairs,): links that are built close together need be no farther apart than they stand."""
        linkage, clearances = self.robot.linkage, np.full(len(self.robot.pairs), _APART * self.length)
        touches = self.robot.collider.touches(*linkage.posed(linkage.rest[None]), 2 * _APART * self.length)
        clearances[touches.pairs] = np.maximum(touches.gaps, 0) / 2
        return clearances


@dataclass(frozen=True, eq=False)
class Goals:
    problem: Problem
    aims: list[Term]
    pins: list[Term]
    soles: Soles | None
    down: Array  # (frames, soles) bool
    limits: list[Term]

    def terms(self, soles: Soles | None) -> list[Term]:
        return [*self.aims, *self.pins, *filter(None, [soles]), *self.limits]

    def planted(self, soles: Soles) -> Soles:
        return replace(soles, weights=np.where(self.down[..., None], 1 / tolerances.PLANTED, soles.weights))
