"""What the target's rig allows: which bones are controls, what each governs, and where they are locked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import bpy
import numpy as np

from ...core.anatomy.anatomy import Anatomy
from ...core.maths.arrays import Array
from ...core.memo import Memo, once
from ...core.rig.armature import Rig, Take
from ...core.solver.channels.controls import Wiring, plain_wiring
from ...core.solver.channels.from_pose import ROTATION, Keying
from ...core.solver.channels.limits import Limits
from ...core.solver.channels.nudges import Rank, Survey, Traits
from ...core.solver.channels.wiring import find_wiring
from ...core.steps import Steps
from ..animation import actions
from ..animation.armatures import gather, nearest_joint, pose_order
from ..animation.channels import COLUMNS, Keys, Property, keyed_properties
from ..animation.steering import chain_of, ik_constraints
from ..animation.switches import Switch, chosen_switches
from ..robot.keying import with_robot
from . import drivers
from .control_probing import survey_steps

_MECHANISM_PREFIXES = ("MCH-", "ORG-", "DEF-", "VIS_")  # Rigify's convention, which hand-made rigs have taken up
_KINDS = {"location": 0, "rotation_quaternion": 1, "rotation_euler": 1, "rotation_axis_angle": 1, "scale": 2}
_MOST_SWITCH_STATES = 3

Chosen = Mapping[Property, tuple[Switch, float]]


def keyed_channels(bones: int, keys: Keys) -> Array:
    """(bones, 3) bool: location, rotation and scale."""
    kinds = [_KINDS[name] for name, columns in COLUMNS.items() for _ in range(columns.start, columns.stop)]
    keyed = np.zeros((bones, 3), bool)
    keyed[keys.cells[:, 0], np.take(kinds, keys.cells[:, 1])] = True
    return keyed


def properties_to_key(
    rig: bpy.types.Object, examples: Sequence[Keys], scene: bpy.types.Scene, memo: Memo
) -> tuple[Property, ...]:
    """Those that the examples key, and the IK or FK switches that the animator has set."""
    found = {item.data_path: item for item in _chosen(rig, scene, memo)}
    keyed = keyed_properties(rig, examples)
    return (*keyed, *(item for path, item in found.items() if all(path != other.data_path for other in keyed)))


def _chosen(rig: bpy.types.Object, scene: bpy.types.Scene, memo: Memo) -> Chosen:
    rows = tuple((row.bone, row.mode, row.before) for row in rig.m2m_body.limbs)
    return memo.keep("switches", (rig.session_uid, rows), lambda: chosen_switches(rig, scene))


def _stale_channels(arrays: Rig, keyed: Array) -> Array:
    stale, places = np.zeros_like(keyed), {name: place for place, name in enumerate(arrays.bones.names)}
    paths = () if keyed.all() else actions.paths_keyed_by_any(bpy.data.actions)
    for bone, channel in map(actions.split_path, paths):
        if bone in places and channel in _KINDS:
            stale[places[bone], _KINDS[channel]] = True
    return stale


def _is_on(constraint: bpy.types.Constraint) -> bool:
    return bool(constraint.enabled and constraint.influence > 0)


def _limits(rig: bpy.types.Object, arrays: Rig) -> dict[int, Limits]:
    found = {}
    for place, name in enumerate(arrays.bones.names):
        bone = rig.pose.bones[name]
        order = bone.rotation_mode if len(bone.rotation_mode) == 3 else "XYZ"
        low, high = np.full(3, -np.pi), np.full(3, np.pi)
        for limit in bone.constraints:
            if limit.type == "LIMIT_ROTATION" and _is_on(limit) and limit.owner_space == "LOCAL":
                order = order if limit.euler_order == "AUTO" else limit.euler_order
                for axis, letter in enumerate("xyz"):
                    if getattr(limit, f"use_limit_{letter}"):
                        low[axis] = max(low[axis], getattr(limit, f"min_{letter}"))
                        high[axis] = max(low[axis], min(high[axis], getattr(limit, f"max_{letter}")))
        if any(bone.lock_rotation) or (high - low < 2 * np.pi).any():
            found[place] = Limits(arrays.axes[place], order, np.array(bone.lock_rotation), low, high)
    return found


def is_control_rig(rig: bpy.types.Object) -> bool:
    driven = rig.animation_data.drivers if rig.animation_data else ()
    return any(actions.split_path(driver.data_path)[1] in COLUMNS for driver in driven) or any(
        not constraint.type.startswith("LIMIT_") for bone in rig.pose.bones for constraint in bone.constraints
    )


def keying_steps(
    rig: bpy.types.Object,
    arrays: Rig,
    anatomy: Anatomy,
    scene: bpy.types.Scene,
    takes: Sequence[Take],
    keyed: Array,
    properties: Sequence[Property],
    memo: Memo,
) -> Steps[Keying]:
    """`memo` keeps a control rig's surveys, which take seconds to make and do not depend on where the rig stands."""
    order = pose_order(rig)
    connected = gather(rig.data.bones, "use_connect", kind=bool)[:, 0] & (arrays.bones.parents >= 0)
    locked = gather(rig.pose.bones, "lock_location", 3, bool)[order]
    inherits = gather(rig.data.bones, "use_inherit_rotation", kind=bool)[:, 0]
    keying = Keying(
        plain_wiring(arrays, anatomy.hips, keyed.any(axis=1), connected, inherits),
        keyed,
        _stale_channels(arrays, keyed),
        np.zeros(len(order), bool),
        locked,
        _limits(rig, arrays),
        np.array([item.is_switch for item in properties], bool),
    )
    if not is_control_rig(rig):
        drivers.remember(rig, arrays, anatomy, None)
        return with_robot(keying, rig, arrays)
    keying = _with_switches(keying, anatomy, takes, properties, _chosen(rig, scene, memo))
    traits, states = _traits(rig, arrays, keyed, ~(locked | connected[:, None])), _switch_states(keying, takes)
    starts = list(states.values())[:_MOST_SWITCH_STATES]
    switches = [item.data_path for item in properties if item.is_switch]
    surveys = yield from memo.keep_steps(
        "surveys",
        (arrays.bones.names, anatomy.parts, traits.ranks.tobytes(), traits.is_played.tobytes(), set(states), switches),
        lambda: survey_steps(rig, arrays, anatomy, traits, scene, starts, properties),
    )
    rows = [row for row in rig.m2m_body.controls if row.bone in rig.data.bones and row.control in rig.data.bones]
    wanted = {nearest_joint(arrays, row.bone): arrays.bone_index(row.control) for row in rows}
    wiring = _wiring(surveys[0], surveys[1:], wanted)
    drivers.remember(rig, arrays, anatomy, wiring)
    return with_robot(replace(keying, wiring=wiring), rig, arrays)


