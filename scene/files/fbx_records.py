"""A binary FBX file as a tree of records, read and written by Blender's own FBX add-on."""

from __future__ import annotations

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
