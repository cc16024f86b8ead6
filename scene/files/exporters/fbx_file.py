"""The bones, shapes and takes of an FBX file of Blender's: no pivots, XYZ Euler angles, and one layer to a take."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from ....core.maths.arrays import Array
from ....core.maths.rotation import from_euler
from ...people.performance import ShapeValues
from ..fbx_records import (
    DEFAULT_WEIGHTS,
    LINEAR_KEY,
    TICKS,
    Record,
    child,
    name_of,
    properties_of,
    read_records,
    write_records,
)
from ..plain_rig import affine
from .faces import Faces
from .node_keys import Channel, NodeKeys, NodeTree

_PROPERTIES = {b"Lcl Translation": b"T", b"Lcl Rotation": b"R", b"Lcl Scaling": b"S"}
_FILE_UNITS = (1.0, 180 / np.pi, 1.0)  # of each of those
_AXES = (b"d|X", b"d|Y", b"d|Z")
_SHAPE, _PERCENT = b"DeformPercent", 100
_KEY_VERSION = 4008
_DEFAULT_TANGENTS = np.array([0, 0, DEFAULT_WEIGHTS, 0], np.int32).view(np.float32)


def _offset(model: Record) -> Array:
    stated = properties_of(model)
    translation, angles, scale = (stated.get(name, [float(kind == b"S")] * 3) for name, kind in _PROPERTIES.items())
    return affine(from_euler(np.radians(angles), "XYZ") * np.array(scale), translation)


class FbxFile:
    def __init__(self, path: Path, node_is_root: bool) -> None:
        """With `node_is_root`, the armature's own node counts as a bone."""
        self._root, self._version = read_records(path)
        self._objects = {record.props[0]: record for record in child(self._root, b"Objects").elems}
        self._links = defaultdict(list)  # to each object, with the property that each is attached to
        for link in child(self._root, b"Connections").elems:
            self._links[link.props[2]].append((link.props[1], link.props[3] if len(link.props) > 3 else b""))
        self._ids, self._added = count(max(self._objects) + 1), Counter[bytes]()
        self._models: dict[str, int] = {}
        self.tree = self._read_tree(node_is_root)

    def _attached(self, owner: int, kind: bytes) -> list[tuple[Record, bytes]]:
        linked = ((self._objects[number], attachment) for number, attachment in self._links[owner])
        return [(record, attachment) for record, attachment in linked if record.id == kind]

    def _read_tree(self, node_is_root: bool) -> NodeTree:
        header = {name: values[0] for name, values in properties_of(child(self._root, b"GlobalSettings")).items()}
        right, front, up = (
            np.eye(3)[header[axis]] * header[axis + b"Sign"] for axis in (b"CoordAxis", b"FrontAxis", b"UpAxis")
        )
        base = affine(np.array([right, -front, up]) * header[b"UnitScaleFactor"] / 100)
        armature = next(model for model, _ in self._attached(0, b"Model") if model.props[2] == b"Null")
        parents: dict[str, str | None] = {}
        offsets: dict[str, Array] = {}
        pending: list[tuple[Record, str | None]] = [(armature, None)]
        for model, parent in pending:
            name = name_of(model) if model is not armature or node_is_root else None
            if name:
                parents[name], offsets[name], self._models[name] = parent, _offset(model), model.props[0]
            children = self._attached(model.props[0], b"Model")
            pending += [(inner, name) for inner, _ in children if inner.props[2] == b"LimbNode"]
        return NodeTree(parents, offsets, base if node_is_root else base @ _offset(armature), "XYZ")

    def _curve_nodes(self) -> Iterator[tuple[str, list[Record]]]:
        """Of each take."""
        for stack in [record for record in self._objects.values() if record.id == b"AnimationStack"]:
            ((layer, _),) = self._attached(stack.props[0], b"AnimationLayer")
            yield name_of(stack), [node for node, _ in self._attached(layer.props[0], b"AnimationCurveNode")]

    @cached_property
    def _shapes(self) -> dict[tuple[str, str], int]:
        """Each blend shape's channel, by the names of its mesh's node and of the shape."""
        return {
            (name_of(model), name_of(channel)): channel.props[0]
            for model in self._objects.values()
            for geometry, _ in self._attached(model.props[0], b"Geometry")
            for deformer, _ in self._attached(geometry.props[0], b"Deformer")
            for channel, _ in self._attached(deformer.props[0], b"Deformer")
            if model.id == b"Model" and channel.props[2] == b"BlendShapeChannel"
        }

    def faces(self) -> Faces:
        shapes = {
            node.props[0]: shape
            for shape, channel in self._shapes.items()
            for node, _ in self._attached(channel, b"AnimationCurveNode")
        }
        return {
            take: {
                shapes[node.props[0]]: np.array(child(curve, b"KeyValueFloat").props[0]) / _PERCENT
                for node in nodes
                for curve, _ in self._attached(node.props[0], b"AnimationCurve")
                if node.props[0] in shapes
            }
            for take, nodes in self._curve_nodes()
        }

    def takes(self, fps: float) -> dict[str, NodeKeys]:
        places = {
            node.props[0]: (bone, attachment)
            for bone, model in self._models.items()
            for node, attachment in self._attached(model, b"AnimationCurveNode")
        }
        takes = {}
        for take, curve_nodes in self._curve_nodes():
            nodes = {places.get(node.props[0]): node for node in curve_nodes}
            takes[take] = {
                bone: tuple(
                    self._channel(nodes[bone, name], unit, fps)
                    for name, unit in zip(_PROPERTIES, _FILE_UNITS, strict=True)
                )
                for bone in self._models
            }
        return takes

    def _channel(self, node: Record, unit: float, fps: float) -> Channel:
        curves = {axis: curve for curve, axis in self._attached(node.props[0], b"AnimationCurve")}
        values = np.array([child(curves[axis], b"KeyValueFloat").props[0] for axis in _AXES], float).T
        return Channel(np.array(child(curves[_AXES[0]], b"KeyTime").props[0]) / TICKS * fps, values / unit)

    def _add(self, kind: bytes, name: bytes, children: list[Record], subtype: bytes = b"") -> int:
        number = next(self._ids)
        label = name + b"\0\1" + kind.replace(b"Animation", b"Anim")
        child(self._root, b"Objects").elems.append(Record(kind, (number, label, subtype), b"LSS", children))
        self._added[kind] += 1
        return number

    def _link(self, linked: int, owner: int, attachment: bytes = b"") -> None:
        link = ((b"OP", linked, owner, attachment), b"SLLS") if attachment else ((b"OO", linked, owner), b"SLL")
        child(self._root, b"Connections").elems.append(Record(b"C", *link))

    def add_empty(self, name: str) -> None:
        """A top node that holds nothing."""
        fields = [Record(b"Version", (232,), b"I"), Record(b"Properties70", (), b"", [])]
        node = self._add(b"Model", name.encode(), fields, b"Null")
        self._link(node, 0)
        self._link(self._add(b"NodeAttribute", name.encode(), [Record(b"TypeFlags", (b"Null",), b"S")], b"Null"), node)

    def add_take(self, name: str, keys: NodeKeys, face: ShapeValues, frames: int, fps: float) -> None:
        title, stop = name.encode(), round((frames - 1) / fps * TICKS)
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
                node = self._add_curves(kind, _AXES, np.round(channel.frames / fps * TICKS), channel.values * unit)
                self._link(node, layer)
                self._link(node, self._models[bone], attachment)
        for shape in [shape for shape in face if shape in self._shapes]:
            ticks = np.round(np.arange(frames) / fps * TICKS)
            node = self._add_curves(_SHAPE, [b"d|" + _SHAPE], ticks, face[shape][:, None] * _PERCENT)
            self._link(node, layer)
            self._link(node, self._shapes[shape], _SHAPE)
        times = [Record(kind, (0, stop), b"LL") for kind in (b"LocalTime", b"ReferenceTime")]
        summary = [Record(b"FileName", (title + b".tak",), b"S"), *times]
        child(self._root, b"Takes").elems.append(Record(b"Take", (title,), b"S", summary))

    def add_number(self, bone: str, name: str, value: float) -> None:
        """A user property of the bone's node, which engines hand to an import script."""
        node = next(item for item in child(self._root, b"Objects").elems if item.props[0] == self._models[bone])
        child(node, b"Properties70").elems.append(
            Record(b"P", (name.encode(), b"double", b"Number", b"U", value), b"SSSSD")
        )

    def _add_curves(self, kind: bytes, axes: Sequence[bytes], ticks: Array, values: Array) -> int:
        firsts = dict(zip(axes, values[0].tolist(), strict=True))
        defaults = [Record(b"P", (axis, b"Number", b"", b"A", first), b"SSSSD") for axis, first in firsts.items()]
        node = self._add(b"AnimationCurveNode", kind, [Record(b"Properties70", (), b"", defaults)])
        for axis, column in zip(axes, values.T, strict=True):
            curve = [
                Record(b"Default", (firsts[axis],), b"D"),
                Record(b"KeyVer", (_KEY_VERSION,), b"I"),
                Record(b"KeyTime", (ticks.astype(np.int64),), b"l"),
                Record(b"KeyValueFloat", (column.astype(np.float32),), b"f"),
                Record(b"KeyAttrFlags", ((LINEAR_KEY,),), b"i"),
                Record(b"KeyAttrDataFloat", (_DEFAULT_TANGENTS,), b"f"),
                Record(b"KeyAttrRefCount", ((len(ticks),),), b"i"),
            ]
            self._link(self._add(b"AnimationCurve", b"", curve), node, axis)
        return node

    def save(self, path: Path) -> None:
        definitions = child(self._root, b"Definitions")
        child(definitions, b"Count").props[0] += self._added.total()
        for kind, number in self._added.items():
            if known := [record for record in definitions.elems if record.id == b"ObjectType" and kind in record.props]:
                child(known[0], b"Count").props[0] += number
            else:
                definitions.elems.append(Record(b"ObjectType", (kind,), b"S", [Record(b"Count", (number,), b"I")]))
        write_records(path, self._root, self._version)
