"""What all operators share."""

from __future__ import annotations

import time

import bpy

from ..core.errors import UserError, within_memory
from ..core.steps import Steps, finish
from ..scene.caveats import told_to
from ..scene.files.paths import legible

_SLICE_SECONDS = 0.1  # of work between two looks at the keyboard


class ReportingOperator(bpy.types.Operator):
    """Runs `run`, and reports a `UserError` as one sentence."""

    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def warn(self, sentence: str) -> None:
        self.report({"WARNING"}, legible(sentence))

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            with told_to(self.warn), within_memory(self.bl_label):
                self.run(context)
        except UserError as error:
            self.report({"ERROR"}, legible(str(error)))
            return {"CANCELLED"}
        return {"FINISHED"}


def target_of(context: bpy.types.Context) -> bpy.types.Object:
    target = context.scene.m2m.target
    if target is None or target.type != "ARMATURE":
        raise UserError("Choose a target armature.")
    return target


class SteppedOperator(ReportingOperator):
    """Long work. From a button it shows progress and stops on Esc; from a script it runs straight through."""

    keeps_work_when_stopped = False

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        """The work. When it is closed early it must leave nothing half done."""
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> None:
        finish(self.steps(context))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if context.window is None or bpy.app.background:
            return self.execute(context)
        # The context given here is gone once invoke returns.
        self._work = self.steps(bpy.context)
        self._saw_mouse = False
        self._timer = context.window_manager.event_timer_add(0.001, window=context.window)
        context.window_manager.progress_begin(0, 100)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def execute_from_browser(self, context: bpy.types.Context) -> set[str]:
        """The file browser calls `execute`, and from there the work should show its progress too."""
        if self.options.is_invoke and not bpy.app.background:
            return SteppedOperator.invoke(self, context, None)
        return ReportingOperator.execute(self, context)

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            self.report({"INFO"}, f"{self.bl_label} stopped.")
            return {"FINISHED" if self.keeps_work_when_stopped else "CANCELLED"}  # which makes an undo step
        if event.type == "LEFTMOUSE":
            # The work may have started under a button or slider that is still held, and must be let go.
            is_first, self._saw_mouse = not self._saw_mouse, True
            if is_first and event.value == "RELEASE":
                return {"PASS_THROUGH"}
        if event.type != "TIMER":
            return {"RUNNING_MODAL"}  # swallowed: the work holds data that an edit or an undo would free
        progress, pause = 0.0, time.monotonic() + _SLICE_SECONDS
        try:
            with told_to(self.warn), within_memory(self.bl_label):
                while time.monotonic() < pause:
                    progress = next(self._work) or progress
        except StopIteration:
            self.cancel(context)
            return {"FINISHED"}
        except UserError as error:
            self.cancel(context)
            self.report({"ERROR"}, legible(str(error)))
            return {"CANCELLED"}
        except Exception:
            self.cancel(context)
            raise
        context.window_manager.progress_update(100 * progress)
        context.workspace.status_text_set(f"{self.bl_label}: {progress:.0%}     Esc to stop")
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        self._work.close()
        context.window_manager.event_timer_remove(self._timer)
        context.window_manager.progress_end()
        if context.workspace is not None:
            context.workspace.status_text_set(None)
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()
