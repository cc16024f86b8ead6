"""The feet's final goals: a blend of the planned footing and the matched examples' steps, over the terrain."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import LEVEL, UP
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, smoothstep, soften, widen
from ...memo import once
from ...motion.root_track import Track, flat, raised
from ...motion.sparse_keys import through_keys
from ..casting import locking
from ..casting.cues import Cues, FollowWeights
from ..casting.schedule import AIRBORNE, PLANTING_SECONDS, Footing, girdles
from ..correspondence.mapping import Mapping
from ..correspondence.proportions import Proportions
from . import start
from .body import Matched, PosableBody

_LET_SWING = 0.75  # how far the foot goal is released on a similar leg that is paired only at the thigh
_DOWN = 0.4537  # the share of the blend that makes a contact. Not 0.5, on which two equal patches would tie
_DOWN_LIVE = 0.25  # lower, since live matches agree less and a broken contact cannot be repaired later
_STEP_UP_SECONDS = 0.1  # a swinging foot starts to rise this long before a step in the ground
_SETTLE_SECONDS = 0.12  # the trunk follows the ground this smoothly
_FOOTPRINT = 0.08  # in leg lengths
_STEEPEST = 0.7  # a slope that is steeper than this under a foot is the edge of a step


def margin(fps: float, has_terrain: bool) -> int:
    """How many frames to each side `finished` looks."""
    return locking.margin(fps) + has_terrain * (round((_STEP_UP_SECONDS + _SETTLE_SECONDS) * 2.5 * fps) + 3)


def finished(
    body: PosableBody,
    mapping: Mapping,
    proportions: Proportions,
    matched: Matched,
    cues: Cues,
    follow: FollowWeights,
    plants: bool,
    fps: float,
) -> Footing:
    """Blend the planned footing with the matched examples' locked steps, then add floor clearance and the terrain."""
    tips, down = _matched_feet(body, mapping, proportions, matched, cues, follow)
    down = np.where(cues.edits, cues.edits > 0, down & plants)
    tips, down = _hold_matched(body, tips, down, cues.floor_track, fps, cues.edits > 0)
    footing = _choose_feet(body, mapping, matched, tips, down, cues, follow, plants)
    if plants:
        footing = _clear_floor(body, mapping, footing, locking.ground_speeds(footing.tips, cues.floor_track, fps))
        footing = replace(footing, twists=locking.twists(footing.down, cues.floor_track, fps))
    return _over_terrain(body, mapping, footing, cues, fps)


def _matched_feet(
    body: PosableBody, mapping: Mapping, proportions: Proportions, matched: Matched, cues: Cues, follow: FollowWeights
) -> tuple[Array, Array]:
    """The matched tips (frames, limbs, 3), moved with the body and with their soles' heights, and their contacts."""
    library, tips = body.library, body.tips.at(matched.pose)
    if len(body.soles):
        soles = body.lowest(matched.pose)[0][:, body.soles].min(axis=2)
        tips[..., 2] = np.maximum(soles - library.floor - library.sole_floors, 0)
    if swung := mapping.swung_legs:
        pose = start.aimed(body, mapping, matched.pose, cues, follow, through_keys(cues.keyed))
        moves = (body.tips.at(pose) - body.tips.at(matched.pose))[:, swung]
        tips[:, swung] += moves - moves[..., 2:].min(axis=1, keepdims=True) * UP
    jump = np.maximum(cues.support.air * proportions.jump_scale - matched.air, 0)
    sway = (cues.trunk.points[:, 0] - proportions.usual.trunk[:, 0]) * LEVEL * follow.body[:, None]
    down = (matched.down > (_DOWN_LIVE if cues.is_live else _DOWN)) & (jump < AIRBORNE * body.anatomy.leg_length)[
        :, None
    ]
    return tips + (sway + jump[:, None] * UP)[:, None], down


def _hold_matched(
    body: PosableBody, tips: Array, down: Array, floor_track: Track, fps: float, forced: Array
) -> tuple[Array, Array]:
    """Lock the matched feet during their contacts, and bring them down to the floor."""
    moves, down = locking.lock_stepping(tips, down, floor_track, body.anatomy.leg_length, fps, forced)
    planted = np.maximum(down, soften(down.astype(np.float32), PLANTING_SECONDS * fps))
    return (tips + moves) * (1 - planted[..., None] * UP), down


@once
def _paired_limbs(mapping: Mapping) -> tuple[Array, Array, Array]:
    """The target's paired limbs, their chains, and how like the source's those are."""
    limbs, chains = np.array(list(mapping.chain_of_limb.items()), int).reshape(-1, 2).T
    return limbs, chains, np.array(mapping.chain_likeness, np.float32)[chains]


