"""The Body panel: how each rig is read, and the animator's corrections."""

from __future__ import annotations

import bpy

from ..core.anatomy.anatomy import Doubt
from ..core.rig.names import shortened
from ..operators.body import STANCE_ITEMS
from ..scene.animation.anatomy import doubt_sentence, was_doubted
from ..scene.setup import controls
from ..scene.viewport import reading
from ._base import SidebarPanel, field, paragraph

_NAME_ROOM = 13  # letters
_STANCE_ICONS = {"POSE": "POSE_HLT", "FRAME": "KEYFRAME", "ACTION": "ACTION", "AUTO": "AUTO"}


def _doubt(context: bpy.types.Context, role: str) -> Doubt | None:
    target = context.scene.m2m.target
    rig = target.m2m.source if role == "SOURCE" else target
    found = reading.of(target, rig) if rig and was_doubted(rig) else None
    return found.anatomy.doubt if found and found.anatomy else None


def draw_doubt(layout: bpy.types.UILayout, context: bpy.types.Context, role: str) -> None:
    """What is unsure about the reading of the target or the source, if anything is, and the two ways to settle it."""
    if doubt := _doubt(context, role):
        box = layout.box()
        paragraph(box, context, doubt_sentence(role.lower(), doubt), "QUESTION")
        row = box.row(align=True)
        for choice, label in (("TAKEN", "Keep"), ("OTHER", "Use the Other")):
            button = row.operator("m2m.settle_reading", text=label)
            button.rig, button.reading = role, choice


def draw_limb_mode(layout: bpy.types.UILayout, target: bpy.types.Object, bone: str) -> None:
    row, chosen = layout.row(align=True), controls.limb_mode(target, bone)
    for mode, label in (("AUTO", "Auto"), ("IK", "IK"), ("FK", "FK")):
        button = row.operator("m2m.set_limb_mode", text=label, depress=mode == chosen)
        button.bone, button.mode = bone, mode


class M2M_MT_stance(bpy.types.Menu):
    """Choose the pose in which the rig stands. Other tools call it the retarget pose"""

    bl_label = "Stance From"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        for method, label, _ in STANCE_ITEMS:
            text = label + "..." * (method in ("FRAME", "ACTION"))
            button = self.layout.operator("m2m.set_stance", text=text, icon=_STANCE_ICONS[method])
            button.rig, button.method = context.window_manager.m2m_body_rig, method


class M2M_PT_body(SidebarPanel):
    bl_label = "Body"
    bl_order = 15
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        manager = context.window_manager
        if _doubt(context, "TARGET") or _doubt(context, "SOURCE"):
            self.layout.label(icon="QUESTION")
        icon = "HIDE_OFF" if manager.m2m_show_body else "HIDE_ON"
        self.layout.prop(manager, "m2m_show_body", text="", icon=icon, emboss=False)
        self.layout.separator()

    def draw(self, context: bpy.types.Context) -> None:
        layout, target, role = self.layout, context.scene.m2m.target, context.window_manager.m2m_body_rig
        layout.row().prop(context.window_manager, "m2m_body_rig", expand=True)
        rig = target.m2m.source if role == "SOURCE" else target
        if rig is None or rig.type != "ARMATURE":
            paragraph(layout, context, f"Choose a {role.lower()} armature.")
            return
        found, body = reading.of(target, rig), rig.m2m_body
        if found is not None:
            paragraph(layout, context, found.summary, "ARMATURE_DATA" if found.anatomy else "ERROR")
        draw_doubt(layout, context, role)
        layout.prop(context.window_manager, "m2m_show_body", text="Show in Viewport")
        if rig.library:
            paragraph(layout, context, "This rig is linked. Make a library override to correct it.")
        column = layout.column()
        column.enabled = not rig.library
        origin = (body.stance_origin or "A pose") if body.stance else "Automatic"
        field(column, "Stance").menu("M2M_MT_stance", text=origin, translate=False)
        field(column, "Up").prop(body, "up", text="")
        faces = field(column, "Faces")
        if any(body.front) and getattr(target.m2m, f"{role.lower()}_facing") == "AUTO":
            faces.operator("m2m.clear_front", text="As Settled", icon="X").rig = role
        else:
            faces.prop(target.m2m, f"{role.lower()}_facing", text="")
        column.separator()
        for number, item in enumerate(body.parts):
            row = column.row(align=True)
            row.alert = bool(item.bone) and item.bone not in rig.data.bones
            row.prop(item, "bone", text="")
            row.prop(item, "part", text="")
            remove = row.operator("m2m.remove_part", text="", icon="REMOVE")
            remove.rig, remove.row = role, number
        column.operator_menu_enum("m2m.set_part", "part", text="Set Part", icon="BONE_DATA").rig = role


class M2M_PT_limbs(SidebarPanel):
    bl_label = "IK or FK"
    bl_parent_id = "M2M_PT_body"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        is_shown = super().poll(context) and context.window_manager.m2m_body_rig == "TARGET"
        return is_shown and bool(controls.switchable_limbs(context.scene.m2m.target))

    def draw(self, context: bpy.types.Context) -> None:
        target, column = context.scene.m2m.target, self.layout.column()
        for bone in controls.switchable_limbs(target):
            draw_limb_mode(field(column, shortened(bone, _NAME_ROOM), 0.42), target, bone)


classes = (M2M_MT_stance, M2M_PT_body, M2M_PT_limbs)
