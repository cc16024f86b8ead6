"""How a clip meets the floor, as its skin shows it. The solver's reading is not used, or its mistakes would hide."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Limb
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import ramp, slope, smooth, soften, tidy, widen
from ..motion import root_track
from ..motion.root_track import flat
from ..rig.skeleton import Motion
from .character import Character

# Lengths are in leg lengths, and speeds in leg lengths a second.
LOW = 0.12  # a foot that is higher is not on the floor
_KEYED_DEEP = 0.35  # a body with a mesh is on its floor though its feet are keyed this far off
_LYING = 0.25  # feet that stay this far above the rest of the body do not show the floor
_STILL, _STILL_SHARE = 0.35, 0.5  # a foot that is slower than this, or than this share of the body's speed
_MOVING = 0.25
_ARRIVES = 0.25
_HOP = 0.04
_LEVEL = 0.02  # a body that stands comes down to one height again and again
_ALOFT = 0.3
_BRIEFEST_SECONDS = 0.06
_TREAD_SECONDS = 0.25  # a foot that rests this long above the floor stands on something
_STRIDE_SECONDS = 0.3
_STANDS = 0.1  # of a clip: feet that all rest for this long are on no treadmill
_PASSING = 1.2  # times the body's speed: feet that take steps pass each other faster
_PIVOT = 2.2  # radians turned in a leg length of travel


@dataclass(frozen=True, eq=False)
class Contacts:
    """Arrays are by frame and by limb. Heights are in leg lengths, but for `floor`, which is the world's."""

    floor: float
    sole_floors: Array  # (limbs,): the height above the floor at which each sole is down
    treads: Array  # the height of the surface under each limb, as on stairs
    heights: Array  # of each sole above that
    holds: Array  # bool: low and at rest
    ground: Array  # (frames,): the height of the surface under the body
    jumps: Array  # (frames,) bool
    speeds: Array  # (frames,): over the ground, or over the treadmill of a gait on the spot
    steps: Array  # (frames,) bool: it gets along by its legs
    travels: bool
    on_treadmill: bool
    grounded: bool  # off for a body that flies or swims


def lowest_skin(character: Character, motion: Motion) -> Array:
    """(frames, joints): the height in the world. It is infinite for a joint with no skin."""
    lows = np.full(motion.positions.shape[:2], np.inf, np.float32)
    for joint in set(character.anatomy.solid).union(*(_foot(character, limb) for limb in character.anatomy.limbs)):
        if len(outline := character.outlines[joint]):
            lows[:, joint] = motion.positions[:, joint, 2] + (outline @ motion.rotations[:, joint, 2].T).min(axis=0)
    return lows


def _foot(character: Character, limb: Limb) -> list[int]:
    return character.skeleton.subtree(limb.end)


