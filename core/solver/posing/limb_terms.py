"""The terms that place the tips of limbs, and keep feet flat."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import UP
from ...maths import rotation as rot
from ...maths.arrays import Array, has_any
from ...maths.filters import clamp, lerp, ramp, smoothstep, soften
from ...memo import once
from .. import weights
from ..correspondence.mapping import Mapping
from ..terms.orientation import Orientation
from ..terms.tips import Tips
from .body import Anchors, PosableBody
from .objective import Objective, link_indices
from .pose import Pose
from .trunk_terms import LIFT_SECONDS, lunging

_OFF_LINE = (0.08, 0.2)  # radians off the source's line, over which a hand's correction fades in
# In leg lengths.
_STRIKE_REACH = (0.08, 0.2)  # the hand's reach over which a foot that it drives leaves the floor
_STRIKE_HEIGHT = 0.4  # such a foot rises as far as it reaches out, up to this
_SUPPORTING = 0.6  # a foot's reach is reduced by this share of the other's, since it must bear the weight
_FOOT = 0.5  # of a leg: a longer last part is a shin, and is not kept flat


@dataclass(frozen=True, eq=False)
class _TipRoles:
    bends: Array  # (chains,) bool
    tolerances: Array  # (chains,)
    on_neck: Array  # (tips,) bool
    over_belly: Array  # (tips,) bool: it hangs from a belly, which it must not drag over the floor
    arms: Array  # the chains that are the target's arms


@once
def _tip_roles(body: PosableBody, mapping: Mapping) -> _TipRoles:
    anchors, bases, _ = tip_anchors(body, mapping)
    head, is_midline = body.trunk.indices[2], body.anatomy.sides[np.array(body.tree.joints)[anchors.indices]] == 0
    is_sided = mapping.target.sides[[chain.target.joints[-1] for chain in mapping.chains]] != 0
    return _TipRoles(
        np.array([chain.bends for chain in mapping.chains], bool),
        np.where(is_sided, weights.FREE_TIP, weights.SPINE_TIP).astype(np.float32),
        body.carries[anchors.indices, head] | (body.carries[head, anchors.indices] & is_midline),
        body.carries[anchors.indices][:, body.skinned[body.belly]].any(axis=1) & (bases != body.hips),
        np.array([n for limb, n in mapping.chain_of_limb.items() if limb >= len(body.anatomy.legs)], int),
    )


def tips(objective: Objective, pose: Pose, offsets: Array) -> Tips:
    """The term for the tips of all limbs and paired chains: a place on the ground, blended with a span from the base.

    `offsets` (frames, tips, 3) is how far the pairs' rotation offsets have moved each tip.
    """
    body, mapping, feet, limbs = objective.body, objective.mapping, objective.feet, objective.body.anatomy.limbs
    anchors, bases, columns = tip_anchors(body, mapping)
    roles, spans = _tip_roles(body, mapping), anchors.at(pose) - pose.points[:, bases]
    posed, wanted = spans.take(columns, 1), objective.cues.limbs.spans + offsets.take(columns, 1)
    placed = objective.follow.chains * ((1 - objective.proportions.likeness) * roles.bends)
    placed *= 1 - objective.example_posture
    gaps = objective.interpolate(wanted - posed) * placed[..., None]
    firmness, near, on_ground = np.zeros((3, len(pose), len(bases)), np.float32)
    firmness[:, columns] = smoothstep(3 * placed) / roles.tolerances
    if has_any(objective.cues.effort.weight):  # in a lunge the head has a separate goal
        firmness *= 1 - lunging(objective)[:, None] * roles.on_neck
    firmness *= ~roles.over_belly
    if len(arms := roles.arms):
        # A similar arm already copies the source's rotations. Only keep its hand in the source's direction.
        kept = (objective.follow.chains * objective.proportions.likeness)[:, arms]
        firmness[:, columns[arms]] = np.maximum(firmness[:, columns[arms]], kept / weights.LIKE_TIP)
        reaches = rot.length(posed[:, arms])
        off_line = objective.interpolate(rot.unit(wanted[:, arms]) * reaches[..., None] - posed[:, arms])
        shares = ramp(rot.length(off_line) / np.maximum(reaches, 1e-12), _OFF_LINE) * kept
        gaps[:, arms] += off_line * shares[..., None] * (weights.ROBOT_IN_LINE if body.is_robot else 1)
    spans[:, columns] += gaps
    standing = objective.on_floor * (1 - objective.cues.trunk.rolled)
    near[:, : len(limbs)] = feet.near * standing[:, None] * (1 - objective.example_posture)
    spans, near = _with_foot_strikes(objective, spans, near)
    places = np.zeros(spans.shape, np.float32)
    places[:, : len(limbs)] = feet.tips
    places[:, : len(limbs), 2] += feet.levels + body.library.floor + body.library.sole_floors
    on_ground[:, : len(limbs)] = 1 / lerp(weights.SWINGING, weights.PLANTED, feet.planted)
    # A limb in the air with no span goal gets no weight.
    free = (1 - near) * np.minimum(firmness * weights.FREE_TIP, 1)
    shares = np.where(firmness > 0, near / np.maximum(near + free, 1e-6), 1)
    firmness = lerp(firmness, on_ground, near**2)
    for pin in (pin for pin in objective.cues.pins if not pin.is_look_at):
        pinned = body.tree.indices[pin.joint]
        firmness *= 1 - pin.takeover[:, None] * (body.carries[anchors.indices, pinned] & body.carries[pinned, bases])
    return Tips(anchors, bases, places, spans, shares, firmness)


def _with_foot_strikes(objective: Objective, spans: Array, near: Array) -> tuple[Array, Array]:
    """`spans` and `near`, with a foot that a hand drives lifted off the floor when the standing source reaches out."""
    mapping, length, usual = objective.mapping, objective.body.anatomy.leg_length, objective.proportions.usual.spans
    spans, near = spans.copy(), near.copy()
    trunk, paired = objective.cues.trunk, mapping.chain_of_limb
    if legs := [leg for leg in paired if leg < len(mapping.target.legs) and paired[leg] not in mapping.legs]:
        chains = [paired[leg] for leg in legs]
        moves = objective.cues.limbs.spans - rot.rotate(trunk.tilts[:, None], usual)
        moves = moves[:, chains] * objective.follow.chains[:, chains, None] / length
        out, up = rot.length(moves[..., :2]), moves[..., 2]
        out = np.maximum(out - _SUPPORTING * (out.sum(axis=1, keepdims=True) - out), 0)
        out *= 1 - objective.cues.support.stepping[:, None]
        if np.maximum(out, up - _STRIKE_REACH[0]).max() <= _STRIKE_REACH[0]:
            return spans, near
        is_lowered = trunk.posture_weights[:, :1] * (trunk.posture[:, :1] < 1)
        free = (
            ramp(np.maximum(out, up - _STRIKE_REACH[0]), _STRIKE_REACH)
            * (1 - objective.feet.driven[:, legs])
            * (1 - is_lowered)
        )
        free = soften(free, LIFT_SECONDS * objective.fps)
        near[:, legs] *= 1 - free
        arcs = _STRIKE_HEIGHT * np.tanh(out / _STRIKE_HEIGHT) * clamp(1 - up / (2 * _STRIKE_HEIGHT), 0, 1)
        spans[:, legs, 2] += length * arcs * free
    return spans, near


@once
def _flat_feet(body: PosableBody, mapping: Mapping, is_near: tuple[bool, ...]) -> tuple[Array, Array, Array]:
    """The limbs that come near the floor and have a foot, those feet, and (limbs, links) which links are theirs."""
    anatomy, linked = body.anatomy, link_indices(body, mapping)
    legs = [
        n
        for n, leg in enumerate(anatomy.limbs)
        if is_near[n]
        and leg.end != leg.joints[min(1, len(leg.joints) - 1)]
        and anatomy.skeleton.length_of(leg.joints[: leg.joints.index(leg.end) + 1]) > _FOOT * leg.length
    ]
    in_limb = body.carries[body.ends[legs]] & (anatomy.sides[list(body.tree.joints)] != 0)
    return np.array(legs, int), body.ends[legs], in_limb[:, linked]


def flat_feet(objective: Objective, pose: Pose, standing: Pose, tips: Tips) -> Orientation:
    """The term that keeps each foot's angle to the floor, however the body leans. `standing` is the untilted pose."""
    body, anatomy = objective.body, objective.body.anatomy
    legs, ends, links = _flat_feet(body, objective.mapping, tuple(objective.feet.near.any(axis=0).tolist()))
    shares = (objective.follow.links[:, None] * links).max(axis=2, initial=0)
    wanted = standing.of_joints(ends)[0]
    if has_any(shares):
        wanted = rot.mix(wanted, pose.of_joints(ends)[0], shares)
    # A foot that copies the source's rotation already keeps its heading, and needs no twist.
    turns = objective.feet.slopes[:, legs] + (objective.feet.twists[:, legs] * (1 - shares))[..., None] * UP
    wanted = rot.compose(rot.from_vector(turns), wanted)
    firmness = np.minimum(tips.weights[:, legs] * weights.SWINGING, 1) * tips.near[:, legs]
    tolerances = np.array([weights.FOOT_PITCH, weights.FOOT_ROLL, weights.FOOT_PITCH], np.float32)
    axes = np.array([anatomy.left, anatomy.forward, UP], np.float32)
    return Orientation(ends, wanted, axes, firmness[..., None] / tolerances)


@once
def tip_anchors(body: PosableBody, mapping: Mapping) -> tuple[Anchors, Array, Array]:
    """The tips of the limbs and then of the other chains, each one's base joint, and each chain's index among them."""
    limbs = body.anatomy.limbs
    others = [chain.target for chain in mapping.chains if chain.target.limb < 0]
    anchors = body.anchors([*(limb.tip for limb in limbs), *(chain.tip for chain in others)])
    bases = body.tree.indices[[limb.joints[0] for limb in limbs] + [chain.joints[0] for chain in others]]
    columns = [
        chain.target.limb if chain.target.limb >= 0 else len(limbs) + others.index(chain.target)
        for chain in mapping.chains
    ]
    return anchors, bases, np.array(columns, int)
