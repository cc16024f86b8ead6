"""The Pairs panel."""

from __future__ import annotations

import re
from os.path import commonprefix
from typing import Any

import blf
import bpy

from ..core.rig.names import bare, shortened
from ..core.viewport.colours import colour_of
from ..operators.pair_files import load_notes
from ..scene.setup import controls, pair_presets, pair_warnings
from ..scene.viewport import picking
from ._base import SidebarPanel, field, paragraph
from .body import draw_doubt, draw_limb_mode

_DOUBTFUL = 0.6  # a proposal below this confidence is marked for a second look
_NOTES_SHOWN = 12
_FEWEST_LETTERS = 6
_MOST_ROWS = 6  # before the list scrolls
_AROUND_NAMES, _ICON, _PADDING = 102, 16, 8  # pixels of the sidebar's width, at interface scale 1

_warnings: dict[int, str] = {}  # worked out once a redraw, by the panel, for its list's rows
_prefixes = ["", ""]  # likewise: what the names of all the source's bones start with, and the target's
_source_share = [0.5]  # likewise: of a row's width. Short names leave their room to long ones


class M2M_UL_pairs(bpy.types.UIList):
    def draw_item(
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        setup: Any,
        pair: Any,
        icon: int,
        active_data: Any,
        active_property: str,
        index: int,
    ) -> None:
        is_doubtful = pair.is_proposed and pair.confidence < _DOUBTFUL
        mark = "ERROR" if index in _warnings else "QUESTION" if is_doubtful else ""
        row = layout.row(align=True)
        swatch = row.row(align=True)
        swatch.ui_units_x = 0.6
        swatch.template_node_socket(color=(*colour_of(index), 1.0))
        number = row.row(align=True)
        number.ui_units_x = 0.8 if len(setup.pairs) < 10 else 1.1
        number.label(text=str(index + 1))
        around = _AROUND_NAMES + _ICON * (bool(mark) + (len(setup.pairs) > _MOST_ROWS))
        width = context.region.width / (context.preferences.system.ui_scale or 1.0) - around
        bones, share = _short_names(pair), _source_share[0]
        names = row.split(factor=share, align=True)
        for name, room in zip(bones, (share * width, (1 - share) * width), strict=True):
            names.label(text=_fitted(context, name, room) or "…", translate=False)
        if mark:
            row.label(icon=mark)

    def draw_filter(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        layout.prop(self, "filter_name", text="", icon="VIEWZOOM")

    def filter_items(self, context: bpy.types.Context, setup: Any, name: str) -> tuple[list[int], list[int]]:
        typed = self.filter_name.casefold()
        rows = [f"{pair.source_bone}\n{pair.target_bone}".casefold() for pair in setup.pairs]
        return [self.bitflag_filter_item * (typed in row) for row in rows], []


class M2M_MT_pairs(bpy.types.Menu):
    """Mirror, load, save or remove pairs"""

    bl_label = "Pairs"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.operator("m2m.auto_pair", text="Auto Pair for Any Clip", icon="SHADERFX").any_clip = True
        layout.operator("m2m.mirror_pairs", text="Mirror All Pairs", icon="MOD_MIRROR").every = True
        layout.operator("m2m.pair_limb", icon="LINKED")
        layout.separator()
        layout.operator("m2m.load_pairs", text="Load Pairs…", icon="IMPORT")
        layout.operator("m2m.save_pairs", text="Save Pairs…", icon="EXPORT")
        layout.separator()
        layout.operator("m2m.clear_pairs", icon="X")


class M2M_MT_controls(bpy.types.Menu):
    """The controls that are keyed to drive this pair's bone. Choose another"""

    bl_label = "Control"

    def draw(self, context: bpy.types.Context) -> None:
        target, pair = context.scene.m2m.target, _active(context)
        if pair is None or (drivers := controls.known(target)) is None:
            return
        chosen = controls.chosen_control(target, drivers.joint_name(pair.target_bone))
        for control in ("", *drivers.options_of(pair.target_bone)):
            icon = "RADIOBUT_ON" if control == chosen else "RADIOBUT_OFF"
            button = self.layout.operator("m2m.set_control", text=control or "Automatic", icon=icon, translate=False)
            button.bone, button.control = pair.target_bone, control


class M2M_PT_pair_presets(bpy.types.Panel):
    """Pairs kept for use in any file"""

    bl_label = "Pair Presets"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column()
        column.emboss = "PULLDOWN_MENU"
        for name in pair_presets.preset_names():
            row = column.row(align=True)
            row.operator("m2m.load_pair_preset", text=name, translate=False).name = name
            row.operator("m2m.remove_pair_preset", text="", icon="REMOVE").name = name
        self.layout.operator("m2m.save_pair_preset", text="Save Preset…", icon="ADD")


class M2M_PT_pairs(SidebarPanel):
    bl_label = "Pairs"
    bl_order = 30

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        settings = context.scene.m2m
        row = self.layout.row(align=True)
        row.emboss = "NONE"
        row.prop(settings, "show_pairs", text="", icon="HIDE_OFF" if settings.show_pairs else "HIDE_ON")
        row.popover("M2M_PT_pair_presets", text="", icon="PRESET")

    def draw(self, context: bpy.types.Context) -> None:
        layout, target = self.layout, context.scene.m2m.target
        setup = target.m2m
        _warnings.clear()
        _warnings.update(pair_warnings.warnings(target))
        _prefixes[:] = map(_shared_prefix, (setup.source, target))
        columns = zip(("", ""), *map(_short_names, setup.pairs), strict=True)
        widths = [max(_width(context, bare(name) or name) for name in names) + _PADDING for names in columns]
        _source_share[0] = min(max(widths[0] / sum(widths), 0.35), 0.65)

        for role in ("TARGET", "SOURCE"):
            draw_doubt(layout, context, role)
        row = layout.row(align=True)
        row.scale_y = 1.3
        is_picking = picking.current is not None
        row.operator(
            "m2m.pick_pairs", text="Done" if is_picking else "Pick Pairs", icon="EYEDROPPER", depress=is_picking
        )
        row.operator("m2m.auto_pair", icon="SHADERFX")

        column = layout.column(align=True)
        column.template_list(
            "M2M_UL_pairs", "", setup, "pairs", setup, "active_pair", rows=min(max(len(setup.pairs), 2), _MOST_ROWS)
        )
        buttons = column.row(align=True)  # under the list, whose names need the whole width
        buttons.operator("m2m.add_pair", text="Add", icon="ADD")
        buttons.operator("m2m.remove_pair", text="Remove", icon="REMOVE")
        buttons.menu("M2M_MT_pairs", text="", icon="DOWNARROW_HLT")

        if pair := _active(context):
            self._draw_pair(context, target, pair)
        elif not setup.pairs:
            paragraph(layout, context, "About six pairs are enough. For a walk, pair the legs.")
        self._draw_load_notes(context, load_notes.get(target.session_uid, []))

    def _draw_pair(self, context: bpy.types.Context, target: bpy.types.Object, pair: Any) -> None:
        layout, active = self.layout, target.m2m.active_pair
        fields = layout.column(align=True)
        for label, name in (("Source", "source_bone"), ("Target", "target_bone")):
            field(fields, label).prop(pair, name, text="", icon="BONE_DATA")
        self._draw_control(target, pair.target_bone)
        if active in _warnings:
            paragraph(layout, context, _warnings[active], "ERROR")
        elif pair.is_proposed:
            paragraph(layout, context, f"{pair.reason} Confidence {pair.confidence:.0%}.", "SHADERFX")
        if others := [str(row + 1) for row in _warnings if row != active]:
            paragraph(layout, context, f"Check row{'s' * (len(others) > 1)} {', '.join(others)}.", "ERROR")
        sound = [] if active in _warnings else [(pair.source_bone, pair.target_bone)]
        for source, _ in pair_warnings.mirrored(target, sound):
            layout.operator("m2m.mirror_pairs", text=f"Pair {bare(source)} Too", icon="MOD_MIRROR", translate=False)

    def _draw_control(self, target: bpy.types.Object, bone: str) -> None:
        if bone not in target.data.bones or (drivers := controls.known(target)) is None:
            return
        column = self.layout.column(align=True)
        text = ", ".join(drivers.controls_of(bone)) or "None"
        field(column, "Control").menu("M2M_MT_controls", text=text, icon="CON_KINEMATIC", translate=False)
        if limb := controls.limb_of(target, bone):
            draw_limb_mode(field(column, "Limb"), target, limb)

    def _draw_load_notes(self, context: bpy.types.Context, notes: list[str]) -> None:
        if not notes:
            return
        box = self.layout.box()
        row = box.row()
        row.label(text="From the pairs file")
        row.operator("m2m.dismiss_pair_notes", text="", icon="X", emboss=False)
        for note in notes[:_NOTES_SHOWN]:
            paragraph(box, context, note, "DOT")
        if len(notes) > _NOTES_SHOWN:
            paragraph(box, context, f"{len(notes) - _NOTES_SHOWN} more are in the Info editor.")


class M2M_PT_pair(SidebarPanel):
    bl_label = "Weight and Offset"
    bl_parent_id = "M2M_PT_pairs"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and _active(context) is not None

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(_active(context), "weight")
        self.layout.prop(_active(context), "exaggeration")
        self.layout.column().prop(_active(context), "rotation_offset")


def _shared_prefix(rig: bpy.types.Object | None) -> str:
    """Such as "Character1_", which tells no bone from another."""
    names = rig.data.bones.keys() if rig and rig.type == "ARMATURE" else []
    return re.sub(r"[^_ :]*$", "", commonprefix(names)) if len(names) > 1 else ""


def _short_names(pair: Any) -> tuple[str, str]:
    return pair.source_bone.removeprefix(_prefixes[0]), pair.target_bone.removeprefix(_prefixes[1])


def _width(context: bpy.types.Context, text: str) -> float:
    blf.size(0, context.preferences.ui_styles[0].widget.points)
    return float(blf.dimensions(0, text)[0])


def _fitted(context: bpy.types.Context, name: str, width: float) -> str:
    """Blender would cut the name's end off, and that is where a limb's bones differ."""
    shorter = (shortened(name, room) for room in range(len(name), _FEWEST_LETTERS, -1))
    return next((text for text in shorter if _width(context, text) <= width), shortened(name, _FEWEST_LETTERS))


def _active(context: bpy.types.Context) -> Any:
    setup = context.scene.m2m.target.m2m
    return setup.pairs[setup.active_pair] if 0 <= setup.active_pair < len(setup.pairs) else None


classes = (M2M_UL_pairs, M2M_MT_pairs, M2M_MT_controls, M2M_PT_pair_presets, M2M_PT_pairs, M2M_PT_pair)
