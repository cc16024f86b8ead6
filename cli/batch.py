"""`motion2motion batch`: many clips onto one character, reviewed, in one file."""

from __future__ import annotations

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import UserError
from ..core.steps import finish
from ..scene.animation.actions import scene_fps
from ..scene.clips.batch import batch_steps, unknown_in_filter
from ..scene.files import import_file
from ..scene.files.exporters.clips import exported_name
from ..scene.files.exporters.presets import PRESETS
from ..scene.files.exporters.root_motion import ROOT_NAME
from ..scene.files.paths import suffix_of
from ..scene.files.scratch import set_scene_fps
from ..scene.review.showing import show_action
from . import batch_setup, data_set, rebuild, reporting, setup
from .output import OUTPUT_SUFFIXES, add_export_arguments, check_output, clips_of_target, frame_rate, write_output

_MOST_JOBS = 256


def _jobs(text: str) -> int:
    if not 1 <= int(text) <= _MOST_JOBS:
        raise argparse.ArgumentTypeError(f"it takes a number from 1 to {_MOST_JOBS}")
    return int(text)


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "batch",
        help="transfer and review many clips",
        description="Transfer every clip to one character, review each, and export those that pass. "
        "With no --source, bake again the clips that are saved in a .blend target. "
        "Exit status 3 means that a clip needs confirming, and 4 that one failed.",
    )
    add = parser.add_argument
    add("--source", type=Path, nargs="+", action="extend", metavar="PATH", help="files or folders")
    add("--only", metavar="NAMES", help='take only these clips: "Walk*, Run"')
    setup.add_source_robot_argument(parser)
    setup.add_target_arguments(parser)
    add("--names", metavar="PATTERN", help="how results are named; by default {target}_{clip}")
    add("--fps", type=frame_rate, help="the results' frame rate; by default the target file's, or 30 for a robot")
    add(
        "--output",
        type=Path,
        metavar="FILE",
        help="one GLB, FBX or .blend file, or a file for each clip: out/{clip}.csv",
    )
    add("--jobs", type=_jobs, default=1, metavar="N", help="how many processes share the files")
    add("--resume", action="store_true", help="leave out the files that an earlier run has finished")
    add_export_arguments(parser)
    reporting.add_arguments(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if not options.source:
        if options.jobs > 1 or options.resume or options.source_robot:
            raise UserError("--jobs, --resume and --source-robot need --source.")
        return rebuild.run(options)
    if data_set.is_asked_for(options):
        return data_set.run(options)
    inputs = [*options.source, options.target, options.pairs, options.source_robot, *options.example]
    if options.output:
        check_output(options, inputs)
    files, among_clips = batch_setup.clip_files(options)
    output = options.output and suffix_of(options.output, OUTPUT_SUFFIXES)
    reporting.check_reports(options, [*inputs, *files, options.output])
    if output == ".bvh" and len(files) > 1 and not options.only:
        raise UserError("A BVH file holds one clip, so write the batch to GLB, FBX or .blend.")
    target, scene = batch_setup.open_target(options), bpy.context.scene
    target_fps = scene_fps(scene)
    target_clips = clips_of_target(target, options)
    doubtful = (
        _doubtful_clips(options, target, {exported_name(clip.name) for clip in target_clips}) if among_clips else set()
    )
    setup.set_examples(target, options, target_fps, any_clip=True)
    if options.fps:
        set_scene_fps(scene, options.fps)
    reference = batch_setup.set_source(target, files, options)
    results = finish(batch_steps(target, scene, files, bool(options.report), reporting.print_entry))
    in_the_way = bpy.data.actions if output != ".blend" else reference.actions.values() if reference else ()
    results = batch_setup.with_their_names(target, results, set(in_the_way))
    results = [replace(result, entry=reporting.decide(result.entry, result.action, options)) for result in results]
    setup.warn_of_pairs(target, any_clip=True)
    reporting.warn_of_unknown(unknown_in_filter(target, results))
    # A .blend file is where the others are looked at and mended, so it holds them all.
    written = [r for r in results if output and r.action and (r.entry.accepted or output == ".blend")]
    status = 0
    try:
        if written and not doubtful <= {exported_name(result.entry.action) for result in results}:
            raise _is_a_clip(options.output)
        if written:
            show_action(target, written[0].action, scene)
            status = write_output(target, [result.action for result in written], target_fps, options, target_clips)
        elif output:
            print(f'motion2motion: no clip was accepted, so "{options.output.name}" was not written.', file=sys.stderr)
    except UserError:
        written = []
        raise
    finally:
        keys = {result.row for result in written}
        entries = [replace(result.entry, exported=result.row in keys) for result in results]
        judged = reporting.conclude(target.name, entries, options)
    return status or judged


def _is_a_clip(output: Path) -> UserError:
    return UserError(f'The output "{output}" is also an input, as a clip in a source folder, so choose another name.')


def _doubtful_clips(options: argparse.Namespace, target: bpy.types.Object, target_clips: set[str]) -> set[str]:
    """Refuse an output in a source folder, unless an earlier run wrote it: the target, with clips named as results.

    Names such as "{clip}" fit any clip. Those clips are returned, and may only be replaced by results of their names.
    """
    output, suffix = options.output, PRESETS[options.preset.upper()].loop_suffix
    if output.stat().st_size == 0:
        return set()
    try:
        file = import_file(output, bpy.context.scene, retime=False)
    except UserError as error:
        raise _is_a_clip(output) from error
    names = {name.removesuffix(suffix) for name in file.actions} - target_clips
    # An engine preset may have added a root.
    is_target = all(bone.name in target.data.bones or bone.name.startswith(ROOT_NAME) for bone in file.rig.data.bones)
    file.remove()
    pattern = target.m2m.delivery.name_pattern.replace("|", "_")
    fixed = [part.replace("{target}", exported_name(target.name)) for part in re.split("{clip}|{file}", pattern)]
    if not (is_target and names and all(re.match(".*".join(map(re.escape, fixed)), name) for name in names)):
        raise _is_a_clip(output)
    return set() if any(map(str.isalnum, "".join(fixed))) else names
