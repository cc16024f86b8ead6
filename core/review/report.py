"""A run's outcome as JSON, and as one HTML page that needs no other file."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from .findings import TITLES, Finding, Verdict, in_brief, verdict_of

FORMAT_VERSION = 1
_JUDGED = Verdict.PASS, Verdict.REVIEW, Verdict.FAIL
_WORST_FIRST = Verdict.ERROR, Verdict.FAIL, Verdict.REVIEW, Verdict.PASS, Verdict.SKIPPED


@dataclass(frozen=True)
class Entry:
    """One clip. It has either an `error`, or an action and its findings."""

    clip: str
    file: str = ""
    action: str = ""
    error: str = ""
    skipped: bool = False  # what `error` says is no fault
    findings: tuple[Finding, ...] = ()
    frames: tuple[int, int] | None = None
    fps: float | None = None
    loops: bool = False
    ground_speed: float | None = None  # of a cycle, in metres a second
    footfalls: tuple[tuple[int, str], ...] = ()  # the frame, and the foot's bone
    pairs: tuple[tuple[str, str], ...] = ()  # source bone, target bone
    carried: bool = False  # the pairs were moved onto another source skeleton
    added: int = 0  # how many of the last pairs were added for this clip
    accepted: bool = False  # it passed, or was confirmed or forced
    exported: bool = False
    pictures: str = ""  # HTML, from charts.py

    @property
    def verdict(self) -> Verdict:
        if self.error:
            return Verdict.SKIPPED if self.skipped else Verdict.ERROR
        return verdict_of(self.findings)

    @property
    def brief(self) -> str:
        return self.error or in_brief(self.findings)


def counts(entries: Sequence[Entry]) -> dict[Verdict, int]:
    tally = Counter(entry.verdict for entry in entries)
    return {verdict: tally[verdict] for verdict in Verdict}


def summary(entries: Sequence[Entry]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in counts(entries).items() if count or verdict in _JUDGED)


def as_json(target: str, entries: Sequence[Entry]) -> str:
    report = {
        "format_version": FORMAT_VERSION,
        "target": target,
        "counts": counts(entries),
        "clips": [_entry_data(entry) for entry in entries],
    }
    return json.dumps(report, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _entry_data(entry: Entry) -> dict[str, object]:
    return {
        "clip": entry.clip,
        "file": entry.file or None,
        "action": entry.action or None,
        "verdict": entry.verdict,
        "error": entry.error or None,
        "frames": entry.frames,
        "fps": entry.fps,
        "loop": entry.loops,
        "ground_speed": entry.ground_speed,
        "footfalls": [
            {"bone": bone, "frame": frame, "time": round((frame - entry.frames[0]) / entry.fps, 4)}
            for frame, bone in entry.footfalls
            if entry.frames and entry.fps
        ],
        "accepted": entry.accepted,
        "exported": entry.exported,
        "pairs_carried": entry.carried,
        "pairs_added": entry.added,
        "mapping": [{"source": source, "target": target} for source, target in entry.pairs],
        "findings": [
            {
                "check": finding.check,
                "severity": finding.severity,
                "message": finding.message,
                "bones": finding.bones,
                "frames": finding.frames and (finding.frames.first, finding.frames.last),
                "worst_frame": finding.frames and finding.frames.worst,
            }
            for finding in entry.findings
        ],
    }


def as_html(target: str, entries: Sequence[Entry]) -> str:
    # What holds for the rig is said once, not under every clip.
    of_rig = dict.fromkeys(f for entry in entries for f in entry.findings if f.frames is None)
    worst_first = sorted(enumerate(entries), key=lambda item: _WORST_FIRST.index(item[1].verdict))
    tallies = " ".join(_badge(verdict, f"{count} {verdict}") for verdict, count in counts(entries).items() if count)
    rig = f"<section><h2>The rig</h2>{_findings(list(of_rig))}</section>" if of_rig else ""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Review of {escape(target)}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>Review of {escape(target)}</h1><p>{tallies}</p>\n"
        "<section><table><tr><th>Verdict</th><th>Clip</th><th>Length</th><th>Found</th><th>Exported</th></tr>"
        + "\n".join(_row(number, entry) for number, entry in worst_first)
        + f"</table></section>\n{rig}\n"
        + "\n".join(_section(number, entry) for number, entry in worst_first)
        + "\n</body></html>\n"
    )


def _badge(kind: str, text: str = "") -> str:
    return f'<span class="badge {kind}">{text or kind}</span>'


def _row(number: int, entry: Entry) -> str:
    length = f"{(entry.frames[1] - entry.frames[0]) / entry.fps:.1f} s" if entry.frames and entry.fps else ""
    link = f'<a href="#clip{number}">{escape(entry.clip)}</a>'
    cells = (_badge(entry.verdict), link, length, escape(entry.brief), "yes" * entry.exported)
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"


def _findings(findings: Sequence[Finding]) -> str:
    items = []
    for finding in findings:
        where = f", {finding.frames}" if finding.frames else ""
        bones = " ".join(f"<code>{escape(bone)}</code>" for bone in finding.bones)
        title = f"<b>{TITLES[finding.check]}{where}.</b>"
        items.append(f"<li>{_badge(finding.severity)} {title} {escape(finding.message)} {bones}</li>")
    return f"<ul>{''.join(items)}</ul>" if items else ""


def _section(number: int, entry: Entry) -> str:
    facts = [
        entry.file and f"from {entry.file}",
        entry.action and f"action {entry.action}",
        entry.frames and f"frames {entry.frames[0]} to {entry.frames[1]} at {entry.fps:g} fps",
        "a loop" * entry.loops + (f" at {entry.ground_speed:.3g} m/s" if entry.ground_speed else ""),
    ]
    parts = [
        f"<h2>{_badge(entry.verdict)} {escape(entry.clip)}</h2>",
        f'<p class="facts">{escape(" · ".join(fact for fact in facts if fact))}</p>',
        f"<p>{escape(entry.error)}</p>" if entry.error else "",
        _findings([finding for finding in entry.findings if finding.frames]),
        entry.pictures,
    ]
    if entry.pairs:
        rows = "".join(f"<tr><td>{escape(source)}</td><td>{escape(target)}</td></tr>" for source, target in entry.pairs)
        how = ", carried over to this file's skeleton" if entry.carried else ""
        how += f", the last {entry.added} added for this clip" if entry.added else ""
        parts.append(
            f"<details><summary>{len(entry.pairs)} pairs{how}</summary>"
            f"<table><tr><th>Source</th><th>Target</th></tr>{rows}</table></details>"
        )
    return f'<section id="clip{number}">{"".join(parts)}</section>'


_STYLE = """
body{font:15px/1.45 system-ui,sans-serif;color:#1d232b;background:#f2f3f5;
  max-width:1100px;margin:2em auto;padding:0 1em}
