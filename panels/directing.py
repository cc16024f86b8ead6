"""The Direct panel: what holds on some frames only."""

from __future__ import annotations

from typing import Any

import bpy

from ..scene import preview
from ..scene.clips.results import last_bake
from ..scene.transfer.direction import faults
from ..scene.transfer.reaching import Miss, misses_of
from ..scene.viewport.timeline import has_room
from ._base import SidebarPanel, field, paragraph


class M2M_UL_directions(bpy.types.UIList):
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
        if self.list_id == "pin":
            text, symbol = item.bone, "HIDE_OFF" if item.look_at else "PINNED"
        elif self.list_id == "contact":
            text, symbol = item.bone, "TRIA_DOWN_BAR" if item.is_down else "TRIA_UP"
        else:
            parts = [item.example and item.example.name.split("|")[-1], item.use_follow and f"Follow {item.follow:.2f}"]
            text, symbol = ", ".join(filter(None, parts)), "PREVIEW_RANGE"
        layout.label(text=text or "…", icon=symbol, translate=False)
        frames = layout.row()
        frames.alignment, frames.active = "RIGHT", False
        frames.label(text=f"{item.frame_start}–{item.frame_end}")

    def draw_filter(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        pass


def _list(layout: bpy.types.UILayout, context: bpy.types.Context, kind: str, when_empty: str) -> Any:
    """Returns the selected row, whose frames it has drawn."""
    setup = context.scene.m2m.target.m2m
    rows, active = getattr(setup, f"{kind}s"), getattr(setup, f"active_{kind}")
    if not rows:
        paragraph(layout, context, when_empty)
        return None
    row = layout.row()
    row.template_list("M2M_UL_directions", kind, setup, f"{kind}s", setup, f"active_{kind}", rows=min(len(rows), 4))
    row.operator("m2m.remove_direction", text="", icon="REMOVE").kind = kind
    if not 0 <= active < len(rows):
        return None
    frames = layout.row(align=True)
    frames.prop(rows[active], "frame_start")
    frames.prop(rows[active], "frame_end")
    return rows[active]


def _baked_misses(target: bpy.types.Object) -> list[Miss]:
    return misses_of(last_bake(target)) if target.m2m.pins and not target.m2m.preview else []


class M2M_PT_direct(SidebarPanel):
    bl_label = "Direct"
    bl_description = "Fix some frames, and keep the fix through every bake"
    bl_order = 45

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        self.layout.emboss = "NONE"
        settings = context.scene.m2m
        self.layout.prop(settings, "show_bands", text="", icon="HIDE_OFF" if settings.show_bands else "HIDE_ON")

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        row = layout.row(align=True)
        row.operator("m2m.add_pin", icon="PINNED")
        row.operator("m2m.add_pin", text="Look At", icon="HIDE_OFF").look_at = True
        if pin := _list(layout, context, "pin", "Select a bone in Pose Mode, press Pin, and drag the empty."):
            field(layout, "Bone").prop(pin, "bone", text="", icon="BONE_DATA")
            field(layout, "Object").prop(pin, "object", text="")
            row = layout.row()
            row.prop(pin, "ease")
            row.prop(pin, "look_at")
        scale = context.preferences.system.ui_scale or 1.0
        if fault := next(faults(target), None):
            paragraph(layout, context, fault, "ERROR")
        elif misses := preview.misses(target) or _baked_misses(target):
            paragraph(layout, context, " ".join(miss.sentence for miss in misses), "ERROR")
        elif target.m2m.live:
            paragraph(layout, context, "Ranges and contacts do not apply to Live Input.")
        elif target.m2m.method == "PAPER":
            paragraph(layout, context, "Pins, contacts and the ground do not apply to As Published.")
        elif target.m2m.preview and context.scene.m2m.show_bands and not has_room(context.screen, scale):
            paragraph(layout, context, "Drag the Timeline taller to see the examples and contacts.", "TIME")


class _Part(SidebarPanel):
    bl_parent_id = "M2M_PT_direct"
    bl_options = {"DEFAULT_CLOSED"}


class M2M_PT_correction_layer(_Part):
    bl_label = "Corrections"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        paragraph(layout, context, "Pose and key bones during the preview. The keys are added to the result.")
        layout.prop(context.scene.m2m.target.m2m, "corrections", text="")
        layout.operator("m2m.zero_key", icon="KEYFRAME")


class M2M_PT_ranges(_Part):
    bl_label = "Ranges"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.operator("m2m.add_range", icon="ADD")
        if span := _list(layout, context, "range", "Another Follow Source, or one example, for some frames."):
            row = layout.row(align=True)
            row.prop(span, "use_follow", text="")
            follow = row.row()
            follow.active = span.use_follow
            follow.prop(span, "follow")
            field(layout, "Example", 0.3).prop(span, "example", text="", placeholder="Best match")
            field(layout, "Gait", 0.3).prop(span, "gait", text="")


class M2M_PT_contacts(_Part):
    bl_label = "Contacts"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        row = layout.row(align=True)
        row.operator("m2m.add_contact", text="Plant", icon="TRIA_DOWN_BAR")
        row.operator("m2m.add_contact", text="Let Go", icon="TRIA_UP").is_down = False
        hint = "In the Timeline, drag a contact or its ends, or drag over a gap to add one. Ctrl-click removes one."
        if contact := _list(layout, context, "contact", hint):
            field(layout, "Bone").prop(contact, "bone", text="", icon="BONE_DATA")
            layout.prop(contact, "is_down")


classes = (M2M_UL_directions, M2M_PT_direct, M2M_PT_correction_layer, M2M_PT_ranges, M2M_PT_contacts)
