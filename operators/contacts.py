"""Dragging contacts, pins and ranges in the Timeline's bands."""

from __future__ import annotations

from dataclasses import replace

import bpy

from ..scene.clips.switching import take_in_hand
from ..scene.setup.directing import move_contact, move_row
from ..scene.viewport import timeline
from ._base import ReportingOperator, target_of

_keymaps: list[tuple[bpy.types.KeyMap, bpy.types.KeyMapItem]] = []


class M2M_OT_drag_contact(ReportingOperator):
    """Drag a contact, a pin or a range, or one of its ends. A gap gets a new contact. Ctrl-click removes one"""

    bl_idname = "m2m.drag_contact"
    bl_label = "Edit Band"
    bl_options = {"UNDO", "INTERNAL"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        drag = timeline.grab(context, event.mouse_region_x, event.mouse_region_y)
        if drag is None or (event.ctrl and (drag.before is None or drag.row)):
            return {"PASS_THROUGH"}
        self._drag = replace(drag, after=None) if event.ctrl else drag
        if event.ctrl:
            return self.execute(context)
        timeline.dragged = drag
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        context.area.tag_redraw()
        if event.type == "MOUSEMOVE":
            frame = context.region.view2d.region_to_view(event.mouse_region_x, 0)[0]
            timeline.dragged = self._drag = self._drag.to(frame)
        elif event.type in ("ESC", "RIGHTMOUSE", "LEFTMOUSE"):
            self.cancel(context)
            is_moved = event.type == "LEFTMOUSE" and self._drag.after != self._drag.before
            return self.execute(context) if is_moved else {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        timeline.dragged = None

    def run(self, context: bpy.types.Context) -> None:
        target, drag = target_of(context), self._drag
        take_in_hand(target)
        if drag.row and drag.after:
            move_row(target, *drag.row, drag.after)
        else:
            move_contact(target, drag.bone, drag.before, drag.after)


classes = (M2M_OT_drag_contact,)


def register() -> None:
    if config := bpy.context.window_manager.keyconfigs.addon:
        keymap = config.keymaps.new(name="Dopesheet", space_type="DOPESHEET_EDITOR")
        for ctrl in (False, True):
            _keymaps.append((keymap, keymap.keymap_items.new("m2m.drag_contact", "LEFTMOUSE", "PRESS", ctrl=ctrl)))


def unregister() -> None:
    while _keymaps:
        keymap, item = _keymaps.pop()
        keymap.keymap_items.remove(item)
