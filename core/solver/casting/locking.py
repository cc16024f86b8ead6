"""Foot locking: holding a foot still during a contact, and fading that correction through the swings."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array, has_any
from ...maths.filters import clamp, nearest_marks, ramp, saturate, slope, smoothstep, tidy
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
_INWARD = np.array([-1, 1])[:, None, None]  # from the edges of the contacts before and after a swing
_FURTHEST = 1.6  # times its soft limit: the most that a correction reaches


def margin(fps: float) -> int:
    """How many frames to each side `lock_stepping` and `ground_speeds` look."""
    return int(np.ceil((_ANCHOR_SECONDS + _EASE_SECONDS + 2 * _BRIEFEST_SECONDS) * fps)) + 5


def lock(
    tips: Array, down: Array, floor_track: Track, leg_length: float, fps: float, reach: int | None = None
) -> Array:
    """(frames, limbs, 3): horizontal offsets that hold each tip at its mean place on the floor during each contact."""
    places = floor_track.to_world(flat(tips))
    gaps = (_run_means(places, down, reach) - places) * np.exp(-1j * floor_track.heading)[:, None]
    return raised(_eased(_limited(gaps, PULL * leg_length), down, fps), 0.0)


def twists(down: Array, floor_track: Track, fps: float) -> Array:
    """(frames, limbs): yaw angles that keep each foot's heading constant during a contact."""
    headings = np.repeat(floor_track.heading[:, None], down.shape[1], axis=1)
    gaps = _run_means(headings, down, int(_ANCHOR_SECONDS * fps)) - headings
    return _eased(_limited(gaps, _TWIST), down, fps).astype(np.float32)


def _eased(gaps: Array, down: Array, fps: float) -> Array:
    """Extend the contacts' corrections `gaps` (frames, limbs) into the swings, fading to 0 with no kink."""
    (count, limbs), ease, peel = down.shape, _EASE_SECONDS * fps, _PEEL_SECONDS * fps
    if not has_any(swinging := ~down):
        return gaps
    # The first axis is the contact before, and the contact after. Beyond the clip's ends there is none.
    edges, frames = np.array(nearest_marks(down)), np.arange(count)[:, None]
    apart = np.where((edges < 0) | (edges == count), ease, np.abs(edges - frames))
    at_edges, inside = (clamp(at, 0, count - 1) * limbs + np.arange(limbs) for at in (edges, edges + _INWARD))
    values = gaps.take(at_edges)
    trends = (values - gaps.take(inside)) * down.take(inside)
    fading = 1 - smoothstep(apart / clamp(apart[0] + apart[1], 1, ease))
    before, after = fading * (values - trends * (peel * np.expm1(apart / -peel)))
    return np.where(swinging, before + after, gaps)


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
    sums, limbs = np.zeros((len(points) + 1, points.shape[1]), points.dtype), np.arange(points.shape[1])
    (points - points[0]).cumsum(axis=0, out=sums[1:])
    return points[0] + (sums[stop, limbs] - sums[start, limbs]) / (stop - start)


def soft_limited(gaps: Array, pull: Array | float) -> Array:
    """The vectors `gaps`, unchanged up to a length of `pull`, and softly limited beyond that."""
    sizes = rot.length(gaps)
    return gaps * _limiting(sizes, pull)[..., None] if has_any(sizes > pull) else gaps.copy()


def _limited(gaps: Array, pull: float) -> Array:
    """`soft_limited` for real or complex numbers."""
    sizes = np.abs(gaps)
    return gaps * _limiting(sizes, pull) if has_any(sizes > pull) else gaps


def _limiting(sizes: Array, pull: Array | float) -> Array:
    return saturate(sizes, pull, _FURTHEST * pull) / np.maximum(sizes, 1e-12)


def ground_speeds(tips: Array, floor_track: Track, fps: float) -> Array:
    """(frames, limbs): the lesser of the speeds into and out of each frame, so that a contact's ends count as still."""
    places = floor_track.to_world(flat(tips))
    steps = np.abs(places[1:] - places[:-1]) * fps
    return np.minimum(np.concatenate([steps[:1], steps]), np.concatenate([steps, steps[-1:]]))


def cleared(heights: Array, speeds: Array, leg_length: float) -> Array:
    """`heights`, raised so that a moving foot clears the floor. A person's toes skim it, where a paw would scrape."""
    least = _CLEARANCE * leg_length * ramp(speeds / leg_length, (_CLEARS_FROM, _CLEARS_FULLY))
    heights = np.maximum(heights, 0)
    return np.cbrt(heights * heights * heights + least * least * least).astype(np.float32)  # a smooth maximum
