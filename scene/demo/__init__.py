"""A scene to try the add-on in, which needs no outside files: a biped's curving walk, set up for a quadruped."""

from __future__ import annotations

import math

import bpy
import numpy as np
from mathutils import Euler

from ..animation.actions import assign
from ..files.plain_rig import key_turns, new_armature
from ..files.scratch import removed_on_error, scratch_scene, set_scene_fps
from ..setup.examples import add_example
from ..setup.pairs import add_pairs
from ..viewport.framing import frame
from .bodies import BIPED, QUADRUPED, Body
from .gaits import CURVED_WALK, EXAMPLES, FPS, Gait, perform
from .meshes import new_skin

PAIRS = [
    (f"{source}.{side}", f"{target}.{side}")
    for side in "LR"
    for source, target in (("Thigh", "HindUpper"), ("Shin", "HindLower"), ("Foot", "HindFoot"))
]
# From the inside of the curve, where the whole walk is in view and neither character hides the other.
VIEW_CENTRE = (1.2, -1.7, 0.5)
VIEW_TURN = Euler((math.radians(63), 0, math.radians(108))).to_quaternion()
VIEW_DISTANCE = 8.0
# Both characters, where they start and where they stop.
_EXTENT = np.array([(-1.2, 0.3, 1.8), (1.2, 1.2, 0.7), (1.2, 0.6, 0), (2.4, -4.2, 1.8), (2.4, -4.2, 0), (4.2, -3, 0)])


def _character(body: Body, x: float, collection: bpy.types.Collection) -> bpy.types.Object:
    with scratch_scene(FPS):
        rig = new_armature(body.name, body.bones)
    rig.location.x = x
    rig.show_in_front = True
    rig.data.display_type = "STICK"
    for bone in rig.data.bones:
        bone.use_deform = any(capsule.shape.name == bone.name for capsule in body.capsules)
    for item in (rig, new_skin(body, rig)):
        collection.objects.link(item)
    return rig


def _action(rig: bpy.types.Object, body: Body, gait: Gait) -> bpy.types.Action:
    action = key_turns(gait.name, rig, *perform(body, gait))
    action.use_fake_user = True
    return action


def build_demo(scene: bpy.types.Scene) -> bpy.types.Object:
    """Fill the scene, and return the target, ready to preview or bake."""
    with removed_on_error():
        source, target = _character(BIPED, -1.2, scene.collection), _character(QUADRUPED, 1.2, scene.collection)
        walk = _action(source, BIPED, CURVED_WALK)
        assign(source, walk)
        target.m2m.source = source
        for gait in EXAMPLES:
            add_example(target, _action(target, QUADRUPED, gait))
        add_pairs(target, PAIRS)
    target.m2m.active_example = target.m2m.active_pair = 0
    set_scene_fps(scene, FPS)
    scene.frame_start, scene.frame_end = map(round, walk.frame_range)
    scene.m2m.target = target
    scene.frame_set(scene.frame_start)
    return target


def frame_demo(screen: bpy.types.Screen) -> None:
    """Turn the screen's viewports to the demo, clear of the sidebar."""
    for area in screen.areas:
        if area.type == "VIEW_3D":
            view = area.spaces.active.region_3d
            view.view_perspective = "PERSP"
            view.view_location, view.view_rotation, view.view_distance = VIEW_CENTRE, VIEW_TURN, VIEW_DISTANCE
            region = next(region for region in area.regions if region.type == "WINDOW")
            if not bpy.app.background:
                frame(_EXTENT, area, region)
