"""The Motion panel: the common settings, and the rest in closed sub-panels."""

from __future__ import annotations

from typing import Any

import bpy

from ..operators.lists import PRESETS
from ._base import SidebarPanel, field, paragraph

_LABEL = 0.45  # of the width


def _setup(context: bpy.types.Context) -> Any:
    return context.scene.m2m.target.m2m


def _group(layout: bpy.types.UILayout, active: bool) -> bpy.types.UILayout:
    """Greyed while its settings have no effect."""
    column = layout.column()
    column.active = active
    return column


def _bone_list(layout: bpy.types.UILayout, context: bpy.types.Context, name: str, when_empty: str, add: str) -> None:
    setup = _setup(context)
    if count := len(getattr(setup, name)):
        layout.template_list("M2M_UL_bones", name, setup, name, context.window_manager, "m2m_row", rows=min(count, 6))
    else:
        paragraph(layout, context, when_empty)
    row = layout.row(align=True)
    row.operator("m2m.add_bones", text=add, icon="ADD").list = name
    if count > 1:
        row.operator("m2m.remove_bones", text="", icon="TRASH").list = name


class M2M_UL_bones(bpy.types.UIList):
    def draw_item(
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        setup: Any,
        item: Any,
        icon: int,
        active_data: Any,
        active_property: str,
        index: int,
    ) -> None:
        row = layout.row(align=True)
        row.alert = bool(item.bone) and item.bone not in setup.id_data.data.bones
        row.prop(item, "bone", text="", icon="ERROR" if row.alert else "BONE_DATA")
        remove = row.operator("m2m.remove_bones", text="", icon="REMOVE")
        remove.list, remove.row = self.list_id, index

    def draw_filter(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        layout.prop(self, "filter_name", text="", icon="VIEWZOOM")

    def filter_items(self, context: bpy.types.Context, setup: Any, name: str) -> tuple[list[int], list[int]]:
        typed = self.filter_name.casefold()
        return [self.bitflag_filter_item * (typed in item.bone.casefold()) for item in getattr(setup, name)], []


class M2M_MT_motion_presets(bpy.types.Menu):
    """Choose a method, with the settings that go with it"""

    bl_label = "Method Presets"

    def draw(self, context: bpy.types.Context) -> None:
        for key, (label, _, _) in PRESETS.items():
            self.layout.operator("m2m.use_preset", text=label).preset = key


class M2M_PT_motion(SidebarPanel):
    bl_label = "Motion"
    bl_order = 40

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        self.layout.emboss = "NONE"
        self.layout.menu("M2M_MT_motion_presets", text="", icon="PRESET")

    def draw(self, context: bpy.types.Context) -> None:
        layout, setup = self.layout, _setup(context)
        if setup.method == "PAPER":
            paragraph(layout, context, "As Published: matching alone. Greyed settings have no effect.")
        has_examples = any(example.action for example in setup.examples)
        adapts = setup.method == "FULL"
        _group(layout, adapts and has_examples).prop(setup, "follow")
        acting = _group(layout, adapts).column(align=True)
        acting.prop(setup, "exaggeration")
        acting.prop(setup, "follow_through")
        _group(field(layout, "Gait"), adapts).prop(setup, "gait", text="")
        field(layout, "Travel").prop(setup, "root_motion", text="")
        if setup.root_motion == "EXAMPLES" and not has_examples:
            paragraph(layout, context, "With no example, it stays on the spot.")
        elif setup.root_motion == "SOURCE" and setup.method == "PAPER":
            paragraph(layout, context, "As Published travels only as its examples do.")
        _group(field(layout, "Ground"), adapts).prop(setup, "ground", text="", placeholder="Level floor")
        row = layout.row()
        _group(row, adapts).prop(setup, "plant_feet")
        row.prop(setup, "mirror")


class M2M_PT_more(SidebarPanel):
    """One row when closed."""

    bl_label = "More Settings"
    bl_description = "Loops, variation, feet, facing, excluded bones and matching"
    bl_parent_id = "M2M_PT_motion"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        pass


class _Part(SidebarPanel):
    bl_parent_id = "M2M_PT_more"
    bl_options = {"DEFAULT_CLOSED"}


class M2M_PT_timing(_Part):
    bl_label = "Loop and Variation"

    def draw(self, context: bpy.types.Context) -> None:
        layout, setup = self.layout, _setup(context)
        layout.row().prop(setup, "loop", expand=True)
        layout.operator("m2m.find_loop", icon="FILE_REFRESH")
        if setup.loop == "ON" and setup.delivery.use_range:
            frames = layout.row(align=True)
            frames.prop(setup.delivery, "frame_start")
            frames.prop(setup.delivery, "frame_end")
            frames.prop(setup.delivery, "use_range", text="", icon="X", invert_checkbox=True)
        layout.prop(setup, "keys_only")
        layout.prop(setup, "smooth_jitter")
        layout.prop(setup, "variation")
        _group(layout, setup.variation > 0 or setup.method == "PAPER").prop(setup, "seed")


class M2M_PT_ground(_Part):
    bl_label = "Root and Feet"

    def draw(self, context: bpy.types.Context) -> None:
        setup = _setup(context)
        field(self.layout, "Keyed On", _LABEL).prop(setup, "root_carrier", text="")
        column = _group(self.layout, setup.method == "FULL")
        column.prop(setup, "keep_facing")
        _bone_list(column, context, "feet", "Feet are found automatically.", "Add Feet")


class M2M_PT_facing(_Part):
    bl_label = "Facing and Stride"

    def draw(self, context: bpy.types.Context) -> None:
        setup, column = _setup(context), self.layout.column()
        for name, label in (("source_facing", "Source Faces"), ("target_facing", "Target Faces")):
            field(column, label, _LABEL).prop(setup, name, text="")
        column.prop(setup, "floor_offset")
        column.prop(setup, "stride_scale")
        column = _group(column, setup.method == "FULL")
        field(column, "Neutral Pose", _LABEL).prop(setup, "neutral", text="")
        if setup.neutral == "FRAME":
            column.prop(setup, "neutral_frame")


class M2M_PT_excluded(_Part):
    bl_label = "Excluded Bones"

    def draw(self, context: bpy.types.Context) -> None:
        _bone_list(self.layout, context, "excluded", "Bones listed here get no keys.", "Add Bones")


class M2M_PT_matching(_Part):
    bl_label = "Matching"

    def draw(self, context: bpy.types.Context) -> None:
        layout, setup = self.layout, _setup(context)
        layout.prop(setup, "method", text="")
        column = layout.column(align=True)
        for name in ("patch_size", "alpha", "rounds"):
            column.prop(setup, name)
        _group(layout, setup.method == "PAPER").prop(setup, "copy_back")


classes = (
    M2M_UL_bones,
    M2M_MT_motion_presets,
    M2M_PT_motion,
    M2M_PT_more,
    M2M_PT_timing,
    M2M_PT_ground,
    M2M_PT_facing,
    M2M_PT_excluded,
    M2M_PT_matching,
)
