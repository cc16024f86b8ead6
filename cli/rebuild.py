"""`motion2motion batch` with no source: the clips that are saved in a .blend file, each with its own direction."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace

import bpy

from ..core.errors import UserError
from ..core.steps import finish
from ..scene.animation.actions import scene_fps
from ..scene.clips import rows, sources, switching
from ..scene.clips import state as states
from ..scene.clips.baking import bake_all_steps
from ..scene.clips.finding import is_wanted, unknown_patterns
from ..scene.files.blend import save_blend
from ..scene.files.export_list import ticked_clips
from ..scene.files.paths import is_among
from ..scene.review.verdicts import held_back
from . import reporting, settings, setup
from .output import check_output, check_robot, clips_of_target, export_clips, report_export

_FOR_NEW_CLIPS = ("pairs", "example", "example_action", "no_examples", "fps")


def run(options: argparse.Namespace) -> int:
    if options.target is None or options.target.suffix.lower() != ".blend":
        raise UserError("Give the clips with --source, or a .blend file that has a list of clips with --target.")
    if given := [name for name in _FOR_NEW_CLIPS if getattr(options, name)]:
        raise UserError(f"--{given[0].replace('_', '-')} needs --source, since a saved clip has its own set-up.")
    if options.output:
        check_output(options, [options.target])
    target, scene = setup.open_target_file(options.target, options.target_armature, []).rig, bpy.context.scene
    files = [sources.path_of(row) for row in target.m2m.clips if row.file]
    if options.output and is_among(options.output, files):
        raise UserError(f'The output "{options.output}" is also an input, so choose another name.')
    reporting.check_reports(options, [options.target, options.output, *files])
    only, extra = options.only or "", clips_of_target(target, options)
    check_robot(target, options)
    _apply_flags(target, options)
    if not (names := [row.name for row in target.m2m.clips if is_wanted(only, row.name)]):
        raise UserError(f'No clip is named "{only}".' if only else f'"{options.target.name}" has no list of clips.')

    baking = bake_all_steps(target, scene, lambda row: row.name in names, bool(options.report), reporting.print_entry)
    results = [
        replace(result, entry=reporting.decide(result.entry, result.action, options)) for result in finish(baking)
    ]
    reporting.warn_of_unknown(unknown_patterns(names, [only]))
    written: set[bpy.types.Action] = set()
    status = 0
    try:
        if options.output and options.output.suffix.lower() == ".blend":
            save_blend(options.output)
            print(f'Wrote "{options.output.name}".')
            written = {result.action for result in results}
        elif options.output:
            chosen = {row.action for row in target.m2m.clips if row.name in names and not row.error}
            clips = [clip for clip in ticked_clips(target) if clip.action in chosen and not held_back(clip.action)]
            clips += [replace(clip, fps=clip.fps or scene_fps(scene)) for clip in extra if clip.action not in chosen]
            if clips:
                status = report_export(export_clips(target, clips, options.output, options, files))
                written = {clip.action for clip in clips}
            else:
                print(
                    f'motion2motion: no clip was accepted, so "{options.output.name}" was not written.', file=sys.stderr
                )
    finally:
        entries = [replace(result.entry, exported=result.action in written - {None}) for result in results]
        judged = reporting.conclude(target.name, entries, options)
    return status or judged


def _apply_flags(target: bpy.types.Object, options: argparse.Namespace) -> None:
    """A setting that is given holds for every clip."""
    target.m2m.preview = False
    if options.names is not None:
        target.m2m.delivery.name_pattern = options.names
    switching.keep_draft(target)
    with rows.borrowed(target):
        for row in [row for row in target.m2m.clips if not row.is_fixed and options.set]:
            states.write(target, states.load(row))
            for assignment in options.set:
                settings.apply(target, assignment)
            rows.store(row, states.read(target))
