"""Recording live input."""

from __future__ import annotations

import bpy

from ..core.errors import UserError
from ..scene import preview
from ..scene.transfer.bake import play_alone
from ._base import ReportingOperator, target_of


class M2M_OT_record(ReportingOperator):
    """Start recording the target as it follows live input, or stop and play the take as a new action"""

    bl_idname = "m2m.record"
    bl_label = "Record"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        session = preview.recording(target)
        if session is None:
            preview.start_recording(target)
            return
        take = session.end_take(target, context.scene)
        if take is None:
            raise UserError("The take was stopped before two frames were recorded.")
        preview.stop(target)
        play_alone(target, take)
        first, last = map(round, take.frame_range)
        self.report({"INFO"}, f'Recorded "{take.name}", frames {first} to {last}.')


classes = (M2M_OT_record,)
