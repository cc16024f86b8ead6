"""Pins, ranges, contacts, corrections and Find Loop."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty, EnumProperty

from ..core.errors import UserError
from ..core.steps import Steps
from ..properties.keeping import keep_used_by
from ..scene import preview
from ..scene.clips.switching import take_in_hand
from ..scene.setup import directing
from ..scene.transfer.corrections import key_zero
from ._base import ReportingOperator, SteppedOperator, target_of


class _OnSelectedBones(ReportingOperator):
    bl_options = {"UNDO"}

    @staticmethod
    def bones(context: bpy.types.Context) -> list[str]:
        return [bone.name for bone in context.selected_pose_bones or () if bone.id_data == context.scene.m2m.target]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select a bone of the target in Pose Mode.")
        return bool(cls.bones(context))


class M2M_OT_add_pin(_OnSelectedBones):
    """Make the selected bone reach for a new empty, over the preview range or else the frames around the playhead"""

    bl_idname = "m2m.add_pin"
    bl_label = "Pin"

    look_at: BoolProperty(name="Look At", description="The bone faces the empty", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return "Make the selected bone, such as the head, look at a new empty" if properties.look_at else ""

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        span = directing.chosen_frames(target, context.scene)
        preview.check_editable(target)
        take_in_hand(target)
        depsgraph = context.evaluated_depsgraph_get()
        markers = [directing.add_pin(target, bone, span, self.look_at, depsgraph) for bone in self.bones(context)]
        bpy.ops.object.mode_set(mode="OBJECT")  # or the empty could not be dragged
        for item in context.view_layer.objects:
            item.select_set(item in markers)
        context.view_layer.objects.active = markers[-1]
        target.m2m.preview = True


class M2M_OT_add_contact(_OnSelectedBones):
    """Hold the selected foot on the ground, or let it go, over the preview range or else around the playhead"""

    bl_idname = "m2m.add_contact"
    bl_label = "Add Contact"

    is_down: BoolProperty(name="Planted", description="Off lets the foot go", default=True, options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        span = directing.chosen_frames(target_of(context), context.scene)
        take_in_hand(target_of(context))
        for bone in self.bones(context):
            directing.move_contact(target_of(context), bone, *((None, span) if self.is_down else (span, None)))


class M2M_OT_zero_key(_OnSelectedBones):
    """Key "no correction" on the selected bones. One before a fix and one after it keep the fix to those frames"""

    bl_idname = "m2m.zero_key"
    bl_label = "Zero Key"

    def run(self, context: bpy.types.Context) -> None:
        take_in_hand(target_of(context))
        key_zero(target_of(context), self.bones(context), context.scene.frame_current_final)


class M2M_OT_add_range(ReportingOperator):
    """Give the preview range, or else the frames around the playhead, their own Follow Source or example"""

    bl_idname = "m2m.add_range"
    bl_label = "Add Range"
    bl_options = {"UNDO", "INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        take_in_hand(target)
        directing.add_row(target, "range", directing.chosen_frames(target, context.scene), follow=target.m2m.follow)


class M2M_OT_remove_direction(ReportingOperator):
    """Take the selected row off the list"""

    bl_idname = "m2m.remove_direction"
    bl_label = "Remove"
    bl_options = {"UNDO", "INTERNAL"}

    kind: EnumProperty(name="Kind", items=[(kind, kind.title(), "") for kind in ("pin", "range", "contact")])

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        index = getattr(target.m2m, f"active_{self.kind}")
        if not 0 <= index < len(getattr(target.m2m, f"{self.kind}s")):
            raise UserError(f"Select a {self.kind}.")
        keep_used_by(target)
        directing.remove_row(target, self.kind, index)


class M2M_OT_find_loop(SteppedOperator):
    """Cut the best cycle from the source, and close it. It sets the bake's frame range, and turns Loop on"""

    bl_idname = "m2m.find_loop"
    bl_label = "Find Loop"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene = context.scene
        first, last = yield from directing.find_loop_steps(target_of(context), scene)
        scene.use_preview_range = True
        scene.frame_preview_start, scene.frame_preview_end = first, last - 1  # the last frame repeats the first
        self.report({"INFO"}, f"Found a loop from frame {first} to {last}.")


classes = (
    M2M_OT_add_pin,
    M2M_OT_add_contact,
    M2M_OT_zero_key,
    M2M_OT_add_range,
    M2M_OT_remove_direction,
    M2M_OT_find_loop,
)
