"""Running a batch, and its list of results."""

from __future__ import annotations

from pathlib import Path

import bpy

from ..core.errors import UserError
from ..core.review.report import summary
from ..core.steps import Steps
from ..scene.batch.batch import batch_steps, forget_clips, unknown_in_filter
from ..scene.files.importers.importing import listed
from ..scene.review import showing
from ..scene.review.reports import check_report, write_report
from ._base import ReportingOperator, SteppedOperator, target_of


class M2M_OT_batch(SteppedOperator):
    """Bake and review every clip with this set-up. A second run replaces its own results, unless you edited them"""

    bl_idname = "m2m.batch"
    bl_label = "Run Batch"
    bl_options = {"UNDO"}

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target = target_of(context)
        typed = target.m2m.delivery.report_path
        report = Path(bpy.path.abspath(typed)) if typed else None
        if report:
            if typed.startswith("//") and not bpy.data.is_saved:
                raise UserError(f'Save this file first, or give the report "{typed}" a full path.')
            check_report(report)
        results = yield from batch_steps(target, context.scene, with_pictures=report is not None)
        entries = [result.entry for result in results]
        clean = all(entry.verdict in ("PASS", "SKIPPED") for entry in entries)
        unknown = unknown_in_filter(target, results)
        missed = f" No clip is named {listed(unknown, 'or')}." * bool(unknown)
        self.report({"INFO" if clean and not unknown else "WARNING"}, f"{summary(entries)}.{missed}")
        if report:
            try:
                write_report(report, target.name, entries)
            except UserError as error:
                self.warn(str(error))  # the results stand, and must get their undo step


class _ClipOperator(ReportingOperator):
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        target = context.scene.m2m.target
        cls.poll_message_set("Select a clip.")
        return target is not None and showing.chosen_clip(target) is not None


class M2M_OT_play_clip(_ClipOperator):
    """Play the selected result over and over, or stop. This sets the timeline's preview range"""

    bl_idname = "m2m.play_clip"
    bl_label = "Play Clip"

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        clip = target.m2m.delivery.clips[target.m2m.delivery.active_clip]
        if context.screen and context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
            context.scene.use_preview_range = False
            return
        if clip.action is None:
            raise UserError(f'"{clip.label}" has no result to play.')
        showing.show_action(target, clip.action, context.scene)
        showing.loop_over(clip.action, context.scene)
        context.scene.frame_set(context.scene.frame_preview_start)
        if not bpy.app.background:
            bpy.ops.screen.animation_play()


class M2M_OT_remove_clips(_ClipOperator):
    """Delete results of the batch. One that you have edited, or that is in use, only leaves the list"""

    bl_idname = "m2m.remove_clips"
    bl_label = "Delete Results"

    every: bpy.props.BoolProperty(name="All", description="Not only the selected one", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_confirm(self, event) if self.every else self.execute(context)

    def run(self, context: bpy.types.Context) -> None:
        delivery = target_of(context).m2m.delivery
        forget_clips(target_of(context), range(len(delivery.clips)) if self.every else [delivery.active_clip])


classes = (M2M_OT_batch, M2M_OT_play_clip, M2M_OT_remove_clips)
