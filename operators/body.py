"""Correcting how a rig's body is read."""

from __future__ import annotations

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

from ..core.errors import UserError
from ..properties.body import MODE_ITEMS, PART_ITEMS, RIG_ITEMS
from ..scene.animation.actions import bones_keyed
from ..scene.animation.sampling import playing_action
from ..scene.setup import body_corrections, controls, pairs
from ._base import ReportingOperator, target_of

STANCE_ITEMS = (
    ("POSE", "Present Pose", "Take the pose that the rig has now as the one in which it stands"),
    ("FRAME", "Frame", "Take one frame of an action as the pose in which the rig stands"),
    ("ACTION", "Action", "Take the average of the frames of an action in which the rig stands tallest"),
    ("AUTO", "Automatic", "Use the rest pose if the rig stands in it, and otherwise find a stance in its clips"),
)
_READING_ITEMS = (
    ("OTHER", "Use the Other", "Take the next best reading, and propose the pairs again"),
    ("TAKEN", "Keep", "The reading that was taken is right"),
)
_MODE_CHOICES = (("AUTO", "Auto", "Key the limb as its examples have it, or else as the rig is set", 100), *MODE_ITEMS)


def _rig_of(context: bpy.types.Context, role: str) -> bpy.types.Object:
    target = target_of(context)
    rig = pairs.source_of(target) if role == "SOURCE" else target
    if rig.library:
        raise UserError(f'"{rig.name}" is linked, so make a library override to correct it.')
    if rig.mode == "EDIT":
        raise UserError(f'"{rig.name}" is in Edit Mode, so leave that first.')
    return rig


def _actions(self: bpy.types.OperatorProperties, context: bpy.types.Context, typed: str) -> list[str]:
    target = context.scene.m2m.target
    rig = target and (target.m2m.source if self.rig == "SOURCE" else target)
    fitting = [action for action in bpy.data.actions if rig and set(bones_keyed(action)) & set(rig.data.bones.keys())]
    return [action.name for action in fitting if typed.casefold() in action.name.casefold()]


class M2M_OT_set_stance(ReportingOperator):
    """Choose the pose in which the rig stands. Motion is measured from the source's stance to the target's"""

    bl_idname = "m2m.set_stance"
    bl_label = "Set Stance"
    bl_options = {"UNDO"}

    rig: EnumProperty(name="Rig", items=RIG_ITEMS, options={"SKIP_SAVE"})
    method: EnumProperty(name="From", items=STANCE_ITEMS, options={"SKIP_SAVE"})
    action: StringProperty(
        name="Action", description="Empty is what the rig plays", search=_actions, options={"SKIP_SAVE"}
    )
    frame: IntProperty(name="Frame", description="The frame on which the rig stands", default=1, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return next(text for method, _, text in STANCE_ITEMS if method == properties.method)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.method not in ("FRAME", "ACTION") or not (target := context.scene.m2m.target):
            return self.execute(context)
        setup, self.frame = target.m2m, context.scene.frame_current
        played = playing_action(target) or next((row.action for row in setup.examples if row.action), None)
        if self.rig == "SOURCE":
            played = setup.source_action or (setup.source and playing_action(setup.source))
        self.action = played.name if played else ""
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "action", icon="ACTION")
        if self.method == "FRAME":
            self.layout.prop(self, "frame")

    def run(self, context: bpy.types.Context) -> None:
        rig, action = _rig_of(context, self.rig), bpy.data.actions.get(self.action)
        if self.action and action is None:
            raise UserError(f'There is no action named "{self.action}".')
        action = action or (target_of(context).m2m.source_action if self.rig == "SOURCE" else None)
        if self.method == "POSE":
            body_corrections.stance_from_pose(rig, context.evaluated_depsgraph_get())
        elif self.method == "FRAME":
            body_corrections.stance_from_frame(rig, action, self.frame, context.scene)
        elif self.method == "ACTION":
            body_corrections.stance_from_action(rig, action, context.scene)
        else:
            body_corrections.clear_stance(rig)


