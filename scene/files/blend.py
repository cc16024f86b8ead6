"""Reading and writing .blend files. Scripts inside them are never run."""

from __future__ import annotations

from pathlib import Path, PureWindowsPath

import bpy

from ...core.errors import UserError
from ..animation.actions import scene_fps
from .importers.readers import Contents, Take, armatures_in, fits
from .paths import atomic, check_readable, is_among
from .scratch import NewData, remove_data, silenced


def _unreadable(path: Path) -> UserError:
    return UserError(f'"{path.name}" is cut off, damaged, or not a .blend file that this Blender can open.')


def is_open(path: Path) -> bool:
    return bool(bpy.data.filepath) and path.resolve() == Path(bpy.data.filepath).resolve()


def takes_among(rigs: list[bpy.types.Object], actions: dict[str, bpy.types.Action]) -> list[Take]:
    return [Take(rig, name, action) for rig in rigs for name, action in actions.items() if fits(action, rig)]


def read_blend(path: Path, scratch: bpy.types.Scene) -> Contents:
    """Append the file's armatures, with what they deform, and its actions."""
    if is_open(path):
        raise UserError(f'"{path.name}" is the file that is open, so its rigs are here already.')
    new, rigs_before = NewData(), [item for item in bpy.data.objects if item.type == "ARMATURE"]
    try:
        with bpy.data.libraries.load(str(path)) as (offered, appended):
            action_names = list(offered.actions)
            appended.actions, appended.scenes = list(offered.actions), list(offered.scenes)
            appended.objects = list(offered.objects)
    except (OSError, RuntimeError, ValueError) as error:
        raise _unreadable(path) from error
    libraries = new.blocks(bpy.types.Library)
    links_here = any(is_open(found) for library in libraries if (found := _located(path, library)))
    if not links_here:
        _find_libraries(path, libraries)
    scenes = new.blocks(bpy.types.Scene)
    fps = scene_fps(max(scenes, key=lambda scene: len(armatures_in(scene))) if scenes else scratch)
    objects = {item for scene in scenes for item in scene.objects} or set(new.blocks(bpy.types.Object))
    rigs = {item for item in objects if item.type == "ARMATURE"}
    if links_here:
        # Blender crashes if it links from the file that is open. That file's rigs are here already.
        objects = rigs = {rig.copy() for rig in rigs_before}
    for item in objects:
        if item in rigs or item.find_armature() in rigs or (item.parent in rigs and item.type == "MESH"):
            scratch.collection.objects.link(item)
    remove_data(scenes)
    actions = {name: action for name, action in zip(action_names, appended.actions, strict=True) if action}
    return Contents(takes_among(armatures_in(scratch), actions), fps, fps)


def open_blend(path: Path) -> None:
    """Replace the open file."""
    check_readable(path)
    try:
        with silenced():
            bpy.ops.wm.open_mainfile(filepath=str(path.resolve()), load_ui=False, use_scripts=False)
    except RuntimeError as error:
        raise _unreadable(path) from error
    _find_libraries(path, list(bpy.data.libraries))


def _located(path: Path, library: bpy.types.Library) -> Path | None:
    """A file from another machine links to that machine's paths. Look beside it and one folder up."""
    name, folder = PureWindowsPath(library.filepath).name, path.resolve().parent
    places = (Path(bpy.path.abspath(library.filepath)), folder / name, folder.parent / name)
    return next((place for place in places if place.is_file()), None)


def _find_libraries(path: Path, libraries: list[bpy.types.Library]) -> None:
    for library in libraries:
        found = _located(path, library)
        if found is None and any(rig.library == library for rig in bpy.data.armatures):
            name = PureWindowsPath(library.filepath).name
            raise UserError(f'"{path.name}" links its rig from "{name}", which is not beside it or one folder up.')
        if found is not None and found != Path(bpy.path.abspath(library.filepath)):
            library.filepath = str(found)
            library.reload()


def save_blend(path: Path) -> None:
    """Save a copy of the open file."""
    if is_among(path, (Path(bpy.path.abspath(library.filepath)) for library in bpy.data.libraries if library.users_id)):
        raise UserError(f'The output "{path}" is a library that an input links to, so choose another name.')
    with atomic(path) as draft:
        draft.unlink()  # or Blender keeps it as a .blend1
        try:
            with silenced():
                bpy.ops.wm.save_as_mainfile(filepath=str(draft), copy=True, compress=True)
        except RuntimeError as error:
            raise UserError(f'"{path}" could not be saved.') from error
