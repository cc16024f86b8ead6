"""The method for a source with no future. It has the same stages as `solver.py`, each on the frames so far."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import smoothstep
from ..motion.root_track import Track, flat, raised
from ..rig.skeleton import Motion
from ..settings import Pair, Settings
from ..steps import finish
from .goals import calibration as calibrating
from .goals import plant
from .goals.calibration import Calibration, Sample
from .goals.follow import pull_of
from .goals.footing import STEP_HEIGHT
from .goals.mapping import Reading
from .goals.neutral import mean_reading
from .listener import Heard, Listener, ease
from .matching import features
from .matching.rounds import Mix, hann, mix_of
from .matching.search import as_keys, as_query, nearest_patches
from .matching.tempos import CONTEXT, MATCH_RATE, Grid, lay_out
from .posing.pose import Pose
from .posing.poser import Cues, Feet, Poser
from .solve import Solved

DELAY = 2  # frames: enough to see a foot come down before it is shown
_WARM_UP_SECONDS = 1.2  # the neutral pose is learnt over this long, and then kept, so that a held pose stays held
_SETTLING_SECONDS = 0.2
_WALK = 1.2  # in leg lengths a second: the pace assumed before any is seen
_LANDING_SECONDS = 0.04
_RELEASE_SECONDS = 0.08
_STEP_SECONDS = 0.2
_PULL = 0.25  # in leg lengths. Less than in a bake, since a spot chosen on landing is off to one end of its contact


class Stream:
    def __init__(self, poser: Poser, pairs: Sequence[Pair], settings: Settings, first: Motion) -> None:
        self.poser, self.pairs, self.settings, self.fps = poser, pairs, settings, first.fps
        self._mapping, self._library = poser.mapping, poser.library
        self._examples = calibrating.read_library(self._mapping, self._library)
        self._listener = Listener(self._mapping, first)
        heard = Listener(self._mapping, first).hear(first)
        self._warm_up = [heard.reading]
        self._calibration = self._first_calibration = self._learnt = self._calibrate()
        self._heard: deque[Heard] = deque([heard] * (DELAY + 1), DELAY + 1)
        self._start = heard

        self._every = max(1, round(self.fps / MATCH_RATE))
        self._strip = lay_out(self._library, settings.patch_size, self.fps / self._every, CONTEXT[:2])
        own = features.pose_features(self._mapping, self._calibration, self._examples)
        paired = features.strip_features(self._library, self._strip, own, 1.0)
        self._features = features.balance(
            self._library, self._strip, Grid(1, 1, False), 0 * paired[:1], paired[0], paired
        )
        self._keys = as_keys(self._features.paired, self._features.free)
        self._query: deque[Array] = deque(maxlen=self._strip.span)
        self._guide: deque[Array] = deque(maxlen=self._strip.span)
        self._matches: deque[tuple[int, int]] = deque(maxlen=self._strip.size + DELAY)  # the frame, and the patch
        self._last_poses: Array | None = None

        self._frame, self._walked, self._drop = 0, 0j, 0.0
        self._path = self._mapping.target.home
        self._places: Array | None = None
        self._least = np.zeros((1, len(self._library.floors)), np.float32)
        self._holds = _Holds(len(self._library.floors), self._mapping.target.unit, self.fps)

    def push(self, frame: Motion) -> Solved:
        """The result for the frame `DELAY` before this one."""
        newest, before = self._listener.hear(frame), self._heard[0]
        self._heard.append(newest)
        self._learn(newest)
        if self._frame % self._every == 0:
            self._match(newest)
        mix, now, poser = self._mix(self._frame - DELAY), self._heard[0], self.poser
        cues = self._cues(now)
        plants = self.settings.plant_feet and self._library.grounded.any() and not self._library.is_rest_pose
        pose, values = poser.blend(mix, cues.still if plants else None)
        follow = 1.0 if self._library.is_rest_pose else self.settings.follow
        pull = pull_of(self._mapping, self._calibration, poser.body, self.pairs, follow)
        feet = poser.follow(pose, values, self._calibration, cues, pull)
        root, walked = self._tracks(before, now)
        goals = self._plant(pose, feet, walked) if plants else feet.points
        if poser.needs_legs(bool(plants)):
            plant.step_to(pose, poser.body, goals, pull.exact_legs)
        if plants:
            plant.lift_toes(pose, poser.body, feet.grounded * poser.clears)
        pose.points[:, :-1, 2] += self.settings.floor_offset
        values = poser.performer.blend(mix, np.array([self._frame]), 0, self.fps, self.settings)
        self._frame += 1
        return Solved(poser.performer.carry_out(values, pose, root), root)

    def _calibrate(self) -> Calibration:
        mapping = self._mapping
        seen = Reading(*map(np.concatenate, zip(*(vars(reading).values() for reading in self._warm_up), strict=True)))
        neutral = mean_reading(seen)
        # Half a stride says little about the middle of one, but feet belong under the hips.
        legs, forward = mapping.legs, mapping.target.anatomy.forward
        neutral.tips[:, legs] -= (neutral.spans[:, legs] @ forward)[..., None] * forward
        sample = Sample(seen, neutral, np.zeros(len(mapping.source.anatomy.legs), np.float32), _WALK, 0.5, False)
        choice = "AVERAGE" if self.settings.neutral == "FRAME" else self.settings.neutral
        return calibrating.calibrate(mapping, self._library, self._examples, sample, choice)

    def _learn(self, heard: Heard) -> None:
        if len(self._warm_up) < _WARM_UP_SECONDS * self.fps and self.settings.neutral != "FRAME":
            self._warm_up.append(heard.reading)
            if len(self._warm_up) % (2 * self._every) == 0:
                self._learnt = self._calibrate()
        if self._frame < (_WARM_UP_SECONDS + 8 * _SETTLING_SECONDS) * self.fps:
            share, now, goal = ease(_SETTLING_SECONDS, self.fps), self._calibration, self._learnt
            names = ("span_scales", "span_shifts", "scale", "tip_shifts", "hips_shift")
            moved = {name: getattr(now, name) + share * (getattr(goal, name) - getattr(now, name)) for name in names}
            self._calibration = replace(
                now, corrections=rot.mix(now.corrections, goal.corrections, np.array(share)), **moved
            )

    def _match(self, heard: Heard) -> None:
        mapping, strip, scale = self._mapping, self._strip, self._calibration.scale / self._mapping.target.unit
        poses = features.pose_features(mapping, self._first_calibration, self._calibration.wanted(heard.reading))
        changes, self._last_poses = poses - (poses if self._last_poses is None else self._last_poses), poses
        velocity = np.array([heard.velocity * scale * np.exp(1j * mapping.turn)])
        ground = features.ground_features(velocity, np.array([heard.air * scale]), np.array([heard.stepping]))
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

    def _cues(self, heard: Heard) -> Cues:
        wanted = self._calibration.wanted(heard.reading)
        centre = Reading(
            wanted.turns, *(np.asarray(self._calibration.tip_shifts)[None],) * 2, self._calibration.hips_shift[None]
        )
        wanted = calibrating.with_stride(wanted, centre, self.settings.stride_scale)
        air, still = (
            np.array([value], np.float32) for value in (heard.air * self._calibration.scale, 1 - heard.stepping)
        )
        return Cues(wanted, air, np.zeros(1, np.float32), still, bool(len(heard.contacts)))

    def _tracks(self, before: Heard, now: Heard) -> tuple[Track, Track]:
        settings, heading = self.settings, now.heading - self._mapping.turn
        turn = (self._mapping.turn - self._start.heading) * settings.keep_facing
        scale = self._calibration.scale * settings.stride_scale * np.exp(1j * turn)
        self._path += (now.path - before.path) * scale
        self._walked += now.treadmill * scale
        path = self._mapping.target.home if settings.root_motion == "IN_PLACE" else self._path
        headings = np.array([heading + turn])
        return Track(headings, np.array([path])), Track(headings, np.array([self._path + self._walked]))

    def _plant(self, pose: Pose, feet: Feet, walked: Track) -> Array:
        mapping, body, floors = self._mapping, self.poser.body, self._library.floors
        planned = feet.low[0].copy()
        for number in mapping.legs:
            limb = mapping.limbs[number]
            planned[limb.leg] = self._heard[0].contacts[limb.source_leg] and self._heard[1].contacts[limb.source_leg]
        standing = (feet.planned[0] > 0.5) & ~self.poser.led
        down = np.where(feet.planned[0] > 0.5, planned, feet.contacts[0]) & (feet.grounded[0] > 0.5)
        goals = feet.points + self._holds.gaps(feet.points[0], down, standing, floors, walked)
        places, before = walked.to_world(flat(goals)), self._places
        self._places = places
        least = plant.clearance(np.abs(places - (places if before is None else before)) * self.fps, mapping.target.unit)
        least *= self.poser.clears & ~down
        self._least += ease(_LANDING_SECONDS, self.fps) * (least - self._least)
        goals[..., 2] += feet.grounded * (floors + plant.above(goals[..., 2] - floors, self._least) - goals[..., 2])
        plant.roll(pose, body, goals, mapping.target.anatomy.forward)
        needed = float(
            plant.shortfall(pose, body, goals, down[None], mapping.target.unit)[0] - plant.buried(pose, body)[0]
        )
        self._drop += ease(_RELEASE_SECONDS if needed > self._drop else _SETTLING_SECONDS, self.fps) * (
            needed - self._drop
        )
        plant.lower(pose, body, np.array([self._drop], np.float32), goals, floors, mapping.target.unit)
        return goals


class _Holds:
    """Each foot's spot from when it lands until it is let go."""

    def __init__(self, legs: int, unit: float, fps: float) -> None:
        self._unit, self._fps = unit, fps
        self._held = np.zeros(legs, bool)
        self._stepping = np.zeros(legs)  # seconds left of a made-up step
        self._spots, self._speeds = np.zeros((2, legs), complex)
        self._gaps, self._trends = np.zeros((2, legs, 3), np.float32)

    def gaps(self, feet: Array, down: Array, standing: Array, floors: Array, walked: Track) -> Array:
        self._stepping = np.maximum(self._stepping - 1 / self._fps, 0)
        strains = rot.length(self._gaps) * (standing & self._held)
        if strains.max() > plant.STANCE_PULL * self._unit and (self._stepping > 0).mean() < 0.5:
            self._stepping[strains.argmax()] = _STEP_SECONDS
        held = down & (self._stepping == 0)

        # Let go, a correction runs out like a damped spring.
        release, landing = ease(_RELEASE_SECONDS, self._fps), ease(_LANDING_SECONDS, self._fps)
        loose = self._gaps + (1 - release) ** 2 * self._trends - release**2 * self._gaps
        world = walked.to_world(flat(feet + loose)[None])[0]
        self._speeds = np.where(self._held & held, self._speeds, world - self._spots) * (1 - landing) * self._held.any()
        self._spots = np.where(self._held & held, self._spots + self._speeds, world)
        heights = (feet + self._gaps)[:, 2]
        pinned = raised(walked.to_local(self._spots[None])[0], heights + landing * (floors - heights)) - feet
        gaps = np.where(held[:, None], plant.limited(pinned, _PULL * self._unit), loose)
        self._held, self._trends, self._gaps = held, gaps - self._gaps, gaps
        arcs = smoothstep(1 - np.abs(2 * self._stepping / _STEP_SECONDS - 1))
        return gaps + raised(np.zeros(len(arcs)), arcs * STEP_HEIGHT * self._unit)
