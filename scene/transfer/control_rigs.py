"""What the target's rig allows: which bones are controls, what each governs, and where they are locked."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...core.anatomy.anatomy import Anatomy
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.memo import Memo
from ...core.rig.armature import Rig, Take, split_world
from ...core.rig.skeleton import Motion
from ...core.solver.channels import control_probe
from ...core.solver.channels.controls import Control, Wiring, plain_wiring
from ...core.solver.channels.from_pose import Keying
from ...core.solver.channels.limits import Limits
from ...core.solver.channels.swivel import Swivel
from ...core.steps import Steps, within
from ..animation import actions
from ..animation.armatures import gather, pose_order
from ..animation.channels import (
    COLUMNS,
    Keys,
    Property,
    from_matrices,
    rotation_channel,
    rotation_modes,
    write_property,
)
from ..animation.mechanism import mechanism_of
from ..animation.stand_in import stand_in
from ..robot.keying import with_robot
from .pose_writer import rotation_rows

_MECHANISM_PREFIXES = ("MCH-", "ORG-", "DEF-", "VIS_")  # Rigify's convention, which hand-made rigs have taken up
_KINDS = {"location": 0, "rotation_quaternion": 1, "rotation_euler": 1, "rotation_axis_angle": 1, "scale": 2}
_MOST_SWITCH_STATES = 3
_MOST_RIGS_RECALLED = 8

_recalled: dict[int, tuple[list[Any], Wiring]] = {}  # by the rig's session_uid, with all that its probe depended on


def keyed_channels(bones: int, examples: Sequence[Keys]) -> Array:
    """(bones, 3) bool: location, rotation and scale."""
    kinds = [_KINDS[name] for name, columns in COLUMNS.items() for _ in range(columns.start, columns.stop)]
    keyed = np.zeros((bones, 3), bool)
    for bone, column in {address for keys in examples for address in keys.bones}:
        keyed[bone, kinds[column]] = True
    return keyed


def _stale_channels(arrays: Rig, keyed: Array) -> Array:
    stale, places = np.zeros_like(keyed), {name: place for place, name in enumerate(arrays.bones.names)}
    paths = set() if keyed.all() else {c.data_path for action in bpy.data.actions for c in actions.curves_of(action)}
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


def _is_control_rig(rig: bpy.types.Object) -> bool:
    drivers = rig.animation_data.drivers if rig.animation_data else ()
    return any(actions.split_path(driver.data_path)[1] in COLUMNS for driver in drivers) or any(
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
    """`memo` keeps a control rig's wiring, which takes seconds to find and does not depend on where the rig stands."""
    order, limits = pose_order(rig), _limits(rig, arrays)
    connected = gather(rig.data.bones, "use_connect", kind=bool)[:, 0] & (arrays.bones.parents >= 0)
    pinned = gather(rig.pose.bones, "lock_location", 3, bool)[order]
    switches = np.array([item.is_switch for item in properties], bool)
    if _is_control_rig(rig):
        movable = ~(pinned | connected[:, None])
        # IK and FK are wired differently, so each setting of the switches that an example starts in is tried.
        states = {take.channels.properties[0, switches].tobytes(): take for take in takes}
        starts, keyable = list(states.values())[:_MOST_SWITCH_STATES], _candidates(rig, arrays, keyed)
        wiring = yield from memo.keep_steps(
            "wiring",
            (
                arrays.bones.names,
                keyable.tobytes(),
                set(states),
                [item.data_path for item in properties if item.is_switch],
            ),
            lambda: _recalled_wiring(rig, arrays, anatomy, scene, starts, keyable, properties, movable),
        )
    else:
        inherits = gather(rig.data.bones, "use_inherit_rotation", kind=bool)[:, 0]
        wiring = plain_wiring(arrays, anatomy.hips, keyed.any(axis=1), connected, inherits)
    keying = Keying(wiring, keyed, _stale_channels(arrays, keyed), np.zeros(len(order), bool), pinned, limits, switches)
    return with_robot(keying, rig, arrays)


def _candidates(rig: bpy.types.Object, arrays: Rig, keyed: Array) -> Array:
    """(bones,) bool: the bones that an animator would pose."""
    bones = [rig.pose.bones[name] for name in arrays.bones.names]
    shaped = np.array([bone.custom_shape is not None for bone in bones])
    named = np.array([bone.name.startswith(_MECHANISM_PREFIXES) for bone in bones])
    if not shaped.any():
        constrained = np.array([bool(bone.constraints) for bone in bones])
        return ~(named & (constrained | np.char.startswith(arrays.bones.names, "MCH-")))
    # Without a shape, a plain deforming bone is still posed directly.
    plain = np.array([bone.bone.use_deform and not bone.constraints for bone in bones])
    return (shaped & ~np.char.startswith(arrays.bones.names, "VIS_")) | ((keyed.any(axis=1) | plain) & ~named)


def _recalled_wiring(
    rig: bpy.types.Object,
    arrays: Rig,
    anatomy: Anatomy,
    scene: bpy.types.Scene,
    states: Sequence[Take],
    keyable: Array,
    properties: Sequence[Property],
    movable: Array,
) -> Steps[Wiring]:
    """The wiring that an earlier bake or preview found, if a probe would now be given the very same rig."""
    mechanism = mechanism_of(rig, {item.data_path for item in properties})
    given: list[Array | int] = [arrays.placement, arrays.joint_bones, arrays.skeleton.parents, keyable, movable]
    given += [anatomy.hips, anatomy.sides, anatomy.main_child, anatomy.skeleton.heads, anatomy.skeleton.tails]
    given += [gather(rig.pose.bones, "lock_rotation", 3, bool)]
    for start in (take.cut(slice(1)) for take in states):
        given += [*vars(start.channels).values(), start.bones.positions, start.bones.rotations]
    inputs = [mechanism, [(item.data_path, item.index) for item in properties], [np.array(a).tobytes() for a in given]]
    before, wiring = _recalled.pop(rig.session_uid, (None, None))
    if wiring is None or before != inputs:
        wiring = yield from _probed_wiring(rig, arrays, anatomy, scene, states, keyable, properties, movable)
    if mechanism is not None:
        _recalled[rig.session_uid] = inputs, wiring
    if len(_recalled) > _MOST_RIGS_RECALLED:
        del _recalled[next(iter(_recalled))]
    return wiring


