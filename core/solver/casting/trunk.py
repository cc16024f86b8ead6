"""What the source asks of the trunk: how high its pelvis, chest and head are, and how it tilts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import LEVEL, UP, Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame
from ...maths.filters import lasting, lerp, ramp, slope, soften, sustained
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
_BELLY = 0.48  # of its standing height
_OFF_THE_FLOOR = (0.15, 0.45)  # of its standing height
_SLIM = 0.13  # of its standing height: that of a slim pelvis on the floor
_LYING = (1.1, 1.5)  # times the depth of the trunk under it: the pelvis of a body that lies, and of one that is up
_HEAD_UP = (0.3, 0.95)  # of its usual height above the chest
_HOLDS_UP = 2  # times the pelvis's loss of height
_SEATED = (0.6, 0.8)  # of the pelvis's standing height
_HAUNCHES = 0.4  # the same, of a body that sits on them
_ERECT = (0.8, 0.93)  # the sine of the trunk's pitch
_RECLINES = 0.35  # one who sits may lean further back than forward
_STEEPEST = 0.7  # the sine of the pitch of a body on four legs that sits
_INERTIA_SECONDS = 0.06  # a long neck cannot be flung about as a short one is
_TIPTOE = 1.05  # of a leg's length: a pelvis that is wanted higher takes the feet off the ground
_LEAPING, _GATHERING_SECONDS = (0.02, 0.08), 0.6  # in leg lengths of daylight
_JUMPED = (1.06, 1.16)  # of the pelvis's standing height
_TILT = np.radians((12, 40))  # the same for the trunk's rotation
_GOES_OVER = np.radians(105)  # of pitch: from here a trunk of another build goes over too
_ON_ITS_SIDE = (0.6, 0.9)  # the sine of its roll
_TURNING = (0.5, 1.5)  # radians a second
_TUMBLE_SECONDS = 0.4  # before and after that, it already takes the whole rotation


@dataclass(frozen=True, eq=False)
class TrunkGoals(ByFrame):
    """By frame. Heights are above the floor."""

    points: Array  # (frames, 3, 3): pelvis, chest and head, as they would be if they moved as a gait moves them
    heights: Array  # (frames, 3): the same three's heights in the source's posture
    postured: Array  # (frames, 3): how far each has left standing, so that `heights` takes over
    heeded: Array  # (frames, 3): the same, with the smaller moves of the chest and head that are a gesture
    overreach: Array  # (frames,): how far the feet leave the ground, where the source's longer legs still push
    tilts: Array  # (frames, 3, 3)
    tilted: Array  # (frames,): how far `tilts` takes over from the match
    tumbling: Array  # (frames,): 1 while the trunk goes over, when heights would only fight its rotation
    rolled: Array  # (frames,): 1 while a body on four legs is on its side, and stands on nothing
    bent: Array  # (frames,): how far the source's trunk has tilted, whether or not the target's can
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
    """`striking` (frames,) is 1 in a blow."""
    source, target, neutral = mapping.source, mapping.target, proportions.neutral
    has_posture = grounded and bool(source.legs)
    ground = support.ground[:, None]
    heights = poses.trunk[..., 2] - ground
    if has_posture:
        heights = heights - _stoutness(source, poses.tilts[:, 0], heights[:, 0])[:, None]
    shares = heights / proportions.standing if has_posture else np.ones_like(heights)
    shares = source.without_bounce(shares, support.stepping[:, None])
    # Each keeps its share of standing height, and above that has the scaled excess.
    excess = np.maximum(heights - proportions.standing, 0) * has_posture
    upright = lerp(proportions.usual.trunk[0, :, 2], target.heights, proportions.body_likeness).clip(1e-9)
    own = np.sqrt(proportions.rise * upright / proportions.standing)
    sunk, leaps = np.minimum(shares, 1), ramp(support.air / source.leg_length, _LEAPING) * (1 - support.stepping)
    leaps = lasting(leaps, _GATHERING_SECONDS * fps, period)
    # A beast's belly is on the floor sooner than a person's seat, so it has less of its height to give to a crouch.
    reserve = np.maximum(lerp(_BELLY, 1, (sunk - _SLIM) / (1 - _SLIM)) - sunk, 0) * ramp(sunk, _OFF_THE_FLOOR)
    reserve *= (1 - mapping.trunk_likeness) * (1 - leaps[:, None])  # but it gathers itself for a leap in full
    sitting = _sitting(mapping, poses, shares[:, 0], fps, period) * has_posture * (1 - leaps) * (1 - striking)
    sunk += np.minimum(reserve, reserve[:, :1])  # a bow is no crouch, and arrives whole
    sunk[:, 0] = lerp(sunk[:, 0], np.minimum(shares[:, 0], _HAUNCHES), sitting)  # four legs have no chair
    wanted = upright * sunk + proportions.rise * excess[:, :1] + own * (excess - excess[:, :1])
    postured = lasting(ramp(np.abs(shares - 1), _POSTURE), _HOLD_SECONDS * fps, period)
    postured = np.maximum(postured, postured[:, :1])
    postured[:, 0] = lerp(postured[:, 0], 1, proportions.body_likeness * has_posture)
    gestures = lasting(ramp(np.abs(shares - 1), _GESTURE), _HOLD_SECONDS * fps, period)
    heeded = np.maximum(postured, gestures * (1 - support.stepping[:, None]) * [0, 1, 1])
    heeded[:, 1] = np.maximum(heeded[:, 1], proportions.body_likeness * mapping.has_forelegs * has_posture)
    if has_posture and (neck := proportions.standing[2] - proportions.standing[1]) > 0:
        # One who sits holds their head up, though it is half as high as when they stand.
        held_up = ramp((heights[:, 2] - heights[:, 1]) / neck, _HEAD_UP) * (1 - mapping.trunk_likeness)
        wanted[:, 1] += sitting * _propped(target, upright, wanted)
        drooped = np.maximum(wanted[:, 1] + upright[2] - upright[1] - wanted[:, 2], 0)
        wanted[:, 2] += held_up * drooped * np.minimum(_HOLDS_UP * (1 - sunk[:, 0]), 1)
    above = wanted - wanted[:, :1]
    wanted += soften(above, _INERTIA_SECONDS * fps, period) - above
    tallest = _TIPTOE * max([target.heights[0], *(leg.length for leg in target.hind)])
    # A source that is this high has jumped, though its toes may trail on the floor.
    jumped = ramp(shares[:, 0], _JUMPED) * ramp(shares[:, 1], (1, _JUMPED[0])) * (1 - support.stepping)
    tallest = lerp(tallest, _TIPTOE * upright[0], jumped * (1 - leaps) * (1 - mapping.body_likeness))
    overreach = np.maximum(wanted[:, 0] - proportions.rise * support.air - tallest, 0) * bool(target.legs)

    reference = rot.IDENTITY if proportions.from_stance else neutral.tilts[0, 0]
    whole = rot.compose(poses.tilts[:, 0], reference.T)
    tilts, tilted, tumbling = _tilts(mapping, whole, fps, period)
    # A body that sits pitches as a whole, and its neck and tail keep their slopes.
    rears = sitting * np.arcsin(np.clip((wanted - upright)[:, :2] @ [-1, 1] / _trunk_length(target), 0, _STEEPEST))
    if rears.any():
        tilts = rot.compose(tilts, rot.from_vector(np.outer(-rears, target.left).astype(np.float32)))
        tilted = np.maximum(tilted, sitting)

    scale = LEVEL * proportions.stride + UP * proportions.rise
    moved = (poses.trunk[:, :1] - neutral.trunk[:, :1] - (ground - ground.mean())[..., None] * UP) * scale
    if grounded and not source.limbs:  # a snake that arches its middle has not left the floor
        moved[..., 2] = proportions.rise * support.air[:, None]
    usual = proportions.usual.trunk
    points = usual[:, :1] + moved + rot.rotate(tilts[:, None], usual - usual[:, :1])
    posture = np.column_stack([wanted / upright, toppling(target, whole) * has_posture])
    climb = soften(moved[:, 0, 2], PATH_SECONDS * fps, period)
    bounce = (moved[:, 0, 2] - climb) / target.leg_length
    unlike = np.float32(1 - proportions.body_likeness * mapping.sameness)
    rolled = lasting(ramp(np.abs(tilts[:, 2] @ target.left), _ON_ITS_SIDE), _HOLD_SECONDS * fps, period)
    return TrunkGoals(
        points=points,
        heights=wanted,
        postured=postured,
        heeded=heeded.astype(np.float32),
        overreach=overreach,
        tilts=tilts,
        tilted=tilted,
        tumbling=tumbling,
        rolled=rolled * (len(target.legs) > 2),
        bent=ramp(_angles(whole), _TILT),
        posture=posture.astype(np.float32),
        climb=climb - climb[0] * (not period),
        bends=carriage.turning_bends(target, support, proportions.stride) * unlike + carriage.kept_level(target, rears),
        sways=carriage.gait_sways(mapping, poses.spans - neutral.spans, bounce, fps, period) * unlike,
    )


def _sitting(mapping: Mapping, poses: LimbPoses, lowered: Array, fps: float, period: int) -> Array:
    """(frames,): 1 where a source on two legs has its pelvis `lowered` and its trunk erect, and the target has more."""
    trunks = rot.unit(poses.trunk[:, 1] - poses.trunk[:, 0])
    erect = ramp(trunks[:, 2] + _RECLINES * np.maximum(-trunks @ mapping.target.forward, 0), _ERECT)
    sits = sustained(
        erect * (1 - mapping.trunk_likeness) * (1 - ramp(lowered, _SEATED)), round(_HOLD_SECONDS * fps), period
    )
    return soften(sits, _HOLD_SECONDS * fps / 2, period) * (len(mapping.source.legs) == 2 < len(mapping.target.legs))


def _trunk_length(body: Anatomy) -> float:
    pelvis, chest, _ = body.trunk_points(body.standing)[0]
    return max(float(rot.length(chest - pelvis)), 1e-9)


def _propped(target: Anatomy, standing: Array, wanted: Array) -> Array:
    """(frames,): how much higher than `wanted` the chest is, when it rests on straight front legs."""
    highest = np.minimum(standing[1], wanted[:, 0] + standing[1] - standing[0] + _STEEPEST * _trunk_length(target))
    return np.maximum(highest - wanted[:, 1], 0)


def _stoutness(source: Anatomy, tilts: Array, heights: Array) -> Array:
    """(frames,): how much higher than a slim one's the pelvis of a stout body is, when it lies on the floor."""
    joints = [source.hips, *(joint for part in source.all("spine") for joint in part.joints)]
    flesh = np.concatenate([source.probes[joint] + source.skeleton.heads[joint] for joint in joints])
    depths = -((flesh - source.pelvis.at(source.standing)) @ tilts[:, 2].T).min(axis=0, initial=-1e-9)
    return np.maximum(np.minimum(depths, heights) - _SLIM * source.heights[0], 0) * (1 - ramp(heights / depths, _LYING))


