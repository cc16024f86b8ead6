"""The bones that go into a file, at rest."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ....core.maths.arrays import Array
from ....core.people.props import sounds_like_prop
from ....core.rig.hierarchy import find_hips
from ....core.rig.skeleton import Skeleton
from ..plain_rig import rest_matrices

# The Unreal mannequin's IK and twist bones, which the engine looks up by name whether or not they deform.
_ENGINE_HELPER = re.compile(
    r"ik_(foot|hand)_(root|gun|l|r)|(upperarm|lowerarm|thigh|calf)_twist_\d+_[lr]", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class ExportSkeleton:
    parents: dict[str, str | None]
    rests: dict[str, Array]  # (4, 4) in the world
    lengths: dict[str, float]  # along each bone's Y, in its own space
    hips: str
    size: float
    loose: dict[str, str]  # each bone that continues a limb but does not hang from it, and that limb's last bone
    made_root: str | None = None  # a bone that the target does not have

    def lineage(self, bone: str) -> list[str]:
        """From its top bone down to the bone."""
        line = [bone]
        while (parent := self.parents[line[-1]]) is not None:
            line.append(parent)
        return line[::-1]

    def ends(self, bone: str) -> Array:
        """(4, 2): its head and its tail, as columns."""
        return self.rests[bone] @ np.array([[0, 0, 0, 1], [0, self.lengths[bone], 0, 1]]).T

    def moved(self, space: Array) -> ExportSkeleton:
        rests = {bone: space @ rest for bone, rest in self.rests.items()}
        return replace(self, rests=rests, size=self.size * float(np.linalg.norm(space[:3, 0])))


def read_skeleton(
    target: bpy.types.Object, joints: Skeleton, standing: Array, holders: Iterable[str]
) -> ExportSkeleton:
    """The bones that deform, the `holders` of props, an engine's helpers and the root above the hips."""
    bones, hips = target.data.bones, joints.names[find_hips(joints)]
    kept = {bone.name for bone in bones if bone.use_deform or _ENGINE_HELPER.fullmatch(bone.name)}
    kept |= {*filter(sounds_like_prop, bones.keys())}  # a game hangs its weapons there
    kept |= {*joints.names, *holders, *(root.name for root in bones[hips].parent_recursive[-1:])}
    parents = {
        bone.name: next((above.name for above in bone.parent_recursive if above.name in kept), None)
        for bone in bones
        if bone.name in kept
    }
    rests = {name: standing @ rest for name, rest in rest_matrices(target).items() if name in kept}
    skeleton = ExportSkeleton(parents, rests, {name: bones[name].length for name in parents}, hips, joints.size, {})
    # A control rig hangs deforming bones from its mechanism. Without that, they hang as the body is built.
    for name, parent in zip(joints.names, joints.parents, strict=True):
        hangs_from_mechanism = bones[name].parent and bones[name].parent.name not in kept
        if hangs_from_mechanism and parent >= 0 and name not in skeleton.lineage(joints.names[parent]):
            parents[name] = joints.names[parent]
        elif parent >= 0 and joints.names[parent] not in skeleton.lineage(name):
            skeleton.loose[name] = joints.names[parent]
    return skeleton
