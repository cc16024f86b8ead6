"""The plan of the whole take: where the root goes, and where the feet stand while the source says that they stand."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array
from ...maths.filters import nearest_marks, slope, smooth, smoothstep
from ...motion.clip import Clip
from ...motion.root_track import Track, flat, raised
from ..matching.library import Library
from .mapping import Mapping, Reading

STEP_HEIGHT = 0.1  # in leg lengths
_STEP_LENGTH = 0.5  # in leg lengths: how far a standing body carries a foot's place before the foot steps
_STEP_SECONDS = 0.2
_STEPS_A_SECOND = 2.5
_SWAY = 0.12  # in leg lengths a second: a slower drift takes no steps
_TOO_FAST = 5.0  # in leg lengths a second: feet cannot step as fast as this, and leave the floor
_HIP_SWAY = np.radians(20)
AIRBORNE = 0.03  # in leg lengths


@dataclass(frozen=True, eq=False)
class Footing:
    """Arrays have the source's rows."""

    contacts: Array  # (rows, legs) bool
    spots: Array  # (rows, legs, 3): where a foot in contact stands, in that row's ground frame
    lifts: Array  # (rows, legs): the arc of the steps that are made up
    still: Array  # (rows,): 1 where the source takes no strides


def ground_track(mapping: Mapping, clip: Clip, stride: float, keep_facing: bool) -> tuple[Track, Track]:
    """The target's root, and the same with the treadmill of a clip in place: the frame in which feet stand still."""
    heading = clip.track.heading - mapping.turn
    turn = -(heading[0] + _veer(mapping, clip)) if keep_facing else 0.0
    scale = stride * np.exp(1j * turn)
    path = mapping.target.home + (clip.track.path - clip.track.path[0]) * scale
    walked = path + clip.treadmill * scale * np.arange(len(path))
    return Track(heading + turn, path, clip.period), Track(heading + turn, walked, clip.period)


def _veer(mapping: Mapping, clip: Clip) -> float:
    """From the first heading to the way that the source sets off, where the difference is only its hips' sway."""
    way = clip.track.path[: round(clip.fps) + 1] - clip.track.path[0]
    way = way[np.abs(way) > _STEP_LENGTH * mapping.source.unit]
    ahead = flat(mapping.source.anatomy.forward) * np.exp(1j * clip.track.heading[0])
    veer = float(np.angle(way[0] / ahead)) if len(way) else 0.0
    return veer if abs(veer) < _HIP_SWAY else 0.0


def run_means(points: Array, contacts: Array, reach: int | None = None) -> Array:
    """(frames, legs): the mean of the points over the contact that each frame is in, within `reach` frames."""
    before, after = nearest_marks(~contacts)
    frames = np.arange(len(points))[:, None]
    start, stop = np.minimum(before + 1, frames), np.maximum(after, frames + 1)
    if reach is not None:
        start, stop = np.maximum(start, frames - reach), np.minimum(stop, frames + reach + 1)
    sums = np.concatenate([np.zeros_like(points[:1]), np.cumsum(points - points[0], axis=0)])
    legs = np.arange(points.shape[1])
    return points[0] + (sums[stop, legs] - sums[start, legs]) / (stop - start)


def plan_footing(
    mapping: Mapping, library: Library, clip: Clip, wanted: Reading, walked: Track, rise: float
) -> Footing:
    unit, count = mapping.target.unit, len(clip)
    frames = np.arange(-count, 2 * count) if clip.period else np.arange(count)
    rows, middle = clip.fold(frames), slice(count, 2 * count) if clip.period else slice(None)
    track = walked.at(frames)
    stance = np.tile(flat(library.standing(library.feet)), (len(frames), 1))
    if mapping.moves_hips and clip.travels:
        # The root's path is smoothed, and drifts on after a landing. The hips say where the body really is.
        hips = library.standing(library.points([mapping.target.anatomy.body]))
        stance += flat(wanted.hips[rows, None] - hips)
    landed = clip.air[rows] * rise < AIRBORNE * unit
    contacts, lifts = _steps(mapping, track.to_world(stance), landed, clip.fps, count if clip.period else 0)
    contacts &= landed[:, None]
    for number in mapping.legs:
        limb = mapping.limbs[number]
        stance[:, limb.leg], lifts[:, limb.leg] = flat(wanted.tips[rows, number]), 0
        contacts[:, limb.leg] = clip.contacts[rows, limb.source_leg]
    spots = track.to_local(run_means(track.to_world(stance), contacts))
    heights = np.tile(library.floors, (len(frames), 1))
    if mapping.twins and not clip.travels:
        # The target's own skeleton, on the spot: whoever keyed it meant the feet to go where they go.
        for number in mapping.legs:
            leg = mapping.limbs[number].leg
            spots[:, leg], heights[:, leg] = stance[:, leg], wanted.tips[rows, number, 2]
    still = smooth(1 - clip.stepping[rows], 0.1 * clip.fps, keep_trend=False)
    return Footing(contacts[middle], raised(spots, heights)[middle], lifts[middle], still[middle].astype(np.float32))


def _steps(mapping: Mapping, places: Array, landed: Array, fps: float, period: int) -> tuple[Array, Array]:
    """Contacts and lifts for feet whose `places` (frames, legs) a turning or drifting body carries away."""
    unit, legs = mapping.target.unit, mapping.target.anatomy.legs
    if not legs:
        return np.zeros(places.shape, bool), np.zeros(places.shape, np.float32)
    speeds = np.abs(slope(places)) * fps / unit
    rates = np.minimum(np.maximum(speeds.max(axis=1) - _SWAY, 0) / _STEP_LENGTH, _STEPS_A_SECOND) / fps * landed
    if period and (lap := rates[period : 2 * period].sum()):
        rates *= round(lap) / lap
    # Diagonal feet step together, and the others half a stride later.
    sides = mapping.target.anatomy.sides[[leg.joints[-1] for leg in legs]]
    ahead = mapping.target.rest_feet @ mapping.target.anatomy.forward
    ranks = ((ahead[None] > ahead[:, None]) & (sides[None] == sides[:, None])).sum(axis=1)
    strides = np.floor(np.cumsum(rates)[:, None] + 0.25 + 0.5 * ((ranks + (sides > 0)) % 2))
    before, after = nearest_marks(np.diff(strides, axis=0, prepend=strides[:1]) > 0)
    frames = np.arange(len(places))[:, None]
    apart = np.minimum(
        np.where(before < 0, np.inf, frames - before), np.where(after < len(places), after - frames, np.inf)
    )
    arcs = 1 - smoothstep(apart / (_STEP_SECONDS * fps / 2 + 1))
    hover = smoothstep(smooth(speeds, 0.05 * fps, keep_trend=False) / _TOO_FAST - 1)
    return (arcs == 0) & (hover == 0), (np.maximum(arcs, hover) * STEP_HEIGHT * unit).astype(np.float32)
