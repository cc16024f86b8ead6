"""The Rigs panel: what moves, and what receives the motion."""

from __future__ import annotations

import bpy

from ..scene import preview
from ..scene.animation.sampling import playing_action
from ..scene.transfer.transfer import missing
from ._base import SidebarPanel, field, paragraph
from .preview import preview_switch


class M2M_PT_rigs(SidebarPanel):
    bl_label = "Rigs"
    bl_order = 10

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return True

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        """On a small screen the preview's own panel is out of sight."""
        if target := context.scene.m2m.target:
            preview_switch(self.layout, target, missing(target))
            self.layout.separator()

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        field(layout, "Target").prop(context.scene.m2m, "target", text="", icon="OUTLINER_OB_ARMATURE")
        if target is None:
            paragraph(layout, context, "Choose the armature that should receive the motion.")
            layout.operator("m2m.import_source", icon="IMPORT")
            layout.operator("m2m.load_demo", icon="PLAY")
            return
        setup = target.m2m
        row = field(layout, "Source")
        row.prop(setup, "source", text="", icon="OUTLINER_OB_ARMATURE")
        if setup.source is None:
            layout.operator("m2m.import_source", icon="IMPORT")
        else:
            row.operator("m2m.import_source", text="", icon="IMPORT")
            self._draw_motion(setup)
        if lacking := missing(target):
            paragraph(layout, context, lacking)
        elif note := preview.note(target):
            paragraph(layout, context, note, "ERROR")

    def _draw_motion(self, setup: bpy.types.PropertyGroup) -> None:
        column = self.layout.column()
        column.active = not setup.live
        playing = playing_action(setup.source)
        shown = playing.name.split("|")[-1] if playing else "As it plays"
        field(column, "Action").prop(setup, "source_action", text="", placeholder=shown, translate=False)
        field(column, "FPS").prop(setup, "source_fps", text="" if setup.source_fps else "Same as Scene")


classes = (M2M_PT_rigs,)
