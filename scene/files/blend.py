"""Opening and saving .blend files. Scripts inside them are never run."""

from __future__ import annotations

from pathlib import Path, PureWindowsPath

import bpy

from ...core.errors import UserError
from .paths import atomic, check_readable, is_among
from .scratch import silenced


def unreadable(path: Path) -> UserError:
    return UserError(f'"{path.name}" is cut off, damaged, or not a .blend file that this Blender can open.')


def is_open(path: Path) -> bool:
    return bool(bpy.data.filepath) and path.resolve() == Path(bpy.data.filepath).resolve()


def open_blend(path: Path) -> None:
    """Replace the open file."""
    check_readable(path)
    try:
        with silenced():
            bpy.ops.wm.open_mainfile(filepath=str(path.resolve()), load_ui=False, use_scripts=False)
    except RuntimeError as error:
        raise unreadable(path) from error
    find_libraries(path, list(bpy.data.libraries))


def located(path: Path, library: bpy.types.Library) -> Path | None:
    """A file from another machine links to that machine's paths. Look beside it and one folder up."""
    name, folder = PureWindowsPath(library.filepath).name, path.resolve().parent
    places = (Path(bpy.path.abspath(library.filepath)), folder / name, folder.parent / name)
    return next((place for place in places if place.is_file()), None)


def find_libraries(path: Path, libraries: list[bpy.types.Library]) -> None:
    for library in libraries:
        found = located(path, library)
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
        _check_whole(draft, path)


def _check_whole(draft: Path, path: Path) -> None:
    """Blender reports no error if the disk fills up as it writes the end of a compressed file."""
    try:
        with silenced(), bpy.data.temp_data() as data, data.libraries.load(str(draft)):
            pass
    except OSError as error:
        raise UserError(f'"{path}" could not be saved whole. Is the disk full?') from error