def read_contacts(character: Character, motion: Motion, lows: Array) -> Contacts:
    """`lows` are its `lowest_skin`."""
    anatomy, fps, length = character.anatomy, motion.fps, character.anatomy.leg_length
    legs, count = len(anatomy.legs), len(motion)
    tips = np.array([limb.tip.at(motion) for limb in anatomy.limbs]).reshape(-1, count, 3).swapaxes(0, 1) / length
    soles = np.array([lows[:, _foot(character, limb)].min(axis=1) for limb in anatomy.limbs]).reshape(-1, count).T
    soles = np.where(np.isfinite(soles), soles / length, tips[..., 2])
    path = root_track.centre(anatomy, motion) / length
    bottom = np.minimum(lows[:, anatomy.solid].min(axis=1) / length, path[:, 2])
    floor = _floor(character, soles[:, :legs], bottom)
    sole_floors = np.percentile(soles, 5, axis=0) - floor if soles.size else np.zeros(0)
    sole_floors *= (np.abs(sole_floors) < LOW) & (np.arange(len(sole_floors)) < legs)
    heights = soles - floor - sole_floors

    travels = root_track.travels(path, 1) or abs(flat(path[-1] - path[0])) > _ARRIVES
    velocities = slope(smooth(tips, fps / 75)) * fps if tips.size else tips
    belt = (
        0j
        if travels or not legs
        else _belt(heights[:, :legs], flat(velocities[:, :legs]), complex(flat(anatomy.forward)))
    )
    speeds = np.abs(slope(smooth(flat(path), root_track.PATH_SECONDS * fps)) * fps * travels + belt)
    slips = np.hypot(np.abs(flat(velocities) + belt), velocities[..., 2])
    rests = slips < np.maximum(_STILL, _STILL_SHARE * speeds)[:, None]
    treads = np.zeros_like(heights)
    if travels:
        bears = path[:, 2:] - soles[:, :legs] > anatomy.heights[0] / length / 3
        treads[:, :legs] = _treads(heights[:, :legs], rests[:, :legs] & bears, fps)
    heights = np.maximum(heights - treads, 0)
    holds = tidy(rests & (heights < LOW), max(1, round(_BRIEFEST_SECONDS * fps)))
    treads *= ramp(treads, (LOW / 2, 1.5 * LOW))  # a capture's floor is never quite level
    ground = soften(treads[:, :legs].mean(axis=1), _TREAD_SECONDS * fps / 2) if legs else np.zeros(count)
    daylight = np.minimum(bottom - floor - ground, heights[:, :legs].min(axis=1, initial=np.inf))

    is_near = floor < max(anatomy.floor / length, 0) + _ALOFT and np.percentile(bottom, 5) < floor + LOW * (
        1 if belt else 0.5
    )
    sets_out = legs and (np.abs(soles[[0, -1], :legs] - floor).max(axis=1) < _LEVEL).any()
    settles = np.ptp(np.percentile(bottom, [5, 25])) < _LEVEL or sets_out
    grounded = bool((travels and holds[:, :legs].sum() > 0.1 * count * legs) or (is_near and (settles or belt)))
    steps = speeds > _MOVING
    if legs > 1:
        passing = rot.length(velocities[:, :legs, :2] - velocities[:, :legs, :2].mean(axis=1, keepdims=True)).max(
            axis=1
        )
        passing = widen(2 * passing, round(_STRIDE_SECONDS * fps))
        turning = np.abs(slope(root_track.heading(anatomy, motion))) * fps
        by_turns = holds[:, :legs].any(axis=1) & ~holds[:, :legs].all(axis=1)
        steps &= bool(belt) | (soften(by_turns.astype(np.float32), _STRIDE_SECONDS * fps) > 0.3)
        steps &= (passing > _PASSING * speeds) & (turning < _PIVOT * speeds) & grounded
    jumps = (daylight > 2 * _HOP) & grounded
    found = sole_floors, treads * grounded, heights, holds & grounded, ground * grounded, jumps, speeds, steps
    return Contacts(floor * length, *found, bool(travels), bool(belt), grounded)


def _floor(character: Character, soles: Array, bottom: Array) -> float:
    anatomy, lowest = character.anatomy, float(np.percentile(bottom, 10))
    if character.floor is not None:
        return (character.floor + character.floor_offset) / anatomy.leg_length
    feet = float(np.percentile(soles, 5, axis=0).min()) if soles.size else lowest
    standing, doubt = anatomy.floor / anatomy.leg_length, _KEYED_DEEP if anatomy.skin else LOW / 2
    if anatomy.knows_floor and min(abs(feet - standing), abs(lowest - standing)) < doubt:
        return standing
    return feet if feet < lowest + _LYING else lowest


def _belt(heights: Array, velocities: Array, ahead: complex) -> complex:
    """The travel that a gait on the spot implies: its feet go back while they are lowest, and take turns at it."""
    speeds = np.abs(velocities)
    if ((heights < LOW) & (speeds < min(_STILL, speeds.mean() / 4))).all(axis=1).mean() > _STANDS:
        return 0j
    # A keyed foot may skim the floor on its way forward, but it spends longer going back.
    low = velocities[heights <= np.median(heights, axis=0)]
    way = np.exp(1j * np.angle(np.sum(low / (np.abs(low) + _MOVING))))
    along = (low / way).real
    drift = way * np.percentile(along[along >= 0], 65)
    is_steady = np.mean(along > 0.2 * abs(drift)) > 0.55
    if not is_steady and heights.shape[1] > 1 and abs(velocities.mean(axis=1)).mean() < speeds.mean() / 3:
        drift, is_steady = -ahead * np.median(speeds), np.median(speeds) > 2 * _STILL  # feet that only pass each other
    is_stepped = np.abs(velocities - velocities[:, :1]).mean() > abs(drift) / 8 and heights.min() < LOW
    return complex(-drift * (abs(drift) > _MOVING / 2 and is_steady and is_stepped))


def _treads(heights: Array, rests: Array, fps: float) -> Array:
    """The height at which each foot last rested, on its way to the one at which it next will."""
    rests = np.where(heights < LOW, rests, tidy(rests, round(_TREAD_SECONDS * fps)))
    frames, found = np.arange(len(heights)), np.zeros_like(heights)
    for leg, marks in enumerate(rests.T):
        if marks.any():
            found[:, leg] = np.interp(frames, frames[marks], heights[marks, leg])
    return np.minimum(found, np.maximum(heights, 0))
