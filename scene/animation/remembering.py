"""Reading each rig and action once for a whole job, such as a bake and its review, or a set of clips.

Nothing is kept outside such a job, because a script can edit keys and bones without Blender reporting it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy

from ...core.memo import Memo


@dataclass
class _Job:
    """Both are by the data-block's session_uid."""

    readings: dict[int, Memo] = field(default_factory=dict)  # large: keys, samples and bodies
    summaries: dict[int, Memo] = field(default_factory=dict)  # small enough to keep for every action of the file


_job: _Job | None = None
_depth = 0  # counted, because generators need not end in the order in which they began


@contextmanager
def remembering() -> Iterator[None]:
    """Inside, rigs and their meshes must not be edited, and whatever edits an action must `forget` it."""
    global _job, _depth
    _job, _depth = _job or _Job(), _depth + 1
    try:
        yield
    finally:
        _depth -= 1
        _job = _job if _depth else None


@contextmanager
def not_remembering() -> Iterator[None]:
    """For an import in the middle of a job, which reads and edits its new data by turns."""
    global _job, _depth
    outer, (_job, _depth) = (_job, _depth), (None, 0)
    try:
        yield
    finally:
        _job, _depth = outer


def is_remembering() -> bool:
    return _job is not None


def readings_of(block: bpy.types.ID) -> Memo:
    """Outside a job, an empty one."""
    return _job.readings.setdefault(block.session_uid, Memo()) if _job else Memo()


def summaries_of(action: bpy.types.Action) -> Memo:
    return _job.summaries.setdefault(action.session_uid, Memo()) if _job else Memo()


def forget(block: bpy.types.ID) -> None:
    for memos in (_job.readings, _job.summaries) if _job else ():
        memos.pop(block.session_uid, None)


def keep_readings_of(blocks: Iterable[bpy.types.ID | None]) -> None:
    """Free all other readings, so that a set takes no more memory than its longest clip."""
    if _job:
        _job.readings = {block.session_uid: readings_of(block) for block in blocks if block}
