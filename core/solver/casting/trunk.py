"""The trunk's goals: the heights of its pelvis, chest and head, and its tilt."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import LEVEL, UP, Anatomy, PartKind
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame, has_any
from ...maths.filters import clamp, hold_and_ease, lerp, ramp, slope, soften, sustained
from ...memo import once
from ...motion.clip import Support
from ...motion.root_track import PATH_SECONDS
from ..correspondence.mapping import LimbPoses, Mapping
from ..correspondence.proportions import Proportions
from ..matching.library import toppling
from . import carriage

# Departures from standing height: up to the first is a gait's bounce, and from the second a posture.
_POSTURE = (0.1, 0.25)
_GESTURE = (0.01, 0.06)  # the same for a body that takes no steps
_HOLD_SECONDS = 0.2
_BELLY = 0.48  # of its standing height: a level body's pelvis when its belly is on the floor
_OFF_THE_FLOOR = (0.15, 0.45)  # of its standing height
_SLIM = 0.13  # of its standing height: that of a slim pelvis on the floor
_LYING = (1.1, 1.5)  # times the depth of the trunk under it: the pelvis of a body that lies, and of one that is up
_HEAD_UP = (0.3, 0.95)  # of its usual height above the chest: from a lowered head to a raised one
_HOLDS_UP = 2  # a raised head regains its height this many times as fast as the pelvis loses its
_SEATED = (0.6, 0.8)  # of the pelvis's standing height
_HAUNCHES = 0.4  # the same, for a quadruped that sits on its haunches
_ERECT = (0.8, 0.93)  # the sine of the trunk's pitch
_RECLINES = 0.35  # allows a seated trunk to lean further back than forward
_STEEPEST = 0.7  # the sine of a seated quadruped's steepest pitch
_INERTIA_SECONDS = 0.06  # smooths the chest and the head, since a long neck moves more slowly than a short one
_TIPTOE = 1.05  # of a leg's length: a pelvis that is wanted higher takes the feet off the ground
_LEAPING, _GATHERING_SECONDS = (0.02, 0.08), 0.6  # ground clearance in leg lengths, and the time around a leap
_JUMPED = (1.06, 1.16)  # of the pelvis's standing height
_TILT = np.radians((12, 40))  # the trunk's rotation, from a gait's sway to a posture
_GOES_OVER = np.radians(105)  # beyond this tilt the source is flipping, and a dissimilar trunk flips too
_ON_ITS_SIDE = (0.6, 0.9)  # the sine of its roll
_TURNING = (0.5, 1.5)  # radians a second
_TUMBLE_SECONDS = 0.4  # the whole rotation is copied from this long before a flip until this long after it
TRUNK_UP = (0.3, 0.7)  # the cosine of the trunk's tilt, from a body that lies to one that is over its feet
_TURNED_ROUND = (-1.0, -0.7)  # the cosine between the posed and the standing left axis, where pitch is undefined


@dataclass(frozen=True, eq=False)
class TrunkGoals(ByFrame):
    """By frame. Heights are above the floor."""

    points: Array  # (frames, 3, 3): pelvis, chest and head, moved rigidly with the source's pelvis
    heights: Array  # (frames, 3): their heights in the source's posture
    posture_weights: Array  # (frames, 3): 1 where each is far from its standing height, so that `heights` applies
    height_weights: Array  # (frames, 3): the same, but also 1 for a small gesture of the chest or head
    overreach: Array  # (frames,): how far the feet must leave the ground because the legs are too short
    tilts: Array  # (frames, 3, 3)
    tilt_weights: Array  # (frames,): how far `tilts` replaces the matched rotation
    tumbling: Array  # (frames,): 1 during a flip, when height goals would fight the rotation
    rolled: Array  # (frames,): 1 while a quadruped lies on its side
    bent: Array  # (frames,): 1 where the source's trunk is tilted, whether or not the target's is
    posture: Array  # (frames, 4): as `Library.posture`
    climb: Array  # (frames,): how far a body that flies has risen
    bends: Array  # (frames, midline joints, 3): rotation vectors that lay the spine along the path
    sways: Array  # the same, for a gait that no example shows


def trunk_goals(
    mapping: Mapping,
    proportions: Proportions,
    poses: LimbPoses,
    support: Support,
    striking: Array,
    grounded: bool,
    fps: float,
    period: int,
) -> TrunkGoals:
    """Map the source's posture onto the target. `striking` (frames,) is 1 during a strike.

    Below standing, the pelvis, chest and head each keep their share of standing height. Above it, the excess is scaled
    as a jump is.
    """
    source, target, neutral = mapping.source, mapping.target, proportions.neutral
    has_posture = grounded and bool(source.legs)
    ground = support.ground[:, None]
    heights = poses.trunk[..., 2] - ground
    if has_posture:
        heights = heights - _stoutness(source, poses.tilts[:, 0], heights[:, 0])[:, None]
    shares = heights / proportions.standing if has_posture else np.ones_like(heights)
    shares = source.without_bounce(shares, support.stepping[:, None])
    excess = np.maximum(heights - proportions.standing, 0) * has_posture
    upright = lerp(proportions.usual.trunk[0, :, 2], target.heights, proportions.body_likeness).clip(1e-9)
    upper_scale = np.sqrt(proportions.jump_scale * upright / proportions.standing)
    kept_share, leaps = np.minimum(shares, 1), ramp(support.air / source.leg_length, _LEAPING) * (1 - support.stepping)
    leaps = hold_and_ease(leaps, _GATHERING_SECONDS * fps, period)
    # A level body's belly reaches the floor before a person's hips do, so it crouches less.
    crouch_relief = np.maximum(lerp(_BELLY, 1, (kept_share - _SLIM) / (1 - _SLIM)) - kept_share, 0) * ramp(
        kept_share, _OFF_THE_FLOOR
    )
    crouch_relief *= (1 - mapping.trunk_likeness) * (1 - leaps[:, None])  # except before and after a leap
    sitting = _sitting(mapping, poses, shares[:, 0], fps, period) * has_posture * (1 - leaps) * (1 - striking)
    kept_share += np.minimum(crouch_relief, crouch_relief[:, :1])  # a bow lowers no pelvis, so it gets no relief
    kept_share[:, 0] = lerp(kept_share[:, 0], np.minimum(shares[:, 0], _HAUNCHES), sitting)  # it has no chair
    wanted = upright * kept_share + proportions.jump_scale * excess[:, :1] + upper_scale * (excess - excess[:, :1])
    departures = np.abs(shares - 1)
    both = np.concatenate([ramp(departures, _POSTURE), ramp(departures, _GESTURE)], axis=1)
    posture_weights, gestures = hold_and_ease(both, _HOLD_SECONDS * fps, period).reshape(-1, 2, 3).swapaxes(0, 1)
    posture_weights = np.maximum(posture_weights, posture_weights[:, :1])
    posture_weights[:, 0] = lerp(posture_weights[:, 0], 1, proportions.body_likeness * has_posture)
    height_weights = np.maximum(posture_weights, gestures * (1 - support.stepping[:, None]) * [0, 1, 1])
    height_weights[:, 1] = np.maximum(
        height_weights[:, 1], proportions.body_likeness * mapping.has_forelegs * has_posture
    )
    if has_posture and (neck := proportions.standing[2] - proportions.standing[1]) > 0:
        # A seated source holds its head up, though the head is far below its standing height.
        held_up = ramp((heights[:, 2] - heights[:, 1]) / neck, _HEAD_UP) * (1 - mapping.trunk_likeness)
        if has_any(sitting):
            wanted[:, 1] += sitting * _propped(target, upright, wanted)
        drooped = np.maximum(wanted[:, 1] + upright[2] - upright[1] - wanted[:, 2], 0)
        wanted[:, 2] += held_up * drooped * np.minimum(_HOLDS_UP * (1 - kept_share[:, 0]), 1)
    above = wanted - wanted[:, :1]
    wanted += soften(above, _INERTIA_SECONDS * fps, period) - above
    tallest = _TIPTOE * max([target.heights[0], *(leg.length for leg in target.hind)])
    # A source that is this high has jumped, even if its toes still touch the floor.
    jumped = ramp(shares[:, 0], _JUMPED) * ramp(shares[:, 1], (1, _JUMPED[0])) * (1 - support.stepping)
    tallest = lerp(tallest, _TIPTOE * upright[0], jumped * (1 - leaps) * (1 - mapping.body_likeness))
    overreach = np.maximum(wanted[:, 0] - proportions.jump_scale * support.air - tallest, 0) * bool(target.legs)

    reference = rot.IDENTITY if proportions.from_stance else neutral.tilts[0, 0]
    whole = rot.compose(poses.tilts[:, 0], reference.T)
    tilts, tilt_weights, tumbling = _tilts(mapping, whole, fps, period)
    unlike = np.float32(1 - proportions.body_likeness * mapping.sameness)
    bends = carriage.turning_bends(target, support, proportions.path_scale) * unlike
    if has_any(sitting):
        # A seated quadruped's trunk pitches up as a whole, while its neck and tail keep their slopes.
        rears = sitting * np.arcsin(clamp((wanted - upright)[:, :2] @ [-1, 1] / _trunk_length(target), 0, _STEEPEST))
        if has_any(rears):
            tilts = rot.compose(tilts, rot.from_vector(np.outer(-rears, target.left).astype(np.float32)))
            tilt_weights, bends = np.maximum(tilt_weights, sitting), bends + carriage.kept_level(target, rears)

    scale = LEVEL * proportions.path_scale + UP * proportions.jump_scale
    moved = (poses.trunk[:, :1] - neutral.trunk[:, :1] - (ground - ground.sum() / len(ground))[..., None] * UP) * scale
    if grounded and not source.limbs:  # a snake that arches its middle has not left the floor
        moved[..., 2] = proportions.jump_scale * support.air[:, None]
    usual = proportions.usual.trunk
    points = usual[:, :1] + moved + rot.rotate(tilts[:, None], usual - usual[:, :1])
    posture = np.column_stack([wanted / upright, toppling(target, whole) * has_posture])
    climb = soften(moved[:, 0, 2], PATH_SECONDS * fps, period)
    bounce = (moved[:, 0, 2] - climb) / target.leg_length
    rolled = hold_and_ease(ramp(np.abs(tilts[:, 2] @ target.left), _ON_ITS_SIDE), _HOLD_SECONDS * fps, period)
    return TrunkGoals(
        points=points,
        heights=wanted,
        posture_weights=posture_weights,
        height_weights=height_weights.astype(np.float32),
        overreach=overreach,
        tilts=tilts,
        tilt_weights=tilt_weights,
        tumbling=tumbling,
        rolled=rolled * (len(target.legs) > 2),
        bent=ramp(_angles(whole), _TILT),
        posture=posture.astype(np.float32),
        climb=climb - climb[0] * (not period),
        bends=bends,
        sways=carriage.gait_sways(mapping, poses.spans - neutral.spans, bounce, fps, period) * unlike,
    )


def _sitting(mapping: Mapping, poses: LimbPoses, lowered: Array, fps: float, period: int) -> Array:
    """(frames,): 1 where a biped source sits, with a low pelvis and an erect trunk, and the target has more legs."""
    if not len(mapping.source.legs) == 2 < len(mapping.target.legs) or lowered.min() >= _SEATED[1]:
        return np.zeros(len(lowered), np.float32)
    trunks = rot.unit(poses.trunk[:, 1] - poses.trunk[:, 0])
    erect = ramp(trunks[:, 2] + _RECLINES * np.maximum(-trunks @ mapping.target.forward, 0), _ERECT)
    sits = sustained(
        erect * (1 - mapping.trunk_likeness) * (1 - ramp(lowered, _SEATED)), round(_HOLD_SECONDS * fps), period
    )
    return soften(sits, _HOLD_SECONDS * fps / 2, period)


@once
def _trunk_length(body: Anatomy) -> float:
    pelvis, chest, _ = body.trunk_points(body.standing)[0]
    return max(float(rot.length(chest - pelvis)), 1e-9)


def _propped(target: Anatomy, standing: Array, wanted: Array) -> Array:
    """(frames,): how much higher than `wanted` the chest is, when it rests on straight front legs."""
    highest = np.minimum(standing[1], wanted[:, 0] + standing[1] - standing[0] + _STEEPEST * _trunk_length(target))
    return np.maximum(highest - wanted[:, 1], 0)


@once
def _trunk_probes(body: Anatomy) -> tuple[Array, float]:
    """The points of the trunk's skin, from the pelvis, and the distance of the farthest."""
    joints = [body.hips, *(joint for part in body.all(PartKind.SPINE) for joint in part.joints)]
    points = np.concatenate([body.probes[joint] + body.skeleton.heads[joint] for joint in joints])
    points = points - body.pelvis.at(body.standing)
    return points, float(rot.length(points).max(initial=0))


