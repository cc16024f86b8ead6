"""Reviewing an action, and going to what was found."""

from __future__ import annotations

import bpy

from ..core.errors import UserError
from ..core.steps import Steps
from ..scene.animation.sampling import playing_action
from ..scene.review import showing
from ..scene.review.review import review_steps
from ._base import ReportingOperator, SteppedOperator, target_of


def _action(target: bpy.types.Object, name: str) -> bpy.types.Action:
    action = bpy.data.actions.get(name) if name else playing_action(target)
    if action is None:
        raise UserError(f'There is no action named "{name}".' if name else f'"{target.name}" has no action to review.')
    return action


class M2M_OT_review(SteppedOperator):
    """Check the target's action for sliding feet, pops, bent joints and other faults"""

    bl_idname = "m2m.review"
    bl_label = "Review"
    bl_options = {"UNDO"}

    action: bpy.props.StringProperty(name="Action", description="Empty takes the target's", options={"SKIP_SAVE"})

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target = target_of(context)
        action = _action(target, self.action)
        review = yield from review_steps(target, action, context.scene)
        self.report({"INFO" if review.verdict == "PASS" else "WARNING"}, f'"{action.name}": {review.summary}')


class M2M_OT_show_finding(ReportingOperator):
    """Go to the frame on which this shows most, and select its bones"""

    bl_idname = "m2m.show_finding"
    bl_label = "Show Finding"
    bl_options = {"UNDO", "INTERNAL"}

    index: bpy.props.IntProperty(name="Finding", min=0)

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        action = _action(target, "")
        if self.index >= len(action.m2m_review.findings):
            raise UserError(f'The review of "{action.name}" has no such finding.')
        finding = action.m2m_review.findings[self.index]
        if target.m2m.preview:
            showing.show_action(target, action, context.scene)
        showing.select_bones(target, finding.bones.keys())
        if finding.has_frames:
            if context.screen and context.screen.is_animation_playing:
                bpy.ops.screen.animation_cancel(restore_frame=False)
            context.scene.frame_set(finding.frame_worst)


classes = (M2M_OT_review, M2M_OT_show_finding)
