"""The Motion panel's bone lists and presets."""

from __future__ import annotations

import bpy
from bpy.props import EnumProperty, IntProperty

from ..scene import preview
from ..scene.setup import pairs
from ._base import ReportingOperator, target_of

PRESETS: dict[str, tuple[str, str, dict[str, object]]] = {
    "DEFAULT": ("Default", "Match on limb motion, follow the source and plant the feet", {}),
    "PAPER": ("As Published", "The paper's method, with its authors' settings", {"method": "PAPER"}),
    "PAPER_COPY": (
        "As Published, with Copy Back",
        "The paper's method, with the source's rotations copied onto the paired bones",
        {"method": "PAPER", "copy_back": True},
    ),
}
_MATCHING = ("method", "copy_back", "patch_size", "alpha", "rounds")  # whose defaults are the authors'
_LISTS = (("feet", "Feet", ""), ("excluded", "Excluded Bones", ""))


class M2M_OT_add_bones(ReportingOperator):
    """Add the target's bones that are selected in Pose Mode, or else an empty row"""

    bl_idname = "m2m.add_bones"
    bl_label = "Add Bones"
    bl_options = {"UNDO", "INTERNAL"}

    list: EnumProperty(name="List", items=_LISTS)

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        rows = getattr(target.m2m, self.list)
        listed = {row.bone for row in rows}
        selected = [bone.name for bone in context.selected_pose_bones or () if bone.id_data == target]
        for name in [name for name in selected if name not in listed] or [""]:
            rows.add().bone = name


class M2M_OT_remove_bones(ReportingOperator):
    """Take bones off the list"""

    bl_idname = "m2m.remove_bones"
    bl_label = "Remove Bones"
    bl_options = {"UNDO", "INTERNAL"}

    list: EnumProperty(name="List", items=_LISTS)
    row: IntProperty(name="Row", description="-1 is every row", default=-1, min=-1, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return "Empty the list" if properties.row < 0 else "Take this bone off the list"

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        rows = getattr(target.m2m, self.list)
        pairs.remove_items(rows, [row for row in range(len(rows)) if self.row in (-1, row)])
        preview.refresh(target)


class M2M_OT_use_preset(ReportingOperator):
    """Set the method and its matching settings"""

    bl_idname = "m2m.use_preset"
    bl_label = "Use Preset"
    bl_options = {"UNDO", "INTERNAL"}

    preset: EnumProperty(name="Preset", items=[(key, label, text) for key, (label, text, _) in PRESETS.items()])

    def run(self, context: bpy.types.Context) -> None:
        setup, values = target_of(context).m2m, PRESETS[self.preset][2]
        for name in _MATCHING:
            setattr(setup, name, values.get(name, setup.bl_rna.properties[name].default))


classes = (M2M_OT_add_bones, M2M_OT_remove_bones, M2M_OT_use_preset)


def register() -> None:
    # A list must have an active row, though these make no use of one.
    bpy.types.WindowManager.m2m_row = IntProperty(name="Bone", default=-1, options={"HIDDEN"})


def unregister() -> None:
    del bpy.types.WindowManager.m2m_row
