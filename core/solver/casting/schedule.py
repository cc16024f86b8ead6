"""Where the source would have each of the target's limbs put down, over the whole clip."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import LEVEL, UP
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame
from ...maths.filters import lasting, lerp, ramp, smoothstep, soften, widen
from ...motion.action import Action
from ...motion.clip import Clip, Support
from ...motion.root_track import Track, flat
from ...motion.sparse_keys import KeyedFrames
from ...settings import Settings
from ..correspondence.mapping import LimbPoses, Mapping
from ..correspondence.proportions import Proportions
from . import locking, made_gait
from .gaits import Gaits, Pacing
from .trunk import TrunkGoals

# In leg lengths.
_FOOT_NEAR = (0.25, 0.6)  # heights between which a limb goes from the ground's frame to the trunk's
_HAND_NEAR = (0.08, 0.3)
_AIRBORNE = 0.03
_SPRAWL = 0.75  # of its slack: how far an unpaired leg reaches out as the body sinks onto it
_CHANGING = 0.2  # of a change of gait
_REACHING_SECONDS = 0.2
_LEAVING_SECONDS = 0.12
_PLANTING_SECONDS = 0.04


@dataclass(frozen=True, eq=False)
class Footing(ByFrame):
    """By frame and by the target's limbs."""

    tips: Array  # (frames, limbs, 3): over the ground frame, with the height of the sole above its surface
    levels: Array  # the height of that surface
    down: Array  # bool
    planted: Array  # the same, eased
    near: Array  # 1 where the tip belongs to the ground, and 0 where it goes with the trunk
    led: Array  # 1 where a paired limb of the source says where it goes
    slopes: Array  # (frames, limbs, 3): rotation vectors from a level floor to the ground under each
    twists: Array  # about the vertical, so that a foot that is down does not turn with the body
    under_trunk: Array  # (frames, 3): how far the ground lifts the pelvis, the chest and the head


def nearness(heights: Array, bounds: tuple[float, float]) -> Array:
    return 1 - ramp(heights, bounds)


def girdles(mapping: Mapping) -> Array:
    """(limbs,): 0 for a limb of the target that hangs from the pelvis, 1 from the chest, and between for the others."""
    target = mapping.target
    pelvis, chest, _ = target.trunk_points(target.standing)[0]
    sockets = target.skeleton.heads[[limb.joints[0] for limb in target.limbs]].reshape(-1, 3)
    return np.clip((sockets - pelvis) @ (chest - pelvis) / max(rot.dot(chest - pelvis, chest - pelvis), 1e-12), 0, 1)


def standing_places(mapping: Mapping, homes: Array, trunk: TrunkGoals) -> Array:
    """(frames, limbs, 3): where each foot would stand under the trunk. `homes` are the places in the examples."""
    target, shares = mapping.target, girdles(mapping)
    upright = lerp(target.heights[0], target.heights[1], shares)
    heights = lerp(trunk.heights[:, :1], trunk.heights[:, 1:2], shares) / upright
    # A body that lies down stretches its front legs out ahead, and does not crush them under its chest.
    slack = np.sqrt(1 - np.minimum(heights, 1) ** 2) * smoothstep((0.65 - heights) / 0.3) * upright
    ahead = _SPRAWL * slack * lerp(0.4, 1, shares)
    return (homes + ahead[..., None] * target.forward) * LEVEL


