"""The Export panel."""

from __future__ import annotations

import bpy

from ..core.robot.trajectory import MOTION_SUFFIXES
from ..operators.export import last_export
from ..scene.files.exporters.presets import PRESETS
from ..scene.review import verdicts
from ..scene.robot.stored import is_robot
from ._base import SidebarPanel, paragraph


class M2M_PT_export(SidebarPanel):
    bl_label = "Export"
    bl_order = 80
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        rows = [row for row in target.m2m.clips if row.action]
        clips = [row.action for row in rows if row.use] if rows else verdicts.bakes_of(target)
        held = sum(verdicts.held_back(action) is not None for action in clips)
        if not clips:
            paragraph(layout, context, "Tick a clip in the list first." if rows else "Bake a clip first.")
        elif held:
            paragraph(layout, context, f"{held} of {len(clips)} held back by review. Confirm clips to export them.")
        else:
            layout.label(text=f"{len(clips)} clip{'s' * (len(clips) > 1)} ready", icon="ACTION")
        buttons = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        buttons.enabled = bool(clips)
        for suffix in MOTION_SUFFIXES if is_robot(target) else ():
            button = buttons.operator("m2m.export", text=f"Joints ({suffix})", icon="EXPORT")
            button.suffix, button.clips = suffix, "LIST" if rows else "BAKES"
        for key, preset in PRESETS.items():
            button = buttons.operator("m2m.export", text=preset.label, icon="EXPORT")
            button.preset, button.clips = key, "LIST" if rows else "BAKES"
        if exported := last_export.get(target.session_uid):
            paragraph(layout, context, exported.message, "CHECKMARK" if exported.matches else "ERROR")


classes = (M2M_PT_export,)
