"""What all panels share."""

from __future__ import annotations

import textwrap

import bpy

_PIXELS_PER_CHARACTER = 6.6  # the interface font's average, at scale 1


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Motion2Motion"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.scene.m2m.target is not None


def paragraph(layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: str = "INFO") -> None:
    """A label that wraps to the sidebar's width, where Blender's own would be cut off."""
    width = context.region.width / (context.preferences.system.ui_scale or 1.0) - 85
    column = layout.column(align=True)
    column.scale_y = 0.85
    for number, line in enumerate(textwrap.wrap(text, max(16, int(width / _PIXELS_PER_CHARACTER)))):
        column.label(text=line, icon="BLANK1" if number else icon)


def field(layout: bpy.types.UILayout, label: str, share: float = 0.25) -> bpy.types.UILayout:
    """A row after a label. Blender's own split leaves a narrow sidebar too little room for a name."""
    split = layout.split(factor=share, align=True)
    split.label(text=label)
    return split.row(align=True)
