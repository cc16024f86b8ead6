"""Neutral poses and scales: how a reading of the source becomes what is wanted of the target."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from .. import rotation as rot
from ..skeleton import Array, Motion
from . import likeness
from .clip import Clip
from .library import WALKING_PACE, Library
from .mapping import Mapping, Reading
from .track import Track

_SHORTEST_STRIDE = 0.75  # of the source's, in limb lengths: how far a short-stepping target keeps its own way
_AT_REST_HEIGHT = 0.1  # in leg lengths: a clip's floor this near its rest pose's is the same floor
_LEVEL = np.array([1, 1, 0], np.float32)


@dataclass(frozen=True, eq=False)
class Calibration:
    """`wanted = shift + scale * reading` for points, and `wanted = reading @ corrections` for turns."""

    alike: Array  # (limbs,) bool: true directions carry over, not only departures from a neutral pose
    true_links: Array  # (links,) bool
    corrections: Array  # (links, 3, 3)
    neutral_turns: Array  # (links, 3, 3), of the target
    reaches: Array  # (limbs,): the target's limb lengths
    span_scales: Array  # (limbs, 1)
    span_shifts: Array  # (limbs, 3)
    scale: float  # for feet, hips and the path
    tip_shifts: Array  # (limbs, 3), for legs
    hips_shift: Array  # (3,)

    def wanted(self, reading: Reading) -> Reading:
        tips = reading.tips * self.scale + self.tip_shifts
        spans = reading.spans * self.span_scales + self.span_shifts
        return Reading(
            reading.turns @ self.corrections, tips - spans, tips, reading.hips * self.scale + self.hips_shift
        )


def with_stride(wanted: Reading, neutral: Reading, stride_scale: float) -> Reading:
    """Longer or shorter steps, about the same stance."""
    if stride_scale == 1:
        return wanted
    gain = _LEVEL * np.float32(stride_scale - 1)
    steps = (wanted.tips - neutral.tips) * gain
    return Reading(
        wanted.turns, wanted.bases + steps, wanted.tips + steps, wanted.hips + (wanted.hips - neutral.hips) * gain
    )


def read_rows(read: Callable[[Motion, Track], Reading], clip: Clip) -> Reading:
    """A clip's reading, with a cycle's ends joined."""
    whole = read(clip.motion, clip.track.at(np.arange(len(clip.motion))))
    if len(clip) == len(clip.motion):
        return whole
    turns = rot.from_6d(clip.rows(rot.to_6d(whole.turns)))
    return Reading(turns, clip.rows(whole.bases), clip.rows(whole.tips), clip.rows(whole.hips))


def read_library(mapping: Mapping, library: Library) -> Reading:
    readings = [read_rows(mapping.read_target, clip) for clip in library.clips]
    return Reading(*(np.concatenate([getattr(r, field.name) for r in readings]) for field in fields(Reading)))


@dataclass(frozen=True, eq=False)
class Sample:
    """What calibration needs to know of the source."""

    reading: Reading  # the frames that can be trusted
    neutral: Reading  # one frame
    floors: Array  # (source legs,)
    pace: float  # its usual speed while it moves, in its leg lengths a second


def mean_reading(reading: Reading) -> Reading:
    points = (points.mean(axis=0, keepdims=True) for points in (reading.bases, reading.tips, reading.hips))
    return Reading(rot.average(reading.turns)[None], *points)


def usual_pace(velocity: Array, unit: float) -> float:
    speeds = np.abs(velocity) / unit
    return float(np.median(speeds[speeds > WALKING_PACE])) if (speeds > WALKING_PACE).any() else 0.0


def calibrate(mapping: Mapping, library: Library, examples: Reading, sample: Sample, neutral: str) -> Calibration:
    source, target, limbs = mapping.source, mapping.target, mapping.limbs
    alike, true_links = _alike(mapping, library, neutral)
    neutral_turns = library.usual_turns(examples.turns)
    corrections = rot.inverse(sample.neutral.turns[0]) @ neutral_turns
    if true_links.any():
        corrections[true_links] = likeness.rest_turns(source, target, mapping.links, mapping.twins)[true_links]

    own = np.array([limb.target.length(target.skeleton) for limb in limbs], np.float32)
    its = np.array([limb.source.length(source.skeleton) for limb in limbs], np.float32)
    if not library.is_rest_pose:
        # A crooked limb is as long as it is seen to reach, not as its bones add up.
        own = np.where(alike, own, rot.length(examples.spans).max(axis=0))
        its = np.where(alike, its, rot.length(sample.reading.spans).max(axis=0))
    own, its = np.maximum(own, 1e-3 * target.unit), np.maximum(its, 1e-3 * source.unit)
    legs = mapping.legs
    size = float(own[legs].sum() / its[legs].sum()) if legs else _size_ratio(mapping)
    shortening = 1.0
    if legs and not alike[legs].all() and not library.is_rest_pose:
        shortening = _stride_share(library, examples, sample, legs, size)
    scale = size * shortening
    span_scales = (own / its)[:, None]
    span_scales[legs] = scale
    span_shifts = library.usual(examples.spans) - span_scales * sample.neutral.spans[0]
    span_shifts[alike] = 0

    tip_shifts = library.usual(examples.tips) - scale * sample.neutral.tips[0]
    hips_shift = library.usual(examples.hips) - scale * sample.neutral.hips[0]
    its_floors = sample.floors
    if library.is_rest_pose and np.all(np.abs(its_floors - source.rest_feet[:, 2]) < _AT_REST_HEIGHT * source.unit):
        its_floors = source.rest_feet[:, 2]
    rests = _rest_reading(mapping, True), _rest_reading(mapping, False)
    for number in legs:
        if alike[number]:
            tip_shifts[number] = (rests[1].bases[0, number] - scale * rests[0].bases[0, number]) * (not mapping.twins)
        tip_shifts[number, 2] = library.floors[limbs[number].leg] - scale * its_floors[limbs[number].source_leg]
    hips_link = [n for n, link in enumerate(mapping.links) if link.target == target.anatomy.body]
    if alike[legs].all() if legs else true_links[hips_link].any():
        hips_shift = (rests[1].hips[0] - scale * rests[0].hips[0]) * (_LEVEL if legs else 1)
        if legs:
            # Whatever the rest poses, straight legs on the source are straight legs on the target.
            its_height, own_height = ((rest.hips[0, 2] - rest.tips[0, legs, 2].mean()) for rest in rests)
            hips_shift[2] = tip_shifts[legs, 2].mean() + (own_height - scale * its_height) * (not mapping.twins)
        elif source.anatomy.legs and target.anatomy.legs:
            lift = library.floors.mean() - target.rest_feet[:, 2].mean()
            hips_shift[2] += lift - scale * (its_floors.mean() - source.rest_feet[:, 2].mean())
            if mapping.twins and not library.is_rest_pose and len(source.anatomy.legs[0].joints) < 3:
                hips_shift[2] = library.usual(examples.hips)[2] - scale * sample.neutral.hips[0, 2]
    return Calibration(
        alike, true_links, corrections, neutral_turns, own, span_scales, span_shifts, scale, tip_shifts, hips_shift
    )


def _rest_reading(mapping: Mapping, of_source: bool) -> Reading:
    character, read = (mapping.source, mapping.read_source) if of_source else (mapping.target, mapping.read_target)
    return read(character.rest, Track(np.zeros(1), np.array([character.home])))


def _size_ratio(mapping: Mapping) -> float:
    source, target = mapping.source, mapping.target
    if mapping.twins:
        steps = [
            [rot.length(c.skeleton.heads[joint] - c.skeleton.heads[c.skeleton.parents[joint]]) for c, joint in ends]
            for link in mapping.links
            if link.target != target.anatomy.body
            for ends in [((source, link.source), (target, link.target))]
        ]
        its, own = np.sum(steps, axis=0)
        return float(own / its)
    return target.unit / source.unit


def _alike(mapping: Mapping, library: Library, neutral: str) -> tuple[Array, Array]:
    """Which limbs, and which links, take the source's true directions."""
    if neutral != "AUTO" or mapping.twins:
        choice = neutral == "DIRECTIONS" or neutral == "AUTO"
        return np.full(len(mapping.limbs), choice), np.full(len(mapping.links), choice)
    source, target = mapping.source, mapping.target
    limbs = np.array([mapping.similar and likeness.is_alike(source, target, limb) for limb in mapping.limbs], bool)
    # Hips that nobody paired only add the source's sway to the target's own posture.
    between = mapping.similar and (library.is_rest_pose or not mapping.implied_hips or _pairs_trunk(mapping))
    return limbs, np.array([limbs[link.limb] if link.limb >= 0 else between for link in mapping.links], bool)


def _pairs_trunk(mapping: Mapping) -> bool:
    return any(not mapping.target.anatomy.sides[limb.pairs[0].target] for limb in mapping.limbs)


def _stride_share(library: Library, examples: Reading, sample: Sample, legs: list[int], size: float) -> float:
    """How long the target's steps are against the source's, in the example that moves most like it."""

    def swing(spans: Array) -> float:
        return float(np.sqrt(spans[:, legs, :2].var(axis=0).sum()))

    paces = np.array([usual_pace(clip.velocity, library.character.unit) for clip in library.clips])
    if not paces.any() or not sample.pace:
        return 1.0
    nearest = int(np.argmin(np.abs(np.log(np.maximum(paces, 1e-9) / sample.pace))))
    own = swing(examples.spans[library.starts[nearest] :][: library.lengths[nearest]])
    return float(np.clip(own / max(size * swing(sample.reading.spans), 1e-9), _SHORTEST_STRIDE, 1))
