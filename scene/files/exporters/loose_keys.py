"""Keys between frames for a foot that hangs from the root. In a quick spin its straight path would leave the leg."""

from __future__ import annotations

import numpy as np

from ....core.maths.arrays import Array
from ....core.maths.filters import lerp
from ..plain_rig import inverted
from .node_keys import Channel, NodeKeys, NodeTree, offsets_at
from .skeleton import ExportSkeleton

_PARTS = 4  # of a frame
_GAP = 0.001  # in body sizes: a smaller one does not show


def with_feet_held_on(tree: NodeTree, keys: NodeKeys, skeleton: ExportSkeleton, tolerance: float) -> NodeKeys:
    """The keys on whole frames stay as they are. `tolerance` is in body sizes."""
    keys = dict(keys)
    for bone, limb in skeleton.loose.items():
        translation, *others = keys[bone]
        frames = np.arange(round(translation.frames[-1]) * _PARTS + 1) / _PARTS
        before, shares = np.divmod(np.arange(len(frames)), _PARTS)
        space, holder = (_world(tree, keys, node, frames) for node in (tree.parents[bone], limb))
        played = np.column_stack([translation.at(frames), np.ones(len(frames))])[..., None]
        held = (inverted(holder) @ space @ played)[::_PARTS]
        wanted = holder @ lerp(held[before], held.take(before + 1, 0, mode="clip"), shares[:, None, None] / _PARTS)
        gaps = np.linalg.norm((wanted - space @ played)[..., 0], axis=1) / skeleton.size
        if len(strays := np.unique(before[gaps > max(_GAP, tolerance)])):
            added = (strays[:, None] * _PARTS + np.arange(_PARTS + 1)).ravel()
            kept = np.union1d(added, np.round(translation.frames * _PARTS).astype(int))
            keys[bone] = Channel(frames[kept], (inverted(space) @ wanted)[kept, :3, 0]), *others
    return keys


def _world(tree: NodeTree, keys: NodeKeys, node: str | None, frames: Array) -> Array:
    if node is None:
        return np.broadcast_to(tree.base, (len(frames), 4, 4))
    return _world(tree, keys, tree.parents[node], frames) @ offsets_at(tree, keys[node], frames)
