"""A binary FBX file as a tree of records, read and written by Blender's own FBX add-on."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import Any, NamedTuple

TICKS = 46_186_158_000  # in a second
LINEAR_KEY = 0x6104  # linear interpolation, with the default tangent mode
DEFAULT_WEIGHTS = 0x0D050D05  # a third for each of two tangents, packed
_ENCODERS = {
    **dict(zip("ZYILFD", ("int8", "int16", "int32", "int64", "float32", "float64"), strict=True)),
    **dict(zip("ilfd", ("int32_array", "int64_array", "float32_array", "float64_array"), strict=True)),
    **dict(zip("BCRSbc", ("bool", "char", "bytes", "string", "bool_array", "byte_array"), strict=True)),
}
_FIRST_RECORD = 27  # bytes into the file, just after its version
_NUMBER_BYTES = dict(zip(b"ZBCYIFDL", (1, 1, 1, 2, 4, 4, 8, 8), strict=True))
# Other values start with a header of this many bytes, which ends in the length of the rest.
_HEADER_BYTES = dict.fromkeys(b"RS", 4) | dict.fromkeys(b"bcilfd", 12)


class Record(NamedTuple):
    """Shaped as Blender's parser gives them."""

    id: bytes
    props: Any
    props_type: bytes  # a letter for each
    elems: Any = ()


def child(record: Record, name: bytes) -> Record:
    return next(inner for inner in record.elems if inner.id == name)


def name_of(record: Record) -> str:
    return str(record.props[1].split(b"\0")[0].decode())


def properties_of(record: Record) -> dict[bytes, Any]:
    return {item.props[0]: item.props[4:] for item in child(record, b"Properties70").elems}


def records_are_whole(data: bytes) -> bool:
    """Whether each record ends where it says. Blender's parser trusts a damaged count, and can take 38 GB for it."""
    number, at, open_ends = struct.Struct("<I").unpack_from, _FIRST_RECORD, list[int]()
    try:
        header = struct.Struct("<3QB" if number(data, at - 4)[0] >= 7500 else "<3IB")
        while True:
            end, count, _, name_length = header.unpack_from(data, at)
            at += header.size + name_length
            if not end:  # an empty record closes a list of them
                if not open_ends:
                    return True
                if at == open_ends[-1]:
                    open_ends.pop()
                continue
            for _ in range(count):
                if size := _NUMBER_BYTES.get(data[at]):
                    at += 1 + size
                else:
                    at += 1 + _HEADER_BYTES[data[at]]
                    at += number(data, at - 4)[0]
            if at > end:
                return False
            if at < end:
                open_ends.append(end)
    except (LookupError, struct.error):
        return False


def read_records(path: Path) -> tuple[Record, int]:
    """The root, and the file's version."""
    from io_scene_fbx import parse_fbx

    root, version = parse_fbx.parse(str(path))
    return root, version


def write_records(path: Path, root: Record, version: int) -> None:
    from io_scene_fbx import encode_bin

    def encoded(record: Record) -> Any:
        element = encode_bin.FBXElem(record.id)
        for value, letter in zip(record.props, record.props_type.decode(), strict=True):
            getattr(element, f"add_{_ENCODERS[letter]}")(value)
        element.elems = [encoded(inner) for inner in record.elems]
        return element

    encode_bin.write(str(path), encoded(root), version)
