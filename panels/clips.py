"""The Clips panel."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import bpy

from ..scene.animation.bake_record import record_of
from ..scene.clips import editing, rows, sharing, staleness
from ..scene.clips.state import DIRECTION, clip_fields
from ._base import SidebarPanel, field, paragraph
from .review import ICONS

_READING_SECONDS = 0.01  # of each redraw go to reading actions. A long list gets its marks over several
_TALLY_SECONDS = 1.0  # between two counts of a list that takes several redraws to count


@dataclass
class _Tally:
    """The stale clips of one target."""

    shown: int = 0
    counted: int = 0
    next_row: int = 0
    next_start: float = 0.0


_tallies: dict[int, _Tally] = {}  # by the target's session_uid


def _redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type == "UI":
                    region.tag_redraw()


def _redraw_soon(seconds: float) -> None:
    if not bpy.app.timers.is_registered(_redraw):
        bpy.app.timers.register(_redraw, first_interval=seconds)


def _is_stale(row: Any, scene: bpy.types.Scene, of_elders: set[bpy.types.Action] | None = None) -> bool:
    try:
        return not row.skipped and staleness.shown.is_stale(row, scene, of_elders)
    except staleness.OutOfTime:
        _redraw_soon(0.05)
        return False


def _stale_count(target: bpy.types.Object, scene: bpy.types.Scene) -> int:
    """A short list is counted on every redraw. A long one is counted now and then, a part on each redraw."""
    tally, started = _tallies.setdefault(target.session_uid, _Tally()), time.monotonic()
    if started < tally.next_start:
        return tally.shown
    of_elders, is_resumed = sharing.results_of_elders(target), tally.next_row > 0
    for row in target.m2m.clips[tally.next_row :]:
        tally.counted += _is_stale(row, scene, of_elders)
        tally.next_row += 1
        if time.monotonic() > started + _READING_SECONDS and tally.next_row < len(target.m2m.clips):
            _redraw_soon(0.05)
            return tally.shown
    _tallies[target.session_uid] = _Tally(tally.counted, next_start=(started + _TALLY_SECONDS) * is_resumed)
    return tally.counted


def _verdict(row: Any) -> str:
    if row.error:
        return "SKIPPED" if row.skipped else "ERROR"
    return str(row.action.m2m_review.verdict) if row.action else "NONE"


class M2M_UL_clips(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, row: Any, icon: int, owner: Any, active: str) -> None:
        verdict, line = _verdict(row), layout.row(align=True)
        line.prop(row, "use", text="")
        name = line.row(align=True)
        name.active = row.use
        name.prop(row, "name", text="", emboss=False, translate=False)
        marks = line.row(align=True)
        marks.alignment = "RIGHT"
        if any(rows.value_of(row, part) for part in DIRECTION):
            marks.label(icon="PINNED")
        loop = marks.row(align=True)
        loop.active = row.loops
        loop.prop(row, "loops", text="", emboss=False, icon="FILE_REFRESH" if row.loops else "FORWARD")
        state = marks.row(align=True)
        state.alert = verdict in ("FAIL", "ERROR")
        if row.is_fixed:
            state.label(icon="ACTION")
        elif not row.error and _is_stale(row, context.scene):
            state.label(icon="TIME")
        else:
            state.label(icon=ICONS.get(verdict, "X"))


class M2M_MT_add_clips(bpy.types.Menu):
    """Add clips to the list"""

    bl_label = "Add Clips"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        self.layout.operator("m2m.add_clips", text="From Files or a Folder…", icon="FILE_FOLDER")
        self.layout.operator("m2m.add_source_actions", text="The Source's Actions", icon="OUTLINER_OB_ARMATURE")
        self.layout.operator("m2m.list_export_clips", text="The Character's Own Actions", icon="ACTION")


class M2M_MT_clips(bpy.types.Menu):
    """More that can be done with the list"""

    bl_label = "Clips"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        self.layout.operator("m2m.move_clip", text="Move Up", icon="TRIA_UP").step = -1
        self.layout.operator("m2m.move_clip", text="Move Down", icon="TRIA_DOWN").step = 1
        self.layout.separator()
        self.layout.operator("m2m.remove_clips", text="Remove Unticked Clips", icon="CHECKBOX_DEHLT").unticked = True
        self.layout.operator("m2m.remove_clips", text="Remove All Clips", icon="TRASH").every = True


class M2M_PT_clips(SidebarPanel):
    bl_label = "Clips"
    bl_order = 17

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        setup = target.m2m
        if not setup.clips:
            layout.menu("M2M_MT_add_clips", icon="ADD")
            return
        staleness.shown.deadline = time.monotonic() + _READING_SECONDS
        row = layout.row()
        row.template_list(
            "M2M_UL_clips", "", setup, "clips", setup, "active_clip", rows=min(len(setup.clips), 3), maxrows=8
        )
        buttons = row.column(align=True)
        buttons.menu("M2M_MT_add_clips", text="", icon="ADD")
        buttons.operator("m2m.remove_clips", text="", icon="REMOVE")
        buttons.menu("M2M_MT_clips", text="", icon="DOWNARROW_HLT")
        stale = _stale_count(target, context.scene)
        layout.operator("m2m.bake_all", text=f"Bake All ({stale} out of date)" if stale else "Bake All", icon="ACTION")
        tally = Counter(_verdict(row).lower() for row in setup.clips if not row.is_fixed)
        if counts := [f"{count} {verdict}" for verdict, count in tally.most_common() if verdict != "none"]:
            paragraph(layout, context, ", ".join(counts))
        if (clip := rows.open_row(target)) and clip.error:
            paragraph(layout, context, clip.error, "ERROR")
        _draw_overrides(layout, target)


def _draw_overrides(layout: bpy.types.UILayout, target: bpy.types.Object) -> None:
    if not (names := editing.overridden(target)):
        return
    titles, column = {item.identifier: item.name for _, item in clip_fields(target)}, layout.box().column(align=True)
    column.label(text="Differs from the character's:")
    for name in names:
        row = column.row(align=True)
        row.label(text=titles.get(name, name), icon="DECORATE_OVERRIDE")
        row.operator("m2m.use_default", text="", icon="LOOP_BACK").field = name
        row.operator("m2m.make_default", text="", icon="COPYDOWN").field = name


class M2M_PT_clip_timing(SidebarPanel):
    bl_label = "Speed and Joins"
    bl_parent_id = "M2M_PT_clips"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and context.scene.m2m.target.m2m.source is not None

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        layout.prop(target.m2m, "speed")
        field(layout, "Start Pose", 0.36).prop(target.m2m, "start_pose", text="")
        field(layout, "End Pose", 0.36).prop(target.m2m, "end_pose", text="")
        if speed := record_of(getattr(rows.open_row(target), "action", None)).ground_speed:
            layout.label(text=f"Ground speed: {speed:.3g} m/s", icon="FORWARD")


class M2M_PT_clip_results(SidebarPanel):
    bl_label = "Names and Report"
    bl_parent_id = "M2M_PT_clips"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(context.scene.m2m.target.m2m.clips)

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        layout.use_property_split, layout.use_property_decorate = True, False
        if clip := rows.open_row(target):
            layout.prop(clip, "label", text="Exported As", placeholder=clip.name)
        layout.prop(target.m2m.delivery, "name_pattern")
        layout.prop(target.m2m.delivery, "keep")
        layout.prop(target.m2m.delivery, "report_path", placeholder="//report.html")


classes = (M2M_UL_clips, M2M_MT_add_clips, M2M_MT_clips, M2M_PT_clips, M2M_PT_clip_timing, M2M_PT_clip_results)


def unregister() -> None:
    if bpy.app.timers.is_registered(_redraw):
        bpy.app.timers.unregister(_redraw)
