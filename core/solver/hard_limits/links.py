"""A robot's links in relation to the solved body: which joint guides which link, and how links become channels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.armature import Channels
from ..channels.from_pose import ChannelSolver
from ..posing.body import PosableBody
from ..posing.pose import JointTree, Pose
from ..solve import Solved
from ..terms.term import State
from .bounds import Bounds
from .rounds import ROOT, Problem

_ACCELERATION = 420.0  # radians a second squared: 27° of change in a joint's step at 30 frames a second
_SAFE = 0.995  # of a speed limit, since keys and files round their numbers
_INSIDE = 5e-4  # radians inside a range, for the same reason
_HALF_TURN = np.pi - 0.02  # from the stance. Beyond it, a bone's rotation would be read as another joint value
_SLOWEST_SECONDS = 3.0  # a slower joint uses only as much of its range as it can cross in this time


@dataclass(frozen=True, eq=False)
class Ends:
    """The limbs that have collision shapes at their ends. Arrays are by those limbs."""

    limbs: Array  # indices into the anatomy's limbs
    links: Array  # each one's last moving link
    balls: list[Array]  # the collider's balls at the end of that link
    has_ankle: Array  # bool: it is a foot or a hand, and not a shin that ends in a ball
    is_foot: Array  # bool

    @property
    def is_peg(self) -> Array:
        return self.is_foot & ~self.has_ankle


class RobotLinks:
    """The unknowns are (frames, ROOT + free joints): the root's offset from the body's, and the joints' values."""

    def __init__(self, body: PosableBody, channels: ChannelSolver, fps: float) -> None:
        if (rigged := channels.keying.robot) is None:
            raise TypeError("The rig is not a robot.")
        self.body, self.rigged, self.robot, self.fps = body, rigged, rigged.robot, fps
        self.leg_length, self._channels, linkage = body.anatomy.leg_length, channels, rigged.robot.linkage
        by_bone = {int(bone): link for link, bone in enumerate(rigged.bones)}
        self.of_joints = np.array([by_bone.get(int(bone), -1) for bone in body.library.rig.joint_bones])
        # Each link is guided by its joint in the solved body, or else by its nearest ancestor's.
        self._guides = np.zeros(len(linkage), int)
        solved = {int(self.of_joints[joint]): index for index, joint in enumerate(body.tree.joints)}
        for link in range(1, len(linkage)):
            self._guides[link] = solved.get(link, self._guides[linkage.parents[link]])
        self.guided = np.array([0, *sorted(link for link in solved if link > 0 and linkage.moves[link])])
        self._stance = body.anatomy.stance[list(body.tree.joints)]
        self.free = np.flatnonzero(linkage.moves & (linkage.leaders == np.arange(len(linkage))))
        self._follows = (linkage.leaders[:, None] == self.free) * linkage.ratios[:, None]
        depths = linkage.carries.sum(axis=1)
        levels = tuple(np.flatnonzero(depths == depth) for depth in np.unique(depths))
        self._tree = JointTree(tuple(range(len(linkage))), linkage.parents, levels, np.arange(len(linkage)))

    @cached_property
    def ends(self) -> Ends:
        anatomy, linkage = self.body.anatomy, self.robot.linkage
        tips = self.of_joints[[limb.end for limb in anatomy.limbs]]
        links = np.where(linkage.moves[tips], tips, linkage.parents[tips])
        balls = {limb: self.robot.sole(int(link)) for limb, link in enumerate(links) if tips[limb] > 0 and link > 0}
        limbs = np.array([limb for limb in balls if len(balls[limb])], int)
        return Ends(
            limbs, links[limbs], [balls[limb] for limb in limbs], (links == tips)[limbs], limbs < len(anatomy.legs)
        )

    @cached_property
    def bounds(self) -> Bounds:
        """The free joints' limits. A joint that others mimic keeps to their limits too."""
        robot, linkage = self.robot, self.robot.linkage
        speeds, is_excluded = _SAFE * robot.speed_limits, self._channels.keying.excluded[self.rigged.bones]
        reach = np.minimum(_HALF_TURN, speeds * _SLOWEST_SECONDS / 2) * ~is_excluded
        inside = np.minimum(_INSIDE, (linkage.high - linkage.low) / 2)
        low, high = linkage.low + inside, linkage.high - inside
        ends = [np.clip(np.clip(fold, linkage.rest - reach, linkage.rest + reach), low, high) for fold in robot.folds.T]
        ratios = np.where(self._follows != 0, self._follows, np.nan)
        steps = np.sort((np.stack(ends) - linkage.rest)[..., None] / ratios, axis=0)
        low, high = linkage.rest[self.free] + (np.nanmax(steps[0], axis=0), np.nanmin(steps[1], axis=0))
        speeds = np.nanmin(speeds[:, None] / np.abs(ratios), axis=0) / self.fps
        return Bounds(low, np.maximum(low, high), speeds, np.full(len(low), _ACCELERATION / self.fps**2))

    def standing(self, count: int) -> Array:
        """The unknowns for the stance."""
        rest = np.clip(self.robot.linkage.rest[self.free], self.bounds.low, self.bounds.high)
        return np.tile(np.r_[np.zeros(ROOT), rest], (count, 1))

    def as_guided(self, pose: Pose) -> tuple[Array, Array]:
        """The rotations from rest and the pivots that the body's pose gives the links."""
        return rot.compose(pose.rotations[:, :-1], self._stance)[:, self._guides], pose.points[:, self._guides]

    def problem(self, pose: Pose, rows: Array) -> Problem:
        linkage, (rotations, points) = self.robot.linkage, self.as_guided(pose)
        coupling = np.zeros((ROOT + len(linkage), ROOT + len(self.free)), np.float32)
        coupling[:ROOT, :ROOT], coupling[ROOT:, ROOT:] = np.eye(ROOT), self._follows
        state_of = partial(self._state, rotations[:, 0], points[:, 0])
        return Problem(linkage, coupling, linkage.rest[self.free], state_of, rows, self.fps)

    def with_link_poses(self, solved: Solved, unknowns: Array) -> Solved:
        """The same frames, with the body's joints where the links are."""
        links, pose = self.problem(solved.pose, np.zeros(0)).pose_of(unknowns), solved.pose.cut(slice(None))
        of_joints = self.of_joints[list(self.body.tree.joints)]
        joints = np.flatnonzero(of_joints >= 0)
        pose.rotations[:, joints] = rot.compose(
            links.rotations[:, of_joints[joints]], rot.inverse(self._stance[joints])
        )
        pose.points[:, joints] = links.points[:, of_joints[joints]]
        channels = self._channels.to_channels(solved.blended, pose, solved.root)
        return replace(solved, channels=self._keyed(channels, self.values(unknowns)), pose=pose)

    def values(self, unknowns: Array) -> Array:
        """(frames, links)"""
        rest = self.robot.linkage.rest
        return rest + (unknowns[:, ROOT:] - rest[self.free]) @ self._follows.T

    def as_keyed(self, channels: Channels, frame: int) -> Array:
        """The unknowns that reproduce one frame of `channels`."""
        linkage, bones, steps = self.robot.linkage, self._channels.bones, np.zeros((len(self.free), 3))
        keyed = np.isin(self.rigged.bones[self.free], bones)
        at, slides = np.searchsorted(bones, self.rigged.bones[self.free[keyed]]), linkage.slides[self.free[keyed], None]
        slid = channels.locations[frame, at] * self.body.library.rig.scale / self.robot.scale
        steps[keyed] = np.where(slides, slid, rot.to_vector(channels.rotations[frame, at]))
        return np.r_[np.zeros(ROOT), linkage.rest[self.free] + rot.dot(steps, self.rigged.channel_axes[self.free])]

    def _keyed(self, channels: Channels, values: Array) -> Channels:
        """With each joint's bone at its value."""
        linkage, bones, steps = self.robot.linkage, self._channels.bones, self.rigged.steps(values)
        links = np.flatnonzero(np.isin(self.rigged.bones, bones) & (linkage.parents >= 0))
        at, slides = np.searchsorted(bones, self.rigged.bones[links]), linkage.slides[links, None]
        rotations, locations = channels.rotations.copy(), channels.locations.copy()
        rotations[:, at] = rot.from_vector(steps[:, links] * ~slides)
        locations[:, at] = steps[:, links] * slides * self.robot.scale / self.body.library.rig.scale
        return replace(channels, locations=locations, rotations=rotations)

    def _state(self, turns: Array, points: Array, unknowns: Array, frames: Array | slice) -> State:
        local, offsets = self.robot.linkage.local(self.values(unknowns))
        local[:, 0] = rot.compose(rot.from_vector(unknowns[:, 3:ROOT]), turns[frames])
        offsets[:, 0] = points[frames] + unknowns[:, :3] * self.leg_length
        return State(self.body, Pose(self._tree, local, offsets), unknowns, frames)


def some_frames(solved: Solved, frames: slice) -> Solved:
    return replace(
        solved,
        channels=solved.channels.cut(frames),
        root=solved.root.at(frames),
        examples=solved.examples[frames],
        down=solved.down[frames],
        pose=solved.pose.cut(frames),
        blended={name: values[frames] for name, values in solved.blended.items()},
        heights=solved.heights[frames],
        footing=solved.footing and solved.footing.cut(frames),
    )
