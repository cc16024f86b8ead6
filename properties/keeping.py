"""No pointer of the add-on's is all that keeps the user's data in the file.

Blender counts a pointer as a user, and tells nobody when a row is removed or what a field held before. So data gets
its fake user while it is still pointed at.
"""

from __future__ import annotations

import bpy
from bpy.app.handlers import persistent

# Opening and appending set pointers without calling their updates. Blender 4.2 has no handler for appending.
_EVENTS = [name for name in ("load_post", "blend_import_post", "save_pre") if hasattr(bpy.app.handlers, name)]


def keep(block: bpy.types.ID | None) -> None:
    """Give it a fake user. Not an object in a collection, which could then never be deleted."""
    if block is None or block.library or block.use_fake_user:
        return
    if not (isinstance(block, bpy.types.Object) and block.users_collection):
        block.use_fake_user = True


def keep_used_by(rig: bpy.types.Object) -> None:
    """`held_action` is left out: it stands in for the rig's own use of the action, which the preview gives back."""
    setup = rig.m2m
    listed = [row.action for row in (*setup.examples, *setup.delivery.clips)] + [row.example for row in setup.ranges]
    listed += [row.action for row in setup.clips]
    for block in (setup.source, setup.source_action, setup.corrections, setup.start_pose, setup.end_pose, *listed):
        keep(block)


@persistent
def _keep_all(*_: object) -> None:
    for scene in bpy.data.scenes:
        if scene.is_property_set("m2m"):
            keep(scene.m2m.target)
    for rig in bpy.data.objects:
        if rig.type == "ARMATURE" and rig.is_property_set("m2m"):
            keep_used_by(rig)
        for row in rig.m2m_export.clips if rig.is_property_set("m2m_export") else ():
            keep(row.action)


def register() -> None:
    for name in _EVENTS:
        getattr(bpy.app.handlers, name).append(_keep_all)
    bpy.app.timers.register(_keep_all)  # for the file that is open already, which cannot be read while registering


def unregister() -> None:
    if bpy.app.timers.is_registered(_keep_all):
        bpy.app.timers.unregister(_keep_all)
    for name in _EVENTS:
        getattr(bpy.app.handlers, name).remove(_keep_all)
