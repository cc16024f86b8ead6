"""Following renamed bones and constraints into the stashed action and pose."""

from __future__ import annotations

from dataclasses import replace

import bpy

from ..animation import actions
from ..animation.channels import REST_ROW
from .record import bone_lengths, constraint_names, read_record, write_record


def _plays(item: bpy.types.Object, action: bpy.types.Action) -> bool:
    data = item.animation_data
    return data is not None and action in (data.action, *(s.action for t in data.nla_tracks for s in t.strips))


def _renamed_path(data_path: str, bones: dict[str, str]) -> str:
    bone = actions.split_path(data_path)[0]
    if bone not in bones:
        return data_path
    return data_path.replace(actions.bone_path(bone, "")[:-1], actions.bone_path(bones[bone], "")[:-1], 1)


def _rename_in_action(rig: bpy.types.Object, bones: dict[str, str]) -> None:
    """Blender renames bones in the actions that their rigs play, but cannot know of one that is held."""
    action = rig.m2m.held_action
    if action is None or action.library:
        return
    sharing = [item for item in bpy.data.objects if item.data == rig.data]
    for item in sharing:
        if item != rig and item.m2m.held_action == action:
            follow_bones(item, in_action=False)  # a swap that is made twice is undone
    if not any(_plays(item, action) for item in sharing):
        for curve in actions.curves_of(action, rig):
            curve.data_path = _renamed_path(curve.data_path, bones)
        groups = [(group, bones[group.name]) for group in actions.groups_of(action, rig) if group.name in bones]
        for index, (group, _) in enumerate(groups):
            group.name = f".{index}"  # or a name that is still taken would be numbered
        for group, name in groups:
            group.name = name


def follow_constraints(rig: bpy.types.Object) -> None:
    record, constraints = read_record(rig), constraint_names(rig)
    if constraints == record.constraints:
        return
    owners, paths = [*(actions.bone_path(bone, "") for bone in record.bones), ""], {}
    for owner, earlier, names in zip(owners, record.constraints, constraints, strict=False):
        for before, now in zip(earlier, names, strict=True) if len(earlier) == len(names) else ():
            if before not in names and now not in earlier:
                old, new = (f'{owner}constraints["{bpy.utils.escape_identifier(name)}"]' for name in (before, now))
                paths[old] = new

    def moved(data_path: str) -> str:
        return next((new + data_path[len(old) :] for old, new in paths.items() if data_path.startswith(old)), data_path)

    action = rig.m2m.held_action
    for curve in actions.curves_of(action, rig) if paths and action and not action.library else ():
        curve.data_path = moved(curve.data_path)
    properties = [(moved(path), index, value) for path, index, value in record.properties]
    write_record(rig, replace(record, constraints=constraints, properties=properties))


def follow_bones(rig: bpy.types.Object, in_action: bool = True) -> bool:
    """Follow renamed, new and deleted bones. Returns whether each row is still the same bone's."""
    record, names, lengths = read_record(rig), rig.pose.bones.keys(), bone_lengths(rig)
    if (names, lengths) == (record.bones, record.lengths):
        return True
    # Renaming keeps the bones' order, even where they swap names.
    is_in_order = bool(lengths == record.lengths or names == record.bones)
    gone, new = set(record.bones) - set(names), set(names) - set(record.bones)
    renamed = {
        before: now
        for before, now, length, length_now in zip(record.bones, names, record.lengths, lengths, strict=False)
        if before != now and (is_in_order or (before in gone and now in new and length == length_now))
    }
    indices = {renamed.get(name, name): index for index, name in enumerate(record.bones)}
    rows = [record.rows[indices[name]] if name in indices else REST_ROW.tolist() for name in names]
    modes = record.modes and [
        *(record.modes[indices[bone.name]] if bone.name in indices else bone.rotation_mode for bone in rig.pose.bones),
        record.modes[-1],
    ]
    properties = [(_renamed_path(path, renamed), index, value) for path, index, value in record.properties]
    record = replace(record, bones=names, lengths=lengths, rows=rows, properties=properties, modes=modes)
    write_record(rig, record if is_in_order else replace(record, constraints=constraint_names(rig)))
    if renamed and in_action:
        _rename_in_action(rig, renamed)
    return is_in_order
