"""Examples from other files, whose copy of the skeleton may differ in axes, units and rest pose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy

from ...core.errors import UserError
from ...core.robot.trajectory import is_robot_motion
from ..files.importers.adopting import adopt
from ..files.importers.contents import FileAction
from ..files.importers.importing import Imported, import_file, listed
from ..files.robots.motion import read_action
from ..files.scratch import removed_on_error
from .examples import add_example, fitting_actions, suited


def add_from_file(target: bpy.types.Object, path: Path, scene: bpy.types.Scene) -> list[bpy.types.Action]:
    """Add the file's best actions as examples. Nothing else of the file stays."""
    with removed_on_error():
        file = _import_for(target, path, scene)
        actions = _chosen_actions(file)
        if not actions:
            raise UserError(f'"{path.name}" holds no action that would make an example.')
        return _add(target, file, actions, scene)


def add_named(
    character: Imported, paths: Sequence[Path], names: Sequence[str], scene: bpy.types.Scene
) -> dict[Path, list[str]]:
    """Add the named actions, from the character's own file or any of `paths`.

    With no names, each of `paths` gives its best actions. Returns what was chosen so, from files that had a choice.
    """
    target, unfound, searched = character.rig, dict.fromkeys(names), dict.fromkeys(character.actions)
    given, proposed = dict.fromkeys(path.resolve() for path in paths), {}
    for path in dict.fromkeys([character.path.resolve(), *given]):
        file = character if path == character.path.resolve() else _import_for(target, path, scene)
        searched |= dict.fromkeys(file.actions)
        found = {name: action for name in names if (action := file.find(name))}
        unfound = {name: None for name in unfound if name not in found}
        actions = list(dict.fromkeys(found.values()))
        if not actions and path in given and not (names and len(file.actions) > 1):
            actions = _chosen_actions(file)
            if len(file.actions) > 1:
                proposed[file.path] = [action.name for action in actions]
        _add(target, file, actions, scene)
    if unfound:
        raise UserError(
            f'There is no action "{next(iter(unfound))}" for the target, which has {listed(list(searched))}.'
        )
    return proposed


def _import_for(target: bpy.types.Object, path: Path, scene: bpy.types.Scene) -> Imported:
    """The file, with the armature that is most like the target as its main one."""
    if is_robot_motion(path):
        action, fps = read_action(target, path)
        return Imported(path, [target], target, [FileAction(target, action.name, action)], fps, [action])
    file = import_file(path, scene, retime=False)
    bones = set(target.data.bones.keys())
    return replace(file, rig=max([file.rig, *file.armatures], key=lambda rig: len(bones & set(rig.data.bones.keys()))))


def _chosen_actions(file: Imported) -> list[bpy.types.Action]:
    held = list(file.actions.values())
    if not held:
        raise UserError(f'The example "{file.path.name}" holds no animation.')
    return held if len(held) == 1 else [action for action in suited(fitting_actions(file.rig)) if action in held]


def _add(
    target: bpy.types.Object, file: Imported, actions: list[bpy.types.Action], scene: bpy.types.Scene
) -> list[bpy.types.Action]:
    """Another file's actions are moved onto the target, and the rest of that file is removed."""
    if file.rig != target:
        names = [action.name for action in actions]
        actions = [adopt(action, file.rig, target, scene, file.path.name) for action in actions]
        file.remove()
        for action, name in zip(actions, names, strict=True):
            action.name = name
    for action in actions:
        add_example(target, action)
        target.m2m.examples[-1].fps = file.fps
    return actions
