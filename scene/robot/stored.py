"""The robot that an armature was imported as. It is stored on the armature, and each bone knows its link."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.rig.armature import Rig
from ...core.rig.skin import Skin
from ...core.robot.description import placed
from ...core.robot.rigged import RiggedRobot, bone_frames
from ...core.robot.robot import Robot
from ...core.robot.skin import robot_skin

# Saved files hold these names.
ROBOT, LINK, SPEED = "m2m_robot", "m2m_link", "speed_limit"
_UNMOVED = 1e-3  # of a leg's length

_parsed = lru_cache(maxsize=4)(Robot.from_json)


def is_robot(rig: bpy.types.Object | None) -> bool:
    return rig is not None and rig.type == "ARMATURE" and ROBOT in rig.data


def stored_robot(rig: bpy.types.Object) -> Robot:
    """In metres, as it was imported."""
    if not is_robot(rig):
        raise UserError(f'"{rig.name}" is not a robot. Joint angles need an armature from a URDF or MJCF file.')
    try:
        return _parsed(rig.data[ROBOT])
    except (ValueError, TypeError, KeyError, AttributeError):
        raise UserError(f'The robot that is stored in "{rig.name}" cannot be read, so import it again.') from None


def rigged_robot(rig: bpy.types.Object, arrays: Rig) -> RiggedRobot:
    """Where `arrays` stands, with the limits that its bones have now."""
    robot, names = stored_robot(rig), arrays.bones.names
    places = {rig.data.bones[name].get(LINK): bone for bone, name in reversed(list(enumerate(names)))}
    if lost := [name for link, name in enumerate(robot.linkage.names) if link not in places]:
        raise UserError(f'The robot "{rig.name}" has lost the bone of its link "{lost[0]}", so import it again.')
    bones = np.array([places[link] for link in range(len(robot.linkage))])
    # The root bone says where it stands, so the armature's transform may have been applied.
    heads, pivots = arrays.bones.heads[bones].astype(float), robot.linkage.pivots
    spreads = [float(rot.length(points - points[0]).sum()) for points in (heads, pivots)]
    turn = arrays.axes[bones[0]] @ bone_frames(robot)[0].T * (spreads[0] / spreads[1] if spreads[1] else arrays.scale)
    robot = robot.moved(placed(turn, heads[0] - turn @ pivots[0]))
    rigged = RiggedRobot(robot, bones, arrays.axes[bones])
    is_off = rot.length(heads - robot.linkage.pivots) > _UNMOVED * robot.leg_length
    is_off |= (
        rot.length(rot.cross(rot.rotate(rigged.frames, rigged.channel_axes), rot.unit(robot.linkage.axes)))
        > 5 * _UNMOVED
    )
    is_off[1:] |= arrays.bones.parents[bones[1:]] != bones[robot.linkage.parents[1:]]
    if is_off.any():
        raise UserError(
            f'The bone "{names[bones[is_off.argmax()]]}" of the robot "{rig.name}" was edited, so import it again.'
        )
    return _with_bone_limits(rigged, [rig.pose.bones[names[bone]] for bone in bones])


def _with_bone_limits(rigged: RiggedRobot, bones: list[bpy.types.PoseBone]) -> RiggedRobot:
    """A bone's limit constraints may narrow the file's range, and its speed limit replaces the file's."""
    linkage = rigged.robot.linkage
    low, high, speeds = linkage.low.copy(), linkage.high.copy(), linkage.speeds.copy()
    for link in np.flatnonzero(linkage.moves):
        bone, axis = bones[link], int(np.abs(rigged.channel_axes[link]).argmax())
        for limit in bone.constraints:
            if limit.type == "LIMIT_ROTATION" and limit.enabled and getattr(limit, f"use_limit_{'xyz'[axis]}"):
                bounds = [getattr(limit, f"{end}_{'xyz'[axis]}") for end in ("min", "max")]
                least, most = np.sort(linkage.rest[link] + rigged.channel_axes[link, axis] * np.array(bounds))
                low[link], high[link] = np.clip([least, most], low[link], high[link])
        speed = bone.get(SPEED, speeds[link])
        if not isinstance(speed, int | float) or not speed > 0:
            raise UserError(f'The speed limit of "{bone.name}" must be a number above 0.')
        speeds[link] = speed
    return replace(rigged, robot=replace(rigged.robot, linkage=replace(linkage, low=low, high=high, speeds=speeds)))


def skin_of_robot(rig: bpy.types.Object, arrays: Rig) -> Skin | None:
    """Owned by the joints of `arrays`. None for any other armature."""
    if not is_robot(rig):
        return None
    rigged = rigged_robot(rig, arrays)
    skin = robot_skin(rigged.robot)
    return replace(skin, owners=rigged.bones[skin.owners]).of_bones(arrays.joint_bones)


def ahead_of_robot(rig: bpy.types.Object, arrays: Rig) -> Array | None:
    """The way it faces in the world, since many robots look the same from behind. None for any other armature."""
    ahead = rigged_robot(rig, arrays).robot.ahead if is_robot(rig) else np.zeros(3)
    return rot.unit(ahead) if ahead.any() else None
