"""Clips that come from files: finding the file again, and keeping its rig out of the scene until a clip needs it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import bpy

from ...core.errors import UserError
from ..animation.actions import imported_with, keys_as_imported, mark_as_clip, motion_digest, note_as_imported
from ..files import SOURCE_SUFFIXES, Imported, import_file
from ..files.paths import check_readable, legible
from ..setup.changing_source import has_same_tree
from ..viewport.placing import set_beside
from . import rows
from . import state as states
from .rows import Row

# A folder's .blend and .vrm files are seldom clips: the character and the batch's own output tend to lie there.
FOLDER_SUFFIXES = tuple(suffix for suffix in SOURCE_SUFFIXES if suffix not in (".blend", ".vrm"))
MAX_FILES = 10_000
_SHELVED = "m2m_clip_source"  # on the collection of a file that was imported for its clips


@dataclass(frozen=True)
class Origin:
    """Tells apart clips of one name."""

    place: str = ""  # a file's full path, or an action's name
    file: str = ""
    digest: str = ""  # of a file's contents

    @staticmethod
    def of(path: Path) -> Origin:
        place = os.fsencode(os.path.realpath(path)).decode(errors="backslashreplace")
        return Origin(place, legible(path.name), digest_of(path))

    @property
    def fields(self) -> dict[str, str]:
        """As a row has them."""
        return {"origin": self.place, "file": self.file, "file_digest": self.digest}


def files_in(folder: Path, suffixes: tuple[str, ...] = FOLDER_SUFFIXES) -> list[Path]:
    try:
        # Archives made on a Mac hold a hidden "._" twin of every file.
        paths = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]
    except OSError as error:
        raise UserError(f'The folder "{folder}" cannot be read: {error.strerror}.') from error
    if not paths:
        raise UserError(f'The folder "{folder}" holds no BVH, FBX, glTF, .vrma, .npz or .npy file.')
    if len(paths) > MAX_FILES:
        raise UserError(f'The folder "{folder}" holds {len(paths):,} files, and the limit is {MAX_FILES:,}.')
    return sorted(paths, key=lambda path: (path.name.casefold(), path.name))


def digest_of(path: Path) -> str:
    """Empty if it cannot be read: the import says what is wrong."""
    with suppress(OSError, UserError):
        status = path.stat()
        return _digest(path, status.st_mtime_ns, status.st_size, status.st_ino)
    return ""


@lru_cache(maxsize=MAX_FILES)
def _digest(path: Path, *version: int) -> str:
    check_readable(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def path_of(row: Row) -> Path | None:
    """Where the row's file is now. It may have moved along with the .blend file."""
    places = [bpy.path.abspath(row.relative_path)] if row.relative_path and bpy.data.is_saved else []
    return next((Path(place) for place in (*places, row.origin) if place and os.path.isfile(place)), None)  # noqa: PTH113 (it never raises)


def note_relative_paths(target: bpy.types.Object, blend_file: str) -> None:
    for row in target.m2m.clips:
        if row.file and (path := path_of(row)):
            with suppress(ValueError):  # it is on another drive
                row.relative_path = bpy.path.relpath(str(path), start=str(Path(blend_file).parent))


def has_changed(row: Row) -> bool:
    """Whether the row's file was saved again since it was read."""
    return bool(row.file and (path := path_of(row)) and digest_of(path) != row.file_digest)


def is_lost(row: Row) -> bool:
    """Whether its action was deleted. It must not then take whatever else the source plays."""
    return bool(row.origin and row.played is None and rows.value_of(row, "source") is not None)


def clips_in(file: Imported) -> dict[str, bpy.types.Action]:
    """A file of one clip is known by the file's name, whatever its exporter called the take."""
    if not (actions := file.actions):
        raise UserError(f'"{file.path.name}" holds no animation.')
    return {legible(file.path.stem): next(iter(actions.values()))} if len(actions) == 1 else actions


def read_clips(path: Path, scene: bpy.types.Scene) -> Imported:
    """The file, with its actions marked so that none is taken for an example of the target."""
    file = import_file(path, scene)
    try:
        for name, action in clips_in(file).items():
            mark_as_clip(action, file.rig, name)
    except UserError:
        file.remove()
        raise
    return file


def shelve(file: Imported, target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Keep the import in the .blend file, beside the target, and out of the scene."""
    set_beside(file.rig, target)
    for action in file.actions.values():
        note_as_imported(action, scene)
    for collection in file.rig.users_collection:
        collection[_SHELVED] = collection.use_fake_user = True
        scene.collection.children.unlink(collection)


def shelf_of(source: bpy.types.Object | None) -> bpy.types.Collection | None:
    return next((item for item in source.users_collection if _SHELVED in item), None) if source else None


def bring_out(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Of the sources that were imported for clips, only those of open clips are in the scene."""
    in_scene, rigs = scene.collection.children, [rig for rig in scene.objects if rig.type == "ARMATURE"]
    wanted = {shelf_of(rig.m2m.source) for rig in (target, *rigs) if rig.is_property_set("m2m")} - {None}
    for collection in [item for item in in_scene if _SHELVED in item and item not in wanted]:
        in_scene.unlink(collection)
    for collection in wanted - set(scene.collection.children_recursive):
        in_scene.link(collection)


def needs_reading(row: Row) -> bool:
    """Whether the row's file was never imported, or its rig or action was deleted since."""
    source = rows.value_of(row, "source")
    return bool(row.file) and not (source and source.users_collection and row.played)


def load(row: Row, scene: bpy.types.Scene, anew: bool = False) -> None:
    """Give a closed row from a file its source, if it has none. The other rows of that file share it."""
    if not (anew or needs_reading(row)):
        return
    if (path := path_of(row)) is None:
        raise UserError(f'The file "{row.origin or row.file}" is gone. Add it again from where it is now.')
    file, target, origin = read_clips(path, scene), row.id_data, Origin.of(path)
    if row.title not in (clips := clips_in(file)):
        file.remove()
        raise UserError(f'"{path.name}" no longer holds "{row.title}".')
    shelve(file, target, scene)
    for other in [other for other in target.m2m.clips if (other.origin, other.file) == (row.origin, row.file)]:
        if other.title in clips and (anew or needs_reading(other)):
            other.origin, other.file_digest = origin.place, origin.digest
            _give_source(other, file.rig, clips[other.title])


def _give_source(row: Row, source: bpy.types.Object, action: bpy.types.Action) -> None:
    state = states.load(row)
    if "source" in state and not row.needs_proposal and not has_same_tree(state["source"], source):
        row.needs_proposal, row.paired_source = True, state["source"]
        rows.set_overrides(row, rows.overrides_of(row) - {"pairs"})  # so that they are carried over
    row.played = action
    states.save(row, state | {"source": source, "source_action": action})


def release_unused(rigs: Sequence[bpy.types.Object]) -> None:
    """An import that none of these rigs' clips needs any more goes at the next save, unless it has another user."""
    holders = [holder for rig in rigs for holder in (rig.m2m.defaults, *rig.m2m.clips)]
    used = {item.block for holder in holders for item in holder.blocks}
    used |= {block for rig in rigs for block in (rig.m2m.source, *(row.paired_source for row in rig.m2m.clips))}
    for shelf in [item for item in bpy.data.collections if _SHELVED in item and not item.library]:
        shelf.use_fake_user = not used.isdisjoint(shelf.objects)
        for action in () if shelf.use_fake_user else bpy.data.actions:
            if imported_with(action) in shelf.objects.keys() and keys_as_imported(action) == motion_digest(action):  # noqa: SIM118 (not a dict)
                action.use_fake_user = False
