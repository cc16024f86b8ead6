"""The Preview and Bake panel."""

from __future__ import annotations

import bpy

from ..scene import preview
from ..scene.clips.results import last_bake
from ..scene.clips.rows import open_row
from ..scene.transfer.transfer import missing
from ._base import SidebarPanel, paragraph


class M2M_PT_bake(SidebarPanel):
    bl_label = "Preview and Bake"
    bl_order = 15  # under the rigs, where no list can push it out of sight

    def draw(self, context: bpy.types.Context) -> None:
        layout, scene, target = self.layout, context.scene, context.scene.m2m.target
        lacking = missing(target)
        setup, is_previewing = target.m2m, target.m2m.preview
        is_starting = bool(lacking) or not (is_previewing or setup.clips)
        if is_starting and setup.source and all(pair.is_proposed for pair in setup.pairs):
            row = layout.row()
            row.scale_y = 1.0 if setup.pairs else 1.4
            row.operator("m2m.quick_start", icon="PLAY")
        row = layout.row()
        row.scale_y = 1.4
        switch = row.row()
        switch.enabled = is_previewing or not lacking
        switch.prop(setup, "preview", toggle=True, icon="HIDE_OFF" if is_previewing else "HIDE_ON")
        buttons = row.row(align=True)
        buttons.enabled = not lacking
        buttons.operator("m2m.bake", icon="ACTION")
        row = layout.row()
        row.enabled = bool(last_bake(target)) and not lacking
        row.operator("m2m.bake", text="Update Bake", icon="FILE_REFRESH").update = True
        row = layout.row(align=True)
        row.prop(scene.m2m, "side_by_side", toggle=True)
        row.prop(scene.m2m, "follow_view", toggle=True)

        if getattr(open_row(target), "is_fixed", False):
            paragraph(layout, context, "This action is exported as it is.")
        elif lacking:
            paragraph(layout, context, lacking)
        elif note := preview.note(target):
            paragraph(layout, context, note, "ERROR")
        elif shown := preview.shown_range(target):
            first, last = shown
            if not scene.use_preview_range and (first < scene.frame_start or last > scene.frame_end):
                paragraph(layout, context, f"The motion runs from frame {first} to {last}, beyond the scene's range.")


classes = (M2M_PT_bake,)
