"""Which actions may be exported."""

from __future__ import annotations

import bpy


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
