"""Where each clip goes, for a format that holds only one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

CLIP = "{clip}"
_UNFIT = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$')  # in a file's name, on some system
_NAME_BYTES = 120


def file_names(names: Sequence[str]) -> list[str]:
    """Each as a part of a file's name. No two differ in letter case alone."""
    taken: dict[str, str] = {}
    for name in names:
        fit = _UNFIT.sub("_", name.encode(errors="replace")[:_NAME_BYTES].decode(errors="ignore")) or "_"
        numbered = (f"{fit}_{number}" if number > 1 else fit for number in count(1))
        free = next(option for option in numbered if option.casefold() not in taken)
        taken[free.casefold()] = free
    return list(taken.values())


def clip_path(output: Path, name: str) -> Path:
    """`name` takes the place of "{clip}", or else follows the stem."""
    return output.parent / (output.name if CLIP in output.name else f"{output.stem}_{CLIP}{output.suffix}").replace(
        CLIP, name
    )


def clip_paths(output: Path, names: Sequence[str]) -> list[Path]:
    if len(names) == 1 and CLIP not in output.name:
        return [output]
    return [clip_path(output, name) for name in file_names(names)]
