"""A clip's floor and contacts, read from its skin. The solver's reading is not used: its mistakes would go unseen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy, Limb
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import ramp, slope, smooth, soften, tidy, widen
from ..motion import root_track
from ..motion.root_track import flat
from ..rig.skeleton import Motion
from . import limits
from .character import Character


@dataclass(frozen=True, eq=False)
class Contacts:
    """Arrays are by frame and by limb. Heights are in leg lengths, except `floor`, which is in the world's units."""

    floor: float
    sole_floors: Array  # (limbs,): the height above the floor at which each sole is down
    treads: Array  # the height of the surface under each limb, as on stairs
    heights: Array  # of each sole above its tread
    holds: Array  # bool: low and at rest
    ground: Array  # (frames,): the height of the surface under the body
    jumps: Array  # (frames,) bool
    speeds: Array  # (frames,): over the ground, or over the treadmill of a gait on the spot
    steps: Array  # (frames,) bool: it moves by taking steps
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
    """`lows` are the motion's `lowest_skin`."""
    anatomy, fps, length = character.anatomy, motion.fps, character.anatomy.leg_length
    legs, count = len(anatomy.legs), len(motion)
    tips = np.array([limb.tip.at(motion) for limb in anatomy.limbs]).reshape(-1, count, 3).swapaxes(0, 1) / length
    soles = np.array([lows[:, _foot(character, limb)].min(axis=1) for limb in anatomy.limbs]).reshape(-1, count).T
    soles = np.where(np.isfinite(soles), soles / length, tips[..., 2])
    path = root_track.centre(anatomy, motion) / length
    bottom = np.minimum(lows[:, anatomy.solid].min(axis=1) / length, path[:, 2])

    # The floor, and each sole's height above where it is down.
    lowest_soles = np.percentile(soles, limits.FLOOR_PERCENTILE, axis=0) if soles.size else np.zeros(0)
    floor = _floor(character, lowest_soles[:legs], bottom)
    sole_floors = lowest_soles - floor
    sole_floors *= (np.abs(sole_floors) < limits.LOW) & (np.arange(len(sole_floors)) < legs)
    heights = soles - floor - sole_floors

    # The body's speed, and the limbs that are at rest on the ground or the treadmill.
    travels = bool(root_track.travels(path, 1) or abs(flat(path[-1] - path[0])) > limits.ARRIVES)
    velocities = slope(smooth(tips, 0.4 * fps / limits.SEEN_RATE)) * fps if tips.size else tips
    belt = 0j
    if legs and not travels:
        belt = _belt(heights[:, :legs], flat(velocities[:, :legs]), complex(flat(anatomy.forward)))
    speeds = np.abs(slope(smooth(flat(path), root_track.PATH_SECONDS * fps)) * fps * travels + belt)
    slips = np.hypot(np.abs(flat(velocities) + belt), velocities[..., 2])
    rests = slips < np.maximum(limits.WALKING_SPEED, limits.PLANTED_SHARE * speeds)[:, None]

    # Stairs: a foot that rests above the floor, well below the hips, stands on something.
    treads = np.zeros_like(heights)
    if travels:
        bears = path[:, 2:] - soles[:, :legs] > limits.SEATED * anatomy.heights[0] / length
        treads[:, :legs] = _treads(heights[:, :legs], rests[:, :legs] & bears, fps)
    heights = np.maximum(heights - treads, 0)
    holds = tidy(rests & (heights < limits.LOW), max(1, round(limits.DEBOUNCE_SECONDS * fps)))
    treads *= ramp(treads, (limits.LOW / 2, 1.5 * limits.LOW))  # a capture's floor is never quite level
    ground = soften(treads[:, :legs].mean(axis=1), limits.HELD_SECONDS * fps / 2) if legs else np.zeros(count)
    clearance = np.minimum(bottom - floor - ground, heights[:, :legs].min(axis=1, initial=np.inf))

    walks = travels and holds[:, :legs].sum() > limits.RESTING_SHARE * count * legs
    grounded = bool(walks or _stays_on(floor, anatomy, soles[:, :legs], bottom, bool(belt)))
    steps = speeds > limits.SLOWEST_GAIT
    if legs > 1:
        steps &= _steps(anatomy, motion, velocities[:, :legs, :2], holds[:, :legs], speeds, bool(belt)) & grounded
    return Contacts(
        floor=floor * length,
        sole_floors=sole_floors,
        treads=treads * grounded,
        heights=heights,
        holds=holds & grounded,
        ground=ground * grounded,
        jumps=(clearance > limits.HOVER) & grounded,
        speeds=speeds,
        steps=steps,
        travels=travels,
        on_treadmill=bool(belt),
        grounded=grounded,
    )


