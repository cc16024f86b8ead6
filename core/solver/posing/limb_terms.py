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

_ASTRAY = (0.08, 0.2)  # radians: up to the first, a hand is left where its bones put it
# In leg lengths.
_THROWN = (0.08, 0.2)  # a foot that a hand moves starts to leave the floor at the first, and is free at the second
_STRIKE_HEIGHT = 0.4  # it then rises as far as it goes out, up to this
_SUPPORTING = 0.6  # of the other hand's throw: that foot has the body to carry
_FOOT = 0.5  # of a leg: a longer last part is a shin, and is not kept flat


def tips(goal: Objective, pose: Pose, offsets: Array) -> Tips:
    """`offsets` (frames, tips, 3) is how far the pairs' rotation offsets have moved each."""
    body, mapping, feet, limbs = goal.body, goal.mapping, goal.feet, goal.body.anatomy.limbs
    anchors, bases, columns = tip_anchors(body, mapping)
    count, extra = len(pose), len(bases) - len(limbs)
    spans = anchors.at(pose) - pose.points[:, bases]
    placed = goal.follow.chains * (1 - goal.proportions.likeness) * [chain.bends for chain in mapping.chains]
    placed *= 1 - goal.as_shown
    gaps = goal.spread(goal.cues.limbs.spans + offsets[:, columns] - spans[:, columns]) * placed[..., None]
    tolerances = [
        weights.FREE_TIP if mapping.target.sides[chain.target.joints[-1]] else weights.SPINE_TIP
        for chain in mapping.chains
    ]
    firmness = np.zeros((count, len(bases)), np.float32)
    firmness[:, columns] = smoothstep(3 * placed) / np.array(tolerances)
    # In a lunge the head has a goal of its own.
    head, is_midline = body.trunk.indices[2], body.anatomy.sides[np.array(body.tree.joints)[anchors.indices]] == 0
    on_neck = body.carries[anchors.indices, head] | (body.carries[head, anchors.indices] & is_midline)
    firmness[:, on_neck] *= 1 - lunging(goal)[:, None]
    # Nor is a belly dragged about by the tip of a tail.
    firmness[:, body.carries[anchors.indices][:, body.fleshy[body.belly]].any(axis=1) & (bases != body.hips)] = 0
    # A like arm has its shape already. Its hand stays in line with the source's, whatever its elbow must do.
    arms = [n for limb, n in mapping.chain_of_limb.items() if limb >= len(body.anatomy.legs)]
    kept = (goal.follow.chains * goal.proportions.likeness)[:, arms] / weights.LIKE_TIP
    firmness[:, columns[arms]] = np.maximum(firmness[:, columns[arms]], kept)
    in_line = rot.unit(goal.cues.limbs.spans + offsets[:, columns]) * rot.length(spans[:, columns])[..., None]
    astray = goal.spread(in_line - spans[:, columns])[:, arms]
    shares = ramp(rot.length(astray) / rot.length(in_line[:, arms]).clip(1e-12), _ASTRAY) * kept * weights.LIKE_TIP
    gaps[:, arms] += astray * shares[..., None] * (weights.ROBOT_IN_LINE if body.is_robot else 1)
    spans[:, columns] += gaps
    standing = goal.on_floor * (1 - goal.cues.trunk.rolled)
    near = np.pad(feet.near * standing[:, None] * (1 - goal.as_shown), ((0, 0), (0, extra)))
    spans, near = _thrown(goal, spans, near)
    surfaces = feet.levels + body.library.floor + body.library.sole_floors
    places = np.pad(feet.tips + surfaces[..., None] * UP, ((0, 0), (0, extra), (0, 0)))
    on_ground = np.pad(1 / lerp(weights.SWINGING, weights.PLANTED, feet.planted), ((0, 0), (0, extra)))
    # A limb with nothing to reach for in the air is simply let go.
    free = (1 - near) * np.minimum(firmness * weights.FREE_TIP, 1)
    shares = np.where(firmness > 0, near / np.maximum(near + free, 1e-6), 1)
    firmness = lerp(firmness, on_ground, near**2)
    for pin in (pin for pin in goal.cues.pins if not pin.looks):
        pinned = body.tree.indices[pin.joint]
        firmness *= 1 - pin.grip[:, None] * (body.carries[anchors.indices, pinned] & body.carries[pinned, bases])
    places, shares, firmness = (values.astype(np.float32) for values in (places, shares, firmness))
    return Tips(anchors, bases, places, spans, shares, firmness)


