"""The clips that are on offer, in this file or in others, and which rows stand for them already."""

from __future__ import annotations

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import bpy

from ...core.errors import UserError
from ..animation.actions import bones_keyed, clip_name, is_corrections, scene_fps
from ..animation.bake_record import is_bake, record_of
from ..files import Imported
from ..files.importers.contents import fits
from ..files.paths import legible
from ..setup.examples import actions_of_other_sources, actions_on
from ..setup.pairs import source_of
from . import rows, sources
from . import state as states
from .rows import Row
from .sources import Origin

_ONE_CLIP = (".bvh", ".npz")  # named after the file, so they need not be read to be left out
_SAME_SECONDS = 1e-3


@dataclass(frozen=True)
class Found:
    """One clip, or a file that could not be read. Its Blender data lasts until the next file's."""

    title: str
    origin: Origin
    done: float  # the share of the work that comes before it
    share: float
    source: bpy.types.Object | None = None
    action: bpy.types.Action | None = None
    row: str = ""  # the name of the row that it has already
    error: str = ""


Finds = Generator[Found, None, None]


def matches(name: str, patterns: str) -> bool:
    """`patterns` are separated by commas, and only * and ? are special. Letter case is ignored."""
    wanted = [pattern.strip() for pattern in patterns.split(",")]
    expressions = [re.escape(re.sub(r"\*+", "*", p)).replace(r"\*", ".*").replace(r"\?", ".") for p in wanted]
    return name == patterns or any(re.fullmatch(e, name, re.IGNORECASE) for e in expressions if e)


def unknown_patterns(names: Sequence[str], lists: Sequence[str]) -> list[str]:
    patterns = (part.strip() for given in lists if given not in names for part in given.split(","))
    return [pattern for pattern in patterns if pattern and not any(matches(name, pattern) for name in names)]


def is_wanted(only: str, *names: str) -> bool:
    return not only.strip() or any(matches(name, only) for name in names)


def source_actions(target: bpy.types.Object) -> list[bpy.types.Action]:
    """The actions that fit the source, less bakes and those that are the target's or another source's."""
    setup, source = target.m2m, source_of(target)
    others = actions_on(target) | {example.action for example in setup.examples} | actions_of_other_sources(target)
    others |= {row.action for row in setup.clips}
    others -= actions_on(source) | {setup.source_action}
    source_bones, target_bones = (set(rig.data.bones.keys()) for rig in (source, target))

    def is_clip(action: bpy.types.Action) -> bool:
        keyed = bones_keyed(action)
        return fits(action, source) and len(keyed & source_bones) >= len(keyed & target_bones)

    made = {action for action in bpy.data.actions if is_bake(action) or is_corrections(action)}
    return [action for action in bpy.data.actions if action not in others and action not in made and is_clip(action)]


def in_this_file(target: bpy.types.Object, only: str, may_be_directed: bool = True) -> Finds:
    """The source's actions. A batch does not take over a row that was directed outside it."""
    source = source_of(target)
    wanted = [action for action in source_actions(target) if is_wanted(only, clip_name(action))]
    for number, action in enumerate(wanted):
        twins = sorted(rows.find(target, source, action), key=lambda row: not row.in_batch)
        twins = [row for row in twins if may_be_directed or row.in_batch or not states.is_directed(rows.state_of(row))]
        row, share = twins[0].name if twins else "", 1 / len(wanted)
        yield Found(clip_name(action), Origin(action.name), number * share, share, source, action, row)


def in_files(
    target: bpy.types.Object,
    paths: Sequence[Path],
    only: str,
    scene: bpy.types.Scene,
    kept: list[Imported] | None = None,
) -> Finds:
    """Each file is removed again after its clips. With `kept`, one that has a new clip stays, and is listed there."""
    paths = [path for path in paths if path.suffix.lower() not in _ONE_CLIP or is_wanted(only, legible(path.stem))]
    origins = [Origin.of(path) for path in paths]
    free = _FreeRows(target, origins)
    for number, (path, origin) in enumerate(zip(paths, origins, strict=True)):
        done, share, stem = number / len(paths), 1 / len(paths), legible(path.stem)
        try:
            file = sources.read_clips(path, scene)
        except UserError as error:
            yield Found(stem, origin, done, share, row=free.take(stem, origin), error=legible(str(error)))
            continue
        try:
            clips = {name: action for name, action in sources.clips_in(file).items() if is_wanted(only, name, stem)}
            for index, (name, action) in enumerate(clips.items()):
                seconds = (action.frame_range[1] - action.frame_range[0]) / scene_fps(scene)
                row, part = free.take(name, origin, (file.fps, seconds)), share / len(clips)
                if kept is not None and not row and file not in kept:
                    kept.append(file)
                yield Found(name, origin, done + index * part, part, file.rig, action, row)
        finally:
            if file not in (kept or ()):
                file.remove()


class _FreeRows:
    """The rows from files that no clip has been matched with yet."""

    def __init__(self, target: bpy.types.Object, origins: Sequence[Origin]) -> None:
        self._target, self._places = target, {origin.place for origin in origins}
        self._names: dict[tuple[str, str], list[str]] = {}
        for row in target.m2m.clips:
            self._names.setdefault((row.file, row.title), []).append(row.name)

    def take(self, title: str, origin: Origin, timing: tuple[float, float] | None = None) -> str:
        """`timing` is the clip's frame rate and its length in seconds."""
        names = self._names.get((origin.file, title), [])
        namesakes = [self._target.m2m.clips[name] for name in names]
        moved = [row for row in namesakes if row.origin not in self._places]
        same = [row for row in namesakes if row.origin == origin.place]
        same += [row for row in moved if row.file_digest and row.file_digest == origin.digest]
        same += [row for row in moved if not row.origin and _has_timing(row, timing)]
        if not same:
            return ""
        names.remove(same[0].name)
        return str(same[0].name)


def _has_timing(row: Row, timing: tuple[float, float] | None) -> bool:
    """Release 1 stored no origin, but its bakes tell the rate and length of their clip."""
    record = record_of(row.action)
    if timing is None or not record.fps:
        return True
    return (
        record.fps == timing[0]
        and abs((record.source_last - record.source_first) / record.fps - timing[1]) < _SAME_SECONDS
    )
