"""The terms that place the pelvis, the chest, the head and the animator's pins."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import LEVEL, UP, Anatomy, Anchor, PartKind
from ...anatomy.likeness import trunk_direction
from ...maths import rotation as rot
from ...maths.arrays import Array, has_any
from ...maths.filters import clamp, lerp, ramp, soften
from ...memo import once
from ...motion.root_track import flat, raised
from .. import weights
from ..terms.orientation import Orientation
from ..terms.points import Points
from ..terms.term import State, Term
from .body import Anchors
from .objective import Objective
from .pose import Pose

LIFT_SECONDS = 0.04
_EXAMPLE_HEIGHTS = np.array(
    [0, 0.5, 0.5], np.float32
)  # how far the pelvis, chest and head keep a lying example's heights
_CORE_LIFT = 0.85  # the trunk is lifted by this share of its depth in the floor. The solve does the rest
# In leg lengths.
_NECK_GIVE = 0.15  # how far a neck can bend to keep the head out of the floor
_SLOPE = 0.02  # a rise of the ground from the pelvis to the chest that gives the chest's height full weight
_SLIGHTEST = 0.02  # regularises the direction of a small lunge
_REACHING = (0, 0.1)  # the neck's share of a lunge over which the head's goal fades in
_MOST_LACKING = 1.5  # times the lunge: the most that is added where the posture moves the head the other way


def placed(objective: Objective, pose: Pose) -> tuple[Pose, list[Term]]:
    """The pose, shifted to its pelvis's goal, and the terms for the pelvis, the chest, the head and a belly."""
    body, goals, anatomy = objective.body, objective.cues.trunk, objective.body.anatomy
    follows = (objective.follow.posture * objective.cues.grounded)[:, None]
    wanted = (
        _points(objective, goals.height_weights * follows * (1 - objective.example_posture * _EXAMPLE_HEIGHTS))
        + objective.cues.shifts[:, None]
    )
    pose = body.shifted(pose, wanted[:, 0] - body.trunk.at(pose)[:, 0])
    carried, reached = _lunge(objective, pose)
    moves = carried + _lifts(objective, pose) * follows * UP
    if has_any(moves):
        pose, wanted = body.shifted(pose, moves), wanted + moves[:, None]
    heights, firmness = _heights(objective, pose, wanted[..., 2], follows)
    wanted[..., 2] = heights
    terms = _belly(objective, wanted[:, 0] - carried)
    if not (has_any(objective.cues.effort.weight) and has_any(shares := lunging(objective))):
        return pose, [Points(body.trunk, wanted, firmness), *terms]
    # The neck does the rest of the lunge, and the head keeps its orientation.
    head = body.trunk.cut([2])
    wanted[:, 2, :2], firmness[:, 2, :2] = (head.at(pose)[:, 0] + reached)[:, :2], shares[:, None] / weights.LUNGE
    wanted[:, 2, 2] += reached[:, 2]
    firmness[:, 2, 2] *= lerp(
        1, weights.HEAD / weights.LUNGING_HEAD, ramp(rot.length(reached) / anatomy.leg_length, _REACHING)
    )
    nods = rot.compose(
        rot.from_vector(objective.cues.effort.nod * shares[:, None])[:, None], pose.rotations[:, head.indices]
    )
    aim = np.repeat(shares[:, None, None] / np.float32(weights.AIM), 3, axis=2)
    return pose, [Points(body.trunk, wanted, firmness), Orientation(head.indices, nods, rot.IDENTITY, aim), *terms]


