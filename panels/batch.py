"""The Batch panel."""

from __future__ import annotations

from collections import Counter
from typing import Any

import bpy

from ..scene.review.showing import chosen_clip
from ._base import SidebarPanel, paragraph
from .review import ICONS


def _verdict(clip: Any) -> str:
    if clip.error:
        return "SKIPPED" if clip.skipped else "ERROR"
    return str(clip.action.m2m_review.verdict) if clip.action else "DELETED"


class M2M_UL_clips(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: int, owner: Any, active: str) -> None:
        verdict = _verdict(item)
        name = layout.row()
        name.active = item.action is not None
        name.label(text=item.label, icon=ICONS.get(verdict, "X"), translate=False)
        row = layout.row(align=True)
        row.alignment, row.alert = "RIGHT", verdict in ("FAIL", "ERROR")
        row.label(text=verdict.title())
        if verdict in ("REVIEW", "FAIL"):
            row.prop(item.action.m2m_review, "confirmed" if verdict == "REVIEW" else "forced", text="")
        else:
            row.label(icon="BLANK1")


class M2M_PT_batch(SidebarPanel):
    bl_label = "Batch"
    bl_order = 60
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        delivery = target.m2m.delivery
        layout.row().prop(delivery, "batch_input", expand=True)
        if delivery.batch_input == "FOLDER":
            layout.prop(delivery, "batch_folder", text="")
        layout.prop(delivery, "batch_filter", text="", icon="FILTER", placeholder="Only: Walk*, Run*")
        layout.prop(delivery, "add_pairs")
        layout.operator("m2m.batch", icon="RENDER_ANIMATION")
        if not delivery.clips:
            return
        row = layout.row()
        row.template_list("M2M_UL_clips", "", delivery, "clips", delivery, "active_clip", rows=6)
        buttons = row.column(align=True)
        buttons.operator("m2m.play_clip", text="", icon="PAUSE" if context.screen.is_animation_playing else "PLAY")
        buttons.separator()
        buttons.operator("m2m.remove_clips", text="", icon="REMOVE")
        buttons.operator("m2m.remove_clips", text="", icon="TRASH").every = True
        tally = Counter(_verdict(clip).lower() for clip in delivery.clips)
        paragraph(layout, context, ", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
        if (clip := chosen_clip(target)) and clip.error:
            kept = " The result of an earlier run is kept." if clip.action else ""
            paragraph(layout, context, clip.error + kept, "ERROR")


class M2M_PT_batch_mapping(SidebarPanel):
    bl_label = "Pairs Used"
    bl_parent_id = "M2M_PT_batch"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(getattr(chosen_clip(context.scene.m2m.target), "mapping", ""))

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        for line in getattr(chosen_clip(context.scene.m2m.target), "mapping", "").splitlines():
            column.label(text=line, translate=False)


class M2M_PT_batch_results(SidebarPanel):
    bl_label = "Names and Report"
    bl_parent_id = "M2M_PT_batch"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, delivery = self.layout, context.scene.m2m.target.m2m.delivery
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(delivery, "name_pattern")
        layout.prop(delivery, "keep")
        layout.prop(delivery, "report_path", placeholder="//report.html")


classes = (M2M_UL_clips, M2M_PT_batch, M2M_PT_batch_mapping, M2M_PT_batch_results)
