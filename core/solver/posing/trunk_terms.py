"""The terms that place the pelvis, the chest, the head and the animator's pins."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import LEVEL, UP, Anchor
from ...anatomy.likeness import trunk_direction
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, ramp, soften
from ...motion.root_track import flat, raised
from .. import weights
from ..terms.orientation import Orientation
from ..terms.points import Points
from ..terms.term import State, Term
from .body import Anchors
from .objective import Objective
from .pose import Pose

LIFT_SECONDS = 0.04
_SHOWN_HEIGHTS = np.array(
    [0, 0.5, 0.5], np.float32
)  # how far the chest and the head keep those of an example that lies
_CORE_LIFT = 0.85  # of its depth. The solve finds the rest, perhaps by propping the trunk up
# In leg lengths.
_NECK_GIVE = 0.15
_SLOPE = 0.02  # ground that is this much higher under the chest than under the pelvis sets its height
_SLIGHTEST = 0.02  # a smaller lunge has no direction
_REACHING = (0, 0.1)  # of the head on its neck


def placed(goal: Objective, pose: Pose) -> tuple[Pose, list[Term]]:
    """The pose, shifted to where its pelvis is wanted, and the terms."""
    body, goals, anatomy = goal.body, goal.cues.trunk, goal.body.anatomy
    follows = (goal.follow.posture * goal.cues.grounded)[:, None]
    wanted = _points(goal, goals.heeded * follows * (1 - goal.as_shown * _SHOWN_HEIGHTS)) + goal.cues.shifts[:, None]
    pose = body.shifted(pose, wanted[:, 0] - body.trunk.at(pose)[:, 0])
    carried, reached = _lunge(goal, pose)
    moves = carried + _lifts(goal, pose) * follows * UP
    pose, wanted = body.shifted(pose, moves), wanted + moves[:, None]
    heights, firmness = _heights(goal, pose, wanted[..., 2], follows)
    wanted[..., 2] = heights
    terms = _belly(goal, wanted[:, 0] - carried)
    if not (shares := lunging(goal)).any():
        return pose, [Points(body.trunk, wanted, firmness), *terms]
    # The head goes the rest of the way on its neck, and keeps its aim.
    head = body.trunk.cut([2])
    wanted[:, 2, :2], firmness[:, 2, :2] = (head.at(pose)[:, 0] + reached)[:, :2], shares[:, None] / weights.LUNGE
    wanted[:, 2, 2] += reached[:, 2]
    firmness[:, 2, 2] *= lerp(
        1, weights.HEAD / weights.LUNGING_HEAD, ramp(rot.length(reached) / anatomy.leg_length, _REACHING)
    )
    nods = rot.compose(
        rot.from_vector(goal.cues.effort.nod * shares[:, None])[:, None], pose.rotations[:, head.indices]
    )
    aim = np.repeat(shares[:, None, None] / np.float32(weights.AIM), 3, axis=2)
    return pose, [Points(body.trunk, wanted, firmness), Orientation(head.indices, nods, rot.IDENTITY, aim), *terms]


def _points(goal: Objective, postured: Array) -> Array:
    """(frames, 3, 3): the matched pelvis, chest and head, moved as the source's are."""
    goals, follow, matched, mapping = goal.cues.trunk, goal.follow, goal.matched, goal.mapping
    floor, shown = np.float32(goal.body.library.floor), goal.body.trunk.at(matched.pose)
    shares = lerp(follow.body * mapping.leads_pelvis, follow.posture, goal.proportions.body_likeness)
    shares = np.maximum(shares, goals.postured[:, 0] * follow.posture)
    gaps = goals.points[:, 0] + floor * UP - shown[:, 0]
    axes = LEVEL + UP * np.minimum(matched.upright, goal.on_floor)[:, None]
    wanted = shown + (goal.spread(gaps) * shares[:, None] * axes)[:, None]
    heights = shown[..., 2] + goal.spread(goals.heights + floor - shown[..., 2])
    # A jump and a climb are the root's, so they arrive whole however little the pose follows.
    jump = np.maximum(goal.cues.support.air * goal.proportions.rise - matched.air, 0) * (1 - shares)
    climb = lerp(goals.climb, gaps[:, 2], shares * (not goal.body.library.has_examples)) * (1 - goal.on_floor)
    wanted[..., 2] = lerp(wanted[..., 2] + jump[:, None], heights, postured)
    wanted[..., 2] += (climb + goal.ground)[:, None] + goal.feet.under_trunk
    return wanted


def _lifts(goal: Objective, pose: Pose) -> Array:
    """(frames, 1). A stout trunk cannot lie as low as a slim one, and a neck gives only so much to a big head."""
    body, goals = goal.body, goal.cues.trunk
    if not goals.postured[:, 0].any():
        return np.zeros((len(pose), 1), np.float32)
    depths = goal.surface.depths(State(body, pose, pose.offsets))
    is_head = np.isin(body.fleshy, body.trunk.indices[2:])
    neck = is_head * (depths - _NECK_GIVE * body.anatomy.leg_length) * goals.tumbling[:, None]
    depths = np.column_stack([_CORE_LIFT * depths[:, body.core], neck]).max(axis=1, initial=0)
    return (soften(depths, LIFT_SECONDS * goal.fps) * goals.postured[:, 0] * goal.on_floor)[:, None]


