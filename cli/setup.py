"""From flags to a target with its set-up. Shared by the commands."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

import bpy

from ..core.errors import UserError
from ..core.robot.reading import ROBOT_SUFFIXES
from ..scene.animation.actions import assign
from ..scene.animation.sampling import playing_action
from ..scene.clips import switching
from ..scene.files import SOURCE_SUFFIXES, Imported, import_file
from ..scene.files.blend import is_open, open_blend
from ..scene.files.importers.importing import contents_of_open_file, listed, unnumbered
from ..scene.files.paths import check_readable, suffix_of
from ..scene.files.scratch import set_scene_fps
from ..scene.setup import example_files, pair_warnings, pairs
from ..scene.setup.examples import propose_examples
from . import settings
from .output import warn


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--source", type=Path, required=True, metavar="FILE", help="the motion to transfer")
    parser.add_argument("--source-action", metavar="NAME", help="which of the source file's actions")
    parser.add_argument("--source-armature", metavar="NAME", help="which armature, if the file animates several")
    add_source_robot_argument(parser)


def add_source_robot_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source-robot", type=Path, metavar="FILE", help="whose joint angles the source holds, if not the target's"
    )


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", type=Path, metavar="FILE", help="the character; by default the first example file")
    add("--target-armature", metavar="NAME", help="which armature, if the file animates several")
    add("--example", type=Path, action="append", default=[], metavar="FILE", help="a file of the target moving")
    add("--example-action", action="append", default=[], metavar="NAME", help="an action to use as an example")
    add("--no-examples", action="store_true", help="make a plain retarget, and propose no examples")
    add("--pairs", type=Path, metavar="FILE", help="the bone pairs; by default they are proposed and printed")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting, such as follow=0.5")


def choose_rig(file: Imported, name: str | None, action_names: list[str], flag: str) -> Imported:
    """The armature that was named, or else the only one that can be meant."""
    if name is not None:
        named = [rig for rig in file.armatures if rig.name == name]
        named = named or [rig for rig in file.armatures if unnumbered(rig.name).casefold() == name.casefold()]
        if not named:
            known = listed([unnumbered(rig.name) for rig in file.armatures])
            raise UserError(f'"{file.path.name}" has no armature "{name}": it has {known}.')
        return replace(file, rig=named[0])
    choices = [replace(file, rig=rig) for rig in file.armatures]
    animated = [choice for choice in choices if choice.actions] or choices
    animated = [choice for choice in animated if action_names and all(map(choice.find, action_names))] or animated
    if len(animated) > 1:
        known = listed([unnumbered(choice.rig.name) for choice in animated])
        raise UserError(f'"{file.path.name}" holds the armatures {known}, so choose one with {flag}.')
    return animated[0]


def open_target_file(path: Path, armature: str | None, action_names: list[str]) -> Imported:
    """The character in the current scene, which takes the file's frame rate. A .blend file is opened."""
    if suffix_of(path, (*SOURCE_SUFFIXES, *ROBOT_SUFFIXES, ".csv")) == ".blend":
        open_blend(path)
        file = contents_of_open_file(path, bpy.context.scene)
        if armature is None and bpy.context.scene.m2m.target in file.armatures:
            armature = bpy.context.scene.m2m.target.name
    else:
        file = import_file(path, bpy.context.scene, retime=False)
        set_scene_fps(bpy.context.scene, file.fps)
    file = choose_rig(file, armature, action_names, "--target-armature")
    bpy.context.scene.m2m.target = file.rig
    return file


def open_target(options: argparse.Namespace) -> bpy.types.Object:
    """The target, with its examples and settings. Each example keeps its own frame rate, whatever the scene's."""
    if options.target is None and not options.example:
        raise UserError("Give the character with --target, or with --example.")
    if options.no_examples and (options.example or options.example_action):
        raise UserError("--no-examples cannot go with --example or --example-action.")
    for path in options.example:
        if not path.suffix and not path.exists():
            raise UserError(f'There is no file "{path}". To name an action, use --example-action.')
        check_readable(path)
    file = open_target_file(options.target or options.example[0], options.target_armature, options.example_action)
    if others := [rig.name for rig in file.armatures if rig != file.rig]:
        print(f'Target: "{file.rig.name}". An export leaves out {listed(others)}, with any meshes.')
    setup = file.rig.m2m
    setup.preview = False
    switching.start_draft(file.rig)
    if options.example or options.example_action or options.no_examples:
        setup.examples.clear()
        chosen = example_files.add_named(file, options.example, options.example_action, bpy.context.scene)
        for path, names in chosen.items():
            print(f'Examples from "{path.name}": {listed(names)}')
    for example in setup.examples:
        example.fps = example.fps or file.fps
    for assignment in options.set:
        settings.apply(file.rig, assignment)
    return file.rig


