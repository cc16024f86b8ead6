"""`motion2motion transfer`: one clip onto one character."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import bpy

from ..scene.animation.actions import scene_fps
from ..scene.animation.remembering import remembering
from ..scene.animation.sampling import playing_action
from ..scene.clips.baking import list_bake
from ..scene.files import Imported
from ..scene.files.paths import check_readable
from ..scene.transfer.bake import bake
from . import output, settings, setup


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "transfer",
        help="transfer one clip to a character",
        description="Transfer one clip to a character. Formats go by extension: BVH, FBX, glTF, GLB and .blend, "
        "and for robots URDF and MJCF in, and CSV and NPZ out.",
    )
    setup.add_source_arguments(parser)
    setup.add_target_arguments(parser)
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help="the file to write")
    parser.add_argument(
        "--fps", type=output.frame_rate, help="the result's rate; by default the source's, or 30 for a robot"
    )
    output.add_export_arguments(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    output.check_output(
        options, [options.source, options.target, options.pairs, options.source_robot, *options.example]
    )
    check_readable(options.source)
    target = setup.open_target(options)
    target_fps, target_clips = scene_fps(bpy.context.scene), output.clips_of_target(target, options)
    output.check_robot(target, options)
    source = setup.load_source(target, options, output.result_fps(target, options))
    with remembering():
        action = _transfer(target, source, target_fps, options)
    return output.write_output(target, [action], target_fps, options, target_clips)


def _transfer(
    target: bpy.types.Object, source: Imported, target_fps: float, options: argparse.Namespace
) -> bpy.types.Action:
    setup.set_examples(target, options, target_fps)
    setup.set_pairs(target, options)
    # By the file's own name for the clip: Blender numbers it if the target has an action of that name too.
    clip = next((name for name, action in source.actions.items() if action == playing_action(source.rig)), None)
    action = bake(target, bpy.context.scene, clip and f"{target.name}_{clip}")
    list_bake(target, action, bpy.context.scene)
    setup.warn_of_pairs(target)
    keeps_settings = options.output.suffix.lower() == ".blend"
    for name in settings.BATCH_SETTINGS:
        if settings.is_set(name, options) and not keeps_settings:
            output.warn(f'only a batch uses "{name}".')
    if target.m2m.delivery.review_after_bake:
        output.print_review(target, action)
    return action
