"""From flags to a target with its set-up, and from its actions to a file. Shared by the commands."""

from __future__ import annotations

import argparse
import math
import sys
from dataclasses import replace
from pathlib import Path

import bpy

from ..core.errors import UserError
from ..scene import pairs
from ..scene.actions import assign
from ..scene.examples import add_example, propose_examples
from ..scene.files import EXPORT_SUFFIXES, SOURCE_SUFFIXES, Exported, Imported, export, import_file
from ..scene.files.adopting import adopt
from ..scene.files.blend import is_open, open_blend, save_blend
from ..scene.files.importing import contents_of_open_file, listed, unnumbered
from ..scene.files.paths import check_readable, suffix_of
from ..scene.files.presets import PRESETS
from ..scene.files.scratch import set_scene_fps
from ..scene.sampling import frame_range, playing_action

OUTPUT_SUFFIXES = (*EXPORT_SUFFIXES, ".blend")
EXPORT_DIFFERS = 5  # the exit status when a file was written, but does not play as it should
_NOT_SETTINGS = {"name", "format_version", "preview", "live", "held_state", "active_example", "active_pair"}
_SWITCHES = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--source", type=Path, required=True, metavar="FILE", help="the motion to transfer")
    parser.add_argument("--source-action", metavar="NAME", help="which of the source file's actions")
    parser.add_argument("--source-armature", metavar="NAME", help="which armature, if the file animates several")


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", type=Path, metavar="FILE", help="the character; by default the first example file")
    add("--target-armature", metavar="NAME", help="which armature, if the file animates several")
    add("--example", type=Path, action="append", default=[], metavar="FILE", help="a file of the target moving")
    add("--example-action", action="append", default=[], metavar="NAME", help="an action to use as an example")
    add("--no-examples", action="store_true", help="make a plain retarget, and propose no examples")
    add("--pairs", type=Path, metavar="FILE", help="the bone pairs; by default they are proposed and printed")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting, such as follow=0.5")


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    presets = [name.lower() for name in PRESETS]
    parser.add_argument("--preset", type=str.lower, choices=presets, default="generic", help="the engine to export for")
    parser.add_argument("--in-place", action="store_true", help="leave the travel out of the exported clips")


def check_output(path: Path, inputs: list[Path | None]) -> None:
    """Refuse before any work is done."""
    suffix_of(path, OUTPUT_SUFFIXES)
    if path.is_dir():
        raise UserError(f'"{path}" is a folder, not a file.')
    if path.exists() and any(given is not None and given.exists() and given.samefile(path) for given in inputs):
        raise UserError(f'The output "{path}" is also an input, so choose another name.')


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
    if suffix_of(path, SOURCE_SUFFIXES) == ".blend":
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
    if options.example or options.example_action or options.no_examples:
        setup.examples.clear()
        _add_given_examples(file, options)
    elif not setup.examples and (proposed := propose_examples(file.rig)):
        print(f"Examples: {listed([action.name for action in proposed])}")
    for example in setup.examples:
        example.fps = example.fps or file.fps
    for assignment in options.set:
        _apply_setting(setup, assignment)
    return file.rig


def _add_given_examples(own: Imported, options: argparse.Namespace) -> None:
    """Named actions come from any of the files. An example file with none of the names gives its own choice."""
    target, unfound, searched = own.rig, dict.fromkeys(options.example_action), dict.fromkeys(own.actions)
    given = dict.fromkeys(path.resolve() for path in options.example)
    for path in dict.fromkeys([own.path.resolve(), *given]):
        file = own if path == own.path.resolve() else _example_file(path, target)
        searched |= dict.fromkeys(file.actions)
        chosen = {name: action for name in options.example_action if (action := file.find(name))}
        unfound = {name: None for name in unfound if name not in chosen}
        actions = list(dict.fromkeys(chosen.values())) or (_unnamed_examples(file, options) if path in given else [])
        if file is not own:
            names = [action.name for action in actions]
            actions = [adopt(action, file.rig, target, bpy.context.scene, path.name) for action in actions]
            file.remove()
            for action, name in zip(actions, names, strict=True):
                action.name = name
        for action in actions:
            add_example(target, action)
            target.m2m.examples[-1].fps = file.fps
    if unfound:
        raise UserError(
            f'There is no action "{next(iter(unfound))}" for the target, which has {listed(list(searched))}.'
        )


def _example_file(path: Path, target: bpy.types.Object) -> Imported:
    file = import_file(path, bpy.context.scene, retime=False)
    bones = set(target.data.bones.keys())
    return replace(file, rig=max([file.rig, *file.armatures], key=lambda rig: len(bones & set(rig.data.bones.keys()))))


