"""Writing BVH: one clip, with Y up, on joints that have the world's axes at rest."""

from __future__ import annotations

import re
from itertools import chain, count
from pathlib import Path

import numpy as np

from ....core.maths.arrays import Array
from ....core.maths.linear import split_linear
from ..importers import bvh_text
from ..importers.bvh import BVH_ROTATION_ORDER
from ..plain_rig import Y_UP_TO_Z_UP, affine
from .checking import ReadBack
from .export_rig import Character
from .faces import Faces
from .node_keys import Channel, NodeTree, key_nodes
from .skeleton import ExportSkeleton

_SLIDES = 5e-5  # in body sizes: a joint that leaves its offset by more gets position channels
_EXTRA_ROOT = "__0"  # above several top bones, named as Blender's own exporter names it


def write(path: Path, character: Character) -> None:
    skeleton, (clip,) = character.skeleton, character.clips
    order, tree = _rotation_order(character), _tree(skeleton, _rotation_order(character))
    keys = key_nodes(tree, {bone: _rigid(move, skeleton.rests[bone]) for bone, move in clip.moves.items()}, skeleton)
    lines, columns = ["HIERARCHY"], list[Array]()
    tops = [bone for bone, parent in tree.parents.items() if parent is None]
    if len(tops) > 1:
        lines += [f"ROOT {_EXTRA_ROOT}", "{", "\tOFFSET 0 0 0", "\tCHANNELS 0"]
    bones, names = list(tree.parents), _joint_names(character)
    depths = [len(skeleton.lineage(bone)) - (len(tops) == 1) for bone in bones]
    for bone, depth, next_depth in zip(bones, depths, [*depths[1:], 0], strict=True):
        positions, angles, _ = (channel.at(np.arange(len(clip))) for channel in keys[bone])
        offset, tabs = tree.offsets[bone][:3, 3], "\t" * depth
        channels = {f"{axis}rotation": np.degrees(angles[:, "XYZ".index(axis)]) for axis in order}
        if bone in tops or np.abs(positions - offset).max() > _SLIDES * skeleton.size:
            channels = {f"{axis}position": column for axis, column in zip("XYZ", positions.T, strict=True)} | channels
        columns += channels.values()
        lines += [f"{tabs}{'JOINT' if depth else 'ROOT'} {names[bone]}", tabs + "{", f"{tabs}\t{_offset(offset)}"]
        lines.append(f"{tabs}\tCHANNELS {len(channels)} {' '.join(channels)}")
        if next_depth <= depth:
            tail = np.diff(skeleton.ends(bone))[:3, 0] @ Y_UP_TO_Z_UP
            lines += [f"{tabs}\t{line}" for line in ("End Site", "{", f"\t{_offset(tail)}", "}")]
        lines += ["\t" * closed + "}" for closed in range(depth, next_depth - 1, -1)]
    lines += ["MOTION", f"Frames: {len(clip)}", f"Frame Time: {1 / character.fps:.9f}"]
    np.savetxt(path, np.stack(columns, axis=1), fmt="%.6f", header="\n".join(lines), comments="", encoding="utf-8")


def read(path: Path, character: Character) -> ReadBack:
    file = bvh_text.read(path)
    frames = np.arange(len(file.values)) * file.frame_time * character.fps
    parents: dict[str, str | None] = {}
    offsets, keys, line = {}, {}, list[str]()
    bones = {name: bone for bone, name in _joint_names(character).items()}
    for joint in file.joints:
        bone = bones.get(joint.name, joint.name)
        line[joint.depth :] = [bone]
        parents[bone], offsets[bone] = line[-2] if joint.depth else None, affine(np.eye(3), joint.offset)
        values = np.tile([*joint.offset, 0, 0, 0, 1, 1, 1], (len(frames), 1)).astype(float)
        for channel, column in joint.columns.items():
            values[:, "xyz".index(channel[0]) + 3 * channel.endswith("rotation")] = file.values[:, column]
        parts = values[:, :3], np.radians(values[:, 3:6]), values[:, 6:]
        keys[bone] = tuple(Channel(frames, part) for part in parts)
    tree = NodeTree(parents, offsets, affine(Y_UP_TO_Z_UP), file.joints[-1].rotation_order[::-1])
    return tree, {character.clips[0].name: keys}


def read_faces(path: Path) -> Faces:
    """BVH has bones alone."""
    return {}


def _joint_names(character: Character) -> dict[str, str]:
    """BVH has no quoting, and most readers end a name at white space. Names that came from BVH stay as they are."""
    skeleton, came_from_bvh = character.skeleton, BVH_ROTATION_ORDER in character.target.data
    names = {bone: bone for bone in skeleton.parents if came_from_bvh or bone.split() == [bone]}
    taken = {*names, _EXTRA_ROOT}
    for bone in [bone for bone in skeleton.parents if bone not in names]:
        word = re.sub(r"\s", "_", bone)
        numbered = (f"{word}_{number}" for number in count(2))
        names[bone] = next(name for name in chain([word], numbered) if name not in taken)
        taken.add(names[bone])
    return names


def _rotation_order(character: Character) -> str:
    return str(character.target.data.get(BVH_ROTATION_ORDER, "ZXY"))


def _tree(skeleton: ExportSkeleton, order: str) -> NodeTree:
    """Depth first. BVH lists last the axis that turns first."""
    places = {bone: place for place, bone in enumerate(skeleton.parents)}
    bones = sorted(places, key=lambda bone: [places[above] for above in skeleton.lineage(bone)])
    heads = {bone: rest[:3, 3] @ Y_UP_TO_Z_UP for bone, rest in skeleton.rests.items()}
    parents = {bone: skeleton.parents[bone] for bone in bones}
    offsets = {bone: affine(np.eye(3), heads[bone] - heads.get(parent or "", 0)) for bone, parent in parents.items()}
    return NodeTree(parents, offsets, affine(Y_UP_TO_Z_UP), order[::-1])


def _rigid(move: Array, rest: Array) -> Array:
    """Without its scale, which BVH cannot hold. The bone keeps its head and its direction."""
    axes = split_linear(rest[:3, :3])[0]
    rotations = split_linear(move[:, :3, :3] @ axes)[0] @ axes.T
    return affine(rotations, (move @ rest[:, 3])[:, :3] - rotations @ rest[:3, 3])


def _offset(values: Array) -> str:
    return "OFFSET {:.6f} {:.6f} {:.6f}".format(*values)
