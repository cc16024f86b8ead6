"""Editing the list of clips."""

from __future__ import annotations

from pathlib import Path

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty

from ..core.steps import Steps
from ..scene.clips import editing, rows, sources, views
from ..scene.files import SOURCE_SUFFIXES
from ._base import ReportingOperator, SteppedOperator, target_of
from .files import glob_of


class _AddClips(SteppedOperator):
    bl_options = {"UNDO", "INTERNAL"}

    only: StringProperty(
        name="Only",
        description="Take only the clips with these names, such as: Walk*, Run*. Empty takes all",
        options={"SKIP_SAVE"},
    )

    def paths(self) -> list[Path] | None:
        return None

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target = target_of(context)
        added, errors = yield from editing.add_steps(target, context.scene, self.paths(), self.only)
        for error in errors:
            self.warn(error)
        if added and rows.open_row(target) is None:
            target.m2m.active_clip = target.m2m.clips.find(added[0])
        count = f"{len(added)} clip{'s' * (len(added) != 1)}"
        self.report({"INFO"}, f"Added {count}." if added else "The list has those clips already.")


class M2M_OT_add_clips(_AddClips):
    """Add a clip for each action in some files. Choose no file to take the whole folder"""

    bl_idname = "m2m.add_clips"
    bl_label = "Add Clips"

    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN"})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})
    filter_glob: StringProperty(default=glob_of((*SOURCE_SUFFIXES, ".csv")), options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        return self.execute_from_browser(context)

    def paths(self) -> list[Path]:
        folder = Path(bpy.path.abspath(self.directory))
        return [folder / file.name for file in self.files if file.name] or sources.files_in(folder)


class M2M_OT_add_source_actions(_AddClips):
    """Add a clip for each action in this file that fits the source"""

    bl_idname = "m2m.add_source_actions"
    bl_label = "Add the Source's Actions"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Choose a source armature.")
        return bool(context.scene.m2m.target and context.scene.m2m.target.m2m.source)


class M2M_OT_list_export_clips(ReportingOperator):
    """List the character's own actions, such as its idle, to be exported with the others as they are"""

    bl_idname = "m2m.list_export_clips"
    bl_label = "Add the Character's Actions"
    bl_options = {"UNDO", "INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        if not views.list_other_actions(target_of(context)):
            self.report({"INFO"}, "There is no other bake or action that fits the target")


class _OnOpenClip(ReportingOperator):
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        target = context.scene.m2m.target
        cls.poll_message_set("Click a clip in the list.")
        return target is not None and rows.open_row(target) is not None


class M2M_OT_remove_clips(_OnOpenClip):
    """Take the clip off the list. Its result goes too, if Bake All made it and it is neither edited nor in use"""

    bl_idname = "m2m.remove_clips"
    bl_label = "Remove Clips"

    every: BoolProperty(name="All", description="Not only the open one", options={"SKIP_SAVE"})
    unticked: BoolProperty(name="Unticked", description="Those that are not to be exported", options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("The list is empty.")
        return bool(context.scene.m2m.target and context.scene.m2m.target.m2m.clips)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        is_many = self.every or self.unticked
        return context.window_manager.invoke_confirm(self, event) if is_many else self.execute(context)

    def run(self, context: bpy.types.Context) -> None:
        clips = target_of(context).m2m.clips
        names = {row.name for row in clips if self.every or (not row.use if self.unticked else row.is_open)}
        editing.remove(target_of(context), names, context.scene)


class M2M_OT_move_clip(_OnOpenClip):
    """Move the clip up or down in the list, which is the order of an export"""

    bl_idname = "m2m.move_clip"
    bl_label = "Move Clip"

    step: IntProperty(name="Step", description="-1 is up, and 1 down", default=1, min=-1, max=1)

    def run(self, context: bpy.types.Context) -> None:
        editing.move(target_of(context), self.step)


class _OnField(_OnOpenClip):
    field: StringProperty(name="Field", description="Empty takes every field that differs", options={"SKIP_SAVE"})

    def fields(self, target: bpy.types.Object) -> list[str]:
        return [self.field] if self.field else editing.overridden(target)


class M2M_OT_make_default(_OnField):
    """Make this clip's value the character's. Every clip that has no value of its own takes it"""

    bl_idname = "m2m.make_default"
    bl_label = "Make Default"

    def run(self, context: bpy.types.Context) -> None:
        editing.make_default(target_of(context), self.fields(target_of(context)))


class M2M_OT_use_default(_OnField):
    """Give this clip the character's value again"""

    bl_idname = "m2m.use_default"
    bl_label = "Use Default"

    def run(self, context: bpy.types.Context) -> None:
        editing.use_default(target_of(context), self.fields(target_of(context)), context.scene)


classes = (
    M2M_OT_add_clips,
    M2M_OT_add_source_actions,
    M2M_OT_list_export_clips,
    M2M_OT_remove_clips,
    M2M_OT_move_clip,
    M2M_OT_make_default,
    M2M_OT_use_default,
)
