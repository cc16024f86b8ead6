"""What the source asks of each paired chain: the rotations of its bones, and its tip as seen from its base."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import saturate, smoothstep
from .mapping import LimbPoses, Mapping
from .proportions import Proportions
from .trunk import TrunkGoals

_ASKEW = np.radians(25)  # two spines at twice this angle lie across each other
_EASY_REACH = 0.9  # of its bones
_GRIP = (0.35, 0.6)  # in arm lengths: hands nearer than the first hold one thing, and from the second are apart


@dataclass(frozen=True, eq=False)
class LimbGoals:
    """By frame."""

    rotations: Array  # (frames, links, 3, 3)
    spans: Array  # (frames, chains, 3)
    grips: Array  # (frames,): how far the two hands are held together
    between_hands: Array  # (frames, 3): from the right one to the left

    def cut(self, frames: Array | slice) -> LimbGoals:
        return LimbGoals(*(values[frames] for values in vars(self).values()))


def crosswise(mapping: Mapping, proportions: Proportions) -> Array:
    """(chains,): 1 for a trunk, neck or tail that lies across the source's."""
    cosines = rot.dot(rot.unit(proportions.neutral.spans[0]), rot.unit(proportions.usual.spans[0]))
    on_midline = mapping.target.sides[[chain.target.joints[-1] for chain in mapping.chains]] == 0
    return (on_midline * smoothstep(np.arccos(cosines.clip(-1, 1)) / _ASKEW - 1)).astype(np.float32)


def hands(mapping: Mapping) -> list[int]:
    """The chains of the left and the right arm, if both are arms on both bodies."""
    arms = {
        mapping.target.limbs[chain.target.limb].part.side: number
        for number, chain in enumerate(mapping.chains)
        if chain.target.limb >= len(mapping.target.legs) and chain.source.limb >= len(mapping.source.legs)
    }
    return [arms[1], arms[-1]] if {1, -1} <= arms.keys() else []


def limb_goals(mapping: Mapping, proportions: Proportions, poses: LimbPoses, trunk: TrunkGoals) -> LimbGoals:
    neutral, usual, scales = proportions.neutral.spans, proportions.usual.spans, proportions.span_scales
    spans = scales * poses.spans + rot.rotate(trunk.tilts[:, None], usual - scales * neutral)
    if (across := crosswise(mapping, proportions)).any():
        # A person's lean back points along a fox's spine, which would buckle. It shortens only as theirs does.
        shortened = np.maximum(rot.length(neutral) - rot.length(poses.spans), 0) * scales[:, 0]
        lacking = (rot.length(usual) - shortened) / np.maximum(rot.length(spans), 1e-12) - 1
        spans *= 1 + (across * np.maximum(lacking, 0))[..., None]
    # Beyond its reach a limb is only stretched toward the place.
    bones = np.array([chain.target.length(mapping.target.skeleton) for chain in mapping.chains], np.float32)
    sizes, easy = rot.length(spans), np.maximum(_EASY_REACH * bones, rot.length(usual))
    spans *= (saturate(sizes, easy, bones) / np.maximum(sizes, 1e-12))[..., None]
    grips: Array = np.zeros(len(poses), np.float32)
    between = np.zeros((len(poses), 3), np.float32)
    if arms := hands(mapping):
        between = poses.tips[:, arms[0]] - poses.tips[:, arms[1]]
        apart = rot.length(between) / mapping.chains[arms[0]].source.length(mapping.source.skeleton)
        grips, between = 1 - smoothstep((apart - _GRIP[0]) / (_GRIP[1] - _GRIP[0])), between * scales[arms].mean()
    return LimbGoals(rot.compose(poses.rotations, proportions.corrections), spans, grips, between)
