"""`motion2motion review`: judge the clips of any file."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.errors import UserError
from ..core.review.report import Entry
from ..core.steps import finish
from ..scene.animation.actions import assign, scene_fps
from ..scene.animation.footfalls import with_footfalls
from ..scene.animation.sampling import frame_range
from ..scene.files import import_file
from ..scene.files.paths import legible
from ..scene.review import review
from ..scene.review.verdicts import bakes_of
from ..scene.robot.findings import FIGURES
from ..scene.setup import pairs
from ..scene.setup.examples import add_example
from . import reporting, setup


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "review",
        help="check a file's clips for faults",
        description="Check a file's clips for sliding feet, pops, bent joints and other faults. The file is not "
        "changed. Exit status 3 means that a clip needs confirming, and 4 that one failed.",
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a BVH, FBX, glTF, GLB or .blend file, or a robot's CSV or NPZ")
    add("--robot", type=Path, metavar="FILE", help="the URDF or MJCF file, if FILE holds joint angles")
    add("--target-armature", metavar="NAME", help="which armature, if the file animates several")
    add("--action", action="append", default=[], metavar="NAME", help="by default every bake, or else every action")
    add("--example-action", action="append", default=[], metavar="NAME", help="an action known to be good")
    add("--source", type=Path, metavar="FILE", help="the motion that the clips should follow")
    add("--source-action", metavar="NAME", help="which of the source file's actions")
    add("--source-armature", metavar="NAME", help="which armature, if the source file animates several")
    add("--pairs", type=Path, metavar="FILE", help="the bone pairs; by default they are proposed and printed")
    reporting.add_arguments(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    reporting.check_reports(options, [options.file, options.robot, options.source, options.pairs])
    if options.source is None and (options.pairs or options.source_action or options.source_armature):
        raise UserError("--pairs, --source-action and --source-armature need --source.")
    setup.import_robot(options.robot)
    file = setup.open_target_file(options.file, options.target_armature, options.action)
    target, scene = file.rig, bpy.context.scene
    target.m2m.preview = False
    chosen = [file.action(name) for name in options.action] or bakes_of(target) or list(file.actions.values())
    if not chosen:
        raise UserError(f'"{options.file.name}" holds no animation.')
    names = {action: name for name, action in file.actions.items()}
    for name in options.example_action:
        add_example(target, file.action(name))
    source = _load_source(target, options) if options.source else None
    subject, entries = finish(review.subject_steps(target, scene)), []
    for number, action in enumerate(chosen, start=1):
        entry = Entry(names.get(action, action.name), legible(options.file.name), action.name)
        try:
            judged = finish(review.review_steps(target, action, scene, subject, source))
            entry = with_footfalls(judged.fill(entry, bool(options.report)), action)
            entries.append(reporting.decide(entry, action, options))
        except UserError as error:
            entries.append(Entry(entry.clip, entry.file, entry.action, str(error)))
        reporting.print_entry(entries[-1], number / len(chosen))
        for finding in entries[-1].findings:
            if finding.severity != "NOTE" or finding.check == FIGURES:
                print(f"{'':14}{finding}")
    return reporting.conclude(target.name, entries, options)


def _load_source(target: bpy.types.Object, options: argparse.Namespace) -> review.Source:
    scene, name = bpy.context.scene, options.source_action
    file = import_file(options.source, scene, retime=False)
    file = setup.choose_rig(file, options.source_armature, [name] if name else [], "--source-armature")
    if name:
        assign(file.rig, file.action(name))
    target.m2m.source, target.m2m.source_action = file.rig, None
    setup.set_pairs(target, options)
    first, last = frame_range(file.rig, None, scene)
    step = file.fps / scene_fps(scene)
    frames = np.minimum(first + step * np.arange(round((last - first) / step) + 1), last)
    return review.Source(file.rig, None, frames, pairs.pairs_of(target), review.asked_for(target))
