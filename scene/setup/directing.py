"""Adding to a target's pins and contacts, and cutting a loop."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...core.errors import UserError
from ...core.motion.loops import find_cycle
from ...core.steps import Steps, within
from .. import preview
from ..animation.anatomy import read_target_body
from ..animation.armatures import nearest_joint, read_rig
from ..clips import rows as rows_of_clips
from ..clips import state
from ..transfer.bands import Span
from ..transfer.inputs import Inputs
from .pairs import remove_items, source_of

_MARKER_SIZE, _GAZE = 0.06, 0.5  # in body sizes: a pin's empty, and how far ahead one to look at starts
_USUAL_REACH = 10  # frames on either side of the playhead


def chosen_frames(target: bpy.types.Object, scene: bpy.types.Scene) -> Span:
    """The preview range if it marks out a part of the clip at the playhead, or else the frames around that."""
    first, last, now = scene.frame_preview_start, scene.frame_preview_end, scene.frame_current
    clip = preview.shown_range(target) or (scene.frame_start, scene.frame_end)
    if scene.use_preview_range and first <= now <= last and (first > clip[0] or last < clip[1] - 1):
        return first, last
    return now - _USUAL_REACH, now + _USUAL_REACH


def add_row(target: bpy.types.Object, kind: str, span: Span, **values: Any) -> Any:
    """`kind` is "pin", "range" or "contact"."""
    rows = getattr(target.m2m, f"{kind}s")
    row = rows.add()
    row.frame_start, row.frame_end = span
    for name, value in values.items():
        setattr(row, name, value)
    setattr(target.m2m, f"active_{kind}", len(rows) - 1)
    return row


def move_row(target: bpy.types.Object, kind: str, index: int, span: Span) -> None:
    row = getattr(target.m2m, f"{kind}s")[index]
    row.frame_start, row.frame_end = span
    setattr(target.m2m, f"active_{kind}", index)


def remove_row(target: bpy.types.Object, kind: str, index: int) -> None:
    """A pin's empty goes with it, unless it has since been put to other use."""
    rows = getattr(target.m2m, f"{kind}s")
    marker = rows[index].object if kind == "pin" else None
    remove_items(rows, [index])
    setattr(target.m2m, f"active_{kind}", max(0, min(index, len(rows) - 1)))
    if marker:
        if (row := rows_of_clips.open_row(target)) and not row.is_fixed:
            rows_of_clips.store(row, state.read(target))  # what it stored last may point at the empty too
        delete_if_unused(marker)
    preview.refresh(target)


def delete_if_unused(marker: bpy.types.Object) -> None:
    """Only an empty that was made for a pin. A constraint, a driver or a child is not counted in `users`."""
    users = bpy.data.user_map(subset=[marker])[marker]
    holders = {*marker.users_collection, *(scene for scene in marker.users_scene if scene.camera != marker)}
    if marker.get("m2m_pin") and users <= holders and not marker.animation_data:
        bpy.data.objects.remove(marker)


def add_pin(
    target: bpy.types.Object, bone: str, span: Span, look_at: bool, depsgraph: bpy.types.Depsgraph
) -> bpy.types.Object:
    """Returns a new empty, which is where the bone is now, or where it looks."""
    rig, posed = read_rig(target), target.evaluated_get(depsgraph)
    size, place = rig.skeleton.size, posed.matrix_world @ posed.pose.bones[bone].head
    if look_at:
        anatomy, joint = read_target_body(target, rig), nearest_joint(rig, bone)
        now = np.array((posed.matrix_world @ posed.pose.bones[rig.skeleton.names[joint]].matrix).to_3x3().normalized())
        at_rest = anatomy.upright.T @ anatomy.stance[joint].T @ anatomy.forward
        place += Vector(now @ rig.axes[rig.joint_bones[joint]].T @ at_rest) * _GAZE * size
    marker = bpy.data.objects.new(f"{'Look' if look_at else 'Pin'} {bone}", None)
    marker.empty_display_type, marker.empty_display_size = "SPHERE", _MARKER_SIZE * size
    marker.location, marker.show_in_front, marker["m2m_pin"] = place, True, True
    editable = [item for item in target.users_collection if not (item.library or item.override_library)]
    (editable[0] if editable else depsgraph.scene.original.collection).objects.link(marker)
    add_row(target, "pin", span, bone=bone, look_at=look_at, object=marker)
    return marker


def move_contact(target: bpy.types.Object, bone: str, before: Span | None, after: Span | None) -> None:
    """With no `before` it is added, and with no `after` removed. Earlier edits that it overrules go."""
    for span, is_down in ((before, False), (after, True)):
        if span is not None:
            rows = target.m2m.contacts
            hidden = [span[0] <= row.frame_start and row.frame_end <= span[1] and row.bone == bone for row in rows]
            remove_items(rows, np.flatnonzero(hidden).tolist())
            add_row(target, "contact", span, bone=bone, is_down=is_down)


def find_loop_steps(target: bpy.types.Object, scene: bpy.types.Scene) -> Steps[Span]:
    """Set the bake's frame range to the source's best cycle, and turn Loop on."""
    setup, source = target.m2m, source_of(target)
    with preview.paused():
        reading = Inputs().source_steps(target, scene)
        _, clip, timing = yield from within(reading, 0, 0.6)
        cycle = yield from within(find_cycle(clip.anatomy.skeleton, clip.motion), 0.6, 1)
    if cycle is None:
        raise UserError(f'The motion of "{source.name}" is too short to hold a cycle.')
    delivery = setup.delivery
    delivery.frame_start, delivery.frame_end = span = timing.first + cycle[0], timing.first + cycle[1]
    delivery.use_range, setup.loop = True, "ON"
    return span
