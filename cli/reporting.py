"""What `batch` and `review` share: reports, the user's say on each verdict, and the exit status."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy

from ..core.errors import UserError
from ..core.review.report import Entry, summary
from ..scene.clips.finding import matches, unknown_patterns
from ..scene.files.paths import is_among
from ..scene.review.reports import check_report, write_report
from ..scene.review.verdicts import held_back
from .output import warn

NEEDS_REVIEW = 3
FAILED = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--report", type=Path, action="append", default=[], metavar="FILE", help="a .html or .json report to write")
    add("--confirm", action="append", default=[], metavar="NAMES", help='accept these clips\' REVIEW: "Walk*, Run"')
    add("--force", action="append", default=[], metavar="NAMES", help="accept these clips, even if they FAIL")


def check_reports(options: argparse.Namespace, inputs: Sequence[Path | None]) -> None:
    for path in options.report:
        check_report(path)
        if is_among(path, inputs):
            raise UserError(f'The report "{path}" is also an input, so choose another name.')


def _is_named(entry: Entry, patterns: Sequence[str]) -> bool:
    return any(matches(entry.clip, pattern) for pattern in patterns)


def is_accepted(entry: Entry, options: argparse.Namespace) -> bool:
    """By its verdict, --confirm and --force."""
    named = {"REVIEW": options.confirm + options.force, "FAIL": options.force}
    return entry.verdict == "PASS" or _is_named(entry, named.get(entry.verdict, ()))


def decide(entry: Entry, action: bpy.types.Action | None, options: argparse.Namespace) -> Entry:
    """Apply --confirm and --force. What was accepted in a .blend file stands too."""
    if action is None:
        return entry
    stored = action.m2m_review
    stored.confirmed |= entry.verdict == "REVIEW" and is_accepted(entry, options)
    stored.forced |= entry.verdict == "FAIL" and is_accepted(entry, options)
    return replace(entry, accepted=held_back(action) is None)


def print_entry(entry: Entry, done: float) -> None:
    print(f"{done:4.0%}  {entry.verdict:7} {': '.join(filter(None, [entry.clip, entry.brief]))}", flush=True)


def warn_of_unknown(patterns: Sequence[str]) -> None:
    for pattern in patterns:
        warn(f'no clip is named "{pattern}".')


def conclude(target: str, entries: Sequence[Entry], options: argparse.Namespace) -> int:
    """Write the reports, sum up, and return the exit status."""
    for path in options.report:
        write_report(path, target, entries)
        print(f'Wrote "{path.name}".')
    warn_of_unknown(unknown_patterns([entry.clip for entry in entries], options.confirm + options.force))
    print(f"{summary(entries)}.")
    held = {entry.verdict for entry in entries if not (entry.accepted or entry.skipped)}
    return FAILED if held - {"REVIEW"} else NEEDS_REVIEW if held else 0
