"""Keeping a set-up on a library override.

Blender 5 compares a property group with the linked object's only if that has the group too. Otherwise it notes the
whole group as replaced, cannot apply that, and every value in it is gone on the next load.
"""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import bpy
from bpy.app.handlers import persistent

_GROUPS = ("m2m", "m2m.delivery", "m2m.defaults", "m2m_body")


def _mend(blocks: Iterable[bpy.types.ID]) -> None:
    for rig in blocks:
        override = rig.override_library
        if override is None or not isinstance(rig, bpy.types.Object) or rig.type != "ARMATURE" or rig.library:
            continue
        for group in _GROUPS:
            attrgetter(group)(override.reference)  # reading makes the groups, in memory only
        if whole := [item for item in override.properties if item.rna_path in _GROUPS]:
            for item in whole:
                override.properties.remove(item)
            override.operations_update()


@persistent
def _mend_all(*_: Any) -> None:
    _mend(bpy.data.objects)


@persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """A library can be reloaded at any time."""
    if bpy.data.libraries:
        _mend([update.id.original for update in depsgraph.updates])


_HANDLERS = {"load_post": _mend_all, "save_pre": _mend_all, "depsgraph_update_post": _after_update}


def register() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).append(handler)


def unregister() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).remove(handler)
