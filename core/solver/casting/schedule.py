"""The contact schedule: where and when each of the target's limbs is put down, over the whole clip."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import LEVEL, UP
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame, has_any
from ...maths.filters import hold_and_ease, lerp, ramp, soften, widen
from ...memo import once
from ...motion.action import TRUNK, Action
from ...motion.clip import Clip, Support
from ...motion.root_track import Track, flat
from ...motion.sparse_keys import KeyedFrames
from ...settings import Settings
from ..correspondence.mapping import LimbPoses, Mapping
from ..correspondence.proportions import Proportions
from ..matching.library import Library
from . import locking, unpaired_steps
from .gaits import Gaits, Pacing
from .trunk import TRUNK_UP, TrunkGoals

# In leg lengths.
_FOOT_NEAR = (0.25, 0.6)  # heights over which a tip's goal changes from the ground's frame to the trunk's
_HAND_NEAR = (0.08, 0.3)
AIRBORNE = 0.03  # a body with more ground clearance has no contacts
_SPRAWL = 0.75  # of its spare length: how far an unpaired leg reaches forward as the body lies down
_LIES_DOWN = (0.65, 0.35)  # of a girdle's standing height: its legs start to reach forward, and do so fully
_CHANGING = 0.2  # within this of either end of a change of gait, only the nearer gait's contacts count
_REACHING_SECONDS = 0.2  # a hand starts toward the floor this long before its contact
_LEAVING_SECONDS = 0.12  # a tip's goal stays on the ground this long after it leaves
PLANTING_SECONDS = 0.04  # smooths a contact into a weight
_HIND_SPRAWL = 0.4  # of the front legs'


@dataclass(frozen=True, eq=False)
class Footing(ByFrame):
    """The goals of the target's limbs, by frame and limb."""

    tips: Array  # (frames, limbs, 3): x and y in the ground frame, and the sole's height above its surface
    levels: Array  # the height of that surface
    down: Array  # bool
    planted: Array  # `down`, smoothed to a weight
    near: Array  # 1 where the tip's goal is on the ground, and 0 where it is relative to the trunk
    driven: Array  # 1 where a paired limb of the source places it
    slopes: Array  # (frames, limbs, 3): rotation vectors from a level floor to the ground under each
    twists: Array  # yaw angles that keep a planted foot from turning with the body
    under_trunk: Array  # (frames, 3): how far the ground lifts the pelvis, the chest and the head


def nearness(heights: Array, bounds: tuple[float, float] | Array) -> Array:
    return 1 - ramp(heights, bounds)


@once
def girdles(mapping: Mapping) -> Array:
    """(limbs,): where each limb is attached along the trunk, from 0 at the pelvis to 1 at the chest."""
    target = mapping.target
    pelvis, chest, _ = target.trunk_points(target.standing)[0]
    sockets = target.skeleton.heads[[limb.joints[0] for limb in target.limbs]].reshape(-1, 3)
    return np.clip((sockets - pelvis) @ (chest - pelvis) / max(rot.dot(chest - pelvis, chest - pelvis), 1e-12), 0, 1)


def standing_places(mapping: Mapping, homes: Array, trunk: TrunkGoals) -> Array:
    """(frames, limbs, 3): where each foot would stand under the trunk. `homes` are the places in the examples."""
    target, shares = mapping.target, girdles(mapping)
    upright = lerp(target.heights[0], target.heights[1], shares)
    heights = lerp(trunk.heights[:, :1], trunk.heights[:, 1:2], shares) / upright
    if heights.min(initial=1) >= _LIES_DOWN[0]:
        return np.repeat((homes * LEVEL)[None], len(heights), axis=0)
    # A body that lies down stretches its front legs out ahead, and does not crush them under its chest.
    slack = np.sqrt(1 - np.minimum(heights, 1) ** 2) * ramp(heights, _LIES_DOWN) * upright
    ahead = _SPRAWL * slack * lerp(_HIND_SPRAWL, 1, shares)
    return (homes + ahead[..., None] * target.forward) * LEVEL


@dataclass(frozen=True, eq=False)
class _PairedLimbs:
    """The target's limbs that a limb of the source drives. tip = girdle + offset + scale * (source's tip - origin)."""

    limbs: Array
    sources: Array  # the source's limbs
    chains: Array
    girdles: Array  # 0 for the target's pelvis, and 1 for its chest
    origins: Array  # among the source's three trunk points, followed by its chains' bases
    offsets: Array  # (limbs, 3)
    scales: Array  # (limbs, 3)
    lifts: Array  # the scale of the sole's height
    near: Array  # (2, limbs): bounds for `nearness`


