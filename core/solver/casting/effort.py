"""Effort: a strike keeps its size relative to the body. What the paired limb cannot reach, the head and trunk add."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import LEVEL, UP, Anatomy, PartKind
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame, has_any
from ...maths.filters import hold_and_ease, lerp, ramp, soften
from ...memo import once
from ...motion.action import HEAD, PELVIS, TRUNK, Action, body_axes
from ...settings import Pair
from ..correspondence.links import Chain
from ..correspondence.mapping import LimbPoses, Mapping, limb_with
from ..correspondence.proportions import Proportions
from .locking import soft_limited

# The head's move for each unit of a hand's move: ahead, aside and up. Under 1, since a head drags the body along.
_HEAD_FOR_HAND = np.array([0.9, 0.45, 0.3], np.float32)
_HEAD_FOR_PAIRED_HAND = np.array(
    [0.9, 0.8, 0.6], np.float32
)  # the same where the animator paired the hand with the head
_WIND_UP = 0.55  # scales the backward part of that
_FURTHEST, _NECK = 0.55, 0.08  # the longest lunge: this share of the hips' range, plus this many leg lengths
_NECK_REACH = 0.6  # of the distance from the pelvis to the head: how far the neck can move the head
_HIP_RANGE = (0.3, 0.8)  # in leg lengths: bounds on the hips' range
_PAST_THE_HEAD = (-0.1, 0.4)  # in leg lengths past the nose: a strike that ends behind the nose is hard to see
_FLINCH_SIZE, _FLINCH_GAIN = 0.15, 1.6  # a lunge of size s leg lengths is scaled by 1 + gain * exp(-s / size)
_RECOIL_NOD = np.radians(45)  # the most that a head tips up as it recoils
_SNAP, _SNAP_SECONDS = 0.7, 0.11  # an unsharp mask in time, which adds anticipation and overshoot
_SHIFT = (0.3, 0.85)  # the pelvis's share of a lunge, in an upright body and in a level one
_TALL = 1.4  # in leg lengths: a body whose head is this far above the pelvis counts as upright
_MOST_SHIFT, _DROP = 0.5, 0.6  # the pelvis shifts by up to this share of its range, and drops by this times shift²
_CROUCHED = (0.7, 0.95)  # of its standing height: a crouched body drops no further
_STEPPING = (0.03, 0.08)  # in leg lengths: the feet's standard deviation, from standing to stepping
_DOMINANCE = 4  # moves are averaged with weights of length to this power, so the largest dominates
_MASS_SECONDS = 0.035  # smooths the lunge, since a head has more inertia than a hand
_STANDING = (0.55, 0.8)  # of its standing height: a lower body is not exaggerated, or it would go through the floor
_LIFTED = (0.15, 0.4)  # in leg lengths: a foot's lift, from a step to a gesture
_GOES_FORWARD = (-0.1, 0.1)  # a hand's forward move, from a wind-up to a strike


@dataclass(frozen=True, eq=False)
class Effort(ByFrame):
    lunge: Array  # (frames, 3): the head's move from its usual place, in the target's ground frame
    shift: Array  # (frames, 3): the pelvis's share of the lunge
    nod: Array  # (frames, 3): the head's rotation vector as it recoils
    weight: Array  # (frames,): the weight of the head's lunge goal


@once
def exaggerations(mapping: Mapping, pairs: Sequence[Pair], overall: float) -> tuple[Array, Array]:
    """The exaggeration of each link, and of each chain."""
    amounts = {pair.target: pair.exaggeration for pair in reversed(pairs)}
    links = [amounts.get(link.owner, 1.0) for link in mapping.links]
    # A chain takes the exaggeration of its pair that is farthest from 1.
    chains = [
        max((amounts[pair.target] for pair in chain.pairs), key=lambda k: abs(np.log(k))) for chain in mapping.chains
    ]
    return overall * np.array(links, np.float32), overall * np.array(chains, np.float32)


def exaggerated(
    mapping: Mapping, poses: LimbPoses, neutral: LimbPoses, action: Action, pairs: Sequence[Pair], overall: float
) -> LimbPoses:
    """The source's poses, with their departures from the `neutral` one scaled. Steps keep their size."""
    links, chains = exaggerations(mapping, pairs, overall)
    if overall == 1 and (links == 1).all():
        return poses
    stands = ramp(action.heights[:, :1], _STANDING) * ramp(poses.tilts[:, :, 2, 2], (0, 0.5))
    free = np.repeat(stands, len(chains) + 1, axis=1)  # the last column is for links in no chain
    lifts = (poses.tips[:, mapping.legs, 2] - neutral.tips[:, mapping.legs, 2]) / mapping.source.leg_length
    free[:, mapping.legs] *= ramp(lifts, _LIFTED) * (1 - action.stepping[:, None])

    def turned(rotations: Array, usual: Array, extras: Array) -> Array:
        gaps = rot.to_vector(rot.compose(rotations, rot.inverse(usual)))
        extras = extras * (1 - ramp(rot.length(gaps), (np.pi / 2, np.pi)))  # the axis flips at a half turn
        return rot.compose(rot.from_vector(gaps * extras[..., None]), rotations)

    moves = poses.trunk - neutral.trunk
    trunk = poses.trunk + (overall - 1) * stands[..., None] * (moves - moves[:, :1] * UP)
    spans = poses.spans + ((chains - 1) * free[:, :-1])[..., None] * (poses.spans - neutral.spans)
    rotations = turned(
        poses.rotations, neutral.rotations, (links - 1) * free[:, [link.chain for link in mapping.links]]
    )
    tilts = turned(poses.tilts, neutral.tilts, (overall - 1) * stands * mapping.trunk_likeness)
    # A foot on the floor stays where it is, however the hips sway over it.
    bases = (
        poses.bases
        + (trunk - poses.trunk)[:, :1] * (np.arange(len(chains))[:, None] != mapping.legs).all(axis=1)[:, None]
    )
    return replace(poses, rotations=rotations, tilts=tilts, bases=bases, tips=bases + spans, trunk=trunk)


