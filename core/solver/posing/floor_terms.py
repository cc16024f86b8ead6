"""The terms that keep a body out of the floor, rest it on the floor, and pull it down when it is slack."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import has_any
from ...maths.filters import lerp, ramp, smoothstep
from ...motion.clip import HOP
from .. import weights
from ..terms.floor import Floor, Resting
from ..terms.gravity import Gravity
from ..terms.term import Term
from ..terms.tips import Tips
from .objective import Objective

_UP_ON_ITS_FEET = (0.5, 0.8)  # of the pelvis's standing height
_GRAVITY_POWER = 4  # an exponent on slackness. A leg that is pulled down before the trunk rolls goes through the floor
_CLEARANCE = 0.08  # in leg lengths
_ON_STAIRS = (0.1, 0.3)  # in leg lengths from the floor
_LEFT_THE_FLOOR = (0, 0.3)  # of a tip's share in the trunk's frame
_RESTING_GAP = 0.005  # in leg lengths: a smaller clearance counts as resting on the floor


def floor(objective: Objective, tips: Tips) -> list[Term]:
    """Two one-sided terms: no skin under the floor, and no gap under a body whose source rests on it."""
    body, length, firmness = objective.body, objective.body.anatomy.leg_length, objective.on_floor[:, None]
    # Allow the depth that the matched examples have. A rig may stand slightly deep, and skin with no mesh is a guess.
    depths = np.maximum(body.library.floor - body.lowest(objective.matched.pose)[0], 0)
    allowed = depths * (1 - objective.follow.bounds[:, None] * (body.anatomy.skin is not None))
    allowed[:, body.soles] = np.maximum(allowed[:, body.soles], -body.library.sole_floors[:, None])
    # A limb that has left the floor must clear it, unless the body is lying down.
    is_up = ramp(objective.cues.trunk.posture[:, :1], _UP_ON_ITS_FEET) * objective.follow.posture[:, None]
    swinging = (
        ramp(1 - tips.near[:, : len(body.soles)], _LEFT_THE_FLOOR) * is_up * (1 - objective.cues.trunk.rolled[:, None])
    )
    allowed[:, body.soles] -= (_CLEARANCE * length * swinging)[..., None]
    return [Floor(objective.surface, allowed, firmness / weights.FLOOR), *_resting(objective)]


def _resting(objective: Objective) -> list[Term]:
    body, length, firmness = objective.body, objective.body.anatomy.leg_length, objective.on_floor[:, None]
    air, ground = objective.cues.support.air[:, None], objective.ground[:, None]
    is_down = 1 - smoothstep(air / (HOP * objective.mapping.source.leg_length))
    both_have_legs = body.anatomy.legs and objective.mapping.source.legs
    lies = not (body.anatomy.legs or body.anatomy.hovers)
    rests = firmness * is_down * (objective.cues.trunk.posture_weights[:, :1] if both_have_legs else lies)
    if not has_any(rests := rests * objective.follow.posture[:, None]):
        return []
    # One foot may stand higher than the floor. On stairs the source's ground already rises with the steps.
    highest_step = np.maximum(objective.cues.footing.levels.max(axis=1, keepdims=True, initial=-np.inf), ground)
    lifted = air * objective.proportions.jump_scale + objective.cues.trunk.overreach[:, None]
    if legs := len(body.anatomy.legs):
        # At take-off the feet's goals rise before `air` does. Pulling the body down then would end in a pop.
        is_up = ramp(objective.cues.trunk.posture[:, :1], _UP_ON_ITS_FEET)
        lifted = np.maximum(lifted, is_up * objective.feet.tips[:, :legs, 2].min(axis=1, keepdims=True))
    clearance = (
        lifted
        + lerp(highest_step, ground, ramp(np.abs(ground) / length, _ON_STAIRS))
        - objective.lowest_step
        + np.maximum(body.library.sole_floors, 0).max(initial=0)
        + objective.matched.air[:, None] * (1 - objective.follow.posture[:, None])
    )
    return [Resting(objective.surface, clearance + _RESTING_GAP * length, rests / weights.SUPPORT)]


def gravity(objective: Objective) -> list[Term]:
    if not has_any(objective.slack):
        return []
    return [
        Gravity(objective.surface, (objective.slack[:, None] ** _GRAVITY_POWER / weights.GRAVITY).astype(np.float32))
    ]
