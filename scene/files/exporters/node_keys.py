"""Animation as every format holds it: a tree of nodes, with linear keys on translation, rotation and scale."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....core.maths.arrays import Array
from ....core.maths.key_reduction import first_keys, pruned, refined
from ....core.maths.linear import split_linear
from ....core.steps import Steps, finish
from ...animation.channels import from_matrices, to_matrices
from ..plain_rig import affine, inverted
from .skeleton import ExportSkeleton

_UNMOVED = 2e-5  # in body sizes, radians or of a scale of 1: what float32 matrices leave behind
_SHORTEST_LEVER = 0.1  # in body sizes: a rotation about a bone's own axis moves no joint, but it turns the flesh
_ALLOWANCES = (0.5, 0.3, 0.2, 0.12, 0.07, 0.03, 0.0)  # of the tolerance, for each channel, where the last round missed


@dataclass(frozen=True, eq=False)
class NodeTree:
    """A file's bones at rest."""

    parents: dict[str, str | None]  # parents first
    offsets: dict[str, Array]  # (4, 4): each in its parent's space
    base: Array  # (4, 4): from the top nodes' parent to the export's world, where Z is up
    rotation_mode: str  # as Blender names it

    @cached_property
    def rests(self) -> dict[str, Array]:
        return self.in_world(self.offsets)

    def in_world(self, offsets: Mapping[str, Array]) -> dict[str, Array]:
        world: dict[str, Array] = {}
        for node, parent in self.parents.items():
            world[node] = (world[parent] if parent else self.base) @ offsets[node]
        return world


@dataclass(frozen=True, eq=False)
class Channel:
    frames: Array  # (keys,), from 0
    values: Array  # (keys, components)

    def at(self, frames: Array) -> Array:
        return np.stack([np.interp(frames, self.frames, column) for column in self.values.T], axis=1)


NodeKeys = dict[str, tuple[Channel, ...]]  # each node's translation, rotation and scale


def key_nodes(tree: NodeTree, moves: Mapping[str, Array], skeleton: ExportSkeleton, tolerance: float = 0.0) -> NodeKeys:
    """Keys that move the skin so. With a `tolerance`, in body sizes, only those that it needs."""
    keys: NodeKeys = {}
    reached: dict[str, Array] = {}  # where the keys really put it, so that what a parent cannot show is not passed down
    for node, parent in tree.parents.items():
        above = reached[parent] if parent else tree.base
        wanted = inverted(above) @ moves[node] @ tree.rests[node]
        rotations, scales = split_linear(wanted[:, :3, :3])
        reached[node] = above @ affine(rotations * scales[:, None], wanted[:, :3, 3])
        values = wanted[:, :3, 3], from_matrices(rotations, tree.rotation_mode), scales
        units = skeleton.size / _unit_of(tree, node), 1.0, 1.0
        keys[node] = tuple(map(_channel, values, units))
    return _thinned(tree, keys, skeleton, tolerance) if tolerance else keys


def offsets_at(tree: NodeTree, channels: tuple[Channel, ...], frames: Array) -> Array:
    """(frames, 4, 4): one node in its parent's space."""
    translations, rotations, scales = (channel.at(frames) for channel in channels)
    return affine(to_matrices(rotations, tree.rotation_mode) * scales[:, None], translations)


def play(tree: NodeTree, keys: NodeKeys, count: int) -> dict[str, Array]:
    """The move of each node's skin on each frame."""
    offsets = {node: offsets_at(tree, keys[node], np.arange(count)) for node in tree.parents}
    return {node: world @ np.linalg.inv(tree.rests[node]) for node, world in tree.in_world(offsets).items()}


def gaps(first: Array, second: Array, ends: Array) -> Array:
    """(frames,): how far apart two moves put either end of a bone."""
    return np.linalg.norm((first - second)[:, :3] @ ends, axis=1).max(axis=1)


def _unit_of(tree: NodeTree, node: str) -> float:
    """The length in the world of one unit of the node's translation."""
    parent = tree.parents[node]
    return float(np.linalg.norm((tree.rests[parent] if parent else tree.base)[:3, :3], axis=0).max())


def _channel(values: Array, unit: float) -> Channel:
    frames = np.arange(len(values))
    if len(values) > 2 and np.abs(values - values[0]).max() < _UNMOVED * unit:
        return Channel(frames[[0, -1]], values[[0, 0]])
    return Channel(frames, values)


def _thinned(tree: NodeTree, keys: NodeKeys, skeleton: ExportSkeleton, tolerance: float) -> NodeKeys:
    """Errors add up along a chain, so each round plays the keys, and gives more to the chains and frames that miss."""
    count, limit = int(next(iter(keys.values()))[0].frames[-1]) + 1, tolerance * skeleton.size
    exact, levers = play(tree, keys, count), dict.fromkeys(keys, _SHORTEST_LEVER * skeleton.size)
    for node in keys:
        for above in skeleton.lineage(node):
            reach = np.linalg.norm(skeleton.ends(node) - skeleton.ends(above)[:, :1], axis=0).max()
            levers[above] = max(levers[above], float(reach))
    thinned, missed = dict(keys), {node: np.ones(count, bool) for node in keys}
    allowances = {node: np.zeros(count) for node in keys}
    kept = {node: np.zeros((3, count), bool) for node in keys}
    for share in _ALLOWANCES:
        for node in [node for node in keys if missed[node].any()]:
            allowances[node][missed[node]] = share * limit
            translation, rotation, scale = keys[node]
            effects = (
                translation.values * _unit_of(tree, node),
                _rotation_errors(rotation.values, tree.rotation_mode) * levers[node],
                scale.values * levers[node],
            )
            channels = zip(keys[node], effects, kept[node], strict=True)
            thinned[node] = tuple(_needed(*channel, allowances[node]) for channel in channels)
        played = play(tree, thinned, count)
        missed = {node: gaps(played[node], exact[node], skeleton.ends(node)) > limit for node in keys}
        for node, parent in reversed(tree.parents.items()):
            if parent:
                missed[parent] |= missed[node]
        if not any(frames.any() for frames in missed.values()):
            return thinned
    return keys


def _rotation_errors(values: Array, mode: str) -> Array:
    """Values whose distances are radians. Some readers interpolate Euler keys as angles, and others as quaternions."""
    if mode == "QUATERNION":
        return 2 * values
    return np.hstack([values, 2 * from_matrices(to_matrices(values, mode), "QUATERNION")])


def _needed(channel: Channel, effects: Array, kept: Array, allowance: Array) -> Channel:
    """Updates `kept`."""
    if len(channel.frames) < 3:
        return channel

    def errors_of(keep: Array) -> Steps[Array]:
        yield None
        lines = Channel(channel.frames[keep], effects[keep]).at(channel.frames)
        return np.linalg.norm(lines - effects, axis=1) / np.maximum(allowance, 1e-30)

    is_first = not kept.any()  # later rounds only add keys, so that mending one stretch leaves the others alone
    kept[:] = finish(refined(first_keys(len(kept)) if is_first else kept, errors_of))[0]
    if is_first:
        kept[:] = finish(pruned(kept, errors_of))
    return Channel(channel.frames[kept], channel.values[kept])
