"""Pairs files: ours, and the bone maps of other tools. The content tells them apart, not the extension."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..errors import UserError

MAX_ROWS = 5000  # the largest film rigs have about a thousand bones
_ROWS_PER_BMAP_RECORD = 5
_ROKOKO_CUSTOM = "custom_bone_"


@dataclass(frozen=True)
class NamedPair:
    source: str
    target: str
    weight: float = 1.0
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)  # XYZ Euler, in radians
    exaggeration: float = 1.0


@dataclass(frozen=True)
class BoneMap:
    """A file's content, with the names as written."""

    pairs: list[NamedPair]
    left_out: list[str] = field(default_factory=list)  # the kinds of thing in the file that have no use here
    synonyms: dict[str, list[str]] = field(default_factory=dict)  # Rokoko: names by role or by source bone


def write(pairs: Iterable[NamedPair], source_name: str, target_name: str) -> str:
    rows = []
    for pair in pairs:
        row: dict[str, Any] = {"source": pair.source, "target": pair.target}
        if pair.weight != 1:
            row["weight"] = round(pair.weight, 6)
        if any(pair.offset):
            row["rotation_offset"] = [round(math.degrees(angle), 4) for angle in pair.offset]
        if pair.exaggeration != 1:
            row["exaggeration"] = round(pair.exaggeration, 6)
        rows.append(row)
    document = {"source_name": source_name, "target_name": target_name, "mapping": rows}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def read(text: str) -> BoneMap:
    if not text.strip():
        raise UserError("it is empty.")
    lines = [line.strip() for line in text.splitlines()]
    if len(lines) > 2 and lines[2].casefold() in ("true", "false"):
        return _auto_rig_pro(lines)
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise UserError(
            f"it is not valid JSON at line {error.lineno}, column {error.colno}, {_json_fault(text, error.pos)}."
        ) from None
    except (RecursionError, ValueError):
        raise UserError("it is nested too deeply, or holds a number that is too long.") from None
    if isinstance(document, dict):
        if "mapping" in document:
            return _ours(document)
        if "mappings" in document:
            return _mwni(document)
        if isinstance(document.get("bones"), dict):
            return _rokoko(document)
        if "bones" in document:
            return _keemap(document)
    raise UserError('it has no "mapping" list, and is not a map from Auto-Rig Pro, Mwni, KeeMap or Rokoko.')


def _json_fault(text: str, at: int) -> str:
    before, after = text[:at].rstrip(), text[at:].strip()
    if not after:
        return "where it is cut off"
    if after.startswith(("//", "/*", "#")):
        return "where it has a comment"
    if re.match(r",\s*[]}]", before[-1:] + after) or re.match(r",\s*[]}]", after):
        return "where a comma follows the last item"
    return f"where it reads {after.splitlines()[0][:30]}"


def _without_repeats(items: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in items:
        if key in found and found[key] != value:
            raise UserError(f'"{key}" is given twice, with different values.')
        found[key] = value
    return found


def _limited(count: int) -> None:
    if count > MAX_ROWS:
        raise UserError(f"it has {count} rows, and the limit is {MAX_ROWS}.")


def _rows(document: dict[str, Any], key: str) -> list[tuple[int, dict[str, Any]]]:
    rows = document[key]
    if not isinstance(rows, list):
        raise UserError(f'"{key}" must be a list of pairs.')
    _limited(len(rows))
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, dict):
            raise UserError(f'row {number} of "{key}" must be an object that names two bones.')
    return list(enumerate(rows, start=1))


def _name(row: dict[str, Any], key: str, number: int) -> str:
    name = row.get(key)
    if not isinstance(name, str | None):
        raise UserError(f'"{key}" in row {number} must be a bone name in quotes.')
    return name or ""


def _is_number(value: Any, limit: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= limit


def _other_keys(rows: Iterable[dict[str, Any]], *used: str) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key, value in row.items() if key not in used and value))


