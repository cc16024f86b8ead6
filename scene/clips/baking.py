"""Bake All: each clip that is out of date, with its own set-up, into its own action."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import bpy

from ...core.errors import UserError, within_memory
from ...core.review.report import Entry
from ...core.steps import Steps, within
from ..animation.actions import scene_fps
from ..animation.bake_record import deleted_poses
from ..animation.footfalls import with_footfalls
from ..animation.remembering import keep_readings_of, remembering
from ..animation.sampling import stand_at_start
from ..preview import check_editable
from ..review import review, verdicts
from ..transfer.bake import bake_steps
from ..transfer.inputs import Inputs, missing, pairs_of
from ..transfer.transfer import Transfer
from . import results, rows, sharing, sources, switching, views
from . import state as states
from .proposing import Proposal, propose_for_open
from .rows import Row
from .staleness import Survey, shown

OnClip = Callable[[Entry, float], None]  # is told of each clip, and of the share that is done
_BAKING_SHARE = 0.8  # of a clip's progress


@dataclass(frozen=True)
class Result:
    entry: Entry
    action: bpy.types.Action | None = None
    row: str = ""  # its name


class Baker:
    """Bakes and reviews one clip after another, inside `remembering`, so that each rig is read once."""

    def __init__(self, target: bpy.types.Object, scene: bpy.types.Scene, reviews: bool, with_pictures: bool) -> None:
        self._target, self._scene, self._reviews, self._with_pictures = target, scene, reviews, with_pictures
        self._transfer = Transfer(Inputs.of(target))

    def steps(self, entry: Entry, proposal: Proposal) -> Steps[Result]:
        """The clip whose set-up `target.m2m` holds. What is wrong with it goes into the entry."""
        target, made = self._target, None
        pairs = tuple((pair.source, pair.target) for pair in pairs_of(target))
        entry = replace(entry, pairs=pairs, carried=proposal.carried, added=proposal.added)
        try:
            if lacking := missing(target):
                raise UserError(lacking)
            baking = bake_steps(target, self._scene, ".m2m clip", assign=False, transfer=self._transfer)
            with within_memory(entry.clip):
                made = yield from within(baking, 0, _BAKING_SHARE)
                if self._reviews:
                    entry = yield from within(self.review_steps(entry, made, proposal), _BAKING_SHARE, 1)
        except BaseException as error:
            if made is not None:
                bpy.data.actions.remove(made)
            if not isinstance(error, UserError):
                raise
            return Result(replace(entry, error=str(error)))
        return Result(entry, made)

    def review_steps(self, entry: Entry, action: bpy.types.Action, proposal: Proposal) -> Steps[Entry]:
        target, scene, setup = self._target, self._scene, self._target.m2m
        source = replace(
            review.source_for(target, action, scene, setup.source, setup.source_action), lost=proposal.lost
        )
        judged = yield from review.review_steps(target, action, scene, source=source)
        return with_footfalls(judged.fill(entry, self._with_pictures), action)


def is_single_pose(target: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    source = target.m2m.source
    return source is not None and len(review.frames_of(source, target.m2m.source_action, scene)) < 2


def as_single_pose(entry: Entry) -> Result:
    return Result(replace(entry, error="It is a single pose.", skipped=True))


def check_target(target: bpy.types.Object) -> None:
    """What would spoil every clip is said once, before any work."""
    check_editable(target)
    if target.animation_data and target.animation_data.use_tweak_mode:
        raise UserError(f'"{target.name}" is in NLA tweak mode. Leave it with Tab first.')
    results.check_names(target.m2m.delivery.name_pattern)


def check_source(row: Row) -> None:
    if sources.is_lost(row):
        raise UserError(f'The action of the clip "{row.name}" was deleted. Choose another.')


def _check_joins(row: Row, earlier: bpy.types.Action | None) -> None:
    for name in deleted_poses(earlier):
        if rows.value_of(row, name) is None:
            pose = name.replace("_", " ").title()
            raise UserError(f"Its {pose} was deleted, so its result is kept. Choose another, or press Update Bake.")


def note_result(row: Row, scene: bpy.types.Scene, survey: Survey) -> None:
    """The row's action has just been baked from its stored set-up."""
    for reader in (survey, shown):
        reader.forget(row.action.session_uid)
    row.baked_from, row.error, row.skipped = survey.of_row(row, states.load(row), scene), "", False


