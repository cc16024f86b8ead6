"""The hard limits for live input: one frame at a time, within reach of the frames before."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion.root_track import Track, flat, raised
from ...settings import Settings
from ...steps import finish
from ..channels.from_pose import ChannelSolver
from ..posing.body import PosableBody
from ..solve import Solved
from . import footing
from .goals import Goals, GoalSetter
from .links import RobotLinks, some_frames
from .rounds import ROOT, Round

_FIRST: tuple[Round, ...] = (Round(0, 30, 0.7, 0.1, 0),) * 6
_NEXT = (Round(0, 40, 0.4, 1, 0), Round(0, 200, 0.2, 1, 0), Round(0, 400, 0.1, 1, 0))
_STRETCH = 0.25  # in leg lengths: a planted foot is released once its goal is this far from its spot


@dataclass(frozen=True, eq=False)
class _Contacts:
    """Of one frame, by the limbs' ends."""

    down: Array
    offsets: Array  # as `Soles.offsets`
    spots: Array  # complex: where those points are on the ground


class LinkStream:
    def __init__(self, body: PosableBody, channels: ChannelSolver, settings: Settings, fps: float) -> None:
        self._links = RobotLinks(body, channels, fps)
        self._setter = GoalSetter(self._links, settings)
        self._recent: list[Array] = []  # the unknowns of the last two frames
        self._contacts: _Contacts | None = None

    def push(self, solved: Solved, floor_track: Track) -> Solved:
        """The next solved frames, brought within the limits. Planted feet are still in `floor_track`."""
        frames = (slice(frame, frame + 1) for frame in range(len(solved.pose)))
        unknowns = [self._next(some_frames(solved, frame), floor_track.at(frame)) for frame in frames]
        return self._links.with_link_poses(solved, np.concatenate(unknowns))

    def _next(self, solved: Solved, floor_track: Track) -> Array:
        links, goals = self._links, self._held(self._setter.goals(solved), floor_track)
        problem, unknowns, bounds = links.problem(solved.pose, np.zeros(1, int)), links.standing(1), links.bounds
        if self._recent:
            unknowns, bounds = self._recent[-1].copy(), bounds.after(*(each[:, ROOT:] for each in self._recent))
            unknowns[:, ROOT:] = np.clip(unknowns[:, ROOT:], bounds.low, bounds.high)
        unknowns = finish(
            problem.advance(unknowns, goals.terms, _NEXT if self._recent else _FIRST, bounds.range_bounds)
        )
        self._recent = [(self._recent or [unknowns])[-1], unknowns]
        if (soles := goals.soles) is not None:
            pose = problem.pose_of(unknowns)
            offsets = footing.bearing_points(soles.collider, soles.balls, pose.rotations, pose.points, links.leg_length)
            points = replace(soles, offsets=offsets).points(pose.rotations, pose.points)[0]
            self._contacts = _Contacts(goals.down, offsets, floor_track.to_world(flat(points)))
        return unknowns

    def _held(self, goals: Goals, floor_track: Track) -> Goals:
        """A foot that was down on the frame before stays where it was."""
        if (soles := goals.soles) is None or (before := self._contacts) is None:
            return goals
        places = raised(floor_track.to_local(before.spots), soles.places[..., 2])
        stays = before.down & goals.down & (rot.length(places - soles.places) < _STRETCH * self._links.leg_length)
        offsets, places = (
            np.where(stays[..., None], *both) for both in ((before.offsets, soles.offsets), (places, soles.places))
        )
        return goals.planted(replace(soles, offsets=offsets, places=places), stays)