def _visibility(body: Anatomy, chain: Chain) -> float:
    """How well a strike by this chain shows: 1 for a limb that reaches well past the nose, or a midline chain."""
    if not body.sides[chain.joints[-1]]:
        return 1.0
    skeleton, head = body.skeleton, body.head.joint
    nose = (skeleton.heads[head] + np.vstack([body.probes[head], np.zeros(3)])) @ body.forward
    reach = skeleton.heads[chain.joints[0]] @ body.forward + chain.length(skeleton)
    return float(ramp((reach - nose.max()) / body.leg_length, _PAST_THE_HEAD))


@once
def _head_shares(
    mapping: Mapping, proportions: Proportions, pairs: Sequence[Pair], overall: float
) -> tuple[Array, Array, float]:
    """The shares of the source's moves that go to the target's head, between bodies that are wholly unlike.

    They are each limb's at all times, each limb's during a strike, and the head's.
    """
    source, target = mapping.source, mapping.target
    amounts, scale = exaggerations(mapping, pairs, overall)[1], target.leg_length / source.leg_length
    always = np.zeros(len(source.limbs), np.float32)
    in_blows = overall * np.array([limb.part.kind == PartKind.ARM for limb in source.limbs], np.float32)
    head = overall * bool(source.limbs)
    for number, chain in enumerate(mapping.chains):
        part, limb = target.part_with(chain.pairs[-1].target), limb_with(source, chain.pairs[-1].source)
        if limb >= 0:
            stands = part is not None and part.kind == PartKind.LEG
            delivered = (
                min(proportions.span_scales[number, 0] / scale, 1) * _visibility(target, chain.target) * (not stands)
            )
            in_blows[limb] *= amounts[number] / overall * (1 - delivered)
        elif part and part.kind == PartKind.HEAD:
            head *= amounts[number] / overall
    leading = {pair.target for pair in mapping.effort_pairs}
    for pair in pairs:
        if pair.target in leading and (limb := limb_with(source, pair.source)) >= 0:
            always[limb], in_blows[limb] = max(always[limb], overall * pair.exaggeration * pair.weight), 0
    return always, in_blows, head


@once
def _neck(body: Anatomy) -> tuple[float, float]:
    """The longest lunge, and how upright the body is, from 0 to 1."""
    pelvis, _, head = body.trunk_points(body.standing)[0]
    reach = _NECK_REACH * float(rot.length(head - pelvis)) + _MOST_SHIFT * _hip_range(body) * bool(body.legs)
    furthest = min(_FURTHEST * _hip_range(body) + _NECK * body.leg_length, reach)
    return furthest, float(np.clip((head - pelvis)[2] / (_TALL * body.leg_length), 0, 1))