def _unnamed_examples(file: Imported, options: argparse.Namespace) -> list[bpy.types.Action]:
    own = list(file.actions.values())
    if not own:
        raise UserError(f'The example "{file.path.name}" holds no animation.')
    if len(own) == 1:
        return own
    if options.example_action:
        return []
    kept = len(file.rig.m2m.examples)
    proposed = [action for action in propose_examples(file.rig) if action in own]
    pairs.remove_items(file.rig.m2m.examples, range(kept, len(file.rig.m2m.examples)))
    print(f'Examples from "{file.path.name}": {listed([action.name for action in proposed])}')
    return proposed


def is_set(name: str, options: argparse.Namespace) -> bool:
    return any(assignment.partition("=")[0].strip() == name for assignment in options.set)


def _apply_setting(setup: bpy.types.PropertyGroup, assignment: str) -> None:
    name, _, text = (part.strip() for part in assignment.partition("="))
    owner = setup if name in setup.bl_rna.properties else setup.delivery
    field = owner.bl_rna.properties.get(name)
    if field is None or name in _NOT_SETTINGS or field.type in ("POINTER", "COLLECTION"):
        fields = (*setup.bl_rna.properties, *setup.delivery.bl_rna.properties)
        meant = [own.identifier for own in fields if own.name.casefold() == name.replace("_", " ").casefold()]
        raise UserError(
            f'There is no setting "{name}"'
            + (f': the panel\'s is "{meant[0]}" here.' if meant and field is None else ".")
        )
    value: str | float | bool | None = text
    if field.type == "ENUM":
        expected = listed([key.lower() for key in field.enum_items.keys()], "or")  # noqa: SIM118 (not a dict)
        value = text.upper() if text.upper() in field.enum_items else None
    elif field.type == "BOOLEAN":
        expected, value = "true or false", _SWITCHES.get(text.lower())
    elif field.type in ("INT", "FLOAT"):
        whole = field.type == "INT"
        expected = f"a {'whole ' * whole}number from {field.hard_min:g} to {field.hard_max:g}"
        try:
            number = int(text) if whole else float(text)
        except ValueError:
            number = math.nan
        value = number if field.hard_min - 1e-7 <= number <= field.hard_max + 1e-7 else None
    if value is None:
        raise UserError(f'The setting "{name}" takes {expected}, not "{text}".')
    setattr(owner, name, value)
    if name in ("frame_start", "frame_end"):
        owner.use_range = True


def _source_file(path: Path, target: bpy.types.Object) -> Imported:
    if not is_open(path):
        return import_file(path, bpy.context.scene, retime=False)
    file = contents_of_open_file(path, bpy.context.scene)
    others = [rig for rig in file.armatures if rig != target]
    if not others:
        raise UserError(f'"{path.name}" holds no armature but the target, which cannot be its own source.')
    return replace(file, armatures=others)


def load_source(target: bpy.types.Object, options: argparse.Namespace) -> Imported:
    """Import the source, and give the scene its frame rate."""
    scene, name = bpy.context.scene, options.source_action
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
    set_scene_fps(scene, (is_set("source_fps", options) and setup.source_fps) or file.fps)
    setup.source_fps = 0
    return file


def set_pairs(target: bpy.types.Object, options: argparse.Namespace, any_clip: bool = False) -> None:
    """From the pairs file, or those saved with the target if they fit, or else proposed and printed."""
    if options.pairs is not None:
        for note in pairs.load_pairs(target, options.pairs):
            print(f"motion2motion: warning: {note}", file=sys.stderr)
        return
    setup = target.m2m
    if setup.pairs and all(pair.source_bone in setup.source.data.bones for pair in setup.pairs):
        print("Pairs saved with the target:")
    else:
        setup.pairs.clear()
        pairs.auto_pair(target, bpy.context.scene, any_clip)
        print("Proposed pairs:")
    for pair in setup.pairs:
        print(f"  {pair.source_bone} -> {pair.target_bone}")


def write_output(
    target: bpy.types.Object, actions: list[bpy.types.Action], path: Path, options: argparse.Namespace
) -> int:
    """Write the file, say so, and return the exit status."""
    scene = bpy.context.scene
    if suffix_of(path, OUTPUT_SUFFIXES) == ".blend":
        if actions:
            scene.frame_start, scene.frame_end = map(round, frame_range(target, actions[0], scene))
            scene.frame_set(scene.frame_start)
        save_blend(path)
        print(f'Wrote "{path.name}".')
        return 0
    return report_export(export(target, actions, path, scene, options.preset.upper(), options.in_place))


def report_export(exported: Exported) -> int:
    print(exported.message, file=sys.stdout if exported.matches else sys.stderr)
    return 0 if exported.matches else EXPORT_DIFFERS
