"""A character's list of clips. The open clip's set-up is `target.m2m`, and each other's is stored on its row."""

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, IntProperty, PointerProperty, StringProperty

from ._shared import LOOP_ITEMS, keeping, saved


def _renamed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.clips import rows

    # Rows are found by name, here and by a library override.
    if (free := rows.free_row_name(self.id_data, self.name, self)) != self.name:
        self.name = free
    _export_changed(self, context)


def _export_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from ..scene.clips import views

    views.follow_row_edit(self.id_data)


def _loops(self: bpy.types.PropertyGroup) -> bool:
    from ..scene.clips import views

    return views.loops(self)


def _set_loops(self: bpy.types.PropertyGroup, loops: bool) -> None:
    from ..scene.clips import views

    views.set_loops(self, loops)


class M2M_Block(bpy.types.PropertyGroup):
    block: saved(PointerProperty, "Data-Block", "An action or an object of a stored set-up", type=bpy.types.ID)


class _Stored:
    stored: saved(StringProperty, "Stored Set-Up", "The fields that are not at their initial values, as JSON")
    blocks: saved(CollectionProperty, "Data-Blocks", "What those fields point at", type=M2M_Block)


class M2M_Defaults(_Stored, bpy.types.PropertyGroup):
    """What a new clip starts from. Until it is stored, the open clip stands for it."""


class M2M_Clip(_Stored, bpy.types.PropertyGroup):
    name: saved(StringProperty, "Name", "The clip's name, here and in an export", update=_renamed)
    action: saved(
        PointerProperty,
        "Result",
        "The clip's action, once it is baked",
        type=bpy.types.Action,
        update=keeping("action"),
    )
    is_open: saved(BoolProperty, "Open", "The target's set-up is this clip's")
    is_fixed: saved(BoolProperty, "Fixed", "It has no source: its action is exported as it is")
    in_batch: saved(BoolProperty, "In Batch", "A batch shows this row, and bakes it again with its direction")
    is_picked: saved(BoolProperty, "Picked", "It was opened or baked through the list, so its set-up is no default")
    overrides: saved(StringProperty, "Overrides", "The fields that were set for this clip, separated by spaces")

    title: saved(StringProperty, "Title", "The source clip's name")
    played: saved(PointerProperty, "Played", "The source's action", type=bpy.types.Action)
    origin: saved(StringProperty, "Origin", "The full path of the clip's file, or the name of its action")
    file: saved(StringProperty, "File", "The name of the file that it came from")
    relative_path: saved(StringProperty, "Relative Path", "The way from the .blend file to that file")
    file_digest: saved(StringProperty, "File Digest", "Stands for the contents of that file")

    needs_proposal: saved(BoolProperty, "Needs Proposal", "Its pairs and examples are still the defaults'")
    paired_source: saved(PointerProperty, "Paired Source", "The rig that those pairs are for", type=bpy.types.Object)
    carried: saved(BoolProperty, "Carried", "Its pairs were moved onto another skeleton")
    added: saved(IntProperty, "Added", "How many of its last pairs were proposed for it")
    lost: saved(StringProperty, "Lost", "A line for each pair that did not carry over")

    error: saved(StringProperty, "Error", "Why it could not be baked")
    skipped: saved(BoolProperty, "Skipped", "The error is no fault")
    baked_from: saved(StringProperty, "Baked From", "Stands for all that the result was made from")
    names_digest: saved(StringProperty, "Names Digest", "Stands for the names that a batch gave the result")

    use: saved(BoolProperty, "Export", "Put this clip in the exported file", default=True, update=_export_changed)
    label: saved(StringProperty, "Name", "The clip's name in the exported file", update=_export_changed)
    export_loop: saved(EnumProperty, "Loop", "Whether an engine should repeat the clip", items=LOOP_ITEMS)
    loops: BoolProperty(
        name="Loop",
        description="The clip is a cycle: it is closed, and an engine repeats it",
        options=set(),
        get=_loops,
        set=_set_loops,
    )


classes = (M2M_Block, M2M_Defaults, M2M_Clip)
