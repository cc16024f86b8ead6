"""How a clip meets the ground: its floor, and when and at what height each limb is put down."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import slope, smooth, smoothstep, tidy
from ..maths.order import median, percentile
from ..rig.skeleton import Motion
from .root_track import PATH_SECONDS, travels

# Lengths are in leg lengths, and speeds in leg lengths a second.
LOW = 0.12  # a foot higher than this is not on the floor
_FRAMES_AT_ONCE = 256  # so that their probes stay in the processor's cache
_FLOOR_PERCENTILE = 5
_STILL = 0.35  # a planted foot's speed in noisy mocap
_STILL_SHARE = 0.45  # of the body's speed: hand-keyed stances drift this much, and swings are twice the body's
_CREEP = 0.1  # a treadmill slower than this is a character standing
_AT_REST = 0.1  # of a clip: if all feet are still for this long, there is no treadmill
_LEAST_DUTY = 33  # percent of a clip: even a runner's foot is down for about this long
_SPRINTING_DUTY = 18  # percent: the same for a sprinter
_LAGGING = 2.15  # times the speed limit of a contact: a slower foot may still bear weight
_BRIEFEST_SECONDS = 0.06  # a shorter contact, or gap in one, is noise
_STEP_SECONDS = 0.25  # a foot that rests this long above the floor stands on something
_DRAGGED = 0.2  # of a foot's greatest height: a lower foot may be dragging
_CLEAR_DRIFT = 0.25  # of the feet's mean speed: a slower drift of the low feet shows no direction
_CARRIED = 0.3  # of the treadmill's speed: a low foot that is this fast moves with it


@dataclass(frozen=True, eq=False)
class Contacts:
    """Arrays are by frame and by the anatomy's limbs."""

    floor: float
    sole_floors: Array  # (limbs,): the height of each sole when it is on the floor
    levels: Array  # how far above the floor the surface under each limb is, as on stairs
    heights: Array  # of each sole above that surface
    still: Array  # bool: low and slow
    down: Array  # bool: `still`, plus the frames on which a foot should be planted
    touches: Array  # bool: `down`, plus the frames on which a walking foot drags
    treadmill: Array  # (3,): the velocity that a clip in place implies, per second


def limb_tips(anatomy: Anatomy, motion: Motion) -> Array:
    """(frames, limbs, 3)"""
    offsets = np.array([limb.tip.offset for limb in anatomy.limbs], np.float32).reshape(-1, 3)
    joints = [limb.tip.joint for limb in anatomy.limbs]
    return motion.positions[:, joints] + rot.rotate(motion.rotations[:, joints], offsets)


def lowest_of_each(anatomy: Anatomy, motion: Motion, groups: Sequence[Sequence[int]]) -> Array:
    """(groups, frames): the height of the lowest probe on each group of joints, or infinity if it has none."""
    probed = sorted({joint for joints in groups for joint in joints if len(anatomy.probes[joint])})
    row_of, probes = {joint: row for row, joint in enumerate(probed)}, anatomy.probe_table[probed]
    members = [[row_of[joint] for joint in joints if joint in row_of] for joints in groups]
    found = np.empty((len(groups), len(motion)), np.float32)
    for start in range(0, len(motion), _FRAMES_AT_ONCE):
        part = slice(start, start + _FRAMES_AT_ONCE)
        ups = np.ascontiguousarray(motion.rotations[part, :, 2].transpose(1, 2, 0)[probed])
        lows = (probes @ ups).min(axis=1) + motion.positions[part, :, 2].T[probed]
        for group, rows in enumerate(members):
            found[group, part] = lows[rows].min(axis=0, initial=np.inf)
    return found


def lowest_skin(anatomy: Anatomy, motion: Motion, joints: Iterable[int]) -> Array:
    """(frames,): the height of the lowest probe on these joints."""
    return lowest_of_each(anatomy, motion, [list(joints)])[0]


def sole_heights(anatomy: Anatomy, motion: Motion) -> Array:
    """(frames, limbs): the lowest point of each foot or hand."""
    return lowest_of_each(anatomy, motion, anatomy.extremities).T


