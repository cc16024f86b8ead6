"""Neutral poses and scales: how a reading of the source becomes what is wanted of the target."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import smoothstep
from ...motion.clip import Character, Clip
from ...motion.root_track import Track
from ...rig.skeleton import Motion
from ..matching.library import Library
from . import likeness
from .limbs import Span
from .lying import Lying
from .mapping import Mapping, Reading

_LEAST_SHARE = 0.82  # of the source's swing, in limb lengths: how far a reserved target keeps its own way
_LEAST_CARRYING_SHARE = 0.25  # the same for a spine, whose swing adds to that of the paired limbs on it
_MOST_SOCKET_GAIN = 1.1
_FULL_REACH = 90  # percent: beyond it a limb is only pointing its toes
_OWN_STANCE = 0.12  # in leg lengths
_OWN_ANGLE = np.radians(20)
_ASKEW = np.radians(25)  # two spines at twice this angle lie across each other
_SAME_LEGS = 0.08  # legs that differ by more than this from the body's scale say nothing about its height
_AT_REST_HEIGHT = 0.1  # in leg lengths: a clip's floor this near its rest pose's is the same floor
_LEVEL = np.array([1, 1, 0], np.float32)


@dataclass(frozen=True, eq=False)
class Calibration:
    """`wanted = shift + scale * reading` for points, and `wanted = reading @ corrections` for turns."""

    alike: Array  # (limbs,) bool: true directions carry over, not only departures from a neutral pose
    true_links: Array  # (links,) bool
    corrections: Array  # (links, 3, 3)
    usual: Reading  # one frame: the target's neutral pose
    reaches: Array  # (limbs,): the target's limb lengths
    span_scales: Array  # (limbs, 1)
    span_shifts: Array  # (limbs, 3)
    crosswise: Array  # (limbs,): 1 for a trunk, neck or tail that lies across the source's
    source_reaches: Array  # (limbs,): from base to tip in the source's neutral pose
    scale: float  # for feet, hips and the path
    tip_shifts: Array  # (limbs, 3), for legs
    hips_shift: Array  # (3,)
    lying: Lying | None

    def wanted(self, reading: Reading) -> Reading:
        tips = reading.tips * self.scale + self.tip_shifts
        spans = reading.spans * self.span_scales + self.span_shifts
        if self.crosswise.any():
            # A person's lean back points along a fox's spine, which would buckle. It shortens only as theirs does.
            shortened = np.maximum(self.source_reaches - rot.length(reading.spans), 0) * self.span_scales[:, 0]
            lacking = (rot.length(self.usual.spans) - shortened) / np.maximum(rot.length(spans), 1e-12) - 1
            spans *= 1 + (self.crosswise * np.maximum(lacking, 0))[..., None]
        hips = reading.hips * self.scale + self.hips_shift
        if self.lying:
            hips_rise, feet_rise = self.lying.rises(reading)
            hips[:, 2] += hips_rise
            tips[:, self.lying.legs, 2] += feet_rise
        return Reading(rot.compose(reading.turns, self.corrections), tips - spans, tips, hips)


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
    return Reading(*map(clip.rows, vars(whole).values()))


def read_library(mapping: Mapping, library: Library) -> Reading:
    readings = [read_rows(mapping.read_target, clip) for clip in library.clips]
    return Reading(*(np.concatenate([getattr(r, field.name) for r in readings]) for field in fields(Reading)))


@dataclass(frozen=True, eq=False)
class Sample:
    """What calibration needs to know of the source."""

    reading: Reading
    neutral: Reading  # one frame
    floors: Array  # (source legs,)
    pace: float  # its usual speed while it moves, in its leg lengths a second
    moving: float  # the share of its time
    flies: bool


def calibrate(mapping: Mapping, library: Library, examples: Reading, sample: Sample, neutral: str) -> Calibration:
    alike, true_links = _alike(mapping, library, neutral)
    gait = _nearest_gait(mapping, library, examples, sample)
    weights = library.doing_the_same(gait, sample.moving, sample.flies, mapping.similar)
    points = (library.usual(rows, weights)[None] for rows in (examples.bases, examples.tips, examples.hips))
    usual = Reading(library.usual_turns(examples.turns, weights)[None], *points)
    reaches, span_scales, scale = _scales(mapping, library, examples, sample, usual, alike, gait)

    # Unlike parts take the source's departures from its neutral pose, and add them to their own.
    corrections = rot.inverse(sample.neutral.turns[0]) @ usual.turns[0]
    span_shifts: Array = (usual.spans - span_scales * sample.neutral.spans)[0]
    tip_shifts = (usual.tips - scale * sample.neutral.tips)[0]
    hips_shift = (usual.hips - scale * sample.neutral.hips)[0]

    # Alike parts take the source's posture too. Legs and hips bring some of their own, too little to hide a crouch.
    own_way = mapping.similar and not (mapping.twins or library.is_rest_pose) and neutral == "AUTO"
    true_tips, true_hips = _true_shifts(mapping, library, sample, scale)
    for number in mapping.legs:
        tip_shifts[number, 2] = true_tips[number, 2]
        if alike[number]:
            tip_shifts[number] = _toward(true_tips[number], tip_shifts[number], own_way * _OWN_STANCE * reaches[number])
    hips_link = [n for n, link in enumerate(mapping.links) if link.target == mapping.target.anatomy.body]
    if alike[mapping.legs].all() if mapping.legs else true_links[hips_link].any() and true_hips is not None:
        hips_shift = _toward(true_hips, hips_shift, own_way * _OWN_STANCE * mapping.target.unit)
    span_shifts[alike] = 0
    for number in np.array(mapping.legs, int)[alike[mapping.legs]]:
        sockets = [(reading.bases[0, number] - reading.hips[0]) for reading in (usual, sample.neutral)]
        span_shifts[number] = tip_shifts[number] - hips_shift - sockets[0] + scale * sockets[1]
    if true_links.any():
        true = likeness.rest_turns(
            mapping.source, mapping.target, mapping.links, mapping.twins, lambda joint: _bend_axis(library, joint)
        )
        on_leg = np.array([link.limb in mapping.legs for link in mapping.links]) * own_way
        own = _toward(np.zeros(3), rot.to_vector(rot.inverse(true) @ corrections), _OWN_ANGLE * on_leg)
        corrections[true_links] = (true @ rot.from_vector(own))[true_links]
    its, sides = sample.neutral.spans[0], mapping.target.anatomy.sides
    angles = np.arccos(rot.dot(rot.unit(its), rot.unit(usual.spans[0])).clip(-1, 1))
    spines = ~alike & (sides[[limb.target.joints[-1] for limb in mapping.limbs]] == 0)
    crosswise = (spines * smoothstep(angles / _ASKEW - 1)).astype(np.float32)
    lying = None
    if mapping.legs and mapping.similar and alike[mapping.legs].all() and not sample.flies:
        stature = float(hips_shift[2] - tip_shifts[mapping.legs, 2].mean())
        lying = Lying.of(mapping, float(sample.floors.mean()), scale, stature)
    return Calibration(
        alike,
        true_links,
        corrections,
        usual,
        reaches,
        span_scales,
        span_shifts,
        crosswise,
        rot.length(its),
        scale,
        tip_shifts,
        hips_shift,
        lying,
    )


def _nearest_gait(mapping: Mapping, library: Library, examples: Reading, sample: Sample) -> int | None:
    """The example nearest the source in pace, and in whether its paired legs swing together or by turns."""
    if not sample.pace or not library.paces.any():
        return None

    def togetherness(spans: Array) -> Array:
        swings = spans[:, mapping.legs] @ mapping.target.anatomy.forward
        swings = rot.unit((swings - swings.mean(axis=0)).T)
        return swings @ swings.T

    its = togetherness(sample.reading.spans)
    rhythms = [
        np.abs(togetherness(spans) - its).max(initial=0) for spans in np.split(examples.spans, library.starts[1:])
    ]
    return int(np.argmin(np.abs(np.log(np.maximum(library.paces, 1e-9) / sample.pace)) + rhythms))


def _bend_axis(library: Library, joint: int) -> Array:
    """The normal of the plane that the joint below this bone bends in, at rest. Zero if it is always straight."""
    skeleton, main_child = library.character.skeleton, library.character.anatomy.main_child
    middle = int(main_child[joint])
    turns, lower = library.turns([joint, middle]), likeness.bone_vector(library.character, middle)
    lower = rot.unrotate(turns[:, 0], turns[:, 1] @ rot.unit(lower))
    return rot.cross(rot.unit(skeleton.heads[middle] - skeleton.heads[joint]), lower).mean(axis=0)


def _toward(start: Array, end: Array, most: Array | float) -> Array:
    way = end - start
    return (start + way * np.minimum(most / np.maximum(rot.length(way), 1e-12), 1)[..., None]).astype(np.float32)


def _scales(
    mapping: Mapping,
    library: Library,
    examples: Reading,
    sample: Sample,
    usual: Reading,
    alike: Array,
    gait: int | None,
) -> tuple[Array, Array, float]:
    """The target's limb lengths, the scale of each limb's motion, and that of the feet, the hips and the path."""
    source, target, limbs, legs = mapping.source, mapping.target, mapping.limbs, mapping.legs
    bones = np.array([limb.target.length(target.skeleton) for limb in limbs], np.float32).clip(1e-3 * target.unit)
    its = np.array([limb.source.length(source.skeleton) for limb in limbs], np.float32).clip(1e-3 * source.unit)
    for number in legs:
        if alike[number] and not mapping.twins:
            bones[number], its[number] = (
                limbs[number].target.height(target.skeleton),
                limbs[number].source.height(source.skeleton),
            )
    own, shares = bones, np.ones(len(limbs), np.float32)
    if not library.is_rest_pose:
        its = np.where(alike, its, np.percentile(rot.length(sample.reading.spans), _FULL_REACH, axis=0).clip(0.1 * its))
        departures = (sample.reading.spans - sample.neutral.spans)[:: 1 + len(sample.reading.hips) // 1000] / its[
            :, None
        ]
        # A crooked limb is as long as it will be seen to reach, not as its bones add up.
        own = rot.length(usual.spans[0]).clip(0.1 * bones)
        for _ in range(3):
            own = rot.length(usual.spans + departures * (shares * own)[:, None]).max(axis=0).clip(0.1 * bones, bones)
            own = np.where(alike, bones, own)
            shares = _shares(mapping, library, examples, _swing(departures) * own, alike, gait)
    span_scales = shares * own / its
    for number in legs if not library.is_rest_pose else ():
        limb = limbs[number]
        ends = (
            _paired_share(target, limb.target, limb.pairs[-1].target),
            _paired_share(source, limb.source, limb.pairs[-1].source),
        )
        span_scales[number] *= 1 if alike[number] else np.sqrt(ends[0] / ends[1])
    scale = float(span_scales[legs].mean()) if legs else _size_ratio(mapping)
    if legs and gait is not None and not alike[legs].all():
        # Where the hip's socket swings along with the leg, it adds to the stride.
        walk = examples.cut(slice(library.starts[gait], library.starts[gait] + library.lengths[gait]))
        swings = (_swing((points * _LEVEL)[:, legs]).sum() for points in (walk.tips - walk.hips[:, None], walk.spans))
        scale *= float(np.clip(next(swings) / max(next(swings), 1e-9), 1, _MOST_SOCKET_GAIN))
    span_scales[legs] = scale
    return own.astype(np.float32), span_scales.astype(np.float32)[:, None], scale


def _paired_share(character: Character, leg: Span, last_paired: int) -> float:
    """How much of a leg's reach is down to the end of its last paired bone. Long toes do not lengthen a stride."""
    points = leg.rest_points(character.skeleton)
    end = min(leg.joints.index(last_paired) + 1, len(points) - 1) if last_paired in leg.joints else -1
    return float(np.clip(rot.length(points[end] - points[0]) / max(rot.length(points[-1] - points[0]), 1e-9), 0.8, 1))


