"""Exporting clips."""

from __future__ import annotations

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ..core.errors import UserError
from ..core.robot.trajectory import CSV_RATE, MOTION_SUFFIXES
from ..core.steps import Steps
from ..properties.delivery import RELATIVE_PATH
from ..scene import preview
from ..scene.animation.sampling import played_layers, playing_action
from ..scene.clips import views
from ..scene.clips.staleness import Survey
from ..scene.files import EXPORT_SUFFIXES, Exported
from ..scene.files.export_list import ticked_clips
from ..scene.files.exporters.clips import ChosenClip
from ..scene.files.exporters.exporting import ExportOptions, export_steps
from ..scene.files.exporters.presets import PRESETS
from ..scene.files.importers.importing import listed
from ..scene.files.paths import is_among
from ..scene.files.robots.writing import MAX_RATE, Written, write_steps
from ..scene.review import verdicts
from ._base import SteppedOperator, target_of
from .files import glob_of

_SUFFIXES = (*EXPORT_SUFFIXES, *MOTION_SUFFIXES)
# By the target's session_uid. The Export panel shows it.
last_export: dict[int, Exported | Written] = {}


class M2M_OT_export(SteppedOperator):
    """Write the target and its clips to GLB, glTF, FBX or BVH, and compare the file. A robot also writes CSV or NPZ"""

    bl_idname = "m2m.export"
    bl_label = "Export"
    bl_options = set()

    filepath: StringProperty(
        name="File Path", description="Its extension decides the format", subtype="FILE_PATH", options=RELATIVE_PATH
    )
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default=glob_of(_SUFFIXES), options={"HIDDEN"})
    suffix: StringProperty(description="The file browser's first choice", options={"HIDDEN", "SKIP_SAVE"})
    preset: EnumProperty(
        name="For",
        description="The program that will read the file",
        items=[(key, preset.label, preset.description) for key, preset in PRESETS.items()],
    )
    clips: EnumProperty(
        name="Clips",
        description="Which actions go into the file",
        items=(
            ("BAKES", "All Bakes", "Every bake of the target that its review does not hold back"),
            ("ACTIVE", "Active Action", "What the target plays, mixed with its NLA strips, as one clip"),
            ("LIST", "Ticked Clips", "The clips that are ticked in the Clips panel, with their names and order"),
        ),
    )
    in_place: BoolProperty(name="In Place", description="Leave the travel out, for a game that moves the character")
    animation_only: BoolProperty(
        name="Animation Only", description="Leave the meshes out, for an engine that has the character already"
    )
    rate: FloatProperty(
        name="Rate", description="Rows a second, in a file of joint angles", default=CSV_RATE, min=1, max=MAX_RATE
    )
    force: BoolProperty(
        name="Ignore Reviews",
        description="Also export clips that failed their review or were not confirmed",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Choose a target armature.")
        return context.scene.m2m.target is not None

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.clips == "LIST" and target_of(context).m2m.clips:
            views.refresh_export_list(target_of(context))
        beside = bpy.path.abspath(self.filepath) or bpy.data.filepath
        folder, self._shown_preset = Path(beside).parent if beside else Path.home(), self.preset
        self.filepath = str(
            folder / (bpy.path.clean_name(target_of(context).name) + (self.suffix or PRESETS[self.preset].suffix))
        )
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: bpy.types.Context) -> bool:
        """The file browser's name follows the preset, and always has an extension that can be written."""
        path, shown = Path(self.filepath), self._shown_preset
        self._shown_preset = self.preset
        known = path.suffix.lower() in _SUFFIXES
        if not path.name or (known and shown == self.preset):
            return False
        self.filepath = f"{path.with_suffix('') if known else path}{self.suffix or PRESETS[self.preset].suffix}"
        return True

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        hidden = ("preset", "animation_only") if Path(self.filepath).suffix.lower() in MOTION_SUFFIXES else ("rate",)
        for name in ("preset", "clips", "rate", "in_place", "animation_only", "force"):
            if name not in hidden:
                self.layout.prop(self, name)

    def execute(self, context: bpy.types.Context) -> set[str]:
        return self.execute_from_browser(context)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target = target_of(context)
        with preview.paused():
            layers = played_layers(target) if self.clips == "ACTIVE" else []
        if not self.force and (reason := next(filter(None, map(verdicts.held_back, layers)), None)):
            raise UserError(f"Nothing was exported: {reason}")
        clips = [ChosenClip(action) for action in layers] or self._accepted(target)
        actions, path = {clip.action for clip in clips}, Path(bpy.path.abspath(self.filepath))
        read = [Path(row.origin) for row in target.m2m.clips if row.file and row.action in actions]
        if is_among(path, read):
            raise UserError(f'"{path.name}" is a clip that the batch read, so choose another name.')
        exported: Exported | Written
        if path.suffix.lower() in MOTION_SUFFIXES:
            exported = yield from write_steps(
                target, clips, path, context.scene, self.rate, self.in_place, bool(layers), read
            )
            self.report({"INFO"}, f"Columns: {', '.join(exported.columns)}")
        else:
            options = ExportOptions(self.preset, self.in_place, self.animation_only, layered=bool(layers))
            exported = yield from export_steps(target, clips, path, context.scene, options)
        if self.clips == "LIST":
            stale = Survey().stale_rows(target, context.scene)
            if names := [name for name in stale if target.m2m.clips[name].action in actions]:
                self.warn(f"Out of date, so Bake All would change them: {listed(names)}.")
        last_export[target.session_uid] = exported
        self.report({"INFO" if exported.matches else "WARNING"}, exported.message)

    def _accepted(self, target: bpy.types.Object) -> list[ChosenClip]:
        if self.clips == "LIST":
            if not target.m2m_export.clips:
                views.refresh_export_list(target)
            offered = ticked_clips(target)
        else:
            actions = verdicts.bakes_of(target) if self.clips == "BAKES" else [playing_action(target)]
            offered = [ChosenClip(action) for action in actions if action]
        if not offered:
            kind = {"BAKES": "bake", "ACTIVE": "action", "LIST": "ticked clip"}[self.clips]
            raise UserError(f'"{target.name}" has no {kind} to export.')
        reasons = {clip: reason for clip in offered if not self.force and (reason := verdicts.held_back(clip.action))}
        if len(reasons) == len(offered):
            raise UserError(f"Nothing was exported: {reasons[offered[0]]}")
        for reason in reasons.values():
            self.report({"WARNING"}, f"Left out: {reason}")
        return [clip for clip in offered if clip not in reasons]


classes = (M2M_OT_export,)
