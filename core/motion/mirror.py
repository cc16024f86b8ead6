"""A clip with its left and right exchanged."""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..maths import rotation as rot
from ..rig.skeleton import Motion
from .root_track import centre, raw_heading

_SQUARE = np.radians(20)  # a clip that sets out this near an axis is mirrored about that axis


def mirrored(anatomy: Anatomy, motion: Motion) -> Motion:
    """Reflected in the vertical plane through its starting place, along its starting heading."""
    facing = raw_heading(anatomy, motion.cut(slice(1)))[0] + anatomy.yaw
    square = np.round(facing / (np.pi / 2)) * np.pi / 2
    across = rot.about_z(square if abs(facing - square) < _SQUARE else facing)[:, 0]
    world, body = (rot.IDENTITY - 2 * np.outer(left, left) for left in (across, anatomy.left))
    start = centre(anatomy, motion.cut(slice(1)))[0]
    positions = (motion.positions[:, anatomy.twins] - start) @ world + start
    return Motion(positions, rot.compose(world, motion.rotations[:, anatomy.twins], body), motion.fps)
