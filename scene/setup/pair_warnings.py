"""What the interface says about the pairs as they are made: warnings, mirrors and whole limbs.

It is asked on every redraw, so it samples nothing and keeps each rig's analysis until its bones change.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import bpy

from ...core.anatomy.anatomy import Anatomy
from ...core.errors import UserError
from ...core.pairing.auto import limb_above
from ...core.pairing.chains import pair_limbs_at
from ...core.rig.armature import Rig
from ...core.rig.sides import side_of
from ...core.rig.symmetry import twin_of
from ..animation.actions import curves_of, split_path
from ..animation.anatomy import read_at_rest
from ..animation.armatures import nearest_joint
from ..animation.sampling import has_mechanism, playing_action
from ..transfer.drivers import drivers_of, undriven_sentence
from .examples import varies


@dataclass(frozen=True)
class _Analysis:
    rig: Rig
    body: Anatomy

    def side(self, bone: str) -> int:
        return side_of(bone) or int(self.body.sides[nearest_joint(self.rig, bone)])

    def twin(self, bone: str) -> str | None:
        middle = self.rig.skeleton.heads[self.body.hips]
        return twin_of(self.rig.bones, bone, self.body.left @ self.body.upright, middle) if self.side(bone) else None


def _both(target: bpy.types.Object) -> tuple[_Analysis, _Analysis] | None:
    """None while a rig cannot be read. Baking says why."""
    setup = target.m2m
    if setup.source is None or "EDIT" in (setup.source.mode, target.mode):
        return None
    try:
        return _Analysis(*read_at_rest(setup.source, setup.source_facing)), _Analysis(
            *read_at_rest(target, setup.target_facing)
        )
    except UserError:
        return None


def missing_bone(target: bpy.types.Object, source_bone: str, target_bone: str) -> str:
    """A sentence if either bone is not there."""
    for role, rig, bone in (("source", target.m2m.source, source_bone), ("target", target, target_bone)):
        if rig is None or rig.type != "ARMATURE":
            return f"Choose a {role} armature."
        if not bone:
            return f"Choose a {role} bone."
        if bone not in rig.data.bones:
            return f'The {role} has no bone "{bone}". Was it renamed or deleted?'
    return ""


def warnings(target: bpy.types.Object, any_clip: bool = False) -> dict[int, str]:
    """A sentence for each row that needs a look, for what the source plays now or for `any_clip`."""
    rows = [(row.source_bone, row.target_bone) for row in target.m2m.pairs]
    found = {number: fault for number, row in enumerate(rows) if (fault := missing_bone(target, *row))}
    if len(found) == len(rows) or not (both := _both(target)):
        return found
    source, analysed = both
    joints = {number: nearest_joint(analysed.rig, bone) for number, (_, bone) in enumerate(rows) if number not in found}
    curves, drivers = None if any_clip else _source_curves(target), drivers_of(target)
    for number, joint in joints.items():
        source_bone, target_bone = rows[number]
        if others := [other for other in joints if joints[other] == joint and other != number]:
            found[number] = f'"{analysed.rig.skeleton.names[joint]}" is also paired in row {others[0] + 1}.'
        elif drivers and drivers.is_undriven(target_bone):
            found[number] = undriven_sentence(drivers.joint_name(target_bone))
        elif source.side(source_bone) * analysed.side(target_bone) < 0:
            sides = ("left", "right") if source.side(source_bone) > 0 else ("right", "left")
            found[number] = (
                f'Sides are crossed: "{source_bone}" is on the {sides[0]}, "{target_bone}" on the {sides[1]}.'
            )
        elif curves is None or (target.m2m.pairs[number].is_proposed and source_bone in curves):
            continue  # Auto Pair passes on a held pose, such as a fist, on purpose
        elif _is_still(source, source_bone, curves):
            found[number] = f'"{source_bone}" never moves in this action, so it holds "{target_bone}" still.'
    return dict(sorted(found.items()))


def _source_curves(target: bpy.types.Object) -> dict[str | None, list[bpy.types.FCurve]] | None:
    """The source's curves by bone, or None if something other than keys may be moving it."""
    setup, source = target.m2m, target.m2m.source
    if setup.live or has_mechanism(source):
        return None
    tracks = source.animation_data.nla_tracks if source.animation_data else ()
    playing = [playing_action(source), *(strip.action for t in tracks if not t.mute for strip in t.strips)]
    by_bone: dict[str | None, list[bpy.types.FCurve]] = {}
    for action in filter(None, [setup.source_action] if setup.source_action else playing):
        for curve in curves_of(action, source):
            by_bone.setdefault(split_path(curve.data_path)[0], []).append(curve)
    return by_bone or None


def _is_still(source: _Analysis, bone: str, curves: dict[str | None, list[bpy.types.FCurve]]) -> bool:
    """An unkeyed foot still moves if its thigh does, and the hips if the root or the object does."""
    body, joint = source.body, nearest_joint(source.rig, bone)
    carriers: list[str | None] = [bone, *(body.skeleton.names[above] for above in limb_above(body, joint))]
    if joint == body.hips:
        bones = source.rig.bones
        carriers += [None, *(bones.names[above] for above in bones.lineage(bones.names.index(bone)))]
    return not any(varies(curve) for name in carriers for curve in curves.get(name, ()))


def mirrored(target: bpy.types.Object, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The same pairs on the other side, where both twins exist and the target's is not paired yet."""
    if not (both := _both(target)):
        return []
    taken = {row.target_bone for row in target.m2m.pairs}
    twins = [(both[0].twin(a), both[1].twin(b)) for a, b in pairs if not missing_bone(target, a, b)]
    return [
        (source_name, target_name)
        for source_name, target_name in twins
        if source_name and target_name and target_name not in taken
    ]


def whole_limb(target: bpy.types.Object, source_bone: str, target_bone: str) -> list[tuple[str, str]]:
    """Pairs along the two limbs that these bones are on."""
    if not (both := _both(target)):
        return [(source_bone, target_bone)]
    source, analysed = both
    joints = pair_limbs_at(
        source.body, nearest_joint(source.rig, source_bone), analysed.body, nearest_joint(analysed.rig, target_bone)
    )
    return [(source.rig.skeleton.names[a], analysed.rig.skeleton.names[b]) for a, b in joints]