@once
def _paired_limbs(mapping: Mapping, proportions: Proportions, stride_scale: float) -> _PairedLimbs:
    source, neutral, usual, path_scale = mapping.source, proportions.neutral, proportions.usual, proportions.path_scale
    indices, numbers = [], []
    for limb, number in mapping.chain_of_limb.items():
        if (source_limb := mapping.chains[number].source.limb) < 0:
            continue
        girdle, is_arm = round(float(girdles(mapping)[limb])), limb >= len(mapping.target.legs)
        if source_limb < len(source.legs):
            origin, lift, near = int(source.limbs[source_limb] in source.fore), path_scale, _FOOT_NEAR
            middle = neutral.tips[0, number] - neutral.trunk[0, origin]
        else:
            # A foot that a hand drives is under its shoulder when the hand is.
            origin, lift, near = TRUNK + number, min(path_scale, proportions.span_scales[number, 0]), _HAND_NEAR
            middle = neutral.spans[0, number] * is_arm
        scale = np.ones(3) * (proportions.span_scales[number] if is_arm else path_scale * stride_scale)
        offset = usual.tips[0, number] - usual.trunk[0, girdle] - scale * middle
        indices.append((limb, source_limb, number, girdle, origin))
        numbers.append((*offset, *scale, lift, *near))
    table = np.array(numbers, np.float32).reshape(-1, 9)
    limbs, sources, chains, on_chest, origins = np.array(indices, int).reshape(-1, 5).T
    return _PairedLimbs(
        limbs, sources, chains, on_chest, origins, table[:, :3], table[:, 3:6], table[:, 6], table[:, 7:].T
    )


def unlocked_footing(
    mapping: Mapping,
    proportions: Proportions,
    poses: LimbPoses,
    support: Support,
    trunk: TrunkGoals,
    standing: Array,
    strides: unpaired_steps.RepeatedSteps | None,
    stride_scale: float,
    fps: float,
) -> Footing:
    """The footing before foot locking. Three sources are layered, each over the one before:

    `standing` (frames, limbs, 3) places every foot under the trunk. `strides` move the legs while the source steps. A
    paired limb follows its source limb.
    """
    source, target, path_scale = mapping.source, mapping.target, proportions.path_scale
    legs = len(target.legs)
    air = support.air[:, None] / source.leg_length
    tips = standing + (proportions.jump_scale * support.air)[:, None, None] * UP
    down = np.repeat(air < AIRBORNE, len(target.limbs), axis=1)
    levels = np.repeat(support.ground[:, None] * path_scale, len(target.limbs), axis=1)
    # An unpaired foot leaves the ground as the body above it rises, or rolls over.
    shares = girdles(mapping)
    risen = (trunk.heights - target.heights) / target.leg_length
    lifted = lerp(risen[:, :1], risen[:, 1:2], shares)
    is_leg_below = ramp(trunk.tilts[:, 2, 2:], TRUNK_UP) * (np.arange(len(shares)) < legs)
    near = nearness(np.maximum(lifted, air), _HAND_NEAR) * is_leg_below
    driven = np.zeros_like(near)
    if strides is not None:
        stepping = support.stepping[:, None]
        striding = standing[:, :legs] * LEVEL + strides.offsets * path_scale * lerp(UP, 1, stride_scale * LEVEL)
        tips[:, :legs] = lerp(tips[:, :legs], striding, stepping[..., None])
        down[:, :legs] = np.where(stepping > 0.5, strides.down, down[:, :legs])
    if len((paired := _paired_limbs(mapping, proportions, stride_scale)).limbs):
        limbs, sources = paired.limbs, paired.sources
        places = np.concatenate([poses.trunk, poses.bases], axis=1)
        reach = poses.tips.take(paired.chains, 1) - places.take(paired.origins, 1)
        wanted = trunk.points.take(paired.girdles, 1) + paired.offsets + paired.scales * reach
        heights, source_down = support.heights.take(sources, 1), support.down.take(sources, 1)
        wanted[..., 2] = heights * paired.lifts
        close = nearness(heights / source.leg_length, paired.near)
        if has_any(hands := sources >= len(source.legs)):
            # A hand goes to the floor only around its contacts, not when it sweeps past.
            leans = widen(source_down[:, hands].astype(np.float32), round(_REACHING_SECONDS * fps))
            close[:, hands] = soften(close[:, hands] * leans, _REACHING_SECONDS * fps / 2)
        driven[:, limbs] = share = np.where(hands & (limbs < legs), close, np.float32(1))
        tips[:, limbs] = lerp(tips.take(limbs, 1), wanted, share[..., None])
        near[:, limbs] = lerp(near.take(limbs, 1), close, share)
        levels[:, limbs] = lerp(levels.take(limbs, 1), support.levels.take(sources, 1) * path_scale, share)
        down[:, limbs] = np.where(share > 0.5, source_down, down.take(limbs, 1))
    if has_any(trunk.overreach):
        tips[..., 2] += trunk.overreach[:, None]
        down &= trunk.overreach[:, None] < AIRBORNE * target.leg_length
        near *= nearness(trunk.overreach[:, None] / target.leg_length, _FOOT_NEAR)
    return Footing(
        tips=tips.astype(np.float32),
        levels=levels,
        down=down,
        planted=down.astype(np.float32),
        near=near.astype(np.float32),
        driven=driven.astype(np.float32),
        slopes=np.zeros(tips.shape, np.float32),
        twists=np.zeros(down.shape, np.float32),
        under_trunk=np.zeros((len(tips), 3), np.float32),
    )


