"""The Live Input panel."""

from __future__ import annotations

import bpy

from ..core.live.receiver import Signal
from ..scene import preview
from ..scene.live import listening
from ..scene.live.listener import Cue, Listener
from ._base import SidebarPanel, paragraph


def status_of(listener: Listener) -> tuple[str, str]:
    """A sentence, and its icon."""
    receiver = listener.receiver
    if receiver.signal is Signal.WAITING:
        return f"Waiting on port {listener.port.number}", "TIME"
    if receiver.signal is Signal.SILENT:
        return "Signal lost", "ERROR"
    if receiver.signal is Signal.UNTRACKED:
        return "Tracking lost", "ERROR"
    if countdown := listener.countdown:
        return f"{'Stand upright' if countdown[0] is Cue.CALIBRATE else 'Face the front'}: {countdown[1]}", "TIME"
    return f"Receiving {receiver.rate:.0f} fps" if receiver.rate else "Receiving", "CHECKMARK"


class M2M_PT_live(SidebarPanel):
    bl_label = "Live Input"
    bl_parent_id = "M2M_PT_bake"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.scene.m2m.target.m2m, "live", text="")

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        if listener := listening.listener_of(target):
            self._draw_listening(target, listener)
        else:
            self._draw_closed(context, target)
        column = layout.column()
        row = column.row(align=True)
        row.prop(target.m2m, "mirror", toggle=True)
        row.prop(target.m2m_live, "on_spot", toggle=True)
        column.prop(target.m2m_live, "smoothing")
        row = layout.row()
        if session := preview.recording(target):
            row.alert = True
            row.operator("m2m.record", text=f"Stop ({session.transfer.recorded_frames} frames)", icon="SNAP_FACE")
        else:
            row.operator("m2m.record", icon="REC")

    def _draw_closed(self, context: bpy.types.Context, target: bpy.types.Object) -> None:
        layout, options = self.layout, target.m2m_live
        row = layout.row(align=True)
        button = row.operator("m2m.listen", icon="PLAY")
        button.port, button.network = options.port, options.network
        row.prop(options, "port")
        layout.prop(options, "network")
        if note := listening.note(target):
            paragraph(layout, context, note, "ERROR")
        elif options.network and not bpy.app.online_access:
            paragraph(layout, context, "This needs Allow Online Access, in Preferences > System.", "ERROR")

    def _draw_listening(self, target: bpy.types.Object, listener: Listener) -> None:
        layout, (text, icon) = self.layout, status_of(listener)
        layout.operator("m2m.stop_listening", icon="PAUSE", depress=True)
        row = layout.row()
        row.alert = icon == "ERROR"
        row.label(text=text, icon=icon)
        if listener.source_uid is not None and not target.m2m.preview:
            button = layout.operator("m2m.listen", text="Go Live Again", icon="PLAY")
            button.port, button.network = listener.port.number, listener.port.network
        row = layout.row(align=True)
        row.operator("m2m.calibrate", icon="CHECKMARK" if listener.is_calibrated else "NONE")
        row.operator("m2m.recentre")


classes = (M2M_PT_live,)
