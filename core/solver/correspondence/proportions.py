"""How lengths and directions on the source correspond to those on the target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import LEVEL, Anatomy, Limb, PartKind
from ...anatomy.stance import hinge_axis, some_frames
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, ramp, smoothstep
from ...motion.clip import Support
from ...settings import NeutralPose
from ..matching.library import Library, usual_pace
from .alignment import direction_corrections
from .mapping import LimbPoses, Mapping
from .neutral import usual_poses

_LEAST_SHARE = 0.8  # a limb that swings little in the examples still takes this share of the source's swing
_OUTSTRETCHED, _DRAWN_BACK = 0.94, 0.62  # an arm is pulled back by the second times its reach beyond the first
_LEAST_STRIDE_SHARE = 0.75  # the same least share, for legs
_LEAST_CARRYING_SHARE = 0.25  # the same for a spine, whose swing adds to that of the paired limbs on it
_STRETCH = 1.12  # a bent leg's working length is at most this many times its standing length
_SHORT_LEG = 1.25  # a stride suits at most this many times the shortest leg
_OTHER_BUILD = (1.2, 1.45)  # the ratio of two bodies' leg shares of height, from alike to unlike
_HEEL_RISE = 1.2  # a heel rises at most this many times as far as the source's, to scale
_LOWEST_HIPS = 0.2  # in leg lengths: the least hip height used to scale a jump
_JUMP_EXPONENT = 0.25  # jump scale = (ratio of hip heights)^(1 - this) * (path scale)^this
_LYING_COST = 3  # against the log of a speed ratio: an example that slides or crawls is a poor gait
_LEAST_REACH = 0.1  # of a chain's bone length, so that a folded chain does not scale its motion without bound


@dataclass(frozen=True, eq=False)
class Proportions:
    """A span is wanted at `usual + scale * (span - neutral)`, and a rotation at `rotation @ correction`."""

    neutral: LimbPoses  # one frame of the source
    usual: LimbPoses  # the one frame of the target that it maps to
    likeness: Array  # (chains,): 1 copies the source's directions, and 0 only its departures from neutral
    link_likeness: Array  # (links,)
    body_likeness: float
    corrections: Array  # (links, 3, 3)
    lengths: Array  # (chains,): the target's
    span_scales: Array  # (chains, 1)
    pitch_scales: Array  # (links,): scales a foot's pitch near the floor. 1 for any other link
    path_scale: float  # the scale of steps and of the path
    jump_scale: float  # the scale of jumps
    standing: Array  # (3,): the heights of the source's pelvis, chest and head that count as standing
    from_stance: bool  # posture counts from the stance, and not from the neutral pose


def read_library(mapping: Mapping, library: Library) -> LimbPoses:
    return LimbPoses.joined([mapping.read_clip(clip, library.floor, of_source=False) for clip in library.clips])


def find_proportions(
    mapping: Mapping,
    library: Library,
    examples: LimbPoses,
    poses: LimbPoses,
    support: Support,
    grounded: bool,
    choice: NeutralPose,
    frame: int = 0,
) -> Proportions:
    """Measure the neutral poses, scales and corrections. `choice` and `frame` are the Neutral Pose setting."""
    source, target, legs = mapping.source, mapping.target, mapping.legs
    walking = float(smoothstep(2 * support.stepping.mean()))
    gait = _nearest_gait(mapping, library, examples, poses, usual_pace(support.velocity, source.leg_length))
    weights = library.similar_clip_weights(gait, float(support.stepping.mean()), bool(source.legs) and not grounded)
    usual = examples.mean(np.repeat(weights / library.lengths, library.lengths))
    neutral = (
        poses.cut(np.array([frame])) if choice == NeutralPose.FRAME else usual_poses(mapping, poses, grounded, walking)
    )
    stances = mapping.standing(of_source=True), mapping.standing(of_source=False)
    standing = (neutral.trunk[0, :, 2] - support.ground.mean()).clip(1e-3 * source.leg_length)
    if from_stance := choice in (NeutralPose.AUTO, NeutralPose.DIRECTIONS) and grounded and bool(source.legs):
        # Posture is measured from the stance, or a crawl would count as standing. A walk may raise that reference,
        # since a bird can walk with its head above its rest pose.
        standing = lerp(source.heights, np.maximum(source.heights, standing), walking)
        for points, in_stance in ((neutral.tips, stances[0].tips), (neutral.bases, stances[0].bases)):
            points[:, legs] = lerp(in_stance[:, legs], points[:, legs], walking)
        neutral.trunk[:] = lerp(stances[0].trunk, neutral.trunk, walking)

    chosen = {NeutralPose.AUTO: None, NeutralPose.DIRECTIONS: 1.0}.get(choice, 0.0)
    likeness = mapping.chain_likeness if chosen is None else np.full(len(mapping.chains), chosen, np.float32)
    body_likeness = mapping.body_likeness if chosen is None else chosen
    if chosen is None and mapping.implied_hips and library.has_examples:
        # With the hips unpaired, a body of another build keeps the posture of its examples.
        builds = [body.heights[0] / body.heights[2] for body in (source, target) if body.all(PartKind.HEAD)] or [1.0]
        same_build = float(1 - ramp(max(builds) / min(builds), _OTHER_BUILD))
        body_likeness, likeness = body_likeness * same_build, likeness.copy()
        likeness[legs] *= same_build
    link_likeness = np.array([likeness[link.chain] if link.chain >= 0 else body_likeness for link in mapping.links])
    corrections = rot.inverse(neutral.rotations[0]) @ usual.rotations[0]
    if link_likeness.any():
        frames = some_frames([clip.motion for clip in library.clips])
        by_direction = direction_corrections(mapping, lambda joints: hinge_axis(frames, joints) * (len(joints) == 3))
        corrections = rot.mix(corrections, by_direction, link_likeness)

    lengths, span_scales, path_scale = _scales(mapping, library, examples, poses, neutral, usual, likeness, gait)
    # A similar limb needs no offset: it copies the source's direction from the target's hip or shoulder.
    like = likeness[:, None]
    bases = lerp(usual.bases, usual.trunk[:, :1] + stances[1].bases - stances[1].trunk[:, :1], like)
    spans = lerp(usual.spans, span_scales * neutral.spans, like)
    spans[:, legs] += like[legs] * _foot_shifts(mapping, stances, path_scale)
    spans -= (1 - like) * _arm_pullback(mapping, spans + span_scales * (poses.spans - neutral.spans))
    usual = LimbPoses(usual.rotations, usual.tilts, bases, bases + spans, usual.trunk)
    heights = [
        max(body.heights[0] * lerp(1, 1 / body.ride_height, walking), _LOWEST_HIPS * body.leg_length)
        for body in (source, target)
    ]
    jump_scale = (
        float((heights[1] / heights[0]) ** (1 - _JUMP_EXPONENT) * path_scale**_JUMP_EXPONENT)
        if source.limbs
        else path_scale
    )
    return Proportions(
        neutral,
        usual,
        likeness,
        link_likeness,
        body_likeness,
        corrections,
        lengths,
        span_scales,
        lerp(1, _pitch_scales(mapping, path_scale), link_likeness).astype(np.float32),
        path_scale,
        jump_scale,
        standing,
        from_stance,
    )


def _arm_pullback(mapping: Mapping, spans: Array) -> Array:
    """(chains, 3): how far to pull each arm's usual span back, so that its farthest `spans` stay within reach."""
    bones = np.array([chain.target.length(mapping.target.skeleton) for chain in mapping.chains], np.float32)
    parts = [mapping.target.part_with(chain.target.joints[-1]) for chain in mapping.chains]
    arms = np.array([part is not None and part.kind == PartKind.ARM for part in parts], bool)
    excess = (np.maximum(rot.length(spans) - _OUTSTRETCHED * bones, 0) * arms)[..., None]
    return _DRAWN_BACK * (rot.unit(spans) * excess**3).sum(axis=0) / np.maximum((excess**2).sum(axis=0), 1e-12)