def _ours(document: dict[str, Any]) -> BoneMap:
    pairs = []
    for number, row in _rows(document, "mapping"):
        for key in ("source", "target"):
            if key not in row:
                raise UserError(f'row {number} has no "{key}".')
        weight = 1.0 if row.get("weight") is None else row["weight"]
        if not _is_number(weight, 1) or weight < 0:
            raise UserError(f'"weight" in row {number} must be a number from 0 to 1, without quotes.')
        offset = [0, 0, 0] if row.get("rotation_offset") is None else row["rotation_offset"]
        if not isinstance(offset, list) or len(offset) != 3 or not all(_is_number(angle, 1e6) for angle in offset):
            raise UserError(f'"rotation_offset" in row {number} must be three angles in degrees.')
        x, y, z = map(math.radians, offset)
        exaggeration = 1.0 if row.get("exaggeration") is None else row["exaggeration"]
        if not _is_number(exaggeration, 2) or exaggeration < 0.5:
            raise UserError(f'"exaggeration" in row {number} must be a number from 0.5 to 2, without quotes.')
        source, target = _name(row, "source", number), _name(row, "target", number)
        pairs.append(NamedPair(source, target, weight, (x, y, z), exaggeration))
    left_out = _other_keys([document], "mapping", "source_name", "target_name")
    used = ("source", "target", "weight", "rotation_offset", "exaggeration")
    return BoneMap(pairs, left_out + _other_keys(document["mapping"], *used))


def _complete(pairs: Iterable[NamedPair]) -> list[NamedPair]:
    """The other tools list every bone, and leave a name empty where it has no pair."""
    return [pair for pair in pairs if pair.source and pair.target]


def _mwni(document: dict[str, Any]) -> BoneMap:
    pairs = [NamedPair(_name(row, "source", n), _name(row, "target", n)) for n, row in _rows(document, "mappings")]
    left_out = _other_keys(document["mappings"], "source", "target") + _other_keys([document], "mappings")
    return BoneMap(_complete(pairs), left_out)


def _keemap(document: dict[str, Any]) -> BoneMap:
    source, target, kind = "SourceBoneName", "DestinationBoneName", "postion_type"  # spelt so by KeeMap
    rows = _rows(document, "bones")
    pairs = [NamedPair(_name(row, source, n), _name(row, target, n)) for n, row in rows if row.get(kind) != "POLE"]
    left_out = ["pole rows"] * (len(pairs) < len(rows)) + _other_keys(document["bones"], source, target, kind)
    return BoneMap(_complete(pairs), left_out + _other_keys([document], "bones"))


def _rokoko(document: dict[str, Any]) -> BoneMap:
    synonyms = {}
    for key, names in document["bones"].items():
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise UserError(f'"{key}" must be a list of bone names.')
        synonyms[key] = names
    _limited(sum(map(len, synonyms.values())) + len(synonyms))
    return BoneMap([], _other_keys([document], "bones", "rokoko_custom_names", "version"), synonyms)


def rokoko_source(key: str) -> str | None:
    """The source bone that a Rokoko key names, or None if the key is a role."""
    return key.removeprefix(_ROKOKO_CUSTOM) if key.startswith(_ROKOKO_CUSTOM) else None


def _auto_rig_pro(lines: list[str]) -> BoneMap:
    while not lines[-1]:
        lines.pop()
    _limited(len(lines) // _ROWS_PER_BMAP_RECORD)
    pairs = []
    for start in range(0, len(lines), _ROWS_PER_BMAP_RECORD):
        record = lines[start : start + _ROWS_PER_BMAP_RECORD]
        if len(record) < 4 or not {record[2].casefold(), record[3].casefold()} <= {"true", "false"}:
            raise UserError(f"the Auto-Rig Pro record at line {start + 1} does not have its five lines.")
        target = record[0].split("%")[0]
        if target != "None":
            pairs.append(NamedPair(record[1], target))
    return BoneMap(_complete(pairs), ["root and IK switches", "pole bones", "offsets"])
