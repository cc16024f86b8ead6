"""Click to pair."""

from __future__ import annotations

import bpy
import numpy as np

from ..core.errors import UserError
from ..scene.setup import pair_warnings, pairs
from ..scene.viewport import framing, overlay, picking
from ..scene.viewport.figures import View, body_points, can_be_drawn
from ..scene.viewport.picking import SOURCE, Picking
from ._base import target_of

# What still works over the viewport: navigation, playback and the sidebar. Other keys could edit or select.
_PASSED = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "MOUSE", "NDOF", "NUMPAD", "TIMER", "WINDOW", "INBETWEEN", "NONE")
_PASSED_KEYS = {"SPACE", "HOME", "ACCENT_GRAVE", "N", "LEFT_ARROW", "RIGHT_ARROW", "UP_ARROW", "DOWN_ARROW"}
_GIZMO_CORNER = (110, 290)  # pixels from the top right that hold Blender's navigation buttons
_KEYS = (
    (("MOUSE_LMB",), "Pick"),
    (("EVENT_SHIFT", "MOUSE_LMB"), "Whole Limb"),
    (("EVENT_M",), "Mirror"),
    (("EVENT_X",), "Unpair"),
    (("EVENT_CTRL", "EVENT_Z"), "Undo"),
    (("EVENT_TAB",), "Next Bone"),
    (("EVENT_S",), "Side by Side"),
    (("EVENT_D",), "Deforming Bones"),
    (("EVENT_F",), "Frame"),
    (("EVENT_ESC",), "Done"),
)


class M2M_OT_pick_pairs(bpy.types.Operator):
    """Click a bone on one rig, then its partner on the other"""

    bl_idname = "m2m.pick_pairs"
    bl_label = "Pick Pairs"
    # No "UNDO": each pair is its own step.

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        try:
            _ready_target(context)
        except UserError as error:
            cls.poll_message_set(str(error))
            return False
        return True

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if picking.current:
            picking.current = None  # the running operator sees this and ends
            return {"FINISHED"}
        if context.area is None or context.area.type != "VIEW_3D":
            self.report({"ERROR"}, "Pick pairs from a 3D viewport.")
            return {"CANCELLED"}
        self.state = picking.current = Picking()
        self.has_undo_base = False
        target = target_of(context)
        region = [region for region in context.area.regions if region.type == "WINDOW"][-1]
        self.state.region = region.as_pointer()
        if picking.are_awkward(target):
            self.state.beside = picking.place_beside(target, region)
        before = framing.Viewpoint.of(region)
        if not framing.is_framed(self._points(target), context.area, region):
            framing.frame(self._points(target), context.area, region)
        self.viewpoints = before, framing.Viewpoint.of(region)
        context.workspace.status_text_set(_draw_keys)
        context.window_manager.modal_handler_add(self)
        overlay.redraw()
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        if picking.current is self.state:
            picking.current = None
        if context.screen:
            framing.go_back(context.screen, *self.viewpoints)
        if picking.current is None and context.workspace:
            context.workspace.status_text_set(None)
        overlay.redraw()

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if picking.current is not self.state or not self.poll(context):
            self.cancel(context)
            return {"FINISHED", "PASS_THROUGH"}
        if event.type.startswith("TIMER"):
            return {"PASS_THROUGH"}
        pressed = event.type if event.value == "PRESS" else ""
        if pressed in ("ESC", "RET"):
            self.cancel(context)
            return {"FINISHED"}
        overlay.redraw()
        if pressed == "Z" and (event.ctrl or event.oskey):
            return self._undo()
        if not (viewport := _viewport_under(context.window, event)):
            self.state.under_pointer, self.state.planned = [], []
            return {"PASS_THROUGH"}
        if pressed == "RIGHTMOUSE" and not self.state.first:
            self.cancel(context)
            return {"FINISHED"}
        return self._in_viewport(target_of(context), *viewport, event)

    def _in_viewport(
        self, target: bpy.types.Object, area: bpy.types.Area, region: bpy.types.Region, event: bpy.types.Event
    ) -> set[str]:
        state = self.state
        pressed = event.type if event.value == "PRESS" else ""
        pointer = np.array([event.mouse_x - region.x, event.mouse_y - region.y], float)
        if event.type == "MOUSEMOVE" or not state.hovered:  # during playback, a click takes the bone it highlighted
            state.point(target, region, pointer)
        if event.type == "LEFTMOUSE" and (event.alt or (not state.hovered and _on_gizmos(area, region, pointer))):
            return {"PASS_THROUGH"}
        if pressed == "S" and (event.ctrl or event.oskey):
            return {"PASS_THROUGH"}
        if pressed == "LEFTMOUSE":
            self._click(target, event.shift)
        elif pressed == "RIGHTMOUSE":
            state.first = None
        elif pressed == "M" and state.offered:
            self._pair(target, state.offered)
        elif pressed in ("X", "DEL") and state.hovered:
            self._unpair(target, state.hovered)
        elif pressed == "TAB":
            state.cycle()
        elif pressed == "D":
            state.deforming_only = not state.deforming_only
        elif pressed == "S":
            state.beside = None if state.beside else picking.place_beside(target, region)
        elif pressed == "F":
            framing.frame(self._points(target), area, region)
        state.planned = self._plan(target, event.shift)
        return {"PASS_THROUGH"} if event.type.startswith(_PASSED) or event.type in _PASSED_KEYS else {"RUNNING_MODAL"}

    def _plan(self, target: bpy.types.Object, whole_limb: bool) -> list[tuple[str, str]]:
        first, second = self.state.first, self.state.hovered
        if not first or not second or first.rig == second.rig:
            return []
        pair = (first.name, second.name) if first.rig == SOURCE else (second.name, first.name)
        return pair_warnings.whole_limb(target, *pair) if whole_limb else [pair]

    def _click(self, target: bpy.types.Object, whole_limb: bool) -> None:
        state = self.state
        if planned := self._plan(target, whole_limb):
            self._pair(target, planned)
        elif state.hovered:
            state.first = None if state.first == state.hovered else state.hovered
            state.offered, state.warning = [], ""
            if rows := pairs.rows_with(target, state.hovered.name, state.hovered.rig == SOURCE):
                target.m2m.active_pair = rows[0]
        state.under_pointer = []

    def _pair(self, target: bpy.types.Object, new: list[tuple[str, str]]) -> None:
        self._before_change()
        rows = pairs.add_pairs(target, new)
        bpy.ops.ed.undo_push(message="Pair Bones")
        warnings = pair_warnings.warnings(target)
        self.state.warning = next((warnings[row] for row in rows if row in warnings), "")
        self.state.first, self.state.offered = None, [] if self.state.warning else pair_warnings.mirrored(target, new)

    def _unpair(self, target: bpy.types.Object, bone: picking.Bone) -> None:
        if rows := pairs.rows_with(target, bone.name, bone.rig == SOURCE):
            self._before_change()
            pairs.remove_rows(target, rows)
            bpy.ops.ed.undo_push(message="Unpair Bones")
            self.state.first, self.state.offered, self.state.warning = None, [], ""

    def _before_change(self) -> None:
        # What a script did before picking has no undo step, and would be taken back with the first pair.
        if not self.has_undo_base:
            bpy.ops.ed.undo_push(message="Pick Pairs")
            self.has_undo_base = True

    def _undo(self) -> set[str]:
        """Drop a half-made pair, or leave it to Blender's own undo."""
        half_made = self.state.first is not None
        self.state.first, self.state.planned, self.state.offered, self.state.warning = None, [], [], ""
        return {"RUNNING_MODAL"} if half_made else {"PASS_THROUGH"}

    def _points(self, target: bpy.types.Object) -> np.ndarray:
        return np.concatenate(
            [body_points(figure) for figure in picking.figures_of(target, self.state.beside).values()]
        )


