"""Which of the file's actions show how the target moves."""

from __future__ import annotations

import re

import bpy
import numpy as np

from .. import preview
from ..animation.actions import bones_keyed, came_with, curves_of
from ..animation.bake_record import is_bake

MOST_PROPOSED = 8  # a few good examples match better, and sooner, than a whole pack
_FITS = 0.8  # the share of an action's bones that the rig must have; exporters drop a few helpers
_STILL = 1e-4  # importers leave this much noise on a held pose
_EVERYDAY = ("walk", "run|jog|trot|gallop", "idle|stand", "fly|flap|slither", "jump")
_OFF_ITS_FEET = re.compile(r"swim|crawl|sleep|(?<![a-z])(sit|driv)")  # for a walker, poor guides to where the floor is
_COLLAPSES = re.compile(r"death|dead|(?<![a-z])(die|dying|fall|lie|lying|ragdoll|knock)")


def varies(curve: bpy.types.FCurve) -> bool:
    points = curve.keyframe_points or curve.sampled_points
    keys = np.empty(2 * len(points), np.float32)
    points.foreach_get("co", keys)
    made_by_modifier = any(modifier.type not in ("CYCLES", "LIMITS", "STEPPED") for modifier in curve.modifiers)
    return not curve.mute and (made_by_modifier or (len(points) > 1 and bool(np.ptp(keys[1::2]) > _STILL)))


def moves(action: bpy.types.Action, rig: bpy.types.Object) -> bool:
    return any(varies(curve) for curve in curves_of(action, rig) if curve.data_path.startswith("pose."))


def actions_on(rig: bpy.types.Object) -> set[bpy.types.Action]:
    """The rig's active action and those in its NLA tracks."""
    found = {rig.m2m.held_action}
    if data := rig.animation_data:
        found |= {data.action, *(strip.action for track in data.nla_tracks for strip in track.strips)}
    return found - {None}


def fitting_actions(target: bpy.types.Object) -> list[bpy.types.Action]:
    """The actions that move this rig's bones, less single poses, bakes, and those that belong to another rig."""
    others = [rig for rig in bpy.data.objects if rig.type == "ARMATURE" and rig != target]
    target_bones, target_actions = set(target.data.bones.keys()), actions_on(target)
    other_bones = [set(rig.data.bones.keys()) for rig in others]
    source = target.m2m.source
    source_actions = {target.m2m.source_action, *(actions_on(source) if source else ())}

    def fits(action: bpy.types.Action) -> bool:
        keyed = bones_keyed(action)
        shared = len(keyed & target_bones)
        if not keyed or shared < _FITS * len(keyed) or is_bake(action):
            return False
        is_sources = action in source_actions or came_with(action, source)
        if (is_sources or any(len(keyed & bones) > shared for bones in other_bones)) and action not in target_actions:
            return False
        return moves(action, target)

    return [action for action in bpy.data.actions if fits(action)]


def add_example(target: bpy.types.Object, action: bpy.types.Action | None) -> None:
    setup = target.m2m
    example = setup.examples.add()
    example.action = action
    if action:
        example.frame_start, example.frame_end = (round(frame) for frame in action.frame_range)
    setup.active_example = len(setup.examples) - 1
    preview.refresh(target)


def best_examples(target: bpy.types.Object) -> list[bpy.types.Action]:
    usable = [action for action in fitting_actions(target) if not _COLLAPSES.search(_title(action))]
    if any(re.search(_EVERYDAY[0], _title(action)) for action in usable):
        usable = [action for action in usable if not _OFF_ITS_FEET.search(_title(action))]
    return ranked(usable)[:MOST_PROPOSED]


def propose_examples(target: bpy.types.Object) -> list[bpy.types.Action]:
    """Add the best of the fitting actions to the examples, and return those added."""
    present = {example.action for example in target.m2m.examples}
    added = [action for action in best_examples(target) if action not in present]
    for action in added:
        add_example(target, action)
    return added


def _title(action: bpy.types.Action) -> str:
    return str(action.name.split("|")[-1].casefold())


def ranked(actions: list[bpy.types.Action]) -> list[bpy.types.Action]:
    """One of each everyday motion first. The shortest name is the plainest: `Walk` before `Walk_Backwards`."""
    plainest = sorted(actions, key=lambda action: (len(_title(action)), action.name))
    kinds = [[action for action in plainest if re.search(kind, _title(action))] for kind in _EVERYDAY]
    everyday = [kind[rank] for rank in range(2) for kind in kinds if rank < len(kind)]
    return list(dict.fromkeys(everyday + plainest))
