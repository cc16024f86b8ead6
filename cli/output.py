"""From a target's actions to a file. Shared by the commands."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import bpy

from ..core.errors import UserError
from ..core.review.findings import Severity
from ..core.robot.trajectory import CSV_RATE, MOTION_SUFFIXES, ROOT_COLUMNS, column_names
from ..core.steps import finish
from ..scene.animation.actions import scene_fps
from ..scene.animation.sampling import frame_range
from ..scene.clips.finding import matches, unknown_patterns
from ..scene.files import EXPORT_SUFFIXES, Exported, export
from ..scene.files.blend import save_blend
from ..scene.files.export_list import chosen_clip
from ..scene.files.exporters.clips import ChosenClip
from ..scene.files.exporters.presets import PRESETS
from ..scene.files.importers.importing import listed
from ..scene.files.paths import check_writable, is_among, suffix_of
from ..scene.files.robots.writing import MAX_RATE, Written, write_steps
from ..scene.review.review import review_action
from ..scene.robot.stored import is_robot, stored_robot
from ..scene.setup.examples import fitting_actions

OUTPUT_SUFFIXES = (*EXPORT_SUFFIXES, *MOTION_SUFFIXES, ".blend")
EXPORT_DIFFERS = 5  # the exit status when a file was written, but does not play as it should


def print_review(target: bpy.types.Object, action: bpy.types.Action) -> None:
    """The verdict, and each finding that led to it. A robot's notes hold its figures, so those are printed too."""
    review = review_action(target, action, bpy.context.scene)
    print(review.summary)
    for finding in review.findings:
        if finding.severity is not Severity.NOTE or is_robot(target):
            print(f"  {finding}")


def warn(sentence: str) -> None:
    print(f"motion2motion: warning: {sentence}", file=sys.stderr)


def frame_rate(text: str) -> float:
    if not 1 <= (fps := float(text)) <= MAX_RATE:
        raise argparse.ArgumentTypeError(f"it takes a number from 1 to {MAX_RATE:g}")
    return fps


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(fps=None)  # for a command with no --fps
    presets = [name.lower() for name in PRESETS]
    parser.add_argument("--preset", type=str.lower, choices=presets, default="generic", help="the engine to export for")
    parser.add_argument("--in-place", action="store_true", help="leave the travel out of the exported clips")
    parser.add_argument("--animation-only", action="store_true", help="leave the meshes out of the export")
    parser.add_argument("--own-clips", metavar="NAMES", help='also export these actions of the target: "Idle*, Die"')


def clips_of_target(target: bpy.types.Object, options: argparse.Namespace) -> list[ChosenClip]:
    """Call it as soon as the target is open, while the scene has its rate and its actions their names."""
    if options.own_clips is None:
        return []
    actions = {action.name: action for action in fitting_actions(target)}
    if unknown := unknown_patterns(list(actions), [options.own_clips]):
        raise UserError(f'"{target.name}" has no action "{unknown[0]}": it has {listed(list(actions))}.')
    fps = scene_fps(bpy.context.scene)
    return [chosen_clip(target, actions[name], fps=fps) for name in actions if matches(name, options.own_clips)]


def check_output(options: argparse.Namespace, inputs: list[Path | None]) -> None:
    """Refuse before any work is done."""
    path = options.output
    is_blend = suffix_of(path, OUTPUT_SUFFIXES) == ".blend"
    if is_blend and (options.animation_only or options.own_clips):
        raise UserError("--animation-only and --own-clips are for exports, and a .blend file holds everything.")
    if is_blend and (options.in_place or options.preset != "generic"):
        raise UserError("--preset and --in-place are for exports. For a .blend file, try --set root_motion=in_place.")
    if is_motion_file(path) and (options.animation_only or options.own_clips or options.preset != "generic"):
        raise UserError("--preset, --animation-only and --own-clips are for engines, and not for joint angles.")
    check_writable(path)
    if is_among(path, inputs):
        raise UserError(f'The output "{path}" is also an input, so choose another name.')


def is_motion_file(path: Path) -> bool:
    return path.suffix.lower() in MOTION_SUFFIXES


def check_robot(target: bpy.types.Object, options: argparse.Namespace) -> None:
    """Joint angles need a robot. Trainers keep their own list of its joints, so say in what order they come."""
    if options.output and is_motion_file(options.output):
        print(f"Columns: {', '.join([*ROOT_COLUMNS, *column_names(stored_robot(target))])}")


def result_fps(target: bpy.types.Object, options: argparse.Namespace) -> float | None:
    """The rate that was asked for, or the trainers' for a robot."""
    return options.fps or (CSV_RATE if is_robot(target) else None)


def write_output(
    target: bpy.types.Object,
    actions: list[bpy.types.Action],
    target_fps: float,
    options: argparse.Namespace,
    target_clips: list[ChosenClip],
) -> int:
    """Write the file, say so, and return the exit status. `target_fps` is the rate of the target's file."""
    scene, path = bpy.context.scene, options.output
    if suffix_of(path, OUTPUT_SUFFIXES) == ".blend":
        if actions:
            scene.frame_start, scene.frame_end = map(round, frame_range(target, actions[0], scene))
            scene.frame_set(scene.frame_start)
        save_blend(path)
        print(f'Wrote "{path.name}".')
        if abs(scene_fps(scene) / target_fps - 1) > 1e-4:
            warn(
                f"it runs at {scene_fps(scene):g} frames a second, so the target's own "
                f"actions, made for {target_fps:g}, "
                "play at another speed in it. A batch with no --fps keeps the target's rate."
            )
        return 0
    return report_export(export_clips(target, [*actions, *target_clips], path, options))


def export_clips(
    target: bpy.types.Object,
    clips: Sequence[bpy.types.Action | ChosenClip],
    path: Path,
    options: argparse.Namespace,
    inputs: Sequence[Path | None] = (),
) -> Exported | Written:
    """Joint angles take a file for each clip, and none of those may be among `inputs`."""
    scene = bpy.context.scene
    if not is_motion_file(path):
        return export(target, clips, path, scene, options.preset.upper(), options.in_place, options.animation_only)
    chosen = [clip if isinstance(clip, ChosenClip) else ChosenClip(clip) for clip in clips]
    return finish(write_steps(target, chosen, path, scene, options.fps or CSV_RATE, options.in_place, inputs=inputs))


def report_export(exported: Exported | Written) -> int:
    print(exported.message, file=sys.stdout if exported.matches else sys.stderr)
    return 0 if exported.matches else EXPORT_DIFFERS
