"""Foot locking: holding a foot still during a contact, and fading that correction through the swings."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import UP
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import nearest_marks, saturate, slope, smoothstep, tidy
from ...motion.root_track import Track, flat, raised

_ANCHOR_SECONDS = 0.5  # half the window that a spot is averaged over. A longer contact creeps
_EASE_SECONDS = 0.4  # a correction is gone this long after its contact
_PEEL_SECONDS = 0.04  # the correction's velocity decays over this long, so that a foot leaves its spot gradually
_BRIEFEST_SECONDS = 0.08
_TWIST = np.radians(20)  # a planted foot starts to turn with the body beyond this angle
# Lengths are in leg lengths, and speeds in leg lengths a second.
PULL = 0.45  # a foot that is pulled further starts to slide
_TOO_QUICK = 1.0  # a foot that is this much faster than the body is swinging
_CLEARANCE = 0.05  # the least height of a swinging foot
_CLEARS_FROM, _CLEARS_FULLY = 0.15, 1.5  # the speeds between which that clearance fades in
_FURTHEST = 1.6  # times its soft limit: the most that a correction reaches


def margin(fps: float) -> int:
    """How many frames to each side `lock_stepping` and `ground_speeds` look."""
    return int(np.ceil((_ANCHOR_SECONDS + _EASE_SECONDS + 2 * _BRIEFEST_SECONDS) * fps)) + 5


def lock(
    tips: Array, down: Array, floor_track: Track, leg_length: float, fps: float, reach: int | None = None
) -> Array:
    """(frames, limbs, 3): horizontal offsets that hold each tip at its mean place on the floor during each contact."""
    spots = raised(floor_track.to_local(_run_means(floor_track.to_world(flat(tips)), down, reach)), tips[..., 2])
    return _eased(soft_limited(spots - tips, PULL * leg_length), down, fps)


def twists(down: Array, floor_track: Track, fps: float) -> Array:
    """(frames, limbs): yaw angles that keep each foot's heading constant during a contact."""
    headings = np.repeat(floor_track.heading[:, None], down.shape[1], axis=1)
    gaps = _run_means(headings, down, int(_ANCHOR_SECONDS * fps)) - headings
    return _eased(soft_limited(gaps[..., None] * UP, _TWIST), down, fps)[..., 2].astype(np.float32)


def _eased(gaps: Array, down: Array, fps: float) -> Array:
    """Extend the contacts' corrections `gaps` (frames, limbs, 3) into the swings, fading to 0 with no kink."""
    count, limbs = len(gaps), np.arange(gaps.shape[1])
    frames, ease = np.arange(count)[:, None], _EASE_SECONDS * fps
    before, after = nearest_marks(down)
    since, until = np.where(before < 0, np.inf, frames - before), np.where(after < count, after - frames, np.inf)
    swing = np.clip(since + until, 1, ease)
    eased = np.zeros_like(gaps)
    for edges, apart, inward in ((before, since, -1), (after, until, 1)):
        edges = np.clip(edges, 0, count - 1)
        inner = np.clip(edges + inward, 0, count - 1)
        trend = (gaps[edges, limbs] - gaps[inner, limbs]) * down[inner, limbs, None]
        carried = -_PEEL_SECONDS * fps * np.expm1(-apart / (_PEEL_SECONDS * fps))
        eased += (1 - smoothstep(apart / swing))[..., None] * (gaps[edges, limbs] + trend * carried[..., None])
    return np.where(down[..., None], gaps, eased)


def lock_stepping(
    tips: Array, down: Array, floor_track: Track, leg_length: float, fps: float, forced: Array | bool = False
) -> tuple[Array, Array]:
    """`lock` for feet that step as the matched examples do. Also returns the contacts that were slow enough to hold."""
    speeds = np.abs(slope(floor_track.to_world(flat(tips)))) - np.abs(slope(floor_track.path))[:, None]
    down = tidy(down & (speeds * fps < _TOO_QUICK * leg_length), max(2, round(_BRIEFEST_SECONDS * fps)))
    down |= forced  # the animator's contacts hold, however quick the foot
    return lock(tips, down, floor_track, leg_length, fps, int(_ANCHOR_SECONDS * fps)), down


def _run_means(points: Array, down: Array, reach: int | None) -> Array:
    """(frames, limbs): the mean of the points over the contact that each frame is in, within `reach` frames."""
    before, after = nearest_marks(~down)
    frames = np.arange(len(points))[:, None]
    start, stop = np.minimum(before + 1, frames), np.maximum(after, frames + 1)
    if reach is not None:
        start, stop = np.maximum(start, frames - reach), np.minimum(stop, frames + reach + 1)
    sums = np.concatenate([np.zeros_like(points[:1]), np.cumsum(points - points[0], axis=0)])
    limbs = np.arange(points.shape[1])
    return points[0] + (sums[stop, limbs] - sums[start, limbs]) / (stop - start)


def soft_limited(gaps: Array, pull: Array | float) -> Array:
    """The vectors `gaps`, unchanged up to a length of `pull`, and softly limited beyond that."""
    sizes = rot.length(gaps)
    return gaps * (saturate(sizes, pull, _FURTHEST * pull) / np.maximum(sizes, 1e-12))[..., None]


def ground_speeds(tips: Array, floor_track: Track, fps: float) -> Array:
    """(frames, limbs): the lesser of the speeds into and out of each frame, so that a contact's ends count as still."""
    steps = np.abs(np.diff(floor_track.to_world(flat(tips)), axis=0)) * fps
    return np.minimum(np.concatenate([steps[:1], steps]), np.concatenate([steps, steps[-1:]]))


def cleared(heights: Array, speeds: Array, leg_length: float) -> Array:
    """`heights`, raised so that a moving foot clears the floor. A person's toes skim it, where a paw would scrape."""
    least = _CLEARANCE * leg_length * smoothstep((speeds / leg_length - _CLEARS_FROM) / (_CLEARS_FULLY - _CLEARS_FROM))
    return np.cbrt(np.maximum(heights, 0) ** 3 + least**3).astype(np.float32)  # a smooth maximum