def _pitch_scales(mapping: Mapping, path_scale: float) -> Array:
    """(links,): a longer foot lifts its heel as far with less pitch."""
    scales = np.ones(len(mapping.links))
    for number in mapping.legs:
        chain = mapping.chains[number]
        legs = (
            (mapping.source, mapping.source.limbs[chain.source.limb]),
            (mapping.target, mapping.target.limbs[chain.target.limb]),
        )
        of, to = (
            rot.length((leg.tip.at(body.standing)[0] - body.skeleton.heads[leg.end]) * LEVEL) for body, leg in legs
        )
        in_foot = [link.chain == number and link.target >= legs[1][1].end for link in mapping.links]
        scales[in_foot] = min(_HEEL_RISE * path_scale * of / max(float(to), 1e-12), 1)
    return scales


def _foot_shifts(mapping: Mapping, stances: tuple[LimbPoses, LimbPoses], path_scale: float) -> Array:
    """(legs, 3): the horizontal difference between the two bodies' ankle-to-toe vectors, at the target's scale."""
    align, shifts = rot.about_z(mapping.yaw), []
    for chain in (mapping.chains[number] for number in mapping.legs):
        ends = ((mapping.source, chain.source), (mapping.target, chain.target))
        feet = [side.tip.at(body.standing)[0] - body.skeleton.heads[body.limbs[side.limb].end] for body, side in ends]
        shifts.append(feet[1] - path_scale * align @ feet[0])
    return np.array(shifts, np.float32).reshape(-1, 3) * LEVEL


