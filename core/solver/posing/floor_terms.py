"""The terms that keep a body out of the floor, on it, and falling toward it."""

from __future__ import annotations

import numpy as np

from ...maths.filters import lerp, ramp, smoothstep
from ...motion.clip import HOP
from .. import weights
from ..terms.floor import Floor, Resting
from ..terms.gravity import Gravity
from ..terms.term import Term
from ..terms.tips import Tips
from .objective import Objective

_UP_ON_ITS_FEET = (0.5, 0.8)  # of the pelvis's standing height
_LATE = 4  # a power of slackness: a leg that is pulled down before the trunk is over goes through the floor
_CLEARANCE = 0.08  # in leg lengths
_ON_STAIRS = (0.1, 0.3)  # in leg lengths from the floor
_LEFT_THE_FLOOR = (0, 0.3)  # of a tip's share in the trunk's frame


def floor(goal: Objective, tips: Tips) -> list[Term]:
    body, length, firmness = goal.body, goal.body.anatomy.leg_length, goal.on_floor[:, None]
    # What an example does is right: a rig may be made to stand a little deep, and bare bones are only a guess.
    depths = np.maximum(body.library.floor - body.lowest(goal.matched.pose)[0], 0)
    allowed = depths * (1 - goal.follow.bounds[:, None] * (body.anatomy.skin is not None))
    allowed[:, body.soles] = np.maximum(allowed[:, body.soles], -body.library.sole_floors[:, None])
    # A limb that has left the floor swings clear of it, unless the body is down there too.
    is_up = ramp(goal.cues.trunk.posture[:, :1], _UP_ON_ITS_FEET) * goal.follow.posture[:, None]
    swinging = (
        ramp(1 - tips.near[:, : len(body.soles)], _LEFT_THE_FLOOR) * is_up * (1 - goal.cues.trunk.rolled[:, None])
    )
    allowed[:, body.soles] -= (_CLEARANCE * length * swinging)[..., None]
    air, ground = goal.cues.support.air[:, None], goal.ground[:, None]
    # One foot may stand higher than the floor. On stairs the source's ground already rises with the steps.
    highest_step = np.column_stack([goal.cues.footing.levels, ground]).max(axis=1, keepdims=True)
    daylight = (
        air * goal.proportions.rise
        + goal.cues.trunk.overreach[:, None]
        + lerp(highest_step, ground, ramp(np.abs(ground) / length, _ON_STAIRS))
        - goal.lowest_step
        + np.maximum(body.library.sole_floors, 0).max(initial=0)
        + goal.matched.air[:, None] * (1 - goal.follow.posture[:, None])
    )
    is_down = 1 - smoothstep(air / (HOP * goal.mapping.source.leg_length))
    both_have_legs = body.anatomy.legs and goal.mapping.source.legs
    lies = not (body.anatomy.legs or body.anatomy.hovers)
    rests = firmness * is_down * (goal.cues.trunk.postured[:, :1] if both_have_legs else lies)
    return [
        Floor(goal.surface, allowed, firmness / weights.FLOOR),
        Resting(goal.surface, daylight + 0.005 * length, rests * goal.follow.posture[:, None] / weights.SUPPORT),
    ]


def gravity(goal: Objective) -> list[Term]:
    falls = (goal.slack[:, None] ** _LATE / weights.GRAVITY).astype(np.float32)
    return [Gravity(goal.surface, falls)] if falls.any() else []
