"""What every batch starts with: its files, and the source that its pairs are written for."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

import bpy

from ..core.errors import UserError
from ..core.robot.trajectory import MOTION_SUFFIXES
from ..scene.clips import results as clip_results
from ..scene.clips.baking import Result
from ..scene.clips.sources import files_in
from ..scene.files import Imported, import_file
from ..scene.files.paths import is_among
from ..scene.setup import pairs
from . import settings, setup


def open_target(options: argparse.Namespace) -> bpy.types.Object:
    target = setup.open_target(options)
    delivery = target.m2m.delivery
    delivery.batch_filter = delivery.batch_filter if options.only is None else options.only
    delivery.name_pattern = delivery.name_pattern if options.names is None else options.names
    return target


def _in_folder(folder: Path, options: argparse.Namespace) -> list[Path]:
    """A CSV file beside other clips is more likely a list of them, unless its robot is named."""
    try:
        return files_in(folder, MOTION_SUFFIXES) if options.source_robot else files_in(folder)
    except UserError:
        if not any(folder.glob("*.[cC][sS][vV]")):
            raise
        return files_in(folder, MOTION_SUFFIXES)


def with_their_names(target: bpy.types.Object, results: list[Result], inputs: set[bpy.types.Action]) -> list[Result]:
    """The results must get their own names, though the clip and the character both have a "Walk"."""
    for action in inputs - {result.action for result in results}:
        if not action.library:
            action.name = f"{action.name} (input)"
    for result in results:
        if result.action:
            clip_results.give_name(target.m2m.clips[result.row])
    return [replace(r, entry=replace(r.entry, action=r.action.name)) if r.action else r for r in results]


def clip_files(options: argparse.Namespace) -> tuple[list[Path], bool]:
    """The clips, less the character, its examples and the output, and whether the output lay among them."""
    others = [options.target, options.output, *options.example]
    files: dict[Path, Path] = {}
    among_clips = False
    for path in options.source:
        if not path.exists():
            raise UserError(f'There is no file or folder "{path}".')
        found = _in_folder(path, options) if path.is_dir() else []
        among_clips |= options.output is not None and is_among(options.output, found)
        for file in [file for file in found if not is_among(file, others)] if found else [path]:
            files.setdefault(file.resolve(), file)
    if not files:
        raise UserError("The folder holds no clips but the target, its examples and the output.")
    return list(files.values()), among_clips


def set_source(target: bpy.types.Object, files: list[Path], options: argparse.Namespace) -> Imported | None:
    """Choose the skeleton that the pairs are written for: the saved source, or the first file that they fit best."""
    chosen, scene = target.m2m, bpy.context.scene
    setup.import_robot(options.source_robot)
    if options.pairs is None and chosen.source is not None and chosen.pairs:
        setup.set_pairs(target, options)
        return None
    best, most, errors = None, 0, []
    for path in files:
        file = None
        try:
            file = import_file(path, scene)
            chosen.source, chosen.source_action = file.rig, None
            if options.pairs is None:
                chosen.pairs.clear()
                setup.set_pairs(target, options, any_clip=True)
                chosen.delivery.add_pairs |= not settings.is_set("add_pairs", options)
                return file
            if not pairs.load_pairs(target, options.pairs):
                return file
            if len(chosen.pairs) > most:
                best, most = path, len(chosen.pairs)
        except UserError as error:
            errors.append(error)
        if file is not None:
            file.remove()
    if best is None:
        raise errors[0]
    file = import_file(best, scene)
    chosen.source = file.rig
    setup.set_pairs(target, options)
    return file
