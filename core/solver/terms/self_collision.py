"""Self-collision: lower limbs stay out of the trunk and the head."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...anatomy.anatomy import PartKind
from ...anatomy.probes import DIRECTIONS
from ...maths import rotation as rot
from ...maths.arrays import ONE, ZERO, Array
from ...maths.filters import clamp
from ...memo import once
from ..posing.body import Anchors, PosableBody
from ..posing.pose import Pose
from .limbs_apart import Capsules, find_capsules
from .term import Rows, State, Term

# How far a hand's or foot's middle, and a forearm's or shin's, stays outside, in its thicknesses. A forearm may sink
# in.
_END_CLEARS, _SHANK_CLEARS = 0.1, -0.22
_ROUNDING = 0.09  # of a hull's radius: its edges are rounded this much, so that a limb slides over them
_FACES_MET = 3  # about how many faces are near any point of a round hull. It cancels the log-sum-exp's bias
_NEAR = 2  # times the rounding
_BOX_FACES = (np.vstack([rot.IDENTITY, -rot.IDENTITY]) @ DIRECTIONS.T).argmax(axis=1)
_CORE = (0.3, 0.6)  # the gradient's length over which a row fades in. At a hull's centre it is 0, and would flip


@dataclass(frozen=True, eq=False)
class Volumes:
    """Rounded convex hulls on the trunk and the head, and balls on the limbs. A capsule would not fit a big head."""

    holders: Array  # (hulls,): the joint that each is fixed to
    extents: Array  # (hulls, directions): how far each face is from the holder
    rounding: Array  # (hulls,)
    balls: Anchors
    nearest: Array  # (balls, hulls): how near a ball's middle may come
    limbs: Capsules | None = None

    @cached_property
    def _boxes(self) -> tuple[Array, Array]:
        """(hulls, 3): the middle of each hull's box, and half of its sides."""
        highs, lows = self.extents[:, _BOX_FACES[:3]], -self.extents[:, _BOX_FACES[3:]]
        return (highs + lows) / 2, (highs - lows) / 2

    def measure(self, pose: Pose) -> tuple[Array, Array, Array]:
        """The balls' places, their distances from the hulls (frames, balls, hulls), and those distances' gradients.

        A distance is a smooth maximum, by log-sum-exp, of the distances to the hull's faces.
        """
        balls, (rotations, origins) = self.balls.at(pose), pose.of_joints(self.holders)
        inside = rot.unrotate(rotations[:, None], balls[:, :, None] - origins[:, None])
        # A ball that is well outside a hull's box is left at its distance from that.
        middles, halves = self._boxes
        beyond = np.abs(inside - middles) - halves
        distances = np.maximum(np.maximum(beyond[..., 0], beyond[..., 1]), beyond[..., 2])
        near, outward = (distances < self.nearest + _NEAR * self.rounding).nonzero(), np.zeros_like(inside)
        if not len(near[0]):
            return balls, distances, outward
        # Faces come first, since numpy is slow over a short last axis.
        gaps, rounding = DIRECTIONS @ inside[near].T - self.extents.T[:, near[2]], self.rounding[near[2]]
        widest = gaps.max(axis=0)
        shares = np.exp(np.maximum((gaps - widest) / rounding, np.float32(-30)))
        total = shares.sum(axis=0)
        distances[near] = widest + rounding * np.log(total / _FACES_MET)
        outward[near] = (DIRECTIONS.T @ shares / total).T
        return balls, distances, rot.rotate(rotations[:, None], outward)


@once
def find_volumes(body: PosableBody) -> Volumes | None:
    anatomy, tree, heads = body.anatomy, body.tree, body.anatomy.skeleton.heads

    def probes_of(joints: list[int], about: int) -> Array:
        indices = {int(tree.indices[joint]) for joint in joints}
        return np.concatenate(
            [body.joint_probes[index] + heads[tree.joints[index]] - heads[about] for index in indices]
        )

    spine = [anatomy.hips, *(joint for part in anatomy.all(PartKind.SPINE) for joint in part.joints)]
    head = [joint for part in anatomy.all(PartKind.HEAD) for joint in part.joints]
    half = (len(spine) + 1) // 2
    holders, extents, radii = [], [], []
    for group in filter(None, (spine[:half], spine[half:], head[:-1], head[-1:])):
        if len(points := probes_of(group, joint := group[(len(group) - 1) // 2])) > 3:
            holders.append(tree.indices[joint])
            extents.append((points @ DIRECTIONS.T).max(axis=0))
            radii.append(max(np.ptp(points @ DIRECTIONS.T, axis=0).min() / 2, 0.01 * anatomy.size))
    indices, middles, thickness = [], [], []
    for limb in (limb for limb in anatomy.limbs if len(limb.joints) > 1):
        for joint in dict.fromkeys((limb.joints[max(limb.joints.index(limb.end) - 1, 1)], limb.end)):
            if len(points := probes_of([joint], joint)):
                indices.append(tree.indices[joint])
                middles.append((points.min(axis=0) + points.max(axis=0)) / 2)
                thickness.append(np.ptp(points, axis=0).min() * (_END_CLEARS if joint == limb.end else _SHANK_CLEARS))
    if not (holders and indices):
        return None
    volumes = Volumes(
        np.array(holders),
        np.array(extents, np.float32),
        _ROUNDING * np.array(radii, np.float32),
        Anchors(np.array(indices), np.array(middles, np.float32)),
        np.array(thickness, np.float32)[:, None],
    )
    # A stout body's legs start inside its hull. They may stay as near as they are when it stands.
    return replace(
        volumes, nearest=np.minimum(volumes.measure(body.stance)[1][0], volumes.nearest), limbs=find_capsules(body)
    )


@dataclass(frozen=True, eq=False)
class SelfCollision(Term):
    volumes: Volumes
    weights: Array  # (frames, 1)

    def rows(self, state: State) -> Rows:
        volumes, count, hulls = self.volumes, len(state.pose), len(self.volumes.holders)
        balls, distances, gradients = volumes.measure(state.pose)
        sure = clamp((rot.length(gradients) - _CORE[0]) / (_CORE[1] - _CORE[0]), ZERO, ONE)
        return Rows(
            (volumes.nearest - distances).reshape(count, -1),
            self.weights[state.frames] * sure.reshape(count, -1),
            gradients.reshape(count, -1, 3),
            balls.repeat(hulls, axis=1),
            volumes.balls.indices.repeat(hulls),
            volumes.holders[None].repeat(len(volumes.balls.indices), 0).ravel(),
            one_sided=True,
        )
