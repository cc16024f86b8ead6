"""How a clip meets the ground: its heading, its floor, its foot contacts and whether it is a cycle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy, Leg
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import extend, slope, smooth, smoothstep, tidy
from ..rig.skeleton import Motion, Skeleton

HEADING_SECONDS = 0.25  # long enough to hide the hips' sway within a step
_HIP_SWAY = np.radians(15)  # a quicker turn than smoothing keeps is sway up to here, and a spin beyond
_SPIN = np.radians(50)  # a turn of twice this within a second starts to count as a spin, and of three times is one
_SPIN_SECONDS = 0.06
_FLOOR_PERCENTILE = 5
_LOW = 0.12  # in leg lengths: a foot higher than this is not on the floor
_STILL = 0.35  # in leg lengths a second: a planted foot's speed in noisy mocap
_STILL_SHARE = 0.45  # of the body's speed: hand-keyed stances drift this much, and swings are twice the body's
_CREEP = 0.1  # in leg lengths a second: a treadmill slower than this is a character standing
_TRAVELS = 0.6  # in leg lengths: a clip that roams less is in place
_LEAST_DUTY = 33  # percent of a clip: even a runner's foot is down for about this long
_LAGGING = 2.15  # times the speed of a contact: a foot slower than this is being left behind by the body
_AXIS_LENGTH = 0.02  # in body sizes
_ROUGHLY = 0.25  # of the farthest that a clip gets from its first pose
_BACKWARD_SECONDS = 0.008
_BRIEFEST_SECONDS = 0.06  # a shorter contact, or gap in one, is noise


@dataclass(frozen=True, eq=False)
class Gait:
    feet: Array  # (frames, legs, 3), the points the legs stand on
    floors: Array  # (legs,), each foot's height when it is down
    contacts: Array  # (frames, legs) bool
    treadmill: Array  # (3,): the velocity that an in-place clip implies, per second
    stances: Array  # (frames, legs) bool: the contacts, widened to where a foot ought to be planted
    touches: Array  # (frames, legs) bool: those, and wherever a walking foot drags along the floor


def foot_positions(skeleton: Skeleton, motion: Motion, legs: Sequence[Leg]) -> Array:
    ends = [leg.joints[-1] for leg in legs]
    reach = (skeleton.tails - skeleton.heads)[ends] * np.array([leg.on_tail for leg in legs]).reshape(-1, 1)
    return motion.positions[:, ends] + rot.rotate(motion.rotations[:, ends], reach.astype(np.float32))


def leg_length(skeleton: Skeleton, anatomy: Anatomy) -> float:
    """The yardstick for speeds and heights. A body with no legs gets one in proportion."""
    return float(np.mean([leg.length for leg in anatomy.legs])) if anatomy.legs else 0.35 * skeleton.size


def centre(skeleton: Skeleton, anatomy: Anatomy, motion: Motion) -> Array:
    """(frames, 3): the hips, or the middle of a body with no sides, whose first joint may be its head."""
    if anatomy.has_limbs:
        return motion.positions[:, anatomy.body]
    return motion.positions[:, skeleton.subtree(anatomy.body)].mean(axis=1)


def raw_heading(skeleton: Skeleton, anatomy: Anatomy, motion: Motion) -> Array:
    """(frames,): how far the body has turned about the vertical from its rest pose, unwrapped."""
    members = [anatomy.body] if anatomy.has_limbs else skeleton.subtree(anatomy.body)
    turns = motion.rotations[:, members].mean(axis=1)
    left, forward = turns @ anatomy.left, turns @ anatomy.forward
    # Lying on one side points the left axis up; the forward axis then says where the body faces.
    level = left[:, 0] + 1j * left[:, 1]
    level += 1j * (forward[:, 0] + 1j * forward[:, 1]) * left[:, 2] ** 4
    return np.unwrap(np.angle(level * np.exp(-1j * anatomy.yaw)))


def heading(skeleton: Skeleton, anatomy: Anatomy, motion: Motion, period: int = 0) -> Array:
    """(frames,): the raw heading without the sway of each step, but with any quick spin."""
    raw = raw_heading(skeleton, anatomy, motion)
    calm = smooth(raw, HEADING_SECONDS * motion.fps, period, keep_trend=False)
    # Hips that whip round and back, as in a blow, have not taken the body with them.
    reach = round(motion.fps / 2)
    around = np.lib.stride_tricks.sliding_window_view(
        extend(raw, np.arange(-reach, len(raw) + reach), period) if period else np.pad(raw, reach, "edge"),
        2 * reach + 1,
    )
    spinning = smooth(
        smoothstep(np.ptp(around, axis=1) / _SPIN - 2), HEADING_SECONDS * motion.fps, period, keep_trend=False
    )
    spin = spinning * ((raw - calm) - _HIP_SWAY * np.tanh((raw - calm) / _HIP_SWAY))
    return calm + smooth(spin, _SPIN_SECONDS * motion.fps, period)


def travels(path: Array, unit: float) -> bool:
    return bool(np.ptp(path[:, :2], axis=0).max() > _TRAVELS * unit)


def floors_of(feet: Array, legs: Sequence[Leg]) -> Array:
    """(legs,): each foot's low point. A foot that never comes down takes the others' floor."""
    lows = np.percentile(feet[..., 2], _FLOOR_PERCENTILE, axis=0)
    lifted = lows > lows.min() + 2 * _LOW * np.array([leg.length for leg in legs])
    return np.where(lifted, lows.min(), lows).astype(np.float32)


def measure_gait(
    skeleton: Skeleton, anatomy: Anatomy, motion: Motion, floors: Array | None = None, period: int = 0
) -> Gait:
    feet = foot_positions(skeleton, motion, anatomy.legs)
    if not anatomy.legs:
        never = np.zeros((len(motion), 0), bool)
        return Gait(feet, np.zeros(0, np.float32), never, np.zeros(3, np.float32), never, never)
    unit = leg_length(skeleton, anatomy)
    floors = floors_of(feet, anatomy.legs) if floors is None else floors
    heights = (feet[..., 2] - floors) / unit
    velocities = slope(smooth(feet, motion.fps / 75, period), period) * motion.fps
    path = motion.positions[:, anatomy.body]
    treadmill = np.zeros(3, np.float32)
    if not travels(path, unit):
        treadmill[:2] = _treadmill(heights, velocities[..., :2] / unit) * unit
    pace = slope(smooth(path, HEADING_SECONDS * motion.fps, period), period) * motion.fps + treadmill
    still = np.maximum(_STILL * unit, _STILL_SHARE * rot.length(pace[:, :2]))
    unrest = rot.length(velocities + treadmill) / still[:, None]
    contacts = _tidied((heights < _LOW) & (unrest < 1), motion.fps, period)
    # A keyed walk's feet slip and hover, yet each bears weight for the part of the cycle when it is lowest and slowest.
    effort = unrest + heights / _LOW
    bearing = (effort <= np.percentile(effort, _LEAST_DUTY, axis=0)) & (heights < 2 * _LOW)
    dragging = (heights < np.minimum(0.2 * heights.max(axis=0), _LOW / 3)) & (still > _STILL * unit)[:, None]
    onward = rot.dot(velocities + treadmill, rot.unit(pace)[:, None]) / still[:, None]
    stances = contacts | (bearing & (unrest < _LAGGING))
    touches = stances | (dragging & (onward < _LAGGING))
    return Gait(feet, floors, contacts, treadmill, *(_tidied(wide, motion.fps, period) for wide in (stances, touches)))


def _tidied(contacts: Array, fps: float, period: int) -> Array:
    shortest = max(1, round(_BRIEFEST_SECONDS * fps))
    if period:
        return tidy(np.tile(contacts[:period], (3, 1)), shortest)[period : 2 * period + 1]
    return tidy(contacts, shortest)


def _treadmill(heights: Array, velocities: Array) -> Array:
    """(2,): feet that move one way while they are low, and back while they are high, are walking."""
    low = velocities[heights <= np.minimum(np.median(heights, axis=0), 2 * _LOW)]
    drift = low.mean(axis=0) if len(low) else np.zeros(2)
    least = max(_CREEP / 2, 0.25 * rot.length(velocities).mean())
    if rot.length(drift) < least and len(low):
        drift = np.median(low, axis=0)  # feet that never lift still spend longer going back than forward
    if rot.length(drift) < least:
        return np.zeros(2)
    along = low @ rot.unit(drift)
    speed = np.median(along[along > 0])
    return -rot.unit(drift) * speed * (speed > _CREEP and np.mean(along > 0.3 * speed) > 0.5)


def _whole_poses(skeleton: Skeleton, anatomy: Anatomy, motion: Motion) -> Array:
    """As `body_poses`, with each bone's axes, since a twist moves no joint."""
    axes = motion.rotations.swapaxes(2, 3).reshape(len(motion), -1, 3) @ rot.about_z(
        raw_heading(skeleton, anatomy, motion)
    )
    return np.concatenate([body_poses(skeleton, anatomy, motion), _AXIS_LENGTH * axes], axis=1)


