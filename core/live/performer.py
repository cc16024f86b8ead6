"""From samples to the poses of the performer's skeleton: calibrated, recentred, and idling while tracking is lost."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..anatomy.anatomy import LEVEL, UP
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import lerp, smoothstep
from ..motion.root_track import yaw_of
from . import humanoid
from .build import Build
from .humanoid import HEAD, HIPS, LINEAGES, NAMES, PARENTS, SPINE, both
from .receiver import Sample

_EASING_SECONDS = 0.6  # into the idle, and back
_COASTING_SECONDS = 0.08  # the time constant with which motion decays when the signal is lost or returns
_UNTWISTING_SECONDS = 2.0  # the time constant with which a turned upper body comes back to face the front
_TWIST = np.radians(45)  # its largest twist relative to its legs
_OFF_FLOOR = 0.5  # of the hips' height: a performer who appears farther from the floor is moved onto it
_SIDEWAYS = np.array([1, 0, 1], np.float32)
_LEGS = both("UpperLeg") + both("LowerLeg")
_SQUARED = (LINEAGES[HEAD] > 0) | LINEAGES[:, both("Foot")].any(axis=1)  # a calibration resets the trunk and feet


def _at_ease() -> Array:
    """(bones, 3, 3): the local rotations of the idle pose, standing with the arms hanging."""
    turns = np.zeros((len(NAMES), 3), np.float32)
    turns[both("UpperArm"), 1], turns[both("LowerArm"), 2] = (1.35, -1.35), (-0.25, 0.25)
    return rot.from_vector(turns)


_AT_EASE = _at_ease()


@dataclass(frozen=True, eq=False)
class Performance:
    """One frame, by the bones of the build's skeleton."""

    heads: Array  # (bones, 3)
    turns: Array  # (bones, 3, 3), from the T-pose
    face: Mapping[str, float]
    presence: float  # 1 while the performer is tracked, and 0 once the idle has taken over


@dataclass(frozen=True, eq=False)
class _Pose:
    local: Array  # (humanoid bones, 3, 3): local rotations from the T-pose
    hips: Array  # (3,)
    presence: float = 0.0
    face: Mapping[str, float] = field(default_factory=dict)


def _heading(turn: Array) -> float:
    return float(np.angle(yaw_of(turn)))


