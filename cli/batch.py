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
from ..scene.clips import results as clip_results
from ..scene.clips.baking import Result
from ..scene.clips.batch import batch_steps, unknown_in_filter
from ..scene.clips.sources import files_in
from ..scene.files import Imported, import_file
from ..scene.files.exporters.clips import exported_name
from ..scene.files.exporters.presets import PRESETS
from ..scene.files.exporters.root_motion import ROOT_NAME
from ..scene.files.paths import is_among, suffix_of
from ..scene.files.scratch import set_scene_fps
from ..scene.review.showing import show_action
from ..scene.setup import pairs
from . import rebuild, reporting, settings, setup
from .output import OUTPUT_SUFFIXES, add_export_arguments, check_output, own_clips, write_output

_FASTEST = 1000  # frames a second


def _rate(text: str) -> float:
    if not 1 <= float(text) <= _FASTEST:
        raise argparse.ArgumentTypeError(f"it takes a number from 1 to {_FASTEST}")
    return float(text)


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
    setup.add_target_arguments(parser)
    add("--names", metavar="PATTERN", help="how results are named; by default {target}_{clip}")
    add("--fps", type=_rate, help="the results' frame rate; by default the target file's")
    add("--output", type=Path, metavar="FILE", help="the GLB, FBX or .blend file to write")
    add_export_arguments(parser)
    reporting.add_arguments(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if not options.source:
        return rebuild.run(options)
    inputs = [*options.source, options.target, options.pairs, *options.example]
    if options.output:
        check_output(options, inputs)
    (files, among_clips), output = _files(options), options.output and suffix_of(options.output, OUTPUT_SUFFIXES)
    reporting.check_reports(options, [*inputs, *files, options.output])
    if output == ".bvh" and len(files) > 1 and not options.only:
        raise UserError("A BVH file holds one clip, so write the batch to GLB, FBX or .blend.")
    target, scene = setup.open_target(options), bpy.context.scene
    delivery, own_fps = target.m2m.delivery, scene_fps(scene)
    delivery.batch_filter = delivery.batch_filter if options.only is None else options.only
    delivery.name_pattern = delivery.name_pattern if options.names is None else options.names
    own = own_clips(target, options)
    doubtful = _doubtful_clips(options, target, {exported_name(clip.name) for clip in own}) if among_clips else set()
    setup.set_examples(target, options, own_fps, any_clip=True)
    if options.fps:
        set_scene_fps(scene, options.fps)
    reference = _set_source(target, files, options)
    results = finish(batch_steps(target, scene, files, bool(options.report), reporting.print_entry))
    in_the_way = bpy.data.actions if output != ".blend" else reference.actions.values() if reference else ()
    results = _with_their_names(target, results, set(in_the_way))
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
            status = write_output(target, [result.action for result in written], own_fps, options, own)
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


def _with_their_names(target: bpy.types.Object, results: list[Result], inputs: set[bpy.types.Action]) -> list[Result]:
    """The results must get their own names, though the clip and the character both have a "Walk"."""
    for action in inputs - {result.action for result in results}:
        if not action.library:
            action.name = f"{action.name} (input)"
    for result in results:
        if result.action:
            clip_results.give_name(target.m2m.clips[result.row])
    return [replace(r, entry=replace(r.entry, action=r.action.name)) if r.action else r for r in results]


def _files(options: argparse.Namespace) -> tuple[list[Path], bool]:
    """The clips, less the character, its examples and the output, and whether the output lay among them."""
    others = [options.target, options.output, *options.example]
    files: dict[Path, Path] = {}
    among_clips = False
    for path in options.source:
        if not path.exists():
            raise UserError(f'There is no file or folder "{path}".')
        found = files_in(path) if path.is_dir() else []
        among_clips |= options.output is not None and is_among(options.output, found)
        for file in [file for file in found if not is_among(file, others)] if found else [path]:
            files.setdefault(file.resolve(), file)
    if not files:
        raise UserError("The folder holds no clips but the target, its examples and the output.")
    return list(files.values()), among_clips


def _is_a_clip(output: Path) -> UserError:
    return UserError(f'The output "{output}" is also an input, as a clip in a source folder, so choose another name.')


def _doubtful_clips(options: argparse.Namespace, target: bpy.types.Object, own: set[str]) -> set[str]:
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
    names = {name.removesuffix(suffix) for name in file.actions} - own
    # An engine preset may have added a root.
    is_target = all(bone.name in target.data.bones or bone.name.startswith(ROOT_NAME) for bone in file.rig.data.bones)
    file.remove()
    pattern = target.m2m.delivery.name_pattern.replace("|", "_")
    fixed = [part.replace("{target}", exported_name(target.name)) for part in re.split("{clip}|{file}", pattern)]
    if not (is_target and names and all(re.match(".*".join(map(re.escape, fixed)), name) for name in names)):
        raise _is_a_clip(output)
    return set() if any(map(str.isalnum, "".join(fixed))) else names


def _set_source(target: bpy.types.Object, files: list[Path], options: argparse.Namespace) -> Imported | None:
    """Choose the skeleton that the pairs are written for: the saved source, or the first file that they fit best."""
    own, scene = target.m2m, bpy.context.scene
    if options.pairs is None and own.source is not None and own.pairs:
        setup.set_pairs(target, options)
        return None
    best, most, errors = None, 0, []
    for path in files:
        file = None
        try:
            file = import_file(path, scene)
            own.source, own.source_action = file.rig, None
            if options.pairs is None:
                own.pairs.clear()
                setup.set_pairs(target, options, any_clip=True)
                own.delivery.add_pairs |= not settings.is_set("add_pairs", options)
                return file
            if not pairs.load_pairs(target, options.pairs):
                return file
            if len(own.pairs) > most:
                best, most = path, len(own.pairs)
        except UserError as error:
            errors.append(error)
        if file is not None:
            file.remove()
    if best is None:
        raise errors[0]
    file = import_file(best, scene)
    own.source = file.rig
    setup.set_pairs(target, options)
    return file