def _probed_wiring(
    rig: bpy.types.Object,
    arrays: Rig,
    anatomy: Anatomy,
    scene: bpy.types.Scene,
    states: Sequence[Take],
    keyable: Array,
    properties: Sequence[Property],
    movable: Array,
) -> Steps[Wiring]:
    turnable = ~gather(rig.pose.bones, "lock_rotation", 3, bool)[pose_order(rig)]
    controls: dict[tuple[int, bool], Control] = {}
    twists = (turnable == (False, True, False)).all(axis=1)
    swivels: dict[int, Swivel] = {}
    works = np.zeros(len(keyable), bool)
    for number, take in enumerate(states):
        start = take.cut(slice(1))
        nudges = [
            (bone, True, _turned(start, bone, turnable[bone]))
            for bone in np.flatnonzero(keyable & turnable.any(axis=1))
        ]
        nudges += [
            (bone, False, _shifted(arrays, anatomy, start, bone, movable[bone]))
            for bone in np.flatnonzero(keyable & movable.any(axis=1))
        ]
        probing_steps = _probe_steps(rig, arrays, scene, start, properties, nudges)
        before, probes = yield from within(probing_steps, number / len(states), (number + 1) / len(states))
        for probe in probes:
            works[probe.bone] |= max(np.abs(probe.turns).max(), np.abs(probe.heads).max()) > 0.02
        found = control_probe.probed_controls(arrays, anatomy, before, probes)
        swivels |= {
            swivel.bone: swivel
            for swivel in control_probe.probed_swivels(arrays, anatomy, before, probes, found, twists)
        }
        for control in found:
            controls.setdefault((control.bone, control.turn_space is None), control)
    # A bone that constraints overrule is mechanism, whatever it is called. One that is locked fast may still scale.
    return Wiring(
        tuple(controls.values()), keyable & (works | ~(turnable | movable).any(axis=1)), tuple(swivels.values())
    )


def _turned(start: Take, bone: int, free: Array) -> Array:
    """Across the bone, since a rig may spread a twist along a limb."""
    return start.channels.rotations[0, bone] @ rot.from_vector(
        rot.unit(free * np.array([0.8, 1e-3, 0.6], np.float32)) * control_probe.TURN
    )


def _shifted(arrays: Rig, anatomy: Anatomy, start: Take, bone: int, free: Array) -> Array:
    """Mostly toward the hips, where a limb at full stretch can still follow."""
    points, parent = start.bones.positions[0], arrays.bones.parents[bone]
    way = rot.unit(points[arrays.joint_bones[anatomy.hips]] - points[bone]) + np.array([0.31, 0.23, 0.4], np.float32)
    way = way @ (start.bones.rotations[0, parent] if parent >= 0 else rot.IDENTITY) @ arrays.location_axes[bone]
    return (
        start.channels.locations[0, bone]
        + rot.unit(way * free) * control_probe.SHIFT * arrays.skeleton.size / arrays.scale
    )


def _probe_steps(
    rig: bpy.types.Object,
    arrays: Rig,
    scene: bpy.types.Scene,
    start: Take,
    properties: Sequence[Property],
    nudges: Sequence[tuple[int, bool, Array]],
) -> Steps[tuple[Motion, list[control_probe.Probe]]]:
    """Each nudge is one frame of an action, which Blender evaluates several times faster than an edit."""
    modes, channels = rotation_modes(rig), start.channels
    rows = np.hstack([channels.locations[0], channels.scales[0], rotation_rows(channels.rotations, modes)[0]])
    curves = []
    for frame, (bone, is_turn, value) in enumerate(nudges, start=1):
        channel, name = rotation_channel(modes[bone]) if is_turn else "location", arrays.bones.names[bone]
        own = rows[bone, COLUMNS[channel]]
        nudged = from_matrices(value[None], modes[bone])[0] if is_turn else value
        for index, values in enumerate(np.stack([own, nudged, own], axis=1)):
            curves.append(
                actions.Curve(actions.bone_path(name, channel), index, name, frame + np.arange(-1, 2), values, True)
            )
    with ExitStack() as cleanup:
        action = actions.new_action(".m2m probes", rig, curves)
        cleanup.callback(bpy.data.actions.remove, action)
        copy = cleanup.enter_context(stand_in(rig, scene))
        copy.play(action)
        copy.set_pose(rows)
        for item, value in zip(properties, channels.properties[0].tolist(), strict=True):
            write_property(copy.rig, item.data_path, item.index, value)

        def posed(frame: int) -> Motion:
            world = arrays.placement.astype(np.float32) @ copy.pose_at(frame)[1]
            return Motion(*split_world(arrays, world[None])[:2], 1.0)

        before, probes = posed(0), []
        for frame, (bone, is_turn, _) in enumerate(nudges, start=1):
            probes.append(control_probe.probe(arrays, before, posed(frame), int(bone), is_turn))
            yield frame / len(nudges)
    return before, probes