def _heights(goal: Objective, pose: Pose, wanted: Array, follows: Array) -> tuple[Array, Array]:
    """The heights (frames, 3) that are asked of the trunk, and how firmly its points are held (frames, 3, 3)."""
    body, goals, anatomy, mapping = goal.body, goal.cues.trunk, goal.body.anatomy, goal.mapping
    # An upright trunk that is turned as the source's is has its heights already, and so has one that goes over.
    # On a level one, a neck of another length must still bring the head to the ground.
    is_upright, now = max(float(trunk_direction(anatomy)[2]) ** 2, mapping.sameness), body.trunk.at(pose)[..., 2]
    aimed = np.maximum.accumulate(goal.aimed[:, body.trunk.indices[1:]], axis=1)
    aimed[:, 0] *= lerp(1, goals.bent, mapping.has_forelegs * (1 - mapping.sameness))
    kept = np.maximum(aimed * [mapping.trunk_likeness, is_upright], goals.tumbling[:, None])
    heights = np.column_stack([wanted[:, 0], lerp(wanted[:, 1:], now[:, 1:], kept)])

    slopes = goal.feet.under_trunk[:, 1:] - goal.feet.under_trunk[:, :1]
    sloping = np.minimum(np.abs(slopes) / (_SLOPE * anatomy.leg_length), 1)
    heeded = np.maximum(goals.heeded[:, 1:] * follows * (1 - kept * is_upright), sloping)
    firmness = np.zeros((len(pose), 3, 3), np.float32)
    firmness[:, 0] = 1 / weights.PELVIS
    firmness[:, 2, 2] = heeded[:, 1] / weights.HEAD * bool(anatomy.all("head"))
    # A gait carries the chest as it does the pelvis, or swinging front legs would lift it.
    heights[:, 1] = lerp(heights[:, 1], now[:, 1], goal.cues.pacing * (1 - sloping[:, 0]))
    firmness[:, 1, 2] = lerp(heeded[:, 0] / weights.CHEST, 1 / weights.CARRIED_CHEST, goal.cues.pacing)
    firmness[..., 2] *= 1 - goal.slack[:, None] ** 2
    return heights, firmness


def _belly(goal: Objective, pelvis: Array) -> list[Term]:
    """What a body lies on is its foothold, and stays down as the rest of it rears or strikes."""
    body, matched = goal.body, goal.matched.pose
    if not len(joints := body.fleshy[body.belly]):
        return []
    anchors = Anchors(joints, np.zeros((len(joints), 3), np.float32))
    wanted = anchors.at(matched) + (pelvis - body.trunk.at(matched)[:, 0])[:, None] * LEVEL
    risen = goal.ground + goal.cues.support.air * goal.proportions.rise + goal.feet.under_trunk[:, 0]
    wanted[..., 2] = np.minimum(wanted[..., 2], anchors.at(body.stance)[..., 2]) + risen[:, None]
    holds = goal.on_floor * goal.follow.posture * (1 - goal.slack) / np.sqrt(len(joints))
    tolerances = np.array([weights.BELLY, weights.BELLY, weights.BELLY_HEIGHT], np.float32)
    return [Points(anchors, wanted, np.broadcast_to(holds[:, None, None] / tolerances, wanted.shape))]


def _lunge(goal: Objective, pose: Pose) -> tuple[Array, Array]:
    """What the pose lacks of the effort, as the pelvis's share and the neck's: (frames, 3)."""
    body, effort, length = goal.body, goal.cues.effort, goal.body.anatomy.leg_length
    if not effort.weight.any():
        return (np.zeros((len(pose), 3), np.float32),) * 2
    heeded = goal.follow.posture[:, None] * (1 - goal.as_shown)
    delivered = (body.trunk.at(pose) - body.trunk.at(goal.matched.pose))[:, 2] * LEVEL
    sizes = rot.dot(effort.lunge, effort.lunge) + (_SLIGHTEST * length) ** 2
    lacking = heeded * np.clip(1 - rot.dot(delivered, effort.lunge) / sizes, 0, 1.5)[:, None]
    return lacking * effort.shift, lacking * (effort.lunge - effort.shift * LEVEL)


def lunging(goal: Objective) -> Array:
    """(frames,): how far the head is held to the effort."""
    effort, anatomy = goal.cues.effort, goal.body.anatomy
    reach = rot.length((effort.lunge - effort.shift) * LEVEL) / anatomy.leg_length
    return effort.weight * goal.follow.posture * ramp(reach, _REACHING) * bool(anatomy.all("head"))


def pins(goal: Objective, pose: Pose) -> list[Term]:
    terms: list[Term] = []
    for pin in (pin for pin in goal.cues.pins if pin.weights.any()):
        anchors = goal.body.anchors([Anchor(pin.joint, np.array(pin.offset, np.float32))])
        points, shares = anchors.at(pose), pin.weights[:, None, None]
        wanted = raised(goal.cues.root.to_local(flat(pin.points)), pin.points[:, 2] - goal.floor_offset)[:, None]
        firmness = np.repeat(shares * shares if pin.looks else pin.grip[:, None, None], 3, axis=2)
        if pin.looks:
            rotations = pose.rotations[:, anchors.indices]
            swings = rot.to_vector(rot.between(rotations @ goal.body.anatomy.forward, wanted - points)) * shares
            looking = rot.from_vector(swings) @ rotations
            terms.append(Orientation(anchors.indices, looking, rot.IDENTITY, firmness / weights.LOOK))
        else:
            terms.append(Points(anchors, lerp(points, wanted, shares), firmness / weights.PIN))
    return terms
