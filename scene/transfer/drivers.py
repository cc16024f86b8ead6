"""Which control drives each joint of a target, as the last preview or bake found. Cheap enough to ask while drawing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import bpy

from ...core.anatomy.anatomy import Anatomy
from ...core.rig.armature import Rig
from ...core.solver.channels.controls import Wiring
from ..animation.anatomy import corrections_of
from ..animation.armatures import nearest_joint


@dataclass(frozen=True, eq=False)
class Drivers:
    rig: Rig
    anatomy: Anatomy
    wiring: Wiring
    inputs: tuple[Any, ...]

    def joint_name(self, bone: str) -> str:
        return self.rig.skeleton.names[nearest_joint(self.rig, bone)]

    def controls_of(self, bone: str) -> list[str]:
        """Those that drive the joint that this bone stands for."""
        return [self.rig.bones.names[each] for each in self.wiring.drivers.get(nearest_joint(self.rig, bone), ())]

    def options_of(self, bone: str) -> list[str]:
        return [self.rig.bones.names[each] for each in self.wiring.options.get(nearest_joint(self.rig, bone), ())]

    def is_undriven(self, bone: str) -> bool:
        """A root bone gets the travel, paired or not."""
        is_in_body = self.anatomy.hips in self.rig.skeleton.lineage(nearest_joint(self.rig, bone))
        return is_in_body and not self.controls_of(bone)


_known: dict[int, Drivers] = {}  # by the target's session_uid


def wiring_inputs(target: bpy.types.Object) -> tuple[Any, ...]:
    examples = [row.action.session_uid for row in target.m2m.examples if row.action]
    return target.data.bones.keys(), target.session_uid, corrections_of(target), examples


def remember(target: bpy.types.Object, rig: Rig, anatomy: Anatomy, wiring: Wiring | None) -> None:
    """With no `wiring` it is a plain rig, on which each bone is its own control."""
    living = {item.session_uid for item in bpy.data.objects} - {target.session_uid}
    for uid in _known.keys() - living:
        del _known[uid]
    if wiring is not None:
        _known[target.session_uid] = Drivers(rig, anatomy, wiring, wiring_inputs(target))


def drivers_of(target: bpy.types.Object, must_be_current: bool = True) -> Drivers | None:
    found = _known.get(target.session_uid)
    if found is None or found.inputs[0] != target.data.bones.keys():
        return None
    return found if not must_be_current or found.inputs == wiring_inputs(target) else None


def undriven_sentence(bone: str) -> str:
    return f'No control turns "{bone}", so its pair does nothing. Unlock or choose its control, or remove the pair.'
