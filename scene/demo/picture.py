"""A picture of the whole demo: both characters at several moments of the walk."""

from __future__ import annotations

import math
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

from ..files.paths import atomic
from ..files.scratch import removed_afterwards, scratch_scene
from . import VIEW_CENTRE, VIEW_DISTANCE, VIEW_TURN
from .gaits import FPS
from .meshes import new_material

_MOMENTS = 4
_SIZE = (960, 540)
_SAMPLES = 12


def _statues(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    statues, shown = [], scene.frame_current
    for frame in np.linspace(scene.frame_start, scene.frame_end, _MOMENTS):
        scene.frame_set(round(frame))
        depsgraph = scene.view_layers[0].depsgraph
        for posed in [item.evaluated_get(depsgraph) for item in scene.objects if item.type == "MESH"]:
            statues.append(bpy.data.objects.new("Statue", bpy.data.meshes.new_from_object(posed)))
            statues[-1].matrix_world = posed.matrix_world
    scene.frame_set(shown)
    return statues


def _studio(studio: bpy.types.Scene) -> list[bpy.types.Object]:
    """A floor, a sun and a camera, under an even sky."""
    floor = bpy.data.meshes.new("Floor")
    floor.from_pydata([(-200, -200, 0), (200, -200, 0), (200, 200, 0), (-200, 200, 0)], [], [(0, 1, 2, 3)])
    floor.materials.append(new_material("Floor", (0.6, 0.6, 0.58)))
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.angle, sun.rotation_euler = 3.0, 0.1, (math.radians(35), 0, math.radians(15))
    studio.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    studio.camera.data.lens = 36
    studio.camera.location = Vector(VIEW_CENTRE) + VIEW_TURN @ Vector((0, 0, VIEW_DISTANCE))
    studio.camera.rotation_euler = VIEW_TURN.to_euler()
    studio.world = bpy.data.worlds.new("Sky")
    studio.world.color = (0.55, 0.58, 0.62)
    if studio.world.node_tree is not None:  # from Blender 5.0 on, its nodes decide
        background = next(node for node in studio.world.node_tree.nodes if node.type == "BACKGROUND")
        background.inputs["Color"].default_value = (*studio.world.color, 1)
    return [bpy.data.objects.new("Floor", floor), sun, studio.camera]


def render_picture(scene: bpy.types.Scene, path: Path) -> None:
    """Write a PNG. Cycles is the one engine that needs neither a window nor a graphics card."""
    with removed_afterwards(), scratch_scene(FPS) as studio, atomic(path) as draft:
        for item in _statues(scene) + _studio(studio):
            studio.collection.objects.link(item)
        render = studio.render
        render.engine = "CYCLES"
        render.resolution_x, render.resolution_y = _SIZE
        studio.cycles.samples, studio.cycles.max_bounces = _SAMPLES, 2
        studio.view_settings.view_transform = "Standard"
        bpy.ops.render.render(scene=studio.name)
        bpy.data.images["Render Result"].save_render(str(draft), scene=studio)
