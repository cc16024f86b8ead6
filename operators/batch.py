"""Baking many clips: those of the list that are out of date, or a batch."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import bpy

from ..core.errors import UserError
from ..core.review.report import Entry, summary
from ..core.steps import Steps
from ..scene import preview
from ..scene.clips import rows, showing, switching
from ..scene.clips.baking import bake_all_steps, entry_of
from ..scene.clips.batch import batch_steps, unknown_in_filter
from ..scene.files.importers.importing import listed
from ..scene.review.reports import check_report, write_report
from ._base import SteppedOperator, target_of


class _ManyClips(SteppedOperator):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        target = context.scene.m2m.target
        cls.poll_message_set("Stop recording first.")
        return target is None or preview.recording(target) is None

    @staticmethod
    def report_path(target: bpy.types.Object) -> Path | None:
        if not (typed := target.m2m.delivery.report_path):
            return None
        if typed.startswith("//") and not bpy.data.is_saved:
            raise UserError(f'Save this file first, or give the report "{typed}" a full path.')
        check_report(path := Path(bpy.path.abspath(typed)))
        return path

    def write_report(self, path: Path | None, target: bpy.types.Object, entries: Sequence[Entry]) -> None:
        try:
            if path:
                write_report(path, target.name, entries)
        except UserError as error:
            self.warn(str(error))  # the results stand, and must get their undo step


def _level(entries: Sequence[Entry]) -> str:
    return "INFO" if all(entry.verdict in ("PASS", "SKIPPED") for entry in entries) else "WARNING"


def _open_result(target: bpy.types.Object) -> tuple[bpy.types.Action, str] | None:
    """Changes when the open clip is baked."""
    row = rows.open_row(target)
    return (row.action, row.baked_from) if row and row.action else None


class M2M_OT_bake_all(_ManyClips):
    """Bake every clip that is out of date, each into its own action. Esc stops it, and keeps those that are done"""

    bl_idname = "m2m.bake_all"
    bl_label = "Bake All"
    keeps_work_when_stopped = True

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target, scene = target_of(context), context.scene
        report, switching.last_use[target.session_uid] = self.report_path(target), switching.Use.LIST
        shown = _open_result(target)
        try:
            results = yield from bake_all_steps(target, scene, with_pictures=report is not None)
        finally:
            if _open_result(target) != shown and not bpy.app.background:
                showing.show(rows.open_row(target), scene)
        baked = {result.row: result.entry for result in results}
        for name, entry in baked.items():
            if entry.verdict == "ERROR":
                self.warn(f"{name}: {entry.error}")
        entries = list(baked.values())
        counts = summary(entries) if target.m2m.delivery.review_after_bake else "not reviewed"
        done = f"Baked {sum(bool(result.action) for result in results)} of {len(target.m2m.clips)} clips: {counts}."
        self.report({_level(entries)}, done if entries else "Every clip is up to date.")
        whole = [baked.get(row.name) or entry_of(row, scene) for row in target.m2m.clips if not row.is_fixed]
        self.write_report(report, target, whole)


class M2M_OT_batch(_ManyClips):
    """Add, bake and review the clips that the batch settings name, with this set-up as their defaults"""

    bl_idname = "m2m.batch"
    bl_label = "Run Batch"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target = target_of(context)
        report = self.report_path(target)
        results = yield from batch_steps(target, context.scene, with_pictures=report is not None)
        entries, unknown = [result.entry for result in results], unknown_in_filter(target, results)
        missed = f" No clip is named {listed(unknown, 'or')}." * bool(unknown)
        self.report({"WARNING" if unknown else _level(entries)}, f"{summary(entries)}.{missed}")
        self.write_report(report, target, entries)


classes = (M2M_OT_bake_all, M2M_OT_batch)
