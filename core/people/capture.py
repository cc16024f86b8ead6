"""A capture from video, whose hips never move: put on the floor, and moved along as its feet say."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.likeness import trunk_direction
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import ramp, smooth, soften
from ..motion.contacts import lowest_skin
from ..motion.cycles import cycle_period
from ..rig.skeleton import Motion
from ..settings import Settings
from .jitter import steadied

# Lengths are in leg lengths.
_FIXED = 0.002  # hips that move less were never tracked
_GRAVITY = 10.0  # a second squared: a person's leg is about a metre long
_KEYED_LIFT = 0.15  # an animator's cycle on the spot may leave the floor by this much
_SOLE = 0.02  # a point this far above the lowest bears a third as much weight
_SLIP = 0.3  # a second: a point that moves this fast over the floor bears half as much
_AIRBORNE = (0.01, 0.04)
_PUSH_SECONDS = 0.02  # jitter that is briefer throws no body into the air
_PACE_SECONDS = 0.12  # the body's velocity changes this slowly
_ROUNDS = 3


def cleaned(anatomy: Anatomy, motion: Motion, settings: Settings) -> Motion:
    """The source as it is meant to be followed."""
    motion = steadied(anatomy.skeleton, motion, settings.smooth_jitter)
    return on_floor(anatomy, motion) if settings.plant_feet else motion


def on_floor(anatomy: Anatomy, motion: Motion) -> Motion:
    """Any motion but a person's with fixed hips is returned as it is. So is an animator's cycle on the spot."""
    length = anatomy.leg_length
    is_fixed = np.ptp(motion.positions[:, anatomy.hips], axis=0).max() < _FIXED * length
    if not (is_fixed and len(motion) > 3 and len(anatomy.legs) == 2 and trunk_direction(anatomy)[2] > 0.7):
        return motion
    feet = [joint for leg in anatomy.legs for joint in anatomy.skeleton.subtree(leg.end)]
    probes = [motion.positions[:, j, None] + anatomy.probes[j] @ motion.rotations[:, j].swapaxes(1, 2) for j in feet]
    soles = np.concatenate(probes, axis=1) / length
    lowest = np.minimum(lowest_skin(anatomy, motion, anatomy.solid) / length, soles[..., 2].min(axis=1))
    clearance = lowest - anatomy.floor * anatomy.knows_floor / length
    period = cycle_period(anatomy.skeleton, motion)
    is_still = np.ptp(soles, axis=0).max() < _SOLE
    if clearance.min() > -_KEYED_LIFT and (
        is_still or (period and not clearance.min() < _KEYED_LIFT < clearance.max())
    ):
        return motion
    lifts = _with_flights(-clearance, motion.fps)
    path = _path(soles, lifts + clearance + (soles[..., 2].min(axis=1) - lowest), motion.fps)
    return replace(
        motion, positions=motion.positions + (np.column_stack([path, lifts]) * length)[:, None].astype(np.float32)
    )


def _with_flights(heights: Array, fps: float) -> Array:
    """The hips' heights over feet that are down, but for where the legs fold faster than a body can fall.

    A flight must show from both its ends: in the push that starts it, and in the landing.
    """
    calm = smooth(heights, _PUSH_SECONDS * fps)
    flights = np.minimum(_thrown(calm, fps), _thrown(calm[::-1], fps)[::-1]) - calm
    return heights + soften(flights, _PUSH_SECONDS * fps)


def _thrown(floors: Array, fps: float) -> Array:
    heights = floors[:2].tolist()
    for floor in floors[2:].tolist():
        heights.append(max(floor, 2 * heights[-1] - heights[-2] - _GRAVITY / fps**2))
    return np.array(heights)


def _path(soles: Array, daylight: Array, fps: float) -> Array:
    """(frames, 2): the path on which the points of `soles` (frames, points, 3) that bear weight stand still.

    Those are the lowest and, from round to round, the slowest. With `daylight` under the feet, the body carries on.
    """
    heights = (soles[1:, :, 2] + soles[:-1, :, 2]) / 2
    low = np.exp((heights.min(axis=1, keepdims=True) - heights) / _SOLE)
    pushes, bearing = -np.diff(soles[..., :2], axis=0) * fps, low
    is_down = 1 - ramp(np.maximum(daylight[1:], daylight[:-1]), _AIRBORNE)
    for _ in range(_ROUNDS):
        velocity = np.einsum("fp,fpi->fi", bearing, pushes) / bearing.sum(axis=1, keepdims=True)
        trust = (is_down * bearing.max(axis=1) + 1e-6)[:, None]
        pace = soften(velocity * trust, _PACE_SECONDS * fps) / soften(trust, _PACE_SECONDS * fps)
        bearing = low / (1 + np.square(rot.length(pushes - pace[:, None]) / _SLIP))
    sure = (is_down * np.sqrt(bearing.max(axis=1)))[:, None]
    steps = (pace + sure * (velocity - pace)) / fps
    return smooth(np.vstack([np.zeros(2), np.cumsum(steps, axis=0)]), fps / 60)
