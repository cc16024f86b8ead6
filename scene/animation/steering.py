"""Bones that only steer others, though they have Deform on."""

from __future__ import annotations

from collections.abc import Iterator

import bpy

from ...core.rig.names import is_end_marker
from .skin import meshes_of


def ik_constraints(rig: bpy.types.Object) -> Iterator[tuple[bpy.types.PoseBone, bpy.types.KinematicConstraint]]:
    """Those that reach for something, each with its bone."""
    for bone in rig.pose.bones:
        yield from ((bone, each) for each in bone.constraints if each.type == "IK" and each.target)


def chain_of(bone: bpy.types.PoseBone, constraint: bpy.types.KinematicConstraint) -> list[str]:
    """The bones that its IK constraint turns."""
    line = [bone, *bone.parent_recursive][not constraint.use_tail :]
    return [each.name for each in line[: constraint.chain_count or None]]


def steering_bones(rig: bpy.types.Object) -> set[str]:
    """IK targets and poles. Any that has skin is a joint all the same, and without a mesh the bones must tell."""
    found, reaching = set(), list(ik_constraints(rig))
    has_mesh = bool(reaching and meshes_of(rig))
    for bone, constraint in reaching:
        # Where nothing else continues the chain, its target is the foot itself.
        has_foot = not constraint.use_tail or any(not is_end_marker(child.name) for child in bone.children)
        found |= {constraint.subtarget} if constraint.target == rig and (has_mesh or has_foot) else set()
        found |= {constraint.pole_subtarget} if constraint.pole_target == rig else set()
    return {name for name in found if name in rig.data.bones and rig.data.bones[name].use_deform}
