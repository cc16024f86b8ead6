"""Pose strips and foot-contact charts, as inline SVG. `report.py` holds their styles."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from .findings import TITLES, Finding, Severity
from .intervals import runs
from .performance import Performance

_WIDTH, _POSES, _POSE_HEIGHT = 1040, 8, 120
_VIEW = np.radians(-60)  # three-quarters, facing right, so that both a stride and its width show
_FINDINGS_SHOWN = 4
_LABELS, _LANE = 190, 15


def pictures(played: Performance, source: Performance | None, findings: Sequence[Finding], first_frame: int) -> str:
    """`findings` have the action's frame numbers, which start at `first_frame`."""
    faults = [finding for finding in findings if finding.frames and finding.severity != Severity.NOTE]
    frames = np.linspace(0, len(played) - 1, min(_POSES, len(played))).round().astype(int)
    marked: dict[int, tuple[str, ...]] = {}
    for finding in faults[:_FINDINGS_SHOWN]:
        # The worst frame takes the place of the nearest pose that shows no fault.
        worst = finding.frames.worst - first_frame if finding.frames else 0
        if worst not in frames:
            frames[np.argmin(np.abs(frames - worst) + len(played) * np.isin(frames, list(marked)))] = worst
        marked[worst] = marked.get(worst, ()) + finding.bones
    shown = sorted(frames.tolist())
    source = source if source and len(source) == len(played) else None
    parts = [_figure("Source", _strip(source, shown, {}, first_frame))] if source else []
    parts.append(
        _figure("Result: left in blue, right in orange, faults in red", _strip(played, shown, marked, first_frame))
    )
    if played.soles or faults:
        parts.append(_figure("Feet on the floor, and findings", _chart(played, source, faults, first_frame)))
    return "".join(parts)


def _figure(caption: str, drawing: str) -> str:
    return f"<figure><figcaption>{caption}</figcaption>{drawing}</figure>"


def _svg(height: float, parts: Sequence[str]) -> str:
    return f'<svg viewBox="0 0 {_WIDTH} {height:.0f}" role="img">{"".join(parts)}</svg>'


def _path(kind: str, starts: Array, ends: Array) -> str:
    lines = "".join(f"M{a:.1f} {b:.1f}L{c:.1f} {d:.1f}" for a, b, c, d in np.hstack([starts, ends]).tolist())
    return f'<path class="{kind}" d="{lines}"/>' if lines else ""


def _strip(played: Performance, frames: list[int], marked: dict[int, tuple[str, ...]], first_frame: int) -> str:
    character, motion = played.character, played.motion.cut(np.array(frames))
    skeleton, members = character.skeleton, character.members
    # Each bone is drawn from its parent's joint, and a last bone on the midline, such as a head, to its tail too.
    ends = np.array([j for j in members if not skeleton.children[j] and not character.anatomy.sides[j]], int)
    owners = np.r_[members[1:], ends]
    lines = np.stack(
        [motion.positions[:, np.r_[skeleton.parents[members[1:]], ends]],
         np.concatenate([motion.positions[:, members[1:]], motion.tails(skeleton)[:, ends]], axis=1)]
    )  # fmt: skip
    if not lines.size:
        return ""
    across = lines @ (rot.about_z(played.heading[0] + _VIEW) @ np.array([1.0, 0, 0]))
    across -= (across.max(axis=(0, 2), keepdims=True) + across.min(axis=(0, 2), keepdims=True)) / 2
    heights = lines[..., 2] - played.floor
    top, bottom, cell = max(heights.max(), 0), min(heights.min(), 0), _WIDTH / _POSES
    scale = min(_POSE_HEIGHT / max(top - bottom, 1e-9), 0.96 * cell / max(np.ptp(across), 1e-9))
    floor, height = 4 + top * scale, 22 + (top - bottom) * scale
    parts = [f'<path class="floor" d="M0 {floor:.1f}H{_WIDTH}"/>']
    for place, frame in enumerate(frames):
        middle = (place + 0.5) * cell
        starts, stops = np.stack([middle + scale * across[:, place], floor - scale * heights[:, place]], axis=-1)
        faulty = np.isin(character.names(owners), marked.get(frame, ("",)))
        sides = character.anatomy.sides[owners]
        for kind, chosen in (("marked", faulty), ("left", sides > 0), ("centre", sides == 0), ("right", sides < 0)):
            parts.append(_path(kind, starts[chosen], stops[chosen]))
        parts.append(f'<text x="{middle:.0f}" y="{height - 3:.0f}" text-anchor="middle">{frame + first_frame}</text>')
    return _svg(height, parts)


def _chart(played: Performance, source: Performance | None, faults: Sequence[Finding], first_frame: int) -> str:
    lanes: dict[str, list[tuple[str, int, int]]] = {}
    for kind, walker in (("source", source), ("result", played)):
        for leg, name in enumerate(walker.character.foot_names if walker else ()):
            label = f"source {name}" if kind == "source" else name
            lanes[label] = [(kind, *run) for run in runs(walker.feet_down[:, leg])] if walker else []
    for finding in faults:
        if frames := finding.frames:
            bar = finding.severity, frames.first - first_frame, frames.last - first_frame
            lanes.setdefault(TITLES[finding.check], []).append(bar)
    per_frame, parts = (_WIDTH - _LABELS) / len(played), []
    for row, (label, bars) in enumerate(lanes.items()):
        parts.append(f'<text x="{_LABELS - 8}" y="{row * _LANE + 10}" text-anchor="end">{escape(label)}</text>')
        for kind, first, last in [("lane", 0, len(played) - 1), *bars]:
            x, width = _LABELS + first * per_frame, max(2.0, (last - first + 1) * per_frame)
            parts.append(
                f'<rect class="{kind}" x="{x:.1f}" y="{row * _LANE}" width="{width:.1f}" height="{_LANE - 3}"/>'
            )
    base = len(lanes) * _LANE + 11
    for share, anchor in ((0, "start"), (0.25, "middle"), (0.5, "middle"), (0.75, "middle"), (1, "end")):
        x, frame = _LABELS + share * (_WIDTH - _LABELS), first_frame + round(share * (len(played) - 1))
        parts.append(f'<text x="{x:.0f}" y="{base}" text-anchor="{anchor}">{frame}</text>')
    return _svg(base + 3, parts)
