"""Baking, and the preview's long updates."""

from __future__ import annotations

from contextlib import ExitStack

import bpy

from ..core.errors import UserError
from ..core.steps import Steps, within
from ..scene import preview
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

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        target = context.scene.m2m.target
        cls.poll_message_set("Stop recording first.")
        return target is None or preview.recording(target) is None

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target, scene = target_of(context), context.scene
        check_editable(target)
        reviewing = target.m2m.delivery.review_after_bake
        with preview.paused(), ExitStack() as unless_finished:
            action = yield from within(bake_steps(target, scene, assign=False), 0, _BAKE_SHARE if reviewing else 1)
            unless_finished.callback(bpy.data.actions.remove, action)
            verdict = (yield from within(_verdict(target, action, scene), _BAKE_SHARE, 1)) if reviewing else ""
            preview.stop(target)
            play_alone(target, action)
            unless_finished.pop_all()
        first, last = map(round, action.frame_range)
        level = "WARNING" if reviewing and action.m2m_review.verdict != "PASS" else "INFO"
        self.report({level}, f'Baked "{action.name}", frames {first} to {last}. {verdict}'.strip())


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
