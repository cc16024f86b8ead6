"""Keeping a target's pairs when its source becomes another skeleton."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import bpy

from ...core.errors import UserError
from ...core.pairing import auto
from ...core.rig.names import BoneFinder
from ...core.rig.roles import roles_of
from ..animation.anatomy import read_activity
from ..animation.armatures import nearest_joint, read_rig


def has_same_tree(first: bpy.types.Object, second: bpy.types.Object) -> bool:
    trees = [[(bone.name, bone.parent and bone.parent.name) for bone in rig.data.bones] for rig in (first, second)]
    return trees[0] == trees[1]


def counterparts(
    old: bpy.types.Object, bones: Sequence[str], new: bpy.types.Object, scene: bpy.types.Scene
) -> dict[str, str]:
    """For each of the old rig's `bones` that has one, the new rig's bone with the same job."""
    if has_same_tree(old, new):
        return {bone: bone for bone in bones}
    bodies, arrays = [read_activity(rig, None, scene, "AUTO").anatomy for rig in (old, new)], read_rig(old)
    found, joints = auto.counterparts(*bodies), {bone: nearest_joint(arrays, bone) for bone in bones}
    return {bone: bodies[1].skeleton.names[found[joint]] for bone, joint in joints.items() if joint in found}


def left_unpaired(source: bpy.types.Object, source_bone: str, target_bone: str) -> str:
    return f'"{source.name}" has no bone like "{source_bone}", so "{target_bone}" is left unpaired.'


def carry_over(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Rewrite the pairs for the source that has just been chosen. If none fits it, they are left as they are."""
    setup, source = target.m2m, target.m2m.source
    if source is None or source.type != "ARMATURE" or source == target:
        return
    bones = list(dict.fromkeys(row.source_bone for row in setup.pairs if row.source_bone))
    old, found = _former_source(target, bones), {}
    target.m2m_body.paired_source = source.name
    if old is None and all(bone in source.data.bones for bone in bones):
        return
    with suppress(UserError):  # baking says what is wrong with a rig
        known = [bone for bone in bones if old and bone in old.data.bones]
        found = counterparts(old, known, source, scene) if known else _by_name(bones, source)
        found |= {bone: bone for bone in bones if known and bone not in known}
    for number, row in reversed(list(enumerate(setup.pairs))) if found else ():
        if row.source_bone and found.get(row.source_bone) != row.source_bone:
            _carry_row(target, number, found.get(row.source_bone, ""))
    setup.active_pair = max(0, min(setup.active_pair, len(setup.pairs) - 1))


def _former_source(target: bpy.types.Object, bones: Sequence[str]) -> bpy.types.Object | None:
    """The one on record or, where it was renamed or the file has no record, a rig that has these bones."""
    source, recorded = target.m2m.source, target.m2m_body.paired_source
    others = [rig for rig in bpy.data.objects if rig.type == "ARMATURE" and rig not in (target, source)]
    found = [rig for rig in others if rig.name == recorded and any(bone in rig.data.bones for bone in bones)]
    if not (found or all(bone in source.data.bones for bone in bones)):
        found = [rig for rig in others if all(bone in rig.data.bones for bone in bones)]
    return found[0] if found else None


def _by_name(bones: Sequence[str], source: bpy.types.Object) -> dict[str, str]:
    """With the old skeleton deleted, its names are all that is left to go by."""
    names, roles = read_rig(source).skeleton.names, roles_of(bones)
    finder, new_roles, found = BoneFinder(names), roles_of(names), {}
    for number, (bone, role) in enumerate(zip(bones, roles, strict=True)):
        same_job = [name for name, new_role in zip(names, new_roles, strict=True) if role and new_role == role]
        same_name = [name for name in finder.matches(bone) if name in same_job or not same_job]
        if matches := same_name or same_job[roles[:number].count(role) :]:
            found[bone] = matches[0]
    return found


def _carry_row(target: bpy.types.Object, number: int, bone: str) -> None:
    """With no `bone`, a proposal goes, and the animator's own row waits for them to choose one."""
    row = target.m2m.pairs[number]
    was_proposed, note = row.is_proposed, left_unpaired(target.m2m.source, row.source_bone, row.target_bone)
    row.source_bone = bone
    if not bone:
        row.reason = note
    if was_proposed and bone:
        row.mark_proposed(row.confidence, "Carried over from the last source, by its place on the body.")
    elif was_proposed:
        with suppress(TypeError):  # a row from a linked file stays
            target.m2m.pairs.remove(number)
