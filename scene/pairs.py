"""A target's list of pairs: editing it, filling it automatically, and its files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import bpy

from ..core.errors import UserError
from ..core.pairing import formats
from ..core.pairing.formats import NamedPair
from ..core.pairing.resolve import resolve
from . import preview

MAX_FILE_BYTES = 8_000_000  # a map of a thousand bones, with two matrices each, is about one megabyte
_FIELDS_NAMED = 8  # KeeMap has some thirty


def source_of(target: bpy.types.Object) -> bpy.types.Object:
    source = target.m2m.source
    if source is None or source.type != "ARMATURE":
        raise UserError("Choose a source armature.")
    return source


def pairs_of(target: bpy.types.Object) -> list[NamedPair]:
    return [
        NamedPair(row.source_bone, row.target_bone, row.weight, tuple(row.rotation_offset)) for row in target.m2m.pairs
    ]


def set_pairs(target: bpy.types.Object, pairs: Iterable[NamedPair]) -> None:
    """Replace the list."""
    target.m2m.pairs.clear()
    for pair in pairs:
        row = target.m2m.pairs.add()
        row.source_bone, row.target_bone = pair.source, pair.target
        row.weight, row.rotation_offset = pair.weight, pair.offset
    target.m2m.active_pair = 0
    preview.refresh(target)


def load_pairs(target: bpy.types.Object, path: str | Path) -> list[str]:
    """Replace the pairs with a file's. Returns a sentence for each thing left out."""
    path = Path(path)
    sources, targets = ([bone.name for bone in rig.data.bones] for rig in (source_of(target), target))
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
        bone_map = formats.read(path.read_text(encoding="utf-8-sig"))
    except UserError as error:
        raise UserError(f'Cannot read the pairs in "{path.name}": {error}') from None
    except UnicodeDecodeError:
        raise UserError(f'Cannot read the pairs in "{path.name}": it is not UTF-8 text.') from None
    except OSError as error:
        raise UserError(f'Cannot read the pairs in "{path}": {error.strerror}.') from None
    pairs, notes = resolve(bone_map, sources, targets)
    if not pairs:
        if resolve(bone_map, targets, sources)[0]:
            raise UserError(f'The pairs in "{path.name}" have source and target the other way round.')
        if notes:
            raise UserError(f'No pair in "{path.name}" fits these rigs. {notes[0]}')
        raise UserError(f'There are no pairs in "{path.name}".')
    set_pairs(target, pairs)
    if fields := bone_map.left_out:
        more = f" and {len(fields) - _FIELDS_NAMED} more" if len(fields) > _FIELDS_NAMED else ""
        notes.append(f"Not imported: {', '.join(fields[:_FIELDS_NAMED])}{more}.")
    return notes


def save_pairs(target: bpy.types.Object, path: str | Path) -> None:
    source = target.m2m.source
    pairs = [pair for pair in pairs_of(target) if pair.source or pair.target]
    try:
        Path(path).write_text(formats.write(pairs, source.name if source else "", target.name), encoding="utf-8")
    except OSError as error:
        raise UserError(f'Cannot write "{path}": {error.strerror}.') from None
