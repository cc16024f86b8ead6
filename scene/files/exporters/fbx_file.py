"""The bones and takes of an FBX file that Blender wrote: no pivots, XYZ Euler angles, and one layer to a take."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....core.maths.arrays import Array
from ....core.maths.rotation import from_euler
from ..plain_rig import affine
from .node_keys import Channel, NodeKeys, NodeTree

_TICKS = 46_186_158_000  # in a second
_PROPERTIES = {b"Lcl Translation": b"T", b"Lcl Rotation": b"R", b"Lcl Scaling": b"S"}
_FILE_UNITS = (1.0, 180 / np.pi, 1.0)  # of each of those
_AXES = (b"d|X", b"d|Y", b"d|Z")
_KEY_VERSION = 4008
_LINEAR_KEY = 0x6104  # linear interpolation, with the default tangent mode
_DEFAULT_TANGENTS = np.array([0, 0, 0x0D050D05, 0], np.int32).view(np.float32)  # slopes, and packed weights of a third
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


def _child(record: Record, name: bytes) -> Record:
    return next(child for child in record.elems if child.id == name)


def _name(record: Record) -> str:
    return str(record.props[1].split(b"\0")[0].decode())


def _properties(record: Record) -> dict[bytes, Any]:
    return {item.props[0]: item.props[4:] for item in _child(record, b"Properties70").elems}


def _offset(model: Record) -> Array:
    stated = _properties(model)
    translation, angles, scale = (stated.get(name, [float(kind == b"S")] * 3) for name, kind in _PROPERTIES.items())
    return affine(from_euler(np.radians(angles), "XYZ") * np.array(scale), translation)


class FbxFile:
    def __init__(self, path: Path, node_is_root: bool) -> None:
        """With `node_is_root`, the armature's own node counts as a bone."""
        from io_scene_fbx import parse_fbx

        self._root, self._version = parse_fbx.parse(str(path))
        self._objects = {record.props[0]: record for record in _child(self._root, b"Objects").elems}
        self._links = defaultdict(list)  # to each object, with the property that each is attached to
        for link in _child(self._root, b"Connections").elems:
            self._links[link.props[2]].append((link.props[1], link.props[3] if len(link.props) > 3 else b""))
        self._ids, self._added = count(max(self._objects) + 1), Counter[bytes]()
        self._models: dict[str, int] = {}
        self.tree = self._read_tree(node_is_root)

    def _attached(self, owner: int, kind: bytes) -> list[tuple[Record, bytes]]:
        linked = ((self._objects[number], attachment) for number, attachment in self._links[owner])
        return [(record, attachment) for record, attachment in linked if record.id == kind]

    def _read_tree(self, node_is_root: bool) -> NodeTree:
        header = {name: values[0] for name, values in _properties(_child(self._root, b"GlobalSettings")).items()}
        right, front, up = (
            np.eye(3)[header[axis]] * header[axis + b"Sign"] for axis in (b"CoordAxis", b"FrontAxis", b"UpAxis")
        )
        base = affine(np.array([right, -front, up]) * header[b"UnitScaleFactor"] / 100)
        armature = next(model for model, _ in self._attached(0, b"Model") if model.props[2] == b"Null")
        parents: dict[str, str | None] = {}
        offsets: dict[str, Array] = {}
        pending: list[tuple[Record, str | None]] = [(armature, None)]
        for model, parent in pending:
            name = _name(model) if model is not armature or node_is_root else None
            if name:
                parents[name], offsets[name], self._models[name] = parent, _offset(model), model.props[0]
            children = self._attached(model.props[0], b"Model")
            pending += [(child, name) for child, _ in children if child.props[2] == b"LimbNode"]
        return NodeTree(parents, offsets, base if node_is_root else base @ _offset(armature), "XYZ")

    def takes(self, fps: float) -> dict[str, NodeKeys]:
        places = {
            node.props[0]: (bone, attachment)
            for bone, model in self._models.items()
            for node, attachment in self._attached(model, b"AnimationCurveNode")
        }
        takes = {}
        for stack in [record for record in self._objects.values() if record.id == b"AnimationStack"]:
            ((layer, _),) = self._attached(stack.props[0], b"AnimationLayer")
            nodes = {places[node.props[0]]: node for node, _ in self._attached(layer.props[0], b"AnimationCurveNode")}
            takes[_name(stack)] = {
                bone: tuple(
                    self._channel(nodes[bone, name], unit, fps)
                    for name, unit in zip(_PROPERTIES, _FILE_UNITS, strict=True)
                )
                for bone in self._models
            }
        return takes

    def _channel(self, node: Record, unit: float, fps: float) -> Channel:
        curves = {axis: curve for curve, axis in self._attached(node.props[0], b"AnimationCurve")}
        values = np.array([_child(curves[axis], b"KeyValueFloat").props[0] for axis in _AXES], float).T
        return Channel(np.array(_child(curves[_AXES[0]], b"KeyTime").props[0]) / _TICKS * fps, values / unit)

    def _add(self, kind: bytes, name: bytes, children: list[Record]) -> int:
        number = next(self._ids)
        label = name + b"\0\1" + kind.replace(b"Animation", b"Anim")
        _child(self._root, b"Objects").elems.append(Record(kind, (number, label, b""), b"LSS", children))
        self._added[kind] += 1
        return number

    def _link(self, child: int, owner: int, attachment: bytes = b"") -> None:
        link = ((b"OP", child, owner, attachment), b"SLLS") if attachment else ((b"OO", child, owner), b"SLL")
        _child(self._root, b"Connections").elems.append(Record(b"C", *link))

    def add_take(self, name: str, keys: NodeKeys, frames: int, fps: float) -> None:
        title, stop = name.encode(), round((frames - 1) / fps * _TICKS)
        span = [
            Record(b"P", (kind + end, b"KTime", b"Time", b"", time), b"SSSSL")
            for kind in (b"Local", b"Reference")
            for end, time in ((b"Start", 0), (b"Stop", stop))
        ]
        stack = self._add(b"AnimationStack", title, [Record(b"Properties70", (), b"", span)])
        layer = self._add(b"AnimationLayer", title, [])
        self._link(layer, stack)
        for bone, channels in keys.items():
            for (attachment, kind), unit, channel in zip(_PROPERTIES.items(), _FILE_UNITS, channels, strict=True):
                node = self._add_curves(kind, np.round(channel.frames / fps * _TICKS), channel.values * unit)
                self._link(node, layer)
                self._link(node, self._models[bone], attachment)
        times = [Record(kind, (0, stop), b"LL") for kind in (b"LocalTime", b"ReferenceTime")]
        summary = [Record(b"FileName", (title + b".tak",), b"S"), *times]
        _child(self._root, b"Takes").elems.append(Record(b"Take", (title,), b"S", summary))

    def _add_curves(self, kind: bytes, ticks: Array, values: Array) -> int:
        firsts = dict(zip(_AXES, values[0].tolist(), strict=True))
        defaults = [Record(b"P", (axis, b"Number", b"", b"A", first), b"SSSSD") for axis, first in firsts.items()]
        node = self._add(b"AnimationCurveNode", kind, [Record(b"Properties70", (), b"", defaults)])
        for axis, column in zip(_AXES, values.T, strict=True):
            curve = [
                Record(b"Default", (firsts[axis],), b"D"),
                Record(b"KeyVer", (_KEY_VERSION,), b"I"),
                Record(b"KeyTime", (ticks.astype(np.int64),), b"l"),
                Record(b"KeyValueFloat", (column.astype(np.float32),), b"f"),
                Record(b"KeyAttrFlags", ((_LINEAR_KEY,),), b"i"),
                Record(b"KeyAttrDataFloat", (_DEFAULT_TANGENTS,), b"f"),
                Record(b"KeyAttrRefCount", ((len(ticks),),), b"i"),
            ]
            self._link(self._add(b"AnimationCurve", b"", curve), node, axis)
        return node

    def save(self, path: Path) -> None:
        from io_scene_fbx import encode_bin

        def encoded(record: Record) -> Any:
            element = encode_bin.FBXElem(record.id)
            for value, letter in zip(record.props, record.props_type.decode(), strict=True):
                getattr(element, f"add_{_ENCODERS[letter]}")(value)
            element.elems = [encoded(child) for child in record.elems]
            return element

        definitions = _child(self._root, b"Definitions")
        _child(definitions, b"Count").props[0] += self._added.total()
        for kind, number in self._added.items():
            definitions.elems.append(Record(b"ObjectType", (kind,), b"S", [Record(b"Count", (number,), b"I")]))
        encode_bin.write(str(path), encoded(self._root), self._version)