def _choose_feet(
    body: PosableBody,
    mapping: Mapping,
    matched: Matched,
    tips: Array,
    down: Array,
    cues: Cues,
    follow: FollowWeights,
    plants: bool,
) -> Footing:
    """Blend the planned footing with the examples' `tips` and `down`.

    `planned` is the plan's share, by frame and limb.
    """
    footing, anatomy = cues.footing, body.anatomy
    # An unpaired leg steps as the matched examples do, if they step. Otherwise it follows the plan.
    stands = (1 - matched.steps * cues.support.stepping * (1 - cues.lacks_example))[:, None] * plants
    copies_posture = mapping.body_likeness * bool(mapping.legs) * smoothstep(2 * cues.follow[:, None])
    lies = (1 - matched.upright)[:, None] * (1 - copies_posture)
    planned = stands.repeat(len(anatomy.limbs), 1)
    if mapping.swung_legs:
        planned[:, mapping.swung_legs] *= 1 - follow.posture[:, None]
    is_leg, (paired, chains, likeness) = np.arange(len(anatomy.limbs)) < len(anatomy.legs), _paired_limbs(mapping)
    driven, footfalls = footing.driven.take(paired, 1), follow.footfalls.take(chains, 1)
    firm = lerp(follow.chains.take(chains, 1), 1, np.maximum(footing.planted.take(paired, 1), likeness))
    undriven = stands * (1 - driven * cues.support.stepping[:, None])
    planned[:, paired] = lerp(undriven, firm, driven * footfalls)
    planned *= 1 - lies
    near = lerp(is_leg, footing.near, follow.posture[:, None]) * plants
    near[:, paired] = lerp(is_leg[paired], footing.near.take(paired, 1), footfalls)
    paced = (cues.gait_weight * cues.grounded)[:, None] * is_leg
    planned = lerp(planned, 1, paced)
    gaps, planned_contacts = footing.tips - tips, planned
    if cues.keyed is not None:
        exact = np.maximum(footing.planted * cues.keyed.between(1, 0), paced)
        gaps = lerp(through_keys(cues.keyed)(gaps), gaps, exact[..., None])
        planned_contacts = planned * (1 - cues.keyed.sparseness * footing.driven * (1 - paced))
    planted = lerp(down.astype(np.float32), footing.planted, planned_contacts)
    near *= 1 - lies * (1 - planted)
    if mapping.swung_legs:
        near[:, mapping.swung_legs] *= 1 - _LET_SWING * mapping.body_likeness * follow.posture[:, None]
    tips = tips + planned[..., None] * gaps
    return replace(footing, tips=tips, down=planted > 0.5, planted=planted, near=near.astype(np.float32))


def _clear_floor(body: PosableBody, mapping: Mapping, feet: Footing, speeds: Array) -> Footing:
    tips = feet.tips.copy()
    cleared = locking.cleared(tips[..., 2], speeds, body.anatomy.leg_length)
    tips[..., 2] = lerp(
        cleared, tips[..., 2], mapping.sameness * feet.driven
    )  # an identical skeleton already clears it
    return replace(feet, tips=tips)


def _over_terrain(body: PosableBody, mapping: Mapping, feet: Footing, cues: Cues, fps: float) -> Footing:
    """Raise and tilt each foot to the terrain, and raise the trunk by the mean of its feet."""
    if (terrain := cues.terrain) is None:
        return feet
    anatomy, size = body.anatomy, _FOOTPRINT * body.anatomy.leg_length

    def under(points: Array) -> Array:
        return terrain.at(cues.root.to_world(flat(points))) - np.float32(body.library.floor)

    around = [under(feet.tips + sign * size * axis) for axis in rot.IDENTITY[:2] for sign in (1, -1)]
    slopes = raised((around[0] - around[1] + 1j * (around[2] - around[3])) / (2 * size), 0.0)
    slopes *= (1 - smoothstep(4 * (rot.length(slopes) / _STEEPEST - 1)))[..., None]
    heights = under(feet.tips)
    ahead = soften(widen(heights, round(_STEP_UP_SECONDS * fps)), _STEP_UP_SECONDS * fps / 2)
    levels = lerp(np.maximum(ahead, heights), heights, np.maximum(feet.planted, feet.down))
    trunk = under(cues.trunk.points)
    if legs := len(anatomy.legs):
        for column, shares in enumerate((1 - girdles(mapping)[:legs], girdles(mapping)[:legs])):
            trunk[:, column] = heights[:, :legs] @ shares / shares.sum() if shares.sum() > 0.5 else trunk[:, 0]
        trunk[:, 2] = trunk[:, 1]
    tilts = rot.cross(slopes, UP) / np.sqrt(1 + rot.dot(slopes, slopes) / 2)[..., None]
    tilts = soften(tilts, _STEP_UP_SECONDS * fps / 2)
    return replace(
        feet, levels=feet.levels + levels, slopes=feet.slopes + tilts, under_trunk=soften(trunk, _SETTLE_SECONDS * fps)
    )
