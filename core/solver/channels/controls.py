"""Which control is keyed to follow which joint."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...maths.arrays import Array
from ...maths.rotation import length
from ...rig.armature import Rig
from ...rig.loose_bones import SITS_ON
from .frames import Between, Frame
from .swivel import Swivel

# What a bone can follow, besides a joint.
GROUND = -1  # the travelling ground frame
STATIC = -2  # the armature object
ROOT = -3  # the root bone, which follows one of those two


@dataclass(frozen=True)
class Control:
    """A keyed bone that follows the joint `carrier`. Its keys are that joint's pose in the bone's parent space."""

    bone: int
    carrier: int
    turn_space: Frame | None  # what its rotation's parent space follows. None leaves the channel to the examples
    place_space: Frame | None  # the same for its location
    is_sure: bool = True  # off where its space only partly follows any one joint, as a neck's may
    seeds_ik: bool = False  # it only sets the pose that the rig's IK starts from
    via: Between | None = None  # a derived frame that it follows in place of the carrier


@dataclass(frozen=True, eq=False)
class Wiring:
    controls: tuple[Control, ...]
    keyable: Array  # (bones,) bool: off for a rig's mechanism
    swivels: tuple[Swivel, ...] = ()
    shares: tuple[Control, ...] = ()  # controls that do part of another control's work, as a heel does
    bent: frozenset[int] = frozenset()  # joints that a control rotates indirectly, as through IK
    # Of a control rig, by joint: the bones that drive it, and those that the animator may choose.
    drivers: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    options: Mapping[int, tuple[int, ...]] = field(default_factory=dict)


def _sat_on(rig: Rig, bone: int) -> int | None:
    """The joint that a helper, such as an engine's IK bone, sits on."""
    gaps = length(rig.skeleton.heads - rig.bones.heads[bone]) / rig.skeleton.size
    has_joint_above = rig.skeleton.parents[rig.skeleton.parents] >= 0
    gaps = np.where(has_joint_above & (rig.skeleton.parents >= 0), gaps, np.inf)
    return int(gaps.argmin()) if gaps.min() < SITS_ON else None


def plain_wiring(rig: Rig, body: int, keyed: Array, connected: Array, inherits: Array) -> Wiring:
    """The wiring of a rig with no constraints, where each joint's bone is its control. The arrays are by bone."""
    parents, hips = rig.bones.parents, int(rig.joint_bones[body])
    line = rig.bones.lineage(hips)
    # A connected bone cannot translate, so the hips' location is keyed on the first bone above them that can.
    mover = max(place for place, bone in enumerate(line) if not place or not connected[bone])
    carriers: dict[int, Any] = dict.fromkeys(line[:mover], ROOT) | dict.fromkeys(line[mover:], body) | {-1: STATIC}
    joints = {int(bone): joint for joint, bone in enumerate(rig.joint_bones)}
    controls, helpers = [], set()
    for bone, parent in enumerate(parents.tolist()):
        space = carriers[parent]
        if bone not in carriers:
            carriers[bone] = joints.get(bone, _sat_on(rig, bone) if space < 0 or parent in helpers else None)
            if bone not in joints and carriers[bone] is not None:
                helpers.add(bone)
            if carriers[bone] is None:
                carriers[bone] = GROUND if space < 0 and keyed[bone] else space
        turn_space = space if inherits[bone] else STATIC
        controls.append(Control(bone, carriers[bone], turn_space, None if connected[bone] and parent >= 0 else space))
    return Wiring(tuple(controls), np.ones(len(parents), bool))


def pinned_point(rig: Rig, stance: Array, wiring: Wiring, bone: int) -> tuple[int, tuple[float, ...]] | None:
    """For a control of a control rig: the joint that it follows, and its offset from that joint in the stance."""
    for control in wiring.controls if wiring.drivers else ():
        if control.bone == bone and (joint := control.carrier) >= 0:
            return joint, tuple((stance[joint] @ (rig.bones.heads[bone] - rig.skeleton.heads[joint])).tolist())
    return None
