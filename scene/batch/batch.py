"""One set-up over many clips: bake and review each, then put all the results in place at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import bpy

from ...core.anatomy.anatomy import Anatomy
from ...core.errors import UserError
from ...core.pairing.formats import NamedPair
from ...core.review.report import Entry
from ...core.steps import Steps, within
from ...properties.keeping import keep_used_by
from .. import preview
from ..animation.actions import assign
from ..animation.footfalls import with_footfalls
from ..preview import check_editable
from ..review import review, verdicts
from ..setup.pairs import pairs_to_add, remove_items, target_body
from ..transfer.bake import bake_steps
from ..transfer.transfer import Transfer, missing
from .clips import Job, jobs_of, unknown_patterns
from .rows import FIELD, Result, free_name, is_replaceable, names_digest, result_name, row_keys

_FIELDS = ("clip", "target", "file")
_BAKING_SHARE = 0.8  # of a clip's progress


def batch_steps(
    target: bpy.types.Object,
    scene: bpy.types.Scene,
    files: Sequence[Path] | None = None,
    with_pictures: bool = False,
    on_clip: Callable[[Entry, float], None] | None = None,
) -> Steps[list[Result]]:
    """Stopped early, it leaves nothing behind. `on_clip` is told of each clip, and of the share that is done."""
    _check(target)
    results: list[Result] = []
    try:
        with preview.paused(), _whole_clips(target), closing(jobs_of(target, scene, files)) as jobs:
            subject = yield from within(review.subject_steps(target, scene), 0, 0)
            transfer, body = Transfer(), target_body(target, scene) if target.m2m.delivery.add_pairs else None
            for job in jobs:
                work = _clip_steps(target, scene, job, transfer, subject, body, with_pictures)
                result = yield from within(work, job.done, job.done + job.share)
                results.append(replace(result, origin=job.origin))
                if on_clip:
                    on_clip(result.entry, job.done + job.share)
    except BaseException:
        bpy.data.batch_remove([result.action for result in results if result.action])
        raise
    if not results:
        only = target.m2m.delivery.batch_filter.strip()
        raise UserError(f'No clip is named "{only}".' if only else f'No action fits "{target.m2m.source.name}".')
    keep_used_by(target)
    keys = row_keys(target, results)
    with preview.paused():
        return [_put_in_place(target, replace(result, key=key)) for result, key in zip(results, keys, strict=True)]


def unknown_in_filter(target: bpy.types.Object, results: Sequence[Result]) -> list[str]:
    found = [name for result in results for name in (result.entry.clip, Path(result.entry.file).stem)]
    return unknown_patterns(found, [target.m2m.delivery.batch_filter])


def _check(target: bpy.types.Object) -> None:
    """What would spoil every clip is said once, before any work."""
    if lacking := missing(target):
        raise UserError(lacking)
    check_editable(target)
    if target.animation_data and target.animation_data.use_tweak_mode:
        raise UserError(f'"{target.name}" is in NLA tweak mode. Leave it with Tab first.')
    pattern = target.m2m.delivery.name_pattern
    fields = FIELD.findall(pattern)
    if unknown := [field for field in fields if field not in _FIELDS]:
        raise UserError(f'The names "{pattern}" use {{{unknown[0]}}}, which is not {{clip}}, {{target}} or {{file}}.')
    if "clip" not in fields and "file" not in fields:
        raise UserError(f'The names "{pattern}" need {{clip}} or {{file}}, to tell the results apart.')


@contextmanager
def _whole_clips(target: bpy.types.Object) -> Iterator[None]:
    """The bake's frame range was chosen for one clip."""
    delivery = target.m2m.delivery
    had_range, delivery.use_range = delivery.use_range, False
    try:
        yield
    finally:
        delivery.use_range = had_range


def _clip_steps(
    target: bpy.types.Object,
    scene: bpy.types.Scene,
    job: Job,
    transfer: Transfer,
    subject: review.Subject,
    body: Anatomy | None,
    with_pictures: bool,
) -> Steps[Result]:
    """With the target's `body`, the clip gets the further pairs that it needs."""
    entry = Entry(job.name, job.file, error=job.error, pairs=_names(job.pairs), carried=job.carried)
    if job.error:
        return Result(entry)
    made = None
    try:
        if len(review.frames_of(job.source, job.action, scene)) < 2:
            return Result(replace(entry, error="It is a single pose.", skipped=True))
        if body is not None:
            added = pairs_to_add(target, body, job.source, job.action, job.pairs, scene)
            job = replace(job, pairs=job.pairs + added)
            entry = replace(entry, pairs=_names(job.pairs), added=len(added))
        transfer.forget(source=True)  # the next file may use the same names for another skeleton
        baking = bake_steps(
            target,
            scene,
            ".m2m batch",
            assign=False,
            source=job.source,
            source_action=job.action,
            source_fps=job.fps,
            pairs=job.pairs,
            transfer=transfer,
        )
        made = yield from within(baking, 0, _BAKING_SHARE)
        source = replace(review.source_for(target, made, scene, job.source, job.action), pairs=job.pairs, lost=job.lost)
        judged = yield from within(review.review_steps(target, made, scene, subject, source), _BAKING_SHARE, 1)
        if job.file:
            review.forget_source(made)
        entry = with_footfalls(judged.fill(entry, with_pictures), made)
    except BaseException as error:
        if made is not None:
            bpy.data.actions.remove(made)
        if not isinstance(error, UserError):
            raise
        return Result(replace(entry, error=str(error)))
    return Result(entry, made)


