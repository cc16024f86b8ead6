"""Baking, and the preview's long updates."""

from __future__ import annotations

from contextlib import ExitStack

import bpy

from ..core.errors import UserError
from ..core.steps import Steps, within
from ..scene import preview
from ..scene.animation.remembering import remembering
from ..scene.animation.sampling import stand_at_start
from ..scene.clips import baking, results, rows, switching, views
from ..scene.preview import check_editable
from ..scene.review.review import review_steps
from ..scene.transfer.bake import bake_steps, play_alone
from ._base import SteppedOperator, target_of

_BAKE_SHARE = 0.7  # of the progress bar, when a review follows


class M2M_OT_bake(SteppedOperator):
    """Key the result into a new action, and play it on the target. No existing action is changed"""

    bl_idname = "m2m.bake"
    bl_label = "Bake"
    bl_options = {"UNDO"}

    update: bpy.props.BoolProperty(
        name="Update", description="Rewrite this clip's result in place, if it has one", options={"SKIP_SAVE"}
    )
    discard_edits: bpy.props.BoolProperty(
        name="Discard Edits", description="Update it even if its keys were edited", options={"SKIP_SAVE"}
    )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        target = context.scene.m2m.target
        if properties.update and target and (earlier := results.last_bake(target)):
            return f'Rewrite "{earlier.name}" in place. It asks first if its keys were edited'
        return "Rewrite this clip's result in place. It has none yet" if properties.update else ""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        target = context.scene.m2m.target
        cls.poll_message_set("Stop recording first.")
        return target is None or preview.recording(target) is None

    def _needs_consent(self, earlier: bpy.types.Action | None) -> bool:
        return earlier is not None and not self.discard_edits and results.is_edited(earlier)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        target = context.scene.m2m.target
        if target and not bpy.app.background:
            switching.last_use[target.session_uid] = switching.Use.LIST
            switching.start_anew_if_replayed(target, keeps_direction=False)
        earlier = results.last_bake(target) if self.update and target and not bpy.app.background else None
        if earlier is None or not self._needs_consent(earlier):
            return super().invoke(context, event)
        context.window_manager.popup_menu(_ask, title=f'The keys of "{earlier.name}" were edited', icon="QUESTION")
        return {"CANCELLED"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target, scene = target_of(context), context.scene
        check_editable(target)
        if row := rows.open_row(target):
            baking.check_source(row)
        earlier = results.last_bake(target) if self.update else None
        if earlier is not None and self._needs_consent(earlier):
            raise UserError(f'The keys of "{earlier.name}" were edited, so bake anew or pass discard_edits=True.')
        reviewing = target.m2m.delivery.review_after_bake
        with preview.paused(), remembering(), ExitStack() as unless_finished:
            action = yield from within(bake_steps(target, scene, assign=False), 0, _BAKE_SHARE if reviewing else 1)
            unless_finished.callback(bpy.data.actions.remove, action)
            verdict = (yield from within(_verdict(target, action, scene), _BAKE_SHARE, 1)) if reviewing else ""
            preview.stop(target)
            if earlier is None:
                unless_finished.pop_all()
            else:
                stand_at_start(target, scene)
                results.rewrite(target, earlier, action)
                action = earlier
            self._list(target, action, scene)
            if not any(strip.id_data == target for strip in results.strips_of(action)):  # or it would play twice
                play_alone(target, action)
        first, last = map(round, action.frame_range)
        level = "WARNING" if reviewing and action.m2m_review.verdict != "PASS" else "INFO"
        done = "Updated" if earlier else "Baked"
        self.report({level}, f'{done} "{action.name}", frames {first} to {last}. {verdict}'.strip())

    def _list(self, target: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene) -> None:
        if not self.update:
            switching.start_anew_if_replayed(target, keeps_direction=True)
        if uses_list := switching.is_in_use_as(target, switching.Use.LIST):
            switching.take_in_hand(target)  # only now, since a bake that is stopped must change nothing
        baking.list_bake(target, action, scene)
        if uses_list:
            views.refresh_export_list(target)
        elif not self.update:
            switching.last_use[target.session_uid] = switching.Use.SCRIPT


def _ask(menu: bpy.types.UIPopupMenu, context: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator("m2m.bake", text="Keep Them, and Bake a New Action", icon="ADD")
    overwrite = menu.layout.operator("m2m.bake", text="Discard the Edits and Update", icon="FILE_REFRESH")
    overwrite.update = overwrite.discard_edits = True


def _verdict(target: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene) -> Steps[str]:
    try:
        return (yield from review_steps(target, action, scene)).summary
    except UserError as error:
        return f"It was not reviewed: {error}"


class M2M_OT_prepare_preview(SteppedOperator):
    """Finish the preview updates that take too long to wait for. The preview starts this by itself"""

    bl_idname = "m2m.prepare_preview"
    bl_label = "Preview"
    bl_options = {"INTERNAL"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        return preview.catch_up_steps()


classes = (M2M_OT_bake, M2M_OT_prepare_preview)
