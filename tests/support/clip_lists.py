"""Working with a target's list of clips as a script would."""

import bpy
import numpy as np
import rigs

from motion2motion.scene.animation.actions import assign
from motion2motion.scene.clips.staleness import Survey
from motion2motion.scene.setup import directing


def choose(target, action):
    target.m2m.source_action = bpy.data.actions[action]
    return target.m2m


def click(target, name):
    target.m2m.active_clip = target.m2m.clips.find(name)
    return target.m2m


def names(target):
    return [row.name for row in target.m2m.clips]


def stale(target):
    return Survey().stale_rows(target, bpy.context.scene)


def keys(target):
    return {row.name: rigs.keys_of(row.action) for row in target.m2m.clips if row.action}


def played(target, name, frames, bones=None):
    """The poses of a clip's result."""
    target.m2m.preview = False
    assign(target, target.m2m.clips[name].action)
    return rigs.play(target, frames, bones)


def pin(target, bone, place, first, last):
    marker = bpy.data.objects.new("Marker", None)
    marker.location = place
    bpy.context.scene.collection.objects.link(marker)
    return directing.add_row(target, "pin", (first, last), bone=bone, object=marker)


def distance_to(target, name, frame, bone, place):
    return np.linalg.norm(rigs.places(played(target, name, [frame], [bone]))[0, 0] - place)


def reopened(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.context.scene.m2m.target


def duplicate(rig):
    for item in bpy.context.view_layer.objects:
        item.select_set(item == rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.duplicate()
    bpy.context.scene.m2m.target = bpy.context.object
    return bpy.context.object