def unlocked_footing(
    mapping: Mapping,
    proportions: Proportions,
    poses: LimbPoses,
    support: Support,
    trunk: TrunkGoals,
    standing: Array,
    strides: made_gait.Strides | None,
    stride_scale: float,
    fps: float,
) -> Footing:
    """Before any foot is held. `standing` (frames, limbs, 3) and its contacts are for feet that only stand."""
    source, target, stride = mapping.source, mapping.target, proportions.stride
    neutral, usual, legs = proportions.neutral, proportions.usual, len(mapping.target.legs)
    air = support.air[:, None] / source.leg_length
    tips = standing + (proportions.rise * support.air)[:, None, None] * UP
    down = np.repeat(air < _AIRBORNE, len(target.limbs), axis=1)
    levels = np.repeat(support.ground[:, None] * stride, len(target.limbs), axis=1)
    # An unpaired foot leaves the ground as the body above it rises, or rolls over.
    shares = girdles(mapping)
    risen = (trunk.heights - target.heights) / target.leg_length
    lifted = lerp(risen[:, :1], risen[:, 1:2], shares)
    is_leg_below = smoothstep((trunk.tilts[:, 2, 2:] - 0.3) / 0.4) * (np.arange(len(shares)) < legs)
    near = nearness(np.maximum(lifted, air), _HAND_NEAR) * is_leg_below
    led = np.zeros_like(near)
    if strides is not None:
        stepping = support.stepping[:, None]
        striding = standing[:, :legs] * LEVEL + strides.offsets * stride * lerp(UP, 1, stride_scale * LEVEL)
        tips[:, :legs] = lerp(tips[:, :legs], striding, stepping[..., None])
        down[:, :legs] = np.where(stepping > 0.5, strides.down, down[:, :legs])
    for limb, number in mapping.chain_of_limb.items():
        if (model := mapping.chains[number].source.limb) < 0:
            continue
        is_leg, girdle = model < len(source.legs), round(float(shares[limb]))
        if is_leg:
            source_girdle = int(source.limbs[model] in source.fore)
            reach, middle = (own.tips[:, number] - own.trunk[:, source_girdle] for own in (poses, neutral))
        else:
            # A foot that a hand on the floor moves stands under its shoulder when the hand does.
            reach, middle = poses.spans[:, number], neutral.spans[:, number] * (limb >= legs)
        scale = proportions.span_scales[number] if limb >= legs else stride * stride_scale
        wanted = trunk.points[:, girdle] + usual.tips[:, number] - usual.trunk[:, girdle] + scale * (reach - middle)
        lift = stride if is_leg else min(stride, proportions.span_scales[number, 0])
        wanted[:, 2] = support.heights[:, model] * lift
        close = nearness(support.heights[:, model] / source.leg_length, _FOOT_NEAR if is_leg else _HAND_NEAR)
        if not is_leg:
            # A hand that only sweeps past the floor is kept out of it, and no more.
            leans = widen(support.down[:, model].astype(np.float32), round(_REACHING_SECONDS * fps))
            close = soften(close * leans, _REACHING_SECONDS * fps / 2)
        led[:, limb] = share = 1 if is_leg or limb >= legs else close
        tips[:, limb] = lerp(tips[:, limb], wanted, np.reshape(share, (-1, 1)))
        near[:, limb] = lerp(near[:, limb], close, share)
        levels[:, limb] = lerp(levels[:, limb], support.levels[:, model] * stride, share)
        down[:, limb] = np.where(share > 0.5, support.down[:, model], down[:, limb])
    tips[..., 2] += trunk.overreach[:, None]
    down &= trunk.overreach[:, None] < _AIRBORNE * target.leg_length
    near *= nearness(trunk.overreach[:, None] / target.leg_length, _FOOT_NEAR)
    return Footing(
        tips=tips.astype(np.float32),
        levels=levels,
        down=down,
        planted=down.astype(np.float32),
        near=near.astype(np.float32),
        led=led.astype(np.float32),
        slopes=np.zeros(tips.shape, np.float32),
        twists=np.zeros(down.shape, np.float32),
        under_trunk=np.zeros((len(tips), 3), np.float32),
    )