def _points(objective: Objective, posture_weights: Array) -> Array:
    """(frames, 3, 3): goals for the pelvis, chest and head. They are the matched points, moved as the source's are."""
    goals, follow, matched, mapping = objective.cues.trunk, objective.follow, objective.matched, objective.mapping
    floor, shown = np.float32(objective.body.library.floor), objective.body.trunk.at(matched.pose)
    shares = lerp(follow.body * mapping.drives_pelvis, follow.posture, objective.proportions.body_likeness)
    shares = np.maximum(shares, goals.posture_weights[:, 0] * follow.posture)
    gaps = goals.points[:, 0] + floor * UP - shown[:, 0]
    axes = LEVEL + UP * np.minimum(matched.upright, objective.on_floor)[:, None]
    wanted = shown + (objective.interpolate(gaps) * shares[:, None] * axes)[:, None]
    heights = shown[..., 2] + objective.interpolate(goals.heights + floor - shown[..., 2])
    # A jump and a climb are root motion, so they apply fully at any Follow Source.
    jump = np.maximum(objective.cues.support.air * objective.proportions.jump_scale - matched.air, 0) * (1 - shares)
    climb = lerp(goals.climb, gaps[:, 2], shares * (not objective.body.library.has_examples)) * (1 - objective.on_floor)
    wanted[..., 2] = lerp(wanted[..., 2] + jump[:, None], heights, posture_weights)
    wanted[..., 2] += (climb + objective.ground)[:, None] + objective.feet.under_trunk
    return wanted


def _lifts(objective: Objective, pose: Pose) -> Array:
    """(frames, 1): how far to lift the body so that a stout trunk, or a big head in a flip, clears the floor."""
    body, goals = objective.body, objective.cues.trunk
    if not has_any(goals.posture_weights[:, 0]):
        return np.zeros((len(pose), 1), np.float32)
    depths = objective.surface.depths(State(body, pose, pose.offsets))
    is_head = body.skinned == body.trunk.indices[2]
    neck = is_head * (depths - _NECK_GIVE * body.anatomy.leg_length) * goals.tumbling[:, None]
    depths = np.column_stack([_CORE_LIFT * depths[:, body.core], neck]).max(axis=1, initial=0)
    return (soften(depths, LIFT_SECONDS * objective.fps) * goals.posture_weights[:, 0] * objective.on_floor)[:, None]


@once
def _uprightness(anatomy: Anatomy) -> float:
    return float(trunk_direction(anatomy)[2]) ** 2


def _heights(objective: Objective, pose: Pose, wanted: Array, follows: Array) -> tuple[Array, Array]:
    """The height goals (frames, 3) of the pelvis, chest and head, and the weights of their points (frames, 3, 3)."""
    body, goals, anatomy, mapping = objective.body, objective.cues.trunk, objective.body.anatomy, objective.mapping
    # An upright trunk that copies the source's rotations needs no height goals, and nor does one in a flip. A level one
    # does, so that a neck of another length still brings the head to the ground.
    is_upright, now = max(_uprightness(anatomy), mapping.sameness), body.trunk.at(pose)[..., 2]
    aimed = np.maximum.accumulate(objective.source_trust[:, body.trunk.indices[1:]], axis=1)
    aimed[:, 0] *= lerp(1, goals.bent, mapping.has_forelegs * (1 - mapping.sameness))
    kept = np.maximum(aimed * [mapping.trunk_likeness, is_upright], goals.tumbling[:, None])
    heights = wanted.copy()
    heights[:, 1:] = lerp(wanted[:, 1:], now[:, 1:], kept)

    slopes = objective.feet.under_trunk[:, 1:] - objective.feet.under_trunk[:, :1]
    sloping = np.minimum(np.abs(slopes) / (_SLOPE * anatomy.leg_length), 1)
    height_weights = np.maximum(goals.height_weights[:, 1:] * follows * (1 - kept * is_upright), sloping)
    firmness = np.zeros((len(pose), 3, 3), np.float32)
    firmness[:, 0] = 1 / weights.PELVIS
    firmness[:, 2, 2] = height_weights[:, 1] / weights.HEAD * bool(anatomy.all(PartKind.HEAD))
    # In the target's gait the chest is held like the pelvis, or the front legs' swing would lift it.
    heights[:, 1] = lerp(heights[:, 1], now[:, 1], objective.cues.gait_weight * (1 - sloping[:, 0]))
    firmness[:, 1, 2] = lerp(
        height_weights[:, 0] / weights.CHEST, 1 / weights.CARRIED_CHEST, objective.cues.gait_weight
    )
    firmness[..., 2] *= 1 - objective.slack[:, None] ** 2
    return heights, firmness