def _floor(character: Character, lowest_soles: Array, bottom: Array) -> float:
    """In leg lengths: the character's floor, or else its stance's if the clip is near that, or else the clip's."""
    anatomy = character.anatomy
    if character.floor is not None:
        return (character.floor + character.floor_offset) / anatomy.leg_length
    lowest = float(np.percentile(bottom, 2 * limits.FLOOR_PERCENTILE))
    feet = float(lowest_soles.min()) if lowest_soles.size else lowest
    standing, tolerance = anatomy.floor / anatomy.leg_length, limits.OFF_FLOOR if anatomy.skin else limits.LOW / 2
    if anatomy.knows_floor and min(abs(feet - standing), abs(lowest - standing)) < tolerance:
        return standing
    return feet if feet < lowest + limits.FEET_UP else lowest


def _stays_on(floor: float, anatomy: Anatomy, soles: Array, bottom: Array, on_treadmill: bool) -> bool:
    """Whether a body stands on this floor. One that flies or swims is above it, or never settles at one height."""
    lowest, lower_quartile = np.percentile(bottom, [limits.FLOOR_PERCENTILE, 25])
    if floor >= max(anatomy.floor / anatomy.leg_length, 0) + limits.OFF_FLOOR:
        return False
    if on_treadmill:
        return bool(lowest < floor + limits.LOW)
    stands_at_an_end = soles.size and (np.abs(soles[[0, -1]] - floor).max(axis=1) < limits.DOWN).any()
    return bool(lowest < floor + limits.LOW / 2 and (lower_quartile - lowest < limits.DOWN or stands_at_an_end))


def _steps(
    anatomy: Anatomy, motion: Motion, velocities: Array, holds: Array, speeds: Array, on_treadmill: bool
) -> Array:
    """(frames,) bool: the feet pass each other and take turns on the ground, and the body is not pivoting."""
    step = limits.STEP_SECONDS * motion.fps
    passing = 2 * rot.length(velocities - velocities.mean(axis=1, keepdims=True)).max(axis=1)
    turning = np.degrees(np.abs(slope(root_track.heading(anatomy, motion)))) * motion.fps
    by_turns = holds.any(axis=1) & ~holds.all(axis=1)
    alternates = on_treadmill | (soften(by_turns.astype(np.float32), step) > limits.STEPPING_SHARE)
    return alternates & (widen(passing, round(step)) > limits.OVERTAKING * speeds) & (turning < limits.PIVOT * speeds)


def _belt(heights: Array, velocities: Array, ahead: complex) -> complex:
    """The velocity over the ground that a gait on the spot implies, or 0 if the clip is no gait.

    `heights` and the complex `velocities` are the feet's: (frames, legs). In a gait the feet move backward while they
    are lowest, and not all at once.
    """
    speeds = np.abs(velocities)
    rests = (heights < limits.LOW) & (speeds < min(limits.WALKING_SPEED, speeds.mean() / 4))
    if rests.all(axis=1).mean() > limits.RESTING_SHARE:
        return 0j
    # A keyed foot may skim the floor on its way forward, but it spends longer going back.
    low = velocities[heights <= np.median(heights, axis=0)]
    backward = np.exp(1j * np.angle(np.sum(low / (np.abs(low) + limits.SLOWEST_GAIT))))
    along = (low / backward).real
    drift = backward * np.percentile(along[along >= 0], limits.BELT_PERCENTILE)
    is_steady = np.mean(along > abs(drift) / 5) > limits.BELT_SHARE
    if not is_steady and heights.shape[1] > 1 and abs(velocities.mean(axis=1)).mean() < speeds.mean() / 3:
        # The feet swing past each other without lifting, so only the facing shows which way is back.
        drift, is_steady = -ahead * np.median(speeds), np.median(speeds) > 2 * limits.WALKING_SPEED
    feet_differ = np.abs(velocities - velocities[:, :1]).mean() > abs(drift) / 8
    is_gait = is_steady and feet_differ and heights.min() < limits.LOW and abs(drift) > limits.SLOWEST_GAIT / 2
    return complex(-drift) if is_gait else 0j


def _treads(heights: Array, rests: Array, fps: float) -> Array:
    """The height of the surface under each foot: where it rests, and interpolated between its rests."""
    rests = np.where(heights < limits.LOW, rests, tidy(rests, round(limits.HELD_SECONDS * fps)))
    frames, found = np.arange(len(heights)), np.zeros_like(heights)
    for leg, marks in enumerate(rests.T):
        if marks.any():
            found[:, leg] = np.interp(frames, frames[marks], heights[marks, leg])
    return np.minimum(found, np.maximum(heights, 0))
