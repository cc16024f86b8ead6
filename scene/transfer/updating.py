"""Update Bake: a new result in the action of the last one, so that whatever uses that action follows."""

from __future__ import annotations

from dataclasses import replace

import bpy

from ..animation import actions
from ..animation.bake_record import record_of
from ..animation.sampling import playing_action
from ..review import verdicts


def last_bake(target: bpy.types.Object) -> bpy.types.Action | None:
    """A file of release 1 does not say, and there it is the bake that the target plays."""
    action = target.m2m.delivery.last_bake or playing_action(target)
    if action is None or action.library or record_of(action).source is None:
        return None
    # A duplicate of the target has the same pointer, and must not rewrite what the original plays.
    players = [rig for rig in bpy.data.objects if rig.type == "ARMATURE" and playing_action(rig) == action]
    return action if not players or target in players else None


def is_edited(action: bpy.types.Action) -> bool:
    """One that cannot tell counts as edited."""
    made = record_of(action).digest
    return made != actions.keys_digest(action) if made else not verdicts.is_current(action)


def strips_of(action: bpy.types.Action) -> list[bpy.types.NlaStrip]:
    tracks = [track for item in bpy.data.objects if item.animation_data for track in item.animation_data.nla_tracks]
    return [strip for track in tracks for strip in track.strips if strip.action == action]


def rewrite(target: bpy.types.Object, earlier: bpy.types.Action, made: bpy.types.Action) -> None:
    """Give `earlier` the keys, record and review of `made`."""
    span = tuple(earlier.frame_range)
    whole = [strip for strip in strips_of(earlier) if (strip.action_frame_start, strip.action_frame_end) == span]
    actions.remove_curves(earlier, target, actions.curves_of(earlier, target))
    for curve in actions.curves_of(made):
        actions.copy_curve(curve, earlier, target)
    for strip in whole:
        strip.action_frame_start, strip.action_frame_end = earlier.frame_range
    replace(record_of(made), digest=actions.keys_digest(earlier)).store(earlier)
    verdicts.store(earlier, verdicts.findings_of(made), made.m2m_review.made_with)
    earlier.m2m_review.verdict = made.m2m_review.verdict
    earlier.update_tag()
