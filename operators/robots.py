"""Importing a robot."""

from __future__ import annotations

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ImportHelper

from ..core.robot.reading import ROBOT_SUFFIXES
from ..scene.files import import_file
from ..scene.files.paths import suffix_of
from ..scene.robot.stored import stored_robot
from ._base import ReportingOperator
from .files import glob_of


class M2M_OT_import_robot(ReportingOperator, ImportHelper):
    """Bring in a URDF or MJCF robot as an armature that stands, with its joints' limits, and make it the target"""

    bl_idname = "m2m.import_robot"
    bl_label = "Import Robot"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default=glob_of(ROBOT_SUFFIXES), options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        path = Path(bpy.path.abspath(self.filepath))
        suffix_of(path, ROBOT_SUFFIXES)
        rig = context.scene.m2m.target = import_file(path, context.scene).rig
        self.report({"INFO"}, f'Imported "{rig.name}" with {len(stored_robot(rig).columns)} joints')


def _menu_item(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(M2M_OT_import_robot.bl_idname, text="Robot (.urdf, .xml)")


def register() -> None:
    bpy.types.TOPBAR_MT_file_import.append(_menu_item)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(_menu_item)


classes = (M2M_OT_import_robot,)