def with_gait(gaits: Gaits, footing: Footing, pacing: Pacing, air: Array) -> Footing:
    """Blend the legs into the target's gait by `pacing.weight`. `air` (frames,) is the height of a leap."""
    if not (gaits.on_legs and has_any(pacing.weight)):
        return footing
    strides, shares, legs = gaits.strides(pacing), pacing.weight[:, None], len(gaits.body.legs)
    tips, down, near, slopes = (
        np.copy(values) for values in (footing.tips, footing.down, footing.near, footing.slopes)
    )
    tips[:, :legs] = lerp(tips[:, :legs], strides.tips + air[:, None, None] * UP, shares[..., None])
    landed = air[:, None] < AIRBORNE * gaits.body.leg_length
    # During the change, a foot is down only if both gaits have it down.
    down[:, :legs] = ((strides.down & landed) | (shares < _CHANGING)) & (down[:, :legs] | (shares > 1 - _CHANGING))
    down[:, legs:] &= shares < 0.5
    near = lerp(near, np.arange(near.shape[1]) < legs, shares).astype(np.float32)
    slopes[:, :legs] += strides.curls
    return replace(footing, tips=tips, down=down, near=near, slopes=slopes)


@once
def standing_tips(library: Library) -> Array:
    """(limbs, 3): where the tips are when the examples stand."""
    return library.standing(library.tips)


def plan_footing(
    gaits: Gaits,
    proportions: Proportions,
    clip: Clip,
    action: Action,
    poses: LimbPoses,
    trunk: TrunkGoals,
    pacing: Pacing,
    floor_track: Track,
    settings: Settings,
    edits: Array,
    keyed: KeyedFrames | None,
) -> Footing:
    """The footing for the whole clip: standing steps, the source's steps, the target's gait, then foot locking.

    `edits` are the animator's changes to the contacts. The sparser the source's keys, the less its feet are locked. A
    cycle is planned over three laps, and the middle one is kept.
    """
    mapping, library = gaits.mapping, gaits.library
    plants, sparseness = settings.plant_feet, keyed.sparseness if keyed else 0.0
    target, count, fps, legs = mapping.target, len(clip), clip.fps, len(mapping.target.legs)
    frames = np.arange(-count, 2 * count) if clip.period else np.arange(count)
    rows, middle = (clip.fold(frames), slice(count, 2 * count)) if clip.period else (slice(None), slice(None))
    track, support, trunk = floor_track.at(frames), clip.support.cut(rows), trunk.cut(rows)
    places = standing_places(mapping, standing_tips(library), trunk)
    if clip.travels:
        # The root's path is smoothed, and drifts on after a landing. The pelvis says where the body really is.
        places += (trunk.points[:, :1] - proportions.usual.trunk[:, :1]) * LEVEL
    stands, lifts = np.ones(places.shape[:2], bool), np.zeros(places.shape[:2], np.float32)
    if legs and plants:
        landed = support.air < AIRBORNE * mapping.source.leg_length
        walks = (support.stepping > 0.5) & bool(mapping.source.legs)
        world, period = track.to_world(flat(places[:, :legs])), count if clip.period else 0
        stands[:, :legs], lifts[:, :legs] = unpaired_steps.standing_steps(target, world, landed & ~walks, fps, period)
        stands[walks] = True
    strides = (
        unpaired_steps.strides_of(mapping, clip, action, clip.fold(frames)) if legs and mapping.source.legs else None
    )
    poses, places = poses.cut(rows), places + lifts[..., None] * UP
    footing = unlocked_footing(mapping, proportions, poses, support, trunk, places, strides, settings.stride_scale, fps)
    footing = replace(footing, down=footing.down & (stands | (footing.driven > 0.5)))
    footing = with_gait(gaits, footing, pacing.cut(rows), support.air * proportions.jump_scale)
    down = np.where(edits[rows], edits[rows] > 0, footing.down & plants)
    # On an identical skeleton in place, any sliding was keyed on purpose and is kept.
    faithful = (
        max(mapping.sameness * (not clip.travels), sparseness) * footing.driven * (1 - pacing.weight[rows, None])
    )[..., None]
    tips = footing.tips + (1 - faithful) * locking.lock(footing.tips, down, track, target.leg_length, fps)
    planted = soften(down.astype(np.float32), PLANTING_SECONDS * fps)
    tips[..., 2] *= 1 - (1 - faithful[..., 0]) * np.maximum(down, planted)
    near = hold_and_ease(np.maximum(footing.near, edits[rows] > 0), _LEAVING_SECONDS * fps)
    return replace(footing, tips=tips.astype(np.float32), down=down, planted=planted, near=near).cut(middle)
