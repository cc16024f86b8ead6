"""Where a batch's clips come from: the actions that fit the source, or files."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import bpy

from ...core.errors import UserError
from ...core.pairing.formats import NamedPair
from ..animation.actions import bones_keyed, clip_name, is_corrections
from ..animation.bake_record import is_bake
from ..files import SOURCE_SUFFIXES, import_file
from ..files.importers.contents import fits
from ..files.paths import check_readable, legible
from ..setup.examples import actions_on
from ..setup.pairs import carry_pairs, pairs_of, source_of

# A folder's .blend and .vrm files are seldom clips: the character and the batch's own output tend to lie there.
FOLDER_SUFFIXES = tuple(suffix for suffix in SOURCE_SUFFIXES if suffix not in (".blend", ".vrm"))
MAX_FILES = 10_000


@dataclass(frozen=True)
class Origin:
    """Tells apart clips of one name."""

    place: str = ""  # a file's full path, or an action's name
    digest: str = ""  # of a file's contents


@dataclass(frozen=True)
class Job:
    """One clip to transfer, or a file that could not be read. Its Blender data lasts until the next job."""

    name: str
    file: str = ""
    done: float = 0.0  # the share of the batch that comes before it
    share: float = 0.0
    error: str = ""
    source: bpy.types.Object | None = None
    action: bpy.types.Action | None = None
    fps: float | None = None  # None for the set-up's
    pairs: list[NamedPair] = field(default_factory=list)
    carried: bool = False
    lost: list[str] = field(default_factory=list)  # a sentence for each pair that did not carry over
    origin: Origin = Origin()


Jobs = Generator[Job, None, None]


def matches(name: str, patterns: str) -> bool:
    """`patterns` are separated by commas, and only * and ? are special. Letter case is ignored."""
    wanted = [pattern.strip() for pattern in patterns.split(",")]
    expressions = [re.escape(re.sub(r"\*+", "*", p)).replace(r"\*", ".*").replace(r"\?", ".") for p in wanted]
    return name == patterns or any(re.fullmatch(e, name, re.IGNORECASE) for e in expressions if e)


def unknown_patterns(names: Sequence[str], lists: Sequence[str]) -> list[str]:
    patterns = (part.strip() for given in lists if given not in names for part in given.split(","))
    return [pattern for pattern in patterns if pattern and not any(matches(name, pattern) for name in names)]


def _is_wanted(target: bpy.types.Object, *names: str) -> bool:
    only = target.m2m.delivery.batch_filter
    return not only.strip() or any(matches(name, only) for name in names)


def files_in(folder: Path) -> list[Path]:
    try:
        # Archives made on a Mac hold a hidden "._" twin of every file.
        paths = [p for p in folder.iterdir() if p.suffix.lower() in FOLDER_SUFFIXES and not p.name.startswith(".")]
    except OSError as error:
        raise UserError(f'The folder "{folder}" cannot be read: {error.strerror}.') from error
    if not paths:
        raise UserError(f'The folder "{folder}" holds no BVH, FBX, glTF, .vrma, .npz or .npy file.')
    if len(paths) > MAX_FILES:
        raise UserError(f'The folder "{folder}" holds {len(paths):,} files, and the limit is {MAX_FILES:,}.')
    return sorted(paths, key=lambda path: (path.name.casefold(), path.name))


def source_actions(target: bpy.types.Object) -> list[bpy.types.Action]:
    """The actions that fit the source, less bakes and those that are the target's own."""
    setup, source = target.m2m, source_of(target)
    own = actions_on(target) | {example.action for example in setup.examples}
    own -= actions_on(source) | {setup.source_action}
    source_bones, target_bones = (set(rig.data.bones.keys()) for rig in (source, target))

    def is_clip(action: bpy.types.Action) -> bool:
        keyed = bones_keyed(action)
        return fits(action, source) and len(keyed & source_bones) >= len(keyed & target_bones)

    made = {action for action in bpy.data.actions if is_bake(action) or is_corrections(action)}
    return [action for action in bpy.data.actions if action not in own and action not in made and is_clip(action)]


def jobs_of(target: bpy.types.Object, scene: bpy.types.Scene, files: Sequence[Path] | None = None) -> Jobs:
    """The clips of `files`, or else those that the target's batch settings name."""
    delivery = target.m2m.delivery
    if files is None and delivery.batch_input == "FOLDER":
        if not delivery.batch_folder:
            raise UserError("Choose the folder that holds the clips.")
        files = files_in(Path(bpy.path.abspath(delivery.batch_folder)))
    if files is None:
        named = [(clip_name(action), action) for action in source_actions(target)]
        named = [(name, action) for name, action in named if _is_wanted(target, name)]
        for number, (name, action) in enumerate(named):
            job = Job(name, "", number / len(named), 1 / len(named), origin=Origin(action.name))
            yield replace(job, source=target.m2m.source, action=action, pairs=pairs_of(target))
    # These formats hold one clip, with the file's name, so they need not be read to be left out.
    files = [
        path
        for path in files or ()
        if path.suffix.lower() not in (".bvh", ".npz", ".npy") or _is_wanted(target, legible(path.stem))
    ]
    for number, path in enumerate(files):
        origin = _origin_of(path)
        with closing(_jobs_in(path, target, scene)) as jobs:
            for job in jobs:
                yield replace(job, done=(number + job.done) / len(files), share=job.share / len(files), origin=origin)


def _origin_of(path: Path) -> Origin:
    place = os.fsencode(os.path.realpath(path)).decode(errors="backslashreplace")
    with suppress(OSError, UserError):  # the import says what is wrong
        check_readable(path)
        with path.open("rb") as file:
            return Origin(place, hashlib.file_digest(file, "sha256").hexdigest())
    return Origin(place)


def _jobs_in(path: Path, target: bpy.types.Object, scene: bpy.types.Scene) -> Jobs:
    file = None
    try:
        file = import_file(path, scene, retime=False)
        actions = file.actions
        if not actions:
            raise UserError(f'"{path.name}" holds no animation.')
        # A file of one clip is known by the file's name, whatever its exporter called the take.
        named = {legible(path.stem): next(iter(actions.values()))} if len(actions) == 1 else actions
        named = {name: action for name, action in named.items() if _is_wanted(target, name, legible(path.stem))}
        if not named:
            return
        own = pairs_of(target)
        pairs, lost = carry_pairs(source_of(target), own, file.rig, scene)
        if not pairs:
            raise UserError(f'None of the pairs carries over to the skeleton in "{path.name}".')
        job = Job("", legible(path.name), 0, 1 / len(named), "", file.rig, None, file.fps, pairs, pairs != own, lost)
        for number, (name, action) in enumerate(named.items()):
            yield replace(job, name=name, action=action, done=number / len(named))
    except UserError as error:
        yield Job(legible(path.stem), legible(path.name), share=1, error=legible(str(error)))
    finally:
        if file is not None:
            file.remove()