def body_poses(skeleton: Skeleton, anatomy: Anatomy, motion: Motion) -> Array:
    """(frames, joints, 3): the body's joints about its hips, heading removed, in body sizes."""
    members = skeleton.subtree(anatomy.body)
    points = np.concatenate([motion.positions, motion.tails(skeleton)], axis=1)
    points = points[:, members + [len(skeleton) + joint for joint in members if not skeleton.children[joint]]]
    points = points - motion.positions[:, anatomy.body, None] * np.array([1, 1, 0], np.float32)
    return points @ rot.about_z(raw_heading(skeleton, anatomy, motion)) / skeleton.size


def cycle_period(skeleton: Skeleton, anatomy: Anatomy, motion: Motion, loop: str = "AUTO") -> int:
    """Frames in one cycle, or 0. Some cycles end on their first pose, and others on the frame before it.

    `loop` is AUTO, ON, OFF, or ROUGH to accept a clip that only ends near its start.
    """
    count = len(motion)
    if loop == "OFF" or count < 4:
        return 0
    first, second, penultimate, last = _whole_poses(skeleton, anatomy, motion.cut(np.array([0, 1, -2, -1])))
    gap, leaving, arriving = (
        float(np.linalg.norm(step)) for step in (first - last, second - first, last - penultimate)
    )
    step = max(leaving, arriving)
    if gap <= 0.35 * step + 1e-5:
        return count - 1
    carries_on = np.linalg.norm((first - last) - (second - first + last - penultimate) / 2) < 0.75 * step
    if carries_on:
        return count
    if loop == "ROUGH":
        poses = _whole_poses(skeleton, anatomy, motion.cut(slice(None, None, max(1, count // 30))))
        loop = "ON" if gap < _ROUGHLY * np.sqrt(np.square(poses - first).sum(axis=(1, 2)).max()) else "OFF"
    return count - 1 if loop == "ON" else 0


def opening_length(skeleton: Skeleton, motion: Motion) -> int:
    """Many takes open on a T-pose that jumps to the real motion. This is how many frames that takes."""
    longest = max(1, round(motion.fps / 20))
    moves = np.diff(motion.positions[: longest + 8], axis=0) / skeleton.size
    steps, jolts = (rot.length(rows).mean(axis=1) for rows in (moves, np.diff(moves, axis=0)))
    for jump in range(min(longest, len(steps) - 3), 0, -1):
        after = steps[jump : jump + 6].max()
        # At a low frame rate a run's own steps are not much smaller, but they are even.
        is_jolt = steps[jump - 1] > 1.5 * after and jolts[jump - 1] > 5 * jolts[jump : jump + 6].max()
        if steps[:jump].sum() > 0.04 and after > 0 and (steps[jump - 1] > 5 * after or is_jolt):
            return jump
    return 0


def without_opening_pose(skeleton: Skeleton, motion: Motion) -> Motion:
    """The same number of frames, with an opening T-pose replaced by the motion run backward from its start."""
    if not (jump := opening_length(skeleton, motion)):
        return motion
    opened = motion.cut(np.maximum(np.arange(len(motion)), jump))
    back = np.arange(jump, 0, -1, dtype=np.float32)[:, None, None]
    opened.positions[:jump] -= back * (motion.positions[jump + 1] - motion.positions[jump])
    share = min(1.0, _BACKWARD_SECONDS * motion.fps)  # bones turn back only briefly, or a knee would pass straight
    for frame in range(jump):
        ahead = np.full(len(skeleton), share * (frame - jump))
        opened.rotations[frame] = rot.mix(motion.rotations[jump], motion.rotations[jump + 1], ahead)
    return opened
