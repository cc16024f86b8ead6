"""Which actions may be exported."""

from __future__ import annotations

import bpy

from .actions import bones_keyed, is_bake


def batch_results(target: bpy.types.Object) -> list[bpy.types.Action]:
    """The actions in the target's batch list, whatever their verdicts."""
    return [clip.action for clip in target.m2m.delivery.clips if clip.action is not None]


def held_back(action: bpy.types.Action) -> str | None:
    """Why the action must stay out of an export, or None if it may go. One that was never reviewed may."""
    review = action.m2m_review
    if review.verdict == "FAIL" and not review.forced:
        return f'"{action.name}" failed its review.'
    if review.verdict == "REVIEW" and not (review.confirmed or review.forced):
        return f'"{action.name}" has findings that were not confirmed.'
    return None


def bakes_of(target: bpy.types.Object) -> list[bpy.types.Action]:
    """The batch's results, then every other bake that fits the target and is not in another rig's batch."""
    results = batch_results(target)
    listed = {action for rig in bpy.data.objects if rig.type == "ARMATURE" for action in batch_results(rig)}
    bones = set(target.data.bones.keys())
    others = [action for action in bpy.data.actions if is_bake(action) and action not in listed]
    return results + [action for action in others if bones_keyed(action) <= bones]


def exportable(target: bpy.types.Object, force: bool = False) -> list[bpy.types.Action]:
    return [action for action in bakes_of(target) if force or held_back(action) is None]
