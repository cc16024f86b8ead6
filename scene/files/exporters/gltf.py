"""Writing GLB and glTF. Blender's exporter writes the character at rest, and the clips are added to its document."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ....core.maths.arrays import Array
from ....core.maths.rotation import from_quaternion
from ..glb import Document, read_glb, write_glb
from ..plain_rig import Y_UP_TO_Z_UP, affine
from ..scratch import run_file_operator
from .checking import ReadBack, check_bones
from .export_rig import Character, default_rig, staged
from .faces import Faces
from .loose_keys import with_feet_held_on
from .node_keys import Channel, NodeKeys, NodeTree, key_nodes

_PATHS = ("translation", "rotation", "scale")
_FLOAT = 5126
_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}
_WIDTHS = {kind: width for width, kind in _TYPES.items()}
_EMBEDDED = "data:application/octet-stream;base64,"


def write(path: Path, character: Character) -> None:
    at_rest = path.with_name("at rest.glb")
    with staged(character, default_rig(character)):
        run_file_operator(
            "export_scene.gltf",
            "Blender's glTF exporter failed",
            filepath=str(at_rest),
            export_format="GLB",
            use_active_scene=True,
            export_animations=False,
            export_leaf_bone=False,
            export_yup=True,
        )
    document, binary = read_glb(at_rest)
    binary = _add_clips(document, binary, character)
    if path.suffix == ".glb":
        write_glb(path, document, binary)
    else:  # one self-contained file, so that it can be put in place whole
        document["buffers"][0]["uri"] = _EMBEDDED + base64.b64encode(binary).decode()
        path.write_text(json.dumps(document), encoding="utf-8")


def _add_clips(document: Document, binary: bytes, character: Character) -> bytes:
    """Returns the longer buffer. Channels with the same times or values share them."""
    tree, joints = _tree(document), _joints(document)
    check_bones(tree, character)
    added, accessors = bytearray(), document["accessors"]
    known: dict[tuple[int, bytes], int] = {}

    def accessor(values: Array) -> int:
        values = values.astype("<f4")
        key = width, data = values.shape[1], values.tobytes()
        if key not in known:
            known[key] = len(accessors)
            bounds = {"min": [float(values.min())], "max": [float(values.max())]} if width == 1 else {}
            place = {"bufferView": len(document["bufferViews"]), "byteOffset": len(added)}
            accessors.append({**place, "componentType": _FLOAT, "count": len(values), "type": _TYPES[width], **bounds})
            added.extend(data)
        return known[key]

    for clip in character.clips:
        channels: list[Document] = []
        samplers: list[Document] = []
        on_frames = key_nodes(tree, clip.moves, character.skeleton, character.tolerance)
        for bone, keys in with_feet_held_on(tree, on_frames, character.skeleton, character.tolerance).items():
            for path, channel in zip(_PATHS, keys, strict=True):
                values = np.roll(channel.values, -1, axis=1) if path == "rotation" else channel.values  # w comes last
                times = accessor(channel.frames[:, None] / character.fps)
                channels.append({"sampler": len(samplers), "target": {"node": joints[bone], "path": path}})
                samplers.append({"input": times, "output": accessor(values)})
        face = character.faces[clip.name]
        for node, shapes in _shapes(document).items():
            if not face.keys().isdisjoint(shapes):
                at_rest = document["meshes"][document["nodes"][node]["mesh"]].get("weights", [0] * len(shapes))
                weights = [face.get(at, np.full(len(clip), rest)) for at, rest in zip(shapes, at_rest, strict=True)]
                times = accessor(np.arange(len(clip))[:, None] / character.fps)
                channels.append({"sampler": len(samplers), "target": {"node": node, "path": "weights"}})
                samplers.append({"input": times, "output": accessor(np.array(weights).T.reshape(-1, 1))})
        document.setdefault("animations", []).append({"name": clip.name, "channels": channels, "samplers": samplers})
        if clip.ground_speed is not None:
            document["animations"][-1]["extras"] = {"ground_speed": clip.ground_speed}
            # Engines that drop an animation's extras keep a node's.
            extras = document["nodes"][document["scenes"][0]["nodes"][0]].setdefault("extras", {})
            extras.setdefault("ground_speeds", {})[clip.name.removesuffix(character.preset.loop_suffix)] = (
                clip.ground_speed
            )
    document["bufferViews"].append({"buffer": 0, "byteOffset": len(binary), "byteLength": len(added)})
    document["buffers"][0]["byteLength"] = len(binary) + len(added)
    return binary + added


def _opened(path: Path) -> tuple[Document, Callable[[int], Array]]:
    """The document, and what reads an accessor."""
    document, binary = read_glb(path)
    binary = binary or base64.b64decode(document["buffers"][0]["uri"].removeprefix(_EMBEDDED))

    def numbers(index: int) -> Array:
        accessor = document["accessors"][index]
        start = document["bufferViews"][accessor["bufferView"]]["byteOffset"] + accessor["byteOffset"]
        values = np.frombuffer(binary, "<f4", accessor["count"] * _WIDTHS[accessor["type"]], start)
        return values.reshape(accessor["count"], -1).astype(float)

    return document, numbers


def read_faces(path: Path) -> Faces:
    document, numbers = _opened(path)
    shapes, faces = _shapes(document), Faces()
    for animation in document["animations"]:
        face = faces[animation["name"]] = {}
        for channel in [channel for channel in animation["channels"] if channel["target"]["path"] == "weights"]:
            names, weights = (
                shapes[channel["target"]["node"]],
                numbers(animation["samplers"][channel["sampler"]]["output"]),
            )
            face |= zip(names, weights.reshape(-1, len(names)).T, strict=True)
    return faces


def read(path: Path, character: Character) -> ReadBack:
    document, numbers = _opened(path)
    clips: dict[str, NodeKeys] = {}
    for animation in document["animations"]:
        found = {}
        for channel in animation["channels"]:
            sampler, target = animation["samplers"][channel["sampler"]], channel["target"]
            values = np.roll(numbers(sampler["output"]), int(target["path"] == "rotation"), axis=1)
            found[target["node"], target["path"]] = Channel(numbers(sampler["input"])[:, 0] * character.fps, values)
        clips[animation["name"]] = {
            bone: tuple(found[node, path] for path in _PATHS) for bone, node in _joints(document).items()
        }
    return _tree(document), clips


def _shapes(document: Document) -> dict[int, list[tuple[str, str]]]:
    """Each mesh node's morph targets, by the names of the node and of the target."""
    return {
        index: [
            (node["name"], name) for name in document["meshes"][node["mesh"]].get("extras", {}).get("targetNames", [])
        ]
        for index, node in enumerate(document["nodes"])
        if "mesh" in node
    }


def _joints(document: Document) -> dict[str, int]:
    """Each bone's node. A mesh's node may have the same name."""
    return {document["nodes"][node]["name"]: node for skin in document.get("skins", ()) for node in skin["joints"]}


def _tree(document: Document) -> NodeTree:
    nodes, bones = document["nodes"], {node: bone for bone, node in _joints(document).items()}
    parents: dict[str, str | None] = {}
    base = affine(Y_UP_TO_Z_UP)
    pending = list(document["scenes"][0]["nodes"])
    for node in pending:
        children = nodes[node].get("children", [])
        pending += children
        if node not in bones and any(child in bones for child in children):
            base = base @ _offset(nodes[node])
        parents |= {bones[child]: bones.get(node) for child in children if child in bones}
    return NodeTree(parents, {bone: _offset(nodes[node]) for node, bone in bones.items()}, base, "QUATERNION")


def _offset(node: Document) -> Array:
    rotation = from_quaternion(np.roll(node.get("rotation", (0, 0, 0, 1)), 1))
    return affine(rotation * np.array(node.get("scale", 1.0)), node.get("translation", 0.0))
