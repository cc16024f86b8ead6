"""What the solver is told about a robot's channels."""

from __future__ import annotations

from dataclasses import replace

import bpy
import numpy as np

from ...core.rig.armature import Rig
from ...core.solver.channels.from_pose import LOCATION, ROTATION, Keying
from .stored import is_robot, rigged_robot


def with_robot(keying: Keying, rig: bpy.types.Object, arrays: Rig) -> Keying:
    """Every joint is keyed. The bones' locks are left to the hard limits, since a hip of three hinges is a ball."""
    if not is_robot(rig):
        return keying
    rigged, keyed = rigged_robot(rig, arrays), keying.keyed.copy()
    linkage = rigged.robot.linkage
    keyed[rigged.bones[linkage.moves], np.where(linkage.slides, LOCATION, ROTATION)[linkage.moves]] = True
    return replace(keying, keyed=keyed, limits={}, robot=rigged)