def set_examples(target: bpy.types.Object, options: argparse.Namespace, fps: float, any_clip: bool = False) -> None:
    """Propose those that suit the source, if the target has none and the flags name none. `fps` is its file's."""
    setup = target.m2m
    if setup.examples or options.example or options.example_action or options.no_examples:
        return
    if proposed := propose_examples(target, any_clip):
        print(f"Examples: {listed([action.name for action in proposed])}")
    for example in setup.examples:
        example.fps = fps


def _source_file(path: Path, target: bpy.types.Object) -> Imported:
    if not is_open(path):
        return import_file(path, bpy.context.scene, retime=False)
    file = contents_of_open_file(path, bpy.context.scene)
    others = [rig for rig in file.armatures if rig != target]
    if not others:
        raise UserError(f'"{path.name}" holds no armature but the target, which cannot be its own source.')
    return replace(file, armatures=others)


def import_robot(path: Path | None) -> None:
    """Files of joint angles that are imported after this are read as that robot's."""
    if path is not None:
        suffix_of(path, ROBOT_SUFFIXES)
        import_file(path, bpy.context.scene)


def load_source(target: bpy.types.Object, options: argparse.Namespace, fps: float | None = None) -> Imported:
    """Import the source, and give the scene this frame rate, or else the source's."""
    scene, name = bpy.context.scene, options.source_action
    import_robot(options.source_robot)
    file = _source_file(options.source, target)
    file = choose_rig(file, options.source_armature, [name] if name else [], "--source-armature")
    setup, playing = target.m2m, playing_action(file.rig)
    setup.source, setup.source_action = file.rig, None
    if name is not None:
        setup.source_action = file.action(name)
        assign(file.rig, setup.source_action)
    elif len(file.actions) > 1 and playing is not None:
        print(f'Source action: "{unnumbered(playing.name)}" (choose another with --source-action)')
    elif len(file.actions) > 1 and not file.plays:
        raise UserError(f'"{file.path.name}" holds {listed(list(file.actions))}, so choose one with --source-action.')
    elif file.actions and not file.plays:
        assign(file.rig, next(iter(file.actions.values())))
    source_fps = (settings.is_set("source_fps", options) and setup.source_fps) or file.fps
    set_scene_fps(scene, fps or source_fps)
    setup.source_fps = source_fps if fps else 0
    return file


def warn_of_pairs(target: bpy.types.Object, any_clip: bool = False) -> None:
    """What the panel says of each row. Proposed pairs have nothing to mend."""
    if all(row.is_proposed for row in target.m2m.pairs):
        return
    for number, sentence in pair_warnings.warnings(target, any_clip).items():
        if not target.m2m.pairs[number].is_proposed:
            warn(f"pair {number + 1}: {sentence}")


def set_pairs(target: bpy.types.Object, options: argparse.Namespace, any_clip: bool = False) -> None:
    """From the pairs file, or those saved with the target if they fit, or else proposed and printed."""
    if options.pairs is not None:
        for note in pairs.load_pairs(target, options.pairs):
            warn(note)
        return
    setup = target.m2m
    saved = [pair.source_bone for pair in setup.pairs if pair.source_bone]
    if saved and all(bone in setup.source.data.bones for bone in saved):
        print("Pairs saved with the target:")
    else:
        setup.pairs.clear()
        pairs.auto_pair(target, bpy.context.scene, any_clip)
        print("Proposed pairs:")
    for pair in setup.pairs:
        print(f"  {pair.source_bone} -> {pair.target_bone}")