class Performer:
    def __init__(self, build: Build, fps: float) -> None:
        self.build, self._fps = build, fps
        self._nodes = build.nodes
        self._facing, self._shift = rot.IDENTITY, np.zeros(3, np.float32)  # from the sender's world to ours
        self._front = 0.0  # the upper body's recent mean heading
        self._goal = _Pose(_AT_EASE, build.heads[HIPS])
        self._shown: tuple[_Pose, _Pose] | None = None  # the last two frames
        self._leaving: tuple[_Pose, _Pose] | None = None  # the last two before the signal changed, during the blend
        self._eased = 0  # frames

    def pose(self, sample: Sample | None) -> Performance:
        """The next frame. A `sample` of None means that tracking is lost."""
        if self._shown is not None and bool(self._goal.presence) != (sample is not None):
            self._leaving, self._eased = self._shown, 0
        if sample is not None:
            self._goal = self._tracked(sample)
        elif self._shown is not None and self._goal.presence:
            before, last = self._shown
            local, glide = _AT_EASE.copy(), (last.hips - before.hips) * _COASTING_SECONDS * self._fps
            local[HIPS] = rot.about_z(_heading(last.local[HIPS]))
            self._goal = _Pose(local, (last.hips + glide) * LEVEL + self.build.heads[HIPS] * UP)
        pose = self._goal if self._leaving is None else self._ease(*self._leaving)
        self._shown = self._shown[1] if self._shown else pose, pose
        turns, heads = self._world(pose.local)
        return Performance((heads + pose.hips)[self.build.bones], turns[self.build.bones], pose.face, pose.presence)

    def recentre(self, sample: Sample) -> None:
        """Make this sample's place the origin, and its heading the front."""
        self._facing = rot.IDENTITY
        self._facing = rot.about_z(-_heading(self._local(sample)[HIPS]))
        self._goal, self._shown, self._leaving = _Pose(_AT_EASE, self.build.heads[HIPS]), None, None

    def calibrate(self, sample: Sample) -> None:
        """Take this sample's pose as upright, with flat feet on the floor. The arms may be anywhere."""
        self._nodes = self.build.nodes
        self.recentre(sample)
        turns = humanoid.world_rotations(self._local(sample))
        wanted, downward = turns.copy(), rot.rotate(turns[_LEGS], -UP)
        wanted[_SQUARED] = rot.IDENTITY
        wanted[_LEGS] = rot.between(downward, downward * _SIDEWAYS) @ turns[_LEGS]  # feet that are apart stay apart
        nodes = rot.inverse(wanted) @ turns @ self._nodes
        for bone in 1 + np.flatnonzero(~sample.sent[1:]):
            nodes[bone] = nodes[PARENTS[bone]]
        self._nodes = nodes
        self._shift[2] = self._standing_height(self._local(sample)) - sample.offsets[HIPS, 2]

    def _local(self, sample: Sample) -> Array:
        above = self._nodes[PARENTS]
        above[HIPS] = self._facing
        local = above @ rot.from_quaternion(sample.quaternions) @ self._nodes.swapaxes(1, 2)
        local[~sample.sent] = _AT_EASE[~sample.sent]
        return local

    def _world(self, local: Array) -> tuple[Array, Array]:
        """Each bone's world rotation, and its head relative to the hips."""
        turns = humanoid.world_rotations(local)
        return turns, humanoid.world_heads(turns, self.build.offsets)

    def _standing_height(self, local: Array) -> float:
        """Of the hips, if the lowest joint is on the floor."""
        return float(self.build.sole - self._world(local)[1][:, 2].min())

    def _tracked(self, sample: Sample) -> _Pose:
        local, is_new = self._local(sample), not self._goal.presence
        place = (self._shown[1] if self._shown else self._goal).hips
        if not sample.sent[_LEGS].all():
            self._stand_still(local, is_new)
            return _Pose(local, place * LEVEL + self.build.heads[HIPS] * UP, 1.0, sample.face)
        hips = self._facing @ sample.offsets[HIPS]
        if is_new:  # continue from the last place shown, wherever the performer now is
            self._shift[:2] = (place - hips)[:2]
            gap = self._standing_height(local) - hips[2] - self._shift[2]
            self._shift[2] += gap * (sample.has_height and abs(gap) > _OFF_FLOOR * self.build.heads[HIPS, 2])
        hips = hips + self._shift
        if not sample.has_height:
            hips[2] = self._standing_height(local)
        return _Pose(local, hips, 1.0, sample.face)

    def _stand_still(self, local: Array, is_new: bool) -> None:
        """For upper-body tracking: fix the hips in `local`, and move their lean and part of their yaw to the spine."""
        heading = _heading(local[HIPS])
        twist = 0.0 if is_new else float(rot.wrap_angle(np.array(heading - self._front)))
        self._front = heading - twist * np.exp(-1 / (_UNTWISTING_SECONDS * self._fps))
        local[SPINE] = rot.about_z(_TWIST * np.tanh(twist / _TWIST) - heading) @ local[HIPS] @ local[SPINE]
        local[HIPS] = rot.IDENTITY

    def _ease(self, before: _Pose, last: _Pose) -> _Pose:
        """The next frame of the blend to the goal, from the motion of the frames `before` and `last` as it decays."""
        self._eased += 1
        goal, seconds = self._goal, self._eased / self._fps
        if seconds >= _EASING_SECONDS:
            self._leaving = None
            return goal
        share = float(smoothstep(seconds / _EASING_SECONDS))
        coasted = 1 - _COASTING_SECONDS * self._fps * float(np.expm1(-seconds / _COASTING_SECONDS))
        local = rot.mix(rot.mix(before.local, last.local, np.array(coasted)), goal.local, np.array(share))
        hips = lerp(lerp(before.hips, last.hips, coasted), goal.hips, share)
        # Blended legs can reach lower than those of either pose, and would go through the floor.
        hips[2] += max(self._standing_height(local) - hips[2], 0) * min(8 * share * (1 - share), 1)
        face = {name: lerp(last.face.get(name, 0), goal.face.get(name, 0), share) for name in goal.face or last.face}
        return _Pose(local, hips, lerp(last.presence, goal.presence, share), face)