def _ready_target(context: bpy.types.Context) -> bpy.types.Object:
    target = target_of(context)
    source = pairs.source_of(target)
    if context.mode not in ("OBJECT", "POSE"):
        raise UserError("Switch to Object Mode or Pose Mode.")
    for rig in (source, target):
        if not can_be_drawn(rig):
            raise UserError(f'"{rig.name}" has no bones in this scene.')
    return target


def _draw_keys(header: bpy.types.Header, context: bpy.types.Context) -> None:
    for icons, action in _KEYS:
        row = header.layout.row(align=True)
        for icon in icons:
            row.label(icon=icon)
            if icon in ("EVENT_CTRL", "EVENT_TAB", "EVENT_ESC") and bpy.app.version >= (4, 3):
                row.separator(factor=1.5)  # these icons became wider than their cell
        row.label(text=action)


def _viewport_under(window: bpy.types.Window, event: bpy.types.Event) -> tuple[bpy.types.Area, bpy.types.Region] | None:
    """None over anything else, including the sidebar and toolbar that float on a viewport."""
    for area in window.screen.areas:
        under = [
            region
            for region in area.regions
            if 0 <= event.mouse_x - region.x < region.width and 0 <= event.mouse_y - region.y < region.height
        ]
        if area.type == "VIEW_3D" and [region.type for region in under] == ["WINDOW"]:
            return area, under[0]
    return None


def _on_gizmos(area: bpy.types.Area, region: bpy.types.Region, pointer: np.ndarray) -> bool:
    corner = np.array(_GIZMO_CORNER) * View.of(region).scale
    return area.spaces.active.show_gizmo and bool((framing.free_size(area, region) - pointer < corner).all())


classes = (M2M_OT_pick_pairs,)


def unregister() -> None:
    if picking.current and bpy.context.workspace:
        bpy.context.workspace.status_text_set(None)
    picking.current = None
