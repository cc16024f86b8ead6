"""The list of clips to export."""

import uuid

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, IntProperty, PointerProperty, StringProperty

from ._shared import LOOP_ITEMS, keeping, saved


def _named(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    self.name = self.name or uuid.uuid4().hex  # a library override loses the items that have no name


class M2M_ExportClip(bpy.types.PropertyGroup):
    action: saved(PointerProperty, "Action", "The clip", type=bpy.types.Action, update=keeping("action", _named))
    use: saved(BoolProperty, "Export", "Put this clip in the file", default=True)
    label: saved(StringProperty, "Name", "The clip's name in the file. Empty uses the action's")
    loop: saved(EnumProperty, "Loop", "Whether an engine should repeat the clip", items=LOOP_ITEMS)


class M2M_ExportList(bpy.types.PropertyGroup):
    clips: saved(CollectionProperty, "Clips", "The clips to export, in their order in the file", type=M2M_ExportClip)
    active_clip: saved(IntProperty, "Clip", "The clip to name, move or remove")


classes = (M2M_ExportClip, M2M_ExportList)


def register() -> None:
    bpy.types.Object.m2m_export = saved(PointerProperty, "Export", "This armature's clips", type=M2M_ExportList)


def unregister() -> None:
    del bpy.types.Object.m2m_export
