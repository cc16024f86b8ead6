"""A robot's skin is its collision shapes, so that it is read and solved alike with its visual meshes and without."""

from __future__ import annotations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.convex import spread_directions
from ..rig.skin import Skin
from .robot import Robot
from .solids import Solid

_DIRECTIONS = spread_directions(60)
_TIP = 0.15  # of a leg's length: skin this near a tip, or beyond it, is its foot, hand or head
_BARE = 0.02  # the same: the radius of a link that has no shape


def robot_skin(robot: Robot) -> Skin:
    """The skin, with links as owners. Each shape belongs to the last link of its anatomical joint."""
    linkage, holders = robot.linkage, np.arange(len(robot.linkage))
    for link in np.flatnonzero(~robot.ends_joint)[::-1]:
        holders[link] = holders[max(linkage.children[link], key=lambda child: linkage.carries[:, child].sum())]
    groups = [_surface(solid) for solid in robot.solids]
    points = np.vstack([np.zeros((0, 3)), *groups])
    owners = np.repeat(holders[robot.collider.links], [len(group) for group in groups])
    for tip in np.flatnonzero(~linkage.moves)[1:]:
        offsets = points - linkage.pivots[tip]
        is_near = (rot.length(offsets) < _TIP * robot.leg_length) | (offsets @ (robot.tails - linkage.pivots)[tip] > 0)
        owners[is_near & (owners == linkage.parents[tip])] = tip
    # Trainers' files often give only the feet and the trunk a shape, and a bone with no skin is no part of a body.
    bare = np.setdiff1d(np.flatnonzero(robot.ends_joint & linkage.moves), owners)
    for ends in (linkage.pivots[bare], robot.tails[bare]):
        points = np.vstack([points, (ends[:, None] + _BARE * robot.leg_length * _DIRECTIONS[:6]).reshape(-1, 3)])
        owners = np.r_[owners, bare.repeat(6)]
    return Skin(points.astype(np.float32), owners)


def _surface(solid: Solid) -> Array:
    centres, radius = solid.balls
    return centres[(_DIRECTIONS @ centres.T).argmax(axis=1)] + radius * _DIRECTIONS
