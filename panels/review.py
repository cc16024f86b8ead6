"""The bake's options, and the Review panel."""

from __future__ import annotations

from typing import Any

import bpy

from ..core.review.findings import TITLES
from ..scene.animation.sampling import playing_action
from ._base import SidebarPanel, paragraph

ICONS = {"NONE": "QUESTION", "PASS": "CHECKMARK", "NOTE": "INFO", "REVIEW": "ERROR", "FAIL": "CANCEL"}
_FINDINGS_SHOWN = 20  # a long take can have hundreds


class M2M_PT_bake_options(SidebarPanel):
    bl_label = "Bake Options"
    bl_parent_id = "M2M_PT_bake"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, delivery = self.layout, context.scene.m2m.target.m2m.delivery
        layout.prop(delivery, "use_range")
        frames = layout.row(align=True)
        frames.active = delivery.use_range
        frames.prop(delivery, "frame_start")
        frames.prop(delivery, "frame_end")
        layout.prop(delivery, "step")
        layout.prop(delivery, "reduce_keys")
        tolerance = layout.row()
        tolerance.active = delivery.reduce_keys
        tolerance.prop(delivery, "tolerance")
        layout.prop(delivery, "review_after_bake")


class M2M_PT_review(SidebarPanel):
    bl_label = "Review"
    bl_order = 70  # below the list of clips, which would otherwise jump as each clip's findings appear

    def draw(self, context: bpy.types.Context) -> None:
        layout, action = self.layout, playing_action(context.scene.m2m.target)
        if action is None:
            paragraph(layout, context, "Bake first, or give the target an action.")
            return
        review = action.m2m_review
        if review.verdict == "NONE":
            layout.label(text=action.name, icon="ACTION", translate=False)
            layout.operator("m2m.review", icon="VIEWZOOM")
            return
        row = layout.row()
        row.alert = review.verdict == "FAIL"
        row.label(text=f"{review.verdict}: {action.name}", icon=ICONS[review.verdict], translate=False)
        row.operator("m2m.review", text="", icon="FILE_REFRESH")
        if review.verdict != "PASS":
            layout.prop(review, "confirmed" if review.verdict == "REVIEW" else "forced")
        _draw_findings(layout, context, [(n, f) for n, f in enumerate(review.findings) if f.severity != "NOTE"])


class M2M_PT_review_notes(SidebarPanel):
    bl_label = "Notes"
    bl_parent_id = "M2M_PT_review"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(_notes(context))

    def draw(self, context: bpy.types.Context) -> None:
        _draw_findings(self.layout, context, _notes(context))


def _notes(context: bpy.types.Context) -> list[tuple[int, Any]]:
    action = playing_action(context.scene.m2m.target)
    return [(n, f) for n, f in enumerate(action.m2m_review.findings) if f.severity == "NOTE"] if action else []


def _draw_findings(layout: bpy.types.UILayout, context: bpy.types.Context, findings: list[tuple[int, Any]]) -> None:
    for index, finding in findings[:_FINDINGS_SHOWN]:
        box, title = layout.box(), TITLES.get(finding.check, finding.check)
        if not finding.has_frames:
            box.label(text=title)
            paragraph(box, context, finding.message, ICONS[finding.severity])
            continue
        box.operator("m2m.show_finding", text=title, icon="TIME").index = index
        first, last = finding.frame_start, finding.frame_end
        where = f"Frame {first}" if first == last else f"Frames {first} to {last}"
        paragraph(box, context, f"{where}: {finding.message}", ICONS[finding.severity])
    if len(findings) > _FINDINGS_SHOWN:
        layout.label(text=f"{len(findings) - _FINDINGS_SHOWN} more")


classes = (M2M_PT_bake_options, M2M_PT_review, M2M_PT_review_notes)