class M2M_OT_set_part(ReportingOperator):
    """Say what the bones that are selected in Pose Mode are part of. With none selected, add a row to fill in"""

    bl_idname = "m2m.set_part"
    bl_label = "Set Part"
    bl_options = {"UNDO"}

    rig: EnumProperty(name="Rig", items=RIG_ITEMS, options={"SKIP_SAVE"})
    bone: StringProperty(name="Bone", description="Empty is the selected bones", options={"SKIP_SAVE"})
    part: EnumProperty(name="Part", items=(*PART_ITEMS, ("AUTO", "Automatic", "Take the correction away", 100)))

    def run(self, context: bpy.types.Context) -> None:
        rig = _rig_of(context, self.rig)
        selected = [bone.name for bone in context.selected_pose_bones or () if bone.id_data == rig]
        if bones := [self.bone] if self.bone else selected:
            body_corrections.set_part(rig, bones, self.part)
        elif self.part == "AUTO":
            raise UserError(f'Select bones of "{rig.name}" in Pose Mode.')
        else:
            rig.m2m_body.parts.add().part = self.part


class M2M_OT_remove_part(ReportingOperator):
    """Take this correction away"""

    bl_idname = "m2m.remove_part"
    bl_label = "Remove Correction"
    bl_options = {"UNDO", "INTERNAL"}

    rig: EnumProperty(name="Rig", items=RIG_ITEMS, options={"SKIP_SAVE"})
    row: IntProperty(name="Row", min=0, options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        rig = _rig_of(context, self.rig)
        pairs.remove_items(rig.m2m_body.parts, range(len(rig.m2m_body.parts))[self.row : self.row + 1])
        body_corrections.refresh(rig)


class M2M_OT_settle_reading(ReportingOperator):
    """Choose between the two best readings of a body. Proposed pairs are proposed again"""

    bl_idname = "m2m.settle_reading"
    bl_label = "Settle Reading"
    bl_options = {"UNDO"}

    rig: EnumProperty(name="Rig", items=RIG_ITEMS, options={"SKIP_SAVE"})
    reading: EnumProperty(name="Reading", items=_READING_ITEMS, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return next(text for reading, _, text in _READING_ITEMS if reading == properties.reading)

    def run(self, context: bpy.types.Context) -> None:
        target, rig = target_of(context), _rig_of(context, self.rig)
        body = pairs.body_of(target, rig, context.scene)
        if body.doubt is None:
            raise UserError(f'There is no doubt about how "{rig.name}" is read.')
        body_corrections.correct(rig, body, body.doubt.other if self.reading == "OTHER" else body.doubt.taken)
        if self.reading == "OTHER" and any(row.is_proposed for row in target.m2m.pairs):
            pairs.auto_pair(target, context.scene)


class M2M_OT_clear_front(ReportingOperator):
    """Work out again which way the rig faces"""

    bl_idname = "m2m.clear_front"
    bl_label = "Clear Front"
    bl_options = {"UNDO", "INTERNAL"}

    rig: EnumProperty(name="Rig", items=RIG_ITEMS, options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        _rig_of(context, self.rig).m2m_body.front = (0, 0, 0)


class M2M_OT_set_control(ReportingOperator):
    """Choose the control that is keyed to drive a bone of the target"""

    bl_idname = "m2m.set_control"
    bl_label = "Set Control"
    bl_options = {"UNDO"}

    bone: StringProperty(name="Bone", description="A bone of the target", options={"SKIP_SAVE"})
    control: StringProperty(name="Control", description="Empty finds one", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        controls.set_control(_rig_of(context, "TARGET"), self.bone, self.control, context.scene)


class M2M_OT_set_limb_mode(ReportingOperator):
    """Key a limb of the target on IK or on FK. The bake keys the rig's switch too"""

    bl_idname = "m2m.set_limb_mode"
    bl_label = "Set IK or FK"
    bl_options = {"UNDO"}

    bone: StringProperty(name="Bone", description="A bone of the limb", options={"SKIP_SAVE"})
    mode: EnumProperty(name="Mode", items=_MODE_CHOICES, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return next(text for mode, _, text, _ in _MODE_CHOICES if mode == properties.mode)

    def run(self, context: bpy.types.Context) -> None:
        controls.set_limb_mode(_rig_of(context, "TARGET"), self.bone, self.mode, context.scene)


classes = (
    M2M_OT_set_stance,
    M2M_OT_set_part,
    M2M_OT_remove_part,
    M2M_OT_settle_reading,
    M2M_OT_clear_front,
    M2M_OT_set_control,
    M2M_OT_set_limb_mode,
)
