"""The batch's rows and the export list, which show the list of clips in the forms that scripts know."""

from __future__ import annotations

import bpy

from ...core.motion.looping import named_as_loop
from ..animation.bake_record import is_bake, record_of
from ..review.verdicts import bakes_of
from ..setup.examples import fitting_actions
from . import rows
from . import state as states
from .rows import Row


def refresh_batch_rows(target: bpy.types.Object) -> None:
    shown, listed = target.m2m.delivery.clips, [row for row in target.m2m.clips if row.in_batch]
    with states.writing():
        states.fill(shown, [_as_batch_row(row) for row in listed])
    for item, row in zip(shown, listed, strict=False):
        item.name = row.name


def _as_batch_row(row: Row) -> states.State:
    pairs = (states.stored_value(row, "pairs") or ()) if row.carried or row.added else ()
    mapping = "\n".join(f"{pair.get('source_bone', '')} → {pair.get('target_bone', '')}" for pair in pairs)
    shared = {name: getattr(row, name) for name in ("action", "file", "error", "skipped")}
    return shared | {"label": row.title, "mapping": mapping}


def refresh_export_list(target: bpy.types.Object) -> None:
    """Not after a script's own bake or batch, since that script may go on to fill the list itself."""
    listed = [
        {"action": row.action, "use": row.use, "label": row.label or row.name, "loop": _loop_setting(row)}
        for row in target.m2m.clips
        if row.action
    ]
    with states.writing():
        states.fill(target.m2m_export.clips, listed)


def follow_row_edit(target: bpy.types.Object) -> None:
    if not states.is_writing():
        refresh_batch_rows(target)
        refresh_export_list(target)


def follow_export_edit(item: bpy.types.PropertyGroup) -> None:
    """What a script says of an item holds for its clip."""
    if states.is_writing() or item.action is None:
        return
    row = next((row for row in item.id_data.m2m.clips if row.action == item.action), None)
    row = row or add_fixed(item.id_data, item.action)
    with states.writing():
        row.use, row.label, row.export_loop = item.use, item.label or item.action.name, item.loop


def add_fixed(target: bpy.types.Object, action: bpy.types.Action, use: bool = True) -> Row:
    """A row for an action that is exported as it is, such as the character's own idle."""
    return rows.add(target, action.name.split("|")[-1], {}, action=action, is_fixed=True, use=use)


def list_other_actions(target: bpy.types.Object) -> int:
    """Add the bakes that no row has, ticked, and the character's own actions, not ticked. Returns how many."""
    listed, before = {row.action for row in target.m2m.clips}, len(target.m2m.clips)
    for actions, use in ((bakes_of(target), True), (fitting_actions(target), False)):
        for action in (action for action in actions if action not in listed):
            add_fixed(target, action, use)
    refresh_export_list(target)
    return len(target.m2m.clips) - before


def _loop_setting(row: Row) -> str:
    return str(row.export_loop if row.export_loop != "AUTO" or row.is_fixed else rows.value_of(row, "loop") or "AUTO")


def loops(row: Row) -> bool:
    """The row's flag. Until it is set it is what the bake found, or before that what the name says."""
    if (setting := _loop_setting(row)) != "AUTO":
        return setting == "ON"
    if row.action and is_bake(row.action):
        return bool(record_of(row.action).loop)
    return bool(named_as_loop(row.title))


def set_loops(row: Row, is_loop: bool) -> None:
    setting = "ON" if is_loop else "OFF"
    row.export_loop = setting if row.is_fixed else "AUTO"
    if row.is_open and not row.is_fixed:
        row.id_data.m2m.loop = setting
    elif not row.is_fixed:
        rows.store(row, states.load(row) | {"loop": setting})
    refresh_export_list(row.id_data)
