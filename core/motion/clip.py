"""A motion split into its ground track and the poses inside it. Sources and examples are split alike."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import slope, smooth, smoothstep
from ..rig.skeleton import Motion, Skeleton
from . import gait
from .root_track import Track, flat, raised

PATH_SECONDS = 0.25  # long enough to leave the sway of each step to the hips
WALKING_PACE = 0.2  # in leg lengths a second: slower than this is standing
_STEPPING_SECONDS = 0.3
_TWIST = np.radians(35)  # a body on the spot that turns less than this is twisting, and its root stays
_DRIFT = np.radians(8)  # a cycle that turns less than this is meant to go straight
_BRIEF_CYCLE_SECONDS = 2.5  # a straight cycle up to this long travels at one speed, as game engines like
_ARRIVES = 0.25  # in leg lengths: a clip that ends this far from its start has travelled
_ALOFT = 0.3  # in leg lengths: feet that never come nearer the floor belong to a flier
_BOBBING = 0.015  # in leg lengths: so do feet that never rest at one height
_UNEVEN = 0.06  # and four feet that hang at different heights
_AS_ONE = 0.5  # of their swing: feet that differ by less take no steps
_HOP = 0.04  # in leg lengths: less daylight than this under the lowest foot is not a jump


@dataclass(frozen=True, eq=False)
class Character:
    skeleton: Skeleton
    anatomy: Anatomy
    level: float = 0.0  # the height of the object's origin

    @cached_property
    def rest(self) -> Motion:
        turns = np.broadcast_to(rot.IDENTITY, (1, len(self.skeleton), 3, 3))
        return Motion(self.skeleton.heads[None], turns, 30.0)

    @cached_property
    def home(self) -> complex:
        """Where the ground frame is in the rest pose."""
        return complex(flat(gait.centre(self.skeleton, self.anatomy, self.rest))[0])

    @cached_property
    def unit(self) -> float:
        return gait.leg_length(self.skeleton, self.anatomy)

    @cached_property
    def rest_feet(self) -> Array:
        return gait.foot_positions(self.skeleton, self.rest, self.anatomy.legs)[0]

    def at_home(self, points: Array) -> Array:
        """Points of the rest pose, in the ground frame."""
        return points - raised(np.array(self.home), 0.0)


@dataclass(frozen=True, eq=False)
class Clip:
    """Arrays have one row a frame, and a cycle's rows stop short of its repeated pose."""

    motion: Motion  # in world space
    track: Track
    period: int
    travels: bool
    treadmill: complex  # the world velocity that a clip in place implies, per frame
    floors: Array  # (legs,)
    contacts: Array  # (rows, legs) bool
    touches: Array  # the same, with the frames on which a foot is down but drags
    velocity: Array  # (rows,) complex: over the ground, treadmill included, in the ground frame, per second
    air: Array  # (rows,): the daylight under the lowest foot
    stepping: Array  # (rows,): 1 where it gets along by its legs in turn, or has none; 0 where it stands or jumps
    grounded: bool

    def __len__(self) -> int:
        return self.period or len(self.motion)

    @property
    def fps(self) -> float:
        return self.motion.fps

    def fold(self, frames: Array) -> Array:
        return frames % self.period if self.period else np.clip(frames, 0, len(self) - 1)

    def rows(self, values: Array) -> Array:
        """Values of each frame of the motion as rows. A cycle's gap between its ends is spread over its length.

        Values shaped (frames, n, 3, 3) are rotations.
        """
        if len(values) == len(self):
            return values
        shares = np.arange(self.period, dtype=np.float32).reshape(-1, *(1,) * (values.ndim - 1)) / self.period
        gap = values[-1] - values[0]
        if np.abs(gap).max(initial=0) < 1e-5:
            return values[:-1]
        joined = values[:-1] - shares * gap
        return rot.from_6d(rot.to_6d(joined)) if values.ndim == 4 else joined

    def points(self, world: Array) -> Array:
        """(frames, n, 3) world points as rows in the ground frame."""
        return self.rows(self.track.at(np.arange(len(world))).local_points(world))

    def turns(self, world: Array) -> Array:
        return self.rows(self.track.at(np.arange(len(world))).local_turns(world))


def stillness(velocity: Array, unit: float) -> Array:
    return 1 - smoothstep(2 * np.abs(velocity) / (WALKING_PACE * unit) - 1)


