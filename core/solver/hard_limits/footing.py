"""The goals of a robot's feet: laid flat if they nearly are, and rolling without slip during a contact."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import UP
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import nearest_marks, ramp, smoothstep
from ...motion.root_track import Track, flat, raised
from ...robot.solids import Collider
from ..posing.pose import Pose
from .terms import Soles

_FLAT = np.radians((8, 25))  # a sole that is tilted by less than the first is laid flat, and from the second is left
HOLD_SECONDS = 1.2  # a foot's spot is the mean of where it would be over this long to each side
MEND_SECONDS = 0.3  # the same, for the second pass that removes the remaining slip
_EASE_SECONDS = 0.2  # a correction is gone this long after its contact
_OFF_SOLE = 1e4  # a cost that excludes points more than twice `_SOLE` above the lowest
_EDGE_SECONDS = 0.1  # a foot that slips this near an end of its contact is released there
# In leg lengths.
_SLIPPING = 0.7  # a second
_SOLE = 0.005  # what is this near a foot's lowest point shares its weight
_STILL = 0.0008  # per frame: a foot pivots about the slowest of those points


def margin(fps: float) -> int:
    """The frames to each side that two calls of `held` and one of `released` depend on."""
    return int(np.ceil((HOLD_SECONDS + MEND_SECONDS + 2 * _EASE_SECONDS + 2 * _EDGE_SECONDS) * fps)) + 4


def flattened(rotations: Array, shares: Array) -> Array:
    """(frames, feet, 3, 3), turned by `shares` toward lying flat. A capture's feet are never quite so."""
    tilts = rot.to_vector(rot.between(rotations[..., 2], UP))
    return rot.compose(rot.from_vector(tilts * (shares * (1 - ramp(rot.length(tilts), _FLAT)))[..., None]), rotations)


def _softmin(costs: Array) -> Array:
    shares = np.exp(costs.min(axis=1, keepdims=True) - costs)
    return shares / shares.sum(axis=1, keepdims=True)


def bearing_points(collider: Collider, soles: list[Array], rotations: Array, points: Array, leg_length: float) -> Array:
    """(frames, soles, 3): each sole's centre of pressure, as an offset from its link's pivot at rest."""
    heights = (collider.bottoms(rotations, points, balls)[..., 2] / (_SOLE * leg_length) for balls in soles)
    return np.stack(
        [_softmin(lows) @ collider.ball_offsets[balls] for lows, balls in zip(heights, soles, strict=True)], axis=1
    )


def slips(soles: Soles, pose: Pose, floor_track: Track, leg_length: float) -> Array:
    """(frames - 1, soles) complex: how far each would slide over the ground to the next frame."""
    found = []
    for balls in soles.balls:
        bottoms = soles.collider.bottoms(pose.rotations, pose.points, balls)
        steps, heights = (
            np.diff(floor_track.to_world(flat(bottoms)), axis=0),
            (bottoms[1:, :, 2] + bottoms[:-1, :, 2]) / 2,
        )
        above = (heights - heights.min(axis=1, keepdims=True)) / (_SOLE * leg_length)
        found.append(
            (_softmin(above**2 + _OFF_SOLE * (above > 2) + np.abs(steps) / (_STILL * leg_length)) * steps).sum(axis=1)
        )
    return np.column_stack(found)


def held(
    soles: Soles, pose: Pose, down: Array, floor_track: Track, leg_length: float, fps: float, seconds: float
) -> Soles:
    """`soles` with goals that cancel this pose's slip, by holding each contact at its mean over `seconds`."""
    slid = np.cumsum(
        np.vstack([0 * down[:1], slips(soles, pose, floor_track, leg_length) * down[1:] * down[:-1]]), axis=0
    )
    soles = replace(soles, offsets=bearing_points(soles.collider, soles.balls, pose.rotations, pose.points, leg_length))
    now = floor_track.to_world(flat(soles.points(pose.rotations, pose.points)[0]))
    moves = _eased(_contact_means(slid, down, round(seconds * fps)) - slid, down, _EASE_SECONDS * fps)
    return replace(soles, places=raised(floor_track.to_local(now + moves), soles.places[..., 2]))


def released(down: Array, slips: Array, fps: float) -> Array:
    """The contacts, cut short where a foot slides as it lands or leaves. `slips` are in leg lengths."""
    slides = down[1:] & down[:-1] & (np.abs(slips) * fps > _SLIPPING)
    (before, after), kept = nearest_marks(~down), down.copy()
    for frame, foot in np.argwhere(slides):
        first, stop = before[frame, foot] + 1, after[frame, foot]
        early, late = frame + 1 - first, stop - frame - 1
        if min(early, late) <= _EDGE_SECONDS * fps:
            kept[slice(first, frame + 1) if early < late else slice(frame + 1, stop), foot] = False
    return kept


def _contact_means(values: Array, down: Array, reach: int) -> Array:
    (before, after), frames = nearest_marks(~down), np.arange(len(values))[:, None]
    start, stop = np.clip(before + 1, frames - reach, frames), np.clip(after, frames + 1, frames + reach + 1)
    sums, feet = np.cumsum(np.vstack([0 * values[:1], values]), axis=0), np.arange(values.shape[1])
    return (sums[stop, feet] - sums[start, feet]) / (stop - start)


def _eased(moves: Array, down: Array, ease: float) -> Array:
    """The contacts' corrections `moves`, faded out over `ease` frames of the swings on either side."""
    (before, after), frames, feet = nearest_marks(down), np.arange(len(down))[:, None], np.arange(down.shape[1])
    since, until = np.where(before < 0, np.inf, frames - before), np.where(after < len(down), after - frames, np.inf)
    swing = np.clip(since + until, 1, max(ease, 1))
    sides = ((before, since), (after, until))
    eased = sum((1 - smoothstep(apart / swing)) * moves[edge.clip(0, len(down) - 1), feet] for edge, apart in sides)
    return np.where(down, moves, eased)
