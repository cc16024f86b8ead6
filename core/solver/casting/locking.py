"""Holding a foot still while it is down, and easing that correction through its swings."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import UP
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import nearest_marks, saturate, slope, smoothstep, tidy
from ...motion.root_track import Track, flat, raised

_ANCHOR_SECONDS = 0.5  # a longer contact in the examples' own stepping creeps instead of holding
_EASE_SECONDS = 0.4  # a correction is gone this long after its contact
_PEEL_SECONDS = 0.04  # a foot leaves its spot gradually, not at the matched speed at once
_BRIEFEST_SECONDS = 0.08
_TWIST = np.radians(20)  # a foot that the body turns further over starts to turn too
# Lengths are in leg lengths, and speeds in leg lengths a second.
PULL = 0.45  # a foot that is pulled further starts to slide
_TOO_QUICK = 1.0  # over the body's own speed: such a foot is being swung
_CLEARANCE = 0.05
_DRAGS, _SWINGS = 0.15, 1.5


def margin(fps: float) -> int:
    """How many frames to each side `lock_stepping` and `ground_speeds` look."""
    return int(np.ceil((_ANCHOR_SECONDS + _EASE_SECONDS + 2 * _BRIEFEST_SECONDS) * fps)) + 5


def lock(tips: Array, down: Array, walked: Track, leg_length: float, fps: float, reach: int | None = None) -> Array:
    """(frames, limbs, 3): level moves that keep each tip at the middle of where it would slide."""
    spots = raised(walked.to_local(_run_means(walked.to_world(flat(tips)), down, reach)), tips[..., 2])
    return _eased(limited(spots - tips, PULL * leg_length), down, fps)


def twists(down: Array, walked: Track, fps: float) -> Array:
    """(frames, limbs): turns about the vertical that keep each foot facing one way while it is down."""
    headings = np.repeat(walked.heading[:, None], down.shape[1], axis=1)
    gaps = _run_means(headings, down, int(_ANCHOR_SECONDS * fps)) - headings
    return _eased(limited(gaps[..., None] * UP, _TWIST), down, fps)[..., 2].astype(np.float32)


def _eased(gaps: Array, down: Array, fps: float) -> Array:
    """The corrections (frames, limbs, 3) of the contacts, carried through the swings between them."""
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
    tips: Array, down: Array, walked: Track, leg_length: float, fps: float, insisted: Array | bool = False
) -> tuple[Array, Array]:
    """As `lock`, for feet that step as the examples do. Also returns the contacts that were slow enough to hold."""
    speeds = np.abs(slope(walked.to_world(flat(tips)))) - np.abs(slope(walked.path))[:, None]
    down = tidy(down & (speeds * fps < _TOO_QUICK * leg_length), max(2, round(_BRIEFEST_SECONDS * fps)))
    down |= insisted  # the animator's contacts hold, however quick the foot
    return lock(tips, down, walked, leg_length, fps, int(_ANCHOR_SECONDS * fps)), down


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


def limited(gaps: Array, pull: Array | float) -> Array:
    sizes = rot.length(gaps)
    return gaps * (saturate(sizes, pull, 1.6 * pull) / np.maximum(sizes, 1e-12))[..., None]


def ground_speeds(tips: Array, walked: Track, fps: float) -> Array:
    """(frames, limbs): the slower of arriving and leaving, so that the first and last frame of a contact are still."""
    steps = np.abs(np.diff(walked.to_world(flat(tips)), axis=0)) * fps
    return np.minimum(np.concatenate([steps[:1], steps]), np.concatenate([steps, steps[-1:]]))


def cleared(heights: Array, speeds: Array, leg_length: float) -> Array:
    """Raised so that a foot that moves clears the floor. A person's toes skim it, and other feet would scrape."""
    least = _CLEARANCE * leg_length * smoothstep((speeds / leg_length - _DRAGS) / (_SWINGS - _DRAGS))
    return np.cbrt(np.maximum(heights, 0) ** 3 + least**3).astype(np.float32)  # a maximum with no corner