section{background:#fff;border:1px solid #dcdfe4;border-radius:8px;padding:1em 1.25em;margin:1em 0}
h2{font-size:1.15em;margin:0} a{color:#1a5fb4} summary{cursor:pointer} .facts,figcaption,summary{color:#59626e}
.facts{margin:.2em 0} table{border-collapse:collapse} section>table{width:100%}
td,th{text-align:left;padding:.2em 1em .2em 0;border-bottom:1px solid #eceef1}
ul{list-style:none;padding:0} li{margin:.3em 0} code{background:#eceef1;border-radius:3px;padding:0 .3em}
.badge{font-size:12px;font-weight:700;border-radius:4px;padding:.2em .55em;white-space:nowrap;vertical-align:1px}
.badge.PASS{background:#d5f0dc;color:#14592a} .badge.REVIEW{background:#fde9b8;color:#6b4a00}
.badge.FAIL{background:#c01c28;color:#fff} .badge.ERROR{background:#3d3846;color:#fff}
.badge.NOTE,.badge.SKIPPED{background:#e4e7ec;color:#444c57}
figure{margin:.6em 0} figcaption{font-size:13px} svg{display:block;width:100%}
svg text{font-size:11px;fill:#59626e} svg path{fill:none;stroke-width:1.6;stroke-linecap:round}
path.centre{stroke:#3a424d} path.left{stroke:#1c71d8} path.right{stroke:#e07b00} path.floor{stroke:#c3c8d0}
path.marked{stroke:#e01b24;stroke-width:6;opacity:.45}
rect.lane{fill:#f2f3f5} rect.result{fill:#3a424d} rect.source{fill:#a9b1bd}
rect.REVIEW{fill:#f0b429} rect.FAIL{fill:#c01c28}
"""
