"""A copy of a rig in a scene of its own, where Blender evaluates it without meshes and without touching the user's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import bpy
import numpy as np

from ...core.maths.arrays import Array
from .actions import assign
from .armatures import gather_matrices, pose_order
from .channels import write_rows

_NAME = ".m2m stand-in"
_open = 0


def is_evaluating() -> bool:
    """Handlers fire for the stand-in's scene too, and must ignore it."""
    return _open > 0


def remove_leftovers() -> None:
    """An undo step that was pushed in the middle of long work holds its stand-in."""
    bpy.data.batch_remove([item for item in (*bpy.data.objects, *bpy.data.scenes) if item.name.startswith(_NAME)])


def _evaluated(item: bpy.types.Object, stage: bpy.types.Scene, frame: float) -> bpy.types.Object:
    global _open
    whole = int(np.floor(frame))
    _open += 1
    try:
        stage.frame_set(whole, subframe=frame - whole)
    finally:
        _open -= 1
    return item.evaluated_get(stage.view_layers[0].depsgraph)


@dataclass(frozen=True, eq=False)
class StandIn:
    rig: bpy.types.Object
    scene: bpy.types.Scene
    order: Array

    def set_pose(self, rows: Array) -> None:
        """(bones, 17), in the armature's order: what the channels hold where nothing keys them."""
        write_rows(self.rig, rows[np.argsort(self.order)])

    def play(self, action: bpy.types.Action | None) -> None:
        """Play this action alone or, with None, all that the rig mixes."""
        data = self.rig.animation_data or self.rig.animation_data_create()
        data.use_tweak_mode = False
        if action is not None:
            data.use_nla, data.action_influence, data.action_blend_type = False, 1, "REPLACE"
            assign(self.rig, action)

    def evaluated(self, frame: float) -> bpy.types.Object:
        return _evaluated(self.rig, self.scene, frame)

    def pose_at(self, frame: float) -> tuple[Array, Array]:
        """The object's world matrix, and its bones' matrices in armature space."""
        evaluated = self.evaluated(frame)
        return np.array(evaluated.matrix_world), gather_matrices(evaluated.pose.bones, "matrix")[self.order]


def _stage(cleanup: ExitStack, scene: bpy.types.Scene) -> bpy.types.Scene:
    stage = bpy.data.scenes.new(_NAME)
    cleanup.callback(bpy.data.scenes.remove, stage)
    stage.render.fps, stage.render.fps_base = scene.render.fps, scene.render.fps_base
    return stage


@contextmanager
def evaluated_alone(item: bpy.types.Object, scene: bpy.types.Scene) -> Iterator[Callable[[float], bpy.types.Object]]:
    """Gives any object as Blender evaluates it on a frame, even if it is hidden."""
    with ExitStack() as cleanup:
        stage, copy = _stage(cleanup, scene), item.copy()
        cleanup.callback(bpy.data.objects.remove, copy)
        copy.name, copy.hide_viewport = _NAME, False
        stage.collection.objects.link(copy)
        yield partial(_evaluated, copy, stage)


@contextmanager
def stand_in(rig: bpy.types.Object, scene: bpy.types.Scene) -> Iterator[StandIn]:
    with ExitStack() as cleanup:
        stage = _stage(cleanup, scene)
        data = rig.data
        if data.is_editmode or data.pose_position == "REST":  # either one stops Blender from posing it
            data = data.copy()
            cleanup.callback(bpy.data.armatures.remove, data)
            data.pose_position = "POSE"
        copy = rig.copy()
        cleanup.callback(bpy.data.objects.remove, copy)
        copy.name = _NAME
        if data != copy.data:
            copy.data = data
        copy.hide_viewport = False
        copy.m2m["preview"] = False
        stage.collection.objects.link(copy)
        yield StandIn(copy, stage, pose_order(copy))
