"""The clips to export: a view of the list of clips, which scripts can also write."""

import uuid

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, PointerProperty, StringProperty

from ._shared import LOOP_ITEMS, keeping, saved


def _edited(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.clips import views

    self.name = self.name or uuid.uuid4().hex  # a library override loses the items that have no name
    views.follow_export_edit(self)


class M2M_ExportClip(bpy.types.PropertyGroup):
    action: saved(PointerProperty, "Action", "The clip", type=bpy.types.Action, update=keeping("action", _edited))
    use: saved(BoolProperty, "Export", "Put this clip in the file", default=True, update=_edited)
    label: saved(StringProperty, "Name", "The clip's name in the file. Empty uses the action's", update=_edited)
    loop: saved(EnumProperty, "Loop", "Whether an engine should repeat the clip", items=LOOP_ITEMS, update=_edited)


class M2M_ExportList(bpy.types.PropertyGroup):
    clips: saved(CollectionProperty, "Clips", "The clips to export, in their order in the file", type=M2M_ExportClip)


classes = (M2M_ExportClip, M2M_ExportList)


def register() -> None:
    bpy.types.Object.m2m_export = saved(PointerProperty, "Export", "This armature's clips", type=M2M_ExportList)


def unregister() -> None:
    del bpy.types.Object.m2m_export
