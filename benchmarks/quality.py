"""Scores the default method beside the As Published preset, and prints Markdown for `docs/quality.md`."""

from __future__ import annotations

import argparse
import json
import platform
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from quality_trials import LIMITS, METHODS, YARDSTICK, Figures, Trial
from timing import exit_with

import motion2motion
from motion2motion.cli import silence_blender

FURTHER_CASES = Path(__file__).with_name("cases.json")
KEY_GAPS = (8, 9, 10)
SECTIONS = ("yardstick", "further", "sparse", "live")
LIVE_FIGURES = ("follow", "pop", "strange", "skate", "sink")
FIGURES = (*LIMITS, "error", "frequency", "contact", "Fréchet", "diversity")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def misses(case: dict, figures: Figures) -> list[str]:
    limits = LIMITS | case.get("limits", {})
    return [name for name in figures if name in limits and not limits[name][0] <= figures[name] <= limits[name][1]]


def verdict(case: dict, figures: Figures) -> str:
    return ", ".join(f"{name} {figures[name]:.3f}" for name in misses(case, figures)) or "pass"


def comparison(cases: list[dict], folder: Path, with_diversity: bool = False) -> str:
    """Each figure's median for each method, and then each case's misses."""
    scores = []
    for case in cases:
        trial = Trial(case, folder)
        scores.append([trial.figures(settings) for settings in METHODS.values()])
        if with_diversity:  # it takes most of the time
            for figures, settings in zip(scores[-1], METHODS.values(), strict=True):
                figures["diversity"] = trial.diversity(settings)
    verdicts = [[verdict(case, figures) for figures in row] for case, row in zip(cases, scores, strict=True)]
    passes = [str(column.count("pass")) for column in zip(*verdicts, strict=True)]
    summary = [["Cases within every limit", str(len(cases)), *passes]]
    for name in FIGURES:
        if values := [[figures[name] for figures in row] for row in scores if name in row[0]]:
            summary.append([name, str(len(values)), *(f"{value:.3f}" for value in np.median(values, axis=0))])
    by_case = ([case["name"], *row] for case, row in zip(cases, verdicts, strict=True))
    return f"{table(['Median', 'Cases', *METHODS], summary)}\n\n{table(['Misses', *METHODS], by_case)}"


def sparse_keys(cases: list[dict], folder: Path) -> str:
    rows, closer = [], 0
    for case in cases:
        errors = Trial(case, folder).sparse_errors(KEY_GAPS)
        closer += sum(matched < interpolated for matched, interpolated in errors)
        rows.append([case["name"], *(f"{matched:.4f} / {interpolated:.4f}" for matched, interpolated in errors)])
    header = ["Keyed Frames Only / interpolated", *(f"Every {gap} frames" for gap in KEY_GAPS)]
    return f"{table(header, rows)}\n\nKeyed Frames Only is closer in {closer} of {len(rows) * len(KEY_GAPS)}."


def live_input(cases: list[dict], folder: Path) -> str:
    scores = ((case["name"], Trial(case, folder).live_figures()) for case in cases)
    rows = ([name, *(f"{figures[figure]:.3f}" for figure in LIVE_FIGURES)] for name, figures in scores)
    return table(["Case", *LIVE_FIGURES], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--section", action="append", choices=SECTIONS, help="print only this section; repeatable")
    parser.add_argument("--case", action="append", metavar="NAME", help="score only this case; repeatable")
    options = parser.parse_args()
    yardstick, further = (json.loads(path.read_text()) for path in (YARDSTICK / "cases.json", FURTHER_CASES))
    if unknown := set(options.case or ()) - {case["name"] for case in yardstick + further}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    walks = [case for case in yardstick + further if case.get("source", "").startswith("cmu/walk")]
    sections = {
        "yardstick": ("The yardstick's cases", partial(comparison, with_diversity=True), yardstick),
        "further": ("Further cases", comparison, further),
        "sparse": ("Sparse source keys", sparse_keys, walks),
        "live": ("Live input", live_input, walks),
    }
    silence_blender()
    motion2motion.register()
    print(f"Blender {bpy.app.version_string}, numpy {np.__version__}, {platform.machine()}.")
    with tempfile.TemporaryDirectory() as folder:
        for title, report, cases in (sections[name] for name in options.section or SECTIONS):
            if chosen := [case for case in cases if not options.case or case["name"] in options.case]:
                print(f"\n### {title}\n\n{report(chosen, Path(folder))}")


if __name__ == "__main__":
    exit_with(main)
