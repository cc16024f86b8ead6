"""What a batch has finished, a line of JSON for each source file, so that `--resume` can go on from there."""

from __future__ import annotations

import argparse
import hashlib
import json
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import UserError
from ..core.review.findings import Finding, Frames
from ..core.review.report import Entry
from ..scene.clips.sources import digest_of
from ..scene.robot.stored import ROBOT
from . import reporting
from .converting import Converted, Task

NAME = ".motion2motion-batch.jsonl"
# The flags that change what is written.
_FLAGS = (
    "set", "only", "names", "fps", "in_place", "preset", "animation_only", "own_clips", "example_action", "no_examples",
    "target_armature",
)  # fmt: skip
_MANIFEST = Path(__file__).parents[1] / "blender_manifest.toml"  # it holds the version


class Journal:
    """It lies beside the results. With no output there is none."""

    def __init__(self, options: argparse.Namespace, target: bpy.types.Object) -> None:
        self._options, self._path = options, options.output and options.output.with_name(NAME)
        inputs = [_MANIFEST, options.target, options.pairs, options.source_robot, *options.example]
        asked = [getattr(options, flag) for flag in _FLAGS], [path and digest_of(path) for path in inputs]
        # A robot's file may include others.
        named = asked, target.data.get(ROBOT), options.output and options.output.name
        self._key = hashlib.sha256(json.dumps(named).encode()).hexdigest()
        # The last line for each label, and the last that wrote each file.
        self._lines: dict[str, dict[str, Any]] = {}
        self._writers: dict[str, dict[str, Any]] = {}
        with suppress(OSError):
            for text in self._path.read_bytes().splitlines() if options.resume else ():
                with suppress(ValueError, TypeError, KeyError):  # a run was cut off as it wrote this
                    line = json.loads(text)
                    self._writers |= dict.fromkeys(line["outputs"], line)
                    self._lines[line["label"]] = line

    def finished(self, task: Task) -> Converted | None:
        """None if the file or the flags have changed, if a result is gone or was written over, or if a clip failed."""
        line = self._lines.get(task.label, {})
        if line.get("key") != self._key or line.get("digest") != digest_of(task.path):
            return None
        try:
            entries = tuple(map(_entry, line["entries"]))
        except (TypeError, KeyError):
            return None
        outputs = tuple(self._path.parent / output for output in line["outputs"])
        is_whole = all(map(Path.is_file, outputs))
        is_whole &= all(self._writers[output] is line for output in line["outputs"])
        is_settled = all(
            entry.verdict != "ERROR" and entry.accepted == reporting.is_accepted(entry, self._options)
            for entry in entries
        )
        return Converted(task, entries, outputs, (), tuple(line["mismatches"])) if is_whole and is_settled else None

    def note(self, done: Converted) -> None:
        if self._path is None:
            return
        line = {
            "label": done.task.label,
            "key": self._key,
            "digest": digest_of(done.task.path),
            "outputs": [str(output.relative_to(self._path.parent)) for output in done.outputs],
            "entries": done.entries,
            "mismatches": done.mismatches,
        }
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                # The line break comes first, in case the last line was cut off.
                file.write("\n" + json.dumps(line, default=_plain))
        except OSError as error:
            raise UserError(f'"{self._path}" cannot be written: {error.strerror}.') from error


def _plain(value: Entry | Finding | Frames) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value) if field.compare}


def _entry(stored: dict[str, Any]) -> Entry:
    def finding(item: dict[str, Any]) -> Finding:
        frames = item["frames"] and Frames(**item["frames"])
        return replace(Finding(**item), bones=tuple(item["bones"]), frames=frames)

    return replace(Entry(**stored), findings=tuple(map(finding, stored["findings"])))
