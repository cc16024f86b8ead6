"""Which of the file's actions show how the target moves."""

from __future__ import annotations

import re

import bpy
import numpy as np

from .. import preview
from ..animation.actions import bones_keyed, clip_name, curves_of, imported_with, is_corrections
from ..animation.anatomy import read_activity
from ..animation.bake_record import is_bake
from ..animation.remembering import summaries_of
from ..animation.sampling import playing_action
from ..clips.state import stored_value

MOST_PROPOSED = 8  # a few good examples match better, and sooner, than a whole pack
_FITS = 0.8  # the share of an action's bones that the rig must have; exporters drop a few helpers
_STILL = 1e-4  # importers leave this much noise on a held pose
_EVERYDAY = ("walk", "run|jog|trot|gallop", "idle|stand", "fly|flap|slither", "jump")
_OFF_ITS_FEET = re.compile(r"swim|crawl|sleep|(?<![a-z])(sit|driv)")  # for a walker, poor guides to where the floor is
_ON_THE_FLOOR = re.compile(r"death|dead|crawl|(?<![a-z])(sit|die|dying|lie|lying)")
_MOST_ALIKE = 2
_COLLAPSES = re.compile(r"death|dead|(?<![a-z])(die|dying|fall|lie|lying|ragdoll|knock)")


def varies(curve: bpy.types.FCurve) -> bool:
    points = curve.keyframe_points or curve.sampled_points
    keys = np.empty(2 * len(points), np.float32)
    points.foreach_get("co", keys)
    made_by_modifier = any(modifier.type not in ("CYCLES", "LIMITS", "STEPPED") for modifier in curve.modifiers)
    return not curve.mute and (made_by_modifier or (len(points) > 1 and bool(np.ptp(keys[1::2]) > _STILL)))


def moves(action: bpy.types.Action, rig: bpy.types.Object) -> bool:
    def look() -> bool:
        return any(varies(curve) for curve in curves_of(action, rig) if curve.data_path.startswith("pose."))

    return summaries_of(action).keep("moves", (rig.session_uid,), look)


def actions_on(rig: bpy.types.Object) -> set[bpy.types.Action]:
    """The rig's active action and those in its NLA tracks."""
    found = {rig.m2m.held_action}
    if data := rig.animation_data:
        found |= {data.action, *(strip.action for track in data.nla_tracks for strip in track.strips)}
    return found - {None}


def actions_of_other_sources(target: bpy.types.Object) -> set[bpy.types.Action]:
    """Those that came with the sources of the target's other clips."""
    sources = {stored_value(row, "source") for row in target.m2m.clips} - {None, target.m2m.source}
    names = {source.name for source in sources}
    return {action for action in bpy.data.actions if imported_with(action) in names}


def fitting_actions(target: bpy.types.Object, poses: bool = False) -> list[bpy.types.Action]:
    """The actions that move this rig's bones, or with `poses` only key them. Bakes and other rigs' are left out."""
    others = [rig for rig in bpy.data.objects if rig.type == "ARMATURE" and rig != target]
    target_bones, target_actions = set(target.data.bones.keys()), actions_on(target)
    other_bones = [set(rig.data.bones.keys()) for rig in others]
    source = target.m2m.source
    source_actions = {target.m2m.source_action, *(actions_on(source) if source else ())}
    source_actions |= actions_of_other_sources(target) | {row.played for row in target.m2m.clips}

    def fits(action: bpy.types.Action) -> bool:
        is_sources = action in source_actions or (source is not None and imported_with(action) == source.name)
        if is_bake(action) or is_corrections(action) or (is_sources and action not in target_actions):
            return False
        keyed = bones_keyed(action)
        shared = len(keyed & target_bones)
        if not keyed or shared < _FITS * len(keyed):
            return False
        if any(len(keyed & bones) > shared for bones in other_bones) and action not in target_actions:
            return False
        return poses or moves(action, target)

    return [action for action in bpy.data.actions if fits(action)]


def add_example(target: bpy.types.Object, action: bpy.types.Action | None) -> None:
    setup = target.m2m
    example = setup.examples.add()
    example.action = action
    if action:
        example.frame_start, example.frame_end = (round(frame) for frame in action.frame_range)
    setup.active_example = len(setup.examples) - 1
    preview.refresh(target)


def propose_examples(target: bpy.types.Object, any_clip: bool = False) -> list[bpy.types.Action]:
    """Add the best of the fitting actions to the examples, and return those added.

    They suit the clip that the source plays, unless they are for `any_clip`.
    """
    setup, present = target.m2m, {example.action for example in target.m2m.examples}
    clip, goes_down = "", False
    if setup.source is not None and setup.source.type == "ARMATURE" and not (setup.live or any_clip):
        played = setup.source_action or playing_action(setup.source)
        clip = clip_name(played) if played else ""
        goes_down = read_activity(setup.source, setup.source_action, bpy.context.scene, setup.source_facing).goes_down
    # A single pose is worth having only if it shows how the target sits or lies.
    actions = fitting_actions(target, poses=goes_down)
    actions = [action for action in actions if _ON_THE_FLOOR.search(_title(action)) or moves(action, target)]
    added = [action for action in suited(actions, clip, goes_down) if action not in present]
    for action in added:
        add_example(target, action)
    if added and not present:
        setup.proposed_examples = _names_of_examples(target)
    return added


def _names_of_examples(target: bpy.types.Object) -> str:
    return "\n".join(row.action.name for row in target.m2m.examples if row.action)


def are_as_proposed(target: bpy.types.Object) -> bool:
    """Whether the animator has left the choice of examples to the add-on."""
    return bool(target.m2m.examples) and target.m2m.proposed_examples == _names_of_examples(target)


def suited(actions: list[bpy.types.Action], clip: str = "", goes_down: bool = False) -> list[bpy.types.Action]:
    """The everyday actions, and those that are like a clip of this name, which may sit or lie down."""
    everyday = [action for action in actions if not _COLLAPSES.search(_title(action))]
    if any(re.search(_EVERYDAY[0], _title(action)) for action in everyday):
        everyday = [action for action in everyday if not _OFF_ITS_FEET.search(_title(action))]
    words = {action: _words(action.name) for action in actions}
    common = {
        word
        for name_words in words.values()
        for word in name_words
        if 2 * sum(word in other for other in words.values()) > len(actions)
    }
    alike = [action for action in ranked(actions) if words[action] & (_words(clip) - common)]
    if goes_down and not alike:
        alike = [action for action in ranked(actions) if _ON_THE_FLOOR.search(_title(action))]
    alike = alike[:_MOST_ALIKE]
    return list(dict.fromkeys(ranked(everyday)[: MOST_PROPOSED - len(alike)] + alike))


def _words(name: str) -> set[str]:
    """Their stems, so that "Sit" and "Sitting" meet."""
    words = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}|[A-Z]{4,}(?![a-z])", name.split("|")[-1])
    return {re.sub(r"(.)\1?ing$", r"\1", word.casefold()) for word in words}


def _title(action: bpy.types.Action) -> str:
    return str(action.name.split("|")[-1].casefold())


def ranked(actions: list[bpy.types.Action]) -> list[bpy.types.Action]:
    """One of each everyday motion first. The shortest name is the plainest: `Walk` before `Walk_Backwards`."""
    plainest = sorted(actions, key=lambda action: (len(_title(action)), action.name))
    kinds = [[action for action in plainest if re.search(kind, _title(action))] for kind in _EVERYDAY]
    everyday = [kind[rank] for rank in range(2) for kind in kinds if rank < len(kind)]
    return list(dict.fromkeys(everyday + plainest))
