"""Writing a report, in the format of its extension."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...core.review.report import Entry, as_html, as_json
from ..files.paths import atomic, check_writable, suffix_of

_FORMATS = {".html": as_html, ".json": as_json}


def check_report(path: Path) -> None:
    """Refuse before any work is done."""
    check_writable(path)
    suffix_of(path, tuple(_FORMATS))


def write_report(path: Path, target: str, entries: Sequence[Entry]) -> None:
    text = _FORMATS[suffix_of(path, tuple(_FORMATS))](target, entries)
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
