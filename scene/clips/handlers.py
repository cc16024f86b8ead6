"""What the list of clips does when a file is opened or saved, and when data is edited."""

from __future__ import annotations

from typing import Any

import bpy
from bpy.app.handlers import persistent

from . import migration, sharing, sources, switching
from .staleness import shown


@persistent
def _migrate_all(*_: Any) -> None:
    for rig in sharing.rigs_with_set_ups():
        migration.migrate(rig)


@persistent
def _after_load(*_: Any) -> None:
    switching.last_use.clear()
    shown.forget()
    _migrate_all()


@persistent
def _before_save(path: str = "", *_: Any) -> None:
    _migrate_all()
    sharing.note_seniority()
    sources.release_unused(sharing.rigs_with_set_ups())
    for rig in sharing.rigs_with_set_ups():
        if path and not rig.library:
            sources.note_relative_paths(rig, path)


@persistent
def _after_undo(*_: Any) -> None:
    shown.forget()


@persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if any(map(depsgraph.id_type_updated, ("ACTION", "MESH", "ARMATURE"))):
        for update in depsgraph.updates:
            shown.forget(update.id.original.session_uid)


_HANDLERS = {
    "load_post": _after_load,
    "blend_import_post": _migrate_all,
    "save_pre": _before_save,
    "undo_post": _after_undo,
    "redo_post": _after_undo,
    "depsgraph_update_post": _after_update,
}
_PRESENT = {name: handler for name, handler in _HANDLERS.items() if hasattr(bpy.app.handlers, name)}  # 4.2 lacks one


def register() -> None:
    for name, handler in _PRESENT.items():
        getattr(bpy.app.handlers, name).append(handler)
    bpy.app.timers.register(_migrate_all)  # for the file that is open already, which cannot be read while registering


def unregister() -> None:
    if bpy.app.timers.is_registered(_migrate_all):
        bpy.app.timers.unregister(_migrate_all)
    for name, handler in _PRESENT.items():
        getattr(bpy.app.handlers, name).remove(handler)