def _belly(objective: Objective, pelvis: Array) -> list[Term]:
    """The term that keeps a legless body's belly in place on the floor while the rest of it rears or strikes."""
    body, matched = objective.body, objective.matched.pose
    if not len(joints := body.skinned[body.belly]):
        return []
    anchors = Anchors(joints, np.zeros((len(joints), 3), np.float32))
    wanted = anchors.at(matched) + (pelvis - body.trunk.at(matched)[:, 0])[:, None] * LEVEL
    risen = (
        objective.ground
        + objective.cues.support.air * objective.proportions.jump_scale
        + objective.feet.under_trunk[:, 0]
    )
    wanted[..., 2] = np.minimum(wanted[..., 2], anchors.at(body.stance)[..., 2]) + risen[:, None]
    holds = objective.on_floor * objective.follow.posture * (1 - objective.slack) / np.sqrt(len(joints))
    tolerances = np.array([weights.BELLY, weights.BELLY, weights.BELLY_HEIGHT], np.float32)
    return [Points(anchors, wanted, np.broadcast_to(holds[:, None, None] / tolerances, wanted.shape))]


def _lunge(objective: Objective, pose: Pose) -> tuple[Array, Array]:
    """The part of the lunge that the pose does not yet have, as the pelvis's share and the neck's, each (frames, 3)."""
    body, effort, length = objective.body, objective.cues.effort, objective.body.anatomy.leg_length
    if not has_any(effort.weight):
        return (np.zeros((len(pose), 3), np.float32),) * 2
    share = objective.follow.posture[:, None] * (1 - objective.example_posture)
    delivered = (body.trunk.at(pose) - body.trunk.at(objective.matched.pose))[:, 2] * LEVEL
    sizes = rot.dot(effort.lunge, effort.lunge) + (_SLIGHTEST * length) ** 2
    lacking = share * clamp(1 - rot.dot(delivered, effort.lunge) / sizes, 0, _MOST_LACKING)[:, None]
    return lacking * effort.shift, lacking * (effort.lunge - effort.shift * LEVEL)


def lunging(objective: Objective) -> Array:
    """(frames,): the weight of the head's lunge goal."""
    effort, anatomy = objective.cues.effort, objective.body.anatomy
    reach = rot.length((effort.lunge - effort.shift) * LEVEL) / anatomy.leg_length
    return effort.weight * objective.follow.posture * ramp(reach, _REACHING) * bool(anatomy.all(PartKind.HEAD))


def pins(objective: Objective, pose: Pose) -> list[Term]:
    terms: list[Term] = []
    for pin in (pin for pin in objective.cues.pins if pin.weights.any()):
        anchors = objective.body.anchors([Anchor(pin.joint, np.array(pin.offset, np.float32))])
        points, shares = anchors.at(pose), pin.weights[:, None, None]
        wanted = raised(objective.cues.root.to_local(flat(pin.points)), pin.points[:, 2] - objective.floor_offset)[
            :, None
        ]
        firmness = np.repeat(shares * shares if pin.is_look_at else pin.takeover[:, None, None], 3, axis=2)
        if pin.is_look_at:
            rotations = pose.rotations[:, anchors.indices]
            swings = rot.vector_between(rotations @ objective.body.anatomy.forward, wanted - points) * shares
            looking = rot.from_vector(swings) @ rotations
            terms.append(Orientation(anchors.indices, looking, rot.IDENTITY, firmness / weights.LOOK))
        else:
            terms.append(Points(anchors, lerp(points, wanted, shares), firmness / weights.PIN))
    return terms