def _swing(spans: Array) -> Array:
    return np.sqrt(spans.var(axis=0).sum(axis=-1))


def _shares(
    mapping: Mapping, library: Library, examples: Reading, full: Array, alike: Array, gait: int | None
) -> Array:
    """(limbs,): a limb that never swings as far as the source's would have it takes a little less."""
    swings = np.array([_swing(spans) for spans in np.split(examples.spans, library.starts[1:])])
    shares, legs, skeleton = swings.max(axis=0) / np.maximum(full, 1e-9), mapping.legs, mapping.target.skeleton
    if legs:
        shares[legs] = 1 if gait is None else swings[gait, legs].sum() / max(full[legs].sum(), 1e-9)
    bases = [skeleton.lineage(limb.target.joints[0])[:-1] for limb in mapping.limbs]
    carries = [any(limb.target.joints[0] in above for above in bases) for limb in mapping.limbs]
    keeps_stride = np.isin(np.arange(len(alike)), legs) & (not mapping.twins)
    return np.where(alike & ~keeps_stride, 1, shares.clip(np.where(carries, _LEAST_CARRYING_SHARE, _LEAST_SHARE), 1))


def _true_shifts(mapping: Mapping, library: Library, sample: Sample, scale: float) -> tuple[Array, Any]:
    """The shifts of the feet and the hips that keep the source's posture. The hips' is None if nothing tells."""
    source, target, legs = mapping.source, mapping.target, mapping.legs
    floors = sample.floors
    if library.is_rest_pose and np.all(np.abs(floors - source.rest_feet[:, 2]) < _AT_REST_HEIGHT * source.unit):
        floors = source.rest_feet[:, 2]
    its, own = _rest_reading(mapping, True), _rest_reading(mapping, False)
    tips = (own.bases - scale * its.bases)[0] * (not mapping.twins)
    for number in legs:
        limb = mapping.limbs[number]
        tips[number, 2] = library.floors[limb.leg] - scale * floors[limb.source_leg]
    hips = (own.hips - scale * its.hips)[0]
    if legs:
        # Whatever the rest poses, straight legs on the source are straight legs on the target.
        its_height, own_height = (rest.hips[0, 2] - rest.tips[0, legs, 2].mean() for rest in (its, own))
        hips[2] = tips[legs, 2].mean() + (own_height - scale * its_height) * (not mapping.twins)
    elif source.anatomy.legs and target.anatomy.legs and not sample.flies:
        if abs(target.unit / source.unit / scale - 1) > _SAME_LEGS and not library.is_rest_pose:
            return tips, None
        hips[2] += (library.floors - target.rest_feet[:, 2]).mean() - scale * (floors - source.rest_feet[:, 2]).mean()
    return tips, hips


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
