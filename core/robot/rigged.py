"""A robot as the bones of an armature."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.skeleton import Motion
from .robot import Robot
from .trajectory import Trajectory, trajectory_of

_ALONG = 0.7  # the cosine between a link and a hinge that twists it


@dataclass(frozen=True, eq=False)
class RiggedRobot:
    robot: Robot  # where the armature stands
    bones: Array  # (links,): each link's bone
    frames: Array  # (links, 3, 3): that bone's axes at rest

    @cached_property
    def channel_axes(self) -> Array:
        """(links, 3): which of its bone's channels each joint drives, as 1 or -1."""
        linkage = self.robot.linkage
        handed = np.where(linkage.slides, 1, np.sign(np.linalg.det(self.frames)))
        return np.round(rot.unrotate(self.frames, rot.unit(linkage.axes))) * handed[:, None]

    def steps(self, values: Array) -> Array:
        """(frames, links, 3): each bone's rotation vector or, for a slide, its location in the robot's metres."""
        return (values - self.robot.linkage.rest)[..., None] * self.channel_axes

    def trajectory(self, bones: Motion) -> Trajectory:
        return trajectory_of(self.robot, bones.rotations[:, self.bones], bones.positions[:, self.bones], bones.fps)


def bone_frames(robot: Robot) -> Array:
    """(links, 3, 3): a bone points along its link as nearly as it can with the joint on its X or its Y."""
    frames = []
    for axis, slides, reach in zip(
        robot.linkage.axes, robot.linkage.slides, robot.tails - robot.linkage.pivots, strict=True
    ):
        along = rot.unit(reach) if rot.length(reach) > 1e-6 else np.array([0.0, 0, 1])
        if slides or abs(axis @ along) > _ALONG:
            along, axis = np.copysign(1, axis @ along) * axis, 0 * axis
        across = axis if axis.any() else rot.cross(along, np.eye(3)[np.abs(along).argmin()])
        across = rot.unit(across)
        along = rot.unit(along - across * (along @ across))
        frames.append(np.column_stack([across, along, rot.cross(across, along)]))
    return np.array(frames)
