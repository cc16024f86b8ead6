"""Video captures with fixed hips: put on the floor, with root motion recovered from the feet."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..anatomy.anatomy import Anatomy
from ..anatomy.likeness import trunk_direction
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import ramp, smooth
from ..motion.contacts import lowest_skin
from ..motion.cycles import cycle_period
from ..rig.skeleton import Motion
from ..settings import Settings
from .jitter import SHAKES, shake_of, steadied

# Lengths are in leg lengths.
_FIXED = 0.002  # hips that move less were never tracked
_GRAVITY = 10.0  # per second squared, since a person's leg is about a metre long
_KEYED_LIFT = 0.15  # an animator's cycle on the spot may leave the floor by this much
_SOLE = 0.015  # a point this far above the lowest bears a third as much weight
_SLIP = 0.3  # per second: a point that moves this fast over the floor bears half as much
_ADRIFT = 1.0  # per second: if every low point is faster, no foot is down
_LEAP = 0.015  # a push or a landing that would throw the body this high shows a jump
_UNSEEN = 2.4  # a flight lasts up to this many times what the legs' push shows, since arms and trunk add theirs
_LONGEST_FLIGHT_SECONDS = 0.65
_PACE_SECONDS = 0.12  # the body's velocity changes this slowly
_ROUNDS = 3


def cleaned(anatomy: Anatomy, motion: Motion, settings: Settings) -> Motion:
    """The source after Smooth Jitter and, with Plant Feet, after recovering its root motion."""
    motion = steadied(anatomy.skeleton, motion, settings.smooth_jitter)
    return on_floor(anatomy, motion) if settings.plant_feet else motion


def on_floor(anatomy: Anatomy, motion: Motion) -> Motion:
    """Recover the root motion of a person with fixed hips. Other motions, and keyed cycles in place, are unchanged."""
    length = anatomy.leg_length
    is_fixed = np.ptp(motion.positions[:, anatomy.hips], axis=0).max() < _FIXED * length
    if not (is_fixed and len(motion) > 3 and len(anatomy.legs) == 2 and trunk_direction(anatomy)[2] > 0.7):
        return motion
    calm = steadied(anatomy.skeleton, motion, float(ramp(shake_of(anatomy, motion), (SHAKES / 2, 1.5 * SHAKES))))
    feet = [joint for leg in anatomy.legs for joint in anatomy.skeleton.subtree(leg.end)]
    probes = [calm.positions[:, j, None] + anatomy.probes[j] @ calm.rotations[:, j].swapaxes(1, 2) for j in feet]
    soles = np.concatenate(probes, axis=1) / length
    lowest = np.minimum(lowest_skin(anatomy, calm, anatomy.solid) / length, soles[..., 2].min(axis=1))
    clearance = lowest - anatomy.floor * anatomy.knows_floor / length
    period = cycle_period(anatomy.skeleton, motion)
    is_still = np.ptp(soles, axis=0).max() < _SOLE
    if clearance.min() > -_KEYED_LIFT and (
        is_still or (period and not clearance.min() < _KEYED_LIFT < clearance.max())
    ):
        return motion
    is_jumping = _jumps(-clearance, motion.fps)
    path, is_adrift = _path(soles, is_jumping, motion.fps)
    # Feet that lie or kick in the air, over a body on the floor, make no flight.
    flies = is_jumping | (is_adrift & (soles[..., 2].min(axis=1) - lowest < _SOLE))
    moves = np.column_stack([path, _with_arcs(-clearance, flies, motion.fps)]) * length
    return replace(motion, positions=motion.positions + moves[:, None].astype(np.float32))


def _spans(marks: Array) -> list[list[int]]:
    """The frame before each marked run and the frame after it, or else the clip's ends."""
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)
    return list((edges - (1, 0)).clip(0, len(marks) - 1).tolist())


def _throws(floors: Array, fps: float) -> list[list[int]]:
    """The spans in which hips at the heights `floors` would be airborne, since they fall no faster than gravity."""
    heights = floors[:2].tolist()
    for floor in floors[2:].tolist():
        heights.append(max(floor, 2 * heights[-1] - heights[-2] - _GRAVITY / fps**2))
    gaps = heights - floors
    return [[first, last] for first, last in _spans(gaps > 0) if gaps[first : last + 1].max() > _LEAP]


def _jumps(floors: Array, fps: float) -> Array:
    """(frames,) bool: from each take-off to its landing. Landings are found as take-offs in reversed time."""
    marks, end = np.zeros(len(floors), bool), len(floors) - 1
    landings = [(end - last, end - first) for first, last in _throws(floors[::-1], fps)][::-1]
    for start, stop in _throws(floors, fps):
        longest = min(_UNSEEN * (stop - start), _LONGEST_FLIGHT_SECONDS * fps)
        answers = [last for first, last in landings if 1 < last - start < min(longest, _UNSEEN * (last - first))]
        if answers and not marks[start + 1]:
            marks[start + 1 : max(answers)] = True
    return marks


def _with_arcs(floors: Array, flies: Array, fps: float) -> Array:
    """The hips' heights: over feet that are down, and in free fall between."""
    heights = floors.copy()
    for first, last in (span for span in _spans(flies) if span[1] - span[0] < _LONGEST_FLIGHT_SECONDS * fps):
        times = np.arange(last - first + 1) / fps
        arc = np.linspace(floors[first], floors[last], len(times)) + _GRAVITY / 2 * times * times[::-1]
        heights[first : last + 1] = np.maximum(arc, floors[first : last + 1])
    return heights


def _bridged(values: Array, gaps: Array) -> Array:
    """`values` (frames, 2), with straight lines over the frames that `gaps` mark."""
    known = np.flatnonzero(~gaps | gaps.all())
    return np.column_stack([np.interp(np.arange(len(values)), known, column[known]) for column in values.T])


def _path(soles: Array, is_jumping: Array, fps: float) -> tuple[Array, Array]:
    """The path (frames, 2) that keeps the weight-bearing points of `soles` (frames, points, 3) still.

    Those are the lowest points, reweighted each round toward the slowest. Also returns the frames (frames,) on which no
    point is still, as in a run's flight.
    """
    heights, frames = (soles[1:, :, 2] + soles[:-1, :, 2]) / 2, _PACE_SECONDS * fps
    low = np.exp((heights.min(axis=1, keepdims=True) - heights) / _SOLE)
    pushes, bearing = -np.diff(soles[..., :2], axis=0) * fps, low
    in_air, reach = is_jumping[1:] | is_jumping[:-1], round(1.5 * frames)
    for _ in range(_ROUNDS):
        velocity = _bridged(np.einsum("fp,fpi->fi", bearing, pushes) / bearing.sum(axis=1, keepdims=True), in_air)
        around = sliding_window_view(np.pad(velocity, [(reach, reach), (0, 0)], "reflect"), 2 * reach + 1, axis=0)
        pace = np.median(around, axis=2)
        bearing = low / (1 + np.square(rot.length(pushes - pace[:, None]) / _SLIP))
    is_adrift = (rot.length(velocity - pace) > _ADRIFT) & ~in_air
    steps = _bridged(velocity, is_adrift | in_air) / fps
    path = smooth(np.vstack([np.zeros(2), np.cumsum(steps, axis=0)]), fps / 60)
    return path, np.append(is_adrift, False) | np.append(False, is_adrift)
