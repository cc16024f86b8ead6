"""What the source asks of each paired chain: the rotations of its bones, and its tip as seen from its base."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import UP
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame
from ...maths.filters import ramp, saturate, smoothstep
from ...motion.action import Action
from ..correspondence.mapping import LimbPoses, Mapping, limb_with
from ..correspondence.proportions import Proportions
from ..matching.library import Library
from .trunk import TrunkGoals

_ASKEW = np.radians(25)  # two spines at twice this angle lie across each other
_EASY_REACH = 0.94  # of its bones
_OUT_OF_STEP = (0.4, 0.7)  # of a chain's variance: with more than this out of time with the legs, it is a gesture
_HELD = (0.05, 0.1)  # of its length
_FOOT_NEAR = (0.4, 0.8)  # in leg lengths


@dataclass(frozen=True, eq=False)
class LimbGoals(ByFrame):
    """By frame."""

    rotations: Array  # (frames, links, 3, 3)
    spans: Array  # (frames, chains, 3)


def crosswise(mapping: Mapping, proportions: Proportions) -> Array:
    """(chains,): 1 for a trunk, neck or tail that lies across the source's."""
    cosines = rot.dot(rot.unit(proportions.neutral.spans[0]), rot.unit(proportions.usual.spans[0]))
    on_midline = mapping.target.sides[[chain.target.joints[-1] for chain in mapping.chains]] == 0
    on_midline &= mapping.source.sides[[chain.source.joints[-1] for chain in mapping.chains]] == 0
    return (on_midline * smoothstep(np.arccos(cosines.clip(-1, 1)) / _ASKEW - 1)).astype(np.float32)


def limb_goals(mapping: Mapping, proportions: Proportions, poses: LimbPoses, trunk: TrunkGoals) -> LimbGoals:
    neutral, usual, scales = proportions.neutral.spans, proportions.usual.spans, proportions.span_scales
    spans = scales * poses.spans + rot.rotate(trunk.tilts[:, None], usual - scales * neutral)
    if (across := crosswise(mapping, proportions)).any():
        # A person's lean back points along a fox's spine, which would buckle. It shortens only as theirs does.
        shortened = np.maximum(rot.length(neutral) - rot.length(poses.spans), 0) * scales[:, 0]
        lacking = (rot.length(usual) - shortened) / np.maximum(rot.length(spans), 1e-12) - 1
        spans *= 1 + (across * np.maximum(lacking, 0))[..., None]
    spans = _curled(mapping, spans, rot.rotate(trunk.tilts[:, None], usual))
    # Beyond its reach a limb is only stretched toward the place.
    bones = np.array([chain.target.length(mapping.target.skeleton) for chain in mapping.chains], np.float32)
    sizes, easy = rot.length(spans), np.maximum(_EASY_REACH * bones, rot.length(usual))
    spans *= (saturate(sizes, easy, bones) / np.maximum(sizes, 1e-12))[..., None]
    rotations = rot.compose(poses.rotations, proportions.corrections)
    return LimbGoals(_with_heels_to_scale(mapping, proportions, poses, trunk, rotations), spans)


def _curled(mapping: Mapping, spans: Array, usual: Array) -> Array:
    """A tail or a trunk cannot shoot out as the limb that it is paired with does, so it plays that by curling."""
    source, target = mapping.source, mapping.target
    played = [
        limb_with(source, chain.pairs[-1].source) >= 0 > limb_with(target, chain.pairs[-1].target)
        for chain in mapping.chains
    ]
    if not any(played):
        return spans
    ways = rot.unit(usual)
    curls = rot.unit(rot.cross(ways, target.left))
    curls *= np.where(curls[:1] @ (UP + 0.5 * target.forward) < 0, -1, 1)[..., None]
    along = rot.dot(spans - usual, ways)[..., None]
    curled = rot.unit(spans + along * (curls * np.sign(ways[:1] @ (target.forward + 0.5 * UP))[..., None] - ways))
    return np.where(np.array(played)[:, None], curled * rot.length(usual)[..., None], spans).astype(np.float32)


def in_step(mapping: Mapping, library: Library, poses: LimbPoses, action: Action, weights: Array) -> Array:
    """(chains,): 1 for a chain that only goes along with the source's legs on the frames that have `weights`."""
    target, ends = mapping.target, [chain.target.joints[-1] for chain in mapping.chains]
    if not weights.any() or not ends:
        return np.zeros(len(ends), np.float32)
    angles = 2 * np.pi * action.phase[:, None] * [1, 2]
    waves = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(angles))]) * weights[:, None]
    swings = (poses.spans - np.average(poses.spans, axis=0, weights=weights)) * weights[:, None, None]
    swings = swings.reshape(len(weights), -1)
    left = swings - waves @ np.linalg.lstsq(waves, swings, rcond=None)[0]
    whole, rest = (np.square(part).reshape(len(weights), -1, 3).sum(axis=(0, 2)) for part in (swings, left))
    lengths = np.array([chain.source.length(mapping.source.skeleton) for chain in mapping.chains])
    riding = 1 - ramp(rest / np.maximum(whole, 1e-12), _OUT_OF_STEP)
    # An arm that holds something is kept, and so is one that no example would take over.
    held = 1 - ramp(np.sqrt(whole / np.square(weights).sum()) / lengths, _HELD) * library.has_examples
    riding *= 1 - held * (target.sides[ends] != 0)
    is_leg = [0 <= limb_with(target, end) < len(target.legs) for end in ends]
    # With no legs it travels by all that it has, but for arms.
    drives = [not (target.legs or ((part := target.part_with(end)) and part.kind == "arm")) for end in ends]
    return np.where(np.logical_or(is_leg, drives), 1, riding).astype(np.float32)


def _with_heels_to_scale(
    mapping: Mapping, proportions: Proportions, poses: LimbPoses, trunk: TrunkGoals, rotations: Array
) -> Array:
    """Near the floor a foot keeps the height of its heel to scale, and not its pitch."""
    links = np.flatnonzero(proportions.pitch_scales < 1)
    heights = poses.tips[:, [mapping.links[link].chain for link in links], 2] / mapping.source.leg_length
    near = (1 - ramp(heights, _FOOT_NEAR)) * ramp(trunk.tilts[:, 2, 2:], (0.3, 0.7))
    tilts = (
        rot.to_vector(rot.between(rotations[:, links] @ UP, UP))
        * (near * (1 - proportions.pitch_scales[links]))[..., None]
    )
    scaled = rotations.copy()
    scaled[:, links] = rot.compose(rot.from_vector(tilts), rotations[:, links])
    return scaled
