"""A slack body: its examples' idle motion stops, and it falls on its side or its belly according to its build."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import ramp
from ...motion.action import Action
from ..correspondence.mapping import Mapping
from ..matching.library import Library
from ..matching.rounds import Mix
from .gait_cycles import ExampleStride
from .trunk import TrunkGoals

_SPRAWLED = (1.9, 2.6)  # the width of its stance over the height of its hips: a wider body cannot fall over
_TOPPLES = (0.15, 0.95)  # the slackness over which the trunk rolls. The legs buckle before that
_OFF_ITS_FEET = (0.1, 0.6)  # the share of that roll over which the feet lose their contacts
_FALLS_ASIDE = 0.55  # of the hips' height: how far the trunk moves sideways as it topples over its feet


def topples(body: Anatomy) -> float:
    """1 for a body that falls on its side, and 0 for one that sinks on its belly."""
    if not body.legs:
        return 1.0
    width = np.ptp([leg.tip.at(body.standing)[0] @ body.left for leg in body.legs])
    return float(1 - ramp(width / body.heights[0], _SPRAWLED))


def slackened(mapping: Mapping, trunk: TrunkGoals, action: Action) -> TrunkGoals:
    """The trunk's goals as the source goes slack. A similar body copies its pose. Any other sinks and topples."""
    target, slack = mapping.target, (1 - action.tone) * np.float32(1 - mapping.body_likeness)
    if not slack.any():
        return trunk
    over = ramp(slack, _TOPPLES) * np.float32(topples(target))
    on_side = rot.from_vector((-np.pi / 2 * action.falls_left)[:, None] * target.forward)
    lying = on_side if topples(target) > 0.5 else np.broadcast_to(rot.IDENTITY, on_side.shape)
    aside = _FALLS_ASIDE * target.heights[0] * np.sin(np.pi / 2 * over) * action.falls_left * (1 - trunk.tilt_weights)
    return replace(
        trunk,
        points=(trunk.points + aside[:, None, None] * target.left).astype(np.float32),
        heights=trunk.heights * (1 - slack[:, None] ** 2),
        tilts=rot.mix(trunk.tilts, lying, ramp(slack, _TOPPLES)).astype(np.float32),
        tilt_weights=np.maximum(trunk.tilt_weights, over),
        tumbling=trunk.tumbling * (1 - slack),
        rolled=np.maximum(trunk.rolled, ramp(over, _OFF_ITS_FEET)),
    )


def with_held_pose(library: Library, mix: Mix, tone: Array) -> Mix:
    """Blend the match toward one held pose, as far as it has more tone than `tone` (frames,) asks for."""
    if (tone == 1).all():
        return mix
    shown = (library.tone[library.locate(mix.clips, mix.times)[0]] * mix.weights).sum(axis=1)
    return mix.toward(
        ExampleStride(*library.slackest, 0.0).mix(np.zeros(len(tone))),
        np.maximum(shown - tone, 0) / np.maximum(shown, 1e-6),
    )
