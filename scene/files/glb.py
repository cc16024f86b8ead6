"""The GLB container: a JSON document, then one binary buffer."""

from __future__ import annotations

import json
import struct
from pathlib import Path
from typing import Any

Document = dict[str, Any]
_HEADER, _CHUNK = struct.Struct("<4sII"), struct.Struct("<I4s")


def read_glb(path: Path) -> tuple[Document, bytes]:
    """A .gltf file is the document alone. Raises `ValueError` if it is neither."""
    data, binary = path.read_bytes(), b""
    if data.startswith(b"glTF"):
        start = _HEADER.size + _CHUNK.size
        if len(data) < start or len(data) < _HEADER.unpack_from(data)[2]:
            raise ValueError("it is shorter than its header says")
        end = start + _CHUNK.unpack_from(data, _HEADER.size)[0]
        data, binary = data[start:end], data[end + _CHUNK.size : _HEADER.unpack_from(data)[2]]
    document = json.loads(data)
    if not isinstance(document, dict):
        raise ValueError("it holds no glTF document")
    return document, binary


def write_glb(path: Path, document: Document, binary: bytes) -> None:
    text = json.dumps(document, separators=(",", ":")).encode()
    chunks = [(b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", binary + bytes(-len(binary) % 4))]
    body = b"".join(_CHUNK.pack(len(data), kind) + data for kind, data in chunks if data)
    path.write_bytes(_HEADER.pack(b"glTF", 2, _HEADER.size + len(body)) + body)
