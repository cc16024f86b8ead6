"""The terms that place the tips of limbs, and keep feet flat."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import UP
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, ramp, smoothstep, soften
from .. import weights
from ..correspondence.mapping import Mapping
from ..terms.orientation import Orientation
from ..terms.tips import Tips
from .body import Anchors, PosableBody
from .objective import Objective
from .pose import Pose
from .trunk_terms import LIFT_SECONDS, lunging

_OFF_LINE = (0.08, 0.2)  # radians off the source's line, over which a hand's correction fades in
# In leg lengths.
_STRIKE_REACH = (0.08, 0.2)  # the hand's reach over which a foot that it drives leaves the floor
_STRIKE_HEIGHT = 0.4  # such a foot rises as far as it reaches out, up to this
_SUPPORTING = 0.6  # a foot's reach is reduced by this share of the other's, since it must bear the weight
_FOOT = 0.5  # of a leg: a longer last part is a shin, and is not kept flat


def tips(objective: Objective, pose: Pose, offsets: Array) -> Tips:
    """The term for the tips of all limbs and paired chains: a place on the ground, blended with a span from the base.

    `offsets` (frames, tips, 3) is how far the pairs' rotation offsets have moved each tip.
    """
    body, mapping, feet, limbs = objective.body, objective.mapping, objective.feet, objective.body.anatomy.limbs
    anchors, bases, columns = tip_anchors(body, mapping)
    count, extra = len(pose), len(bases) - len(limbs)
    spans = anchors.at(pose) - pose.points[:, bases]
    placed = objective.follow.chains * (1 - objective.proportions.likeness) * [chain.bends for chain in mapping.chains]
    placed *= 1 - objective.example_posture
    gaps = (
        objective.interpolate(objective.cues.limbs.spans + offsets[:, columns] - spans[:, columns]) * placed[..., None]
    )
    tolerances = [
        weights.FREE_TIP if mapping.target.sides[chain.target.joints[-1]] else weights.SPINE_TIP
        for chain in mapping.chains
    ]
    firmness = np.zeros((count, len(bases)), np.float32)
    firmness[:, columns] = smoothstep(3 * placed) / np.array(tolerances)
    # In a lunge the head has a separate goal.
    head, is_midline = body.trunk.indices[2], body.anatomy.sides[np.array(body.tree.joints)[anchors.indices]] == 0
    on_neck = body.carries[anchors.indices, head] | (body.carries[head, anchors.indices] & is_midline)
    firmness[:, on_neck] *= 1 - lunging(objective)[:, None]
    # A tail's tip must not drag the belly that the body lies on.
    firmness[:, body.carries[anchors.indices][:, body.skinned[body.belly]].any(axis=1) & (bases != body.hips)] = 0
    # A similar arm already copies the source's rotations. Only keep its hand in the source's direction.
    arms = [n for limb, n in mapping.chain_of_limb.items() if limb >= len(body.anatomy.legs)]
    kept = (objective.follow.chains * objective.proportions.likeness)[:, arms] / weights.LIKE_TIP
    firmness[:, columns[arms]] = np.maximum(firmness[:, columns[arms]], kept)
    in_line = rot.unit(objective.cues.limbs.spans + offsets[:, columns]) * rot.length(spans[:, columns])[..., None]
    off_line = objective.interpolate(in_line - spans[:, columns])[:, arms]
    shares = ramp(rot.length(off_line) / rot.length(in_line[:, arms]).clip(1e-12), _OFF_LINE) * kept * weights.LIKE_TIP
    gaps[:, arms] += off_line * shares[..., None] * (weights.ROBOT_IN_LINE if body.is_robot else 1)
    spans[:, columns] += gaps
    standing = objective.on_floor * (1 - objective.cues.trunk.rolled)
    near = np.pad(feet.near * standing[:, None] * (1 - objective.example_posture), ((0, 0), (0, extra)))
    spans, near = _with_foot_strikes(objective, spans, near)
    surfaces = feet.levels + body.library.floor + body.library.sole_floors
    places = np.pad(feet.tips + surfaces[..., None] * UP, ((0, 0), (0, extra), (0, 0)))
    on_ground = np.pad(1 / lerp(weights.SWINGING, weights.PLANTED, feet.planted), ((0, 0), (0, extra)))
    # A limb in the air with no span goal gets no weight.
    free = (1 - near) * np.minimum(firmness * weights.FREE_TIP, 1)
    shares = np.where(firmness > 0, near / np.maximum(near + free, 1e-6), 1)
    firmness = lerp(firmness, on_ground, near**2)
    for pin in (pin for pin in objective.cues.pins if not pin.is_look_at):
        pinned = body.tree.indices[pin.joint]
        firmness *= 1 - pin.takeover[:, None] * (body.carries[anchors.indices, pinned] & body.carries[pinned, bases])
    places, shares, firmness = (values.astype(np.float32) for values in (places, shares, firmness))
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
        is_lowered = trunk.posture_weights[:, :1] * (trunk.posture[:, :1] < 1)
        free = (
            ramp(np.maximum(out, up - _STRIKE_REACH[0]), _STRIKE_REACH)
            * (1 - objective.feet.driven[:, legs])
            * (1 - is_lowered)
        )
        free = soften(free, LIFT_SECONDS * objective.fps)
        near[:, legs] *= 1 - free
        arcs = _STRIKE_HEIGHT * np.tanh(out / _STRIKE_HEIGHT) * np.clip(1 - up / (2 * _STRIKE_HEIGHT), 0, 1)
        spans[:, legs, 2] += length * arcs * free
    return spans, near


def flat_feet(objective: Objective, pose: Pose, standing: Pose, tips: Tips) -> Orientation:
    """The term that keeps each foot's angle to the floor, however the body leans. `standing` is the untilted pose."""
    body, anatomy = objective.body, objective.body.anatomy
    legs = [
        n
        for n, leg in enumerate(anatomy.limbs)
        if objective.feet.near[:, n].any()
        and leg.end != leg.joints[min(1, len(leg.joints) - 1)]
        and anatomy.skeleton.length_of(leg.joints[: leg.joints.index(leg.end) + 1]) > _FOOT * leg.length
    ]
    ends, turned = body.ends[legs], np.zeros((len(pose), len(body.tree.joints)), np.float32)
    turned[:, body.tree.indices[[link.target for link in objective.mapping.links]]] = objective.follow.links
    in_limb = body.carries[ends] * (anatomy.sides[list(body.tree.joints)] != 0)
    shares = (turned[:, None] * in_limb).max(axis=2, initial=0)
    wanted = rot.mix(standing.rotations[:, ends], pose.rotations[:, ends], shares)
    # A foot that copies the source's rotation already keeps its heading, and needs no twist.
    turns = objective.feet.slopes[:, legs] + (objective.feet.twists[:, legs] * (1 - shares))[..., None] * UP
    wanted = rot.compose(rot.from_vector(turns), wanted)
    firmness = np.minimum(tips.weights[:, legs] * weights.SWINGING, 1) * tips.near[:, legs]
    tolerances = np.array([weights.FOOT_PITCH, weights.FOOT_ROLL, weights.FOOT_PITCH], np.float32)
    axes = np.stack([anatomy.left, anatomy.forward, UP])
    return Orientation(ends, wanted, axes, firmness[..., None] / tolerances)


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
