"""Which row of the batch's list stands for a clip, and whether its result is still as the batch left it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ...core.review.report import Entry
from ..animation import bake_record
from ..animation.actions import HAS_SLOTS, curves_of
from ..animation.armatures import gather
from ..review import verdicts
from .clips import Origin

FIELD = re.compile(r"\{([^{}]*)\}")
_TIMING = ("fps", "source_first", "source_last")


@dataclass(frozen=True)
class Result:
    entry: Entry
    action: bpy.types.Action | None = None
    origin: Origin = Origin()
    key: str = ""  # the name of its row


def row_keys(target: bpy.types.Object, results: Sequence[Result]) -> list[str]:
    """The name of each result's row: that of an earlier run of the same clip, or else a new one."""
    rows = target.m2m.delivery.clips
    free: dict[tuple[str, str], list[bpy.types.PropertyGroup]] = {}
    for row in rows:
        free.setdefault((row.file, row.label), []).append(row)
    keys, taken = [""] * len(results), set(rows.keys())
    for is_same in (_same_place, _same_contents, _same_without_origin):
        for number, result in enumerate(results):
            namesakes = [] if keys[number] else free.get((result.entry.file, result.entry.clip), [])
            if row := next((row for row in namesakes if is_same(row, result)), None):
                keys[number] = row.name
                namesakes.remove(row)
    for number, result in enumerate(results):
        if not keys[number]:
            keys[number] = f"{result.entry.file}/{result.entry.clip}"
            while keys[number] in taken:
                keys[number] += "+"
            taken.add(keys[number])
    return keys


def _same_place(row: bpy.types.PropertyGroup, result: Result) -> bool:
    return bool(row.origin == result.origin.place)


def _same_contents(row: bpy.types.PropertyGroup, result: Result) -> bool:
    """The folder was moved, or is on another machine."""
    return bool(row.file_digest and row.file_digest == result.origin.digest)


def _same_without_origin(row: bpy.types.PropertyGroup, result: Result) -> bool:
    """Release 1 stored no origin, but its bakes tell their source action, and the rate and length of a file's clip."""
    if row.origin or row.action is None or result.action is None:
        return not row.origin
    earlier, now = map(bake_record.record_of, (row.action, result.action))
    return all(getattr(earlier, key) == getattr(now, key) for key in (_TIMING if row.file else ("action",)))


def result_name(target: bpy.types.Object, row: bpy.types.PropertyGroup) -> str:
    """What the name pattern gives, cut to leave room for a number if it does not fit in 63 bytes."""
    fields = {"clip": row.label, "target": target.name, "file": Path(row.file).stem or row.label}
    name = FIELD.sub(lambda field: fields.get(field[1], field[0]), target.m2m.delivery.name_pattern)
    return _stem(name) if len(name.encode()) > 63 else name


def _stem(name: str) -> str:
    return name.encode()[:59].decode(errors="ignore")


def free_name(name: str) -> str:
    """A name that no action has, so that Blender has no cause to rename another."""
    numbered = (f"{_stem(name)}.{number:03}" for number in range(1, len(bpy.data.actions) + 1))
    return next(free for free in (name, *numbered) if free not in bpy.data.actions)


def names_digest(action: bpy.types.Action) -> str:
    """Changes when the action or one of its groups is renamed, a curve is regrouped, or a marker is edited."""
    groups = [curve.group.name if curve.group else "" for curve in curves_of(action)]
    markers = [f"{marker.frame} {marker.name}" for marker in action.pose_markers]
    return hashlib.sha256("\n".join([action.name, *groups, *markers]).encode()).hexdigest()


def is_replaceable(target: bpy.types.Object, row: bpy.types.PropertyGroup) -> bool:
    """A result that was touched is the animator's. One that a duplicate of the target lists is that rig's too."""
    action = row.action
    others = (rig for rig in bpy.data.objects if rig.type == "ARMATURE" and rig != target and rig.users)
    if action.library or any(action in verdicts.batch_results(rig) for rig in others):
        return False
    if row.names_digest:
        relabelled = row.names_digest != names_digest(action)
    else:  # a row of release 1
        name = result_name(target, row)
        has_name = re.fullmatch(rf"{re.escape(name)}|{re.escape(_stem(name))}\.\d{{3}}", action.name)
        relabelled = not has_name or bool(action.pose_markers)
    return not (relabelled or _has_additions(action)) and verdicts.digest(action) == row.digest


def _has_additions(action: bpy.types.Action) -> bool:
    """Whether it holds anything that no bake has. Selecting, hiding and folding curves is only looking at them."""
    # Another add-on's settings appear as an empty group as soon as its panel is drawn.
    properties = [value for key, value in action.items() if key not in (bake_record.PROPERTY, "m2m_review")]
    return bool(
        action.asset_data
        or action.use_frame_range
        or action.use_cyclic
        or any(not hasattr(value, "to_dict") or len(value) for value in properties)
        or (HAS_SLOTS and len(action.slots) > 1)
        or any(map(_is_adjusted, curves_of(action)))
    )


def _is_adjusted(curve: bpy.types.FCurve) -> bool:
    group = curve.group
    return bool(
        curve.lock
        or curve.extrapolation != "CONSTANT"
        or curve.color_mode == "CUSTOM"
        or (group and (group.mute or group.lock or group.color_set != "DEFAULT"))
        or gather(curve.keyframe_points, "type", kind=np.int32).any()
    )
