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
from .meshes import new_material, shader_of

_MOMENTS = 3
_SIZE = (960, 540)
_SAMPLES = 6
_AMBIENT = 0.5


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
    """A floor, a sun and a camera."""
    floor = bpy.data.meshes.new("Floor")
    floor.from_pydata([(-200, -200, 0), (200, -200, 0), (200, 200, 0), (-200, 200, 0)], [], [(0, 1, 2, 3)])
    floor.materials.append(new_material("Floor", (0.6, 0.6, 0.58)))
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.angle, sun.rotation_euler = 2.4, 0.0, (math.radians(38), 0, math.radians(60))
    studio.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    studio.camera.data.lens = 33
    studio.camera.location = Vector(VIEW_CENTRE) + VIEW_TURN @ Vector((0, 0, VIEW_DISTANCE))
    studio.camera.rotation_euler = VIEW_TURN.to_euler()
    return [bpy.data.objects.new("Floor", floor), sun, studio.camera]


def _lit_from_within(material: bpy.types.Material) -> bpy.types.Material:
    """Stands in for a sky, whose light would take many samples, or a denoiser that some builds lack."""
    copy = material.copy()
    inputs = shader_of(copy).inputs
    inputs["Emission Color"].default_value, inputs["Emission Strength"].default_value = copy.diffuse_color, _AMBIENT
    copy.cycles.emission_sampling = "NONE"
    return copy


def render_picture(scene: bpy.types.Scene, path: Path) -> None:
    """Write a PNG. Cycles is the one engine that needs neither a window nor a graphics card."""
    with removed_afterwards(), scratch_scene(FPS) as studio, atomic(path) as draft:
        for item in _statues(scene) + _studio(studio):
            studio.collection.objects.link(item)
            item.visible_diffuse = item.visible_glossy = item.type == "LIGHT"  # no bounced light, and so no noise
            for slot in item.material_slots:
                slot.material = _lit_from_within(slot.material)
        render = studio.render
        render.engine = "CYCLES"
        render.resolution_x, render.resolution_y = _SIZE
        studio.cycles.samples, studio.cycles.use_denoising = _SAMPLES, False
        studio.view_settings.view_transform = "Standard"
        bpy.ops.render.render(scene=studio.name)
        bpy.data.images["Render Result"].save_render(str(draft), scene=studio)
