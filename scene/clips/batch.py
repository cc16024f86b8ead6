"""A batch: many clips with the present set-up as their defaults, baked and reviewed, then listed all at once."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import bpy

from ...core.errors import UserError
from ...core.review.report import Entry
from ...core.steps import Steps, within
from ...properties.keeping import keep_used_by
from ..animation.remembering import keep_readings_of, remembering
from ..animation.sampling import stand_at_start
from ..review import review
from ..transfer.inputs import missing
from . import finding, results, rows, sources, views
from . import state as states
from .baking import Baker, OnClip, Result, as_single_pose, check_target, is_single_pose, note_result
from .finding import Found
from .proposing import Proposal, propose
from .staleness import Survey
from .state import State


@dataclass(frozen=True)
class _Baked:
    """A clip that waits to be listed."""

    found: Found
    result: Result
    state: State = field(default_factory=dict)
    proposal: Proposal | None = None  # None if it failed before it had its pairs


def batch_steps(
    target: bpy.types.Object,
    scene: bpy.types.Scene,
    files: Sequence[Path] | None = None,
    with_pictures: bool = False,
    on_clip: OnClip | None = None,
) -> Steps[list[Result]]:
    """The clips of `files`, or else those that the target's batch settings name. Stopped early, it leaves nothing."""
    if lacking := missing(target):
        raise UserError(lacking)
    check_target(target)
    opened = rows.open_row(target)
    # A clip that was opened from the list was changed for its own sake.
    is_apart = bool(opened and opened.in_batch and opened.is_picked)
    defaults = rows.defaults_of(target) if is_apart else states.without(states.read(target), states.OF_FRAMES)
    template = "" if is_apart or not opened else opened.name
    done: list[_Baked] = []
    with rows.borrowed(target), remembering():
        baker = Baker(target, scene, True, with_pictures)
        try:
            with closing(_clips(target, scene, files)) as clips:
                for found in clips:
                    work = _clip_steps(
                        target, scene, found, defaults, baker, is_template=bool(template) and found.row == template
                    )
                    done.append((yield from within(work, found.done, found.done + found.share)))
                    if on_clip:
                        on_clip(done[-1].result.entry, found.done + found.share)
        except BaseException:
            bpy.data.batch_remove([baked.result.action for baked in done if baked.result.action])
            raise
        if not done:
            only = target.m2m.delivery.batch_filter.strip()
            raise UserError(f'No clip is named "{only}".' if only else f'No action fits "{target.m2m.source.name}".')
        keep_used_by(target)
        stand_at_start(target, scene)
        states.save(target.m2m.defaults, defaults)
        survey = Survey()
        listed = [_list(target, scene, baked, defaults, template, survey) for baked in done]
    sources.bring_out(target, scene)
    views.refresh_batch_rows(target)
    return listed


def unknown_in_filter(target: bpy.types.Object, done: Sequence[Result]) -> list[str]:
    found = [name for result in done for name in (result.entry.clip, Path(result.entry.file).stem)]
    return finding.unknown_patterns(found, [target.m2m.delivery.batch_filter])


def _clips(target: bpy.types.Object, scene: bpy.types.Scene, files: Sequence[Path] | None) -> finding.Finds:
    delivery = target.m2m.delivery
    if files is None and delivery.batch_input == "FOLDER":
        if not delivery.batch_folder:
            raise UserError("Choose the folder that holds the clips.")
        files = sources.files_in(Path(bpy.path.abspath(delivery.batch_folder)))
    if files is None:
        return finding.in_this_file(target, delivery.batch_filter, may_be_directed=False)
    return finding.in_files(target, files, delivery.batch_filter, scene)


def _clip_steps(
    target: bpy.types.Object, scene: bpy.types.Scene, found: Found, defaults: State, baker: Baker, is_template: bool
) -> Steps[_Baked]:
    entry = Entry(found.title, found.origin.file, error=found.error)
    if found.error:
        return _Baked(found, Result(entry))
    row = target.m2m.clips[found.row] if found.row else None
    state, overrides = (states.load(row), set() if is_template else rows.overrides_of(row)) if row else ({}, set())
    # A source that was imported to direct the clip may have been corrected since.
    is_loaded = bool(row and row.played and row.file_digest == found.origin.digest and "source" in state)
    motion = {} if is_loaded else {"source": found.source, "source_action": found.action}
    state, proposal = rows.inherit(state | motion, overrides, defaults), None
    try:
        states.write(target, state)
        keep_readings_of([target, target.m2m.source])
        if is_single_pose(target, scene):
            result = as_single_pose(entry)
        else:
            proposal = propose(target, defaults.get("source"), overrides, scene)
            state = states.read(target)
            result = yield from baker.steps(entry, proposal)
    except UserError as error:
        result = Result(replace(entry, error=str(error)))
    if found.origin.file and not is_loaded:
        state = states.without(state, list(motion))
        if result.action:
            review.forget_source(result.action)
    return _Baked(found, result, state, proposal)


def _list(
    target: bpy.types.Object, scene: bpy.types.Scene, baked: _Baked, defaults: State, template: str, survey: Survey
) -> Result:
    found, entry, made = baked.found, baked.result.entry, baked.result.action
    start = baked.state or states.without(defaults, ["source"])
    row = target.m2m.clips[found.row] if found.row else rows.add(target, found.title, start, **found.origin.fields)
    row.in_batch, row.error, row.skipped = True, entry.error, entry.skipped
    if made is None and row.action:
        return Result(entry, None, row.name)  # an earlier result is better than none, and its row shows the error too
    kept = states.load(row)
    if baked.state:
        states.save(row, baked.state)
    for name, value in found.origin.fields.items() if found.origin.file else ():
        setattr(row, name, value)
    rows.note_motion(row, baked.state)
    if baked.proposal:
        baked.proposal.note_on(row)
    else:
        row.needs_proposal, row.paired_source = True, defaults.get("source")
    if made is not None:
        results.put_in_place(row, made, row.action if results.is_disposable(row) else None)
        note_result(row, scene, survey)
        keep_readings_of([])
        entry = replace(entry, action=row.action.name)
    if row.name == template:
        states.save(row, kept)  # a batch leaves the set-up as it found it
    return Result(entry, row.action, row.name)
