"""What every saved property needs."""

from __future__ import annotations

import uuid
from typing import Any

import bpy

from .keeping import keep


def changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    """Show the new value in a running preview."""
    from ..scene import preview

    preview.refresh(self.id_data)


def saved(kind: Any, name: str, description: str, **options: Any) -> Any:
    """A property that survives on a library override and cannot be keyed."""
    override = {"LIBRARY_OVERRIDABLE"}
    if kind is bpy.props.CollectionProperty:
        override.add("USE_INSERTION")
    return kind(name=name, description=description, override=override, options=set(), **options)


def setting(kind: Any, name: str, description: str, **options: Any) -> Any:
    """A saved property that changes the result."""
    return saved(kind, name, description, update=changed, **options)


def item_changed(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    # A library override matches list items by name on reload, and loses those that have none.
    if not self.name:
        self.name = uuid.uuid4().hex
    changed(self, context)


def item_setting(kind: Any, name: str, description: str, **options: Any) -> Any:
    """A setting on an item of a list."""
    return saved(kind, name, description, update=item_changed, **options)


def keeping(field: str, then: Any = None) -> Any:
    """The update of the pointer `field`: keep what it points at, `then` do the rest."""

    def update(self: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
        keep(getattr(self, field))
        if then is not None:
            then(self, context)

    return update


def bone_names(rig: bpy.types.Object | None, typed: str) -> list[str]:
    """What a searchable bone field offers."""
    if rig is None or rig.type != "ARMATURE":
        return []
    return [bone.name for bone in rig.data.bones if typed.casefold() in bone.name.casefold()]


# Enum items carry their stored number: files keep the number, so it must never change.
LOOP_ITEMS = (
    ("AUTO", "Auto", "Treat it as a cycle if its end runs into its start", 0),
    ("ON", "Loop", "Treat it as a cycle", 1),
    ("OFF", "Once", "Treat it as playing once", 2),
)
