"""The Rigs panel: what moves, and what receives the motion."""

from __future__ import annotations

import bpy

from ..scene.animation.actions import rate_of, scene_fps
from ..scene.animation.sampling import playing_action
from ._base import SidebarPanel, field, paragraph


class M2M_PT_rigs(SidebarPanel):
    bl_label = "Rigs"
    bl_order = 10

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return True

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        field(layout, "Target").prop(context.scene.m2m, "target", text="", icon="OUTLINER_OB_ARMATURE")
        if target is None:
            paragraph(layout, context, "Choose the armature that should receive the motion.")
            layout.operator("m2m.import_source", icon="IMPORT")
            layout.operator("m2m.import_robot", icon="IMPORT")
            layout.operator("m2m.load_demo", icon="PLAY")
            return
        setup = target.m2m
        row = field(layout, "Source")
        row.prop(setup, "source", text="", icon="OUTLINER_OB_ARMATURE")
        if setup.source is None:
            layout.operator("m2m.import_source", icon="IMPORT")
        else:
            row.operator("m2m.import_source", text="", icon="IMPORT")
            self._draw_motion(setup, context.scene)

    def _draw_motion(self, setup: bpy.types.PropertyGroup, scene: bpy.types.Scene) -> None:
        column = self.layout.column()
        column.active = not setup.live
        playing = playing_action(setup.source)
        shown = playing.name.split("|")[-1] if playing else "As it plays"
        field(column, "Action").prop(setup, "source_action", text="", placeholder=shown, translate=False)
        unset = "Same as Scene" if rate_of(setup.source_action, scene) == scene_fps(scene) else "As Imported"
        field(column, "FPS").prop(setup, "source_fps", text="" if setup.source_fps else unset)


classes = (M2M_PT_rigs,)
