"""Listening to a tracker, and recording live input."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty

from ..core.errors import UserError
from ..core.live.receiver import Signal
from ..scene import preview
from ..scene.live import listening
from ..scene.live.listener import Cue
from ..scene.live.port import DEFAULT_PORT
from ..scene.transfer.bake import play_alone
from ._base import ReportingOperator, target_of


class M2M_OT_listen(ReportingOperator):
    """Drive the target from a VR, camera or suit tracker that sends VMC. The source and the pairs are made for you"""

    bl_idname = "m2m.listen"
    bl_label = "Listen"
    bl_options = {"UNDO"}

    port: IntProperty(
        name="Port", description="The UDP port that the tracker sends to", default=DEFAULT_PORT, options={"SKIP_SAVE"}
    )
    network: BoolProperty(name="From the Network", description="Also listen to other machines", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        target.m2m_live.port = listening.start(target, context.scene, self.port, self.network).port.number
        self.report({"INFO"}, f"Listening on port {target.m2m_live.port}.")


class M2M_OT_stop_listening(ReportingOperator):
    """Close the port, and give the target its own action back. A take in progress is kept"""

    bl_idname = "m2m.stop_listening"
    bl_label = "Stop Listening"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        listening.stop(target_of(context))


class _CueOperator(ReportingOperator):
    bl_options = set()
    cue = Cue.RECENTRE

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        target = context.scene.m2m.target
        listener = listening.listener_of(target)
        if listener is None or listener.source_uid is None:
            cls.poll_message_set("No performer has been heard yet.")
            return False
        cls.poll_message_set("Stop recording first.")
        return preview.recording(target) is None

    def run(self, context: bpy.types.Context) -> None:
        if listener := listening.listener_of(target_of(context)):
            listener.give_cue(self.cue, self.delay)
            if listener.receiver.signal is not Signal.GOOD:
                self.report({"WARNING"}, f"{self.bl_label} will start once the performer is tracked again.")


class M2M_OT_calibrate(_CueOperator):
    """Stand upright with your arms down, facing the front. After a countdown, that pose maps to the target's idle"""

    bl_idname = "m2m.calibrate"
    bl_label = "Calibrate"
    cue = Cue.CALIBRATE

    delay: FloatProperty(name="Delay", description="Seconds to get into place", default=3, min=0, options={"SKIP_SAVE"})


class M2M_OT_recentre(_CueOperator):
    """Bring the target home, and make the way that you face its front"""

    bl_idname = "m2m.recentre"
    bl_label = "Recentre"
    cue = Cue.RECENTRE

    delay: FloatProperty(name="Delay", description="Seconds to get into place", min=0, options={"SKIP_SAVE"})


class M2M_OT_record(ReportingOperator):
    """Start recording the target as it follows live input, or stop and play the take. The performance is kept too"""

    bl_idname = "m2m.record"
    bl_label = "Record"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        session = preview.recording(target)
        if session is None:
            if (listener := listening.listener_of(target)) and listener.source_uid is None:
                raise UserError(f"No performer has been set up from port {listener.port.number} yet. Wait for one.")
            preview.start_recording(target)
            return
        take = session.end_take(target, context.scene)
        if take is None:
            raise UserError("The take was stopped before two frames were recorded.")
        preview.stop(target)
        play_alone(target, take)
        first, last = map(round, take.frame_range)
        self.report({"INFO"}, f'Recorded "{take.name}", frames {first} to {last}.')


classes = (M2M_OT_listen, M2M_OT_stop_listening, M2M_OT_calibrate, M2M_OT_recentre, M2M_OT_record)
