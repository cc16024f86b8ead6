"""A body that sits or lies on the floor. Its hips' height then goes by its thickness, and not by its legs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import smoothstep
from ...motion.clip import Character
from .mapping import Mapping, Reading

_OFF_THE_FLOOR = 0.5  # in leg lengths: hips this high are in a crouch or on a chair
_THICKNESS = 1.5  # a lying body's hips are about this many times as high as its hip joints are from its middle


@dataclass(frozen=True, eq=False)
class Lying:
    """For two bodies with alike legs."""

    hips_link: int
    legs: list[int]
    floor: float  # the source's
    unit: float
    stature: float  # the part of the hips' shift that is the target's own way of standing
    thicker: float  # how much higher the target lies than the scaled source

    @staticmethod
    def of(mapping: Mapping, floor: float, scale: float, stature: float) -> Lying:
        hips_link = [link.target for link in mapping.links].index(mapping.target.anatomy.body)
        limbs = [mapping.limbs[number] for number in mapping.legs]
        own = _half_width(mapping.target, [limb.target.joints[0] for limb in limbs])
        its = _half_width(mapping.source, [limb.source.joints[0] for limb in limbs])
        thicker = _THICKNESS * (own - scale * its) * (not mapping.twins)
        return Lying(hips_link, mapping.legs, floor, mapping.source.unit, stature, thicker)

    def rises(self, reading: Reading) -> tuple[Array, Array]:
        """What to add to the heights that a standing body would be given: its hips' and its feet's."""
        tipped = smoothstep((0.7 - reading.turns[:, self.hips_link, 2, 2]) / 0.4)
        # One that only bends over still has its legs under it.
        lies = tipped * smoothstep((rot.unit(reading.spans[:, self.legs])[..., 2].mean(axis=1) + 0.65) / 0.3)
        hips, feet = reading.hips[:, 2] - self.floor, reading.tips[:, self.legs, 2] - self.floor
        sits = 1 - smoothstep(hips / (_OFF_THE_FLOOR * self.unit))
        carried = np.clip(feet / np.maximum(hips, _OFF_THE_FLOOR * self.unit)[:, None], 0, 1)
        return lies * self.thicker - np.maximum(lies, sits) * self.stature, carried * (lies * self.thicker)[:, None]


def _half_width(character: Character, sockets: list[int]) -> float:
    heads = character.skeleton.heads
    return float(np.abs((heads[sockets] - heads[character.anatomy.body]) @ character.anatomy.left).mean())
