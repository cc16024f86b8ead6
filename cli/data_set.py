"""`motion2motion batch` with a file for each clip. Source files are then independent, so processes can share them."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from ..core.errors import UserError
from ..core.robot.reading import ROBOT_SUFFIXES
from ..scene.clips.finding import unknown_patterns
from ..scene.files.paths import is_among, legible
from ..scene.files.robots.clip_files import CLIP, file_names
from . import batch_setup, reporting
from .converting import Converted, Converter, Task
from .journal import Journal
from .output import EXPORT_DIFFERS, check_output, check_robot, is_motion_file, warn
from .workers import in_processes


def is_asked_for(options: argparse.Namespace) -> bool:
    output = options.output
    if output is not None and (CLIP in output.name or is_motion_file(output) or _is_folder(options)):
        return True
    if (output is not None and options.jobs > 1) or options.resume:
        raise UserError(f'--jobs and --resume need a file for each clip, such as --output "out/{CLIP}.glb".')
    return bool(options.jobs > 1)


def _is_folder(options: argparse.Namespace) -> bool:
    """For a robot, a folder stands for CSV files in it."""
    is_robot = options.target is not None and options.target.suffix.lower() in ROBOT_SUFFIXES
    return is_robot and (options.output.is_dir() or not options.output.suffix)


def run(options: argparse.Namespace) -> int:
    if options.output and _is_folder(options):
        options.output /= f"{CLIP}.csv"
    files = batch_setup.clip_files(options)[0]
    _check_paths(options, files)
    converter = Converter(options, files)
    check_robot(converter.target, options)
    journal = Journal(options, converter.target)
    tasks = [Task(path, label) for path, label in zip(files, _labels(files), strict=True)]
    done = {task: found for task in tasks if options.resume and (found := journal.finished(task))}
    if options.resume:
        print(f"{len(done)} of {len(tasks)} files were finished already.")
    written = 0
    with closing(_convert(converter, [task for task in tasks if task not in done], options, files)) as outcomes:
        for outcome in outcomes:
            done[outcome.task] = outcome
            journal.note(outcome)
            written += len(outcome.outputs)
            for entry in outcome.entries:
                reporting.print_entry(entry, len(done) / len(tasks))
            for sentence in (*outcome.warnings, *outcome.mismatches):
                warn(sentence)
    if written:
        print(f'Wrote {written} file{"s" * (written > 1)} to "{options.output.parent}".')
    return _conclude(converter.target.name, [done[task] for task in tasks], options)


def _check_paths(options: argparse.Namespace, files: list[Path]) -> None:
    inputs = [*files, options.target, options.pairs, options.source_robot, *options.example]
    reporting.check_reports(options, [*inputs, options.output])
    if options.output is None:
        return
    if options.output.suffix.lower() == ".blend":
        raise UserError(f'A .blend file holds the whole batch, so its name cannot have "{CLIP}".')
    check_output(options, inputs)
    if is_among(options.output.parent, options.source):
        raise UserError(f'The results would be taken for clips in "{options.output.parent}", so choose another folder.')


def _labels(files: Sequence[Path]) -> list[str]:
    """Files that share a stem are told apart by their extension or their folder."""
    stems = Counter(path.stem.casefold() for path in files)
    names = Counter(path.name.casefold() for path in files)

    def label(path: Path) -> str:
        if stems[path.stem.casefold()] == 1:
            return path.stem
        is_unique = names[path.name.casefold()] == 1
        return f"{path.stem}_{path.suffix[1:]}" if is_unique else f"{path.absolute().parent.name}_{path.stem}"

    return file_names([legible(label(path)) for path in files])


def _convert(
    converter: Converter, tasks: list[Task], options: argparse.Namespace, files: list[Path]
) -> Generator[Converted, None, None]:
    if min(options.jobs, len(tasks)) > 1:
        yield from in_processes(tasks, options, files)
    else:
        yield from map(converter.convert, tasks)


def _conclude(target: str, outcomes: list[Converted], options: argparse.Namespace) -> int:
    entries = [entry for outcome in outcomes for entry in outcome.entries]
    if not entries:
        raise UserError(f'No clip is named "{options.only}".')
    names = [name for entry in entries for name in (entry.clip, Path(entry.file).stem)]
    reporting.warn_of_unknown(unknown_patterns(names, [options.only or ""]))
    if options.output and not any(entry.exported for entry in entries):
        print("motion2motion: no clip was accepted, so nothing was written.", file=sys.stderr)
    judged = reporting.conclude(target, entries, options)
    return EXPORT_DIFFERS if any(outcome.mismatches for outcome in outcomes) else judged
