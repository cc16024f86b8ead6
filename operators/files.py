"""Importing a source, and loading the demo."""

from __future__ import annotations

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ..core.errors import UserError
from ..scene.animation.actions import assign, mark_as_clip
from ..scene.animation.sampling import frame_range, playing_action
from ..scene.demo import build_demo, frame_demo
from ..scene.files import SOURCE_SUFFIXES, import_file
from ..scene.files.importers.importing import Imported
from ..scene.files.scratch import current_window, removed_on_error
from ..scene.setup.examples import moves, ranked
from ..scene.viewport.placing import set_beside
from ._base import ReportingOperator


def glob_of(suffixes: tuple[str, ...]) -> str:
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
    """Bring in a BVH, FBX, glTF, VRM, SMPL, joint-position, robot CSV or .blend file at its speed, as the source"""

    bl_idname = "m2m.import_source"
    bl_label = "Import Source"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default=glob_of((*SOURCE_SUFFIXES, ".csv")), options={"HIDDEN"})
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
            set_beside(file.rig, scene.m2m.target)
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


classes = (M2M_OT_import_source, M2M_OT_load_demo)