def split(character: Character, motion: Motion, loop: str = "AUTO") -> Clip:
    skeleton, anatomy, unit = character.skeleton, character.anatomy, character.unit
    period = gait.cycle_period(skeleton, anatomy, motion, loop)
    whole = _closed(character, motion) if period == len(motion) else motion
    centre = gait.centre(skeleton, anatomy, whole)
    path = flat(centre)
    travels = gait.travels(centre, unit) or abs(path[-1] - path[0]) > _ARRIVES * unit / (5 if period else 1)
    track = _track(character, whole, path, travels, period)
    measured = gait.measure_gait(skeleton, anatomy, whole, period=period)
    treadmill = 0j if travels else complex(flat(measured.treadmill))
    if hovers := bool(treadmill) and _feet_drift(measured.feet / unit):
        treadmill = 0j
    velocity = (slope(track.path, period) * motion.fps + treadmill) * np.exp(-1j * track.heading)
    grounded, air = False, np.zeros(len(whole), np.float32)
    if anatomy.legs:
        floor = max(character.rest_feet[:, 2].min(), character.level)
        walks = travels and measured.contacts.mean() > 0.1
        low, usual = np.percentile(measured.feet[..., 2], [5, 30], axis=0)
        dangles = len(low) > 2 and np.ptp(measured.floors - character.rest_feet[:, 2]) > _UNEVEN * unit
        stands = bool(treadmill) or ((usual - low).min() < _BOBBING * unit and not (dangles or hovers))
        is_down = stands and measured.floors.min() < floor + _ALOFT * unit
        grounded = bool(measured.stances.any() and (walks or is_down))
    if grounded:
        daylight = np.maximum((measured.feet[..., 2] - measured.floors).min(axis=1) - _HOP * unit, 0)
        air = smooth(daylight, motion.fps / 30, period, keep_trend=False)
    stepping = 1 - stillness(velocity, unit)
    if grounded and len(anatomy.legs) > 1:
        uneven = (measured.stances.any(axis=1) & ~measured.stances.all(axis=1)).astype(np.float32)
        stepping *= smoothstep(smooth(uneven, _STEPPING_SECONDS * motion.fps, period, keep_trend=False) / 0.2 - 1)
    rows = slice(period or None)
    return Clip(
        motion,
        track,
        period,
        bool(travels),
        treadmill / motion.fps,
        measured.floors,
        measured.stances[rows] & grounded,
        measured.touches[rows] & grounded,
        velocity[rows],
        air[rows],
        stepping[rows].astype(np.float32),
        grounded,
    )


def _feet_drift(feet: Array) -> bool:
    """Whether they swing to and fro as one, but too low for a hop. So do the feet of a body that hovers."""
    swings = feet - feet.mean(axis=0)
    apart = rot.length(swings - swings.mean(axis=1, keepdims=True)).mean()
    is_low = np.ptp(feet[..., 2], axis=0).max() < 2 * _HOP
    return bool(feet.shape[1] > 1 and is_low and apart < _AS_ONE * rot.length(swings).mean())


def _closed(character: Character, motion: Motion) -> Motion:
    """A cycle that stops a frame before its first pose, with that pose added where the next lap starts."""
    closed = motion.cut(np.append(np.arange(len(motion)), 0))
    centre = gait.centre(character.skeleton, character.anatomy, motion)
    path, heading = flat(centre), gait.raw_heading(character.skeleton, character.anatomy, motion)
    turn = heading[-1] - heading[0] + (heading[-1] - heading[-2] + heading[1] - heading[0]) / 2
    turn *= abs(turn) > _DRIFT
    end = path[-1] + (path[-1] - path[-2] + (path[1] - path[0]) * np.exp(1j * turn)) / 2
    end = end if abs(end - path[0]) > _ARRIVES * character.unit else path[0]
    first = motion.positions[0]
    closed.positions[-1] = raised((flat(first) - path[0]) * np.exp(1j * turn) + end, first[:, 2])
    closed.rotations[-1] = rot.about_z(turn) @ motion.rotations[0]
    return closed


def _track(character: Character, motion: Motion, path: Array, travels: bool, period: int) -> Track:
    heading = gait.heading(character.skeleton, character.anatomy, motion, period)
    shares = np.linspace(0, 1, len(motion))
    straight = bool(period) and abs(heading[-1] - heading[0]) < _DRIFT
    if straight:
        heading = heading - shares * (heading[-1] - heading[0])
    steady = straight and period < _BRIEF_CYCLE_SECONDS * motion.fps
    if np.ptp(heading) < _TWIST and (steady or not travels):
        # Clips are made facing along an axis. What is left over is the stance's own twist.
        square = np.round(heading.mean() / (np.pi / 2)) * np.pi / 2
        heading = np.full(len(motion), square if abs(heading.mean() - square) < _TWIST else heading.mean())
    if not travels:
        at_home = abs(path.mean() - character.home) < character.unit / 2
        return Track(heading, np.full(len(motion), character.home if at_home else path.mean()), period)
    if steady:
        return Track(heading, path.mean() + (shares - 0.5) * (path[-1] - path[0]), period)
    return Track(heading, smooth(path, PATH_SECONDS * motion.fps, period), period)