@once
def _wiring(first: Survey, others: list[Survey], wanted: dict[int, int]) -> Wiring:
    """Kept on a survey, so that it is recalled along with it."""
    return find_wiring([first, *others], wanted)


def _with_switches(
    keying: Keying, anatomy: Anatomy, takes: Sequence[Take], properties: Sequence[Property], chosen: Chosen
) -> Keying:
    columns, held, switched = [item.data_path for item in properties], {}, set()
    for item, (switch, value) in chosen.items():
        held[column := columns.index(item.data_path)] = value
        if any((take.channels.properties[:, column] != value).any() for take in takes):
            for limb in anatomy.limbs:
                if any(anatomy.skeleton.names[joint] in switch.bones for joint in limb.joints):
                    switched.update(anatomy.skeleton.subtree(limb.joints[0]))
    return replace(keying, held=held, switched=frozenset(switched))


def _switch_states(keying: Keying, takes: Sequence[Take]) -> dict[bytes, Take]:
    """IK and FK are wired differently, so each setting of the switches that an example starts in is tried."""
    states = {}
    for start in (take.cut(slice(1)) for take in takes):
        values = start.channels.properties.copy()
        values[:, list(keying.held)] = list(keying.held.values())
        setting = np.append(values[0, keying.switches], list(keying.held.values())).tobytes()
        states[setting] = replace(start, channels=replace(start.channels, properties=values))
    return states


def _traits(rig: bpy.types.Object, arrays: Rig, keyed: Array, movable: Array) -> Traits:
    reaching = [(bone, each) for bone, each in ik_constraints(rig) if _is_on(each)]
    targets = {each.subtarget for _, each in reaching if each.target == rig}
    chained = {name for bone, each in reaching for name in chain_of(bone, each)}
    return Traits(
        _ranks(rig, arrays, keyed),
        ~gather(rig.pose.bones, "lock_rotation", 3, bool)[pose_order(rig)],
        movable,
        np.array([name in targets for name in arrays.bones.names]),
        np.array([name in chained for name in arrays.bones.names]),
        keyed[:, ROTATION],
    )


def _ranks(rig: bpy.types.Object, arrays: Rig, keyed: Array) -> Array:
    """(bones,): a `Rank` for each."""
    names = arrays.bones.names
    bones = [rig.pose.bones[name] for name in names]
    shaped = np.array([bone.custom_shape is not None for bone in bones])
    named = np.array([name.startswith(_MECHANISM_PREFIXES) for name in names])
    constrained = np.array([bool(bone.constraints) for bone in bones])
    if not shaped.any():
        return np.where(named & (constrained | np.char.startswith(names, "MCH-")), Rank.MECHANISM, Rank.CONTROL)
    # Without a shape, a plain deforming bone is still posed directly.
    plain = np.array([bone.bone.use_deform for bone in bones]) & ~constrained
    posed = (shaped & ~np.char.startswith(names, "VIS_")) | ((keyed.any(axis=1) | plain) & ~named)
    return np.where(posed, Rank.CONTROL, np.where(named, Rank.MECHANISM, Rank.SPARE))
