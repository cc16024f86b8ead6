"""The reviews stored on actions, and which actions they let into an export."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import bpy

from ...core.review.findings import Finding, Frames, Severity, verdict_of
from ..animation.actions import bones_keyed, curves_of
from ..animation.bake_record import is_bake
from ..animation.key_data import KeyData, widened


def digest(action: bpy.types.Action) -> str:
    """Changes when a key or a curve does."""
    summed, keys = hashlib.sha256(), KeyData.of(action)
    for curve in curves_of(action):
        points, kinds = keys.read(curve)
        summed.update(f"{curve.data_path} {curve.array_index} {curve.mute} {len(curve.modifiers)}".encode())
        summed.update(points.tobytes())
        summed.update(widened(kinds))
    return summed.hexdigest()


def is_current(action: bpy.types.Action) -> bool:
    """Whether the action was reviewed as it is now."""
    return bool(action.m2m_review.digest == digest(action))


def store(action: bpy.types.Action, findings: Sequence[Finding], made_with: str) -> None:
    """A confirmation stands only for as long as the keys and the findings are those that were confirmed."""
    stored = action.m2m_review
    keys = digest(action)
    if stored.digest != keys or findings_of(action) != list(findings):
        stored.confirmed = stored.forced = False
    stored.verdict, stored.digest, stored.made_with = verdict_of(findings), keys, made_with
    stored.findings.clear()
    for number, finding in enumerate(findings):
        row = stored.findings.add()
        row.name, row.check, row.severity, row.message = str(number), finding.check, finding.severity, finding.message
        for bone in finding.bones:
            row.bones.add().name = bone
        if at := finding.frames:
            row.has_frames, row.frame_start, row.frame_end, row.frame_worst = True, at.first, at.last, at.worst


def findings_of(action: bpy.types.Action) -> list[Finding]:
    return [
        Finding(
            row.check,
            Severity(row.severity),
            row.message,
            tuple(bone.name for bone in row.bones),
            Frames(row.frame_start, row.frame_end, row.frame_worst) if row.has_frames else None,
        )
        for row in action.m2m_review.findings
    ]


def _results(target: bpy.types.Object) -> list[bpy.types.Action]:
    """Those of the target's clips, whatever their verdicts."""
    return [row.action for row in target.m2m.clips if row.action is not None and is_bake(row.action)]


def held_back(action: bpy.types.Action) -> str | None:
    """Why the action must stay out of an export, or None if it may go. One that was never reviewed may."""
    review = action.m2m_review
    if review.verdict == "FAIL" and not review.forced:
        return f'"{action.name}" failed its review.'
    if review.verdict == "REVIEW" and not (review.confirmed or review.forced):
        return f'"{action.name}" has findings that were not confirmed.'
    return None


def bakes_of(target: bpy.types.Object) -> list[bpy.types.Action]:
    """Its clips' results, then every other bake that fits the target and is no result of another rig's."""
    results = _results(target)
    listed = {action for rig in bpy.data.objects if rig.type == "ARMATURE" for action in _results(rig)}
    bones = set(target.data.bones.keys())
    others = [action for action in bpy.data.actions if is_bake(action) and action not in listed]
    return results + [action for action in others if bones_keyed(action) <= bones]
