"""Where a bone seems to end. glTF and FBX store only joints, so imported bones often point out of the body."""

from __future__ import annotations

import numpy as np

from ..maths.arrays import Array
from ..maths.rotation import dot, length, unit

_AIMED = np.cos(np.radians(30))
_OVERSHOOT = 3  # the glTF importer makes the bones of a rig at scale 0.01 a hundred times too long
_LAST_BONE = 0.6  # of the bone before it


def joined_up(ends: Array, parents: Array) -> Array:
    """Bones (count, 2, 3) drawn from joint to joint if most miss their children, and otherwise as they are.

    Parents come before their children.
    """
    heads, tails = ends[:, 0], ends[:, 1]
    below, onward = np.ones(len(ends)), np.full(len(ends), -1)
    for bone, parent in reversed(list(enumerate(parents.tolist()))):
        if parent >= 0:
            below[parent] += below[bone]
            if onward[parent] < 0 or below[bone] >= below[onward[parent]]:
                onward[parent] = bone
    steps = heads[onward] - heads
    leads_on = (onward >= 0) & (length(steps) > 1e-5 * length(tails - heads))
    overshoots = length(tails - heads) > _OVERSHOOT * length(steps)
    misses = leads_on & (overshoots | (dot(unit(steps), unit(tails - heads)) < _AIMED))
    if 2 * misses.sum() <= leads_on.sum():
        return ends
    is_last = (onward < 0) & (parents >= 0)
    tails = np.where(is_last[:, None], heads + _LAST_BONE * (heads - heads[parents]), tails)
    return np.stack([heads, np.where(leads_on[:, None], heads[onward], tails)], axis=1)
