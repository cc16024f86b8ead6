"""How lengths and directions on the source correspond to those on the target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import LEVEL, Anatomy, Limb
from ...anatomy.stance import hinge_axis, some_frames
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, ramp, smoothstep
from ...motion.clip import Support
from ..matching.library import Library, usual_pace
from .alignment import true_corrections
from .mapping import LimbPoses, Mapping
from .neutral import usual_poses

_LEAST_SHARE = 0.8  # of the source's swing, in limb lengths: how far a reserved target keeps its own way
_OUTSTRETCHED, _DRAWN_BACK = 0.94, 0.62  # of an arm's length, and of what it would lack beyond that
_LEAST_STRIDE_SHARE = 0.75
_LEAST_CARRYING_SHARE = 0.25  # the same for a spine, whose swing adds to that of the paired limbs on it
_STRETCH = 1.12  # a crooked leg works at up to this many times the length at which it stands
_SHORT_LEG = 1.25  # a stride suits at most this many times the shortest leg
_OTHER_BUILD = (1.2, 1.45)  # between two bodies' shares of leg in their height
_HEEL_RISE = 1.2  # times the source's, to scale
_LOWEST_HIPS = 0.2  # in leg lengths: lower ones are no measure of a jump
_RISE = 0.25  # a jump is scaled by the hips' height, and this much by the stride, which a crouching body has more of


@dataclass(frozen=True, eq=False)
class Proportions:
    """A span is wanted at `usual + scale * (span - neutral)`, and a rotation at `rotation @ correction`."""

    neutral: LimbPoses  # one frame of the source
    usual: LimbPoses  # the frame of the target that it stands for
    likeness: Array  # (chains,): how far true directions carry over, and not only departures from the neutral pose
    link_likeness: Array  # (links,)
    body_likeness: float
    corrections: Array  # (links, 3, 3)
    lengths: Array  # (chains,): the target's
    span_scales: Array  # (chains, 1)
    pitch_scales: Array  # (links,): of a foot's rotation against the floor, and 1 for any other link
    stride: float  # the scale of steps and of the path
    rise: float  # the scale of jumps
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
    choice: str,
    frame: int = 0,
) -> Proportions:
    """`choice` and `frame` are the Neutral Pose setting."""
    source, target, legs = mapping.source, mapping.target, mapping.legs
    walking = float(smoothstep(2 * support.stepping.mean()))
    gait = _nearest_gait(mapping, library, examples, poses, usual_pace(support.velocity, source.leg_length))
    weights = library.doing_the_same(gait, float(support.stepping.mean()), bool(source.legs) and not grounded)
    usual = examples.mean(np.repeat(weights / library.lengths, library.lengths))
    neutral = poses.cut(np.array([frame])) if choice == "FRAME" else usual_poses(mapping, poses, grounded, walking)
    stances = mapping.standing(of_source=True), mapping.standing(of_source=False)
    standing = (neutral.trunk[0, :, 2] - support.ground.mean()).clip(1e-3 * source.leg_length)
    if from_stance := choice in ("AUTO", "DIRECTIONS") and grounded and bool(source.legs):
        # Posture counts from the stance, or a crawl would be taken for standing.
        # But a bird that walks with its head higher than its rest pose has it is not rearing.
        standing = lerp(source.heights, np.maximum(source.heights, standing), walking)
        for points, own in ((neutral.tips, stances[0].tips), (neutral.bases, stances[0].bases)):
            points[:, legs] = lerp(own[:, legs], points[:, legs], walking)
        neutral.trunk[:] = lerp(stances[0].trunk, neutral.trunk, walking)

    chosen = {"AUTO": None, "DIRECTIONS": 1.0}.get(choice, 0.0)
    likeness = mapping.chain_likeness if chosen is None else np.full(len(mapping.chains), chosen, np.float32)
    body_likeness = mapping.body_likeness if chosen is None else chosen
    if chosen is None and mapping.implied_hips and library.has_examples:
        # With its hips unpaired, a body of another build carries itself as its examples do.
        builds = [body.heights[0] / body.heights[2] for body in (source, target) if body.all("head")] or [1.0]
        same_build = float(1 - ramp(max(builds) / min(builds), _OTHER_BUILD))
        body_likeness, likeness = body_likeness * same_build, likeness.copy()
        likeness[legs] *= same_build
    link_likeness = np.array([likeness[link.chain] if link.chain >= 0 else body_likeness for link in mapping.links])
    corrections = rot.inverse(neutral.rotations[0]) @ usual.rotations[0]
    if link_likeness.any():
        frames = some_frames([clip.motion for clip in library.clips])
        true = true_corrections(mapping, lambda joints: hinge_axis(frames, joints) * (len(joints) == 3))
        corrections = rot.mix(corrections, true, link_likeness)

    lengths, span_scales, stride = _scales(mapping, library, examples, poses, neutral, usual, likeness, gait)
    # A like limb has no shift: it points as the source's does, from where its own socket is.
    like = likeness[:, None]
    bases = lerp(usual.bases, usual.trunk[:, :1] + stances[1].bases - stances[1].trunk[:, :1], like)
    spans = lerp(usual.spans, span_scales * neutral.spans, like)
    spans[:, legs] += like[legs] * _foot_shifts(mapping, stances, stride)
    spans -= (1 - like) * _overreach(mapping, spans + span_scales * (poses.spans - neutral.spans))
    usual = LimbPoses(usual.rotations, usual.tilts, bases, bases + spans, usual.trunk)
    heights = [
        max(body.heights[0] * lerp(1, 1 / body.ride_height, walking), _LOWEST_HIPS * body.leg_length)
        for body in (source, target)
    ]
    rise = float((heights[1] / heights[0]) ** (1 - _RISE) * stride**_RISE) if source.limbs else stride
    return Proportions(
        neutral,
        usual,
        likeness,
        link_likeness,
        body_likeness,
        corrections,
        lengths,
        span_scales,
        lerp(1, _pitch_scales(mapping, stride), link_likeness).astype(np.float32),
        stride,
        rise,
        standing,
        from_stance,
    )


def _overreach(mapping: Mapping, spans: Array) -> Array:
    """(chains, 3): how far an arm is drawn back, so that it has room for a blow that would take it to these `spans`."""
    bones = np.array([chain.target.length(mapping.target.skeleton) for chain in mapping.chains], np.float32)
    parts = [mapping.target.part_with(chain.target.joints[-1]) for chain in mapping.chains]
    arms = np.array([part is not None and part.kind == "arm" for part in parts], bool)
    excess = (np.maximum(rot.length(spans) - _OUTSTRETCHED * bones, 0) * arms)[..., None]
    return _DRAWN_BACK * (rot.unit(spans) * excess**3).sum(axis=0) / np.maximum((excess**2).sum(axis=0), 1e-12)


def _pitch_scales(mapping: Mapping, stride: float) -> Array:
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
        scales[in_foot] = min(_HEEL_RISE * stride * of / max(float(to), 1e-12), 1)
    return scales


def _foot_shifts(mapping: Mapping, stances: tuple[LimbPoses, LimbPoses], stride: float) -> Array:
    """(legs, 3): like legs point alike as far as the ankle, and each has its own foot."""
    align, shifts = rot.about_z(mapping.yaw), []
    for chain in (mapping.chains[number] for number in mapping.legs):
        ends = ((mapping.source, chain.source), (mapping.target, chain.target))
        feet = [own.tip.at(body.standing)[0] - body.skeleton.heads[body.limbs[own.limb].end] for body, own in ends]
        shifts.append(feet[1] - stride * align @ feet[0])
    return np.array(shifts, np.float32).reshape(-1, 3) * LEVEL


def _nearest_gait(mapping: Mapping, library: Library, examples: LimbPoses, poses: LimbPoses, pace: float) -> int | None:
    """The upright example nearest the source in pace, and in whether its paired legs swing together or by turns."""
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
    return int(np.argmin(np.abs(np.log(np.maximum(library.paces, 1e-9) / pace)) + rhythms + 3 * slides))


def _working_length(body: Anatomy, leg: Limb) -> float:
    standing = rot.length(leg.tip.at(body.standing)[0] - body.skeleton.heads[leg.joints[0]])
    return max(min(leg.reach, _STRETCH * float(standing)), 1e-3 * body.size)


def _swing(spans: Array) -> Array:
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
    # A crooked limb is as long as it is seen to reach, not as its bones add up.
    reached = np.percentile(rot.length(poses.spans), 90, axis=0).clip(0.1 * source_bones) if chains else source_bones
    departures = (poses.spans - neutral.spans)[:: 1 + len(poses) // 1000] / reached[:, None]
    lengths = rot.length(usual.spans[0]).clip(0.1 * bones)
    for _ in range(2):
        lengths = rot.length(usual.spans + departures * lengths[:, None]).max(axis=0).clip(0.1 * bones, bones)
    scales = lengths / reached

    stride = target.leg_length / source.leg_length
    if source.legs and target.legs:
        paired = [(source.limbs[chains[n].source.limb], target.limbs[chains[n].target.limb]) for n in legs]
        paired = paired or [(source.legs[0], target.legs[0])]
        shortest = _SHORT_LEG * min(_working_length(target, leg) for leg in target.legs)
        ratios = [min(_working_length(target, to), shortest) / _working_length(source, of) for of, to in paired]
        stride = float(np.mean(ratios))
    scales[legs] = stride
    if library.has_examples and chains and target.limbs:
        # A limb that never swings as far as the source's would have it takes a little less.
        swings = np.array([_swing(spans) for spans in np.split(examples.spans, library.starts[1:])])
        full = np.maximum(_swing(poses.spans) * scales, 1e-9)
        shares = swings.max(axis=0) / full
        shares[legs] = 1 if gait is None else swings[gait, legs].sum() / max(full[legs].sum(), 1e-9)
        above = {joint for chain in chains for joint in target.skeleton.lineage(chain.target.joints[0])[:-1]}
        carries = [chain.target.joints[0] in above for chain in chains]
        least = np.where(carries, _LEAST_CARRYING_SHARE, _LEAST_SHARE)
        least[legs] = _LEAST_STRIDE_SHARE
        scales *= shares.clip(least, 1)
    true = bones / source_bones
    for number in legs:
        # From hip to ankle, since a thick sole takes no longer steps.
        ends = ((source, chains[number].source), (target, chains[number].target))
        of, to = (
            body.skeleton.length_of(body.skeleton.between(own.joints[0], body.limbs[own.limb].end))
            for body, own in ends
        )
        true[number] = to / max(of, 1e-9) if min(len(own.joints) for _, own in ends) > 2 else true[number]
    scales = lerp(scales, true, likeness)
    if legs:
        stride = scales[legs] = float(scales[legs].mean())
    elif chains:
        stride = float(lerp(stride, np.median(true), mapping.sameness))
    return lerp(lengths, bones, likeness), scales.astype(np.float32)[:, None], stride