def with_gait(gaits: Gaits, footing: Footing, pacing: Pacing, air: Array) -> Footing:
    """The legs take the target's gait as far as `pacing` says. `air` (frames,) is the height of a leap."""
    if not (gaits.on_legs and pacing.weight.any()):
        return footing
    strides, shares, legs = gaits.strides(pacing), pacing.weight[:, None], len(gaits.body.legs)
    tips, down, near, slopes = (
        np.copy(values) for values in (footing.tips, footing.down, footing.near, footing.slopes)
    )
    tips[:, :legs] = lerp(tips[:, :legs], strides.tips + air[:, None, None] * UP, shares[..., None])
    landed = air[:, None] < _AIRBORNE * gaits.body.leg_length
    # While the gait changes, a foot that either has in the air is too quick to be held.
    down[:, :legs] = ((strides.down & landed) | (shares < _CHANGING)) & (down[:, :legs] | (shares > 1 - _CHANGING))
    down[:, legs:] &= shares < 0.5
    near = lerp(near, np.arange(near.shape[1]) < legs, shares).astype(np.float32)
    slopes[:, :legs] += strides.curls
    return replace(footing, tips=tips, down=down, near=near, slopes=slopes)


def plan_footing(
    gaits: Gaits,
    proportions: Proportions,
    clip: Clip,
    action: Action,
    poses: LimbPoses,
    trunk: TrunkGoals,
    pacing: Pacing,
    walked: Track,
    settings: Settings,
    edits: Array,
    keyed: KeyedFrames | None,
) -> Footing:
    """`walked` is the frame in which feet stand still. `edits` are the animator's changes to the contacts.

    The sparser the source's keys, the less its own contacts are believed.
    """
    mapping, library = gaits.mapping, gaits.library
    plants, sparseness = settings.plant_feet, keyed.sparseness if keyed else 0.0
    target, count, fps, legs = mapping.target, len(clip), clip.fps, len(mapping.target.legs)
    frames = np.arange(-count, 2 * count) if clip.period else np.arange(count)
    rows, middle = clip.fold(frames), slice(count, 2 * count) if clip.period else slice(None)
    track, support, trunk = walked.at(frames), clip.support.cut(rows), trunk.cut(rows)
    places = standing_places(mapping, library.standing(library.tips), trunk)
    if clip.travels:
        # The root's path is smoothed, and drifts on after a landing. The pelvis says where the body really is.
        places += (trunk.points[:, :1] - proportions.usual.trunk[:, :1]) * LEVEL
    stands, lifts = np.ones(places.shape[:2], bool), np.zeros(places.shape[:2], np.float32)
    if legs and plants:
        landed = support.air < _AIRBORNE * mapping.source.leg_length
        walks = (support.stepping > 0.5) & bool(mapping.source.legs)
        world, period = track.to_world(flat(places[:, :legs])), count if clip.period else 0
        stands[:, :legs], lifts[:, :legs] = made_gait.standing_steps(target, world, landed & ~walks, fps, period)
        stands[walks] = True
    strides = made_gait.strides_of(mapping, clip, action, rows) if legs and mapping.source.legs else None
    poses, places = poses.cut(rows), places + lifts[..., None] * UP
    footing = unlocked_footing(mapping, proportions, poses, support, trunk, places, strides, settings.stride_scale, fps)
    footing = replace(footing, down=footing.down & (stands | (footing.led > 0.5)))
    footing = with_gait(gaits, footing, pacing.cut(rows), support.air * proportions.rise)
    down = np.where(edits[rows], edits[rows] > 0, footing.down & plants)
    # The target's own skeleton, on the spot: whoever keyed it meant the feet to go where they go.
    faithful = (max(mapping.sameness * (not clip.travels), sparseness) * footing.led * (1 - pacing.weight[rows, None]))[
        ..., None
    ]
    tips = footing.tips + (1 - faithful) * locking.lock(footing.tips, down, track, target.leg_length, fps)
    planted = soften(down.astype(np.float32), _PLANTING_SECONDS * fps)
    tips[..., 2] *= 1 - (1 - faithful[..., 0]) * np.maximum(down, planted)
    near = lasting(np.maximum(footing.near, edits[rows] > 0), _LEAVING_SECONDS * fps)
    return replace(footing, tips=tips.astype(np.float32), down=down, planted=planted, near=near).cut(middle)