def list_bake(target: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene) -> None:
    """Make a bake of the present set-up the open clip's result."""
    row, state = rows.settle(target), states.read(target)
    if row.action != action:
        results.replace_result(row, action)
        row.names_digest = ""
    rows.store(row, state)
    rows.note_motion(row, state)
    row.needs_proposal = False
    note_result(row, scene, Survey())
    views.refresh_batch_rows(target)


def bake_all_steps(
    target: bpy.types.Object,
    scene: bpy.types.Scene,
    wanted: Callable[[Row], bool] | None = None,
    with_pictures: bool = False,
    on_clip: OnClip | None = None,
) -> Steps[list[Result]]:
    """The stale clips, or else the `wanted` ones with a review each. Stopped early, it keeps those that are done."""
    check_target(target)
    switching.keep_draft(target)
    if not (names := [row.name for row in _in_order(target)]):
        raise UserError(missing(target) or "There is no clip to bake.")
    survey, done = Survey(), []
    try:
        with rows.borrowed(target), remembering():
            baker = Baker(target, scene, bool(wanted) or target.m2m.delivery.review_after_bake, with_pictures)
            of_elders = sharing.results_of_elders(target)
            for number, name in enumerate(names):
                row = target.m2m.clips[name]
                row.in_batch = row.is_picked = True
                if wanted(row) if wanted else survey.is_stale(row, scene, of_elders):
                    work = _row_steps(row, scene, baker, survey, of_elders)
                    done.append((yield from within(work, number / len(names), (number + 1) / len(names))))
                    if on_clip:
                        on_clip(done[-1].entry, (number + 1) / len(names))
                yield (number + 1) / len(names)
    finally:
        sources.bring_out(target, scene)
        views.refresh_batch_rows(target)
        views.refresh_export_list(target)
    return done


def _in_order(target: bpy.types.Object) -> list[Row]:
    """A clip comes after those whose results give its start and end poses."""
    listed = [row for row in target.m2m.clips if not row.is_fixed]
    by_result, seen, ordered = {row.action: row for row in listed if row.action}, set(), []

    def visit(row: Row | None) -> None:
        if row is not None and row.name not in seen:
            seen.add(row.name)
            for field in ("start_pose", "end_pose"):
                visit(by_result.get(rows.value_of(row, field)))
            ordered.append(row)

    for row in listed:
        visit(row)
    return ordered


def _row_steps(
    row: Row, scene: bpy.types.Scene, baker: Baker, survey: Survey, of_elders: set[bpy.types.Action]
) -> Steps[Result]:
    target, entry, earlier = row.id_data, Entry(row.name, row.file), results.result_of(row, of_elders)
    try:
        if earlier and results.is_edited(earlier):
            if survey.is_stale(row, scene, of_elders):
                raise UserError(
                    f'"{earlier.name}" was edited by hand, so it is kept. Update Bake can discard the edits.'
                )
            return Result(entry_of(row, scene), earlier, row.name)
        sources.load(row, scene, anew=sources.has_changed(row))
        check_source(row)
        _check_joins(row, earlier)
        states.write(target, states.load(row))
        keep_readings_of([target, target.m2m.source])
        if is_single_pose(target, scene):
            result = as_single_pose(entry)
        else:
            if row.needs_proposal:
                propose_for_open(target, row, scene)
            result = yield from baker.steps(entry, Proposal.of(row))
    except UserError as error:
        result = Result(replace(entry, error=str(error)))
    if result.action is None:
        row.error, row.skipped = result.entry.error, result.entry.skipped
        return replace(result, row=row.name)
    stand_at_start(target, scene)
    results.put_in_place(row, result.action, earlier)
    note_result(row, scene, survey)
    return Result(replace(result.entry, action=row.action.name), row.action, row.name)


def entry_of(row: Row, scene: bpy.types.Scene) -> Entry:
    """A clip that was not baked just now, with its last review."""
    entry = Entry(row.name, row.file, error=row.error, skipped=row.skipped, carried=row.carried, added=row.added)
    if (action := row.action) is None:
        return entry
    pairs = tuple(
        (pair.get("source_bone", ""), pair.get("target_bone", "")) for pair in rows.state_of(row).get("pairs", ())
    )
    entry = replace(entry, action=action.name, findings=tuple(verdicts.findings_of(action)), pairs=pairs)
    first, last = map(round, action.frame_range)
    return with_footfalls(replace(entry, frames=(first, last), fps=round(scene_fps(scene), 3)), action)
