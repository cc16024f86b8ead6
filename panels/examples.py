"""The Examples panel."""

from __future__ import annotations

from typing import Any

import bpy

from ..scene.setup.examples import fitting_actions
from ._base import SidebarPanel, paragraph


class M2M_UL_examples(bpy.types.UIList):
    def draw_item(
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        setup: Any,
        item: Any,
        icon: int,
        active_data: Any,
        active_property: str,
    ) -> None:
        if item.action is None:
            layout.label(text="No action", icon="ERROR")
            return
        first, last = (item.frame_start, item.frame_end) if item.use_range else item.action.frame_range
        layout.label(text=item.action.name.split("|")[-1], icon="ACTION", translate=False)
        frames = layout.row()
        frames.alignment, frames.active = "RIGHT", False
        frames.label(text=f"{first:.0f}–{last:.0f}")

    def draw_filter(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        layout.prop(self, "filter_name", text="", icon="VIEWZOOM")

    def filter_items(self, context: bpy.types.Context, setup: Any, name: str) -> tuple[list[int], list[int]]:
        typed = self.filter_name.casefold()
        names = [example.action.name if example.action else "" for example in setup.examples]
        return [self.bitflag_filter_item * (typed in name.casefold()) for name in names], []


class M2M_MT_add_example(bpy.types.Menu):
    """Add an action that shows how the target moves"""

    bl_label = "Add Example"
    bl_options = {"SEARCH_ON_KEY_PRESS"}

    def draw(self, context: bpy.types.Context) -> None:
        target = context.scene.m2m.target
        for action in fitting_actions(target, poses=True) if target else ():
            self.layout.operator(
                "m2m.add_example", text=action.name, icon="ACTION", translate=False
            ).action = action.name
        self.layout.separator()
        self.layout.operator("m2m.add_example", text="Another Action", icon="ADD")


class M2M_PT_examples(SidebarPanel):
    bl_label = "Examples"
    bl_order = 20

    def draw(self, context: bpy.types.Context) -> None:
        layout, setup = self.layout, context.scene.m2m.target.m2m
        if not setup.examples:
            paragraph(layout, context, "Actions of the target that show how it moves. Unpaired bones learn from them.")
            row = layout.row()
            row.operator("m2m.propose_examples", icon="SHADERFX")
            row.menu("M2M_MT_add_example", text="", icon="ADD")
            row.operator("m2m.import_examples", text="", icon="IMPORT")
            return
        row = layout.row()
        row.template_list("M2M_UL_examples", "", setup, "examples", setup, "active_example", rows=3)
        buttons = row.column(align=True)
        buttons.menu("M2M_MT_add_example", text="", icon="ADD")
        buttons.operator("m2m.remove_example", text="", icon="REMOVE")
        buttons.separator()
        buttons.operator("m2m.propose_examples", text="", icon="SHADERFX")
        buttons.operator("m2m.import_examples", text="", icon="IMPORT")
        if (example := _active(context)) and example.action is None:
            layout.prop(example, "action", text="")


class M2M_PT_example(SidebarPanel):
    bl_label = "Range and Loop"
    bl_parent_id = "M2M_PT_examples"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and _active(context) is not None

    def draw(self, context: bpy.types.Context) -> None:
        layout, example = self.layout, _active(context)
        layout.prop(example, "action", text="")
        layout.row().prop(example, "loop", expand=True)
        layout.prop(example, "use_range")
        frames = layout.row(align=True)
        frames.active = example.use_range
        frames.prop(example, "frame_start")
        frames.prop(example, "frame_end")
        layout.prop(example, "fps", text="Frame Rate" if example.fps else "Frame Rate (Scene's)")


def _active(context: bpy.types.Context) -> Any:
    setup = context.scene.m2m.target.m2m
    return setup.examples[setup.active_example] if 0 <= setup.active_example < len(setup.examples) else None


classes = (M2M_UL_examples, M2M_MT_add_example, M2M_PT_examples, M2M_PT_example)