def cast_effort(
    mapping: Mapping,
    proportions: Proportions,
    action: Action,
    pairs: Sequence[Pair],
    overall: float,
    fps: float,
    period: int,
) -> Effort:
    """Turn the source's strikes and flinches into a lunge of the target's head, with a weight shift of its pelvis.

    A hand's move goes to the head as far as the paired limb is short, hidden or standing. `overall` is the Exaggeration
    setting.
    """
    source, target, unlike = mapping.source, mapping.target, 1 - mapping.body_likeness
    always, in_blows, head = _head_shares(mapping, proportions, pairs, overall)
    if not (has_any(always) or (unlike and has_any(action.intensity))):
        still = np.zeros((len(action.tone), 3), np.float32)
        return Effort(still, still, still, np.zeros_like(action.tone))
    pelvis = action.departures[:, PELVIS, None]
    if not mapping.drives_pelvis:
        # If the hips and the stepping legs are all unpaired, the animator wants the body left to the examples.
        steps = (action.departures[:, TRUNK : TRUNK + len(source.legs)] - pelvis).std(axis=0)
        unlike *= 1 - float(ramp(rot.length(steps).max(initial=0), _STEPPING))
    # (frames, 1 + limbs): the head's share, then each limb's.
    shares = action.intensity[:, HEAD:] * np.concatenate([[head], in_blows], dtype=np.float32) * unlike
    shares[:, 1:] += always

    moves = action.departures[:, HEAD:].copy()
    hands = moves[:, 1:]
    hands -= pelvis
    # A person who stands side-on strikes across their hips. Redirect that forward, where a creature strikes.
    across = np.minimum(np.abs(hands[..., 1]), np.maximum(action.reaches - np.abs(hands[..., 0]), 0))
    hands[..., 0] += across * ramp(hands[..., 0], _GOES_FORWARD)
    hands *= np.where(always[:, None] > 0, _HEAD_FOR_PAIRED_HAND, _HEAD_FOR_HAND)
    hands[..., 0] *= lerp(_WIND_UP, 1, ramp(hands[..., 0], _GOES_FORWARD))
    hands += pelvis * LEVEL
    moves[:, 0, 2] = 0
    moves *= shares[..., None]
    leads = rot.length(moves) ** _DOMINANCE + 1e-12
    lunge = (leads[:, None] @ moves)[:, 0] / leads.sum(axis=1, keepdims=True)
    lunge = soften(lunge, _MASS_SECONDS * fps, period)
    lunge += _SNAP * (lunge - soften(lunge, _SNAP_SECONDS * fps, period))
    peaks = hold_and_ease(rot.length(lunge), _SNAP_SECONDS * 6 * fps, period) / overall
    lunge *= (1 + _FLINCH_GAIN * np.exp(-peaks / _FLINCH_SIZE))[:, None] * np.float32(target.leg_length)
    lunge = soft_limited(lunge, _neck(target)[0] * max([overall, *always.tolist()]))
    weight = np.minimum(2 * shares.max(axis=1), 1) * action.tone
    nod = _RECOIL_NOD * np.tanh(np.minimum(lunge[:, :1], 0) / (_FLINCH_SIZE * 2 * target.leg_length)) * target.left
    lunge = (lunge @ body_axes(target) * action.tone[:, None]).astype(np.float32)
    return Effort(lunge, _weight_shift(mapping, lunge, action), nod.astype(np.float32), weight.astype(np.float32))


@once
def _hip_range(body: Anatomy) -> float:
    """How far the hips can move horizontally over planted feet. Straight legs allow little."""
    slack = [np.sqrt(max(leg.length**2 - body.heights[0] ** 2, 0)) for leg in body.hind]
    return float(np.clip(np.mean(slack or [body.leg_length]) / body.leg_length, *_HIP_RANGE) * body.leg_length)


def _weight_shift(mapping: Mapping, lunge: Array, action: Action) -> Array:
    """(frames, 3): the pelvis's share of the lunge. A level trunk cannot lean, so its pelvis moves more."""
    body = mapping.target
    along = (lunge @ body.forward)[:, None] * body.forward
    shift = along * lerp(_SHIFT[1], _SHIFT[0], _neck(body)[1]) + (lunge * LEVEL - along) * _SHIFT[0]
    shift = soft_limited(shift, _MOST_SHIFT * _hip_range(body)) * float(bool(body.legs))
    shift[:, 2] = -_DROP * rot.dot(shift, shift) / body.leg_length * ramp(action.heights[:, PELVIS], _CROUCHED)
    shift[:, 2] *= body.ride_height**4  # a low-slung body has no room to drop
    return shift.astype(np.float32)
