"""The list of examples."""

from __future__ import annotations

from pathlib import Path

import bpy
from bpy_extras.io_utils import ImportHelper

from ..core.errors import UserError
from ..properties.keeping import keep_used_by
from ..scene import preview
from ..scene.files import SOURCE_SUFFIXES
from ..scene.setup import example_files, examples, pairs
from ._base import ReportingOperator, target_of


class M2M_OT_propose_examples(ReportingOperator):
    """Add up to eight actions that fit the target: walks, runs and idles first, and some that suit the clip"""

    bl_idname = "m2m.propose_examples"
    bl_label = "Propose Examples"

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        added = examples.propose_examples(target)
        listed = {example.action for example in target.m2m.examples}
        others = sum(action not in listed for action in examples.fitting_actions(target))
        if not added and not listed and not others:
            raise UserError(f'No action in this file moves the bones of "{target.name}".')
        more = f" {others} more fit the target: add them with +." if others else ""
        self.report({"INFO"}, f"Added {len(added)} example{'s' * (len(added) != 1)}.{more}")


class M2M_OT_add_example(ReportingOperator):
    """Add an action that shows how the target moves"""

    bl_idname = "m2m.add_example"
    bl_label = "Add Example"
    bl_options = {"UNDO", "INTERNAL"}

    action: bpy.props.StringProperty(name="Action", description="Empty adds an empty row", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        if self.action and self.action not in bpy.data.actions:
            raise UserError(f'There is no action named "{self.action}".')
        examples.add_example(target_of(context), bpy.data.actions.get(self.action))


class M2M_OT_import_examples(ReportingOperator, ImportHelper):
    """Take examples from another file of the same character. Only its actions are kept"""

    bl_idname = "m2m.import_examples"
    bl_label = "Examples from File"
    bl_options = {"UNDO"}

    filter_glob: bpy.props.StringProperty(default="*" + ";*".join(SOURCE_SUFFIXES) + ";*.csv", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        target, path = target_of(context), Path(bpy.path.abspath(self.filepath))
        preview.check_editable(target)
        with preview.paused():
            added = example_files.add_from_file(target, path, context.scene)
        self.report({"INFO"}, f"Added {len(added)} example{'s' * (len(added) != 1)}.")


class M2M_OT_remove_example(ReportingOperator):
    """Take the selected example off the list. The action stays in the file"""

    bl_idname = "m2m.remove_example"
    bl_label = "Remove Example"
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        target = context.scene.m2m.target
        cls.poll_message_set("Select an example.")
        return target is not None and 0 <= target.m2m.active_example < len(target.m2m.examples)

    def run(self, context: bpy.types.Context) -> None:
        target = target_of(context)
        setup = target.m2m
        keep_used_by(target)
        pairs.remove_items(setup.examples, [setup.active_example])
        setup.active_example = max(0, min(setup.active_example, len(setup.examples) - 1))
        preview.refresh(target)


classes = (M2M_OT_propose_examples, M2M_OT_add_example, M2M_OT_import_examples, M2M_OT_remove_example)