def _thrown(goal: Objective, spans: Array, near: Array) -> tuple[Array, Array]:
    """A foot that a hand moves stands until the hand lifts it or throws it out. While the body walks, it walks."""
    mapping, length, usual = goal.mapping, goal.body.anatomy.leg_length, goal.proportions.usual.spans
    spans, near = spans.copy(), near.copy()
    trunk, paired = goal.cues.trunk, mapping.chain_of_limb
    if legs := [leg for leg in paired if leg < len(mapping.target.legs) and paired[leg] not in mapping.legs]:
        chains = [paired[leg] for leg in legs]
        moves = goal.cues.limbs.spans - rot.rotate(trunk.tilts[:, None], usual)
        moves = moves[:, chains] * goal.follow.chains[:, chains, None] / length
        out, up = rot.length(moves[..., :2]), moves[..., 2]
        out = np.maximum(out - _SUPPORTING * (out.sum(axis=1, keepdims=True) - out), 0)
        out *= 1 - goal.cues.support.stepping[:, None]
        is_lowered = trunk.postured[:, :1] * (trunk.posture[:, :1] < 1)
        free = ramp(np.maximum(out, up - _THROWN[0]), _THROWN) * (1 - goal.feet.led[:, legs]) * (1 - is_lowered)
        free = soften(free, LIFT_SECONDS * goal.fps)
        near[:, legs] *= 1 - free
        arcs = _STRIKE_HEIGHT * np.tanh(out / _STRIKE_HEIGHT) * np.clip(1 - up / (2 * _STRIKE_HEIGHT), 0, 1)
        spans[:, legs, 2] += length * arcs * free
    return spans, near


def flat_feet(goal: Objective, pose: Pose, standing: Pose, tips: Tips) -> Orientation:
    """A foot keeps its angle to the floor, however the body above it leans. `standing` is the untilted pose."""
    body, anatomy = goal.body, goal.body.anatomy
    legs = [
        n
        for n, leg in enumerate(anatomy.limbs)
        if goal.feet.near[:, n].any()
        and leg.end != leg.joints[min(1, len(leg.joints) - 1)]
        and anatomy.skeleton.length_of(leg.joints[: leg.joints.index(leg.end) + 1]) > _FOOT * leg.length
    ]
    ends, turned = body.ends[legs], np.zeros((len(pose), len(body.tree.joints)), np.float32)
    turned[:, body.tree.indices[[link.target for link in goal.mapping.links]]] = goal.follow.links
    in_limb = body.carries[ends] * (anatomy.sides[list(body.tree.joints)] != 0)
    shares = (turned[:, None] * in_limb).max(axis=2, initial=0)
    wanted = rot.mix(standing.rotations[:, ends], pose.rotations[:, ends], shares)
    # The source's own foot already keeps its place as the body turns over it.
    turns = goal.feet.slopes[:, legs] + (goal.feet.twists[:, legs] * (1 - shares))[..., None] * UP
    wanted = rot.compose(rot.from_vector(turns), wanted)
    firmness = np.minimum(tips.weights[:, legs] * weights.SWINGING, 1) * tips.near[:, legs]
    tolerances = np.array([weights.FOOT_PITCH, weights.FOOT_ROLL, weights.FOOT_PITCH], np.float32)
    axes = np.stack([anatomy.left, anatomy.forward, UP])
    return Orientation(ends, wanted, axes, firmness[..., None] / tolerances)


def tip_anchors(body: PosableBody, mapping: Mapping) -> tuple[Anchors, Array, Array]:
    """The tips of the limbs and then of the other chains, the joints that they start at, and which is each chain's."""
    limbs = body.anatomy.limbs
    others = [chain.target for chain in mapping.chains if chain.target.limb < 0]
    anchors = body.anchors([*(limb.tip for limb in limbs), *(chain.tip for chain in others)])
    bases = body.tree.indices[[limb.joints[0] for limb in limbs] + [chain.joints[0] for chain in others]]
    columns = [
        chain.target.limb if chain.target.limb >= 0 else len(limbs) + others.index(chain.target)
        for chain in mapping.chains
    ]
    return anchors, bases, np.array(columns, int)
