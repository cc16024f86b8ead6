"""A copy of an FBX file that Blender reads as its maker meant it: curves keyed on every frame, and lines ended."""

from __future__ import annotations

import re
import struct
import zlib
from pathlib import Path

import numpy as np

from ....core.errors import UserError
from ....core.maths.arrays import Array
from ..fbx_records import (
    DEFAULT_WEIGHTS,
    LINEAR_KEY,
    TICKS,
    Record,
    properties_of,
    read_records,
    records_are_whole,
    write_records,
)
from .fbx_curves import FbxCurve, on_every_frame

_FIELDS = {
    b"KeyTime": "l",
    b"KeyValueFloat": "f",
    b"KeyAttrFlags": "i",
    b"KeyAttrDataFloat": "f",
    b"KeyAttrRefCount": "i",
}
_NEWER_TICKS = 141_120_000  # in a second, where the header's TCDefinition is 0
_RATES = {1: 120, 2: 100, 3: 60, 4: 50, 5: 48, 6: 30, 7: 30, 10: 25, 11: 24, 15: 96, 16: 72}  # by TimeMode
_RATES_TIMES_1001 = {8: 30, 9: 30, 13: 24, 17: 60}
_UNSTATED_RATE = 25.0  # as Blender's importer has it
_MOST_KEYS = 50_000_000  # a thousand curves, for half an hour
_BAKED_CURVE = b"KeyAttrFlagsi" + struct.pack("<4I", 1, 0, 4, LINEAR_KEY)  # as Blender writes every one
_TEXT_CURVE = re.compile(rb"AnimationCurve:[^{}\n]*+\{(?:[^{}]++|\{[^{}]*+\})*+\}")
_TEXT_ARRAY = re.compile(rb"\b(Key[A-Za-z]++):\s*+\*\d++\s*+\{\s*+a:([^{}]*+)\}")
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AssertionError, StopIteration, OverflowError, RuntimeError)


class _Sampler:
    """Samples one file's curves, at its frame rate."""

    def __init__(self, path: Path, time_mode: int | None, custom_rate: float, has_newer_ticks: bool) -> None:
        rates = _RATES | {mode: rate / 1.001 for mode, rate in _RATES_TIMES_1001.items()}
        self._fps = rates.get(time_mode or 0, custom_rate if 1 <= custom_rate <= 1000 else _UNSTATED_RATE)
        self._ticks, self._name, self.keys = _NEWER_TICKS if has_newer_ticks else TICKS, path.name, 0

    def linear_fields(self, fields: dict[bytes, Array]) -> dict[bytes, Array]:
        """A curve's arrays with linear keys, or none if it needs no change."""
        if not fields.keys() >= _FIELDS.keys():
            return {}
        try:
            with np.errstate(all="ignore"):  # a key that is not a number is reported by name later
                keys = on_every_frame(FbxCurve(*(fields[name] for name in _FIELDS)), self._ticks, self._fps)
        except (ValueError, IndexError) as error:
            raise UserError(f'"{self._name}" has a curve that cannot be played ({error}).') from error
        if keys is None:
            return {}
        self.keys += len(keys[0])
        if self.keys > _MOST_KEYS:
            raise UserError(f'The curves of "{self._name}" come to more than the limit of {_MOST_KEYS:,} keys.')
        tangents = np.array([0, 0, DEFAULT_WEIGHTS, 0], np.int32).view(np.float32)
        attributes = np.array([LINEAR_KEY], np.int32), tangents, np.array([len(keys[0])], np.int32)
        return dict(zip(_FIELDS, (*keys, *attributes), strict=True))


def rewrite_binary(path: Path, copy: Path) -> list[str] | None:
    """Returns the relative paths of its pictures, or None if no copy is needed or the importer will refuse the file."""
    data = path.read_bytes()
    if not records_are_whole(data):
        raise UserError(f'"{path.name}" is cut off, damaged or not FBX.')
    if data.count(b"KeyAttrFlags") == data.count(_BAKED_CURVE):  # which spares parsing the file twice
        return None
    try:
        root, version = read_records(path)
        sections = {section.id: section for section in root.elems}
        settings = properties_of(sections[b"GlobalSettings"])
        header = [record for group in sections[b"FBXHeaderExtension"].elems for record in group.elems]
        has_newer_ticks = any(record.id == b"TCDefinition" and record.props[0] == 0 for record in header)
        time_mode, custom_rate = (settings.get(name, [0])[0] for name in (b"TimeMode", b"CustomFrameRate"))
        sampler, objects = _Sampler(path, time_mode, custom_rate, has_newer_ticks), sections[b"Objects"].elems
        for curve in (record for record in objects if record.id == b"AnimationCurve"):
            fields = {record.id: np.asarray(record.props[0]) for record in curve.elems if record.id in _FIELDS}
            if linear := sampler.linear_fields(fields):
                curve.elems[:] = [record for record in curve.elems if record.id not in linear]
                curve.elems.extend(Record(name, (linear[name],), kind.encode()) for name, kind in _FIELDS.items())
        if not sampler.keys:
            return None
        files = [record.props[0] for item in objects for record in item.elems if record.id == b"RelativeFilename"]
        pictures = [name.decode(errors="replace") for name in files]
    except (*_DAMAGE, struct.error, zlib.error):
        return None
    write_records(copy, root, version)
    return pictures


def rewrite_text(path: Path, copy: Path) -> list[str] | None:
    """The same for an ASCII file. Blender takes one with CR line ends for a single comment."""
    given = path.read_bytes()
    text = re.sub(rb"\r(?!\n)", b"\n", given)

    def setting(name: bytes) -> float:
        stated = re.search(rb'"%b"(?:,\s*+"[^"\n]*+"){3},\s*+(\d{1,4}(?:\.\d+)?)' % name, text)
        return float(stated[1]) if stated else 0.0

    has_newer_ticks = bool(re.search(rb"TCDefinition:\s*+0\b", text))
    sampler = _Sampler(path, int(setting(b"TimeMode")), setting(b"CustomFrameRate"), has_newer_ticks)

    def sampled(curve: re.Match[bytes]) -> bytes:
        try:
            fields = {name: _numbers(name, words) for name, words in _TEXT_ARRAY.findall(curve[0]) if name in _FIELDS}
        except (ValueError, OverflowError):
            return curve[0]
        linear = sampler.linear_fields(fields)
        return _TEXT_ARRAY.sub(lambda old: _text(old[1], linear[old[1]]) if old[1] in linear else old[0], curve[0])

    text = _TEXT_CURVE.sub(sampled, text)
    if text == given:
        return None
    copy.write_bytes(text)
    return [name.decode(errors="replace") for name in re.findall(rb'RelativeFilename:\s*+"([^"\n]*+)"', text)]


def _numbers(name: bytes, text: bytes) -> Array:
    words = text.split(b",")
    if name == b"KeyAttrDataFloat":  # written as the integers that have the same bits, except by older programs
        bits = [int(word) if word.strip(b"- \t\r\n").isdigit() else np.float32(word).view(np.int32) for word in words]
        return np.array(bits, np.int64).astype(np.int32).view(np.float32)
    return np.array(
        list(map(float if _FIELDS[name] == "f" else int, words)), float if _FIELDS[name] == "f" else np.int64
    )


def _text(name: bytes, values: Array) -> bytes:
    numbers = values.view(np.int32) if name == b"KeyAttrDataFloat" else values
    return b"%b: *%d {\n\t\t\ta: %b\n\t\t}" % (name, len(values), ",".join(map(str, numbers.tolist())).encode())
