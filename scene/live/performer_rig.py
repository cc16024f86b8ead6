"""The armature that stands for a tracked performer. It is a source like any other, so its takes can be baked."""

from __future__ import annotations

from functools import partial

import bpy
import numpy as np

from ...core.live.build import Build
from ...core.live.performer import Performance
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.memo import Memo
from ...core.rig.armature import similarity
from ...core.rig.skeleton import Motion
from ..animation.armatures import gather, gather_matrices, pose_order, world_matrix
from ..files.plain_rig import BoneShape, affine, new_armature
from ..files.scratch import scratch_scene
from ..viewport.placing import set_beside
from .intake import SourcePose

NAME = "Performer"
_TRACKED = "m2m_tracked"  # on the armature: the bones that its tracker sent
_SAME_PLACE = 0.03  # metres, on a body of the stock size


def tracked_bones(rig: bpy.types.Object | None) -> list[str] | None:
    """None for a rig that is no performer."""
    return rig.data[_TRACKED].split() if rig and rig.type == "ARMATURE" and _TRACKED in rig.data else None


def fits(rig: bpy.types.Object | None, build: Build, tracked: list[str]) -> bool:
    skeleton = build.skeleton
    if rig is None or tracked_bones(rig) != tracked or set(rig.data.bones.keys()) != set(skeleton.names):
        return False
    heads = skeleton.heads[[skeleton.index(bone.name) for bone in rig.data.bones]]
    return bool(rot.length(gather(rig.data.bones, "head_local", 3) - heads).max() < _SAME_PLACE * build.size)


def new_rig(build: Build, tracked: list[str], target: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Object:
    skeleton = build.skeleton
    shapes = [
        BoneShape(name, skeleton.names[parent] if parent >= 0 else None, head, tail)
        for name, parent, head, tail in zip(
            skeleton.names, skeleton.parents, skeleton.heads, skeleton.tails, strict=True
        )
    ]
    with scratch_scene(scene.render.fps):
        rig = new_armature(NAME, shapes)
    rig.data[_TRACKED], rig.data.display_type = " ".join(tracked), "STICK"
    scene.collection.objects.link(rig)
    set_beside(rig, target)
    return rig


def _placement(world: Array) -> tuple[Array, Array, Array]:
    """The object's matrix as its rotation times a uniform scale, that rotation alone, and its location."""
    matrix = similarity(world).astype(np.float32)
    return matrix[:3, :3], rot.unit(matrix[:3, :3]), matrix[:3, 3]


class PerformerRig:
    """Puts a performance on the rig's bones. It keeps none of Blender's data."""

    def __init__(self, rig: bpy.types.Object, build: Build) -> None:
        self.uid, skeleton = rig.session_uid, build.skeleton
        self._joints = np.array([skeleton.index(bone.name) for bone in rig.data.bones])
        self._parents, self._places = skeleton.parents[self._joints], pose_order(rig)
        self._rests = gather_matrices(rig.data.bones, "matrix_local")
        self._memo = Memo()

    def in_world(self, rig: bpy.types.Object, performance: Performance, fps: float) -> SourcePose:
        world = world_matrix(rig)
        linear, turn, place = self._memo.keep("placement", (world.tobytes(),), partial(_placement, world))
        heads = performance.heads[self._joints] @ linear.T + place
        bones = Motion(heads[None], (turn @ performance.turns[self._joints] @ turn.T)[None], fps)
        return SourcePose(bones, performance.face, performance.presence)

    def show(self, rig: bpy.types.Object, performance: Performance) -> None:
        axes, turns = self._rests[:, :3, :3], performance.turns
        above: Array = np.where(self._parents[:, None, None] < 0, rot.IDENTITY, turns[self._parents])
        bases = affine(axes.swapaxes(1, 2) @ above.swapaxes(1, 2) @ turns[self._joints] @ axes)
        bases[0, :3, 3] = (performance.heads[0] - self._rests[0, :3, 3]) @ axes[0]
        matrices = np.empty(bases.shape, np.float32)
        matrices[self._places] = bases.swapaxes(1, 2)
        rig.pose.bones.foreach_set("matrix_basis", matrices.ravel())
        rig.update_tag(refresh={"OBJECT"})
