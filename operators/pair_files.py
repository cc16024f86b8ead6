"""Loading and saving pairs, as files and as presets."""

from __future__ import annotations

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..scene.files.paths import legible
from ..scene.setup import pair_presets, pairs
from ._base import ReportingOperator, target_of

# What the last file left out, by the target's session_uid. The Pairs panel lists it until it is dismissed.
load_notes: dict[int, list[str]] = {}


def _load(operator: bpy.types.Operator, target: bpy.types.Object, path: str | Path) -> None:
    notes = load_notes[target.session_uid] = pairs.load_pairs(target, path)
    for note in notes:
        operator.report({"WARNING"}, legible(note))
    summary = f"Loaded {len(target.m2m.pairs)} pairs" + ". The Pairs panel lists what was left out" * bool(notes)
    operator.report({"WARNING" if notes else "INFO"}, legible(summary))


class _Saves(ReportingOperator):
    bl_options = {"REGISTER"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        target = context.scene.m2m.target
        cls.poll_message_set("There are no pairs to save.")
        return target is not None and len(target.m2m.pairs) > 0


class M2M_OT_load_pairs(ReportingOperator, ImportHelper):
    """Replace the pairs with a pairs file, or a bone map from Auto-Rig Pro, Mwni, KeeMap or Rokoko"""

    bl_idname = "m2m.load_pairs"
    bl_label = "Load Pairs"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default="*.json;*.bmap;*.blend-retarget;*.txt", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        _load(self, target_of(context), bpy.path.abspath(self.filepath))


class M2M_OT_save_pairs(_Saves, ExportHelper):
    """Write the pairs to a JSON file, which the command line also reads"""

    bl_idname = "m2m.save_pairs"
    bl_label = "Save Pairs"

    filename_ext = ".json"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        pairs.save_pairs(target_of(context), bpy.path.abspath(self.filepath))
        self.report({"INFO"}, f'Saved "{legible(Path(self.filepath).name)}"')


class M2M_OT_dismiss_pair_notes(ReportingOperator):
    """Close this list"""

    bl_idname = "m2m.dismiss_pair_notes"
    bl_label = "Dismiss"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        load_notes.pop(target_of(context).session_uid, None)


class M2M_OT_load_pair_preset(ReportingOperator):
    """Replace the pairs with this preset"""

    bl_idname = "m2m.load_pair_preset"
    bl_label = "Load Preset"
    bl_options = {"UNDO", "INTERNAL"}

    name: StringProperty(name="Name", description="The preset's name")

    def run(self, context: bpy.types.Context) -> None:
        _load(self, target_of(context), pair_presets.preset_path(self.name))


class M2M_OT_save_pair_preset(_Saves):
    """Keep these pairs under a name, for use in any file"""

    bl_idname = "m2m.save_pair_preset"
    bl_label = "Save Preset"
    bl_options = {"INTERNAL"}

    name: StringProperty(name="Name", description="A preset of the same name is replaced", maxlen=100)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        target = target_of(context)
        names = [bpy.path.clean_name(rig.name) for rig in (target.m2m.source, target) if rig]
        self.name = " to ".join(names)
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: bpy.types.Context) -> None:
        pair_presets.save_preset(target_of(context), self.name)


class M2M_OT_remove_pair_preset(ReportingOperator):
    """Delete this preset's file"""

    bl_idname = "m2m.remove_pair_preset"
    bl_label = "Delete Preset"
    bl_options = {"INTERNAL"}

    name: StringProperty(name="Name", description="The preset's name")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: bpy.types.Context) -> None:
        pair_presets.remove_preset(self.name)


classes = (
    M2M_OT_load_pairs,
    M2M_OT_save_pairs,
    M2M_OT_dismiss_pair_notes,
    M2M_OT_load_pair_preset,
    M2M_OT_save_pair_preset,
    M2M_OT_remove_pair_preset,
)
