"""Adding rows to the list, taking them off, and passing settings between a clip and the character's defaults."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path

import bpy

from ...core.errors import UserError
from ...core.steps import Steps
from ...properties.keeping import keep_used_by
from .. import preview
from ..files import Imported
from ..setup.directing import delete_if_unused
from ..setup.examples import moves
from ..setup.pairs import remove_items
from . import finding, results, rows, sharing, sources, switching, views
from . import state as states
from .finding import Found


def add_steps(
    target: bpy.types.Object, scene: bpy.types.Scene, paths: Sequence[Path] | None, only: str = ""
) -> Steps[tuple[list[str], list[str]]]:
    """Rows for the clips of these files, or else for the source's actions. Stopped early, it leaves nothing behind.

    Returns the new rows' names, and a sentence for each file that could not be read.
    """
    preview.check_editable(target)
    kept: list[Imported] = []
    clips: list[Found] = []
    with preview.paused():
        finds = (
            finding.in_this_file(target, only) if paths is None else finding.in_files(target, paths, only, scene, kept)
        )
        try:
            with closing(finds):
                for found in finds:
                    if found.error or found.row or moves(found.action, found.source):
                        clips.append(found)
                    yield found.done + found.share
        except BaseException:
            for file in kept:
                file.remove()
            raise
        if not (good := [found for found in clips if not found.error]):
            for file in kept:
                file.remove()
            raise UserError(
                clips[0].error if clips else f'No clip is named "{only}".' if only else "There is no clip to add."
            )
        if len(target.m2m.clips) + len(good) > sources.MAX_FILES:
            raise UserError(f"A character can have {sources.MAX_FILES:,} clips.")
        switching.keep_draft(target, only_if_directed=True)
        rows.fix_defaults(target, states.read(target))
        added = [name for found in good if (name := _add(target, found))]
        for file in kept:
            sources.shelve(file, target, scene)
    views.refresh_batch_rows(target)
    return added, [found.error for found in clips if found.error]


def _add(target: bpy.types.Object, found: Found) -> str:
    """A clip that has a row already only tells it where its file is now."""
    if found.row and found.origin.file:
        target.m2m.clips[found.row].origin, target.m2m.clips[found.row].relative_path = found.origin.place, ""
    if found.row or rows.find(target, found.source, found.action):
        return ""
    fields = found.origin.fields | {"in_batch": True, "is_picked": True}
    return str(switching.add_inheriting(target, found.source, found.action, found.title, **fields).name)


def remove(target: bpy.types.Object, names: Collection[str], scene: bpy.types.Scene) -> None:
    """Take rows off the list. What was made for them alone goes too, unless it was touched or is in use."""
    setup, opened = target.m2m, getattr(rows.open_row(target), "name", None)
    chosen = [index for index, row in enumerate(setup.clips) if row.name in names]
    keep_used_by(target)
    gone = [rows.state_of(setup.clips[index]) for index in chosen]
    disposable = {setup.clips[index].action for index in chosen if results.is_disposable(setup.clips[index])}
    with preview.paused():
        rows.fix_defaults(target, states.read(target))
        remove_items(setup.clips, chosen)
        rows.mark_open(target, None if opened in names else opened)
        if opened in names and setup.clips:
            switching.enter(target, setup.clips[min(chosen[0], len(setup.clips) - 1)], scene)
        elif opened in names:
            states.write(target, rows.defaults_of(target))
        views.refresh_batch_rows(target)
        if target.m2m_export.clips:
            views.refresh_export_list(target)
        for action in disposable:
            results.delete_if_unused(target, action)
        for marker in {pin["object"] for state in gone for pin in state.get("pins", ()) if "object" in pin}:
            delete_if_unused(marker)
        sources.bring_out(target, scene)
        sharing.mark_corrections(target)
    preview.refresh(target)


def move(target: bpy.types.Object, step: int) -> None:
    """The open row, up or down."""
    setup, row = target.m2m, rows.open_row(target)
    if row is None or not 0 <= (index := setup.clips.find(name := row.name)) + step < len(setup.clips):
        return
    try:
        setup.clips.move(index, index + step)
    except TypeError:
        raise UserError("That row comes from a linked file, and can only be moved there.") from None
    rows.mark_open(target, name)
    views.follow_row_edit(target)


def overridden(target: bpy.types.Object) -> list[str]:
    """The fields in which the open clip differs from the defaults, by the animator's choice."""
    row, state = rows.open_row(target), states.read(target)
    if row is None or row.is_fixed or not target.m2m.defaults.stored:
        return []
    edited = rows.overrides_of(row) | rows.differences(state, states.load(row))
    proposed = set(rows.PROPOSED) - edited
    return sorted(rows.differences(state, rows.defaults_of(target)) - proposed - set(states.OF_MOTION))


def make_default(target: bpy.types.Object, fields: Collection[str]) -> None:
    """Give the character these fields of the open clip."""
    state, names = states.read(target), [*fields, *(f"proposed_{name}" for name in fields)]
    names += ["source"] * ("pairs" in fields)  # the rig that they are written for
    defaults = states.without(rows.defaults_of(target), names, ["source_fps"] * ("source" in names))
    rows.make_defaults(target, defaults | {name: state[name] for name in names if name in state})
    rows.store(rows.settle(target), state)


def use_default(target: bpy.types.Object, fields: Collection[str], scene: bpy.types.Scene) -> None:
    """Give the open clip these fields of the character."""
    row, state, defaults = rows.settle(target), states.read(target), rows.defaults_of(target)
    with preview.paused():
        rows.store(row, state)
        kept = (rows.differences(state, defaults) - set(rows.PROPOSED) | rows.overrides_of(row)) - set(fields)
        rows.follow_defaults(row, state, kept, defaults, set(fields))
        rows.mark_open(target, None)
        switching.enter(target, row, scene)
