"""`motion2motion transfer`: one clip onto one character."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import bpy

from ..scene.animation.actions import scene_fps
from ..scene.animation.sampling import playing_action
from ..scene.clips.baking import list_bake
from ..scene.files.paths import check_readable
from ..scene.review.review import review_action
from ..scene.transfer.bake import bake
from . import output, settings, setup


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "transfer",
        help="transfer one clip to a character",
        description="Transfer one clip to a character. Formats go by extension: BVH, FBX, glTF, GLB and .blend.",
    )
    setup.add_source_arguments(parser)
    setup.add_target_arguments(parser)
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help="the file to write")
    output.add_export_arguments(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    output.check_output(options, [options.source, options.target, options.pairs, *options.example])
    check_readable(options.source)
    target = setup.open_target(options)
    own_fps, own_clips = scene_fps(bpy.context.scene), output.own_clips(target, options)
    source = setup.load_source(target, options)
    setup.set_examples(target, options, own_fps)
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
        print(review_action(target, action, bpy.context.scene).summary)
    return output.write_output(target, [action], own_fps, options, own_clips)