def _names(pairs: Sequence[NamedPair]) -> tuple[tuple[str, str], ...]:
    return tuple((pair.source, pair.target) for pair in pairs)


def _put_in_place(target: bpy.types.Object, result: Result) -> Result:
    delivery, entry, action = target.m2m.delivery, result.entry, result.action
    row = delivery.clips.get(result.key) or delivery.clips.add()
    row.name, row.label, row.file, row.error = result.key, entry.clip, entry.file, entry.error
    row.skipped = entry.skipped
    row.mapping = "\n".join(f"{source} → {bone}" for source, bone in entry.pairs if entry.carried or entry.added)
    if action is None:
        if row.action is None:
            row.origin = result.origin.place
        return result  # an earlier result is better than none, and its row now shows the error too
    row.origin, row.file_digest = result.origin.place, result.origin.digest
    earlier, digest = row.action, action.m2m_review.digest
    if earlier is not None and is_replaceable(target, row):
        if digest == row.digest and verdicts.findings_of(earlier) == verdicts.findings_of(action):
            action.m2m_review.confirmed = earlier.m2m_review.confirmed
            action.m2m_review.forced = earlier.m2m_review.forced
        _take_over(earlier, action)
    action.name = free_name(result_name(target, row))
    row.action, row.digest, row.names_digest = action, digest, names_digest(action)
    if delivery.keep == "NLA":
        _put_on_track(target, action)
    return replace(result, entry=replace(entry, action=action.name))


def _take_over(earlier: bpy.types.Action, action: bpy.types.Action) -> None:
    """Whatever played the earlier result plays the new one."""
    players = [rig for rig in bpy.data.objects if rig.animation_data and rig.animation_data.action == earlier]
    spans = {tuple(item.frame_range) for item in (earlier, action)}
    strips = [strip for rig in bpy.data.objects for _, strip in _strips_of(rig, earlier)]
    whole = [strip for strip in strips if (strip.action_frame_start, strip.action_frame_end) in spans]
    earlier.user_remap(action)
    for rig in players:
        if not rig.animation_data.use_tweak_mode:
            assign(rig, action)
    for strip in whole:
        strip.action_frame_start, strip.action_frame_end = action.frame_range
    bpy.data.actions.remove(earlier)


def _strips_of(rig: bpy.types.Object, action: bpy.types.Action) -> list[tuple[bpy.types.NlaTrack, bpy.types.NlaStrip]]:
    tracks = rig.animation_data.nla_tracks if rig.animation_data else ()
    return [(track, strip) for track in tracks for strip in track.strips if strip.action == action]


def _put_on_track(target: bpy.types.Object, action: bpy.types.Action) -> None:
    if not _strips_of(target, action):
        track = (target.animation_data or target.animation_data_create()).nla_tracks.new()
        track.name, track.mute = action.name, True
        track.strips.new(action.name, round(action.frame_range[0]), action)


def forget_clips(target: bpy.types.Object, rows: Sequence[int]) -> None:
    """Take rows off the list. Their results go too, unless they were touched or are in use."""
    delivery = target.m2m.delivery
    keep_used_by(target)
    chosen = [delivery.clips[row] for row in rows]
    doomed = {row.action for row in chosen if row.action is not None and is_replaceable(target, row)}
    remove_items(delivery.clips, rows)
    for action in doomed:
        for track, _ in _strips_of(target, action):
            if track.mute and len(track.strips) == 1:
                target.animation_data.nla_tracks.remove(track)
        with preview.paused():
            data = target.animation_data
            if data and data.action == action and not data.use_tweak_mode:
                data.action = None
        if action.users == action.use_fake_user:
            bpy.data.actions.remove(action)
    if delivery.active_clip >= len(delivery.clips):
        delivery.active_clip = max(0, len(delivery.clips) - 1)