def _stoutness(source: Anatomy, tilts: Array, heights: Array) -> Array:
    """(frames,): the extra height that a stout trunk's thickness gives its pelvis when it lies on the floor."""
    probes, reach = _trunk_probes(source)
    if heights.min() > _LYING[1] * reach:
        return np.zeros_like(heights)
    depths = -(probes @ tilts[:, 2].T).min(axis=0, initial=-1e-9)
    return np.maximum(np.minimum(depths, heights) - _SLIM * source.heights[0], 0) * (1 - ramp(heights / depths, _LYING))


def _angles(rotations: Array) -> Array:
    return np.arccos(clamp((rotations[:, 0, 0] + rotations[:, 1, 1] + rotations[:, 2, 2] - 1) / 2, -1, 1))


def _tilts(mapping: Mapping, whole: Array, fps: float, period: int) -> tuple[Array, Array, Array]:
    """The target's tilt (frames, 3, 3) from the source's `whole` tilt, its weight, and `TrunkGoals.tumbling`.

    Between an upright and a level trunk the pitch is dropped, except in a flip. Otherwise a person who falls backward
    would stand a wolf on its tail.
    """
    target = mapping.target
    if not target.limbs:
        never = np.zeros(len(whole), np.float32)
        return np.broadcast_to(rot.IDENTITY, whole.shape), never, never
    inverted = ramp(np.arccos(clamp(whole[:, 2, 2], -1, 1)), (_GOES_OVER, _GOES_OVER + 0.5))
    tumbling = hold_and_ease(inverted, _TUMBLE_SECONDS * fps, period)
    # The pitch is the twist about the left axis, in the swing-twist decomposition.
    quaternions, lefts = rot.to_quaternion(whole), whole @ target.left
    pitch = 2 * np.arctan2(quaternions[:, 1:] @ target.left, quaternions[:, 0])
    dropped = pitch * (1 - tumbling) * (1 - mapping.trunk_likeness) * ramp(lefts @ target.left, _TURNED_ROUND)
    tilts = rot.compose(whole, rot.from_vector(-dropped[:, None] * target.left))
    tilt_weights = ramp(_angles(tilts), _TILT)
    # A body at rest on its back is no longer tumbling, so its height goals apply again.
    if has_any(inverted):
        turning = ramp(rot.length(slope(whole[:, 2])) * fps, _TURNING)
        tumbling = hold_and_ease(inverted * turning, _TUMBLE_SECONDS * fps, period)
    return rot.from_vector(rot.to_vector(tilts) * tilt_weights[:, None]), tilt_weights, tumbling