def _angles(rotations: Array) -> Array:
    return np.arccos(np.clip((np.trace(rotations, axis1=-2, axis2=-1) - 1) / 2, -1, 1))


def _tilts(mapping: Mapping, whole: Array, fps: float, period: int) -> tuple[Array, Array, Array]:
    """Upright and level trunks share only roll and heading, or one who falls back would stand a wolf on its tail."""
    target = mapping.target
    if not target.limbs:
        never = np.zeros(len(whole), np.float32)
        return np.broadcast_to(rot.IDENTITY, whole.shape), never, never
    inverted = ramp(np.arccos(whole[:, 2, 2].clip(-1, 1)), (_GOES_OVER, _GOES_OVER + 0.5))
    tumbling = lasting(inverted, _TUMBLE_SECONDS * fps, period)
    # The pitch is what is left after the least rotation that takes the left axis where the source's is.
    lefts = whole @ target.left
    ahead = rot.unrotate(rot.between(np.broadcast_to(target.left, lefts.shape), lefts), whole @ target.forward)
    pitch = np.arctan2(-ahead[:, 2], ahead @ target.forward)
    dropped = pitch * (1 - tumbling) * (1 - mapping.trunk_likeness) * ramp(lefts @ target.left, (-1.0, -0.7))
    tilts = rot.compose(whole, rot.from_vector(-dropped[:, None] * target.left))
    tilted = ramp(_angles(tilts), _TILT)
    # One that has come to rest on its back lies as low as it can.
    turning = ramp(rot.length(slope(whole[:, 2])) * fps, _TURNING)
    tumbling = lasting(inverted * turning, _TUMBLE_SECONDS * fps, period)
    return rot.from_vector(rot.to_vector(tilts) * tilted[:, None]), tilted, tumbling
