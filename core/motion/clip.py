"""A motion split into its ground track and the poses inside it. Sources and examples are split alike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy, PartKind
from ..maths import rotation as rot
from ..maths.arrays import Array, ByFrame
from ..maths.filters import clamp, ramp, slope, smooth, smoothstep
from ..maths.order import percentile
from ..rig.skeleton import Motion
from ..settings import LoopMode
from .contacts import LOW, Contacts, limb_tips, lowest_of_each, lowest_skin, measure_contacts
from .cycles import cycle_period
from .root_track import DRIFT, PATH_SECONDS, Track, centre, flat, raised, raw_heading, track_of, travels

# Lengths are in leg lengths, and speeds in leg lengths a second.
WALKING_PACE = 0.2  # slower than this is standing
HOP = 0.04  # a ground clearance under this is not a jump
_RUNNING, _FLIGHT = 2.5, 0.2  # the least speed of a run, and its greatest ground clearance
_PASSING = 0.6  # of a runner's speed: the least speed of its feet relative to each other
_ERECT = 0.7  # of the pelvis's standing height: a runner's is higher
_STEPPING_SECONDS = 0.3
_PIVOT = (1.5, 3.0)  # radians turned per leg length of travel, from walking a curve to turning on the spot
_ARRIVES = 0.25  # a clip that ends this far from its start has travelled
_ALOFT = 0.3  # a clip whose feet never come this near the floor is flying
_BOBBING = 0.015  # a foot that rests on the floor varies less than this in height
_UNEVEN = 0.06  # four feet whose lowest heights differ by more are dangling
_GLIDES = 0.85  # of the pelvis's standing height: a glider is this high, and its feet trail this far
_AS_ONE = 0.5  # of their swing: feet whose paths differ by less are not stepping
_ALTERNATING = 0.2  # stepping starts where only some feet are down for this share of the time, and is full at twice it
_LEAST_STILL = 0.1  # of the time: a travelling body whose feet are still for less does not walk


@dataclass(frozen=True, eq=False)
class Support(ByFrame):
    """What holds a body up, by frame and by the anatomy's limbs. Heights are above the clip's floor."""

    down: Array  # (frames, limbs) bool
    touches: Array  # the same, plus the frames on which a foot drags along the floor
    levels: Array  # (frames, limbs): the height of the surface under each limb
    heights: Array  # (frames, limbs): of each sole above that
    ground: Array  # (frames,): the height of the surface under the body
    air: Array  # (frames,): the ground clearance of the whole body
    velocity: Array  # (frames,) complex: over the ground, treadmill included, in the ground frame, per second
    yaw_rate: Array  # (frames,), per second
    stepping: Array  # (frames,): 1 while it walks, runs or travels without legs, and 0 while it stands or jumps


@dataclass(frozen=True, eq=False)
class Clip:
    """Arrays have a row for each frame. A cycle's rows leave out its repeated last pose."""

    motion: Motion  # in world space, measured from the stance
    track: Track
    period: int  # frames in a cycle, or 0
    travels: bool
    treadmill: complex  # the world velocity that a clip in place implies, per frame
    floor: float
    sole_floors: Array  # (limbs,)
    grounded: bool  # off for a body that flies or swims
    support: Support
    is_live: bool = False  # more frames will follow, so the last one is not an end
    first: int = 0  # the number of its first frame, for live input

    def __len__(self) -> int:
        return self.period or len(self.motion)

    @property
    def fps(self) -> float:
        return self.motion.fps

    def fold(self, frames: Array) -> Array:
        """The row for each frame number: wrapped for a cycle, and otherwise clamped."""
        return frames % self.period if self.period else clamp(frames, 0, len(self) - 1)

    def rows(self, values: Array) -> Array:
        """Values for each frame of the motion, as the clip's rows.

        A cycle loses its last frame, and any mismatch between its ends is spread over its length. Values shaped
        (frames, n, 3, 3) are rotations.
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

    def rotations(self, world: Array) -> Array:
        return self.rows(self.track.at(np.arange(len(world))).local_rotations(world))


def stillness(velocity: Array, leg_length: float) -> Array:
    """1 below half the walking pace, and 0 above the walking pace."""
    return 1 - smoothstep(2 * np.abs(velocity) / (WALKING_PACE * leg_length) - 1)


def split(anatomy: Anatomy, motion: Motion, loop: LoopMode = LoopMode.AUTO, live_track: Track | None = None) -> Clip:
    """Find a motion's cycle, ground track, contacts and support. It must have been through `anatomy.measure`.

    Live input brings its `live_track`, and is taken to be on the floor.
    """
    leg_length, legs, fps = anatomy.leg_length, len(anatomy.legs), motion.fps
    period = cycle_period(anatomy.skeleton, motion, loop)
    whole = _closed(anatomy, motion) if period == len(motion) else motion
    middle = centre(anatomy, whole)
    path = flat(middle)
    is_travelling = travels(middle, leg_length) or abs(path[-1] - path[0]) > _ARRIVES * leg_length / (
        5 if period else 1
    )
    track = live_track or track_of(anatomy, whole, path, is_travelling, period)
    tips, lows = limb_tips(anatomy, whole), lowest_of_each(anatomy, whole, [anatomy.solid, *anatomy.extremities])
    lowest = np.minimum(lows[0], middle[:, 2])
    contacts = measure_contacts(anatomy, whole, tips, lows[1:].T, lowest, period)
    treadmill = 0j if is_travelling else complex(flat(contacts.treadmill))
    if hovers := not is_travelling and bool(treadmill or period) and _feet_drift(tips[:, :legs] / leg_length):
        treadmill = 0j
    velocity = (slope(track.path, period) * fps + treadmill) * np.exp(-1j * track.heading)
    is_live = live_track is not None
    grounded = is_live or _is_grounded(anatomy, whole, contacts, lowest, is_travelling, hovers)
    ground, air = np.zeros((2, len(whole)), np.float32)
    stepping = 1 - stillness(velocity, leg_length)
    if grounded:
        clearance = lowest - contacts.floor
        if legs:
            levels, down = contacts.levels[:, :legs], contacts.down[:, :legs]
            ground = smooth(
                np.minimum(levels.mean(axis=1), levels.min(axis=1) + leg_length / 5), PATH_SECONDS * fps / 2, period
            )
            is_foot = lowest > (contacts.sole_floors + contacts.heights).min(axis=1) - leg_length * LOW / 2
            # Without a mesh, the thickness of a body that lies down is only guessed.
            clearance -= ground + leg_length * LOW * ~is_foot * (anatomy.skin is None)
            clearance = np.minimum(clearance, contacts.heights[:, :legs].min(axis=1))
        air = smooth(np.maximum(clearance - HOP * leg_length, 0), fps / 30, period, keep_trend=False)
    if grounded and legs > 1:
        uneven = (down.any(axis=1) & ~down.all(axis=1)).astype(np.float32)
        # A hand-keyed run's feet may slide or barely touch down, but they still pass each other.
        feet = track.at(np.arange(len(whole))).local_points(tips[:, :legs])
        passing = np.ptp(slope(feet @ anatomy.forward, period), axis=1) * fps
        if treadmill and period:
            uneven = np.maximum(uneven, passing > abs(treadmill))
        runs = (np.abs(velocity) > _RUNNING * leg_length) & (
            middle[:, 2] - contacts.floor - ground > _ERECT * anatomy.heights[0]
        )
        uneven = np.maximum(uneven, runs & (passing > _PASSING * np.abs(velocity)) & (air < _FLIGHT * leg_length))
        stepping *= smoothstep(smooth(uneven, _STEPPING_SECONDS * fps, period, keep_trend=False) / _ALTERNATING - 1)
    # Steps that only turn the body on the spot do not count as stepping.
    yaw_rate = slope(track.heading, period) * fps
    stepping *= 1 - ramp(np.abs(yaw_rate) * leg_length / np.maximum(np.abs(velocity), 1e-9), _PIVOT)
    support = Support(
        contacts.down & grounded,
        contacts.touches & grounded,
        contacts.levels * grounded,
        contacts.heights,
        ground,
        air,
        velocity,
        yaw_rate,
        stepping.astype(np.float32),
    ).cut(slice(period or None))
    floors = contacts.floor, contacts.sole_floors
    return Clip(motion, track, period, bool(is_travelling), treadmill / fps, *floors, grounded, support, is_live)


def _is_grounded(
    anatomy: Anatomy, motion: Motion, contacts: Contacts, lowest: Array, is_travelling: bool, hovers: bool
) -> bool:
    """Whether the clip is on the floor, as opposed to flying or swimming."""
    leg_length, legs = anatomy.leg_length, len(anatomy.legs)
    if not legs:
        return bool(
            percentile(lowest, 60) - percentile(lowest, 10) < LOW * leg_length and (not anatomy.limbs or anatomy.skin)
        )
    heights, floors = contacts.heights[:, :legs], contacts.sole_floors[:legs]
    trunk = [joint for part in anatomy.all(PartKind.SPINE) for joint in part.joints]
    lies = percentile(
        np.minimum(lowest_skin(anatomy, motion, trunk), anatomy.pelvis.at(motion)[:, 2]), 20
    ) < contacts.floor + min(LOW * leg_length, anatomy.heights[0] / 4)
    walks = is_travelling and contacts.still[:, :legs].mean() > _LEAST_STILL
    lows = floors + percentile(heights, 5)
    dangles = legs > 2 and np.ptp(lows) > _UNEVEN * leg_length
    rests = percentile(heights, 30).min() < _BOBBING * leg_length and not (dangles or hovers)
    sets_out = (
        anatomy.knows_floor
        and (np.abs(floors + heights[[0, -1]] - anatomy.floor).max(axis=1) < HOP * leg_length / 2).any()
    )
    lows = np.array([percentile(lowest, 10), percentile(lowest, 60)])
    sits = anatomy.knows_floor and lows[0] < anatomy.floor + HOP * leg_length and np.ptp(lows) < _BOBBING * leg_length
    stands = ((sits or contacts.treadmill.any()) and not hovers) or rests or (sets_out and not hovers)
    is_down = contacts.floor < max(anatomy.floor, 0) + _ALOFT * leg_length
    return bool(walks or (is_down and (stands or (lies and not hovers)) and not _glides(anatomy, motion, contacts)))


def _glides(anatomy: Anatomy, motion: Motion, contacts: Contacts) -> bool:
    """Whether the body keeps its standing height while its feet trail where they cannot hold it up."""
    if len(anatomy.legs) != 2:
        return False
    pelvis, height = anatomy.pelvis.at(motion), anatomy.heights[0]
    trail = np.abs(flat(limb_tips(anatomy, motion)[:, :2].mean(axis=1) - pelvis))
    return bool((np.minimum(trail, pelvis[:, 2] - contacts.floor) > _GLIDES * height).all())


def _feet_drift(feet: Array) -> bool:
    """Whether `feet` (frames, legs, 3) swing together, too low for a hop, as those of a hovering body do."""
    if feet.shape[1] < 2:
        return False
    swings = feet - feet.mean(axis=0)
    apart = rot.length(swings - swings.mean(axis=1, keepdims=True)).mean()
    is_low = np.ptp(feet[..., 2], axis=0).max() < 2 * HOP
    return bool(is_low and max(apart, _BOBBING) < _AS_ONE * rot.length(swings).mean())


def _closed(anatomy: Anatomy, motion: Motion) -> Motion:
    """For a cycle that stops one frame short of its first pose: the motion with that pose appended, one lap on."""
    closed = motion.cut(np.append(np.arange(len(motion)), 0))
    path, heading = flat(centre(anatomy, motion)), raw_heading(anatomy, motion)
    turn = heading[-1] - heading[0] + (heading[-1] - heading[-2] + heading[1] - heading[0]) / 2
    turn *= abs(turn) > DRIFT
    end = path[-1] + (path[-1] - path[-2] + (path[1] - path[0]) * np.exp(1j * turn)) / 2
    end = end if abs(end - path[0]) > _ARRIVES * anatomy.leg_length else path[0]
    first = motion.positions[0]
    closed.positions[-1] = raised((flat(first) - path[0]) * np.exp(1j * turn) + end, first[:, 2])
    closed.rotations[-1] = rot.about_z(turn) @ motion.rotations[0]
    return closed
