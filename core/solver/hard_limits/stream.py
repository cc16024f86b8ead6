"""The hard limits for live input: one frame at a time, within reach of the frames before."""

from __future__ import annotations

from dataclasses import replace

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
from .links import Guide, LinkSolver
from .rounds import ROOT, Round

_FIRST: tuple[Round, ...] = (Round(0, 30, 0.7),) * 6
_NEXT = (Round(0, 40, 0.3), Round(0, 100, 0.2), Round(0, 200, 0.1))
_STRETCH = 0.25  # in leg lengths: a foot whose spot is this far from where it is wanted is dragged along


class LinkStream:
    def __init__(self, body: PosableBody, channels: ChannelSolver, settings: Settings, fps: float) -> None:
        self.links = links = LinkSolver(body, channels, settings, fps)
        self._earlier = self._latest = links.start(1)
        self._is_first = True
        self._contacts: tuple[Array, Array, Array] | None = None  # which soles are down, each one's point and its spot

    def push(self, solved: Solved, walked: Track) -> Solved:
        """One solved frame, within the limits. `walked` is the track in which its planted feet stand still."""
        guide = Guide(solved, walked, (), np.zeros(1, int))
        links, goals = self.links, self.links.goals(guide)
        soles, bounds, rounds = goals.soles, links.bounds, _FIRST
        if not self._is_first:
            bounds, rounds = bounds.after(self._earlier[:, ROOT:], self._latest[:, ROOT:]), _NEXT
        if soles is not None and self._contacts is not None:
            was_down, offsets, spots = self._contacts
            places = raised(guide.walked.to_local(spots), soles.places[..., 2])
            stays = (was_down & goals.down & (rot.length(places - soles.places) < _STRETCH * links.length))[..., None]
            held = replace(
                soles, offsets=np.where(stays, offsets, soles.offsets), places=np.where(stays, places, soles.places)
            )
            soles = replace(held, weights=np.where(stays, goals.planted(soles).weights, soles.weights))
        unknowns = self._latest.copy()
        unknowns[:, ROOT:] = np.clip(unknowns[:, ROOT:], bounds.low, bounds.high)
        unknowns = finish(goals.problem.advance(unknowns, goals.terms(soles), rounds, bounds.in_range))
        self._earlier, self._latest, self._is_first = unknowns if self._is_first else self._latest, unknowns, False
        if soles is not None:
            pose = goals.problem.state_of(unknowns, slice(None)).pose
            offsets = footing.bearing_points(soles.collider, soles.balls, pose.rotations, pose.points, links.length)
            points = replace(soles, offsets=offsets).points(pose.rotations, pose.points)[0]
            self._contacts = goals.down, offsets, guide.walked.to_world(flat(points))
        return links.outcome(solved, goals, unknowns)
