"""Showing and choosing the controls of a control rig: which drives each bone, and IK or FK for each limb."""

from __future__ import annotations

from typing import Any

import bpy

from ...core.errors import UserError
from ...core.rig.armature import no_bone
from ...core.steps import finish
from .. import preview
from ..animation.channels import write_property
from ..animation.switches import Switch, switch_for, switches_of
from ..transfer.control_rigs import is_control_rig
from ..transfer.drivers import Drivers, drivers_of, wiring_inputs
from ..transfer.inputs import Inputs
from ..viewport import overlay
from .body_corrections import refresh
from .pairs import remove_items

_PAUSE = 0.3  # seconds between a change and the next look at the rig

# Of the target that is shown: what it was last looked at with, and its switches.
_looked_at: list[Any] = []
_switches: list[Switch] = []


def known(target: bpy.types.Object) -> Drivers | None:
    """For drawing, which may not try the controls out: a timer does, and until then the last findings are shown."""
    if target.type != "ARMATURE" or target.mode == "EDIT":
        return None
    if _looked_at != list(wiring_inputs(target)) and not bpy.app.timers.is_registered(look):
        bpy.app.timers.register(look, first_interval=_PAUSE)
    return drivers_of(target, must_be_current=False)


def look() -> None:
    """Find the controls of the scene's target."""
    scene = bpy.context.scene
    target = getattr(scene, "m2m", None) and scene.m2m.target
    if not target or target.type != "ARMATURE" or target.mode == "EDIT":
        return
    _looked_at[:], _switches[:] = wiring_inputs(target), []
    if is_control_rig(target):
        _switches[:] = switches_of(target, scene)
        try:
            # A preview that is on finds them itself, and shows its progress.
            if not (target.m2m.preview and target.m2m.pairs):
                found(target, scene)
        except UserError:
            return  # a bake says why
        overlay.redraw()


def found(target: bpy.types.Object, scene: bpy.types.Scene) -> Drivers:
    if not is_control_rig(target):
        raise UserError(f'"{target.name}" has no controls: each of its bones is keyed directly.')
    if drivers_of(target) is None:
        with preview.paused():
            finish(Inputs().target_steps(target, scene))
    drivers = drivers_of(target)
    assert drivers is not None
    return drivers


def chosen_control(target: bpy.types.Object, joint: str) -> str:
    return next((row.control for row in target.m2m_body.controls if row.bone == joint), "")


def set_control(target: bpy.types.Object, bone: str, control: str, scene: bpy.types.Scene) -> None:
    """An empty `control` leaves the choice to the add-on."""
    if bone not in target.data.bones:
        raise UserError(no_bone(target.name, bone))
    drivers, rows = found(target, scene), target.m2m_body.controls
    joint, options = drivers.joint_name(bone), drivers.options_of(bone)
    if control and control not in options:
        others = ", ".join(f'"{option}"' for option in options)
        advice = f"Choose from {others}." if options else "No control turns it by itself, as the rig is set."
        raise UserError(f'"{control}" does not drive "{joint}". {advice}')
    remove_items(rows, [number for number, row in enumerate(rows) if row.bone == joint or row.control == control])
    if control:
        row = rows.add()
        row.bone, row.control = joint, control
    refresh(target)


def switchable_limbs(target: bpy.types.Object) -> list[str]:
    """For drawing: a bone of each limb that can be put on IK or FK."""
    if (drivers := known(target)) is None or target.session_uid not in _looked_at:
        return []
    return list(filter(None, (_switched_bone(drivers, limb.joints[0], _switches) for limb in drivers.anatomy.limbs)))


def limb_of(target: bpy.types.Object, bone: str) -> str:
    """For drawing: the one of `switchable_limbs` that stands for this bone's limb, if any does."""
    drivers = drivers_of(target, must_be_current=False)
    if drivers is None or target.session_uid not in _looked_at:
        return ""
    return _switched_bone(drivers, drivers.rig.skeleton.index(drivers.joint_name(bone)), _switches)


def _switched_bone(drivers: Drivers, joint: int, switches: list[Switch]) -> str:
    """The first bone of the joint's limb that a switch hands over."""
    body = drivers.anatomy
    joints = next((limb.joints for limb in body.limbs if limb.part.joints[0] in body.skeleton.lineage(joint)), ())
    names = (body.skeleton.names[member] for member in joints)
    return next((name for name in names if switch_for(switches, name)), "")


def limb_mode(target: bpy.types.Object, limb: str) -> str:
    return next((row.mode for row in target.m2m_body.limbs if row.bone == limb), "AUTO")


def set_limb_mode(target: bpy.types.Object, bone: str, mode: str, scene: bpy.types.Scene) -> None:
    """`mode` is IK, FK or AUTO. Limbs that share a switch change together."""
    if bone not in target.data.bones:
        raise UserError(no_bone(target.name, bone))
    drivers, rows = found(target, scene), target.m2m_body.limbs
    with preview.paused():
        switches = switches_of(target, scene)
        limb = _switched_bone(drivers, drivers.rig.skeleton.index(drivers.joint_name(bone)), switches)
        if (switch := switch_for(switches, limb)) is None:
            raise UserError(f'"{bone}" is on no limb that can be switched between IK and FK.')
        sharing = [number for number, row in enumerate(rows) if switch_for(switches, row.bone) == switch]
        before = rows[sharing[0]].before if sharing else switch.mode_on(target)
        remove_items(rows, sharing)
        limbs = {_switched_bone(drivers, each.joints[0], switches) for each in drivers.anatomy.limbs}
        for name in sorted(name for name in limbs if mode != "AUTO" and switch_for(switches, name) == switch):
            row = rows.add()
            row.bone, row.mode, row.before = name, mode, before
        for path in switch.paths if sharing and mode == "AUTO" else ():
            write_property(target, path, 0, switch.value(before))  # a bake has left its own value there
    refresh(target)
