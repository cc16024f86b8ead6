"""A body with no tone: its examples' idle motion stops, and it lies as its build would."""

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
from .gait_cycles import Played
from .trunk import TrunkGoals

_SPRAWLED = (1.9, 2.6)  # the width of its stance over the height of its hips: a wider body cannot fall over
_TOPPLES = (0.15, 0.95)  # of its slackness: the legs give way first, and then it goes over
_OFF_ITS_FEET = (0.1, 0.6)  # of that
_FALLS_ASIDE = 0.55  # of the hips' height, since it goes over its own feet


def topples(body: Anatomy) -> float:
    """1 for a body that falls on its side, and 0 for one that sinks on its belly."""
    if not body.legs:
        return 1.0
    width = np.ptp([leg.tip.at(body.standing)[0] @ body.left for leg in body.legs])
    return float(1 - ramp(width / body.heights[0], _SPRAWLED))


def slackened(mapping: Mapping, trunk: TrunkGoals, action: Action) -> TrunkGoals:
    """A body of the source's plan lies as the source does. Any other has only gravity to go by."""
    target, slack = mapping.target, (1 - action.tone) * np.float32(1 - mapping.body_likeness)
    if not slack.any():
        return trunk
    over = ramp(slack, _TOPPLES) * np.float32(topples(target))
    on_side = rot.from_vector((-np.pi / 2 * action.falls_left)[:, None] * target.forward)
    lying = on_side if topples(target) > 0.5 else np.broadcast_to(rot.IDENTITY, on_side.shape)
    aside = _FALLS_ASIDE * target.heights[0] * np.sin(np.pi / 2 * over) * action.falls_left * (1 - trunk.tilted)
    return replace(
        trunk,
        points=(trunk.points + aside[:, None, None] * target.left).astype(np.float32),
        heights=trunk.heights * (1 - slack[:, None] ** 2),
        tilts=rot.mix(trunk.tilts, lying, ramp(slack, _TOPPLES)).astype(np.float32),
        tilted=np.maximum(trunk.tilted, over),
        tumbling=trunk.tumbling * (1 - slack),
        rolled=np.maximum(trunk.rolled, ramp(over, _OFF_ITS_FEET)),
    )


def stilled(library: Library, mix: Mix, tone: Array) -> Mix:
    """Where the match is not slack itself, it gives way to one held pose: an example's slackest, or the stance."""
    if (tone == 1).all():
        return mix
    shown = (library.tone[library.locate(mix.clips, mix.times)[0]] * mix.weights).sum(axis=1)
    return mix.toward(
        Played(*library.slackest, 0.0).mix(np.zeros(len(tone))), np.maximum(shown - tone, 0) / np.maximum(shown, 1e-6)
    )
