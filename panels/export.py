"""The Export panel."""

from __future__ import annotations

from typing import Any

import bpy

from ..operators.export import last_export
from ..scene.files.export_list import unlisted
from ..scene.files.exporters.presets import PRESETS
from ..scene.review import verdicts
from ._base import SidebarPanel, field, paragraph


class M2M_UL_export_clips(bpy.types.UIList):
    def draw_item(self, context: Any, layout: Any, data: Any, item: Any, icon: int, owner: Any, active: str) -> None:
        layout.prop(item, "use", text="")
        row = layout.row()
        row.active = item.use and item.action is not None
        name = (item.label or item.action.name) if item.action else "Deleted action"
        row.label(text=name, translate=False)
        if item.action and verdicts.held_back(item.action):
            row.label(icon="ERROR")

    def filter_items(self, context: Any, data: Any, name: str) -> tuple[list[int], list[int]]:
        """By the names that are shown. Their order is the file's, so they are never sorted."""
        shown = [row.label or (row.action.name if row.action else "") for row in getattr(data, name)]
        return [self.bitflag_filter_item * (self.filter_name.casefold() in text.casefold()) for text in shown], []


class M2M_PT_export(SidebarPanel):
    bl_label = "Export"
    bl_order = 80
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        rows, bakes = target.m2m_export.clips, verdicts.bakes_of(target)
        if rows:
            self._draw_list(target.m2m_export)
            if new := len(unlisted(target, bakes)):
                paragraph(layout, context, f"{new} of {len(bakes)} bakes not listed. Press + to add them.")
        else:
            layout.operator("m2m.list_export_clips", icon="PRESET")
        clips = [row.action for row in rows if row.use and row.action] if rows else bakes
        held = sum(verdicts.held_back(action) is not None for action in clips)
        if not clips:
            paragraph(layout, context, "Tick a clip first." if rows else "Bake a clip first.")
        elif held:
            paragraph(layout, context, f"{held} of {len(clips)} held back by review. Confirm clips to export them.")
        else:
            layout.label(text=f"{len(clips)} clip{'s' * (len(clips) > 1)} ready", icon="ACTION")
        buttons = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        buttons.enabled = bool(clips)
        for key, preset in PRESETS.items():
            button = buttons.operator("m2m.export", text=preset.label, icon="EXPORT")
            button.preset, button.clips = key, "LIST" if rows else "BAKES"
        if exported := last_export.get(target.session_uid):
            paragraph(layout, context, exported.message, "CHECKMARK" if exported.matches else "ERROR")

    def _draw_list(self, listed: Any) -> None:
        row = self.layout.row()
        row.template_list("M2M_UL_export_clips", "", listed, "clips", listed, "active_clip", rows=5)
        buttons = row.column(align=True)
        buttons.operator("m2m.list_export_clips", text="", icon="ADD")
        buttons.operator("m2m.remove_export_clips", text="", icon="REMOVE")
        buttons.operator("m2m.remove_export_clips", text="", icon="TRASH").every = True
        buttons.separator()
        buttons.operator("m2m.move_export_clip", text="", icon="TRIA_UP").step = -1
        buttons.operator("m2m.move_export_clip", text="", icon="TRIA_DOWN").step = 1
        if 0 <= listed.active_clip < len(listed.clips):
            clip = listed.clips[listed.active_clip]
            field(self.layout, "Action").prop(clip, "action", text="")
            field(self.layout, "Name").prop(clip, "label", text="", placeholder=clip.action.name if clip.action else "")
            field(self.layout, "Loop").prop(clip, "loop", expand=True)


classes = (M2M_UL_export_clips, M2M_PT_export)
