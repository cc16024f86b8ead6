"""Effort keeps its size against the body. What a paired limb cannot deliver goes to the trunk and the head."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import LEVEL, UP, Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame
from ...maths.filters import lasting, lerp, ramp, soften
from ...motion.action import HEAD, PELVIS, TRUNK, Action, body_axes
from ...settings import Pair
from ..correspondence.links import Chain
from ..correspondence.mapping import LimbPoses, Mapping, limb_with
from ..correspondence.proportions import Proportions
from .locking import limited

# Of a hand's move ahead, aside and up: the head's that stands for it. A head has a body to drag along.
_AS_A_HEAD = np.array([0.9, 0.45, 0.3], np.float32)
_AS_ASKED = np.array([0.9, 0.8, 0.6], np.float32)  # the same where the two are paired
_WIND_UP = 0.55  # of that, backward
_FURTHEST, _NECK = 0.55, 0.08  # of the hips' play and of a leg's length: a lunge is whole up to their sum
_SWINGS = 0.6  # of the way from the pelvis to the head: how far a neck can take it
_PLAY = (0.3, 0.8)  # in leg lengths
_PAST_THE_HEAD = (-0.1, 0.4)  # in leg lengths: a blow that ends behind the creature's own nose does not read
_SLIGHT, _MAGNIFIED = 0.15, 1.6  # a flinch of much less than this, in leg lengths, gains so many times its size
_THROWN_UP = np.radians(45)
_SNAP, _SNAP_SECONDS = 0.7, 0.11  # a lunge draws back first, and goes a little too far
_SHIFT = (0.3, 0.85)  # of a lunge: the pelvis's share in a body that can lean, and in one that lies along it
_TALL = 1.4  # in leg lengths: a head this far above the pelvis can lean all the way
_LEANS, _SINKS = 0.5, 0.6  # of its play: how far a pelvis shifts. And how it drops, so that the feet can stay
_CROUCHED = (0.7, 0.95)  # of its height: a body that is this low has dropped already
_BUSY = (0.03, 0.08)  # in leg lengths
_LEADS = 4  # the hand that goes furthest leads, by this power
_MASS_SECONDS = 0.035
_STANDING = (0.55, 0.8)  # of its height: a body that is down is not exaggerated, or it would go through the floor
_LIFTED = (0.15, 0.4)  # in leg lengths: from here a foot is a gesture, and no step


@dataclass(frozen=True, eq=False)
class Effort(ByFrame):
    lunge: Array  # (frames, 3): the head's move from its usual place, in the target's ground frame
    shift: Array  # (frames, 3): the pelvis's part in that
    nod: Array  # (frames, 3): the rotation vector of a head that is thrown up as it goes back
    weight: Array  # (frames,): how far the head is held to that


def exaggerations(mapping: Mapping, pairs: Sequence[Pair], overall: float) -> tuple[Array, Array]:
    """The exaggeration of each link, and of each chain."""
    amounts = {pair.target: pair.exaggeration for pair in reversed(pairs)}
    links = [amounts.get(link.owner, 1.0) for link in mapping.links]
    # One pair of a chain is enough to scale its tip.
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
        extras = extras * (1 - ramp(rot.length(gaps), (np.pi / 2, np.pi)))  # the way round flips at a half turn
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


def _seen(body: Anatomy, chain: Chain) -> float:
    """1 for a limb that reaches well past the head. A tail or a trunk is seen wherever it is."""
    if not body.sides[chain.joints[-1]]:
        return 1.0
    skeleton, head = body.skeleton, body.head.joint
    nose = (skeleton.heads[head] + np.vstack([body.probes[head], np.zeros(3)])) @ body.forward
    reach = skeleton.heads[chain.joints[0]] @ body.forward + chain.length(skeleton)
    return float(ramp((reach - nose.max()) / body.leg_length, _PAST_THE_HEAD))


def cast_effort(
    mapping: Mapping,
    proportions: Proportions,
    action: Action,
    pairs: Sequence[Pair],
    overall: float,
    fps: float,
    period: int,
) -> Effort:
    source, target = mapping.source, mapping.target
    amounts = exaggerations(mapping, pairs, overall)[1]
    scale, unlike = target.leg_length / source.leg_length, 1 - mapping.body_likeness
    # An animator who leaves the hips and some busy legs unpaired wants the body to stay as its examples have it.
    steps = (action.moves[:, TRUNK : TRUNK + len(source.legs)] - action.moves[:, [PELVIS]]).std(axis=0)
    unlike *= 1 if mapping.leads_pelvis else 1 - float(ramp(rot.length(steps).max(initial=0), _BUSY))
    # For each of the source's limbs: the share of its move that the head plays, always and in a blow.
    always = np.zeros(len(source.limbs), np.float32)
    in_blows = overall * unlike * np.array([limb.part.kind == "arm" for limb in source.limbs], np.float32)
    head = overall * unlike * bool(source.limbs)
    for number, chain in enumerate(mapping.chains):
        part, limb = target.part_with(chain.pairs[-1].target), limb_with(source, chain.pairs[-1].source)
        if limb >= 0:
            stands = part is not None and part.kind == "leg"
            delivered = min(proportions.span_scales[number, 0] / scale, 1) * _seen(target, chain.target) * (not stands)
            in_blows[limb] *= amounts[number] / overall * (1 - delivered)
        elif part and part.kind == "head":
            head *= amounts[number] / overall
    leading = {pair.target for pair in mapping.leads}
    for pair in pairs:
        if pair.target in leading and (limb := limb_with(source, pair.source)) >= 0:
            always[limb], in_blows[limb] = max(always[limb], overall * pair.exaggeration * pair.weight), 0

    hands = action.moves[:, TRUNK:] - action.moves[:, [PELVIS]]
    # One who stands side-on strikes across their hips. A creature strikes the way that it faces.
    across = np.minimum(np.abs(hands[..., 1]), np.maximum(action.reaches - np.abs(hands[..., 0]), 0))
    hands[..., 0] += across * ramp(hands[..., 0], (-0.1, 0.1))
    hands *= np.where(always[:, None] > 0, _AS_ASKED, _AS_A_HEAD)
    hands[..., 0] *= lerp(_WIND_UP, 1, ramp(hands[..., 0], (-0.1, 0.1)))
    hands = (hands + action.moves[:, [PELVIS]] * LEVEL) * (always + in_blows * action.vigour[:, TRUNK:])[..., None]
    moves = np.concatenate([head * action.vigour[:, [HEAD], None] * action.moves[:, [HEAD]] * LEVEL, hands], axis=1)
    leads = rot.length(moves) ** _LEADS + 1e-12
    lunge = (moves * (leads / leads.sum(axis=1, keepdims=True))[..., None]).sum(axis=1)
    lunge = soften(lunge, _MASS_SECONDS * fps, period)
    lunge += _SNAP * (lunge - soften(lunge, _SNAP_SECONDS * fps, period))
    peaks = lasting(rot.length(lunge), _SNAP_SECONDS * 6 * fps, period) / overall
    lunge *= (1 + _MAGNIFIED * np.exp(-peaks / _SLIGHT))[:, None] * np.float32(scale * source.leg_length)
    pelvis, _, skull = target.trunk_points(target.standing)[0]
    reach = _SWINGS * float(rot.length(skull - pelvis)) + _LEANS * _play(target) * bool(target.legs)
    furthest = min(_FURTHEST * _play(target) + _NECK * target.leg_length, reach)
    lunge = limited(lunge, furthest * max([overall, *always]))
    shares = np.column_stack([head * action.vigour[:, HEAD], always + in_blows * action.vigour[:, TRUNK:]])
    weight = np.minimum(2 * shares.max(axis=1), 1) * action.tone
    nod = _THROWN_UP * np.tanh(np.minimum(lunge[:, :1], 0) / (_SLIGHT * 2 * target.leg_length)) * target.left
    lunge = (lunge @ body_axes(target) * action.tone[:, None]).astype(np.float32)
    return Effort(lunge, _weight_shift(mapping, lunge, action), nod.astype(np.float32), weight.astype(np.float32))


def _play(body: Anatomy) -> float:
    """How far the hips can move over feet that stay. Straight legs have little to give."""
    slack = [np.sqrt(max(leg.length**2 - body.heights[0] ** 2, 0)) for leg in body.hind]
    return float(np.clip(np.mean(slack or [body.leg_length]) / body.leg_length, *_PLAY) * body.leg_length)


def _weight_shift(mapping: Mapping, lunge: Array, action: Action) -> Array:
    """A trunk cannot stretch, so the pelvis goes along with a head that cannot swing out."""
    body = mapping.target
    pelvis, _, head = body.trunk_points(body.standing)[0]
    swings = np.clip((head - pelvis)[2] / (_TALL * body.leg_length), 0, 1)
    along = (lunge @ body.forward)[:, None] * body.forward
    shift = along * lerp(_SHIFT[1], _SHIFT[0], swings) + (lunge * LEVEL - along) * _SHIFT[0]
    shift = limited(shift, _LEANS * _play(body)) * float(bool(body.legs))
    shift[:, 2] = -_SINKS * rot.dot(shift, shift) / body.leg_length * ramp(action.heights[:, PELVIS], _CROUCHED)
    shift[:, 2] *= body.ride_height**4  # a body that hangs between its legs has no height to lose
    return shift.astype(np.float32)
