"""The Live Input panel."""

from __future__ import annotations

import bpy

from ..scene import preview
from ._base import SidebarPanel, paragraph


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


classes = (M2M_PT_live,)