def measure_contacts(
    anatomy: Anatomy, motion: Motion, tips: Array, soles: Array, lowest: Array, period: int = 0
) -> Contacts:
    """Detect contacts from each limb's height and speed: its `limb_tips` and `sole_heights`.

    `lowest` (frames,) is the body's lowest point.
    """
    leg_length, legs, fps = anatomy.leg_length, len(anatomy.legs), motion.fps
    floor, sole_floors = _floors(anatomy, soles, lowest)
    heights = (soles - sole_floors) / leg_length
    velocities = slope(smooth(tips, fps / 75, period), period) * fps / leg_length if tips.size else tips
    path, treadmill = anatomy.pelvis.at(motion) / leg_length, np.zeros(3, np.float32)
    is_travelling = travels(path, 1.0)
    if legs and not is_travelling:
        treadmill[:2] = _treadmill(heights[:, :legs], velocities[:, :legs, :2])
        if period and legs > 1 and not treadmill.any() and (heights[:, :legs].min(axis=1) < LOW).all():
            treadmill = _scissoring(velocities[:, :legs] @ anatomy.forward) * anatomy.forward
    pace = slope(smooth(path, PATH_SECONDS * fps, period), period) * fps + treadmill
    slow = np.maximum(_STILL, _STILL_SHARE * rot.length(pace[:, :2]))
    unrest = rot.length(velocities + treadmill) / slow[:, None]
    resting = np.zeros_like(heights)
    if is_travelling:
        under = path[:, 2:] - soles[:, :legs] / leg_length > anatomy.heights[0] / leg_length / 3
        resting[:, :legs] = _resting_heights(heights[:, :legs], (unrest[:, :legs] < 1) & under, fps)
    heights = heights - resting
    still = _tidied((heights < LOW) & (unrest < 1), fps, period)
    # A hand-keyed foot may slip and hover, so it also counts as down in the lowest, slowest part of its cycle.
    effort = unrest + heights / LOW
    bearing = (effort <= percentile(effort, _LEAST_DUTY)) & (heights < 2 * LOW) if tips.size else still
    bearing[:, legs:] = False
    dragging = (heights < np.minimum(_DRAGGED * heights.max(axis=0), LOW / 3)) & (slow > _STILL)[:, None]
    onward = rot.dot(velocities + treadmill, rot.unit(pace)[:, None]) / slow[:, None]
    down = still | (bearing & (unrest < _LAGGING))
    touches = down | (dragging & (onward < _LAGGING))
    levels = resting * smoothstep(resting / LOW - 0.5) * leg_length  # small rises are noise in a capture's floor
    down, touches = _tidied(np.array([down.T, touches.T]).T, fps, period).transpose(2, 0, 1)
    return Contacts(
        floor, sole_floors, levels, np.maximum(heights, 0) * leg_length, still, down, touches, treadmill * leg_length
    )


def _floors(anatomy: Anatomy, soles: Array, lowest: Array) -> tuple[float, Array]:
    """The floor's height, and each sole's height when down (limbs,). A limb that never lands takes the floor's."""
    margin, legs = LOW * anatomy.leg_length, len(anatomy.legs)
    lows = percentile(soles, _FLOOR_PERCENTILE) if soles.size else np.zeros(0)
    bottom = float(percentile(lowest, 2 * _FLOOR_PERCENTILE))
    floor = float(lows[:legs].min()) if legs and lows[:legs].min() < bottom + 2 * margin else bottom
    # A big head may be keyed deep into the floor, so the feet alone can confirm the rig's floor.
    apart = min(abs(level - anatomy.floor) for level in (floor, lows[:legs].min(initial=np.inf)))
    if anatomy.knows_floor and apart < (3 if anatomy.skin else 0.5) * margin:
        floor = anatomy.floor
    is_down = (np.abs(lows - floor) < margin) & (np.arange(len(lows)) < legs)
    return floor, np.where(is_down, lows, floor).astype(np.float32)


def _resting_heights(heights: Array, resting: Array, fps: float) -> Array:
    """(frames, legs): the height of the surface under each foot, interpolated between the frames on which it rests."""
    resting = np.where(heights < LOW, resting, tidy(resting, round(_STEP_SECONDS * fps)))
    frames, found = np.arange(len(heights)), np.zeros_like(heights)
    for leg, marks in enumerate(resting.T):
        if marks.any():
            found[:, leg] = np.interp(frames, frames[marks], heights[marks, leg])
    return np.minimum(found, np.maximum(heights, 0))


def _tidied(contacts: Array, fps: float, period: int) -> Array:
    if not contacts.size:
        return contacts
    shortest = max(1, round(_BRIEFEST_SECONDS * fps))
    if period:
        return tidy(np.concatenate([contacts[:period]] * 3), shortest)[period : 2 * period + 1]
    return tidy(contacts, shortest)


def _scissoring(speeds: Array) -> float:
    """The treadmill speed of feet that alternate but never rest, or 0. `speeds` (frames, legs) are forward."""
    by_turns = np.abs(speeds.mean(axis=1)).mean() < np.abs(speeds).mean() / 2
    return float(median(np.abs(speeds).ravel())) * bool(by_turns and median(np.abs(speeds).min(axis=1)) > 2 * _STILL)


def _treadmill(heights: Array, velocities: Array) -> Array:
    """(2,): the velocity that a walk on the spot implies, which is opposite to that of the feet while they are low."""
    speeds = rot.length(velocities)
    if ((heights < LOW) & (speeds < min(_STILL, speeds.mean() / 4))).all(axis=1).mean() > _AT_REST:
        return np.zeros(2)
    low = velocities[heights <= np.minimum(median(heights), 2 * LOW)]
    drift = low.mean(axis=0) if len(low) else np.zeros(2)
    least = max(_CREEP / 2, _CLEAR_DRIFT * rot.length(velocities).mean())
    if rot.length(drift) < least and len(low):
        drift = median(low)  # feet that never lift still spend longer going back than forward
    if rot.length(drift) < least:
        return np.zeros(2)
    along = low @ rot.unit(drift)
    # A sprinter's foot matches the floor's speed only in its brief contact, so the lowest frames count too.
    bearing = velocities[heights <= percentile(heights, _SPRINTING_DUTY)] @ rot.unit(drift)
    speed = max(median(along[along > 0]) if along.max() > 0 else 0, median(bearing))
    return -rot.unit(drift) * speed * (speed > _CREEP and np.mean(along > _CARRIED * speed) > 0.5)
