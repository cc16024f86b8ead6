"""One source file of a batch, from its clips to their own files. Nothing of it stays in the scene."""

from __future__ import annotations

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import bpy

from ..core.errors import UserError
from ..core.review.report import Entry
from ..core.steps import finish
from ..scene.animation.actions import scene_fps
from ..scene.caveats import told_to
from ..scene.clips import editing
from ..scene.clips.baking import Result, check_target
from ..scene.clips.batch import batch_steps
from ..scene.files.paths import is_among
from ..scene.files.robots.clip_files import CLIP, clip_path, file_names
from ..scene.files.scratch import set_scene_fps
from . import batch_setup, reporting, setup
from .output import clips_of_target, export_clips, result_fps


@dataclass(frozen=True)
class Task:
    path: Path
    label: str  # what its results are called. No other file of the batch has the same


@dataclass(frozen=True)
class Converted:
    task: Task
    entries: tuple[Entry, ...]
    outputs: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()
    mismatches: tuple[str, ...] = ()  # a sentence for each output that does not play as it should


class Converter:
    def __init__(self, options: argparse.Namespace, files: list[Path]) -> None:
        """It opens the target. Every process of a batch sets it up alike, from all the `files`."""
        self._options, self._files = options, files
        self.target, self._scene = batch_setup.open_target(options), bpy.context.scene
        self._target_clips = clips_of_target(self.target, options)
        setup.set_examples(self.target, options, scene_fps(self._scene), any_clip=True)
        if fps := result_fps(self.target, options):
            set_scene_fps(self._scene, fps)
        batch_setup.set_source(self.target, files, options)
        check_target(self.target)

    def convert(self, task: Task) -> Converted:
        target, options, warnings = self.target, self._options, list[str]()
        with told_to(warnings.append):
            try:
                results = finish(batch_steps(target, self._scene, [task.path], bool(options.report)))
            except UserError:
                if not target.m2m.delivery.batch_filter.strip():
                    raise
                return Converted(task, ())  # none of its clips is wanted
            try:
                converted = self._written(task, batch_setup.with_their_names(target, results, set()))
            finally:
                editing.remove(target, [result.row for result in results], self._scene)
        return replace(converted, warnings=tuple(warnings))

    def _written(self, task: Task, results: list[Result]) -> Converted:
        options, entries, outputs, mismatches = self._options, [], [], []
        for result, name in zip(results, file_names([result.entry.clip for result in results]), strict=True):
            entry = reporting.decide(result.entry, result.action, options)
            if options.output and result.action and entry.accepted:
                path = self._path(task, name if entry.clip != Path(entry.file).stem else "", len(results))
                try:
                    if is_among(path, [*self._files, options.target, options.source_robot, *options.example]):
                        raise UserError(f'The output "{path}" is also an input, so choose another name.')
                    exported = export_clips(self.target, [result.action, *self._target_clips], path, options)
                except UserError as error:
                    entry = replace(entry, error=str(error), accepted=False)
                else:
                    entry = replace(entry, exported=True)
                    outputs.append(path)
                    mismatches += [exported.message] * (not exported.matches)
            entries.append(entry)
        return Converted(task, tuple(entries), tuple(outputs), (), tuple(mismatches))

    def _path(self, task: Task, clip: str, clips: int) -> Path:
        """`clip` is empty if the file is named for it. Among several files, a pack's clips get a folder."""
        output, is_alone = self._options.output, len(self._files) == 1
        if is_alone and clips == 1 and CLIP not in output.name:
            return Path(output)
        path = clip_path(output, clip or task.label)
        return path if is_alone or not clip else path.parent / task.label / path.name
