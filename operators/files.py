"""Importing a source, loading the demo, and exporting clips."""

from __future__ import annotations

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ..core.errors import UserError
from ..core.steps import Steps
from ..properties.delivery import RELATIVE_PATH
from ..scene import preview
from ..scene.animation.actions import assign, mark_as_clip
from ..scene.animation.sampling import frame_range, played_layers, playing_action
from ..scene.demo import build_demo, frame_demo
from ..scene.files import EXPORT_SUFFIXES, SOURCE_SUFFIXES, Exported, import_file
from ..scene.files.exporters.exporting import export_steps
from ..scene.files.exporters.presets import PRESETS
from ..scene.files.importers.importing import Imported
from ..scene.files.paths import is_among
from ..scene.files.scratch import current_window, removed_on_error
from ..scene.review import verdicts
from ..scene.setup.examples import moves, ranked
from ._base import ReportingOperator, SteppedOperator, target_of

# By the target's session_uid. The Export panel shows it.
last_export: dict[int, Exported] = {}


def _patterns(suffixes: tuple[str, ...]) -> str:
    return ";".join(f"*{suffix}" for suffix in suffixes)


def _play_a_clip(file: Imported) -> None:
    """A pack's first action is often a T-pose or a stray pair of keys."""
    actions = file.actions.values()
    clips = [
        action for action in actions if action.frame_range.y - action.frame_range.x > 2 and moves(action, file.rig)
    ]
    if clips and playing_action(file.rig) not in (None, *clips) and file.path.suffix.lower() != ".blend":
        assign(file.rig, ranked(clips)[0])


class M2M_OT_import_source(ReportingOperator, ImportHelper):
    """Bring in a BVH, FBX, glTF, SMPL or .blend file at its real speed, and make it the source"""

    bl_idname = "m2m.import_source"
    bl_label = "Import Source"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default=_patterns(SOURCE_SUFFIXES), options={"HIDDEN"})
    extend_range: BoolProperty(
        name="Extend Scene Range", description="Move the scene's end frame out if the clip is longer", default=True
    )

    def run(self, context: bpy.types.Context) -> None:
        scene = context.scene
        with removed_on_error():
            file = import_file(bpy.path.abspath(self.filepath), scene)
            if not file.actions:
                raise UserError(f'"{file.path.name}" holds no animation.')
            for name, clip in file.actions.items():
                mark_as_clip(clip, file.rig, name)
            _play_a_clip(file)
            action = None if file.plays else next(iter(file.actions.values()))
            last = round(frame_range(file.rig, action, scene)[1])
        if self.extend_range:
            scene.frame_end = max(scene.frame_end, last)
        if scene.m2m.target is not None:
            setup = scene.m2m.target.m2m
            setup.source, setup.source_action, setup.source_fps = file.rig, action, 0
        clips = f"{len(file.actions)} action{'s' * (len(file.actions) > 1)}"
        self.report({"INFO"}, f'Imported "{file.rig.name}" with {clips}, made at {file.fps:.4g} frames a second')


class M2M_OT_load_demo(ReportingOperator):
    """Add a new scene in which a biped's walk is set up for a quadruped. Your own scenes stay as they are"""

    bl_idname = "m2m.load_demo"
    bl_label = "Load Demo"

    def run(self, context: bpy.types.Context) -> None:
        scene = bpy.data.scenes.new("Motion2Motion Demo")
        target = build_demo(scene)
        window = current_window()
        window.scene = scene
        context.evaluated_depsgraph_get()  # only the window's own evaluation writes poses back, for undo to store
        scene.frame_set(scene.frame_current)
        frame_demo(window.screen)
        target.m2m.preview = True
        self.report({"INFO"}, "Press Space to play the demo")


class M2M_OT_export(SteppedOperator):
    """Write the target and its clips to GLB, glTF, FBX or BVH, then read the file back and compare it"""

    bl_idname = "m2m.export"
    bl_label = "Export"
    bl_options = set()

    filepath: StringProperty(
        name="File Path", description="Its extension decides the format", subtype="FILE_PATH", options=RELATIVE_PATH
    )
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(default=_patterns(EXPORT_SUFFIXES), options={"HIDDEN"})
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
        ),
    )
    in_place: BoolProperty(name="In Place", description="Leave the travel out, for a game that moves the character")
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
        beside = bpy.path.abspath(self.filepath) or bpy.data.filepath
        folder, self._shown_preset = Path(beside).parent if beside else Path.home(), self.preset
        self.filepath = str(folder / (bpy.path.clean_name(target_of(context).name) + PRESETS[self.preset].suffix))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: bpy.types.Context) -> bool:
        """The file browser's name follows the preset, and always has an extension that can be written."""
        path, shown = Path(self.filepath), self._shown_preset
        self._shown_preset = self.preset
        known = path.suffix.lower() in EXPORT_SUFFIXES
        if not path.name or (known and shown == self.preset):
            return False
        self.filepath = f"{path.with_suffix('') if known else path}{PRESETS[self.preset].suffix}"
        return True

    def execute(self, context: bpy.types.Context) -> set[str]:
        # The file browser calls this, and from there the work should show its progress too.
        if self.options.is_invoke and not bpy.app.background:
            return SteppedOperator.invoke(self, context, None)
        return super().execute(context)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        target = target_of(context)
        with preview.paused():
            layers = played_layers(target) if self.clips == "ACTIVE" else []
        if not self.force and (reason := next(filter(None, map(verdicts.held_back, layers)), None)):
            raise UserError(f"Nothing was exported: {reason}")
        actions, path = layers or self._actions(target), Path(bpy.path.abspath(self.filepath))
        if is_among(
            path, (Path(row.origin) for row in target.m2m.delivery.clips if row.file and row.action in actions)
        ):
            raise UserError(f'"{path.name}" is a clip that the batch read, so choose another name.')
        exported = yield from export_steps(
            target, actions, path, context.scene, self.preset, self.in_place, bool(layers)
        )
        last_export[target.session_uid] = exported
        self.report({"INFO" if exported.matches else "WARNING"}, exported.message)

    def _actions(self, target: bpy.types.Object) -> list[bpy.types.Action]:
        offered = verdicts.bakes_of(target) if self.clips == "BAKES" else list(filter(None, [playing_action(target)]))
        if not offered:
            raise UserError(f'"{target.name}" has no {"bake" if self.clips == "BAKES" else "action"} to export.')
        reasons = {action: reason for action in offered if not self.force and (reason := verdicts.held_back(action))}
        if len(reasons) == len(offered):
            raise UserError(f"Nothing was exported: {reasons[offered[0]]}")
        for reason in reasons.values():
            self.report({"WARNING"}, f"Left out: {reason}")
        return [action for action in offered if action not in reasons]


classes = (M2M_OT_import_source, M2M_OT_load_demo, M2M_OT_export)
