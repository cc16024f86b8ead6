"""The Preview and Bake panel."""

from __future__ import annotations

import bpy

from ..scene import preview
from ..scene.transfer.transfer import missing
from ._base import SidebarPanel, paragraph


def preview_switch(layout: bpy.types.UILayout, target: bpy.types.Object, lacking: str) -> None:
    row, is_on = layout.row(align=True), target.m2m.preview
    row.enabled = is_on or not lacking
    row.prop(target.m2m, "preview", toggle=True, icon="HIDE_OFF" if is_on else "HIDE_ON")


class M2M_PT_bake(SidebarPanel):
    bl_label = "Preview and Bake"
    bl_order = 50

    def draw(self, context: bpy.types.Context) -> None:
        layout, scene, target = self.layout, context.scene, context.scene.m2m.target
        lacking = missing(target)
        row = layout.row()
        row.scale_y = 1.4
        preview_switch(row, target, lacking)
        button = row.row(align=True)
        button.enabled = not lacking
        button.operator("m2m.bake", icon="ACTION")

        if lacking:
            paragraph(layout, context, lacking)
        elif note := preview.note(target):
            paragraph(layout, context, note, "ERROR")
        elif shown := preview.shown_range(target):
            first, last = shown
            if first < scene.frame_start or last > scene.frame_end:
                paragraph(layout, context, f"The motion runs from frame {first} to {last}, beyond the scene's range.")


class M2M_PT_live(SidebarPanel):
    bl_label = "Live Input"
    bl_parent_id = "M2M_PT_bake"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.scene.m2m.target.m2m, "live", text="")

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        if session := preview.recording(target):
            row = layout.row()
            row.alert = True
            text = f"Stop ({session.transfer.recorded_frames} frames)"
            row.operator("m2m.record", text=text, icon="SNAP_FACE")
        else:
            paragraph(layout, context, "Follows the source as you pose or stream it.")
            layout.operator("m2m.record", icon="REC")


classes = (M2M_PT_bake, M2M_PT_live)
