"""The method for a source with no future. It has the same stages as `solve.py`, each on the frames so far."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import lerp, smoothstep
from ..motion.contacts import limb_tips
from ..motion.online import OnlineReader, SourceFrame, ease
from ..motion.root_track import Track, flat, raised
from ..rig.skeleton import Motion
from ..settings import Pair, Settings
from ..steps import finish
from .casting import locking, made_gait
from .casting.cues import Cues, FollowWeights, follow_weights
from .casting.limbs import limb_goals
from .casting.made_gait import STEP_HEIGHT
from .casting.schedule import Footing, standing_places, unlocked_footing
from .casting.trunk import trunk_goals
from .channels.from_pose import ChannelSolver
from .correspondence.mapping import LimbPoses, Mapping
from .correspondence.proportions import Proportions, find_proportions, read_library
from .matching import features
from .matching.rounds import Mix, hann, mix_of
from .matching.search import as_keys, as_query, nearest_patches
from .matching.tempos import CONTEXT, MATCH_RATE, Grid, lay_out
from .matching.variation import wandering
from .posing import feet
from .posing.body import Matched, PosableBody
from .posing.whole_body import WholeBody
from .solve import Solved
from .terms.self_collision import find_volumes

DELAY = 2  # frames: enough to see a foot come down before it is shown
_WARM_UP_SECONDS = 1.2  # the neutral pose is learnt over this long, and then kept, so that a held pose stays held
_SETTLING_SECONDS = 0.2
_LANDING_SECONDS = 0.04
_RELEASE_SECONDS = 0.08
_STEP_SECONDS = 0.2
# In leg lengths.
_WALK = 1.2  # a second: the pace assumed before any is seen
_JOLT = 55  # a second squared
_PULL = 0.25  # less than in a bake, since a spot chosen on landing is off to one end of its contact
_STANCE_PULL = 0.27  # a standing foot that is pulled further takes a step


class Stream:
    def __init__(
        self,
        body: PosableBody,
        mapping: Mapping,
        channels: ChannelSolver,
        pairs: Sequence[Pair],
        settings: Settings,
        first: Motion,
    ) -> None:
        self.pairs, self.settings, self.fps = pairs, settings, first.fps
        self._body, self._mapping, self._channels, self._library = body, mapping, channels, body.library
        self._volumes = find_volumes(body) if mapping.can_collide else None
        self._examples, self._homes = read_library(mapping, self._library), self._library.standing(self._library.tips)
        self._reader = OnlineReader(mapping.source, first)
        self._start = OnlineReader(mapping.source, first).read(first)
        self._warm_up = [self._poses(self._start)]
        self._proportions = self._first_proportions = self._learnt = self._measure()
        self._frames: deque[SourceFrame] = deque([self._start] * (DELAY + 1), DELAY + 1)

        self._every = max(1, round(self.fps / MATCH_RATE))
        self._strip = lay_out(self._library, settings.patch_size, self.fps / self._every, CONTEXT[:2])
        shown = features.pose_features(mapping, self._proportions, self._examples.rotations, self._examples.spans)
        paired = features.strip_features(self._library, self._strip, shown, 1.0)
        self._features = features.balance(
            self._library, self._strip, Grid(1, 1, False), 0 * paired[:1], paired[0], paired
        )
        self._keys = as_keys(self._features.paired, self._features.free)
        self._query: deque[Array] = deque(maxlen=self._strip.span)
        self._guide: deque[Array] = deque(maxlen=self._strip.span)
        self._matches: deque[tuple[int, int]] = deque(maxlen=self._strip.size + DELAY)  # the frame, and the patch
        self._last_poses: Array | None = None

        self._frame, self._walked, self._path = 0, 0j, mapping.target.home
        self._tips: deque[Array] = deque(maxlen=2)
        self._guess: Array | None = None
        self._places: Array | None = None
        self._speeds, self._planted = np.zeros((2, 1, len(mapping.target.limbs)), np.float32)
        self._holds = _Holds(len(mapping.target.limbs), mapping.target.leg_length, self.fps)

    def push(self, frame: Motion) -> Solved:
        """The result for the frame `DELAY` before this one. `frame` is measured from the stance."""
        newest, before, settings = self._reader.read(frame), self._frames[0], self.settings
        self._frames.append(newest)
        self._learn(newest)
        if self._frame % self._every == 0:
            self._match(newest)
        mix, now = self._mix(self._frame - DELAY), self._frames[0]
        wander = wandering(settings, np.array([self._frame]), self.fps, 0)
        matched, (root, walked) = self._body.blend(mix, wander), self._tracks(before, now)
        cues = self._cues(now, root)
        follow = follow_weights(self._mapping, self._proportions, self.pairs, cues)
        whole_body = WholeBody(
            self._body, self._volumes, self._mapping, self._proportions, self.pairs, settings.floor_offset
        )
        footing = self._footing(matched, cues, follow, walked)
        pose, self._guess = finish(whole_body.solve(matched, cues, follow, footing, self.fps, self._guess))
        pose.points[:, :-1, 2] += settings.floor_offset
        values = self._channels.blend(mix, wander)
        self._frame += 1
        channels = self._channels.carry_out(values, pose.cut(slice(None)), root)
        return Solved(channels, root, mix.clips[:, -1], footing.down, pose, values, np.zeros(1, np.float32))

    def _poses(self, frame: SourceFrame) -> LimbPoses:
        return self._mapping.read_source(frame.motion, frame.track, frame.floor)

    def _measure(self) -> Proportions:
        mapping, seen = self._mapping, LimbPoses.joined(self._warm_up)
        # Half a stride says little about the middle of one, so the legs count from the stance, as when standing.
        assumed = replace(
            self._start.support, velocity=np.array([_WALK * mapping.source.leg_length + 0j]), stepping=np.zeros(1)
        )
        choice = "AVERAGE" if self.settings.neutral == "FRAME" else self.settings.neutral
        return find_proportions(mapping, self._library, self._examples, seen, assumed, True, choice)

    def _learn(self, frame: SourceFrame) -> None:
        if len(self._warm_up) < _WARM_UP_SECONDS * self.fps and self.settings.neutral != "FRAME":
            self._warm_up.append(self._poses(frame))
            if len(self._warm_up) % (4 * self._every) == 0:
                self._learnt = self._measure()
        if self._frame < (_WARM_UP_SECONDS + 8 * _SETTLING_SECONDS) * self.fps:
            self._proportions = _toward(self._proportions, self._learnt, ease(_SETTLING_SECONDS, self.fps))

    def _match(self, frame: SourceFrame) -> None:
        mapping, strip, support, proportions = self._mapping, self._strip, frame.support, self._proportions
        source = self._poses(frame)
        trunk = trunk_goals(mapping, proportions, source, support, True, self.fps, 0)
        limbs = limb_goals(mapping, proportions, source, trunk, self.fps, 0)
        poses = features.pose_features(mapping, self._first_proportions, limbs.rotations, limbs.spans)
        changes, self._last_poses = poses - (poses if self._last_poses is None else self._last_poses), poses
        scale = proportions.stride / mapping.target.leg_length
        velocity = support.velocity * scale * np.exp(1j * mapping.yaw)
        ground = features.ground_features(velocity, support.air * scale, support.stepping, trunk.posture)
        clocks = features.source_clocks(self._library, np.array([self._frame / self.fps]))
        # The features' `source` is zero less their centre.
        self._query.append((features.joined(poses, changes, ground, clocks) + self._features.source)[0])
        if self._matches:
            mix = self._mix(self._frame)
            self._guide.append(
                mix.weights[0] @ self._library.sample(self._features.free_rows, mix.clips[0], mix.times[0])
            )
        groups = []
        for rows, weight, width in (
            (self._query, self.settings.alpha, self._features.paired.shape[1]),
            (self._guide, (1 - self.settings.alpha) * min(1, self._frame / self.fps), self._features.free.shape[1]),
        ):
            window = np.zeros((strip.span, width), np.float32)
            window[strip.span - len(rows) :] = np.array(rows).reshape(-1, width)
            groups.append((window, weight * (np.arange(strip.span) >= strip.span - len(rows))))
        best = finish(nearest_patches(as_query(*groups), self._keys, strip.bias, strip.size, strip.context))
        self._matches.append((self._frame, int(best[0]) + strip.lead))

    def _mix(self, frame: int) -> Mix:
        """Each recent match plays on past its end, fading in and out, so that a new one never cuts in."""
        made, starts = np.array(self._matches).T[:, None]
        ahead, size = (frame - made) / self._every, self._strip.size
        weights = hann(ahead + DELAY / self._every, size + DELAY - 1) + np.float32(1e-6)
        return mix_of(self._strip, starts, size - 1 + ahead, weights)

    def _cues(self, frame: SourceFrame, root: Track) -> Cues:
        mapping, proportions, source, poses = self._mapping, self._proportions, self._mapping.source, self._poses(frame)
        down = frame.support.down & self._frames[1].support.down
        support = replace(frame.support, down=down, stepping=self._frames[-1].support.stepping)
        trunk, strides = trunk_goals(mapping, proportions, poses, support, True, self.fps, 0), None
        if source.legs and mapping.target.legs:
            turned = replace(frame.track, heading=frame.track.heading - mapping.yaw)
            home = Track(np.array([-mapping.yaw]), np.array([source.home]))
            offsets = turned.local_points(limb_tips(source, frame.motion))
            offsets -= home.local_points(limb_tips(source, source.standing))
            offsets[..., 2], chosen = support.heights, made_gait.leaders(mapping, None, self.fps)[0]
            strides = made_gait.Strides(offsets[:, chosen], support.down[:, chosen])
        places, scale = standing_places(mapping, self._homes, trunk), self.settings.stride_scale
        footing = unlocked_footing(mapping, proportions, poses, support, trunk, places, strides, scale, self.fps)
        follow = np.array([self.settings.follow if self._library.has_examples else 1.0], np.float32)
        limbs = limb_goals(mapping, proportions, poses, trunk, self.fps, 0)
        return Cues(trunk, limbs, footing, support, follow, root, True, np.zeros(1, int))

    def _tracks(self, before: SourceFrame, now: SourceFrame) -> tuple[Track, Track]:
        settings, mapping = self.settings, self._mapping
        yaw = (mapping.yaw - self._start.track.heading[0]) * settings.keep_facing
        scale = self._proportions.stride * settings.stride_scale * np.exp(1j * yaw)
        self._path += (now.track.path[0] - before.track.path[0]) * scale
        self._walked += now.treadmill * scale
        path = mapping.target.home if settings.root_motion == "IN_PLACE" else self._path
        heading = now.track.heading - mapping.yaw + yaw
        return Track(heading, np.array([path])), Track(heading, np.array([self._path + self._walked]))

    def _footing(self, matched: Matched, cues: Cues, follow: FollowWeights, walked: Track) -> Footing:
        body, mapping, plants = self._body, self._mapping, self.settings.plant_feet
        tips, down = feet.matched_feet(body, mapping, self._proportions, matched, cues, follow)
        footing = feet.choose_feet(body, mapping, matched, tips, down, cues, follow, plants)
        if not plants:
            return footing
        # With no future to ease into, an unpaired foot would jump as the body sets off.
        coasting = 2 * self._tips[-1] - self._tips[0] if self._frame > DELAY + 1 else footing.tips
        eased = coasting + locking.limited(footing.tips - coasting, _JOLT * mapping.target.leg_length / self.fps**2)
        footing = replace(footing, tips=lerp(eased, footing.tips, footing.led[..., None]))
        self._tips.append(footing.tips)
        standing = (footing.led[0] < 0.5) & (cues.support.stepping[0] < 0.5)
        is_down = footing.down[0] & (footing.near[0] > 0.5)
        tips = footing.tips + self._holds.gaps(footing.tips[0], is_down, standing, walked)
        places, landing = walked.to_world(flat(tips)), ease(_LANDING_SECONDS, self.fps)
        steps, self._places = np.abs(places - (places if self._places is None else self._places)), places
        self._speeds = lerp(self._speeds, steps * self.fps * ~footing.down, landing)
        self._planted = lerp(self._planted, footing.planted, landing)
        footing = replace(footing, tips=tips.astype(np.float32), planted=self._planted)
        return feet.clear_floor(body, mapping, footing, self._speeds)


def _toward(now: Proportions, goal: Proportions, share: float) -> Proportions:
    def moved(start: Any, end: Any) -> Any:
        if isinstance(start, LimbPoses):
            return LimbPoses(*map(moved, vars(start).values(), vars(end).values()))
        if start is now.corrections:
            return rot.mix(now.corrections, goal.corrections, np.array(share))
        return end if isinstance(start, bool) else lerp(start, end, share)

    return Proportions(*map(moved, vars(now).values(), vars(goal).values()))


class _Holds:
    """Each foot's spot from when it lands until it is let go."""

    def __init__(self, legs: int, leg_length: float, fps: float) -> None:
        self._leg_length, self._fps = leg_length, fps
        self._held = np.zeros(legs, bool)
        self._stepping = np.zeros(legs)  # seconds left of a made-up step
        self._spots, self._speeds = np.zeros((2, legs), complex)
        self._gaps, self._trends = np.zeros((2, legs, 3), np.float32)

    def gaps(self, feet: Array, down: Array, standing: Array, walked: Track) -> Array:
        self._stepping = np.maximum(self._stepping - 1 / self._fps, 0)
        strains = rot.length(self._gaps) * (standing & self._held)
        if strains.max(initial=0) > _STANCE_PULL * self._leg_length and (self._stepping > 0).mean() < 0.5:
            self._stepping[strains.argmax()] = _STEP_SECONDS
        held = down & (self._stepping == 0)

        # Let go, a correction runs out like a damped spring.
        release, landing = ease(_RELEASE_SECONDS, self._fps), ease(_LANDING_SECONDS, self._fps)
        loose = self._gaps + (1 - release) ** 2 * self._trends - release**2 * self._gaps
        world = walked.to_world(flat(feet + loose)[None])[0]
        self._speeds = np.where(self._held & held, self._speeds, world - self._spots) * (1 - landing) * self._held.any()
        self._spots = np.where(self._held & held, self._spots + self._speeds, world)
        heights = (feet + self._gaps)[:, 2]
        pinned = raised(walked.to_local(self._spots[None])[0], heights - landing * heights) - feet
        gaps = np.where(held[:, None], locking.limited(pinned, _PULL * self._leg_length), loose)
        self._held, self._trends, self._gaps = held, gaps - self._gaps, gaps
        arcs = smoothstep(1 - np.abs(2 * self._stepping / _STEP_SECONDS - 1))
        return gaps + raised(np.zeros(len(arcs)), arcs * STEP_HEIGHT * self._leg_length)
