"""The goals of each paired chain: its bones' rotations, and its span, the vector from its base to its tip."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import UP, PartKind
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame, has_any
from ...maths.filters import ramp, saturate, smoothstep
from ...memo import once
from ...motion.action import Action
from ..correspondence.mapping import LimbPoses, Mapping, limb_with
from ..correspondence.proportions import Proportions
from ..matching.library import Library
from .trunk import TRUNK_UP, TrunkGoals

_ASKEW = np.radians(25)  # two midline chains start to count as crosswise at this angle, and fully at twice it
_EASY_REACH = 0.94  # of its length: a chain extends freely up to here
_OUT_OF_STEP = (0.4, 0.7)  # the share of a chain's variance that is out of time with the legs: swing to gesture
_HELD = (0.05, 0.1)  # of its length: an arm that moves less is holding a pose
_FOOT_NEAR = (0.4, 0.8)  # in leg lengths


@dataclass(frozen=True, eq=False)
class LimbGoals(ByFrame):
    """By frame."""

    rotations: Array  # (frames, links, 3, 3)
    spans: Array  # (frames, chains, 3)


@once
def crosswise(mapping: Mapping, proportions: Proportions) -> Array:
    """(chains,): 1 for a trunk, neck or tail that points in another direction than the source's."""
    cosines = rot.dot(rot.unit(proportions.neutral.spans[0]), rot.unit(proportions.usual.spans[0]))
    on_midline = mapping.target.sides[[chain.target.joints[-1] for chain in mapping.chains]] == 0
    on_midline &= mapping.source.sides[[chain.source.joints[-1] for chain in mapping.chains]] == 0
    return (on_midline * smoothstep(np.arccos(cosines.clip(-1, 1)) / _ASKEW - 1)).astype(np.float32)


def limb_goals(mapping: Mapping, proportions: Proportions, poses: LimbPoses, trunk: TrunkGoals) -> LimbGoals:
    """Scale the source's chains onto the target: span = scale * source span + tilt @ (usual - scale * neutral)."""
    neutral, usual, scales = proportions.neutral.spans, proportions.usual.spans, proportions.span_scales
    spans = scales * poses.spans + rot.rotate(trunk.tilts[:, None], usual - scales * neutral)
    if has_any(across := crosswise(mapping, proportions)):
        # A person's lean backward would compress a fox's level spine, so it may shorten only as the source's does.
        shortened = np.maximum(rot.length(neutral) - rot.length(poses.spans), 0) * scales[:, 0]
        lacking = (rot.length(usual) - shortened) / np.maximum(rot.length(spans), 1e-12) - 1
        spans *= 1 + (across * np.maximum(lacking, 0))[..., None]
    spans = _curled(mapping, spans, usual, trunk.tilts)
    # Limit each span softly to its chain's length.
    bones = _chain_lengths(mapping)[1]
    sizes, easy = rot.length(spans), np.maximum(_EASY_REACH * bones, rot.length(usual))
    spans *= (saturate(sizes, easy, bones) / np.maximum(sizes, 1e-12))[..., None]
    rotations = rot.compose(poses.rotations, proportions.corrections)
    return LimbGoals(_with_heels_to_scale(mapping, proportions, poses, trunk, rotations), spans)


@once
def _chain_lengths(mapping: Mapping) -> Array:
    """(2, chains): in the source, and in the target."""
    source, target = mapping.source.skeleton, mapping.target.skeleton
    lengths = [(chain.source.length(source), chain.target.length(target)) for chain in mapping.chains]
    return np.array(lengths, np.float32).reshape(-1, 2).T


@once
def _is_driven_by_limb(mapping: Mapping) -> Array:
    """(chains,) bool: those that are a limb in the source, and none in the target."""
    source, target, ends = mapping.source, mapping.target, [chain.pairs[-1] for chain in mapping.chains]
    return np.array([limb_with(source, end.source) >= 0 > limb_with(target, end.target) for end in ends], bool)


def _curled(mapping: Mapping, spans: Array, usual: Array, tilts: Array) -> Array:
    """Where a limb drives a tail or a trunk, which cannot extend, turn the extension into a curl of constant length."""
    if not has_any(played := _is_driven_by_limb(mapping)):
        return spans
    target, usual = mapping.target, rot.rotate(tilts[:, None], usual)
    ways = rot.unit(usual)
    curls = rot.unit(rot.cross(ways, target.left))
    curls *= np.where(curls[:1] @ (UP + 0.5 * target.forward) < 0, -1, 1)[..., None]
    along = rot.dot(spans - usual, ways)[..., None]
    curled = rot.unit(spans + along * (curls * np.sign(ways[:1] @ (target.forward + 0.5 * UP))[..., None] - ways))
    return np.where(played[:, None], curled * rot.length(usual)[..., None], spans).astype(np.float32)


def gait_synchrony(mapping: Mapping, library: Library, poses: LimbPoses, action: Action, weights: Array) -> Array:
    """(chains,): 1 for a chain that only swings in time with the source's legs, and 0 for one that gestures.

    Each span is fitted with the stride's first two harmonics, on the frames that have `weights`.
    """
    target, ends = mapping.target, [chain.target.joints[-1] for chain in mapping.chains]
    if not has_any(weights) or not ends:
        return np.zeros(len(ends), np.float32)
    angles = 2 * np.pi * action.phase[:, None] * [1, 2]
    waves = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(angles))]) * weights[:, None]
    swings = (poses.spans - np.average(poses.spans, axis=0, weights=weights)) * weights[:, None, None]
    swings = swings.reshape(len(weights), -1)
    left = swings - waves @ np.linalg.lstsq(waves, swings, rcond=None)[0]
    whole, rest = (np.square(part).reshape(len(weights), -1, 3).sum(axis=(0, 2)) for part in (swings, left))
    lengths = _chain_lengths(mapping)[0]
    synchrony = 1 - ramp(rest / np.maximum(whole, 1e-12), _OUT_OF_STEP)
    # An arm keeps following if it holds a pose, or if there are no examples to move it.
    held = 1 - ramp(np.sqrt(whole / np.square(weights).sum()) / lengths, _HELD) * library.has_examples
    synchrony *= 1 - held * (target.sides[ends] != 0)
    is_leg = [0 <= limb_with(target, end) < len(target.legs) for end in ends]
    # A body with no legs travels with every part but its arms.
    drives = [not (target.legs or ((part := target.part_with(end)) and part.kind == PartKind.ARM)) for end in ends]
    return np.where(np.logical_or(is_leg, drives), 1, synchrony).astype(np.float32)


def _with_heels_to_scale(
    mapping: Mapping, proportions: Proportions, poses: LimbPoses, trunk: TrunkGoals, rotations: Array
) -> Array:
    """Scale a foot's pitch near the floor, so that its heel rises as far as the source's does, to scale."""
    if not len(links := (proportions.pitch_scales < 1).nonzero()[0]):
        return rotations
    heights = poses.tips[:, [mapping.links[link].chain for link in links], 2] / mapping.source.leg_length
    near = (1 - ramp(heights, _FOOT_NEAR)) * ramp(trunk.tilts[:, 2, 2:], TRUNK_UP)
    feet = rotations[:, links]
    tilts = rot.vector_between(feet[..., 2], UP) * (near * (1 - proportions.pitch_scales[links]))[..., None]
    scaled = np.copy(rotations)
    scaled[:, links] = rot.compose(rot.from_vector(tilts), feet)
    return scaled
