"""A VRM file's humanoid table, kept on its armature's bones so that it survives their renaming."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import bpy

_HUMANOID_BONE = "m2m_humanoid"


def store_humanoid(rig: bpy.types.Object, table: Mapping[str, str]) -> None:
    """`table` gives the rig's bone for each of VRM 1.0's names, such as `leftUpperLeg`."""
    for humanoid_bone, bone in table.items():
        rig.data.bones[bone][_HUMANOID_BONE] = humanoid_bone


def humanoid_names(rig: bpy.types.Object) -> dict[str, str]:
    """VRM's name for each bone that has one."""
    return {bone.name: str(bone[_HUMANOID_BONE]) for bone in rig.data.bones if _HUMANOID_BONE in bone}


def telling_names(rig: bpy.types.Object, names: Sequence[str]) -> tuple[str, ...]:
    """`names`, with VRM's in place of those that have one: they tell each bone's role and side."""
    table = humanoid_names(rig)
    # Other rigs' metacarpals lie in the palm, but VRM's is the first bone of the thumb.
    return tuple(table[name].replace("Metacarpal", "0") if name in table else name for name in names)