def _nearest_gait(mapping: Mapping, library: Library, examples: LimbPoses, poses: LimbPoses, pace: float) -> int | None:
    """The index of the upright example nearest the source in speed and in the correlation between its paired legs."""
    if not pace or not library.paces.any():
        return None

    def togetherness(spans: Array) -> Array:
        swings = spans[:, mapping.legs] @ mapping.target.forward
        swings = rot.unit((swings - swings.mean(axis=0)).T)
        return swings @ swings.T

    wanted = togetherness(poses.spans)
    rhythms = [
        np.abs(togetherness(spans) - wanted).max(initial=0) for spans in np.split(examples.spans, library.starts[1:])
    ]
    slides = 1 - np.add.reduceat(library.upright, library.starts) / library.lengths
    return int(np.argmin(np.abs(np.log(np.maximum(library.paces, 1e-9) / pace)) + rhythms + _LYING_COST * slides))


def _working_length(body: Anatomy, leg: Limb) -> float:
    standing = rot.length(leg.tip.at(body.standing)[0] - body.skeleton.heads[leg.joints[0]])
    return max(min(leg.reach, _STRETCH * float(standing)), 1e-3 * body.size)


def _swing(spans: Array) -> Array:
    """(chains,): the standard deviation of `spans` (frames, chains, 3)."""
    return np.sqrt(spans.var(axis=0).sum(axis=-1))


def _scales(
    mapping: Mapping,
    library: Library,
    examples: LimbPoses,
    poses: LimbPoses,
    neutral: LimbPoses,
    usual: LimbPoses,
    likeness: Array,
    gait: int | None,
) -> tuple[Array, Array, float]:
    """The target's chain lengths, the scale of each chain's motion, and that of the stride."""
    source, target, chains, legs = mapping.source, mapping.target, mapping.chains, mapping.legs
    bones = np.array([chain.target.length(target.skeleton) for chain in chains], np.float32)
    source_bones = np.array([chain.source.length(source.skeleton) for chain in chains], np.float32)
    # A bent limb's length is the distance that it reaches in the clip, not the sum of its bones.
    reached = (
        np.percentile(rot.length(poses.spans), 90, axis=0).clip(_LEAST_REACH * source_bones) if chains else source_bones
    )
    departures = (poses.spans - neutral.spans)[:: 1 + len(poses) // 1000] / reached[:, None]
    lengths = rot.length(usual.spans[0]).clip(_LEAST_REACH * bones)
    for _ in range(2):
        lengths = rot.length(usual.spans + departures * lengths[:, None]).max(axis=0).clip(_LEAST_REACH * bones, bones)
    scales = lengths / reached

    path_scale = target.leg_length / source.leg_length
    if source.legs and target.legs:
        paired = [(source.limbs[chains[n].source.limb], target.limbs[chains[n].target.limb]) for n in legs]
        paired = paired or [(source.legs[0], target.legs[0])]
        shortest = _SHORT_LEG * min(_working_length(target, leg) for leg in target.legs)
        ratios = [min(_working_length(target, to), shortest) / _working_length(source, of) for of, to in paired]
        path_scale = float(np.mean(ratios))
    scales[legs] = path_scale
    if library.has_examples and chains and target.limbs:
        # Reduce the scale of a limb that never swings this far in the examples.
        swings = np.array([_swing(spans) for spans in np.split(examples.spans, library.starts[1:])])
        full = np.maximum(_swing(poses.spans) * scales, 1e-9)
        shares = swings.max(axis=0) / full
        shares[legs] = 1 if gait is None else swings[gait, legs].sum() / max(full[legs].sum(), 1e-9)
        above = {joint for chain in chains for joint in target.skeleton.lineage(chain.target.joints[0])[:-1]}
        carries = [chain.target.joints[0] in above for chain in chains]
        least = np.where(carries, _LEAST_CARRYING_SHARE, _LEAST_SHARE)
        least[legs] = _LEAST_STRIDE_SHARE
        scales *= shares.clip(least, 1)
    bone_ratios = bones / source_bones
    for number in legs:
        # From hip to ankle, since a thick sole does not lengthen the stride.
        ends = ((source, chains[number].source), (target, chains[number].target))
        of, to = (
            body.skeleton.length_of(body.skeleton.between(chain.joints[0], body.limbs[chain.limb].end))
            for body, chain in ends
        )
        bone_ratios[number] = (
            to / max(of, 1e-9) if min(len(chain.joints) for _, chain in ends) > 2 else bone_ratios[number]
        )
    scales = lerp(scales, bone_ratios, likeness)
    if legs:
        path_scale = scales[legs] = float(scales[legs].mean())
    elif chains:
        path_scale = float(lerp(path_scale, np.median(bone_ratios), mapping.sameness))
    return lerp(lengths, bones, likeness), scales.astype(np.float32)[:, None], path_scale
